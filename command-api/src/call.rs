//! What every command has in common: its body, its idempotency key, and how it is answered.

use std::future::{Ready, ready};

use actix_web::http::StatusCode;
use actix_web::{FromRequest, HttpRequest, HttpResponse, ResponseError, dev};
use ciranda_domain::check::{Checks, Invalid};
use ciranda_domain::order::Order;
use ciranda_kernel::{EventRef, Origin, Position, Service, SmolStr};
use ciranda_runtime::{CommandError, Context, Desk, Done, Idempotency, Runtime, operations, trace};
use ciranda_web::{Caller, Describe, FieldError, Operation, Parameter, Problem, Reply, Room};
use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;

use crate::bodies::Body;

const KEY_BYTES_MAX: usize = 255;

const IDEMPOTENCY_KEY: Parameter = Parameter {
    name: "Idempotency-Key",
    description: "Up to 255 bytes. The same request with the same key gets the first answer.",
    example: "checkout-536365",
};

/// A command's request, parsed and within its limits.
pub struct Call<B> {
    pub body: B,
    pub to: Target,
}

/// Whom a command is about, and who sent it.
pub struct Target {
    /// From the path, or empty.
    pub id: String,
    route: &'static str,
    context: Context,
    _room: Room,
}

/// The answer to a command that is durable.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Accepted{A}")]
pub struct Accepted<A> {
    #[serde(flatten)]
    answer: A,
    /// Pass it as `min_position` to read your own write.
    position: Position,
}

impl<B: Body> FromRequest for Call<B> {
    type Error = Problem;
    type Future = Ready<Result<Self, Problem>>;

    fn from_request(request: &HttpRequest, _: &mut dev::Payload) -> Self::Future {
        ready(Self::parse(request))
    }
}

impl<B: Body> Call<B> {
    fn parse(request: &HttpRequest) -> Result<Self, Problem> {
        let (caller, (bytes, _room)) = (Caller::of(request)?, ciranda_web::take_body(request)?);
        let body = ciranda_web::parse_json(&bytes, faults_of)?;
        let id = ciranda_web::path_id(request)?;
        let traceparent = traceparent(request);
        let origin = Origin { actor: caller.name().into(), traceparent, ..Origin::default() };
        let idempotency = idempotency(request, &caller, &id, &body)?;
        let context = Context { origin, idempotency, fence: None };
        Ok(Self { body, to: Target { id, route: caller.route, context, _room } })
    }
}

impl<B: Body> Describe for Call<B> {
    fn describe(operation: &mut Operation) {
        operation.body = Some(SchemaGenerator::subschema_for::<B>);
        operation.headers.push(IDEMPOTENCY_KEY);
        operation.problems.extend([400, 404, 408, 409, 413, 422, 429, 500, 503]);
    }
}

fn traceparent(request: &HttpRequest) -> Option<SmolStr> {
    let headers = request.headers();
    let states = headers.get_all(trace::STATE_HEADER).filter_map(|state| state.to_str().ok());
    trace::accept(headers.get(trace::HEADER)?.to_str().ok()?, states)
}

fn faults_of<B: Body>(body: &B) -> Vec<FieldError> {
    let mut checks = Checks::default();
    body.check(&mut checks);
    checks
        .into_faults()
        .into_iter()
        .map(|Invalid { field, message }| FieldError { field, message })
        .collect()
}

fn idempotency(
    request: &HttpRequest,
    caller: &Caller,
    id: &str,
    body: &impl Body,
) -> Result<Option<Idempotency>, Problem> {
    let Some(key) = request.headers().get("idempotency-key") else { return Ok(None) };
    // The IETF's draft quotes the key, and most clients do not.
    let key = key.as_bytes();
    let key = key.strip_prefix(b"\"").and_then(|key| key.strip_suffix(b"\"")).unwrap_or(key);
    if !(1..=KEY_BYTES_MAX).contains(&key.len()) {
        return Err(Problem::invalid_field(
            "Idempotency-Key",
            format!("must be 1 to {KEY_BYTES_MAX} bytes"),
        ));
    }
    // As parsed, so that the spacing and the order of fields do not make it another request.
    let body = serde_json::to_vec(body).map_err(Problem::unreadable)?;
    let request = [caller.route.as_bytes(), id.as_bytes(), &body];
    Ok(Some(Idempotency::new(caller.name(), key, &request)))
}

