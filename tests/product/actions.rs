//! What can be done to an order, what it would do, and refusing what was decided on a stale view.

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::shop::*;

pub async fn offered(shop: &Api, id: &str) -> Vec<String> {
    let answer = shop.read(&format!("orders/{id}/actions")).await;
    let names = answer["actions"].as_array().unwrap().iter();
    names.map(|offer| offer["name"].as_str().unwrap().into()).collect()
}

async fn offer(shop: &Api, id: &str, name: &str) -> Value {
    shop.idle().await;
    let answer = shop.read(&format!("orders/{id}/actions")).await;
    answer["actions"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["name"] == name)
        .cloned()
        .unwrap_or_default()
}

async fn revision(shop: &Api, id: &str) -> String {
    shop.idle().await;
    shop.read(&format!("orders/{id}/actions")).await["revision"].to_string()
}

async fn expecting(shop: &Api, revision: &str, key: &str, path: &str, body: Value) -> Answer {
    let request = shop.request(Method::POST, path).header("expected-revision", revision);
    Answer::to(request.header("idempotency-key", key).json(&body)).await.unwrap()
}

#[tokio::test]
async fn the_actions_follow_the_order_and_their_limits_are_the_deciders() {
    let shop = Shop::start(&["--locations=main,east"]).await;
    shop.receive("A", 9).await;
    shop.send("orders", with(order("1", "A", 4), json!({"shipping_fee": 100}))).await;
    // All of it would be refused while goods are outstanding.
    assert_eq!(
        pick(&offer(&shop, "1", "refund").await, ["amount_max", "lines", "shipping"]),
        json!([1099, [], true])
    );
    assert!(offer(&shop, "1", "reroute").await.is_null());
    shop.send("stock/A/move", json!({"from": "main", "to": "east", "quantity": 4})).await;
    assert_eq!(offer(&shop, "1", "reroute").await["path"], "/v1/shipments/1/reroute");

    shop.send("shipments/1/accept", json!({})).await;
    assert_eq!(
        offered(&shop, "1").await,
        ["unaccept", "dispatch", "reroute", "fail", "refund", "chargeback", "replace", "note"]
    );
    shop.send("shipments/1/dispatch", json!({})).await;
    shop.send(
        "payments/1/refund",
        json!({"lines": [{"line": 1, "quantity": 1}], "shipping": true}),
    )
    .await;
    assert_eq!(
        pick(&offer(&shop, "1", "refund").await, ["amount_max", "lines", "shipping"]),
        json!([750, [{"line": 1, "quantity": 3}], false])
    );
    assert_eq!(
        offered(&shop, "1").await,
        [
            "deliver",
            "lose",
            "return_request",
            "return",
            "refund",
            "chargeback",
            "replace",
            "note",
            "erase"
        ]
    );
    let refusal = shop.post("payments/1/refund", json!({"amount": 751})).await;
    assert_eq!(refusal.refused(409, "refund_exceeds_paid")["amount"], 750);
    shop.get("orders/2/actions").await.refused(404, "order_not_found");
    ends_well(shop).await;
}

#[tokio::test]
async fn money_can_be_confirmed_for_an_order_that_is_held_or_has_expired() {
    let shop = Shop::start(&["--review-over=GBP:300", "--payment-deadline=1ms"]).await;
    shop.receive("A", 9).await;
    shop.send("orders", external(order("held", "A", 2), false)).await;
    shop.send("orders", external(order("expired", "A", 1), false)).await;
    shop.until("expired", "cancelled").await;
    for id in ["held", "expired"] {
        assert!(offer(&shop, id, "confirm").await.is_object(), "{id}");
    }
    let refusal = shop.post("shipments/expired/dispatch", json!({})).await;
    assert_eq!(refusal.status, 409);
    shop.send("orders", order("stopped", "A", 1)).await;
    shop.until("stopped", "paid").await;
    shop.send("orders/stopped/cancel", json!({})).await;
    shop.idle().await;
    let refusal = shop
        .post("shipments/stopped/dispatch", json!({}))
        .await
        .refused(409, "nothing_outstanding");
    assert!(refusal["detail"].as_str().unwrap().ends_with("the order has been cancelled"));
}

