use std::pin::pin;
use std::time::Duration;

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use actix_web::http::header::{CacheControl, CacheDirective};
use ciranda_domain::events::order::Order;
use ciranda_domain::events::private::{Billing, Contact, Private};
use ciranda_kernel::{EventRef, Position, Recorded, StreamName, Timestamp};
use ciranda_runtime::{LoadError, load};
use ciranda_views::Set;
use ciranda_views::orders::{Filter, OrderView, Sort, Status, Wait, signal};
use ciranda_web::{Problem, Reply};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::paging::{Listing, verbatim};
use crate::params::{Age, Label, Limit, Moment, NoParams, Query, Timeout};
use crate::{Api, QueryApi, no_such_order, unreadable, views_failed};

/// How long an order is waited for before the log is asked whether it exists.
const EXISTENCE_CHECK_DELAY: Duration = Duration::from_millis(250);

#[derive(Deserialize, JsonSchema)]
pub struct One {
    /// Waits for this status or a later one, and on time-out answers with what there is.
    until: Option<Status>,
    /// With `until`, also answers as soon as the order waits for `buyer`.
    #[serde(default)]
    or_buyer: bool,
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
    /// Only orders in this status.
    status: Option<Status>,
    /// Only orders that wait for this.
    waiting_for: Option<Wait>,
    /// Only orders on which money is owed to the buyer, or is not.
    owed: Option<bool>,
    /// Only orders whose `due` is above zero, or is not.
    unpaid: Option<bool>,
    /// Only orders that are unpaid and past their `due_at`, or are not.
    overdue: Option<bool>,
    /// Only orders with a line that is backordered, or with none.
    backordered: Option<bool>,
    /// Only this customer's orders.
    customer_id: Option<Label>,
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

/// An order's personal data.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Contact")]
pub struct Personal {
    #[serde(flatten)]
    contact: Contact,
    #[serde(skip_serializing_if = "Option::is_none")]
    billing: Option<Billing>,
}

pub async fn one(api: Api, Query { id, params }: Query<One>) -> Reply {
    if let Some(position) = api.past(params.at, params.as_of, &params.view).await? {
        let history = api.own_events(&id).await?;
        let order =
            OrderView::fold(None, history.iter().take_while(|event| event.position <= position));
        return Ok(HttpResponse::Ok().json(order.map_err(unreadable)?.ok_or_else(no_such_order)?));
    }
    let deadline = params.timeout.deadline();
    let set = api.set(&params.view, params.min_position, deadline).await?;
    let order = match params.view {
        Some(_) => set.order(&id).await.map_err(views_failed)?.ok_or_else(no_such_order)?,
        None => await_order(&api, &set, &id, params.until, params.or_buyer, deadline).await?,
    };
    Ok(verbatim(order))
}

/// Waits for an order that is in the log to be projected, and then for its status.
async fn await_order(
    api: &Api,
    set: &Set,
    id: &str,
    until: Option<Status>,
    or_buyer: bool,
    deadline: Instant,
) -> Result<String, Problem> {
    #[derive(Deserialize)]
    struct Stage {
        status: Status,
        waiting_for: Option<Wait>,
    }
    let check_at = deadline.min(Instant::now() + EXISTENCE_CHECK_DELAY);
    let (mut exists, mut waiting) = (false, true);
    loop {
        // Listening starts before looking, so that a change between the two is not missed.
        let mut moved = pin!(api.views.moved(signal(id, until.unwrap_or(Status::Pending))));
        match set.order(id).await.map_err(views_failed)? {
            Some(order) => {
                let short = |until| {
                    serde_json::from_str::<Stage>(&order).is_ok_and(|now| {
                        now.status < until && !(or_buyer && now.waiting_for == Some(Wait::Buyer))
                    })
                };
                if !waiting || !until.is_some_and(short) {
                    return Ok(order);
                }
            }
            None if !waiting => {
                return Err(Problem::unavailable(
                    "view_behind",
                    "the order is placed, and not yet in the views",
                ));
            }
            None if !exists => {
                // Whoever waits for a status has nearly always just placed the order.
                if until.is_some()
                    && Instant::now() < check_at
                    && api.in_time(check_at, moved.as_mut()).await
                {
                    continue;
                }
                api.require_order(id).await?;
                exists = true;
            }
            None => {}
        }
        waiting = api.in_time(deadline, moved).await;
    }
}

pub async fn list(api: Api, Query { params, .. }: Query<Many>) -> Reply {
    let ago = |Age(age)| chrono::Utc::now().checked_sub_signed(age).unwrap_or(Timestamp::MIN_UTC);
    let filter = Filter {
        status: params.status,
        waiting_for: params.waiting_for,
        owed: params.owed,
        unpaid: params.unpaid,
        backordered: params.backordered,
        overdue: params.overdue.map(|overdue| (overdue, chrono::Utc::now())),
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
    let deadline = params.timeout.deadline();
    let set = api.set_with(filter.index(), &params.view, params.min_position, deadline).await?;
    let found = set.orders(&filter, params.after, params.limit.0).await.map_err(views_failed)?;
    Listing { items: found.orders, next: found.next }.verbatim()
}

pub async fn contact(api: Api, Query { id, .. }: Query<NoParams>) -> Reply {
    api.require_order(&id).await?;
    let private = api.private(&id).await?;
    if private.erased {
        let refusal = ciranda_domain::services::order::Refusal::ContactErased;
        return Err(Problem::new(StatusCode::GONE, (&refusal).into(), refusal));
    }
    let (contact, billing) = (private.contact.clone(), private.billing().cloned());
    if contact.is_none() && billing.is_none() {
        return Err(Problem::not_found("contact_not_found", "the order has no contact"));
    }
    let contact = Personal { contact: contact.unwrap_or_default(), billing };
    Ok(HttpResponse::Ok().insert_header(CacheControl(vec![CacheDirective::NoStore])).json(contact))
}

impl QueryApi {
    /// The events of each service's stream for one order, in log order.
    pub(crate) async fn own_events(&self, id: &str) -> Result<Vec<Recorded>, Problem> {
        let per_order = self.reader.catalog().streams.iter().filter(|stream| stream.is_per_order);
        let streams: Vec<_> =
            per_order.map(|stream| StreamName::new(stream.category, id)).collect();
        let events = self.reader.read_merged(&streams).await?;
        if events.is_empty() { Err(no_such_order()) } else { Ok(events) }
    }

    pub(crate) async fn private(&self, id: &str) -> Result<std::sync::Arc<Private>, Problem> {
        load(&self.reader, id).await.map_err(|error| match error {
            LoadError::Store(error) => error.into(),
            LoadError::Unreadable(error) => unreadable(error),
        })
    }

    pub(crate) async fn is_placed(&self, id: &str) -> Result<bool, Problem> {
        Ok(self.reader.read_event(&EventRef::new::<Order>(id, 1)).await?.is_some())
    }

    async fn require_order(&self, id: &str) -> Result<(), Problem> {
        self.is_placed(id).await?.then_some(()).ok_or_else(no_such_order)
    }
}
