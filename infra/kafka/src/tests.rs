//! What needs no real broker. The rest is tested in `tests/product/cluster`.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use ciranda_kernel::{Catalog, Data, Event, Origin, Position, Recorded, Unreadable};
use ciranda_log::{Commit, MemoryStore, Reader};
use ciranda_runtime::progress::{self, RELAY};
use ciranda_runtime::{Attempt, Failure, Handler, Interrupted, RealWorld, Runtime, Subscription};
use rdkafka::consumer::Consumer;
use rdkafka::message::OwnedMessage;
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{FutureProducer, FutureRecord};
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};
use rdkafka::{Offset, Timestamp, TopicPartitionList};
use uuid::Uuid;

use crate::client::{CONSUMER, PRODUCER};
use crate::inquiry::{self, INQUIRY_TIMEOUT};
use crate::record::{self, Claim};
use crate::topics::{needs_minimum, wait_until_served};
use crate::{Kafka, Settings, Topic};

const NOT_LEADER: RDKafkaRespErr = RDKafkaRespErr::RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION;

pub fn recorded(stream: &str, position: u64) -> Recorded {
    let event = Event {
        id: Uuid::new_v4(),
        stream: stream.into(),
        version: 1,
        kind: "Happened".into(),
        schema_version: 1,
        origin: Origin { order_id: Some("A1".into()), ..Origin::default() },
        data: Data::new(r#"{"total":5}"#.into()),
    };
    let (recorded_at, commit) = Default::default();
    Recorded { position: Position(position), recorded_at, commit, ends_commit: true, event }
}

pub async fn runtime() -> Runtime {
    runtime_with(Vec::new()).await
}

async fn runtime_with(events: Vec<Event>) -> Runtime {
    let store = Arc::new(MemoryStore::new(Uuid::new_v4()));
    let (reader, writer) = ciranda_log::open(store, Catalog::default()).await.unwrap();
    writer.append(Commit { events, ..Commit::default() }).await.unwrap();
    Runtime::new(reader, writer, Arc::new(RealWorld), Some(1))
}

pub fn subscription() -> Subscription {
    struct Idle;

    #[async_trait]
    impl Handler for Idle {
        fn wants(&self, _: &Recorded) -> Result<bool, Unreadable> {
            Ok(false)
        }

        async fn handle(&self, _: &Recorded, _: &Attempt<'_>) -> Result<(), Failure> {
            Ok(())
        }
    }

    Subscription::new("test", Arc::new(Idle))
}

fn settings() -> Settings {
    Settings {
        brokers: "kafka-1.invalid:9092, kafka-2.invalid:9092".into(),
        prefix: "shop".into(),
        partitions: 6,
        replication: None,
        retention: None,
        options: Vec::new(),
        stock_category: "stock",
    }
}

#[test]
fn private_and_internal_streams_have_no_topic() {
    let kafka = Kafka::new(settings()).unwrap();
    for (stream, route) in [
        ("payment-A1", Some((Topic::Orders, "A1"))),
        ("numbering-2026", Some((Topic::Orders, "A1"))),
        ("stock-RED-MUG", Some((Topic::Stock, "RED-MUG"))),
        ("_deadletter-7", Some((Topic::DeadLetters, "A1"))),
        ("private-A1", None),
        ("_frozen-june", None),
    ] {
        assert_eq!(kafka.route(&recorded(stream, 1)), route, "{stream}");
    }
}

#[test]
fn a_record_is_its_event_after_a_restore_or_an_upcast_and_not_after_tampering() {
    let event = recorded("order-A1", 7);
    let message = |event: &Recorded, data: &str| {
        let (data, headers) = (Some(data.into()), Some(record::headers(event, "A1", Uuid::max())));
        OwnedMessage::new(data, Some("A1".into()), "t".into(), Timestamp::now(), 0, 0, headers)
    };
    let genuine = message(&event, event.data.as_str());
    let claim = Claim::of(&genuine).unwrap();
    let changed = |change: fn(&mut Recorded)| {
        let mut event = event.clone();
        change(&mut event);
        event
    };
    assert!(claim.is(&event));
    let seal = |log| crate::record::seal(log, claim.id, &claim.at, claim.position);
    assert!(claim.seal == Some(&seal(Uuid::max())) && claim.seal != Some(&seal(Uuid::nil())));
    assert!(claim.is(&changed(|e| e.position = Position(900))));
    assert!(
        claim
            .is(&changed(|e| (e.event.schema_version, e.event.data) = (2, Data::new("{}".into()))))
    );
    assert!(!claim.is(&changed(|e| e.event.id = Uuid::new_v4())));
    assert!(!Claim::of(&message(&event, r#"{"total":0}"#)).unwrap().is(&event));
    assert!(Claim::of(&message(&recorded("private-A1", 7), "{}")).is_none());
    assert!(Claim::of(&genuine.clone().replace_headers(None)).is_none());
}

#[test]
fn a_seal_is_made_as_it_was_for_the_records_that_topics_hold() {
    let at = recorded("order-A1", 7).reference();
    assert_eq!(
        record::seal(Uuid::max(), Uuid::nil(), &at, Position(7)),
        "d627be6452be3a52a3c23b88073c0347"
    );
}

#[test]
fn a_wrong_setting_is_named_and_a_password_is_not() {
    let refusal = |settings| Kafka::new(settings).err().unwrap().to_string();
    let option = |key: &str, value: &str| Settings {
        options: vec![(key.into(), value.into())],
        ..settings()
    };
    assert!(refusal(Settings { prefix: "my shop".into(), ..settings() }).contains("prefix"));
    assert!(refusal(Settings { brokers: "kafka".into(), ..settings() }).contains("HOST:PORT"));
    assert!(refusal(option("acks", "1")).contains("acks is Ciranda's own"));
    let misspelt = refusal(option("sasl.pasword", "hunter2"));
    assert!(misspelt.contains("sasl.pasword") && !misspelt.contains("hunter2"), "{misspelt}");
    assert!(Kafka::new(option("acks", "all")).is_ok());
    assert!(Kafka::new(option("security.protocol", "ssl")).is_ok());
}

#[test]
fn an_option_under_another_name_replaces_the_default() {
    let options = [("topic.delivery.timeout.ms", "9000"), ("topic.auto.offset.reset", "error")];
    let options = options.map(|(key, value)| (key.into(), value.into())).into();
    let settings = Settings { options, ..settings() };
    assert_eq!(PRODUCER.config(&settings).get("message.timeout.ms"), Some("9000"));
    assert_eq!(CONSUMER.config(&settings).get("auto.offset.reset"), Some("error"));
}

#[test]
fn two_copies_are_asked_for_only_with_one_to_spare_and_never_instead_of_more() {
    assert!(needs_minimum(3, Some(1)) && needs_minimum(3, None) && needs_minimum(5, Some(2)));
    assert!(!needs_minimum(1, Some(1)) && !needs_minimum(2, Some(1)) && !needs_minimum(5, Some(3)));
}

#[tokio::test]
async fn a_question_to_brokers_that_are_down_ends_with_the_cause() {
    // Bound, so that no other test takes the port, but not listening.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let brokers = closed.local_addr().unwrap().to_string();
    let kafka = Kafka::new(Settings { brokers, ..settings() }).unwrap();
    let (examined, newest) = tokio::join!(kafka.examine(), kafka.newest_published());
    for Interrupted(cause) in [examined.unwrap_err(), newest.unwrap_err()] {
        assert!(cause.contains("Connection refused"), "{cause}");
    }
}

#[tokio::test]
async fn new_topics_are_waited_for_until_their_leaders_stop_refusing() {
    let cluster = MockCluster::new(1).unwrap();
    let kafka =
        Kafka::new(Settings { brokers: cluster.bootstrap_servers(), ..settings() }).unwrap();
    kafka.topics.iter().for_each(|topic| cluster.create_topic(topic, 1, 1).unwrap());
    cluster.request_errors(RDKafkaApiKey::ListOffsets, &[NOT_LEADER; 12]);
    wait_until_served(&kafka).await.unwrap();
    let ends = inquiry::ask(&kafka, |consumer| {
        Ok(consumer.fetch_watermarks("shop.orders", 0, INQUIRY_TIMEOUT))
    });
    assert_eq!(ends.await.unwrap(), Ok((0, 0)));
}

/// Like a real broker with a new partition, librdkafka's mock takes any batch as a producer's first.
#[tokio::test]
async fn a_refused_record_is_published_although_the_broker_took_the_next() {
    let cluster = MockCluster::new(1).unwrap();
    let (brokers, options) =
        (cluster.bootstrap_servers(), vec![("batch.num.messages".into(), "1".into())]);
    let kafka = Kafka::new(Settings { brokers, options, ..settings() }).unwrap();
    kafka.topics.iter().for_each(|topic| cluster.create_topic(topic, 1, 1).unwrap());
    // With slow answers, the second batch is on its way before the first is refused.
    cluster.broker_round_trip_time(1, Duration::from_millis(20)).unwrap();
    cluster.request_errors(RDKafkaApiKey::Produce, &[NOT_LEADER]);
    let events = ["order-A1", "payment-A1", "shipment-A1"].map(|stream| recorded(stream, 0).event);
    let runtime = runtime_with(events.to_vec()).await;

    kafka.relay(&runtime);
    let caught_up = wait_for_checkpoint(runtime.reader(), RELAY, Position(3));
    tokio::time::timeout(4 * INQUIRY_TIMEOUT, caught_up).await.unwrap();
    runtime.stop().await;

    let published = inquiry::ask(&kafka, |consumer| {
        let mut start = TopicPartitionList::new();
        start.add_partition_offset("shop.orders", 0, Offset::Beginning).unwrap();
        consumer.assign(&start).unwrap();
        let until_the_end = std::iter::from_fn(|| consumer.poll(INQUIRY_TIMEOUT)?.ok());
        Ok(until_the_end.map(|record| Claim::of(&record).unwrap().id).collect::<BTreeSet<_>>())
    });
    assert_eq!(published.await.unwrap(), events.map(|event| event.id).into());
}

/// No relay runs, so an event whose record is not fetched is never made up from the log.
#[tokio::test]
async fn a_group_goes_on_when_the_one_that_fetched_for_it_stops() {
    let cluster = MockCluster::new(1).unwrap();
    let kafka =
        Kafka::new(Settings { brokers: cluster.bootstrap_servers(), ..settings() }).unwrap();
    cluster.create_topic("shop.orders", 1, 1).unwrap();
    let producer: FutureProducer = PRODUCER.config(&kafka.settings).create().unwrap();
    let store = Arc::new(MemoryStore::new(Uuid::new_v4()));
    let (reader, writer) = ciranda_log::open(store, Catalog::default()).await.unwrap();
    let [fetcher, follower] =
        [1, 2].map(|_| Runtime::new(reader.clone(), writer.clone(), Arc::new(RealWorld), Some(1)));
    let join =
        |runtime, name| kafka.subscribe(runtime, Subscription::new(name, subscription().handler));
    let publish_until_it_reaches = async |stream, groups: &[&str]| {
        let events = vec![recorded(stream, 0).event];
        let event = writer.append(Commit { events, ..Commit::default() }).await.unwrap().remove(0);
        let record = FutureRecord::to("shop.orders").key("A1").payload(event.data.as_str());
        let record = record.headers(record::headers(&event, "A1", reader.log_id()));
        producer.send(record, INQUIRY_TIMEOUT).await.unwrap();
        for group in groups {
            wait_for_checkpoint(&reader, group, event.position).await;
        }
    };

    let story = async {
        join(&fetcher, "first");
        publish_until_it_reaches("order-A1", &["first"]).await;
        join(&follower, "second");
        wait_for_checkpoint(&reader, "second", Position(1)).await;
        publish_until_it_reaches("payment-A1", &["first", "second"]).await;
        fetcher.stop().await;
        publish_until_it_reaches("shipment-A1", &["second"]).await;
    };
    let outcome = tokio::time::timeout(Duration::from_secs(60), story).await;
    // Even after a failure, since dropping a member that has not left its group blocks.
    tokio::join!(fetcher.stop(), follower.stop());
    outcome.unwrap();
}

/// The caller bounds the wait.
async fn wait_for_checkpoint(reader: &Reader, subscriber: &str, position: Position) {
    let checkpoint = async || progress::of(reader, subscriber).await.unwrap();
    while checkpoint().await.is_none_or(|reached| reached.position < position) {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// The clients' threads may still run while the process exits. Exit handlers run in reverse order,
/// so one registered before OpenSSL starts runs after OpenSSL's own clean-up, if there is any.
#[test]
#[expect(unsafe_code, reason = "the standard library has no exit handlers")]
fn openssl_outlasts_the_exit() {
    const CHILD: &str = "CIRANDA_TEST_EXIT";
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }
    extern "C" fn use_openssl() {
        openssl::rand::rand_bytes(&mut [0; 4]).unwrap();
        eprintln!("OpenSSL still works");
    }

    if std::env::var_os(CHILD).is_some() {
        assert_eq!(atexit(use_openssl), 0);
        Kafka::new(settings()).unwrap();
        return;
    }
    let mut alone = std::process::Command::new(std::env::current_exe().unwrap());
    let ran = alone.arg("openssl_outlasts_the_exit").env(CHILD, "").output().unwrap();
    assert!(ran.status.success(), "{ran:?}");
    assert!(String::from_utf8_lossy(&ran.stderr).contains("OpenSSL still works"), "{ran:?}");
}
