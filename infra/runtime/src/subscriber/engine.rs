//! Sorts a feed's events into lanes, one for each key, and keeps the checkpoint behind the slowest.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::pin::pin;
use std::time::Duration;

use ciranda_kernel::SmolStr;
use ciranda_log::Record;
use foldhash::HashMap;
use futures_util::stream::{self, FuturesUnordered};
use futures_util::{FutureExt, StreamExt};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};

use super::checkpoints::Checkpoints;
use super::held::Held;
use super::lane::{Change, Lanes, Work, owner};
use super::{Delivery, Feed, Interrupted, Item, Subscription};
use crate::dead_letter::{self, Action, DeadLetter, PER_SUBSCRIBER_MAX, REQUESTS, Request};
use crate::retry::RETRIES;
use crate::{Runtime, next_to_save};

/// With this much work outstanding, the feed is not read and the backlog waits in the log.
const WORK_MAX: usize = 4_096;
const WORK_BYTES_MAX: usize = 16 << 20;
const STORE_POLL: Duration = Duration::from_millis(500);
const RETRIES_POLLED: usize = 16;
/// How long outstanding work may take to finish on stopping. The rest is redone at the next start.
const GRACE: Duration = Duration::from_secs(5);

impl Runtime {
    /// Runs a subscription on a feed, until the process stops or the feed ends (`Ok`), or until the
    /// feed is interrupted.
    pub async fn consume<F: Feed>(
        &self,
        subscription: &Subscription,
        feed: &F,
    ) -> Result<(), Interrupted> {
        let lanes = Lanes::new(self, subscription, feed.fence(), self.reader().head().await?);
        let (done, mut advanced) = watch::channel(None);
        let keep_saving = async {
            loop {
                let checkpoint = next_to_save(&mut advanced).await;
                feed.save(checkpoint.as_ref(), lanes.trouble()).await?;
            }
        };
        let engine = Engine {
            lanes: &lanes,
            queues: HashMap::default(),
            held: Held::default(),
            checkpoints: Checkpoints::new(),
            outstanding: (0, 0),
            resuming: 0,
        };
        let outcome: Result<(), Interrupted> = tokio::select! {
            biased;
            deposed = keep_saving => deposed,
            outcome = engine.run(feed, &done) => outcome,
        };
        // Saved even when interrupted, so that whoever comes next repeats as little as possible.
        let checkpoint = done.borrow().clone();
        outcome.and(feed.save(checkpoint.as_ref(), None).await)
    }
}

struct Engine<'a, C> {
    lanes: &'a Lanes<'a>,
    /// For each key with work under way, the work that waits behind it.
    queues: HashMap<SmolStr, VecDeque<Task>>,
    held: Held,
    checkpoints: Checkpoints<C>,
    /// How many tasks are under way or waiting, and their events' bytes.
    outstanding: (usize, usize),
    /// How many of those tasks resume a stored retry or dead letter.
    resuming: usize,
}

struct Task {
    key: SmolStr,
    work: Work,
    ticket: Option<u64>,
}

