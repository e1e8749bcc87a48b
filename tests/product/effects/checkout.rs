//! Challenges, further cards, holds and the storefront's own intents, against Stripe's protocol.

use serde_json::json;

use super::*;
use crate::doubles::Fault::*;

on_sqlite![
    a_challenge_is_polled_across_a_restart_and_its_secret_is_never_kept,
    a_failed_challenge_is_cancelled_before_the_buyer_is_asked_for_another_card,
    a_challenge_that_is_answered_at_the_last_moment_has_one_outcome,
    a_challenge_that_nobody_answers_is_cancelled_at_the_deadline,
    a_saved_card_names_its_customer,
    a_hold_is_captured_at_dispatch_or_before_it_lapses_and_voided_by_a_cancellation,
    a_hold_that_has_lapsed_leaves_the_money_due_in_plain_sight,
    the_storefronts_intent_is_checked_and_pays_for_one_order,
    an_intent_that_is_paid_later_or_for_nothing_is_followed_to_its_end,
    money_that_goes_back_while_an_intent_is_being_adopted_is_recorded,
    a_refund_in_the_dashboard_that_fails_while_it_is_being_recorded_is_owed,
];

on_kafka![
    a_challenge_is_polled_across_a_restart_and_its_secret_is_never_kept,
    a_challenge_that_is_answered_at_the_last_moment_has_one_outcome,
    the_storefronts_intent_is_checked_and_pays_for_one_order,
];

impl Live {
    /// Places an order whose card is challenged, and returns the id of its PaymentIntent.
    pub(super) async fn challenge(&self, id: &str, payment: Value) -> String {
        let payment = with(json!({"token": CHALLENGED, "interactive": true}), payment);
        self.send("orders", paid_with(id, payment)).await;
        let order = self.read(&format!("orders/{id}?until=paid&or_buyer=true&timeout=60")).await;
        assert_eq!(
            (&order["waiting_for"], &order["payment"]["challenged"]),
            (&json!("buyer"), &json!(true))
        );
        let action = self.read(&format!("payments/{id}/action")).await;
        action["client_secret"].as_str().unwrap().split("_secret_").next().unwrap().into()
    }

    async fn hold(&self, id: &str) -> Value {
        self.send("orders", paid_with(id, json!({"capture": "on_dispatch"}))).await;
        self.until(id, "confirmed").await
    }
}

fn by_intent(id: &str, intent: &str) -> Value {
    paid_with(id, json!({"token": null, "intent": intent}))
}

pub async fn a_challenge_is_polled_across_a_restart_and_its_secret_is_never_kept(live: &mut Live) {
    live.outside.gateway.books().faults.push_back(LoseReply);
    let intent = live.challenge("polled", json!({"return_url": "https://shop.example/back"})).await;
    let action = live.get("payments/polled/action").await;
    assert_eq!(action.headers["cache-control"], "no-store");
    assert_eq!(action.body["redirect_url"], "https://bank.example/?https://shop.example/back");
    let status = live.idle().await;
    assert!(
        status["subscribers"].as_array().unwrap().iter().all(|it| it["retrying"] == 0),
        "{status}"
    );

    let mut logged = live.stop().await;
    live.start().await;
    live.outside.gateway.books().authenticate(&intent, true);
    live.until("polled", "paid").await;
    live.get("payments/polled/action").await.refused(409, "no_challenge");
    live.ends_well().await;
    logged += &live.stop().await;
    let export = live.site.scratch().join("export.jsonl");
    live.site.run(&["export", export.to_str().unwrap()]).await.success();
    let stored = std::fs::read_to_string(export).unwrap();
    assert!(stored.contains(&intent) && !(stored + &logged).contains("_secret_"));
}

