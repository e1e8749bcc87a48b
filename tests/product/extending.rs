//! `examples/loyalty.rs`, as a user would run it. `cargo test` builds it; `--test product` alone
//! does not.

use std::path::Path;

use serde_json::{Value, json};

use crate::shop::*;

async fn start_loyalty(site: &Site, flags: &[&str]) -> Shop {
    let path = Path::new(env!("CARGO_BIN_EXE_ciranda")).with_file_name("examples/loyalty");
    assert!(path.exists(), "build it first: cargo build --example loyalty");
    let mut serve = program(&path, &["serve", "--listen=127.0.0.1:0", "--gateway=sandbox"]);
    serve.env("CIRANDA_DATA", site.data()).args(flags);
    site.launch(serve).await
}

async fn buy(shop: &Api, id: &str, quantity: i64) {
    shop.send("orders", with(order(id, "A", quantity), json!({"customer_id": "c"}))).await;
    shop.until(id, "paid").await;
}

async fn points(shop: &Api) -> Value {
    shop.idle().await;
    shop.read("points/c").await["points"].clone()
}

#[tokio::test]
async fn an_added_service_and_view_catch_up_with_history_and_are_replayed() {
    let plain = Shop::start(&[]).await;
    plain.receive("A", 100).await;
    buy(&plain, "old", 4).await;
    let (site, before) = (plain.site.clone(), plain.idle().await["head"].clone());
    plain.stop().await;

    let shop = start_loyalty(&site, &[]).await;
    assert_eq!(points(&shop).await, 10);
    buy(&shop, "new", 2).await;
    assert_eq!(points(&shop).await, 15);
    shop.send("orders/new/cancel", json!({})).await;
    assert_eq!(points(&shop).await, 10);
    assert!(shop.kinds("new").await.contains(&"PointsRevoked".into()));

    shop.cli(&["replay", "--verify"]).await.success();
    shop.rebuild(json!({"name": "before", "at": before})).await;
    shop.get("points/c?view=before").await.refused(404, "document_not_found");
    assert_eq!(
        shop.read("/openapi.json").await["paths"]["/v1/points/{id}"]["get"]["tags"][0],
        "points"
    );
    site.run(&["audit"]).await.success();

    shop.stop().await;
    run(&mut site.serve(&["--retire", "payment"])).await.failed_with("cannot be retired");
    let plain = site.start(&["--retire", "loyalty"]).await;
    buy(&plain, "later", 1).await;
    assert!(!plain.idle().await.to_string().contains("loyalty"));
}

#[tokio::test]
async fn an_added_service_is_a_role_with_dead_letters_of_its_own() {
    let site = Site::new();
    let roles = format!("command-api,query-api,projector,{SAGA_ROLES}");
    let shop = start_loyalty(&site, &["--roles", &roles]).await;
    shop.receive("A", 100).await;
    buy(&shop, "1", 4).await;
    buy(&shop, "2", 2).await;
    eventually("only loyalty lags", async || {
        let status = shop.read("status").await;
        let all = status["subscribers"].as_array().unwrap();
        all.iter().all(|line| (line["lag"] == 0) != (line["name"] == "loyalty")).then_some(())
    })
    .await;

    let set_schema = |version| {
        let which = "type = 'PaymentSucceeded' AND order_id = '1'";
        site.sql(
            "log.sqlite",
            &format!("UPDATE events SET schema_version = {version} WHERE {which}"),
        );
    };
    set_schema(9);
    let _loyalty = start_loyalty(&site, &["--roles", "loyalty"]).await;
    assert_eq!(points(&shop).await, 5);
    let letters = shop.all("dead-letters").await;
    assert_eq!([&letters[0]["service"], &letters[0]["order_id"]], ["loyalty", "1"]);

    set_schema(1);
    shop.cli(&["dead-letters", "retry"]).await.success();
    assert_eq!(points(&shop).await, 15);
}
