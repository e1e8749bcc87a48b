//! Stories of orders on account, gift cards, and money that goes back without the shop's asking.

use serde_json::{Value, json};

use super::cards::{answer, challenge, paying, retry};
use super::shop::*;
use crate::services::order;
use crate::services::payment::{
    Chargeback, Command, Decline, GatewayAnswer, Refund, Refusal, Report,
};

pub fn on_account() -> Value {
    json!({"payment": {"method": "external", "due_at": "1970-01-31T00:00:00Z"}})
}

pub fn dispute(amount: i64, is_won: bool) -> Command {
    report(Report::Dispute { charge: "ch".into(), reference: "du".into(), amount, is_won })
}

pub fn refund_failed(reference: &str) -> Command {
    let (reference, detail, was_unasked) =
        (reference.into(), "lost_card".into(), reference == "re_x");
    report(Report::FailedRefund { reference, detail, was_unasked })
}

fn in_dashboard(amount: i64) -> Command {
    report(Report::UnaskedRefund { charge: "ch".into(), reference: "re_x".into(), amount })
}

fn already_returned() -> Command {
    refunded(1, GatewayAnswer::AlreadyReturned { detail: "charge_disputed".into() })
}

fn charge_back(amount: i64, reference: &str) -> Command {
    Command::ChargeBack(Chargeback { amount, reference: reference.into(), tender: None })
}

fn paid() -> Shop {
    let mut shop = Shop::new();
    shop.place_and_charge("1");
    shop
}

/// 500 by gift card, and 1395 by card.
fn paid_with_a_gift_card() -> Shop {
    let mut shop = Shop::new();
    shop.place("1", paying(json!({"prepaid": [{"amount": 500, "tender": "gift"}]}))).unwrap();
    assert_eq!(shop.values("PaymentRequested", "/amount"), [1395]);
    shop.pay("1", charged(done("ch"))).unwrap();
    shop
}

impl Shop {
    /// What a consumer of the events would find to be owed.
    fn owed(&self) -> i64 {
        let sum =
            |kind| self.values(kind, "/amount").iter().map(|v| v.as_i64().unwrap()).sum::<i64>();
        sum("RefundRequested") + sum("RefundReversed") + sum("RefundReinstated")
            - sum("PaymentRefunded")
            - sum("RefundWaived")
    }
}

#[test]
fn an_order_on_account_is_invoiced_and_shipped_before_it_is_paid() {
    let mut shop = Shop::new();
    shop.place("1", on_account()).unwrap();
    assert_eq!(shop.values("InvoiceIssued", "/due_on"), ["1970-01-31"]);
    shop.ship("1", dispatch(&[])).unwrap();
    assert_eq!(shop.pay("1", refund(1)), Err(Refusal::NotPaid));
    assert!(!shop.pay("1", confirm(1895, "bank")).unwrap().repeat);
    assert!(shop.pay("1", confirm(1895, "bank")).unwrap().repeat);
    assert_eq!(shop.kinds("order-1")[1..], ["OrderConfirmed", "OrderShipped", "OrderPaid"]);
    assert_eq!(shop.kinds("invoice-1"), ["InvoiceIssued"]);
}

#[test]
fn cancelling_a_partly_paid_order_on_account_credits_the_debt_and_refunds_the_rest() {
    let mut shop = Shop::new();
    shop.place("1", on_account()).unwrap();
    shop.pay("1", confirm(400, "bank")).unwrap();
    shop.cancel("1").unwrap();
    assert_eq!((shop.values("DebtCredited", "/amount"), shop.owed()), (vec![json!(1495)], 400));
    shop.pay("1", settle(400, "back")).unwrap();
    assert_eq!(shop.values("CreditNoteIssued", "/amount"), [1495, 400]);
    assert_eq!(shop.values("CreditNoteIssued", "/taxes/0/tax"), [118, 32]);
    shop.pay("1", confirm(1495, "late")).unwrap();
    assert_eq!((shop.owed(), shop.kinds("invoice-1").len()), (1495, 3));
}

#[test]
fn an_order_on_account_that_is_stopped_part_way_owes_only_for_what_left() {
    let mut shop = Shop::new();
    shop.place("1", on_account()).unwrap();
    shop.ship("1", dispatch(&[(1, 3)])).unwrap();
    shop.cancel("1").unwrap();
    assert_eq!(shop.values("CreditNoteIssued", "/lines/0/amount"), [500]);
    shop.pay("1", confirm(1395, "bank")).unwrap();
    assert_eq!((shop.values("PaymentSucceeded", "/amount"), shop.owed()), (vec![json!(1395)], 0));
}

