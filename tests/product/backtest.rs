//! `--review-all`, and trying fraud rules on past orders.

use serde_json::{Value, json};

use crate::shop::*;

const RULES: [&str; 3] =
    ["--review-over=GBP:900", "--review-velocity=2/1h", "--blocked-customers=barred"];

/// Customer `c` orders three times within an hour, across the shop's midnight.
async fn trade(shop: &Api) {
    shop.receive("A", 50).await;
    let orders = [
        ("first", "c", 1, "14:30"),
        ("second", "c", 1, "14:50"),
        ("short", "c", 99, "14:55"),
        ("third", "c", 1, "15:10"),
        ("dear", "d", 4, "15:20"),
        ("barred", "barred", 1, "15:30"),
        ("grown", "e", 1, "15:40"),
    ];
    for (id, customer, quantity, time) in orders {
        let fields =
            json!({"customer_id": customer, "ordered_at": format!("2026-03-01T{time}:00Z")});
        shop.send("orders", with(order(id, "A", quantity), fields)).await;
        shop.idle().await;
    }
}

async fn backtest(shop: &Api, flags: &[&str]) -> Value {
    serde_json::from_str(
        &shop.cli(&[&["backtest", "--json"], &RULES[..], flags].concat()).await.success(),
    )
    .unwrap()
}

#[tokio::test]
async fn a_backtest_stops_the_orders_that_a_shop_with_those_rules_does() {
    let (shop, strict) =
        (Shop::start(&["--time-zone=Asia/Tokyo"]).await, Shop::start(&RULES).await);
    tokio::join!(trade(&shop), trade(&strict));
    shop.send(
        "orders/grown/edit",
        json!({"add": [{"sku": "A", "quantity": 9, "unit_price": 250}]}),
    )
    .await;
    shop.send("payments/dear/chargeback", json!({"amount": 1000, "reference": "d"})).await;
    shop.send("orders/third/cancel", json!({})).await;
    let head = shop.idle().await["head"].take();

    let report = backtest(&shop, &["--from=2026-03-02"]).await;
    let stopped =
        report["orders"].as_array().unwrap().iter().map(|it| pick(it, ["id", "rule", "outcome"]));
    assert_eq!(
        json!(Vec::from_iter(stopped)),
        json!([
            ["third", "velocity", "cancelled_requested"],
            ["dear", "amount", "charged_back"],
            ["barred", "block_list", "open"]
        ])
    );
    assert_eq!(ids(&strict, "waiting_for=review&sort=oldest").await, json!(["third", "dear"]));
    assert_eq!(pick(&report, ["screened", "held", "rejected"]), json!([4, 2, 1]));
    assert_eq!(report["outcomes"]["open"], json!({"stopped": 1, "cleared": 1}));
    assert_eq!(
        pick(&backtest(&shop, &["--to=2026-03-01"]).await, ["screened", "held"]),
        json!([2, 0])
    );

    let text = shop.cli(&["backtest", "--review-all"]).await.success();
    assert!(
        text.contains("Of 6 orders, these rules would have held 6") && text.contains("10.00 GBP"),
        "{text}"
    );
    shop.cli(&["backtest"]).await.failed_with("name a rule");
    assert_eq!(shop.idle().await["head"], head);
}

#[tokio::test]
async fn review_all_holds_every_order_that_is_not_rejected() {
    let shop = Shop::start(&["--review-all", "--blocked-customers=barred"]).await;
    trade(&shop).await;
    assert_eq!(
        ids(&shop, "waiting_for=review").await,
        json!(["grown", "dear", "third", "second", "first"])
    );
    assert_eq!(shop.all("streams/screening-first").await[0]["data"]["rule"], "all");
    shop.send("screenings/first/review", json!({"decision": "approve"})).await;
    shop.until("first", "paid").await;
    ends_well(shop).await;
}
