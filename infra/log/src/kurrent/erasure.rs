//! Private streams. Their envelopes are kept apart from their data, which erasure truncates.
//!
//! Truncating cannot be part of a commit. So the commit writes a *marker* record, which hides the
//! data from then on, and whoever appends next truncates the stream and removes the marker.

use std::time::Duration;

use chrono::Utc;
use ciranda_kernel::{Data, Position, Recorded, StreamName};
use tokio::time::Instant;
use uuid::Uuid;

use super::ledger::Versioned;
use super::{KurrentStore, layout, run_all};
use crate::{Commit, Put, Record, StoreError, StreamRead};

/// Starts the key of every marker, and sorts after every other key.
const MARKER: &str = "\u{10FFFF}erasing/";
/// The most pending erasures that are finished after one append.
const FINISH_MAX: usize = 256;
const RETRY_PAUSE: Duration = Duration::from_secs(5);

/// The marker that erases a stream's events up to a log position. That position is its version, so
/// that a process which is slow to remove one marker cannot remove a later one.
pub(super) fn marker(stream: &StreamName, through: Position) -> (String, Option<Versioned>) {
    (key(stream), Some(Versioned { version: through.0, value: String::new() }))
}

pub(super) fn is_marker(key: &str) -> bool {
    key >= MARKER
}

fn key(stream: &StreamName) -> String {
    format!("{MARKER}{stream}")
}

impl KurrentStore {
    /// Gives private events their data, unless it has been erased.
    pub(super) async fn add_private_data(
        &self,
        mut events: Vec<&mut Recorded>,
    ) -> Result<(), StoreError> {
        events.retain(|event| event.stream.is_private());
        if events.is_empty() {
            return Ok(());
        }
        // Markers are read before the data, because a marker is removed only after its data is.
        let ledger = self.current_ledger().await?;
        events.retain(|event| {
            ledger
                .record(&key(&event.stream))
                .is_none_or(|marker| event.position.0 > marker.version)
        });
        drop(ledger);
        run_all(events.into_iter().map(|event| self.add_data(event)).collect()).await?;
        Ok(())
    }

    async fn add_data(&self, event: &mut Recorded) -> Result<(), StoreError> {
        let (stream, revision) = (self.layout.events(&event.stream), event.version - 1);
        let mut stored = self.server.read(&stream, revision, 1).await?;
        stored.retain(|stored| stored.revision == revision);
        if let Some(original) = layout::decode(&stream, revision, stored)?.pop() {
            event.event.data = Data::new(original.data.as_str().into());
        }
        Ok(())
    }

    /// Truncates the streams that are marked, by this process or by one that has since stopped.
    pub(super) async fn finish_erasures(&self) {
        if Instant::now() >= *self.erase_at.lock()
            && let Err(error) = self.try_finish_erasures().await
        {
            tracing::warn!(%error, "erased data is hidden from Ciranda, but is still in KurrentDB");
            *self.erase_at.lock() = Instant::now() + RETRY_PAUSE;
        }
    }

    async fn try_finish_erasures(&self) -> Result<(), StoreError> {
        let markers: Vec<_> =
            self.held_ledger().await?.records_from(MARKER).take(FINISH_MAX).collect();
        if !markers.is_empty() {
            let finished = run_all(markers.into_iter().map(|marker| self.finish(marker)).collect());
            self.write(&finished.await?).await?;
        }
        Ok(())
    }

    /// Truncates a marked stream, and returns the commit that removes its marker.
    async fn finish(&self, marker: Record) -> Result<Commit, StoreError> {
        let stream = StreamName::from(marker.key.strip_prefix(MARKER).unwrap_or(&marker.key));
        let through = Position(marker.version);
        // A private stream holds one order's contact and its changes, so it is short.
        let read = StreamRead { stream, after: 0, limit: usize::MAX };
        let erased = self.read_envelopes(&read).await?.partition_point(|e| e.position <= through);
        self.server.truncate(&self.layout.events(&read.stream), erased as u64).await?;
        let puts = vec![Put::delete(marker.key).expecting(marker.version)];
        Ok(Commit { puts, ..Commit::new(Uuid::new_v4(), Utc::now()) })
    }
}
