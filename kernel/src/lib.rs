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

/// Joins texts for the length of a call. Every event that is read needs that twice, and a buffer
/// that is used again costs far less than a new one.
fn joined<T>(parts: &[&str], call: impl FnOnce(&str) -> T) -> T {
    thread_local!(static BUFFER: std::cell::Cell<String> = const { std::cell::Cell::new(String::new()) });
    let mut buffer = BUFFER.take();
    buffer.extend(parts.iter().copied());
    let value = call(&buffer);
    buffer.clear();
    BUFFER.set(buffer);
    value
}
