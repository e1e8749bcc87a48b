//! Whether a type of event exists, so that a misspelt one is not taken for one that has not happened.

use std::collections::BTreeSet;

use ciranda_kernel::{Position, SmolStr, StreamName};
use ciranda_log::Reader;
use ciranda_web::Problem;
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::PAGE_EVENTS;
use crate::params::Timeout;

/// The types of the log's public events up to a position. A process serves one log, so it reads
/// each event at most once for this, however often it is asked.
static IN_LOG: Mutex<(BTreeSet<SmolStr>, Position)> =
    Mutex::const_new((BTreeSet::new(), Position::START));

/// A type exists if this program knows it, or if the log holds one, as after a service is retired.
pub async fn require(reader: &Reader, kind: &str) -> Result<(), Problem> {
    let is_public = |category| StreamName::new(category, "").is_public();
    if reader.catalog().kinds().any(|(category, known)| known == kind && is_public(category)) {
        return Ok(());
    }
    let unfinished = |_| {
        let detail = "this program knows no such type, and is still searching the log for one";
        Problem::unavailable("view_behind", detail)
    };
    let found =
        timeout(Timeout::default().0, is_in_log(reader, kind)).await.map_err(unfinished)??;
    found.then_some(()).ok_or_else(|| {
        Problem::invalid_field("type", "there is no such type of event; /asyncapi.json lists them")
    })
}

async fn is_in_log(reader: &Reader, kind: &str) -> Result<bool, Problem> {
    let (kinds, through) = &mut *IN_LOG.lock().await;
    while !kinds.contains(kind) {
        let page = reader.read_after(*through, PAGE_EVENTS).await?;
        if page.through == *through {
            return Ok(false);
        }
        let public = page.events.iter().filter(|event| event.stream.is_public());
        kinds.extend(public.map(|event| event.kind.clone()));
        *through = page.through;
    }
    Ok(true)
}
