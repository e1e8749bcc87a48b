//! Stories of lost parcels, returns, replacements, and lines that need no parcel.

use serde_json::{Value, json};

use super::cards::{hold, paying};
use super::edits::paid;
use super::shop::*;
use super::tenders::on_account;
use crate::services::order;
use crate::services::shipping::{Command, Deliver, Lose, Refusal, ReturnRequest};

pub fn lose(parcel: u32) -> Command {
    Command::Lose(Lose { parcel: Some(parcel), reason: Some("no scan for weeks".into()) })
}

pub fn request_return(lines: &[(u32, i64)]) -> Command {
    Command::RequestReturn(ReturnRequest { lines: units(lines), reason: Some("too small".into()) })
}

fn return_for_a_refund(line: u32, quantity: i64) -> Command {
    let lines = json!([{"line": line, "quantity": quantity, "restock": true}]);
    Command::Return(serde_json::from_value(json!({"lines": lines, "refund": true})).unwrap())
}

pub fn download() -> Value {
    json!({"sku": "e-book", "quantity": 1, "unit_price": 700, "ships": false})
}

fn download_and_goods() -> Value {
    json!([download(), {"sku": "A", "quantity": 1, "unit_price": 300}])
}

fn erase(shop: &mut Shop, id: &str) -> Vec<String> {
    shop.run(&orders(), id, order::Command::EraseContact(Default::default())).unwrap().still_open
}

#[test]
fn a_lost_parcel_is_delivered_only_if_it_is_named() {
    let mut shop = paid();
    assert_eq!(shop.ship("1", lose(1)), Err(Refusal::ParcelNotDispatched));
    for command in
        [dispatch(&[(2, 1)]), dispatch(&[]), lose(1), lose(1), Command::Deliver(Deliver::default())]
    {
        shop.ship("1", command).unwrap();
    }
    assert_eq!(shop.values("ParcelLost", "/parcel"), [1]);
    assert_eq!(shop.ship("1", lose(2)), Err(Refusal::ParcelDelivered));
    assert_eq!(shop.kinds("order-1").last(), Some(&"OrderShipped"));
    shop.ship("1", Command::Deliver(Deliver { parcel: Some(1) })).unwrap();
    assert_eq!(shop.kinds("order-1").last(), Some(&"OrderDelivered"));
}

#[test]
fn a_return_can_be_requested_of_what_the_buyer_has_and_has_not_announced() {
    let mut shop = paid();
    shop.ship("1", dispatch(&[(1, 3)])).unwrap();
    let unsent = Err(Refusal::UnitsNotReturnable { line: 2, remaining: 0 });
    assert_eq!(shop.ship("1", request_return(&[(2, 1)])), unsent);
    assert_eq!(shop.ship("1", request_return(&[(1, 2)])).unwrap().return_request, Some(1));
    let announced = Err(Refusal::ReturnAlreadyRequested { line: 1, remaining: 1 });
    assert_eq!(shop.ship("1", request_return(&[(1, 2)])), announced);
    shop.ship("1", Command::CloseReturnRequests).unwrap();
    shop.ship("1", request_return(&[(1, 3)])).unwrap();
}

#[test]
fn a_return_refunds_only_the_units_that_have_not_been_refunded() {
    let mut shop = paid();
    shop.ship("1", dispatch(&[(1, 2), (2, 1)])).unwrap();
    shop.pay("1", refund_units(&[(1, 1), (2, 1)])).unwrap();
    for command in [return_for_a_refund(1, 2), return_for_a_refund(2, 1), dispatch(&[])] {
        shop.ship("1", command).unwrap();
    }
    assert_eq!(shop.amounts("RefundRequested"), [833, 333, 0]);
}

#[test]
fn a_returns_refund_waits_for_the_capture_or_comes_off_the_debt() {
    let mut shop = Shop::new();
    shop.place("1", paying(json!({"capture": "on_dispatch"}))).unwrap();
    shop.pay("1", charged(hold())).unwrap();
    shop.place("2", on_account()).unwrap();
    for id in ["1", "2"] {
        shop.ship(id, dispatch(&[])).unwrap();
        shop.ship(id, return_for_a_refund(2, 1)).unwrap();
    }
    assert_eq!(
        (shop.amounts("RefundRequested"), shop.amounts("DebtCredited")),
        (vec![0], vec![500])
    );
    shop.pay("1", charged(done("ch"))).unwrap();
    assert_eq!(shop.amounts("RefundRequested"), [0, 500]);
}

