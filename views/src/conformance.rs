//! What every view store must do. A store adopts the suite with one `conforms!` line.

use std::sync::Arc;

use crate::{Action, Keyspace, Scan, ViewError, ViewStore};

/// A fresh, empty store, and whatever must outlive the test.
pub(crate) type Subject = (Arc<dyn ViewStore>, Box<dyn Send + Sync>);

macro_rules! conforms {
    ($(#[$attribute:meta])* $name:ident, $subject:expr) => {
        $crate::conformance::conforms!(@each [$(#[$attribute])*] $name, $subject, [
            text_comes_back_by_key_and_in_byte_order,
            a_superseded_writer_changes_nothing,
            sets_are_apart_and_start_empty,
            a_reader_sees_whole_writes_and_whole_swaps
        ]);
    };
    (@each $attributes:tt $name:ident, $subject:expr, [$($test:ident),*]) => {
        mod $name {
            use super::*;
            $($crate::conformance::conforms!(@one $attributes $test, $subject);)*
        }
    };
    (@one [$(#[$attribute:meta])*] $test:ident, $subject:expr) => {
        #[tokio::test(flavor = "multi_thread")]
        $(#[$attribute])*
        async fn $test() {
            let (store, _guard): Subject = $subject;
            $crate::conformance::$test(store).await;
        }
    };
}
pub(crate) use conforms;

conforms!(memory, (Arc::new(crate::MemoryViews::default()), Box::new(())));

conforms!(sqlite, {
    let folder = tempfile::tempdir().unwrap();
    (Arc::new(crate::SqliteViews::open(folder.path()).unwrap()), Box::new(folder))
});

conforms!(sled, {
    let folder = tempfile::tempdir().unwrap();
    (Arc::new(crate::SledViews::open(folder.path()).unwrap()), Box::new(folder))
});

async fn act(store: &Arc<dyn ViewStore>, action: Action) {
    let (revision, _) = store.manifest().await.unwrap();
    store.write(revision, format!("after {revision}"), action).await.unwrap();
}

fn put(set: &str, keyspace: Keyspace, entries: &[(&str, Option<&str>)]) -> Action {
    Action::Apply(set.into(), entries.iter().map(|&(key, value)| (keyspace, key, value)).collect())
}

async fn get(
    store: &Arc<dyn ViewStore>,
    set: &str,
    key: &str,
) -> Result<Option<String>, ViewError> {
    Ok(store.documents(set, &[key.into()]).await?.remove(0))
}

pub(crate) async fn text_comes_back_by_key_and_in_byte_order(store: Arc<dyn ViewStore>) {
    act(&store, Action::Create("live".into())).await;
    let large = "'雪\\".repeat(100_000);
    for keyspace in [Keyspace::Documents, Keyspace::Index] {
        let keys = ["k\ta", "k\tB", "k\té", "k\ta b", "k\tgone", "l\ta", "k"];
        act(&store, put("live", keyspace, &keys.map(|key| (key, Some("old"))))).await;
        act(
            &store,
            put("live", keyspace, &[("k\tgone", None), ("never", None), ("k\tB", Some("new"))]),
        )
        .await;
        let scan = async |scan| -> Vec<String> {
            store
                .scan("live", &scan)
                .await
                .unwrap()
                .iter()
                .map(|(k, v)| format!("{}={v}", &k[2..]))
                .collect()
        };
        let all = Scan::prefixed(keyspace, "k\t", None, 10);
        assert_eq!(scan(all.clone()).await, ["B=new", "a=old", "a b=old", "é=old"]);
        assert_eq!(scan(Scan::prefixed(keyspace, "k\t", Some("a"), 1)).await, ["a b=old"]);
        assert_eq!(
            scan(Scan { descending: true, until: "k\té".into(), limit: 2, ..all }).await,
            ["a b=old", "a=old"]
        );
    }
    act(&store, put("live", Keyspace::Documents, &[("large", Some(&large))])).await;
    act(&store, put("live", Keyspace::Index, &[("entry", Some(""))])).await;
    let found =
        store.documents("live", &["large", "entry", "k\tB"].map(String::from)).await.unwrap();
    assert_eq!(found, [Some(large), None, Some("new".into())]);
}

pub(crate) async fn a_superseded_writer_changes_nothing(store: Arc<dyn ViewStore>) {
    assert_eq!(store.manifest().await.unwrap(), (0, String::new()));
    act(&store, Action::Create("live".into())).await;
    act(&store, Action::None).await;
    for action in
        [put("live", Keyspace::Documents, &[("k", Some("stale"))]), Action::Drop("live".into())]
    {
        assert_eq!(store.write(1, "stale".into(), action).await, Err(ViewError::Superseded));
    }
    assert_eq!(store.manifest().await.unwrap(), (2, "after 1".into()));
    assert_eq!(get(&store, "live", "k").await, Ok(None));
}

pub(crate) async fn sets_are_apart_and_start_empty(store: Arc<dyn ViewStore>) {
    let frozen = crate::frozen_set(uuid::Uuid::new_v4());
    for set in ["live", &frozen] {
        act(&store, Action::Create(set.into())).await;
        act(&store, put(set, Keyspace::Documents, &[("k", Some(set))])).await;
    }
    act(&store, Action::Create("live".into())).await;
    assert_eq!(get(&store, "live", "k").await, Ok(None));
    assert_eq!(get(&store, &frozen, "k").await, Ok(Some(frozen.clone())));
    act(&store, Action::Drop(frozen.clone())).await;
    act(&store, Action::Drop(frozen.clone())).await;
    assert_eq!(get(&store, &frozen, "k").await, Err(ViewError::NoSuchSet(frozen)));
}

pub(crate) async fn a_reader_sees_whole_writes_and_whole_swaps(store: Arc<dyn ViewStore>) {
    const ROUNDS: u32 = 30;
    let fill = |set: &str, n: u32| {
        let n = n.to_string();
        put(set, Keyspace::Documents, &[("a", Some(&n)), ("z", Some(&n))])
    };
    act(&store, Action::Create("live".into())).await;
    act(&store, fill("live", 0)).await;
    let reader = tokio::spawn({
        let store = store.clone();
        async move {
            let mut last = 0;
            while last < ROUNDS * 2 {
                let pair = store.documents("live", &["a".into(), "z".into()]).await.unwrap();
                assert_eq!(pair[0], pair[1]);
                let seen = pair[0].as_ref().unwrap().parse().unwrap();
                assert!(seen >= last, "the views went back from {last} to {seen}");
                last = seen;
                tokio::task::yield_now().await;
            }
        }
    });
    for round in 1..=ROUNDS {
        act(&store, Action::Create("next".into())).await;
        act(&store, fill("next", round * 2 - 1)).await;
        act(&store, Action::Rename { from: "next".into(), to: "live".into() }).await;
        act(&store, fill("live", round * 2)).await;
    }
    reader.await.unwrap();
    assert_eq!(get(&store, "next", "a").await, Err(ViewError::NoSuchSet("next".into())));
}
