//! Lost parcels, returns, replacements and lines that need no parcel, over HTTP.

use serde_json::{Value, json};

use crate::shop::*;

/// Order `1`, of two mugs and postage, has left in one parcel.
async fn dispatched() -> Shop {
    let shop = Shop::start(&[]).await;
    shop.receive("mug", 10).await;
    let mut order = with(order("1", "mug", 2), json!({"contact": {"name": "A. Buyer"}}));
    order["lines"]
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "Postage", "quantity": 1, "unit_price": 90}));
    shop.send("orders", order).await;
    shop.until("1", "paid").await;
    shop.send("shipments/1/dispatch", json!({})).await;
    shop
}

fn back(quantity: i64, refund: bool) -> Value {
    json!({"lines": [{"line": 1, "quantity": quantity, "restock": true}], "refund": refund})
}

async fn stage(shop: &Api, id: &str) -> Value {
    pick(&shop.settled(id).await, ["status", "waiting_for"])
}

#[tokio::test]
async fn the_wait_for_the_carrier_ends_once_all_the_goods_have_come_back() {
    let shop = dispatched().await;
    shop.send("shipments/1/return", back(1, true)).await;
    assert_eq!(stage(&shop, "1").await, json!(["shipped", "carrier"]));
    shop.send("shipments/1/return", back(1, false)).await;
    shop.send("payments/1/refund", json!({"amount": 340})).await;
    assert_eq!(stage(&shop, "1").await, json!(["shipped", null]));
    let view = shop.settled("1").await;
    assert_eq!(pick(&view["lines"][0], ["returned", "refunded"]), json!([2, 1]));
    assert_eq!(view["payment"]["refunded"], 590);
    ends_well(shop).await;
}

#[tokio::test]
async fn a_lost_parcel_that_comes_back_does_not_end_the_wait_for_another() {
    let shop = Shop::start(&[]).await;
    shop.receive("mug", 2).await;
    shop.send("orders", order("1", "mug", 2)).await;
    shop.until("1", "paid").await;
    shop.send("shipments/1/dispatch", json!({"lines": [{"line": 1, "quantity": 1}]})).await;
    shop.send("shipments/1/lose", json!({"parcel": 1})).await;
    shop.send("shipments/1/return", back(1, false)).await;
    shop.send("shipments/1/dispatch", json!({})).await;
    assert_eq!(stage(&shop, "1").await, json!(["shipped", "carrier"]));
}

#[tokio::test]
async fn a_lost_parcel_is_sent_again_for_nothing() {
    let shop = dispatched().await;
    shop.send("shipments/1/lose", json!({"parcel": 1, "reason": "no scan"})).await;
    assert_eq!(stage(&shop, "1").await, json!(["shipped", null]));
    let lines = json!([{"sku": "mug", "quantity": 2, "unit_price": 0}]);
    let again = |earlier| {
        with(external(order("2", "", 1), true), json!({"lines": lines, "replaces": earlier}))
    };
    assert_eq!(shop.post("orders", again("0")).await.is(422)["errors"][0]["field"], "replaces");
    shop.send("orders", again("1")).await;

    assert_eq!(
        pick(&shop.settled("2").await, ["status", "replaces", "invoice"]),
        json!(["paid", "1", null])
    );
    let first = shop.read("orders/1").await;
    assert!(first["replaced_by"] == "2" && first["parcels"][0]["lost_at"].is_string());
    assert_eq!(shop.read("orders/2/contact").await["name"], "A. Buyer");
    assert_eq!(shop.send("orders/1/contact/erase", json!({})).await["still_open"], json!(["2"]));
    shop.send("shipments/2/dispatch", json!({})).await;
    shop.until("2", "shipped").await;
    shop.send("orders/1/contact/erase", json!({})).await;
    shop.get("orders/2/contact").await.is(410);
    ends_well(shop).await;
}

#[tokio::test]
async fn an_order_waits_for_a_requested_return_until_it_comes_or_is_closed() {
    let shop = dispatched().await;
    shop.send("shipments/1/deliver", json!({})).await;
    let request = json!({"lines": [{"line": 1, "quantity": 2}], "reason": "chipped"});
    assert_eq!(shop.send("orders/1/return-requests", request).await["return_request"], 1);
    shop.send("shipments/1/return", back(1, false)).await;
    assert_eq!(stage(&shop, "1").await, json!(["delivered", "return"]));
    assert_eq!(ids(&shop, "waiting_for=return").await, json!(["1"]));
    shop.send("orders/1/return-requests/close", json!({})).await;
    assert_eq!(stage(&shop, "1").await, json!(["delivered", null]));
    ends_well(shop).await;
}

#[tokio::test]
async fn a_download_needs_no_stock_and_no_parcel() {
    let shop = Shop::start(&[]).await;
    shop.receive("mug", 1).await;
    let download = json!({"sku": "e-book", "quantity": 1, "unit_price": 700, "ships": false});
    let mut mixed = order("mixed", "mug", 1);
    mixed["lines"].as_array_mut().unwrap().push(download.clone());
    shop.send("orders", mixed).await;
    shop.send("orders", with(order("alone", "", 1), json!({"lines": [download]}))).await;
    assert_eq!(stage(&shop, "alone").await, json!(["delivered", null]));
    assert_eq!(stage(&shop, "mixed").await, json!(["paid", "warehouse"]));
    assert_eq!(shop.read("orders/mixed").await["lines"][1]["shipped"], 1);
    shop.send("shipments/mixed/dispatch", json!({})).await;
    assert_eq!(
        shop.until("mixed", "shipped").await["parcels"][0]["lines"],
        json!([{"line": 1, "quantity": 1}])
    );
    ends_well(shop).await;
}
