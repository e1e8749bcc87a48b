use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use ciranda_kernel::Timestamp;
use ciranda_runtime::rebuilds::{Rebuild, RebuildState};
use clap::ArgGroup;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use crate::client::{Client, ClientArgs};
use crate::output::{self, cell, printable, say};

const POLL: Duration = Duration::from_millis(50);
/// How long the command waits for a rebuild that makes no progress. The request is not withdrawn.
const STALL_MAX: Duration = Duration::from_secs(600);
const STALL_EXPLAINED_AFTER: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
#[command(group = ArgGroup::new("moment").requires("name"))]
pub struct Args {
    /// Count the differences from the live views before replacing them, and fail if there are any
    #[arg(long, conflicts_with = "name")]
    verify: bool,

    /// Build a frozen set of this name instead, to be read with view=NAME
    #[arg(long, requires = "moment")]
    name: Option<String>,

    /// The position to freeze at
    #[arg(long, group = "moment", value_name = "POSITION")]
    at: Option<u64>,

    /// The time to freeze at, such as 2026-01-31T23:59:59Z
    #[arg(long, group = "moment", value_name = "TIME")]
    as_of: Option<Timestamp>,

    #[command(flatten)]
    client: ClientArgs,
}

pub async fn run(Args { verify, name, at, as_of, client }: Args) -> Result<ExitCode> {
    let started = Instant::now();
    let request = json!({"verify": verify, "name": name, "at": at, "as_of": as_of});
    let done = rebuild(&client.connect()?, &request).await?;
    if client.json {
        output::json(&done)?;
    } else {
        let what =
            name.map_or("Rebuilt the views".into(), |name| format!("Froze the views as `{name}`"));
        say!("{what} at position {} in {:.1?}.", done.position, started.elapsed())?;
        done.digest.iter().try_for_each(|digest| say!("Its digest is {}.", printable(digest)))?;
        match done.differences {
            Some(0) => say!("There were 0 differences from the live views.")?,
            Some(count) => say!("Differences from the live views, now mended: {count}")?,
            None => {}
        }
        done.first_differences.iter().try_for_each(|which| say!("  {}", printable(which)))?;
    }
    Ok(if done.differences.unwrap_or(0) == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Asks for a rebuild, and shows its progress until it is done.
pub async fn rebuild(client: &Client, request: &Value) -> Result<Rebuild> {
    let path = format!("rebuilds/{}", cell(&client.post("rebuilds", request).await?["id"]));
    let style = ProgressStyle::with_template(
        "{wide_bar} {human_pos}/{human_len} at {per_sec:0}, {eta} left",
    )?;
    let bar =
        ProgressBar::no_length().with_style(style).with_finish(indicatif::ProgressFinish::AndClear);
    let mut moved_at = Instant::now();
    loop {
        let rebuild: Rebuild = serde_json::from_value(client.get(&path).await?)?;
        match rebuild.state {
            RebuildState::Done => return Ok(rebuild),
            RebuildState::Failed => {
                bail!("the rebuild failed: {}", rebuild.error.unwrap_or_default())
            }
            RebuildState::Cancelled => bail!("the set was dropped before it was built"),
            RebuildState::Running if rebuild.position.0 != bar.position() => {
                moved_at = Instant::now()
            }
            RebuildState::Running if moved_at.elapsed() > STALL_EXPLAINED_AFTER => {
                require_sound_stores(client).await?;
            }
            RebuildState::Running => {}
        }
        ensure!(
            moved_at.elapsed() < STALL_MAX,
            "/v1/{path} is not moving; see whether a projector runs with `ciranda status`"
        );
        bar.set_length(rebuild.target.0);
        bar.set_position(rebuild.position.0);
        tokio::time::sleep(POLL).await;
    }
}

/// Fails if a store is damaged, since a rebuild could not record its own failure there.
async fn require_sound_stores(client: &Client) -> Result<()> {
    let status = client.get("status").await?;
    let mut problems = status["problems"].as_array().into_iter().flatten();
    let stops_it = ["log_lost", "log_damaged", "views_damaged", "views_foreign"];
    match problems.find(|problem| stops_it.iter().any(|code| problem["code"] == *code)) {
        Some(problem) => bail!("{}. {}", cell(&problem["cause"]), cell(&problem["cure"])),
        None => Ok(()),
    }
}
