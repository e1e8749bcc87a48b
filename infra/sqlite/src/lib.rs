//! One SQLite file in WAL mode, shared between threads and processes.

mod connection;
mod integrity;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::Instant;

use parking_lot::Mutex;
use rusqlite::{Connection, TransactionBehavior, ffi};

use self::connection::{Access, BUSY_PAUSE, BUSY_WAIT_MAX, transact};
use self::integrity::Integrity;
pub use self::integrity::is_damage;

const IDLE_READERS_MAX: usize = 8;
/// The write-ahead log is checkpointed in the background once it is this large.
const CHECKPOINT_BYTES: i64 = 24 << 20;
/// It is also checkpointed after this many writes. Flushes wait behind a checkpoint, so a lightly
/// loaded shop, whose writes are small, is better off with many short ones.
const CHECKPOINT_WRITES: u32 = 64;
/// If the background checkpoints fall this far behind, SQLite checkpoints on the writer's connection.
const WAL_BYTES_MAX: i64 = 4 * CHECKPOINT_BYTES;
const WRITER_CACHE_KIB: i64 = 8 << 10;

/// What a file holds, and how it is written.
pub struct Layout {
    /// Tells this kind of file from other programs'.
    pub application_id: i32,
    /// The first write raises an older file to this, after which earlier releases refuse it.
    pub version: i32,
    pub schema: &'static str,
    /// Brings an older file's tables up to date, in the transaction that raises its version.
    pub migrate: fn(&Connection) -> rusqlite::Result<()>,
    pub writer_pragmas: &'static str,
    pub reader_pragmas: &'static str,
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("{0} is not a file of Ciranda's")]
    Foreign(PathBuf),
    #[error("{0} was written by a newer release; upgrade Ciranda")]
    Newer(PathBuf),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

#[derive(Clone)]
pub struct Database(Arc<Connections>);

struct Connections {
    path: PathBuf,
    access: Access,
    integrity: Integrity,
    layout: &'static Layout,
    awaits_migration: AtomicBool,
    checkpoint_pages: i64,
    readers: Mutex<Vec<Connection>>,
    writer: Mutex<Connection>,
    writes_since_checkpoint: AtomicU32,
    /// `None` while a background checkpoint is using it.
    checkpointer: Mutex<Option<Connection>>,
}

impl Layout {
    /// Whether the file has no tables yet. It fails if they are another program's, or too new.
    fn is_missing_from(&self, connection: &Connection, path: &Path) -> Result<bool, OpenError> {
        let number = |sql| connection.query_row(sql, [], |row| row.get::<_, i32>(0));
        let is_new = number("SELECT count(*) FROM sqlite_schema")? == 0;
        if !is_new && number("PRAGMA application_id")? != self.application_id {
            return Err(OpenError::Foreign(path.into()));
        }
        if version(connection)? > self.version {
            return Err(OpenError::Newer(path.into()));
        }
        Ok(is_new)
    }
}

impl Database {
    /// Opens the file, creating it if need be. A foreign or newer one is left untouched.
    pub fn open(path: &Path, layout: &'static Layout) -> Result<Self, OpenError> {
        // Turning WAL on does not wait for other processes, so those starting together take turns.
        let _turn = take_turn(path)?;
        let mut writer = Access::Write.connect(path)?;
        let is_new = layout.is_missing_from(&writer, path)?;
        writer.execute_batch(layout.writer_pragmas)?;
        writer.execute_batch("PRAGMA journal_mode = WAL")?;
        writer.pragma_update(None, "cache_size", -WRITER_CACHE_KIB)?;
        writer.pragma_update(None, "wal_autocheckpoint", WAL_BYTES_MAX / page_bytes(&writer)?)?;
        if is_new {
            let creation = writer.transaction_with_behavior(TransactionBehavior::Immediate)?;
            creation.execute_batch(layout.schema)?;
            creation.pragma_update(None, "application_id", layout.application_id)?;
            creation.pragma_update(None, "user_version", layout.version)?;
            creation.commit()?;
        }
        Self::with_connection(writer, path, Access::Write, layout)
    }

