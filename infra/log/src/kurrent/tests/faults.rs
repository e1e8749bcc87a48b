use std::sync::Arc;

use ciranda_kernel::{Catalog, Position, Recorded};
use futures_util::future::join_all;

use super::double::Double;
use super::{append, holding, open, open_twice};
use crate::conformance::{commit, event};
use crate::{AppendError, Commit, Put, Store, StoreError};

const FAULTS: [&str; 3] = ["lose-request", "lose-reply", "land-late"];

async fn all(store: &dyn Store) -> Vec<Recorded> {
    store.read_all(Position::START, 10_000).await.unwrap()
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the KurrentDB double"]
async fn an_unanswered_append_is_called_unknown_whether_or_not_it_landed() {
    let mut double = Double::start(&[]);
    let store = open(&double.url()).await;
    for (fault, head) in [("lose-request", 0), ("lose-reply", 1)] {
        double.tell(fault);
        let outcome = store.append(Arc::new(vec![commit([event("s-1", 1)])])).await;
        assert!(matches!(outcome, Err(StoreError::OutcomeUnknown(_))), "{outcome:?}");
        assert_eq!(store.head().await, Ok(Position(head)));
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the KurrentDB double"]
async fn the_writer_settles_any_two_faults_in_a_row_and_the_commit_lands_once() {
    let mut double = Double::start(&[]);
    let store = open(&double.url()).await;
    let (reader, writer) = crate::open(store.clone(), Catalog::default()).await.unwrap();
    let mut acknowledged = Vec::new();
    for (version, faults) in (1..).zip(FAULTS.iter().flat_map(|a| FAULTS.map(|b| [*a, b]))) {
        for fault in faults {
            double.tell(fault);
        }
        let events = commit([event("s-1", version), event("private-1", version)]);
        let sent = Commit { puts: vec![Put::json("count", &version)], ..events };
        acknowledged.extend(writer.append(sent).await.unwrap());
    }
    assert_eq!(double.tell("injected"), "18");
    assert!(all(&*store).await.iter().eq(acknowledged.iter().map(Arc::as_ref)));
    assert_eq!(reader.record("count").await.unwrap().unwrap().version, 9);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the KurrentDB double"]
async fn two_processes_on_a_bad_network_lose_nothing_and_repeat_nothing() {
    let mut double = Double::start(&[]);
    let (one, other) = open_twice(&double.url()).await;
    // Opening is not tried again, so it comes before the faults.
    let writer = async |store| crate::open(store, Catalog::default()).await.unwrap().1;
    let (one, other) = (writer(one).await, writer(other).await);
    double.tell("every 7");
    let write = async |(stream, writer): (&str, crate::Writer)| {
        let mut acknowledged = Vec::new();
        for version in 1..=20 {
            let sent = commit([event(stream, version)]);
            acknowledged.extend(loop {
                match writer.append(sent.clone()).await {
                    Err(AppendError::Store(
                        StoreError::Unavailable(_) | StoreError::OutcomeUnknown(_),
                    )) => {}
                    answered => break answered.unwrap(),
                }
            });
        }
        acknowledged
    };
    let mut acknowledged = join_all([write(("s-1", one)), write(("s-2", other))]).await.concat();
    acknowledged.sort_by_key(|event| event.position);

    assert!(double.tell("injected").parse::<u32>().unwrap() >= 5);
    let stored = all(&*open(&double.url()).await).await;
    assert_eq!(stored.len(), 40);
    assert!(stored.iter().eq(acknowledged.iter().map(Arc::as_ref)));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the KurrentDB double"]
async fn an_outage_is_reported_and_outlived() {
    let mut double = Double::start(&[]);
    let store = open(&double.url()).await;
    double.tell("down");
    // The first call finds its connection gone, and the others cannot make one.
    for _ in 0..3 {
        assert!(matches!(store.head().await, Err(StoreError::Unavailable(_))));
    }
    let outcome = store.append(Arc::new(vec![commit([event("s-1", 1)])])).await;
    assert!(matches!(outcome, Err(StoreError::Unavailable(_))), "{outcome:?}");

    double.tell("up");
    append(&store, commit([event("s-1", 1)])).await;
    assert_eq!(store.head().await, Ok(Position(1)));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the KurrentDB double"]
async fn an_erasure_left_unfinished_hides_its_data_and_is_finished_by_another_process() {
    let mut double = Double::start(&[]);
    let (eraser, other) = open_twice(&double.url()).await;
    let data = async || -> Vec<String> {
        all(&*other).await.iter().map(|event| event.data.as_str().into()).collect()
    };
    append(&eraser, commit([holding(r#""personal""#, event("private-1", 1))])).await;
    double.tell("deny-metadata");
    let erasing = commit([holding(r#""erased""#, event("private-1", 2))]);
    append(&eraser, Commit { erasures: vec!["private-1".into()], ..erasing }).await;
    assert_eq!(data().await, ["{}", r#""erased""#]);
    assert_eq!(double.tell("would-keep personal"), "true");
    assert_eq!(other.read_records("", "\u{10FFFF}z", 9).await, Ok(vec![]));

    double.tell("allow-metadata");
    append(&other, commit([])).await;
    assert_eq!(double.tell("would-keep personal"), "false");
    assert_eq!(data().await, ["{}", r#""erased""#]);
    assert_eq!(other.current_ledger().await.unwrap().records_from("").count(), 0);
}
