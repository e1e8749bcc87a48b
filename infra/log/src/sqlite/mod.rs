//! The log in a SQLite file, which any number of processes on one machine may share.

mod block;
mod events;
mod file;
mod format_1;
mod group;
mod index;
mod presence;
mod records;
#[cfg(any(test, feature = "tamper"))]
mod tamper;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Once};

use async_trait::async_trait;
use ciranda_kernel::{Position, Recorded};
use ciranda_sqlite::{Database, OpenError, damage, holds_data, is_damage};
use itertools::Itertools;
use rusqlite::ErrorCode;
use tokio::sync::mpsc::Sender;
use uuid::Uuid;

use self::events::Events;
use self::file::{FILE, LAYOUT, LogFile};
use self::index::{Files, Index};
use self::presence::Presence;
use crate::store::verify_events;
use crate::{Appended, Commit, DataFolder, Record, Store, StoreError, StreamRead};

const INDEX_FOLDER: &str = "log-index";

pub struct SqliteStore {
    id: Uuid,
    folder: DataFolder,
    file: LogFile,
    index: Index,
    /// The folder's format is raised after the log's, which the first append migrates.
    raise_format: Once,
    /// Absent if it was opened only to be read.
    presence: Option<Presence>,
}

impl SqliteStore {
    /// Opens the folder's log, and starts one if there is none.
    pub fn open(folder: &DataFolder) -> Result<Self, StoreError> {
        let database = Database::open(&folder.path().join(FILE), &LAYOUT)?;
        let presence = Presence::announce(folder.path()).map_err(OpenError::from)?;
        Self::new(database, folder, Some(presence))
    }

    /// Opens the folder's log only to read it, which works in a read-only folder too.
    pub fn open_to_read(folder: &DataFolder) -> Result<Self, StoreError> {
        let path = folder.path().join(FILE);
        let absent = || StoreError::Unusable(format!("{} is missing or empty", path.display()));
        Self::new(Database::open_to_read(&path, &LAYOUT)?.ok_or_else(absent)?, folder, None)
    }

    /// Whether the folder has a log, in any state.
    pub fn is_in(folder: &DataFolder) -> std::io::Result<bool> {
        holds_data(&folder.path().join(FILE))
    }

    /// Whether the folder has the write-ahead log of a log that it lacks.
    pub fn has_orphaned_wal_in(folder: &DataFolder) -> std::io::Result<bool> {
        Ok(holds_data(&folder.path().join(format!("{FILE}-wal")))? && !Self::is_in(folder)?)
    }

    fn new(
        database: Database,
        folder: &DataFolder,
        presence: Option<Presence>,
    ) -> Result<Self, StoreError> {
        let id =
            database.read(|db| db.query_row("SELECT id FROM identity", [], |row| row.get(0)))?;
        let (file, may_write) = (LogFile { database }, presence.is_some());
        let files = Files { folder: folder.path().join(INDEX_FOLDER), log_id: id, may_write };
        let index = Index::new(file.clone(), files);
        Ok(Self { id, folder: folder.clone(), file, index, raise_format: Once::new(), presence })
    }
}

#[async_trait]
impl Store for SqliteStore {
    fn id(&self) -> Uuid {
        self.id
    }

    fn instance(&self) -> Uuid {
        self.presence.as_ref().map_or(Uuid::nil(), |presence| presence.instance)
    }

    async fn append(&self, group: Arc<Vec<Commit>>) -> Result<Appended, StoreError> {
        let index = self.index.clone();
        let appended = self.file.write(move |log| group::append(log, &index, &group)).await;
        let appended = appended.map_err(|error| match error.sqlite_error_code() {
            // A failed flush may have reached the disk all the same.
            Some(ErrorCode::SystemIoFailure) | None => {
                StoreError::OutcomeUnknown(error.to_string())
            }
            Some(_) => error.into(),
        })?;
        self.raise_format.call_once(|| {
            if let Err(error) = self.folder.raise_format() {
                tracing::warn!(%error, "the folder's format is left for the next start to raise");
            }
        });
        Ok(appended)
    }

