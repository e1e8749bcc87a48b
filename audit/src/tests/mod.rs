//! A sound log, broken in one way at a time.

mod broken;
mod edits;
mod imported;
mod locations;

use std::collections::BTreeMap;
use std::sync::Arc;

use ciranda_kernel::{Catalog, Data, Event, Origin, Position, StreamName, Timestamp};
use ciranda_log::{Commit, MemoryStore, Put, Store};
use ciranda_runtime::dead_letter::{DeadLetter, LETTERS};
use ciranda_runtime::progress::Progress;
use ciranda_runtime::retry::RETRIES;
use uuid::Uuid;

use crate::{Report, audit};

const SUBSCRIBERS: &str = "order inventory fraud fraud-deadlines payment payment-deadlines payment-gateway shipping invoice";

/// A line is a stream, a type and the data. An `@` after the type gives the event's order. A line is
/// picked by how it starts.
#[derive(Clone)]
struct Log {
    lines: Vec<String>,
    /// Every subscriber's checkpoint. `None` means the head.
    checkpoint: Option<Position>,
    records: Vec<Put>,
}

fn sound() -> Log {
    log(include_str!("sound.txt"))
}

fn log(text: &str) -> Log {
    let lines = text.lines().filter(|line| !line.is_empty());
    Log { lines: lines.map(Into::into).collect(), checkpoint: None, records: Vec::new() }
}

impl Log {
    fn find(&self, start: &str) -> usize {
        self.lines.iter().position(|line| line.starts_with(start)).expect(start)
    }

    fn without(mut self, start: &str) -> Self {
        self.lines.remove(self.find(start));
        self
    }

    fn ending_before(mut self, start: &str) -> Self {
        self.lines.truncate(self.find(start));
        self
    }

    fn twice(mut self, start: &str) -> Self {
        let index = self.find(start);
        self.lines.insert(index, self.lines[index].clone());
        self
    }

    fn changing(mut self, start: &str, from: &str, to: &str) -> Self {
        let index = self.find(start);
        self.lines[index] = self.lines[index].replacen(from, to, 1);
        self
    }

    fn then(mut self, line: &str) -> Self {
        self.lines.push(line.into());
        self
    }

    async fn audit(self) -> Report {
        let mut commit = Commit::new(Uuid::new_v4(), Timestamp::default());
        let mut versions = BTreeMap::<StreamName, u64>::new();
        for line in &self.lines {
            let [stream, kind, data] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else {
                panic!("{line}")
            };
            let (kind, order) =
                kind.split_once('@').map_or((kind, None), |(kind, id)| (kind, Some(id)));
            let version = versions.entry(stream.into()).and_modify(|v| *v += 1).or_insert(1);
            if kind != "Lost" {
                commit.events.push(Event {
                    id: Uuid::new_v4(),
                    stream: stream.into(),
                    version: *version,
                    kind: kind.into(),
                    schema_version: 1,
                    origin: Origin { order_id: order.map(Into::into), ..Origin::default() },
                    data: Data::new(data.into()),
                });
            }
        }
        let position = self.checkpoint.unwrap_or(Position(commit.events.len() as u64));
        let progress = Progress { position, ..Progress::default() };
        commit.puts = SUBSCRIBERS.split(' ').map(|name| progress.put(name)).collect();
        commit.puts.extend(self.records);
        let store = Arc::new(MemoryStore::new(Uuid::new_v4()));
        store.append(Arc::new(vec![commit])).await.unwrap().outcomes.pop().unwrap().unwrap();
        let (reader, _) = ciranda_log::open(store, Catalog::default()).await.unwrap();
        audit(&reader).await.unwrap()
    }
}

#[tokio::test]
async fn a_sound_log_is_clean() {
    let report = sound().audit().await;
    assert!(report.is_clean(), "{:?}", report.faults);
    assert_eq!((report.orders, report.skus, report.in_flight, report.parked), (6, 1, 0, 0));
}

#[tokio::test]
async fn a_discount_that_takes_some_of_a_lines_tax_is_no_fault() {
    let line = r#""unit_price":50,"discount":100,"tax":100"#;
    let report = sound().changing("order-2 OrderCreated", r#""unit_price":50"#, line).audit().await;
    assert!(report.is_clean(), "{:?}", report.faults);
}

#[tokio::test]
async fn an_order_that_a_service_has_yet_to_reach_is_in_flight() {
    let log = sound().ending_before("screening-1");
    let last = log.lines.len() as u64;
    let report = Log { checkpoint: Some(Position(last - 1)), ..log.clone() }.audit().await;
    assert_eq!((report.fault_count, report.in_flight), (0, 1));
    let report = Log { checkpoint: Some(Position(last)), ..log }.audit().await;
    assert_eq!((report.fault_count, report.in_flight), (1, 0));
}

fn letter(service: &str) -> DeadLetter {
    DeadLetter {
        service: service.into(),
        key: "1".into(),
        order_id: Some("1".into()),
        events: Vec::new(),
        error: String::new(),
        attempts: 1,
        failed_at: Timestamp::default(),
        discardable: false,
        retry: None,
    }
}

#[tokio::test]
async fn a_dead_letter_excuses_only_its_own_service() {
    for (service, faults, parked) in [("fraud", 0, 1), ("payment", 1, 0)] {
        let letter = letter(service);
        let records = vec![Put::json(format!("{LETTERS}{}", letter.id()), &letter)];
        let report = Log { records, ..sound().ending_before("screening-1") }.audit().await;
        assert_eq!((report.fault_count, report.parked), (faults, parked));
    }
}

#[tokio::test]
async fn an_order_that_waits_for_a_retry_is_in_flight() {
    let records = vec![Put::json(format!("{RETRIES}fraud.1"), &letter("fraud"))];
    let report = Log { records, ..sound().ending_before("screening-1") }.audit().await;
    assert_eq!((report.fault_count, report.in_flight), (0, 1));
}

#[tokio::test]
async fn a_checkpoint_past_the_head_shows_that_events_are_lost() {
    let report = Log { checkpoint: Some(Position(1_000)), ..sound() }.audit().await;
    assert_eq!((report.fault_count, report.faults[0].subject), (1, "log"));
}

#[tokio::test]
async fn waiting_for_money_under_a_deadline_is_no_fault() {
    let records = vec![Put::json("deadline/payment/00000000000000000001/2", &())];
    let report = Log { records, ..sound().ending_before("payment-2 PaymentFailed") }.audit().await;
    assert_eq!((report.fault_count, report.in_flight), (0, 0));
}
