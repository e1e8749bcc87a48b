use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;
use serde_json::json;
use uuid::Uuid;

use crate::client::{Client, ClientArgs, segment};
use crate::output::{self, cell, say};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,

    #[command(flatten)]
    client: ClientArgs,
}

#[derive(Subcommand)]
enum Action {
    /// Try again, and then go on with the events that wait behind
    Retry {
        /// One dead letter [default: all]
        id: Option<String>,
        /// Only this service's
        #[arg(long, conflicts_with = "id")]
        service: Option<String>,
    },
    /// Give up a mail, a webhook or a foreign Kafka record
    Discard {
        id: String,
        /// Only if this is still the event that is first in line
        #[arg(long, value_name = "EVENT_ID")]
        event: Option<Uuid>,
    },
    /// List what is still being tried again. Its ids can be retried at once, or discarded
    Retrying,
}

pub async fn run(Args { action, client: args }: Args) -> Result<ExitCode> {
    let client = args.connect()?;
    let (path, body) = match action {
        None => return list(&client, "dead-letters", args.json).await,
        Some(Action::Retrying) => return list(&client, "retries", args.json).await,
        Some(Action::Retry { id: None, service }) => ("retry".into(), json!({"service": service})),
        Some(Action::Retry { id: Some(id), .. }) => (format!("{}/retry", segment(&id)), json!({})),
        Some(Action::Discard { id, event }) => {
            (format!("{}/discard", segment(&id)), json!({"event_id": event}))
        }
    };
    let answer = client.post(&format!("dead-letters/{path}"), &body).await?;
    if args.json {
        output::json(&answer)?;
    } else {
        say!(
            "Asked for {}. `ciranda dead-letters` shows what remains.",
            answer["retried"].as_u64().unwrap_or(1)
        )?;
    }
    Ok(ExitCode::SUCCESS)
}

async fn list(client: &Client, path: &str, as_json: bool) -> Result<ExitCode> {
    let letters = client.list(path).await?;
    if as_json {
        output::json(&json!({"items": letters, "next": null}))?;
    } else if letters.is_empty() {
        say!("There are no {}.", path.replace('-', " "))?;
    } else {
        let rows = letters.iter().map(|letter| {
            let field = |pointer| letter.pointer(pointer).map(cell).unwrap_or_default();
            ["/id", "/order_id", "/event/type", "/attempts", "/waiting", "/retrying", "/error"]
                .map(field)
        });
        output::table(["ID", "ORDER", "EVENT", "ATTEMPTS", "WAITING", "RETRYING", "ERROR"], rows)?;
    }
    Ok(ExitCode::SUCCESS)
}
