//! What happens to one event: attempts, pauses, and in the end perhaps a dead letter.
//! A key has one task under way at a time, so nothing here races with itself.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use ciranda_kernel::{Data, Event, Origin, Position, Recorded, SmolStr, StreamName};
use ciranda_log::{AppendError, Commit, Fence, Put, StoreError};
use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::{Attempt, Failure, Interrupted, Subscription, describe_panic};
use crate::dead_letter::{
    self, Action, DeadLetter, LETTERS, NOTICE_CATEGORY, Parked, REQUESTS, Request,
};
use crate::{Backoff, Runtime, trace};

const PENDING: Backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(30));
const ERROR_CHARS_MAX: usize = 1_000;

pub(super) enum Work {
    Event(Arc<Recorded>),
    /// With what is wrong with it.
    Foreign(String),
    /// A retry or a discard.
    Request,
}

impl Work {
    pub fn bytes(&self) -> usize {
        if let Self::Event(event) = self { event.data.as_str().len() } else { 0 }
    }
}

pub(super) struct Lanes<'a> {
    pub runtime: &'a Runtime,
    pub subscription: &'a Subscription,
    fence: Option<&'a Fence>,
    /// Anything up to here may have been handled by an earlier leader.
    head_at_start: Position,
    slots: Semaphore,
    troubles: Mutex<BTreeMap<SmolStr, String>>,
}

/// The last error, and how many attempts were spent.
struct GaveUp(String, u32);

impl<'a> Lanes<'a> {
    pub fn new(
        runtime: &'a Runtime,
        subscription: &'a Subscription,
        fence: Option<&'a Fence>,
        head: Position,
    ) -> Self {
        let slots = Semaphore::new(subscription.concurrency);
        Self {
            runtime,
            subscription,
            fence,
            head_at_start: head,
            slots,
            troubles: Mutex::default(),
        }
    }

    /// An event that cannot even be looked at is wanted, so that it becomes a dead letter.
    pub fn wants(&self, event: &Recorded) -> bool {
        !matches!(
            catch_unwind(AssertUnwindSafe(|| self.subscription.handler.wants(event))),
            Ok(Ok(false))
        )
    }

    pub fn trouble(&self) -> Option<String> {
        self.troubles.lock().values().next().cloned()
    }

    /// How many lanes are waiting out some trouble.
    pub fn waiting_out(&self) -> usize {
        self.troubles.lock().len()
    }

    pub fn note_trouble(&self, key: &str, trouble: Option<String>) {
        let mut troubles = self.troubles.lock();
        if let (true, Some(trouble)) = (troubles.is_empty(), &trouble) {
            tracing::warn!(subscriber = self.subscription.name, trouble, "waiting");
        }
        match trouble {
            Some(trouble) => troubles.insert(key.into(), trouble),
            None => troubles.remove(key),
        };
    }

    /// Returns once the work is durable, and says whether the key is now parked.
    pub async fn work(
        &self,
        key: &SmolStr,
        work: &Work,
        parked: bool,
    ) -> Result<bool, Interrupted> {
        // The rare paths are boxed, to keep the future that every event pays for small.
        let outcome = match work {
            Work::Event(event) if parked => Box::pin(self.queue_behind(key, event)).await,
            Work::Event(event) => {
                match self.attempt(key, event, self.runtime.0.retry_attempts, false).await {
                    Ok(()) => Ok(false),
                    Err(gave_up) => Box::pin(self.park(key, Some(event), gave_up)).await,
                }
            }
            Work::Foreign(_) if parked => Ok(true),
            Work::Foreign(error) => Box::pin(self.park(key, None, GaveUp(error.clone(), 1))).await,
            Work::Request => Box::pin(self.carry_out_request(key)).await,
        };
        self.note_trouble(key, None);
        outcome
    }

    async fn attempt(
        &self,
        key: &str,
        event: &Recorded,
        allowed: u32,
        retried: bool,
    ) -> Result<(), GaveUp> {
        let (handler, world) = (&self.subscription.handler, self.runtime.world());
        let (mut outage, mut pending, mut failing) = (Backoff::OUTAGE, PENDING, Backoff::FAILURE);
        let may_repeat = retried || event.position <= self.head_at_start;
        let (mut attempt, mut spent) = (Attempt { may_repeat, fence: self.fence }, 0);
        let mut slot = None;
        loop {
            if slot.is_none() {
                slot = self.slots.acquire().await.ok();
            }
            let handle = async {
                if handler.wants(event)? { handler.handle(event, &attempt).await } else { Ok(()) }
            };
            let handle =
                trace::reaction((&self.subscription.name, &event.kind), &event.origin, handle);
            let failure = match AssertUnwindSafe(handle).catch_unwind().await {
                Ok(Ok(())) => return Ok(()),
                Ok(Err(failure)) => failure,
                Err(panic) => Failure::Permanent(describe_panic(&*panic)),
            };
            let backoff = match &failure {
                Failure::Outage(_) => &mut outage,
                Failure::Pending(_) => &mut pending,
                Failure::Transient(_) if spent + 1 < allowed => {
                    spent += 1;
                    &mut failing
                }
                Failure::Transient(error) | Failure::Permanent(error) => {
                    return Err(GaveUp(error.chars().take(ERROR_CHARS_MAX).collect(), spent + 1));
                }
            };
            slot = slot.filter(|_| matches!(failure, Failure::Outage(_)));
            self.note_trouble(key, Some(failure.to_string()));
            backoff.pause(world).await;
            attempt.may_repeat = true;
        }
    }

