//! What a payment's decision depends on besides its own stream.

use super::state::State;
use crate::events::intent::Adoption;
use crate::events::private::Private;
use crate::events::shipment::*;
use crate::past::Past;
use crate::prelude::*;
use crate::tally::Tally;

/// All that a decision depends on.
pub(super) struct Known<'a> {
    pub now: Timestamp,
    pub rules: &'a Rules,
    pub state: &'a State,
    /// As the order was placed, and the same with the lines that edits have added.
    pub terms: &'a Terms,
    pub lines: &'a Terms,
    pub dispatched: &'a Dispatched,
    pub private: &'a Private,
    pub id: &'a str,
    /// Present if the order came from another system.
    pub past: Option<&'a Past>,
    /// Of the storefront's intent, if the order names one.
    pub adoption: &'a Adoption,
}

#[derive(Clone, Default)]
pub(super) struct Dispatched {
    /// In parcels, or fulfilled with none.
    pub units: Tally,
    pub has_parcel: bool,
    /// Whether nothing more will be.
    pub is_final: bool,
    pub stop: Option<Stop>,
    pub amendments: Vec<Amendment>,
    pub returns_to_refund: Vec<RefundableReturn>,
}

#[derive(Clone)]
pub(super) struct RefundableReturn {
    pub return_id: u32,
    pub units: Tally,
    pub reason: Option<String>,
}

impl Fold for Dispatched {
    type Of = Shipment;

    fn fold(&mut self, event: &ShipmentEvent) {
        match event {
            ShipmentDispatched { lines, last, .. } => {
                self.units.extend(lines.iter().copied());
                (self.has_parcel, self.is_final) = (true, *last);
            }
            LinesFulfilled { lines, last } => {
                self.units.extend(lines.iter().copied());
                self.is_final = *last;
            }
            ShipmentCancelled(stop) | ShipmentFailed(stop) => {
                (self.is_final, self.stop) = (true, Some(stop.clone()))
            }
            ShipmentAmended(amendment) => self.amendments.push(amendment.clone()),
            &ReturnReceived { refund: true, return_id, ref lines, ref reason, .. } => {
                let (units, reason) = (lines.iter().map(Returned::units).collect(), reason.clone());
                self.returns_to_refund.push(RefundableReturn { return_id, units, reason });
            }
            ShipmentRequested { .. } | ShipmentDelivered { .. } | ParcelLost { .. } => {}
            CancellationRefused {} | ShipmentEditRefused { .. } => {}
            PickingStarted {} | PickingAbandoned {} => {}
            ReturnReceived { .. } | ReturnRequested { .. } | ReturnRequestsClosed {} => {}
        }
    }
}

impl Dispatched {
    /// Whether it is time to take held money. A download does not bring that forward while a parcel
    /// is still to come.
    pub fn has_begun(&self) -> bool {
        self.has_parcel || (self.is_final && !self.units.is_empty())
    }
}