    /// Opens the file only to read it, which works in a read-only folder too. `None` if the file
    /// is absent or holds nothing.
    pub fn open_to_read(path: &Path, layout: &'static Layout) -> Result<Option<Self>, OpenError> {
        // SQLite would delete the write-ahead log of an empty file.
        if !holds_data(path)? {
            return Ok(None);
        }
        let (connection, access) = Access::connect_to_read(path)?;
        if layout.is_missing_from(&connection, path)? {
            return Ok(None);
        }
        Self::with_connection(connection, path, access, layout).map(Some)
    }

    fn with_connection(
        writer: Connection,
        path: &Path,
        access: Access,
        layout: &'static Layout,
    ) -> Result<Self, OpenError> {
        let checkpointer = access.connect(path)?;
        checkpointer.execute_batch(layout.writer_pragmas)?;
        Ok(Self(Arc::new(Connections {
            path: path.into(),
            access,
            integrity: Integrity::of(path, access),
            layout,
            checkpoint_pages: CHECKPOINT_BYTES / page_bytes(&writer)?,
            awaits_migration: (version(&writer)? < layout.version).into(),
            readers: Mutex::default(),
            writer: Mutex::new(writer),
            writes_since_checkpoint: AtomicU32::new(0),
            checkpointer: Mutex::new(Some(checkpointer)),
        })))
    }

