//! Reads a share's records and finds each in the log. It never waits for the handlers, so a member
//! whose provider is down still keeps its place in the group and answers rebalances.

use std::time::Duration;

use ciranda_kernel::Position;
use ciranda_log::{StoreError, StreamRead};
use ciranda_runtime::{Backoff, Interrupted, progress};
use futures_util::FutureExt;
use rdkafka::Message;
use rdkafka::consumer::Consumer;
use rdkafka::message::BorrowedMessage;
use tokio::time::{MissedTickBehavior, interval};

use super::{Member, Share};
use crate::record::Claim;

const BATCH_RECORDS_MAX: usize = 512;
/// A published record that takes longer than this to come, on a silent partition, is taken for
/// lost. A wrong guess costs nothing: the event is handled a little sooner, and once.
const OVERDUE_AFTER: Duration = Duration::from_secs(2);

/// How things stood at the last look for lost records.
#[derive(Default)]
struct Look {
    awaited: Option<Position>,
    published: Position,
}

impl Share<'_> {
    /// Returns `Ok` when the group wants the partitions back.
    pub(super) async fn listen(&self) -> Result<(), Interrupted> {
        let Member { consumer, .. } = self.member;
        let mut assigned = consumer.context().assigned.subscribe();
        let (mut looks, mut look) = (interval(OVERDUE_AFTER), Look::default());
        looks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        while assigned.borrow_and_update().is_some() {
            tokio::select! {
                biased;
                _ = assigned.changed() => {}
                _ = looks.tick() => look = self.look_for_lost(look).await,
                first = consumer.recv() => {
                    let more = std::iter::from_fn(|| consumer.recv().now_or_never());
                    let mut records = Vec::new();
                    for received in [first].into_iter().chain(more).take(BATCH_RECORDS_MAX) {
                        match received {
                            Ok(record) => records.push(record),
                            Err(error) => self.member.tolerate(error)?,
                        }
                    }
                    self.hear_patiently(&records).await;
                }
            }
            self.heard.notify_one();
        }
        Ok(())
    }

    async fn hear_patiently(&self, records: &[BorrowedMessage<'_>]) {
        let mut backoff = Backoff::OUTAGE;
        while let Err(error) = self.hear(records).await {
            tracing::debug!(%error, "records wait for the log");
            backoff.pause(self.member.runtime.world()).await;
        }
    }

    async fn hear(&self, records: &[BorrowedMessage<'_>]) -> Result<(), Interrupted> {
        let positions = self.locate(records).await?;
        let located = || records.iter().zip(&positions);
        let strangers = located().filter(|(_, position)| position.is_none());
        self.report(strangers.map(|(record, _)| record).collect()).await?;
        let mut window = self.window.lock();
        for (record, position) in located() {
            window.hear(record.partition() as usize, record.offset(), *position);
        }
        Ok(())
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
        let read = |(_, Claim { at, .. }): &(usize, Claim<'_>)| StreamRead {
            stream: at.stream.clone(),
            after: at.version.saturating_sub(1),
            limit: 1,
        };
        let reads: Vec<_> = unknown.iter().map(read).collect();
        let found = self.member.runtime.reader().read_streams(&reads).await?;
        for ((index, claim), events) in unknown.iter().zip(found) {
            positions[*index] = events.first().filter(|e| claim.is(e)).map(|e| e.position);
        }
        Ok(positions)
    }

    /// A loss shows by itself once a later record comes. This finds one that nothing follows.
    async fn look_for_lost(&self, last: Look) -> Look {
        let Member { runtime, subscription, .. } = self.member;
        let awaited = {
            let mut window = self.window.lock();
            let partitions = window.make_up(last.published);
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
        self.heard.notify_one();
        let relay = match awaited {
            Some(_) => progress::of(runtime.reader(), progress::RELAY).await.ok().flatten(),
            None => None,
        };
        Look { awaited, published: relay.unwrap_or_default().position }
    }
}
