//! A log that has gone backwards or been replaced is noticed, and the shop goes on only when told to.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::shop::*;

/// Sees one order through, whose id is its SKU.
pub async fn sell(shop: &Api, id: &str) {
    shop.receive(id, 5).await;
    shop.send("orders", order(id, id, 1)).await;
    assert_eq!(shop.settled(id).await["status"], "paid");
}

/// For a running shop that has sold `kept`, and `lost`, which its log has just lost.
pub async fn is_noticed_while_running_and_accepted(shop: Shop) {
    for n in 0..6 {
        shop.post("orders", order(&format!("late-{n}"), "kept", 1)).await.is(503);
    }
    let detail = shop.not_ready("log_lost").await;
    assert!(detail.contains("are missing") && detail.contains("accept-loss"), "{detail}");
    let status = shop.read("status").await;
    assert_eq!(
        (&status["idle"], &status["problems"][0]["code"]),
        (&json!(false), &json!("log_lost"))
    );
    let site = shop.site.clone();
    eventually("the audit shows the loss", async || {
        site.run(&["audit"]).await.out.contains("lost events").then_some(())
    })
    .await;
    shop.stop().await;
    is_refused_until_accepted(&site).await;
}

pub async fn is_refused_until_accepted(site: &Site) {
    for flags in [&[][..], &["--roles", "command-api"]] {
        site.refuses_to_start(flags, "ciranda accept-loss").await;
    }
    site.with_settings(&["doctor"]).await.failed_with("lost");
    site.with_settings(&["accept-loss"]).await.success();
    let shop = site.start(&[]).await;
    sell(&shop, "after").await;
    shop.get("orders/lost").await.is(404);
    shop.get("/readyz").await.is(200);
    site.run(&["audit"]).await.success();
    shop.stop().await;
    assert!(site.with_settings(&["accept-loss"]).await.success().contains("nothing was changed"));
}

impl Site {
    pub fn log_file(&self) -> PathBuf {
        self.data().join("log.sqlite")
    }

    /// The ids of the orders in the file that `accept-loss` wrote.
    pub fn lost_orders(&self) -> Vec<String> {
        let [file] = &files_like(self.data(), "lost-")[..] else { panic!("no one file") };
        let text = fs::read_to_string(file).unwrap();
        let lines = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        lines.filter_map(|line| line["order"]["id"].as_str().map(String::from)).collect()
    }
}

fn files_like(folder: PathBuf, start: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.file_name().unwrap().to_str().unwrap().starts_with(start)).collect()
}

/// A shop that is running, and a copy of its log from before it sold `lost`.
async fn shop_and_older_log(flags: &[&str]) -> (Shop, Vec<u8>) {
    let site = Site::new().with(flags);
    let shop = site.start(&[]).await;
    sell(&shop, "kept").await;
    shop.stop().await;
    let older = fs::read(site.log_file()).unwrap();
    let shop = site.start(&[]).await;
    sell(&shop, "lost").await;
    (shop, older)
}

#[tokio::test]
async fn an_older_log_under_newer_views_is_refused_and_the_evidence_kept() {
    let (shop, older) = shop_and_older_log(&[]).await;
    let site = shop.site.clone();
    shop.stop().await;
    fs::write(site.log_file(), &older).unwrap();
    let views = fs::read(site.data().join("views.sqlite")).unwrap();
    site.refuses_to_start(&[], "are missing").await;
    assert!(fs::read(site.data().join("views.sqlite")).unwrap() == views);
    assert!(fs::read(site.log_file()).unwrap() == older);
    is_refused_until_accepted(&site).await;
    assert_eq!(site.lost_orders(), ["lost"]);
}

