//! What others find on the topics, and what they may do to them.

use std::collections::BTreeMap;

use ciranda_kafka::{Kafka, Replication, Settings};
use serde_json::{Value, json};
use tokio::process::Command;

use super::*;

const KAFKA: Stack = Stack::SHARED;

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

fn client(brokers: &str, prefix: &str) -> Kafka {
    let settings = Settings {
        brokers: brokers.into(),
        prefix: prefix.into(),
        partitions: 1,
        replication: None,
        retention: None,
        options: Vec::new(),
        stock_category: "stock",
    };
    Kafka::new(settings).unwrap()
}

/// The attributes, data, key and partition of each record, by the CloudEvents SDK for Python.
async fn cloud_events(topic: &str, count: usize) -> Vec<Value> {
    let input = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&input, KAFKA.consume(topic, count).await.join("\n")).unwrap();
    let python = std::env::var("CIRANDA_TEST_CLOUDEVENTS").expect("scripts/test-cluster sets it");
    let mut parser = Command::new(python);
    parser.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/cluster/parse_records.py"));
    serde_json::from_str(&run(parser.stdin(input.reopen().unwrap())).await.success()).unwrap()
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Kafka and the CloudEvents SDK"]
async fn the_java_consumer_and_an_sdk_read_every_event_where_the_java_producer_would_put_it() {
    let cluster = Cluster::on_kafka().await.with(&["--kafka-partitions", "5"]);
    let shop = cluster.site.start(&[]).await;
    place(&shop, "mug", 12).await;
    shop.receive("xícara", 1).await;
    let contact = json!({"contact": {"name": "Secret Name", "email": "secret@example.com"}});
    shop.send("orders", with(order("x", "xícara", 1), contact)).await;
    shop.idle().await;
    let events = shop.all("events").await;
    shop.stop().await;

    let (stock, orders): (Vec<_>, Vec<_>) =
        events.iter().partition(|event| text(&event["stream"]).starts_with("stock-"));
    let mut places = BTreeMap::new();
    for (topic, events) in [("orders", orders), ("stock", stock)] {
        let mut records = cloud_events(&cluster.topic(topic), events.len()).await;
        let all = Value::from(records.clone()).to_string();
        assert!(!all.contains("ecret") && !all.contains(APPROVED));
        for event in events {
            let key = match topic {
                "orders" => text(&event["order_id"]),
                _ => text(&event["stream"])["stock-".len()..].into(),
            };
            // The first left with this key, so a key's records are in log order.
            let record = records.remove(records.iter().position(|r| r["key"] == key).unwrap());
            for (attribute, field) in [
                ("id", "id"),
                ("type", "type"),
                ("subject", "stream"),
                ("version", "version"),
                ("position", "position"),
                ("orderid", "order_id"),
                ("causedby", "caused_by"),
                ("data", "data"),
            ] {
                assert_eq!(
                    text(&record[attribute]),
                    text(&event[field]),
                    "{record} is not {event}"
                );
            }
            assert_eq!(text(&record["seal"]).len(), 32, "{record}");
            places.insert(key, format!("Partition:{}", record["partition"]));
        }
    }

    // That topic is empty, and has as many partitions.
    let empty = cluster.topic("dead-letters");
    let keyed: Vec<_> = places.keys().map(|key| format!("by:java\t{key}\t-")).collect();
    KAFKA.produce(&empty, &keyed).await;
    let by_java = KAFKA.consume(&empty, keyed.len()).await;
    let fields = by_java.iter().map(|line| line.split('\t').map(String::from).collect::<Vec<_>>());
    assert_eq!(places, fields.map(|fields| (fields[2].clone(), fields[0].clone())).collect());

    let described = KAFKA.call(&["kafka", "topics", "--describe", "--topic", &empty]).await;
    assert!(described.contains("PartitionCount: 5") && described.contains("retention.ms=-1"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Kafka and the CloudEvents SDK"]
async fn a_record_that_is_no_event_of_the_log_is_one_dead_letter_whatever_restarts() {
    let cluster = Cluster::on_kafka().await;
    let (topic, shop) = (cluster.topic("orders"), cluster.site.start(&[]).await);
    shop.receive("mug", 10).await;
    shop.send("orders", order("real", "mug", 1)).await;
    shop.idle().await;
    let created = KAFKA.consume(&topic, 1).await.remove(0);
    let created = created.split_once('\t').unwrap().1;
    let poison_records = [
        "from:nowhere\treal\tnot even JSON".into(),
        created.replace("real", "forged"),
        created.replace(r#""quantity":1"#, r#""quantity":9"#),
    ];
    KAFKA.produce(&topic, &[&poison_records[..], &[created.into()]].concat()).await;
    let letters = eventually("each poison record is a dead letter", async || {
        Some(shop.all("dead-letters").await).filter(|letters| letters.len() >= poison_records.len())
    })
    .await;
    shop.send(&format!("dead-letters/{}/discard", text(&letters[0]["id"])), json!({})).await;
    shop.idle().await;
    shop.stop().await;

    // Every group meets them again, twice.
    for (id, step) in [("second", "dispatch"), ("third", "deliver")] {
        let reset = ["--reset-offsets", "--to-earliest", "--all-topics", "--execute"];
        let services = ciranda_reactors::services(
            &Default::default(),
            std::sync::Arc::new(ciranda_reactors::gateway::NoGateway),
        );
        let groups: Vec<_> = services.subscribers().map(|name| cluster.topic(name)).collect();
        let groups: Vec<_> = groups.iter().flat_map(|group| ["--group", group]).collect();
        KAFKA.call(&[&["kafka", "consumer-groups"], &reset[..], &groups].concat()).await;
        let shop = cluster.site.start(&[]).await;
        shop.send("orders", order(id, "mug", 1)).await;
        // Its record lies behind the garbage, so idle means that every group has read past that.
        shop.send(&format!("shipments/real/{step}"), json!({})).await;
        shop.until(id, "paid").await;
        shop.idle().await;
        assert_eq!(shop.all("dead-letters").await, letters[1..]);
        shop.stop().await;
    }

    let shop = cluster.site.start(&[]).await;
    shop.get("orders/forged").await.is(404);
    assert_eq!(shop.stock("mug").await, (9, 2));
    let notices = cloud_events(&cluster.topic("dead-letters"), letters.len()).await;
    let mut announced: Vec<_> = notices.into_iter().map(|notice| notice["data"].clone()).collect();
    announced.sort_by_key(|letter| text(&letter["id"]));
    assert_eq!(announced, letters);
}

#[tokio::test]
#[ignore = "needs PostgreSQL and Kafka"]
async fn records_lost_to_retention_are_made_up_from_the_log() {
    let cluster = Cluster::on_kafka().await;
    let shop = cluster.site.start(&["--roles", "command-api,query-api,projector,relay"]).await;
    let services = cluster.site.start(&["--roles", &saga_roles()]).await;
    place(&shop, "before", 10).await;
    expect_paid(&shop, "before", 10).await;
    services.stop().await;

    place(&shop, "lost", 20).await;
    eventually("the relay has published them", async || {
        (subscriber(&shop, "relay").await?["lag"] == 0).then_some(())
    })
    .await;
    assert_ne!(subscriber(&shop, "inventory").await.unwrap()["lag"], 0);
    let everything = |n| json!({"topic": cluster.topic("orders"), "partition": n, "offset": -1});
    let plan = cluster.site.scratch().join("delete.json");
    let partitions: Vec<_> = (0..3).map(everything).collect();
    std::fs::write(&plan, json!({"version": 1, "partitions": partitions}).to_string()).unwrap();
    KAFKA.call(&["kafka", "delete-records", "--offset-json-file", plan.to_str().unwrap()]).await;

    let services = cluster.site.start(&["--roles", &saga_roles()]).await;
    expect_paid(&shop, "lost", 20).await;
    assert!(services.stop().await.contains("making them up from the log"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL and Kafka"]
async fn a_restored_shop_knows_its_old_records() {
    let cluster = Cluster::on_kafka().await;
    let shop = cluster.site.start(&[]).await;
    place(&shop, "before", 10).await;
    shop.idle().await;
    shop.stop().await;
    let backup = cluster.site.scratch().join("backup");
    cluster.site.run(&["export", backup.to_str().unwrap()]).await.success();

    let restored = cluster.through_kafka(&Site::new());
    restored.run(&["restore", backup.to_str().unwrap()]).await.success();
    let shop = restored.start(&[]).await;
    place(&shop, "after", 10).await;
    expect_paid(&shop, "after", 10).await;
    expect_paid(&shop, "before", 10).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL and Kafka"]
async fn the_newest_published_events_are_found_behind_poison_records_and_no_group_is_made() {
    let cluster = Cluster::on_kafka().await.with(&["--kafka-partitions", "2"]);
    let kafka = client(&brokers(), cluster.prefix());
    assert_eq!(kafka.newest_published().await.unwrap(), []);
    let absent = kafka.examine().await.unwrap();
    assert!(absent.len() == 3 && absent.iter().all(|topic| topic.replication.is_none()));
    assert!(!KAFKA.call(&["kafka", "topics", "--list"]).await.contains(cluster.prefix()));

    let shop = cluster.site.start(&[]).await;
    place(&shop, "mug", 12).await;
    shop.idle().await;
    let events = shop.all("events").await;
    shop.stop().await;
    let stock = events.iter().filter(|e| text(&e["stream"]).starts_with("stock-")).count();
    let mut last = BTreeMap::new();
    for (topic, count) in [("orders", events.len() - stock), ("stock", stock)] {
        for record in cloud_events(&cluster.topic(topic), count).await {
            let fields = ["seal", "position", "id", "subject", "version"].map(|f| text(&record[f]));
            last.insert((topic, text(&record["partition"])), fields.join(" "));
        }
    }
    // The one SKU leaves a partition of its topic empty.
    assert_eq!(last.len(), 3);
    let poison_records: Vec<_> = (0..6).map(|n| format!("from:nowhere\tmug-{n}\t-")).collect();
    KAFKA.produce(&cluster.topic("orders"), &poison_records).await;

    let newest = kafka.newest_published().await.unwrap();
    let newest = newest
        .iter()
        .map(|p| format!("{} {} {} {} {}", p.seal, p.position, p.id, p.at.stream, p.at.version));
    assert_eq!(Vec::from_iter(newest), Vec::from_iter(last.into_values()));
    let groups = KAFKA.call(&["kafka", "consumer-groups", "--list"]).await;
    assert!(
        groups.contains(&cluster.topic("inventory")) && !groups.contains("inquiry"),
        "{groups}"
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL and Kafka"]
async fn new_topics_with_three_replicas_need_two_in_sync() {
    let stack = Stack::own("--brokers=3").await;
    let brokers = stack.setting("CIRANDA_KAFKA").await;
    // Kafka's own default, which the stack raises.
    let lax = ["--entity-type", "brokers", "--entity-default", "--add-config"];
    let alter = [&["kafka", "configs", "--alter"], &lax[..], &["min.insync.replicas=1"]];
    stack.call(&alter.concat()).await;
    let examine = async |prefix, is_ready: fn(&Replication) -> bool| {
        eventually("the topics are as expected", async || {
            let topics = client(&brokers, prefix).examine().await.ok()?;
            let each = topics.iter().map(|topic| topic.replication.filter(is_ready));
            each.collect::<Option<Vec<_>>>()
        })
        .await
    };
    let cases: [(_, &[_], _, _); 3] = [
        ("asked", &["--kafka-replication", "3"], 3, 2),
        ("default", &[], 3, 2),
        ("pair", &["--kafka-replication", "2"], 2, 1),
    ];
    for (prefix, flags, replicas, minimum) in cases {
        let relay = ["--kafka", &brokers, "--kafka-prefix", prefix, "--roles", "relay"];
        let shop = Shop::start(&[&relay, flags].concat()).await;
        let found = examine(prefix, |r| r.in_sync == r.replicas && r.min_in_sync.is_some()).await;
        let expected = Replication { replicas, in_sync: replicas, min_in_sync: Some(minimum) };
        assert_eq!(found, [expected; 3], "{prefix}");
        shop.stop().await;
    }

    stack.call(&["stop", "kafka-3"]).await;
    let found = examine("asked", |replication| replication.in_sync < 3).await;
    assert_eq!(found, [Replication { replicas: 3, in_sync: 2, min_in_sync: Some(2) }; 3]);
}
