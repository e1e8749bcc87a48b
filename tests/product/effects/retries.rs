//! What is being tried again waits in the store, and holds up nothing else.

use serde_json::json;

use super::*;
use crate::doubles::Fault::StayPending;

on_sqlite![
    thousands_of_pending_payments_hold_up_no_other_and_outlive_a_restart,
    a_pending_refund_does_not_hold_up_the_next,
    refused_messages_are_retried_for_long_by_default_and_outlive_a_restart,
    orders_whose_webhooks_get_502_hold_up_no_others_and_can_be_discarded,
    a_retry_under_way_shows_and_a_discard_ends_it,
    a_discard_that_names_its_event_discards_no_other,
    a_replica_that_takes_over_repeats_no_message_that_was_sent,
];

on_kafka![a_replica_that_takes_over_repeats_no_message_that_was_sent];

impl Live {
    fn hooks_of(&self, order: &str) -> Vec<Value> {
        let hooks = self.outside.receiver.hooks().into_iter().map(|hook| hook.event);
        hooks
            .filter(|event| event["order_id"] == order)
            .map(|event| event["type"].clone())
            .collect()
    }

    async fn subscriber(&self, name: &str) -> Value {
        let status = self.read("status").await;
        status["subscribers"]
            .as_array()
            .unwrap()
            .iter()
            .find(|s| s["name"] == name)
            .unwrap()
            .clone()
    }

    /// Makes a dead letter of an order's first webhook, and returns it.
    async fn refused_webhook(&self, order: &str) -> Value {
        self.outside.receiver.refuse(order, 500);
        self.send("orders", purchase(order)).await;
        self.idle().await;
        self.all("dead-letters").await.pop().unwrap()
    }
}

async fn thousands_of_pending_payments_hold_up_no_other_and_outlive_a_restart(live: &mut Live) {
    live.stop().await;
    live.sends_messages = false;
    live.start().await;
    live.outside.gateway.books().faults.extend([StayPending; 4_200]);
    live.place("slow", 4_200).await;
    until_true("each is pending", || live.outside.gateway.books().faults.is_empty()).await;
    for id in ["good", "good-after-a-restart"] {
        live.send("orders", purchase(id)).await;
        live.until(id, "paid").await;
        let has_passed =
            async || Some(live.subscriber("payment-gateway").await).filter(|s| s["lag"] == 0);
        assert_eq!(eventually("the checkpoint passes", has_passed).await["retrying"], 4_200);
        assert_eq!(live.read("status").await["idle"], false);
        live.kill().await;
        live.start().await;
    }
    live.site.run(&["audit"]).await.success();
    live.outside.gateway.books().conclude("succeeded");
    live.ends_well().await;
    let books = live.outside.gateway.books();
    assert_eq!((books.calls, books.totals()), (4_202, (4_202_000, 0)));
}

async fn a_pending_refund_does_not_hold_up_the_next(live: &mut Live) {
    let books = || live.outside.gateway.books();
    live.send("orders", purchase("twice")).await;
    live.until("twice", "paid").await;
    books().faults.push_back(StayPending);
    for amount in [100, 200] {
        live.send("payments/twice/refund", json!({"amount": amount})).await;
    }
    until_true("the second is paid", || books().refunded("twice") == [200]).await;
    assert_eq!(live.read("status").await["idle"], false);
    books().conclude("succeeded");
    assert_eq!(live.settled("twice").await["payment"]["refunded"], 300);
    live.ends_well().await;
}

async fn refused_messages_are_retried_for_long_by_default_and_outlive_a_restart(live: &mut Live) {
    live.restart_without("CIRANDA_RETRY_ATTEMPTS").await;
    live.outside.receiver.refuse("refused", 500);
    live.outside.mailbox.refuse(&email("refused"), 450);
    live.send("orders", purchase("refused")).await;
    until_true("a second attempt", || live.outside.receiver.refusals("refused") > 1).await;
    live.kill().await;
    live.start().await;
    // The first release gave up after ten. Asking for each attempt spares the wait for it.
    eventually("each has had a dozen attempts", async || {
        assert_eq!(live.all("dead-letters").await, [] as [Value; 0]);
        let retries = live.get("retries").await.body["items"].as_array()?.clone();
        for retry in &retries {
            live.send(&format!("dead-letters/{}/retry", retry["id"].as_str()?), json!({})).await;
        }
        (retries.iter().filter(|retry| retry["attempts"].as_u64() >= Some(12)).count() == 2)
            .then_some(())
    })
    .await;
    live.outside.receiver.accept_all();
    live.outside.mailbox.accept_all();
    live.each_effect_happened_once(1).await;
}

