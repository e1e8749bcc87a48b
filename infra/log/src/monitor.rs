//! Wraps a process's store, and stops the process from using a log that is damaged or has lost
//! events, as after a failover to a replica that was behind.
//!
//! It remembers the newest event that the process has seen: its *landmark*. Every commit names that
//! event, and a newer one replaces it only while the log still holds it. So a loss is noticed even
//! if others have since filled the same positions with new events.

use std::sync::{Arc, OnceLock};

use ciranda_kernel::{Position, Recorded};
use parking_lot::Mutex;

use crate::{
    Appended, Commit, LOSS, Landmark, Loss, Put, Rejection, Store, StoreError, StreamRead,
};

const WITNESS: &str = "a running process";

pub(crate) struct Monitor {
    pub store: Arc<dyn Store>,
    seen: Mutex<Seen>,
    /// Never cleared, since the process's caches may hold state from events that are gone.
    fault: OnceLock<StoreError>,
    /// A loss that is not yet written to the store, where the other processes will find it.
    unrecorded_loss: Mutex<Option<Loss>>,
}

#[derive(Clone, Copy, Default)]
struct Seen {
    head: Position,
    landmark: Option<Landmark>,
}

impl Monitor {
    pub fn new(store: Arc<dyn Store>) -> Self {
        let (seen, fault, unrecorded_loss) = Default::default();
        Self { store, seen, fault, unrecorded_loss }
    }

    pub fn fault(&self) -> Result<(), StoreError> {
        self.fault.get().cloned().map_or(Ok(()), Err)
    }

    pub fn landmark(&self) -> Option<Landmark> {
        self.seen.lock().landmark
    }

    /// Each commit's `follows` must be [`Self::landmark`].
    pub async fn append(&self, group: Arc<Vec<Commit>>) -> Result<Appended, StoreError> {
        self.fault()?;
        let head = self.seen.lock().head;
        let appended = self.halt_on_damage(self.store.append(group.clone()).await)?;
        let rejects = |outcome: &Result<_, _>| matches!(outcome, Err(Rejection::LandmarkMissing));
        let missing = group.first().and_then(|commit| commit.follows);
        let missing = missing.filter(|_| appended.outcomes.iter().any(rejects));
        let ends_at = appended.previous_head;
        if missing.is_some() || ends_at < head {
            return Err(self.report_own(head, missing, ends_at).await);
        }
        let newest = group.iter().zip(&appended.outcomes).rev().find_map(|(commit, outcome)| {
            let position = *outcome.as_ref().ok()?.positions.last()?;
            Some(Landmark { position, id: commit.events.last()?.id })
        });
        let mut seen = self.seen.lock();
        if newest.map(|new| new.position) > seen.landmark.map(|old| old.position) {
            seen.landmark = newest;
        }
        Ok(appended)
    }

    pub async fn head(&self) -> Result<Position, StoreError> {
        let before = *self.seen.lock();
        let mut head = self.halt_on_damage(self.store.head().await)?;
        let highest = before.landmark.map_or(before.head, |seen| seen.position.max(before.head));
        if head < highest && self.fault().is_ok() {
            self.confirm().await?;
            head = self.halt_on_damage(self.store.head().await)?;
            if head < highest {
                return Err(self.report_own(highest, None, head).await);
            }
        }
        let mut seen = self.seen.lock();
        seen.head = seen.head.max(head);
        Ok(head)
    }

    pub async fn read_all(
        &self,
        after: Position,
        limit: usize,
    ) -> Result<Vec<Recorded>, StoreError> {
        self.fault()?;
        let events = self.halt_on_damage(self.store.read_all(after, limit).await)?;
        self.advance(events.last()).await?;
        Ok(events)
    }

