//! Erasing a customer. Unlike other commands, it is about many orders, and is told which they are.

use std::convert::Infallible;

use actix_web::http::StatusCode;
use ciranda_domain::services::order::{Command, Erase, OrderService};
use ciranda_kernel::{Accepted, Origin, Service, Streams};
use ciranda_runtime::{CommandError, Context, Done};
use ciranda_web::{Parameter, Problem, Reply, Route};
use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Api;
use crate::call::{Call, accepted, problem_of};

/// The answer lists them all, and must fit in its idempotency record.
const ORDERS_MAX: usize = 10_000;
const ERASED_AT_ONCE: usize = 64;

const CUSTOMER: Parameter =
    Parameter { name: "id", description: "The customer.", example: "17850" };

/// Only the views can find a customer's orders, and this crate does not know them.
pub trait CustomerOrders: Send + Sync {
    /// The ids of up to `limit` orders, each before its replacements. None that was acknowledged is missing.
    fn find<'a>(
        &'a self,
        customer_id: &'a str,
        limit: usize,
    ) -> BoxFuture<'a, Result<Vec<String>, Problem>>;
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "CustomerErasure")]
pub struct Outcome {
    /// The orders whose personal data is erased, now or before.
    erased: Vec<String>,
    /// Those that still need theirs, replacements that took a copy included. Erase again later.
    still_open: Vec<String>,
}

/// Appends nothing. It only lets the outcome be stored under the request's idempotency key.
pub struct Receipts;

impl Service for Receipts {
    const NAME: &str = "customer-erasure";
    type Command = Outcome;
    type Answer = Outcome;
    type Refusal = Infallible;

    fn decide(&self, _: &str, outcome: &Outcome, _: &mut Streams) -> Result<Outcome, Infallible> {
        Ok(outcome.clone())
    }
}

pub fn route() -> Route {
    Route::post("/v1/customers/{id}/erase", erase)
        .about(CUSTOMER)
        .named("eraseCustomer", "Erase the personal data of a customer's orders that have ended")
        .answers::<Accepted<Outcome>>()
}

async fn erase(api: Api, Call { body, to }: Call<Erase>) -> Reply {
    let to = to.about_label(CUSTOMER.name)?;
    to.require_no_revision()?;
    let (outcome, repeat) = match &to.context.idempotency {
        // The first answer takes this one's place.
        Some(key) if key.is_used(api.runtime.reader()).await? => (Outcome::default(), true),
        _ => (erase_each(&api, &to.id, body.keep_billing, &to.context.origin).await?, false),
    };
    let done = to.submit(&api.receipts, outcome, |never| match *never {}).await?;
    Ok(accepted(Done { repeat, ..done }))
}

/// Each order is erased by a command of its own, which is harmless to repeat.
async fn erase_each(
    api: &Api,
    customer_id: &str,
    keep_billing: bool,
    origin: &Origin,
) -> Result<Outcome, Problem> {
    let ids = api.customer_orders.find(customer_id, ORDERS_MAX + 1).await?;
    if ids.len() > ORDERS_MAX {
        let detail = format!("the customer has over {ORDERS_MAX} orders; erase them one by one");
        return Err(Problem::new(StatusCode::CONFLICT, "too_many_orders", detail));
    }
    let erase = async |id: String| {
        let origin = Origin { order_id: Some(id.as_str().into()), ..origin.clone() };
        let (command, context) = (
            Command::EraseContact(Erase { keep_billing }),
            Context { origin, ..Context::default() },
        );
        (api.handlers.of::<OrderService>().submit(&id, command, context).await, id)
    };
    let (mut answers, mut outcome) =
        (stream::iter(ids).map(erase).buffered(ERASED_AT_ONCE), Outcome::default());
    while let Some((answer, id)) = answers.next().await {
        match answer {
            Ok(done) => {
                outcome.erased.push(id);
                outcome.still_open.extend(done.answer.still_open);
            }
            Err(CommandError::Refused(_)) => outcome.still_open.push(id),
            Err(error) => return Err(problem_of::<OrderService>(error, |refusal| refusal.into())),
        }
    }
    outcome.still_open.sort_unstable();
    outcome.still_open.dedup();
    Ok(outcome)
}
