//! Stories of challenges, further cards, holds and the storefront's own intents.

use serde_json::{Value, json};

use super::shop::*;
use crate::services::payment::{Command, GatewayAnswer, Refusal, Report, Retry};
use crate::services::shipping;

pub fn paying(payment: Value) -> Value {
    let mut choice = json!({"method": "card", "token": "tok"});
    choice.as_object_mut().unwrap().extend(payment.as_object().unwrap().clone());
    json!({"payment": choice})
}

pub fn answer(attempt: u32, answer: GatewayAnswer) -> Command {
    report(Report::Charge { attempt, answer })
}

pub fn challenge(reference: &str) -> GatewayAnswer {
    GatewayAnswer::Challenged { reference: reference.into() }
}

pub fn hold() -> GatewayAnswer {
    GatewayAnswer::Held { reference: "ch".into(), capture_before: None }
}

pub fn retry() -> Command {
    Command::Retry(Retry { token: "another".into(), ..Retry::default() })
}

fn challenged() -> Shop {
    let mut shop = Shop::new();
    shop.place("1", paying(json!({"interactive": true}))).unwrap();
    shop.pay("1", charged(challenge("ch"))).unwrap();
    shop
}

fn held() -> Shop {
    let mut shop = Shop::new();
    shop.place("1", paying(json!({"capture": "on_dispatch"}))).unwrap();
    shop.pay("1", charged(hold())).unwrap();
    assert_eq!(shop.kinds("order-1"), ["OrderCreated", "OrderConfirmed"]);
    shop
}

impl Shop {
    /// The payment's events after its first few.
    pub fn payment_after(&self, skipped: usize) -> Vec<&str> {
        self.kinds("payment-1").split_off(skipped)
    }
}

#[test]
fn a_decline_keeps_the_stock_while_the_buyer_tries_another_card() {
    let mut shop = Shop::new();
    shop.place("1", paying(json!({"interactive": true}))).unwrap();
    assert_eq!(shop.pay("1", retry()), Err(Refusal::AttemptInProgress));
    shop.pay("1", charged(refused())).unwrap();
    assert_eq!(shop.stock("A"), (10, 3));
    shop.pay("1", retry()).unwrap();
    // A late copy of the first answer is not taken for the second attempt's.
    shop.pay("1", charged(refused())).unwrap();
    shop.pay("1", answer(2, done("ch"))).unwrap();
    let expected = ["ChargeDeclined", "ChargeRequested", "PaymentReceived", "PaymentSucceeded"];
    assert_eq!(shop.payment_after(1), expected);
    assert_eq!(shop.pay("1", retry()), Err(Refusal::NothingToRetry));
}

#[test]
fn an_eleventh_attempt_is_refused() {
    let mut shop = Shop::new();
    shop.place("1", paying(json!({"interactive": true}))).unwrap();
    for attempt in 1..10 {
        shop.pay("1", answer(attempt, refused())).unwrap();
        shop.pay("1", retry()).unwrap();
    }
    shop.pay("1", answer(10, challenge("ch"))).unwrap();
    assert_eq!(shop.pay("1", retry()), Err(Refusal::TooManyAttempts(10)));
    assert_eq!(shop.kinds("payment-1").last(), Some(&"ChargeChallenged"));
}

#[test]
fn another_card_is_tried_only_once_the_challenge_can_no_longer_be_answered() {
    let mut shop = challenged();
    shop.pay("1", retry()).unwrap();
    assert_eq!(shop.payment_after(2), ["VoidRequested"]);
    assert_eq!(shop.pay("1", retry()), Err(Refusal::AttemptInProgress));
    shop.pay("1", charged(refused())).unwrap();
    assert_eq!(shop.payment_after(3), ["ChargeVoided", "ChargeRequested"]);
}

#[test]
fn a_challenge_that_is_answered_as_another_card_is_given_pays_alone() {
    let mut shop = challenged();
    shop.pay("1", retry()).unwrap();
    shop.pay("1", charged(done("ch"))).unwrap();
    assert_eq!(shop.payment_after(3), ["PaymentReceived", "PaymentSucceeded"]);
}

