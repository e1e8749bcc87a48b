//! Answers each `GET` from the views or from the log. It holds no writer, so it cannot append.

mod events;
mod freshness;
mod invoice;
mod live;
mod operations;
mod orders;
mod paging;
mod params;
mod sales;
mod stock;

use std::sync::Arc;

use actix_web::web::{self, Data, ServiceConfig};
use ciranda_kernel::Unreadable;
use ciranda_log::Reader;
use ciranda_views::{ViewError, Views};
use ciranda_web::Problem;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

pub use crate::invoice::Seller;

pub struct QueryApi {
    reader: Reader,
    views: Views,
    settings: Settings,
    followers: Arc<Semaphore>,
}

pub struct Settings {
    /// The subscribers that `status` waits for even if they have never run.
    pub subscribers: Vec<String>,
    /// The one among them whose position is that of the views.
    pub projector: &'static str,
    /// The categories of any added services that keep a stream for each order.
    pub order_categories: Vec<&'static str>,
    pub seller: Seller,
    /// Ends long waits and live feeds, so that they do not hold up a stop.
    pub stopping: CancellationToken,
}

impl QueryApi {
    pub fn new(reader: Reader, views: Views, settings: Settings) -> Data<Self> {
        Data::new(Self {
            reader,
            views,
            settings,
            followers: Arc::new(Semaphore::new(live::FOLLOWERS_MAX)),
        })
    }
}

type Api = Data<QueryApi>;

pub fn routes(config: &mut ServiceConfig, api: Api) {
    config
        .app_data(api)
        .route("/v1/orders/{id}", web::get().to(orders::one))
        .route("/v1/orders", web::get().to(orders::list))
        .route("/v1/orders/{id}/history", web::get().to(events::history))
        .route("/v1/orders/{id}/contact", web::get().to(orders::contact))
        .route("/v1/orders/{id}/invoice", web::get().to(invoice::show))
        .route("/v1/stock", web::get().to(stock::list))
        .route("/v1/stock/{id}", web::get().to(stock::one))
        .route("/v1/streams/{id}", web::get().to(events::stream))
        .route("/v1/events", web::get().to(events::log))
        .route("/v1/reports/sales", web::get().to(sales::report))
        .route("/v1/rebuilds/{id}", web::get().to(operations::rebuild))
        .route("/v1/views", web::get().to(operations::frozen_sets))
        .route("/v1/dead-letters", web::get().to(operations::dead_letters))
        .route("/v1/status", web::get().to(operations::status));
}

fn unreadable(error: Unreadable) -> Problem {
    Problem::broken("unreadable_event", error)
}

fn views_failed(error: ViewError) -> Problem {
    Problem::unavailable("views_unavailable", error)
}

fn no_such_order() -> Problem {
    let refusal = ciranda_domain::Refusal::OrderNotFound;
    Problem::not_found(refusal.code(), refusal)
}
