//! A server dies under a shop. Each test has one of its own to kill.

use std::collections::BTreeSet;

use futures_util::future::join_all;

use super::*;

#[tokio::test]
#[ignore = "needs PostgreSQL and Kafka"]
async fn orders_placed_while_kafka_is_down_are_published_and_finish_after_a_crash() {
    let kafka = Stack::own("kafka").await;
    let brokers = kafka.setting("CIRANDA_KAFKA").await;
    let cluster = Cluster::on_postgres().await.with(&["--kafka", &brokers]);
    let shop = cluster.site.start(&[]).await;
    place(&shop, "before", 3).await;
    expect_paid(&shop, "before", 3).await;

    kafka.call(&["kill", "kafka"]).await;
    let ids = place(&shop, "during", 20).await;
    eventually("the relay says why it waits", async || {
        subscriber(&shop, "relay").await?["trouble"].as_str()?.contains("Kafka").then_some(())
    })
    .await;
    assert_eq!(shop.read("status").await["idle"], false);
    assert_eq!(shop.read(&format!("orders/{}", ids[0])).await["status"], "pending");
    shop.kill().await;

    let shop = cluster.site.start(&[]).await;
    kafka.call(&["start", "kafka"]).await;
    expect_paid(&shop, "during", 20).await;

    // The broker died idle and the relay with nothing in flight to it, so there are no repeats.
    let mut events = shop.all("events").await;
    events.retain(|event| !event["stream"].as_str().unwrap().starts_with("stock-"));
    let records = kafka.consume("ciranda.orders", events.len()).await;
    let published: BTreeSet<_> =
        records.iter().filter_map(|line| line.split("ce_id:").nth(1)?.split('|').next()).collect();
    assert_eq!(published, events.iter().map(|event| event["id"].as_str().unwrap()).collect());

    kafka.call(&["kill", "kafka"]).await;
    shop.stop().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL and Kafka"]
async fn a_database_that_is_down_for_longer_than_the_retries_loses_and_parks_nothing() {
    let postgres = Stack::own("postgres").await;
    let (log, views) =
        tokio::join!(postgres.setting("CIRANDA_LOG"), postgres.setting("CIRANDA_VIEWS"));
    let prefix = format!("outage-{}", fastrand::u64(..));
    // With one attempt, any failure that was counted would make a dead letter at once.
    let site = Site::new().with(&["--log", &log, "--views", &views, "--retry-attempts", "1"]);
    let site = site.with(&["--kafka", &brokers(), "--kafka-prefix", &prefix]);
    let shop = site.start(&[]).await;
    shop.receive("mug", 100_000).await;
    shop.idle().await;

    // Each client stops at its first refusal, so the crash comes with orders at every step.
    let client = async |client: usize| {
        for n in 0..10_000 {
            let order = order(&format!("mug-{client}-{n}"), "mug", 1);
            let status = shop.post("orders", order.clone()).await.status;
            if status == 503 {
                return (n + 1, order);
            }
            assert_eq!(status, 202);
        }
        panic!("the database never went down");
    };
    let crash = async {
        shop.read("orders/mug-0-0?until=paid&timeout=60").await;
        postgres.call(&["kill", "postgres"]).await;
    };
    shop.send("orders", order("mug-0-0", "mug", 1)).await;
    let (clients, ()) = tokio::join!(join_all((0..2).map(client)), crash);
    shop.get("/readyz").await.is(503);
    postgres.call(&["start", "postgres"]).await;

    for (_, unanswered) in &clients {
        eventually("orders are taken again", async || {
            (shop.post("orders", unanswered.clone()).await.status == 202).then_some(())
        })
        .await;
    }
    expect_paid(&shop, "mug", clients.iter().map(|(placed, _)| placed).sum()).await;
    site.run(&["audit"]).await.success();
}