#[test]
fn at_the_deadline_the_gateway_says_whether_the_challenge_was_answered() {
    for (gateway, last) in [(done("ch"), "OrderPaid"), (refused(), "OrderCancelled")] {
        let mut shop = challenged();
        shop.pay("1", Command::Expire).unwrap();
        assert_eq!(shop.stock("A"), (10, 3));
        assert_eq!(shop.pay("1", retry()), Err(Refusal::NothingToRetry));
        shop.pay("1", charged(gateway)).unwrap();
        assert_eq!(shop.kinds("order-1"), ["OrderCreated", last]);
    }
}

#[test]
fn a_card_that_waits_its_turn_is_not_tried_after_the_deadline() {
    let mut shop = challenged();
    shop.pay("1", retry()).unwrap();
    shop.pay("1", Command::Expire).unwrap();
    shop.pay("1", charged(refused())).unwrap();
    assert_eq!(shop.payment_after(3), ["PaymentDeadlinePassed", "ChargeVoided", "PaymentFailed"]);
}

#[test]
fn a_challenge_that_is_answered_as_the_order_is_cancelled_is_refunded() {
    let mut shop = challenged();
    shop.cancel("1").unwrap();
    shop.pay("1", charged(done("ch"))).unwrap();
    let expected = ["PaymentAbandoned", "VoidRequested", "PaymentReceived", "RefundRequested"];
    assert_eq!(shop.payment_after(2), expected);
    assert_eq!(
        (shop.values("RefundRequested", "/amount"), shop.stock("A")),
        (vec![json!(1895)], (10, 0))
    );
}

#[test]
fn a_hold_is_captured_and_invoiced_at_the_first_dispatch() {
    let mut shop = held();
    assert!(shop.kinds("invoice-1").is_empty());
    shop.ship("1", dispatch(&[(1, 1)])).unwrap();
    shop.ship("1", dispatch(&[])).unwrap();
    assert_eq!(shop.values("CaptureRequested", "/amount"), [1895]);
    shop.pay("1", charged(done("ch"))).unwrap();
    assert_eq!(shop.kinds("order-1")[2..], ["OrderShipped", "OrderPaid"]);
    assert_eq!(shop.values("InvoiceIssued", "/due_on"), [Value::Null]);
}

#[test]
fn a_cancellation_voids_the_hold_and_refunds_nothing() {
    let mut shop = held();
    shop.cancel("1").unwrap();
    shop.pay("1", Command::Capture).unwrap();
    shop.pay("1", charged(refused())).unwrap();
    assert_eq!(shop.payment_after(3), ["PaymentAbandoned", "VoidRequested", "ChargeVoided"]);
    assert!(shop.kinds("invoice-1").is_empty());
}

#[test]
fn a_cancellation_during_a_capture_waits_for_its_outcome() {
    for (gateway, expected) in [
        (done("ch"), &["PaymentReceived", "PaymentSucceeded", "RefundRequested"][..]),
        (refused(), &["HoldLapsed", "PaymentAbandoned"]),
    ] {
        let mut shop = held();
        shop.pay("1", Command::Capture).unwrap();
        shop.cancel("1").unwrap();
        shop.pay("1", charged(gateway)).unwrap();
        assert_eq!(shop.payment_after(4), expected);
        assert_eq!(shop.kinds("order-1").last(), Some(&"OrderCancelled"));
    }
}

#[test]
fn nothing_leaves_after_a_hold_has_lapsed_until_the_order_is_paid() {
    let mut shop = held();
    assert_eq!(shop.pay("1", confirm(1895, "bank")), Err(Refusal::NotExternal));
    shop.pay("1", charged(refused())).unwrap();
    shop.pay("1", confirm(895, "bank")).unwrap();
    assert_eq!(shop.ship("1", dispatch(&[])), Err(shipping::Refusal::NotPaid));
    shop.pay("1", retry()).unwrap();
    assert_eq!(shop.values("ChargeRequested", "/amount"), [1000]);
    shop.pay("1", answer(2, done("ch2"))).unwrap();
    shop.ship("1", dispatch(&[])).unwrap();
}

#[test]
fn a_hold_that_lapses_as_the_parcel_leaves_becomes_an_invoiced_debt() {
    let mut shop = held();
    // The payment service has not yet heard of the parcel.
    shop.send(&shipments(), "1", dispatch(&[])).unwrap();
    shop.pay("1", charged(refused())).unwrap();
    assert_eq!(shop.payment_after(3), ["HoldLapsed", "DebtIncurred"]);
    assert_eq!(shop.values("InvoiceIssued", "/due_on"), ["1970-01-01"]);
}

