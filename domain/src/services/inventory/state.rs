//! What the inventory service knows of an order, and of a SKU.

use std::collections::BTreeSet;

use crate::events::reservation::*;
use crate::events::stock::*;
use crate::holds::Holds;
use crate::levels::Levels;
use crate::prelude::*;

/// Far more than can be recorded while one late count is being worked out.
const CORRECTIONS_REMEMBERED: usize = 64;

/// Of one order.
#[derive(Clone, Default)]
pub(super) struct State {
    pub answered: bool,
    pub released: bool,
    pub holds: Holds,
    /// The lines that take the stock of their SKU's composed form.
    pub composed: Vec<u32>,
    pub parcels: BTreeSet<u32>,
    pub returns: BTreeSet<u32>,
    pub reroutes: usize,
    pub lines_in_reroutes: usize,
    pub last_edit: u32,
    /// Those whose lines it has reserved, and not released again.
    pub edits: Vec<u32>,
    /// The last one that removed any units of a SKU.
    pub last_amendment: u32,
}

impl Aggregate for State {
    const CATEGORY: &str = Reservation::CATEGORY;
    type Event = ReservationEvent;

    fn evolve(&mut self, event: &ReservationEvent) {
        self.holds.fold(event);
        match event {
            StockReserved { composed, .. } => {
                (self.answered, self.composed) = (true, composed.clone())
            }
            StockRejected { .. } => self.answered = true,
            StockReleased { .. } => self.released = true,
            StockDispatched { parcel, .. } => drop(self.parcels.insert(*parcel)),
            StockReturned { return_id, composed, .. } => {
                self.composed.extend(composed);
                self.returns.insert(*return_id);
            }
            StockRerouted { lines, .. } => {
                self.reroutes += 1;
                self.lines_in_reroutes += lines.len();
            }
            EditStockReserved { edit, composed, .. } => {
                self.composed.extend(composed);
                self.last_edit = *edit;
                self.edits.push(*edit);
            }
            EditStockRejected { edit, .. } => self.last_edit = *edit,
            EditStockReleased { edit, first_line, .. } => {
                self.composed.retain(|line| line < first_line);
                self.last_edit = *edit;
                self.edits.pop_if(|last| last == edit);
            }
            RemovedStockReleased { amendment, .. } => self.last_amendment = *amendment,
            StockAllocated { .. } | StockBackordered { .. } | BackorderFilled { .. } => {}
        }
    }
}

impl State {
    /// What it waits for of a SKU, on the lines that this edit added, or else on its first lines.
    pub fn owed(&self, sku: &str, edit: Option<u32>) -> impl Iterator<Item = &Backorder> {
        self.holds.backordered().filter(move |owed| owed.sku == sku && owed.edit == edit)
    }
}

/// Of one SKU. It holds only the two ends of the queue of backorders, however long that is.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Balance {
    pub levels: Levels,
    pub version: u64,
    /// No order with an earlier ticket still waits.
    pub first_ticket: u64,
    pub next_ticket: u64,
    /// The version of the last `UnitsSetAside`, for as long as any units are set aside.
    pub set_aside_in: Option<u64>,
    /// The version and the location of the last few movements that changed what the books say of an
    /// earlier time: counts, and whatever was booked late. The oldest is first.
    corrections: Arc<Vec<(u64, Location)>>,
}

impl Aggregate for Balance {
    const CATEGORY: &str = Stock::CATEGORY;
    type Event = StockEvent;
    json_snapshots!(2);

    fn evolve(&mut self, event: &StockEvent) {
        let movement = event.movement();
        self.levels.apply(movement);
        self.version += 1;
        match event {
            UnitsBackordered(_) => self.next_ticket += 1,
            UnitsHeld(_) => self.first_ticket = movement.ticket.unwrap_or(self.first_ticket),
            UnitsSetAside(_) => {
                self.first_ticket = movement.ticket.unwrap_or(self.first_ticket);
                self.set_aside_in = Some(self.version);
            }
            StockReceived(_) | StockCounted(_) | UnitsReleased(_) | UnitsDispatched(_) => {}
            UnitsRestocked(_) | UnitsMoved(_) | UnitsRerouted(_) => {}
            UnitsExpected(_) | BackorderCancelled(_) => {}
        }
        if matches!(event, StockCounted(_)) || movement.as_of.is_some() {
            let corrections = Arc::make_mut(&mut self.corrections);
            corrections.push((self.version, movement.location.clone().unwrap_or_default()));
            corrections.drain(..corrections.len().saturating_sub(CORRECTIONS_REMEMBERED));
        }
        if self.levels.set_aside() == 0 {
            self.set_aside_in = None;
        }
        if self.levels.backordered == 0 {
            self.first_ticket = self.next_ticket;
        }
    }
}

impl Balance {
    pub fn may_have_been_corrected(&self, location: &Location, after_version: u64) -> bool {
        let earlier = self.corrections.partition_point(|(version, _)| *version <= after_version);
        let later = &self.corrections[earlier..];
        later.len() == CORRECTIONS_REMEMBERED || later.iter().any(|(_, at)| at == location)
    }
}
