//! An order's revision, by which a command can say what its sender had seen.

use crate::events::order::Order;
use crate::events::payment::Payment;
use crate::events::reservation::Reservation;
use crate::events::screening::Screening;
use crate::events::shipment::Shipment;
use crate::prelude::*;

/// The number of events in the streams that a decision about the order can rest on. Streams only
/// grow, so while it stays the same none of them has changed. Documents, mail and notes do not count.
pub fn of(id: &str, streams: &mut Streams<'_>) -> u64 {
    streams.version::<Order>(id)
        + streams.version::<Reservation>(id)
        + streams.version::<Screening>(id)
        + streams.version::<Payment>(id)
        + streams.version::<Shipment>(id)
}
