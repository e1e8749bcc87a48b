use actix_web::{HttpRequest, HttpResponse};
use ciranda_kernel::Position;
use ciranda_views::sales::Sales;
use ciranda_web::{Problem, Reply, accepts};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::paging::{Cursor, Listing, key_of};
use crate::params::{Label, Limit, Moment, Query, Timeout};
use crate::{Api, views_failed};

/// CSV has no cursor, so it takes the whole range: a century in twenty currencies.
const CSV_ROWS_MAX: usize = 750_000;

#[derive(Deserialize, JsonSchema)]
pub struct Params {
    /// The first day.
    from: Option<Moment>,
    /// The last day, itself included.
    to: Option<Moment>,
    after: Option<Cursor>,
    limit: Option<Limit>,
    /// Reads the frozen set of this name.
    view: Option<Label>,
    /// Waits until the views include this position.
    min_position: Option<Position>,
    #[serde(default)]
    timeout: Timeout,
}

pub async fn report(api: Api, request: HttpRequest, Query { params, .. }: Query<Params>) -> Reply {
    let set = api.set(&params.view, params.min_position, params.timeout.deadline()).await?;
    let as_csv = accepts(&request, "text/csv");
    let Limit(limit) =
        params.limit.unwrap_or(if as_csv { Limit(CSV_ROWS_MAX) } else { Limit::default() });
    let [from, to] =
        [params.from, params.to].map(|moment| moment.map(|moment| moment.start.date_naive()));
    let rows = set.sales(from, to, key_of(&params.after), limit + 1).await.map_err(views_failed)?;
    let page = Listing::cut(rows, limit, |row| Cursor(row.id()));
    if !as_csv {
        return Ok(HttpResponse::Ok().json(page));
    }
    let csv = to_csv(&page.items).map_err(|error| Problem::broken("internal", error))?;
    Ok(HttpResponse::Ok().content_type("text/csv; charset=utf-8").body(csv))
}

/// Every cell is a date, a currency's code or a count, so none can be taken for a formula.
fn to_csv(rows: &[Sales]) -> csv::Result<Vec<u8>> {
    let mut csv = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
    csv.write_record(["day", "currency", "orders", "cancelled", "paid", "refunded"])?;
    rows.iter().try_for_each(|row| csv.serialize(row))?;
    csv.into_inner().map_err(|error| error.into_error().into())
}
