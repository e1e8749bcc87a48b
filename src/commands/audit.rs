//! `ciranda audit`. It reads the log itself, so the shop may be running or not.

use std::process::ExitCode;

use anyhow::Result;
use ciranda_audit::Report;
use ciranda_domain::services::catalog;

use crate::output::{self, GOOD, printable, say};
use crate::stores::{IfAbsent, LogLocation};

#[derive(clap::Args)]
pub struct Args {
    /// Print the report as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    log: LogLocation,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let (_, reader, _) = args.log.connect(IfAbsent::Refuse, catalog()).await?;
    let report = ciranda_audit::audit(&reader).await?;
    let printed = if args.json { output::json(&report) } else { print(&report) };
    // Faults fail the command even if nobody read them to the end.
    if report.is_clean() { printed.map(|()| ExitCode::SUCCESS) } else { Ok(ExitCode::FAILURE) }
}

fn print(report: &Report) -> Result<()> {
    let Report { head, events, orders, skus, in_flight, parked, digests, fault_count, faults } =
        report;
    for fault in faults {
        say!("{}", printable(&fault.to_string()))?;
    }
    say!("Audited up to position {head}. Events: {events}, orders: {orders}, SKUs: {skus}.")?;
    say!("Orders in flight: {in_flight}, behind a dead letter: {parked}.")?;
    for (name, digest) in digests {
        say!("The events of the frozen set `{}` have the digest {digest}.", printable(name))?;
    }
    Ok(match *fault_count {
        0 => say!("{GOOD}No faults.{GOOD:#}"),
        count if count > faults.len() as u64 => say!("Faults: {count}, {} listed.", faults.len()),
        count => say!("Faults: {count}."),
    }?)
}
