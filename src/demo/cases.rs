//! One order of each kind that staff must look into, so that the console shows them all.

use anyhow::Result;
use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

use super::month::{GOODS, basket, line};
use crate::client::Client;

const KETTLE: (&str, &str, i64) = ("KETTLE", "Copper kettle", 7_500);

pub async fn fill(client: &Client) -> Result<()> {
    let [mug, teapot, candle, throw, jar, apron] = GOODS;
    let card = || json!({"method": "card", "token": "pm_card_visa"});

    // The buyer swaps a teapot for an apron, and gets the difference back.
    place(client, basket("961", 7, vec![line(teapot, 1), line(mug, 2)], card()), "paid").await?;
    let swap = json!({"remove": [{"line": 1, "quantity": 1}], "add": [line(apron, 1)], "reason": "wrong item"});
    client.post("orders/961/edit", &swap).await?;
    client
        .post("orders/961/notes", &json!({"text": "Rang to swap the teapot. It is a present."}))
        .await?;

    // One kettle is on the shelf, and the other two are still to come.
    client.post("stock/KETTLE/receive", &json!({"quantity": 1})).await?;
    client.post("stock/KETTLE/expect", &json!({"quantity": 12})).await?;
    let mut kettles = line(KETTLE, 3);
    kettles["backorder"] = true.into();
    place(client, basket("962", 12, vec![kettles, line(mug, 1)], card()), "paid").await?;

    // The bank asks the buyer to confirm, and they have not yet.
    let challenged =
        json!({"method": "card", "token": "pm_card_authenticationRequired", "interactive": true});
    place(client, basket("963", 21, vec![line(throw, 1)], challenged), "paid&or_buyer=true")
        .await?;

    // The buyer's bank takes the money back after the parcel has left.
    place(client, basket("964", 33, vec![line(throw, 2)], card()), "paid").await?;
    client.post("shipments/964/dispatch", &json!({"carrier": "Post", "tracking": "LT964"})).await?;
    client
        .post("payments/964/chargeback", &json!({"amount": 13_195, "reference": "dispute 1"}))
        .await?;

    // Two orders on account, of which the first is overdue.
    for (id, days) in [("965", -3), ("966", 30)] {
        let on_account =
            json!({"method": "external", "due_at": Utc::now() + TimeDelta::days(days)});
        let mut order = basket(id, 60, vec![line(candle, 40), line(jar, 12)], on_account);
        order["billing"] =
            json!({"company": "Example Cafés Ltd", "address": order["contact"]["address"]});
        place(client, order, "confirmed").await?;
    }
    client
        .post("shipments/965/dispatch", &json!({"carrier": "Van", "tracking": "V965"}))
        .await
        .map(drop)
}

async fn place(client: &Client, order: Value, until: &str) -> Result<()> {
    let id = crate::output::cell(&client.post("orders", &order).await?["id"]);
    client.get(&format!("orders/{id}?timeout=60&until={until}")).await.map(drop)
}
