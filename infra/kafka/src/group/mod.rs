//! A subscription as a consumer group. A member is assigned some of the orders topic's partitions,
//! and with them the keys that hash there. Until the next rebalance it does two things at once:
//!
//! - [`listener`] reads the records, and checks each against the log;
//! - [`feed`] reads the log, and hands on the assigned events once their records have arrived.
//!
//! Both use the [`window`]. Because the feed reads the log, it can tell an idle partition from a
//! missing record. [`checkpoint`] combines the members' progress, and through [`sharing`] the groups
//! in one process fetch each record only once.

mod checkpoint;
mod feed;
mod listener;
mod poison;
mod sharing;
mod window;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ciranda_runtime::{Backoff, Interrupted, Runtime, Subscription};
use parking_lot::Mutex;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext, StreamConsumer};
use rdkafka::error::KafkaError;
use rdkafka::types::{RDKafkaErrorCode, RDKafkaRespErr};
use rdkafka::{ClientContext, TopicPartitionList};
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use self::poison::PoisonRecords;
pub(crate) use self::sharing::Fetchers;
use self::window::Window;
use crate::client::{CONSUMER, Diagnostics, interrupted, off_thread};
use crate::{Kafka, Topic, topics};

/// How long a member may take to finish its work before a rebalance, and to leave on stopping.
const HANDOVER: Duration = Duration::from_secs(3);
const TOPIC_POLL: Duration = Duration::from_millis(200);

impl Kafka {
    /// Feeds a subscription from the partitions of the orders topic that this process is assigned.
    pub fn subscribe(&self, runtime: &Runtime, subscription: Subscription) {
        if subscription.stays_on_the_log {
            return runtime.subscribe(subscription);
        }
        let handles = (self.clone(), runtime.clone());
        runtime.spawn(async move {
            let (kafka, runtime) = &handles;
            let mut backoff = Backoff::OUTAGE;
            while let Err(interruption) = Member::join_group(kafka, runtime, &subscription).await {
                tracing::warn!(subscriber = subscription.name, %interruption, "starting again");
                if runtime.until_stopped(backoff.pause(runtime.world())).await.is_none() {
                    break;
                }
            }
        });
    }
}

struct Member<'a> {
    kafka: &'a Kafka,
    runtime: &'a Runtime,
    subscription: &'a Subscription,
    consumer: Arc<StreamConsumer<Membership>>,
}

/// A member's partitions and their state, from one rebalance to the next.
struct Assignment<'a> {
    member: &'a Member<'a>,
    window: Mutex<Window>,
    poison: Mutex<PoisonRecords>,
    /// Wakes the feed when the listener has changed the window.
    received: Notify,
    ending: CancellationToken,
}

impl<'a> Member<'a> {
    /// Returns `Ok` only on stopping.
    async fn join_group(
        kafka: &'a Kafka,
        runtime: &'a Runtime,
        subscription: &'a Subscription,
    ) -> Result<(), Interrupted> {
        let mut config = CONSUMER.config(&kafka.settings);
        config.set("group.id", format!("{}.{}", kafka.settings.prefix, subscription.name));
        let consumer = config.create_with_context(Membership::default()).map_err(interrupted)?;
        let member = Self { kafka, runtime, subscription, consumer: Arc::new(consumer) };
        let outcome = member.serve_assignments().await;
        // Leaving the group commits the stored offsets, and spares the others a session time-out.
        let Self { consumer, .. } = member;
        let leave = off_thread(move || {
            consumer.context().leaving.store(true, Ordering::Relaxed);
            let _ = consumer.unassign();
        });
        let _ = timeout(HANDOVER, leave).await;
        outcome
    }

    async fn serve_assignments(&self) -> Result<(), Interrupted> {
        if self.runtime.until_stopped(self.partitions()).await.is_none() {
            return Ok(());
        }
        self.consumer.subscribe(&[self.topic()]).map_err(interrupted)?;
        while let Some(window) = self.runtime.until_stopped(self.next_assignment()).await {
            let (window, (poison, received, ending)) = (Mutex::new(window?), Default::default());
            Assignment { member: self, window, poison, received, ending }.serve().await?;
            // A partition that is paused would still be so in the next assignment.
            let resumed = self.consumer.assignment().and_then(|all| self.consumer.resume(&all));
            resumed.and_then(|()| self.consumer.unassign()).map_err(interrupted)?;
        }
        Ok(())
    }

