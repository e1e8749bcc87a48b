//! The events that were published last. If the log lacks one of its own, it has lost its end.

use std::collections::BTreeMap;
use std::time::Instant;

use ciranda_kernel::{EventRef, Position};
use ciranda_runtime::Interrupted;
use rdkafka::consumer::Consumer;
use rdkafka::error::KafkaError;
use rdkafka::{Message, Offset, TopicPartitionList};
use uuid::Uuid;

use crate::client::{REQUEST_TIMEOUT, interrupted};
use crate::inquiry::{self, INQUIRY_TIMEOUT, Inquirer};
use crate::record::Claim;
use crate::{Kafka, Topic, topics};

/// How far back from its end a partition is read, to see past records that others wrote.
const LAST_RECORDS: i64 = 16;

/// What a record says of its event. Anyone who may write to the topic could have written it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Published {
    pub log: Uuid,
    pub position: Position,
    pub id: Uuid,
    pub at: EventRef,
}

impl Kafka {
    /// For each partition of the orders and stock topics, the newest of its last few records that
    /// names its log. It joins no group and commits no offset.
    pub async fn newest_published(&self) -> Result<Vec<Published>, Interrupted> {
        // A consumer for each, because the end of a partition is announced without its topic.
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
    let time_left = || deadline.checked_duration_since(Instant::now()).ok_or_else(inquiry::late);
    // The offset of the last record of each partition that is still being read.
    let (mut unread, mut starts) = (BTreeMap::new(), TopicPartitionList::new());
    let count = topics::partitions(consumer.client(), topic)?.unwrap_or(0);
    for partition in (0..).take(count) {
        let ends = consumer.fetch_watermarks(topic, partition, time_left()?.min(REQUEST_TIMEOUT));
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
        match consumer.poll(time_left()?) {
            Some(Ok(record)) => {
                let partition = record.partition();
                if let Some(Claim { log: Some(log), position, id, at, .. }) = Claim::of(&record) {
                    found.insert(partition, Published { log, position, id, at });
                }
                if unread.get(&partition).is_some_and(|last| record.offset() >= *last) {
                    unread.remove(&partition);
                }
            }
            // The last offset may hold no record, but the mark that ends someone's transaction.
            Some(Err(KafkaError::PartitionEOF(partition))) => _ = unread.remove(&partition),
            // librdkafka recovers from most errors by itself.
            Some(Err(_)) | None => {}
        }
    }
    Ok(found.into_values().collect())
}
