//! One broken log for each check, and the words that must name it.

use super::{Log, sound};

pub async fn each_is_caught<const N: usize>(cases: [(Log, &str); N]) {
    for (log, expected) in cases {
        let faults: Vec<_> = log.audit().await.faults.iter().map(ToString::to_string).collect();
        assert!(faults.iter().any(|f| f.contains(expected)), "no `{expected}` in {faults:#?}");
    }
}

fn twice(start: &str) -> Log {
    sound().twice(start)
}

fn without(start: &str) -> Log {
    sound().without(start)
}

fn changing(start: &str, from: &str, to: &str) -> Log {
    sound().changing(start, from, to)
}

#[rustfmt::skip]
#[tokio::test]
async fn stock_that_does_not_add_up() {
    each_is_caught([
        (changing("stock-A StockReceived", "5", "2"), "sku A: oversold at 5: 3 held of 2"),
        (changing("stock-A UnitsHeld", "5", "6"), "on_hand is 6 at 5, and its movements make 5"),
        (changing("stock-A UnitsHeld", "3}", "2}"), "reserved is 2 at 5, and its movements make 3"),
        (without("stock-A UnitsReleased"), "1 are reserved, and orders account for 0"),
        (without("stock-A UnitsDispatched"), "0 are dispatched, and orders account for 2"),
        (without("stock-A UnitsRestocked"), "0 are restocked, and orders account for 1"),
        (twice("reservation-1 StockReserved"), "order 1: it reserved twice"),
        (changing("reservation-1 StockReserved", "3", "2"), "not what was ordered"),
        (twice("reservation-3 StockRejected"), "refused stock after an answer"),
        (twice("reservation-2 StockReleased"), "released twice"),
        (changing("reservation-1 StockReleased", "1}", "2}"), "not what it held"),
        (twice("reservation-1 StockDispatched"), "does not match parcel 1"),
        (changing("shipment-1 ReturnReceived", "true", "false"), "does not match return 1"),
    ]).await;
}

#[rustfmt::skip]
#[tokio::test]
async fn money_that_does_not_add_up() {
    each_is_caught([
        (changing("order-1 OrderCreated", "110", "111"), "its total is 111, and its parts make 110"),
        (without("screening-1"), "payment was requested before screening"),
        (without("screening-1"), "its payment succeeded before screening"),
        (twice("payment-1 PaymentRequested"), "payment was requested twice"),
        (twice("payment-1 PaymentReceived"), "it was charged twice"),
        (changing("payment-1 PaymentReceived", "110", "120"), "it was charged 120, and costs 110"),
        (twice("payment-2 PaymentReceived"), "one receipt was counted twice"),
        (without("payment-1 PaymentReceived"), "it counts as paid with 0 of 110"),
        (sound().then("payment-2 PaymentSucceeded {}"), "order 2: its payment has two outcomes"),
        (sound().then("payment-1 PaymentFailed {}"), "order 1: its payment has two outcomes"),
        (sound().then("payment-1 PaymentAbandoned {}"), "order 1: its payment has two outcomes"),
        (twice("payment-2 RefundRequested"), "40 is refunded or owed, and 20 was paid"),
        (twice("payment-2 RefundRequested"), "two refunds have the id 1"),
        (twice("payment-1 RefundRequested"), "what did not leave was refunded twice"),
        (changing("payment-1 RefundRequested", "33", "43"), "43 was refunded for what did not leave"),
        (changing("payment-1 RefundRequested", "33}", "34}"), "gives line 1 more or less"),
        (twice("payment-1 PaymentRefunded"), "refund 1 paid out more than was owed"),
    ]).await;
}

