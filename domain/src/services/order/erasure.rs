//! Erasing an order's personal data, and the copies that its replacements were given.

use super::refusal::Refusal;
use super::state::{Charge, Personal, State};
use crate::events::order::OrderContactErased;
use crate::events::private::*;
use crate::prelude::*;

/// Returns the replacements that still need their copy. A later erasure reaches them.
pub(super) fn erase(
    id: &str,
    keep_billing: bool,
    streams: &mut Streams,
) -> Result<Vec<String>, Refusal> {
    let mut copies = streams.load::<State>(id).contact_copied_to.clone();
    erase_one(id, keep_billing, streams)?;
    let mut still_open = Vec::new();
    while let Some(copy) = copies.pop() {
        copies.extend_from_slice(&streams.load::<State>(&copy).contact_copied_to);
        if streams.for_order(&copy, |streams| erase_one(&copy, keep_billing, streams)).is_err() {
            still_open.push(copy);
        }
    }
    Ok(still_open)
}

fn erase_one(id: &str, keep_billing: bool, streams: &mut Streams) -> Result<(), Refusal> {
    let (order, personal, charge) = (streams.load(id), streams.load(id), streams.load(id));
    if let Some(erased) = decide(&order, &personal, &charge, keep_billing)? {
        let billing_kept = matches!(erased, ContactErased { kept: Some(_) });
        streams.erase_private(id);
        streams.append::<Personal>(id, erased);
        streams.append::<State>(id, OrderContactErased { billing_kept });
    }
    Ok(())
}

fn decide(
    order: &State,
    Personal { now: held, .. }: &Personal,
    charge: &Charge,
    keep_billing: bool,
) -> Result<Option<PrivateEvent>, Refusal> {
    order.terms.as_ref().ok_or(Refusal::OrderNotFound)?;
    if held.erased && (keep_billing || held.buyer.is_none()) {
        return Ok(None);
    }
    if order.is_open() {
        return Err(Refusal::OrderStillOpen);
    }
    // The card's token is needed to ask the gateway about the charge again.
    if charge.is_unanswered() {
        return Err(Refusal::ChargeOutcomeUnknown);
    }
    let is_needed = keep_billing && !charge.came_to_nothing();
    Ok(Some(ContactErased { kept: held.buyer.clone().filter(|_| is_needed) }))
}