    /// Reads on the calling thread. For looking up a few keys, which takes less time than handing
    /// the work to another thread would.
    pub fn read<T>(
        &self,
        read: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<T> {
        let idle = self.0.readers.lock().pop();
        let connection = idle.map_or_else(|| self.connect_reader(), Ok)?;
        let value = transact(&connection, "BEGIN", || read(&connection))
            .inspect_err(|error| self.0.integrity.note(error))?;
        self.0.integrity.after_read()?;
        let mut readers = self.0.readers.lock();
        if readers.len() < IDLE_READERS_MAX {
            readers.push(connection);
        }
        Ok(value)
    }

    fn connect_reader(&self) -> rusqlite::Result<Connection> {
        let connection = self.0.access.connect(&self.0.path)?;
        connection.execute_batch(self.0.layout.reader_pragmas)?;
        Ok(connection)
    }

    /// Reads on a thread that may block, for long scans.
    pub async fn scan<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> rusqlite::Result<T> {
        let database = self.clone();
        blocking(move || database.read(read)).await
    }

    /// Writes in one transaction, on a thread that may block.
    pub async fn write<T: Send + 'static, E: From<rusqlite::Error> + Send + 'static>(
        &self,
        write: impl FnOnce(&Connection) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E> {
        let database = self.clone();
        blocking(move || {
            let connection = database.0.writer.lock();
            if database.is_of_an_older_version() {
                database.migrate(&connection)?;
            }
            let written = transact(&connection, "BEGIN IMMEDIATE", || write(&connection))?;
            // A write to a file that has been deleted succeeds, and is lost at the next start.
            database.0.integrity.after_write()?;
            if database.0.writes_since_checkpoint.fetch_add(1, Relaxed) >= CHECKPOINT_WRITES
                || checkpoint(&connection, "NOOP")
                    .is_ok_and(|done| done.pages >= database.0.checkpoint_pages)
            {
                database.checkpoint_in_background();
            }
            Ok(written)
        })
        .await
    }

    pub fn is_of_an_older_version(&self) -> bool {
        self.0.awaits_migration.load(Relaxed)
    }

    /// Runs at the first write, since a file that is opened and then refused must stay unchanged.
    fn migrate(&self, writer: &Connection) -> rusqlite::Result<()> {
        let Connections { path, layout, .. } = &*self.0;
        // It may take minutes, and a wait for SQLite's own lock would give up long before.
        let _turn = take_turn(path).map_err(|error| io_failure(path, &error))?;
        transact(writer, "BEGIN IMMEDIATE", || {
            if version(writer)? >= layout.version {
                return Ok(());
            }
            (layout.migrate)(writer)?;
            writer.pragma_update(None, "user_version", layout.version)
        })?;
        self.0.awaits_migration.store(false, Relaxed);
        // The write-ahead log has grown as large as the file, and would stay so until the next stop.
        checkpoint(writer, "TRUNCATE").map(drop)
    }

    /// The write-ahead log is reused only if nothing was added while it was copied. So most is
    /// copied while writes go on, and the writer is locked only to copy what they added meanwhile.
    fn checkpoint_in_background(&self) {
        let Some(connection) = self.0.checkpointer.lock().take() else { return };
        let shared = self.0.clone();
        tokio::task::spawn_blocking(move || {
            // A failure, such as a full disk, leaves the pages where they are until the next try.
            let copy = || checkpoint(&connection, "PASSIVE");
            let _ = copy().and_then(|_| copy()).and_then(|_| {
                let _writer_waits = shared.writer.lock();
                copy()
            });
            shared.writes_since_checkpoint.store(0, Relaxed);
            *shared.checkpointer.lock() = Some(connection);
        });
    }

    /// Moves the write-ahead log into the main file and empties it, so that no overwritten page
    /// lingers on disk. It fails as busy if another program's transaction stands in the way.
    pub async fn checkpoint(&self) -> rusqlite::Result<()> {
        let database = self.clone();
        blocking(move || {
            // SQLite refuses a second checkpoint at once, without waiting for the first.
            let give_up = Instant::now() + BUSY_WAIT_MAX;
            while checkpoint(&database.0.writer.lock(), "TRUNCATE")?.was_blocked {
                if Instant::now() > give_up {
                    return Err(failure(ffi::SQLITE_BUSY, "another program is using the file"));
                }
                std::thread::sleep(BUSY_PAUSE);
            }
            Ok(())
        })
        .await
    }
}

/// Waits until no other process is opening or migrating a file in this folder.
fn take_turn(path: &Path) -> std::io::Result<File> {
    let turn = File::create(path.with_file_name(".opening"))?;
    turn.lock()?;
    Ok(turn)
}

fn page_bytes(connection: &Connection) -> rusqlite::Result<i64> {
    connection.query_row("PRAGMA page_size", [], |row| row.get(0))
}

fn version(connection: &Connection) -> rusqlite::Result<i32> {
    connection.query_row("PRAGMA user_version", [], |row| row.get(0))
}

/// Whether there is a file, and it is not empty.
pub fn holds_data(path: &Path) -> std::io::Result<bool> {
    Ok(path.try_exists()? && path.metadata()?.len() > 0)
}

/// The file that SQLite keeps beside a database, with a suffix such as `-wal`.
fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// An error for which [`is_damage`] holds.
pub fn damage(cause: impl Into<String>) -> rusqlite::Error {
    failure(ffi::SQLITE_CORRUPT, cause)
}

/// An error with a file that is kept beside a database. Nothing was written to the database itself.
pub fn io_failure(path: &Path, error: &std::io::Error) -> rusqlite::Error {
    failure(ffi::SQLITE_CANTOPEN, format!("cannot use {}: {error}", path.display()))
}

fn failure(code: i32, message: impl Into<String>) -> rusqlite::Error {
    rusqlite::Error::SqliteFailure(ffi::Error::new(code), Some(message.into()))
}

struct Checkpoint {
    was_blocked: bool,
    /// How many pages the write-ahead log holds.
    pages: i64,
}

fn checkpoint(connection: &Connection, mode: &str) -> rusqlite::Result<Checkpoint> {
    connection
        .prepare_cached(&format!("PRAGMA wal_checkpoint({mode})"))?
        .query_row([], |row| Ok(Checkpoint { was_blocked: row.get(0)?, pages: row.get(1)? }))
}

async fn blocking<T: Send + 'static, E: From<rusqlite::Error> + Send + 'static>(
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T, E> {
    tokio::task::spawn_blocking(work).await.map_err(|_| rusqlite::Error::UnwindingPanic)?
}
