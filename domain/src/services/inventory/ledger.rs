//! Writes a movement in a SKU's ledger, with the balances that result.

use std::collections::BTreeMap;

use super::state::Balance;
use crate::events::stock::*;
use crate::levels::{FULL_LIST_EVERY, stocked_key};
use crate::prelude::*;

/// A movement that has no balances yet, at no location.
pub(super) fn units(quantity: i64) -> Movement {
    Movement { quantity, ..Movement::default() }
}

pub(super) fn units_at(quantity: i64, location: &Location) -> Movement {
    Movement { location: Some(location.clone()), ..units(quantity) }
}

/// Posts one movement for each SKU and location, however many lines name them.
pub(super) fn post_all<'a>(
    streams: &mut Streams,
    kind: impl Fn(Movement) -> StockEvent,
    parts: impl IntoIterator<Item = (&'a str, &'a Allocation)>,
) {
    let mut totals = BTreeMap::<_, i64>::new();
    for (sku, part) in parts {
        *totals.entry((sku, &part.location)).or_default() += part.quantity;
    }
    for ((sku, location), quantity) in totals {
        post(streams, sku, &kind, units_at(quantity, location));
    }
}

/// Returns the SKU as it then stands.
pub(super) fn post(
    streams: &mut Streams,
    sku: &str,
    kind: impl Fn(Movement) -> StockEvent,
    movement: Movement,
) -> Arc<Balance> {
    let before = streams.load::<Balance>(sku);
    let movement = with_balances(&before, &kind(movement));
    for level in movement.levels() {
        if level.is_empty() != before.levels.at(&level.location).is_empty() {
            let key = stocked_key(&level.location, sku);
            streams.set_record(key, (!level.is_empty()).then(|| "{}".into()));
        }
    }
    streams.append::<Balance>(sku, kind(movement))
}

fn with_balances(Balance { levels, version, .. }: &Balance, event: &StockEvent) -> Movement {
    let mut after = event.movement().clone();
    let Movement { quantity, ticket, .. } = after;
    let (expected, backordered) = match event {
        StockReceived(_) => (-quantity.min(levels.expected), 0),
        UnitsExpected(_) => (quantity, 0),
        UnitsBackordered(_) => (0, quantity),
        BackorderCancelled(_) => (0, -quantity),
        UnitsHeld(_) => (0, if ticket.is_some() { -quantity } else { 0 }),
        StockCounted(_) | UnitsReleased(_) | UnitsDispatched(_) | UnitsRestocked(_) => (0, 0),
        UnitsMoved(_) | UnitsRerouted(_) | UnitsSetAside(_) => (0, 0),
    };
    after.expected = levels.expected + expected;
    after.backordered = levels.backordered + backordered;
    (after.on_hand, after.reserved) = (levels.on_hand, levels.reserved);
    let mut listed = Vec::new();
    for Level { location, on_hand, reserved } in event.changes() {
        (after.on_hand, after.reserved) = (after.on_hand + on_hand, after.reserved + reserved);
        let before = levels.at(&location);
        let (on_hand, reserved) = (before.on_hand + on_hand, before.reserved + reserved);
        listed.push(Level { location, on_hand, reserved });
    }

    let is_other = |level: &&Level| {
        !level.is_empty() && listed.iter().all(|changed| changed.location != level.location)
    };
    let mut others = levels.locations.iter().filter(is_other).peekable();
    // A shop that has only `main` writes the events that it always has.
    if matches!(&listed[..], [only] if only.location.is_main()) && others.peek().is_none() {
        return Movement { location: None, ..after };
    }
    if (version + 1).is_multiple_of(FULL_LIST_EVERY) {
        listed.extend(Vec::from_iter(others.cloned()));
    }
    Movement { locations: Some(listed), ..after }
}
