//! Orders that are imported with their past. Each is three of `A` for 1000, one of `B` for 500, and
//! 395 for shipping.

use ciranda_input::Checks;
use serde_json::{Value, json};

use super::cards::retry;
use super::edits::{adding, removing};
use super::shop::*;
use crate::events::shipment::Returned;
use crate::services::{order, payment, shipping};

fn take_back(line: u32, quantity: i64) -> shipping::Command {
    let lines = vec![Returned { line, quantity, restock: true }];
    shipping::Command::Return(shipping::Return {
        lines,
        location: None,
        reason: None,
        refund: true,
    })
}

fn partly_shipped(paid: i64) -> Value {
    json!({"status": "open", "paid": paid, "shipped": [{"line": 1, "quantity": 2}]})
}

#[test]
fn an_order_that_had_ended_is_one_event_beside_its_contact() {
    for status in ["shipped", "delivered", "cancelled"] {
        let mut shop = Shop::new();
        let before = shop.log.len();
        shop.import("1", json!({"status": status, "paid": 1895, "refunded": 100})).unwrap();
        let kinds = Vec::from_iter(shop.log[before..].iter().map(|event| event.kind.as_str()));
        assert_eq!(kinds, ["ContactRecorded", "OrderImported"]);
    }
}

#[test]
fn history_is_returned_and_refunded_from_where_it_stood_and_gets_no_document() {
    let mut shop = Shop::new();
    shop.import("1", json!({"status": "shipped", "paid": 1895, "refunded": 1000})).unwrap();
    assert_eq!(shop.cancel("1"), Err(order::Refusal::TooLateToCancel));
    shop.ship("1", take_back(2, 1)).unwrap();
    assert_eq!(shop.stock("B"), (11, 0));
    assert_eq!(shop.pay("1", refund(396)), Err(payment::Refusal::RefundExceedsPaid(395)));
    shop.pay("1", refund(395)).unwrap();
    shop.pay("1", settle(895, "bank")).unwrap();
    assert_eq!(shop.values("RefundRequested", "/amount"), [500, 395]);
    assert_eq!(shop.values("RefundRequested", "/refund_id"), [2, 3]);
    assert_eq!(shop.values("PaymentRefunded", "/invoiced"), [false, false]);
    assert_eq!(shop.kinds("invoice-1"), [""; 0]);
}

#[test]
fn a_return_finds_the_composed_form_of_a_sku_that_was_never_held() {
    let (mut shop, composed) = (Shop::new(), "caf\u{e9}");
    shop.keep(composed, receive(10, "main")).unwrap();
    let mut import = with_past("1", json!({"status": "shipped", "paid": 1895}));
    import.order.lines[0].sku = Some("cafe\u{301}".into());
    let command = order::Command::Import(Box::new(import));
    shop.run(&order::service(&shop.rules), "1", command).unwrap();
    shop.ship("1", take_back(1, 1)).unwrap();
    shop.ship("1", take_back(1, 2)).unwrap();
    assert_eq!(shop.stock(composed), (13, 0));
}

#[test]
fn a_cancelled_order_gives_back_only_what_it_kept_and_any_late_money() {
    let mut shop = Shop::new();
    shop.import("1", json!({"status": "cancelled", "paid": 600, "refunded": 100})).unwrap();
    assert_eq!(shop.pay("1", refund(501)), Err(payment::Refusal::RefundExceedsPaid(500)));
    shop.pay("1", refund(500)).unwrap();
    shop.pay("1", confirm(70, "late")).unwrap();
    assert_eq!(shop.values("RefundRequested", "/amount"), [500, 70]);
    assert!(shop.ship("1", dispatch(&[])).is_err() && shop.ship("1", take_back(1, 1)).is_err());
}

#[test]
fn a_partly_shipped_order_holds_and_sends_only_the_rest() {
    let mut shop = Shop::new();
    shop.rules.review_all = true;
    shop.import("1", partly_shipped(1895)).unwrap();
    assert_eq!([shop.stock("A"), shop.stock("B")], [(10, 1); 2]);
    assert!(matches!(shop.edit("1", adding("A", 1, 1)), Err(order::Refusal::BadAddition(_))));
    shop.edit("1", removing(&[(2, 1)])).unwrap();
    assert_eq!(shop.ship("1", dispatch(&[])).unwrap().parcel, Some(2));
    assert_eq!([shop.stock("A"), shop.stock("B")], [(9, 0), (10, 0)]);
    assert_eq!(shop.kinds("order-1").last(), Some(&"OrderShipped"));
    shop.ship("1", take_back(1, 3)).unwrap();
    assert_eq!(shop.values("RefundRequested", "/amount"), [500, 1000]);
    assert_eq!(shop.stock("A"), (12, 0));
}

