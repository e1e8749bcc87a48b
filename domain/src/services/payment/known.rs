//! What a payment's decision depends on besides its own stream.

use super::state::State;
use crate::events::intent::Adoption;
use crate::events::private::Private;
use crate::events::shipment::*;
use crate::prelude::*;
use crate::tally::Tally;

/// All that a decision depends on.
pub(super) struct Known<'a> {
    pub now: Timestamp,
    pub rules: &'a Rules,
    pub state: &'a State,
    pub terms: &'a Terms,
    pub dispatched: &'a Dispatched,
    pub private: &'a Private,
    pub id: &'a str,
    /// Of the storefront's intent, if the order names one.
    pub adoption: &'a Adoption,
}

#[derive(Clone, Default)]
pub(super) struct Dispatched {
    pub units: Tally,
    pub has_begun: bool,
    /// Whether nothing more will be.
    pub is_final: bool,
    pub stop: Option<Stop>,
}

impl Fold for Dispatched {
    type Of = Shipment;

    fn fold(&mut self, event: &ShipmentEvent) {
        match event {
            ShipmentDispatched { lines, last, .. } => {
                self.units.extend(lines.iter().copied());
                (self.has_begun, self.is_final) = (true, *last);
            }
            ShipmentCancelled(stop) | ShipmentFailed(stop) => {
                (self.is_final, self.stop) = (true, Some(stop.clone()))
            }
            ShipmentRequested { .. } | ShipmentDelivered { .. } => {}
            CancellationRefused {} | ReturnReceived { .. } => {}
        }
    }
}
