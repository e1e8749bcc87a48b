//! What an action would do: its command and the saga that follows, played out in memory.

use actix_web::web::Data;
use actix_web::{HttpRequest, HttpResponse};
use ciranda_command_api::require_may_place;
use ciranda_domain::revision;
use ciranda_input::Body;
use ciranda_kernel::Scope::{Fraud, Payments, Support, Warehouse};
use ciranda_kernel::{Origin, Position, Recorded, Streams};
use ciranda_views::orders::OrderView;
use ciranda_web::{Caller, Problem, Reply, Route};
use schemars::{JsonSchema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use uuid::Uuid;

use crate::action::Action;
use crate::{ActionsApi, ORDER, fold, problem_of};

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "PreviewRequest", extend("examples" = [{"action": "refund", "body": {"amount": 500}}]))]
struct Request {
    action: Action,
    /// What would be posted to the action's route.
    #[serde(default)]
    #[schemars(extend("additionalProperties" = {}))]
    body: Map<String, Value>,
}

impl Body for Request {}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "OrderPreview")]
struct Preview<'a> {
    /// The order's present revision, on which this rests.
    revision: u64,
    /// The public events of the order that would follow, up to the first that needs the gateway.
    events: Vec<Foreseen<'a>>,
    /// As it would then stand. For `replace`, this is the new order.
    order: OrderView,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "PreviewEvent")]
struct Foreseen<'a> {
    r#type: &'a str,
    #[schemars(with = "Map<String, Value>")]
    data: &'a RawValue,
}

pub fn route() -> Route {
    Route::post("/v1/orders/{id}/preview", preview)
        .without_effect(SchemaGenerator::subschema_for::<Request>)
        .about(ORDER)
        .allow(&[Warehouse, Support, Payments, Fraud])
        .named("previewAction", "See what an action would do, and record nothing")
        .answers::<Preview<'static>>()
}

async fn preview(api: Data<ActionsApi>, caller: Caller, request: HttpRequest) -> Reply {
    let (bytes, _memory) = ciranda_web::take_body(&request)?;
    let Request { action, body } = ciranda_input::parse_json(&bytes, None)?;
    let (decider, body) = (api.deciders.of(action), Value::Object(body));
    caller.require("this action", decider.scopes)?;
    if action == Action::Replace {
        require_may_place(&caller, &ciranda_input::parse_json(body.to_string().as_bytes(), None)?)?;
    }
    let (dry_run, before) = api.read(&ciranda_web::path_id(&request)?).await?;
    let play = |streams: &mut Streams| {
        let revision = revision::of(&before.id, streams);
        let id = decider.decide(&before.id, &body, streams)?;
        Ok::<_, Problem>((revision, follow(&api, &id, before.position, streams), id))
    };
    let (revision, events, id) =
        dry_run.run(chrono::Utc::now(), play).await.map_err(problem_of)??;
    let order = fold((id == before.id).then_some(before), &events)?;
    let mut foreseen = Vec::new();
    for event in &events {
        let data = serde_json::from_str(event.data.as_str());
        foreseen.push(Foreseen {
            r#type: &event.kind,
            data: data.map_err(|e| Problem::broken("internal", e))?,
        });
    }
    Ok(HttpResponse::Ok().json(Preview { revision, events: foreseen, order }))
}

/// Accepts the decision in hand, and then has every service react to each of the order's new events.
/// It ends as the saga does, because a reaction whose work is done appends nothing.
fn follow(api: &ActionsApi, id: &str, position: Position, streams: &mut Streams) -> Vec<Recorded> {
    let own_streams = api.reader.catalog().streams_of_order(id);
    let origin = Origin { order_id: Some(id.into()), ..Origin::default() };
    let accept = |streams: &mut Streams| {
        let (recorded_at, drafts) = (streams.now(), streams.accept().events.into_iter());
        let own = drafts.filter(|draft| own_streams.contains(&draft.at.stream));
        let record = |event| Recorded {
            position,
            recorded_at,
            commit: Uuid::nil(),
            ends_commit: true,
            event,
        };
        Vec::from_iter(own.map(|draft| record(draft.into_event(Uuid::nil(), &origin))))
    };
    let (mut events, mut handled) = (accept(streams), 0);
    while let Some(event) = events.get(handled).cloned() {
        for react in &api.deciders.reactions {
            if react(&event, streams) { events.extend(accept(streams)) } else { streams.discard() }
        }
        handled += 1;
    }
    events
}