async fn a_failed_challenge_is_cancelled_before_the_buyer_is_asked_for_another_card(
    live: &mut Live,
) {
    let books = || live.outside.gateway.books();
    let intent = live.challenge("again", json!({})).await;
    books().authenticate(&intent, false);
    let failed = async || {
        live.read("orders/again").await["payment"]["last_error"].as_str().map(String::from)
    };
    assert_eq!(
        eventually("the poll finds it", failed).await,
        "payment_intent_authentication_failure"
    );
    assert_eq!(books().intent(&intent)["status"], "canceled");

    live.send("payments/again/retry", json!({"token": DECLINED})).await;
    let order = live.settled("again").await;
    assert_eq!(pick(&order["payment"], ["last_error", "attempts"]), json!(["card_declined", 2]));
    assert_eq!((&order["waiting_for"], live.stock(SKU).await.1), (&json!("buyer"), 4));
    live.send("payments/again/retry", json!({"token": APPROVED})).await;
    assert_eq!(live.until("again", "paid").await["payment"]["last_error"], Value::Null);
    live.ends_well().await;
    assert_eq!(books().totals(), (1_000, 0));
    assert!(!json!(live.all("events").await).to_string().contains("pm_"));
}

pub async fn a_challenge_that_is_answered_at_the_last_moment_has_one_outcome(live: &mut Live) {
    let books = || live.outside.gateway.books();
    books().buyer_wins_races = true;
    live.challenge("replaced", json!({})).await;
    live.replica(1).send("payments/replaced/retry", json!({"token": APPROVED})).await;
    live.challenge("cancelled", json!({})).await;
    live.send("orders/cancelled/cancel", json!({})).await;
    let late =
        json!({"token": CHALLENGED, "interactive": true, "expires_at": "2020-01-01T00:00:00Z"});
    live.send("orders", paid_with("expired", late)).await;
    live.until("expired", "paid").await;
    live.ends_well().await;
    for (id, status, refunded) in
        [("replaced", "paid", 0), ("cancelled", "cancelled", 1_000), ("expired", "paid", 0)]
    {
        let order = live.read(&format!("orders/{id}")).await;
        assert_eq!(
            (&order["status"], &order["payment"]["refunded"]),
            (&json!(status), &json!(refunded)),
            "{id}"
        );
        assert_eq!(books().charges(id), [1_000], "{id}");
    }
    assert_eq!(books().intents.len(), 3, "the second card was never tried");
}

async fn a_challenge_that_nobody_answers_is_cancelled_at_the_deadline(live: &mut Live) {
    let late =
        json!({"token": CHALLENGED, "interactive": true, "expires_at": "2020-01-01T00:00:00Z"});
    live.send("orders", paid_with("left", late)).await;
    assert_eq!(live.until("left", "cancelled").await["cancellation"]["reason"], "payment_expired");
    assert_eq!(live.outside.gateway.books().intents[0]["status"], "canceled");
    live.ends_well().await;
}

async fn a_saved_card_names_its_customer(live: &mut Live) {
    for (id, interactive) in [("absent", false), ("present", true)] {
        live.send(
            "orders",
            paid_with(id, json!({"customer": "cus_7", "interactive": interactive})),
        )
        .await;
        live.until(id, "paid").await;
    }
    let sent = live.outside.gateway.books().intents.clone();
    let sent = Vec::from_iter(sent.iter().map(|intent| pick(intent, ["customer", "off_session"])));
    assert_eq!(sent, [json!(["cus_7", "true"]), json!(["cus_7", null])]);
    assert!(!json!(live.all("events").await).to_string().contains("cus_7"));
}

async fn a_hold_is_captured_at_dispatch_or_before_it_lapses_and_voided_by_a_cancellation(
    live: &mut Live,
) {
    let books = || live.outside.gateway.books();
    let money = |order: &Value| pick(&order["payment"], ["authorised", "paid", "due", "refunded"]);
    let held = live.hold("sent").await;
    assert_eq!(
        (money(&held), &held["waiting_for"]),
        (json!([1_000, 0, 0, 0]), &json!("warehouse"))
    );
    live.idle().await;
    live.get("orders/sent/invoice").await.is(404);
    live.send("shipments/sent/dispatch", units(1, 1)).await;
    assert_eq!(money(&live.settled("sent").await), json!([0, 1_000, 0, 0]));
    assert_eq!(live.read("orders/sent/invoice").await["due_on"], Value::Null);
    let subjects = live.outside.mailbox.subjects_to(&email("sent"));
    assert_eq!(
        subjects[1..],
        ["Order sent is confirmed", "Order sent is on its way", "Order sent is paid"]
    );

    live.hold("voided").await;
    live.send("orders/voided/cancel", json!({})).await;
    assert_eq!(money(&live.settled("voided").await), json!([0, 0, 0, 0]));
    assert_eq!(books().intents[1]["status"], "canceled");

    books().holds_last = Some(86_401);
    live.send("orders", paid_with("slow", json!({"capture": "on_dispatch"}))).await;
    assert_eq!(live.until("slow", "paid").await["waiting_for"], "warehouse");
    live.ends_well().await;
    assert_eq!(books().totals(), (2_000, 0));
}

