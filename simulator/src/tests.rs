use std::num::NonZeroUsize;

use crate::counts::Fault;
use crate::{Model, run, run_with, sweep};

#[test]
fn a_fixed_share_of_seeds_passes_and_reaches_every_fault_ending_and_event() {
    let sweep = sweep(&Model::default(), 0..200, NonZeroUsize::new(2).unwrap(), |_| {});
    assert!(sweep.failure.is_none(), "{:#?}", sweep.failure);
    assert_eq!(sweep.passed, 200);
    for (_, tally) in sweep.counts.tallies() {
        let missed: Vec<_> = tally.iter().filter(|(_, count)| **count == 0).collect();
        assert!(missed.is_empty(), "never reached: {missed:?}");
    }
}

#[test]
fn a_seed_repeats_exactly_on_any_thread() {
    let run = |seed| run(&Model::default(), seed);
    for seed in 0..10 {
        let elsewhere = std::thread::spawn(move || run(seed)).join().unwrap();
        assert!(run(seed) == elsewhere, "seed {seed} ran differently");
    }
    assert!(run(1).log != run(2).log);
}

#[test]
fn a_progress_report_that_lands_late_does_not_reopen_a_finished_rebuild() {
    for seed in 0..20 {
        let run = run_with(
            &Model::default(),
            seed,
            &[(Fault::Rebuild, 0.5), (Fault::UnknownCommitStoredLate, 0.3)],
        );
        assert_eq!(run.violations, [""; 0], "seed {seed}");
    }
}

#[test]
fn every_set_stays_whole_while_upgrades_and_crashes_interrupt_its_rebuild() {
    for seed in 0..40 {
        let odds = [(Fault::Rebuild, 0.6), (Fault::Upgrade, 0.3), (Fault::Crash, 0.01)];
        assert_eq!(run_with(&Model::default(), seed, &odds).violations, [""; 0], "seed {seed}");
    }
}
