//! Files that are damaged, locked or read-only, and whether the shop says so.

use std::fs;

use rusqlite::Connection;
use serde_json::json;

use crate::loss::sell;
use crate::shop::*;

impl Site {
    /// Zeroes the first leaf of a table. The shop must be stopped.
    pub fn zero_a_page(&self, file: &str, table: &str) {
        let path = self.data().join(file);
        let find =
            "SELECT pageno, pgsize FROM dbstat WHERE name = ? AND pagetype = 'leaf' ORDER BY path";
        let (page, size): (usize, usize) = Connection::open(&path)
            .unwrap()
            .query_row(find, [table], |row| row.try_into())
            .unwrap();
        let mut bytes = fs::read(&path).unwrap();
        bytes[(page - 1) * size..page * size].fill(0);
        fs::write(path, bytes).unwrap();
    }
}

async fn stopped_shop() -> Site {
    let shop = Shop::start(&[]).await;
    // These fill several pages, and a start reads only the last.
    for id in ["mug", "cup", "jug", "pot"] {
        sell(&shop, id).await;
    }
    let site = shop.site.clone();
    shop.stop().await;
    site
}

#[tokio::test]
async fn a_zeroed_page_makes_the_shop_not_ready_and_ends_a_replay() {
    for (file, table, code, cure) in [
        ("log.sqlite", "blocks", "log_damaged", "restore"),
        ("views.sqlite", "live_index", "views_damaged", "delete the views"),
    ] {
        let site = stopped_shop().await;
        site.zero_a_page(file, table);
        let shop = site.start(&[]).await;
        assert!(shop.get("/readyz").await.refused(503, code)["detail"].to_string().contains(cure));
        assert_eq!(shop.read("status").await["problems"][0]["code"], code);
        shop.cli(&["status"]).await.success().find(cure).unwrap();
        shop.cli(&["replay", "--verify"]).await.failed_with("damaged");
        site.with_settings(&["doctor"]).await.failed_with(cure);
    }
}

