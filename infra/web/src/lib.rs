//! HTTP plumbing that the command and query APIs share. It knows nothing of orders.

mod input;
mod problem;

use actix_web::{HttpRequest, HttpResponse};

pub use crate::input::{BODY_BYTES_MAX, parse_json, parse_query, path_id, read_body};
pub use crate::problem::{FieldError, Problem};

pub type Reply = Result<HttpResponse, Problem>;

/// Answers every request that no route takes.
pub async fn no_route(request: HttpRequest) -> Reply {
    let (method, path) = (request.method(), request.path());
    Err(Problem::not_found(
        "route_not_found",
        format!("this process does not serve {method} {path}"),
    ))
}

/// Whether the request's `Accept` header names this media type.
pub fn accepts(request: &HttpRequest, media_type: &str) -> bool {
    let accepted = request.headers().get_all("accept").filter_map(|value| value.to_str().ok());
    let mut ranges =
        accepted.flat_map(|value| value.split(',')).filter_map(|range| range.split(';').next());
    ranges.any(|range| range.trim().eq_ignore_ascii_case(media_type))
}
