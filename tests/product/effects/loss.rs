//! Money that moved in a part of the log which is then lost does not move again.

use std::fs;

use serde_json::json;

use super::*;
use crate::doubles::Fault::StayPending;

on_sqlite![
    what_is_sent_again_after_a_loss_moves_no_money_twice,
    what_is_sent_again_after_restoring_an_older_export_moves_no_money_twice,
    a_lost_refund_that_failed_stands_for_one_new_refund_and_no_more,
    a_lost_refund_is_recognised_though_another_charge_had_one_of_the_same_amount,
    a_lost_refund_that_is_now_asked_of_other_charges_waits_for_a_person,
    a_lost_refund_that_is_asked_again_for_another_amount_waits_for_a_person,
    a_lost_refund_that_fails_while_it_is_being_recorded_is_owed,
    a_settlement_with_a_lost_refund_that_has_failed_is_owed_again,
    a_settlement_with_a_lost_refund_does_not_stand_for_one_in_the_dashboard,
    a_dashboard_refund_that_is_settled_in_parts_is_counted_once_without_webhooks,
    the_part_of_a_lost_refund_that_was_never_sent_is_sent,
    a_refund_does_not_take_one_that_was_made_while_it_looked_for_a_lost_one,
];

impl Live {
    /// Stops the shop with one order paid, and another that is only placed. Gives a copy of its log.
    async fn trade_before_the_copy(&mut self) -> Vec<u8> {
        self.send("orders", purchase("refunded")).await;
        self.idle().await;
        self.stop().await;
        self.start_with(&["--roles", "command-api"]).await;
        self.send("orders", purchase("half-lost")).await;
        self.stop().await;
        fs::read(self.site.log_file()).unwrap()
    }

    async fn trade_after_the_copy(&mut self) {
        self.start().await;
        self.send("orders", purchase("lost")).await;
        self.send("payments/refunded/refund", json!({"amount": 300})).await;
        self.idle().await;
        self.stop().await;
    }

    async fn moves_only_new_money(&mut self) {
        self.outside.gateway.books().forgets_keys = true;
        self.trade_after_the_copy().await;
        assert_eq!(self.outside.gateway.books().totals(), (3_000, 300));
        self.start().await;
        assert_eq!(self.all("orders?status=paid").await.len(), 3);
        self.send("payments/refunded/refund", json!({"amount": 300})).await;
        self.send("orders", purchase("new")).await;
        self.ends_well().await;
        assert_eq!(self.outside.gateway.books().totals(), (4_000, 600));
    }

    /// An order that is paid by two charges, because of an edit.
    async fn charge_twice(&self) {
        let more = json!({"sku": SKU, "quantity": 4, "unit_price": 250});
        for (path, body) in [
            ("orders", purchase("twice")),
            ("orders/twice/edit", json!({"add": [more]})),
            ("payments/twice/retry", json!({"token": APPROVED})),
        ] {
            self.send(path, body).await;
            self.idle().await;
        }
        assert_eq!(self.outside.gateway.books().charges("twice"), [1_000, 1_000]);
    }

    async fn refund_twice_charged(&self, amount: i64) {
        self.send("payments/twice/refund", json!({"amount": amount})).await;
        self.idle().await;
    }

    async fn copy_of_the_log(&mut self) -> Vec<u8> {
        self.stop().await;
        let copy = fs::read(self.site.log_file()).unwrap();
        self.start().await;
        copy
    }

    async fn go_back_to(&self, older: &[u8]) {
        fs::write(self.site.log_file(), older).unwrap();
        self.site.with_settings(&["accept-loss"]).await.success();
    }

    async fn refund_once_charged(&self, amount: i64) {
        self.send("payments/once/refund", json!({"amount": amount})).await;
        self.idle().await;
    }

    async fn settle_once_charged(&self, reference: &str) {
        self.send("payments/once/settle", json!({"amount": 100, "reference": reference})).await;
    }

    /// An order with one charge, and this many refunds of 100 that only the gateway knows of.
    async fn lose_refunds(&mut self, count: usize) {
        self.send("orders", purchase("once")).await;
        self.idle().await;
        let older = self.copy_of_the_log().await;
        for _ in 0..count {
            self.refund_once_charged(100).await;
        }
        self.stop().await;
        self.go_back_to(&older).await;
        self.start().await;
    }
}

