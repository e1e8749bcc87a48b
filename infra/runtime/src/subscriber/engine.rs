//! Sorts a feed's events into lanes, and keeps the checkpoint behind the slowest.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::pin::pin;
use std::time::Duration;

use ciranda_kernel::SmolStr;
use ciranda_log::Record;
use foldhash::{HashMap, HashSet};
use futures_util::stream::{self, FuturesUnordered};
use futures_util::{FutureExt, StreamExt};
use tokio::sync::watch;
use tokio::time::sleep;

use super::lane::{Lanes, Work};
use super::marks::Marks;
use super::{Delivery, Feed, Interrupted, Item, Subscription};
use crate::dead_letter::{self, PER_SUBSCRIBER_MAX, REQUESTS, Request};
use crate::{Runtime, next_to_save};

/// With this much taken on, the feed is left unread and the backlog waits in the log.
const WORK_MAX: usize = 4_096;
const WORK_BYTES_MAX: usize = 16 << 20;
const REQUEST_POLL: Duration = Duration::from_millis(500);
/// How long work in hand may take to finish on stopping. What is left is redone at the next start.
const GRACE: Duration = Duration::from_secs(5);

impl Runtime {
    /// Runs a subscription on a feed, until the process stops (`Ok`) or the feed is interrupted.
    pub async fn consume<F: Feed>(
        &self,
        subscription: &Subscription,
        feed: &F,
    ) -> Result<(), Interrupted> {
        let lanes = Lanes::new(self, subscription, feed.fence(), self.reader().head().await?);
        let letters = dead_letter::list(
            self.reader(),
            Some(&subscription.name),
            None,
            2 * PER_SUBSCRIBER_MAX,
        );
        let parked = letters
            .await?
            .into_iter()
            .map(|letter| letter.key)
            .filter(|key| feed.owns(key))
            .collect();
        let (done, mut advanced) = watch::channel(None);
        let keep_saving = async {
            loop {
                let mark = next_to_save(&mut advanced).await;
                feed.save(mark.as_ref(), lanes.trouble()).await?;
            }
        };
        let engine = Engine {
            lanes: &lanes,
            queues: HashMap::default(),
            parked,
            marks: Marks::new(),
            held: (0, 0),
        };
        let outcome: Result<(), Interrupted> = tokio::select! {
            biased;
            deposed = keep_saving => deposed,
            outcome = engine.run(feed, &done) => outcome,
        };
        // Saved even when interrupted, so that whoever comes next repeats as little as possible.
        let mark = done.borrow().clone();
        outcome.and(feed.save(mark.as_ref(), None).await)
    }
}

struct Engine<'a, M> {
    lanes: &'a Lanes<'a>,
    /// For each key with work under way, the work that waits behind it.
    queues: HashMap<SmolStr, VecDeque<Task>>,
    parked: HashSet<SmolStr>,
    marks: Marks<M>,
    /// How many tasks are under way or waiting, and their events' bytes.
    held: (usize, usize),
}

struct Task {
    key: SmolStr,
    work: Work,
    ticket: Option<u64>,
}

impl<M: Clone + Send + Sync> Engine<'_, M> {
    async fn run<F: Feed<Mark = M>>(
        mut self,
        feed: &F,
        done: &watch::Sender<Option<M>>,
    ) -> Result<(), Interrupted> {
        let (lanes, runtime) = (self.lanes, self.lanes.runtime);
        let start = |task: Task, parked: bool| async move {
            let outcome = lanes.work(&task.key, &task.work, parked).await;
            (task, outcome)
        };
        let mut running = FuturesUnordered::new();
        let mut deliveries = pin!(stream::repeat(()).then(|()| feed.next()));
        let mut requests = pin!(stream::repeat(()).then(|()| poll_requests(lanes)));
        let mut stopping = pin!(runtime.stopping());
        let mut grace = pin!(runtime.stopping().then(|()| sleep(GRACE)));
        let mut stopped = false;
        while !(stopped && running.len() <= lanes.waiting_out()) {
            let has_room = self.held.0 < WORK_MAX && self.held.1 < WORK_BYTES_MAX;
            let overrun = self.parked.len() >= PER_SUBSCRIBER_MAX;
            let ready = tokio::select! {
                biased;
                Some((task, parked)) = running.next() => self.finish(task, parked?).into_iter().collect(),
                () = &mut stopping, if !stopped => {
                    stopped = true;
                    Vec::new()
                }
                () = &mut grace, if stopped => break,
                Some(found) = requests.next(), if !stopped => {
                    lanes.note_trouble("", overrun.then(|| "it has too many dead letters to go on".into()));
                    self.take_requests(feed, found)
                }
                Some(delivery) = deliveries.next(), if has_room && !overrun && !stopped => self.take(delivery?),
            };
            for task in ready {
                let parked = self.parked.contains(&task.key);
                running.push(start(task, parked));
            }
            if let Some(mark) = self.marks.advance() {
                done.send_replace(Some(mark));
            }
        }
        Ok(())
    }

    /// Returns the tasks that can start at once.
    fn take(&mut self, Delivery { mut items, mark }: Delivery<M>) -> Vec<Task> {
        items.retain(|item| match item {
            Item::Event(event) => self.lanes.wants(event),
            Item::Foreign { .. } => true,
        });
        let ticket = Some(self.marks.open(mark, items.len()));
        let tasks = items.into_iter().map(|item| match item {
            Item::Event(event) => {
                Task { key: event.key().into(), work: Work::Event(event), ticket }
            }
            Item::Foreign { key, error } => Task { key, work: Work::Foreign(error), ticket },
        });
        tasks.filter_map(|task| self.enqueue(task)).collect()
    }

    fn take_requests<F: Feed>(&mut self, feed: &F, found: Vec<Record>) -> Vec<Task> {
        let mut ready = Vec::new();
        for record in found {
            // A busy lane may be carrying this very request out. If not, the next poll finds it.
            if let Ok(Request { key, .. }) = record.parse()
                && feed.owns(&key)
                && !self.queues.contains_key(&key)
            {
                ready.extend(self.enqueue(Task { key, work: Work::Request, ticket: None }));
            }
        }
        ready
    }

    fn enqueue(&mut self, task: Task) -> Option<Task> {
        self.held = (self.held.0 + 1, self.held.1 + task.work.bytes());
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
    fn finish(&mut self, task: Task, parked: bool) -> Option<Task> {
        self.held = (self.held.0 - 1, self.held.1 - task.work.bytes());
        if let Some(ticket) = task.ticket {
            self.marks.finish(ticket);
        }
        let next = self.queues.get_mut(&task.key).and_then(VecDeque::pop_front);
        if next.is_none() {
            self.queues.remove(&task.key);
        }
        if parked {
            self.parked.insert(task.key);
        } else {
            self.parked.remove(&task.key);
        }
        next
    }
}

async fn poll_requests(lanes: &Lanes<'_>) -> Vec<Record> {
    sleep(REQUEST_POLL).await;
    let prefix = dead_letter::prefix(REQUESTS, Some(&lanes.subscription.name));
    // In an outage the requests keep, and the next poll finds them.
    lanes.runtime.reader().records(&prefix, None, PER_SUBSCRIBER_MAX).await.unwrap_or_default()
}
