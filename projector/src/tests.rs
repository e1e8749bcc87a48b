//! The views that release 0.1.0 stored, whose manifest names only the orders and the stock.

use std::path::Path;
use std::sync::Arc;

use ciranda_domain::calendar::DAYS;
use ciranda_kernel::{Catalog, Position};
use ciranda_log::{DataFolder, SqliteStore};
use ciranda_views::summary::Summary;
use ciranda_views::{
    Keyspace, LIVE, Needs, Scan, SqliteViews, Views, emails, invoices, projections,
};
use tempfile::TempDir;

use crate::Definition;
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
    let definition = Definition { projections: projections(), time_zone: Default::default() };
    (Builder::take_over(reader, views, definition).await.unwrap(), copy)
}

async fn contents(builder: &Builder, set: &str) -> Vec<(String, String)> {
    let mut all = Vec::new();
    for keyspace in [Keyspace::Documents, Keyspace::Index] {
        all.extend(builder.set(set).scan(&Scan::prefixed(keyspace, "", None, 999)).await.unwrap());
    }
    all
}

#[tokio::test]
async fn they_answer_what_they_can_until_they_are_rebuilt() {
    let (mut builder, _copy) = first_release().await;
    let (live, utc) = (builder.live().clone(), Default::default());
    let has = |report| live.meets(Needs { report: Some((report, &utc)), ..Needs::default() });
    assert!(!builder.is_current(&live) && has("sales") && !has(invoices::KIND));

    builder.create("next", live.position, None).await.unwrap();
    while builder.advance("next", live.position, true).await.unwrap() {}
    let answers = async |set: &str| {
        let set = builder.set(set);
        let orders = set.orders(&Default::default(), None, 99).await.unwrap().orders.len();
        let Summary { statuses, waiting, owed, .. } = set.summary().await.unwrap();
        (orders, set.sales(&DAYS, None, 99).await.unwrap(), statuses, waiting, owed)
    };
    let (old, mut new) = (answers(LIVE).await, answers("next").await);
    // That release did not add up what is due, or what each day's orders are owed.
    assert_eq!(std::mem::take(&mut new.1[1].1.owed), 50);
    assert_eq!(old, new);
    assert!(!builder.set("next").summary().await.unwrap().due.is_empty());
}

#[tokio::test]
async fn a_replay_writes_the_same_bytes_however_often_it_flushes() {
    let (mut builder, _copy) = first_release().await;
    let (head, mut replays) = (builder.live().position, Vec::new());
    for step in [1, 7, 1_000] {
        builder.create("next", head, None).await.unwrap();
        for bound in (0..head.0).step_by(step).map(Position).chain([head]) {
            while builder.advance("next", bound, false).await.unwrap() {}
        }
        replays.push(contents(&builder, "next").await);
    }
    for kind in ["order", "sales", "summary", "invoice-register", "daily-tax", "daily-payments"] {
        assert!(replays[0].iter().any(|(key, _)| key.starts_with(kind)), "{kind}");
    }
    assert!(replays[0] == replays[1] && replays[0] == replays[2]);
}

/// That release recorded a change of contact in the private stream alone.
#[tokio::test]
async fn the_addresses_are_indexed_alike_commit_by_commit_and_all_at_once() {
    let (mut builder, _copy) = first_release().await;
    let (head, mut replays) = (builder.live().position, Vec::new());
    let page = builder.reader.pages(Position::START, 1_000).next().await.unwrap();
    assert!(page.private.iter().any(|event| event.kind == "ContactChanged"));
    let ends = page.events.iter().filter(|event| event.ends_commit).map(|event| event.position);
    for bounds in [Vec::from_iter(ends.chain([head])), vec![head]] {
        builder.create("next", head, None).await.unwrap();
        for bound in bounds {
            while builder.advance("next", bound.min(head), true).await.unwrap() {}
        }
        replays.push(contents(&builder, "next").await);
    }
    assert!(replays[0].iter().any(|(key, _)| emails::owns(key)));
    assert_eq!(replays[0], replays[1]);
}
