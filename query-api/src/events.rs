//! Events as they are in the log: one order's, one stream's, or all.

mod types;

use std::sync::Arc;

use actix_web::{HttpRequest, HttpResponse};
use ciranda_domain::events::stock::Stock;
use ciranda_kernel::{Aggregate, Position, Recorded, StreamName};
use ciranda_web::{EVENT_STREAM, Problem, Reply, accepts};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::paging::Listing;
use crate::params::{Label, Limit, Query, Timeout};
use crate::{Api, QueryApi, live, unreadable};

pub const PAGE_EVENTS: usize = 1_024;
/// A page that has looked at this many events, or holds this much, ends early with a cursor.
const SCANNED_MAX: usize = 250_000;
const PAGE_BYTES_MAX: usize = 16 << 20;

#[derive(Deserialize, JsonSchema)]
pub struct Paging {
    /// A position; for a stream, a version.
    #[serde(default)]
    after: u64,
    #[serde(default)]
    limit: Limit,
    /// Waits until the log holds this position.
    min_position: Option<Position>,
    #[serde(default)]
    timeout: Timeout,
}

#[derive(Deserialize, JsonSchema)]
pub struct LogParams {
    /// A position; 0 is the start.
    #[serde(default)]
    after: Position,
    #[serde(default)]
    limit: Limit,
    /// Only events of this type. One that does not exist is refused.
    r#type: Option<Label>,
    /// Only the events of this order's history.
    order_id: Option<Label>,
}

/// Which events are wanted.
#[derive(Default)]
pub struct Selection {
    pub kind: Option<Label>,
    pub order_id: Option<Label>,
}

impl Selection {
    pub fn admits(&self, event: &Recorded) -> bool {
        let of_order = |Label(id): &Label| {
            event.origin.order_id.as_deref() == Some(id)
                && event.stream.category() != Stock::CATEGORY
        };
        event.stream.is_public()
            && self.kind.as_ref().is_none_or(|Label(kind)| event.kind == *kind)
            && self.order_id.as_ref().is_none_or(of_order)
    }
}

pub async fn history(api: Api, request: HttpRequest, Query { id, params }: Query<Paging>) -> Reply {
    api.await_log(params.min_position, params.timeout).await?;
    let selection = Selection { kind: None, order_id: Some(Label(id)) };
    select(api, &request, selection, Position(params.after), params.limit).await
}

pub async fn log(api: Api, request: HttpRequest, Query { params, .. }: Query<LogParams>) -> Reply {
    if let Some(Label(kind)) = &params.r#type {
        types::require(&api.reader, kind).await?;
    }
    let selection = Selection { kind: params.r#type, order_id: params.order_id };
    select(api, &request, selection, params.after, params.limit).await
}

pub async fn stream(api: Api, Query { id, params }: Query<Paging>) -> Reply {
    api.await_log(params.min_position, params.timeout).await?;
    let (stream, Limit(limit)) = (StreamName::from(id.as_str()), params.limit);
    if !stream.is_public() || api.reader.read_stream(&stream, 0, 1).await?.is_empty() {
        return Err(Problem::not_found("stream_not_found", "there is no such stream"));
    }
    let events = api.reader.read_stream(&stream, params.after, limit + 1).await?;
    publish(Listing::cut(events.into_iter().map(Arc::new).collect(), limit, |event| event.version))
}

async fn select(
    api: Api,
    request: &HttpRequest,
    selection: Selection,
    after: Position,
    Limit(limit): Limit,
) -> Reply {
    if accepts(request, EVENT_STREAM) {
        return live::follow(api, request, selection, after).await;
    }
    let (mut events, mut scanned, mut bytes, mut through) = (Vec::new(), 0, 0, after);
    if let Some(Label(id)) = &selection.order_id {
        events = api.history(id).await?;
        events.retain(|event| event.position > after && selection.admits(event));
    }
    while selection.order_id.is_none() && events.len() <= limit {
        if scanned > SCANNED_MAX || bytes > PAGE_BYTES_MAX {
            return publish(Listing { items: events, next: Some(through.0) });
        }
        let page = api.reader.read_after(through, PAGE_EVENTS).await?;
        if page.through == through {
            break;
        }
        (through, scanned) = (page.through, scanned + page.events.len());
        for event in page.events.into_iter().filter(|event| selection.admits(event)) {
            bytes += event.data.as_str().len();
            events.push(event);
        }
    }
    publish(Listing::cut(events, limit, |event| event.position.0))
}

fn publish(page: Listing<Arc<Recorded>, u64>) -> Reply {
    let items = page.items.iter().map(|event| event.published()).collect::<Result<_, _>>();
    Ok(HttpResponse::Ok().json(Listing { items: items.map_err(unreadable)?, next: page.next }))
}

impl QueryApi {
    /// An order's events from every service, in log order, without the per-SKU ones.
    pub(crate) async fn history(&self, id: &str) -> Result<Vec<Arc<Recorded>>, Problem> {
        let mut events = self.own_events(id).await?;
        for index in 0..events.len() {
            for companion in &self.reader.catalog().companions {
                if let Some(at) = companion(&events[index]).map_err(unreadable)? {
                    events.extend(self.reader.read_event(&at).await?);
                }
            }
        }
        events.sort_by_key(|event| event.position);
        Ok(events.into_iter().map(Arc::new).collect())
    }

    pub(crate) async fn await_log(
        &self,
        min_position: Option<Position>,
        timeout: Timeout,
    ) -> Result<(), Problem> {
        let Some(Position(wanted @ 1..)) = min_position else { return Ok(()) };
        self.reader.head().await?;
        let reached =
            self.in_time(timeout.deadline(), self.reader.wait_past(Position(wanted - 1))).await;
        reached
            .then_some(())
            .ok_or_else(|| Problem::unavailable("view_behind", "the log has not got that far yet"))
    }
}
