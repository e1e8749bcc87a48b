//! Rebuilding the views beside the live ones, and killing the projector while it works.

use std::cell::Cell;

use fastrand::Rng;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use crate::shop::*;
use crate::traffic;

/// Enough events that a replay takes more than one of the projector's batches.
async fn fill(shop: &Api, orders: usize) {
    let lines: Vec<_> =
        (0..200).map(|n| json!({"sku": format!("S{n}"), "quantity": 1, "unit_price": 1})).collect();
    stream::iter(0..200)
        .for_each_concurrent(32, async |n| shop.receive(&format!("S{n}"), 1_000).await)
        .await;
    for n in 0..orders {
        let order = with(order(&format!("bulk{n}"), "", 0), json!({"lines": lines}));
        eventually("the order is taken", async || {
            (shop.post("orders", order.clone()).await.status == 202).then_some(())
        })
        .await;
    }
    shop.idle().await;
}

/// Until `done`, checks that every answer is whole and no older than the one before.
async fn check_readers(queries: &Api, old_order: &Value, done: &Cell<bool>) {
    let (mut orders, mut position) = (0, 0);
    while !done.get() {
        assert_eq!(&queries.read("orders/bulk0").await, old_order);
        let stock = queries.all("stock").await;
        let counted = queries
            .all("reports/sales")
            .await
            .iter()
            .map(|row| row["orders"].as_u64().unwrap())
            .sum();
        let newest = stock.iter().map(|sku| sku["position"].as_u64().unwrap()).max().unwrap();
        assert!(
            stock.len() >= 200 && counted >= orders && newest >= position,
            "the views went backwards"
        );
        (orders, position) = (counted, newest);
    }
}

#[tokio::test]
async fn a_rebuild_under_load_resumes_after_kills_and_no_reader_notices() {
    let site = Site::new();
    let shop = site.start(&["--roles", &format!("command-api,query-api,{}", saga_roles())]).await;
    let mut projector = site.start(&["--roles", "projector"]).await;
    fill(&shop, 300).await;
    let (old_order, done) = (shop.read("orders/bulk0").await, Cell::new(false));
    let progress_of_rebuild = || -> Option<u64> {
        let views = rusqlite::Connection::open(site.data().join("views.sqlite")).unwrap();
        views
            .query_row("SELECT json ->> '$.sets.next.position' FROM manifest", [], |row| row.get(0))
            .unwrap()
    };

    let rebuild = async {
        let id = shop.send("rebuilds", json!({"verify": true})).await["id"].clone();
        eventually("the rebuild is under way", async || progress_of_rebuild().filter(|at| *at > 0))
            .await;
        projector.kill().await;
        let reached = progress_of_rebuild().expect("the rebuild ended before it could be killed");
        projector = site.start(&["--roles", "projector"]).await;
        eventually("the rebuild goes on", async || {
            let now = progress_of_rebuild();
            assert!(now.is_none_or(|now| now >= reached), "the rebuild started again");
            (now != Some(reached)).then_some(())
        })
        .await;
        assert_eq!(shop.rebuilt(&id).await["differences"], 0);

        for round in 0..5 {
            let (mut rng, prefix) = (Rng::with_seed(round), format!("k{round}-"));
            tokio::join!(traffic::send(&shop, &mut rng, &prefix, 24), projector.kill());
            projector = site.start(&["--roles", "projector"]).await;
        }
        assert_eq!(shop.rebuild(json!({"verify": true})).await["differences"], 0);
        done.set(true);
    };
    let load = async {
        for round in (100..2_000).take_while(|_| !done.get()) {
            traffic::send(&shop, &mut Rng::with_seed(round), &format!("l{round}-"), 8).await;
        }
    };
    tokio::join!(rebuild, load, check_readers(&shop, &old_order, &done));
}

#[tokio::test]
async fn verify_names_what_differs_and_the_replay_mends_it() {
    let shop = Shop::start(&[]).await;
    fill(&shop, 3).await;
    let right = shop.answers().await;
    shop.site.views_are_merged().await;
    shop.site.sql(
        "views.sqlite",
        "UPDATE live_documents SET value = replace(value, '997', '5') WHERE key = 'stock\tS7';
         DELETE FROM live_index WHERE key LIKE 'sku\t0\tS99\t%2';",
    );
    let verified = shop.rebuild(json!({"verify": true})).await;
    assert_eq!(verified["differences"], 2);
    assert_eq!(
        verified["first_differences"],
        json!(["stock S7 differed", "sku 0 S99 0000000002 was missing"])
    );
    assert_eq!(shop.answers().await, right);
}

#[tokio::test]
async fn views_of_another_version_are_rebuilt_unasked() {
    let site = Site::new();
    let shop = site.start(&[]).await;
    shop.receive("A", 1).await;
    shop.idle().await;
    shop.stop().await;
    let change = "json_set(json, '$.sets.live.shape.stock', 0)";
    site.sql(
        "views.sqlite",
        &format!("UPDATE manifest SET json = {change}; DELETE FROM live_documents"),
    );
    let shop = site.start(&[]).await;
    eventually("the views are rebuilt", async || {
        (shop.get("stock/A").await.status == 200).then_some(())
    })
    .await;
    assert_eq!(shop.stock("A").await, (1, 0));
}

