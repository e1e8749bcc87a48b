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
    mut salvage: Option<&mut Salvage>,
) -> Result<Counts, BackupError> {
    require_whole(store).await?;
    let mut file = LineWriter::start(out)?;
    copy_records(store, progress::PREFIX, &[], &mut file).await?;
    copy_records(store, "", &[progress::PREFIX, FROZEN], &mut file).await?;
    let (frozen, head) = frozen_sets_and_head(store).await?;
    frozen.iter().try_for_each(|record| write_record(record, &mut file))?;

    let (mut position, mut page) = (Position::START, Vec::new());
    while position < head {
        let write = async { write_events(page, head, &mut file) };
        let (next, written) = tokio::join!(biased; store.read_all(position, STEP), write);
        written?;
        let sound = next.map_err(BackupError::from).and_then(|page| match salvage {
            Some(_) => {
                Ok(page.iter().try_for_each(|event| event.json().map(drop)).map(|()| page)?)
            }
            None => Ok(page),
        });
        (position, page) = match (sound.map_err(name_the_cure), &mut salvage) {
            (Err(BackupError::NeedsSalvage(_)), Some(salvage)) => {
                let through = head.min(Position(position.0 + STEP as u64));
                salvage.copy(store, position, through, &mut file).await?;
                (through, Vec::new())
            }
            (sound, _) => {
                let (page, ended) =
                    (sound?, || StoreError::Unusable("it ends before its head".into()));
                (page.last().ok_or_else(ended)?.position, page)
            }
        };
    }
    write_events(page, head, &mut file)?;
    file.finish()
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
    events.try_for_each(|event| file.write(Entry::Event(event))).map_err(name_the_cure)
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
