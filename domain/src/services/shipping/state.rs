//! What the shipping service knows: its own stream, and a little of three other services'.

use std::collections::BTreeSet;

use super::bodies::Refusal;
use super::cover::Cover;
use crate::events::order::*;
use crate::events::shipment::*;
use crate::holds::{Holds, Sent};
use crate::prelude::*;
use crate::tally::Tally;

/// All that a decision depends on. Each command loads only the folds that it needs.
pub(super) struct Known<'a> {
    pub now: Timestamp,
    pub state: &'a State,
    pub is_imported: bool,
    /// Unlike the state's, it leaves out what left before an import, which was never held here.
    pub sent_from_holds: &'a Sent,
    /// With the lines of the edits that have been applied.
    pub terms: &'a Terms,
    pub locations: &'a Locations,
    pub holds: Option<Arc<Holds>>,
    /// Absent if the order's money is in for good, or is on account.
    pub cover: Option<Arc<Cover>>,
    pub requests: Requests,
    /// The one to apply.
    pub edit: Option<Arc<Edit>>,
}

#[derive(Clone, Default)]
pub(super) struct State {
    pub stage: Stage,
    pub cancellation_refused: bool,
    pub is_being_picked: bool,
    pub pickings: usize,
    pub dispatched: Tally,
    pub fulfilled: Tally,
    pub removed: Tally,
    pub sent: Sent,
    pub parcels: u32,
    pub in_transit: BTreeSet<u32>,
    pub lost: BTreeSet<u32>,
    pub lines_in_parcels: usize,
    /// Those that it has applied, and the last that it has answered.
    pub edits: Vec<u32>,
    pub last_edit: u32,
    pub amendments: u32,
    /// The last amendment that may have left money due, or zero.
    pub costly_amendment: u32,
    pub lines_in_amendments: usize,
    pub returned: Tally,
    pub returns: u32,
    pub lines_in_returns: usize,
    /// Asked to be returned, and not back yet.
    pub expected_back: Tally,
    pub return_requests: u32,
    pub lines_in_return_requests: usize,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Stage {
    #[default]
    Unpaid,
    Outstanding,
    AllDispatched,
    Cancelled,
    Failed,
}

impl Aggregate for State {
    const CATEGORY: &str = Shipment::CATEGORY;
    type Event = ShipmentEvent;

    fn evolve(&mut self, event: &ShipmentEvent) {
        self.sent.fold(event);
        match event {
            ShipmentRequested { .. } => self.stage = Stage::Outstanding,
            PickingStarted {} => (self.is_being_picked, self.pickings) = (true, self.pickings + 1),
            PickingAbandoned {} => self.is_being_picked = false,
            ShipmentDispatched { parcel, lines, last, .. } => {
                (self.parcels, self.is_being_picked) = (*parcel, false);
                self.lines_in_parcels += lines.len();
                self.in_transit.insert(*parcel);
                self.dispatched.extend(lines.iter().copied());
                if *last {
                    self.stage = Stage::AllDispatched;
                }
            }
            LinesFulfilled { lines, last } => {
                self.fulfilled.extend(lines.iter().copied());
                if *last {
                    (self.stage, self.is_being_picked) = (Stage::AllDispatched, false);
                }
            }
            ShipmentDelivered { parcel } => {
                self.in_transit.remove(parcel);
                self.lost.remove(parcel);
            }
            ParcelLost { parcel, .. } => self.lost.extend(self.in_transit.take(parcel)),
            ShipmentCancelled(_) => self.stage = Stage::Cancelled,
            ShipmentFailed(_) => (self.stage, self.is_being_picked) = (Stage::Failed, false),
            CancellationRefused {} => self.cancellation_refused = true,
            ShipmentAmended(Amendment { number, edit, removed, may_cost_more, .. }) => {
                (self.amendments, self.last_edit) = (*number, edit.unwrap_or(self.last_edit));
                self.edits.extend(edit);
                self.lines_in_amendments += removed.len();
                self.removed.extend(removed.iter().copied());
                if *may_cost_more {
                    self.costly_amendment = *number;
                }
            }
            ShipmentEditRefused { edit, .. } => self.last_edit = *edit,
            ReturnRequested { return_request, lines, .. } => {
                self.return_requests = *return_request;
                self.lines_in_return_requests += lines.len();
                self.expected_back.extend(lines.iter().copied());
            }
            ReturnRequestsClosed {} => self.expected_back = Tally::default(),
            ReturnReceived { return_id, lines, .. } => {
                self.returns = *return_id;
                self.lines_in_returns += lines.len();
                self.returned.extend(lines.iter().map(Returned::units));
                self.expected_back.subtract(lines.iter().map(Returned::units));
            }
        }
    }
}

/// What the order service has asked for, and has had no answer to.
#[derive(Clone, Copy, Default)]
pub(super) struct Requests {
    pub cancellation: bool,
    pub edit: bool,
}

impl Fold for Requests {
    type Of = Order;

    fn fold(&mut self, event: &OrderEvent) {
        match event {
            CancellationRequested { .. } => self.cancellation = true,
            EditRequested(_) => self.edit = true,
            OrderEdited { .. } | EditRefused { .. } => self.edit = false,
            OrderCreated(_) | OrderConfirmed {} | OrderPaid {} | OrderReplaced { .. } => {}
            OrderContactChanged {} | OrderContactErased { .. } | OrderImported(_) => {}
            OrderShipped {} | OrderDelivered {} | OrderCancelled(_) => {}
        }
    }
}

impl Known<'_> {
    /// The units that have neither left nor been removed.
    pub fn outstanding(&self) -> Tally {
        let State { dispatched, fulfilled, removed, .. } = self.state;
        let lines = self.terms.numbered_lines().map(|(line, ordered)| {
            let gone = dispatched.of(line) + fulfilled.of(line) + removed.of(line);
            Units::new(line, ordered.quantity - gone)
        });
        lines.filter(|units| units.quantity > 0).collect()
    }

    pub fn require_outstanding(&self) -> Result<(), Refusal> {
        match self.state.stage {
            Stage::Outstanding => Ok(()),
            Stage::Unpaid => Err(Refusal::NotPaid),
            Stage::AllDispatched => Err(Refusal::NothingOutstanding("everything has left")),
            Stage::Cancelled => Err(Refusal::NothingOutstanding("the order has been cancelled")),
            Stage::Failed => {
                Err(Refusal::NothingOutstanding("it was reported as impossible to ship"))
            }
        }
    }

    pub fn require_money(&self) -> Result<(), Refusal> {
        match &self.cover {
            Some(cover) if cover.amendment < self.state.costly_amendment => {
                Err(Refusal::EditInProgress)
            }
            Some(cover) if !cover.covers(self.now) => Err(Refusal::NotPaid),
            Some(_) | None => Ok(()),
        }
    }

    pub fn stop(&self, lines: &Tally, reason: Option<String>) -> Stop {
        let part_left = self.state.parcels > 0 || !self.state.fulfilled.is_empty();
        Stop { reason, lines: lines.units().collect(), part_left }
    }
}
