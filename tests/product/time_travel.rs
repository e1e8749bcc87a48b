use chrono::{DateTime, FixedOffset, TimeDelta};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::shop::*;
use crate::traffic::{self, SKUS};

impl Api {
    /// Asks for a rebuild, and waits until it is done.
    pub async fn rebuild(&self, request: Value) -> Value {
        let id = self.send("rebuilds", request).await["id"].clone();
        self.rebuilt(&id).await
    }

    pub async fn rebuilt(&self, id: &Value) -> Value {
        let path = format!("rebuilds/{}", id.as_str().unwrap());
        let ended = eventually("the rebuild ends", async || {
            Some(self.read(&path).await).filter(|r| r["state"] != "running")
        })
        .await;
        assert_eq!(ended["state"], "done", "{ended}");
        ended
    }

    async fn frozen_answers(&self, name: &str) -> Vec<Vec<Value>> {
        let mut answers = Vec::new();
        for path in ["orders", "stock", "reports/sales"] {
            answers.push(self.all(&format!("{path}?view={name}&timeout=60")).await);
        }
        answers
    }
}

#[tokio::test]
async fn the_past_a_frozen_set_and_what_the_live_view_showed_are_equal() {
    for (seed, views) in [(1, "sqlite"), (2, "sled"), (3, "sqlite")] {
        let shop = Shop::start(&["--views", views]).await;
        the_three_pasts_agree(&shop, seed).await;
    }
}

pub async fn the_three_pasts_agree(shop: &Api, seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let (mut glimpses, mut quiet_moments) = (Vec::new(), Vec::new());
    for round in 0..4 {
        for _ in 0..40 {
            let (path, body) = traffic::command(&mut rng, "o", 3 + round * 3);
            shop.post(&path, body).await;
            // Taken while the saga runs, so these show orders between any two steps.
            glimpses.extend(
                shop.all("orders")
                    .await
                    .into_iter()
                    .filter(|order| !glimpses.contains(order))
                    .collect::<Vec<_>>(),
            );
        }
        quiet_moments.push((shop.idle().await["head"].as_u64().unwrap(), shop.answers().await));
    }
    for order in &glimpses {
        let past = shop
            .read(&format!("orders/{}?at={}", order["id"].as_str().unwrap(), order["position"]))
            .await;
        assert_eq!(&past, order, "seed {seed}");
    }

    let (head, [orders, ..]) = quiet_moments.last().unwrap();
    let random: Vec<_> = (0..6).map(|_| rng.u64(..=*head)).collect();
    for (n, at) in quiet_moments.iter().map(|(at, _)| *at).chain(random).enumerate() {
        shop.rebuild(json!({"name": format!("set{n}"), "at": at})).await;
        if let Some((_, live)) = quiet_moments.get(n) {
            assert_eq!(shop.frozen_answers(&format!("set{n}")).await, live, "seed {seed} at {at}");
        }
        let orders = orders.iter().map(|order| format!("orders/{}", order["id"].as_str().unwrap()));
        for path in orders.chain(SKUS.map(|sku| format!("stock/{sku}"))) {
            let (past, frozen) = (
                shop.get(&format!("{path}?at={at}")).await,
                shop.get(&format!("{path}?view=set{n}")).await,
            );
            assert_eq!(
                (past.status, past.body),
                (frozen.status, frozen.body),
                "seed {seed}: {path} at {at}"
            );
        }
    }
}

#[tokio::test]
async fn a_time_in_any_offset_finds_its_moment_whatever_the_servers_zone() {
    let site = Site::new();
    let mut serve = site.serve(&[]);
    serve.env("TZ", "XXX-13:45");
    let shop = site.launch(serve).await;
    shop.receive("A", 5).await;
    shop.send("orders", order("1", "A", 2)).await;
    shop.idle().await;
    let history = shop.all("orders/1/history").await;
    let when = |event: usize, micros| {
        let recorded =
            DateTime::parse_from_rfc3339(history[event]["recorded_at"].as_str().unwrap()).unwrap();
        (recorded + TimeDelta::microseconds(micros))
            .with_timezone(&FixedOffset::east_opt(19_800).unwrap())
            .to_rfc3339()
    };
    shop.get(&format!("orders/1?as_of={}", when(0, -1))).await.refused(404, "order_not_found");
    assert_eq!(shop.read(&format!("orders/1?as_of={}", when(0, 0))).await["waiting_for"], "stock");
    assert_eq!(shop.read(&format!("stock/A?as_of={}", when(1, -1))).await["available"], 5);
    assert_eq!(shop.read(&format!("stock/A?as_of={}", when(1, 0))).await["available"], 3);
    shop.get("stock/A?at=0").await.refused(404, "sku_not_found");
    shop.cli(&["replay", "--name", "then", "--as-of", &when(1, 0)]).await.success();
    assert_eq!(shop.all("orders?view=then&waiting_for=screening").await.len(), 1);
}

#[tokio::test]
async fn a_frozen_set_outlives_its_views_until_it_is_dropped() {
    let site = Site::new();
    let shop = site.start(&[]).await;
    traffic::send(&shop, &mut Rng::with_seed(4), "early", 40).await;
    let (head, then) = (shop.idle().await["head"].clone(), shop.answers().await);
    shop.rebuild(json!({"name": "month-end", "at": head})).await;
    let sets = shop.all("views").await;
    assert!(sets.len() == 1 && sets[0]["name"] == "month-end" && sets[0]["position"] == head);
    shop.post("rebuilds", json!({"name": "month-end", "at": 1}))
        .await
        .refused(409, "view_name_taken");
    shop.post("rebuilds", json!({"name": "future", "at": 1_000_000})).await.refused(422, "invalid");
    traffic::send(&shop, &mut Rng::with_seed(5), "late", 40).await;
    shop.stop().await;
    site.delete_views();

    let shop = site.start(&[]).await;
    assert_eq!(shop.all("views").await, sets);
    assert_eq!(shop.frozen_answers("month-end").await, then);
    shop.send("views/month-end/drop", json!({})).await;
    shop.get("orders?view=month-end").await.refused(404, "view_not_found");
    shop.rebuild(json!({"name": "month-end", "at": 0})).await;
    assert!(shop.all("orders?view=month-end").await.is_empty());
}
