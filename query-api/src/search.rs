//! Searching the orders.

use actix_web::HttpResponse;
use chrono::Utc;
use ciranda_domain::events::private::Private;
use ciranda_kernel::{Position, Timestamp};
use ciranda_runtime::load_each;
use ciranda_views::emails::{self, DigestKey};
use ciranda_views::orders::{Address, Filter, OrderView, Sort, Status, Totals, Wait};
use ciranda_web::{Caller, Problem, Reply};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::time::Instant;

use crate::paging::raw;
use crate::params::{Age, Email, Label, Limit, Moment, Query, Timeout};
use crate::routes::{CONTACTS, ORDERS};
use crate::{Api, QueryApi, unreadable, views_failed};

#[derive(Deserialize, JsonSchema)]
pub struct Many {
    /// Only orders in this status.
    status: Option<Status>,
    /// Only orders that wait for this.
    waiting_for: Option<Wait>,
    /// Only orders on which money is owed to the buyer, or is not.
    owed: Option<bool>,
    /// Only orders of which something has been refunded, or nothing has.
    refunded: Option<bool>,
    /// Only orders with money that stands charged back, or with none.
    disputed: Option<bool>,
    /// Only orders whose `due` is above zero, or is not.
    unpaid: Option<bool>,
    /// Only orders that are unpaid and past their `due_at`, or are not.
    overdue: Option<bool>,
    /// Only orders with a line that is backordered, or with none.
    backordered: Option<bool>,
    /// Only this customer's orders.
    customer_id: Option<Label>,
    /// Only orders whose contact has this address now, whatever its case. It needs a key that may
    /// read contacts.
    email: Option<Email>,
    /// Only orders with a line of this SKU.
    sku: Option<Label>,
    /// Only orders with a parcel of this tracking number.
    tracking: Option<Label>,
    /// Only orders that hold units at this location.
    location: Option<Label>,
    /// Only orders in this currency.
    currency: Option<Label>,
    /// Whether the last placed come first, as they do by default, or the first placed.
    #[serde(default)]
    sort: Sort,
    /// The earliest `ordered_at`.
    from: Option<Moment>,
    /// The latest `ordered_at`, itself included.
    to: Option<Moment>,
    /// Only orders that have waited at least this long for the same thing.
    stuck_for: Option<Age>,
    /// Also counts and sums all the orders that match. Not with `email`.
    #[serde(default)]
    totals: bool,
    /// The previous page's `next`.
    after: Option<u64>,
    #[serde(default)]
    limit: Limit,
    /// Reads the frozen set of this name.
    view: Option<Label>,
    /// Waits until the views include this position.
    min_position: Option<Position>,
    #[serde(default)]
    timeout: Timeout,
}

/// One page of a list.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "OrderPage")]
pub struct Page {
    #[schemars(with = "Vec<OrderView>")]
    items: Vec<Box<RawValue>>,
    /// Pass it as `after` for the next page. Null on the last.
    next: Option<u64>,
    /// Present if it was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    totals: Option<Totals>,
}

pub async fn list(api: Api, caller: Caller, Query { params, .. }: Query<Many>) -> Reply {
    if params.customer_id.is_none() {
        caller.require("a search without `customer_id`", ORDERS)?;
    }
    let (deadline, mut by_email) = (params.timeout.deadline(), None);
    if let Some(Email(email)) = &params.email {
        caller.require("a search by `email`", CONTACTS)?;
        if params.totals {
            return Err(Problem::invalid_field("totals", "cannot be sent with `email`"));
        }
        by_email = Some(api.address(email, params.min_position, deadline).await?);
    }
    // A frozen set's waits and debts are measured at its own moment.
    let now = match &params.view {
        Some(Label(name)) => api.frozen_at(&api.frozen(name).await?).await?,
        None => None,
    };
    let now = now.unwrap_or_else(Utc::now);
    let ago = |Age(age)| now.checked_sub_signed(age).unwrap_or(Timestamp::MIN_UTC);
    let filter = Filter {
        status: params.status,
        waiting_for: params.waiting_for,
        owed: params.owed,
        refunded: params.refunded,
        disputed: params.disputed,
        email: by_email.as_ref().map(|(address, _)| address.clone()),
        unpaid: params.unpaid,
        backordered: params.backordered,
        overdue: params.overdue.map(|overdue| (overdue, now)),
        customer_id: params.customer_id.map(|label| label.0),
        sku: params.sku.map(|label| label.0),
        tracking: params.tracking.map(|label| label.0),
        location: params.location.map(|label| label.0),
        currency: params.currency.map(|label| label.0.to_uppercase()),
        sort: params.sort,
        from: params.from.map(|moment| moment.start(&api.settings.time_zone)),
        to: params.to.map(|moment| moment.end(&api.settings.time_zone)),
        stuck_since: params.stuck_for.map(ago),
    };
    let set = api.set_with(filter.index(), &params.view, params.min_position, deadline).await?;
    let mut found =
        set.orders(&filter, params.after, params.limit.0).await.map_err(views_failed)?;
    if let Some((Address { digest, .. }, key)) = &by_email {
        found.orders = api.still_at(digest, key, found.orders).await?;
    }
    let totals =
        if params.totals { Some(set.totals(&filter).await.map_err(views_failed)?) } else { None };
    Ok(HttpResponse::Ok().json(Page { items: raw(found.orders)?, next: found.next, totals }))
}

impl QueryApi {
    async fn address(
        &self,
        email: &str,
        min_position: Option<Position>,
        deadline: Instant,
    ) -> Result<(Address, DigestKey), Problem> {
        let live = self.set_with(Some((emails::KIND, 1)), &None, min_position, deadline).await?;
        let first = self.reader.event_after(Position::START).await?;
        let key = DigestKey::new(first.map(|first| first.id).unwrap_or_default());
        Ok((Address { digest: key.digest(email), live }, key))
    }

    /// The orders whose contact in the log has that address. So an order is no longer found from
    /// the moment that it is erased, however far behind the views are.
    async fn still_at(
        &self,
        digest: &str,
        key: &DigestKey,
        orders: Vec<String>,
    ) -> Result<Vec<String>, Problem> {
        #[derive(Deserialize)]
        struct Id<'a> {
            id: &'a str,
        }
        let ids = orders.iter().map(|json| serde_json::from_str(json).map(|Id { id }| id));
        let ids: Vec<_> =
            ids.collect::<Result<_, _>>().map_err(|e| Problem::broken("views_damaged", e))?;
        let (contacts, mut kept) = (load_each::<Private>(&self.reader, &ids).await?, Vec::new());
        for (order, private) in orders.into_iter().zip(contacts) {
            let is_there =
                private.map_err(unreadable)?.email().is_some_and(|it| key.digest(it) == digest);
            kept.extend(is_there.then_some(order));
        }
        Ok(kept)
    }
}
