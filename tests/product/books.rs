//! Tax, documents, the register, the reports, and closing the books.

mod documents;
mod reports;

use reqwest::Method;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::shop::*;

/// 41.15 EUR in all, at gross prices and two rates, and paid for already.
fn european(id: &str) -> Value {
    json!({
        "id": id, "currency": "EUR", "prices_include_tax": true, "total": 4115,
        "lines": [
            {"name": "Lamp", "quantity": 2, "unit_price": 1210, "tax_rate": "21"},
            {"name": "Book", "quantity": 1, "unit_price": 1090, "tax_rate": "9"},
        ],
        "shipping_fee": 605, "shipping_tax_rate": "21", "payment": {"method": "external", "paid": true},
        "contact": {"name": "First Recipient", "email": "first@example.com"},
    })
}

fn billed(id: &str) -> Value {
    let billing = json!({"company": "Buyer B.V.", "tax_id": "NL000099998B57", "address": {"city": "Utrecht"}});
    with(european(id), json!({"billing": billing}))
}

fn at(rate: impl Into<Value>, net: i64, tax: i64) -> Value {
    json!({"rate": rate.into(), "net": net, "tax": tax})
}

impl Api {
    pub async fn text(&self, path: &str, media_type: &str) -> String {
        let answer = Answer::to(self.request(Method::GET, path).header("accept", media_type));
        answer.await.unwrap().is(200).as_str().unwrap().into()
    }

    async fn sell(&self, order: Value) {
        let id = self.send("orders", order).await["id"].as_str().unwrap().to_owned();
        self.idle().await;
        self.send(&format!("shipments/{id}/dispatch"), json!({})).await;
        self.idle().await;
    }

    /// Refunds, and pays back at once.
    async fn give_back(&self, id: &str, refund: Value) {
        let refund_id =
            self.send(&format!("payments/{id}/refund"), refund).await["refund_id"].clone();
        let amount = self.settled(id).await["payment"]["refund_due"].clone();
        let settlement =
            json!({"amount": amount, "reference": refund_id.to_string(), "refund_id": refund_id});
        self.send(&format!("payments/{id}/settle"), settlement).await;
        self.idle().await;
    }
}

/// Each frozen set's name and digest, as the script works them out from an export.
async fn recomputed(site: &Site) -> String {
    let export = site.scratch().join("books.jsonl");
    site.run(&["export", export.to_str().unwrap()]).await.success();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/digest");
    run(Command::new("python3").arg(script).arg(export)).await.success()
}

pub async fn a_digest_outlives_an_erasure_and_a_restore_onto(other: &Site) -> Shop {
    let shop = Shop::start(&[]).await;
    shop.receive("B%2F%C3%A9", 1).await;
    shop.sell(with(billed("1"), json!({"invoice_note": "\"é\u{2028}\\\n,\"data\":"}))).await;
    let first = shop.rebuild(json!({"name": "first", "at": shop.idle().await["head"]})).await;
    shop.give_back("1", json!({"amount": 500})).await;
    let closed_at = chrono::Utc::now();
    shop.rebuild(json!({"name": "second", "as_of": closed_at})).await;
    let sets = shop.all("views").await;
    let last = shop.all("events").await.into_iter().find(|e| e["position"] == first["position"]);
    assert_eq!(sets[0]["frozen_at"], last.unwrap()["recorded_at"]);
    assert_eq!(sets[1]["frozen_at"], json!(closed_at));
    assert!(sets[0]["digest"] == first["digest"] && sets[0]["digest"] != sets[1]["digest"]);
    let line = |set: &Value| format!("{} {}\n", set["name"], set["digest"]).replace('"', "");
    let expected = String::from_iter(sets.iter().map(line));
    assert_eq!(recomputed(&shop.site).await, expected);

    shop.send("orders/1/contact/erase", json!({"keep_billing": true})).await;
    shop.sell(european("later")).await;
    assert_eq!(recomputed(&shop.site).await, expected);

    shop.site.copy_to(other).await;
    let restored = other.start(&[]).await;
    assert_eq!(recomputed(other).await, expected);
    assert_eq!(restored.all("invoices?view=second").await.len(), 2);
    let again = restored.rebuild(json!({"name": "again", "as_of": closed_at})).await;
    assert_eq!(again["digest"], sets[1]["digest"]);
    assert!(other.run(&["audit"]).await.success().contains(first["digest"].as_str().unwrap()));
    assert_eq!(restored.read("orders/1/invoice").await["billing"], billed("1")["billing"]);
    shop
}

#[tokio::test]
async fn a_digest_can_be_worked_out_by_anyone_and_shows_any_change_to_its_events() {
    let shop = a_digest_outlives_an_erasure_and_a_restore_onto(&Site::new()).await;
    let (site, sets) = (shop.site.clone(), shop.all("views").await);
    shop.stop().await;
    site.tamper_with(("invoice-1", 2), [r#""issued_on":"2"#, r#""issued_on":"1"#]).await;

    // Building the sets again must not take their digests again.
    std::fs::remove_file(site.data().join("views.sqlite")).unwrap();
    let shop = site.start(&[]).await;
    shop.read("invoices?view=second&timeout=60").await;
    assert_eq!(shop.all("views").await, sets);
    let audit = site.run(&["audit"]).await;
    audit.failed_with("frozen set second: its events have changed");
    assert!(audit.out.ends_with("Faults: 1.\n"), "{audit:?}");
}

#[cfg(all(feature = "kafka", feature = "postgres"))]
#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_digest_is_the_same_on_postgres() {
    let cluster = crate::cluster::Cluster::on_postgres().await;
    a_digest_outlives_an_erasure_and_a_restore_onto(&cluster.site).await;
}
