//! `ciranda simulate` without building the rest of Ciranda: `sweep FIRST_SEED SEEDS`.

use std::error::Error;
use std::process::ExitCode;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let numbers: Result<Vec<u64>, _> = std::env::args().skip(1).map(|arg| arg.parse()).collect();
    let [first, seeds] = numbers?[..] else { return Err("usage: sweep FIRST_SEED SEEDS".into()) };
    let threads = std::thread::available_parallelism()?;
    let sweep = ciranda_simulator::sweep(first..first.saturating_add(seeds), threads, |_| {});
    println!("{}", serde_json::to_string_pretty(&sweep)?);
    Ok(if sweep.failure.is_none() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
