//! Refuses to start without a location that holds stock.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use ciranda_command_api::ledger::Ledger;
use ciranda_domain::events::stock::Stock;
use ciranda_domain::levels::{STOCKED, stocked_key};
use ciranda_domain::location::{Location, Locations};
use ciranda_kernel::{Position, SmolStr};
use ciranda_log::{Put, Reader};
use ciranda_runtime::Runtime;
use ciranda_runtime::loss::RESTORED;
use serde_json::json;

/// Stock from before there were locations is at `main` and has no [`STOCKED`] record, and a backup
/// has none at all. This record says that the log has been read, and the missing ones written.
const COMPLETE: &str = "stocked-complete";
const PAGE_EVENTS: usize = 4_096;
const RECORDS_IN_COMMIT: usize = 4_096;

pub async fn adopt(runtime: &Runtime, locations: &Locations) -> Result<()> {
    for some in check(runtime.reader(), locations).await?.chunks(RECORDS_IN_COMMIT) {
        runtime.put(some.into(), None).await?;
    }
    Ok(())
}

/// Returns the records, if any, that spare later starts from reading the log.
pub async fn check(reader: &Reader, locations: &Locations) -> Result<Vec<Put>> {
    let (mut left_out, mut records) = (left_out(reader, locations).await?, Vec::new());
    let may_miss_stock =
        !locations.has(&Location::default()) || reader.record(RESTORED).await?.is_some();
    if left_out.is_empty() && may_miss_stock && reader.record(COMPLETE).await?.is_none() {
        tracing::info!("reading the log, to see which locations have stock");
        for (location, sku) in stocked_in_log(reader).await? {
            records.push(Put::json(stocked_key(&location, &sku), &json!({})));
            if !locations.has(&location) {
                left_out.entry(location).or_insert(sku);
            }
        }
        records.push(Put::json(COMPLETE, &true));
    }
    let name = |(location, sku)| format!("`{location}` (such as {sku})");
    ensure!(
        left_out.is_empty(),
        "--locations leaves out stock at {}; to close a location, first move or count away all \
         that it holds",
        left_out.into_iter().map(name).collect::<Vec<_>>().join(", ")
    );
    Ok(records)
}

/// Each location that has stock and is not among these, with one of its SKUs.
async fn left_out(reader: &Reader, locations: &Locations) -> Result<BTreeMap<Location, SmolStr>> {
    let (mut found, mut after) = (BTreeMap::new(), None);
    while let Some(record) = reader.records(STOCKED, after.as_deref(), 1).await?.pop() {
        let (name, sku) = record.key[STOCKED.len()..].split_once('\t').unwrap_or_default();
        let location = Location::from(name);
        // Another process may have emptied the shelf between the reading of the log and this record.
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

async fn stocked_in_log(reader: &Reader) -> Result<BTreeSet<(Location, SmolStr)>> {
    let (mut stocked, mut after, head) = (BTreeSet::new(), Position::START, reader.head().await?);
    let mut pages = reader.pages(after, PAGE_EVENTS);
    while after < head {
        let page = pages.next().await?;
        ensure!(page.through > after, "the log ends at {after}, before its head {head}");
        after = page.through;
        for recorded in page.public() {
            // An unreadable event must not stop the start. Its subscribers report it.
            let Ok(Some(event)) = recorded.read::<Stock>() else { continue };
            for level in event.movement().levels() {
                let shelf = (level.location.clone(), recorded.stream.id().into());
                if level.is_empty() {
                    stocked.remove(&shelf);
                } else {
                    stocked.insert(shelf);
                }
            }
        }
    }
    Ok(stocked)
}
