//! What each service still owes an order. It is a fault only once that service has passed the
//! order's last event without parking it or keeping it for a retry.

use crate::card::Phase;
use crate::edits::Step;
use crate::facts::{Sum, Verdict};
use crate::order::Order;
use crate::progress::Subscribers;
use crate::report::{Report, Rule};

pub fn check(id: &str, order: &Order, subscribers: &Subscribers, report: &mut Report) {
    let (mut parked, mut in_flight) = (false, false);
    for (subscriber, step) in owed(order, |service| subscribers.has_deadline(service, id)) {
        if subscribers.has_parked(subscriber, id) {
            parked = true;
        } else if subscribers.is_retrying(subscriber, id)
            || !subscribers.has_passed(subscriber, order.last)
        {
            in_flight = true;
        } else {
            let rule = if order.cancelled { Rule::Cancellation } else { Rule::NextStep };
            let message = format_args!("{subscriber} has passed it, and did not {step}");
            report.about("order", id).fault(rule, message);
        }
    }
    report.parked += u64::from(parked);
    report.in_flight += u64::from(in_flight && !parked);
}

fn owed(
    order: &Order,
    has_deadline: impl Fn(&str) -> bool,
) -> impl Iterator<Item = (&'static str, &'static str)> {
    let Order { stock, money, card, refunds, shipment, terms, verdict, edits, .. } = order;
    let total = order.worth();
    let turned_down = *verdict == Some(Verdict::Rejected {}) || shipment.stopped;
    // If an imported order finds no stock, its shipment fails, and the rest follows from that.
    let is_imported = order.imported.is_some();
    let (is_refused, cannot_resume) =
        (stock.rejected && !is_imported, stock.rejected && is_imported);
    let (any_dispatched, reservation_ended) =
        (shipment.has_any_left(), is_refused || stock.released);

    let unreserved = !stock.reserved && !stock.rejected && !stock.released;
    let unreleased = (turned_down || money.failed) && !stock.released;
    let under_review = *verdict == Some(Verdict::Held {}) && !order.cancelled;
    let cleared = *verdict == Some(Verdict::Cleared {});
    let unrequested = cleared && !money.requested && !money.deferred && money.is_undecided();
    let awaited = money.requested && !money.deferred && money.is_undecided();
    let undeadlined = awaited && terms.has_deadline() && !money.is_past_deadline;
    let on_credit = money.deferred && money.is_undecided();
    let (is_held, is_capturing) =
        (card.phase == Some(Phase::Held), card.phase == Some(Phase::Capturing));
    // A capture's outcome comes first, and an order of which a part has left still owes for that.
    let goes_on = is_capturing && money.deferred || any_dispatched;
    let unabandoned = (turned_down || is_refused) && money.is_undecided() && !goes_on;
    let is_late = awaited && money.is_past_deadline;
    let wants_money = money.is_undecided() || (money.succeeded && order.missing() > 0);
    let unvoided = (is_held || card.phase == Some(Phase::Challenged)) && (!wants_money || is_late);
    // A line that needs no parcel does not bring the capture forward while a parcel is to come.
    let is_final = shipment.stopped || order.is_fully_dispatched();
    let is_time_to_pay = shipment.parcels > 0 || (any_dispatched && is_final);
    let unwanted = money.has_ended() || (money.succeeded && order.cancelled && !order.is_history());
    let surplus = money.succeeded && order.kept() > total - refunds.credited;
    let is_billed = money.succeeded || money.has_debt;
    let unsent =
        is_billed && shipment.stopped && !order.is_fully_dispatched() && refunds.credited < total;
    let can_refund = money.succeeded || (money.has_debt && money.is_undecided());
    let is_free_replacement = terms.replaces.is_some() && order.first_invoice() == 0;
    // A hold is left out, since whether it has lapsed depends on shipping's clock.
    let unfulfilled = shipment.requested
        && !shipment.stopped
        && (money.succeeded || terms.is_on_account())
        && order.may_ship()
        && edits.unadjusted.is_empty()
        && order.outstanding_lines().any(|line| !line.ships());
    let edit_is = |step| edits.open.as_ref().is_some_and(|open| open.step == step);
    let charging = matches!(card.phase, Some(Phase::Calling | Phase::Capturing | Phase::Voiding));
    let refunding = refunds.parts().any(|part| part.is_with_gateway);
    // Money that the bank has taken back is not owed too. No more than that is waived, but for what the
    // gateway has said is returned already.
    let overlap = (money.charged_back - order.kept()).max(0);
    let waived: Sum = refunds.parts().map(|part| part.waived).sum();
    let owed_twice =
        waived < overlap && refunds.parts().any(|it| it.owed > 0 && !it.is_with_gateway);
    let unvouched = refunds.parts().filter(|part| !part.already_returned).map(|part| part.waived);
    let waived_without_cause = unvouched.sum::<Sum>() > money.charged_back;
    let is_accepted = if is_imported { stock.reserved } else { money.succeeded || money.deferred };
    let needs_invoice = is_billed && !is_free_replacement && !is_imported;
    let unmarked = shipment.requested
        && money.succeeded
        && !order.paid
        && !(money.deferred && order.cancelled);
    let unanswered = order.cancellation_requested && !shipment.stopped && !shipment.refused_to_stop;
    // An order whose shipment was stopped ends only once its stock is released.
    let all_sent =
        any_dispatched && (stock.released || (order.is_fully_dispatched() && !shipment.stopped));
    let all_arrived = order.shipped && shipment.in_transit.is_empty();

    [
        (unreserved, "inventory", "reserve or refuse its stock"),
        (unreleased, "inventory", "release its stock"),
        (!stock.unbooked_parcels.is_empty(), "inventory", "book a parcel out"),
        (!stock.unbooked_returns.is_empty(), "inventory", "book a return in"),
        (edit_is(Step::Requested), "inventory", "reserve or refuse an edit's stock"),
        (edit_is(Step::RefusedByShipping), "inventory", "release an edit's stock"),
        (!stock.unreleased.is_empty(), "inventory", "release what was removed"),
        (stock.reserved && verdict.is_none(), "fraud", "screen it"),
        (under_review && !has_deadline("fraud"), "fraud-deadlines", "keep its review deadline"),
        (unrequested, "payment", "ask for its money"),
        ((awaited || on_credit) && order.missing() <= 0, "payment", "accept its money"),
        (unabandoned, "payment", "abandon its payment"),
        (unwanted && order.kept() > 0, "payment", "give its money back"),
        (surplus, "payment", "refund its surplus"),
        (unsent && !refunds.refunded_unshipped, "payment", "refund what will not leave"),
        (!edits.unadjusted.is_empty(), "payment", "adjust its money to an amendment"),
        (
            edits.has_balance && order.due() == 0 && !money.has_ended(),
            "payment",
            "clear its balance",
        ),
        (can_refund && !shipment.unrefunded_returns.is_empty(), "payment", "refund a return"),
        (unvoided, "payment", "void its challenge or its hold"),
        (is_late && card.phase.is_none(), "payment", "let its payment expire"),
        (is_held && (is_time_to_pay || awaited), "payment", "act on its hold"),
        (
            on_credit && is_time_to_pay && !card.has_hold() && !money.has_debt,
            "payment",
            "record its debt",
        ),
        (owed_twice, "payment", "waive what the bank took back"),
        (waived_without_cause, "payment", "reinstate what it waived"),
        (undeadlined && !has_deadline("payment"), "payment-deadlines", "keep its deadline"),
        (is_held && !has_deadline("payment"), "payment-deadlines", "plan its capture"),
        (charging, "payment-gateway", "settle its charge"),
        (refunding, "payment-gateway", "settle its refund"),
        (is_accepted && !shipment.requested && !shipment.stopped, "shipping", "take it on"),
        (cannot_resume && !shipment.stopped, "shipping", "fail what has no stock"),
        (unanswered, "shipping", "answer its cancellation"),
        (edit_is(Step::Reserved), "shipping", "apply or refuse an edit"),
        (unfulfilled, "shipping", "fulfil the lines that need no parcel"),
        (edit_is(Step::Adjusted) || edit_is(Step::Refused), "order", "record an edit's outcome"),
        (shipment.requested && money.deferred && !order.confirmed, "order", "mark it confirmed"),
        (unmarked, "order", "mark it paid"),
        (all_sent && !order.shipped, "order", "mark it shipped"),
        (all_arrived && !order.delivered, "order", "mark it delivered"),
        (reservation_ended && !any_dispatched && !order.cancelled, "order", "cancel it"),
        (needs_invoice && !money.invoiced, "invoice", "issue its invoice"),
        (!edits.uninvoiced.is_empty(), "invoice", "issue a further invoice"),
        (!refunds.uncredited.is_empty() && !is_imported, "invoice", "issue a credit note"),
    ]
    .into_iter()
    .filter_map(|(owed, subscriber, step)| owed.then_some((subscriber, step)))
}