#[test]
fn a_return_that_waited_for_a_failed_capture_can_end_the_debt() {
    let mut shop = Shop::new();
    let mut order = paying(json!({"capture": "on_dispatch"}));
    (order["lines"], order["shipping_fee"]) = (json!([download_and_goods()[1]]), 0.into());
    shop.place("1", order).unwrap();
    shop.pay("1", charged(hold())).unwrap();
    shop.ship("1", dispatch(&[])).unwrap();
    shop.ship("1", return_for_a_refund(1, 1)).unwrap();
    shop.send(&payments(), "1", charged(refused())).unwrap();
    assert_eq!(
        shop.payment_after(5),
        ["DebtIncurred", "RefundRequested", "DebtCredited", "PaymentAbandoned"]
    );
}

#[test]
fn a_free_replacement_takes_the_contact_and_has_no_invoice() {
    let mut shop = paid();
    let again = |earlier, price| {
        let lines = json!([{"sku": "B", "quantity": 1, "unit_price": price}]);
        let payment = json!({"method": "external", "paid": true});
        json!({"replaces": earlier, "contact": null, "shipping_fee": 0, "lines": lines, "payment": payment})
    };
    assert_eq!(shop.place("2", again("0", 0)), Err(order::Refusal::NothingToReplace));
    for (id, earlier, price) in [("2", "1", 0), ("2", "1", 0), ("3", "2", 500)] {
        shop.place(id, again(earlier, price)).unwrap();
    }
    assert_eq!(shop.values("OrderReplaced", "/by"), ["2", "3"]);
    assert_eq!(shop.values("ContactRecorded", "/contact/email"), ["buyer@example.com"; 3]);
    assert_eq!(shop.amounts("InvoiceIssued"), [1895, 500]);

    shop.ship("1", dispatch(&[])).unwrap();
    shop.ship("3", dispatch(&[])).unwrap();
    assert_eq!(erase(&mut shop, "1"), ["2"]);
    let is_erased =
        |shop: &Shop, id| shop.kinds(&format!("private-{id}")).contains(&"ContactErased");
    assert_eq!([1, 2, 3].map(|id| is_erased(&shop, id)), [true, false, true]);
    shop.cancel("2").unwrap();
    assert!(erase(&mut shop, "1").is_empty() && is_erased(&shop, 2));
}

#[test]
fn an_order_of_downloads_is_delivered_once_it_may_ship_and_its_hold_is_captured() {
    let mut shop = Shop::new();
    let mut order = paying(json!({"capture": "on_dispatch"}));
    order["lines"] = json!([download()]);
    shop.place("1", order).unwrap();
    assert_eq!(shop.kinds("shipment-1"), [""; 0]);
    shop.pay("1", charged(hold())).unwrap();
    assert_eq!(shop.kinds("order-1")[1..], ["OrderConfirmed", "OrderShipped", "OrderDelivered"]);
    assert_eq!(shop.amounts("CaptureRequested"), [1095]);
}

#[test]
fn a_cancellation_keeps_the_price_of_a_download_and_gives_back_the_shipping() {
    let mut shop = Shop::new();
    shop.place("1", json!({"lines": download_and_goods()})).unwrap();
    shop.pay("1", charged(done("ch"))).unwrap();
    let in_a_parcel = Err(Refusal::UnitsNotOutstanding { line: 1, remaining: 0 });
    assert_eq!(shop.ship("1", dispatch(&[(1, 1)])), in_a_parcel);
    shop.cancel("1").unwrap();
    assert_eq!(shop.amounts("RefundRequested"), [695]);
    assert_eq!(shop.kinds("order-1").last(), Some(&"OrderDelivered"));
    shop.pay("1", refund_units(&[(1, 1)])).unwrap();
}

#[test]
fn a_hold_is_captured_only_for_the_downloads_of_an_order_that_is_stopped() {
    let stops: [fn(&mut Shop); 2] =
        [|shop| _ = shop.cancel("1").unwrap(), |shop| _ = shop.ship("1", fail(&[])).unwrap()];
    for stop in stops {
        let (mut shop, mut order) = (Shop::new(), paying(json!({"capture": "on_dispatch"})));
        order["lines"] = download_and_goods();
        shop.place("1", order).unwrap();
        shop.pay("1", charged(hold())).unwrap();
        stop(&mut shop);
        assert_eq!(shop.amounts("CaptureRequested"), [700]);
    }
}

#[test]
fn a_download_that_an_edit_adds_is_fulfilled_once_it_is_paid_for() {
    let mut shop = paid();
    shop.edit("1", json!({"add": [download()]})).unwrap();
    assert!(!shop.kinds("shipment-1").contains(&"LinesFulfilled"));
    shop.pay("1", confirm(700, "bank")).unwrap();
    assert_eq!(shop.values("LinesFulfilled", "/lines"), [json!(units(&[(3, 1)]))]);
}