async fn orders_whose_webhooks_get_502_hold_up_no_others_and_can_be_discarded(live: &mut Live) {
    (0..40).for_each(|n| live.outside.receiver.refuse(&format!("stuck-{n}"), 502));
    live.place("stuck", 40).await;
    live.send("orders", purchase("other")).await;
    until_true("the other is posted", || live.hooks_of("other").contains(&json!("OrderPaid")))
        .await;

    let stuck = live.all("retries?service=webhooks").await.remove(0);
    assert_eq!(
        (&stuck["retrying"], &stuck["event"]["type"]),
        (&json!(true), &json!("OrderCreated"))
    );
    assert!(live.cli(&["dead-letters", "retrying"]).await.success().contains("502"));
    live.cli(&["dead-letters", "discard", stuck["id"].as_str().unwrap()]).await.success();
    eventually("the next event is first", async || {
        (live.all("retries?service=webhooks").await[0]["event"] != stuck["event"]).then_some(())
    })
    .await;
    live.outside.receiver.accept_all();
    live.ends_well().await;
    assert_eq!(live.outside.receiver.hooks().len(), live.all("events").await.len() - 1);
}

async fn a_retry_under_way_shows_and_a_discard_ends_it(live: &mut Live) {
    let letter = live.refused_webhook("1").await;
    let path = format!("dead-letters/{}", letter["id"].as_str().unwrap());
    live.outside.receiver.refuse("1", 503);
    live.send(&format!("{path}/retry"), json!({})).await;
    until_true("it is being retried", || live.outside.receiver.refusals("1") > 2).await;
    assert_eq!(
        (&letter["retrying"], &live.all("dead-letters").await[0]["retrying"]),
        (&json!(false), &json!(true))
    );
    live.send(&format!("{path}/discard"), json!({})).await;
    eventually("it is discarded", async || live.all("dead-letters").await.is_empty().then_some(()))
        .await;
    live.outside.receiver.accept_all();
    live.ends_well().await;
    let hooks = live.hooks_of("1");
    assert!(hooks.contains(&json!("OrderPaid")) && !hooks.contains(&json!("OrderCreated")));
}

async fn a_discard_that_names_its_event_discards_no_other(live: &mut Live) {
    let letter = live.refused_webhook("1").await;
    let path = format!("dead-letters/{}/discard", letter["id"].as_str().unwrap());
    let seen = json!({"event_id": letter["event"]["id"]});
    live.send(&path, seen.clone()).await;
    live.idle().await;
    live.post(&path, seen).await.refused(409, "dead_letter_changed");
    live.idle().await;
    let waiting = |letter: &Value| letter["waiting"].as_u64().unwrap();
    assert_eq!(waiting(&live.all("dead-letters").await[0]), waiting(&letter) - 1);
}

/// One order's event is unfinished at the handover, and the checkpoint cannot pass it by itself.
async fn a_replica_that_takes_over_repeats_no_message_that_was_sent(live: &mut Live) {
    live.stop().await;
    live.replica_count = 1;
    live.start().await;
    live.outside.receiver.refuse("held", 503);
    live.send("orders", purchase("held")).await;
    let ids = live.place("sent", 20).await;
    until_true("the others are posted", || {
        ids.iter().all(|id| live.hooks_of(id).contains(&json!("OrderPaid")))
    })
    .await;
    live.replica_count = 2;
    live.start().await;
    live.replicas.remove(0).stop().await;
    live.outside.receiver.accept_all();
    live.each_effect_happened_once(21).await;
}
