//! Tests of the real binary over HTTP. They are one program, to keep links few.

// clippy exempts test functions, but not their helpers.
#![allow(clippy::unwrap_used)]

mod saga;
mod shop;
