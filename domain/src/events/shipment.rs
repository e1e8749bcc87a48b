//! What the shipping service records.

pub(crate) use self::ShipmentEvent::*;
use crate::events::order::Obstacle;
use crate::prelude::*;

stream!(Shipment, "shipment", ShipmentEvent);

#[derive(
    Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames,
)]
#[non_exhaustive]
pub enum ShipmentEvent {
    #[non_exhaustive]
    ShipmentRequested {
        /// Whether the money was only held, or put on account.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        unpaid: bool,
    },
    #[non_exhaustive]
    ShipmentDispatched {
        parcel: u32,
        carrier: Option<String>,
        tracking: Option<String>,
        lines: Vec<Units>,
        /// Whether this leaves nothing outstanding.
        last: bool,
        /// Where the units that have a SKU left from. Absent if all left from `main`.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        allocations: Vec<Allocation>,
    },
    #[non_exhaustive]
    ShipmentDelivered {
        parcel: u32,
    },
    ShipmentCancelled(Stop),
    ShipmentFailed(Stop),
    #[non_exhaustive]
    CancellationRefused {},
    #[non_exhaustive]
    ReturnReceived {
        return_id: u32,
        lines: Vec<Returned>,
        /// Where the units that are restocked go. Absent if all go to `main`.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        allocations: Vec<Allocation>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
        /// Whether these units are to be refunded.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        refund: bool,
    },
    /// From here an edit can no longer fail, and the other services follow.
    ShipmentAmended(Amendment),
    #[non_exhaustive]
    ShipmentEditRefused {
        edit: u32,
        cause: Obstacle,
    },
    /// Lines that need no parcel, such as downloads, may now be given to the buyer.
    #[non_exhaustive]
    LinesFulfilled {
        lines: Vec<Units>,
        /// Whether this leaves nothing outstanding.
        last: bool,
    },
    /// It lasts until `PickingAbandoned`, the next parcel, or `ShipmentFailed`.
    #[non_exhaustive]
    PickingStarted {},
    #[non_exhaustive]
    PickingAbandoned {},
    /// `ShipmentDelivered` can still follow, if it turns up.
    #[non_exhaustive]
    ParcelLost {
        parcel: u32,
        reason: Option<String>,
    },
    #[non_exhaustive]
    ReturnRequested {
        return_request: u32,
        lines: Vec<Units>,
        reason: Option<String>,
    },
    /// The requested units that have not come back are no longer expected.
    #[non_exhaustive]
    ReturnRequestsClosed {},
}

/// A change to what is to be shipped: an edit, or units that the warehouse cannot ship.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Amendment {
    /// Counts the order's amendments from 1.
    #[serde(rename = "amendment")]
    pub number: u32,
    /// Absent if the warehouse reported the units as missing, or the shipment is being stopped.
    pub edit: Option<u32>,
    pub removed: Vec<Units>,
    pub added: Vec<Units>,
    pub reason: Option<String>,
    /// Whether it may leave money due, so that nothing can leave until the payment has answered.
    pub may_cost_more: bool,
    /// Whether it leaves nothing outstanding. `ShipmentCancelled` or `ShipmentFailed` then follows in
    /// this commit.
    pub last: bool,
}

/// The units that will never be dispatched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Stop {
    pub reason: Option<String>,
    pub lines: Vec<Units>,
    /// Whether some of the order had already been dispatched, or fulfilled with no parcel.
    pub part_left: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>)]
pub struct Returned {
    #[schemars(range(min = 1))]
    pub line: u32,
    pub quantity: i64,
    /// Whether the units can be sold again.
    pub restock: bool,
}

impl Returned {
    /// The units among these lines that can be sold again.
    pub(crate) fn restocked(lines: &[Self]) -> impl Iterator<Item = Units> + '_ {
        lines.iter().filter(|back| back.restock).map(Self::units)
    }

    pub fn units(&self) -> Units {
        Units { line: self.line, quantity: self.quantity }
    }
}

impl Body for Returned {
    fn check(&self, checks: &mut Checks) {
        self.units().check(checks);
    }
}
