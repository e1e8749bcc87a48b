//! Private streams. Their envelopes are kept apart from their data, which erasure truncates.
//!
//! Truncating cannot be part of a commit. So the commit leaves a *mark* among the records, which
//! hides the data from then on, and whoever appends next truncates the stream and removes the mark.

use std::time::Duration;

use chrono::Utc;
use ciranda_kernel::{Data, Position, Recorded, StreamName};
use tokio::time::Instant;
use uuid::Uuid;

use super::ledger::Versioned;
use super::{KurrentStore, layout, run_all};
use crate::{Commit, Put, Record, StoreError, StreamRead};

/// Starts the key of every mark, and sorts after every other key.
const MARK: &str = "\u{10FFFF}erasing/";
/// Erasures that one append stays to finish.
const FINISH_MAX: usize = 256;
const RETRY_PAUSE: Duration = Duration::from_secs(5);

/// Erases the events of a stream up to a position in the log. That position is the mark's version,
/// so that whoever is slow to remove one mark cannot remove a later one.
pub(super) fn mark(stream: &StreamName, through: Position) -> (String, Option<Versioned>) {
    (key(stream), Some(Versioned { version: through.0, value: String::new() }))
}

pub(super) fn is_mark(key: &str) -> bool {
    key >= MARK
}

fn key(stream: &StreamName) -> String {
    format!("{MARK}{stream}")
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
        // Marks are looked at first, because one goes only after its data has.
        let ledger = self.current_ledger().await?;
        events.retain(|event| {
            ledger.record(&key(&event.stream)).is_none_or(|mark| event.position.0 > mark.version)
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
        let marks: Vec<_> = self.held_ledger().await?.records_from(MARK).take(FINISH_MAX).collect();
        if !marks.is_empty() {
            let finished = run_all(marks.into_iter().map(|mark| self.finish(mark)).collect());
            self.write(&finished.await?).await?;
        }
        Ok(())
    }

    /// Truncates a marked stream, and returns the commit that removes its mark.
    async fn finish(&self, mark: Record) -> Result<Commit, StoreError> {
        let stream = StreamName::from(mark.key.strip_prefix(MARK).unwrap_or(&mark.key));
        let through = Position(mark.version);
        // A private stream holds one order's contact and its changes, so it is short.
        let read = StreamRead { stream, after: 0, limit: usize::MAX };
        let erased = self.read_envelopes(&read).await?.partition_point(|e| e.position <= through);
        self.server.truncate(&self.layout.events(&read.stream), erased as u64).await?;
        let puts = vec![Put::delete(mark.key).expecting(mark.version)];
        Ok(Commit { puts, ..Commit::new(Uuid::new_v4(), Utc::now()) })
    }
}
