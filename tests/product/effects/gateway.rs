//! Whatever the gateway does, money moves once, and no order is wrongly declined.

use serde_json::json;

use super::*;
use crate::doubles::Fault::*;

on_sqlite![
    a_lost_reply_a_restart_and_a_forgotten_key_move_money_once,
    each_fault_moves_money_once_whether_or_not_keys_are_kept,
    a_500_that_did_nothing_waits_for_its_key_to_lapse_while_others_pass,
    a_decline_names_its_code_and_never_the_token,
    a_wrong_api_key_is_an_outage,
    an_error_that_is_not_known_to_be_about_the_payment_declines_nothing,
    an_order_cancelled_while_payment_was_stopped_is_not_charged,
    an_order_cancelled_while_the_gateway_was_down_is_not_charged,
    a_look_up_reads_back_only_to_a_charge_that_the_log_had_recorded_before,
    calls_are_paced_to_the_gateways_rate_limit,
    a_charge_that_succeeds_after_a_cancellation_is_refunded,
    a_refused_refund_stays_owed_until_it_is_settled,
    of_two_refunds_of_most_of_the_money_one_reaches_the_gateway,
    a_line_refunded_a_unit_at_a_time_sums_to_its_total,
    amounts_reach_the_gateway_in_its_own_units,
];

on_kafka![
    a_lost_reply_a_restart_and_a_forgotten_key_move_money_once,
    of_two_refunds_of_most_of_the_money_one_reaches_the_gateway,
];

pub async fn a_lost_reply_a_restart_and_a_forgotten_key_move_money_once(live: &mut Live) {
    let refund = ("payments/lost/refund", json!({"amount": 300}));
    for (calls, (path, body)) in (1..).zip([("orders", purchase("lost")), refund]) {
        {
            let mut books = live.outside.gateway.books();
            (books.forgets_keys, books.hides_outcomes) = (true, true);
            books.faults.push_back(LoseReply);
        }
        live.send(path, body).await;
        until_true("the gateway has acted", || live.outside.gateway.books().calls == calls).await;
        live.kill().await;
        {
            let mut books = live.outside.gateway.books();
            books.hides_outcomes = false;
            // The charge is no longer on the list's first page.
            (0..250).for_each(|_| books.add_unrelated_payment(chrono::Utc::now().timestamp()));
        }
        live.start().await;
        assert_eq!(live.settled("lost").await["status"], "paid");
    }
    assert_eq!(live.settled("lost").await["payment"]["refunded"], 300);
    live.ends_well().await;
    let books = live.outside.gateway.books();
    assert_eq!((books.charges("lost"), books.refunded("lost")), (vec![1_000], vec![300]));
}

pub async fn each_fault_moves_money_once_whether_or_not_keys_are_kept(live: &mut Live) {
    let books = || live.outside.gateway.books();
    for (forgets_keys, fault) in [
        (false, LoseReply),
        (true, LoseReply),
        (false, FailAfterActing),
        (true, FailAfterActing),
        (false, FailHalfWay),
        (true, FailBeforeActing),
        (false, RateLimit),
    ] {
        let id = format!("{fault:?}-{forgets_keys}");
        books().forgets_keys = forgets_keys;
        books().faults.extend([fault]);
        live.send("orders", purchase(&id)).await;
        live.until(&id, "paid").await;
        books().faults.extend([fault]);
        live.send(&format!("payments/{id}/refund"), json!({"amount": 300})).await;
        assert_eq!(live.settled(&id).await["payment"]["refunded"], 300, "{id}");
        let books = books();
        assert!(books.faults.is_empty());
        assert_eq!((books.charges(&id), books.refunded(&id)), (vec![1_000], vec![300]), "{id}");
    }
    live.ends_well().await;
}

async fn a_500_that_did_nothing_waits_for_its_key_to_lapse_while_others_pass(live: &mut Live) {
    let books = || live.outside.gateway.books();
    // More than the calls allowed at once.
    books().faults.extend([FailBeforeActing; 130]);
    let stuck = live.place("stuck", 130).await;
    until_true("each has failed", || books().faults.is_empty()).await;
    trouble(live, "payment-gateway", "500").await;
    live.send("orders", purchase("passing")).await;
    live.until("passing", "paid").await;
    assert_eq!(live.all("orders?waiting_for=payment").await.len(), stuck.len());
    assert_eq!(books().totals(), (1_000, 0));

    books().forgets_keys = true;
    live.ends_well().await;
    assert!(stuck.iter().all(|id| books().charges(id) == [1_000]));
}

