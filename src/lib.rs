//! The `ciranda` program: settings, wiring and client commands. It holds no business rules.

mod audit;
mod backup;
mod cli;
mod client;
mod commands;
mod config;
mod demo;
mod documents;
mod feed;
mod gateway;
mod http;
mod import;
mod logging;
mod messengers;
mod output;
mod process;
mod roles;
mod serve;
mod settings;
mod simulate;
mod stores;

use std::process::ExitCode;

/// Runs the command line.
pub fn main() -> ExitCode {
    match run() {
        Ok(code) => code,
        // Whoever read the output, such as `head`, has had enough.
        Err(error) if error.downcast_ref().is_some_and(output::is_closed_pipe) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> anyhow::Result<ExitCode> {
    let cli: cli::Cli = config::parse()?;
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(half_the_cores())
        .enable_all()
        .build()?;
    runtime.block_on(cli.command.run())
}

/// The saga gets this many threads and HTTP as many, besides those that write the stores.
fn half_the_cores() -> usize {
    std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2))
}
