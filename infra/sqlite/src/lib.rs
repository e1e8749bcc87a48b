//! One SQLite file in WAL mode, shared between threads and processes.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::{Connection, TransactionBehavior};

/// SQLite's own waits for another process's write lock grow to 100 ms, which would starve a writer.
const BUSY_PAUSE: Duration = Duration::from_micros(250);
/// About five seconds of such pauses.
const BUSY_PAUSES_MAX: i32 = 16_000;
const IDLE_READERS_MAX: usize = 8;
const STATEMENTS_MAX: usize = 32;
/// The write-ahead log is moved into the main file, beside the writer, once it has this many pages.
const CHECKPOINT_PAGES: i64 = 6_000;
/// Or after this many writes. Flushes wait behind a checkpoint, so a shop with time to spare, whose
/// writes are small, is better off with many short ones.
const CHECKPOINT_WRITES: u32 = 64;
/// Should that fall behind, the writer does it itself.
const WRITER_PRAGMAS: &str = "PRAGMA wal_autocheckpoint = 24000; PRAGMA cache_size = -8192;";

/// What a file holds, and how it is written.
pub struct Layout {
    /// Tells this kind of file from other programs'.
    pub application_id: i32,
    pub version: i32,
    pub schema: &'static str,
    pub writer_pragmas: &'static str,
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
    readers: Mutex<Vec<Connection>>,
    writer: Mutex<Connection>,
    writes_since_checkpoint: AtomicU32,
    /// Absent while it is at work.
    checkpointer: Mutex<Option<Connection>>,
}

impl Database {
    /// Opens the file, creating it if need be. A foreign or newer one is left untouched.
    pub fn open(path: &Path, layout: &Layout) -> Result<Self, OpenError> {
        // Turning WAL on does not wait for other processes, so those starting together take turns.
        let turn = File::create(path.with_file_name(".opening"))?;
        turn.lock()?;
        let mut writer = connect(path)?;
        let number = |sql| writer.query_row(sql, [], |row| row.get::<_, i32>(0));
        let is_new = number("SELECT count(*) FROM sqlite_schema")? == 0;
        if !is_new && number("PRAGMA application_id")? != layout.application_id {
            return Err(OpenError::Foreign(path.into()));
        }
        if number("PRAGMA user_version")? > layout.version {
            return Err(OpenError::Newer(path.into()));
        }
        writer.execute_batch(WRITER_PRAGMAS)?;
        writer.execute_batch(layout.writer_pragmas)?;
        writer.execute_batch("PRAGMA journal_mode = WAL")?;
        if is_new {
            let creation = writer.transaction_with_behavior(TransactionBehavior::Immediate)?;
            creation.execute_batch(layout.schema)?;
            creation.pragma_update(None, "application_id", layout.application_id)?;
            creation.pragma_update(None, "user_version", layout.version)?;
            creation.commit()?;
        }
        let checkpointer = connect(path)?;
        checkpointer.execute_batch(layout.writer_pragmas)?;
        Ok(Self(Arc::new(Connections {
            path: path.into(),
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
        let connection = idle.map_or_else(|| connect(&self.0.path), Ok)?;
        let value = transact(&connection, "BEGIN", || read(&connection))?;
        let mut readers = self.0.readers.lock();
        if readers.len() < IDLE_READERS_MAX {
            readers.push(connection);
        }
        Ok(value)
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
            let written = transact(&connection, "BEGIN IMMEDIATE", || write(&connection))?;
            if database.0.writes_since_checkpoint.fetch_add(1, Relaxed) >= CHECKPOINT_WRITES
                || checkpoint(&connection, "NOOP").is_ok_and(|pages| pages >= CHECKPOINT_PAGES)
            {
                database.checkpoint_aside();
            }
            Ok(written)
        })
        .await
    }

    /// The write-ahead log starts over only if nothing was added while it was copied. So most is
    /// copied beside the writer, and the writer waits only for what came meanwhile.
    fn checkpoint_aside(&self) {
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
    /// lingers on disk.
    pub async fn checkpoint(&self) -> rusqlite::Result<()> {
        let database = self.clone();
        blocking(move || {
            // SQLite refuses a second checkpoint at once, without waiting for the first.
            for _ in (0..BUSY_PAUSES_MAX).take_while(|_| database.0.checkpointer.lock().is_none()) {
                std::thread::sleep(BUSY_PAUSE);
            }
            checkpoint(&database.0.writer.lock(), "TRUNCATE").map(drop)
        })
        .await
    }
}

/// Returns how many pages the write-ahead log holds.
fn checkpoint(connection: &Connection, mode: &str) -> rusqlite::Result<i64> {
    connection
        .prepare_cached(&format!("PRAGMA wal_checkpoint({mode})"))?
        .query_row([], |row| row.get(1))
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let mut connection = Connection::open(path)?;
    connection.set_prepared_statement_cache_capacity(STATEMENTS_MAX);
    connection.busy_handler(Some(|pauses| {
        std::thread::sleep(BUSY_PAUSE);
        pauses < BUSY_PAUSES_MAX
    }))?;
    Ok(connection)
}

/// Unlike rusqlite's own transactions, this does not parse `BEGIN` and `COMMIT` anew each time.
fn transact<T, E: From<rusqlite::Error>>(
    connection: &Connection,
    begin: &str,
    work: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    let run = |sql| -> Result<_, E> { Ok(connection.prepare_cached(sql)?.execute([])?) };
    let outcome = run(begin).and_then(|_| work()).and_then(|value| run("COMMIT").map(|_| value));
    if !connection.is_autocommit() {
        run("ROLLBACK")?;
    }
    outcome
}

async fn blocking<T: Send + 'static, E: From<rusqlite::Error> + Send + 'static>(
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T, E> {
    tokio::task::spawn_blocking(work).await.map_err(|_| rusqlite::Error::UnwindingPanic)?
}
