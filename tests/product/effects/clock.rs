//! The real binary under a wrong clock, which libfaketime gives it.

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::json;
use tokio::process::Command;

use super::*;
use crate::doubles::Fault::LoseReply;

impl Live {
    /// Starts again with the clock this many days out, or right.
    async fn restart_at(&mut self, days: i64, flags: &[&str]) {
        self.kill().await;
        let library =
            run(Command::new("faketime").args(["-m", "now", "printenv", "LD_PRELOAD"])).await;
        self.variables = vec![
            ("LD_PRELOAD", library.success().trim().into()),
            ("FAKETIME", format!("{days:+}d")),
            ("FAKETIME_DONT_FAKE_MONOTONIC", "1".into()),
        ];
        self.variables.retain(|_| days != 0);
        self.start_with(flags).await;
    }

    /// Places an order, and returns how many days from now its invoice is dated.
    async fn days_to_invoice_of(&self, id: &str) -> i64 {
        self.send("orders", purchase(id)).await;
        self.idle().await;
        let invoice = self.read(&format!("orders/{id}/invoice")).await;
        let issued_at: DateTime<Utc> = invoice["issued_at"].as_str().unwrap().parse().unwrap();
        ((issued_at - Utc::now()).as_seconds_f64() / 86_400.0).round() as i64
    }

    async fn status_as_of(&self, id: &str, time: DateTime<Utc>) -> u16 {
        self.get(&format!("orders/{id}?as_of={}", time.format("%FT%T%.6fZ"))).await.status
    }
}

#[tokio::test]
#[ignore = "needs libfaketime"]
async fn a_charge_is_found_again_whatever_the_clock_says_or_said() {
    for (days_before, days_now) in [(365, 0), (0, 365), (-365, 0), (0, -365)] {
        let mut live = Live::open(Site::new(), 1).await;
        live.restart_at(days_before, &[]).await;
        live.days_to_invoice_of("before").await;
        live.restart_at(days_now, &[]).await;
        {
            let mut books = live.outside.gateway.books();
            (books.forgets_keys, books.hides_outcomes) = (true, true);
            books.faults.push_back(LoseReply);
        }
        live.send("orders", purchase("unheard")).await;
        until_true("the gateway has acted", || live.outside.gateway.books().calls == 2).await;
        live.kill().await;
        {
            let mut books = live.outside.gateway.books();
            books.hides_outcomes = false;
            (0..150).for_each(|n| books.add_unrelated_payment(Utc::now().timestamp() + n));
        }
        live.start().await;
        live.ends_well().await;
        assert_eq!(
            live.outside.gateway.books().charges("unheard"),
            [1_000],
            "{days_before}, {days_now}"
        );
    }
}

#[tokio::test]
#[ignore = "needs libfaketime"]
async fn dates_deadlines_and_time_travel_follow_the_true_time_once_the_clock_is_put_right() {
    let mut live = Live::open(Site::new(), 1).await;
    live.days_to_invoice_of("first").await;
    let between = Utc::now();
    let without_payment = "command-api,query-api,projector,order,inventory,fraud";
    live.restart_at(365, &["--payment-deadline", "8s"]).await;
    assert_eq!(live.days_to_invoice_of("ahead").await, 365);
    live.send("orders", external(purchase("awaited"), false)).await;
    live.idle().await;
    live.restart_at(365, &["--roles", without_payment]).await;
    live.send("orders", external(purchase("cleared"), false)).await;
    let is_cleared =
        async || live.kinds("cleared").await.contains(&"FraudCleared".into()).then_some(());
    eventually("it is cleared", is_cleared).await;

    live.restart_at(0, &["--roles", "query-api"]).await;
    assert_eq!(live.status_as_of("ahead", Utc::now()).await, 200);
    let problem = &live.read("status").await["problems"][0];
    assert_eq!((&problem["code"], &problem["severity"]), (&json!("log_ahead"), &json!("fault")));
    live.site.with_settings(&["doctor"]).await.failed_with("ahead of the clock");

    live.restart_at(0, &["--payment-deadline", "1s"]).await;
    assert_eq!(live.days_to_invoice_of("after").await, 0);
    live.send("orders", external(purchase("later"), false)).await;
    for id in ["awaited", "cleared", "later"] {
        assert_eq!(live.until(id, "cancelled").await["cancellation"]["reason"], "payment_expired");
    }
    assert_eq!(live.read("status").await["problems"][0]["severity"], "warning");

    let restored = Site::new();
    live.site.copy_to(&restored).await;
    live.site = restored;
    live.restart_at(0, &[]).await;
    assert_eq!(live.days_to_invoice_of("restored").await, 0);
    for (id, time, status) in [
        ("first", between, 200),
        ("ahead", between, 404),
        ("restored", Utc::now(), 200),
        ("first", between - TimeDelta::hours(1), 404),
    ] {
        assert_eq!(live.status_as_of(id, time).await, status, "{id} at {time}");
    }
    live.ends_well().await;
}

#[tokio::test]
#[ignore = "needs libfaketime"]
async fn a_clock_that_was_behind_ends_no_deadline_early_and_hides_no_history() {
    let mut live = Live::open(Site::new(), 1).await;
    live.send("orders", external(purchase("awaited"), false)).await;
    live.idle().await;
    let between = Utc::now();
    live.restart_at(-365, &[]).await;
    live.send("orders", external(purchase("awaited-meanwhile"), false)).await;
    live.days_to_invoice_of("behind").await;
    assert_eq!(live.read("status").await["problems"][0]["code"], "log_ahead");
    live.restart_at(0, &[]).await;
    assert_eq!(live.days_to_invoice_of("after").await, 0);
    // It is due after the others would have been, so they have had their turn once it fires.
    let payment = json!({"method": "external", "paid": false, "expires_at": Utc::now()});
    live.send("orders", with(purchase("overdue"), json!({"payment": payment}))).await;
    live.until("overdue", "cancelled").await;
    for id in ["awaited", "awaited-meanwhile"] {
        assert_eq!(live.settled(id).await["waiting_for"], "payment", "{id}");
    }
    assert_eq!(live.read("status").await["problems"], json!([]));
    assert_eq!(
        (live.status_as_of("awaited", between).await, live.status_as_of("behind", between).await),
        (200, 404)
    );
}