async fn a_decline_names_its_code_and_never_the_token(live: &mut Live) {
    let books = || live.outside.gateway.books();
    for (id, token, fault, detail) in [
        ("declined", DECLINED, None, "card_declined"),
        ("declined-unheard", DECLINED, Some(LoseReply), "card_declined"),
        ("challenged", "pm_card_authenticationRequired", None, "authentication_required"),
        ("unknown", "pm_of_nobody", None, "resource_missing"),
    ] {
        books().faults.extend(fault);
        live.send("orders", by_card(purchase(id), token)).await;
        let cancellation = &live.until(id, "cancelled").await["cancellation"];
        assert_eq!(*cancellation, json!({"reason": "payment_declined", "detail": detail}));
    }
    assert_eq!(books().intents[2]["status"], "canceled", "the challenge can no longer be met");
    assert_eq!(books().totals(), (0, 0));
    assert!(!json!(live.all("events").await).to_string().contains("pm_"));
}

async fn an_error_that_is_not_known_to_be_about_the_payment_declines_nothing(live: &mut Live) {
    for (n, code) in
        [Some("platform_account_required"), Some("new_code"), None].into_iter().enumerate()
    {
        live.outside.gateway.books().faults.push_back(TurnAway(code));
        live.send("orders", purchase(&format!("o{n}"))).await;
        assert_eq!(live.settled(&format!("o{n}")).await["status"], "paid", "{code:?}");
    }
}

async fn an_order_cancelled_while_payment_was_stopped_is_not_charged(live: &mut Live) {
    live.stop().await;
    live.start_with(&["--roles", "command-api,query-api,projector,order,inventory,fraud,shipping"])
        .await;
    for id in ["cancelled", "erased"] {
        live.send("orders", purchase(id)).await;
        let is_cleared =
            async || live.kinds(id).await.contains(&"FraudCleared".into()).then_some(());
        eventually("it is cleared", is_cleared).await;
        live.send(&format!("orders/{id}/cancel"), json!({})).await;
        live.until(id, "cancelled").await;
    }
    live.send("orders/erased/contact/erase", json!({})).await;
    live.stop().await;
    live.start().await;
    live.ends_well().await;
    assert_eq!(live.outside.gateway.books().calls, 0);
    let order = live.read("orders/cancelled").await;
    assert_eq!(
        (&order["cancellation"]["reason"], &order["waiting_for"]),
        (&json!("requested"), &json!(null))
    );
}

async fn an_order_cancelled_while_the_gateway_was_down_is_not_charged(live: &mut Live) {
    let books = || live.outside.gateway.books();
    books().hides_outcomes = true;
    books().faults.push_back(FailHalfWay);
    live.send("orders", purchase("half-way")).await;
    until_true("the gateway has begun", || books().calls == 1).await;
    live.outside.gateway.listener.set_up(false);
    live.send("orders", purchase("unsent")).await;
    for id in ["half-way", "unsent"] {
        let is_asked =
            async || live.kinds(id).await.contains(&"PaymentRequested".into()).then_some(());
        eventually("its charge is asked for", is_asked).await;
        live.send(&format!("orders/{id}/cancel"), json!({})).await;
        live.until(id, "cancelled").await;
    }
    books().hides_outcomes = false;
    live.outside.gateway.listener.set_up(true);
    live.ends_well().await;
    let books = books();
    assert_eq!(
        (books.calls, books.totals(), &books.intents[0]["status"]),
        (1, (0, 0), &json!("canceled"))
    );
}

async fn a_look_up_reads_back_only_to_a_charge_that_the_log_had_recorded_before(live: &mut Live) {
    let books = || live.outside.gateway.books();
    (0..2_000).for_each(|_| books().add_unrelated_payment(1_000_000_000));
    live.place("earlier", 1).await;
    live.idle().await;
    books().faults.push_back(FailBeforeActing);
    books().forgets_keys = true;
    live.send("orders", purchase("asked-about")).await;
    assert_eq!(live.settled("asked-about").await["status"], "paid");
    assert!((1..=3).contains(&books().pages_read), "of 21 pages");
}

async fn calls_are_paced_to_the_gateways_rate_limit(live: &mut Live) {
    live.stop().await;
    live.start_with(&["--roles", "command-api"]).await;
    live.place("rush", 151).await;
    let began = std::time::Instant::now();
    live.restart_without("CIRANDA_STRIPE_RATE").await;
    live.idle().await;
    // A slow machine can only make calls later, so this does not depend on its speed.
    for (n, arrival) in (0..).zip(&live.outside.gateway.books().arrivals) {
        assert!(
            *arrival - began >= std::time::Duration::from_millis(40 * n).mul_f64(0.95),
            "call {n}"
        );
    }
}

