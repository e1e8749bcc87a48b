use actix_web::HttpResponse;
use ciranda_domain::events::stock::Stock;
use ciranda_kernel::{Aggregate, Position, StreamName};
use ciranda_views::View;
use ciranda_views::stock::StockView;
use ciranda_web::{Problem, Reply};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::paging::{Cursor, Listing, key_of, verbatim};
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

pub async fn one(api: Api, Query { id, params }: Query<One>) -> Reply {
    let absent =
        || Problem::not_found("sku_not_found", "this SKU had not been received or counted");
    if let Some(position) = api.past(params.at, params.as_of, &params.view).await? {
        let last =
            api.reader.last_event_at(&StreamName::new(Stock::CATEGORY, &id), position).await?;
        let mut stock = StockView::default();
        stock.apply(&last.ok_or_else(absent)?).map_err(unreadable)?;
        return Ok(HttpResponse::Ok().json(stock));
    }
    let set = api.set(&params.view, params.min_position, params.timeout.deadline()).await?;
    set.get::<StockView>(&id).await.map_err(views_failed)?.map(verbatim).ok_or_else(absent)
}

pub async fn list(api: Api, Query { params, .. }: Query<Many>) -> Reply {
    let set = api.set(&params.view, params.min_position, params.timeout.deadline()).await?;
    let found = set
        .list::<StockView>(key_of(&params.after), params.limit.0 + 1)
        .await
        .map_err(views_failed)?;
    let Listing { items, next } =
        Listing::cut(found, params.limit.0, |(sku, _)| Cursor(sku.clone()));
    Listing { items: items.into_iter().map(|(_, json)| json).collect(), next }.verbatim()
}
