//! What can be done to an order now, and what it would do. Both are found by running the services'
//! own deciders without appending, so no rule is written a second time here or in a client.

mod action;
mod deciders;
mod offers;
mod preview;

use actix_web::web::Data;
use ciranda_domain::events::private::Private;
use ciranda_domain::location::Locations;
use ciranda_domain::rules::Rules;
use ciranda_domain::services::order::Refusal;
use ciranda_kernel::{Aggregate, Recorded, StreamName};
use ciranda_log::Reader;
use ciranda_runtime::{DryRun, LoadError};
use ciranda_views::orders::OrderView;
use ciranda_web::{Parameter, Problem};

use crate::deciders::Deciders;
pub use crate::offers::route as offers_route;
pub use crate::preview::route as preview_route;

const ORDER: Parameter = Parameter { name: "id", description: "The order.", example: "536365" };

/// The routes need it among the application's data.
pub struct ActionsApi {
    reader: Reader,
    deciders: Deciders,
    locations: Locations,
}

impl ActionsApi {
    pub fn new(reader: Reader, rules: &Rules) -> Data<Self> {
        Data::new(Self {
            reader,
            deciders: Deciders::new(rules),
            locations: rules.locations.clone(),
        })
    }

    /// Reads all of an order's streams at one moment.
    async fn read(&self, id: &str) -> Result<(DryRun<'_>, OrderView), Problem> {
        let mut streams = self.reader.catalog().streams_of_order(id);
        streams.push(StreamName::new(Private::CATEGORY, id));
        let dry_run = DryRun::over(&self.reader, streams).await?;
        let order = fold(None, &dry_run.events)?;
        Ok((dry_run, order))
    }
}

fn fold(order: Option<OrderView>, events: &[Recorded]) -> Result<OrderView, Problem> {
    let absent = || Problem::not_found((&Refusal::OrderNotFound).into(), Refusal::OrderNotFound);
    OrderView::fold(order, events).map_err(|error| problem_of(error.into()))?.ok_or_else(absent)
}

fn problem_of(error: LoadError) -> Problem {
    match error {
        LoadError::Store(error) => error.into(),
        LoadError::Unreadable(error) => Problem::broken("unreadable_event", error),
    }
}