async fn a_wrong_api_key_is_an_outage(live: &mut Live) {
    live.stop().await;
    live.start_with(&["--stripe-key", "sk_test_mistyped"]).await;
    live.send("orders", purchase("patient")).await;
    let trouble = trouble(live, "payment-gateway", "CIRANDA_STRIPE_KEY").await;
    assert!(!(trouble + &live.stop().await).contains("mistyped"));
    live.start().await;
    live.until("patient", "paid").await;
    live.ends_well().await;
}

pub async fn a_charge_that_succeeds_after_a_cancellation_is_refunded(live: &mut Live) {
    let books = || live.outside.gateway.books();
    books().faults.push_back(StayPending);
    live.send("orders", purchase("late")).await;
    trouble(live, "payment-gateway", "processing").await;
    live.send("orders/late/cancel", json!({})).await;
    live.until("late", "cancelled").await;
    live.post("orders/late/contact/erase", json!({})).await.refused(409, "charge_outcome_unknown");

    books().conclude("succeeded");
    assert_eq!(live.settled("late").await["payment"]["refunded"], 1_000);
    assert_eq!(books().totals(), (1_000, 1_000));
    live.get("orders/late/invoice").await.is(404);
    live.ends_well().await;
}

async fn a_refused_refund_stays_owed_until_it_is_settled(live: &mut Live) {
    let books = || live.outside.gateway.books();
    live.send("orders", purchase("owed")).await;
    live.until("owed", "paid").await;
    books().faults.extend([Refuse("charge_not_refundable"), StayPending]);
    live.send("payments/owed/refund", json!({"amount": 100})).await;
    live.send("payments/owed/refund", json!({"amount": 200})).await;
    trouble(live, "payment-gateway", "pending").await;
    let settlement = json!({"amount": 300, "reference": "transfer"});
    live.post("payments/owed/settle", settlement.clone()).await.is(409);

    books().conclude("failed");
    assert_eq!(live.settled("owed").await["payment"]["refund_due"], 300);
    live.send("payments/owed/settle", settlement).await;
    let payment = &live.settled("owed").await["payment"];
    assert_eq!((&payment["refunded"], &payment["refund_due"]), (&json!(300), &json!(0)));
    assert_eq!(books().totals(), (1_000, 0));
    live.ends_well().await;
}

pub async fn of_two_refunds_of_most_of_the_money_one_reaches_the_gateway(live: &mut Live) {
    let books = || live.outside.gateway.books();
    let ids = live.place("twice", 10).await;
    live.idle().await;
    books().faults.extend([StayPending; 10]);
    for id in &ids {
        let path = format!("payments/{id}/refund");
        let refund = |turn| live.replica(turn).post(&path, json!({"amount": 600}));
        let (first, second) = tokio::join!(refund(0), refund(1));
        assert_eq!((first.status.min(second.status), first.status.max(second.status)), (202, 409));
    }
    until_true("each refund is under way", || books().faults.is_empty()).await;
    books().conclude("succeeded");
    live.ends_well().await;
    assert!(ids.iter().all(|id| books().refunded(id) == [600]));
}

pub async fn a_line_refunded_a_unit_at_a_time_sums_to_its_total(live: &mut Live) {
    let line = json!({"sku": SKU, "quantity": 3, "unit_price": 400, "discount": 367, "tax": 167});
    live.send("orders", with(purchase("thirds"), json!({"lines": [line]}))).await;
    live.until("thirds", "paid").await;
    live.send("shipments/thirds/dispatch", json!({})).await;
    for turn in 0..3 {
        live.replica(turn).send("payments/thirds/refund", units(1, 1)).await;
    }
    live.post("payments/thirds/refund", units(1, 1)).await.is(409);
    live.ends_well().await;
    assert_eq!(live.outside.gateway.books().refunded("thirds"), [333, 333, 334]);
    let invoice = live.read("orders/thirds/invoice").await;
    let notes = invoice["credit_notes"].as_array().unwrap().iter();
    assert_eq!(notes.map(|note| &note["lines"][0]["tax"]).collect::<Vec<_>>(), [55, 56, 56]);
}

async fn amounts_reach_the_gateway_in_its_own_units(live: &mut Live) {
    let priced = |id, currency, price| {
        let lines = json!([{"quantity": 1, "unit_price": price}]);
        with(purchase(id), json!({"currency": currency, "lines": lines}))
    };
    live.send("orders", priced("kronur", "ISK", 500)).await;
    live.send("orders", priced("dinars", "KWD", 5_124)).await;
    assert_eq!(live.settled("kronur").await["payment"]["paid"], 500);
    assert_eq!(live.settled("dinars").await["cancellation"]["detail"], "amount_too_precise");
    let books = live.outside.gateway.books();
    assert_eq!((books.calls, books.charges("kronur")), (1, vec![50_000]));
    assert_eq!(books.intents[0]["currency"], "isk");
}