    fn topic(&self) -> &str {
        self.kafka.name(Topic::Orders)
    }

    /// Waits for the brokers, and for the relay to create the topic.
    async fn partitions(&self) -> usize {
        let mut warned = false;
        loop {
            let (consumer, topic) = (self.consumer.clone(), self.topic().to_owned());
            match off_thread(move || topics::partitions(consumer.client(), &topic)).await.flatten()
            {
                Ok(Some(count)) => return count,
                Err(trouble) if !std::mem::replace(&mut warned, true) => {
                    tracing::warn!(subscriber = self.subscription.name, %trouble, "waiting");
                }
                _ => {}
            }
            sleep(TOPIC_POLL).await;
        }
    }

    async fn next_assignment(&self) -> Result<Window, Interrupted> {
        let mut assigned = self.consumer.context().assigned.subscribe();
        loop {
            let owned = assigned.borrow_and_update().clone();
            match owned {
                Some(owned) => return Ok(Window::new(&owned, self.partitions().await)),
                // librdkafka handles rebalances only while the consumer waits for a record.
                None => tokio::select! {
                    biased;
                    _ = assigned.changed() => {}
                    Err(error) = self.consumer.recv() => self.tolerate(error)?,
                },
            }
        }
    }

    /// librdkafka recovers from most errors by itself.
    fn tolerate(&self, error: KafkaError) -> Result<(), Interrupted> {
        use RDKafkaErrorCode::{AllBrokersDown, BrokerTransportFailure};
        match error {
            KafkaError::MessageConsumptionFatal(_) => return Err(interrupted(error)),
            KafkaError::MessageConsumption(AllBrokersDown | BrokerTransportFailure) => {}
            _ => tracing::warn!(subscriber = self.subscription.name, %error, "Kafka"),
        }
        Ok(())
    }
}

impl Assignment<'_> {
    /// Returns once the assignment is revoked or the process stops, with its progress saved.
    async fn serve(&self) -> Result<(), Interrupted> {
        let mut outcome = Ok(());
        let listen = async {
            outcome = self.listen().await;
            self.ending.cancel();
            sleep(HANDOVER).await;
        };
        tokio::select! {
            () = listen => {}
            () = self.keep_feeding() => {}
        }
        outcome
    }

    async fn keep_feeding(&self) {
        let Member { runtime, subscription, .. } = self.member;
        if self.window.lock().owned().next().is_none() {
            // The group has more members than partitions, and this one stands by.
            runtime.until_stopped(self.ending.cancelled()).await;
            return;
        }
        let mut backoff = Backoff::OUTAGE;
        while let Err(interruption) = self.feed().await
            && !self.ending.is_cancelled()
        {
            tracing::warn!(subscriber = subscription.name, %interruption, "starting again");
            if runtime.until_stopped(backoff.pause(runtime.world())).await.is_none() {
                break;
            }
        }
    }
}

/// Follows the group's rebalances. Partitions are given back only by the member's own `unassign`,
/// once its work is saved, so that their next owner repeats none of it.
#[derive(Default)]
struct Membership {
    diagnostics: Diagnostics,
    assigned: watch::Sender<Option<Vec<usize>>>,
    leaving: AtomicBool,
}

impl ClientContext for Membership {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.diagnostics.log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.diagnostics.error(error, reason);
    }
}

impl ConsumerContext for Membership {
    fn rebalance(
        &self,
        consumer: &BaseConsumer<Self>,
        change: RDKafkaRespErr,
        partitions: &mut TopicPartitionList,
    ) {
        let is_given = change == RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
        let outcome = if self.leaving.load(Ordering::Relaxed) {
            consumer.unassign()
        } else if is_given {
            let owned = partitions.elements().iter().map(|p| p.partition() as usize).collect();
            self.assigned.send_replace(Some(owned));
            consumer.assign(partitions)
        } else if self.assigned.send_replace(None).is_none() {
            consumer.unassign()
        } else {
            Ok(())
        };
        if let Err(error) = outcome {
            tracing::warn!(%error, "a rebalance failed");
        }
    }
}
