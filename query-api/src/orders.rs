//! One order's view: now, once it has reached a status, or as it once was.

use std::pin::pin;
use std::time::Duration;

use actix_web::HttpResponse;
use ciranda_domain::events::order::Order;
use ciranda_kernel::{EventRef, Position, Recorded};
use ciranda_views::Set;
use ciranda_views::orders::{OrderView, Status, Wait, signal};
use ciranda_web::{Problem, Reply};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::Instant;

use crate::paging::verbatim;
use crate::params::{Label, Moment, Query, Timeout};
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

impl QueryApi {
    /// The events of each service's stream for one order, in log order.
    pub(crate) async fn own_events(&self, id: &str) -> Result<Vec<Recorded>, Problem> {
        let events = self.reader.read_merged(&self.reader.catalog().streams_of_order(id)).await?;
        if events.is_empty() { Err(no_such_order()) } else { Ok(events) }
    }

    pub(crate) async fn is_placed(&self, id: &str) -> Result<bool, Problem> {
        Ok(self.reader.read_event(&EventRef::new::<Order>(id, 1)).await?.is_some())
    }

    pub(crate) async fn require_order(&self, id: &str) -> Result<(), Problem> {
        self.is_placed(id).await?.then_some(()).ok_or_else(no_such_order)
    }
}
