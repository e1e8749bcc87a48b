//! An event's first attempt. What fails goes into the store, where [`super::letters`] takes over.
//! Each key has a *lane*, which runs one task at a time, so tasks with the same key never race.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use ciranda_kernel::{Position, Recorded, SmolStr};
use ciranda_log::{Fence, StoreError};
use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::held::Hold;
use super::{Attempt, Failure, Interrupted, Subscription, describe_panic};
use crate::{Backoff, Runtime, trace};

/// Separates the order's key from the event's id in [`Lanes::own_key`]. No id or SKU contains it.
const KEY_SEPARATOR: char = '\t';

pub(super) enum Work {
    Event(Arc<Recorded>),
    /// A poison record, with the error to report.
    Foreign(String),
    /// Resuming a stored retry or dead letter, because it is due or an operator has asked.
    Resume,
}

/// A key, and why its events now wait in the store. `None` if they no longer do.
pub(super) type Change = (SmolStr, Option<Hold>);

impl Work {
    pub fn bytes(&self) -> usize {
        if let Self::Event(event) = self { event.data.as_str().len() } else { 0 }
    }
}

pub(super) struct Lanes<'a> {
    pub runtime: &'a Runtime,
    pub subscription: &'a Subscription,
    pub fence: Option<&'a Fence>,
    /// Cancelled when the subscriber begins to end.
    pub ending: CancellationToken,
    /// Anything up to here may have been handled by an earlier leader.
    head_at_start: Position,
    slots: Semaphore,
    /// For each lane that is blocked by an outage, the error.
    outages: Mutex<BTreeMap<SmolStr, String>>,
    /// Why something waits in the store, or why the subscriber takes no more events.
    pub standing_trouble: Mutex<Option<String>>,
}

/// The order, or the SKU, that a key belongs to.
pub(super) fn owner(key: &str) -> &str {
    key.split(KEY_SEPARATOR).next().unwrap_or(key)
}

pub(super) fn joined_key(owner: &str, event: Uuid) -> SmolStr {
    format!("{owner}{KEY_SEPARATOR}{event}").into()
}

impl<'a> Lanes<'a> {
    pub fn new(
        runtime: &'a Runtime,
        subscription: &'a Subscription,
        fence: Option<&'a Fence>,
        head_at_start: Position,
    ) -> Self {
        let slots = Semaphore::new(subscription.concurrency);
        let (ending, outages, standing_trouble) = Default::default();
        Self {
            runtime,
            subscription,
            fence,
            ending,
            head_at_start,
            slots,
            outages,
            standing_trouble,
        }
    }

    /// The key under which an event waits alone, if it is not to hold up its order.
    pub fn own_key(&self, event: &Recorded) -> Option<SmolStr> {
        (!self.subscription.retries_in_order).then(|| joined_key(event.key(), event.id))
    }

    pub fn trouble(&self) -> Option<String> {
        let outage = self.outages.lock().values().next().cloned();
        outage.or_else(|| self.standing_trouble.lock().clone())
    }

    /// How many lanes are blocked by an outage, and so are not waited for on stopping. A messenger
    /// waits for all: each stores its event, so that the checkpoint can pass what has been sent.
    pub fn abandoned(&self) -> usize {
        if self.subscription.is_messenger { 0 } else { self.outages.lock().len() }
    }

    /// Returns once the work is durable. For [`Work::Resume`], the last change is to `key`.
    pub async fn work(
        &self,
        key: &SmolStr,
        work: &Work,
        is_held: bool,
    ) -> Result<Vec<Change>, Interrupted> {
        let mut changes = Vec::new();
        // The rare paths are boxed, to keep the future that every event pays for small.
        let outcome = match work {
            Work::Event(event) if is_held => {
                Box::pin(self.queue_behind(key, event)).await.map(|()| None)
            }
            Work::Event(event) => match self.first_attempt(key, event).await {
                Ok(()) => Ok(None),
                Err(failure) => Box::pin(self.store(key, Some(event), failure)).await.map(Some),
            },
            Work::Foreign(_) if is_held => Ok(None),
            Work::Foreign(error) => {
                Box::pin(self.store(key, None, Failure::Permanent(error.clone()))).await.map(Some)
            }
            Work::Resume => {
                Box::pin(self.resume(key, &mut changes)).await.map(|hold| Some((key.clone(), hold)))
            }
        };
        self.outages.lock().remove(key);
        changes.extend(outcome?);
        Ok(changes)
    }

    /// Retries in memory during an outage, and keeps its concurrency slot meanwhile.
    async fn first_attempt(&self, key: &str, event: &Recorded) -> Result<(), Failure> {
        let _slot = self.unless_handing_over(self.slots.acquire()).await?;
        let (mut backoff, mut may_repeat) = (Backoff::OUTAGE, event.position <= self.head_at_start);
        loop {
            match self.attempt(event, may_repeat).await {
                Err(Failure::Outage(why)) => self.note_outage(key, why),
                outcome => return outcome,
            }
            self.unless_handing_over(backoff.pause(self.runtime.world())).await?;
            may_repeat = true;
        }
    }

    pub async fn attempt(&self, event: &Recorded, may_repeat: bool) -> Result<(), Failure> {
        let Subscription { name, handler, .. } = self.subscription;
        let attempt = Attempt { may_repeat, fence: self.fence };
        let handle = async {
            if handler.wants(event)? { handler.handle(event, &attempt).await } else { Ok(()) }
        };
        let handle = trace::reaction((name, &event.kind), &event.origin, handle);
        let outcome = AssertUnwindSafe(handle).catch_unwind().await;
        outcome.unwrap_or_else(|panic| Err(Failure::Permanent(describe_panic(&*panic))))
    }

    async fn unless_handing_over<T>(&self, wait: impl Future<Output = T>) -> Result<T, Failure> {
        tokio::select! {
            biased;
            () = self.ending.cancelled(), if self.subscription.is_messenger => {
                Err(Failure::Pending("it was left by a process that stopped".into()))
            }
            output = wait => Ok(output),
        }
    }

    /// Repeats a call to the log, with backoff, until it succeeds.
    pub async fn retry_outages<T, F: Future<Output = Result<T, StoreError>>>(
        &self,
        key: &str,
        call: impl Fn() -> F,
    ) -> T {
        let mut backoff = Backoff::OUTAGE;
        loop {
            match call().await {
                Ok(value) => return value,
                Err(error) => self.note_outage(key, error.to_string()),
            }
            backoff.pause(self.runtime.world()).await;
        }
    }

    fn note_outage(&self, key: &str, trouble: String) {
        let mut outages = self.outages.lock();
        if outages.is_empty() {
            tracing::warn!(subscriber = self.subscription.name, trouble, "waiting");
        }
        outages.insert(key.into(), trouble);
    }
}
