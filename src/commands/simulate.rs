//! `ciranda simulate`. It touches no file and no network.

use std::num::{NonZeroU64, NonZeroUsize};
use std::process::ExitCode;

use anyhow::{Context, Result};
use ciranda_simulator::{Model, Run, Sweep};
use indicatif::ProgressBar;

use crate::output::{self, say};

#[derive(clap::Args)]
pub struct Args {
    /// The seed to run, or with --seeds the first [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    /// How many seeds to run [default: 1 with --seed, otherwise 1000]
    #[arg(long, value_name = "COUNT")]
    seeds: Option<NonZeroU64>,

    /// How many seeds to run at once [default: one for each core]
    #[arg(long, value_name = "COUNT")]
    threads: Option<NonZeroUsize>,

    /// Print the events of one seed as lines of JSON, instead of the counts
    #[arg(long, requires = "seed", conflicts_with_all = ["seeds", "json"])]
    events: bool,

    /// Print the counts as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args, model: Model) -> Result<ExitCode> {
    let first = args.seed.unwrap_or(0);
    let count = args.seeds.map_or(if args.seed.is_some() { 1 } else { 1_000 }, NonZeroU64::get);
    let end = first.checked_add(count).context("the seeds must end below 2^64 - 1")?;
    let threads = args.threads.map_or_else(std::thread::available_parallelism, Ok)?;
    let bar = if count > 1 { ProgressBar::new(count) } else { ProgressBar::hidden() };
    let sweep = tokio::task::block_in_place(|| {
        ciranda_simulator::sweep(&model, first..end, threads, |run| {
            bar.inc(1);
            if args.events {
                // The reader may have had enough, and the verdict stands regardless.
                let _ = print_events(run);
            }
        })
    });
    bar.finish_and_clear();
    let printed = match (args.events, args.json) {
        (true, _) => Ok(()),
        (_, true) => output::json(&sweep),
        _ => print_counts(&sweep),
    };
    let Some(failure) = sweep.failure else { return printed.map(|()| ExitCode::SUCCESS) };
    eprintln!("Seed {} failed:", failure.seed);
    failure.violations.iter().for_each(|violation| eprintln!("  {violation}"));
    eprintln!("To see it again: ciranda simulate --seed {} --events", failure.seed);
    Ok(ExitCode::FAILURE)
}

fn print_events(run: &Run) -> Result<()> {
    for event in &run.log {
        say!("{}", serde_json::to_string(&event.published()?)?)?;
    }
    Ok(())
}

fn print_counts(sweep: &Sweep) -> Result<()> {
    for (title, tally) in sweep.counts.tallies() {
        let rows = tally.iter().map(|(name, count)| [name.to_string(), count.to_string()]);
        output::table([&title.to_uppercase(), "REACHED"], rows)?;
        say!("")?;
    }
    Ok(say!("Seeds passed: {}.", sweep.passed)?)
}
