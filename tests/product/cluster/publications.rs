//! A publication `FOR ALL TABLES` forbids updates and deletions in any table that has no key.

use super::*;
use crate::releases::{database, oldest};

async fn works_when_published(database: Scratch) {
    database.session().await.run("CREATE PUBLICATION everything FOR ALL TABLES").await.unwrap();
    let shop = Shop::start(&["--log", &database.url(), "--views", &database.url()]).await;
    // An erasure is the one update of events.
    let contact = serde_json::json!({"contact": {"name": "A. Buyer"}});
    shop.receive("cup", 1).await;
    shop.send("orders", with(order("gift", "cup", 1), contact)).await;
    shop.until("gift", "paid").await;
    shop.send("orders/gift/cancel", serde_json::json!({})).await;
    shop.until("gift", "cancelled").await;
    shop.send("orders/gift/contact/erase", serde_json::json!({})).await;
    shop.idle().await;
    shop.cli(&["replay", "--verify"]).await.success();
    shop.site.run(&["audit"]).await.success();
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_shop_is_made_in_a_database_that_publishes_every_table() {
    works_when_published(Scratch::create().await).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_oldest_release_is_upgraded_in_a_database_that_publishes_every_table() {
    works_when_published(database::load(&oldest()).await).await;
}
