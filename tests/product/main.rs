//! Tests of the real binary over HTTP. They are one program, to keep links few.

// clippy exempts test functions, but not their helpers.
#![allow(clippy::unwrap_used)]

mod api;
mod backup;
mod command_line;
mod crash;
mod disk;
mod live;
mod processes;
mod rebuilds;
mod audit;
mod import;
mod real_data;
#[cfg(feature = "kurrentdb")]
mod kurrentdb;
mod cluster;
mod effects;
mod keys;
mod limits;
mod saga;
mod shop;
mod time_travel;
mod traffic;
mod waiting;