    pub async fn read_streams(
        &self,
        reads: &[StreamRead],
    ) -> Result<Vec<Vec<Recorded>>, StoreError> {
        self.fault()?;
        let streams = self.halt_on_damage(self.store.read_streams(reads).await)?;
        let newest = streams.iter().filter_map(|events| events.last());
        self.advance(newest.max_by_key(|event| event.position)).await?;
        Ok(streams)
    }

    /// Looks for a fault that no read or write has met yet.
    pub async fn check(&self) -> Result<(), StoreError> {
        self.record_loss().await;
        self.fault()?;
        self.halt_on_damage(self.store.check().await)?;
        let known = self.landmark();
        let head = self.head().await?;
        if known.is_none_or(|known| known.position < head) {
            self.read_all(Position(head.0.saturating_sub(1)), 1).await?;
        } else {
            self.require(known).await?;
        }
        match self.halt_on_damage(self.store.record(LOSS).await)? {
            Some(record) => Err(self.halt(StoreError::Lost(record.parse()?))),
            None => Ok(()),
        }
    }

    /// Stops this process using the log, and records the loss so that every other stops too.
    pub async fn report(&self, loss: Loss) -> StoreError {
        if self.fault().is_ok() {
            *self.unrecorded_loss.lock() = Some(loss.clone());
        }
        let fault = self.halt(StoreError::Lost(loss));
        self.record_loss().await;
        fault
    }

    /// Makes an event that was just read the landmark, if it is newer.
    async fn advance(&self, read: Option<&Recorded>) -> Result<(), StoreError> {
        let Some(newest) = read.map(Landmark::of) else { return Ok(()) };
        let known = self.landmark();
        if known.is_none_or(|known| known.position < newest.position) {
            self.require(known).await?;
            let mut seen = self.seen.lock();
            if seen.landmark.is_none_or(|known| known.position < newest.position) {
                seen.landmark = Some(newest);
            }
        }
        Ok(())
    }

    async fn require(&self, landmark: Option<Landmark>) -> Result<(), StoreError> {
        let Some(seen) = landmark else { return Ok(()) };
        let is_held = async || self.halt_on_damage(seen.is_in(&*self.store).await);
        if is_held().await? {
            return Ok(());
        }
        self.confirm().await?;
        if is_held().await? {
            return Ok(());
        }
        let ends_at = self.halt_on_damage(self.store.head().await)?;
        Err(self.report_own(seen.position, landmark, ends_at).await)
    }

    async fn report_own(
        &self,
        head: Position,
        missing: Option<Landmark>,
        ends_at: Position,
    ) -> StoreError {
        let reached = missing.map_or(head, |landmark| landmark.position.max(head));
        let event = missing.filter(|gone| gone.position == reached).map(|gone| gone.id);
        self.report(Loss { witness: WITNESS.into(), reached, event, ends_at }).await
    }

    /// A read can be stale, as on a node that has just stopped leading. So before a loss is
    /// reported, an empty commit brings this process up to date, and the caller reads again.
    async fn confirm(&self) -> Result<(), StoreError> {
        let empty = Commit { follows: self.landmark(), ..Commit::default() };
        self.append(Arc::new(vec![empty])).await.map(drop)
    }

    async fn record_loss(&self) {
        let Some(loss) = self.unrecorded_loss.lock().clone() else { return };
        let note = Commit { puts: vec![Put::json(LOSS, &loss).expecting(0)], ..Commit::default() };
        // After a failure the next check tries again.
        if self.store.append(Arc::new(vec![note])).await.is_ok() {
            *self.unrecorded_loss.lock() = None;
        }
    }

    pub fn halt_on_damage<T>(&self, answer: Result<T, StoreError>) -> Result<T, StoreError> {
        answer.map_err(|error| match error {
            StoreError::Damaged(_) => self.halt(error),
            other => other,
        })
    }

    fn halt(&self, fault: StoreError) -> StoreError {
        let first = self.fault.get_or_init(|| {
            tracing::error!(%fault, "the log is no longer used");
            fault
        });
        first.clone()
    }
}
