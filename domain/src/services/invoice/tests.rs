use super::*;
use crate::tests::events::*;

fn taken(series: &str, number: u64) -> TestEvent {
    event::<Numbering>(series, NumberingEvent::NumberTaken { number })
}

fn paid_back(invoiced: bool) -> TestEvent {
    let (reference, lines) = ("re".into(), vec![]);
    payment(PaymentRefunded(Payout {
        payout: 1,
        refund_id: 1,
        amount: 500,
        reference,
        settled: false,
        invoiced,
        lines,
    }))
}

#[test]
fn a_paid_order_gets_the_next_invoice_number() {
    let invoice = Number { series: "INV".into(), number: 42 };
    given(service(&rules()), [taken("INV", 41)])
        .when_told(paid())
        .then([taken("INV", 42), event::<Invoice>(ID, InvoiceIssued { invoice, amount: TOTAL })]);
}

#[test]
fn a_refund_gets_a_credit_note_in_a_series_of_its_own() {
    let credit_note = Number { series: "CN".into(), number: 1 };
    let issued =
        CreditNoteIssued { credit_note, amount: 500, payout: 1, refund_id: 1, lines: vec![] };
    given(service(&rules()), [taken("INV", 41)])
        .when_told(paid_back(true))
        .then([taken("CN", 1), event::<Invoice>(ID, issued)]);
}

#[test]
fn money_that_was_never_invoiced_gets_no_credit_note() {
    given(service(&rules()), []).when_told(paid_back(false)).then([]);
}
