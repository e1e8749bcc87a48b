//! Stopping, starting and sharing one data folder.

use std::fs;

use ciranda_kernel::{Data, Event};
use ciranda_log::{DataFolder, SqliteStore};
use ciranda_views::{Keyspace, Manifest, Scan, SqliteViews, ViewStore};
use serde_json::json;

use crate::shop::*;

impl Site {
    /// Reaches behind the product's back, into `log.sqlite` or `views.sqlite`.
    pub fn sql(&self, file: &str, statements: &str) {
        let database = rusqlite::Connection::open(self.data().join(file)).unwrap();
        database.execute_batch(statements).unwrap();
        assert!(database.total_changes() > 0, "nothing matched {statements}");
    }

    /// Changes stored events as a faulty or newer release might have written them, with checksums to match.
    pub async fn tamper(&self, change: impl Fn(&mut Event) + Send + 'static) {
        let log = SqliteStore::open(&DataFolder::open(&self.data()).unwrap()).unwrap();
        assert!(
            log.tamper(move |recorded| change(&mut recorded.event)).await > 0,
            "nothing matched"
        );
    }

    /// Replaces text in the data of one stream's events, from a version on.
    pub async fn tamper_with(
        &self,
        (stream, from): (&'static str, u64),
        [old, new]: [&'static str; 2],
    ) {
        self.tamper(move |event| {
            if event.stream.as_str() == stream && event.version >= from {
                event.data = Data::new(event.data.as_str().replace(old, new));
            }
        })
        .await;
    }

    /// Every key and value of every set of views, a line each. Orders are stored compressed, so a
    /// search of the file's bytes could miss what they hold.
    pub async fn views_text(&self) -> String {
        let views = SqliteViews::open_to_read(&self.data()).unwrap().unwrap();
        let mut text = String::new();
        for set in Manifest::read(&views).await.unwrap().sets.keys() {
            for keyspace in Keyspace::BOTH {
                let all = views.scan(set, &Scan::prefixed(keyspace, "", None, usize::MAX)).await;
                text.extend(all.unwrap().iter().map(|(key, value)| format!("{key}\n{value}\n")));
            }
        }
        assert!(text.contains("unit_price"), "the views show no order");
        text
    }

    /// Waits until `views.sqlite` has all that the journals beside it held.
    pub async fn views_are_merged(&self) {
        let has_only_its_lock =
            || fs::read_dir(self.data().join("views.journals")).unwrap().count() == 1;
        eventually("the journals are merged", async || has_only_its_lock().then_some(())).await;
    }

    /// The shop must be stopped.
    pub fn delete_views(&self) {
        for path in fs::read_dir(self.data()).unwrap().map(|entry| entry.unwrap().path()) {
            if path.file_name().unwrap().to_str().unwrap().starts_with("views.") {
                fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
            }
        }
    }
}

#[tokio::test]
async fn work_taken_before_a_restart_is_finished_after_it_and_deleted_views_come_back() {
    let site = Site::new();
    let command_api = site.start(&["--roles", "command-api,query-api,projector"]).await;
    command_api.receive("A", 5).await;
    command_api.send("orders", order("1", "A", 2)).await;
    assert_eq!(command_api.read("orders/1?until=paid&timeout=0.1").await["waiting_for"], "stock");
    assert_eq!(command_api.read("status").await["idle"], false);
    command_api.stop().await;

    let shop = site.start(&[]).await;
    assert_eq!(shop.settled("1").await["status"], "paid");
    let before = shop.answers().await;
    shop.stop().await;
    site.delete_views();
    assert_eq!(site.start(&[]).await.answers().await, before);
}

#[tokio::test]
async fn delivering_every_event_twice_changes_nothing() {
    let mut shop = Shop::start(&[]).await;
    shop.receive("A", 9).await;
    let deliver_again = async |shop: Shop| {
        let head = shop.idle().await["head"].clone();
        let site = shop.kill().await;
        site.sql("log.sqlite", "DELETE FROM records WHERE key LIKE 'progress/%'");
        let shop = site.start(&[]).await;
        assert_eq!(shop.idle().await["head"], head);
        shop
    };
    for (id, token) in [("1", APPROVED), ("2", APPROVED), ("3", DECLINED)] {
        shop.send("orders", by_card(order(id, "A", 3), token)).await;
    }
    shop = deliver_again(shop).await;
    shop.send("shipments/1/dispatch", json!({})).await;
    shop.send("orders/2/cancel", json!({})).await;
    assert_eq!(deliver_again(shop).await.stock("A").await, (6, 0));
}

#[tokio::test]
async fn a_standby_waits_and_then_takes_over_from_a_dead_leader() {
    let site = Site::new();
    let leader = site.start(&["--invoice-series", "LEADER"]).await;
    leader.receive("A", 9).await;
    leader.idle().await;
    let standby = site.start(&["--invoice-series", "STANDBY"]).await;
    standby.send("orders", order("1", "A", 1)).await;
    assert_eq!(standby.settled("1").await["invoice"]["series"], "LEADER");
    leader.kill().await;
    standby.send("orders", order("2", "A", 1)).await;
    assert_eq!(standby.settled("2").await["invoice"]["series"], "STANDBY");
}

#[tokio::test]
async fn what_cannot_work_is_refused_at_the_start() {
    let site = Site::new();
    run(&mut site.serve(&["--views", "sled", "--roles", "projector"]))
        .await
        .failed_with("must run together");
    assert!(!site.data().exists());

    site.start(&[]).await.stop().await;
    let log = fs::read(site.data().join("log.sqlite")).unwrap();
    fs::write(site.data().join("FORMAT"), "ciranda 3\n").unwrap();
    run(&mut site.serve(&[])).await.failed_with("upgrade Ciranda");
    fs::remove_file(site.data().join("FORMAT")).unwrap();
    run(&mut site.serve(&[])).await.failed_with("not Ciranda's");
    assert_eq!(fs::read(site.data().join("log.sqlite")).unwrap(), log);
}
