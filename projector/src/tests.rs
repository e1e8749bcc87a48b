//! The views that release 0.1.0 stored, whose manifest names only the orders and the stock.

use std::path::Path;
use std::sync::Arc;

use ciranda_kernel::{Catalog, Position};
use ciranda_log::{DataFolder, SqliteStore};
use ciranda_views::{Keyspace, LIVE, Scan, SqliteViews, Views, projections};
use tempfile::TempDir;

use crate::builder::Builder;

async fn first_release() -> (Builder, TempDir) {
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/releases/0.1.0/data");
    let copy = tempfile::tempdir().unwrap();
    for name in ["FORMAT", "log.sqlite", "views.sqlite"] {
        std::fs::copy(stored.join(name), copy.path().join(name)).unwrap();
    }
    let log = SqliteStore::open(&DataFolder::open(copy.path()).unwrap()).unwrap();
    let (reader, _) = ciranda_log::open(Arc::new(log), Catalog::default()).await.unwrap();
    let store = Arc::new(SqliteViews::open(copy.path()).unwrap());
    let views = Views::open(store, reader.log_id()).await.unwrap();
    (Builder::take_over(reader, views, projections()).await.unwrap(), copy)
}

async fn contents(builder: &Builder, set: &str) -> Vec<(String, String)> {
    let mut all = Vec::new();
    for keyspace in [Keyspace::Documents, Keyspace::Index] {
        all.extend(builder.set(set).scan(&Scan::prefixed(keyspace, "", None, 999)).await.unwrap());
    }
    all
}

#[tokio::test]
async fn they_need_no_rebuild_and_their_sales_and_summary_advance() {
    let (mut builder, _copy) = first_release().await;
    let earlier = builder.set_names().into_iter().find(|name| name != LIVE).unwrap();
    assert!(builder.is_current(builder.live()));
    assert!(builder.is_current(builder.state(&earlier).unwrap()));

    let totals = async |builder: &Builder, set: &str| {
        let set = builder.set(set);
        (set.sales(None, None, None, 99).await.unwrap(), set.summary().await.unwrap())
    };
    let (before, last) = (totals(&builder, &earlier).await, totals(&builder, LIVE).await);
    assert!(before.0 != last.0 && before.1 != last.1);
    while builder.advance(&earlier, builder.live().position).await.unwrap() {}
    assert_eq!(totals(&builder, &earlier).await, last);
}

#[tokio::test]
async fn a_replay_writes_the_same_bytes_however_often_it_flushes() {
    let (mut builder, _copy) = first_release().await;
    let (stored, head) = (contents(&builder, LIVE).await, builder.live().position);
    for kind in ["order\t", "sales\t", "summary\t"] {
        assert!(stored.iter().any(|(key, _)| key.starts_with(kind)), "{kind}");
    }
    for step in [1, 7, 1_000] {
        builder.create("next", head, None).await.unwrap();
        for bound in (0..head.0).step_by(step).map(Position).chain([head]) {
            while builder.advance("next", bound).await.unwrap() {}
        }
        assert_eq!(contents(&builder, "next").await, stored, "a flush every {step} events");
    }
}
