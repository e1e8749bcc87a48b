//! Where an order's units are held. Inventory's events give and move them, and shipping's take them
//! away, so both services read both streams in this one way.

use std::collections::BTreeMap;

use crate::allocations::Allocations;
use crate::events::reservation::*;
use crate::events::shipment::*;
use crate::prelude::*;

/// All that inventory has given an order, dispatched or not, and what it still owes it.
#[derive(Clone, Default)]
pub(crate) struct Holds {
    /// Where the whole basket was held at first, if it was at one location.
    whole_at: Option<Location>,
    /// What has been allocated or rerouted besides.
    changes: Allocations,
    /// By line.
    backordered: BTreeMap<u32, Backorder>,
}

/// The units of every parcel, in the order that they left.
#[derive(Clone, Default)]
pub(crate) struct Sent(pub Vec<Allocation>);

impl Fold for Holds {
    type Of = Reservation;

    fn fold(&mut self, event: &ReservationEvent) {
        match event {
            StockReserved { location, in_parts, .. } => {
                self.whole_at = (!in_parts).then(|| location.clone())
            }
            StockAllocated { allocations } => self.changes.extend(allocations.iter().cloned()),
            StockBackordered { lines } => {
                self.backordered.extend(lines.iter().map(|owed| (owed.line, owed.clone())))
            }
            BackorderFilled { allocations } => {
                self.changes.extend(allocations.iter().cloned());
                for part in allocations {
                    self.backordered.entry(part.line).and_modify(|it| it.quantity -= part.quantity);
                }
                self.backordered.retain(|_, owed| owed.quantity > 0);
            }
            StockRerouted { from, to, lines } => self.changes.reroute(lines, from, to),
            StockReleased { .. } => *self = Self::default(),
            StockRejected { .. } | StockDispatched { .. } | StockReturned { .. } => {}
        }
    }
}

impl Fold for Sent {
    type Of = Shipment;

    fn fold(&mut self, event: &ShipmentEvent) {
        if let ShipmentDispatched { lines, allocations, .. } = event {
            self.0.extend(Allocation::read(allocations, lines.iter().copied()));
        }
    }
}

impl Holds {
    /// What is held and has not been dispatched.
    pub fn remaining(&self, terms: &Terms, sent: &Sent) -> Vec<Allocation> {
        let whole = self.whole_at.iter().flat_map(|location| {
            terms.stocked_lines().map(|(line, _, it)| Units::new(line, it.quantity).at(location))
        });
        let mut held: Allocations = whole.collect();
        held.merge(&self.changes);
        held.remove(sent.0.iter().cloned());
        held.into_list()
    }

    pub fn backordered(&self) -> impl Iterator<Item = &Backorder> {
        self.backordered.values()
    }
}
