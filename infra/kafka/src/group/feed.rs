//! Hands a share's events to the runtime in log order, each once its record has come.

use async_trait::async_trait;
use ciranda_kernel::Position;
use ciranda_log::Page;
use ciranda_runtime::{Backoff, Delivery, Feed, Interrupted, Item};
use parking_lot::Mutex;
use rdkafka::consumer::Consumer;
use rdkafka::{Offset, TopicPartitionList};

use super::checkpoint::Checkpoint;
use super::{Member, Share, strangers};
use crate::Topic;
use crate::record::partition_of;

const PAGE_EVENTS: usize = 1_024;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Mark {
    position: Position,
    /// How many strangers came up to here.
    strangers: usize,
}

struct ShareFeed<'a> {
    share: &'a Share<'a>,
    checkpoint: Checkpoint<'a>,
    owned: Vec<usize>,
    /// Where each partition stood at the start. Its events up to there are left out.
    starts: Vec<Position>,
    delivered: Mutex<Mark>,
    saved: Mutex<Mark>,
    /// Why the log cannot be read.
    outage: Mutex<Option<String>>,
}

impl Share<'_> {
    /// Runs the subscription from its checkpoint. Returns `Ok` on stopping, and at the share's end.
    pub(super) async fn feed(&self) -> Result<(), Interrupted> {
        let Member { runtime, subscription, .. } = self.member;
        let partitions = self.window.lock().partition_count();
        let owned: Vec<_> = self.window.lock().owned().collect();
        let checkpoint = Checkpoint { runtime, subscription, partitions };
        let starts = checkpoint.load().await?;
        let position = owned.iter().map(|partition| starts[*partition]).min().unwrap_or_default();
        self.window.lock().rewind(position);
        let start = Mark { position, strangers: 0 };
        let feed = ShareFeed {
            share: self,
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

impl ShareFeed<'_> {
    fn partition_of(&self, key: &str) -> usize {
        strangers::partition_in(key, self.share.member.topic())
            .filter(|partition| *partition < self.starts.len())
            .unwrap_or_else(|| partition_of(key, self.starts.len()))
    }

    fn take_in(&self, page: &Page) {
        let mut window = self.share.window.lock();
        for event in page.public() {
            let partition = self.partition_of(event.key());
            if window.owns(partition) && event.position > self.starts[partition] {
                // The stock topic is keyed by SKU, and would split an order's events between
                // members. So a stock event waits for no record, only for its turn in the log.
                let topic = self.share.member.kafka.route(event).map(|(topic, _)| topic);
                window.push(event.clone(), (topic == Some(Topic::Orders)).then_some(partition));
            }
        }
        window.end_page(page.through);
    }

    fn release(&self) -> Option<Delivery<Mark>> {
        let mut delivered = self.delivered.lock();
        let released = self.share.window.lock().release();
        let (events, position) = released.unwrap_or((Vec::new(), delivered.position));
        let strangers = self.share.strangers.lock();
        let items = events.into_iter().map(Item::Event).chain(strangers.after(delivered.strangers));
        let (items, mark) = (items.collect(), Mark { position, strangers: strangers.count() });
        (std::mem::replace(&mut *delivered, mark) != mark).then_some(Delivery { items, mark })
    }

    async fn read_log(&self, after: Position) {
        let (runtime, mut backoff) = (self.share.member.runtime, Backoff::OUTAGE);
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
        let complaints = &self.share.member.consumer.context().complaints;
        let is_stalled = self.share.window.lock().is_stalled;
        let stall = || is_stalled.then(|| complaints.explain("no records come from the relay"));
        self.outage.lock().clone().or_else(stall)
    }

    fn store_offsets(&self, positions: &[Position]) {
        let Share { member, window, strangers, .. } = self.share;
        let mut offsets = TopicPartitionList::new();
        for &partition in &self.owned {
            // The lock keeps the listener from adding offsets past a stranger meanwhile.
            let mut window = window.lock();
            if !strangers.lock().any_on(partition)
                && let Some(offset) = window.take_offset(partition, positions[partition])
            {
                let offset = Offset::Offset(offset);
                let _ = offsets.add_partition_offset(member.topic(), partition as i32, offset);
            }
        }
        // It fails for a partition that was lost, whose next owner then reads some records again.
        if offsets.count() > 0
            && let Err(error) = member.consumer.store_offsets(&offsets)
        {
            tracing::debug!(%error, "offsets were not stored");
        }
    }
}

#[async_trait]
impl Feed for ShareFeed<'_> {
    type Mark = Mark;

    async fn next(&self) -> Result<Delivery<Mark>, Interrupted> {
        let Share { member, window, heard, .. } = self.share;
        loop {
            if let Some(delivery) = self.release() {
                return Ok(delivery);
            }
            let after = window.lock().wants_after();
            let log_grew = member.runtime.reader().wait_past(after.unwrap_or_default());
            tokio::select! {
                biased;
                () = log_grew, if after.is_some() => self.read_log(after.unwrap_or_default()).await,
                () = heard.notified() => {}
            }
        }
    }

    async fn ending(&self) {
        self.share.ending.cancelled().await;
    }

    async fn save(&self, done: Option<&Mark>, trouble: Option<String>) -> Result<(), Interrupted> {
        let mark = done.copied().unwrap_or_else(|| *self.saved.lock());
        let trouble = trouble.or_else(|| self.own_trouble());
        let receipts = self.share.strangers.lock().receipts(mark.strangers);
        let saved = self.checkpoint.save(&self.owned, mark.position, trouble, receipts);
        if let Some(positions) = saved.await? {
            self.share.strangers.lock().forget(mark.strangers);
            self.store_offsets(&positions);
            *self.saved.lock() = mark;
        }
        Ok(())
    }

    fn owns(&self, key: &str) -> bool {
        self.owned.contains(&self.partition_of(key))
    }
}
