//! The shop's rules. Each module is one service, and reads in the same order: events, state,
//! commands, reactions, decisions. Nothing here does I/O or reads a clock.

pub mod check;
pub mod fraud;
pub mod inventory;
pub mod invoice;
pub mod money;
pub mod notification;
pub mod order;
pub mod payment;
mod refusal;
pub mod shipping;
mod tally;
#[cfg(test)]
mod tests;

use ciranda_kernel::{Aggregate, Catalog, Event, EventRef, StreamName, Unreadable};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use refusal::Refusal;

/// What the sender of a command learns, beyond that it is durable.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Answer {
    /// The order that was placed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The parcel that was dispatched, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parcel: Option<u32>,
    /// The refund that was requested, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refund_id: Option<u32>,
}

/// One event of each type, as it is stored. A test holds the types to it.
pub const EXAMPLES: &str = include_str!("golden.json");

/// Every event of the shop.
pub fn catalog() -> Catalog {
    Catalog::default()
        .with::<order::Order>()
        .with::<order::Private>()
        .with::<inventory::Reservation>()
        .with::<inventory::Stock>()
        .with::<fraud::Screening>()
        .with::<fraud::Customer>()
        .with::<payment::Payment>()
        .with::<shipping::Shipment>()
        .with::<invoice::Invoice>()
        .with::<invoice::Numbering>()
        .with::<notification::Notification>()
}

/// The stream that each service keeps for one order.
pub fn streams_of_order(id: &str) -> [StreamName; 7] {
    [
        order::Order::CATEGORY,
        inventory::Reservation::CATEGORY,
        fraud::Screening::CATEGORY,
        payment::Payment::CATEGORY,
        shipping::Shipment::CATEGORY,
        invoice::Invoice::CATEGORY,
        notification::Notification::CATEGORY,
    ]
    .map(|category| StreamName::new(category, id))
}

/// The event committed with this one in a stream that many orders share: a customer's or a
/// number series'. It completes an order's history without an index by order.
pub fn companion(event: &Event) -> Result<Option<EventRef>, Unreadable> {
    if let Some(screening) = event.read::<fraud::Screening>()? {
        return Ok(screening.verdict().counted_in.clone());
    }
    Ok(event.read::<invoice::Invoice>()?.map(|issued| issued.number().taken_at()))
}
