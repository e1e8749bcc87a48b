//! Refuses to start without a location that holds stock.
//!
//! A record names every location that may hold some. Only a start that leaves one of those out has
//! to read the log, which it does because the views may be behind or on another machine.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use ciranda_domain::events::stock::Stock;
use ciranda_domain::location::{Location, Locations};
use ciranda_kernel::Position;
use ciranda_log::{Put, Reader};
use ciranda_runtime::Runtime;

/// Until a shop has this record, its only location is `main`.
const RECORD: &str = "locations";
const PAGE_EVENTS: usize = 4_096;

/// Checks these locations against the log, and notes them as the shop's.
pub async fn adopt(runtime: &Runtime, locations: &Locations) -> Result<()> {
    if let Some(changed) = check(runtime.reader(), locations).await? {
        runtime.put(vec![Put::json(RECORD, &changed)], None).await?;
    }
    Ok(())
}

/// Returns the names, if the record has others.
pub async fn check(reader: &Reader, locations: &Locations) -> Result<Option<BTreeSet<Location>>> {
    let stored: Option<BTreeSet<Location>> = reader.value(RECORD).await?;
    let before = stored.unwrap_or_else(|| [Location::default()].into());
    let now: BTreeSet<_> = locations.names().cloned().collect();
    if !before.is_subset(&now) {
        tracing::info!("reading the log, to see that no stock is left out of --locations");
        let mut stocked = Vec::from_iter(stocked_elsewhere(reader, locations).await?);
        stocked.dedup_by(|one, other| one.0 == other.0);
        let name = |(location, sku): &(Location, String)| format!("`{location}` (such as {sku})");
        ensure!(
            stocked.is_empty(),
            "--locations leaves out stock at {}; to close a location, first move or count away \
             all that it holds",
            stocked.iter().map(name).collect::<Vec<_>>().join(", ")
        );
    }
    Ok((before != now).then_some(now))
}

/// Each location that is not among these, with each SKU that it holds.
async fn stocked_elsewhere(
    reader: &Reader,
    locations: &Locations,
) -> Result<BTreeSet<(Location, String)>> {
    let (mut stocked, mut after, head) = (BTreeSet::new(), Position::START, reader.head().await?);
    let mut pages = reader.pages(after, PAGE_EVENTS);
    while after < head {
        let page = pages.next().await?;
        ensure!(page.through > after, "the log ends at {after}, before its head {head}");
        after = page.through;
        for recorded in page.public() {
            let levels =
                recorded.read::<Stock>()?.into_iter().flat_map(|it| it.movement().levels());
            for level in levels.filter(|level| !locations.has(&level.location)) {
                let (is_empty, shelf) =
                    (level.is_empty(), (level.location, recorded.stream.id().into()));
                if is_empty {
                    stocked.remove(&shelf);
                } else {
                    stocked.insert(shelf);
                }
            }
        }
    }
    Ok(stocked)
}