#[rustfmt::skip]
#[tokio::test]
async fn parcels_that_should_not_have_been_dispatched() {
    let late = r#"shipment-3 ShipmentDispatched {"parcel":1,"lines":[]}"#;
    each_is_caught([
        (twice("shipment-1 ShipmentRequested"), "shipping was requested twice"),
        (without("payment-1 PaymentSucceeded"), "it was dispatched unpaid"),
        (sound().then(late), "order 3: it was dispatched after being stopped"),
        (without("reservation-1 StockReserved"), "dispatched without holding stock"),
        (twice("shipment-1 ShipmentDispatched"), "parcel 1 follows 1"),
        (twice("shipment-1 ShipmentDispatched"), "4 of line 1 left, of 3 ordered"),
        (changing("shipment-1 ReturnReceived", "y\":1", "y\":3"), "3 of line 1 came back, of 2 sent"),
        (sound().then("order-1 OrderCancelled {}"), "cancelled after a parcel had left"),
        (sound().ending_before("screening-1").then("order-1 OrderCancelled {}"), "still holds stock"),
    ]).await;
}

#[rustfmt::skip]
#[tokio::test]
async fn invoices_that_do_not_match() {
    each_is_caught([
        (changing("numbering-INV", "1", "2"), "series INV: number 2 follows 0"),
        (changing("invoice-1 InvoiceIssued", "1}", "2}"), "series INV: document 2 follows 0"),
        (sound().then(r#"numbering-CN NumberTaken {"number":2}"#), "2 numbers were taken, and 1"),
        (twice("invoice-1 InvoiceIssued"), "it was invoiced twice"),
        (changing("invoice-1 InvoiceIssued", "110", "100"), "not for what was paid"),
        (twice("invoice-1 CreditNoteIssued"), "a credit note matches no invoiced refund"),
    ]).await;
}

#[rustfmt::skip]
#[tokio::test]
async fn tax_that_is_a_minor_unit_out_or_credited_twice() {
    let by_amount = r#"payment-4 RefundRequested {"refund_id":2"#;
    let by_line = r#"payment-4 RefundRequested {"refund_id":3"#;
    let swapped = changing("order-4", r#"40,"order_discount":40"#, r#"39,"order_discount":39"#)
        .changing("order-4", r#"36,"order_discount":36"#, r#"37,"order_discount":37"#);
    let too_much = changing("invoice-4 CreditNoteIssued", r#"500,"tax":105"#, r#"289,"tax":316"#);
    each_is_caught([
        (changing("order-4", "210", "209"), "the tax on line 1 is 209, which its rate does not give"),
        (changing("order-4", "105", "106"), "the tax on shipping is 106"),
        (swapped, "its discount is not spread over its lines"),
        (changing("invoice-4 InvoiceIssued", r#"1000,"tax":90"#, r#"1001,"tax":89"#), "not those of its lines"),
        (changing(by_amount, r#"101,"tax":21"#, r#"100,"tax":22"#), "refund 2 is not spread"),
        (changing(by_amount, "100", "101").changing(by_amount, r#"101,"tax":21"#, r#"100,"tax":21"#), "refund 2 is not spread"),
        (changing(by_amount, "taxes", "lost"), "refund 2 is not spread"),
        (changing(by_line, r#"899,"tax":189"#, r#"898,"tax":190"#), "refund 3 credits a rate with more than it has left"),
        (changing(by_line, "199", "210"), "the lines of refund 3 do not add up"),
        (changing("payment-4 RefundRequested", "105", "104").changing("payment-4 RefundRequested", r#"500,"tax":105"#, r#"501,"tax":104"#), "gives back 104 of tax on what bore 105"),
        (twice("payment-4 RefundRequested"), "shipping was refunded twice"),
        (changing("payment-4 RefundRequested", r#"{"amount":605"#, r#"{"amount":606"#), "more for shipping than it cost"),
        (changing(r#"payment-4 PaymentRefunded {"payout":2"#, r#"44,"tax":3"#, r#"43,"tax":4"#), "its share of the tax of refund 2"),
        (changing("invoice-1 InvoiceIssued", "110", r#"110,"issued_on":"1970-01-01""#), "the lines of refund 1 do not add up"),
        (too_much.clone(), "a credit note's tax is not its payout's"),
        (too_much.clone(), "a credit note's lines do not add up"),
        (too_much, "more at some rate than was invoiced"),
    ]).await;
}

#[rustfmt::skip]
#[tokio::test]
async fn histories_that_make_no_sense() {
    each_is_caught([
        (sound().then("payment-9 PaymentAbandoned {}"), "order 9: it has events, and was never placed"),
        (changing("order-1 OrderPaid", "OrderPaid", "Lost"), "in order-1, version 3 follows 1"),
        (changing("stock-A UnitsHeld", "UnitsHeld", "Lost"), "sku A: version 3 follows 1"),
        (changing("payment-1 PaymentReceived", "110", "null"), "order 1: cannot read"),
        (changing("stock-A UnitsHeld", "3", "null"), "sku A: cannot read"),
        (changing("numbering-CN", "1", "null"), "series CN: cannot read"),
        (twice("order-2 OrderCreated"), "it was placed twice"),
        (twice("screening-1"), "it was screened twice"),
        (twice("screening-2 FraudHeld"), "it was screened twice"),
        (sound().then("order-2 OrderPaid {}"), "marked paid without cause"),
        (without("shipment-1 ShipmentFailed"), "marked shipped without cause"),
        (without("shipment-1 ShipmentDelivered"), "marked delivered without cause"),
        (twice("order-2 OrderCancelled"), "it was cancelled twice"),
        (twice("shipment-1 ShipmentDelivered"), "arrived without being on its way"),
        (twice("shipment-3"), "its shipment was stopped twice"),
        (twice("notification-1"), "no mail was due: Created"),
        (changing("order-1 OrderCreated", "true", "false"), "no mail was due: Created"),
        (changing("private-1", "{}", r#"{"token":"t"}"#), "personal data outlived its erasure"),
        (sound().then(r#"private-1 NoteAdded {"text":"rang"}"#), "personal data outlived its erasure"),
        (without("private-1 ContactErased").then("order-1 OrderContactErased {}"), "an erasure was announced, and not made"),
        (sound().then("order-1 OrderContactChanged {}"), "a change of contact was announced, and not made"),
        (changing("private-1 ContactErased", "{}", r#"{"token":"t"}"#), "personal data outlived its erasure"),
        (changing("private-1 ContactErased", "{}", r#"{"kept":{}}"#).then("private-1 ContactErased {}"), "outlived"),
    ]).await;
}

#[rustfmt::skip]
#[tokio::test]
async fn steps_that_a_service_passed_over() {
    let before = |start| sound().ending_before(start);
    let surplus = before("payment-2 PaymentFailed").changing("payment-2 PaymentReceived", "20", "60");
    each_is_caught([
        (before("stock-A UnitsHeld"), "inventory has passed it, and did not reserve or refuse"),
        (before("reservation-2 StockReleased"), "did not release its stock"),
        (before("stock-A UnitsDispatched"), "did not book a parcel out"),
        (before("stock-A UnitsRestocked"), "did not book a return in"),
        (before("screening-1"), "did not screen it"),
        (before("screening-2 FraudCleared"), "did not keep its review deadline"),
        (before("payment-1"), "did not ask for its money"),
        (before("payment-1 PaymentSucceeded"), "did not accept its money"),
        (without("payment-3"), "did not abandon its payment"),
        (without("payment-2 RefundRequested"), "did not give its money back [cancellation]"),
        (surplus.then("payment-2 PaymentSucceeded {}"), "did not refund its surplus"),
        (before("payment-1 RefundRequested"), "did not refund what will not leave"),
        (before("payment-2 PaymentFailed"), "did not keep its deadline"),
        (before("payment-1 PaymentReceived"), "did not settle its charge"),
        (before("payment-1 PaymentRefunded"), "did not settle its refund"),
        (before("shipment-1"), "did not take it on"),
        (without("shipment-3"), "did not answer its cancellation"),
        (without("order-1 OrderPaid"), "did not mark it paid"),
        (before("order-1 OrderShipped"), "did not mark it shipped"),
        (without("order-1 OrderDelivered"), "did not mark it delivered"),
        (without("order-2 OrderCancelled"), "did not cancel it"),
        (before("numbering-INV"), "did not issue its invoice"),
        (before("numbering-CN"), "did not issue a credit note"),
    ]).await;
}

#[rustfmt::skip]
#[tokio::test]
async fn attempts_holds_debts_and_chargebacks_that_break_the_rules() {
    let cancelled = |log: Log| log.then("shipment-5 ShipmentCancelled {}").then("payment-5 PaymentAbandoned {}");
    let late = r#"payment-5 PaymentReceived {"amount":70,"reference":"pi_1","attempt":1}"#;
    each_is_caught([
        (without("payment-5 ChargeVoided"), "while an earlier attempt could still take money"),
        (changing("payment-5 ChargeRequested", "2", "11"), "more than ten attempts"),
        (changing("payment-5 ChargeRequested", "70", "100"), "asked for 100, with 70 to pay"),
        (changing("payment-5 PaymentAuthorised", "70", "60"), "60 was held, with 70 to pay"),
        (changing("payment-5 CaptureRequested", "70", "71"), "71 was to be captured"),
        (twice("payment-5 CaptureRequested"), "attempt 2 took a step out of turn"),
        (sound().then(late), "order 5: it was charged twice"),
        (without("payment-5 PaymentAuthorised"), "let ship unpaid, with no hold and no account"),
        (changing("shipment-5 ShipmentRequested", "shipment-5 ShipmentRequested {}", r#"payment-5 HoldLapsed {"attempt":2,"leaves_due":true}"#), "order 5: it was dispatched unpaid"),
        (twice("order-5 OrderConfirmed"), "marked confirmed without cause"),
        (without("order-5 OrderConfirmed"), "did not mark it confirmed"),
        (sound().ending_before("payment-5 CaptureRequested"), "did not act on its hold"),
        (sound().ending_before("shipment-5 ShipmentDispatched"), "did not plan its capture"),
        (cancelled(sound().ending_before("shipment-5 ShipmentDispatched")), "did not void its challenge or its hold"),
        (sound().ending_before("payment-5 ChargeVoided"), "did not settle its charge"),
        (sound().ending_before("payment-5 VoidRequested"), "did not keep its deadline"),
        (twice("payment_intent-pi_1"), r#"adopted by ["5", "5"]"#),
        (changing("payment_intent-pi_1", "5", "6"), r#"order 5: it has used an intent that was adopted by ["6"]"#),
        (changing("payment-5 RefundRequested", "70", "69"), "the parts of refund 1 do not add up"),
        (changing("payment-5 RefundRequested", "external", "card"), "asked to refund more than it had taken"),
        (twice("payment-5 PaymentChargedBack"), "one chargeback was counted twice"),
        (changing("payment-5 PaymentChargedBack", "70", "101"), "more was charged back than was paid"),
        (without("payment-5 RefundWaived"), "did not waive what the bank took back"),
        (sound().then(r#"payment-5 ChargebackReversed {"amount":70,"reference":"du"}"#), "did not reinstate what it waived"),
        (sound().then(r#"payment-5 ChargebackReversed {"amount":70,"reference":"x"}"#), "a reversal matches no chargeback"),
        (sound().then(r#"payment-5 RefundReversed {"refund_id":1,"part":0,"amount":1}"#), "reversed more than it had paid"),
        (changing("payment-6 DebtIncurred", "60", "61"), "a debt of 61 without cause"),
        (changing("invoice-6 InvoiceIssued", "due_on", "x"), "a debt and no due date"),
        (changing("payment-6 RefundRequested", r#"0,"offset":60"#, r#"10,"offset":50"#), "takes 50 off a debt of 60"),
        (changing("payment-6 DebtCredited", "60", "59"), "not credited with refund 1's offset"),
        (without("invoice-6 CreditNoteIssued"), "order 6: invoice has passed it, and did not issue a credit note"),
    ]).await;
}
