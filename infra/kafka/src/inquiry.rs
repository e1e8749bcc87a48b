//! Asking the brokers something once, within a set time and without changing anything.

use std::time::{Duration, Instant};

use ciranda_runtime::Interrupted;
use rdkafka::consumer::{BaseConsumer, ConsumerContext};
use tokio::time::timeout;

use crate::Kafka;
use crate::client::{CONSUMER, Complaints, interrupted, off_thread};

pub const INQUIRY_TIMEOUT: Duration = Duration::from_secs(15);
/// How long to listen for the reason, once a question has failed.
const EXPLANATION_TIME: Duration = Duration::from_millis(200);

pub type Inquirer = BaseConsumer<Complaints>;

impl ConsumerContext for Complaints {}

pub async fn bounded<T>(
    inquiry: impl Future<Output = Result<T, Interrupted>>,
) -> Result<T, Interrupted> {
    timeout(INQUIRY_TIMEOUT, inquiry).await.map_err(|_| late())?
}

pub fn late() -> Interrupted {
    interrupted(format!("no full answer within {} s", INQUIRY_TIMEOUT.as_secs()))
}

/// Lends blocking code a consumer, on a thread of its own.
pub async fn ask<T: Send + 'static>(
    kafka: &Kafka,
    question: impl FnOnce(&Inquirer) -> Result<T, Interrupted> + Send + 'static,
) -> Result<T, Interrupted> {
    let mut config = CONSUMER.config(kafka.settings());
    // librdkafka reads only with a group's name. A consumer that never subscribes does not join it.
    config.set("group.id", format!("{}.inquiry", kafka.settings().prefix));
    config.set("enable.auto.commit", "false").set("auto.offset.reset", "earliest");
    config.set("enable.partition.eof", "true");
    off_thread(move || {
        let complaints = Complaints::default();
        let consumer = config.create_with_context(complaints.clone()).map_err(interrupted)?;
        let answer = question(&consumer).map_err(|Interrupted(failure)| {
            // Complaints are heard only while polling.
            let began = Instant::now();
            while began.elapsed() < EXPLANATION_TIME && consumer.poll(EXPLANATION_TIME).is_some() {}
            Interrupted(complaints.explain(&failure))
        });
        // Closing a client blocks.
        drop(off_thread(move || drop(consumer)));
        answer
    })
    .await?
}