impl Target {
    /// Sends a command about the order that the path names.
    pub async fn order<S: Service<Refusal: Into<Refused>>>(
        self,
        desk: &Desk<S>,
        command: S::Command,
    ) -> Reply {
        self.about_order().submit(desk, command).await.map(accepted)
    }

    pub fn about_order(mut self) -> Self {
        self.context.origin.order_id = Some(self.id.as_str().into());
        self
    }

    pub async fn submit<S: Service<Refusal: Into<Refused>>>(
        mut self,
        desk: &Desk<S>,
        command: S::Command,
    ) -> Result<Done<S::Answer>, Problem> {
        let link = self.join_order_trace(desk.runtime()).await;
        let origin = self.context.origin.clone();
        let offer = async {
            desk.offer(&self.id, command, self.context.traced()).await.map_err(problem_of)
        };
        let status_of = |outcome: &Result<_, Problem>| {
            outcome.as_ref().map_or_else(Problem::status_code, |_| StatusCode::ACCEPTED).as_u16()
        };
        trace::request(self.route, &origin, link.as_deref(), offer, status_of).await
    }

    /// One order is one trace, the one that placed it. Returns the caller's own, to link to.
    async fn join_order_trace(&mut self, runtime: &Runtime) -> Option<SmolStr> {
        let id = self.context.origin.order_id.as_ref().filter(|_| trace::is_on())?;
        let placed = runtime.reader().read_event(&EventRef::new::<Order>(id, 1)).await.ok()??;
        self.context.origin.traceparent.replace(placed.event.origin.traceparent?)
    }
}

fn problem_of<R: std::error::Error + Into<Refused>>(error: CommandError<R>) -> Problem {
    match error {
        CommandError::Refused(refusal) => refusal.into().0,
        CommandError::KeyReused => {
            Problem::new(StatusCode::UNPROCESSABLE_ENTITY, "idempotency_key_reused", error)
        }
        CommandError::TooLarge => Problem::too_large(error),
        CommandError::Busy => Problem::overloaded(),
        CommandError::Unavailable(_) | CommandError::Fenced => {
            Problem::unavailable("log_unavailable", error)
        }
        CommandError::Broken(_) => Problem::broken("internal", error),
    }
}

pub fn accepted<A: Serialize>(Done { answer, position, repeat }: Done<A>) -> HttpResponse {
    let mut response = HttpResponse::Accepted();
    if repeat {
        response.insert_header(("idempotent-replayed", "true"));
    }
    response.json(Accepted { answer, position })
}

/// A service's refusal, with the status that HTTP gives it.
pub struct Refused(Problem);

impl From<Problem> for Refused {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

impl From<ciranda_domain::Refusal> for Refused {
    fn from(refusal: ciranda_domain::Refusal) -> Self {
        use ciranda_domain::Refusal::{NoSuchLine, OrderNotFound};
        Self(match refusal {
            OrderNotFound => Problem::not_found(refusal.code(), refusal),
            NoSuchLine(_) => Problem::invalid_field("lines", refusal),
            _ => Problem::new(StatusCode::CONFLICT, refusal.code(), refusal),
        })
    }
}

impl From<operations::Refusal> for Refused {
    fn from(refusal: operations::Refusal) -> Self {
        use operations::Refusal::{DeadLetterNotFound, ViewNotFound};
        let absent = matches!(refusal, DeadLetterNotFound | ViewNotFound);
        let status = if absent { StatusCode::NOT_FOUND } else { StatusCode::CONFLICT };
        Self(Problem::new(status, (&refusal).into(), refusal))
    }
}
