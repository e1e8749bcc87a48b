//! The commands that are not a server. Some ask a running shop, and some open its log themselves.

pub mod accept_loss;
pub mod audit;
pub mod backtest;
pub mod backup;
pub mod dead_letters;
pub mod doctor;
pub mod history;
pub mod import;
pub mod replay;
pub mod simulate;
pub mod status;

/// A timestamp for the name of a file that is set aside, so that it replaces no earlier one.
fn time_for_a_name() -> impl std::fmt::Display {
    chrono::Utc::now().format("%Y%m%dT%H%M%S%.3fZ").to_string()
}
