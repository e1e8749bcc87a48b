//! Subscriptions. A [`Feed`] supplies events, each order gets a lane in which its events are
//! handled in turn, and the feed is told how far everything has been handled, or
//! put in the store as a retry or a dead letter.

mod checkpoints;
mod direct;
mod engine;
mod held;
mod lane;
mod letters;

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use async_trait::async_trait;
use ciranda_kernel::{Position, Recorded, SmolStr, Unreadable};
use ciranda_log::{AppendError, Fence, Put, Rejection, StoreError};

use crate::progress::{self, Progress};
use crate::retry::{POLLS, RETRIES};
use crate::{LoadError, Runtime, dead_letter};

const FORGOTTEN_AT_ONCE: usize = 1_000;

/// What a subscriber does with events. It gets each at least once, and one order's in log order.
#[async_trait]
pub trait Handler: Send + Sync + 'static {
    /// Asked of every public event, so it must be quick.
    fn wants(&self, event: &Recorded) -> Result<bool, Unreadable>;

    /// Returns `Ok` only once the work is durable.
    async fn handle(&self, event: &Recorded, attempt: &Attempt<'_>) -> Result<(), Failure>;
}

#[derive(Debug)]
#[non_exhaustive]
pub struct Attempt<'a> {
    /// Whether this event may have been handled before, here or by another process.
    pub may_repeat: bool,
    /// Put it on a commit to have the commit refused if this process has been deposed.
    pub fence: Option<&'a Fence>,
}

impl Attempt<'_> {
    /// For just before a call to the outside, which no fence can stop. If it passes, whoever leads
    /// next will take this event for one that [may repeat](Self::may_repeat).
    pub async fn require_lease(&self, runtime: &Runtime) -> Result<(), Failure> {
        let Some(fence) = self.fence else { return Ok(()) };
        let lease = runtime.batched_reader().record(&fence.key).await?;
        let is_held = lease.is_some_and(|lease| lease.version == fence.version);
        if is_held { Ok(()) } else { Err(Failure::Outage(Rejection::Fenced.to_string())) }
    }
}

/// Why an event was not handled, sorted by what the subscriber does next.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// Something is unreachable for every event. Waits without limit, and keeps its place among the
    /// calls allowed at once, so that the backlog stays in the log and does not hammer what is down.
    #[error("{0}")]
    Outage(String),
    /// This event's outcome is not known yet. Waits in the store, and is tried without limit.
    #[error("{0}")]
    Pending(String),
    /// Nothing is wrong, and someone outside has yet to act. Is tried without limit, as `Pending`
    /// is, but the shop still counts as idle and shows no trouble. That needs a subscriber whose
    /// retries hold up nothing; for any other it is the same as `Pending`.
    #[error("{0}")]
    Waiting(String),
    /// May pass. Waits in the store, and becomes a dead letter if it goes on for too long.
    #[error("{0}")]
    Transient(String),
    /// Becomes a dead letter at once.
    #[error("{0}")]
    Permanent(String),
}

impl From<Unreadable> for Failure {
    fn from(unreadable: Unreadable) -> Self {
        Self::Permanent(unreadable.to_string())
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::Outage(error.to_string())
    }
}

impl From<LoadError> for Failure {
    fn from(error: LoadError) -> Self {
        match error {
            LoadError::Store(error) => error.into(),
            LoadError::Unreadable(unreadable) => unreadable.into(),
        }
    }
}

/// A subscriber must start again from its checkpoint: it was deposed, or its feed broke.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Interrupted(pub String);

impl From<AppendError> for Interrupted {
    fn from(error: AppendError) -> Self {
        Self(error.to_string())
    }
}

impl From<StoreError> for Interrupted {
    fn from(error: StoreError) -> Self {
        Self(error.to_string())
    }
}

/// Where a subscription's events come from: the log itself, or a broker.
#[async_trait]
pub trait Feed: Send + Sync {
    /// How far the feed has been read. Each checkpoint covers all that came before it.
    type Checkpoint: Clone + Send + Sync;

    /// Waits for more events. It is dropped unfinished only when the subscriber ends.
    async fn next(&self) -> Result<Delivery<Self::Checkpoint>, Interrupted>;

    /// Stores that all up to `done` is handled or parked. It is called after each advance, and
    /// every [`crate::HEARTBEAT`] regardless; `done` is `None` until the first.
    async fn save(
        &self,
        done: Option<&Self::Checkpoint>,
        trouble: Option<String>,
    ) -> Result<(), Interrupted>;

