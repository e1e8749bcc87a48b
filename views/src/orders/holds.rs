//! How an order's view follows its units: where they are held, and which it still waits for.

// The events' enums are open to later types. This lint fails until a new one is named here.
#![deny(clippy::wildcard_enum_match_arm)]

use std::collections::BTreeSet;
use std::mem;

use ciranda_domain::allocations::{Allocation, Allocations};
use ciranda_domain::events::reservation::ReservationEvent;
use ciranda_domain::location::Location;
use ciranda_domain::terms::Units;

use super::view::OrderView;

impl OrderView {
    pub(super) fn follow_holds(&mut self, event: &ReservationEvent) {
        match event {
            ReservationEvent::StockReserved { location, in_parts: false, .. } => {
                let stocked = self.lines.iter().filter(|line| line.ships && line.sku.is_some());
                self.allocations =
                    stocked.map(|line| Units::new(line.line, line.quantity).at(location)).collect();
            }
            ReservationEvent::StockAllocated { allocations, .. } => {
                self.change_holds(|held| held.extend(allocations.iter().cloned()));
            }
            ReservationEvent::StockBackordered { lines, .. }
            | ReservationEvent::EditStockReserved { backordered: lines, .. } => {
                for owed in lines {
                    self.on_line(owed.line, |line| line.backordered += owed.quantity);
                }
            }
            ReservationEvent::BackorderFilled { allocations, .. } => {
                for part in allocations {
                    self.on_line(part.line, |line| line.backordered -= part.quantity);
                }
                self.change_holds(|held| held.extend(allocations.iter().cloned()));
            }
            ReservationEvent::StockRerouted { from, to, lines, .. } => {
                self.change_holds(|held| held.reroute(lines, from, to));
            }
            ReservationEvent::StockReleased { .. } => {
                self.allocations.clear();
                self.lines.iter_mut().for_each(|line| line.backordered = 0);
            }
            ReservationEvent::EditStockReleased { first_line, .. } => {
                self.allocations.retain(|part| part.line < *first_line);
                self.on_edit(|edit| edit.add.iter_mut().for_each(|line| line.backordered = 0));
            }
            ReservationEvent::RemovedStockReleased { allocations, backordered, .. } => {
                for units in backordered {
                    self.on_line(units.line, |line| line.backordered -= units.quantity);
                }
                self.change_holds(|held| held.remove(allocations.iter().cloned()));
            }
            // A parcel's units leave the view with the dispatch, before inventory has booked them.
            ReservationEvent::StockDispatched { .. } => {}
            ReservationEvent::StockReserved { .. }
            | ReservationEvent::StockRejected { .. }
            | ReservationEvent::EditStockRejected { .. }
            | ReservationEvent::StockReturned { .. } => {}
            _ => {}
        }
    }

    /// Takes a parcel's units off the holds, and returns the locations that they left from.
    pub(super) fn send(&mut self, lines: &[Units], listed: &[Allocation]) -> Vec<Location> {
        let stocked =
            lines.iter().filter(|units| self.line(units.line).is_some_and(|it| it.sku.is_some()));
        let parts = Allocation::read(listed, stocked.copied());
        let locations: BTreeSet<_> = parts.iter().map(|part| part.location.clone()).collect();
        self.change_holds(|held| held.remove(parts));
        locations.into_iter().collect()
    }

    pub(super) fn is_backordered(&self) -> bool {
        self.lines.iter().any(|line| line.backordered > 0)
    }

    /// Each location that holds some of it, once.
    pub fn locations(&self) -> Vec<Location> {
        let mut all: Vec<_> = self.allocations.iter().map(|part| part.location.clone()).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    fn change_holds(&mut self, change: impl FnOnce(&mut Allocations)) {
        let mut held = mem::take(&mut self.allocations).into_iter().collect();
        change(&mut held);
        self.allocations = held.into_list();
    }
}