async fn what_is_sent_again_after_a_loss_moves_no_money_twice(live: &mut Live) {
    let older = live.trade_before_the_copy().await;
    live.trade_after_the_copy().await;
    live.go_back_to(&older).await;
    live.moves_only_new_money().await;
}

async fn what_is_sent_again_after_restoring_an_older_export_moves_no_money_twice(live: &mut Live) {
    live.trade_before_the_copy().await;
    let restored = Site::new();
    live.site.copy_to(&restored).await;
    live.trade_after_the_copy().await;
    live.site = restored;
    live.moves_only_new_money().await;
}

async fn a_lost_refund_that_failed_stands_for_one_new_refund_and_no_more(live: &mut Live) {
    let refund =
        async |live: &Live| live.send("payments/refunded/refund", json!({"amount": 100})).await;
    let older = live.trade_before_the_copy().await;
    live.start().await;
    live.idle().await;
    live.outside.gateway.books().faults.push_back(StayPending);
    refund(live).await;
    until_true("it is pending", || live.outside.gateway.books().faults.is_empty()).await;
    live.outside.gateway.books().conclude("failed");
    live.idle().await;
    live.stop().await;
    live.go_back_to(&older).await;
    live.start().await;
    for _ in 0..3 {
        refund(live).await;
        live.idle().await;
    }
    assert_eq!(live.read("orders/refunded").await["payment"]["refund_due"], 100);
    assert_eq!(live.outside.gateway.books().refunded("refunded"), [100, 100]);
}

async fn a_lost_refund_is_recognised_though_another_charge_had_one_of_the_same_amount(
    live: &mut Live,
) {
    live.charge_twice().await;
    // These two use up one charge, so the next refund is of the other.
    live.refund_twice_charged(700).await;
    live.refund_twice_charged(300).await;
    let older = live.copy_of_the_log().await;
    live.refund_twice_charged(300).await;
    live.stop().await;

    live.go_back_to(&older).await;
    live.start().await;
    live.refund_twice_charged(300).await;
    assert_eq!(live.outside.gateway.books().refunded("twice"), [700, 300, 300]);
    live.refund_twice_charged(300).await;
    assert_eq!(live.outside.gateway.books().refunded("twice"), [700, 300, 300, 300]);
    live.ends_well().await;
}

async fn a_lost_refund_that_is_now_asked_of_other_charges_waits_for_a_person(live: &mut Live) {
    live.charge_twice().await;
    let older = live.copy_of_the_log().await;
    // While most of the first charge seems to be used up, a refund is shared between the two.
    let unasked = live.outside.gateway.books().refund_in_dashboard("pi_0", 900);
    live.webhook("refund.created", &unasked).await;
    live.idle().await;
    live.refund_twice_charged(300).await;
    assert_eq!(live.outside.gateway.books().refunded("twice"), [100, 200]);
    live.outside.gateway.books().refunds[0]["status"] = "failed".into();
    live.stop().await;

    live.go_back_to(&older).await;
    live.start().await;
    // The first has an amount that was never refunded, and the second one that the other charge gave.
    for amount in [300, 200] {
        live.refund_twice_charged(amount).await;
        assert_eq!(live.outside.gateway.books().refunded("twice"), [100, 200]);
    }
    let payment = live.read("orders/twice").await["payment"].take();
    assert_eq!(payment["refund_due"], 500);
    assert_eq!(payment["refunds"][0]["error"], "unrecorded_refund");

    for (amount, reference) in [(100, "re_1"), (200, "re_2")] {
        let settlement = json!({"amount": amount, "reference": reference, "refund_id": 1});
        live.send("payments/twice/settle", settlement).await;
    }
    // It has the charge and the amount of one that has just been accounted for.
    live.refund_twice_charged(100).await;
    assert_eq!(live.outside.gateway.books().refunded("twice"), [100, 200, 100]);
    live.ends_well().await;
}

async fn a_lost_refund_that_is_asked_again_for_another_amount_waits_for_a_person(live: &mut Live) {
    let refund = async |live: &Live, amount: i64| {
        live.refund_once_charged(amount).await;
        live.outside.gateway.books().refunded("once")
    };
    live.lose_refunds(2).await;
    assert_eq!(refund(live, 200).await, [100, 100]);
    live.settle_once_charged("re_0").await;
    // This one matches the refund that is now accounted for, and might be a repeat of the other.
    assert_eq!(refund(live, 100).await, [100, 100]);
    live.settle_once_charged("re_1").await;
    assert_eq!(refund(live, 50).await, [100, 100, 50]);
    live.settle_once_charged("transfer").await;
    live.ends_well().await;
}

