//! The commands, and their help.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::commands::{
    accept_loss, audit, backtest, backup, dead_letters, doctor, history, import, replay, simulate,
    status,
};
use crate::settings::Settings;
use crate::{Program, config, demo, serve};

/// An order-fulfilment backend: stock, fraud screening, payment, shipping and invoices.
#[derive(Parser)]
#[command(name = "ciranda", version)]
#[command(after_help = examples(&["demo", "serve --data shop --gateway sandbox", "help serve"]))]
struct Cli {
    /// A TOML file of settings. Variables override it, and flags override both
    #[arg(long, global = true, env = "CIRANDA_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,

    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Start a throwaway shop, and watch orders go through it
    #[command(after_help = examples(&["demo", "demo --listen 127.0.0.1:9000"]))]
    Demo(demo::Args),
    /// Run the shop, or some of its parts
    #[command(after_help = examples(&[
        "serve --data shop --gateway sandbox --review-over GBP:50000",
        "serve --data shop --roles query-api,projector --listen 127.0.0.1:8081",
        "serve --config shop.toml",
    ]))]
    Serve(Box<Settings>),
    /// Send stock counts or paid orders from CSV files to a running shop
    #[command(after_help = examples(&[
        "import stock stock.csv",
        "import orders 2024-*.csv --currency EUR --dry-run",
        "import orders export.csv --map sku=Artikel --dates day-first --refused refused.csv",
    ]))]
    Import(import::Args),
    /// Show an order's events from every service, or one stream's
    #[command(after_help = examples(&["history 536365", "history --stream stock-85123A --json"]))]
    History(history::Args),
    /// Show how far each subscriber has come
    #[command(after_help = examples(&["status", "status --server https://orders.example.com --json"]))]
    Status(status::Args),
    /// Rebuild the views from the log, or build a frozen set
    #[command(after_help = examples(&["replay --verify", "replay --name 2025 --as-of 2025-12-31T23:59:59Z"]))]
    Replay(replay::Args),
    /// List, retry or discard events that a service could not handle
    #[command(after_help = examples(&["dead-letters", "dead-letters retry --service webhooks"]))]
    DeadLetters(dead_letters::Args),
    /// Try fraud rules on past orders, and see how those that they stop ended
    #[command(after_help = examples(&[
        "backtest --review-over GBP:50000 --from 2026-01-01 --to 2026-03-31",
        "backtest --review-velocity 5/1h --json",
    ]))]
    Backtest(backtest::Args),
    /// Back up a shop, running or not, to one file
    #[command(after_help = examples(&[
        "export --data shop backup.jsonl",
        "export --data shop --salvage --fill-from backup.jsonl mended.jsonl",
    ]))]
    Export(backup::ExportArgs),
    /// Restore a backup into an empty store of any kind
    #[command(after_help = examples(&[
        "restore --data new-shop backup.jsonl",
        "restore --log postgres://ciranda@db/ciranda backup.jsonl",
    ]))]
    Restore(backup::Args),
    /// Check the log: nothing oversold, charged twice, sent unpaid or left behind
    #[command(after_help = examples(&["audit --data shop", "audit --log postgres://ciranda@db/ciranda"]))]
    Audit(audit::Args),
    /// Check the stores, the clock and the providers, and change nothing
    #[command(after_help = examples(&["doctor --data shop", "doctor --config shop.toml --json"]))]
    Doctor(Box<doctor::Args>),
    /// Let a stopped shop go on with a log that has lost events
    #[command(after_help = examples(&["accept-loss --data shop", "accept-loss --config shop.toml"]))]
    AcceptLoss(Box<Settings>),
    /// Run simulated shops through crashes and faults, and check what must always hold
    #[command(after_help = examples(&["simulate --seeds 10000", "simulate --seed 42 --events"]))]
    Simulate(simulate::Args),
    /// Print a script that completes commands and flags in a shell
    #[command(after_help = examples(&["completions bash > ~/.local/share/bash-completion/completions/ciranda"]))]
    Completions { shell: clap_complete::Shell },
}

pub fn examples(lines: &[&str]) -> String {
    let heading = *clap::builder::Styles::default().get_header();
    let lines: Vec<_> = lines.iter().map(|line| format!("  ciranda {line}")).collect();
    format!("{heading}Examples:{heading:#}\n{}", lines.join("\n"))
}

pub fn run(program: Program) -> Result<ExitCode> {
    let roles = PossibleValuesParser::new(program.roles());
    let with_roles =
        |command: clap::Command| command.mut_arg("roles", |arg| arg.value_parser(roles.clone()));
    let mut grammar = ["serve", "doctor", "accept-loss"]
        .into_iter()
        .fold(Cli::command(), |grammar, name| grammar.mut_subcommand(name, with_roles));
    let cli = Cli::from_arg_matches(&config::parse(grammar.clone())?)?;
    // The saga gets half the cores, since HTTP, the projector and the stores' writers have threads of
    // their own. With more, handing its small tasks between threads costs more than it gains.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(
            std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2)),
        )
        .enable_all()
        .build()?;
    runtime.block_on(async {
        match cli.command {
            Command::Demo(args) => demo::run(args, program).await,
            Command::Serve(settings) => serve::run(*settings, program).await,
            Command::Import(args) => import::run(args).await,
            Command::History(args) => history::run(args).await,
            Command::Status(args) => status::run(args).await,
            Command::Replay(args) => replay::run(args).await,
            Command::DeadLetters(args) => dead_letters::run(args).await,
            Command::Backtest(args) => backtest::run(args).await,
            Command::Export(args) => backup::export(args).await,
            Command::Restore(args) => backup::restore(args).await,
            Command::Audit(args) => audit::run(args).await,
            Command::Doctor(args) => doctor::run(*args, &program.model.catalog).await,
            Command::AcceptLoss(settings) => accept_loss::run(*settings, program).await,
            Command::Simulate(args) => simulate::run(args, program.model).await,
            Command::Completions { shell } => {
                // Written to memory first, because the generator panics at a closed pipe.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut grammar, "ciranda", &mut script);
                std::io::stdout().write_all(&script)?;
                Ok(ExitCode::SUCCESS)
            }
        }
    })
}
