//! The `ciranda` program: settings, wiring and client commands. It holds no business rules.
//!
//! What this crate exports is all that a program needs to add services and views of its own, and
//! all of Ciranda's Rust that later releases keep. Start from [`Program`].

mod cli;
mod client;
mod commands;
mod config;
mod customer_orders;
mod demo;
mod documents;
mod endpoints;
mod feed;
mod fraud;
mod gateway;
mod http;
mod locations;
mod logging;
mod loss_evidence;
mod messengers;
mod output;
mod own_thread;
mod process;
mod program;
mod roles;
mod serve;
mod settings;
mod start;
mod stores;
mod traces;

pub use ciranda_input::{Body, Checks, Empty, limits};
pub use ciranda_kernel::{
    Aggregate, CommandRoute, Deadline, Declaration, Fold, Position, Recorded, Scope, Service,
    Streams, Timestamp, Unreadable, Upcaster, json_snapshots,
};
pub use ciranda_runtime::{Effect, EffectContext, Failure};
pub use ciranda_views::View;
/// Derive its `JsonSchema` on declared events, bodies and answers. The derive needs the name
/// `schemars` in scope, as `use ciranda::*` puts it.
pub use schemars;
/// Derive its `IntoStaticStr` and `VariantNames` on events, with `#[strum(crate = "ciranda::strum")]`.
pub use strum;

pub use crate::program::Program;

/// The shop's kinds of stream and their events, for [`Recorded`] events to be `read` as, and for a
/// [`Fold`] to name.
///
/// A later release may add types of event, and fields to them. So end each pattern with `..`, and
/// each `match` with `_`.
pub mod shop {
    pub use ciranda_domain::allocations::Allocation;
    pub use ciranda_domain::events::invoice::{Invoice, InvoiceEvent};
    pub use ciranda_domain::events::order::{
        Cancellation, Edit, Obstacle, Order, OrderEvent, Reason,
    };
    pub use ciranda_domain::events::payment::{
        Adjustment, Payment, PaymentEvent, Payout, RefundCause, RefundedShipping, RefundedUnits,
    };
    pub use ciranda_domain::events::reservation::{Reservation, ReservationEvent};
    pub use ciranda_domain::events::screening::{Screening, ScreeningEvent};
    pub use ciranda_domain::events::shipment::{Amendment, Shipment, ShipmentEvent};
    pub use ciranda_domain::events::stock::{Stock, StockEvent};
    pub use ciranda_domain::exported::{Refusal, terms};
    pub use ciranda_domain::location::Location;
    pub use ciranda_domain::past::{Imported, Past, PastStatus};
    pub use ciranda_domain::rules::Seller;
    pub use ciranda_domain::tax::{Rate, RateTotal, Taxed, Taxes};
    pub use ciranda_domain::terms::{Delivery, Line, Method, Terms, Units};
}

/// Given, when, then: tests of one service's decisions, with no log and no other service.
///
/// ```
/// # use ciranda::shop::{self, Order, Refusal};
/// # use ciranda::testing::{example, given};
/// # use ciranda::{Service, Streams};
/// # struct Totals;
/// # impl Service for Totals {
/// #     const NAME: &str = "totals";
/// #     type Command = ();
/// #     type Answer = i64;
/// #     type Refusal = Refusal;
/// #     fn decide(&self, id: &str, _: &(), streams: &mut Streams) -> Result<i64, Refusal> {
/// #         Ok(shop::terms(id, streams)?.total)
/// #     }
/// # }
/// let placed = example::<Order>("1001", "OrderCreated", r#"{"total": 2500}"#);
/// given(Totals, [placed]).when("1001", ()).answers(2500).then([]);
/// given(Totals, []).when("1001", ()).then_refused(Refusal::OrderNotFound);
/// ```
pub mod testing {
    pub use ciranda_domain::testing::example;
    pub use ciranda_kernel::testing::{Given, NOW, Outcome, TestEvent, event, given};
}
