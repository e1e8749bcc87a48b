//! Records this release. Raise the version, start `scripts/stack`, and run in turn:
//! `cargo test --test product -- --ignored record_this_release`
//! `cargo test --test product -- --ignored record_its_database`
//!
//! `0.1.0/postgres` was recorded by the second, with a build of commit 71c0b58 in the place of
//! `target/debug/ciranda` and the test program run directly, on PostgreSQL 15.

use serde_json::json;

use super::*;
use crate::doubles::Fault;

/// The intent that the story's orders `misfit` and `adopted` name.
const INTENT: &str = "pi_of_the_storefront";

/// What the outside world does, when recording and when replaying, just before a command.
pub async fn set_the_scene(live: &Live, path: &str) {
    let books = || live.outside.gateway.books();
    match path {
        "stock/A/receive" => live.outside.receiver.refuse("short", 500),
        "shipments/parcels/fail" => {
            books().faults.push_back(Fault::Refuse("charge_not_refundable"))
        }
        "shipments/lapsed/dispatch" => {
            let mut books = books();
            let hold = books.intents.last_mut().unwrap();
            (hold["status"], hold["cancellation_reason"]) = (json!("canceled"), json!("automatic"));
            let made = books.add_intent("succeeded", 250);
            books.intent(&made)["id"] = INTENT.into();
        }
        "payments/adopted/chargeback" => {
            let failed = with(books().refunds.pop().unwrap(), json!({"status": "failed"}));
            books().refunds.push(failed.clone());
            live.webhook("refund.failed", &failed).await;
        }
        "orders/adopted/notes" => {
            let dispute = books().dispute(INTENT, 250);
            books().disputes[0]["status"] = "won".into();
            live.webhook("charge.dispute.closed", &dispute).await;
        }
        _ => {}
    }
}

#[cfg(all(feature = "kafka", feature = "postgres"))]
mod recorders {
    use chrono::{TimeDelta, Utc};
    use ciranda_postgres::Scratch;

    use super::*;
    use crate::cluster::Stack;

    const STORY: &str = include_str!("story.txt");

    #[tokio::test]
    #[ignore = "writes a new release's fixtures"]
    async fn record_this_release() {
        let release = newest();
        fs::create_dir(&release).expect("this release has been recorded");
        let site = Site::new().with(&rules(&release));
        let mut live = Live::open(site.clone(), 1).await;
        record_commands(&mut live, &release).await;
        record_queries(&live, &release, &[]).await;

        live.stop().await;
        copy_files(&site.data(), &release.join("data"));
        site.run(&["export", release.join("export.jsonl").to_str().unwrap()]).await.success();
        write(&release, "kafka.tsv", on_kafka::published(&release).await);
    }

    /// The same story on PostgreSQL. It leaves orders that wait for money, a review and the
    /// warehouse, and a dead letter. To those are added `lapsing`, whose deadline passes soon after
    /// the dump, and `unheard`, which no service has seen.
    #[tokio::test]
    #[ignore = "writes a new release's fixtures"]
    async fn record_its_database() {
        let folder = newest().join("postgres");
        fs::create_dir(&folder).expect("the release is recorded, and its database is not");
        let database = Scratch::create().await;
        let mut live = Live::open(database::site_on(&database, &newest()), 1).await;
        record_commands(&mut live, &folder).await;

        let soon = Utc::now() + TimeDelta::seconds(30);
        let payment = json!({"payment": {"method": "external", "paid": false, "expires_at": soon}});
        live.send("orders", with(order("lapsing", "A", 1), payment)).await;
        live.idle().await;
        live.stop().await;
        live.start_with(&["--roles", "command-api,query-api,projector"]).await;
        let position = &live.send("orders", order("unheard", "A", 1)).await["position"];
        let lapsing = live.read(&format!("orders/lapsing?min_position={position}")).await;
        assert_eq!(lapsing["status"], "pending");
        record_queries(&live, &folder, &["orders/lapsing", "orders/unheard"]).await;
        live.stop().await;

        // Plain SQL, with none of psql's own commands, so that any client can load it.
        let dump = ["pg_dump", "--no-owner", "--no-privileges", "--inserts", database.name()];
        let dump = Stack::SHARED.call(&dump).await;
        write(
            &folder,
            "dump.sql",
            dump.lines().filter(|l| !l.starts_with('\\')).map(String::from).collect(),
        );
    }

    async fn record_commands(live: &mut Live, folder: &Path) {
        let mut lines = Vec::new();
        for (number, row) in STORY.lines().filter_map(|row| row.strip_prefix("POST ")).enumerate() {
            let (path, body) = row.split_once(' ').unwrap();
            set_the_scene(live, path).await;
            let command = (format!("key-{number}"), serde_json::from_str(body).unwrap());
            lines.push(serde_json::to_string(&exchange(live, path, Some(command)).await).unwrap());
            live.idle().await;
        }
        write(folder, "commands.jsonl", lines);

        let soon = Utc::now() + TimeDelta::seconds(3);
        let payment = json!({"token": CHALLENGED, "interactive": true, "expires_at": soon});
        live.send("orders", paying(order("unanswered", "A", 1), payment)).await;
        live.until("unanswered", "cancelled").await;
        live.idle().await;

        // Shipping refuses a cancellation or an edit only if the parcel leaves before it hears of it.
        live.stop().await;
        live.start_with(&["--roles", "command-api"]).await;
        live.send("orders/approved/cancel", json!({})).await;
        live.send("shipments/approved/dispatch", json!({})).await;
        let added = json!({"add": [{"sku": "A", "quantity": 1, "unit_price": 250}]});
        live.send("orders/edited/edit", added).await;
        live.send("shipments/edited/dispatch", json!({})).await;
        live.stop().await;
        live.start_with(&[]).await;
        live.idle().await;
    }

    async fn record_queries(shop: &Api, folder: &Path, more: &[&'static str]) {
        let mut lines = Vec::new();
        let paths = STORY.lines().filter_map(|row| row.strip_prefix("GET "));
        for path in paths.chain(more.iter().copied()) {
            lines.push(serde_json::to_string(&exchange(shop, path, None).await).unwrap());
        }
        write(folder, "queries.jsonl", lines);
    }

    fn write(folder: &Path, name: &str, lines: Vec<String>) {
        fs::write(folder.join(name), lines.join("\n") + "\n").unwrap();
    }
}
