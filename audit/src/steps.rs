//! What each service still owes an order. It is a fault only once that service has passed the
//! order's last event without parking it or keeping it for a retry.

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
    let Order { stock, money, shipment, terms, verdict, .. } = order;
    let (card, total) = (terms.is_card(), Sum::from(terms.total));
    let turned_down = *verdict == Some(Verdict::Rejected {}) || shipment.stopped;
    let (any_dispatched, reservation_ended) =
        (shipment.parcels > 0, stock.rejected || stock.released);

    let unreserved = !stock.reserved && !reservation_ended;
    let unreleased = (turned_down || money.failed) && !stock.released;
    let under_review = *verdict == Some(Verdict::Held {}) && !order.cancelled;
    let cleared = *verdict == Some(Verdict::Cleared {});
    let unrequested = cleared && !money.requested && money.is_undecided();
    let awaited = money.requested && money.is_undecided();
    let unabandoned = (turned_down || stock.rejected) && money.is_undecided();
    let unwanted = money.has_ended() || (money.succeeded && order.cancelled);
    let surplus = money.succeeded && money.kept() > total - money.credited;
    let unsent = money.succeeded && shipment.stopped && money.credited < total;
    let charging = card && money.requested && money.received == 0 && !money.failed;
    let refunding = card && money.refunds.values().any(|r| r.owed > 0 && !r.refused);
    let unanswered = order.cancellation_requested && !shipment.stopped && !shipment.refused_to_stop;
    let all_sent = any_dispatched && (order.is_fully_dispatched() || stock.released);
    let all_arrived = order.shipped && shipment.in_transit.is_empty();

    [
        (unreserved, "inventory", "reserve or refuse its stock"),
        (unreleased, "inventory", "release its stock"),
        (!shipment.unbooked_parcels.is_empty(), "inventory", "book a parcel out"),
        (!shipment.unbooked_returns.is_empty(), "inventory", "book a return in"),
        (stock.reserved && verdict.is_none(), "fraud", "screen it"),
        (under_review && !has_deadline("fraud"), "fraud-deadlines", "keep its review deadline"),
        (unrequested, "payment", "ask for its money"),
        (awaited && money.received >= total, "payment", "accept its money"),
        (unabandoned, "payment", "abandon its payment"),
        (unwanted && money.kept() > 0, "payment", "give its money back"),
        (surplus, "payment", "refund its surplus"),
        (unsent && !money.refunded_unshipped, "payment", "refund what will not leave"),
        (awaited && !card && !has_deadline("payment"), "payment-deadlines", "keep its deadline"),
        (charging, "payment-gateway", "settle its charge"),
        (refunding, "payment-gateway", "settle its refund"),
        (money.succeeded && !shipment.requested && !shipment.stopped, "shipping", "take it on"),
        (unanswered, "shipping", "answer its cancellation"),
        (shipment.requested && !order.paid, "order", "mark it paid"),
        (all_sent && !order.shipped, "order", "mark it shipped"),
        (all_arrived && !order.delivered, "order", "mark it delivered"),
        (reservation_ended && !any_dispatched && !order.cancelled, "order", "cancel it"),
        (money.succeeded && !money.invoiced, "invoice", "issue its invoice"),
        (!money.uncredited.is_empty(), "invoice", "issue a credit note"),
    ]
    .into_iter()
    .filter_map(|(owed, subscriber, step)| owed.then_some((subscriber, step)))
}
