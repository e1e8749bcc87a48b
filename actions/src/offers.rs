//! What a key may do to an order now.

use actix_web::web::Data;
use actix_web::{HttpRequest, HttpResponse};
use ciranda_domain::money::Amount;
use ciranda_domain::revision;
use ciranda_domain::terms::Units;
use ciranda_kernel::{Scope, Streams};
use ciranda_views::orders::OrderView;
use ciranda_web::{Caller, Reply, Route};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use strum::VariantArray;

use crate::action::Action;
use crate::{ActionsApi, ORDER, problem_of};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "OrderActions")]
struct Offers<'a> {
    /// Send it as `Expected-Revision`, and the command is refused if the order has changed.
    revision: u64,
    actions: Vec<Offer>,
    /// As it stands at that revision.
    order: &'a OrderView,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "OrderAction")]
struct Offer {
    name: Action,
    /// Where to post it.
    path: String,
    /// The largest `amount` that a refund, a settlement or a chargeback can have. It may be zero.
    #[serde(skip_serializing_if = "Option::is_none")]
    amount_max: Option<Amount>,
    /// The most that it can name of each line.
    #[serde(skip_serializing_if = "Option::is_none")]
    lines: Option<Vec<Units>>,
    /// Whether a refund can have `shipping: true`.
    #[serde(skip_serializing_if = "Option::is_none")]
    shipping: Option<bool>,
}

pub fn route() -> Route {
    Route::get("/v1/orders/{id}/actions", offers)
        .about(ORDER)
        .allow(Scope::VARIANTS)
        .named("getActions", "See what this key may do to an order now")
        .answers::<Offers<'static>>()
        .may_refuse(404)
        .may_refuse(422)
        .may_refuse(500)
}

async fn offers(api: Data<ActionsApi>, caller: Caller, request: HttpRequest) -> Reply {
    let (dry_run, order) = api.read(&ciranda_web::path_id(&request)?).await?;
    let try_all = |streams: &mut Streams| {
        let may = |action: &&Action| caller.holds_any(api.deciders.of(**action).scopes);
        let allowed = Action::VARIANTS.iter().filter(may);
        let actions = allowed.filter_map(|&action| offer(&api, action, &order, streams)).collect();
        Offers { actions, revision: revision::of(&order.id, streams), order: &order }
    };
    Ok(HttpResponse::Ok().json(dry_run.run(chrono::Utc::now(), try_all).await.map_err(problem_of)?))
}

fn offer(
    api: &ActionsApi,
    action: Action,
    order: &OrderView,
    streams: &mut Streams,
) -> Option<Offer> {
    let decider = api.deciders.of(action);
    let mut works = |body: &Value| decider.would_record(&order.id, body, streams);
    action.trials(order, &api.locations).iter().any(&mut works).then_some(())?;
    let has_limit = matches!(action, Action::Refund | Action::Settle | Action::Chargeback);
    let takes = |amount| action.by_amount(order, amount).is_some_and(|body| works(&body));
    Some(Offer {
        name: action,
        path: decider.path.replace("{id}", &order.id),
        amount_max: has_limit.then(|| largest(order.payment.paid + order.payment.due, takes)),
        lines: action.units(order),
        shipping: (action == Action::Refund).then(|| works(&json!({"shipping": true}))),
    })
}

/// The largest amount up to `high` that is taken, by bisection, or zero.
fn largest(mut high: Amount, mut takes: impl FnMut(Amount) -> bool) -> Amount {
    let mut low = 0;
    while low < high {
        let middle = high - (high - low) / 2;
        if takes(middle) { low = middle } else { high = middle - 1 }
    }
    low
}
