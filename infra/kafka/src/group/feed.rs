//! Hands an assignment's events to the runtime in log order, each once its record has arrived.

use async_trait::async_trait;
use ciranda_kernel::Position;
use ciranda_log::Page;
use ciranda_runtime::{Backoff, Delivery, Feed, Interrupted, Item};
use parking_lot::Mutex;
use rdkafka::consumer::Consumer;
use rdkafka::{Offset, TopicPartitionList};

use super::checkpoint::Checkpoint;
use super::{Assignment, Member, poison};
use crate::Topic;
use crate::record::partition_of;

const PAGE_EVENTS: usize = 1_024;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Cursor {
    position: Position,
    /// How many poison records came up to here.
    poison_count: usize,
}

struct AssignmentFeed<'a> {
    assignment: &'a Assignment<'a>,
    checkpoint: Checkpoint<'a>,
    owned: Vec<usize>,
    /// Each partition's position at the start. Its events up to there are skipped.
    starts: Vec<Position>,
    delivered: Mutex<Cursor>,
    saved: Mutex<Cursor>,
    /// Why the log cannot be read.
    outage: Mutex<Option<String>>,
}

impl Assignment<'_> {
    /// Runs the subscription from its checkpoint, until the process stops or the assignment ends.
    pub(super) async fn feed(&self) -> Result<(), Interrupted> {
        let Member { runtime, subscription, .. } = self.member;
        let partitions = self.window.lock().partition_count();
        let owned: Vec<_> = self.window.lock().owned().collect();
        let checkpoint = Checkpoint { runtime, subscription, partitions };
        let starts = checkpoint.load().await?;
        let position = owned.iter().map(|partition| starts[*partition]).min().unwrap_or_default();
        self.window.lock().rewind(position);
        let start = Cursor { position, poison_count: 0 };
        let feed = AssignmentFeed {
            assignment: self,
            checkpoint,
            owned,
            starts,
            delivered: Mutex::new(start),
            saved: Mutex::new(start),
            outage: Mutex::default(),
        };
        runtime.consume(subscription, &feed).await
    }
}

impl AssignmentFeed<'_> {
    fn partition_of(&self, key: &str) -> usize {
        poison::partition_in(key, self.assignment.member.topic())
            .filter(|partition| *partition < self.starts.len())
            .unwrap_or_else(|| partition_of(key, self.starts.len()))
    }

    fn take_in(&self, page: &Page) {
        let mut window = self.assignment.window.lock();
        for event in page.public() {
            let partition = self.partition_of(event.key());
            if window.owns(partition) && event.position > self.starts[partition] {
                // The stock topic is keyed by SKU, and would split an order's events between
                // members. So a stock event waits for no record, only for its turn in the log.
                let topic = self.assignment.member.kafka.route(event).map(|(topic, _)| topic);
                window.push(event.clone(), (topic == Some(Topic::Orders)).then_some(partition));
            }
        }
        window.end_page(page.through);
    }

    fn release(&self) -> Option<Delivery<Cursor>> {
        let mut delivered = self.delivered.lock();
        let released = self.assignment.window.lock().release();
        let (events, position) = released.unwrap_or((Vec::new(), delivered.position));
        let poison = self.assignment.poison.lock();
        let items = events.into_iter().map(Item::Event).chain(poison.after(delivered.poison_count));
        let (items, checkpoint) =
            (items.collect(), Cursor { position, poison_count: poison.count() });
        (std::mem::replace(&mut *delivered, checkpoint) != checkpoint)
            .then_some(Delivery { items, checkpoint })
    }

    async fn read_log(&self, after: Position) {
        let (runtime, mut backoff) = (self.assignment.member.runtime, Backoff::OUTAGE);
        loop {
            let read = runtime.reader().read_after(after, PAGE_EVENTS).await;
            *self.outage.lock() = read.as_ref().err().map(ToString::to_string);
            match read {
                Ok(page) => return self.take_in(&page),
                Err(_) => backoff.pause(runtime.world()).await,
            }
        }
    }

    fn own_trouble(&self) -> Option<String> {
        let diagnostics = &self.assignment.member.consumer.context().diagnostics;
        let is_stalled = self.assignment.window.lock().is_stalled;
        let stall = || is_stalled.then(|| diagnostics.explain("no records come from the relay"));
        self.outage.lock().clone().or_else(stall)
    }

    fn store_offsets(&self, positions: &[Position]) {
        let Assignment { member, window, poison, .. } = self.assignment;
        let mut offsets = TopicPartitionList::new();
        for &partition in &self.owned {
            // The lock keeps the listener from adding offsets past a poison record meanwhile.
            let mut window = window.lock();
            if !poison.lock().any_on(partition)
                && let Some(offset) = window.take_offset(partition, positions[partition])
            {
                let offset = Offset::Offset(offset);
                let _ = offsets.add_partition_offset(member.topic(), partition as i32, offset);
            }
        }
        // This fails for a revoked partition, whose next owner then reads some records again.
        if offsets.count() > 0
            && let Err(error) = member.consumer.store_offsets(&offsets)
        {
            tracing::debug!(%error, "offsets were not stored");
        }
    }
}

#[async_trait]
impl Feed for AssignmentFeed<'_> {
    type Checkpoint = Cursor;

    async fn next(&self) -> Result<Delivery<Cursor>, Interrupted> {
        let Assignment { member, window, received, .. } = self.assignment;
        loop {
            if let Some(delivery) = self.release() {
                return Ok(delivery);
            }
            let after = window.lock().wants_after();
            let log_grew = member.runtime.reader().wait_past(after.unwrap_or_default());
            tokio::select! {
                biased;
                () = log_grew, if after.is_some() => self.read_log(after.unwrap_or_default()).await,
                () = received.notified() => {}
            }
        }
    }

    async fn ending(&self) {
        self.assignment.ending.cancelled().await;
    }

    async fn save(
        &self,
        done: Option<&Cursor>,
        trouble: Option<String>,
    ) -> Result<(), Interrupted> {
        let checkpoint = done.copied().unwrap_or_else(|| *self.saved.lock());
        let trouble = trouble.or_else(|| self.own_trouble());
        let markers = self.assignment.poison.lock().reported_markers(checkpoint.poison_count);
        let saved = self.checkpoint.save(&self.owned, checkpoint.position, trouble, markers);
        if let Some(positions) = saved.await? {
            self.assignment.poison.lock().forget(checkpoint.poison_count);
            self.store_offsets(&positions);
            *self.saved.lock() = checkpoint;
        }
        Ok(())
    }

    fn owns(&self, key: &str) -> bool {
        self.owned.contains(&self.partition_of(key))
    }
}