#[test]
fn a_transfer_that_pays_a_debt_voids_the_challenge_of_a_card_for_it() {
    let mut shop = Shop::new();
    shop.place("1", on_account()).unwrap();
    shop.pay("1", retry()).unwrap();
    shop.pay("1", answer(1, challenge("ch"))).unwrap();
    shop.pay("1", confirm(1895, "bank")).unwrap();
    assert_eq!(shop.values("VoidRequested", "/cause"), ["unwanted"]);
    shop.pay("1", answer(1, done("ch"))).unwrap();
    assert_eq!(shop.values("RefundRequested", "/method"), ["card"]);
}

#[test]
fn a_card_that_waits_its_turn_is_not_erased() {
    let mut shop = Shop::new();
    shop.place("1", on_account()).unwrap();
    shop.ship("1", dispatch(&[])).unwrap();
    for command in [retry(), answer(1, challenge("ch")), retry()] {
        shop.pay("1", command).unwrap();
    }
    let erased = shop.run(&orders(), "1", order::Command::EraseContact(Default::default()));
    assert_eq!(erased, Err(order::Refusal::ChargeOutcomeUnknown));
}

#[test]
fn a_parcel_that_is_refused_at_the_door_comes_off_the_debt() {
    let mut shop = Shop::new();
    shop.place("1", on_account()).unwrap();
    shop.ship("1", dispatch(&[])).unwrap();
    shop.pay("1", refund_units(&[(2, 1)])).unwrap();
    let rest = Refund { lines: Some(units(&[(1, 3)])), shipping: true, ..Refund::default() };
    shop.pay("1", Command::Refund(rest)).unwrap();
    assert_eq!(
        (shop.values("CreditNoteIssued", "/amount"), shop.owed()),
        (vec![json!(500), json!(1395)], 0)
    );
    assert_eq!(shop.kinds("payment-1").last(), Some(&"PaymentAbandoned"));
}

#[test]
fn part_of_a_payment_cannot_be_charged_back_and_still_count() {
    let mut shop = Shop::new();
    shop.place("1", unpaid()).unwrap();
    shop.pay("1", confirm(900, "bank")).unwrap();
    assert_eq!(shop.pay("1", charge_back(900, "du")), Err(Refusal::NotPaid));
}

#[test]
fn a_buyer_who_paid_twice_and_took_one_payment_back_is_owed_nothing() {
    let mut shop = Shop::new();
    shop.place("1", unpaid()).unwrap();
    for command in [confirm(1895, "first"), confirm(1895, "second"), charge_back(1895, "du")] {
        shop.pay("1", command).unwrap();
    }
    assert_eq!(shop.owed(), 0);
    shop.cancel("1").unwrap();
    assert_eq!(shop.owed(), 1895);
}

#[test]
fn a_refund_that_is_refused_for_a_dispute_of_as_much_is_not_owed_and_the_rest_can_still_go_back() {
    let mut shop = paid();
    for command in [refund(300), already_returned(), dispute(300, false)] {
        shop.pay("1", command).unwrap();
    }
    assert_eq!(shop.owed(), 0);
    assert_eq!(shop.pay("1", refund(1596)), Err(Refusal::RefundExceedsPaid(1595)));
    shop.cancel("1").unwrap();
    assert_eq!(shop.owed(), 1595);
}

#[test]
fn a_refund_that_staff_made_in_the_dashboard_and_settled_by_hand_counts_once() {
    let mut shop = paid();
    for command in [refund(300), refunded(1, refused()), settle(300, "by hand"), in_dashboard(300)]
    {
        shop.pay("1", command).unwrap();
    }
    assert_eq!(shop.values("PaymentRefunded", "/amount"), [300]);
}

#[test]
fn a_decline_from_outside_ends_only_a_payment_that_is_awaited() {
    let decline = || Command::Decline(Decline { reason: Some("no credit".into()) });
    let mut shop = paid();
    assert_eq!(shop.pay("1", decline()), Err(Refusal::NotExternal));
    shop.place("2", on_account()).unwrap();
    assert_eq!(shop.pay("2", decline()), Err(Refusal::TooLateToDecline));
    shop.place("3", unpaid()).unwrap();
    shop.pay("3", decline()).unwrap();
    shop.pay("3", decline()).unwrap();
    assert_eq!(
        shop.values("OrderCancelled", ""),
        [json!({"reason": "payment_declined", "detail": "no credit"})]
    );
}

