//! Several webhook endpoints, from the settings file.

use serde_json::Value;

use crate::doubles::{Receiver, WEBHOOK_SECRET};
use crate::shop::*;

fn table(name: &str, url: &str, more: &str) -> String {
    format!("[[webhooks]]\nname = '{name}'\nurl = '{url}'\nsecret = '{WEBHOOK_SECRET}'\n{more}\n")
}

fn config(site: &Site, tables: &[&str]) -> String {
    let file = site.scratch().join("shop.toml");
    std::fs::write(&file, tables.concat()).unwrap();
    format!("--config={}", file.display())
}

fn types(receiver: &Receiver) -> Vec<Value> {
    receiver.hooks().iter().map(|hook| hook.event["type"].clone()).collect()
}

#[tokio::test]
async fn each_endpoint_gets_its_own_types_and_has_its_own_backlog() {
    let (site, [erp, crm, plain]) = (Site::new(), [(); 3].map(|()| Receiver::start()));
    let (all, paid) =
        (table("erp", &erp.url(), ""), table("crm", &crm.url(), "types = ['OrderPaid']"));
    let by_flag = [&format!("--webhook-url={}", plain.url()), "--webhook-secret", WEBHOOK_SECRET];
    erp.listener.set_up(false);
    let shop = site.start(&[&[&*config(&site, &[&all, &paid])], &by_flag[..]].concat()).await;
    shop.receive("A", 5).await;
    shop.send("orders", order("1", "A", 1)).await;
    for receiver in [&crm, &plain] {
        eventually("it arrives", async || {
            types(receiver).contains(&"OrderPaid".into()).then_some(())
        })
        .await;
    }
    assert!(erp.hooks().is_empty());
    shop.stop().await;

    erp.listener.set_up(true);
    let shop = site.start(&[&config(&site, &[&paid, &all])]).await;
    shop.idle().await;
    assert_eq!(erp.hooks().len(), shop.all("events").await.len());
    assert_eq!(types(&crm), ["OrderPaid"]);
    shop.stop().await;

    // Nothing waits for one that is taken out of the file.
    let shop = site.start(&[&config(&site, &[&paid])]).await;
    shop.send("orders", order("2", "A", 1)).await;
    let status = shop.idle().await;
    let names =
        status["subscribers"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap());
    assert_eq!(Vec::from_iter(names.filter(|name| name.starts_with("webhooks"))), ["webhooks-crm"]);
    ends_well(shop).await;
}

#[tokio::test]
async fn a_bad_endpoint_is_named_by_its_place_and_no_secret_is_shown() {
    let (site, url) = (Site::new(), "http://127.0.0.1:1/hunter2");
    let good = table("erp", url, "");
    for (bad, words) in [
        (table("erp", url, ""), "number 2 has the name of an earlier one"),
        (table("a.b", url, ""), "number 2: its name must be"),
        (table("b", "hunter2", ""), "number 2: the URL must start"),
        (table("b", url, "types = ['OrderPayed']"), "did you mean `OrderPaid`"),
        (table("b", url, "types = ['NoteAdded']"), "no type of event called `NoteAdded`"),
        (table("b", url, "types = []"), "leave it out"),
        (table("b", url, "secrets = 'hunter2'"), "it has `secrets`"),
        (table("b", url, "").replace(WEBHOOK_SECRET, "hunter2"), "the secret must be"),
        (format!("[[webhooks]]\nname = 'b'\nurl = '{url}'"), "it needs `secret`"),
    ] {
        let refusal = site.refuses_to_start(&[&config(&site, &[&good, &bad])], words).await;
        assert!(!refusal.err.contains("hunter2"), "{}", refusal.err);
    }
    site.refuses_to_start(&[&config(&site, &["[webhooks]\nname = 'a'"])], "`[[webhooks]]`").await;
}
