//! Each subscriber's checkpoint. Its leader rewrites it even when idle, so it is a heartbeat too.

use std::collections::BTreeMap;

use ciranda_kernel::Position;
use ciranda_log::{Put, Reader, StoreError};
use serde::{Deserialize, Serialize};

/// Starts the keys of checkpoints. The subscriber's name follows.
pub const PREFIX: &str = "progress/";
/// The subscriber that publishes the log to a broker, in a shop that has one.
pub const RELAY: &str = "relay";
const SUBSCRIBERS_MAX: usize = 1_000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    /// Every event up to here has been handled, or parked in a dead letter.
    pub position: Position,
    /// The fault that holds the subscriber up, if any.
    pub trouble: Option<String>,
    /// Whether new orders should slow down when this subscriber falls behind.
    pub paces_intake: bool,
}

impl Progress {
    pub fn put(&self, subscriber: &str) -> Put {
        Put::json(key(subscriber), self)
    }
}

pub fn key(subscriber: &str) -> String {
    format!("{PREFIX}{subscriber}")
}

pub async fn of(reader: &Reader, subscriber: &str) -> Result<Option<Progress>, StoreError> {
    reader.value(&key(subscriber)).await
}

/// Every subscriber that has ever run, by name.
pub async fn all(reader: &Reader) -> Result<BTreeMap<String, Progress>, StoreError> {
    let records = reader.records(PREFIX, None, SUBSCRIBERS_MAX).await?;
    records
        .iter()
        .map(|record| Ok((record.key[PREFIX.len()..].to_owned(), record.parse()?)))
        .collect()
}

/// How often each subscriber's checkpoint has been written.
pub async fn versions(reader: &Reader) -> Result<BTreeMap<String, u64>, StoreError> {
    let records = reader.records(PREFIX, None, SUBSCRIBERS_MAX).await?;
    Ok(records.iter().map(|record| (record.key[PREFIX.len()..].into(), record.version)).collect())
}
