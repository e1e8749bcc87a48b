//! Answers each `GET` from the views or from the log. It holds no writer, so it cannot append.

mod console;
mod customers;
mod documents;
mod events;
mod freshness;
mod invoice;
mod live;
mod me;
mod metrics;
mod movements;
mod operations;
mod orders;
mod paging;
mod params;
mod personal;
mod reports;
mod routes;
mod search;
mod status;
mod stock;

use std::sync::Arc;

use actix_web::web::Data;
use ciranda_domain::calendar::TimeZone;
use ciranda_domain::location::Locations;
use ciranda_domain::rules::Seller;
use ciranda_kernel::Unreadable;
use ciranda_log::Reader;
use ciranda_views::{ViewError, Views};
use ciranda_web::{Problem, Scope};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

pub use crate::params::Moment;
pub use crate::routes::{routes, view_route};
pub use crate::status::views_finding;

pub struct QueryApi {
    reader: Reader,
    views: Views,
    settings: Settings,
    followers: Arc<Semaphore>,
    heartbeats: Mutex<status::Heartbeats>,
}

pub struct Settings {
    /// The subscribers that `status` waits for even if they have never run.
    pub subscribers: Vec<String>,
    /// The one among them whose position is that of the views.
    pub projector: &'static str,
    /// For the documents that release 0.1.0 issued, which hold none.
    pub seller: Arc<Seller>,
    pub time_zone: TimeZone,
    pub locations: Locations,
    /// Each route of both APIs, by its name, with the scopes besides `admin` that may call it.
    pub permissions: Vec<(&'static str, &'static [Scope])>,
    /// Ends long waits and live feeds, so that they do not hold up a stop.
    pub stopping: CancellationToken,
}

impl QueryApi {
    pub fn new(reader: Reader, views: Views, settings: Settings) -> Data<Self> {
        let api = Arc::new(Self {
            reader,
            views,
            settings,
            followers: Arc::new(Semaphore::new(live::FOLLOWERS_MAX)),
            heartbeats: Mutex::default(),
        });
        tokio::spawn(status::listen_for_heartbeats(Arc::downgrade(&api)));
        api.into()
    }
}

type Api = Data<QueryApi>;

fn unreadable(error: Unreadable) -> Problem {
    Problem::broken("unreadable_event", error)
}

fn views_failed(error: ViewError) -> Problem {
    Problem::unavailable("views_unavailable", error)
}

fn no_such_order() -> Problem {
    let refusal = ciranda_domain::services::order::Refusal::OrderNotFound;
    Problem::not_found((&refusal).into(), refusal)
}
