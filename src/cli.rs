use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::commands::{dead_letters, history, replay, status};
use crate::settings::Settings;
use crate::{audit, demo, import, serve, simulate};

/// An order-fulfilment backend: stock, fraud screening, payment, shipping and invoices.
#[derive(Parser)]
#[command(name = "ciranda", version)]
pub struct Cli {
    /// A TOML file of settings. Variables override it, and flags override both
    #[arg(long, global = true, env = "CIRANDA_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,

    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Start a throwaway shop, and watch orders go through it
    Demo(demo::Args),
    /// Run the shop, or some of its parts
    Serve(Box<Settings>),
    /// Send stock counts or paid orders from CSV files to a running shop
    Import(import::Args),
    /// Show an order's events from every service, or one stream's
    History(history::Args),
    /// Show how far each subscriber has come
    Status(status::Args),
    /// Rebuild the views from the log, or build a frozen set
    Replay(replay::Args),
    /// List, retry or discard events that a service could not handle
    DeadLetters(dead_letters::Args),
    /// Back up a shop, running or not, to one file
    Export(crate::backup::Args),
    /// Restore a backup into an empty store of any kind
    Restore(crate::backup::Args),
    /// Check the log: nothing oversold, charged twice, sent unpaid or left behind
    Audit(audit::Args),
    /// Run simulated shops through crashes and faults, and check what must always hold
    Simulate(simulate::Args),
}

impl Command {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Demo(args) => demo::run(args).await,
            Self::Serve(settings) => serve::run(*settings).await,
            Self::Import(args) => import::run(args).await,
            Self::History(args) => history::run(args).await,
            Self::Status(args) => status::run(args).await,
            Self::Replay(args) => replay::run(args).await,
            Self::DeadLetters(args) => dead_letters::run(args).await,
            Self::Export(args) => crate::backup::export(args).await,
            Self::Restore(args) => crate::backup::restore(args).await,
            Self::Audit(args) => audit::run(args).await,
            Self::Simulate(args) => simulate::run(args).await,
        }
    }
}
