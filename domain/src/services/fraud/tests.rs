use std::time::Duration;

use super::*;
use crate::events::order::Reason;
use crate::rules::Velocity;
use crate::tests::events::*;

const AN_HOUR: Duration = Duration::from_secs(3_600);

fn held(rule: Rule) -> Verdict {
    Verdict { review_by: Some(NOW + AN_HOUR), ..by(rule) }
}

fn approve() -> Command {
    Command::Review(Review { decision: Decision::Approve, note: None })
}

#[test]
fn an_order_that_breaks_no_rule_is_cleared() {
    given(service(&rules()), [placed()])
        .when_told(reserved(vec![]))
        .then([screening(FraudCleared(by(Rule::None)))]);
}

#[test]
fn a_blocked_customer_is_rejected() {
    let rules = Rules { blocked_customers: ["c".into()].into(), ..rules() };
    given(service(&rules), [placed()])
        .when_told(reserved(vec![]))
        .then([screening(FraudRejected(by(Rule::BlockList)))]);
}

#[test]
fn an_order_over_the_limit_waits_for_a_review() {
    let rules = Rules { review_over: [("GBP".into(), TOTAL - 1)].into(), ..rules() };
    given(service(&rules), [placed()])
        .when_told(reserved(vec![]))
        .then([screening(FraudHeld(held(Rule::Amount)))]);
}

#[test]
fn one_order_too_many_within_the_hour_waits_for_a_review() {
    let rules = Rules { velocity: Some(Velocity { orders: 1, window: AN_HOUR }), ..rules() };
    let ordered = || event::<Customer>("c", CustomerEvent::CustomerOrdered { ordered_at: NOW });
    let counted_in = Some(EventRef::new::<Customer>("c", 2));
    given(service(&rules), [ordered(), placed()])
        .when_told(reserved(vec![]))
        .then([ordered(), screening(FraudHeld(Verdict { counted_in, ..held(Rule::Velocity) }))]);
}

#[test]
fn staff_can_approve_a_held_order() {
    given(service(&rules()), [placed(), screening(FraudHeld(held(Rule::Amount)))])
        .when(ID, approve())
        .then([screening(FraudCleared(by(Rule::Review)))]);
}

#[test]
fn an_order_that_nobody_reviews_in_time_is_rejected() {
    given(service(&rules()), [placed(), screening(FraudHeld(held(Rule::Amount)))])
        .when_deadline_passes(NOW + AN_HOUR)
        .then([screening(FraudRejected(by(Rule::ReviewDeadline)))]);
}

#[test]
fn an_order_that_was_cancelled_while_held_cannot_be_approved() {
    let cancelled = order(OrderCancelled(Reason::Requested.because(None)));
    given(service(&rules()), [placed(), screening(FraudHeld(held(Rule::Amount))), cancelled])
        .when(ID, approve())
        .then_refused(Refusal::NotUnderReview);
}
