use serde_json::json;

use super::shop::*;
use crate::money;
use crate::services::payment::Command::Expire;
use crate::services::payment::Refusal;
use crate::services::shipping;

#[test]
fn a_charge_that_lands_after_cancellation_is_refunded_and_nothing_ships() {
    let mut shop = Shop::new();
    shop.place("1", json!({})).unwrap();
    shop.cancel("1").unwrap();
    shop.pay("1", charged(done("ch"))).unwrap();
    shop.pay("1", charged(done("ch"))).unwrap();
    shop.pay("1", refunded(1, done("re"))).unwrap();
    shop.pay("1", refunded(1, done("re"))).unwrap();
    assert_eq!(
        shop.kinds("payment-1"),
        [
            "PaymentRequested",
            "PaymentAbandoned",
            "PaymentReceived",
            "RefundRequested",
            "PaymentRefunded"
        ]
    );
    assert_eq!(shop.kinds("shipment-1"), ["ShipmentCancelled"]);
    assert!(shop.kinds("invoice-1").is_empty());
}

#[test]
fn a_reference_counts_once_and_a_surplus_goes_back_without_a_credit_note() {
    let mut shop = Shop::new();
    shop.place("1", unpaid()).unwrap();
    shop.pay("1", confirm(1000, "a")).unwrap();
    shop.pay("1", confirm(1000, "a")).unwrap();
    assert_eq!(shop.pay("1", confirm(895, "a")), Err(Refusal::ReferenceReused(1000)));
    assert_eq!(shop.kinds("order-1"), ["OrderCreated"]);
    shop.pay("1", confirm(900, "b")).unwrap();
    shop.pay("1", Expire).unwrap();
    shop.pay("1", settle(5, "s")).unwrap();
    assert_eq!(shop.kinds("order-1"), ["OrderCreated", "OrderPaid"]);
    assert_eq!(shop.values("RefundRequested", "/cause"), ["surplus"]);
    assert_eq!(shop.kinds("invoice-1"), ["InvoiceIssued"]);
}

#[test]
fn everything_received_for_an_order_that_ended_is_owed() {
    let mut shop = Shop::new();
    shop.place("1", unpaid()).unwrap();
    shop.pay("1", confirm(100, "early")).unwrap();
    shop.pay("1", Expire).unwrap();
    shop.pay("1", confirm(1795, "late")).unwrap();
    let never_stocked = json!([{"sku": "Z", "quantity": 1, "unit_price": 5}]);
    shop.place(
        "2",
        json!({"lines": never_stocked, "payment": {"method": "external", "paid": true}}),
    )
    .unwrap();
    assert_eq!(shop.values("RefundRequested", "/amount"), [100, 1795, 400]);
    assert!(shop.values("PaymentSucceeded", "").is_empty());
}

#[test]
fn a_discounted_line_refunded_a_unit_at_a_time_sums_to_its_total() {
    let mut shop = Shop::new();
    shop.place_and_charge("1");
    assert_eq!(
        shop.pay("1", refund_units(&[(1, 1)])),
        Err(Refusal::UnitsNotRefundable { line: 1, remaining: 0 })
    );
    shop.ship("1", dispatch(&[])).unwrap();
    for id in 1..=3 {
        assert_eq!(shop.pay("1", refund_units(&[(1, 1)])).unwrap().refund_id, Some(id));
    }
    assert_eq!(shop.values("RefundRequested", "/amount"), [333, 333, 334]);
    assert_eq!(
        shop.pay("1", refund_units(&[(1, 1)])),
        Err(Refusal::UnitsNotRefundable { line: 1, remaining: 0 })
    );
    assert_eq!(shop.pay("1", refund(896)), Err(Refusal::RefundExceedsPaid(895)));
}

#[test]
fn units_that_will_not_be_dispatched_are_refunded_up_to_what_remains_paid() {
    let mut shop = Shop::new();
    shop.place_and_charge("1");
    assert_eq!(shop.pay("1", refund(1895)), Err(Refusal::CancelInstead));
    shop.pay("1", refund(1000)).unwrap();
    shop.ship("1", shipping::Command::Fail(shipping::Fail { reason: "flood".into(), lines: None }))
        .unwrap();
    assert_eq!(shop.values("RefundRequested", "/amount"), [1000, 895]);
    assert_eq!(shop.values("OrderCancelled", "/reason"), ["shipment_failed"]);
}

#[test]
fn only_a_refund_that_the_gateway_refused_can_be_settled() {
    let mut shop = Shop::new();
    shop.place_and_charge("1");
    shop.cancel("1").unwrap();
    assert_eq!(shop.pay("1", settle(1, "a")), Err(Refusal::SettlementExceedsOwed(0)));
    shop.pay("1", refunded(1, refused())).unwrap();
    for (amount, reference) in [(895, "a"), (895, "a"), (1000, "b")] {
        shop.pay("1", settle(amount, reference)).unwrap();
    }
    assert_eq!(shop.pay("1", settle(1, "c")), Err(Refusal::SettlementExceedsOwed(0)));
    assert_eq!(shop.values("CreditNoteIssued", "/amount"), [895, 1000]);
    assert_eq!(shop.values("CreditNoteIssued", "/credit_note/number"), [1, 2]);
}

#[test]
fn amounts_read_in_their_currencys_decimals() {
    let shown =
        [(1925, "GBP"), (5, "GBP"), (-5, "KWD"), (500, "JPY")].map(|(a, c)| money::display(a, c));
    assert_eq!(shown, ["19.25 GBP", "0.05 GBP", "-0.005 KWD", "500 JPY"]);
}
