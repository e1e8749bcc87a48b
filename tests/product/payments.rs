//! Every way of paying, through the API and the sandbox.

use reqwest::Method;
use serde_json::{Value, json};

use crate::shop::*;

/// Four mugs for 1,000 pence.
fn mugs(id: &str, payment: Value) -> Value {
    paying(order(id, "mug", 4), payment)
}

fn on_account(id: &str, due_at: &str) -> Value {
    with(order(id, "mug", 4), json!({"payment": {"method": "external", "due_at": due_at}}))
}

async fn open(flags: &[&str]) -> Shop {
    let shop = Shop::start(flags).await;
    shop.receive("mug", 1_000).await;
    shop
}

async fn ids(shop: &Shop, query: &str) -> Value {
    shop.all(&format!("orders?{query}")).await.iter().map(|order| order["id"].clone()).collect()
}

async fn gauge(shop: &Shop, name: &str) -> Option<f64> {
    let text = shop.request(Method::GET, "/metrics").send().await.unwrap().text().await.unwrap();
    text.lines().find_map(|line| line.strip_prefix(&format!("ciranda_{name} "))?.parse().ok())
}

#[tokio::test]
async fn the_sandbox_declines_challenges_holds_and_adopts() {
    let shop = open(&[]).await;
    let state = async |id| {
        let order = shop.settled(id).await;
        json!([
            order["status"],
            order["waiting_for"],
            pick(&order["payment"], ["challenged", "last_error", "authorised", "due"])
        ])
    };
    shop.send(
        "orders",
        mugs("1", json!({"token": DECLINED, "interactive": true, "capture": "on_dispatch"})),
    )
    .await;
    assert_eq!(state("1").await, json!(["pending", "buyer", [false, "card_declined", 0, 1_000]]));
    shop.get("payments/1/action").await.refused(409, "no_challenge");
    for (outcome, expected) in [
        (
            "fail",
            json!(["pending", "buyer", [false, "payment_intent_authentication_failure", 0, 1_000]]),
        ),
        ("authenticate", json!(["confirmed", "warehouse", [false, null, 1_000, 0]])),
    ] {
        shop.send("payments/1/retry", json!({"token": CHALLENGED})).await;
        assert_eq!(state("1").await, json!(["pending", "buyer", [true, null, 0, 1_000]]));
        assert!(shop.read("payments/1/action").await["client_secret"].is_string());
        shop.send("payments/1/sandbox", json!({"outcome": outcome})).await;
        assert_eq!(state("1").await, expected);
    }
    assert_eq!(gauge(&shop, r#"authorised_minor_units{currency="GBP"}"#).await, Some(1_000.0));
    let days_left = gauge(&shop, "next_hold_lapse_seconds").await.unwrap() / 86_400.0;
    assert!((6.0..=7.0).contains(&days_left));
    shop.send("shipments/1/dispatch", json!({})).await;
    assert_eq!(state("1").await, json!(["shipped", "carrier", [false, null, 0, 0]]));
    assert_eq!(gauge(&shop, "next_hold_lapse_seconds").await, Some(f64::INFINITY));

    shop.send(
        "orders",
        mugs("2", json!({"token": "pm_card_holdLapses", "capture": "on_dispatch"})),
    )
    .await;
    shop.until("2", "confirmed").await;
    shop.send("shipments/2/dispatch", json!({})).await;
    shop.send("shipments/2/deliver", json!({})).await;
    assert_eq!(
        state("2").await,
        json!(["delivered", "payment", [false, "hold_expired", 0, 1_000]])
    );

    for (intent, status) in [
        ("pi_1", "paid"),
        ("pi_requires_capture_1", "paid"),
        ("pi_requires_action_1", "pending"),
        ("pi_mismatch_1", "cancelled"),
    ] {
        shop.send("orders", mugs(intent, json!({"token": null, "intent": intent}))).await;
        assert_eq!(state(intent).await[0], status, "{intent}");
    }
    shop.site.run(&["audit"]).await.success();
}

#[tokio::test]
async fn a_command_that_does_not_fit_the_payment_is_refused_and_records_nothing() {
    let shop = open(&[]).await;
    shop.send("orders", mugs("paid", json!({}))).await;
    shop.send("orders", external(order("awaited", "mug", 1), false)).await;
    shop.send("orders", mugs("tested", json!({"token": DECLINED, "interactive": true}))).await;
    for _ in 1..10 {
        shop.idle().await;
        shop.send("payments/tested/retry", json!({"token": DECLINED})).await;
    }
    let head = shop.idle().await["head"].take();
    let (card, money) = (json!({"token": APPROVED}), json!({"amount": 1_001, "reference": "r"}));
    for (path, body, code) in [
        ("tested/retry", &card, "too_many_attempts"),
        ("paid/retry", &card, "nothing_to_retry"),
        ("awaited/retry", &card, "nothing_to_retry"),
        ("paid/sandbox", &json!({"outcome": "authenticate"}), "no_challenge"),
        ("paid/decline", &json!({}), "not_external"),
        ("tested/confirm", &money, "not_external"),
        ("paid/chargeback", &money, "chargeback_exceeds_paid"),
        ("awaited/chargeback", &money, "not_paid"),
    ] {
        shop.post(&format!("payments/{path}"), body.clone()).await.refused(409, code);
    }
    shop.get("payments/nobody/action").await.refused(404, "order_not_found");

    let gift = |amount| json!({"amount": amount, "reference": "g"});
    let external = |fields| with(json!({"method": "external", "token": null}), fields);
    for (payment, field) in [
        (json!({"intent": "pi_1"}), "token"),
        (json!({"token": null, "intent": "pi_1_secret_2"}), "intent"),
        (json!({"token": "pi_1_secret_2"}), "token"),
        (json!({"token": null, "intent": "pi_1/cancel"}), "intent"),
        (json!({"return_url": "back"}), "return_url"),
        (json!({"expires_at": "2030-01-01T00:00:00Z"}), "expires_at"),
        (json!({"due_at": "2030-01-01T00:00:00Z"}), "due_at"),
        (json!({"prepaid": [gift(1_001)]}), "prepaid"),
        (json!({"prepaid": [gift(1), gift(2)]}), "prepaid"),
        (json!({"prepaid": [gift(0)]}), "prepaid[0].amount"),
        (external(json!({"capture": "on_dispatch"})), "capture"),
        (external(json!({"reference": "r"})), "reference"),
        (external(json!({"paid": true, "due_at": "2030-01-01T00:00:00Z"})), "paid"),
    ] {
        let problem =
            shop.post("orders", mugs("bad", payment.clone())).await.refused(422, "invalid");
        assert_eq!(problem["errors"][0]["field"], format!("payment.{field}"), "{payment}");
        assert!(!problem.to_string().contains("_secret_2"));
    }
    assert_eq!(shop.idle().await["head"], head);
}

#[tokio::test]
async fn only_the_sandbox_lets_a_command_answer_a_challenge() {
    let shop = open(&[]).await;
    shop.send("orders", mugs("1", json!({"token": CHALLENGED, "interactive": true}))).await;
    shop.idle().await;
    let stripe = ["--gateway", "stripe", "--roles", "command-api,query-api"];
    let shop = shop.kill().await.start(&stripe).await;
    shop.post("payments/1/sandbox", json!({"outcome": "authenticate"}))
        .await
        .refused(409, "not_sandbox");
    shop.get("payments/1/action").await.refused(503, "gateway_unavailable");
}

#[tokio::test]
async fn an_order_on_account_is_invoiced_with_its_due_date_and_is_found_once_overdue() {
    let shop = open(&["--time-zone", "Europe/Berlin"]).await;
    shop.send("orders", on_account("late", "2020-01-31T23:30:00Z")).await;
    shop.send("orders", on_account("in-time", "2999-01-01T00:00:00Z")).await;
    shop.send("orders", mugs("paid", json!({}))).await;
    shop.send("orders", external(order("awaited", "mug", 4), false)).await;
    let late = shop.settled("late").await;
    assert_eq!(pick(&late, ["status", "waiting_for"]), json!(["confirmed", "warehouse"]));
    assert_eq!(pick(&late["payment"], ["due", "due_at"]), json!([1_000, "2020-01-31T23:30:00Z"]));
    assert_eq!(shop.read("orders/late/invoice").await["due_on"], "2020-02-01");
    let page = shop.request(Method::GET, "orders/late/invoice").header("accept", "text/html");
    assert!(page.send().await.unwrap().text().await.unwrap().contains("due by 2020-02-01"));
    assert_eq!(ids(&shop, "unpaid=true").await, json!(["awaited", "in-time", "late"]));
    assert_eq!(ids(&shop, "overdue=true").await, json!(["late"]));
    assert_eq!(ids(&shop, "overdue=false&unpaid=false").await, json!(["paid"]));
    assert_eq!(gauge(&shop, "orders_overdue").await, Some(1.0));
    assert!(gauge(&shop, "longest_overdue_seconds").await.unwrap() > 86_400.0);
    assert_eq!(shop.read("reports/summary").await["due"], json!({"GBP": 3_000}));

    shop.send("shipments/late/dispatch", json!({})).await;
    shop.send("shipments/late/deliver", json!({})).await;
    assert_eq!(shop.settled("late").await["waiting_for"], "payment");
    let cash = json!({"amount": 1_000, "reference": "courier 7", "tender": "cash"});
    assert_eq!(shop.send("payments/late/confirm", cash.clone()).await["repeat"], Value::Null);
    assert_eq!(shop.send("payments/late/confirm", cash).await["repeat"], true);
    assert_eq!(
        pick(&shop.settled("late").await, ["status", "waiting_for"]),
        json!(["delivered", null])
    );
    assert_eq!(gauge(&shop, "orders_overdue").await, Some(0.0));

    shop.send("orders/in-time/cancel", json!({})).await;
    let payment = &shop.settled("in-time").await["payment"];
    assert_eq!(pick(payment, ["due", "refund_due", "refunded", "refunds"]), json!([0, 0, 0, []]));
    assert_eq!(shop.read("orders/in-time/invoice").await["credit_notes"][0]["total"], 1_000);
    shop.site.run(&["audit"]).await.success();
}

#[tokio::test]
async fn each_tender_has_its_own_receipts_refunds_and_row_in_the_report() {
    let shop = open(&["--review-over", "GBP:999"]).await;
    let gift = json!({"amount": 300, "tender": "=cartão.presente", "reference": "g-1"});
    shop.send("orders", mugs("split", json!({"prepaid": [gift]}))).await;
    assert_eq!(
        pick(&shop.settled("split").await["payment"], ["paid", "prepaid", "due"]),
        json!([0, 300, 700])
    );
    shop.send("screenings/split/review", json!({"decision": "approve"})).await;
    assert_eq!(shop.until("split", "paid").await["payment"]["receipts"][0], gift);
    shop.send("orders/split/cancel", json!({})).await;
    let refunds = shop.settled("split").await["payment"]["refunds"].take();
    let refunds =
        refunds.as_array().unwrap().iter().map(|it| pick(it, ["tender", "refunded", "owed"]));
    assert_eq!(Value::from_iter(refunds), json!([["card", 700, 0], ["=cartão.presente", 0, 300]]));
    shop.send("payments/split/settle", json!({"amount": 300, "reference": "reloaded"})).await;

    let pix = json!({"payment": {"method": "external", "paid": true, "tender": "pix", "reference": "e2e"}});
    shop.send("orders", with(order("pix", "mug", 1), pix)).await;
    let receipt = json!({"amount": 250, "tender": "pix", "reference": "e2e"});
    assert_eq!(shop.until("pix", "paid").await["payment"]["receipts"], json!([receipt]));
    assert_eq!(shop.send("payments/pix/confirm", receipt).await["repeat"], true);
    shop.send("payments/pix/chargeback", json!({"amount": 100, "reference": "med"})).await;
    shop.idle().await;

    // The test may have run over midnight, so the days are added up.
    let rows = shop.all("reports/payments").await;
    for (tender, expected) in
        [("=cartão.presente", [300, 300, 0]), ("card", [700, 700, 0]), ("pix", [250, 0, 100])]
    {
        let sum = |column| {
            rows.iter()
                .filter(|row| row["tender"] == tender)
                .filter_map(|row| row[column].as_i64())
                .sum::<i64>()
        };
        assert_eq!(["received", "refunded", "charged_back"].map(sum), expected, "{tender}");
    }
    shop.site.run(&["audit"]).await.success();
}
