use super::*;
use crate::rules::Seller;
use crate::tests::events::*;

fn taken(series: &str, number: u64) -> TestEvent {
    event::<Numbering>(series, NumberingEvent::NumberTaken { number })
}

fn paid_back(invoiced: bool) -> TestEvent {
    payment(PaymentRefunded(Payout {
        payout: 1,
        refund_id: 1,
        amount: 500,
        reference: "re".into(),
        settled: false,
        invoiced,
        lines: vec![],
        shipping: None,
        taxes: unrated(500, 39),
        part: 0,
    }))
}

/// A shop where it is still the last day of 1969.
fn in_brazil() -> Rules {
    let seller = Arc::new(Seller { name: Some("The Shop".into()), ..Seller::default() });
    Rules { seller, time_zone: "America/Sao_Paulo".parse().unwrap(), ..rules() }
}

#[test]
fn a_paid_order_gets_the_next_invoice_number_with_the_shops_date_and_name() {
    let issued = InvoiceIssued {
        invoice: Number { series: "INV".into(), number: 42 },
        amount: TOTAL,
        issued_on: "1969-12-31".parse().ok(),
        seller: Some(in_brazil().seller),
        taxes: unrated(TOTAL, 150),
        due_on: None,
        edit: None,
        with_edits: vec![],
        without: vec![],
        without_shipping: false,
    };
    given(service(&in_brazil()), [placed(), taken("INV", 41)])
        .when_told(paid())
        .then([taken("INV", 42), event::<Invoice>(ID, issued)]);
}

#[test]
fn a_refund_gets_a_credit_note_in_a_series_of_its_own() {
    let issued = CreditNoteIssued {
        credit_note: Number { series: "CN".into(), number: 1 },
        amount: 500,
        payout: 1,
        refund_id: 1,
        lines: vec![],
        issued_on: "1969-12-31".parse().ok(),
        seller: Some(in_brazil().seller),
        shipping: None,
        taxes: unrated(500, 39),
        edit: None,
    };
    given(service(&in_brazil()), [placed(), taken("INV", 41)])
        .when_told(paid_back(true))
        .then([taken("CN", 1), event::<Invoice>(ID, issued)]);
}

#[test]
fn money_that_was_never_invoiced_gets_no_credit_note() {
    given(service(&rules()), [placed()]).when_told(paid_back(false)).then([]);
}
