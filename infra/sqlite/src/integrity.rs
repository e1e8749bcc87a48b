//! Noticing that the file is damaged, or is no longer the one that was opened.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

use rusqlite::{ErrorCode, Result};

use crate::connection::Access;
use crate::{Database, beside, blocking, damage};

/// A scan is one read transaction, which holds up WAL checkpoints. So a larger file is scanned only
/// on request, and a scan is skipped if the pause before it saw more writes than this.
const SCANNED_BYTES_MAX: u64 = 256 << 20;
const QUIET_WRITES_MAX: u32 = 50;
/// After a scan comes a pause this many times as long, so that scans take 0.2% of a core.
const PAUSE_FACTOR: u32 = 500;
const PAUSE_MIN: Duration = Duration::from_secs(2);

pub(crate) struct Integrity {
    access: Access,
    /// The database and its write-ahead log, as they were when opened.
    files: [(PathBuf, Option<Identity>); 2],
    /// The first damage that was met. It is not forgotten, since a cached page may hide it later.
    damage: OnceLock<String>,
    writes_since_check: AtomicU32,
    next_scan: tokio::sync::Mutex<Instant>,
}

/// A file's inode and, if nothing may write to it, its modification time.
type Identity = (u64, Option<SystemTime>);

pub fn is_damage(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

impl Integrity {
    pub fn of(path: &Path, access: Access) -> Self {
        let files = [path.into(), beside(path, "-wal")].map(|file| {
            let identity = identify(&file, access);
            (file, identity)
        });
        let (damage, writes_since_check) = Default::default();
        Self { access, files, damage, writes_since_check, next_scan: Instant::now().into() }
    }

    pub fn note(&self, error: &rusqlite::Error) {
        if is_damage(error) {
            self.damage.get_or_init(|| error.to_string());
        }
    }

    /// A read that takes no locks is sound only if nothing has written to the file.
    pub fn after_read(&self) -> Result<()> {
        match self.access {
            Access::ReadUnshared { .. } => self.require_same_files(),
            Access::Write | Access::Read { .. } => Ok(()),
        }
    }

    pub fn after_write(&self) -> Result<()> {
        self.writes_since_check.fetch_add(1, Relaxed);
        self.require_same_files()
    }

    fn require_same_files(&self) -> Result<()> {
        match self.files.iter().find(|(file, opened)| identify(file, self.access) != *opened) {
            Some((file, _)) => Err(damage(format!(
                "{} was deleted, replaced or changed while in use",
                file.display()
            ))),
            None => Ok(()),
        }
    }
}

/// It must not open the file: closing any handle on it drops all of this process's locks on it.
fn identify(file: &Path, access: Access) -> Option<Identity> {
    let metadata = file.metadata().ok()?;
    let must_not_change = matches!(access, Access::ReadUnshared { .. });
    Some((inode(&metadata), metadata.modified().ok().filter(|_| must_not_change)))
}

#[cfg(unix)]
fn inode(metadata: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ino(metadata)
}

/// Windows lets no open database be deleted or replaced.
#[cfg(not(unix))]
fn inode(_: &Metadata) -> u64 {
    0
}

impl Database {
    /// Fails if the file is known to be damaged. Now and then it scans the file to find out.
    pub async fn check(&self) -> Result<()> {
        let integrity = &self.0.integrity;
        integrity.require_same_files()?;
        let mut next_scan = integrity.next_scan.lock().await;
        let is_quiet = || integrity.writes_since_check.swap(0, Relaxed) <= QUIET_WRITES_MAX;
        let is_small = || self.0.path.metadata().is_ok_and(|file| file.len() <= SCANNED_BYTES_MAX);
        let began = Instant::now();
        if began >= *next_scan {
            let scanned = if is_quiet() && is_small() { self.verify().await } else { Ok(()) };
            *next_scan = Instant::now() + PAUSE_MIN.max(began.elapsed() * PAUSE_FACTOR);
            scanned?;
        }
        integrity.damage.get().map_or(Ok(()), |cause| Err(damage(cause)))
    }

    /// Reads every page, on a new connection, which has none of them cached.
    pub async fn verify(&self) -> Result<()> {
        let shared = self.0.clone();
        let scan = move || {
            let connection = shared.access.connect(&shared.path)?;
            let verdict: String =
                connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
            match verdict.lines().last() {
                Some("ok") | None => Ok(()),
                Some(fault) => Err(damage(fault)),
            }
        };
        blocking(scan).await.inspect_err(|error| self.0.integrity.note(error))
    }
}