impl<C: Clone + Send + Sync> Engine<'_, C> {
    async fn run<F: Feed<Checkpoint = C>>(
        mut self,
        feed: &F,
        done: &watch::Sender<Option<C>>,
    ) -> Result<(), Interrupted> {
        self.load_held(feed).await?;
        let (lanes, runtime) = (self.lanes, self.lanes.runtime);
        let start = |task: Task, is_held: bool| async move {
            let outcome = lanes.work(&task.key, &task.work, is_held).await;
            (task, outcome)
        };
        let mut running = FuturesUnordered::new();
        let mut deliveries = pin!(stream::repeat(()).then(|()| feed.next()));
        let mut polls = pin!(stream::repeat(()).then(|()| poll_store(lanes)));
        let mut ending = pin!(runtime.until_stopped(feed.ending()));
        let mut grace = pin!(lanes.ending.cancelled().then(|()| sleep(GRACE)));
        let mut ended = false;
        while !(ended && running.len() <= lanes.abandoned()) {
            let has_room = self.outstanding.0 < WORK_MAX && self.outstanding.1 < WORK_BYTES_MAX;
            let takes_events = has_room && self.held.overrun().is_none() && !ended;
            let retry_at = self.held.next_due().filter(|_| self.may_resume() && !ended);
            let ready = tokio::select! {
                biased;
                Some((task, change)) = running.next() => self.finish(task, change?).into_iter().collect(),
                _ = &mut ending, if !ended => {
                    ended = true;
                    lanes.ending.cancel();
                    Vec::new()
                }
                () = &mut grace, if ended => break,
                Some((requests, retries)) = polls.next(), if !ended => {
                    self.take_requests(feed, requests);
                    self.take_untracked(feed, retries);
                    self.take_due()
                }
                () = wait_until(retry_at) => self.take_due(),
                Some(delivery) = deliveries.next(), if takes_events => self.take(delivery?),
            };
            for task in ready {
                let is_held = self.held.get(&task.key).is_some();
                running.push(start(task, is_held));
            }
            if let Some(checkpoint) = self.checkpoints.advance() {
                done.send_replace(Some(checkpoint));
            }
        }
        Ok(())
    }

    async fn load_held<F: Feed>(&mut self, feed: &F) -> Result<(), Interrupted> {
        let (lanes, name) = (self.lanes, &self.lanes.subscription.name);
        for key_prefix in dead_letter::KEY_PREFIXES {
            dead_letter::for_each(lanes.runtime.reader(), key_prefix, Some(name), |letter| {
                if feed.owns(owner(&letter.key)) {
                    let hold = lanes.hold(&letter, key_prefix);
                    self.note((letter.key, Some(hold)));
                }
            })
            .await?;
        }
        Ok(())
    }

    fn note(&mut self, (key, hold): Change) {
        self.held.set(key, hold);
        if self.held.overrun().is_some() || !self.held.has_retries() {
            *self.lanes.standing_trouble.lock() = self.held.overrun().map(String::from);
        }
    }

    /// Returns the tasks that can start at once.
    fn take(&mut self, Delivery { mut items, checkpoint }: Delivery<C>) -> Vec<Task> {
        items.retain(|item| match item {
            // Skip a redelivered event that already waits for a retry under a key of its own.
            Item::Event(event) => {
                self.lanes.subscription.wants(event)
                    && self.lanes.own_key(event).is_none_or(|key| self.held.get(&key).is_none())
            }
            Item::Foreign { .. } => true,
        });
        let ticket = Some(self.checkpoints.open(checkpoint, items.len()));
        let tasks = items.into_iter().map(|item| match item {
            Item::Event(event) => {
                Task { key: event.key().into(), work: Work::Event(event), ticket }
            }
            Item::Foreign { key, error } => Task { key, work: Work::Foreign(error), ticket },
        });
        tasks.filter_map(|task| self.enqueue(task)).collect()
    }

    fn take_requests<F: Feed>(&mut self, feed: &F, found: Vec<Record>) {
        for Request { key, action, .. } in found.iter().filter_map(|record| record.parse().ok()) {
            let hold = self.held.get(&key).filter(|hold| hold.is_dead_letter());
            let is_scheduled =
                action == Action::Retry && hold.is_some_and(|h| h.retry_at.is_some());
            // A busy lane may be carrying this very request out. If not, the next poll finds it.
            if feed.owns(owner(&key)) && !is_scheduled && !self.queues.contains_key(&key) {
                self.held.request(key);
            }
        }
    }

    /// Resumes stored retries that this process does not know of. A write whose outcome was unknown
    /// can store one long after its event was handled, and the shop would then never be idle.
    fn take_untracked<F: Feed>(&mut self, feed: &F, retries: Vec<DeadLetter>) {
        for DeadLetter { key, .. } in retries {
            if feed.owns(owner(&key))
                && self.held.get(&key).is_none()
                && !self.queues.contains_key(&key)
            {
                self.held.request(key);
            }
        }
    }

    fn may_resume(&self) -> bool {
        self.resuming < self.lanes.subscription.concurrency.div_ceil(2)
    }

    fn take_due(&mut self) -> Vec<Task> {
        let mut ready = Vec::new();
        while self.may_resume()
            && let Some(key) = self.held.take_due()
        {
            self.resuming += 1;
            ready.extend(self.enqueue(Task { key, work: Work::Resume, ticket: None }));
        }
        ready
    }

    fn enqueue(&mut self, task: Task) -> Option<Task> {
        self.outstanding = (self.outstanding.0 + 1, self.outstanding.1 + task.work.bytes());
        match self.queues.entry(task.key.clone()) {
            Entry::Occupied(mut queue) => {
                queue.get_mut().push_back(task);
                None
            }
            Entry::Vacant(lane) => {
                lane.insert(VecDeque::new());
                Some(task)
            }
        }
    }

    /// Returns the next task in the same lane.
    fn finish(&mut self, task: Task, changes: Vec<Change>) -> Option<Task> {
        self.outstanding = (self.outstanding.0 - 1, self.outstanding.1 - task.work.bytes());
        if let Some(ticket) = task.ticket {
            self.checkpoints.finish(ticket);
        }
        let next = self.queues.get_mut(&task.key).and_then(VecDeque::pop_front);
        if next.is_none() {
            self.queues.remove(&task.key);
        }
        if let (Work::Resume, Some((_, hold))) = (&task.work, changes.last()) {
            self.resuming -= 1;
            if hold.is_none_or(|hold| hold.retry_at.is_none()) {
                self.held.note_success();
            }
        }
        changes.into_iter().for_each(|change| self.note(change));
        next
    }
}

async fn wait_until(time: Option<Instant>) {
    match time {
        Some(time) => sleep_until(time).await,
        None => std::future::pending().await,
    }
}

/// Reads the operators' requests and the first few retries. An error is left to the next poll.
async fn poll_store(lanes: &Lanes<'_>) -> (Vec<Record>, Vec<DeadLetter>) {
    sleep(STORE_POLL).await;
    let (reader, name) = (lanes.runtime.reader(), Some(&*lanes.subscription.name));
    let requests =
        reader.records(&dead_letter::prefix(REQUESTS, name), None, PER_SUBSCRIBER_MAX).await;
    let retries = dead_letter::list(reader, RETRIES, name, None, RETRIES_POLLED).await;
    (requests.unwrap_or_default(), retries.unwrap_or_default())
}
