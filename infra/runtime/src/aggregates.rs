//! Loading aggregates: from the cache, from snapshots, and from their events.

use ciranda_kernel::{Aggregate, Fold, Loaded, Recorded, StreamName, Unreadable};
use ciranda_log::{Put, Reader, StoreError, StreamRead};
use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{OptionsBuilder, Weighter};
use serde::{Deserialize, Serialize};

/// The category of the streams that hold idempotency keys.
pub(crate) const IDEMPOTENCY: &str = "_idempotency";

const CACHE_BYTES_MAX: u64 = 16 << 20;
/// What an entry, and each event that it keeps, costs besides its JSON.
const ENTRY_BYTES: u64 = 256;
const EVENT_BYTES: u64 = 96;
/// A SKU's state is usually smaller than this. Counting more would push a large catalogue out.
const SNAPSHOT_BYTES: usize = 1_024;
/// So no load folds more than about twice this many events.
const SNAPSHOT_EVERY: u64 = 64;
/// How many events are fetched at a time from a long stream that has no usable snapshot.
const LONG_READ: usize = 1024;

#[derive(Clone, Debug, thiserror::Error)]
pub enum LoadError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Unreadable(#[from] Unreadable),
}

/// A stream, folded as the log holds it now.
pub async fn load<F: Fold>(reader: &Reader, id: &str) -> Result<std::sync::Arc<F>, LoadError> {
    let (stream, absent) = (StreamName::new(F::Of::CATEGORY, id), Loaded::absent::<F>());
    let first = reader.read_stream(&stream, 0, SNAPSHOT_EVERY as usize).await?;
    Ok(catch_up(reader, &stream, &absent, first).await?.get())
}

/// As [`load`] for each id, asking the store once for all of them.
pub async fn load_each<F: Fold>(
    reader: &Reader,
    ids: &[&str],
) -> Result<Vec<Result<std::sync::Arc<F>, Unreadable>>, StoreError> {
    let streams = Vec::from_iter(ids.iter().map(|id| StreamName::new(F::Of::CATEGORY, id)));
    let absent = Loaded::absent::<F>();
    let found = refresh(reader, &Vec::from_iter(streams.iter().map(|it| (it, &absent)))).await?;
    Ok(found.into_iter().map(|loaded| Ok(loaded?.get())).collect())
}

/// Holds only acknowledged states. They may be out of date, and are never wrong.
pub(crate) struct Aggregates {
    cache: Cache<StreamName, Loaded, BySize, foldhash::fast::FixedState>,
}

#[derive(Clone)]
struct BySize;

impl Weighter<StreamName, Loaded> for BySize {
    fn weight(&self, _: &StreamName, loaded: &Loaded) -> u64 {
        // A state that is snapshotted does not grow with its stream.
        match loaded.snapshot_revision() {
            Some(_) => ENTRY_BYTES + loaded.bytes.min(SNAPSHOT_BYTES) as u64,
            None => ENTRY_BYTES + loaded.bytes as u64 + EVENT_BYTES * loaded.version,
        }
    }
}

impl Aggregates {
    pub fn new() -> Self {
        let options = OptionsBuilder::new()
            .weight_capacity(CACHE_BYTES_MAX)
            .estimated_items_capacity((CACHE_BYTES_MAX / ENTRY_BYTES / 2) as usize)
            // An order's streams are wanted for moments after they are made, and then seldom.
            .hot_allocation(0.5)
            .build()
            .expect("the cache's options are constants");
        let hasher = foldhash::fast::FixedState::default();
        Self { cache: Cache::with_options(options, BySize, hasher, DefaultLifecycle::default()) }
    }

    pub fn last_known(&self, stream: &StreamName) -> Option<Loaded> {
        self.cache.get(stream)
    }

    /// Private streams are left out, so that personal data does not outlive its erasure here. So are
    /// idempotency keys, which are many and are seldom sent twice.
    pub fn remember(&self, stream: StreamName, loaded: Loaded) {
        let is_newer =
            || loaded.version > self.last_known(&stream).map_or(0, |known| known.version);
        if !stream.is_private() && !stream.is_in(IDEMPOTENCY) && is_newer() {
            self.cache.insert(stream, loaded);
        }
    }
}

/// Brings each state up to date, asking the store once for all of them.
pub(crate) async fn refresh(
    reader: &Reader,
    known: &[(&StreamName, &Loaded)],
) -> Result<Vec<Result<Loaded, Unreadable>>, StoreError> {
    if known.is_empty() {
        return Ok(Vec::new());
    }
    let since = |(stream, loaded): &(&StreamName, &Loaded)| StreamRead {
        stream: (*stream).clone(),
        after: loaded.version,
        limit: SNAPSHOT_EVERY as usize,
    };
    let found = reader.read_streams(&known.iter().map(since).collect::<Vec<_>>()).await?;
    let mut fresh = Vec::with_capacity(known.len());
    for ((stream, loaded), events) in known.iter().zip(found) {
        fresh.push(match catch_up(reader, stream, loaded, events).await {
            Ok(loaded) => Ok(loaded),
            Err(LoadError::Unreadable(unreadable)) => Err(unreadable),
            Err(LoadError::Store(error)) => return Err(error),
        });
    }
    Ok(fresh)
}

/// `first` is up to [`SNAPSHOT_EVERY`] of the events that follow `known`.
async fn catch_up(
    reader: &Reader,
    stream: &StreamName,
    known: &Loaded,
    first: Vec<Recorded>,
) -> Result<Loaded, LoadError> {
    let mut loaded = known.after(&first)?;
    if first.len() < SNAPSHOT_EVERY as usize {
        return Ok(loaded);
    }
    if let Some(snapshot) = read_snapshot(reader, stream, &loaded).await? {
        loaded = snapshot;
    }
    loop {
        let events = reader.read_stream(stream, loaded.version, LONG_READ).await?;
        loaded = loaded.after(&events)?;
        if events.len() < LONG_READ {
            return Ok(loaded);
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Snapshot {
    version: u64,
    state: String,
    /// Covers the revision too, so a snapshot from other logic fails as a damaged one does.
    seal: String,
}

fn seal(stream: &StreamName, revision: u32, version: u64, state: &str) -> String {
    blake3::hash(format!("{stream} {revision} {version} {state}").as_bytes()).to_hex()[..16].into()
}

/// Starts the keys of snapshots. They can be deleted at any time.
pub const SNAPSHOTS: &str = "snapshot/";

/// The snapshot, if one is due, to commit with the events that led from version `before`.
pub(crate) fn snapshot(stream: &StreamName, before: u64, after: &Loaded) -> Option<Put> {
    let revision = after.snapshot_revision()?;
    if after.version / SNAPSHOT_EVERY == before / SNAPSHOT_EVERY {
        return None;
    }
    let (version, state) = (after.version, after.snapshot()?);
    let seal = seal(stream, revision, version, &state);
    Some(Put::json(format!("{SNAPSHOTS}{stream}"), &Snapshot { version, state, seal }))
}

async fn read_snapshot(
    reader: &Reader,
    stream: &StreamName,
    known: &Loaded,
) -> Result<Option<Loaded>, StoreError> {
    let Some(revision) = known.snapshot_revision() else { return Ok(None) };
    let record = reader.record(&format!("{SNAPSHOTS}{stream}")).await?;
    let snapshot = record.and_then(|record| record.parse::<Snapshot>().ok());
    Ok(snapshot.and_then(|Snapshot { version, state, seal: found }| {
        let usable = version > known.version && found == seal(stream, revision, version, &state);
        known.restore(version, &state).filter(|_| usable)
    }))
}