#[test]
fn a_refund_goes_to_the_card_first_and_the_rest_is_owed_to_the_gift_card() {
    let mut shop = paid_with_a_gift_card();
    shop.pay("1", refund(1000)).unwrap();
    shop.cancel("1").unwrap();
    let parts = json!([
        {"method": "card", "tender": "card", "amount": 395, "charge": "ch"},
        {"method": "external", "tender": "gift", "amount": 500},
    ]);
    assert_eq!(shop.values("RefundRequested", "/parts"), [Value::Null, parts]);
    assert_eq!(shop.pay("1", settle(501, "too much")), Err(Refusal::SettlementExceedsOwed(500)));
    shop.pay("1", settle(500, "reloaded")).unwrap();
    shop.pay("1", refunded(1, done("re_1"))).unwrap();
    shop.pay("1", refunded(2, done("re_2"))).unwrap();
    let tax = shop.values("CreditNoteIssued", "/taxes/0/tax");
    assert_eq!((shop.owed(), tax.iter().filter_map(Value::as_i64).sum()), (0, 150));
}

#[test]
fn money_that_was_charged_back_cannot_be_refunded_too() {
    let mut shop = paid();
    shop.ship("1", dispatch(&[])).unwrap();
    shop.pay("1", charge_back(1000, "du")).unwrap();
    assert!(shop.pay("1", charge_back(1000, "du")).unwrap().repeat);
    assert_eq!(shop.pay("1", charge_back(5, "du")), Err(Refusal::ReferenceReused(1000)));
    assert_eq!(shop.pay("1", charge_back(896, "more")), Err(Refusal::ChargebackExceedsPaid(895)));
    assert_eq!(shop.pay("1", refund(896)), Err(Refusal::RefundExceedsPaid(895)));
    assert_eq!(shop.kinds("invoice-1"), ["InvoiceIssued"]);
}

#[test]
fn a_cancellation_after_a_chargeback_owes_the_rest_and_all_of_it_once_the_dispute_is_won() {
    let mut shop = paid_with_a_gift_card();
    shop.pay("1", dispute(9_999, false)).unwrap();
    shop.cancel("1").unwrap();
    assert_eq!(
        (shop.values("RefundRequested", "/method"), shop.owed()),
        (vec![json!("external")], 500)
    );
    shop.pay("1", dispute(9_999, true)).unwrap();
    // An older look at the same dispute is recorded late.
    shop.pay("1", dispute(9_999, false)).unwrap();
    assert_eq!(shop.owed(), 1895);
}

#[test]
fn a_chargeback_during_a_refund_waits_for_the_gateways_answer() {
    for (gateway, waived) in
        [(refunded(1, done("re")), vec![]), (already_returned(), vec![json!(1895)])]
    {
        let mut shop = paid();
        shop.cancel("1").unwrap();
        shop.pay("1", dispute(1895, false)).unwrap();
        shop.pay("1", gateway).unwrap();
        assert_eq!((shop.values("RefundWaived", "/amount"), shop.owed()), (waived, 0));
    }
}

#[test]
fn a_refund_that_is_refused_as_disputed_is_owed_only_for_what_the_dispute_turns_out_to_leave() {
    let mut shop = paid();
    shop.cancel("1").unwrap();
    shop.pay("1", already_returned()).unwrap();
    assert_eq!(shop.pay("1", settle(1, "twice")), Err(Refusal::SettlementExceedsOwed(0)));
    shop.pay("1", dispute(895, false)).unwrap();
    assert_eq!(shop.owed(), 1000);
}

#[test]
fn a_refund_in_the_dashboard_counts_once_whenever_it_is_heard_of() {
    for is_heard_first in [true, false] {
        let mut shop = paid();
        shop.pay("1", refund(300)).unwrap();
        if is_heard_first {
            shop.pay("1", in_dashboard(1895)).unwrap();
        }
        shop.pay("1", already_returned()).unwrap();
        shop.pay("1", in_dashboard(1895)).unwrap();
        assert!(shop.pay("1", in_dashboard(1895)).unwrap().repeat);
        let credited = shop.values("CreditNoteIssued", "/amount");
        assert_eq!((credited.iter().filter_map(Value::as_i64).sum(), shop.owed()), (1895, 0));
    }
}

