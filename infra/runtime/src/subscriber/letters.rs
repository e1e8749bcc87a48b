//! Events that have failed, in the store: putting them there, trying them again, and giving up.

use std::collections::BTreeMap;

use ciranda_kernel::{Data, Event, Origin, Recorded, SmolStr, StreamName};
use ciranda_log::{AppendError, Commit, Put, Record};
use tokio::time::Instant;

use super::held::Hold;
use super::lane::{Change, Lanes, joined_key, owner};
use super::{Failure, Interrupted};
use crate::dead_letter::{
    self, Action, DeadLetter, KEY_PREFIXES, LETTERS, NOTICE_CATEGORY, Parked, REQUESTS, REVISIONS,
    Request,
};
use crate::retry::{POLLS, RETRIES, Retry};

const ERROR_CHARS_MAX: usize = 1_000;

impl Lanes<'_> {
    /// Keeps an event whose first attempt failed, to be tried again or as a dead letter.
    pub async fn store(
        &self,
        key: &SmolStr,
        event: Option<&Recorded>,
        failure: Failure,
    ) -> Result<Change, Interrupted> {
        let mut letter = DeadLetter {
            service: self.subscription.name.clone(),
            key: key.clone(),
            order_id: event.and_then(|event| event.origin.order_id.clone()),
            events: event.map(|event| Parked::of(event)).into_iter().collect(),
            error: String::new(),
            attempts: 0,
            failed_at: self.runtime.world().now(),
            discardable: self.subscription.is_messenger || event.is_none(),
            retry: None,
        };
        self.note_failure(&mut letter, &failure, false);
        let is_dead_letter = letter.retry.is_none();
        if !is_dead_letter {
            letter.key = event.and_then(|event| self.own_key(event)).unwrap_or(letter.key);
        }
        let key_prefix =
            if is_dead_letter { LETTERS } else { key_prefix_for(&failure, &letter.key) };
        self.write(key, rewrite(None, key_prefix, &letter), is_dead_letter.then_some(&letter))
            .await?;
        Ok((letter.key.clone(), Some(self.hold(&letter, key_prefix))))
    }

    pub async fn queue_behind(&self, key: &SmolStr, event: &Recorded) -> Result<(), Interrupted> {
        let record = self.stored(key).await;
        let record = record.ok_or_else(|| Interrupted("another process has its events".into()))?;
        let mut letter: DeadLetter = record.parse()?;
        if !letter.events.iter().any(|parked| parked.id == event.id) {
            letter.events.push(Parked::of(event));
            let put = Put::json(record.key, &letter).expecting(record.version);
            self.write(key, vec![put], None).await?;
        }
        Ok(())
    }

    /// Goes through the key's events in order, until one fails. Each step is saved before the next,
    /// and looks at the operator's requests afresh, so that a discarded event is not tried.
    /// An event that is moved to a key of its own is added to `moved`.
    pub async fn resume(
        &self,
        key: &SmolStr,
        moved: &mut Vec<Change>,
    ) -> Result<Option<Hold>, Interrupted> {
        let requests_key = format!("{REQUESTS}{}", dead_letter::id(&self.subscription.name, key));
        loop {
            let record = self.stored(key).await;
            let read_requests = || self.runtime.reader().records(&requests_key, None, 2);
            let requests = self.retry_outages(key, read_requests).await;
            let mut puts: Vec<_> = requests.iter().map(|found| Put::delete(&found.key)).collect();
            let Some(record) = record else {
                return self.write(key, puts, None).await.map(|()| None);
            };
            let (mut letter, was_dead): (DeadLetter, _) =
                (record.parse()?, record.key.starts_with(LETTERS));
            let mut outcome = match asked(&requests, &letter)? {
                Some(Action::Discard) => Ok(()),
                None if was_dead => {
                    self.write(key, puts, None).await?;
                    return Ok(Some(Hold { key_prefix: LETTERS, retry_at: None }));
                }
                Some(Action::Retry) | None => self.attempt_first(&letter).await,
            };

            // A dead letter held up its order, and must not go on doing so as a poll.
            if let (Err(failure @ Failure::Waiting(_)), Some(first)) =
                (&outcome, letter.events.first())
                && !self.subscription.retries_in_order
                && owner(key) == key
            {
                let (key, events) = (joined_key(key, first.id), vec![first.clone()]);
                let mut poll = DeadLetter { key, events, retry: None, ..letter.clone() };
                if self.stored(&poll.key).await.is_none() {
                    self.note_failure(&mut poll, failure, false);
                    puts.extend(rewrite(None, POLLS, &poll));
                    moved.push((poll.key.clone(), Some(self.hold(&poll, POLLS))));
                }
                outcome = Ok(());
            }

            if let Err(failure) = outcome {
                self.note_failure(&mut letter, &failure, was_dead);
                let gives_up = letter.retry.is_none();
                // Keep the request to retry a dead letter until that retry succeeds or gives up.
                let stays_dead = was_dead && !matches!(failure, Failure::Waiting(_));
                puts.retain(|put| gives_up || !stays_dead || put.key != requests_key);
                let key_prefix = if gives_up || stays_dead {
                    LETTERS
                } else {
                    key_prefix_for(&failure, &letter.key)
                };
                puts.extend(rewrite(Some(&record), key_prefix, &letter));
                self.write(key, puts, gives_up.then_some(&letter)).await?;
                return Ok(Some(self.hold(&letter, key_prefix)));
            }
            if letter.events.len() <= 1 {
                puts.push(Put::delete(record.key).expecting(record.version));
                return self.write(key, puts, None).await.map(|()| None);
            }
            letter.events.remove(0);
            let retry = Some(Retry::after(None, false, self.runtime.world()));
            let letter = DeadLetter { attempts: 0, retry, ..letter };
            puts.extend(rewrite(Some(&record), RETRIES, &letter));
            self.write(key, puts, None).await?;
            if self.ending.is_cancelled() {
                return Ok(Some(self.hold(&letter, RETRIES)));
            }
        }
    }

    /// The [`Hold`] for a stored letter. A retry's error also becomes the subscriber's trouble.
    pub fn hold(&self, letter: &DeadLetter, key_prefix: &'static str) -> Hold {
        if key_prefix == RETRIES
            && self.standing_trouble.lock().replace(letter.error.clone()).is_none()
        {
            tracing::warn!(subscriber = letter.service, trouble = letter.error, "trying again");
        }
        let due_in = letter.retry.map(|retry| retry.due_in(self.runtime.world().now()));
        Hold { key_prefix, retry_at: due_in.map(|delay| Instant::now() + delay) }
    }

    async fn attempt_first(&self, letter: &DeadLetter) -> Result<(), Failure> {
        let first = letter.events.first().ok_or(Failure::Permanent(letter.error.clone()))?;
        match self.retry_outages(&letter.key, || self.runtime.reader().read_event(&first.at)).await
        {
            Some(event) => self.attempt(&event, true).await,
            None => Err(Failure::Permanent("the event is not in the log".into())),
        }
    }

    /// Sets the letter's `retry`, unless it is time to give up. A retried dead letter gives up at
    /// its first refusal, so that the operator hears of it now and not days later.
    fn note_failure(&self, letter: &mut DeadLetter, failure: &Failure, was_dead: bool) {
        let (world, now) = (self.runtime.world(), self.runtime.world().now());
        let was_refused = matches!(failure, Failure::Transient(_) | Failure::Permanent(_));
        letter.attempts += u32::from(was_refused);
        letter.error = failure.to_string().chars().take(ERROR_CHARS_MAX).collect();
        letter.failed_at = now;
        let retry = Retry::after(letter.retry, was_refused, world);
        let gives_up = match (failure, self.runtime.0.retry_attempts) {
            (Failure::Outage(_) | Failure::Pending(_) | Failure::Waiting(_), _) => false,
            (Failure::Transient(_), Some(limit)) => was_dead || letter.attempts >= limit,
            (Failure::Transient(_), None) => was_dead || retry.has_been_refused_too_long(now),
            (Failure::Permanent(_), _) => true,
        };
        letter.retry = (!gives_up).then_some(retry);
    }

    async fn stored(&self, key: &str) -> Option<Record> {
        let id = dead_letter::id(&self.subscription.name, key);
        self.retry_outages(key, || dead_letter::record(self.runtime.reader(), &id)).await
    }

    /// Waits out any outage, so that the checkpoint cannot pass an event that was never stored.
    /// `dead` is a letter to announce in the log.
    async fn write(
        &self,
        key: &str,
        mut puts: Vec<Put>,
        dead: Option<&DeadLetter>,
    ) -> Result<(), Interrupted> {
        puts.extend(self.revise(key, &puts).await);
        let events = dead.map(|letter| self.notice(letter)).into_iter().collect();
        let commit = Commit { events, puts, fence: self.fence.cloned(), ..self.runtime.commit() };
        let append = || async {
            match self.runtime.0.writer.append(commit.clone()).await {
                Err(AppendError::Store(error)) => Err(error),
                answered => Ok(answered),
            }
        };
        if !commit.is_empty() {
            self.retry_outages(key, append).await?;
        }
        Ok(())
    }

    /// Replaces the revision of each letter that these puts change. A deleted record's version starts
    /// again, so without this a late copy of the write could delete the order's next letter.
    async fn revise(&self, key: &str, puts: &[Put]) -> Vec<Put> {
        let mut letters = BTreeMap::<_, (bool, bool)>::new();
        for put in puts {
            let Some(id) = KEY_PREFIXES.iter().find_map(|it| put.key.strip_prefix(it)) else {
                continue;
            };
            let (existed, remains) = letters.entry(id).or_default();
            *existed |= put.expected > Some(0);
            *remains |= put.value.is_some();
        }
        let mut revisions = Vec::new();
        for (id, (existed, remains)) in letters {
            let prefix = format!("{REVISIONS}{id}/");
            if existed {
                let old = self
                    .retry_outages(key, || self.runtime.reader().records(&prefix, None, 1))
                    .await;
                revisions
                    .extend(old.into_iter().map(|it| Put::delete(it.key).expecting(it.version)));
            }
            if remains {
                revisions
                    .push(Put::json(format!("{prefix}{}", self.runtime.world().new_id()), &()));
            }
        }
        revisions
    }

    fn notice(&self, letter: &DeadLetter) -> Event {
        tracing::error!(subscriber = letter.service, key = %letter.key, error = letter.error, "dead letter");
        let id = self.runtime.world().new_id();
        let origin = Origin {
            order_id: letter.order_id.clone(),
            caused_by: letter.first_event(),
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
}

/// Where an event that is to be tried again is stored. A poll holds up nothing, so an event that
/// has its order's later ones behind it counts as a retry.
fn key_prefix_for(failure: &Failure, key: &str) -> &'static str {
    if matches!(failure, Failure::Waiting(_)) && owner(key) != key { POLLS } else { RETRIES }
}

/// What is asked about the letter's first event. A discard outranks a retry.
fn asked(requests: &[Record], letter: &DeadLetter) -> Result<Option<Action>, Interrupted> {
    let mut asked = None;
    for record in requests {
        let Request { action, event, .. } = record.parse()?;
        if (event.is_none() || event == letter.first_event()) && asked != Some(Action::Discard) {
            asked = Some(action);
        }
    }
    Ok(asked)
}

/// Writes the letter under `key_prefix`, and deletes it under the others. Each put expects a
/// version, so the letter is never under two.
fn rewrite(old: Option<&Record>, key_prefix: &str, letter: &DeadLetter) -> Vec<Put> {
    let change = |each: &str| {
        let key = format!("{each}{}", letter.id());
        let version = old.filter(|old| old.key == key).map_or(0, |old| old.version);
        if each == key_prefix { Put::json(key, letter) } else { Put::delete(key) }
            .expecting(version)
    };
    KEY_PREFIXES.map(change).into()
}
