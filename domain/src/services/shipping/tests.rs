use super::*;
use crate::tests::events::*;

fn paid_order() -> Vec<TestEvent> {
    vec![placed(), reserved(vec![]), shipment(ShipmentRequested { unpaid: false })]
}

fn paid_order_and<const N: usize>(more: [TestEvent; N]) -> impl Iterator<Item = TestEvent> {
    paid_order().into_iter().chain(more)
}

fn dispatch(lines: &[(u32, i64)]) -> Command {
    Command::Dispatch(Dispatch { lines: Some(units(lines)), ..Dispatch::default() })
}

fn asked_to_cancel() -> TestEvent {
    order(CancellationRequested { reason: None })
}

#[test]
fn a_paid_order_goes_to_the_warehouse() {
    given(service(&rules()), [placed()])
        .when_told(paid())
        .then([shipment(ShipmentRequested { unpaid: false })]);
}

#[test]
fn an_order_that_was_cancelled_first_does_not_go_to_the_warehouse() {
    given(service(&rules()), [placed(), stopped(EVERYTHING)]).when_told(paid()).then([]);
}

#[test]
fn nothing_is_dispatched_before_it_is_paid_for() {
    given(service(&rules()), [placed()])
        .when(ID, dispatch(&[(1, 1)]))
        .then_refused(Refusal::NotPaid);
}

#[test]
fn the_parcel_that_completes_an_order_is_its_last() {
    given(service(&rules()), paid_order_and([dispatched(1, &[(1, 1)], false)]))
        .when(ID, Command::Dispatch(Dispatch::default()))
        .answers(Answer { parcel: Some(2), return_request: None })
        .then([dispatched(2, &[(1, 2), (2, 1)], true)]);
}

#[test]
fn no_more_is_dispatched_than_was_ordered() {
    given(service(&rules()), paid_order())
        .when(ID, dispatch(&[(1, 4)]))
        .then_refused(Refusal::UnitsNotOutstanding { line: 1, remaining: 3 });
}

#[test]
fn a_cancellation_stops_whatever_is_still_in_the_warehouse() {
    given(service(&rules()), paid_order_and([dispatched(1, &[(1, 3)], false)]))
        .when_told(asked_to_cancel())
        .then([stopped(&[(2, 1)])]);
}

#[test]
fn a_cancellation_comes_too_late_once_everything_is_dispatched() {
    given(service(&rules()), paid_order_and([dispatched(1, EVERYTHING, true)]))
        .when_told(asked_to_cancel())
        .then([shipment(CancellationRefused {})]);
}

#[test]
fn only_what_the_buyer_has_can_come_back() {
    let lines = vec![Returned { line: 2, quantity: 1, restock: true }];
    given(service(&rules()), paid_order_and([dispatched(1, &[(1, 3)], false)]))
        .when(ID, Command::Return(Return { lines, location: None, reason: None, refund: false }))
        .then_refused(Refusal::UnitsNotReturnable { line: 2, remaining: 0 });
}