#[test]
fn a_hold_that_was_partly_captured_by_hand_is_refunded_over_both_charges() {
    let mut shop = held();
    shop.pay("1", charged(GatewayAnswer::DoneFor { reference: "ch".into(), amount: 895 })).unwrap();
    assert_eq!(shop.ship("1", dispatch(&[])), Err(shipping::Refusal::NotPaid));
    shop.pay("1", retry()).unwrap();
    shop.pay("1", answer(2, done("ch2"))).unwrap();
    shop.pay("1", refund(1000)).unwrap();
    let part = |amount, charge| json!({"method": "card", "tender": "card", "amount": amount, "charge": charge});
    assert_eq!(
        shop.values("RefundRequested", "/parts"),
        [json!([part(895, "ch"), part(105, "ch2")])]
    );
}

#[test]
fn of_two_orders_that_name_one_intent_the_first_to_hear_of_it_is_paid() {
    let mut shop = Shop::new();
    for id in ["1", "2", "3"] {
        shop.place(id, paying(json!({"token": null, "intent": "pi_1"}))).unwrap();
    }
    // An order that the intent does not fit must not keep it from the one that it does.
    shop.pay("1", charged(refused())).unwrap();
    shop.pay("3", charged(done("pi_1"))).unwrap();
    shop.pay("2", charged(done("pi_1"))).unwrap();
    shop.pay("2", charged(done("pi_1"))).unwrap();
    assert_eq!(shop.values("IntentAdopted", "/order_id"), ["3"]);
    assert_eq!(shop.values("OrderCancelled", "/detail"), ["no", "intent_already_used"]);
    assert_eq!(shop.kinds("payment-2"), ["PaymentRequested", "PaymentFailed"]);
}

#[test]
fn an_order_that_is_out_of_stock_leaves_its_intent_to_the_twin_that_has_the_stock() {
    let mut shop = Shop::new();
    let mut order = paying(json!({"token": null, "intent": "pi_1"}));
    order["lines"] = json!([{"sku": "A", "quantity": 10, "unit_price": 10}]);
    for id in ["1", "2"] {
        shop.place(id, order.clone()).unwrap();
    }
    shop.pay("2", charged(done("pi_1"))).unwrap();
    shop.pay("1", charged(done("pi_1"))).unwrap();
    assert_eq!(shop.kinds("order-1").last(), Some(&"OrderPaid"));
    assert!(shop.values("RefundRequested", "").is_empty());
}

#[test]
fn a_buyer_whose_intent_does_not_fit_is_not_asked_for_another_card() {
    let short = GatewayAnswer::DoneFor { reference: "pi_1".into(), amount: 900 };
    for (gateway, given_back) in [(refused(), vec![]), (short, vec![json!(900)])] {
        let mut shop = Shop::new();
        shop.place("1", paying(json!({"token": null, "intent": "pi_1", "interactive": true})))
            .unwrap();
        shop.pay("1", charged(gateway)).unwrap();
        assert_eq!(shop.values("OrderCancelled", "/reason"), ["payment_declined"]);
        assert_eq!(shop.values("RefundRequested", "/amount"), given_back);
    }
}

#[test]
fn nothing_leaves_on_a_hold_that_is_past_its_time() {
    let mut shop = Shop::new();
    shop.place("1", paying(json!({"capture": "on_dispatch"}))).unwrap();
    let capture_before = Some(ciranda_kernel::Timestamp::UNIX_EPOCH);
    shop.pay("1", charged(GatewayAnswer::Held { reference: "ch".into(), capture_before })).unwrap();
    assert_eq!(shop.ship("1", dispatch(&[])), Err(shipping::Refusal::NotPaid));
}

#[test]
fn the_storefronts_intent_is_refunded_if_the_order_is_out_of_stock() {
    let mut shop = Shop::new();
    let mut order = paying(json!({"token": null, "intent": "pi_1"}));
    order["lines"] = json!([{"sku": "A", "quantity": 11, "unit_price": 10}]);
    shop.place("1", order).unwrap();
    shop.pay("1", charged(done("pi_1"))).unwrap();
    let expected = ["PaymentAbandoned", "ChargeRequested", "PaymentReceived", "RefundRequested"];
    assert_eq!(shop.payment_after(0), expected);
    assert_eq!(shop.values("RefundRequested", "/method"), ["card"]);
}
