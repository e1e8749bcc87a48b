//! Turns each `POST` into a command for one service's desk. It never reads a view.

mod bodies;
mod call;
mod operations;
mod shop;

use actix_web::web::{self, Data, ServiceConfig};
use ciranda_domain::fraud::FraudService;
use ciranda_domain::inventory::InventoryService;
use ciranda_domain::order::OrderService;
use ciranda_domain::payment::PaymentService;
use ciranda_domain::shipping::ShippingService;
use ciranda_runtime::operations::Operations;
use ciranda_runtime::{Desk, Intake, Runtime};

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
}

impl CommandApi {
    /// Without `takes_cards`, card orders are refused, so that a test token cannot buy real goods.
    pub fn new(runtime: &Runtime, desks: Desks, takes_cards: bool) -> Data<Self> {
        let (operations, intake) =
            (runtime.desk(Operations), Intake::new(runtime.reader().clone()));
        Data::new(Self { runtime: runtime.clone(), desks, operations, intake, takes_cards })
    }
}

pub fn routes(config: &mut ServiceConfig, api: Data<CommandApi>) {
    config
        .app_data(api)
        .route("/v1/orders", web::post().to(shop::place))
        .route("/v1/stock/{id}/receive", web::post().to(shop::receive))
        .route("/v1/stock/{id}/count", web::post().to(shop::count))
        .route("/v1/orders/{id}/cancel", web::post().to(shop::cancel))
        .route("/v1/orders/{id}/contact", web::post().to(shop::change_contact))
        .route("/v1/orders/{id}/contact/erase", web::post().to(shop::erase_contact))
        .route("/v1/screenings/{id}/review", web::post().to(shop::review))
        .route("/v1/payments/{id}/confirm", web::post().to(shop::confirm))
        .route("/v1/payments/{id}/refund", web::post().to(shop::refund))
        .route("/v1/payments/{id}/settle", web::post().to(shop::settle))
        .route("/v1/shipments/{id}/dispatch", web::post().to(shop::dispatch))
        .route("/v1/shipments/{id}/deliver", web::post().to(shop::deliver))
        .route("/v1/shipments/{id}/fail", web::post().to(shop::fail))
        .route("/v1/shipments/{id}/return", web::post().to(shop::take_back))
        .route("/v1/rebuilds", web::post().to(operations::rebuild))
        .route("/v1/views/{id}/drop", web::post().to(operations::drop_view))
        .route("/v1/dead-letters/retry", web::post().to(operations::retry_all))
        .route("/v1/dead-letters/{id}/retry", web::post().to(operations::retry))
        .route("/v1/dead-letters/{id}/discard", web::post().to(operations::discard));
}
