//! Reads an assignment's records and finds each in the log. It never waits for the handlers, so a
//! member whose provider is down still stays in the group and answers rebalances.

use std::time::Duration;

use ciranda_kernel::Position;
use ciranda_log::{StoreError, StreamRead};
use ciranda_runtime::{Backoff, Interrupted, progress};
use futures_util::FutureExt;
use itertools::Itertools;
use rdkafka::consumer::Consumer;
use rdkafka::message::BorrowedMessage;
use rdkafka::{Message, Offset, TopicPartitionList};
use tokio::time::{MissedTickBehavior, interval};

use super::sharing::{Batch, News, Sharing};
use super::{Assignment, Member};
use crate::client::interrupted;
use crate::record::Claim;

const BATCH_RECORDS_MAX: usize = 512;
/// A published record counts as lost after this long, if nothing else arrives on its partition. A
/// wrong guess is harmless: the event is handled a little sooner, and still only once.
const OVERDUE_AFTER: Duration = Duration::from_secs(2);

/// At the last check for lost records: the first event awaited, and the relay's checkpoint.
#[derive(Default)]
struct LossCheck {
    awaited: Option<Position>,
    published: Position,
}

impl Assignment<'_> {
    /// Returns `Ok` when a rebalance revokes the partitions.
    pub(super) async fn listen(&self) -> Result<(), Interrupted> {
        let Member { kafka, consumer, .. } = self.member;
        let mut sharing = Sharing::new(&kafka.fetchers);
        let mut assigned = consumer.context().assigned.subscribe();
        let (mut checks, mut last_check) = (interval(OVERDUE_AFTER), LossCheck::default());
        checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        while assigned.borrow_and_update().is_some() {
            tokio::select! {
                biased;
                _ = assigned.changed() => {}
                _ = checks.tick() => last_check = self.check_for_lost(last_check).await,
                Some((partition, news)) = sharing.next() => match news {
                    News::Records(batch) => self.note(partition, &batch),
                    News::Ended(offset) => self.resume(partition, offset)?,
                },
                first = consumer.recv() => {
                    let more = std::iter::from_fn(|| consumer.recv().now_or_never());
                    let mut records = Vec::new();
                    for received in [first].into_iter().chain(more).take(BATCH_RECORDS_MAX) {
                        match received {
                            Ok(record) => records.push(record),
                            Err(error) => self.member.tolerate(error)?,
                        }
                    }
                    for (partition, batch) in self.check_with_retries(&records).await {
                        self.note(partition, &batch);
                        if sharing.offer(partition, batch) {
                            consumer.pause(&self.list_of(partition)).map_err(interrupted)?;
                        }
                    }
                }
            }
            self.received.notify_one();
        }
        Ok(())
    }

    fn note(&self, partition: usize, batch: &Batch) {
        let mut window = self.window.lock();
        batch.iter().for_each(|&(offset, position)| window.receive(partition, offset, position));
    }

    fn resume(&self, partition: usize, offset: i64) -> Result<(), Interrupted> {
        let (consumer, offset) = (&self.member.consumer, Offset::Offset(offset));
        // With no time to wait, the seek is only queued, and comes before the resumption.
        let sought = consumer.seek(self.member.topic(), partition as i32, offset, Duration::ZERO);
        sought.and_then(|()| consumer.resume(&self.list_of(partition))).map_err(interrupted)
    }

    fn list_of(&self, partition: usize) -> TopicPartitionList {
        let mut list = TopicPartitionList::new();
        list.add_partition(self.member.topic(), partition as i32);
        list
    }

    async fn check_with_retries(&self, records: &[BorrowedMessage<'_>]) -> Vec<(usize, Batch)> {
        let mut backoff = Backoff::OUTAGE;
        loop {
            match self.check(records).await {
                Ok(batches) => return batches,
                Err(error) => tracing::debug!(%error, "records wait for the log"),
            }
            backoff.pause(self.member.runtime.world()).await;
        }
    }

    /// Reports the poison records, and sorts them all by partition.
    async fn check(
        &self,
        records: &[BorrowedMessage<'_>],
    ) -> Result<Vec<(usize, Batch)>, Interrupted> {
        let positions = self.locate(records).await?;
        let located = || records.iter().zip(positions.iter().copied());
        let poison = located().filter(|(_, position)| position.is_none());
        self.report(poison.map(|(record, _)| record).collect()).await?;
        let by_partition = located()
            .map(|(record, position)| (record.partition() as usize, (record.offset(), position)))
            .into_group_map();
        Ok(by_partition.into_iter().map(|(partition, batch)| (partition, batch.into())).collect())
    }

    /// The position of each record's event, or `None` for a record that is not an event of the log.
    async fn locate(
        &self,
        records: &[BorrowedMessage<'_>],
    ) -> Result<Vec<Option<Position>>, StoreError> {
        let (mut positions, mut unknown) = (vec![None; records.len()], Vec::new());
        for (index, record) in records.iter().enumerate() {
            let Some(claim) = Claim::of(record) else { continue };
            if self.window.lock().event_at(claim.position).is_some_and(|event| claim.is(event)) {
                positions[index] = Some(claim.position);
            } else {
                unknown.push((index, claim));
            }
        }
        if unknown.is_empty() {
            return Ok(positions);
        }
        let reads: Vec<_> = unknown
            .iter()
            .map(|(_, Claim { at, .. })| StreamRead::one(&at.stream, at.version))
            .collect();
        let found = self.member.runtime.reader().read_streams(&reads).await?;
        for ((index, claim), events) in unknown.iter().zip(found) {
            positions[*index] = events.first().filter(|e| claim.is(e)).map(|e| e.position);
        }
        Ok(positions)
    }

    /// A later record on its partition reveals a lost one. This finds one that nothing follows.
    async fn check_for_lost(&self, last: LossCheck) -> LossCheck {
        let Member { runtime, subscription, .. } = self.member;
        let awaited = {
            let mut window = self.window.lock();
            let partitions = window.give_up_on_lost(last.published);
            if !partitions.is_empty() {
                tracing::warn!(
                    subscriber = subscription.name,
                    ?partitions,
                    "published records have not come from Kafka; making them up from the log"
                );
            }
            let awaited = window.first_awaited();
            window.is_stalled = awaited.is_some() && awaited == last.awaited;
            awaited
        };
        self.received.notify_one();
        let relay = match awaited {
            Some(_) => progress::of(runtime.reader(), progress::RELAY).await.ok().flatten(),
            None => None,
        };
        LossCheck { awaited, published: relay.unwrap_or_default().position }
    }
}
