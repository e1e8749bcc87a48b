//! Every path of the saga. Each story takes a client, so that any arrangement of processes and
//! stores can run them all.

use futures_util::{StreamExt, stream};
use serde_json::json;

use crate::shop::*;

#[tokio::test]
async fn in_one_process() {
    let shop = Shop::start(&[]).await;
    every_path(&shop).await;
    a_flash_sale_sells_exactly_the_stock(&[&shop]).await;
    shop.stop().await;
}

#[tokio::test]
async fn split_into_command_saga_projector_and_query_processes() {
    let site = Site::new();
    let saga_roles = saga_roles();
    let start = async |roles| site.start(&["--roles", roles]).await;
    let (commands, saga, projector, queries) = tokio::join!(
        start("command-api"),
        start(&saga_roles),
        start("projector"),
        start("query-api")
    );
    every_path(&commands.querying(&queries)).await;
    commands.get("status").await.refused(404, "route_not_found");
    for process in [commands, saga, projector, queries] {
        process.read("/healthz").await;
        process.read("/readyz").await;
        process.stop().await;
    }
}

pub async fn every_path(shop: &Api) {
    an_order_is_paid_shipped_and_delivered(shop).await;
    a_declined_order_is_compensated_step_by_step(shop).await;
    two_lines_of_one_sku_are_short_together(shop).await;
    a_cancelled_or_failed_order_is_released_and_refunded(shop).await;
    external_money_is_awaited_and_late_money_is_owed(shop).await;
    cancel_and_dispatch_at_once_never_mix(shop).await;
}

async fn an_order_is_paid_shipped_and_delivered(shop: &Api) {
    shop.receive("happy", 5).await;
    shop.send("orders", with(order("happy", "happy", 2), json!({"shipping_fee": 395}))).await;
    assert_eq!(shop.until("happy", "paid").await["waiting_for"], "warehouse");
    let sent =
        shop.send("shipments/happy/dispatch", json!({"carrier": "Post", "tracking": "T1"})).await;
    assert_eq!(sent["parcel"], 1);
    assert_eq!(shop.until("happy", "shipped").await["waiting_for"], "carrier");
    shop.post("orders/happy/cancel", json!({})).await.refused(409, "too_late_to_cancel");
    shop.post("shipments/happy/dispatch", json!({})).await.refused(409, "nothing_outstanding");
    shop.send("shipments/happy/deliver", json!({})).await;

    let view = shop.settled("happy").await;
    assert_eq!((&view["status"], &view["waiting_for"]), (&json!("delivered"), &json!(null)));
    assert_eq!(
        pick(&view["payment"], ["method", "paid", "refunded", "refund_due", "due", "authorised"]),
        json!(["card", 895, 0, 0, 0, 0])
    );
    assert_eq!(
        (&view["lines"][0]["shipped"], &view["invoice"]["series"]),
        (&json!(2), &json!("INV"))
    );
    assert!(view["parcels"][0]["delivered_at"].is_string());
    assert_eq!(shop.stock("happy").await, (3, 0));
}

async fn a_declined_order_is_compensated_step_by_step(shop: &Api) {
    shop.receive("declined", 5).await;
    shop.send("orders", by_card(order("declined", "declined", 2), DECLINED)).await;
    assert_eq!(shop.settled("declined").await["cancellation"]["reason"], "payment_declined");
    assert_eq!(
        shop.kinds("declined").await.join(" "),
        "OrderCreated StockReserved FraudCleared PaymentRequested PaymentFailed StockReleased OrderCancelled"
    );
    for pair in shop.all("orders/declined/history").await.windows(2) {
        assert_eq!(pair[1]["caused_by"], pair[0]["id"]);
    }
    assert_eq!(shop.stock("declined").await, (5, 0));
}

async fn two_lines_of_one_sku_are_short_together(shop: &Api) {
    shop.receive("short", 3).await;
    let line = json!({"sku": "short", "quantity": 2, "unit_price": 100});
    shop.send("orders", with(order("short", "", 0), json!({"lines": [line, line]}))).await;
    let cancellation = json!({"reason": "out_of_stock", "detail": "short: 4 wanted, 3 available"});
    assert_eq!(shop.settled("short").await["cancellation"], cancellation);
    assert_eq!(shop.stock("short").await, (3, 0));
}

