//! Runs the real services, commit loops, subscriptions, leases, deadlines and projector on a
//! simulated log, clock and gateway. One seed decides the shop, the orders and every fault. Then
//! everything is healed, and what must always hold is demanded.
//!
//! A run is one thread on tokio's paused clock, with one source of chance, so it repeats exactly.

mod action;
mod checks;
mod client;
mod cluster;
mod counts;
mod dice;
mod documents;
mod edits;
mod gateway;
mod handlers;
mod history;
mod ledger;
mod links;
mod loss;
mod model;
mod outside;
mod personal;
mod placement;
mod process;
mod reconciliation;
mod scenario;
mod sets;
mod shop;
mod stock;
#[cfg(test)]
mod tests;

use std::num::NonZeroUsize;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ciranda_kernel::Recorded;
use parking_lot::Mutex;
use serde::Serialize;
use tracing::subscriber::NoSubscriber;

pub use crate::counts::Counts;
use crate::counts::Fault;
use crate::dice::Dice;
pub use crate::model::Model;
use crate::shop::Shop;

/// What one seed did.
#[derive(Debug, PartialEq)]
pub struct Run {
    pub counts: Counts,
    /// The promises that were broken. Empty if the seed passed.
    pub violations: Vec<String>,
    pub log: Vec<Recorded>,
}

#[derive(Debug, Default, Serialize)]
pub struct Sweep {
    pub passed: u64,
    #[serde(flatten)]
    pub counts: Counts,
    pub failure: Option<Failure>,
}

#[derive(Debug, Serialize)]
pub struct Failure {
    pub seed: u64,
    pub violations: Vec<String>,
}

/// # Panics
/// If called from inside a tokio runtime: it starts one of its own.
pub fn run(model: &Model, seed: u64) -> Run {
    run_with(model, seed, &[])
}

/// As [`run`], with some faults' odds set instead of drawn.
fn run_with(model: &Model, seed: u64, odds: &[(Fault, f64)]) -> Run {
    // The services' warnings are about faults that were injected on purpose.
    let _quiet = tracing::subscriber::set_default(NoSubscriber::default());
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().start_paused(true).build().expect("it needs no I/O");
    let shop = runtime.block_on(async { Shop::new(model.clone(), Dice::new(seed, odds)) });
    match catch_unwind(AssertUnwindSafe(|| runtime.block_on(scenario::play(&shop)))) {
        Ok(Ok(())) => {}
        Ok(Err(error)) => shop.violation(error),
        Err(_) => shop.violation("the run panicked"),
    }
    let log = runtime.block_on(shop.events());
    let mut counts = shop.dice.counts();
    counts.events = model.catalog.kinds().map(|(_, kind)| (kind, 0)).collect();
    log.iter().for_each(|event| counts.event(&event.kind));
    Run { counts, violations: shop.violations(), log }
}

/// Runs the seeds until one fails, and calls `each` after every run.
pub fn sweep(
    model: &Model,
    seeds: Range<u64>,
    threads: NonZeroUsize,
    each: impl Fn(&Run) + Sync,
) -> Sweep {
    let (seeds, sweep) = (Mutex::new(seeds), Mutex::new(Sweep::default()));
    let next = || seeds.lock().next().filter(|_| sweep.lock().failure.is_none());
    let work = || {
        while let Some(seed) = next() {
            let run = run(model, seed);
            each(&run);
            let mut sweep = sweep.lock();
            sweep.counts.add(&run.counts);
            if run.violations.is_empty() {
                sweep.passed += 1;
            } else if sweep.failure.as_ref().is_none_or(|other| seed < other.seed) {
                sweep.failure = Some(Failure { seed, violations: run.violations });
            }
        }
    };
    std::thread::scope(|scope| (0..threads.get()).for_each(|_| drop(scope.spawn(work))));
    sweep.into_inner()
}
