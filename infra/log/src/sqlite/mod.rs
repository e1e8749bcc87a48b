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
use ciranda_sqlite::{Database, Layout};
use parking_lot::Mutex;
use rusqlite::ErrorCode;
use tokio::sync::mpsc::{self, Receiver};
use uuid::Uuid;

use self::index::Unindexed;
use self::presence::Presence;
use crate::{AppendError, Appended, Commit, DataFolder, Record, Store, StoreError, StreamRead};

const LAYOUT: Layout = Layout {
    application_id: i32::from_be_bytes(*b"CirL"),
    version: 1,
    schema: include_str!("schema.sql"),
    // `fullfsync` is what makes a flush real on macOS. `secure_delete` clears the copy that is
    // left when the first page of a table splits, which an erasure would miss.
    writer_pragmas: "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;",
};

const PAGES_AHEAD: usize = 4;

pub struct SqliteStore {
    id: Uuid,
    folder: PathBuf,
    database: Database,
    unindexed: Arc<Mutex<Unindexed>>,
    presence: Presence,
}

impl SqliteStore {
    pub fn open(folder: &DataFolder) -> Result<Self, StoreError> {
        let unusable = |error: &dyn std::error::Error| StoreError::Unusable(error.to_string());
        let path = folder.path().join("log.sqlite");
        // Listed first, because a process that is starting makes the log and then the views.
        if folder.holds_views().map_err(|error| unusable(&error))? && !path.exists() {
            return Err(StoreError::Unusable(format!(
                "{} is missing, though there are views beside it; put it back, name the shop's log \
                 with --log, or delete the views to start a new shop",
                path.display()
            )));
        }
        let database = Database::open(&path, &LAYOUT).map_err(|error| unusable(&error))?;
        let id =
            database.read(|db| db.query_row("SELECT id FROM identity", [], |row| row.get(0)))?;
        let presence = Presence::announce(folder.path()).map_err(|error| unusable(&error))?;
        Ok(Self { id, folder: folder.path().into(), database, unindexed: Arc::default(), presence })
    }
}

#[async_trait]
impl Store for SqliteStore {
    fn id(&self) -> Uuid {
        self.id
    }

    fn instance(&self) -> Uuid {
        self.presence.instance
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

    fn read_ahead(&self, mut after: Position, limit: usize) -> Option<Receiver<Vec<Recorded>>> {
        let (database, (send, pages)) = (self.database.clone(), mpsc::channel(PAGES_AHEAD));
        tokio::task::spawn_blocking(move || {
            while let Ok(page) = database.read(|db| rows::read_all(db, after, limit)) {
                after = page.last()?.position;
                send.blocking_send(page).ok()?;
            }
            Some(())
        });
        Some(pages)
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
        self.presence.has_ended(instance)
    }

    async fn close(&self) -> Result<(), StoreError> {
        Ok(self.database.checkpoint().await?)
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) | None => {
                Self::Unusable(error.to_string())
            }
            Some(_) => Self::Unavailable(error.to_string()),
        }
    }
}