#[tokio::test]
async fn a_half_built_set_that_is_no_longer_wanted_is_dropped() {
    let site = Site::new();
    let shop = site.start(&[]).await;
    shop.idle().await;
    shop.stop().await;
    site.sql(
        "views.sqlite",
        "UPDATE manifest SET json = json_set(json, '$.sets.next', json -> '$.sets.live');
         CREATE TABLE next_documents (key, value); CREATE TABLE next_index (key, value)",
    );
    let _shop = site.start(&[]).await;
    eventually("its tables are gone", async || {
        let views = rusqlite::Connection::open(site.data().join("views.sqlite")).unwrap();
        let tables = "SELECT count(*) FROM sqlite_schema WHERE name LIKE '%next%'";
        (views.query_row(tables, [], |row| row.get(0)) == Ok(0)).then_some(())
    })
    .await;
}

#[tokio::test]
async fn frozen_sets_are_refused_past_their_limit_until_one_is_dropped() {
    let shop = Shop::start(&["--roles", "command-api"]).await;
    let freeze =
        async |n: u32| shop.post("rebuilds", json!({"name": format!("s{n}"), "at": 0})).await;
    for n in 0..100 {
        freeze(n).await.is(202);
    }
    freeze(100).await.refused(409, "too_many_views");
    shop.send("views/s0/drop", json!({})).await;
    freeze(100).await.is(202);
}

#[tokio::test]
async fn small_events_about_large_orders_are_folded_a_few_at_a_time_and_none_is_lost() {
    let site = Site::new();
    let shop = site.start(&[]).await;
    let lines = vec![json!({"name": "x".repeat(2_000), "quantity": 1, "unit_price": 100}); 150];
    for n in 0..80 {
        let large = with(external(order(&n.to_string(), "", 0), false), json!({"lines": lines}));
        shop.send("orders", large).await;
    }
    shop.idle().await;
    shop.stop().await;
    let command_api = site.start(&["--roles", "command-api"]).await;
    for n in 0..80 {
        command_api
            .send(
                &format!("payments/{n}/confirm"),
                json!({"amount": 1, "reference": n.to_string()}),
            )
            .await;
    }
    let shop = site.start(&[]).await;
    shop.idle().await;
    assert_eq!(shop.all("reports/sales").await[0]["paid"], 80);
    assert_eq!(shop.rebuild(json!({"verify": true})).await["differences"], 0);
}

#[tokio::test]
async fn rebuilds_are_listed_and_one_whose_set_is_dropped_is_cancelled() {
    let site = Site::new();
    let shop = site.start(&["--roles", &format!("command-api,query-api,{}", saga_roles())]).await;
    let position = shop.send("stock/A/receive", json!({"quantity": 1})).await["position"].take();
    shop.send("rebuilds", json!({"verify": true})).await;
    let dropped = shop.send("rebuilds", json!({"name": "gone", "at": position})).await;
    shop.send("rebuilds", json!({"name": "kept", "at": position})).await;
    shop.send("views/gone/drop", json!({})).await;
    let listed = async || {
        json!(Vec::from_iter(
            shop.all("rebuilds").await.iter().map(|it| pick(it, ["name", "state"]))
        ))
    };
    assert_eq!(
        listed().await,
        json!([["kept", "running"], [null, "running"], ["gone", "cancelled"]])
    );
    let first = shop.read("rebuilds?limit=2").await;
    let rest = shop.read(&format!("rebuilds?after={}", first["next"].as_str().unwrap())).await;
    assert_eq!(
        rest["items"],
        json!([shop.read(&format!("rebuilds/{}", dropped["id"].as_str().unwrap())).await])
    );

    let _projector = site.start(&["--roles=projector"]).await;
    let ended = json!([["kept", "done"], ["gone", "cancelled"], [null, "done"]]);
    eventually("they end", async || (listed().await == ended).then_some(())).await;
}

#[tokio::test]
async fn a_frozen_set_measures_waits_and_debts_at_its_own_moment() {
    let shop = Shop::start(&[]).await;
    shop.receive("A", 5).await;
    let due_at = chrono::Utc::now() + chrono::TimeDelta::seconds(3);
    shop.send("orders", paying(external(order("1", "A", 1), false), json!({"due_at": due_at})))
        .await;
    let position = shop.until("1", "confirmed").await["position"].to_string();
    shop.cli(&["replay", "--name=then", "--at", &position]).await.success();
    let frozen_at: chrono::DateTime<chrono::Utc> =
        serde_json::from_value(shop.all("views").await[0]["frozen_at"].clone()).unwrap();
    let since = shop.read("orders/1?view=then").await["waiting_since"].take();
    let waited =
        frozen_at - serde_json::from_value::<chrono::DateTime<chrono::Utc>>(since).unwrap();
    for (query, then) in
        [("stuck_for=1s", waited.num_seconds() > 0), ("overdue=true", frozen_at > due_at)]
    {
        eventually(query, async || (ids(&shop, query).await == json!(["1"])).then_some(())).await;
        let found = ids(&shop, &format!("{query}&view=then")).await;
        assert_eq!(found == json!(["1"]), then, "{query}");
    }
}