async fn a_hold_that_has_lapsed_leaves_the_money_due_in_plain_sight(live: &mut Live) {
    let books = || live.outside.gateway.books();
    let lapse = |id: &str| {
        let mut books = books();
        let intent = books.intent(id);
        (intent["status"], intent["cancellation_reason"]) = (json!("canceled"), json!("automatic"));
        intent.clone()
    };
    let money = |order: &Value| pick(&order["payment"], ["authorised", "due", "last_error"]);
    live.hold("gone").await;
    lapse("pi_0");
    live.send("shipments/gone/dispatch", json!({})).await;
    let gone = live.settled("gone").await;
    assert_eq!(
        (money(&gone), &gone["status"]),
        (json!([0, 1_000, "hold_expired"]), &json!("shipped"))
    );
    assert_eq!(live.all("orders?overdue=true").await[0]["id"], "gone");
    assert!(live.read("orders/gone/invoice").await["due_on"].is_string());
    assert!(
        live.outside
            .mailbox
            .subjects_to(&email("gone"))
            .contains(&"Order gone needs another payment".into())
    );

    live.hold("kept").await;
    live.webhook("payment_intent.canceled", &lapse("pi_1")).await;
    assert_eq!(live.settled("kept").await["waiting_for"], "payment");
    live.post("shipments/kept/dispatch", json!({})).await.refused(409, "not_paid");
    for id in ["gone", "kept"] {
        live.send(&format!("payments/{id}/retry"), json!({"token": APPROVED})).await;
    }
    assert_eq!(live.settled("kept").await["waiting_for"], "warehouse");
    assert_eq!(live.all("orders?unpaid=true").await, [] as [Value; 0]);
    live.ends_well().await;
    assert_eq!(books().totals(), (2_000, 0));
}

pub async fn the_storefronts_intent_is_checked_and_pays_for_one_order(live: &mut Live) {
    let books = || live.outside.gateway.books();
    let shared = Vec::from_iter((0..10).map(|_| books().add_intent("succeeded", 1_000)));
    let twins = shared
        .iter()
        .flat_map(|intent| ["a", "b"].map(|twin| by_intent(&format!("{intent}{twin}"), intent)));
    live.send_all(twins.map(|order| ("orders".into(), order))).await;
    live.idle().await;
    for intent in &shared {
        let (a, b) = (
            live.read(&format!("orders/{intent}a")).await,
            live.read(&format!("orders/{intent}b")).await,
        );
        let (won, lost) = if a["status"] == "paid" { (a, b) } else { (b, a) };
        assert_eq!(
            won["payment"]["receipts"],
            json!([{"amount": 1_000, "tender": "card", "reference": intent}])
        );
        assert_eq!(
            (&lost["cancellation"]["detail"], &lost["payment"]["paid"]),
            (&json!("intent_already_used"), &json!(0))
        );
    }

    let [small, euros, refunded] =
        [999, 1_000, 1_000].map(|amount| books().add_intent("succeeded", amount));
    books().intent(&euros)["currency"] = "eur".into();
    books().refund_in_dashboard(&refunded, 1);
    live.send("orders", purchase("ours")).await;
    let ours = live.until("ours", "paid").await["payment"]["receipts"][0]["reference"].take();
    for (intent, detail) in [
        (&*small, "intent_mismatch"),
        (&euros, "intent_mismatch"),
        (&refunded, "intent_refunded"),
        (ours.as_str().unwrap(), "intent_already_used"),
        ("pi_of_nobody", "resource_missing"),
    ] {
        live.send("orders", by_intent(intent, intent)).await;
        assert_eq!(live.until(intent, "cancelled").await["cancellation"]["detail"], detail);
    }
    live.ends_well().await;
    assert_eq!(books().refunds.len(), 1, "an intent that is refused is left alone");
}

