//! The `ciranda` program: settings, wiring and client commands. It holds no business rules.
//!
//! What this crate exports is all that a program needs to add services and views of its own, and
//! all of Ciranda's Rust that later releases keep. Start from [`Program`].

mod cli;
mod client;
mod commands;
mod config;
mod demo;
mod documents;
mod feed;
mod gateway;
mod http;
mod logging;
mod messengers;
mod output;
mod process;
mod program;
mod roles;
mod serve;
mod settings;
mod start;
mod stores;
mod traces;
mod witnesses;

pub use ciranda_kernel::{
    Aggregate, Position, Recorded, Service, Streams, Timestamp, Unreadable, Upcaster,
};
pub use ciranda_views::View;
/// Derive its `IntoStaticStr` and `VariantNames` on events, with `#[strum(crate = "ciranda::strum")]`.
pub use strum;

pub use crate::program::Program;

/// The shop's aggregates and their events, for [`Recorded`] events to be `read` as.
///
/// A later release may add types of event, and fields to them. So end each pattern with `..`, and
/// each `match` with `_`. An aggregate's own fields and methods are its service's, and may change.
pub mod shop {
    pub use ciranda_domain::Refusal;
    pub use ciranda_domain::fraud::{Screening, ScreeningEvent};
    pub use ciranda_domain::inventory::{Reservation, ReservationEvent, Stock, StockEvent};
    pub use ciranda_domain::invoice::{Invoice, InvoiceEvent};
    pub use ciranda_domain::order::{
        Cancellation, Line, Method, Order, OrderEvent, Reason, Terms, Units, terms,
    };
    pub use ciranda_domain::payment::{Payment, PaymentEvent, Payout, RefundCause, RefundedUnits};
    pub use ciranda_domain::shipping::{Shipment, ShipmentEvent};
}
