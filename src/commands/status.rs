use std::process::ExitCode;

use anyhow::Result;

use crate::client::ClientArgs;
use crate::output::{self, BAD, cell, printable, say};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    client: ClientArgs,
}

pub async fn run(Args { client }: Args) -> Result<ExitCode> {
    let status = client.connect()?.get("status").await?;
    if client.json {
        output::json(&status)?;
        return Ok(ExitCode::SUCCESS);
    }
    say!(
        "The log's head is at {}, and the shop is {}.\n",
        status["head"],
        if status["idle"] == true { "idle" } else { "busy" }
    )?;
    for problem in status["problems"].as_array().into_iter().flatten() {
        let [cause, cure] = ["cause", "cure"].map(|field| printable(&cell(&problem[field])));
        say!("{BAD}{}:{BAD:#} {cause}\n{cure}\n", printable(&cell(&problem["severity"])))?;
    }
    let subscribers = status["subscribers"].as_array().into_iter().flatten();
    let rows = subscribers.map(|row| {
        ["name", "lag", "retrying", "dead_letters", "trouble"].map(|field| cell(&row[field]))
    });
    output::table(["SUBSCRIBER", "LAG", "RETRYING", "DEAD LETTERS", "TROUBLE"], rows)?;
    Ok(ExitCode::SUCCESS)
}
