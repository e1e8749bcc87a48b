//! Locations, backorders and counts, over HTTP.

use std::cell::Cell;

use futures_util::{StreamExt, stream};
use reqwest::Method;
use serde_json::{Value, json};

use crate::shop::*;

pub const THREE: [&str; 2] = ["--locations", "main,berlin,store"];
const NAMES: [&str; 3] = ["main", "berlin", "store"];

async fn receive(shop: &Api, sku: &str, quantity: i64, location: &str) -> Value {
    shop.send(&format!("stock/{sku}/receive"), json!({"quantity": quantity, "location": location}))
        .await
}

fn backorder(id: &str, sku: &str, quantity: i64) -> Value {
    let mut order = order(id, sku, quantity);
    order["lines"][0]["backorder"] = true.into();
    order
}

/// Each location that has any, as `[name, on hand, reserved]`, once the shop is idle.
async fn shelves(shop: &Api, sku: &str) -> Value {
    shop.idle().await;
    let stock = shop.read(&format!("stock/{sku}")).await;
    let all = stock["locations"].as_array().unwrap().iter();
    let stocked = all.filter(|it| pick(it, ["on_hand", "reserved"]) != json!([0, 0]));
    stocked.map(|it| pick(it, ["location", "on_hand", "reserved"])).collect()
}

/// When the newest movement was recorded.
async fn last_moved(shop: &Api, sku: &str) -> Value {
    shop.idle().await;
    shop.read(&format!("stock/{sku}/movements?limit=1")).await["items"][0]["recorded_at"].clone()
}

#[tokio::test]
async fn races_on_sqlite() {
    let shop = Shop::start(&THREE).await;
    buyers_race_while_units_are_moved(&[&shop]).await;
    a_long_queue_is_served_oldest_first(&shop, &shop).await;
    ends_well(shop).await;
}

pub async fn buyers_race_while_units_are_moved(clients: &[&Api]) {
    let (shop, is_over) = (clients[0], Cell::new(false));
    for (location, quantity) in NAMES.into_iter().zip([34, 33, 33]) {
        receive(shop, "moved", quantity, location).await;
    }
    let place = async |n: usize| {
        let own = json!({"locations": [NAMES[n % 3]]});
        let order = with(order(&format!("moved-{n}"), "moved", 1), own);
        clients[n % clients.len()].send("orders", order).await;
    };
    let buyers = async {
        stream::iter(0..1_000).for_each_concurrent(50, place).await;
        is_over.set(true);
    };
    let mover = async |n: usize| {
        let units = json!({"from": NAMES[n], "to": NAMES[(n + 1) % 3], "quantity": n + 1});
        while !is_over.get() {
            let answer = clients[n % clients.len()].post("stock/moved/move", units.clone()).await;
            if answer.status != 202 {
                answer.refused(409, "not_available");
            }
        }
    };
    tokio::join!(mover(0), mover(1), mover(2), buyers);
    shop.idle().await;

    assert_eq!(shop.all("orders?sku=moved&status=paid").await.len(), 100);
    assert_eq!(shop.all("orders?sku=moved&status=cancelled").await.len(), 900);
    assert_eq!(shop.stock("moved").await, (100, 100));
    for shelf in shelves(shop, "moved").await.as_array().unwrap() {
        let held =
            shop.all(&format!("orders?sku=moved&location={}", shelf[0].as_str().unwrap())).await;
        assert_eq!([&shelf[1], &shelf[2]], [held.len(); 2]);
    }
    let ledger = shop.all("stock/moved/movements").await;
    assert!(ledger.iter().any(|movement| movement["type"] == "UnitsMoved"));
}

