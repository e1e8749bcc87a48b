//! Refuses to start without a location that holds stock.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use ciranda_command_api::ledger::Ledger;
use ciranda_domain::events::stock::Stock;
use ciranda_domain::levels::STOCKED;
use ciranda_domain::location::{Location, Locations};
use ciranda_kernel::{Position, SmolStr};
use ciranda_log::{Put, Reader};
use ciranda_runtime::Runtime;

/// Stock from before there were locations is at `main`, and has no [`STOCKED`] record. This record
/// says that the log has been read, and that none of that stock is left.
const MAIN_EMPTIED: &str = "main-emptied";
const PAGE_EVENTS: usize = 4_096;

pub async fn adopt(runtime: &Runtime, locations: &Locations) -> Result<()> {
    if let Some(note) = check(runtime.reader(), locations).await? {
        runtime.put(vec![note], None).await?;
    }
    Ok(())
}

/// Returns the record, if any, that spares later starts from reading the log.
pub async fn check(reader: &Reader, locations: &Locations) -> Result<Option<Put>> {
    let (mut left_out, main) = (left_out(reader, locations).await?, Location::default());
    let reads_log = left_out.is_empty()
        && !locations.has(&main)
        && reader.record(MAIN_EMPTIED).await?.is_none();
    if reads_log {
        tracing::info!("reading the log, to see that no stock is left at `main`");
        left_out.extend(any_sku_at(reader, &main).await?.map(|sku| (main, sku)));
    }
    let name = |(location, sku)| format!("`{location}` (such as {sku})");
    ensure!(
        left_out.is_empty(),
        "--locations leaves out stock at {}; to close a location, first move or count away all \
         that it holds",
        left_out.into_iter().map(name).collect::<Vec<_>>().join(", ")
    );
    Ok(reads_log.then(|| Put::json(MAIN_EMPTIED, &true)))
}

/// Each location that has stock and is not among these, with one of its SKUs.
async fn left_out(reader: &Reader, locations: &Locations) -> Result<BTreeMap<Location, SmolStr>> {
    let (mut found, mut after) = (BTreeMap::new(), None);
    while let Some(record) = reader.records(STOCKED, after.as_deref(), 1).await?.pop() {
        let (name, sku) = record.key[STOCKED.len()..].split_once('\t').unwrap_or_default();
        let location = Location::from(name);
        // A backup of a running shop reads the records before the events, so one may be out of date.
        if !locations.has(&location) {
            if Ledger::new(reader, sku).latest().await?.at(&location).is_empty() {
                after = Some(record.key);
                continue;
            }
            found.insert(location, sku.into());
        }
        // A line feed sorts just after a tab, so this passes over the location's other SKUs.
        after = Some(format!("{STOCKED}{name}\n"));
    }
    Ok(found)
}

async fn any_sku_at(reader: &Reader, location: &Location) -> Result<Option<SmolStr>> {
    let (mut skus, mut after, head) = (BTreeSet::new(), Position::START, reader.head().await?);
    let mut pages = reader.pages(after, PAGE_EVENTS);
    while after < head {
        let page = pages.next().await?;
        ensure!(page.through > after, "the log ends at {after}, before its head {head}");
        after = page.through;
        for recorded in page.public() {
            let levels =
                recorded.read::<Stock>()?.into_iter().flat_map(|it| it.movement().levels());
            for level in levels.filter(|level| level.location == *location) {
                if level.is_empty() {
                    skus.remove(recorded.stream.id());
                } else {
                    skus.insert(SmolStr::from(recorded.stream.id()));
                }
            }
        }
    }
    Ok(skus.pop_first())
}