#[tokio::test]
async fn sleds_views_show_a_loss_though_other_events_have_taken_the_places() {
    let (shop, older) = shop_and_older_log(&["--views", "sled"]).await;
    let site = shop.site.clone();
    shop.stop().await;
    fs::write(site.log_file(), older).unwrap();
    let unaware = site.start(&["--roles", "command-api"]).await;
    for _ in 0..30 {
        unaware.receive("new", 1).await;
    }
    unaware.stop().await;
    site.refuses_to_start(&[], "another event stands there").await;
    site.with_settings(&["accept-loss"]).await.success();
    assert_eq!(site.lost_orders(), ["lost"]);
    let shop = site.start(&[]).await;
    shop.idle().await;
    assert_eq!(shop.stock("new").await, (30, 0));
}

#[tokio::test]
async fn a_log_whose_wal_was_deleted_after_a_kill_is_refused() {
    let site = shop_and_older_log(&[]).await.0.kill().await;
    fs::remove_file(site.data().join("log.sqlite-wal")).unwrap();
    is_refused_until_accepted(&site).await;
}

#[tokio::test]
async fn an_emptied_log_is_refused_and_no_export_replaces_the_longer_backup() {
    let (shop, _) = shop_and_older_log(&[]).await;
    let (site, backup) = (shop.site.clone(), shop.site.scratch().join("backup"));
    let export = async || site.run(&["export", backup.to_str().unwrap()]).await;
    export().await.success();
    export().await.success();
    shop.stop().await;
    let good = fs::read(&backup).unwrap();

    fs::write(site.log_file(), "").unwrap();
    export().await.failed_with("missing or empty");
    is_refused_until_accepted(&site).await;
    assert_eq!(site.lost_orders().len(), 2);
    assert!(export().await.err.contains("is kept as"));
    let [kept] = &files_like(site.scratch().into(), "backup.kept-")[..] else { panic!("not one") };
    assert!(fs::read(kept).unwrap() == good && fs::read(backup).unwrap() != good);
}

#[tokio::test]
async fn a_restore_in_place_of_the_log_needs_no_word_unless_the_views_know_more() {
    for is_whole in [true, false] {
        let shop = Shop::start(&[]).await;
        let (site, backup) = (shop.site.clone(), shop.site.scratch().join("backup"));
        sell(&shop, "kept").await;
        site.run(&["export", backup.to_str().unwrap()]).await.success();
        if !is_whole {
            sell(&shop, "lost").await;
        }
        shop.stop().await;
        fs::remove_file(site.log_file()).unwrap();
        site.run(&["restore", backup.to_str().unwrap()]).await.success();
        if !is_whole {
            is_refused_until_accepted(&site).await;
        }
        assert_eq!(site.start(&[]).await.settled("kept").await["status"], "paid");
    }
}

#[tokio::test]
async fn a_log_that_is_deleted_under_a_running_shop_takes_no_more_orders() {
    for file in ["log.sqlite", "log.sqlite-wal"] {
        let shop = Shop::start(&[]).await;
        sell(&shop, "kept").await;
        fs::remove_file(shop.site.data().join(file)).unwrap();
        shop.post("orders", order("late", "kept", 1)).await.is(503);
        assert!(shop.not_ready("log_damaged").await.contains("deleted"));
    }
}

#[tokio::test]
async fn an_older_log_that_is_copied_over_a_running_shops_is_noticed() {
    let (shop, older) = shop_and_older_log(&[]).await;
    shop.idle().await;
    // Otherwise the write-ahead log would still hold all that the copy lacks.
    let outside = rusqlite::Connection::open(shop.site.log_file()).unwrap();
    eventually("the write-ahead log is empty", async || {
        let is_blocked = outside.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
        (is_blocked == Ok(false)).then_some(())
    })
    .await;
    drop(outside);
    fs::write(shop.site.log_file(), older).unwrap();
    let is_refused = async || Some(shop.get("/readyz").await).filter(|answer| answer.status == 503);
    let code = &eventually("it is not ready", is_refused).await.body["code"];
    assert!(code == "log_lost" || code == "log_damaged", "{code}");
    shop.post("orders", order("late", "kept", 1)).await.is(503);
}
