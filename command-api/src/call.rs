//! What every command has in common: its body, its idempotency key, and how it is answered.

use std::fmt::Display;
use std::future::{Ready, ready};

use actix_web::http::StatusCode;
use actix_web::{FromRequest, HttpRequest, HttpResponse, ResponseError, dev};
use ciranda_domain::events::order::Order;
use ciranda_domain::revision;
use ciranda_input::{BadInput, Body, Checks, parse_json};
use ciranda_kernel::{Accepted, EventRef, Explanation, Origin, Service, SmolStr};
use ciranda_runtime::{
    CommandError, CommandHandler, Context, Done, Expected, Idempotency, Runtime, trace,
};
use ciranda_web::{Caller, Describe, MemoryPermit, Operation, Parameter, Problem};
use schemars::SchemaGenerator;
use serde::Serialize;

const KEY_BYTES_MAX: usize = 255;

const IDEMPOTENCY_KEY: Parameter = Parameter {
    name: "Idempotency-Key",
    description: "Up to 255 bytes. The same request with the same key gets the first answer.",
    example: "checkout-536365",
};

/// For the routes that are about an order.
pub const EXPECTED_REVISION: Parameter = Parameter {
    name: "Expected-Revision",
    description: "The `revision` of the order's actions. 409 `order_changed` if it has another now.",
    example: "9",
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
    pub caller: Caller,
    /// From its header, until the route says which order it is about.
    revision: Option<u64>,
    pub context: Context,
    _memory: MemoryPermit,
}

impl<B: Body> FromRequest for Call<B> {
    type Error = Problem;
    type Future = Ready<Result<Self, Problem>>;

    fn from_request(request: &HttpRequest, _: &mut dev::Payload) -> Self::Future {
        ready(Self::parse(request, parse_json))
    }
}

