use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::doubles::{Gateway, MAIL_FROM, Outside, WEBHOOK_SECRET};
use crate::loss::sell;
use crate::shop::*;

fn contents(site: &Site) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let paths = fs::read_dir(site.data()).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).ok())).collect()
}

/// The codes of the faults. Each finding must have a cause and a cure, and the exit code must agree.
fn faults(ran: Ran) -> Vec<String> {
    let report: Value = serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("{ran:?}"));
    let findings = report["findings"].as_array().unwrap();
    let is_explained = |found: &Value| ["cause", "cure"].iter().all(|field| found[field] != "");
    assert!(findings.iter().all(is_explained));
    let faults = findings.iter().filter(|found| found["severity"] == "fault");
    let codes: Vec<_> = faults.map(|found| found["code"].as_str().unwrap().to_owned()).collect();
    assert_eq!((ran.ok, &report["ok"]), (codes.is_empty(), &json!(codes.is_empty())));
    codes
}

#[tokio::test]
async fn it_checks_every_provider_and_changes_and_sends_nothing() {
    let (outside, site) = (Outside::start(), Site::new());
    let shop = site.start(&[]).await;
    sell(&shop, "mug").await;
    assert_eq!(faults(site.with_settings(&["doctor", "--json"]).await), [""; 0]);
    shop.stop().await;
    let before = contents(&site);

    let site = site.with(&["--gateway", "stripe", "--stripe-url", &outside.gateway.url()]);
    let site = site.with(&["--smtp-url", &outside.mailbox.url(), "--mail-from", MAIL_FROM]);
    let site =
        site.with(&["--webhook-url", &outside.receiver.url(), "--webhook-secret", WEBHOOK_SECRET]);
    let doctor = async |key| site.with_settings(&["doctor", "--json", "--stripe-key", key]).await;
    let report: Value = serde_json::from_str(&doctor(Gateway::KEY).await.success()).unwrap();
    let checked = "settings views log losses clock disk open_files gateway mail webhooks";
    assert_eq!(report["checked"], json!(Vec::from_iter(checked.split(' '))));
    assert_eq!(faults(doctor("sk_test_mistyped").await), ["gateway_unreachable"]);
    outside.set_up(false);
    assert_eq!(
        faults(doctor(Gateway::KEY).await),
        ["gateway_unreachable", "mail_unreachable", "webhooks_unreachable"]
    );
    assert_eq!(outside.counts(), [0; 3]);
    assert!(contents(&site) == before);
}

#[tokio::test]
async fn it_names_what_would_keep_a_shop_from_starting() {
    let site = Site::new();
    let doctor = async |flags: &[&str]| {
        faults(site.with_settings(&[&["doctor", "--json"], flags].concat()).await)
    };
    assert_eq!(doctor(&[]).await, ["log_unusable"]);
    assert!(!site.data().exists());
    site.start(&[]).await.stop().await;
    assert_eq!(doctor(&["--gateway", "stripe", "--listen", "0.0.0.0:1"]).await, ["bad_setting"; 2]);

    let script = r#"ulimit -n 256 && exec "$0" doctor --json --data "$1""#;
    let mut limited = program("sh".as_ref(), &["-c", script, env!("CARGO_BIN_EXE_ciranda")]);
    assert_eq!(faults(run(limited.arg(site.data())).await), ["open_files_low"]);
    fs::write(site.data().join("FORMAT"), "ciranda 99\n").unwrap();
    site.with_settings(&["doctor"]).await.failed_with("upgrade Ciranda");
}
