//! What the inventory service records about an order.

pub(crate) use self::ReservationEvent::*;
use crate::events::order::{Cancellation, Obstacle};
use crate::prelude::*;

stream!(Reservation, "reservation", ReservationEvent);

#[derive(
    Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames,
)]
#[non_exhaustive]
pub enum ReservationEvent {
    /// The items are the whole basket, backordered units included.
    #[non_exhaustive]
    StockReserved {
        items: Vec<Item>,
        /// Where all of it is held, unless it is `in_parts`.
        #[serde(default, skip_serializing_if = "Location::is_main")]
        location: Location,
        /// Whether `StockAllocated` and `StockBackordered`, later in this commit, say where it is.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        in_parts: bool,
        /// The lines that take the stock of their SKU with its accents composed (NFC), because no
        /// SKU had the very bytes that were ordered.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        composed: Vec<u32>,
        /// Whether this is for the rest of an imported order, which needs no screening or payment.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        imported: bool,
    },
    #[non_exhaustive]
    StockRejected {
        short: Vec<Shortage>,
        /// Whether this is for the rest of an imported order, whose shipment then fails.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        imported: bool,
    },
    /// The items include backordered units. `part_left` says that some of the order had already
    /// been dispatched.
    #[non_exhaustive]
    StockReleased { cause: Cancellation, items: Vec<Item>, part_left: bool },
    #[non_exhaustive]
    StockDispatched { parcel: u32, items: Vec<Item> },
    #[non_exhaustive]
    StockReturned {
        return_id: u32,
        items: Vec<Item>,
        /// As in `StockReserved`, for the lines of an imported order that were never held here.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        composed: Vec<u32>,
    },
    /// A long list takes several of these.
    #[non_exhaustive]
    StockAllocated { allocations: Vec<Allocation> },
    /// These units are promised, and not yet held.
    #[non_exhaustive]
    StockBackordered { lines: Vec<Backorder> },
    /// Some or all of the backordered units are now held.
    #[non_exhaustive]
    BackorderFilled { allocations: Vec<Allocation> },
    #[non_exhaustive]
    StockRerouted { from: Location, to: Location, lines: Vec<Units> },
    /// An edit's lines are held or promised. `StockAllocated`, later in this commit, says where.
    #[non_exhaustive]
    EditStockReserved {
        edit: u32,
        first_line: u32,
        backordered: Vec<Backorder>,
        /// As in `StockReserved`.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        composed: Vec<u32>,
    },
    #[non_exhaustive]
    EditStockRejected { edit: u32, short: Vec<Shortage> },
    /// The edit cannot be applied, and nothing is held or promised from `first_line` on.
    #[non_exhaustive]
    EditStockReleased { edit: u32, first_line: u32, cause: Obstacle },
    /// The units that an amendment removed are no longer held or promised. A long list takes
    /// several of these.
    #[non_exhaustive]
    RemovedStockReleased { amendment: u32, allocations: Vec<Allocation>, backordered: Vec<Units> },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Backorder {
    pub line: u32,
    pub sku: String,
    pub quantity: i64,
    /// The edit that added the line. It has a place of its own in the SKU's queue.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edit: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Item {
    pub sku: String,
    pub quantity: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Shortage {
    pub sku: String,
    pub wanted: i64,
    pub available: i64,
}

impl Shortage {
    /// The first few, for people to read.
    pub(crate) fn describe(short: &[Self]) -> String {
        const DESCRIBED_MAX: usize = 5;
        let mut parts: Vec<_> = (short.iter().take(DESCRIBED_MAX))
            .map(|s| format!("{}: {} wanted, {} available", s.sku, s.wanted, s.available))
            .collect();
        if short.len() > parts.len() {
            parts.push("and more".into());
        }
        parts.join("; ")
    }
}
