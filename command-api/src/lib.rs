//! Turns each `POST` into a command for one service's desk. It never reads a view.

mod bodies;
mod call;
mod operations;
mod readiness;
mod routes;
mod shop;

use actix_web::web::Data;
use ciranda_domain::fraud::FraudService;
use ciranda_domain::inventory::InventoryService;
use ciranda_domain::order::OrderService;
use ciranda_domain::payment::PaymentService;
use ciranda_domain::shipping::ShippingService;
use ciranda_runtime::operations::Operations;
use ciranda_runtime::{Desk, Intake, Runtime};
use tokio::sync::Mutex;
use tokio::time::Instant;

pub use crate::routes::routes;

/// The desks that take commands from outside.
pub struct Desks {
    pub order: Desk<OrderService>,
    pub inventory: Desk<InventoryService>,
    pub fraud: Desk<FraudService>,
    pub payment: Desk<PaymentService>,
    pub shipping: Desk<ShippingService>,
}

pub struct CommandApi {
    runtime: Runtime,
    desks: Desks,
    operations: Desk<Operations>,
    intake: Intake,
    takes_cards: bool,
    /// When a write last showed that the log takes them.
    probed_at: Mutex<Option<Instant>>,
}

impl CommandApi {
    /// Without `takes_cards`, card orders are refused, so that a test token cannot buy real goods.
    pub fn new(runtime: &Runtime, desks: Desks, takes_cards: bool) -> Data<Self> {
        let (operations, intake) =
            (runtime.desk(Operations), Intake::new(runtime.reader().clone()));
        let (runtime, probed_at) = (runtime.clone(), Mutex::default());
        Data::new(Self { runtime, desks, operations, intake, takes_cards, probed_at })
    }
}
