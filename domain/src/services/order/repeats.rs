//! Whether an order that is sent under an id that is taken is the same order again.

use super::placement::Placement;
use super::refusal::Refusal;
use super::state::Known;
use crate::events::private::GivenCard;
use crate::past::Past;
use crate::prelude::*;

/// `sent` has the terms that the request would be stored with, and `past` what it says has happened.
pub(super) fn require_same(
    known: &Known,
    first: &Terms,
    (placement, sent, past): (&Placement, &Terms, Option<&Past>),
) -> Result<(), Refusal> {
    let (held, first_past) =
        (&known.personal.now, known.order.imported.as_ref().map(|it| &it.past));
    let payment = placement.payment.clone();
    let (customer, return_url) = (payment.customer, payment.return_url);
    let card = payment.token.map(|token| GivenCard { attempt: 1, token, customer, return_url });
    let is_same_payer =
        held.erased || (held.first_card == card && held.billing() == placement.given_billing());
    if is_same_payer && sent == first && past == first_past {
        return Ok(());
    }
    let paid =
        |terms: &Terms, past: Option<&Past>| past.map_or(terms.paid_in_advance(), |it| it.paid);
    let refunded = |past: Option<&Past>| past.map_or(0, |it| it.refunded);
    let differences = [
        ("status", progress(past) != progress(first_past)),
        ("total", (sent.total, &sent.currency) != (first.total, &first.currency)),
        ("lines", sent.lines != first.lines),
        ("paid", sent.total == first.total && paid(sent, past) != paid(first, first_past)),
        ("refunded", refunded(past) != refunded(first_past)),
        ("ordered_at", sent.ordered_at != first.ordered_at),
    ];
    let differing = differences.into_iter().filter_map(|(name, differs)| differs.then_some(name));
    Err(Refusal::OrderIdTaken(differing.collect()))
}

/// `None` if the order had not ended and nothing had left.
fn progress(past: Option<&Past>) -> Option<impl PartialEq> {
    let begun = past.filter(|past| past.has_ended() || past.shipped.is_some());
    begun.map(|past| (past.status, &past.shipped))
}
