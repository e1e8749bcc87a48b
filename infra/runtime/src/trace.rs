//! OpenTelemetry spans. Each event stores the `traceparent` of the span that appended it, and each
//! span that handles an event is that one's child. So a trace crosses processes, brokers and
//! restarts with the events themselves. An event has no place for a `tracestate`, so that goes only
//! as far as this process remembers it.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::{LazyLock, OnceLock};

use ciranda_kernel::{Origin, SmolStr};
use opentelemetry::context::FutureExt;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{Link, SpanKind, SpanRef, Status, TraceContextExt, Tracer};
use opentelemetry::{Context, KeyValue};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracer;
use quick_cache::sync::Cache;

pub const HEADER: &str = "traceparent";
pub const STATE_HEADER: &str = "tracestate";

/// As much as W3C Trace Context asks a service to pass on.
const STATE_BYTES_MAX: usize = 512;
const STATES_MAX: usize = 16_384;

static TRACER: OnceLock<SdkTracer> = OnceLock::new();
/// The `tracestate` of each recent span that has one, by its `traceparent`.
static STATES: LazyLock<Cache<SmolStr, String>> = LazyLock::new(|| Cache::new(STATES_MAX));

/// Until this is called no span is made, and each `traceparent` is handed on as it came.
pub fn install(tracer: SdkTracer) {
    TRACER.get_or_init(|| tracer);
}

pub fn is_on() -> bool {
    TRACER.get().is_some()
}

/// A client's `traceparent`, if it is well formed. The spans that follow from it get the
/// `tracestate`, which may have come in several headers.
pub fn accept<'a>(traceparent: &str, states: impl Iterator<Item = &'a str>) -> Option<SmolStr> {
    let traceparent = is_well_formed(traceparent).then(|| write(&read(Some(traceparent))))??;
    if is_on() {
        let members = states.flat_map(|header| header.split(',')).map(str::trim);
        // The oldest members come last, and are the ones to drop.
        let mut bytes = 0;
        let kept = members.take_while(|member| {
            bytes += member.len() + ",".len();
            bytes <= STATE_BYTES_MAX + ",".len()
        });
        let state = kept.collect::<Vec<_>>().join(",");
        if !state.is_empty() {
            STATES.insert(traceparent.clone(), state);
        }
    }
    Some(traceparent)
}

/// OpenTelemetry's parser would pad an id that is too short, and so name a trace that nobody began.
fn is_well_formed(traceparent: &str) -> bool {
    let mut fields = traceparent.split('-');
    let is_hex = |field: &str| field.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    let has_its_fields = [2, 32, 16, 2]
        .into_iter()
        .all(|digits| fields.next().is_some_and(|field| field.len() == digits && is_hex(field)));
    // Only a later version may have more.
    has_its_fields && (fields.next().is_none() || !traceparent.starts_with("00"))
}

/// The span that the calling code runs in.
pub fn current() -> Option<SmolStr> {
    TRACER.get().and_then(|_| Context::map_current(write))
}

/// Runs a request from outside in a span. `link` is a span of another trace that led to it, and
/// `status_of` gives the HTTP status of the answer.
pub async fn request<T, E: Display>(
    route: &str,
    origin: &Origin,
    link: Option<&str>,
    work: impl Future<Output = Result<T, E>>,
    status_of: fn(&Result<T, E>) -> u16,
) -> Result<T, E> {
    let span = start(format_args!("POST {route}"), SpanKind::Server, origin, link);
    finish(span, work, |span, outcome| {
        let status = status_of(outcome);
        span.set_attribute(KeyValue::new("http.response.status_code", i64::from(status)));
        // A 4xx is the client's error, and not the server's.
        if status >= 500 {
            mark_error(span, outcome);
        }
    })
    .await
}

/// Runs what follows from an event in a span, if the event belongs to a trace.
pub(crate) async fn reaction<T, E: Display>(
    (subscriber, kind): (&str, &str),
    origin: &Origin,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let span = (origin.traceparent.as_ref())
        .and_then(|_| start(format_args!("{subscriber} {kind}"), SpanKind::Consumer, origin, None));
    finish(span, work, mark_error).await
}

fn start(
    name: impl Display,
    kind: SpanKind,
    origin: &Origin,
    link: Option<&str>,
) -> Option<Context> {
    let tracer = TRACER.get()?;
    let link = link.map(|link| Link::with_context(read(Some(link)).span().span_context().clone()));
    let order = origin.order_id.iter().map(|id| KeyValue::new("ciranda.order_id", id.to_string()));
    let span = (tracer.span_builder(name.to_string()).with_kind(kind))
        .with_links(link.into_iter().collect())
        .with_attributes(order)
        .start_with_context(tracer, &read(origin.traceparent.as_deref()));
    let context = Context::new().with_span(span);
    let state = context.span().span_context().trace_state().header();
    if !state.is_empty() {
        STATES.insert(write(&context)?, state);
    }
    Some(context)
}

async fn finish<T>(
    span: Option<Context>,
    work: impl Future<Output = T>,
    describe: impl FnOnce(&SpanRef<'_>, &T),
) -> T {
    let Some(context) = span else { return work.await };
    // Boxed, so that a shop without traces does not pay for a larger future.
    let outcome = Box::pin(work.with_context(context.clone())).await;
    describe(&context.span(), &outcome);
    context.span().end();
    outcome
}

fn mark_error<T, E: Display>(span: &SpanRef<'_>, outcome: &Result<T, E>) {
    if let Err(error) = outcome {
        span.set_status(Status::error(error.to_string()));
    }
}

fn read(traceparent: Option<&str>) -> Context {
    let mut headers = HashMap::<String, String>::new();
    if let Some(traceparent) = traceparent {
        headers.insert(HEADER.into(), traceparent.into());
        headers.extend(STATES.get(traceparent).map(|state| (STATE_HEADER.into(), state)));
    }
    TraceContextPropagator::new().extract_with_context(&Context::new(), &headers)
}

fn write(context: &Context) -> Option<SmolStr> {
    let mut headers = HashMap::<String, String>::new();
    TraceContextPropagator::new().inject_context(context, &mut headers);
    headers.get(HEADER).map(SmolStr::new)
}
