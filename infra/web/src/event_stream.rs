//! Answering a client that asks for server-sent events.

use actix_web::http::header::{CacheControl, CacheDirective};
use actix_web::{HttpResponse, HttpResponseBuilder};

use crate::{Problem, printable};

pub const EVENT_STREAM: &str = "text/event-stream";

const RECONNECT_AFTER_MS: u32 = 1_000;

/// The head of a stream of events, which no cache or proxy may hold back.
pub fn event_stream() -> HttpResponseBuilder {
    let mut response = HttpResponse::Ok();
    response
        .content_type(EVENT_STREAM)
        .insert_header(CacheControl(vec![CacheDirective::NoStore]))
        .insert_header(("x-accel-buffering", "no"))
        .force_close();
    response
}

/// A browser's `EventSource` gives up for good at any status but 200, and connects again when a
/// stream ends. So a temporary problem is answered with a stream that ends at once.
pub(crate) fn reconnect_later(problem: &Problem) -> HttpResponse {
    let why = printable(&problem.to_string());
    // No empty line follows, because at one a client might forget the id of its last event.
    event_stream().body(format!("retry: {RECONNECT_AFTER_MS}\n: {why}\n"))
}