    async fn park(
        &self,
        key: &SmolStr,
        event: Option<&Recorded>,
        GaveUp(error, attempts): GaveUp,
    ) -> Result<bool, Interrupted> {
        let letter = DeadLetter {
            service: self.subscription.name.clone(),
            key: key.clone(),
            order_id: event.and_then(|event| event.origin.order_id.clone()),
            events: event.map(|event| Parked::of(event)).into_iter().collect(),
            error,
            attempts,
            failed_at: self.runtime.world().now(),
            discardable: self.subscription.discardable || event.is_none(),
        };
        let put = Put::json(self.record_key(LETTERS, key), &letter).expecting(0);
        self.write(key, vec![put], Some(&letter)).await?;
        Ok(true)
    }

    async fn queue_behind(&self, key: &SmolStr, event: &Recorded) -> Result<bool, Interrupted> {
        let record_key = self.record_key(LETTERS, key);
        let record = self.patiently(key, || self.runtime.reader().record(&record_key)).await;
        let record =
            record.ok_or_else(|| Interrupted("another process resolved a dead letter".into()))?;
        let mut letter: DeadLetter = record.parse()?;
        if !letter.events.iter().any(|parked| parked.id == event.id) {
            letter.events.push(Parked::of(event));
            self.write(key, vec![Put::json(record_key, &letter).expecting(record.version)], None)
                .await?;
        }
        Ok(true)
    }

    /// Drains the letter's events in order, until one fails. Each step is saved before the next.
    async fn carry_out_request(&self, key: &SmolStr) -> Result<bool, Interrupted> {
        let reader = self.runtime.reader();
        let (letter_key, request_key) =
            (self.record_key(LETTERS, key), self.record_key(REQUESTS, key));
        // An operator who asks for a retry wants the answer now, not after another round of pauses.
        let mut allowed = 1;
        loop {
            let record = self.patiently(key, || reader.record(&letter_key)).await;
            let Some(request) = self.patiently(key, || reader.record(&request_key)).await else {
                return Ok(record.is_some());
            };
            let close_request = Put::delete(&request_key).expecting(request.version);
            let Some(record) = record else {
                return self.write(key, vec![close_request], None).await.map(|()| false);
            };
            let mut letter: DeadLetter = record.parse()?;
            let outcome = match (request.parse::<Request>()?.action, letter.events.first()) {
                (Action::Discard, _) => Ok(()),
                (Action::Retry, None) => Err(GaveUp(letter.error.clone(), 1)),
                (Action::Retry, Some(first)) => {
                    match self.patiently(key, || reader.read_event(&first.at)).await {
                        Some(event) => self.attempt(key, &event, allowed, true).await,
                        None => Err(GaveUp("the event is not in the log".into(), 1)),
                    }
                }
            };
            let save =
                |letter: &DeadLetter| Put::json(&letter_key, letter).expecting(record.version);
            if let Err(GaveUp(error, attempts)) = outcome {
                let (attempts, failed_at) =
                    (letter.attempts + attempts, self.runtime.world().now());
                let letter = DeadLetter { error, attempts, failed_at, ..letter };
                return self
                    .write(key, vec![save(&letter), close_request], Some(&letter))
                    .await
                    .map(|()| true);
            }
            if letter.events.len() <= 1 {
                let resolve = Put::delete(&letter_key).expecting(record.version);
                return self.write(key, vec![resolve, close_request], None).await.map(|()| false);
            }
            letter.events.remove(0);
            (letter.attempts, allowed) = (0, self.runtime.0.retry_attempts);
            // A discard gives up one event. Those behind it are still to be handled.
            let go_on =
                Put::json(&request_key, &Request { key: key.clone(), action: Action::Retry });
            self.write(key, vec![save(&letter), go_on], None).await?;
        }
    }

    fn record_key(&self, family: &str, key: &str) -> String {
        format!("{family}{}", dead_letter::id(&self.subscription.name, key))
    }

    /// Waits out any outage, so the checkpoint cannot pass a dead letter that was never written.
    async fn write(
        &self,
        key: &str,
        puts: Vec<Put>,
        failed: Option<&DeadLetter>,
    ) -> Result<(), Interrupted> {
        let events = failed.map(|letter| self.notice(letter)).into_iter().collect();
        let commit = Commit { events, puts, fence: self.fence.cloned(), ..self.runtime.commit() };
        let append = || async {
            match self.runtime.0.writer.append(commit.clone()).await {
                Err(AppendError::Store(error)) => Err(error),
                answered => Ok(answered),
            }
        };
        self.patiently(key, append).await?;
        Ok(())
    }

    fn notice(&self, letter: &DeadLetter) -> Event {
        tracing::error!(subscriber = letter.service, key = %letter.key, error = letter.error, "dead letter");
        let id = self.runtime.world().new_id();
        let origin = Origin {
            order_id: letter.order_id.clone(),
            caused_by: letter.events.first().map(|event| event.id),
            actor: letter.service.as_str().into(),
            traceparent: None,
        };
        let stream = StreamName::new(NOTICE_CATEGORY, &id.to_string());
        let data = Data::new(serde_json::json!(letter.summary()).to_string());
        Event {
            id,
            stream,
            version: 1,
            kind: "DeadLettered".into(),
            schema_version: 1,
            origin,
            data,
        }
    }

    async fn patiently<T, F: Future<Output = Result<T, StoreError>>>(
        &self,
        key: &str,
        call: impl Fn() -> F,
    ) -> T {
        let mut backoff = Backoff::OUTAGE;
        loop {
            match call().await {
                Ok(value) => return value,
                Err(error) => self.note_trouble(key, Some(error.to_string())),
            }
            backoff.pause(self.runtime.world()).await;
        }
    }
}
