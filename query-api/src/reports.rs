//! The reports over a period, and the register. Each is a list, or a CSV file if `Accept` asks.

mod csv;

use actix_web::{HttpRequest, HttpResponse};
use ciranda_domain::calendar::DAYS;
use ciranda_domain::tax::Rate;
use ciranda_kernel::Position;
use ciranda_views::invoices::{self, TaxTotal};
use ciranda_views::{Days, Needs, Set, ViewError, payments, sales};
use ciranda_web::{Problem, Reply, accepts};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use self::csv::{Amounts, Row};
use crate::paging::{Cursor, Listing};
use crate::params::{Label, Limit, Moment, Query, Timeout};
use crate::{Api, views_failed};

#[derive(Deserialize, JsonSchema)]
pub struct Params {
    /// The first day. A time stands for the shop's day that holds it.
    from: Option<Moment>,
    /// The last day, itself included.
    to: Option<Moment>,
    after: Option<Cursor>,
    limit: Option<Limit>,
    /// How CSV writes money: `minor` units, as JSON always does, or `decimal`, as in `19.25`.
    #[serde(default)]
    amounts: Amounts,
    /// Reads the frozen set of this name.
    view: Option<Label>,
    /// Waits until the views include this position.
    min_position: Option<Position>,
    #[serde(default)]
    timeout: Timeout,
}

/// A report's rows, each after the id that a cursor names it by.
type Rows<R> = Result<Vec<(String, R)>, ViewError>;

pub async fn sales(api: Api, request: HttpRequest, Query { params, .. }: Query<Params>) -> Reply {
    answer(&api, &request, params, sales::KIND, Set::sales).await
}

pub async fn payments(
    api: Api,
    request: HttpRequest,
    Query { params, .. }: Query<Params>,
) -> Reply {
    answer(&api, &request, params, payments::KIND, Set::payments).await
}

pub async fn register(
    api: Api,
    request: HttpRequest,
    Query { params, .. }: Query<Params>,
) -> Reply {
    answer(&api, &request, params, invoices::KIND, Set::register).await
}

pub async fn tax(api: Api, request: HttpRequest, Query { params, .. }: Query<Params>) -> Reply {
    answer(&api, &request, params, invoices::KIND, tax_rows).await
}

async fn tax_rows(set: &Set, days: &Days, after: Option<&str>, limit: usize) -> Rows<TaxTotal> {
    let after = after.map(|id| id.split_once(' ').unwrap_or((id, "")));
    let after = after.map(|(currency, rate)| (currency, rate.parse::<Rate>().ok()));
    let rows = set.tax(days).await?.into_iter();
    let later = rows.filter(|row| Some((&*row.currency, row.rate)) > after).take(limit);
    let id = |row: &TaxTotal| format!("{} {}", row.currency, csv::rate(row.rate));
    Ok(later.map(|row| (id(&row), row)).collect())
}

async fn answer<R: Row + Serialize + 'static>(
    api: &Api,
    request: &HttpRequest,
    Params { from, to, after, limit, amounts, view, min_position, timeout }: Params,
    projection: &'static str,
    read: impl AsyncFn(&Set, &Days, Option<&str>, usize) -> Rows<R> + 'static,
) -> Reply {
    let (zone, position) = (&api.settings.time_zone, min_position.unwrap_or_default());
    let needs = Needs { position, report: Some((projection, zone)), index: None };
    let set = api.set_meeting(&view, needs, timeout.deadline()).await?;
    let day = |moment: Option<Moment>, or| moment.map_or(or, |moment| moment.day(zone));
    let days = day(from, *DAYS.start())..=day(to, *DAYS.end());
    let api = api.clone();
    let read = async move |after: Option<&str>, limit| -> Result<_, Problem> {
        let rows = read(&set, &days, after, limit).await.map_err(views_failed)?;
        // A projector with another time zone may have just swapped in its own set.
        api.views.refresh().await.map_err(views_failed)?;
        let needs =
            Needs { position, report: Some((projection, &api.settings.time_zone)), index: None };
        api.set_meeting(&view, needs, Instant::now()).await?;
        Ok(rows)
    };
    let after = after.map(|Cursor(id)| id);
    if accepts(request, "text/csv") {
        let limit = limit.map_or(usize::MAX, |limit| limit.0);
        return csv::answer(read, after, limit, amounts).await;
    }
    let Limit(limit) = limit.unwrap_or_default();
    let rows = read(after.as_deref(), limit + 1).await?;
    let Listing { items, next } = Listing::cut(rows, limit, |(id, _)| Cursor(id.clone()));
    let items = items.into_iter().map(|(_, row)| row).collect();
    Ok(HttpResponse::Ok().json(Listing::<R, _> { items, next }))
}
