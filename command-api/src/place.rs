//! Placing an order. Unlike other commands, it names its own id, and can be turned away.

use actix_web::http::header::{HeaderValue, LOCATION};
use ciranda_domain::services::order::{Answer, Command, OrderService, Placement};
use ciranda_kernel::{Accepted, Scope};
use ciranda_web::{Caller, Problem, Reply, Route};

use crate::Api;
use crate::call::{Call, EXPECTED_REVISION, Target, accepted};

/// [`require_may_place`] narrows what `support` may place.
pub const PLACE_SCOPES: &[Scope] = &[Scope::Storefront, Scope::Support];

pub fn route() -> Route {
    let mut route = Route::post("/v1/orders", place)
        .allow(PLACE_SCOPES)
        .named("placeOrder", "Place a priced order")
        .answers::<Accepted<Answer>>();
    route.operation.headers.push(EXPECTED_REVISION);
    route
}

pub fn require_may_place(caller: &Caller, placement: &Placement) -> Result<(), Problem> {
    if placement.replaces.is_none() {
        caller.require("an order that replaces none", &[Scope::Storefront])?;
    }
    let payment = &placement.payment;
    if payment.paid == Some(true) || payment.prepaid.as_ref().is_some_and(|it| !it.is_empty()) {
        caller.require("an order that is paid already", &[Scope::Storefront, Scope::Payments])?;
    }
    Ok(())
}

async fn place(api: Api, Call { body, mut to }: Call<Placement>) -> Reply {
    require_may_place(&to.caller, &body)?;
    if let Some(earlier) = &body.replaces {
        to = to.expecting(earlier);
    }
    // Otherwise a test token could buy real goods.
    if body.needs_gateway() && api.rules.gateway.is_none() {
        let message = "this shop has no --gateway, so it takes only external payments";
        return Err(Problem::invalid_field("payment.method", message));
    }
    let id = body.id.clone();
    submit(&api, to, id, Command::Place(Box::new(body))).await
}

/// Submits a command that makes an order, unless the saga is too far behind.
pub(crate) async fn submit(
    api: &Api,
    mut to: Target,
    id: Option<String>,
    command: Command,
) -> Reply {
    if !api.admission.admit().await {
        return Err(Problem::overloaded());
    }
    to.id = id.unwrap_or_else(|| api.runtime.world().new_id().to_string());
    let orders = api.handlers.of::<OrderService>();
    let done = to.about_order().submit(orders, command, |refusal| refusal.into()).await?;
    let location = done.answer.id.as_ref().map(|id| format!("/v1/orders/{id}"));
    let mut response = accepted(done);
    if let Some(Ok(location)) = location.map(HeaderValue::try_from) {
        response.headers_mut().insert(LOCATION, location);
    }
    Ok(response)
}
