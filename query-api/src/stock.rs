use actix_web::HttpResponse;
use ciranda_domain::events::stock::Stock;
use ciranda_domain::levels::{FULL_LIST_EVERY, Levels};
use ciranda_kernel::{Aggregate, Position, StreamName};
use ciranda_views::stock::{Filter, StockView};
use ciranda_web::{Problem, Reply};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::paging::{Cursor, Listing, key_of};
use crate::params::{Label, Limit, Moment, Query, Timeout};
use crate::{Api, unreadable, views_failed};

#[derive(Deserialize, JsonSchema)]
pub struct One {
    /// Answers as of this position. The commit that holds it counts whole.
    at: Option<Position>,
    /// Answers as of this RFC 3339 time, or the end of this day.
    as_of: Option<Moment>,
    /// Reads the frozen set of this name.
    view: Option<Label>,
    /// Waits until the views include this position.
    min_position: Option<Position>,
    #[serde(default)]
    timeout: Timeout,
}

#[derive(Deserialize, JsonSchema)]
pub struct Many {
    /// Only SKUs that start with this, whatever its case.
    prefix: Option<Label>,
    /// Only SKUs of which fewer than this are available.
    available_below: Option<i64>,
    /// Only SKUs with units that are backordered, or with none.
    backordered: Option<bool>,
    after: Option<Cursor>,
    #[serde(default)]
    limit: Limit,
    /// Reads the frozen set of this name.
    view: Option<Label>,
    /// Waits until the views include this position.
    min_position: Option<Position>,
    #[serde(default)]
    timeout: Timeout,
}

pub fn no_such_sku() -> Problem {
    Problem::not_found("sku_not_found", "this SKU had not been received, counted or expected")
}

pub async fn one(api: Api, Query { id, params }: Query<One>) -> Reply {
    if let Some(position) = api.past(params.at, params.as_of, &params.view).await? {
        let stream = StreamName::new(Stock::CATEGORY, &id);
        let last = api.reader.last_event_at(&stream, position).await?.ok_or_else(no_such_sku)?;
        let latest = api.reader.read_back(&stream, last.version, FULL_LIST_EVERY).await?;
        let levels = Levels::after(&latest).map_err(unreadable)?;
        return Ok(HttpResponse::Ok().json(StockView::new(id, &levels, last.position)));
    }
    let set = api.set(&params.view, params.min_position, params.timeout.deadline()).await?;
    Ok(HttpResponse::Ok()
        .json(set.stock(&id).await.map_err(views_failed)?.ok_or_else(no_such_sku)?))
}

pub async fn list(api: Api, Query { params, .. }: Query<Many>) -> Reply {
    let Many { prefix, available_below, backordered, after, limit, view, min_position, timeout } =
        params;
    let filter = Filter { prefix: prefix.map(|label| label.0), available_below, backordered };
    let set = api.set_with(filter.index(), &view, min_position, timeout.deadline()).await?;
    let (items, last) = set.skus(&filter, key_of(&after), limit.0).await.map_err(views_failed)?;
    Ok(HttpResponse::Ok().json(Listing { items, next: last.map(Cursor) }))
}
