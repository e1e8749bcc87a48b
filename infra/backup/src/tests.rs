use std::path::PathBuf;
use std::sync::Arc;

use ciranda_kernel::{Data, Event, Origin, Position, Timestamp};
use ciranda_log::{Commit, DataFolder, MemoryStore, Put, SqliteStore, Store, StreamRead};
use serde_json::{Value, json};
use tempfile::TempDir;
use uuid::Uuid;

use crate::file::{Entry, LineReader, LineWriter, SavedRecord};
use crate::{Backup, BackupError, Counts, RESTORING, export, require_whole};

fn empty() -> Arc<MemoryStore> {
    Arc::new(MemoryStore::new(Uuid::new_v4()))
}

/// Three commits of two events, and some records.
fn commits() -> Vec<Commit> {
    let commit = |n: u64| {
        let event = |stream: &str| Event {
            id: Uuid::from_u64_pair(n, stream.len() as u64),
            stream: stream.into(),
            version: n,
            kind: "Noted".into(),
            schema_version: 9,
            origin: Origin {
                order_id: Some("1".into()),
                actor: "till".into(),
                ..Origin::default()
            },
            data: Data::new(r#"{"z": 1.50,"a":"é"}"#.into()),
        };
        let at = Timestamp::UNIX_EPOCH + chrono::TimeDelta::microseconds(n as i64);
        Commit {
            events: vec![event("private-1"), event("order-1")],
            ..Commit::new(Uuid::from_u128(n.into()), at)
        }
    };
    let mut commits: Vec<_> = (1..=3).map(commit).collect();
    let keys = [
        "progress/order",
        "progress/relay",
        "lease/order",
        "snapshot/s",
        "dead-letter/x",
        "frozen/f",
    ];
    commits[2].puts = keys.map(|key| Put::json(key, &json!({"position": 4}))).into();
    commits
}

async fn exported() -> (TempDir, PathBuf, Arc<MemoryStore>) {
    let (folder, source) = (tempfile::tempdir().unwrap(), empty());
    let path = folder.path().join("backup.jsonl");
    source.append(Arc::new(commits())).await.unwrap();
    let counts = export(&*source, std::fs::File::create(&path).unwrap(), None).await.unwrap();
    assert_eq!(counts, Counts { events: 6, records: 3 });
    (folder, path, source)
}

#[tokio::test]
async fn events_come_back_exactly_even_after_an_interruption() {
    let (_folder, path, source) = exported().await;
    let backup = Backup::check(&path).unwrap();
    let mut file = LineReader::open(&path).unwrap();
    while file.next().unwrap().is_some() {}
    for (written, on_sqlite) in (0..=3).flat_map(|written| [(written, false), (written, true)]) {
        let place = tempfile::tempdir().unwrap();
        let target: Arc<dyn Store> = if on_sqlite {
            Arc::new(SqliteStore::open(&DataFolder::create(place.path()).unwrap()).unwrap())
        } else {
            empty()
        };
        let marker = Commit {
            puts: vec![Put::json(RESTORING, &file.checksum())],
            ..Commit::new(Uuid::nil(), Timestamp::UNIX_EPOCH)
        };
        let begun =
            commits().into_iter().take(written).map(|commit| Commit { puts: Vec::new(), ..commit });
        target.append(Arc::new([marker].into_iter().chain(begun).collect())).await.unwrap();
        assert!(matches!(require_whole(&*target).await, Err(BackupError::Unfinished)));

        backup.restore(target.clone()).await.unwrap();
        require_whole(&*target).await.unwrap();
        assert_eq!(
            target.read_all(Position::START, 9).await,
            source.read_all(Position::START, 9).await
        );
        let order = [StreamRead { stream: "order-1".into(), after: 0, limit: 9 }];
        assert_eq!(target.read_streams(&order).await, source.read_streams(&order).await);
        assert!(matches!(backup.restore(target).await, Err(BackupError::NotEmpty)));
    }
}

#[tokio::test]
async fn positions_are_translated_when_the_new_store_numbers_differently() {
    let (folder, _, source) = exported().await;
    let path = folder.path().join("sparse.jsonl");
    let mut file = LineWriter::start(std::fs::File::create(&path).unwrap()).unwrap();
    for (key, position) in
        [("progress/a", 0), ("progress/b", 450), ("frozen/c", 600), ("other/d", 450)]
    {
        let value = serde_json::value::to_raw_value(&json!({"position": position})).unwrap();
        file.write(Entry::Record(SavedRecord { key: key.into(), value })).unwrap();
    }
    for mut event in source.read_all(Position::START, 9).await.unwrap() {
        event.position.0 *= 100;
        file.write(Entry::Event(event)).unwrap();
    }
    file.finish().unwrap();

    let target = empty();
    Backup::check(&path).unwrap().restore(target.clone()).await.unwrap();
    let records = target.read_records("", "z", 9).await.unwrap();
    let positions =
        records.iter().map(|r| format!("{} {}", r.key, r.parse::<Value>().unwrap()["position"]));
    assert_eq!(
        positions.collect::<Vec<_>>(),
        ["frozen/c 6", "other/d 450", "progress/a 0", "progress/b 4", "restored null"]
    );
}

#[tokio::test]
async fn any_cut_or_changed_byte_is_noticed() {
    let (_folder, path, _) = exported().await;
    let whole = std::fs::read(&path).unwrap();
    let is_refused = |bytes: &[u8]| {
        std::fs::write(&path, bytes).unwrap();
        Backup::check(&path).is_err()
    };
    for at in (0..whole.len() - 1).step_by(7) {
        let mut changed = whole.clone();
        changed[at] ^= 1;
        assert!(is_refused(&whole[..at]) && is_refused(&changed), "byte {at}");
    }
    assert!(is_refused(&whole.repeat(2)));
    assert!(!is_refused(&whole));
}
