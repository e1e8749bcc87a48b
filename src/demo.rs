//! A throwaway shop that takes a few orders over real HTTP, and shows what became of them.

use std::collections::HashMap;
use std::net::{SocketAddr, TcpListener};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::Method;
use serde_json::{Value, json};

use crate::client::Client;
use crate::commands::replay::rebuild;
use crate::config;
use crate::output::{cell, say};
use crate::serve::{Shop, stop_signal};
use crate::settings::{Settings, address};

const USUAL_ADDRESS: &str = "127.0.0.1:8080";
const STORY_TIME_MAX: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Args {
    /// The address to serve on [default: 127.0.0.1:8080, or a free port if that is taken]
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    listen: Option<SocketAddr>,
}

pub async fn run(args: Args) -> Result<ExitCode> {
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
        "--gateway",
        "sandbox",
        "--log-level",
        "warn",
    ])?;
    settings.logging.install()?;
    let shop = Shop::start(&settings).await?;
    let client = Client::new(&format!("http://{}", shop.address), None)?;
    say!("A shop is listening on {}, with its data in a temporary folder.", client.origin)?;

    tokio::time::timeout(STORY_TIME_MAX, tell(&client))
        .await
        .context("the demo's orders did not finish")??;
    suggest(&client.origin)?;
    stop_signal.await;
    shop.stop().await?;
    Ok(ExitCode::SUCCESS)
}

async fn tell(client: &Client) -> Result<()> {
    client.post("stock/LANTERN/receive", &json!({"quantity": 10})).await?;
    say!("Ten lanterns are on the shelf.")?;

    let mut order =
        Watch::place(client, "1001", "two lanterns, with a good card", 2, "pm_card_visa").await?;
    order.until(&["OrderPaid", "InvoiceIssued"]).await?;
    client
        .post("shipments/1001/dispatch", &json!({"carrier": "Post", "tracking": "LT1001"}))
        .await?;
    order.until(&["OrderShipped", "StockDispatched"]).await?;
    client.post("shipments/1001/deliver", &json!({})).await?;
    order.until(&["OrderDelivered"]).await?;

    let declined = "three lanterns, with a card that is declined";
    let mut order =
        Watch::place(client, "1002", declined, 3, "pm_card_visa_chargeDeclined").await?;
    order.until(&["OrderCancelled"]).await?;

    let mut order =
        Watch::place(client, "1003", "fifty lanterns, which is too many", 50, "pm_card_visa")
            .await?;
    order.until(&["OrderCancelled", "PaymentAbandoned"]).await?;

    let done = rebuild(client, &json!({"verify": true})).await?;
    let differences = done.differences.unwrap_or_default();
    say!(
        "\nReplayed the log from zero to position {}: {differences} differences from the live views.",
        done.position
    )?;
    say!("{} lanterns are available.", client.get("stock/LANTERN").await?["available"])?;
    Ok(())
}

/// Prints one order's events as the server sends them.
struct Watch {
    feed: reqwest::Response,
    unread: Vec<u8>,
    /// Each event's type, by id.
    seen: HashMap<String, String>,
}

impl Watch {
    async fn place(
        client: &Client,
        id: &str,
        story: &str,
        quantity: u32,
        token: &str,
    ) -> Result<Self> {
        say!("\nOrder {id}: {story}")?;
        let feed = client
            .request(Method::GET, &format!("events?order_id={id}"))
            .header("accept", "text/event-stream");
        let feed = feed.send().await?.error_for_status()?;
        let order = json!({
            "id": id, "currency": "GBP", "payment": {"method": "card", "token": token},
            "lines": [{"sku": "LANTERN", "name": "White metal lantern", "quantity": quantity, "unit_price": 339}],
        });
        client.post("orders", &order).await?;
        Ok(Self { feed, unread: Vec::new(), seen: HashMap::new() })
    }

    async fn until(&mut self, kinds: &[&str]) -> Result<()> {
        while !kinds.iter().all(|kind| self.seen.values().any(|seen| seen == kind)) {
            self.unread.extend(self.feed.chunk().await?.context("the live feed ended")?);
            while let Some(end) = self.unread.iter().position(|&byte| byte == b'\n') {
                let line: Vec<_> = self.unread.drain(..=end).collect();
                if let Some(event) = line.strip_prefix(b"data: ") {
                    self.show(&serde_json::from_slice(event)?)?;
                }
            }
        }
        Ok(())
    }

    fn show(&mut self, event: &Value) -> Result<()> {
        let [id, stream, kind, cause] =
            ["id", "stream", "type", "caused_by"].map(|field| cell(&event[field]));
        let cause = self.seen.get(&cause).map_or("an HTTP command", String::as_str);
        say!("  {stream:<18} {kind:<20} ← {cause}")?;
        self.seen.insert(id, kind);
        Ok(())
    }
}

fn suggest(origin: &str) -> std::io::Result<()> {
    let order = r#"{"id":"2001","currency":"GBP","lines":[{"sku":"LANTERN","quantity":1,"unit_price":339}],"payment":{"method":"card","token":"pm_card_visa"}}"#;
    say!(
        "
The shop keeps serving until Ctrl-C. Try:

  curl {origin}/v1/orders --json '{order}'
  curl '{origin}/v1/orders/2001?until=paid'
  curl -X POST {origin}/v1/orders/2001/cancel
  curl {origin}/v1/orders/2001/history
  curl {origin}/v1/reports/sales"
    )
}
