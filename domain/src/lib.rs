//! The shop's rules. Nothing here does I/O or reads a clock.
//!
//! [`events`] and the values beside it are all that the [`services`] share, and know no service.

pub mod allocations;
pub mod calendar;
pub mod credit;
pub mod events;
pub mod exported;
mod history;
mod holds;
pub mod levels;
pub mod limits;
pub mod location;
pub mod money;
pub mod past;
mod prelude;
pub mod pricing;
pub mod revision;
pub mod rules;
pub mod services;
mod tally;
pub mod tax;
pub mod terms;
pub mod testing;
#[cfg(test)]
mod tests;
