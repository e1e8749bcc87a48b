//! A SKU's ledger, which is its stream read backwards.

use actix_web::HttpResponse;
use ciranda_domain::events::stock::{Level, Movement, Stock, StockEvent};
use ciranda_domain::location::Location;
use ciranda_kernel::{Aggregate, Position, Recorded, SmolStr, StreamName, Timestamp};
use ciranda_web::Reply;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::paging::Listing;
use crate::params::{Label, Limit, Moment, Query, Timeout};
use crate::stock::no_such_sku;
use crate::{Api, unreadable};

#[derive(Deserialize, JsonSchema)]
pub struct Params {
    /// The previous page's `next`.
    after: Option<u64>,
    #[serde(default)]
    limit: Limit,
    /// Starts from this position. The commit that holds it counts whole.
    at: Option<Position>,
    /// Starts from this RFC 3339 time, or the end of this day.
    as_of: Option<Moment>,
    /// Starts from where the set of this name is frozen.
    view: Option<Label>,
    /// Waits until the log holds this position.
    min_position: Option<Position>,
    #[serde(default)]
    timeout: Timeout,
}

/// One line of a SKU's ledger, with the balances that it left.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "StockMovement", extend("examples" = [{
    "type": "UnitsHeld", "quantity": 6, "location": "main", "to": null, "order_id": "536365",
    "actor": "inventory", "reason": null, "as_of": null, "on_hand": 100, "reserved": 6,
    "locations": [{"location": "main", "on_hand": 100, "reserved": 6}], "expected": 0, "backordered": 0,
    "version": 2, "position": 44, "recorded_at": "2010-12-01T08:26:01Z"
}]))]
pub struct Entry {
    /// The type of its event.
    r#type: SmolStr,
    quantity: i64,
    /// Null if it is about units that are expected or backordered.
    location: Option<Location>,
    /// The other end of a move or a reroute.
    to: Option<Location>,
    order_id: Option<SmolStr>,
    actor: SmolStr,
    reason: Option<String>,
    /// When it happened, if it was recorded later.
    as_of: Option<Timestamp>,
    /// Of all locations together, as `reserved` is.
    on_hand: i64,
    reserved: i64,
    /// The balances at `location` and at `to`.
    locations: Vec<Level>,
    expected: i64,
    backordered: i64,
    version: u64,
    position: Position,
    recorded_at: Timestamp,
}

impl Entry {
    fn new(recorded: &Recorded, event: &StockEvent) -> Self {
        let Movement {
            quantity, to, reason, as_of, on_hand, reserved, expected, backordered, ..
        } = event.movement().clone();
        let locations = event.movement().levels().take(event.changes().count()).collect();
        Self {
            r#type: recorded.kind.clone(),
            location: event.changes().next().map(|change| change.location),
            order_id: recorded.origin.order_id.clone(),
            actor: recorded.origin.actor.clone(),
            version: recorded.version,
            position: recorded.position,
            recorded_at: recorded.recorded_at,
            quantity,
            to,
            reason,
            as_of,
            on_hand,
            reserved,
            locations,
            expected,
            backordered,
        }
    }
}

pub async fn list(api: Api, Query { id, params }: Query<Params>) -> Reply {
    api.await_log(params.min_position, params.timeout).await?;
    let position = match (api.past(params.at, params.as_of, &params.view).await?, &params.view) {
        (Some(past), _) => past,
        (None, Some(Label(name))) => api.frozen(name).await?.position,
        (None, None) => Position(u64::MAX),
    };
    let stream = StreamName::new(Stock::CATEGORY, &id);
    let last = api.reader.last_event_at(&stream, position).await?.ok_or_else(no_such_sku)?;
    let from = last.version.min(params.after.unwrap_or(u64::MAX).saturating_sub(1));
    let mut items = Vec::new();
    for recorded in api.reader.read_back(&stream, from, params.limit.0 as u64 + 1).await? {
        let event = recorded.read::<Stock>().map_err(unreadable)?;
        items.extend(event.map(|event| Entry::new(&recorded, event)));
    }
    Ok(HttpResponse::Ok().json(Listing::cut(items, params.limit.0, |entry| entry.version)))
}
