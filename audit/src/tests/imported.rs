//! A sound log of imported orders, broken in one way at a time.

use super::broken::each_is_caught;
use super::{Log, log};

fn sound() -> Log {
    log(include_str!("imported.txt"))
}

fn changing(start: &str, from: &str, to: &str) -> Log {
    sound().changing(start, from, to)
}

#[tokio::test]
async fn it_is_clean() {
    let report = sound().audit().await;
    assert!(report.is_clean() && report.in_flight == 0, "{:#?}", report.faults);
}

#[rustfmt::skip]
#[tokio::test]
async fn history_that_is_worked_on_again_or_cannot_be() {
    each_is_caught([
        (sound().twice("order-2"), "it was placed twice"),
        (changing("order-2", r#""paid":500"#, r#""paid":501"#), "it came with 501 paid"),
        (changing("order-2", r#""notify":false"#, r#""notify":true"#), "with mail to send"),
        (changing("order-1", r#""net":600"#, r#""net":599"#), "what its import credits is not spread"),
        (changing("order-3", r#""quantity":2"#, r#""quantity":4"#), "more shipped than was ordered"),
        (changing("order-3", r#""paid":1500"#, r#""paid":5"#), "open and unpaid with no account"),
        (changing("payment-1 RefundRequested", "400", "401"), "1001 is refunded or owed"),
        (changing("shipment-1", r#""quantity":2"#, r#""quantity":3"#), "3 of line 1 came back"),
        (sound().then(r#"reservation-2 StockReserved {"items":[{"sku":"A","quantity":1}]}"#), "after its end"),
        (sound().then("screening-2 FraudCleared {}"), "screened twice"),
        (sound().then("shipment-1 ShipmentRequested {}"), "shipping was requested twice"),
        (sound().then(r#"invoice-1 InvoiceIssued {"invoice":{"series":"INV","number":1},"amount":1000}"#), "it was imported, and has a document"),
        (sound().then(r#"notification-1 NotificationSent {"occasion":"created"}"#), "no mail was due"),
        (changing("reservation-3 StockReserved", r#""quantity":1"#, r#""quantity":3"#), "is not what was ordered"),
        (sound().ending_before("stock-A UnitsHeld"), "did not reserve or refuse its stock"),
        (sound().ending_before("stock-A UnitsHeld").then("reservation-3 StockRejected {}"), "did not fail what has no stock"),
        (sound().ending_before("shipment-3"), "did not take it on"),
    ]).await;
}
