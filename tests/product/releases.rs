//! What each release stored and answered, kept in `tests/releases/`, must hold in every later one.
//! Never edit those files. `record` adds a new release's.

#[cfg(all(feature = "kafka", feature = "postgres"))]
pub mod database;
mod migration;
mod record;

use std::fs;
use std::path::{Path, PathBuf};

use ciranda_domain::testing::{EXAMPLES, LATER_EXAMPLES};
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::effects::Live;
use crate::shop::*;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/releases");

/// The rules that a release's commands were recorded under. No deadline passes in any release's lifetime.
fn rules(release: &Path) -> Vec<&'static str> {
    let mut rules = vec![
        "--review-over=GBP:100000",
        "--review-velocity=100/1h",
        "--review-deadline=90years",
        "--payment-deadline=90years",
        "--seller-name=The Shop",
    ];
    rules.extend((release != oldest()).then_some("--locations=main,berlin"));
    rules
}

pub fn oldest() -> PathBuf {
    Path::new(FOLDER).join("0.1.0")
}

fn newest() -> PathBuf {
    Path::new(FOLDER).join(env!("CARGO_PKG_VERSION"))
}

#[derive(Serialize, Deserialize)]
struct Exchange {
    path: String,
    /// A command's `Idempotency-Key` and body. A query has neither.
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<(String, Value)>,
    status: u16,
    answer: Value,
}

async fn exchange(shop: &Api, path: &str, command: Option<(String, Value)>) -> Exchange {
    let request = match &command {
        Some((key, body)) => {
            shop.request(Method::POST, path).header("idempotency-key", key).json(body)
        }
        None => shop.request(Method::GET, path),
    };
    let Answer { status, body: mut answer, .. } = Answer::to(request).await.unwrap();
    if status >= 400 {
        // The rest is meant for people, and may be reworded.
        answer = serde_json::json!({"code": answer["code"], "status": answer["status"]});
    }
    Exchange { path: path.into(), command, status, answer }
}

fn releases() -> Vec<PathBuf> {
    let all: Vec<_> = fs::read_dir(FOLDER).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!all.is_empty());
    all
}