#[test]
fn a_refund_that_was_refused_for_one_in_the_dashboard_is_owed_if_that_one_fails() {
    let mut shop = paid();
    shop.cancel("1").unwrap();
    shop.pay("1", already_returned()).unwrap();
    assert_eq!(shop.owed(), 0);
    shop.pay("1", refund_failed("re_x")).unwrap();
    assert_eq!(shop.owed(), 1895);
}

#[test]
fn a_refund_that_fails_later_is_owed_again_and_gets_no_second_credit_note() {
    let mut shop = paid();
    shop.pay("1", refund(300)).unwrap();
    shop.pay("1", refunded(1, done("re"))).unwrap();
    shop.pay("1", refund_failed("re")).unwrap();
    shop.pay("1", refund_failed("re")).unwrap();
    assert_eq!(shop.owed(), 300);
    shop.pay("1", settle(300, "transfer")).unwrap();
    assert_eq!((shop.values("CreditNoteIssued", "/amount"), shop.owed()), (vec![json!(300)], 0));
}

/// The gateway has refused a refund of 300.
fn owing() -> Shop {
    let mut shop = paid();
    shop.pay("1", refund(300)).unwrap();
    shop.pay("1", refunded(1, GatewayAnswer::Refused { detail: "lost_card".into() })).unwrap();
    shop
}

#[test]
fn a_refund_that_the_gateway_has_reported_settles_nothing_more() {
    let mut shop = owing();
    shop.pay("1", refund(100)).unwrap();
    shop.pay("1", refunded(2, done("re"))).unwrap();
    assert!(shop.pay("1", settle(100, "re")).unwrap().repeat);
    assert_eq!(shop.pay("1", settle(300, "re")), Err(Refusal::ReferenceReused(100)));
    assert_eq!(shop.owed(), 300);
}

#[test]
fn a_settlement_that_names_one_dashboard_refund_does_not_stand_for_another_too() {
    let mut shop = owing();
    shop.pay("1", settle(150, "re_2")).unwrap();
    let references = ["re_1", "re_2"].map(String::from);
    let unasked = |reference| Report::UnaskedRefund { charge: "ch".into(), reference, amount: 150 };
    let mut reports = vec![Report::Refunds(references.to_vec())];
    reports.extend(references.map(unasked));
    shop.pay("1", Command::Record(reports)).unwrap();
    assert_eq!(shop.values("PaymentRefunded", "/reference"), [json!("re_2"), json!("re_1")]);
    assert_eq!(shop.owed(), 0);
}

#[test]
fn a_settlement_with_a_refund_that_then_fails_is_owed_again_until_another_pays_it() {
    let mut shop = owing();
    shop.pay("1", settle(300, "re")).unwrap();
    shop.pay("1", refund_failed("re")).unwrap();
    shop.pay("1", refund_failed("re")).unwrap();
    assert_eq!(shop.owed(), 300);
    shop.pay("1", in_dashboard(300)).unwrap();
    assert_eq!((shop.values("CreditNoteIssued", "/amount"), shop.owed()), (vec![json!(300)], 0));
}

#[test]
fn a_repeated_reference_records_nothing_though_the_payment_is_behind_its_shipment() {
    let mut shop = Shop::new();
    shop.place("1", on_account()).unwrap();
    shop.pay("1", confirm(100, "bank")).unwrap();
    shop.send(&shipments(), "1", fail(&[(2, 1)])).unwrap();
    let length = shop.log.len();
    assert!(shop.send(&payments(), "1", confirm(100, "bank")).unwrap().repeat);
    assert_eq!(shop.log.len(), length);
    shop.react();
    assert_eq!(shop.values("PaymentAdjusted", "/credited"), [500]);
}

#[test]
fn a_repeated_reference_records_nothing_though_the_advance_that_has_it_is_not_yet_recorded() {
    let mut shop = Shop::new();
    let prepaid =
        json!([{"amount": 500, "reference": "gift"}, {"amount": 200, "reference": "bank"}]);
    let placement = placement(json!({"payment": {"method": "external", "prepaid": prepaid}}));
    let orders = order::service(&shop.rules);
    shop.send(&orders, "1", order::Command::Place(Box::new(placement))).unwrap();
    let length = shop.log.len();
    assert!(shop.send(&payments(), "1", confirm(500, "gift")).unwrap().repeat);
    assert_eq!(shop.log.len(), length);
    shop.react();
    assert_eq!(shop.values("PaymentReceived", "/amount"), [500, 200]);
    assert_eq!(shop.values("PaymentRequested", "/amount"), [1195]);
}
