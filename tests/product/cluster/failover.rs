//! A shop whose URL names a primary and a standby keeps to whichever takes writes.

use super::standby::Pair;
use super::standby::Server::{Primary, Standby};
use super::*;

/// Waits until the shop takes commands, and then sees three orders through.
async fn sells(shop: &Api, sku: &str) {
    let count = serde_json::json!({"on_hand": 1, "reason": "first count"});
    eventually("commands are taken and their views are read", async || {
        let taken = shop.post(&format!("stock/{sku}/count"), count.clone()).await.status == 202;
        (taken && shop.get(&format!("stock/{sku}")).await.status == 200).then_some(())
    })
    .await;
    place(shop, sku, 3).await;
    expect_paid(shop, sku, 3).await;
}

/// Checks that a shop with only a standby left does not make do with it.
async fn refuses(shop: &Api) {
    shop.post("orders", order("refused", "mug", 1)).await.is(503);
    // More reads than it has connections, so that some are made anew.
    for _ in 0..20 {
        shop.get("events?limit=1000").await.is(503);
    }
    shop.get("/readyz").await.is(503);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_shop_returns_to_a_primary_that_restarts() {
    let pair = Pair::new().await;
    let shop = pair.site().start(&[]).await;
    sells(&shop, "before").await;
    pair.stop(Primary).await;
    refuses(&shop).await;
    pair.start(Primary).await;
    sells(&shop, "after").await;
    shop.site.run(&["audit"]).await.success();
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_shop_follows_a_promotion_though_the_first_host_is_now_a_standby() {
    let pair = Pair::new().await;
    let shop = pair.site().start(&[]).await;
    sells(&shop, "before").await;
    pair.stop(Primary).await;
    pair.promote().await;
    pair.demote().await;
    sells(&shop, "after").await;

    pair.stop(Standby).await;
    refuses(&shop).await;
    pair.start(Standby).await;
    sells(&shop, "restarted").await;

    let shop = shop.kill().await.start(&[]).await;
    sells(&shop, "anew").await;
    expect_paid(&shop, "before", 3).await;
    shop.site.run(&["audit"]).await.success();
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn open_connections_that_turn_read_only_are_given_up() {
    let pair = Pair::new().await;
    let shop = pair.site().start(&[]).await;
    sells(&shop, "before").await;
    pair.sql(Primary, "ALTER SYSTEM SET default_transaction_read_only = on").await;
    pair.sql(Primary, "SELECT pg_reload_conf()").await;
    eventually("the primary refuses writes", async || {
        let receipt = serde_json::json!({"quantity": 1});
        (shop.post("stock/spare/receive", receipt).await.status == 503).then_some(())
    })
    .await;
    pair.catch_up().await;
    pair.promote().await;

    sells(&shop, "after").await;
    eventually("no connection to the old primary is in use", async || {
        let locks = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'";
        (pair.sql(Primary, locks).await == "0").then_some(())
    })
    .await;
    shop.site.run(&["audit"]).await.success();
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_start_without_a_primary_says_what_is_wrong_with_each_host() {
    let pair = Pair::new().await;
    pair.stop(Primary).await;
    let refused = run(&mut pair.site().serve(&[])).await;
    refused.failed_with("Connection refused");
    refused.failed_with("does not allow writes");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_former_primary_that_comes_back_writable_is_left_alone() {
    let pair = Pair::new().await;
    let shop = pair.site().start(&[]).await;
    sells(&shop, "before").await;
    pair.stop(Primary).await;
    pair.promote().await;
    sells(&shop, "promoted").await;
    pair.start(Primary).await;
    let cut = "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
        WHERE application_name LIKE 'ciranda%'";
    pair.sql(Standby, cut).await;
    sells(&shop, "after").await;
    let receipts = "SELECT count(*) FROM ciranda_log.events WHERE stream = 'stock-after'";
    assert_eq!(pair.sql(Primary, receipts).await, "0");
    assert_ne!(pair.sql(Standby, receipts).await, "0");
}
