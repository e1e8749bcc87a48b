//! The newest events on the topics. If the log lacks one that it published, it has lost events.

use std::collections::BTreeMap;
use std::time::Instant;

use ciranda_kernel::{EventRef, Position};
use ciranda_log::{Loss, Reader};
use ciranda_runtime::Interrupted;
use ciranda_runtime::health::Finding;
use ciranda_runtime::loss::{self, RESTORED};
use rdkafka::consumer::Consumer;
use rdkafka::error::KafkaError;
use rdkafka::{Message, Offset, TopicPartitionList};
use uuid::Uuid;

use crate::client::{REQUEST_TIMEOUT, interrupted};
use crate::inquiry::{self, INQUIRY_TIMEOUT, Inquirer};
use crate::record::{self, Claim};
use crate::{Kafka, Topic, relay, topics};

/// How far back from its end a partition is read, to see past records that others wrote.
const LAST_RECORDS: i64 = 16;

/// What a record says of its event. Anyone who may write to the topic could have written it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Published {
    pub seal: String,
    pub position: Position,
    pub id: Uuid,
    pub at: EventRef,
}

/// The events on the topics that the log lacks, and whose loss nobody has accepted. Newest first.
#[derive(Default)]
pub struct Evidence {
    /// Published from this very log.
    pub losses: Vec<Loss>,
    /// Published from another log: another shop's, or one that this log replaced without a restore.
    /// Anyone could have written these, so they count only until this log first publishes there.
    pub foreign: Vec<Loss>,
}

impl Evidence {
    pub fn foreign_finding(&self) -> Option<Finding> {
        let Loss { witness, reached, .. } = self.foreign.first()?;
        Some(Finding::fault(
            "topics_foreign",
            format_args!(
                "{witness} hold another log's events, up to position {reached}: either they are \
                 another shop's, or this shop's events have been lost"
            ),
            "Give each shop its own --kafka-prefix. If this shop's log was replaced, put it back, \
             or run `ciranda accept-loss` with the same settings to go on without those events.",
        ))
    }
}

impl Kafka {
    pub async fn witness(&self, reader: &Reader) -> Result<Evidence, Interrupted> {
        let mut published = self.newest_published().await?;
        published.sort_by_key(|record| std::cmp::Reverse(record.position));
        let accepted = loss::accepted(reader).await.map_err(|e| Interrupted(e.to_string()))?;
        let is_accepted = |id| accepted.iter().flat_map(|a| &a.losses).any(|l| l.event == Some(id));
        let has_claim_to_topics = reader.record(RESTORED).await?.is_some()
            || relay::has_published_to(reader, &self.settings.prefix).await?;
        let (ends_at, mut evidence) = (reader.head().await?, Evidence::default());
        for Published { seal, position, id, at } in published {
            if is_accepted(id) || reader.read_event(&at).await?.is_some_and(|held| held.id == id) {
                continue;
            }
            let witness = format!("Kafka's topics {}.*", self.settings.prefix);
            let loss = Loss { witness, reached: position, event: Some(id), ends_at };
            if seal == record::seal(reader.log_id(), id, &at, position) {
                evidence.losses.push(loss);
            } else if !has_claim_to_topics {
                evidence.foreign.push(loss);
            }
        }
        Ok(evidence)
    }

    /// For each partition of the orders and stock topics, the newest of its last few records that
    /// has a seal. It joins no group and commits no offset.
    pub async fn newest_published(&self) -> Result<Vec<Published>, Interrupted> {
        // One consumer for each topic, because the end-of-partition error does not name its topic.
        let of = |topic| {
            let topic = self.name(topic).to_owned();
            inquiry::ask(self, move |consumer| newest(consumer, &topic))
        };
        let both = async { tokio::try_join!(of(Topic::Orders), of(Topic::Stock)) };
        let (orders, stock) = inquiry::bounded(both).await?;
        Ok([orders, stock].concat())
    }
}

fn newest(consumer: &Inquirer, topic: &str) -> Result<Vec<Published>, Interrupted> {
    let deadline = Instant::now() + INQUIRY_TIMEOUT;
    let time_remaining =
        || deadline.checked_duration_since(Instant::now()).ok_or_else(inquiry::late);
    // The offset of the last record of each partition that is still being read.
    let (mut unread, mut starts) = (BTreeMap::new(), TopicPartitionList::new());
    let count = topics::partitions(consumer.client(), topic)?.unwrap_or(0);
    for partition in (0..).take(count) {
        let ends =
            consumer.fetch_watermarks(topic, partition, time_remaining()?.min(REQUEST_TIMEOUT));
        let (low, high) = ends.map_err(interrupted)?;
        if low < high {
            let start = Offset::Offset(low.max(high - LAST_RECORDS));
            starts.add_partition_offset(topic, partition, start).map_err(interrupted)?;
            unread.insert(partition, high - 1);
        }
    }
    consumer.assign(&starts).map_err(interrupted)?;
    let mut found = BTreeMap::new();
    while !unread.is_empty() {
        match consumer.poll(time_remaining()?) {
            Some(Ok(record)) => {
                let partition = record.partition();
                if let Some(Claim { seal: Some(seal), position, id, at, .. }) = Claim::of(&record) {
                    found.insert(partition, Published { seal: seal.into(), position, id, at });
                }
                if unread.get(&partition).is_some_and(|last| record.offset() >= *last) {
                    unread.remove(&partition);
                }
            }
            // The last offset may hold a transaction marker, which is not delivered as a record.
            Some(Err(KafkaError::PartitionEOF(partition))) => _ = unread.remove(&partition),
            // librdkafka recovers from most errors by itself.
            Some(Err(_)) | None => {}
        }
    }
    Ok(found.into_values().collect())
}