#[test]
fn with_no_stock_the_rest_is_stopped_and_only_its_money_is_owed() {
    let mut shop = Shop::new();
    shop.place("all", json!({"lines": [{"sku": "B", "quantity": 10, "unit_price": 1}]})).unwrap();
    shop.import("1", partly_shipped(1895)).unwrap();
    assert_eq!(shop.kinds("order-1"), ["OrderImported", "OrderShipped"]);
    assert_eq!(shop.values("RefundRequested", "/amount"), [333 + 500]);
    assert_eq!(shop.stock("A"), (10, 0));
}

#[test]
fn units_that_were_refunded_before_the_import_are_not_refunded_again() {
    let mut shop = Shop::new();
    shop.import("1", json!({"status": "open", "paid": 1895, "refunded": 600})).unwrap();
    shop.edit("1", removing(&[(2, 1)])).unwrap();
    assert_eq!(shop.kinds("payment-1"), ["PaymentAdjusted"]);
    shop.ship("1", dispatch(&[(1, 2)])).unwrap();
    shop.cancel("1").unwrap();
    assert_eq!(shop.values("RefundRequested", "/amount"), [500 + 333 - 600]);
}

#[test]
fn a_partly_shipped_order_that_is_unpaid_is_on_account() {
    let mut shop = Shop::new();
    shop.import("1", partly_shipped(895)).unwrap();
    assert_eq!(shop.pay("1", retry()), Err(payment::Refusal::OrderImported));
    shop.pay("1", confirm(1000, "bank")).unwrap();
    assert_eq!(shop.kinds("order-1"), ["OrderImported", "OrderConfirmed", "OrderPaid"]);
    assert_eq!(shop.kinds("invoice-1"), [""; 0]);
}

#[test]
fn a_repeat_changes_nothing_and_another_order_is_told_how_it_differs() {
    let (mut shop, past) = (Shop::new(), json!({"status": "shipped", "paid": 1895}));
    shop.import("1", past.clone()).unwrap();
    let length = shop.log.len();
    shop.import("1", past.clone()).unwrap();
    assert_eq!(shop.log.len(), length);
    let later = shop.import("1", json!({"status": "shipped", "paid": 1895, "refunded": 5}));
    assert_eq!(later, Err(order::Refusal::OrderIdTaken(vec!["refunded"])));
    shop.place("2", json!({"payment": {"method": "external", "paid": true}})).unwrap();
    assert_eq!(shop.import("2", past), Err(order::Refusal::OrderIdTaken(vec!["status"])));
}

#[test]
fn a_past_that_cannot_be_is_refused_by_its_field() {
    let all = json!([{"line": 1, "quantity": 3}, {"line": 2, "quantity": 1}]);
    for (past, field) in [
        (json!({"status": "shipped", "paid": 1896}), "past.paid"),
        (json!({"status": "shipped", "paid": 5, "refunded": 6}), "past.refunded"),
        (json!({"status": "open", "paid": 1895, "refunded": 1895}), "past.status"),
        (json!({"status": "open", "paid": 1895, "shipped": all}), "past.status"),
        (
            json!({"status": "open", "paid": 0, "shipped": [{"line": 0, "quantity": 1}]}),
            "past.shipped",
        ),
        (
            json!({"status": "open", "paid": 0, "shipped": [{"line": 2, "quantity": 2}]}),
            "past.shipped",
        ),
    ] {
        let fields =
            Vec::from_iter(Checks::of(&with_past("1", past)).into_iter().map(|it| it.field));
        assert_eq!(fields, [field]);
    }
    let by_card = order::OrderImport { order: placement(json!({"id": "1"})), ..Default::default() };
    assert_eq!(Checks::of(&by_card)[0].field, "order.payment");
}
