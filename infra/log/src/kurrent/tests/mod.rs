//! `scripts/test-kurrentdb` runs these, and sets the variables that they need.

mod connecting;
mod double;
mod faults;

use std::sync::Arc;

use ciranda_kernel::{Data, Event, Position};
use uuid::Uuid;

use super::KurrentStore;
use super::ledger::SWEEP_EVERY;
use super::session::{AppendRecord, AppendRequest};
use crate::conformance::{Subject, commit, conforms, event};
use crate::{Commit, Put, Store, StoreError};

/// A log of its own on the server under test.
fn fresh_url() -> String {
    let url = std::env::var("CIRANDA_TEST_KURRENTDB").expect("CIRANDA_TEST_KURRENTDB is not set");
    let separator = if url.contains('?') { '&' } else { '?' };
    format!("{url}{separator}streamPrefix=test{}.", Uuid::new_v4().simple())
}

async fn open(url: &str) -> Arc<KurrentStore> {
    Arc::new(KurrentStore::open(url).await.unwrap())
}

/// Opens a log twice at once, so that both openings try to start it.
async fn open_twice(url: &str) -> (Arc<KurrentStore>, Arc<KurrentStore>) {
    tokio::join!(open(url), open(url))
}

async fn append(store: &KurrentStore, commit: Commit) {
    store.append(Arc::new(vec![commit])).await.unwrap().outcomes.remove(0).unwrap();
}

fn holding(data: &str, event: Event) -> Event {
    Event { data: Data::new(data.into()), ..event }
}

conforms!(
    #[ignore = "needs KurrentDB"]
    conformance,
    {
        let (one, other) = open_twice(&fresh_url()).await;
        Subject { stores: [one, other], _guard: Box::new(()) }
    }
);

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs KurrentDB"]
async fn names_that_differ_only_in_case_or_escapes_are_different_streams() {
    let store = open(&fresh_url()).await;
    let names = ["s-85123A", "s-85123a", "s-85123^a", "s-σ", "s-ς", "s-Σ", "s-%cf%83", "s-%CF%83"];
    append(&store, commit(names.map(|name| event(name, 1)))).await;
    append(&store, commit(names.map(|name| event(name, 2)))).await;
    assert_eq!(store.layout.events(&"s-85123A".into()).split_once('.').unwrap().1, "s-85123^A");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs KurrentDB"]
async fn records_outlive_the_truncation_of_the_ledger() {
    let url = fresh_url();
    let (writer, sleeper) = open_twice(&url).await;
    let write = |puts| append(&writer, Commit { puts, ..commit([]) });
    // Enough to make a sweep take several entries.
    write((0..40).map(|n| Put::json(format!("old/{n:02}"), &"x".repeat(5_000))).collect()).await;
    assert_eq!(sleeper.read_records("", "z", 99).await.unwrap().len(), 40);
    write(vec![Put::delete("old/07")]).await;
    let rounds = 2 * SWEEP_EVERY + 50;
    for round in 1..=rounds {
        write(vec![Put::json("checkpoint", &round)]).await;
    }

    let oldest = writer.server.read(&writer.layout.ledger, 0, 1).await.unwrap();
    assert!(oldest[0].revision >= SWEEP_EVERY);
    let expected = writer.read_records("", "z", 99).await.unwrap();
    assert_eq!((expected.len(), expected[0].version, expected[1].version), (40, rounds, 1));
    assert_eq!(sleeper.read_records("", "z", 99).await.unwrap(), expected);
    let newcomer = open(&url).await;
    assert_eq!(newcomer.read_records("", "z", 99).await.unwrap(), expected);
    assert_eq!(newcomer.id(), writer.id());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs KurrentDB"]
async fn a_process_that_never_pauses_does_not_starve_a_large_commit() {
    let (busy, other) = open_twice(&fresh_url()).await;
    let chatter = async {
        for version in 1.. {
            append(&busy, commit([event("s-busy", version)])).await;
        }
    };
    let basket = commit((0..200).map(|sku| event(&format!("stock-{sku}"), 1)));
    tokio::select! {
        () = chatter => unreachable!(),
        () = append(&other, basket) => {}
    }
    assert_eq!(busy.server.length(&busy.layout.events(&"stock-199".into())).await, Ok(1));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs KurrentDB"]
async fn streams_that_others_have_changed_are_named_and_never_guessed_at() {
    let store = open(&fresh_url()).await;
    // A reader stops at the first damage that it meets, so each stream gets its own.
    let reader = async || crate::open(store.clone(), Default::default()).await.unwrap().0;
    let (first, second) = (reader().await, reader().await);
    append(&store, commit([event("s-1", 1), event("s-1", 2)])).await;
    let [cut, foreign] = ["s-1", "s-2"].map(|name| store.layout.events(&name.into()));
    store.server.truncate(&cut, 1).await.unwrap();
    let stray = AppendRecord::json(Uuid::new_v4(), "Stray", "{}".into());
    let session = vec![AppendRequest::new(foreign.clone(), None, vec![stray])];
    store.server.append(session).await.unwrap().unwrap();

    assert_eq!(
        first.read_stream(&"s-1".into(), 0, 9).await,
        Err(StoreError::Damaged(format!("event 0 of {cut} has been deleted from KurrentDB")))
    );
    assert_eq!(
        second.read_stream(&"s-2".into(), 0, 9).await,
        Err(StoreError::Damaged(format!("event 0 of {foreign} was not written by Ciranda")))
    );
    assert_eq!(store.head().await, Ok(Position(2)));
}
