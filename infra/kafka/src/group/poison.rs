//! Poison records: Kafka records that are not events of the log. Every group reads each one, maybe
//! again after a restart, so the log's store names the one subscriber that makes it a dead letter.

use std::collections::VecDeque;

use ciranda_kernel::SmolStr;
use ciranda_log::{AppendError, Put};
use ciranda_runtime::{Interrupted, Item, dead_letter};
use futures_util::future::try_join_all;
use rdkafka::Message;
use rdkafka::message::BorrowedMessage;

use super::{Assignment, Member};

/// The key prefix of the records that name who reports a poison record, or hold `null` once it is
/// reported. Existing logs hold these keys, so the prefix keeps the word `stranger`.
const REPORTERS: &str = "kafka/stranger/";
/// With this many dead letters in the shop, further poison records are only logged. A subscriber
/// stops at ten times as many, and a flood of garbage must not stop it.
const LETTERS_MAX: usize = dead_letter::PER_SUBSCRIBER_MAX / 10;

/// The poison records that this member must report, kept until their dead letters are durable.
#[derive(Default)]
pub struct PoisonRecords {
    pending: VecDeque<PoisonRecord>,
    /// How many came before the pending ones.
    reported: usize,
}

struct PoisonRecord {
    /// `TOPIC/PARTITION@OFFSET`.
    location: SmolStr,
    partition: usize,
    reporter_key: String,
}

/// The partition that a dead letter's key names, if it is the key of a poison record.
pub fn partition_in(key: &str, topic: &str) -> Option<usize> {
    key.strip_prefix(topic)?.strip_prefix('/')?.split_once('@')?.0.parse().ok()
}

impl PoisonRecords {
    /// How many there have been in all.
    pub fn count(&self) -> usize {
        self.reported + self.pending.len()
    }

    /// The pending ones that follow the first `count`.
    pub fn after(&self, count: usize) -> impl Iterator<Item = Item> {
        self.pending.iter().skip(count.saturating_sub(self.reported)).map(
            |PoisonRecord { location, .. }| {
                let error = format!("the Kafka record at {location} is not an event of the log");
                Item::Foreign { key: location.clone(), error }
            },
        )
    }

    /// Puts that mark the first `count` as reported, so that a discarded letter does not return.
    pub fn reported_markers(&self, count: usize) -> Vec<Put> {
        let done = self.pending.iter().take(count.saturating_sub(self.reported));
        done.map(|poison| Put::json(&poison.reporter_key, &None::<String>)).collect()
    }

    pub fn forget(&mut self, count: usize) {
        self.pending.drain(..count.saturating_sub(self.reported));
        self.reported = self.reported.max(count);
    }

    pub fn any_on(&self, partition: usize) -> bool {
        self.pending.iter().any(|poison| poison.partition == partition)
    }
}

impl Assignment<'_> {
    pub(super) async fn report(
        &self,
        records: Vec<&BorrowedMessage<'_>>,
    ) -> Result<(), Interrupted> {
        if records.is_empty() {
            return Ok(());
        }
        let reader = self.member.runtime.reader();
        let letters = dead_letter::list(reader, dead_letter::LETTERS, None, None, LETTERS_MAX);
        let taken = letters.await?.len() + self.poison.lock().pending.len();
        let room = LETTERS_MAX.saturating_sub(taken);
        if let Some(first) = records.get(room) {
            tracing::error!(
                subscriber = self.member.subscription.name,
                count = records.len() - room,
                partition = first.partition(),
                offset = first.offset(),
                "skipping Kafka records that are not events of the log: too many dead letters"
            );
        }
        let ours = try_join_all(records.iter().take(room).map(|record| self.claim(record))).await?;
        self.poison.lock().pending.extend(ours.into_iter().flatten());
        Ok(())
    }

    /// Returns the poison record if this group is the one to report it, and has yet to.
    async fn claim(
        &self,
        record: &BorrowedMessage<'_>,
    ) -> Result<Option<PoisonRecord>, Interrupted> {
        let Member { runtime, subscription, .. } = self.member;
        let location = format!("{}/{}@{}", record.topic(), record.partition(), record.offset());
        // The timestamp tells this record from one at the same offset in a recreated topic.
        let time = record.timestamp().to_millis().unwrap_or_default();
        let reporter_key = format!("{REPORTERS}{location}/{time}");
        let offer = Put::json(&reporter_key, &subscription.name).expecting(0);
        let is_ours = match runtime.put(vec![offer], None).await {
            Err(AppendError::Rejected(_)) => {
                let reporter = runtime.reader().value::<Option<String>>(&reporter_key).await?;
                reporter.flatten().as_ref() == Some(&subscription.name)
            }
            offered => offered.map(|()| true)?,
        };
        let partition = record.partition() as usize;
        Ok(is_ours.then(|| PoisonRecord { location: location.into(), partition, reporter_key }))
    }
}
