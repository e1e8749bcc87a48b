use serde_json::json;

use super::*;
use crate::events::order::Reason;
use crate::events::payment::RefundedUnits;
use crate::events::screening::Rule;
use crate::tax::Taxes;
use crate::tests::events::*;

fn received(amount: i64, reference: &str) -> TestEvent {
    payment(PaymentReceived {
        amount,
        reference: Some(reference.into()),
        tender: None,
        attempt: None,
    })
}

fn charged() -> Command {
    let answer = GatewayAnswer::Done { reference: "ch".into() };
    Command::Record(vec![Report::Charge { attempt: 1, answer }])
}

fn paid_by_card() -> Vec<TestEvent> {
    vec![placed(), charge_requested(), received(TOTAL, "ch"), paid()]
}

fn awaiting_a_transfer() -> Vec<TestEvent> {
    let (method, currency, expires_at) = (Method::External, "GBP".into(), Some(NOW));
    let requested = PaymentRequested {
        method,
        amount: TOTAL,
        currency,
        expires_at,
        capture: Capture::Immediate,
    };
    vec![placed_with(json!({"payment": {"method": "external"}})), payment(requested)]
}

fn owed(
    method: Method,
    amount: i64,
    cause: RefundCause,
    lines: Vec<RefundedUnits>,
    taxes: Taxes,
) -> TestEvent {
    let (refund_id, currency, reason) = (1, "GBP".into(), None);
    payment(RefundRequested {
        refund_id,
        method,
        amount,
        currency,
        cause,
        lines,
        reason,
        shipping: None,
        taxes,
        parts: vec![],
        offset: 0,
        return_id: None,
    })
}

#[test]
fn a_card_is_charged_once_the_order_is_cleared() {
    given(service(&rules()), [placed()])
        .when_told(screening(FraudCleared(by(Rule::None))))
        .then([charge_requested()]);
}

#[test]
fn a_charge_counts_once_however_often_the_gateway_reports_it() {
    given(service(&rules()), [placed(), charge_requested()])
        .when(ID, charged())
        .then([received(TOTAL, "ch"), paid()]);
    given(service(&rules()), paid_by_card()).when(ID, charged()).then([]);
}

#[test]
fn a_charge_that_lands_after_a_cancellation_goes_back() {
    given(service(&rules()), [placed(), charge_requested(), payment(PaymentAbandoned {})])
        .when(ID, charged())
        .then([
            received(TOTAL, "ch"),
            owed(Method::Card, TOTAL, RefundCause::Unwanted, vec![], Taxes::default()),
        ]);
}

#[test]
fn a_transfer_that_never_comes_ends_the_payment() {
    given(service(&rules()), awaiting_a_transfer())
        .when_deadline_passes(NOW)
        .then([payment(PaymentFailed(Reason::PaymentExpired.because(None)))]);
}

#[test]
fn a_buyer_who_pays_too_much_is_owed_the_difference() {
    let transfer = Transfer { amount: TOTAL + 5, reference: "bank".into(), tender: None };
    given(service(&rules()), awaiting_a_transfer()).when(ID, Command::Confirm(transfer)).then([
        received(TOTAL + 5, "bank"),
        paid(),
        owed(Method::External, 5, RefundCause::Surplus, vec![], Taxes::default()),
    ]);
}

#[test]
fn goods_that_will_not_be_sent_are_refunded_with_their_tax() {
    let lines =
        vec![RefundedUnits { line: 1, quantity: 2, amount: 666, tax: 100, at_other_rates: None }];
    let part_sent = paid_by_card().into_iter().chain([dispatched(1, &[(1, 1), (2, 1)], false)]);
    given(service(&rules()), part_sent).when_told(stopped(&[(1, 2)])).then([owed(
        Method::Card,
        666,
        RefundCause::NotShipped,
        lines,
        unrated(666, 100),
    )]);
}

#[test]
fn everything_is_refunded_only_once_nothing_more_will_be_sent() {
    let refund_all = || Command::Refund(Refund { amount: Some(TOTAL), ..Refund::default() });
    given(service(&rules()), paid_by_card())
        .when(ID, refund_all())
        .then_refused(Refusal::CancelInstead);
    given(service(&rules()), paid_by_card().into_iter().chain([dispatched(1, EVERYTHING, true)]))
        .when(ID, refund_all())
        .answers(Answer { refund_id: Some(1), repeat: false })
        .then([owed(Method::Card, TOTAL, RefundCause::Requested, vec![], unrated(TOTAL, 150))]);
}

/// As release 0.1.0 stored it, with no taxes.
fn old_refund(refund_id: u32, amount: i64, lines: Vec<RefundedUnits>) -> TestEvent {
    let (method, currency, cause) = (Method::External, "GBP".into(), RefundCause::Requested);
    let (reason, shipping, taxes) = Default::default();
    payment(RefundRequested {
        refund_id,
        method,
        amount,
        currency,
        cause,
        lines,
        reason,
        shipping,
        taxes,
        parts: vec![],
        offset: 0,
        return_id: None,
    })
}

fn paid_out(payout: u32, refund_id: u32, amount: i64, taxes: Taxes) -> TestEvent {
    let (reference, lines, shipping, settled, invoiced) =
        (amount.to_string(), vec![], None, true, true);
    payment(PaymentRefunded(Payout {
        payout,
        refund_id,
        amount,
        reference,
        settled,
        invoiced,
        lines,
        shipping,
        taxes,
        part: 0,
    }))
}

fn settle(amount: i64) -> Command {
    Command::Settle(Settlement { amount, reference: amount.to_string(), refund_id: None })
}

#[test]
fn refunds_that_the_first_release_began_still_give_back_exactly_the_invoiced_tax() {
    // Its rule gave 39 of the tax to the first credit note.
    let past = [
        old_refund(1, 500, vec![]),
        paid_out(1, 1, 500, Taxes::default()),
        old_refund(2, 1395, vec![]),
    ];
    given(service(&rules()), paid_by_card().into_iter().chain(past))
        .when(ID, settle(1395))
        .then([paid_out(2, 2, 1395, unrated(1395, 150 - 39))]);
}

#[test]
fn instalments_of_a_line_that_the_first_release_refunded_share_that_lines_tax() {
    let line = RefundedUnits { line: 1, quantity: 3, amount: 1000, tax: 150, at_other_rates: None };
    let refunded = || paid_by_card().into_iter().chain([old_refund(1, 1000, vec![line])]);
    let first = || paid_out(1, 1, 333, unrated(333, 49));
    given(service(&rules()), refunded()).when(ID, settle(333)).then([first()]);
    given(service(&rules()), refunded().chain([first()])).when(ID, settle(667)).then([paid_out(
        2,
        1,
        667,
        unrated(667, 101),
    )]);
}
