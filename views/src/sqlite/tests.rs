use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use fastrand::Rng;

use super::*;
use crate::{Changes, Keyspace, MemoryViews};

#[tokio::test]
async fn replaced_and_dropped_sets_are_swept_away_even_after_a_stop() {
    let folder = tempfile::tempdir().unwrap();
    let (views, create) = (SqliteViews::open(folder.path()).unwrap(), Action::Create);
    let tables = || -> String {
        let all = "SELECT group_concat(name ORDER BY name) FROM sqlite_schema WHERE type = 'table'";
        views.shared.database.read(|db| db.query_row(all, [], |row| row.get(0))).unwrap()
    };
    views.sweeper.stop();
    let swap = Action::Rename { from: "next".into(), to: "live".into() };
    let actions = ["live", "next", "june"].map(|set| create(set.into()));
    for (revision, action) in
        (0..).zip(actions.into_iter().chain([swap, Action::Drop("june".into())]))
    {
        views.write(revision, String::new(), action).await.unwrap();
    }
    assert_eq!(tables().matches("discarded").count(), 4);

    let next_leader = SqliteViews::open(folder.path()).unwrap();
    next_leader.write(5, String::new(), Action::None).await.unwrap();
    let swept = async {
        while tables() != "live_documents,live_index,manifest" {
            tokio::task::yield_now().await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), swept).await.unwrap();
}

fn key(rng: &mut Rng) -> String {
    format!("k{:02}", rng.u8(..40))
}

fn changes(rng: &mut Rng) -> Changes {
    let change = |_| {
        let place = (Keyspace::BOTH[rng.usize(..2)], key(rng));
        (place, (rng.u8(..3) > 0).then(|| rng.u16(..).to_string()))
    };
    let all: BTreeMap<_, _> = (0..6).map(change).collect();
    all.iter().map(|((keyspace, key), value)| (*keyspace, &**key, value.as_deref())).collect()
}

async fn assert_alike(store: &SqliteViews, truth: &MemoryViews, rng: &mut Rng) {
    let keys: Vec<_> = (0..rng.usize(1..4)).map(|_| key(rng)).collect();
    assert_eq!(store.documents(LIVE, &keys).await, truth.documents(LIVE, &keys).await);
    let mut ends = [key(rng), key(rng)];
    ends.sort();
    let ([from, until], keyspace) = (ends, Keyspace::BOTH[rng.usize(..2)]);
    let scan = Scan { keyspace, from, until, descending: rng.bool(), limit: rng.usize(1..12) };
    assert_eq!(store.scan(LIVE, &scan).await, truth.scan(LIVE, &scan).await);
    // Reading the manifest brings a process up to date, so it is mostly left out.
    if rng.u8(..4) == 0 {
        assert_eq!(store.manifest().await, truth.manifest().await);
    }
}

#[tokio::test]
async fn processes_that_come_and_go_agree_with_memory_across_journals_and_merges() {
    let (folder, truth, mut rng) =
        (tempfile::tempdir().unwrap(), MemoryViews::default(), Rng::with_seed(1));
    let open = || SqliteViews::open(folder.path()).unwrap();
    let mut stores = [open(), open(), open()];
    for revision in 0..2_000 {
        let seed = rng.u64(..);
        let action = || match Rng::with_seed(seed) {
            _ if revision == 0 || seed % 200 == 0 => Action::Create(LIVE.into()),
            _ if seed % 25 == 0 => Action::None,
            mut rng => Action::Apply(LIVE.into(), changes(&mut rng)),
        };
        let (writer, manifest) = (&stores[rng.usize(..2)], format!("after {revision}"));
        if revision > 0 && rng.u8(..10) == 0 {
            let stale = writer.write(revision - 1, "stale".into(), action()).await;
            assert_eq!(stale, Err(ViewError::Superseded));
        }
        writer.write(revision, manifest.clone(), action()).await.unwrap();
        truth.write(revision, manifest, action()).await.unwrap();
        match rng.u8(..40) {
            0 => stores[rng.usize(..3)] = open(),
            1 | 2 => stores[rng.usize(..3)].shared.merge().await.unwrap(),
            _ => {}
        }
        assert_alike(&stores[rng.usize(..3)], &truth, &mut rng).await;
    }
}

#[tokio::test]
async fn a_journal_that_is_cut_anywhere_keeps_its_whole_writes_and_takes_more() {
    let source = tempfile::tempdir().unwrap();
    let put = |value: u64| {
        let value = value.to_string();
        let both = ["a", "z"].map(|key| (Keyspace::Documents, key, Some(&*value)));
        Action::Apply(LIVE.into(), both.into_iter().collect())
    };
    let views = SqliteViews::open(source.path()).unwrap();
    views.write(0, String::new(), Action::Create(LIVE.into())).await.unwrap();
    views.write(1, "2".into(), put(2)).await.unwrap();
    views.close().await.unwrap();
    let tables = fs::read(source.path().join(FILE)).unwrap();
    // This keeps the journal from being merged before it has been copied.
    let _merging = views.shared.merging.lock().await;
    for revision in 3..=4 {
        views.write(revision - 1, revision.to_string(), put(revision)).await.unwrap();
    }
    let journal = fs::read(source.path().join("views.journals/2")).unwrap();

    for length in 0..=journal.len() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("views.journals")).unwrap();
        fs::write(folder.path().join(FILE), &tables).unwrap();
        fs::write(folder.path().join("views.journals/2"), &journal[..length]).unwrap();
        let [writer, reader] = [(); 2].map(|()| SqliteViews::open(folder.path()).unwrap());
        let shows = async |revision: u64| {
            let both = reader.documents(LIVE, &["a".into(), "z".into()]).await.unwrap();
            assert_eq!(both, vec![Some(revision.to_string()); 2]);
            assert_eq!(reader.manifest().await.unwrap(), (revision, revision.to_string()));
        };
        let kept = 2 + (2 * length / journal.len()) as u64;
        shows(kept).await;
        writer.write(kept, (kept + 1).to_string(), put(kept + 1)).await.unwrap();
        shows(kept + 1).await;
    }
}
