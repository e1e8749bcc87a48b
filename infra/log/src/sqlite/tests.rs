use std::sync::Arc;

use ciranda_kernel::{Data, Event, Origin, Position, StreamName, Timestamp};
use fastrand::Rng;
use uuid::Uuid;

use super::index::BATCH_EVENTS;
use crate::conformance::{self, event, pages};
use crate::{Commit, DataFolder, MemoryStore, Rejection, SqliteStore, Store, StreamRead};

fn stream(rng: &mut Rng) -> StreamName {
    let (category, spread) = (["private", "stock"][rng.usize(..2)], [3, 400][rng.usize(..2)]);
    StreamName::new(category, &rng.usize(..spread).to_string())
}

async fn commit(rng: &mut Rng, truth: &MemoryStore) -> Commit {
    let (mut commit, stream) = (Commit::new(Uuid::new_v4(), Timestamp::UNIX_EPOCH), stream(rng));
    let whole = StreamRead { stream: stream.clone(), after: 0, limit: usize::MAX };
    let version = truth.read_streams(&[whole]).await.unwrap()[0].len() as u64;
    if stream.is_private() && rng.u8(..8) == 0 {
        commit.erase(stream.clone());
    }
    let expected = if rng.u8(..8) == 0 { rng.u64(..=version) } else { version };
    commit.events.extend((expected + 1..).take(rng.usize(1..20)).map(|version| Event {
        id: Uuid::new_v4(),
        stream: stream.clone(),
        version,
        kind: "Happened".into(),
        schema_version: 1,
        origin: Origin::default(),
        data: Data::new(format!(r#"{{"n":{version}}}"#)),
    }));
    commit
}

#[tokio::test]
async fn processes_that_come_and_go_agree_with_memory_across_batches_of_the_index() {
    let (folder, truth, mut rng) =
        (tempfile::tempdir().unwrap(), MemoryStore::new(Uuid::nil()), Rng::with_seed(1));
    let open = || SqliteStore::open(&DataFolder::create(folder.path()).unwrap()).unwrap();
    let mut stores = [open(), open(), open()];
    while truth.head().await.unwrap().0 < 5 * BATCH_EVENTS {
        let mut group = Vec::new();
        for _ in 0..rng.usize(1..8) {
            group.push(commit(&mut rng, &truth).await);
        }
        let outcomes = async |store: &dyn Store| {
            let outcomes = store.append(Arc::new(group.clone())).await.unwrap().outcomes;
            Vec::from_iter(outcomes.into_iter().map(|outcome| outcome.map(|stamp| stamp.positions)))
        };
        assert_eq!(outcomes(&stores[rng.usize(..2)]).await, outcomes(&truth).await);

        let read = |_| StreamRead {
            stream: stream(&mut rng),
            after: rng.u64(..30).pow(2),
            limit: rng.usize(1..300),
        };
        let reads: Vec<_> = (0..4).map(read).collect();
        let found = stores[rng.usize(..3)].read_streams(&reads).await.unwrap();
        assert_eq!(found, truth.read_streams(&reads).await.unwrap());
        if rng.u8(..50) == 0 {
            stores[rng.usize(..3)] = open();
        }
    }
    let all =
        async |store: &dyn Store| store.read_all(Default::default(), usize::MAX).await.unwrap();
    assert!(all(&stores[2]).await == all(&truth).await);
}

#[tokio::test]
async fn an_interrupted_load_is_finished_with_every_stream_in_its_index() {
    let (folder, truth, mut rng) =
        (tempfile::tempdir().unwrap(), MemoryStore::new(Uuid::nil()), Rng::with_seed(2));
    let open = || SqliteStore::open(&DataFolder::create(folder.path()).unwrap()).unwrap();
    while truth.head().await.unwrap().0 < 2 * BATCH_EVENTS {
        truth.append(Arc::new(vec![commit(&mut rng, &truth).await])).await.unwrap();
    }
    let log = truth.read_all(Position::START, usize::MAX).await.unwrap();
    let (early, late) =
        log.split_at(log[..10_000].iter().rposition(|e| e.ends_commit).unwrap() + 1);

    let (store, (send, unending)) = (open(), tokio::sync::mpsc::channel(1));
    send.send(early.to_vec()).await.unwrap();
    let has_written = async {
        while store.head().await.unwrap() == Position::START {
            tokio::task::yield_now().await;
        }
    };
    tokio::select! {
        ended = store.load(Position::START, unending) => panic!("{ended:?}"),
        () = has_written => {}
    }
    let store = open();
    store.load(store.head().await.unwrap(), pages(&[late])).await.unwrap();

    assert_eq!(store.database.read(super::index::indexed_through), Ok(log.len() as u64));
    let streams = std::collections::BTreeSet::from_iter(log.iter().map(|e| e.stream.clone()));
    for (after, limit) in [(0, usize::MAX), (63, 2), (100, 70)] {
        let read = |stream: &StreamName| StreamRead { stream: stream.clone(), after, limit };
        let reads: Vec<_> = streams.iter().map(read).collect();
        assert!(store.read_streams(&reads).await == truth.read_streams(&reads).await);
    }
}

#[tokio::test]
async fn a_load_that_skips_or_repeats_a_version_fails() {
    let source = MemoryStore::new(Uuid::nil());
    let commits = (1..=3).map(|version| conformance::commit([event("s-1", version)]));
    source.append(Arc::new(commits.collect())).await.unwrap();
    let log = source.read_all(Position::START, 9).await.unwrap();
    for (rest, expected) in [(&log[2..], 2), (&log[..1], 0)] {
        let folder = tempfile::tempdir().unwrap();
        let store = SqliteStore::open(&DataFolder::create(folder.path()).unwrap()).unwrap();
        let conflict = Rejection::Conflict { stream: "s-1".into(), expected, actual: 1 };
        assert_eq!(
            store.load(Position::START, pages(&[&log[..1], rest])).await,
            Err(conflict.into())
        );
    }
}
