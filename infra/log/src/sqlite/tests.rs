use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ciranda_kernel::{Data, Event, Origin, Position, StreamName, Timestamp};
use fastrand::Rng;
use uuid::Uuid;

use super::INDEX_FOLDER;
use super::index::SPAN_EVENTS;
use crate::conformance::{self, event};
use crate::{Commit, DataFolder, MemoryStore, SqliteStore, Store, StoreError, StreamRead};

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
        origin: Origin { order_id: rng.bool().then(|| stream.id().into()), ..Origin::default() },
        data: Data::new(format!(
            r#"{{"n":{version},"pad":"{}"}}"#,
            "é".repeat(rng.usize(..9).pow(2))
        )),
    }));
    commit
}

#[tokio::test]
async fn processes_that_come_and_go_agree_with_memory_across_segments_of_the_index() {
    let (folder, truth, mut rng) =
        (tempfile::tempdir().unwrap(), MemoryStore::new(Uuid::nil()), Rng::with_seed(1));
    let open = || SqliteStore::open(&DataFolder::create(folder.path()).unwrap()).unwrap();
    let mut stores = [open(), open(), open()];
    while truth.head().await.unwrap().0 < 90 * SPAN_EVENTS {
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

fn open(folder: &Path) -> SqliteStore {
    SqliteStore::open(&DataFolder::create(folder).unwrap()).unwrap()
}

/// Appends the same commits to both, until they have this many spans.
async fn fill(folder: &Path, truth: &MemoryStore, spans: u64, seed: u64) {
    let (store, mut rng) = (open(folder), Rng::with_seed(seed));
    while truth.head().await.unwrap().0 < spans * SPAN_EVENTS {
        let mut group = Vec::new();
        for _ in 0..20 {
            group.push(commit(&mut rng, truth).await);
        }
        truth.append(Arc::new(group.clone())).await.unwrap();
        store.append(Arc::new(group)).await.unwrap();
    }
    store.close().await.unwrap();
}

async fn assert_same_streams(store: &SqliteStore, truth: &MemoryStore) {
    let log = truth.read_all(Position::START, usize::MAX).await.unwrap();
    let streams = BTreeSet::from_iter(log.iter().map(|event| event.stream.clone()));
    for (after, limit) in [(0, usize::MAX), (63, 2), (100, 70)] {
        let read = |stream: &StreamName| StreamRead { stream: stream.clone(), after, limit };
        let reads: Vec<_> = streams.iter().map(read).collect();
        assert!(store.read_streams(&reads).await == truth.read_streams(&reads).await);
    }
}

fn segments(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder.join(INDEX_FOLDER)).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.file_name().unwrap().to_str().unwrap().starts_with('0')).collect()
}

/// A copy that no background work of an earlier opening can reach.
fn copy_of(folder: &Path) -> tempfile::TempDir {
    let copy = tempfile::tempdir().unwrap();
    for name in ["FORMAT", "log.sqlite"] {
        fs::copy(folder.join(name), copy.path().join(name)).unwrap();
    }
    copy
}

#[tokio::test]
async fn an_index_that_is_missing_or_damaged_anywhere_is_built_again() {
    let (source, truth) = (tempfile::tempdir().unwrap(), MemoryStore::new(Uuid::nil()));
    fill(source.path(), &truth, 22, 2).await;
    let folder = copy_of(source.path());
    let reader = || SqliteStore::open_to_read(&DataFolder::open(folder.path()).unwrap()).unwrap();
    assert_same_streams(&reader(), &truth).await;
    assert!(!folder.path().join(INDEX_FOLDER).exists(), "a reader wrote to the folder");

    assert_same_streams(&open(folder.path()), &truth).await;
    let sound = Vec::from_iter(
        segments(folder.path()).into_iter().map(|path| (fs::read(&path).unwrap(), path)),
    );
    assert!(sound.len() >= 3);
    for percent in [0, 50, 99, 100] {
        for (bytes, path) in &sound {
            let mut damaged = bytes.clone();
            damaged[(bytes.len() - 1) * percent / 100] ^= 4;
            fs::write(path, damaged).unwrap();
        }
        assert_same_streams(&reader(), &truth).await;
        assert_same_streams(&open(folder.path()), &truth).await;
    }
}

