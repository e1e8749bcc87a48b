use std::fs;

use fastrand::Rng;
use reqwest::Method;
use serde_json::{Value, json};

use crate::shop::*;
use crate::traffic;

impl Site {
    /// Exports this site, which may be running, and restores it into the other.
    pub async fn copy_to(&self, other: &Site) {
        let file = self.scratch().join("backup.jsonl");
        self.run(&["export", file.to_str().unwrap()]).await.success();
        other.run(&["restore", file.to_str().unwrap()]).await.success();
    }
}

#[tokio::test]
async fn a_restored_shop_gives_the_same_answers_and_honours_its_keys() {
    let shop = Shop::start(&[]).await;
    let keyed = async |shop: &Api| {
        let request = shop.request(Method::POST, "stock/A/receive").header("idempotency-key", "k");
        Answer::to(request.json(&json!({"quantity": 50}))).await.unwrap().is(202)
    };
    let first = keyed(&shop).await;
    shop.send("orders", with(order("1", "A", 1), json!({"contact": {"name": "Buyer"}}))).await;
    traffic::send(&shop, &mut Rng::with_seed(7), "o", 80).await;
    shop.rebuild(json!({"name": "early", "at": 20})).await;
    shop.idle().await;

    let site = Site::new();
    shop.site.copy_to(&site).await;
    let restored = site.start(&[]).await;
    assert_eq!(keyed(&restored).await, first);
    restored.idle().await;
    assert_eq!(restored.answers().await, shop.answers().await);
    for path in ["events?limit=1000", "views", "orders?view=early", "orders/1/contact"] {
        assert_eq!(restored.read(path).await, shop.read(path).await, "{path}");
    }
}

#[tokio::test]
async fn a_backup_taken_under_load_finishes_its_orders() {
    let (shop, site, mut rng) =
        (Shop::start(&["--sandbox-latency", "500ms"]).await, Site::new(), Rng::with_seed(8));
    shop.receive("A", 50).await;
    shop.send("orders", order("in-flight", "A", 1)).await;
    tokio::join!(traffic::send(&shop, &mut rng, "o", 200), shop.site.copy_to(&site));
    let restored = site.start(&[]).await;
    assert_eq!(restored.settled("in-flight").await["payment"]["paid"], 250);
    site.run(&["audit"]).await.success();
}

#[tokio::test]
async fn a_bad_file_a_used_store_and_an_unfinished_restore_are_refused() {
    let shop = Shop::start(&[]).await;
    shop.receive("A", 50).await;
    let (file, site) = (shop.site.scratch().join("backup.jsonl"), Site::new());
    let path = file.to_str().unwrap();
    site.run(&["export", path]).await.failed_with("there is no shop");
    shop.site.run(&["export", path]).await.success();
    shop.site.run(&["restore", path]).await.failed_with("not empty");

    let whole = fs::read_to_string(&file).unwrap();
    let (before_end, end) = whole.trim_end().rsplit_once('\n').unwrap();
    for (text, words) in
        [(before_end.into(), "truncated"), (whole.replace(":50", ":51"), "altered")]
    {
        fs::write(&file, text).unwrap();
        site.run(&["restore", path]).await.failed_with(words);
        assert!(!site.data().exists());
    }

    fs::write(&file, &whole).unwrap();
    site.run(&["restore", path]).await.success();
    let checksum = &serde_json::from_str::<Value>(end).unwrap()["end"]["blake3"];
    site.sql(
        "log.sqlite",
        &format!("DELETE FROM records; INSERT INTO records VALUES ('restoring', 1, '{checksum}')"),
    );
    run(&mut site.serve(&[])).await.failed_with("ciranda restore");
    site.run(&["audit"]).await.failed_with("ciranda restore");
    site.run(&["restore", path]).await.success();
    assert_eq!(site.start(&[]).await.stock("A").await, (50, 0));
}
