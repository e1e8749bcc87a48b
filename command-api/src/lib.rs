//! Turns each `POST` into a command for one service. It never reads a view.

mod call;
mod count;
mod customers;
mod declared;
mod import;
pub mod ledger;
mod operations;
mod place;
mod readiness;

use actix_web::web::Data;
use ciranda_domain::rules::Rules;
use ciranda_runtime::operations::Operations;
use ciranda_runtime::{AdmissionControl, CommandHandler, CommandHandlers, Runtime};
use ciranda_web::Route;
use tokio::sync::Mutex;
use tokio::time::Instant;

pub use crate::call::refusal_problem;
pub use crate::customers::CustomerOrders;
pub use crate::declared::routes_of;
pub use crate::place::{PLACE_SCOPES, require_may_place};

pub struct CommandApi {
    runtime: Runtime,
    handlers: CommandHandlers,
    operations: CommandHandler<Operations>,
    receipts: CommandHandler<customers::Receipts>,
    customer_orders: Box<dyn CustomerOrders>,
    admission: AdmissionControl,
    rules: Rules,
    /// When a write last showed that the log takes them.
    probed_at: Mutex<Option<Instant>>,
}

type Api = Data<CommandApi>;

impl CommandApi {
    pub fn new(
        runtime: &Runtime,
        handlers: CommandHandlers,
        rules: Rules,
        customer_orders: Box<dyn CustomerOrders>,
    ) -> Data<Self> {
        let operations = runtime.command_handler(Operations);
        let receipts = runtime.command_handler(customers::Receipts);
        let admission = AdmissionControl::new(runtime.reader().clone());
        let (runtime, probed_at) = (runtime.clone(), Mutex::default());
        Data::new(Self {
            runtime,
            handlers,
            operations,
            receipts,
            customer_orders,
            admission,
            rules,
            probed_at,
        })
    }
}

/// The routes that no service declares. Like those, they need a [`CommandApi`] among the
/// application's data.
pub fn routes() -> Vec<Route> {
    [place::route(), import::route(), count::route(), customers::route()]
        .into_iter()
        .chain(operations::routes())
        .collect()
}
