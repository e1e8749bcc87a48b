//! Orders that wait: for a reviewer, for money, or behind a dead letter.

use chrono::{TimeDelta, Utc};
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::shop::*;

fn expiring(id: &str, at: chrono::DateTime<Utc>) -> Value {
    with(
        order(id, "A", 1),
        json!({"payment": {"method": "external", "paid": false, "expires_at": at}}),
    )
}

#[tokio::test]
async fn fraud_rules_hold_or_reject_and_the_count_survives_a_restart() {
    let site = Site::new().with(&[
        "--review-over",
        "GBP:500",
        "--review-velocity",
        "1/1h",
        "--blocked-customers",
        "x,y",
    ]);
    let from = |id, customer| with(order(id, "A", 1), json!({"customer_id": customer}));
    let shop = site.start(&[]).await;
    shop.receive("A", 9).await;
    shop.send("orders", from("first", "c")).await;
    shop.until("first", "paid").await;
    let shop = shop.kill().await.start(&[]).await;
    for order in [from("second", "c"), from("blocked", "y"), order("large", "A", 3)] {
        shop.send("orders", order).await;
    }
    assert_eq!(shop.settled("blocked").await["cancellation"]["reason"], "fraud");
    assert_eq!(shop.all("orders?waiting_for=review&stuck_for=0s").await.len(), 2);
    let rules: Vec<_> = shop
        .all("events?type=FraudHeld")
        .await
        .iter()
        .map(|held| held["data"]["rule"].clone())
        .collect();
    assert_eq!(rules, ["velocity", "amount"]);
    assert_eq!(shop.all("streams/customer-c").await.len(), 2);

    shop.send("screenings/second/review", json!({"decision": "approve"})).await;
    shop.send("screenings/large/review", json!({"decision": "reject", "note": "stolen"})).await;
    shop.post("screenings/first/review", json!({"decision": "reject"}))
        .await
        .refused(409, "not_under_review");
    assert_eq!(shop.settled("second").await["status"], "paid");
    assert_eq!(shop.settled("large").await["cancellation"]["reason"], "fraud");
    assert_eq!(shop.stock("A").await, (9, 2));
}

#[tokio::test]
async fn deadlines_that_pass_while_the_shop_is_down_fire_once_even_without_their_index() {
    for forget_index in [false, true] {
        let site = Site::new().with(&[
            "--payment-deadline",
            "2s",
            "--review-deadline",
            "2s",
            "--review-over",
            "GBP:250",
        ]);
        let shop = site.start(&[]).await;
        shop.receive("A", 9).await;
        for order in [
            external(order("unpaid", "A", 1), false),
            order("held", "A", 2),
            expiring("patient", Utc::now() + TimeDelta::days(1)),
        ] {
            shop.send("orders", order).await;
        }
        shop.idle().await;
        shop.kill().await;
        if forget_index {
            site.sql("log.sqlite", "DELETE FROM records WHERE key LIKE 'deadline/%' OR key LIKE 'progress/%-deadlines'");
        }
        let passed = Utc::now() + TimeDelta::seconds(2);
        eventually("the deadlines pass", async || (Utc::now() > passed).then_some(())).await;

        let (shop, _replica) = tokio::join!(site.start(&[]), site.start(&[]));
        assert_eq!(
            shop.until("unpaid", "cancelled").await["cancellation"]["reason"],
            "payment_expired"
        );
        assert_eq!(shop.until("held", "cancelled").await["cancellation"]["reason"], "fraud");
        assert_eq!(shop.settled("patient").await["waiting_for"], "payment");
        for kind in ["PaymentFailed", "FraudRejected"] {
            let fired = shop.all(&format!("events?type={kind}")).await;
            assert!(fired.len() == 1 && fired[0]["caused_by"].is_string(), "{fired:?}");
        }
    }
}

#[tokio::test]
async fn a_confirmation_that_races_the_deadline_has_one_outcome() {
    let shop = Shop::start(&[]).await;
    shop.receive("A", 40).await;
    let deadline = Utc::now() + TimeDelta::seconds(2);
    let race = async |n: i64| {
        let id = format!("o{n}");
        shop.send("orders", expiring(&id, deadline)).await;
        let pay_at = deadline + TimeDelta::milliseconds(20 * (n - 10));
        eventually("it is time to pay", async || (Utc::now() >= pay_at).then_some(())).await;
        shop.send(&format!("payments/{id}/confirm"), json!({"amount": 250, "reference": "r"}))
            .await;
    };
    join_all((0..40).map(race)).await;
    shop.idle().await;
    let (paid, owed) = (
        shop.all("orders?status=paid").await,
        shop.all("orders?waiting_for=refund&stuck_for=0s").await,
    );
    assert_eq!(paid.len() + owed.len(), 40);
    assert!(paid.iter().all(|order| order["payment"]["refund_due"] == 0));
    assert!(
        owed.iter()
            .all(|order| order["status"] == "cancelled" && order["payment"]["refund_due"] == 250)
    );
    assert_eq!(shop.stock("A").await, (40, paid.len() as i64));
}

#[tokio::test]
async fn an_unreadable_event_parks_its_order_stops_the_projector_and_can_be_retried() {
    let site = Site::new();
    let shop = site.start(&["--roles", "command-api,inventory,query-api"]).await;
    shop.receive("A", 9).await;
    for id in ["bad", "good"] {
        shop.send("orders", order(id, "A", 1)).await;
    }
    shop.send("orders/bad/cancel", json!({})).await;
    eventually("both are reserved", async || {
        (shop.all("events?type=StockReserved").await.len() == 2).then_some(())
    })
    .await;
    shop.stop().await;
    let set_version = |version| {
        site.tamper(move |event| {
            if event.kind == "CancellationRequested" {
                event.schema_version = version;
            }
        })
    };
    set_version(2).await;

    let shop = site.start(&[]).await;
    let letter = eventually("shipping parks the order", async || {
        shop.all("dead-letters?service=shipping").await.pop()
    })
    .await;
    assert_eq!(
        (&letter["order_id"], &letter["event"]["type"]),
        (&json!("bad"), &json!("CancellationRequested"))
    );
    assert!(letter["error"].as_str().unwrap().contains("newer release"));
    eventually("the other order is paid", async || {
        shop.kinds("good").await.contains(&"OrderPaid".into()).then_some(())
    })
    .await;
    shop.get("orders/bad/history").await.refused(500, "unreadable_event");
    eventually("the projector says why it stopped", async || {
        let status = shop.cli(&["status"]).await.success();
        status
            .lines()
            .any(|row| row.starts_with("projector") && row.contains("newer release"))
            .then_some(())
    })
    .await;
    shop.cli(&["replay"]).await.failed_with("newer release");
    let id = letter["id"].as_str().unwrap();
    assert!(shop.cli(&["dead-letters"]).await.success().contains(id));
    shop.cli(&["dead-letters", "discard", id]).await.failed_with("cannot finish without");

    set_version(1).await;
    shop.cli(&["dead-letters", "retry", id]).await.success();
    shop.idle().await;
    shop.cli(&["dead-letters", "retry"]).await.success();
    let view = shop.settled("bad").await;
    assert_eq!(
        (&view["status"], &view["payment"]["refunded"]),
        (&json!("cancelled"), &view["payment"]["paid"])
    );
    assert!(shop.all("dead-letters").await.is_empty());
    assert_eq!(shop.stock("A").await, (9, 1));
}
