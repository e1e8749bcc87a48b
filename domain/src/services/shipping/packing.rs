//! Which locations a parcel leaves from, and which a return goes back to.

use super::bodies::{Dispatch, Refusal, Return};
use crate::allocations::take;
use crate::events::shipment::Returned;
use crate::holds::Sent;
use crate::prelude::*;
use crate::tally::Tally;

/// The units of a parcel, and where those that have a SKU are taken from.
pub(super) fn pack(
    Dispatch { lines, location, .. }: &Dispatch,
    terms: &Terms,
    outstanding: &Tally,
    mut held: Vec<Allocation>,
    locations: &Locations,
) -> Result<(Tally, Vec<Allocation>), Refusal> {
    held.retain(|part| location.as_ref().is_none_or(|named| *named == part.location));
    let preference = locations.preferring(&terms.locations);
    held.sort_by_key(|part| (part.line, preference.rank(&part.location)));
    // During an edit inventory holds more: lines that are not added yet, or units just removed.
    let held = take(&held, &Tally::default(), outstanding);
    let at_hand: Tally = held.iter().map(Allocation::units).collect();
    let can_go = |line| terms.sku_of(line).map_or(i64::MAX, |_| at_hand.of(line));
    let packed = match (lines, location) {
        (Some(lines), _) => lines.iter().copied().collect(),
        // Lines that have no SKU, such as a fee, go with the last of the goods.
        (None, _) if outstanding.first_excess(can_go).is_none() => outstanding.clone(),
        (None, _) if !held.is_empty() => at_hand.clone(),
        (None, Some(named)) => return Err(Refusal::NothingHeld(named.clone())),
        (None, None) => return Err(Refusal::Backordered),
    };
    require_outstanding_units(&packed, outstanding, terms)?;
    if let Some((line, held)) = packed.first_excess(can_go) {
        return Err(Refusal::UnitsNotHeld { line, held });
    }
    let taken = take(&held, &Tally::default(), &packed);
    Ok((packed, taken))
}

pub(super) fn require_outstanding_units(
    units: &Tally,
    outstanding: &Tally,
    terms: &Terms,
) -> Result<(), Refusal> {
    let Some((line, remaining)) = units.first_excess(|line| outstanding.of(line)) else {
        return Ok(());
    };
    terms.find_line(line).ok_or(Refusal::NoSuchLine(line))?;
    Err(Refusal::UnitsNotOutstanding { line, remaining })
}

/// Where a return's units are restocked. Units are taken to come back in the order that they left,
/// and within one return those that are restocked first.
pub(super) fn restock(
    Return { lines, location, .. }: &Return,
    terms: &Terms,
    sent: &Sent,
    returned_before: &Tally,
    locations: &Locations,
) -> Vec<Allocation> {
    let back = Returned::restocked(lines).filter(|units| terms.sku_of(units.line).is_some());
    let mut parts = take(&sent.0, returned_before, &back.collect());
    for part in &mut parts {
        // The shop may have closed the location that they left from.
        let origin = Some(&part.location).filter(|origin| locations.has(origin));
        part.location = location.as_ref().or(origin).unwrap_or(locations.first()).clone();
    }
    parts
}
