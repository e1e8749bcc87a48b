//! Receives stock through cqrs-es and postgres-es, in process, and prints the load generator's summary.

mod stock;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Parser;
use load::Tally;
use postgres_es::{PostgresCqrs, postgres_aggregate_cqrs, postgres_cqrs, postgres_snapshot_cqrs};
use sqlx::postgres::PgPoolOptions;
use tokio::sync::Mutex;
use tokio::task::JoinSet;

use crate::stock::{Receive, Stock};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
struct Options {
    /// An empty PostgreSQL database
    url: String,
    #[arg(long, default_value_t = 64)]
    clients: usize,
    #[arg(long, default_value_t = 1000)]
    skus: usize,
    #[arg(long)]
    seconds: f64,
    #[arg(long)]
    warm_up: f64,
    /// Connections in the pool
    #[arg(long)]
    pool: u32,
    /// Events between snapshots, or 0 for no snapshots
    #[arg(long)]
    snapshot_every: usize,
}

struct Run {
    cqrs: PostgresCqrs<Stock>,
    /// Commands on one SKU take turns. That spares the peer its conflicts, which it cannot safely
    /// retry with snapshots on: it may report one for a command whose event it has stored.
    turns: Vec<Mutex<()>>,
    end: Instant,
    tally: Mutex<Tally>,
}

#[tokio::main]
async fn main() -> Result<()> {
    let options = Options::parse();
    // By default sqlx pings a connection before each use, which costs a round trip.
    let pool = PgPoolOptions::new().max_connections(options.pool).test_before_acquire(false);
    let pool = pool.connect(&options.url).await?;
    sqlx::raw_sql(include_str!("schema.sql")).execute(&pool).await?;
    let cqrs = match options.snapshot_every {
        0 => postgres_cqrs(pool.clone(), vec![], ()),
        1 => postgres_aggregate_cqrs(pool.clone(), vec![], ()),
        events => postgres_snapshot_cqrs(pool.clone(), vec![], events, ()),
    };

    let warm_at = Instant::now() + Duration::try_from_secs_f64(options.warm_up)?;
    let run = Arc::new(Run {
        cqrs,
        turns: (0..options.skus).map(|_| Mutex::new(())).collect(),
        end: warm_at + Duration::try_from_secs_f64(options.seconds)?,
        tally: Mutex::new(Tally::new(warm_at)?),
    });
    let clients: JoinSet<_> = (0..options.clients).map(|_| client(run.clone())).collect();
    let acknowledged = clients.join_all().await.into_iter().sum::<Result<i64>>()?;

    let stored: i64 = sqlx::query_scalar("SELECT count(*) FROM events").fetch_one(&pool).await?;
    ensure!(stored == acknowledged, "{acknowledged} commands left {stored} events");
    pool.close().await;
    println!("{}", serde_json::to_string(&run.tally.lock().await.summary())?);
    Ok(())
}

async fn client(run: Arc<Run>) -> Result<i64> {
    let mut acknowledged = 0;
    while Instant::now() < run.end {
        let (began, sku) = (Instant::now(), fastrand::usize(..run.turns.len()));
        let _turn = run.turns[sku].lock().await;
        run.cqrs.execute(&format!("SKU-{sku}"), Receive { quantity: 1 }).await?;
        run.tally.lock().await.succeed(began, Instant::now());
        acknowledged += 1;
    }
    Ok(acknowledged)
}
