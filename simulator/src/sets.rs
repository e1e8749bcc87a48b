//! The sets of views: making them out of date, and checking them through every rebuild.

use std::collections::BTreeMap;
use std::sync::Arc;

use ciranda_domain::calendar::TimeZone;
use ciranda_kernel::{Position, Recorded};
use ciranda_log::{Reader, Store};
use ciranda_runtime::rebuilds::{self, FROZEN, Frozen, RebuildState};
use ciranda_views::{
    Action, Folded, Keyspace, LIVE, Manifest, MemoryViews, Scan, Set, ViewStore, Views, emails,
    frozen_set,
};

use crate::checks::ALL;
use crate::scenario::Outcome;
use crate::shop::Shop;

/// A projection that an earlier release had, and this one lacks.
const RETIRED: &str = "retired";

/// Marks every set as folded by an earlier release, so that the next projector rebuilds them all.
pub async fn outdate(shop: &Shop) -> Outcome {
    let mut manifest = Manifest::read(&*shop.views).await?;
    for set in manifest.sets.values_mut() {
        set.shape.insert(RETIRED.into(), 1);
    }
    let text = serde_json::to_string(&manifest)?;
    Ok(shop.views.write(manifest.revision, text, Action::None).await?)
}

/// For after each write. A query may be reading any set that it can name, so none may go back.
pub fn check_progress(shop: &Shop, Manifest { mut sets, .. }: Manifest) {
    sets.retain(|name, set| name == LIVE || set.rebuild.is_some_and(|id| frozen_set(id) == *name));
    let now: BTreeMap<_, _> = sets.into_iter().map(|(name, set)| (name, set.position)).collect();
    let earlier = std::mem::replace(&mut shop.state.lock().set_positions, now.clone());
    for (name, before) in earlier {
        if shop.state.lock().dropped_sets.iter().any(|id| frozen_set(*id) == name) {
            continue;
        }
        let now = now.get(&name).copied().unwrap_or(Position::START);
        shop.require(now >= before, || format!("the set {name} went back from {before} to {now}"));
    }
}

/// Why the projector has more to do than to follow the log.
pub async fn pending_work(shop: &Shop, reader: &Reader) -> Outcome<Option<String>> {
    let sets = Manifest::read(&*shop.views).await?.sets;
    if let Some((name, _)) = sets.iter().find(|(_, set)| set.shape.contains_key(RETIRED)) {
        return Ok(Some(format!("the set {name} is out of date")));
    }
    let wanted = rebuilds::wanted(reader).await?;
    if sets
        .iter()
        .any(|(name, set)| name != LIVE && set.rebuild.is_some_and(|id| !wanted.contains(&id)))
    {
        return Ok(Some("a set that was dropped is still there".into()));
    }
    let rebuilding =
        rebuilds::all(reader).await?.iter().any(|it| it.state == RebuildState::Running);
    Ok(rebuilding.then(|| "a rebuild has not finished".into()))
}

/// Each set equals its part of the log folded in one go, and every rebuild found as much.
pub async fn check(shop: &Shop, reader: &Reader, events: &[Recorded], zone: &TimeZone) -> Outcome {
    let mut wanted = BTreeMap::from([(LIVE.to_owned(), reader.head().await?)]);
    let want = |set: Frozen| _ = wanted.insert(frozen_set(set.id), set.position);
    reader.for_each_value(FROZEN, want).await?;
    let stored = Manifest::read(&*shop.views).await?.sets;
    shop.require(stored.keys().eq(wanted.keys()), || {
        format!("the sets are {:?}, and not {:?}", stored.keys(), wanted.keys())
    });
    for (name, through) in wanted {
        let included = events.iter().take_while(|event| event.position <= through);
        let fresh = fold(shop, included.filter(|e| e.stream.is_public()).collect(), zone).await?;
        for keyspace in Keyspace::BOTH {
            let all = Scan::prefixed(keyspace, "", None, ALL);
            let (mut found, fresh) = (shop.views.scan(&name, &all).await?, fresh.scan(&all).await?);
            // No public event gives these, so `personal.rs` checks them.
            found.retain(|(key, _)| !emails::owns(key));
            shop.require(found == fresh, || {
                let first = found.iter().zip(&fresh).find(|(found, fresh)| found != fresh);
                format!("the set {name} differs from a replay: {first:?}")
            });
        }
    }
    for rebuild in rebuilds::all(reader).await? {
        let was_dropped = shop.state.lock().dropped_sets.contains(&rebuild.id);
        // The audit has checked each frozen set's digest.
        let is_checked = rebuild.differences == Some(0) || rebuild.digest.is_some();
        let clean = (rebuild.state == RebuildState::Done && is_checked)
            || (rebuild.state == RebuildState::Cancelled && was_dropped);
        shop.require(clean, || format!("a rebuild ended badly: {rebuild:?}"));
    }
    Ok(())
}

async fn fold(shop: &Shop, events: Vec<&Recorded>, zone: &TimeZone) -> Outcome<Set> {
    let store = Arc::new(MemoryViews::default());
    store.write(0, String::new(), Action::Create(LIVE.into())).await?;
    let fresh = Views::open(store.clone(), shop.log.id()).await?.set(LIVE);
    let (projections, mut folded) = (&shop.model.projections, Folded::default());
    folded.time_zone = zone.clone();
    for projection in projections {
        projection.fold(&events, &fresh, &mut folded).await?;
    }
    let changes = folded.flush(projections, &fresh).await?.changes;
    store.write(1, String::new(), Action::Apply(LIVE.into(), changes)).await?;
    Ok(fresh)
}
