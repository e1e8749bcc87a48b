//! Tests of the real binary over HTTP. They are one program, to keep links few.

// clippy exempts test functions, but not their helpers.
#![allow(clippy::unwrap_used)]

mod actions;
mod after_sale;
mod api;
mod audit;
mod backtest;
mod backup;
mod books;
#[cfg(all(feature = "kafka", feature = "postgres"))]
mod cluster;
mod command_line;
mod crash;
mod damage;
mod disk;
mod doctor;
mod doubles;
mod edits;
mod effects;
mod endpoints;
mod extending;
mod import;
mod keys;
#[cfg(feature = "kurrentdb")]
mod kurrentdb;
mod limits;
mod live;
mod loss;
mod observability;
mod payments;
mod personal;
mod processes;
mod real_data;
mod rebuilds;
mod releases;
mod saga;
mod shop;
mod stock;
mod time_travel;
mod traffic;
mod waiting;
