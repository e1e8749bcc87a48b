//! What the shipping service records.

pub(crate) use self::ShipmentEvent::*;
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
    },
}

/// The units that will never be dispatched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Stop {
    pub reason: Option<String>,
    pub lines: Vec<Units>,
    /// Whether some of the order had already been dispatched.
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