pub async fn a_long_queue_is_served_oldest_first(shop: &Api, other: &Api) {
    shop.send("stock/queue/expect", json!({"quantity": 200})).await;
    let place =
        async |n| drop(shop.send("orders", backorder(&format!("queue-{n}"), "queue", 1)).await);
    stream::iter(0..120).for_each_concurrent(20, place).await;
    shop.send("orders/queue-3/cancel", json!({})).await;
    shop.idle().await;
    let rival = async |n| drop(shop.send("orders", order(&format!("rival-{n}"), "queue", 1)).await);
    let (received, ()) =
        tokio::join!(receive(other, "queue", 100, "berlin"), stream::iter(0..20).for_each(rival));
    let then = shop.read(&format!("stock/queue?at={}", received["position"])).await;
    assert_eq!(
        pick(&then, ["reserved", "available", "expected", "backordered"]),
        json!([100, 0, 100, 19])
    );
    shop.idle().await;

    let ledger = shop.all("stock/queue/movements").await;
    let orders_of = |kind: &'static str| {
        let of_kind = ledger.iter().rev().filter(move |it| it["type"] == kind);
        of_kind.map(|it| it["order_id"].as_str().unwrap()).filter(|id| *id != "queue-3")
    };
    assert!(orders_of("UnitsHeld").eq(orders_of("UnitsBackordered").take(100)));
    assert_eq!(shop.all("orders?sku=queue&waiting_for=restock").await.len(), 19);
    assert_eq!(shop.all("orders?sku=queue&waiting_for=warehouse").await.len(), 100);
}

#[tokio::test]
async fn an_order_is_split_rerouted_sent_from_each_location_and_returned() {
    let shop = Shop::start(&THREE).await;
    shop.receive("mug", 2).await;
    receive(&shop, "mug", 2, "berlin").await;
    shop.send("orders", order("1", "mug", 3)).await;
    let held = json!([{"line": 1, "location": "berlin", "quantity": 1}, {"line": 1, "location": "main", "quantity": 2}]);
    let split = shop.until("1", "paid").await;
    assert_eq!(split["allocations"], held);

    let reroute = json!({"from": "main", "to": "store"});
    let refusal =
        shop.post("shipments/1/reroute", reroute.clone()).await.refused(409, "not_available");
    assert_eq!(pick(&refusal, ["sku", "location", "available"]), json!(["mug", "store", 0]));
    receive(&shop, "mug", 2, "store").await;
    shop.send("shipments/1/reroute", reroute).await;
    shop.post("shipments/1/dispatch", json!({"location": "main"}))
        .await
        .refused(409, "nothing_held");
    shop.send("shipments/1/dispatch", json!({"location": "berlin"})).await;
    assert_eq!(
        shelves(&shop, "mug").await,
        json!([["berlin", 1, 0], ["main", 2, 0], ["store", 2, 2]])
    );
    for (location, found) in NAMES.into_iter().zip([json!([]), json!([]), json!(["1"])]) {
        assert_eq!(ids(&shop, &format!("location={location}")).await, found);
    }

    shop.send("shipments/1/dispatch", json!({})).await;
    let sent = shop.until("1", "shipped").await;
    assert_eq!(
        (&sent["allocations"], &sent["parcels"][1]["locations"]),
        (&json!([]), &json!(["store"]))
    );
    let back = json!({"lines": [{"line": 1, "quantity": 1, "restock": true}]});
    shop.send("shipments/1/return", back.clone()).await;
    shop.send("shipments/1/return", with(back, json!({"location": "main"}))).await;
    assert_eq!(shelves(&shop, "mug").await, json!([["berlin", 2, 0], ["main", 3, 0]]));
    assert_eq!(shop.read(&format!("orders/1?at={}", split["position"])).await["allocations"], held);
    ends_well(shop).await;
}

#[tokio::test]
async fn a_backorder_is_paid_waits_for_restock_and_may_leave_in_part() {
    let shop = Shop::start(&THREE).await;
    shop.receive("kite", 1).await;
    shop.send("stock/kite/expect", json!({"quantity": 2})).await;
    shop.send("orders", backorder("1", "kite", 3)).await;
    let order = shop.settled("1").await;
    assert_eq!(pick(&order, ["status", "waiting_for"]), json!(["paid", "restock"]));
    assert_eq!(order["lines"][0]["backordered"], 2);
    assert_eq!(ids(&shop, "backordered=true").await, json!(["1"]));
    shop.send("orders", backorder("2", "kite", 1)).await;
    assert_eq!(shop.settled("2").await["cancellation"]["reason"], "out_of_stock");

    shop.send("shipments/1/dispatch", json!({})).await;
    shop.post("shipments/1/dispatch", json!({})).await.refused(409, "backordered");
    shop.send("stock/kite/expect", json!({"quantity": 0})).await;
    assert_eq!(
        pick(&shop.settled("1").await, ["status", "waiting_for"]),
        json!(["partially_shipped", "restock"])
    );
    let figures = ["on_hand", "available", "expected", "backordered", "shortfall"];
    assert_eq!(pick(&shop.read("stock/kite").await, figures), json!([0, 0, 0, 2, 2]));

    receive(&shop, "kite", 3, "store").await;
    assert_eq!(shop.settled("1").await["waiting_for"], "warehouse");
    assert_eq!(pick(&shop.read("stock/kite").await, figures), json!([3, 1, 0, 0, 0]));
    assert_eq!(ids(&shop, "backordered=true").await, json!([]));
    ends_well(shop).await;
}