impl<B> Call<B> {
    pub fn parse(
        request: &HttpRequest,
        parse: impl Fn(&[u8], Option<&mut Vec<u8>>) -> Result<B, BadInput>,
    ) -> Result<Self, Problem> {
        let (caller, (bytes, _memory)) = (Caller::of(request)?, ciranda_web::take_body(request)?);
        let (key, mut as_parsed) = (request.headers().get("idempotency-key"), Vec::new());
        let body = parse(&bytes, key.map(|_| &mut as_parsed))?;
        let id = ciranda_web::path_id(request)?;
        let traceparent = traceparent(request);
        let origin = Origin { actor: caller.name().into(), traceparent, ..Origin::default() };
        let idempotency =
            key.map(|key| idempotency(key.as_bytes(), &caller, &id, &as_parsed)).transpose()?;
        let (context, revision) =
            (Context { origin, idempotency, ..Context::default() }, revision(request)?);
        Ok(Self { body, to: Target { id, caller, revision, context, _memory } })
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

fn revision(request: &HttpRequest) -> Result<Option<u64>, Problem> {
    let Some(value) = request.headers().get("expected-revision") else { return Ok(None) };
    let number = value.to_str().ok().and_then(|text| text.parse().ok());
    number
        .map(Some)
        .ok_or_else(|| Problem::invalid_field(EXPECTED_REVISION.name, "must be a whole number"))
}

fn idempotency(key: &[u8], caller: &Caller, id: &str, body: &[u8]) -> Result<Idempotency, Problem> {
    // The IETF's draft quotes the key, and most clients do not.
    let key = key.strip_prefix(b"\"").and_then(|key| key.strip_suffix(b"\"")).unwrap_or(key);
    if !(1..=KEY_BYTES_MAX).contains(&key.len()) {
        return Err(Problem::invalid_field(
            "Idempotency-Key",
            format!("must be 1 to {KEY_BYTES_MAX} bytes"),
        ));
    }
    Ok(Idempotency::new(caller.name(), key, &[caller.route.as_bytes(), id.as_bytes(), body]))
}

impl Target {
    pub fn about_order(mut self) -> Self {
        self.context.origin.order_id = Some(self.id.as_str().into());
        self
    }

    /// Has the command refused if this order is no longer at the revision that its sender named.
    pub fn expecting(mut self, order_id: &str) -> Self {
        let expected = |revision| Expected { id: order_id.into(), revision, read: revision::of };
        self.context.expected = self.revision.take().map(expected).map(Box::new);
        self
    }

    /// A sender who names a revision counts on its being checked.
    pub fn require_no_revision(&self) -> Result<(), Problem> {
        match self.revision {
            Some(_) => Err(Problem::invalid_field(
                EXPECTED_REVISION.name,
                "is only for a command about an existing order",
            )),
            None => Ok(()),
        }
    }

    /// For a path whose `parameter` is not an order's id.
    pub fn about_label(self, parameter: &str) -> Result<Self, Problem> {
        let faults = Checks::run(|checks| checks.label(parameter, Some(&self.id)));
        if faults.is_empty() { Ok(self) } else { Err(Problem::invalid(faults)) }
    }

    pub async fn submit<S: Service>(
        mut self,
        commands: &CommandHandler<S>,
        command: S::Command,
        code: fn(&S::Refusal) -> &'static str,
    ) -> Result<Done<S::Answer>, Problem> {
        self.require_no_revision()?;
        let link = self.join_order_trace(commands.runtime()).await;
        let origin = self.context.origin.clone();
        let offer = async {
            commands
                .offer(&self.id, command, self.context.traced())
                .await
                .map_err(|error| problem_of::<S>(error, code))
        };
        let status_of = |outcome: &Result<_, Problem>| {
            outcome.as_ref().map_or_else(Problem::status_code, |_| StatusCode::ACCEPTED).as_u16()
        };
        trace::request(self.caller.route, &origin, link.as_deref(), offer, status_of).await
    }

    /// One order is one trace, the one that placed it. Returns the caller's own, to link to.
    async fn join_order_trace(&mut self, runtime: &Runtime) -> Option<SmolStr> {
        let id = self.context.origin.order_id.as_ref().filter(|_| trace::is_on())?;
        let placed = runtime.reader().read_event(&EventRef::new::<Order>(id, 1)).await.ok()??;
        self.context.origin.traceparent.replace(placed.event.origin.traceparent?)
    }
}

pub fn problem_of<S: Service>(
    error: CommandError<S::Refusal>,
    code: fn(&S::Refusal) -> &'static str,
) -> Problem {
    match error {
        CommandError::Refused(refusal) => refusal_problem::<S>(refusal, code),
        CommandError::Stale => Problem::new(
            StatusCode::CONFLICT,
            "order_changed",
            "the order has changed since the revision that was expected; read it again",
        ),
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

/// How a service's refusal is answered.
pub fn refusal_problem<S: Service>(
    refusal: S::Refusal,
    code: fn(&S::Refusal) -> &'static str,
) -> Problem {
    match S::explain(&refusal) {
        Explanation::None => refused(code(&refusal), refusal),
        Explanation::Field(field) => Problem::invalid_field(field, refusal),
        Explanation::Figures(figures) => refused(code(&refusal), refusal).with_figures(figures),
    }
}

pub fn accepted<A: Serialize>(Done { answer, position, repeat }: Done<A>) -> HttpResponse {
    let mut response = HttpResponse::Accepted();
    if repeat {
        response.insert_header(("idempotent-replayed", "true"));
    }
    response.json(Accepted { answer, position })
}

fn refused(code: &'static str, refusal: impl Display) -> Problem {
    match code {
        "no_such_line" => Problem::invalid_field("lines", refusal),
        "no_such_refund" => Problem::invalid_field("refund_id", refusal),
        _ if code.ends_with("_not_found") => Problem::not_found(code, refusal),
        _ => Problem::new(StatusCode::CONFLICT, code, refusal),
    }
}
