use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ciranda_kernel::{Catalog, EventRef, Position, Recorded, Timestamp};
use ciranda_log::{AppendError, Commit, Put, Rejection, Store, StoreError};
use ciranda_runtime::loss::RESTORED;
use ciranda_runtime::rebuilds::{FROZEN, REBUILDS};
use ciranda_runtime::{LEASES, progress};
use serde_json::Value;
use tokio::sync::mpsc;
use uuid::Uuid;

use crate::file::{Entry, LineReader, SavedRecord};
use crate::{BackupError, Counts, RESTORING, restoring};

/// About this much goes into each flush.
const GROUP_ITEMS: usize = 8_192;
const GROUP_BYTES: usize = 4 << 20;

/// The records that hold positions, and the fields in which they do.
const POSITIONED: [&str; 3] = [progress::PREFIX, FROZEN, REBUILDS];
const POSITION_FIELDS: [&str; 2] = ["position", "target"];

/// A file that has been read to its end and found whole.
pub struct Backup {
    path: PathBuf,
    checksum: String,
    counts: Counts,
    /// For each position that a record holds, the last event at or before it.
    landmarks: BTreeMap<u64, EventRef>,
}

impl Backup {
    pub fn check(path: &Path) -> Result<Self, BackupError> {
        let mut file = LineReader::open(path)?;
        let (mut wanted, mut landmarks) = (BTreeSet::new(), BTreeMap::new());
        let (mut last, mut in_commit) = (None, false);
        let mut pass = |wanted: &mut BTreeSet<u64>, until: u64, last: &Option<EventRef>| {
            while wanted.first().is_some_and(|first| *first < until) {
                landmarks.extend(wanted.pop_first().zip(last.clone()));
            }
        };
        while let Some(entry) = file.next()? {
            match entry {
                Entry::Record(record) => drop(map_positions(&record, |position| {
                    wanted.insert(position);
                    position
                })),
                Entry::Event(event) => {
                    pass(&mut wanted, event.position.0, &last);
                    (last, in_commit) = (Some(event.reference()), !event.ends_commit);
                }
            }
        }
        pass(&mut wanted, u64::MAX, &last);
        if in_commit {
            return Err(file.damaged("the last commit has no end"));
        }
        Ok(Self { path: path.into(), checksum: file.checksum(), counts: file.counts(), landmarks })
    }

    /// Writes the backup into an empty store, or into one where writing it was interrupted.
    pub async fn restore(&self, store: Arc<dyn Store>) -> Result<Counts, BackupError> {
        let marker = Put::json(RESTORING, &self.checksum).expecting(0);
        match restoring(&*store).await? {
            Some(begun) if Some(&begun) == marker.value.as_ref() => {}
            Some(_) => return Err(BackupError::Unfinished),
            None if is_empty(&*store).await? => put(&*store, vec![marker]).await?,
            None => return Err(BackupError::NotEmpty),
        }
        self.copy_events(&*store).await?;
        self.copy_records(&store).await?;
        let restored = Put::json(RESTORED, &store.head().await?);
        put(&*store, vec![Put::delete(RESTORING), restored]).await?;
        Ok(self.counts)
    }

    async fn copy_events(&self, store: &(dyn Store + 'static)) -> Result<(), BackupError> {
        let head = store.head().await?;
        let last = store.read_all(Position(head.0.saturating_sub(1)), 1).await?.pop();
        let (file, checksum) = (LineReader::open(&self.path)?, self.checksum.clone());
        let (send, mut pages) = mpsc::channel(1);
        let reading = tokio::task::spawn_blocking(move || {
            send_events(file, &checksum, last.map(|last| last.commit), &send)
        });
        while let Some(page) = pages.recv().await {
            store.load(page).await?;
        }
        reading.await.map_err(std::io::Error::from)?
    }

    async fn copy_records(&self, store: &Arc<dyn Store>) -> Result<(), BackupError> {
        let (reader, _) = ciranda_log::open(store.clone(), Catalog::default()).await?;
        let mut translated = BTreeMap::new();
        for (old, landmark) in &self.landmarks {
            let event = reader.read_event(landmark).await?.ok_or(BackupError::Unfinished)?;
            // Checkpoints and frozen sets stand between commits, never inside one.
            translated.insert(*old, reader.commit_end(event.position).await?.0);
        }
        let (mut file, mut puts) = (LineReader::open(&self.path)?, Vec::new());
        while let Some(Entry::Record(record)) = file.next()? {
            puts.push(map_positions(&record, |old| translated.get(&old).copied().unwrap_or(0)));
            if puts.len() >= GROUP_ITEMS {
                put(&**store, mem::take(&mut puts)).await?;
            }
        }
        Ok(put(&**store, puts).await?)
    }
}

/// Sends the file's events in pages of whole commits, from after the commit `written_through`.
fn send_events(
    mut file: LineReader,
    checksum: &str,
    mut written_through: Option<Uuid>,
    pages: &mpsc::Sender<Vec<Recorded>>,
) -> Result<(), BackupError> {
    let send = |page| pages.blocking_send(page).map_err(|_| BackupError::Unfinished);
    let (mut page, mut bytes) = (Vec::new(), 0);
    while let Some(entry) = file.next()? {
        let Entry::Event(event) = entry else { continue };
        let ends_commit = event.ends_commit;
        if written_through.is_some() {
            written_through.take_if(|commit| *commit == event.commit && ends_commit);
            continue;
        }
        bytes += event.data.as_str().len();
        page.push(event);
        if ends_commit && (page.len() >= GROUP_ITEMS || bytes >= GROUP_BYTES) {
            send(mem::take(&mut page))?;
            bytes = 0;
        }
    }
    if file.checksum() != checksum {
        return Err(file.damaged("the file changed while it was being restored"));
    }
    if written_through.is_some() {
        return Err(BackupError::NotEmpty);
    }
    if page.is_empty() { Ok(()) } else { send(page) }
}

fn map_positions(record: &SavedRecord, mut map: impl FnMut(u64) -> u64) -> Put {
    let positioned = POSITIONED.iter().any(|key_prefix| record.key.starts_with(key_prefix));
    let Some(mut value) =
        positioned.then(|| serde_json::from_str::<Value>(record.value.get()).ok()).flatten()
    else {
        return Put::json(&record.key, &record.value);
    };
    for field in POSITION_FIELDS {
        if let Some(old) = value.get(field).and_then(Value::as_u64) {
            value[field] = map(old).into();
        }
    }
    Put::json(&record.key, &value)
}

/// A store counts as empty if it has no events and no running process holds a lease in it.
async fn is_empty(store: &dyn Store) -> Result<bool, StoreError> {
    for lease in store.records(LEASES, None, GROUP_ITEMS).await? {
        if let Ok(holder) = lease.parse()
            && !store.has_ended(holder).await
        {
            return Ok(false);
        }
    }
    Ok(store.head().await? == Position::START)
}

async fn put(store: &dyn Store, puts: Vec<Put>) -> Result<(), AppendError> {
    if !puts.is_empty() {
        let commit = Commit { puts, ..Commit::new(Uuid::new_v4(), Timestamp::UNIX_EPOCH) };
        for outcome in store.append(Arc::new(vec![commit])).await?.outcomes {
            outcome?;
        }
    }
    Ok(())
}

impl From<AppendError> for BackupError {
    fn from(error: AppendError) -> Self {
        match error {
            AppendError::Rejected(conflict @ Rejection::Conflict { .. }) => {
                Self::Conflict(conflict)
            }
            AppendError::Rejected(_) => Self::NotEmpty,
            AppendError::Store(error) => error.into(),
        }
    }
}