#[tokio::test]
async fn a_preview_records_nothing_and_shows_what_then_happens() {
    let shop = Shop::start(&[]).await;
    shop.receive("A", 20).await;
    let lines = json!([{"sku": "A", "quantity": 6, "unit_price": 333, "tax_rate": "21"}]);
    shop.send(
        "orders",
        with(
            external(order("1", "A", 0), true),
            json!({"lines": lines, "discount": 100, "shipping_fee": 90}),
        ),
    )
    .await;
    let units = |quantity| json!([{"line": 1, "quantity": quantity}]);
    let added = json!([{"sku": "A", "quantity": 1, "unit_price": 999, "tax_rate": "9"}]);
    let steps = [
        ("edit", json!({"remove": units(1), "add": added})),
        ("confirm", json!({"amount": 5000, "reference": "too much"})),
        ("fail", json!({"reason": "broken", "lines": units(1)})),
        ("dispatch", json!({"lines": units(3)})),
        ("return", json!({"lines": [{"line": 1, "quantity": 1, "restock": true}], "refund": true})),
        ("refund", json!({"lines": units(1), "shipping": true})),
        ("cancel", json!({})),
        ("settle", json!({"amount": 500, "reference": "back"})),
    ];
    for (action, body) in steps {
        let path = offer(&shop, "1", action).await["path"].as_str().expect(action).to_owned();
        let (head, before) = (shop.idle().await["head"].take(), shop.kinds("1").await.len());
        let preview =
            shop.post("orders/1/preview", json!({"action": action, "body": body})).await.is(200);
        assert_eq!(shop.idle().await["head"], head, "{action}");
        shop.send(&path, body).await;
        let fields = ["status", "waiting_for", "total", "taxes", "lines", "allocations", "payment"];
        assert_eq!(
            pick(&preview["order"], fields),
            pick(&shop.settled("1").await, fields),
            "{action}"
        );
        let mut happened = shop.kinds("1").await.split_off(before);
        happened.retain(|kind| kind != "NumberTaken");
        let mut foreseen = Vec::from_iter(
            preview["events"].as_array().unwrap().iter().map(|it| it["type"].as_str().unwrap()),
        );
        happened.sort_unstable();
        foreseen.sort_unstable();
        assert_eq!(foreseen, happened, "{action}");
    }
    let too_much = json!({"action": "refund", "body": {"amount": 99_999}});
    shop.post("orders/1/preview", too_much).await.refused(409, "refund_exceeds_paid");
    let again = with(order("2", "A", 99), json!({"replaces": "1"}));
    let preview =
        shop.post("orders/1/preview", json!({"action": "replace", "body": again})).await.is(200);
    assert_eq!(preview["order"]["cancellation"]["reason"], "out_of_stock");
    shop.get("orders/2").await.refused(404, "order_not_found");
    ends_well(shop).await;
}

#[tokio::test]
async fn a_command_is_refused_once_the_order_has_changed_in_any_way_that_matters() {
    let shop = Shop::start(&[]).await;
    shop.receive("A", 20).await;
    shop.send("orders", order("1", "A", 9)).await;
    let seen = revision(&shop, "1").await;
    shop.send("orders/1/notes", json!({"text": "A note changes nothing"})).await;
    assert_eq!(revision(&shop, "1").await, seen);
    let colleagues = [
        ("orders/1/contact", json!({"name": "Moved"})),
        ("payments/1/refund", json!({"amount": 1})),
        ("shipments/1/dispatch", json!({"lines": [{"line": 1, "quantity": 1}]})),
        ("orders/1/cancel", json!({})),
    ];
    for (path, body) in colleagues {
        let seen = revision(&shop, "1").await;
        shop.send(path, body).await;
        let replacement = with(order("2", "A", 1), json!({"replaces": "1"}));
        for (path, body) in [
            ("payments/1/refund", json!({"amount": 2})),
            ("shipments/1/dispatch", json!({})),
            ("orders", replacement),
        ] {
            expecting(&shop, &seen, "refused", path, body).await.refused(409, "order_changed");
        }
    }

    // A repeat gets its first answer, though that very command has changed the order.
    let seen = revision(&shop, "1").await;
    let refund = async |key: &str| {
        expecting(&shop, &seen, key, "payments/1/refund", json!({"amount": 2})).await
    };
    assert_eq!(refund("once").await.is(202), refund("once").await.is(202));
    let back = json!({"amount": 1, "reference": "disputed"});
    let first = shop.post("payments/1/chargeback", back.clone()).await.is(202);
    shop.idle().await;
    let seen = revision(&shop, "1").await;
    let repeat = expecting(&shop, &seen, "again", "payments/1/chargeback", back).await.is(202);
    assert!(repeat["position"].as_u64() >= first["position"].as_u64(), "{repeat} {first}");
    expecting(&shop, "x", "k", "orders/1/cancel", json!({})).await.refused(422, "invalid");
    expecting(&shop, "1", "k", "stock/A/receive", json!({"quantity": 1}))
        .await
        .refused(422, "invalid");
    ends_well(shop).await;
}

#[tokio::test]
async fn of_many_who_saw_one_revision_in_two_processes_only_one_acts() {
    let site = Site::new();
    let (shop, other) = (site.start(&[]).await, site.start(&["--roles=command-api"]).await);
    shop.receive("A", 20).await;
    for round in 0..10 {
        let id = round.to_string();
        shop.send("orders", order(&id, "A", 1)).await;
        let seen = revision(&shop, &id).await;
        let act = async |n: usize| {
            let (path, body) = match n % 3 {
                0 => (format!("payments/{id}/refund"), json!({"amount": 10})),
                1 => (format!("shipments/{id}/dispatch"), json!({})),
                _ => (format!("orders/{id}/contact"), json!({"name": n.to_string()})),
            };
            expecting([&shop, &other][n % 2], &seen, &format!("{id}-{n}"), &path, body).await.status
        };
        let mut statuses = join_all((0..12).map(act)).await;
        statuses.sort_unstable();
        assert_eq!(statuses, [vec![202], vec![409; 11]].concat());
    }
}
