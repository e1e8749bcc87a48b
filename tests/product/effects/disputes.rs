//! Stripe's webhooks, and the money that goes back without the shop's asking.

use serde_json::json;

use super::*;
use crate::doubles::Fault::*;

on_sqlite![
    a_webhook_is_only_a_prompt_to_look,
    a_dispute_is_counted_once_and_undone_when_it_is_won,
    refunds_in_the_dashboard_and_refunds_that_fail_later_are_followed,
    a_refund_that_is_refused_because_the_buyer_has_the_money_is_not_owed,
];

on_kafka![a_dispute_is_counted_once_and_undone_when_it_is_won];

fn money(order: &Value) -> Value {
    pick(&order["payment"], ["refunded", "refund_due", "charged_back"])
}

async fn a_webhook_is_only_a_prompt_to_look(live: &mut Live) {
    let books = || live.outside.gateway.books();
    let id = live.challenge("told", json!({})).await;
    let (head, intent) = (live.idle().await["head"].take(), books().intent(&id).clone());
    let claim = with(intent.clone(), json!({"status": "succeeded"}));
    live.post_signed("payment_intent.succeeded", &claim, 301).await.refused(400, "bad_signature");
    live.post("gateway/stripe", json!({"type": "ping"})).await.refused(400, "bad_signature");
    live.webhook("payment_intent.succeeded", &claim).await;

    // Another shop on the account has an order of the same id, and another program has a payment.
    let foreign = books().add_intent("succeeded", 1_000);
    books().intent(&foreign)["metadata"] = json!({"order_id": "told", "ciranda_key": "theirs"});
    let (theirs, dispute) = (books().intent(&foreign).clone(), json!({"payment_intent": foreign}));
    live.webhook("payment_intent.succeeded", &theirs).await;
    live.webhook("charge.dispute.created", &dispute).await;
    live.webhook("refund.created", &json!({"payment_intent": "pi_of_nobody"})).await;
    live.webhook("refund.created", &json!({"payment_intent": "pi_/../refunds"})).await;
    live.webhook("customer.created", &json!({"id": "cus_1"})).await;
    assert_eq!(live.idle().await["head"], head);

    books().hides_outcomes = true;
    live.post_signed("payment_intent.succeeded", &intent, 0)
        .await
        .refused(503, "gateway_unavailable");
    books().authenticate(&id, true);
    books().hides_outcomes = false;
    live.webhook("payment_intent.requires_action", &intent).await;
    assert!(
        live.kinds("told").await.contains(&"PaymentSucceeded".into()),
        "it was durable before the 200"
    );
    live.ends_well().await;
}

pub async fn a_dispute_is_counted_once_and_undone_when_it_is_won(live: &mut Live) {
    let books = || live.outside.gateway.books();
    live.send("orders", purchase("contested")).await;
    live.until("contested", "paid").await;
    let dispute = books().dispute("pi_0", 1_050);
    books().disputes[0]["status"] = "warning_needs_response".into();
    live.webhook("charge.dispute.created", &dispute).await;
    assert_eq!(
        money(&live.settled("contested").await),
        json!([0, 0, 0]),
        "an inquiry takes nothing"
    );

    books().disputes[0]["status"] = "needs_response".into();
    join_all((0..4).map(|_| live.webhook("charge.dispute.funds_withdrawn", &dispute))).await;
    let by_hand = json!({"amount": 1_000, "reference": "du_0"});
    assert_eq!(live.send("payments/contested/chargeback", by_hand).await["repeat"], true);
    live.send("orders/contested/cancel", json!({})).await;
    assert_eq!(money(&live.settled("contested").await), json!([0, 0, 1_000]));
    assert_eq!(live.all("reports/payments").await[0]["charged_back"], 1_000);
    assert_eq!(live.read("orders/contested/invoice").await["credit_notes"], json!([]));

    books().disputes[0]["status"] = "won".into();
    live.webhook("charge.dispute.created", &dispute).await;
    assert_eq!(money(&live.settled("contested").await), json!([0, 1_000, 0]));
    live.ends_well().await;
    assert_eq!(books().calls, 1, "no refund was asked for");
}

