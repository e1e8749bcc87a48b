//! OpenTelemetry spans. Each event stores the `traceparent` of the span that appended it, and each
//! span that handles an event is that one's child. So a trace crosses processes, brokers and
//! restarts with the events themselves.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::OnceLock;

use ciranda_kernel::{Origin, SmolStr};
use opentelemetry::context::FutureExt;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{Link, SpanKind, Status, TraceContextExt, Tracer};
use opentelemetry::{Context, KeyValue};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracer;

pub const HEADER: &str = "traceparent";

static TRACER: OnceLock<SdkTracer> = OnceLock::new();

/// Until this is called no span is made, and each `traceparent` is handed on as it came.
pub fn install(tracer: SdkTracer) {
    TRACER.get_or_init(|| tracer);
}

pub fn is_on() -> bool {
    TRACER.get().is_some()
}

/// A client's header, if it is well formed.
pub fn checked(header: &str) -> Option<SmolStr> {
    write(&read(Some(header)))
}

/// The span that the calling code runs in.
pub fn current() -> Option<SmolStr> {
    TRACER.get().and_then(|_| Context::map_current(write))
}

/// Runs a request from outside in a span. `link` is a span of another trace that led to it.
pub async fn request<T, E: Display>(
    route: &str,
    origin: &Origin,
    link: Option<&str>,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let span = start(format_args!("POST {route}"), SpanKind::Server, origin, link);
    finish(span, work).await
}

/// Runs what follows from an event in a span, if the event belongs to a trace.
pub(crate) async fn reaction<T, E: Display>(
    (subscriber, kind): (&str, &str),
    origin: &Origin,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let span = (origin.traceparent.as_ref())
        .and_then(|_| start(format_args!("{subscriber} {kind}"), SpanKind::Consumer, origin, None));
    finish(span, work).await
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
    Some(Context::new().with_span(span))
}

async fn finish<T, E: Display>(
    span: Option<Context>,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let Some(context) = span else { return work.await };
    // Boxed, so that a shop without traces does not pay for a larger future.
    let outcome = Box::pin(work.with_context(context.clone())).await;
    if let Err(error) = &outcome {
        context.span().set_status(Status::error(error.to_string()));
    }
    context.span().end();
    outcome
}

fn read(traceparent: Option<&str>) -> Context {
    let headers: HashMap<String, String> =
        traceparent.map(|value| (HEADER.into(), value.into())).into_iter().collect();
    TraceContextPropagator::new().extract_with_context(&Context::new(), &headers)
}

fn write(context: &Context) -> Option<SmolStr> {
    let mut headers = HashMap::<String, String>::new();
    TraceContextPropagator::new().inject_context(context, &mut headers);
    headers.get(HEADER).map(SmolStr::new)
}