async fn a_lost_refund_that_fails_while_it_is_being_recorded_is_owed(live: &mut Live) {
    live.lose_refunds(1).await;
    let books = || live.outside.gateway.books();
    let first = live.delay_next_look();
    live.send("payments/once/refund", json!({"amount": 100})).await;
    live.looking("the request leads to a look").await;
    let second = live.delay_next_look();
    drop(first);

    live.looking("the payout leads to another").await;
    books().refunds[0]["status"] = "failed".into();
    drop(second);
    assert_eq!(live.settled("once").await["payment"]["refund_due"], 100);
    live.settle_once_charged("transfer").await;
    live.ends_well().await;
}

async fn a_settlement_with_a_lost_refund_that_has_failed_is_owed_again(live: &mut Live) {
    live.lose_refunds(1).await;
    live.refund_once_charged(200).await;
    live.outside.gateway.books().refunds[0]["status"] = "failed".into();
    let failed = live.outside.gateway.books().refunds[0].clone();
    live.webhook("refund.failed", &failed).await;
    live.settle_once_charged("re_0").await;
    assert_eq!(live.settled("once").await["payment"]["refund_due"], 200);
}

async fn a_settlement_with_a_lost_refund_does_not_stand_for_one_in_the_dashboard(live: &mut Live) {
    live.lose_refunds(1).await;
    live.refund_once_charged(200).await;
    live.settle_once_charged("re_0").await;
    let rest = live.outside.gateway.books().refund_in_dashboard("pi_0", 100);
    live.webhook("refund.created", &rest).await;
    assert_eq!(live.settled("once").await["payment"]["refund_due"], 0);
    live.ends_well().await;
}

async fn a_dashboard_refund_that_is_settled_in_parts_is_counted_once_without_webhooks(
    live: &mut Live,
) {
    live.lose_refunds(1).await;
    live.refund_once_charged(300).await;
    live.settle_once_charged("re_0").await;
    live.idle().await;
    live.outside.gateway.books().refund_in_dashboard("pi_0", 200);
    for reference in ["first half", "second half"] {
        live.settle_once_charged(reference).await;
        live.idle().await;
    }
    assert_eq!(live.read("orders/once").await["payment"]["refunded"], 300);
    live.ends_well().await;
}

async fn the_part_of_a_lost_refund_that_was_never_sent_is_sent(live: &mut Live) {
    live.charge_twice().await;
    live.refund_twice_charged(900).await;
    let older = live.copy_of_the_log().await;
    live.refund_twice_charged(300).await;
    live.stop().await;
    assert_eq!(live.outside.gateway.books().refunds.pop().unwrap()["amount"], 200);

    live.go_back_to(&older).await;
    live.start().await;
    live.refund_twice_charged(300).await;
    assert_eq!(live.outside.gateway.books().refunded("twice"), [900, 100, 200]);
    live.ends_well().await;
}

async fn a_refund_does_not_take_one_that_was_made_while_it_looked_for_a_lost_one(live: &mut Live) {
    let older = live.trade_before_the_copy().await;
    live.trade_after_the_copy().await;
    live.go_back_to(&older).await;
    live.start().await;
    // No other refund is sent until the lost one is accounted for.
    live.send("payments/refunded/refund", json!({"amount": 300})).await;
    live.idle().await;

    let books = || live.outside.gateway.books();
    // Only a call that is being tried again can overlap with a later one of its order.
    books().hides_outcomes = true;
    live.send("payments/refunded/refund", json!({"amount": 100})).await;
    trouble(live, "payment-gateway", "Stripe").await;
    let delay = live.delay_next_look();
    books().hides_outcomes = false;
    live.looking("the first is looking").await;
    live.send("payments/refunded/refund", json!({"amount": 100})).await;
    until_true("the second is made", || books().refunded("refunded") == [300, 100]).await;
    drop(delay);
    live.ends_well().await;
    assert_eq!(books().refunded("refunded"), [300, 100, 100]);
}