#[tokio::test]
async fn a_late_count_does_not_put_back_what_has_left_since() {
    let shop = Shop::start(&THREE).await;
    shop.receive("mug", 10).await;
    let first = last_moved(&shop, "mug").await;
    shop.send("orders", order("1", "mug", 3)).await;
    shop.until("1", "paid").await;
    shop.send("shipments/1/dispatch", json!({})).await;
    let second = last_moved(&shop, "mug").await;
    shop.send("stock/mug/move", json!({"from": "main", "to": "store", "quantity": 2})).await;
    receive(&shop, "mug", 4, "berlin").await;

    let count = async |body| shop.post("stock/mug/count", body).await;
    let stale =
        count(json!({"on_hand": 9, "expected_on_hand": 10})).await.refused(409, "stale_count");
    assert_eq!(
        pick(&stale, ["location", "on_hand", "reserved", "available"]),
        json!(["main", 5, 0, 5])
    );
    count(json!({"on_hand": 4, "as_of": first})).await.refused(409, "stale_count");
    // One was missing, and both counts saw that. It is taken off once, however often they are sent.
    for (on_hand, as_of) in [(9, &first), (9, &first), (6, &second)] {
        count(json!({"on_hand": on_hand, "as_of": as_of})).await.is(202);
        assert_eq!(
            shelves(&shop, "mug").await,
            json!([["berlin", 4, 0], ["main", 4, 0], ["store", 2, 0]])
        );
    }
    count(json!({"on_hand": 9, "as_of": first})).await.refused(409, "stale_count");
    count(json!({"on_hand": 1, "as_of": first, "location": "store"})).await.is(202);
    count(json!({"on_hand": 3, "expected_on_hand": 4})).await.is(202);
    assert_eq!(
        shelves(&shop, "mug").await,
        json!([["berlin", 4, 0], ["main", 3, 0], ["store", 3, 0]])
    );
    ends_well(shop).await;
}

#[tokio::test]
async fn a_late_count_goes_by_when_a_return_came_and_not_by_when_it_was_booked() {
    let site = Site::new();
    let shop = site.start(&[]).await;
    shop.receive("mug", 10).await;
    shop.send("orders", order("1", "mug", 2)).await;
    shop.until("1", "paid").await;
    shop.send("shipments/1/dispatch", json!({})).await;
    shop.idle().await;
    shop.stop().await;

    let shop = site.start(&["--roles", "command-api"]).await;
    shop.send(
        "shipments/1/return",
        json!({"lines": [{"line": 1, "quantity": 2, "restock": true}]}),
    )
    .await;
    let counted_at = chrono::Utc::now();
    shop.stop().await;
    let is_late = async || ((chrono::Utc::now() - counted_at).num_seconds() >= 1).then_some(());
    eventually("the return has waited for over a second", is_late).await;

    let shop = site.start(&[]).await;
    shop.idle().await;
    shop.send("stock/mug/count", json!({"on_hand": 10, "as_of": counted_at})).await;
    assert_eq!(shelves(&shop, "mug").await, json!([["main", 10, 0]]));
}

#[tokio::test]
async fn a_count_from_the_very_moment_of_a_parcel_or_a_return_has_it_once() {
    let shop = Shop::start(&[]).await;
    shop.receive("mug", 10).await;
    shop.send("orders", order("1", "mug", 2)).await;
    shop.until("1", "paid").await;
    let back = json!({"lines": [{"line": 1, "quantity": 2, "restock": true}]});
    for (action, body, kind, on_hand) in
        [("dispatch", json!({}), "ShipmentDispatched", 8), ("return", back, "ReturnReceived", 10)]
    {
        shop.send(&format!("shipments/1/{action}"), body).await;
        shop.idle().await;
        let events = shop.all("orders/1/history").await;
        let as_of = &events.iter().find(|event| event["type"] == kind).unwrap()["recorded_at"];
        shop.send("stock/mug/count", json!({"on_hand": on_hand, "as_of": as_of})).await;
        assert_eq!(shelves(&shop, "mug").await, json!([["main", on_hand, 0]]));
    }
}

