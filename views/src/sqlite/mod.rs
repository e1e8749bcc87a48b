//! Views in a SQLite file of their own, which any number of processes on one machine may share.
//!
//! Order ids and customers are random, so a small write to the tables rewrites several pages for
//! each order. So the live set's writes are first appended to a journal, which every process reads
//! into memory and lays over the tables. About once a second it is merged into them, in key order.

mod journal;
mod reading;
mod recent;
mod sweep;
mod tables;
#[cfg(test)]
mod tests;
mod value;
mod writing;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use async_trait::async_trait;
use ciranda_sqlite::{Database, Layout, OpenError, is_damage};
use parking_lot::Mutex;
use rusqlite::Connection;

use self::journal::Journals;
use self::recent::Recent;
use self::sweep::Sweeper;
use self::writing::Writer;
use crate::{Action, LIVE, Scan, ViewError, ViewStore};

const FILE: &str = "views.sqlite";

const LAYOUT: Layout = Layout {
    application_id: i32::from_be_bytes(*b"CirV"),
    version: 2,
    schema: tables::SCHEMA,
    migrate: |_| Ok(()),
    // No flush for each write: what a power cut loses is folded again from the log.
    // Smaller pages make a replay slower, and larger ones each read.
    writer_pragmas: "PRAGMA synchronous = NORMAL; PRAGMA page_size = 8192;",
    // With less than these 8 MiB, reads of a million orders push the trees' inner pages out.
    reader_pragmas: "PRAGMA cache_size = -8192;",
};

pub struct SqliteViews {
    shared: Arc<Shared>,
    sweeper: Arc<Sweeper>,
}

struct Shared {
    database: Database,
    journals: Journals,
    recent: Mutex<Recent>,
    writer: tokio::sync::Mutex<Writer>,
    /// Held while this process writes to the tables. It is taken before `writer`.
    merging: Arc<tokio::sync::Mutex<()>>,
    /// The next write then goes to the tables, so that it tries again and its caller sees why it fails.
    merge_failed: AtomicBool,
}

impl SqliteViews {
    pub fn open(folder: &Path) -> Result<Self, ViewError> {
        Ok(Self::new(Database::open(&folder.join(FILE), &LAYOUT)?, folder))
    }

    /// Opens the folder's views only to read them, if it has any.
    pub fn open_to_read(folder: &Path) -> Result<Option<Self>, ViewError> {
        let database = Database::open_to_read(&folder.join(FILE), &LAYOUT)?;
        Ok(database.map(|database| Self::new(database, folder)))
    }

    fn new(database: Database, folder: &Path) -> Self {
        let (sweeper, journals) =
            (Sweeper::new(database.clone()), Journals::beside_the_views(folder));
        let (recent, writer, merging, merge_failed) = Default::default();
        let shared = Shared { database, journals, recent, writer, merging, merge_failed };
        Self { shared: Arc::new(shared), sweeper }
    }

    fn read_tables<T>(
        &self,
        set: &str,
        read: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, ViewError> {
        self.shared.database.read(read).map_err(|error| failure(set, &error))
    }
}

impl From<std::io::Error> for ViewError {
    fn from(error: std::io::Error) -> Self {
        Self::Unavailable(error.to_string())
    }
}

impl From<OpenError> for ViewError {
    fn from(error: OpenError) -> Self {
        Self::Unavailable(format!("{error}; deleting {FILE} rebuilds them"))
    }
}

#[async_trait]
impl ViewStore for SqliteViews {
    async fn manifest(&self) -> Result<(u64, String), ViewError> {
        self.shared.manifest()
    }

    async fn documents(
        &self,
        set: &str,
        keys: &[String],
    ) -> Result<Vec<Option<String>>, ViewError> {
        match set {
            LIVE => self.shared.live_documents(keys),
            _ => self.read_tables(set, |db| tables::documents(db, set, keys.iter())),
        }
    }

    async fn scan(&self, set: &str, scan: &Scan) -> Result<Vec<(String, String)>, ViewError> {
        match set {
            LIVE => self.shared.scan_live(scan),
            _ => self.read_tables(set, |db| {
                tables::scan(db, set, scan, |entries| entries.take(scan.limit).collect())
            }),
        }
    }

    async fn write(
        &self,
        revision: u64,
        manifest: String,
        action: Action,
    ) -> Result<(), ViewError> {
        let may_sweep = !matches!(action, Action::Apply(..));
        self.shared.write(revision, manifest, action).await?;
        if may_sweep {
            self.sweeper.start();
        }
        Ok(())
    }

    async fn check(&self) -> Result<(), ViewError> {
        self.shared.database.check().await.map_err(|error| failure("", &error))
    }

    async fn verify(&self) -> Result<(), ViewError> {
        self.shared.database.verify().await.map_err(|error| failure("", &error))
    }

    async fn close(&self) -> Result<(), ViewError> {
        self.sweeper.stop();
        self.shared.merge().await?;
        self.shared.database.checkpoint().await.map_err(|error| failure("", &error))
    }
}

fn failure(set: &str, error: &rusqlite::Error) -> ViewError {
    let message = error.to_string();
    if message.contains("no such table") {
        ViewError::NoSuchSet(set.into())
    } else if is_damage(error) {
        ViewError::Corrupt(message)
    } else {
        ViewError::Unavailable(message)
    }
}
