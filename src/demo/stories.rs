//! Three orders, with each event printed as it happens.

use std::collections::HashMap;

use anyhow::{Context, Result};
use reqwest::Method;
use serde_json::{Value, json};

use crate::client::Client;
use crate::commands::replay::rebuild;
use crate::output::{BOLD, FAINT, cell, say};

pub async fn tell(client: &Client) -> Result<()> {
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
        say!("\n{BOLD}Order {id}: {story}{BOLD:#}")?;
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
        say!("  {stream:<18} {kind:<20} {FAINT}← {cause}{FAINT:#}")?;
        self.seen.insert(id, kind);
        Ok(())
    }
}
