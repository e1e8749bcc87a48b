//! A throwaway shop that takes a few orders over real HTTP, and shows what became of them.

mod cases;
mod month;
mod stories;

use std::net::{SocketAddr, TcpListener};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::client::Client;
use crate::output::{BOLD, say};
use crate::serve::{Shop, stop_signal};
use crate::settings::{Settings, address};
use crate::{Program, config};

const USUAL_ADDRESS: &str = "127.0.0.1:8080";
const STORY_TIME_MAX: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Args {
    /// The address to serve on [default: 127.0.0.1:8080, or a free port if that is taken]
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    listen: Option<SocketAddr>,
}

pub async fn run(args: Args, program: Program) -> Result<ExitCode> {
    let stop_signal = stop_signal()?;
    let folder = tempfile::Builder::new().prefix("ciranda-demo-").tempdir()?;
    let usual = || {
        if TcpListener::bind(USUAL_ADDRESS).is_ok() { USUAL_ADDRESS } else { "127.0.0.1:0" }.into()
    };
    let (data, listen) = (
        folder.path().to_string_lossy(),
        args.listen.map_or_else(usual, |given| given.to_string()),
    );
    let settings: Settings = config::from_flags(&[
        "--data",
        &data,
        "--listen",
        &listen,
        "--gateway=sandbox",
        "--locations=Leeds,Bristol",
        "--time-zone=Europe/London",
        "--review-over=GBP:50000",
        "--payment-deadline=24h",
        "--seller-name=The demo shop",
        "--seller-address=1 Example Street, Leeds",
        "--log-level=warn",
    ])?;
    settings.logging.install()?;
    let shop = Shop::start(&settings, program).await?;
    let client = Client::new(&format!("http://{}", shop.address), None)?;
    say!("A shop is listening on {}, with its data in a temporary folder.", client.origin)?;

    let trade = async {
        month::fill(&client).await?;
        cases::fill(&client).await?;
        stories::tell(&client).await
    };
    tokio::time::timeout(STORY_TIME_MAX, trade)
        .await
        .context("the demo's orders did not finish")??;
    suggest(&client.origin)?;
    stop_signal.await;
    shop.stop().await?;
    Ok(ExitCode::SUCCESS)
}

fn suggest(origin: &str) -> std::io::Result<()> {
    let order = r#"{"id":"2001","currency":"GBP","lines":[{"sku":"LANTERN","quantity":1,"unit_price":339}],"payment":{"method":"card","token":"pm_card_visa"}}"#;
    say!(
        "
The shop keeps serving until Ctrl-C. It also holds a month of made-up orders.
{BOLD}Open the console at {origin}/{BOLD:#} or try:

  curl {origin}/v1/orders --json '{order}'
  curl '{origin}/v1/orders/2001?until=paid'
  curl -X POST {origin}/v1/orders/2001/cancel
  curl {origin}/v1/orders/2001/history
  curl {origin}/v1/reports/sales"
    )
}
