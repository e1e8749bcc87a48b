//! The vocabulary that every other crate shares. It knows nothing of orders, and does no I/O.
//!
//! A [`Service`] reacts to a [`Recorded`] event with a command, and decides each command by
//! loading [`Aggregate`]s from [`Streams`] and appending events to them.

mod aggregate;
mod catalog;
mod event;
mod service;
mod stream;
mod streams;

pub use aggregate::{Aggregate, Loaded, Payload, State};
pub use catalog::{Catalog, Upcaster};
pub use event::{
    Data, EVENT_BYTES_MAX, Event, EventRef, Origin, Position, Published, Recorded, Timestamp,
    Unreadable,
};
pub use service::Service;
pub use smol_str::SmolStr;
pub use stream::StreamName;
pub use streams::{Decision, Draft, Streams, Touched};