async fn an_intent_that_is_paid_later_or_for_nothing_is_followed_to_its_end(live: &mut Live) {
    let books = || live.outside.gateway.books();
    let [voucher, held, paid, open] =
        ["requires_action", "requires_capture", "succeeded", "requires_action"]
            .map(|status| books().add_intent(status, 1_000));
    live.send("orders", by_intent("voucher", &voucher)).await;
    assert_eq!(live.settled("voucher").await["waiting_for"], "buyer");
    books().authenticate(&voucher, true);
    live.until("voucher", "paid").await;
    live.send("orders", by_intent("held", &held)).await;
    live.until("held", "paid").await;

    let unstocked = json!({"lines": [{"sku": "none", "quantity": 1, "unit_price": 1_000}]});
    for (id, intent) in [("short", &paid), ("unpaid", &open)] {
        live.send("orders", with(by_intent(id, intent), unstocked.clone())).await;
    }
    assert_eq!(live.settled("short").await["payment"]["refunded"], 1_000);
    live.ends_well().await;
    assert_eq!(books().intent(&open)["status"], "canceled");
    assert_eq!(books().totals(), (3_000, 1_000));
}

async fn money_that_goes_back_while_an_intent_is_being_adopted_is_recorded(live: &mut Live) {
    let books = || live.outside.gateway.books();
    for status in ["requires_action", "requires_capture", "succeeded"] {
        let (intent, (delay, receiver)) =
            (books().add_intent(status, 1_000), std::sync::mpsc::channel());
        books().delays_intent = Some(receiver);
        live.send("orders", by_intent(status, &intent)).await;
        until_true("the intent has been read", || books().delays_intent.is_none()).await;

        books().intent(&intent)["status"] = "succeeded".into();
        let refund = books().refund_in_dashboard(&intent, 200);
        let dispute = books().dispute(&intent, 300);
        let webhooks = [("refund.created", refund), ("charge.dispute.created", dispute)];
        for (kind, object) in &webhooks {
            live.post_signed(kind, object, 0).await.refused(503, "gateway_unavailable");
        }
        drop(delay);
        live.until(status, "paid").await;
        for (kind, object) in &webhooks {
            live.webhook(kind, object).await;
        }
        let payment = live.settled(status).await["payment"].take();
        assert_eq!(pick(&payment, ["refunded", "charged_back"]), json!([200, 300]), "{status}");
    }
    live.ends_well().await;
}

async fn a_refund_in_the_dashboard_that_fails_while_it_is_being_recorded_is_owed(live: &mut Live) {
    let books = || live.outside.gateway.books();
    live.send("orders", purchase("refused")).await;
    live.until("refused", "paid").await;
    books().faults.push_back(Refuse("amount_too_large"));
    let first = live.delay_next_look();
    live.send("payments/refused/refund", json!({"amount": 200})).await;
    live.looking("the refusal is recorded with a look").await;
    let second = live.delay_next_look();
    drop(first);
    live.looking("another follows it").await;
    books().refund_in_dashboard("pi_0", 200);
    let third = live.delay_next_look();
    drop(second);

    // No webhook is sent, since one that came before the refund was recorded would change nothing.
    live.looking("the payout leads to a third").await;
    assert!(live.kinds("refused").await.contains(&"PaymentRefunded".into()));
    books().refunds[0]["status"] = "failed".into();
    drop(third);
    let payment = live.settled("refused").await["payment"].take();
    assert_eq!(pick(&payment, ["refunded", "refund_due"]), json!([0, 200]));
    live.send("payments/refused/settle", json!({"amount": 200, "reference": "transfer"})).await;
    live.ends_well().await;
}
