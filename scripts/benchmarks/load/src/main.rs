//! The load generator. It shares its cores with the server, so it keeps to one thread and does
//! little besides its system calls. It prints a summary as JSON.

mod http;
mod pace;
mod work;

use std::cell::RefCell;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::Parser;
use futures_util::future::join_all;
use load::Tally;

use crate::http::Connection;
use crate::pace::Pace;
use crate::work::Work;

/// How long work that has begun may take after the run's end.
const GRACE: Duration = Duration::from_secs(120);

#[derive(Parser)]
struct Options {
    #[command(flatten)]
    work: Work,
    /// The server's port on loopback
    #[arg(long)]
    port: u16,
    #[arg(long, default_value_t = 64)]
    clients: usize,
    /// Stop this long after the warm-up
    #[arg(long, default_value_t = 3600.0)]
    seconds: f64,
    /// Seconds at the start that count towards neither rate nor latency
    #[arg(long, default_value_t = 0.0)]
    warm_up: f64,
    /// Stop after this many turns
    #[arg(long)]
    count: Option<u64>,
    /// Arrivals a second. Without it, each client starts again as soon as it has its answer
    #[arg(long)]
    rate: Option<f64>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let options = Options::parse();
    let warm_up = Duration::try_from_secs_f64(options.warm_up)?;
    let length = warm_up + Duration::try_from_secs_f64(options.seconds)?;
    let interval = options.rate.map(|rate| Duration::try_from_secs_f64(1.0 / rate)).transpose()?;

    let start = Instant::now();
    let pace = Pace::new(start, length, options.count.unwrap_or(u64::MAX), interval);
    let tally = RefCell::new(Tally::new(start + warm_up)?);
    let clients = join_all((0..options.clients).map(|_| client(&options, &pace, &tally)));
    let run = async { tokio::join!(pace.keep_time(), clients).0 };
    tokio::time::timeout(length + GRACE, run).await.context("the server stopped answering")??;

    println!("{}", serde_json::to_string(&tally.borrow().summary())?);
    Ok(())
}

async fn client(options: &Options, pace: &Pace, tally: &RefCell<Tally>) {
    let mut server = Connection::new(SocketAddr::from((Ipv4Addr::LOCALHOST, options.port)));
    while let Some(turn) = pace.next_turn().await {
        match options.work.perform(&mut server, turn.number).await {
            Ok(()) => tally.borrow_mut().succeed(turn.began, Instant::now()),
            Err(cause) => tally.borrow_mut().fail(cause.to_string()),
        }
    }
}