#[tokio::test]
async fn a_count_that_finds_too_few_lists_the_orders_that_hold_them() {
    let shop = Shop::start(&THREE).await;
    shop.receive("mug", 9).await;
    receive(&shop, "mug", 9, "berlin").await;
    for (id, location) in [("old", "main"), ("sent", "main"), ("away", "berlin"), ("new", "main")] {
        shop.send("orders", with(order(id, "mug", 2), json!({"locations": [location]}))).await;
        shop.until(id, "paid").await;
    }
    shop.send("shipments/sent/dispatch", json!({})).await;
    shop.idle().await;
    let count = async || {
        let request = shop.request(Method::POST, "stock/mug/count").header("idempotency-key", "k");
        Answer::to(request.json(&json!({"on_hand": 3}))).await.unwrap().is(202)
    };
    let answer = count().await;
    assert_eq!(
        pick(&answer, ["short", "orders", "more_orders"]),
        json!([1, ["new", "old"], false])
    );
    shop.send("shipments/new/reroute", json!({"from": "main", "to": "berlin"})).await;
    assert_eq!(count().await, answer);
    assert_eq!(shop.send("stock/mug/count", json!({"on_hand": 2})).await.get("orders"), None);
    ends_well(shop).await;
}

#[tokio::test]
async fn bad_input_names_its_field_and_records_nothing() {
    let shop = Shop::start(&THREE).await;
    shop.receive("mug", 2).await;
    shop.send("orders", order("1", "mug", 1)).await;
    let head = shop.idle().await["head"].clone();
    let back = json!([{"line": 1, "quantity": 1, "restock": true}]);
    for (path, body, field) in [
        ("stock/mug/receive", json!({"quantity": 1, "location": "Main"}), "location"),
        ("stock/mug/count", json!({"on_hand": 1, "location": "paris"}), "location"),
        ("stock/mug/count", json!({"on_hand": 1, "as_of": "2999-01-01T00:00:00Z"}), "as_of"),
        ("stock/mug/move", json!({"from": "paris", "to": "main", "quantity": 1}), "from"),
        ("stock/mug/move", json!({"from": "main", "to": "main", "quantity": 1}), "to"),
        ("stock/mug/expect", json!({"quantity": -1}), "quantity"),
        (
            "orders",
            with(order("2", "mug", 1), json!({"locations": ["main", "paris"]})),
            "locations",
        ),
        ("shipments/1/dispatch", json!({"location": "paris"}), "location"),
        ("shipments/1/return", json!({"lines": back, "location": "paris"}), "location"),
        ("shipments/1/reroute", json!({"from": "main", "to": "paris"}), "to"),
    ] {
        assert_eq!(
            shop.post(path, body).await.refused(422, "invalid")["errors"][0]["field"],
            field
        );
    }
    let two = json!({"from": "main", "to": "store", "quantity": 2});
    let refusal = shop.post("stock/mug/move", two).await.refused(409, "not_available");
    assert_eq!(pick(&refusal, ["on_hand", "reserved", "available"]), json!([2, 1, 1]));
    assert_eq!(shop.idle().await["head"], head);
}

#[tokio::test]
async fn the_past_and_frozen_sets_show_every_location_as_it_was() {
    let shop = Shop::start(&THREE).await;
    let mut seen = Vec::new();
    receive(&shop, "mug", 7, "store").await;
    for step in 0..140 {
        let position = receive(&shop, "mug", 1, NAMES[step / 100]).await["position"].clone();
        seen.push((
            position.clone(),
            shop.read(&format!("stock/mug?min_position={position}")).await,
        ));
    }
    for (position, stock) in &seen {
        assert_eq!(&shop.read(&format!("stock/mug?at={position}")).await, stock);
    }
    // None of the last movements is about a location, and none must invent one.
    receive(&shop, "jug", 5, "berlin").await;
    stream::iter(0..70)
        .for_each(async |n| drop(shop.send("stock/jug/expect", json!({"quantity": n})).await))
        .await;
    let head = &shop.idle().await["head"];
    assert_eq!(shop.read(&format!("stock/jug?at={head}")).await, shop.read("stock/jug").await);

    let (position, stock) = &seen[110];
    shop.send("rebuilds", json!({"name": "then", "at": position})).await;
    assert_eq!(&shop.read("stock?view=then&prefix=M&timeout=60").await["items"][0], stock);
    let newest = &shop.read("stock/mug/movements?view=then").await["items"][0];
    let berlin = json!([{"location": "berlin", "on_hand": 11, "reserved": 0}]);
    assert_eq!(pick(newest, ["location", "on_hand", "locations"]), json!(["berlin", 118, berlin]));
    let first = shop.read("stock/mug/movements").await;
    let second = shop.read(&format!("stock/mug/movements?after={}", first["next"])).await;
    let versions = [&first, &second].into_iter().flat_map(|page| page["items"].as_array().unwrap());
    assert!(versions.map(|it| it["version"].as_u64().unwrap()).eq((1..=141).rev()));
    shop.get("stock/cup/movements").await.refused(404, "sku_not_found");
}