#[tokio::test]
async fn a_changed_digit_is_named_mends_no_view_and_is_filled_from_an_earlier_backup() {
    let site = stopped_shop().await;
    let file = |name: &str| site.scratch().join(name).to_str().unwrap().to_owned();
    site.run(&["export", &file("earlier")]).await.success();
    let shop = site.start(&[]).await;
    sell(&shop, "later").await;
    shop.idle().await;
    let order = shop.read("orders/mug").await;
    shop.stop().await;
    site.run(&["export", &file("whole")]).await.success();
    let (sound, changed) = (r#"{"sku":"mug","quantity":1"#, r#"{"sku":"mug","quantity":7"#);
    let only_its_reservation = format!(r#"'{{"items":[{sound}', '{{"items":[{changed}'"#);
    site.sql(
        "log.sqlite",
        &format!("UPDATE blocks SET data = replace(data, {only_its_reservation})"),
    );

    let named = "(StockReserved, version 1 of reservation-mug) does not match its checksum";
    site.run(&["audit"]).await.failed_with(named);
    site.with_settings(&["doctor"]).await.failed_with(named);
    let export = site.run(&["export", &file("none")]).await;
    export.failed_with(named);
    export.failed_with("--salvage");
    let shop = site.start(&[]).await;
    shop.cli(&["replay", "--verify"]).await.failed_with("damaged");
    assert!(shop.not_ready("log_damaged").await.contains(named));
    assert_eq!(shop.read("orders/mug").await, order);
    shop.stop().await;

    let events = |name: &str| {
        let text = fs::read_to_string(file(name)).unwrap();
        Vec::from_iter(
            text.lines().filter(|line| line.starts_with(r#"{"event""#)).map(String::from),
        )
    };
    site.run(&["export", "--salvage", &file("earlier")]).await.failed_with("replaces no file");
    site.run(&["export", "--salvage", &file("partial")]).await.failed_with(named);
    let mut others = events("whole");
    others.retain(|line| !line.contains(r#""stream":"reservation-mug""#));
    assert_eq!(events("partial"), others);
    Site::new().run(&["restore", &file("partial")]).await.failed_with("salvaged without the event");

    stopped_shop().await.run(&["export", &file("foreign")]).await.success();
    let mend = async |from| {
        site.run(&["export", "--salvage", "--fill-from", &file(from), &file("mended")]).await
    };
    mend("foreign").await.failed_with("not an earlier backup of this log");
    assert!(mend("earlier").await.success().contains(named));
    assert_eq!(events("mended"), events("whole"));
    let restored = Site::new();
    restored.run(&["restore", &file("mended")]).await.success();
    restored.run(&["audit"]).await.success();
}

#[tokio::test]
async fn a_salvage_fills_a_zeroed_page_and_brings_back_no_contact_that_was_erased_since() {
    let shop = Shop::start(&[]).await;
    let site = shop.site.clone();
    let file = |name: &str| site.scratch().join(name).to_str().unwrap().to_owned();
    for (id, name) in [("erased", "Erasable Name"), ("kept", "Lasting Name")] {
        shop.send("orders", with(order(id, "none", 1), json!({"contact": {"name": name}}))).await;
    }
    for id in ["mug", "cup", "jug", "pot"] {
        sell(&shop, id).await;
    }
    site.run(&["export", &file("earlier")]).await.success();
    shop.send("orders/erased/contact/erase", json!({})).await;
    shop.idle().await;
    shop.stop().await;
    site.run(&["export", &file("whole")]).await.success();

    site.zero_a_page("log.sqlite", "blocks");
    let mend = ["export", "--salvage", "--fill-from", &file("earlier"), &file("mended")];
    assert!(!site.run(&mend).await.success().contains("backup: 0."));
    let [earlier, whole, mended] =
        ["earlier", "whole", "mended"].map(|name| fs::read_to_string(file(name)).unwrap());
    assert!(earlier.contains("Erasable Name") && whole.contains("Lasting Name"));
    assert!(mended == whole && !mended.contains("Erasable Name"));
}

#[tokio::test]
async fn a_log_that_another_program_has_locked_is_not_ready_until_it_lets_go() {
    let shop = Shop::start(&[]).await;
    shop.idle().await;
    let other = Connection::open(shop.site.data().join("log.sqlite")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    shop.not_ready("log_unavailable").await;
    drop(other);
    eventually("it is ready", async || (shop.get("/readyz").await.status == 200).then_some(()))
        .await;
    sell(&shop, "mug").await;
}

#[tokio::test]
async fn status_names_a_service_that_nothing_runs() {
    let site = stopped_shop().await;
    let shop = site.start(&["--roles", "command-api,query-api,projector,order"]).await;
    let troubled = eventually("the silence is noticed", async || {
        let status = shop.read("status").await;
        let all = status["subscribers"].as_array().unwrap().iter();
        let troubled =
            all.filter(|s| s["trouble"].as_str().is_some_and(|t| t.contains("no process")));
        let names: Vec<_> = troubled.map(|s| s["name"].as_str().unwrap().to_owned()).collect();
        names.contains(&"inventory".into()).then_some(names)
    })
    .await;
    assert!(!troubled.iter().any(|name| name == "order" || name == "projector"), "{troubled:?}");
}

#[tokio::test]
async fn a_stop_says_so_if_an_outside_reader_keeps_erased_data_on_the_disk() {
    let shop = Shop::start(&[]).await;
    let contact = json!({"contact": {"name": "Erasable Name"}});
    shop.send("orders", with(order("1", "none", 1), contact)).await;
    shop.until("1", "cancelled").await;
    let reader = Connection::open(shop.site.data().join("log.sqlite")).unwrap();
    reader.execute_batch("BEGIN; SELECT count(*) FROM blocks").unwrap();
    shop.send("orders/1/contact/erase", json!({})).await;
    let (is_clean, logged) = shop.try_stop().await;
    assert!(!is_clean && logged.contains("the checkpoint failed"), "{logged}");
}

#[cfg(target_os = "linux")]
#[tokio::test]
#[ignore = "needs the right to mount a folder in a namespace of its own"]
async fn a_read_only_folder_is_exported_audited_and_examined() {
    let script = r#"mount --bind "$CIRANDA_DATA" "$CIRANDA_DATA" &&
        mount -o remount,ro,bind "$CIRANDA_DATA" && exec "$0" "$@""#;
    for (is_killed, keeps_shm) in [(false, false), (true, true), (true, false)] {
        let shop = Shop::start(&[]).await;
        let (site, backup) = (shop.site.clone(), shop.site.scratch().join("backup"));
        sell(&shop, "mug").await;
        let events = shop.idle().await["head"].to_string();
        if is_killed {
            drop(shop.kill().await)
        } else {
            drop(shop.stop().await)
        }
        if is_killed && !keeps_shm {
            fs::remove_file(site.data().join("log.sqlite-shm")).unwrap();
        }
        let read_only = async |args: &[&str]| {
            let flags =
                ["--map-root-user", "--mount", "sh", "-c", script, env!("CARGO_BIN_EXE_ciranda")];
            let mut command = program("unshare".as_ref(), &flags);
            run(command.args(args).env("CIRANDA_DATA", site.data())).await.success()
        };
        let exported = read_only(&["export", backup.to_str().unwrap()]).await;
        assert!(exported.contains(&format!("{events} events")), "{exported}");
        assert!(read_only(&["audit"]).await.contains("orders: 1"));
        read_only(&["doctor"]).await;
    }
}