async fn refunds_in_the_dashboard_and_refunds_that_fail_later_are_followed(live: &mut Live) {
    let books = || live.outside.gateway.books();
    live.send("orders", purchase("back")).await;
    live.until("back", "paid").await;
    live.send("payments/back/refund", json!({"amount": 300})).await;
    live.idle().await;
    let unasked = books().refund_in_dashboard("pi_0", 200);
    for kind in ["refund.created", "charge.refunded"] {
        live.webhook(kind, &unasked).await;
    }
    assert_eq!(money(&live.settled("back").await), json!([500, 0, 0]));

    let failure = json!({"status": "failed", "failure_reason": "lost_or_stolen_card"});
    let failed = with(books().refunds[0].clone(), failure);
    books().refunds[0] = failed.clone();
    live.webhook("refund.failed", &failed).await;
    let order = live.settled("back").await;
    assert_eq!(
        (money(&order), &order["payment"]["refunds"][0]["error"]),
        (json!([200, 300, 0]), &json!("lost_or_stolen_card"))
    );

    let again = books().refund_in_dashboard("pi_0", 300);
    live.webhook("refund.created", &again).await;
    assert_eq!(money(&live.settled("back").await), json!([500, 0, 0]));
    let invoice = live.read("orders/back/invoice").await;
    assert_eq!(
        invoice["credit_notes"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| &it["total"])
            .collect::<Vec<_>>(),
        [300, 200]
    );
    live.ends_well().await;
}

async fn a_refund_that_is_refused_because_the_buyer_has_the_money_is_not_owed(live: &mut Live) {
    let books = || live.outside.gateway.books();
    for (id, code, disputed, refunded, expected) in [
        ("disputed", "charge_disputed", 1_000, 0, json!([0, 0, 1_000])),
        ("partly-disputed", "charge_disputed", 400, 0, json!([0, 600, 400])),
        ("unexplained", "charge_disputed", 0, 0, json!([0, 0, 0])),
        ("refunded", "charge_already_refunded", 0, 1_000, json!([1_000, 0, 0])),
        ("partly-refunded", "amount_too_large", 0, 700, json!([700, 300, 0])),
    ] {
        live.send("orders", purchase(id)).await;
        let intent = live.until(id, "paid").await["payment"]["receipts"][0]["reference"].take();
        if disputed > 0 {
            books().dispute(intent.as_str().unwrap(), disputed);
        }
        if refunded > 0 {
            books().refund_in_dashboard(intent.as_str().unwrap(), refunded);
        }
        books().denies_disputes = id == "unexplained";
        books().faults.push_back(Refuse(code));
        live.send(&format!("orders/{id}/cancel"), json!({})).await;
        let order = live.settled(id).await;
        assert_eq!(
            (money(&order), &order["payment"]["refunds"][0]["error"]),
            (expected, &json!(code)),
            "{id}"
        );
    }

    live.send("orders", purchase("pending")).await;
    let intent = live.until("pending", "paid").await["payment"]["receipts"][0]["reference"].take();
    books().refund_in_dashboard(intent.as_str().unwrap(), 300);
    books().refunds.last_mut().unwrap()["status"] = "pending".into();
    books().faults.push_back(Refuse("amount_too_large"));
    live.send("orders/pending/cancel", json!({})).await;
    trouble(live, "payment-gateway", "pending").await;
    live.post("payments/pending/settle", json!({"amount": 1_000, "reference": "early"}))
        .await
        .is(409);
    books().conclude("succeeded");
    assert_eq!(money(&live.settled("pending").await), json!([300, 700, 0]));

    let settlement = json!({"amount": 1, "reference": "twice"});
    live.post("payments/unexplained/settle", settlement)
        .await
        .refused(409, "settlement_exceeds_owed");
    live.ends_well().await;
}
