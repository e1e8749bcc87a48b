//! `kill -9` at random moments under load. `KILLS=200` sets how many.

use std::collections::HashMap;
use std::time::Duration;

use fastrand::Rng;
use futures_util::future::join_all;
use reqwest::Method;
use serde_json::Value;

use crate::shop::*;
use crate::traffic;

const CLIENTS: u64 = 8;
const COMMANDS_PER_ROUND_MAX: usize = 2_000;

struct Sent {
    key: String,
    path: String,
    body: Value,
}

impl Sent {
    async fn to(&self, shop: &Api) -> reqwest::Result<Answer> {
        Answer::to(
            shop.request(Method::POST, &self.path)
                .header("idempotency-key", &self.key)
                .json(&self.body),
        )
        .await
    }
}

/// Sends until the server dies. Returns what was acknowledged, and last the command left in doubt.
async fn client(shop: Api, seed: u64) -> Vec<(Sent, Option<Value>)> {
    let (mut rng, mut sent) = (Rng::with_seed(seed), Vec::new());
    for n in 0..COMMANDS_PER_ROUND_MAX {
        let (path, body) = traffic::command(&mut rng, &format!("o{seed}-{}-", n / 24), 3);
        let command = Sent { key: format!("{seed}-{n}"), path, body };
        match command.to(&shop).await {
            Ok(answer) if answer.status == 202 => sent.push((command, Some(answer.body))),
            Ok(answer) => assert!([404, 409, 429].contains(&answer.status), "{answer:?}"),
            Err(_) => {
                sent.push((command, None));
                break;
            }
        }
    }
    sent
}

#[tokio::test]
async fn nothing_acknowledged_is_lost_or_doubled_and_every_order_moves_on() {
    let kills = std::env::var("KILLS").map_or(4, |kills| kills.parse().unwrap());
    let (site, mut rng, mut sent) =
        (Site::new().with(&["--log-level", "warn"]), Rng::with_seed(9), Vec::new());
    for round in 0..kills {
        let shop = site.start(&[]).await;
        shop.receive("warm", 1).await;
        let clients = join_all((0..CLIENTS).map(|n| client(shop.api.clone(), round * CLIENTS + n)));
        let killer = async {
            // This pause is the random moment, and not a wait for anything.
            tokio::time::sleep(Duration::from_millis(rng.u64(20..400))).await;
            shop.kill().await;
        };
        sent.extend(tokio::join!(clients, killer).0.into_iter().flatten());
    }

    let shop = site.start(&[]).await;
    let mut received = 0;
    for (command, first) in &sent {
        let again = command.to(&shop).await.unwrap();
        if let Some(first) = first {
            assert_eq!(
                (&again.body, again.headers.contains_key("idempotent-replayed")),
                (first, true),
                "{}",
                command.path
            );
        }
        received += command.body["quantity"].as_i64().unwrap_or(0);
    }
    shop.idle().await;
    let receipts = shop.all("events?type=StockReceived").await;
    let logged: i64 =
        receipts.iter().map(|event| event["data"]["quantity"].as_i64().unwrap()).sum();
    assert_eq!(logged, received + kills as i64);

    let orders: HashMap<_, _> =
        shop.all("orders").await.into_iter().map(|order| (order["id"].clone(), order)).collect();
    for (command, _) in
        sent.iter().filter(|(command, first)| command.path == "orders" && first.is_some())
    {
        let order = &orders[&command.body["id"]];
        let external = order["payment"]["method"] == "external";
        let edits = order["edits"].as_array().unwrap();
        let has_grown = edits.iter().any(|edit| edit["added"][0].is_number());
        // What an edit leaves due on a card order can be paid outside the gateway, and must go back that way.
        let receipts = order["payment"]["receipts"].as_array().unwrap().iter();
        let paid_outside: i64 = receipts
            .filter(|receipt| !receipt["reference"].as_str().unwrap_or("").starts_with("sandbox_"))
            .map(|receipt| receipt["amount"].as_i64().unwrap())
            .sum();
        let refund_due = order["payment"]["refund_due"].as_i64().unwrap();
        let waits_for_the_outside = match order["waiting_for"].as_str() {
            None | Some("warehouse" | "carrier") => true,
            Some("payment") => external || (has_grown && order["payment"]["due"] != 0),
            Some("refund") => external || (1..=paid_outside).contains(&refund_due),
            Some(_) => false,
        };
        assert!(waits_for_the_outside, "stuck: {order}");
    }
    assert!(shop.all("dead-letters").await.is_empty());
    shop.cli(&["replay", "--verify"]).await.success();
    site.run(&["audit"]).await.success();
    println!("{kills} kills, {} commands, {} orders", sent.len(), orders.len());
}
