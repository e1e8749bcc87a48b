use std::collections::HashMap;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use crate::client::{ClientArgs, segment};
use crate::output::{self, cell};

const DATA_CHARS_MAX: usize = 60;

#[derive(clap::Args)]
pub struct Args {
    /// The order's id
    #[arg(required_unless_present = "stream")]
    order: Option<String>,

    /// One aggregate's stream instead, such as stock-85123A
    #[arg(long, conflicts_with = "order", value_name = "NAME")]
    stream: Option<String>,

    #[command(flatten)]
    client: ClientArgs,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let path = match &args.stream {
        Some(stream) => format!("streams/{}", segment(stream)),
        None => format!("orders/{}/history", segment(&args.order.unwrap_or_default())),
    };
    let events = args.client.connect()?.list(&path).await?;
    if args.client.json {
        output::json(&json!({"items": events, "next": null}))?;
        return Ok(ExitCode::SUCCESS);
    }
    let kinds: HashMap<_, _> = events.iter().map(|event| (&event["id"], &event["type"])).collect();
    let rows = events.iter().map(|event| {
        let cause = kinds.get(&event["caused_by"]).copied().unwrap_or(&event["actor"]);
        let mut data = event["data"].to_string();
        if let Some((end, _)) = data.char_indices().nth(DATA_CHARS_MAX) {
            data.replace_range(end.., "…");
        }
        let [position, time, stream, kind] =
            ["position", "recorded_at", "stream", "type"].map(|field| cell(&event[field]));
        [position, time, stream, kind, cell(cause), data]
    });
    output::table(["POSITION", "RECORDED", "STREAM", "EVENT", "CAUSE", "DATA"], rows)?;
    Ok(ExitCode::SUCCESS)
}
