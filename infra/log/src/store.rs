use std::sync::Arc;

use async_trait::async_trait;
use chrono::{SubsecRound, TimeDelta};
use ciranda_kernel::{Position, Recorded, StreamName, Timestamp};
use serde::de::DeserializeOwned;
use tokio::sync::mpsc::Sender;
use uuid::Uuid;

use crate::{AppendError, Commit, Landmark, Loss, Put, Rejection};

/// A store may end a read of the whole log early once it holds this much data, to bound memory.
pub(crate) const READ_BYTES_MAX: usize = 4 << 20;

const VERIFIED_AT_ONCE: usize = 4_096;

/// How far apart the clocks of a shop's machines may be before one of them counts as wrong.
pub const CLOCK_SKEW_MAX: TimeDelta = TimeDelta::seconds(60);

/// Starts the key of a record for each place at which recorded time falls. The last position before
/// the fall follows, in 20 digits. The store writes them itself.
pub const TIME_FALLS: &str = "time-fall/";

/// What an erased event's data becomes.
pub const ERASED: &str = "{}";

/// A database's integers are signed. No stored value exceeds the largest, so clamping is safe.
pub(crate) fn signed(bound: u64) -> i64 {
    i64::try_from(bound).unwrap_or(i64::MAX)
}

/// Where the log is kept. Every store promises the following, to any number of processes, and
/// passes the one suite in `conformance.rs` that checks it.
///
/// 1. **Streams.** Versions count from 1 without holes.
/// 2. **Commits** are all or nothing, across their streams, records and erasures.
/// 3. **Order.** Position order is commit order. Once a reader has seen a position, nothing lower
///    ever appears, and no reader sees part of a commit. Recorded time is the writer's, except
///    that a step back of up to [`CLOCK_SKEW_MAX`] is evened out. A longer one means that a clock is
///    or was wrong: time falls, and the same commit notes the place under [`TIME_FALLS`].
/// 4. **Durability.** A commit is acknowledged only once flushed. The commits of a group share
///    that flush, and one's rejection does not affect the others.
/// 5. **Dependent decisions.** An expected version cannot tell which event took that version. So a
///    decision made on top of an unacknowledged one travels in the same commit, or is sent only once
///    that one is stored. Either way it fails with it.
/// 6. **Fidelity.** An event comes back exactly as it was given, its JSON byte for byte.
/// 7. **The log is the outbox.** Whatever publishes events elsewhere reads [`Self::read_all`].
/// 8. **Records** (checkpoints, leases, dead letters, snapshots) are versioned values beside the
///    events. They have no position, and are never published.
/// 9. **Erasure** removes the data of a private stream's events, and keeps their envelopes.
/// 10. **Conditions.** A commit lands only if the streams that it [rests on](Commit::unchanged) have
///     not moved, and the log holds the event that it [follows](Commit::follows). The check and the
///     append are one step. If an event to follow is missing, a store may reject the whole group.
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// Chosen when the store was created, so that views built from another log are noticed.
    fn id(&self) -> Uuid;

    /// Tells this opening of the store from every other, in this process or another.
    fn instance(&self) -> Uuid;

    /// Tries each commit in turn, each seeing those before it, and flushes once.
    async fn append(&self, group: Arc<Vec<Commit>>) -> Result<Appended, StoreError>;

    /// The position of the newest event.
    async fn head(&self) -> Result<Position, StoreError>;

    /// Up to `limit` events after `after`, in order. Only an empty answer means the end.
    async fn read_all(&self, after: Position, limit: usize) -> Result<Vec<Recorded>, StoreError>;

    /// A store whose reads block may start a thread that sends `queue` what repeated calls of
    /// [`Self::read_all`] would answer, until the log ends or a read fails. Says whether it did.
    fn read_ahead(&self, _after: Position, _limit: usize, _queue: &Sender<Vec<Recorded>>) -> bool {
        false
    }

    /// Answers each read with its events by version. Fewer than its limit means the end.
    async fn read_streams(&self, reads: &[StreamRead]) -> Result<Vec<Vec<Recorded>>, StoreError>;

    /// Up to `limit` records whose keys are in `from..until`, ordered by their bytes.
    async fn read_records(
        &self,
        from: &str,
        until: &str,
        limit: usize,
    ) -> Result<Vec<Record>, StoreError>;

    /// Returns when another process may have appended. It is only a hint: the reader polls too.
    async fn hint(&self) {
        std::future::pending::<()>().await;
    }

    /// Whether an [instance](Self::instance) is known to have ended, so that its leases can be
    /// taken without waiting. A wrong `true` costs a change of leader, and no more.
    async fn has_ended(&self, _instance: Uuid) -> bool {
        false
    }

    /// Fails if the store knows itself to be damaged. It is asked every second, so it must be cheap.
    async fn check(&self) -> Result<(), StoreError> {
        Ok(())
    }

    /// Looks for damage by reading everything, however long that takes.
    async fn verify(&self) -> Result<(), StoreError> {
        verify_events(self).await
    }

    /// Whether it was found in an earlier release's form, which opening it to write changes.
    fn awaits_migration(&self) -> bool {
        false
    }

    /// Tidies up before a clean stop.
    async fn close(&self) -> Result<(), StoreError> {
        Ok(())
    }
}