    /// Whether this process, and no other replica, is given the events with this key.
    fn owns(&self, _key: &str) -> bool {
        true
    }

    /// Returns once the feed is to be handed to another process. The subscriber then ends as it
    /// does on stopping.
    async fn ending(&self) {
        std::future::pending().await
    }

    fn fence(&self) -> Option<&Fence> {
        None
    }
}

pub struct Delivery<M> {
    pub items: Vec<Item>,
    pub checkpoint: M,
}

pub enum Item {
    Event(Arc<Recorded>),
    /// Something on a broker's topic that is not an event of the log. The key must say where it
    /// lies, so that meeting it twice makes one dead letter.
    Foreign {
        key: SmolStr,
        error: String,
    },
}

#[derive(Clone)]
#[non_exhaustive]
pub struct Subscription {
    /// Letters, digits and `-`.
    pub name: String,
    pub handler: Arc<dyn Handler>,
    /// How many events may be in the handler at once, for their first attempt. Retries have half as
    /// many places again of their own.
    pub concurrency: usize,
    pub paces_intake: bool,
    /// See [`Self::as_messenger`].
    pub is_messenger: bool,
    /// Whether an event that waits to be tried again holds up the later events of its order.
    pub retries_in_order: bool,
    /// Whether it is bookkeeping that follows the log under a lease, even in a shop with a broker.
    pub stays_on_the_log: bool,
}

impl Subscription {
    /// An event on which the handler's `wants` fails or panics is wanted, so that it becomes a dead letter.
    pub fn wants(&self, event: &Recorded) -> bool {
        let answer = || catch_unwind(AssertUnwindSafe(|| self.handler.wants(event)));
        event.stream.is_public() && !matches!(answer(), Ok(Ok(false)))
    }

    /// Starts at position zero, and must handle every event that it wants.
    pub fn new(name: &str, handler: Arc<dyn Handler>) -> Self {
        Self {
            name: name.into(),
            handler,
            concurrency: 1_024,
            paces_intake: false,
            is_messenger: false,
            retries_in_order: true,
            stays_on_the_log: false,
        }
    }

    #[must_use]
    pub fn at_once(self, concurrency: usize) -> Self {
        Self { concurrency, ..self }
    }

    /// For messages to the outside: nothing older than the subscriber is sent, a message that
    /// cannot be sent may be given up, and a clean stop or handover repeats none.
    #[must_use]
    pub fn as_messenger(self) -> Self {
        Self { is_messenger: true, ..self }
    }
}

impl Runtime {
    /// Gives a new subscriber its first checkpoint, and returns where it stands. Call it before
    /// taking commands, so that a messenger, which starts at the head, misses none of them.
    pub async fn enrol(&self, subscription: &Subscription) -> Result<Position, AppendError> {
        let Subscription { name, is_messenger, paces_intake, .. } = subscription;
        if let Some(progress) = progress::of(self.reader(), name).await? {
            return Ok(progress.position);
        }
        let position = if *is_messenger { self.reader().head().await? } else { Position::START };
        let first = Progress { position, trouble: None, paces_intake: *paces_intake };
        match self.put(vec![first.put(name).expecting(0)], None).await {
            Err(AppendError::Rejected(_)) => {
                Ok(progress::of(self.reader(), name).await?.unwrap_or(first).position)
            }
            enrolled => enrolled.map(|()| position),
        }
    }

    /// Forgets a subscriber that has been switched off, so that nothing waits for it.
    pub async fn retire(&self, name: &str) -> Result<(), AppendError> {
        for prefix in [RETRIES, POLLS, dead_letter::REVISIONS]
            .map(|family| dead_letter::prefix(family, Some(name)))
        {
            loop {
                let records = self.reader().records(&prefix, None, FORGOTTEN_AT_ONCE).await?;
                if records.is_empty() {
                    break;
                }
                let deletions = records.into_iter().map(|record| Put::delete(record.key));
                self.put(deletions.collect(), None).await?;
            }
        }
        if progress::of(self.reader(), name).await?.is_some() {
            self.put(vec![Put::delete(progress::key(name))], None).await?;
        }
        Ok(())
    }
}

pub(crate) fn describe_panic(panic: &(dyn Any + Send)) -> String {
    let message = panic
        .downcast_ref::<&str>()
        .copied()
        .or(panic.downcast_ref::<String>().map(String::as_str));
    format!("panicked: {}", message.unwrap_or("no message"))
}