#[tokio::test]
async fn skus_are_found_by_prefix_and_level_and_orders_by_currency_oldest_first() {
    let shop = Shop::start(&[]).await;
    for (sku, quantity) in [("MUG-1", 9), ("mug-2", 1), ("Mug-3", 2), ("jug", 1), ("Straße", 1)] {
        shop.receive(sku, quantity).await;
    }
    for (id, currency) in [("1", "EUR"), ("2", "GBP"), ("3", "EUR")] {
        shop.send("orders", with(order(id, "MUG-1", 1), json!({"currency": currency}))).await;
    }
    shop.idle().await;
    for (query, expected) in [
        ("prefix=mUg", json!(["MUG-1", "mug-2", "Mug-3"])),
        ("prefix=STRASS", json!(["Straße"])),
        ("available_below=2", json!(["Straße", "jug", "mug-2"])),
        ("prefix=mug&available_below=3", json!(["mug-2", "Mug-3"])),
    ] {
        let (mut found, mut after) = (Vec::new(), Some(String::new()));
        while let Some(cursor) = after {
            let page = shop.read(&format!("stock?{query}&limit=1{cursor}")).await;
            found.push(page["items"][0]["sku"].clone());
            after = page["next"].as_str().map(|next| format!("&after={next}"));
        }
        assert_eq!(json!(found), expected, "{query}");
    }
    assert_eq!(ids(&shop, "currency=EUR").await, json!(["3", "1"]));
    assert_eq!(ids(&shop, "currency=EUR&sort=oldest").await, json!(["1", "3"]));
}

#[tokio::test]
async fn a_location_can_be_left_out_only_once_it_is_empty() {
    let site = Site::new();
    let shop = site.start(&[]).await;
    shop.receive("mug", 2).await;
    shop.stop().await;
    site.refuses_to_start(&["--locations", "berlin"], "stock at `main` (such as mug)").await;

    let shop = site.start(&["--locations", "berlin, main"]).await;
    // As in a rolling change, a process with the old list starts while the location is empty.
    site.start(&["--roles", "command-api"]).await.stop().await;
    shop.send("stock/mug/move", json!({"from": "main", "to": "berlin", "quantity": 2})).await;
    shop.stop().await;
    site.refuses_to_start(&[], "stock at `berlin`").await;
    site.with_settings(&["doctor"]).await.failed_with("stock at `berlin`");
    let many: Vec<_> = (0..1_000).map(|number| number.to_string()).collect();
    site.refuses_to_start(&["--locations", &(many.join(",") + ",berlin")], "1 to 1000 locations")
        .await;

    let shop = site.start(&["--locations", "berlin"]).await;
    shop.receive("mug", 1).await;
    assert_eq!(shelves(&shop, "mug").await, json!([["berlin", 3, 0]]));
}

#[tokio::test]
async fn a_restored_shop_finds_its_locations_in_the_log() {
    let shop = Shop::start(&THREE).await;
    receive(&shop, "mug", 2, "berlin").await;
    let (site, file) = (Site::new(), shop.site.scratch().join("backup.jsonl"));
    shop.site.run(&["export", file.to_str().unwrap()]).await.success();
    assert!(!std::fs::read_to_string(&file).unwrap().contains("stocked"));
    site.run(&["restore", file.to_str().unwrap()]).await.success();
    site.refuses_to_start(&[], "stock at `berlin` (such as mug)").await;
    let reading = "reading the log";
    assert!(site.start(&THREE).await.stop().await.contains(reading));
    assert!(!site.start(&THREE).await.stop().await.contains(reading));
    site.refuses_to_start(&[], "stock at `berlin` (such as mug)").await;
}
