//! Seeded, varied traffic that takes no notice of refusals.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::shop::*;

pub const SKUS: [&str; 3] = ["A", "B", "C"];

/// A command about one of the orders `{prefix}0` to `{prefix}{orders - 1}`, or about stock.
pub fn command(rng: &mut Rng, prefix: &str, orders: usize) -> (String, Value) {
    let id = format!("{prefix}{}", rng.usize(..orders));
    let sku = SKUS[rng.usize(..SKUS.len())];
    let one_unit = json!([{"line": 1, "quantity": 1}]);
    match rng.u8(..18) {
        0..=3 => ("orders".into(), order(&id, sku, rng.i64(1..4))),
        4 => ("orders".into(), by_card(order(&id, sku, 1), DECLINED)),
        5 => ("orders".into(), external(order(&id, sku, 2), rng.bool())),
        6 | 7 => (format!("stock/{sku}/receive"), json!({"quantity": rng.i64(1..6)})),
        8 => (format!("orders/{id}/cancel"), json!({})),
        9 => (
            format!("payments/{id}/confirm"),
            json!({"amount": 300, "reference": rng.u8(..3).to_string()}),
        ),
        10 => (format!("shipments/{id}/dispatch"), json!({"lines": one_unit})),
        11 => (format!("shipments/{id}/dispatch"), json!({})),
        12 => (format!("shipments/{id}/deliver"), json!({})),
        13 => (format!("shipments/{id}/fail"), json!({"reason": "broken"})),
        14 => (
            format!("shipments/{id}/return"),
            json!({"lines": [{"line": 1, "quantity": 1, "restock": true}]}),
        ),
        15 => (format!("orders/{id}/edit"), json!({"remove": one_unit})),
        16 => (format!("orders/{id}/edit"), json!({"add": order("", sku, 1)["lines"]})),
        _ => (format!("payments/{id}/refund"), json!({"lines": one_unit})),
    }
}

/// Sends commands one after another, and checks only that none breaks the server.
pub async fn send(shop: &Api, rng: &mut Rng, prefix: &str, commands: usize) {
    for _ in 0..commands {
        let (path, body) = command(rng, prefix, commands.div_ceil(8));
        let answer = shop.post(&path, body).await;
        assert!([202, 404, 409].contains(&answer.status), "{path}: {answer:?}");
    }
}
