//! Several processes share one shop, and come, go, freeze and change feeds.

use std::collections::BTreeMap;

use serde_json::json;

use super::*;
use crate::doubles::{Gateway, MAIL_FROM, Outside, WEBHOOK_SECRET};
use crate::{personal, saga, stock};

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_whole_saga_runs_on_two_replicas_on_postgres() {
    the_whole_saga(Cluster::on_postgres().await).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_address_finds_its_orders_on_postgres() {
    let cluster = Cluster::on_postgres().await;
    let [shop, _other] = cluster.replicas().await;
    personal::an_address_finds_its_orders_until_they_are_changed_or_erased(&shop).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL and Kafka"]
async fn the_whole_saga_runs_on_two_replicas_through_kafka() {
    the_whole_saga(Cluster::on_kafka().await).await;
}

async fn the_whole_saga(cluster: Cluster) {
    let cluster = cluster.with(&stock::THREE);
    let [one, other] = cluster.replicas().await;
    saga::every_path(&one.querying(&other)).await;
    saga::a_flash_sale_sells_exactly_the_stock(&[&one, &other]).await;
    stock::buyers_race_while_units_are_moved(&[&one, &other]).await;
    stock::a_long_queue_is_served_oldest_first(&one, &other).await;
    crate::edits::edits_race_dispatches_and_cancellations(&one, &other).await;
    tokio::join!(one.stop(), other.stop());
    cluster.site.run(&["audit"]).await.success();
}

async fn start_with(outside: &Outside, site: &Site) -> Shop {
    let mut command = site.serve(&["--gateway", "stripe", "--stripe-url", &outside.gateway.url()]);
    command.args(["--webhook-url", &outside.receiver.url()]);
    command.args(["--smtp-url", &outside.mailbox.url(), "--mail-from", MAIL_FROM]);
    command.env("CIRANDA_STRIPE_KEY", Gateway::KEY).env("CIRANDA_WEBHOOK_SECRET", WEBHOOK_SECRET);
    site.launch(command).await
}

/// For each order, and for the events of none, the ids as they first came.
fn by_order(events: impl IntoIterator<Item = serde_json::Value>) -> BTreeMap<String, Vec<String>> {
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for event in events {
        let key = if event["order_id"].is_null() { &event["stream"] } else { &event["order_id"] };
        let (ids, id) = (all.entry(key.to_string()).or_default(), event["id"].to_string());
        if !ids.contains(&id) {
            ids.push(id);
        }
    }
    all
}

#[tokio::test]
#[ignore = "needs PostgreSQL and Kafka"]
async fn rebalances_under_load_charge_each_order_once_and_drop_no_webhook() {
    let (cluster, outside) = (Cluster::on_kafka().await, Outside::start());
    let shop = start_with(&outside, &cluster.site).await;
    let mut ids = Vec::new();
    for (sku, crashes) in [("stopped", false), ("killed", true)] {
        let (replica, placed) =
            tokio::join!(start_with(&outside, &cluster.site), place(&shop, sku, 30));
        expect_paid(&shop, sku, 30).await;
        let leave =
            async { if crashes { drop(replica.kill().await) } else { drop(replica.stop().await) } };
        let (first, then) = (format!("{sku}-after"), format!("{sku}-during"));
        let busy = place(&shop, &first, 30).await;
        ids.extend([placed, busy, tokio::join!(place(&shop, &then, 30), leave).0].concat());
        expect_paid(&shop, &then, 30).await;
    }
    for id in &ids {
        assert_eq!(outside.gateway.books().charges(id), [250], "{id}");
    }
    let hooks = outside.receiver.hooks().into_iter().map(|hook| hook.event);
    assert_eq!(by_order(hooks), by_order(shop.all("events").await));
    shop.stop().await;
    cluster.site.run(&["audit"]).await.success();

    let group = cluster.topic("payment");
    let described =
        Stack::SHARED.call(&["kafka", "consumer-groups", "--describe", "--group", &group]).await;
    let partitions = described.lines().filter(|line| line.starts_with(&group));
    let lags: Vec<_> = partitions.filter_map(|line| line.split_whitespace().nth(5)).collect();
    assert_eq!(lags, ["0"; 3], "{described}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL and Kafka"]
async fn switching_feeds_loses_nothing_and_repeats_no_webhook_or_mail() {
    let (cluster, outside) = (Cluster::on_postgres().await, Outside::start());
    let (direct, kafka) = (cluster.site.clone(), cluster.through_kafka(&cluster.site));
    let shop = direct.start(&[]).await;
    place(&shop, "old", 3).await;
    shop.receive("mug", 100).await;
    let switched_on = shop.idle().await["head"].clone();
    shop.stop().await;

    // Mail and webhooks are new on Kafka, where the relay publishes the old orders too.
    for (round, site) in [&kafka, &direct, &kafka, &direct].into_iter().enumerate() {
        let shop = start_with(&outside, site).await;
        for n in 0..10 {
            let contact = json!({"contact": {"email": format!("{round}-{n}@example.com")}});
            shop.send("orders", with(order(&format!("{round}-{n}"), "mug", 1), contact)).await;
        }
        // The others are left wherever they are.
        shop.until(&format!("{round}-0"), "paid").await;
        shop.stop().await;
    }
    let shop = start_with(&outside, &direct).await;
    expect_paid(&shop, "mug", 40).await;
    assert_eq!(subscriber(&shop, "relay").await, None);
    let events = shop.all(&format!("events?after={switched_on}")).await;
    assert_eq!(outside.counts(), [40, 2 * 40, events.len()]);
    let hooks = outside.receiver.hooks().into_iter().map(|hook| hook.event);
    assert_eq!(by_order(hooks), by_order(events));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_frozen_projector_is_replaced_and_applies_nothing_twice_on_waking() {
    let cluster = Cluster::on_postgres().await;
    let roles = format!("command-api,query-api,{}", saga_roles());
    let shop = cluster.site.start(&["--roles", &roles]).await;
    let leader = cluster.site.start(&["--roles", "projector"]).await;
    place(&shop, "before", 5).await;
    expect_paid(&shop, "before", 5).await;
    let standby = cluster.site.start(&["--roles", "projector"]).await;

    place(&shop, "busy", 20).await;
    leader.signal("STOP").await;
    place(&shop, "frozen", 20).await;
    expect_paid(&shop, "frozen", 20).await;
    leader.signal("CONT").await;
    place(&shop, "woken", 20).await;
    expect_paid(&shop, "woken", 20).await;

    // The old leader has stood by since, and takes over in its turn.
    standby.stop().await;
    place(&shop, "after", 5).await;
    expect_paid(&shop, "after", 5).await;
    let sales = shop.all("reports/sales").await;
    let sum = |column| sales.iter().map(|day| day[column].as_i64().unwrap()).sum::<i64>();
    assert_eq!((sum("orders"), sum("paid")), (70, 70 * 250));
    shop.cli(&["replay", "--verify"]).await.success();
}
