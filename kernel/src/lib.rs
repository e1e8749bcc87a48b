//! The vocabulary that every other crate shares. It knows nothing of orders, and does no I/O.
//!
//! A [`Service`] reacts to a [`Recorded`] event with a command, and decides each command by
//! loading [`Aggregate`]s from [`Streams`] and appending events to them. Its [`Declaration`] says
//! what else it has, and [`testing`] tries one decision at a time.

mod aggregate;
mod catalog;
mod declaration;
mod event;
mod loaded;
mod route;
mod service;
mod stream;
mod streams;
pub mod testing;

pub use aggregate::{Aggregate, Fold, Payload};
pub use catalog::{Catalog, StreamType, Upcaster};
pub use declaration::{Deadline, Declaration, Invariant, Registry};
pub use event::{
    Data, EVENT_BYTES_MAX, Event, EventRef, Origin, Position, Published, Recorded, Timestamp,
    Unreadable,
};
pub use loaded::Loaded;
pub use route::{Accepted, CommandRoute, Explanation, RouteParts, Scope};
#[doc(hidden)]
pub use serde_json;
pub use service::Service;
pub use smol_str::SmolStr;
pub use stream::StreamName;
pub use streams::{Decision, Draft, Streams, Touched, TouchedStreams};