/// Reads every event, which checks it against its checksum.
pub(crate) async fn verify_events(store: &(impl Store + ?Sized)) -> Result<(), StoreError> {
    let mut after = Position::START;
    while let Some(last) = store.read_all(after, VERIFIED_AT_ONCE).await?.pop() {
        after = last.position;
    }
    Ok(())
}

impl dyn Store {
    /// Appends whole commits from another log, with their ids and times.
    pub async fn load(&self, page: Vec<Recorded>) -> Result<(), AppendError> {
        let outcomes = self.append(Arc::new(Commit::regroup(page))).await?.outcomes;
        Ok(outcomes.into_iter().try_for_each(|outcome| outcome.map(drop))?)
    }

    pub async fn record(&self, key: &str) -> Result<Option<Record>, StoreError> {
        Ok(self.read_records(key, &format!("{key}\u{1}"), 1).await?.pop())
    }

    /// Up to `limit` records whose keys start with `prefix`, in order, after the key `after`.
    pub async fn records(
        &self,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Record>, StoreError> {
        let from = after.map(|after| format!("{after}\u{1}"));
        let from = from.as_deref().map_or(prefix, |from| from.max(prefix));
        self.read_records(from, &format!("{prefix}{}", char::MAX), limit).await
    }
}

impl Landmark {
    pub(crate) async fn is_in(self, store: &(impl Store + ?Sized)) -> Result<bool, StoreError> {
        let found = store.read_all(Position(self.position.0.saturating_sub(1)), 1).await?;
        Ok(found.first().map(Self::of) == Some(self))
    }
}

/// What became of a group of commits.
#[derive(Debug)]
pub struct Appended {
    /// The head just before the group. Nothing lies between it and the group's events.
    pub previous_head: Position,
    pub outcomes: Vec<Result<Stamp, Rejection>>,
}

/// Where and when a commit was recorded.
#[derive(Clone, Debug)]
pub struct Stamp {
    /// One for each event.
    pub positions: Vec<Position>,
    pub recorded_at: Timestamp,
}

#[derive(Clone, Debug)]
pub struct StreamRead {
    pub stream: StreamName,
    /// The last version that is not wanted.
    pub after: u64,
    pub limit: usize,
}

impl StreamRead {
    /// Asks for the one event at `version`.
    pub fn one(stream: &StreamName, version: u64) -> Self {
        Self { stream: stream.clone(), after: version.saturating_sub(1), limit: 1 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub key: String,
    /// Counts writes since the key was last absent.
    pub version: u64,
    pub value: String,
}

impl Record {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, StoreError> {
        serde_json::from_str(&self.value)
            .map_err(|error| StoreError::Unusable(format!("record {}: {error}", self.key)))
    }
}

/// Sorted by what the caller does next.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StoreError {
    /// Nothing was written. Try again later.
    #[error("the log is unavailable: {0}")]
    Unavailable(String),
    /// The group may have been written, or may yet be.
    #[error("the log did not say whether it stored the commit: {0}")]
    OutcomeUnknown(String),
    /// It is not Ciranda's, is of a newer release, or refuses access. Trying again will not help.
    #[error("the log cannot be used: {0}")]
    Unusable(String),
    /// Part of it cannot be read. The process reads and writes no more events.
    #[error("the log is damaged: {0}; `ciranda doctor` says what to do")]
    Damaged(String),
    /// It has lost events. The process reads and writes no more events.
    #[error("{0}; `ciranda doctor` says what to do")]
    Lost(Loss),
}

/// The newest position and time of a log whose positions are consecutive.
#[derive(Clone, Copy, Default)]
pub(crate) struct End {
    pub position: Position,
    pub recorded_at: Timestamp,
}

impl End {
    /// Gives a commit the next positions and its time, and the record to write if time falls there.
    pub fn stamp(&mut self, commit: &Commit) -> (Stamp, Option<Put>) {
        let at = commit.at.trunc_subsecs(6);
        let falls = self.recorded_at - at > CLOCK_SKEW_MAX;
        let recorded_at = if falls { at } else { self.recorded_at.max(at) };
        let positions: Vec<_> =
            (self.position.0 + 1..).take(commit.events.len()).map(Position).collect();
        let mut fall = None;
        if let Some(&position) = positions.last() {
            fall = falls.then(|| Put::json(format!("{TIME_FALLS}{:020}", self.position.0), &()));
            *self = Self { position, recorded_at };
        }
        (Stamp { positions, recorded_at }, fall)
    }
}

impl Stamp {
    /// The commit's events as the log now holds them.
    pub(crate) fn record(self, commit: Commit) -> impl Iterator<Item = Recorded> {
        let last = self.positions.iter().max().copied();
        commit.events.into_iter().zip(self.positions).map(move |(event, position)| Recorded {
            position,
            recorded_at: self.recorded_at,
            commit: commit.id,
            ends_commit: Some(position) == last,
            event,
        })
    }
}
