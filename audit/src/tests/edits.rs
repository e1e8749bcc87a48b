//! A sound log of edits and of what follows a sale, broken in one way at a time.

use super::broken::each_is_caught;
use super::{Log, log};

const AMENDED: &str = "shipment-1 ShipmentAmended";
const ADJUSTED: &str = "payment-1 PaymentAdjusted";
const FURTHER_INVOICE: &str = r#"invoice-1 InvoiceIssued {"edit""#;
const RETURNS_REFUND: &str = r#"payment-1 RefundRequested {"refund_id":2"#;
const A_PARCEL: &str =
    r#"shipment-1 ShipmentDispatched {"parcel":1,"lines":[{"line":1,"quantity":1}]}"#;

fn sound() -> Log {
    log(include_str!("edits.txt"))
}

fn changing(start: &str, from: &str, to: &str) -> Log {
    sound().changing(start, from, to)
}

fn ending_before(start: &str) -> Log {
    sound().ending_before(start)
}

#[tokio::test]
async fn it_is_clean() {
    let report = sound().audit().await;
    assert!(report.is_clean(), "{:#?}", report.faults);
}

#[tokio::test]
async fn an_order_whose_rest_is_removed_is_not_due_to_end_before_its_stock_is_released() {
    let rest = r#"{"amendment":1,"removed":[{"line":1,"quantity":2}],"added":[]}"#;
    let log = ending_before("order-1 EditRequested").then(A_PARCEL);
    let log =
        log.then(&format!("{AMENDED} {rest}")).then(r#"shipment-1 ShipmentFailed {"lines":[]}"#);
    let report = format!("{:?}", log.audit().await.faults);
    assert!(
        report.contains("release its stock") && !report.contains("mark it shipped"),
        "{report}"
    );
}

#[rustfmt::skip]
#[tokio::test]
async fn an_edit_that_is_not_whole() {
    each_is_caught([
        (sound().without("order-1 OrderPaid"), "it was edited unpaid"),
        (sound().without("order-1 OrderEdited"), "edit 2 overlaps an earlier one"),
        (sound().without("reservation-1 EditStockReserved"), "edit 1 took a step out of turn"),
        (sound().without("reservation-1 StockAllocated"), "its basket was not held whole"),
        (changing(AMENDED, r#"{"line":2,"quantity":1}"#, ""), "edit 1 was applied in part"),
        (changing(AMENDED, r#""quantity":1"#, r#""quantity":4"#), "removes what is not outstanding"),
        (sound().twice("reservation-1 RemovedStockReleased"), "released units that were not removed"),
        (changing("shipment-1 ShipmentDispatched", r#""quantity":1"#, r#""quantity":2"#), "2 of line 1 left, of 1 ordered"),
        (changing("order-1 EditRequested", ":20,", ":21,"), "the tax on line 2 is 21"),
        (changing("order-1 OrderEdited", "420", "421"), "gives a total of 421, not 420"),
        (ending_before("shipment-1 PickingAbandoned").then("order-1 CancellationRequested {}"), "cancelled during picking"),
        (ending_before("shipment-1 PickingAbandoned").then("private-1 ContactChanged {}"), "changed during picking"),
        (ending_before(AMENDED).then("shipment-1 PickingStarted {}"), "picking began during"),
    ]).await;
}

#[rustfmt::skip]
#[tokio::test]
async fn money_and_documents_that_do_not_follow() {
    each_is_caught([
        (sound().twice(ADJUSTED), "amendment 1 was counted twice"),
        (sound().twice("payment-1 RefundRequested"), "gives back 100, of an excess of 0"),
        (changing(ADJUSTED, ":220", ":200"), "is for other units"),
        (changing(ADJUSTED, r#""credited":100"#, r#""credited":90"#), "90 came off for amendment 1, not 100"),
        (changing(ADJUSTED, ":120", ":0"), "leaves 0 due, not 120"),
        (changing(ADJUSTED, r#""payout":1,"#, ""), "calls for a credit note wrongly"),
        (ending_before(ADJUSTED).then(A_PARCEL), "it was dispatched unpaid"),
        (ending_before("order-1 OrderEdited").then(A_PARCEL), "it was dispatched unpaid"),
        (ending_before("order-1 OrderEdited").then("payment-1 BalanceCleared {}"), "cleared without cause"),
        (sound().twice(FURTHER_INVOICE), "a further invoice matches no edit"),
        (changing(FURTHER_INVOICE, r#""10""#, r#""9""#), "totals by rate are not those of its lines"),
        (sound().twice(RETURNS_REFUND), "a return was refunded twice"),
        (sound().twice("shipment-1 ParcelLost"), "was lost without being on its way"),
        (changing("shipment-1 ReturnRequested", r#""quantity":1"#, r#""quantity":2"#), "what the buyer lacks"),
        (changing("order-2 OrderCreated", r#""sku":"A","ships":false,"#, ""), "in a parcel that it does not need, or in none"),
    ]).await;
}

#[rustfmt::skip]
#[tokio::test]
async fn steps_that_were_not_taken() {
    each_is_caught([
        (ending_before("reservation-1 EditStockReserved"), "did not reserve or refuse an edit's stock"),
        (ending_before(AMENDED), "did not apply or refuse an edit"),
        (ending_before("stock-A UnitsReleased"), "did not release what was removed"),
        (ending_before(ADJUSTED), "did not adjust its money"),
        (ending_before(FURTHER_INVOICE), "did not issue a further invoice"),
        (ending_before("order-1 OrderEdited"), "did not record an edit's outcome"),
        (ending_before("payment-1 BalanceCleared"), "did not clear its balance"),
        (ending_before("reservation-1 EditStockReleased"), "did not release an edit's stock"),
        (ending_before(RETURNS_REFUND), "did not refund a return"),
        (ending_before("shipment-2 LinesFulfilled"), "did not fulfil the lines"),
    ]).await;
}
