//! The two routes that ask the gateway something while their caller waits.

use std::sync::Arc;
use std::time::Duration;

use actix_web::http::StatusCode;
use actix_web::http::header::{CacheControl, CacheDirective};
use actix_web::web::Data;
use actix_web::{HttpRequest, HttpResponse};
use ciranda_domain::events::order::Order;
use ciranda_domain::services::payment::{Card, PaymentService, Refusal};
use ciranda_input::Empty;
use ciranda_reactors::gateway::{Action, Gateway, Unverified, WebhookSecret};
use ciranda_runtime::{CommandHandler, Failure, load};
use ciranda_web::{Parameter, Problem, Reply, Route, Scope};
use schemars::{JsonSchema, json_schema};
use serde::Serialize;

const GATEWAY_WAIT: Duration = Duration::from_secs(15);

const SIGNATURE: Parameter = Parameter {
    name: "Stripe-Signature",
    description: "The time, and the HMAC of that time and the body.",
    example: "t=1700000000,v1=5257a869",
};

/// The routes need it among the application's data.
pub struct GatewayApi {
    pub gateway: Arc<dyn Gateway>,
    pub payments: CommandHandler<PaymentService>,
    pub webhook_secret: Option<WebhookSecret>,
}

/// What the buyer's browser needs to answer a challenge. Pass it on, and do not store or log it.
#[derive(Serialize, JsonSchema)]
#[schemars(extend("examples" = [{"client_secret": "pi_3Q0x_secret_Yk2", "redirect_url": null}]))]
struct PaymentAction {
    client_secret: String,
    /// The bank's page, if the order has a `return_url`.
    redirect_url: Option<String>,
}

pub fn query() -> Route {
    Route::get("/v1/payments/{id}/action", action)
        .allow(&[Scope::Storefront])
        .about(Parameter { name: "id", description: "The order.", example: "536365" })
        .named("getPaymentAction", "Fetch what the buyer's browser needs for a challenge")
        .answers::<PaymentAction>()
        .may_refuse(404)
        .may_refuse(409)
        .may_refuse(422)
}

pub fn command() -> Route {
    Route::post("/v1/gateway/stripe", webhook)
        .webhook(SIGNATURE, |_| json_schema!({"description": "One of Stripe's events."}))
        .named("takeStripeWebhook", "Look at the payment that one of Stripe's events is about")
        .answers::<Empty>()
}

async fn action(api: Data<GatewayApi>, request: HttpRequest) -> Reply {
    let (id, reader) = (ciranda_web::path_id(&request)?, api.payments.runtime().reader());
    let find = async {
        if let Some(charge) = load::<Card>(reader, &id).await?.challenge() {
            return Ok(api.gateway.action(charge).await?.ok_or(Refusal::NoChallenge));
        }
        let is_placed = load::<Order>(reader, &id).await?.terms.is_some();
        Ok(Err(if is_placed { Refusal::NoChallenge } else { Refusal::OrderNotFound }))
    };
    let Action { client_secret, redirect_url } = in_time(find).await?.map_err(|refusal| {
        let is_missing = refusal == Refusal::OrderNotFound;
        let status = if is_missing { StatusCode::NOT_FOUND } else { StatusCode::CONFLICT };
        Problem::new(status, (&refusal).into(), refusal)
    })?;
    let mut response = HttpResponse::Ok();
    response.insert_header(CacheControl(vec![CacheDirective::NoStore]));
    Ok(response.json(PaymentAction { client_secret, redirect_url }))
}

/// Answers 200 only once what Stripe has to say is durable. Stripe sends the event again otherwise.
async fn webhook(api: Data<GatewayApi>, request: HttpRequest) -> Reply {
    let refuse =
        |why: &dyn std::fmt::Display| Problem::new(StatusCode::BAD_REQUEST, "bad_signature", why);
    let (body, _memory) = ciranda_web::take_body(&request)?;
    let unset = "this needs --gateway stripe and CIRANDA_STRIPE_WEBHOOK_SECRET";
    let secret = api.webhook_secret.as_ref().ok_or_else(|| refuse(&unset))?;
    let signature = request.headers().get(SIGNATURE.name).and_then(|value| value.to_str().ok());
    let now = api.payments.runtime().world().now();
    match secret.read(signature.unwrap_or_default(), &body, now) {
        Ok(Some(prompt)) => in_time(prompt.follow(&*api.gateway, &api.payments)).await?,
        Ok(None) => {}
        Err(why @ Unverified::Body) => return Err(Problem::unreadable(why)),
        Err(why @ (Unverified::Signature | Unverified::Time)) => return Err(refuse(&why)),
    }
    Ok(HttpResponse::Ok().json(Empty {}))
}

async fn in_time<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Problem> {
    let too_slow = |_| Err(Failure::Outage("the gateway has not answered in time".into()));
    let outcome = tokio::time::timeout(GATEWAY_WAIT, work).await.unwrap_or_else(too_slow);
    outcome.map_err(|failure| Problem::unavailable("gateway_unavailable", failure))
}
