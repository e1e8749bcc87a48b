use std::io::Write;

use ciranda_kernel::{Position, Recorded};
use ciranda_log::{Record, Store, StoreError, TIME_FALLS};
use ciranda_runtime::health::PROBE;
use ciranda_runtime::loss::RESTORED;
use ciranda_runtime::rebuilds::FROZEN;
use ciranda_runtime::{LEASES, SNAPSHOTS, dead_letter, progress};

use crate::file::{Entry, LineWriter, SavedRecord};
use crate::{BackupError, Counts, Salvage, require_whole};

const STEP: usize = 2_048;
const FROZEN_SETS_MAX: usize = 100_000;
const STABLE_READ_TRIES: usize = 100;

/// Records that can be made again, or that describe this store's views or broker.
const EXCLUDED: [&str; 11] = [
    dead_letter::REVISIONS,
    SNAPSHOTS,
    LEASES,
    TIME_FALLS,
    PROBE,
    RESTORED,
    "kafka/",
    "stocked/",
    "stocked-complete",
    "progress/relay",
    "progress/projector",
];

/// Writes a consistent backup of a store that may be in use.
///
/// It needs no snapshot, because it reads checkpoints, then other records, and then the events. So
/// the backup has the results of every event that a checkpoint has passed. Later events are handled
/// again after a restore, which is harmless.
///
/// A damaged event ends it, unless it is given a [`Salvage`].
pub async fn export(
    store: &dyn Store,
    out: impl Write,
    salvage: Option<&mut Salvage>,
) -> Result<Counts, BackupError> {
    require_whole(store).await?;
    let mut file = LineWriter::start(out)?;
    copy_records(store, progress::PREFIX, &[], &mut file).await?;
    copy_records(store, "", &[progress::PREFIX, FROZEN], &mut file).await?;
    let (frozen, head) = frozen_sets_and_head(store).await?;
    frozen.iter().try_for_each(|record| write_record(record, &mut file))?;

    match salvage {
        Some(salvage) => salvage.copy_events(store, head, &mut file).await?,
        None => copy_events(store, head, &mut file).await.map_err(name_the_cure)?,
    }
    file.finish()
}

async fn copy_events(
    store: &dyn Store,
    head: Position,
    file: &mut LineWriter<impl Write>,
) -> Result<(), BackupError> {
    let (mut position, mut page) = (Position::START, Vec::new());
    while position < head {
        let write = async { write_events(page, head, file) };
        let (next, written) = tokio::join!(biased; store.read_all(position, STEP), write);
        written?;
        page = next?;
        let last =
            page.last().ok_or_else(|| StoreError::Unusable("it ends before its head".into()));
        position = last?.position;
    }
    write_events(page, head, file)
}

async fn copy_records(
    store: &dyn Store,
    prefix: &str,
    except: &[&str],
    file: &mut LineWriter<impl Write>,
) -> Result<(), BackupError> {
    let is_excluded = |key: &str| {
        EXCLUDED
            .iter()
            .chain(except)
            .any(|name| key == *name || name.ends_with('/') && key.starts_with(name))
    };
    let mut after = None;
    loop {
        let records = store.records(prefix, after.as_deref(), STEP).await?;
        let Some(last) = records.last() else { return Ok(()) };
        after = Some(last.key.clone());
        records
            .iter()
            .filter(|record| !is_excluded(&record.key))
            .try_for_each(|record| write_record(record, file))?;
    }
}

fn write_events(
    page: Vec<Recorded>,
    head: Position,
    file: &mut LineWriter<impl Write>,
) -> Result<(), BackupError> {
    let mut events = page.into_iter().take_while(|event| event.position <= head);
    events.try_for_each(|event| file.write(Entry::Event(event)))
}

fn name_the_cure(error: BackupError) -> BackupError {
    match error {
        BackupError::Store(StoreError::Damaged(cause)) => {
            BackupError::NeedsSalvage(format!("the log is damaged: {cause}"))
        }
        BackupError::Unreadable(unreadable) => BackupError::NeedsSalvage(unreadable.to_string()),
        other => other,
    }
}

fn write_record(record: &Record, file: &mut LineWriter<impl Write>) -> Result<(), BackupError> {
    file.write(Entry::Record(SavedRecord { key: record.key.clone(), value: record.parse()? }))
}

/// Creating a frozen set writes both a record and an event, so both are read as of one moment.
async fn frozen_sets_and_head(store: &dyn Store) -> Result<(Vec<Record>, Position), StoreError> {
    let read = async || store.records(FROZEN, None, FROZEN_SETS_MAX).await;
    for _ in 0..STABLE_READ_TRIES {
        let (before, head) = (read().await?, store.head().await?);
        if read().await? == before {
            return Ok((before, head));
        }
    }
    Err(StoreError::Unavailable("the frozen sets keep changing".into()))
}
