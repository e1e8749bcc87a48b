//! Reads a request's body or query string, and names every field that is wrong. It does no I/O, so
//! a service can declare its own requests.

mod checks;
mod parse;

pub use checks::{Body, Checks, Empty, FieldError, LABEL_CHARS_MAX, is_label, limits};
pub use parse::{BadInput, parse_json, parse_query};