fn recorded(release: &Path, name: &str) -> Vec<Exchange> {
    let text = fs::read_to_string(release.join(name)).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// A later release may add fields, and change none.
fn holds(found: &Value, old: &Value) -> bool {
    match (found, old) {
        (Value::Object(found), Value::Object(old)) => {
            old.iter().all(|(name, old)| found.get(name).is_some_and(|found| holds(found, old)))
        }
        (Value::Array(found), Value::Array(old)) => {
            found.len() == old.len() && found.iter().zip(old).all(|(found, old)| holds(found, old))
        }
        _ => found == old,
    }
}

async fn replay(shop: &Api, old: Exchange, varying: &[&str]) {
    let Exchange { status, mut answer, .. } = exchange(shop, &old.path, old.command).await;
    for name in varying {
        if let (Some(found), Some(old)) = (answer.get_mut(name), old.answer.get(name)) {
            found.clone_from(old);
        }
    }
    assert!(
        status == old.status && holds(&answer, &old.answer),
        "{}\n{answer}\n{}",
        old.path,
        old.answer
    );
}

pub fn copy_files(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for name in ["FORMAT", "log.sqlite", "views.sqlite"] {
        fs::copy(from.join(name), to.join(name)).unwrap();
    }
}

async fn restore(release: &Path, site: &Site) {
    site.run(&["restore", release.join("export.jsonl").to_str().unwrap()]).await.success();
}

async fn assert_whole(release: &Path, site: Site) {
    site.refuses_to_start(&["--locations", "berlin"], "stock at `main`").await;
    let shop = site.with(&rules(release)).start(&[]).await;
    let head = shop.idle().await["head"].clone();
    for query in recorded(release, "queries.jsonl") {
        replay(&shop, query, &[]).await;
    }
    for command in recorded(release, "commands.jsonl").into_iter().filter(|old| old.status == 202) {
        replay(&shop, command, &[]).await;
    }
    assert_eq!(shop.idle().await["head"], head, "an idempotency key was forgotten");
    shop.send("payments/unpaid/confirm", serde_json::json!({"amount": 250, "reference": "r"}))
        .await;
    assert!(shop.settled("unpaid").await["invoice"].is_object());
    // Only C was ever stocked at a named location.
    for stock in shop.all("stock").await.iter().filter(|it| it["on_hand"] != 0 && it["sku"] != "C")
    {
        let balances = |it| pick(it, ["on_hand", "reserved", "available"]);
        assert_eq!(stock["locations"][0]["location"], "main");
        assert_eq!(balances(&stock["locations"][0]), balances(stock));
    }
    shop.cli(&["replay", "--verify"]).await.success();
    shop.site.run(&["audit"]).await.success();
}

#[tokio::test]
async fn each_data_folder_opens_whole() {
    for release in releases() {
        let site = Site::new();
        copy_files(&release.join("data"), &site.data());
        assert_whole(&release, site).await;
    }
}

#[tokio::test]
async fn each_export_restores_whole() {
    for release in releases() {
        let site = Site::new();
        restore(&release, &site).await;
        assert_whole(&release, site).await;
    }
}

#[tokio::test]
async fn each_recorded_command_gets_its_answer_from_a_new_shop() {
    for release in releases() {
        let live = Live::open(Site::new().with(&rules(&release)), 1).await;
        for command in recorded(&release, "commands.jsonl") {
            let varying: &[_] =
                if command.path == "rebuilds" { &["id", "position"] } else { &["position"] };
            record::set_the_scene(&live, &command.path).await;
            replay(&live, command, varying).await;
            live.idle().await;
        }
    }
}

#[test]
fn the_newest_export_holds_every_type_of_event_that_is_pinned() {
    let export = fs::read_to_string(newest().join("export.jsonl")).unwrap();
    let pinned = [EXAMPLES, LATER_EXAMPLES].into_iter();
    let kinds = pinned.flat_map(|json| serde_json::from_str::<Map<_, _>>(json).unwrap());
    let is_missing = |kind: &String| !export.contains(&format!(r#""type":"{kind}""#));
    assert_eq!(Vec::from_iter(kinds.map(|(kind, _)| kind).filter(is_missing)), [""; 0]);
}

#[cfg(all(feature = "kafka", feature = "postgres"))]
mod on_kafka {
    use super::*;
    use crate::cluster::{Cluster, Stack};

    /// The records that an export becomes, as the Java consumer prints them, each after its topic.
    pub async fn published(release: &Path) -> Vec<String> {
        let cluster = Cluster::on_postgres().await;
        let site = cluster.through_kafka(&Site::new()).with(&rules(release));
        restore(release, &site).await;
        let shop = site.start(&[]).await;
        shop.idle().await;
        let events = shop.all("events").await;
        let stock =
            events.iter().filter(|e| e["stream"].as_str().unwrap().starts_with("stock-")).count();
        let mut records = Vec::new();
        for (topic, count) in
            [("orders", events.len() - stock), ("stock", stock), ("dead-letters", 1)]
        {
            let lines = Stack::SHARED.consume(&cluster.topic(topic), count).await;
            records.extend(lines.iter().map(|line| format!("{topic}\t{line}")));
        }
        records.sort();
        records
    }

    fn parse(record: &str) -> Value {
        let [topic, partition, headers, key, value] = record.split('\t').collect::<Vec<_>>()[..]
        else {
            panic!("{record}")
        };
        let headers = headers.split('|').filter_map(|header| header.split_once(':'));
        // A seal is made with the log's id, and each restore makes a new log.
        let headers: Value =
            headers.map(|(name, text)| (name, if name == "ce_seal" { "" } else { text })).collect();
        let value: Value = serde_json::from_str(value).unwrap();
        serde_json::json!([topic, partition, headers, key, value])
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL and Kafka"]
    async fn each_export_is_published_as_it_was() {
        for release in releases() {
            let found: Vec<_> =
                published(&release).await.iter().map(|record| parse(record)).collect();
            let old = fs::read_to_string(release.join("kafka.tsv")).unwrap();
            assert_eq!(found.len(), old.lines().count());
            for record in old.lines().map(parse) {
                assert!(found.iter().any(|found| holds(found, &record)), "{record}");
            }
        }
    }
}