async fn a_cancelled_or_failed_order_is_released_and_refunded(shop: &Api) {
    shop.receive("undone", 5).await;
    for (id, path) in [
        ("requested", "orders/requested/cancel"),
        ("shipment_failed", "shipments/shipment_failed/fail"),
    ] {
        shop.send("orders", order(id, "undone", 2)).await;
        shop.until(id, "paid").await;
        shop.send(path, json!({"reason": "why"})).await;
        let view = shop.settled(id).await;
        assert_eq!(view["cancellation"], json!({"reason": id, "detail": "why"}));
        assert_eq!(
            pick(&view["payment"], ["method", "paid", "refunded", "refund_due", "due"]),
            json!(["card", 500, 500, 0, 0])
        );
        shop.send(path, json!({"reason": "again"})).await;
    }
    assert_eq!(shop.stock("undone").await, (5, 0));
}

async fn external_money_is_awaited_and_late_money_is_owed(shop: &Api) {
    shop.receive("pix", 5).await;
    for id in ["prompt", "late"] {
        shop.send("orders", external(order(id, "pix", 1), false)).await;
        assert_eq!(shop.settled(id).await["waiting_for"], "payment");
        shop.post(&format!("shipments/{id}/dispatch"), json!({})).await.refused(409, "not_paid");
    }
    shop.send("orders/late/cancel", json!({})).await;
    shop.until("late", "cancelled").await;
    for id in ["prompt", "late", "late"] {
        shop.send(&format!("payments/{id}/confirm"), json!({"amount": 250, "reference": "r"}))
            .await;
    }
    shop.until("prompt", "paid").await;
    let late = shop.settled("late").await;
    assert_eq!((&late["status"], &late["waiting_for"]), (&json!("cancelled"), &json!("refund")));
    assert_eq!(
        pick(&late["payment"], ["method", "paid", "refunded", "refund_due", "due"]),
        json!(["external", 250, 0, 250, 0])
    );
    shop.post("shipments/late/dispatch", json!({})).await.refused(409, "nothing_outstanding");
    shop.send("payments/late/settle", json!({"amount": 250, "reference": "back"})).await;
    assert_eq!(shop.settled("late").await["waiting_for"], json!(null));
}

async fn cancel_and_dispatch_at_once_never_mix(shop: &Api) {
    const ORDERS: i64 = 24;
    shop.receive("race", ORDERS).await;
    let race = async |n| {
        let id = format!("race-{n}");
        shop.send("orders", order(&id, "race", 1)).await;
        shop.until(&id, "paid").await;
        let (cancel, dispatch) =
            (format!("orders/{id}/cancel"), format!("shipments/{id}/dispatch"));
        let (_, dispatched) = tokio::join!(shop.post(&cancel, json!({})), async {
            // A head start for some cancellations, so that both endings happen.
            for _ in 0..n % 8 {
                shop.get("status").await;
            }
            shop.post(&dispatch, json!({})).await
        });
        (id, dispatched.status == 202)
    };
    let outcomes: Vec<_> = stream::iter(0..ORDERS).map(race).buffer_unordered(8).collect().await;
    shop.idle().await;
    for (id, left) in &outcomes {
        let view = shop.read(&format!("orders/{id}")).await;
        let (status, refunded) = if *left { ("shipped", 0) } else { ("cancelled", 250) };
        assert_eq!(
            (&view["status"], &view["payment"]["refunded"]),
            (&json!(status), &json!(refunded))
        );
    }
    assert_eq!(
        shop.stock("race").await,
        (outcomes.iter().filter(|(_, left)| !left).count() as i64, 0)
    );
}

/// The orders are spread over all the clients.
pub async fn a_flash_sale_sells_exactly_the_stock(clients: &[&Api]) {
    let shop = clients[0];
    shop.receive("flash", 100).await;
    let place = async |n: usize| {
        clients[n % clients.len()].send("orders", order(&format!("flash-{n}"), "flash", 1)).await;
    };
    stream::iter(0..1_000).for_each_concurrent(200, place).await;
    shop.idle().await;
    assert_eq!(shop.all("orders?sku=flash&status=paid").await.len(), 100);
    let refused = shop.all("orders?sku=flash&status=cancelled").await;
    assert_eq!(
        refused.iter().filter(|order| order["cancellation"]["reason"] == "out_of_stock").count(),
        900
    );
    assert_eq!(shop.stock("flash").await, (100, 100));
}
