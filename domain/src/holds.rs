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
    /// Where the lines that edits add begin, which `whole_at` is not about.
    first_added_line: Option<u32>,
    /// What has been allocated, rerouted or removed besides.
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
            StockBackordered { lines } => self.promise(lines),
            BackorderFilled { allocations } => {
                self.changes.extend(allocations.iter().cloned());
                self.stop_waiting_for(allocations.iter().map(Allocation::units));
            }
            EditStockReserved { first_line, backordered, .. } => {
                self.first_added_line.get_or_insert(*first_line);
                self.promise(backordered);
            }
            EditStockReleased { first_line, .. } => {
                self.changes.remove_lines_from(*first_line);
                self.backordered.split_off(first_line);
            }
            RemovedStockReleased { allocations, backordered, .. } => {
                self.changes.remove(allocations.iter().cloned());
                self.stop_waiting_for(backordered.iter().copied());
            }
            StockRerouted { from, to, lines } => self.changes.reroute(lines, from, to),
            StockReleased { .. } => *self = Self::default(),
            StockRejected { .. } | StockDispatched { .. } | StockReturned { .. } => {}
            EditStockRejected { .. } => {}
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
        let end = self.first_added_line.unwrap_or(u32::MAX);
        let whole = self.whole_at.iter().flat_map(|location| {
            let placed = terms.stocked_lines().take_while(|(line, ..)| *line < end);
            placed.map(|(line, _, it)| Units::new(line, it.quantity).at(location))
        });
        let mut held: Allocations = whole.collect();
        held.merge(&self.changes);
        held.remove(sent.0.iter().cloned());
        held.into_list()
    }

    pub fn backordered(&self) -> impl Iterator<Item = &Backorder> {
        self.backordered.values()
    }

    fn promise(&mut self, lines: &[Backorder]) {
        self.backordered.extend(lines.iter().map(|owed| (owed.line, owed.clone())))
    }

    fn stop_waiting_for(&mut self, units: impl Iterator<Item = Units>) {
        for Units { line, quantity } in units {
            self.backordered.entry(line).and_modify(|owed| owed.quantity -= quantity);
        }
        self.backordered.retain(|_, owed| owed.quantity > 0);
    }
}
