//! Deciding about what leaves: picking, parcels, and lines that need no parcel.

use super::bodies::{Deliver, Dispatch, Lose, Refusal};
use super::packing;
use super::state::Known;
use crate::events::shipment::*;
use crate::prelude::*;
use crate::tally::Tally;

const PARCELS: List = List { entries: "parcels", instead: "dispatch all that is left at once" };
const PICKINGS: List = List { entries: "pickings", instead: "dispatch it without one" };

impl Known<'_> {
    /// The commit names the version of the order's stream, and a cancellation or an edit names this
    /// one's. So whichever comes second is refused, and none is ever open during picking.
    pub fn accept(&self) -> Result<Vec<ShipmentEvent>, Refusal> {
        if self.state.is_being_picked {
            return Ok(vec![]);
        }
        self.require_outstanding()?;
        if self.requests.cancellation {
            return Err(Refusal::BeingCancelled);
        }
        if self.requests.edit {
            return Err(Refusal::EditInProgress);
        }
        // Picking may begin only if its parcel could leave.
        self.pack(&Dispatch::default())?;
        PICKINGS.require_room(self.state.pickings, 0)?;
        Ok(vec![PickingStarted {}])
    }

    pub fn dispatch(&self, dispatch: &Dispatch) -> Result<ShipmentEvent, Refusal> {
        self.locations.require("location", &dispatch.location)?;
        self.require_outstanding()?;
        let (packed, taken, last) = self.pack(dispatch)?;
        if !last {
            PARCELS.require_room(self.state.parcels as usize, self.state.lines_in_parcels)?;
        }
        Ok(ShipmentDispatched {
            parcel: self.state.parcels + 1,
            carrier: dispatch.carrier.clone(),
            tracking: dispatch.tracking.clone(),
            lines: packed.units().collect(),
            last,
            allocations: Allocation::listed(taken),
        })
    }

    pub fn fulfil(&self) -> Option<ShipmentEvent> {
        if self.terms.lines.iter().all(|line| line.ships) || self.require_money().is_err() {
            return None;
        }
        let (goods, lines) = self.outstanding_by_kind();
        (!lines.is_empty()).then_some(LinesFulfilled { lines, last: goods.is_empty() })
    }

    /// A parcel that was lost counts only if it is named.
    pub fn deliver(&self, &Deliver { parcel }: &Deliver) -> Result<Vec<ShipmentEvent>, Refusal> {
        let found = parcel.filter(|parcel| self.state.lost.contains(parcel));
        let arrived = self.in_transit(parcel)?.chain(found);
        Ok(arrived.map(|parcel| ShipmentDelivered { parcel }).collect())
    }

    pub fn lose(&self, Lose { parcel, reason }: &Lose) -> Result<Vec<ShipmentEvent>, Refusal> {
        let lose = |parcel| ParcelLost { parcel, reason: reason.clone() };
        let lost: Vec<_> = self.in_transit(*parcel)?.map(lose).collect();
        let is_repeat = self.state.lost.iter().any(|&it| parcel.is_none_or(|named| named == it));
        if lost.is_empty() && !is_repeat { Err(Refusal::ParcelDelivered) } else { Ok(lost) }
    }

    /// The parcel that is named if it is on its way, or else all that are.
    fn in_transit(&self, named: Option<u32>) -> Result<impl Iterator<Item = u32>, Refusal> {
        if !(1..=self.state.parcels).contains(&named.unwrap_or(1)) {
            return Err(Refusal::ParcelNotDispatched);
        }
        let all = self.state.in_transit.iter().copied();
        Ok(all.filter(move |&parcel| named.is_none_or(|named| named == parcel)))
    }

    /// The units of a parcel, where they are taken from, and whether nothing is then outstanding.
    fn pack(&self, dispatch: &Dispatch) -> Result<(Tally, Vec<Allocation>, bool), Refusal> {
        self.require_money()?;
        let (Self { terms, sent_from_holds, locations, .. }, (goods, others)) =
            (self, self.outstanding_by_kind());
        let goods = Tally::from_iter(goods);
        if goods.is_empty() {
            return Err(Refusal::NothingOutstanding("no line that is left needs a parcel"));
        }
        let held = self.holds.iter().flat_map(|holds| holds.remaining(terms, sent_from_holds));
        let (packed, taken) = packing::pack(dispatch, terms, &goods, held.collect(), locations)?;
        let last = packed == goods && others.is_empty();
        Ok((packed, taken, last))
    }

    /// The outstanding units that need a parcel, and those that do not.
    fn outstanding_by_kind(&self) -> (Vec<Units>, Vec<Units>) {
        let ships = |units: &Units| self.terms.find_line(units.line).is_some_and(|it| it.ships);
        self.outstanding().units().partition(ships)
    }
}
