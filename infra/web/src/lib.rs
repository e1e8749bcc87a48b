//! HTTP plumbing that the command and query APIs share. It knows nothing of orders.

mod access;
mod body;
mod connections;
mod event_stream;
mod keys;
mod openapi;
mod problem;
mod route;
mod router;
mod text;

use actix_web::{HttpRequest, HttpResponse};
pub use ciranda_kernel::Scope;

pub use crate::access::Caller;
pub use crate::body::{MemoryPermit, take_body};
pub use crate::connections::ConnectionLimit;
pub use crate::event_stream::{EVENT_STREAM, event_stream};
pub use crate::keys::{BadKey, Keys};
pub use crate::openapi::openapi;
pub use crate::problem::Problem;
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

/// The path's parameter, decoded, or an empty text if the route has none.
pub fn path_id(request: &HttpRequest) -> Result<String, Problem> {
    if request.match_info().segment_count() == 0 {
        return Ok(String::new());
    }
    let id: String = request.match_info().load().map_err(Problem::unreadable)?;
    if id.contains(char::is_control) {
        return Err(Problem::invalid_field("path", "must hold only printable characters"));
    }
    Ok(id)
}
