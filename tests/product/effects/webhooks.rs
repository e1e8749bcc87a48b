use std::collections::{HashMap, HashSet};
use std::time::Duration;

use serde_json::{Value, json};

use super::*;
use crate::doubles::Response;

on_sqlite![
    every_event_arrives_in_order_though_both_sides_restart_under_load,
    a_refusal_spends_the_attempts_and_an_outage_does_not,
    retry_after_as_a_date_is_obeyed_by_the_receivers_own_clock,
    a_receiver_that_is_gone_is_left_alone_and_no_event_is_lost,
];

pub async fn every_event_arrives_in_order_though_both_sides_restart_under_load(live: &mut Live) {
    for round in 0..3 {
        let before = live.outside.receiver.hooks().len();
        live.place(&format!("round{round}"), 30).await;
        until_true("more arrive", || live.outside.receiver.hooks().len() > before).await;
        live.outside.receiver.listener.set_up(false);
        live.place(&format!("unheard{round}"), 10).await;
        live.kill().await;
        live.start().await;
        live.outside.receiver.listener.set_up(true);
    }
    live.ends_well().await;

    let events = live.all("events").await;
    let published: HashMap<_, _> = events.iter().map(|e| (e["id"].as_str().unwrap(), e)).collect();
    let (hooks, mut seen, mut firsts) = (live.outside.receiver.hooks(), HashSet::new(), Vec::new());
    for hook in &hooks {
        assert_eq!(hook.event, *published[&*hook.id]);
        if seen.insert(&hook.id) {
            firsts.push(&hook.event);
        }
    }
    assert_eq!(by_order(firsts), by_order(&events));
    assert!(!json!(events).to_string().contains("buyer.example"));
}

/// Each order's positions, as they came. An event's SKU orders it on Kafka, and not its order.
fn by_order<'a>(events: impl IntoIterator<Item = &'a Value>) -> HashMap<String, Vec<&'a Value>> {
    let mut orders = HashMap::<_, Vec<_>>::new();
    for event in events {
        let is_stock = event["stream"].as_str().unwrap().starts_with("stock-");
        let key = &event[if is_stock { "id" } else { "order_id" }];
        orders.entry(key.to_string()).or_default().push(&event["position"]);
    }
    orders
}

pub async fn a_refusal_spends_the_attempts_and_an_outage_does_not(live: &mut Live) {
    let receiver = &live.outside.receiver;
    let refused = [("moved", 302), ("unwanted", 410), ("broken", 500)];
    for (id, status) in refused {
        receiver.refuse(id, status);
        live.send("orders", purchase(id)).await;
    }
    live.idle().await;
    receiver.refuse("busy", 503);
    live.send("orders", purchase("busy")).await;
    trouble(live, "webhooks", "503").await;
    until_true("it has tried past its attempts", || receiver.refusals("busy") > 4).await;
    live.until("busy", "paid").await;

    let letters = live.all("dead-letters").await;
    assert_eq!(letters.len(), refused.len());
    for (id, status) in refused {
        let letter = letters.iter().find(|letter| letter["order_id"] == id).unwrap();
        let attempts = json!(if status == 410 { 1 } else { 3 });
        assert_eq!((&letter["service"], &letter["attempts"]), (&json!("webhooks"), &attempts));
        assert!(letter["error"].as_str().unwrap().contains(&status.to_string()));
    }
    receiver.accept_all();
    live.send("dead-letters/retry", json!({"service": "webhooks"})).await;
    live.ends_well().await;
    let hooks = receiver.hooks();
    assert_eq!(by_order(hooks.iter().map(|hook| &hook.event)), by_order(&live.all("events").await));
}

async fn retry_after_as_a_date_is_obeyed_by_the_receivers_own_clock(live: &mut Live) {
    live.idle().await;
    let receiver = &live.outside.receiver;
    let before = receiver.arrivals().len();
    let slow_down = Response::new(429, "")
        .with_header("Date", "Sun, 06 Nov 1994 08:49:00 GMT")
        .with_header("Retry-After", "Sun, 06 Nov 1994 08:49:04 GMT");
    receiver.refuse_all(slow_down);
    live.receive(SKU, 1).await;
    until_true("it is refused", || receiver.arrivals().len() > before).await;
    receiver.accept_all();
    live.ends_well().await;
    let arrivals = &receiver.arrivals()[before..];
    assert!(arrivals[1] - arrivals[0] >= Duration::from_secs(4), "{arrivals:?}");
}

async fn a_receiver_that_is_gone_is_left_alone_and_no_event_is_lost(live: &mut Live) {
    live.idle().await;
    let before = live.outside.receiver.arrivals().len();
    live.outside.receiver.refuse_all(Response::new(410, ""));
    live.place("refused", 3).await;
    live.idle().await;
    assert_eq!(live.outside.receiver.arrivals().len(), before + 3);
    for id in live.place("waiting", 10).await {
        live.until(&id, "paid").await;
    }
    trouble(live, "webhooks", "change --webhook-url").await;
    assert_eq!(live.all("dead-letters").await.len(), 3);
    live.stop().await;
    assert_eq!(live.outside.receiver.arrivals().len(), before + 3);

    live.outside.receiver.accept_all();
    live.start().await;
    live.send("dead-letters/retry", json!({"service": "webhooks"})).await;
    live.ends_well().await;
    let hooks = live.outside.receiver.hooks();
    assert_eq!(by_order(hooks.iter().map(|hook| &hook.event)), by_order(&live.all("events").await));
}
