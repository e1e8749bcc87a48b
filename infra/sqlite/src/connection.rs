//! Making connections, to write or only to read.

use std::path::Path;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, Result};

use crate::beside;

/// SQLite's own waits for another process's write lock grow to 100 ms, which would starve a writer.
pub const BUSY_PAUSE: Duration = Duration::from_micros(250);
pub const BUSY_WAIT_MAX: Duration = Duration::from_secs(5);
/// With the time that each try takes, about [`BUSY_WAIT_MAX`].
const BUSY_PAUSES_MAX: i32 = 16_000;
const STATEMENTS_MAX: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Write,
    /// Shares the file with any writers. A write-ahead log that was there is left as it is, and
    /// one that was made for this reader is removed again.
    Read {
        found_wal: bool,
    },
    /// For a folder in which SQLite cannot make the files that it shares a database through.
    /// Nothing may write meanwhile.
    ReadUnshared {
        found_wal: bool,
    },
}

impl Access {
    pub fn connect_to_read(path: &Path) -> Result<(Connection, Self)> {
        let found_wal = beside(path, "-wal").exists();
        let open = |access: Self| {
            let connection = access.connect(path)?;
            connection.query_row("SELECT count(*) FROM sqlite_schema", [], |_| Ok(()))?;
            Ok((connection, access))
        };
        open(Self::Read { found_wal }).or_else(|error: rusqlite::Error| {
            match error.sqlite_error_code() {
                Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly) => {
                    open(Self::ReadUnshared { found_wal })
                }
                _ => Err(error),
            }
        })
    }

    pub fn connect(self, path: &Path) -> Result<Connection> {
        let mut connection = match self {
            Self::Write => Connection::open(path)?,
            Self::Read { found_wal } => {
                let flags = OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE;
                let connection = Connection::open_with_flags(path, flags)?;
                connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, found_wal)?;
                connection.execute_batch("PRAGMA query_only = ON")?;
                connection
            }
            Self::ReadUnshared { found_wal } => {
                // `immutable` would overlook the write-ahead log. Without locks, and in exclusive
                // mode, SQLite indexes that log in its own memory.
                let option = if found_wal { "vfs=unix-none" } else { "immutable=1" };
                let name = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
                let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
                let connection =
                    Connection::open_with_flags(format!("file:{name}?{option}"), flags)?;
                connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
                connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
                connection
            }
        };
        connection.set_prepared_statement_cache_capacity(STATEMENTS_MAX);
        connection.busy_handler(Some(|pauses| {
            std::thread::sleep(BUSY_PAUSE);
            pauses < BUSY_PAUSES_MAX
        }))?;
        Ok(connection)
    }
}

/// Unlike rusqlite's own transactions, this does not parse `BEGIN` and `COMMIT` anew each time.
pub fn transact<T, E: From<rusqlite::Error>>(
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