#[tokio::test]
async fn streams_are_read_though_the_newest_segments_cannot_be_written() {
    let (source, truth) = (tempfile::tempdir().unwrap(), MemoryStore::new(Uuid::nil()));
    fill(source.path(), &truth, 3, 6).await;
    let folder = copy_of(source.path());
    fs::write(folder.path().join(INDEX_FOLDER), "a file in the folder's place").unwrap();
    assert_same_streams(&open(folder.path()), &truth).await;
}

#[tokio::test]
async fn the_index_of_events_that_the_log_has_lost_is_not_used() {
    let (folder, lost, truth) = (
        tempfile::tempdir().unwrap(),
        MemoryStore::new(Uuid::nil()),
        MemoryStore::new(Uuid::nil()),
    );
    open(folder.path()).close().await.unwrap();
    let older = copy_of(folder.path());
    fill(folder.path(), &lost, 14, 3).await;
    fill(older.path(), &truth, 14, 4).await;

    let (stale, mixed) = (copy_of(folder.path()), copy_of(older.path()));
    assert_same_streams(&open(stale.path()), &lost).await;
    fs::rename(stale.path().join(INDEX_FOLDER), mixed.path().join(INDEX_FOLDER)).unwrap();
    assert!(!segments(mixed.path()).is_empty());
    assert_same_streams(&open(mixed.path()), &truth).await;
}

#[tokio::test]
async fn no_changed_byte_of_a_block_goes_unnoticed_and_changed_data_costs_one_event() {
    let folder = tempfile::tempdir().unwrap();
    let (store, events) = (open(folder.path()), [1, 2, 3].map(|version| event("s-1", version)));
    store.append(Arc::new(vec![conformance::commit(events.clone())])).await.unwrap();

    let outside = rusqlite::Connection::open(folder.path().join("log.sqlite")).unwrap();
    outside.execute_batch("PRAGMA synchronous = OFF").unwrap();
    for column in ["checksum", "envelopes", "data"] {
        let select = format!("SELECT CAST({column} AS BLOB) FROM blocks");
        let sound: Vec<u8> = outside.query_row(&select, [], |row| row.get(0)).unwrap();
        let set =
            |bytes: &[u8]| outside.execute(&format!("UPDATE blocks SET {column} = ?"), [bytes]);
        for at in 0..sound.len() {
            let mut changed = sound.clone();
            changed[at] ^= 1;
            set(&changed).unwrap();
            let mut named = Vec::new();
            for (before, event) in (0..).zip(&events) {
                match store.read_all(Position(before), 1).await {
                    Ok(found) => assert_eq!(found[0].event, *event),
                    Err(StoreError::Damaged(cause)) => named.push(
                        cause.contains(&format!("version {} of {}", event.version, event.stream)),
                    ),
                    Err(other) => panic!("{other}"),
                }
            }
            assert_eq!(named, if column == "data" { vec![true] } else { vec![false; 3] });
        }
        set(&sound).unwrap();
    }
}

#[tokio::test]
async fn a_log_of_format_1_is_read_as_it_stands_and_migrated_by_the_first_append() {
    let release = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/releases/0.1.0/data");
    let folder = copy_of(&release);
    let stored =
        || ["FORMAT", "log.sqlite"].map(|name| fs::read(folder.path().join(name)).unwrap());
    let (before, [writer, other]) = (stored(), [open(folder.path()), open(folder.path())]);
    let events = writer.read_all(Position::START, usize::MAX).await.unwrap();
    let truth = Arc::new(MemoryStore::new(Uuid::nil()));
    <dyn Store>::load(&*truth, events.clone()).await.unwrap();
    assert_same_streams(&other, &truth).await;
    assert!(writer.awaits_migration() && stored() == before);

    writer.append(Arc::new(vec![Commit::default()])).await.unwrap();
    assert_eq!(stored()[0], b"ciranda 2\n");
    for store in [&writer, &other, &open(folder.path())] {
        assert!(store.read_all(Position::START, usize::MAX).await.unwrap() == events);
        assert_same_streams(store, &truth).await;
        store.append(Arc::new(vec![Commit::default()])).await.unwrap();
        assert!(!store.awaits_migration());
    }
}
