//! What the inventory service records about an order.

pub(crate) use self::ReservationEvent::*;
use crate::events::order::Cancellation;
use crate::prelude::*;

stream!(Reservation, "reservation", ReservationEvent);

#[derive(
    Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames,
)]
#[non_exhaustive]
pub enum ReservationEvent {
    #[non_exhaustive]
    StockReserved { items: Vec<Item> },
    #[non_exhaustive]
    StockRejected { short: Vec<Shortage> },
    /// `part_left` says that some of the order had already been dispatched.
    #[non_exhaustive]
    StockReleased { cause: Cancellation, items: Vec<Item>, part_left: bool },
    #[non_exhaustive]
    StockDispatched { parcel: u32, items: Vec<Item> },
    #[non_exhaustive]
    StockReturned { return_id: u32, items: Vec<Item> },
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
