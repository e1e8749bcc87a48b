//! HTTP plumbing that the command and query APIs share. It knows nothing of orders.

mod access;
mod body;
mod connections;
mod event_stream;
mod input;
mod keys;
mod openapi;
mod problem;
mod route;
mod router;
mod text;

use actix_web::{HttpRequest, HttpResponse};

pub use crate::access::Caller;
pub use crate::body::{Room, take_body};
pub use crate::connections::ConnectionLimit;
pub use crate::event_stream::{EVENT_STREAM, event_stream};
pub use crate::input::{parse_json, parse_query, path_id};
pub use crate::keys::{BadKey, Keys, Scope};
pub use crate::openapi::openapi;
pub use crate::problem::{FieldError, Problem};
pub use crate::route::{Describe, Operation, Parameter, Route};
pub use crate::router::Router;
pub use crate::text::{is_control, printable, printable_lines};

pub type Reply = Result<HttpResponse, Problem>;

/// Whether the request's `Accept` header names this media type.
pub fn accepts(request: &HttpRequest, media_type: &str) -> bool {
    let accepted = request.headers().get_all("accept").filter_map(|value| value.to_str().ok());
    let mut ranges =
        accepted.flat_map(|value| value.split(',')).filter_map(|range| range.split(';').next());
    ranges.any(|range| range.trim().eq_ignore_ascii_case(media_type))
}
