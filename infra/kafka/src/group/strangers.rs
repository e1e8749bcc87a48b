//! Records that are not events of the log. Every group meets each of them, and may meet it again
//! after a restart, so a record in the log's store says whose dead letter it is to become.

use std::collections::VecDeque;

use ciranda_kernel::SmolStr;
use ciranda_log::{AppendError, Put};
use ciranda_runtime::{Interrupted, Item, dead_letter};
use futures_util::future::try_join_all;
use rdkafka::Message;
use rdkafka::message::BorrowedMessage;

use super::{Member, Share};

/// Starts the key of each record that names the subscriber who is to report a stranger, or holds
/// `null` once it has.
const REPORTERS: &str = "kafka/stranger/";
/// With this many dead letters in the shop, further strangers are only logged. A subscriber stops
/// at ten times as many, and a flood of garbage must not stop it.
const LETTERS_MAX: usize = dead_letter::PER_SUBSCRIBER_MAX / 10;

/// Those that this member is to report, until their dead letters are durable.
#[derive(Default)]
pub struct Strangers {
    pending: VecDeque<Stranger>,
    /// How many came before the pending ones.
    reported: usize,
}

struct Stranger {
    /// `TOPIC/PARTITION@OFFSET`.
    place: SmolStr,
    partition: usize,
    reporter_key: String,
}

/// The partition that a dead letter's key names, if it is a stranger's.
pub fn partition_in(key: &str, topic: &str) -> Option<usize> {
    key.strip_prefix(topic)?.strip_prefix('/')?.split_once('@')?.0.parse().ok()
}

impl Strangers {
    /// How many there have been in all.
    pub fn count(&self) -> usize {
        self.reported + self.pending.len()
    }

    /// The pending ones that follow the first `count`.
    pub fn after(&self, count: usize) -> impl Iterator<Item = Item> {
        self.pending.iter().skip(count.saturating_sub(self.reported)).map(
            |Stranger { place, .. }| {
                let error = format!("the Kafka record at {place} is not an event of the log");
                Item::Foreign { key: place.clone(), error }
            },
        )
    }

    /// Records that the first `count` have their dead letters, so that a discarded one stays so.
    pub fn receipts(&self, count: usize) -> Vec<Put> {
        let done = self.pending.iter().take(count.saturating_sub(self.reported));
        done.map(|stranger| Put::json(&stranger.reporter_key, &None::<String>)).collect()
    }

    pub fn forget(&mut self, count: usize) {
        self.pending.drain(..count.saturating_sub(self.reported));
        self.reported = self.reported.max(count);
    }

    pub fn any_on(&self, partition: usize) -> bool {
        self.pending.iter().any(|stranger| stranger.partition == partition)
    }
}

impl Share<'_> {
    pub(super) async fn report(
        &self,
        records: Vec<&BorrowedMessage<'_>>,
    ) -> Result<(), Interrupted> {
        if records.is_empty() {
            return Ok(());
        }
        let letters = dead_letter::list(
            self.member.runtime.reader(),
            dead_letter::LETTERS,
            None,
            None,
            LETTERS_MAX,
        );
        let taken = letters.await?.len() + self.strangers.lock().pending.len();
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
        let ours = try_join_all(records.iter().take(room).map(|record| self.adopt(record))).await?;
        self.strangers.lock().pending.extend(ours.into_iter().flatten());
        Ok(())
    }

    /// Returns the stranger if it is this group's to report.
    async fn adopt(&self, record: &BorrowedMessage<'_>) -> Result<Option<Stranger>, Interrupted> {
        let Member { runtime, subscription, .. } = self.member;
        let place = format!("{}/{}@{}", record.topic(), record.partition(), record.offset());
        // The time tells it from a record at the same place in a topic that was made again.
        let time = record.timestamp().to_millis().unwrap_or_default();
        let reporter_key = format!("{REPORTERS}{place}/{time}");
        let offer = Put::json(&reporter_key, &subscription.name).expecting(0);
        let is_ours = match runtime.put(vec![offer], None).await {
            Err(AppendError::Rejected(_)) => match runtime.reader().record(&reporter_key).await? {
                Some(found) => {
                    found.parse::<Option<String>>()?.as_ref() == Some(&subscription.name)
                }
                None => false,
            },
            offered => offered.map(|()| true)?,
        };
        let partition = record.partition() as usize;
        Ok(is_ours.then(|| Stranger { place: place.into(), partition, reporter_key }))
    }
}
