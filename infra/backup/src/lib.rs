//! A backup of everything in the log's store that is not disposable, as JSON Lines. Both ways it
//! is streamed, so memory does not grow with the shop. `docs/backup.md` gives the format.

mod export;
mod file;
mod replace;
mod restore;
mod salvage;
#[cfg(test)]
mod tests;

use ciranda_log::{Rejection, Store, StoreError};
use serde::{Deserialize, Serialize};

pub use crate::export::export;
pub use crate::file::may_replace;
pub use crate::replace::is_superseded_by;
pub use crate::restore::Backup;
pub use crate::salvage::Salvage;

/// The key of a record that exists from a restore's first write until its last.
const RESTORING: &str = "restoring";

/// How much a backup holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub events: u64,
    pub records: u64,
}

#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error("line {line}: {cause}")]
    Damaged { line: u64, cause: String },
    #[error("the backup has format {0}, which is newer than this release; upgrade Ciranda")]
    Newer(u32),
    #[error("the store is not empty, or is in use; restore into a new folder or database")]
    NotEmpty,
    #[error("{0}: something else is writing to the store, or the backup skips or repeats an event")]
    Conflict(Rejection),
    #[error("a restore into this store was interrupted; run the same `ciranda restore` again")]
    Unfinished,
    #[error("it is not an earlier backup of this log")]
    OtherLog,
    #[error("{0}. `ciranda export --salvage` exports what is sound")]
    NeedsSalvage(String),
    #[error(transparent)]
    Unreadable(#[from] ciranda_kernel::Unreadable),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// Refuses a store that holds only part of a backup.
pub async fn require_whole(store: &dyn Store) -> Result<(), BackupError> {
    restoring(store).await?.map_or(Ok(()), |_| Err(BackupError::Unfinished))
}

/// The checksum, as JSON, of the backup that is being restored.
async fn restoring(store: &dyn Store) -> Result<Option<String>, StoreError> {
    Ok(store.record(RESTORING).await?.map(|record| record.value))
}