    async fn head(&self) -> Result<Position, StoreError> {
        Ok(Position(self.file.read(|log| log.head())?))
    }

    async fn read_all(&self, after: Position, limit: usize) -> Result<Vec<Recorded>, StoreError> {
        Ok(self.file.scan(move |log| log.after(after.0, limit)).await?)
    }

    fn read_ahead(&self, mut after: Position, limit: usize, queue: &Sender<Vec<Recorded>>) -> bool {
        let (file, queue) = (self.file.clone(), queue.clone());
        tokio::task::spawn_blocking(move || {
            while let Ok(page) = file.read(|log| log.after(after.0, limit)) {
                after = page.last()?.position;
                queue.blocking_send(page).ok()?;
            }
            Some(())
        });
        true
    }

    async fn read_streams(&self, reads: &[StreamRead]) -> Result<Vec<Vec<Recorded>>, StoreError> {
        Ok(self.file.read(|log| read_streams(log, &self.index, reads))?)
    }

    async fn read_records(
        &self,
        from: &str,
        until: &str,
        limit: usize,
    ) -> Result<Vec<Record>, StoreError> {
        Ok(self.file.database.read(|db| records::read(db, from, until, limit))?)
    }

    async fn has_ended(&self, instance: Uuid) -> bool {
        self.presence.as_ref().is_some_and(|presence| presence.has_ended(instance))
    }

    async fn check(&self) -> Result<(), StoreError> {
        self.file.database.check().await?;
        // A start checks the log, so an index that must be built again keeps no request waiting.
        let index = self.index.clone();
        Ok(self.file.scan(move |log| index.catch_up(log)).await?)
    }

    async fn verify(&self) -> Result<(), StoreError> {
        self.file.database.verify().await?;
        verify_events(self).await
    }

    fn awaits_migration(&self) -> bool {
        self.file.database.is_of_an_older_version()
    }

    async fn close(&self) -> Result<(), StoreError> {
        self.file.database.checkpoint().await.map_err(|error| {
            StoreError::Unavailable(format!(
                "the checkpoint failed ({error}). Nothing is lost, but erased data may still be in \
                 {FILE} or its -wal; end whatever else has it open, and start and stop the shop again"
            ))
        })
    }
}

/// Fetches the events in the order of the log, so that each block is read once.
fn read_streams(
    log: Events,
    index: &Index,
    reads: &[StreamRead],
) -> rusqlite::Result<Vec<Vec<Recorded>>> {
    let wanted = index.positions(log, reads)?;
    let mut streams = Vec::from_iter(wanted.iter().map(|all| Vec::with_capacity(all.len())));
    let numbered =
        wanted.iter().enumerate().flat_map(|(n, all)| all.iter().map(move |at| (*at, n)));
    let (positions, numbers): (Vec<_>, Vec<_>) = numbered.sorted_unstable().unzip();
    for (event, number) in log.at(&positions)?.into_iter().zip(numbers) {
        let StreamRead { stream, after, .. } = &reads[number];
        let version = after + 1 + streams[number].len() as u64;
        if (&event.stream, event.version) != (stream, version) {
            return Err(damage(format!("version {version} of {stream} is missing")));
        }
        streams[number].push(event);
    }
    Ok(streams)
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            _ if is_damage(&error) => Self::Damaged(error.to_string()),
            Some(_) => Self::Unavailable(error.to_string()),
            None => Self::Unusable(error.to_string()),
        }
    }
}

impl From<OpenError> for StoreError {
    fn from(error: OpenError) -> Self {
        match error {
            OpenError::Sqlite(error) if is_damage(&error) => error.into(),
            other => Self::Unusable(other.to_string()),
        }
    }
}
