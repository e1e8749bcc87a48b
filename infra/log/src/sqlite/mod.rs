//! The log in a SQLite file, which any number of processes on one machine may share.

mod index;
mod load;
mod presence;
mod rows;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use ciranda_kernel::{Position, Recorded};
use ciranda_sqlite::{Database, Layout, OpenError, holds_data, is_damage};
use parking_lot::Mutex;
use rusqlite::ErrorCode;
use tokio::sync::mpsc::{Receiver, Sender};
use uuid::Uuid;

use self::index::Unindexed;
use self::presence::Presence;
use crate::{AppendError, Appended, Commit, DataFolder, Record, Store, StoreError, StreamRead};

const FILE: &str = "log.sqlite";

const LAYOUT: Layout = Layout {
    application_id: i32::from_be_bytes(*b"CirL"),
    // The tables are the same as in version 1. The number keeps that release from opening the log,
    // because it would ignore the retries stored among the records.
    version: 2,
    schema: include_str!("schema.sql"),
    // `fullfsync` is what makes a flush real on macOS. `secure_delete` clears the copy that is
    // left when the first page of a table splits, which an erasure would miss.
    writer_pragmas: "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;",
};

pub struct SqliteStore {
    id: Uuid,
    folder: PathBuf,
    database: Database,
    unindexed: Arc<Mutex<Unindexed>>,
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
        Ok(Self { id, folder: folder.path().into(), database, unindexed: Arc::default(), presence })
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
        let unindexed = self.unindexed.clone();
        self.database.write(move |db| rows::append(db, &unindexed, &group)).await.map_err(|error| {
            match error.sqlite_error_code() {
                // A failed flush may have reached the disk all the same.
                Some(ErrorCode::SystemIoFailure) | None => {
                    StoreError::OutcomeUnknown(error.to_string())
                }
                Some(_) => error.into(),
            }
        })
    }

    async fn load(
        &self,
        after: Position,
        pages: Receiver<Vec<Recorded>>,
    ) -> Result<(), AppendError> {
        load::load(&self.database, &self.folder, after, pages).await
    }

    async fn head(&self) -> Result<Position, StoreError> {
        Ok(self.database.read(rows::end)?.position)
    }

    async fn read_all(&self, after: Position, limit: usize) -> Result<Vec<Recorded>, StoreError> {
        Ok(self.database.scan(move |db| rows::read_all(db, after, limit)).await?)
    }

    fn read_ahead(&self, mut after: Position, limit: usize, queue: &Sender<Vec<Recorded>>) -> bool {
        let (database, queue) = (self.database.clone(), queue.clone());
        tokio::task::spawn_blocking(move || {
            while let Ok(page) = database.read(|db| rows::read_all(db, after, limit)) {
                after = page.last()?.position;
                queue.blocking_send(page).ok()?;
            }
            Some(())
        });
        true
    }

    async fn read_streams(&self, reads: &[StreamRead]) -> Result<Vec<Vec<Recorded>>, StoreError> {
        Ok(self.database.read(|db| rows::read_streams(db, &self.unindexed, reads))?)
    }

    async fn read_records(
        &self,
        from: &str,
        until: &str,
        limit: usize,
    ) -> Result<Vec<Record>, StoreError> {
        Ok(self.database.read(|db| rows::read_records(db, from, until, limit))?)
    }

    async fn has_ended(&self, instance: Uuid) -> bool {
        self.presence.as_ref().is_some_and(|presence| presence.has_ended(instance))
    }

    async fn check(&self) -> Result<(), StoreError> {
        Ok(self.database.check().await?)
    }

    async fn verify(&self) -> Result<(), StoreError> {
        Ok(self.database.verify().await?)
    }

    fn awaits_migration(&self) -> bool {
        self.database.is_of_an_older_version()
    }

    async fn close(&self) -> Result<(), StoreError> {
        self.database.checkpoint().await.map_err(|error| {
            StoreError::Unavailable(format!(
                "the checkpoint failed ({error}). Nothing is lost, but erased data may still be in \
                 {FILE} or its -wal; end whatever else has it open, and start and stop the shop again"
            ))
        })
    }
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
