//! Metrics, traces, logs, and the documents that describe the API.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use reqwest::Method;
use serde_json::{Value, json};

use crate::doubles::{Listener, Response};
use crate::shop::*;

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const CALLER: &str = "00f067aa0ba902b7";
const OTHER_TRACE: &str = "0af7651916cd43dd8448eb211c80319c";

async fn metrics(shop: &Api) -> BTreeMap<String, f64> {
    let text = shop.read("/metrics").await;
    let samples = text.as_str().unwrap().lines().filter_map(|line| line.strip_prefix("ciranda_"));
    let split = samples.map(|line| line.rsplit_once(' ').unwrap());
    split.map(|(name, value)| (name.into(), value.parse().unwrap())).collect()
}

#[tokio::test]
async fn metrics_and_the_summary_show_what_waits_and_what_is_owed() {
    let shop = Shop::start(&[]).await;
    assert_eq!(
        shop.read("reports/summary").await,
        json!({"statuses": {}, "waiting": {}, "owed": {}, "due": {}, "authorised": {}, "charged_back": {}})
    );
    shop.receive("A", 9).await;
    shop.send("orders", order("paid", "A", 1)).await;
    shop.send("orders", external(order("owed", "A", 2), true)).await;
    shop.send("orders/owed/cancel", json!({})).await;
    let head = shop.idle().await["head"].as_f64().unwrap();

    let summary = json!({
        "statuses": {"paid": 1, "cancelled": 1}, "waiting": {"warehouse": 1, "refund": 1}, "owed": {"GBP": 500},
        "due": {}, "authorised": {}, "charged_back": {},
    });
    assert_eq!(shop.read("reports/summary").await, summary);
    let found = metrics(&shop).await;
    for (name, value) in [
        (r#"http_requests_total{method="POST",route="/v1/orders",status="202"}"#, 2.0),
        (r#"http_request_duration_seconds_count{method="POST",route="/v1/orders"}"#, 2.0),
        ("log_head_position", head),
        (r#"store_readable{store="views"}"#, 1.0),
        (r#"subscriber_lag_positions{subscriber="inventory"}"#, 0.0),
        (r#"dead_letters{subscriber="payment"}"#, 0.0),
        (r#"orders{status="cancelled"}"#, 1.0),
        (r#"orders_waiting{waiting_for="refund"}"#, 1.0),
        (r#"longest_wait_seconds{waiting_for="review"}"#, 0.0),
        (r#"refund_due_minor_units{currency="GBP"}"#, 500.0),
    ] {
        assert_eq!(found.get(name), Some(&value), "{name}");
    }
    assert!(found[r#"longest_wait_seconds{waiting_for="refund"}"#] > 0.0);

    shop.send("payments/owed/settle", json!({"amount": 500, "reference": "r"})).await;
    shop.idle().await;
    assert_eq!(shop.read("reports/summary").await["owed"], json!({}));
    assert_eq!(metrics(&shop).await[r#"longest_wait_seconds{waiting_for="refund"}"#], 0.0);
}

#[tokio::test]
async fn money_owed_on_an_order_that_is_still_to_ship_has_an_age() {
    let shop = Shop::start(&[]).await;
    shop.receive("A", 9).await;
    shop.send("orders", external(order("1", "A", 2), true)).await;
    shop.until("1", "paid").await;
    let age = async || {
        shop.idle().await;
        metrics(&shop).await["longest_refund_due_seconds"]
    };
    assert_eq!(age().await, 0.0);
    shop.send("payments/1/refund", json!({"amount": 100})).await;
    assert_eq!(shop.settled("1").await["waiting_for"], "warehouse");
    assert!(age().await > 0.0);

    let between = std::time::Instant::now();
    shop.send("payments/1/refund", json!({"amount": 50})).await;
    shop.send("payments/1/settle", json!({"amount": 100, "reference": "first"})).await;
    let of_the_second = age().await;
    assert!(0.0 < of_the_second && of_the_second <= between.elapsed().as_secs_f64());
    shop.send("payments/1/settle", json!({"amount": 50, "reference": "second"})).await;
    assert_eq!(age().await, 0.0);
}

#[tokio::test]
async fn a_log_line_holds_no_control_character() {
    for format in ["text", "json"] {
        let site = Site::new();
        let shop = site.start(&["--roles", "command-api"]).await;
        shop.send("orders", order("1", "A", 1)).await;
        shop.stop().await;
        site.tamper(|event| event.kind = "Odd\u{202e}\u{9b}\nforged".into()).await;
        let shop = site.start(&["--roles", "command-api", "--log-format", format]).await;
        shop.post("orders/1/cancel", json!({})).await.is(500);
        let logged = shop.stop().await;
        assert!(!logged.contains(['\u{202e}', '\u{9b}']), "{logged:?}");
        assert!(logged.lines().any(|line| line.contains("Odd") && line.contains("forged")));
    }
}

#[tokio::test]
async fn logs_are_json_on_request() {
    let logged = Shop::start(&["--log-format", "json"]).await.stop().await;
    let lines: Vec<Value> =
        logged.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["fields"]["message"] == "started"), "{logged}");
}

async fn send_traced(shop: &Api, path: &str, body: Value, traceparent: &str) {
    let request = shop.request(Method::POST, path).header("traceparent", traceparent);
    Answer::to(request.json(&body)).await.unwrap().is(202);
}

#[tokio::test]
async fn without_a_collector_a_sound_traceparent_is_handed_on() {
    let (shop, sound) = (Shop::start(&[]).await, format!("00-{TRACE}-{CALLER}-01"));
    for (id, sent, kept) in [
        ("sound", sound.clone(), json!(sound)),
        ("later-version", format!("01-{TRACE}-{CALLER}-01-more"), json!(sound)),
        ("nonsense", "00-nonsense".into(), json!(null)),
        ("short-trace", format!("00-abc-{CALLER}-01"), json!(null)),
        ("short-span", format!("00-{TRACE}-abc-01"), json!(null)),
        ("short-flags", format!("00-{TRACE}-{CALLER}-1"), json!(null)),
        ("signed", format!("00-+{}-{CALLER}-01", &TRACE[1..]), json!(null)),
        ("too-long", format!("{sound}-"), json!(null)),
    ] {
        send_traced(&shop, "orders", order(id, "A", 1), &sent).await;
        shop.until(id, "cancelled").await;
        for event in shop.all(&format!("orders/{id}/history")).await {
            assert_eq!(event["traceparent"], kept, "{id}");
        }
    }
}

#[tokio::test]
async fn one_order_is_one_trace_across_processes() {
    one_order_is_one_trace(&Site::new()).await;
}

#[cfg(all(feature = "kafka", feature = "postgres"))]
#[tokio::test]
#[ignore = "needs PostgreSQL and Kafka"]
async fn one_order_is_one_trace_across_kafka() {
    let cluster = crate::cluster::Cluster::on_kafka().await;
    one_order_is_one_trace(&cluster.site).await;
}

/// A site that sends its spans to a collector, which adds to each the `service` that sent it.
fn with_collector(site: &Site) -> (Site, Listener, Arc<Mutex<Vec<Value>>>) {
    let spans = Arc::<Mutex<Vec<Value>>>::default();
    let collected = spans.clone();
    let collector = Listener::http(move |request| {
        assert_eq!(request.target, "/v1/traces");
        let sent: Value = serde_json::from_slice(&request.body).unwrap();
        let sent = &sent["resourceSpans"][0];
        let service =
            json!({"service": attribute(&sent["resource"], "service.name")["stringValue"]});
        let batch = sent["scopeSpans"][0]["spans"].as_array().unwrap();
        collected.lock().extend(batch.iter().map(|span| with(span.clone(), service.clone())));
        Some(Response::new(200, "{}"))
    });
    (site.clone().with(&["--otlp-url", &format!("http://{}", collector.address)]), collector, spans)
}

fn attribute<'a>(of: &'a Value, key: &str) -> &'a Value {
    let found = of["attributes"].as_array().unwrap().iter().find(|found| found["key"] == key);
    &found.expect(key)["value"]
}

#[tokio::test]
async fn tracestate_reaches_every_span_that_follows_in_the_process() {
    let (site, _collector, spans) = with_collector(&Site::new());
    let shop = site.start(&[]).await;
    shop.receive("A", 1).await;
    let too_long = format!("c={0},d={0}", "x".repeat(250));
    for (path, body, trace, states) in [
        ("orders", order("1", "A", 1), TRACE, ["a=1", "b=2"]),
        ("shipments/1/dispatch", json!({}), OTHER_TRACE, ["other=12345678", &too_long]),
    ] {
        let request = shop.request(Method::POST, path).json(&body);
        let request = request.header("traceparent", format!("00-{trace}-{CALLER}-01"));
        let request = states.iter().fold(request, |to, state| to.header("tracestate", *state));
        Answer::to(request).await.unwrap().is(202);
        shop.idle().await;
    }
    shop.stop().await;

    let spans = spans.lock();
    let of_order: Vec<_> = spans.iter().filter(|span| span["traceId"] == TRACE).collect();
    assert!(of_order.iter().any(|span| span["name"] == "order ShipmentDispatched"));
    for span in &of_order {
        assert_eq!(span["traceState"], "a=1,b=2", "{span}");
    }
    let dispatch = of_order.iter().find(|span| span["name"] == "POST /v1/shipments/{id}/dispatch");
    let shortened = format!("other=12345678,c={}", "x".repeat(250));
    assert_eq!(dispatch.unwrap()["links"][0]["traceState"], shortened);
}

#[tokio::test]
async fn only_a_5xx_marks_a_commands_span_as_an_error() {
    const ERROR: u8 = 2;
    let (site, _collector, spans) = with_collector(&Site::new());
    let shop = site.start(&["--roles", "command-api"]).await;
    shop.post("orders/absent/cancel", json!({})).await.is(404);
    shop.send("orders", order("1", "A", 1)).await;
    shop.stop().await;
    site.tamper(|event| event.schema_version = 9).await;
    let shop = site.start(&["--roles", "command-api"]).await;
    shop.post("orders/1/cancel", json!({})).await.is(500);
    shop.stop().await;

    let spans = spans.lock();
    assert_eq!(
        Vec::from_iter(spans.iter().map(|span| span["status"]["code"] == ERROR)),
        [false, false, true]
    );
    let statuses =
        spans.iter().map(|span| &attribute(span, "http.response.status_code")["intValue"]);
    assert_eq!(Vec::from_iter(statuses), ["404", "202", "500"]);
}

#[tokio::test]
async fn a_process_is_named_by_its_flag_or_else_by_opentelemetrys_variables() {
    let (site, _collector, spans) = with_collector(&Site::new());
    for (flags, name, attributes, expected) in [
        (&["--otlp-name=flag"][..], "variable", "service.name=attribute", "flag"),
        (&[], "variable", "service.name=attribute", "variable"),
        (&[], "", "service.name=attribute", "attribute"),
        (&[], "", "", "ciranda"),
    ] {
        let mut serve = site.serve(flags);
        serve.env("OTEL_SERVICE_NAME", name).env("OTEL_RESOURCE_ATTRIBUTES", attributes);
        let shop = site.launch(serve).await;
        shop.receive("A", 1).await;
        shop.stop().await;
        assert_eq!(spans.lock().pop().unwrap()["service"], expected);
    }
}

async fn one_order_is_one_trace(site: &Site) {
    let (site, _collector, spans) = with_collector(site);
    let (services, shop) =
        (site.start(&[]).await, site.start(&["--roles", "command-api,query-api"]).await);
    shop.receive("A", 2).await;
    send_traced(&shop, "orders", order("1", "A", 1), &format!("00-{TRACE}-{CALLER}-01")).await;
    shop.send("orders", order("2", "A", 1)).await;
    shop.until("1", "paid").await;
    send_traced(&shop, "shipments/1/dispatch", json!({}), &format!("00-{OTHER_TRACE}-{CALLER}-01"))
        .await;
    shop.idle().await;
    let events = shop.all("orders/1/history").await;
    tokio::join!(services.stop(), shop.stop());

    let spans = spans.lock();
    let of = |id: &'static str| {
        spans.iter().filter(move |s| s["attributes"][0]["value"]["stringValue"] == id)
    };
    let traces = |id| BTreeSet::from_iter(of(id).map(|span| span["traceId"].as_str().unwrap()));
    assert_eq!(traces("1"), [TRACE].into());
    assert!(traces("2").len() == 1 && traces("2") != traces("1"));

    let named = |name: &str| of("1").find(|span| span["name"] == name).expect(name);
    let chain = [
        "POST /v1/orders",
        "inventory OrderCreated",
        "fraud StockReserved",
        "payment FraudCleared",
        "payment-gateway PaymentRequested",
        "shipping PaymentSucceeded",
        "order ShipmentRequested",
    ];
    let mut parent = &json!(CALLER);
    for span in chain.map(named) {
        assert_eq!(&span["parentSpanId"], parent, "{span}");
        parent = &span["spanId"];
    }
    assert_eq!(named("POST /v1/shipments/{id}/dispatch")["links"][0]["traceId"], OTHER_TRACE);
    for event in events {
        let span = event["traceparent"].as_str().unwrap().split('-').nth(2).unwrap();
        assert!(of("1").any(|found| found["spanId"] == span), "{event}");
    }
}

#[tokio::test]
async fn asyncapi_describes_every_published_event_with_an_example() {
    let document = Shop::start(&["--kafka-prefix", "shop"]).await.read("/asyncapi.json").await;
    assert_eq!(document["channels"]["stock"]["address"], "shop.stock");
    for (category, kind) in ciranda_domain::services::catalog().kinds() {
        let channel = if category == "stock" { "stock" } else { "orders" };
        let message = &document["channels"][channel]["messages"][kind];
        let described =
            message["payload"].is_object() && message["examples"][0]["payload"].is_object();
        assert_eq!(described, !["private", "_queue"].contains(&category), "{kind}");
    }
}
