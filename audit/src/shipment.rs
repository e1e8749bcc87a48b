//! Follows one order's shipment: what may leave, what has left, and what comes back.

use std::collections::{BTreeMap, BTreeSet};

use crate::facts::{Line, Occasion, ShipmentFact, Sum, Units};
use crate::order::Order;
use crate::report::{Findings, Rule};

#[derive(Default)]
pub struct Shipment {
    pub requested: bool,
    pub stopped: bool,
    pub refused_to_stop: bool,
    pub is_being_picked: bool,
    pub parcels: u64,
    /// A lost parcel is in both, since it may turn up.
    pub in_transit: BTreeSet<u64>,
    lost: BTreeSet<u64>,
    /// The returns that are to be refunded, and have not been.
    pub unrefunded_returns: BTreeSet<u64>,
    /// Units by line number. The first has those in parcels, and those that needed none.
    pub sent: BTreeMap<usize, Sum>,
    pub removed: BTreeMap<usize, Sum>,
    came_back: BTreeMap<usize, Sum>,
}

impl Shipment {
    pub fn has_any_left(&self) -> bool {
        !self.sent.is_empty()
    }
}

fn count(units: &BTreeMap<usize, Sum>, line: usize) -> Sum {
    units.get(&line).copied().unwrap_or(0)
}

impl Order {
    /// The units of a line that have neither left nor been removed.
    pub fn outstanding(&self, line: usize) -> Sum {
        let ordered = self.terms.line(line).filter(|_| line <= self.edits.lines);
        let gone = count(&self.shipment.sent, line) + count(&self.shipment.removed, line);
        ordered.map_or(0, |it| Sum::from(it.quantity)) - gone
    }

    pub fn outstanding_lines(&self) -> impl Iterator<Item = &Line> {
        let numbered = (1..).zip(&self.terms.lines);
        numbered.filter(|(number, _)| self.outstanding(*number) > 0).map(|(_, line)| line)
    }

    pub fn is_fully_dispatched(&self) -> bool {
        self.outstanding_lines().next().is_none()
    }

    pub fn shipping(&mut self, fact: ShipmentFact, found: &mut Findings<'_>) {
        use ShipmentFact::*;
        let shipment = &mut self.shipment;
        match fact {
            ShipmentRequested {} => {
                found.once(&mut shipment.requested, Rule::Dispatch, "shipping was requested twice");
            }
            PickingStarted {} => {
                let is_changing = self.cancellation_requested || self.edits.open.is_some();
                let message = "picking began during a cancellation or an edit";
                found.require(!is_changing, Rule::Dispatch, message);
                found.once(&mut shipment.is_being_picked, Rule::History, "picking began twice");
            }
            PickingAbandoned {} => shipment.is_being_picked = false,
            ShipmentDispatched { parcel, lines, allocations } => {
                found.next(&mut shipment.parcels, parcel, Rule::Dispatch, "parcel");
                shipment.in_transit.insert(parcel);
                shipment.is_being_picked = false;
                self.send(&lines, true, found);
                self.stock.dispatch(parcel, &lines, &allocations, &self.terms, found);
                self.unmailed.insert(Occasion::Dispatched { parcel });
            }
            LinesFulfilled { lines } => self.send(&lines, false, found),
            ShipmentDelivered { parcel } => {
                let message = format_args!("parcel {parcel} arrived without being on its way");
                found.require(shipment.in_transit.remove(&parcel), Rule::History, message);
            }
            ParcelLost { parcel } => {
                let was_on_its_way =
                    shipment.in_transit.contains(&parcel) && shipment.lost.insert(parcel);
                let message = format_args!("parcel {parcel} was lost without being on its way");
                found.require(was_on_its_way, Rule::History, message);
            }
            ShipmentCancelled {} | ShipmentFailed {} => {
                found.once(&mut shipment.stopped, Rule::History, "its shipment was stopped twice");
                shipment.is_being_picked = false;
            }
            CancellationRefused {} => shipment.refused_to_stop = true,
            ShipmentAmended(amendment) => self.amend(amendment, found),
            ShipmentEditRefused { edit } => self.edits.refuse_in_shipping(edit, found),
            ReturnRequested { lines } => {
                let with_buyer =
                    |line| count(&shipment.sent, line) - count(&shipment.came_back, line);
                let fits = lines.iter().all(|it| Sum::from(it.quantity) <= with_buyer(it.line));
                found.require(
                    fits,
                    Rule::History,
                    "a return was requested of what the buyer lacks",
                );
            }
            ReturnRequestsClosed {} => {}
            ReturnReceived { return_id, lines, allocations, refund } => {
                for &Units { line, quantity, .. } in &lines {
                    let back = shipment.came_back.entry(line).or_default();
                    *back += Sum::from(quantity);
                    let sent = count(&shipment.sent, line);
                    let message = format_args!("{back} of line {line} came back, of {sent} sent");
                    found.require(*back <= sent, Rule::Dispatch, message);
                }
                shipment.unrefunded_returns.extend(refund.then_some(return_id));
                self.stock.take_back(return_id, &lines, &allocations, &self.terms, found);
                self.unmailed.insert(Occasion::Returned { return_id });
            }
        }
    }

    fn send(&mut self, lines: &[Units], in_parcel: bool, found: &mut Findings<'_>) {
        found.require(self.may_ship(), Rule::Dispatch, "it was dispatched unpaid");
        let wanted = !(self.shipment.stopped || self.cancelled);
        found.require(wanted, Rule::Dispatch, "it was dispatched after being stopped");
        let held = self.stock.reserved && !self.stock.released;
        found.require(held, Rule::Dispatch, "it was dispatched without holding stock");
        for &Units { line, quantity, .. } in lines {
            let ordered = self.outstanding(line) + count(&self.shipment.sent, line);
            let sent = self.shipment.sent.entry(line).or_default();
            *sent += Sum::from(quantity);
            let message = format_args!("{sent} of line {line} left, of {ordered} ordered");
            found.require(*sent <= ordered, Rule::Dispatch, message);
            let is_apt = self.terms.line(line).is_none_or(|it| it.ships() == in_parcel);
            let message =
                format_args!("line {line} left in a parcel that it does not need, or in none");
            found.require(is_apt, Rule::Dispatch, message);
        }
    }
}
