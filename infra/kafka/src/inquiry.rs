//! Asking the brokers something once, within a set time and without changing anything.

use std::time::{Duration, Instant};

use ciranda_runtime::Interrupted;
use rdkafka::consumer::{BaseConsumer, ConsumerContext};
use tokio::time::timeout;

use crate::Kafka;
use crate::client::{CONSUMER, Diagnostics, close, interrupted, off_thread};

pub const INQUIRY_TIMEOUT: Duration = Duration::from_secs(15);
/// How long to poll for the cause, once a request has failed.
const EXPLANATION_TIME: Duration = Duration::from_millis(200);

pub type Inquirer = BaseConsumer<Diagnostics>;

impl ConsumerContext for Diagnostics {}

pub async fn bounded<T>(
    inquiry: impl Future<Output = Result<T, Interrupted>>,
) -> Result<T, Interrupted> {
    timeout(INQUIRY_TIMEOUT, inquiry).await.map_err(|_| late())?
}

pub fn late() -> Interrupted {
    interrupted(format!("no full answer within {} s", INQUIRY_TIMEOUT.as_secs()))
}

/// Runs a blocking `question` with a new consumer, on a thread of its own.
pub async fn ask<T: Send + 'static>(
    kafka: &Kafka,
    question: impl FnOnce(&Inquirer) -> Result<T, Interrupted> + Send + 'static,
) -> Result<T, Interrupted> {
    let mut config = CONSUMER.config(&kafka.settings);
    // librdkafka requires a group id. A consumer that never subscribes does not join that group.
    config.set("group.id", format!("{}.inquiry", kafka.settings.prefix));
    config.set("enable.auto.commit", "false").set("auto.offset.reset", "earliest");
    config.set("enable.partition.eof", "true");
    off_thread(move || {
        let diagnostics = Diagnostics::default();
        let consumer = config.create_with_context(diagnostics.clone()).map_err(interrupted)?;
        let answer = question(&consumer).map_err(|Interrupted(failure)| {
            // librdkafka reports its errors only while the consumer is polled.
            let began = Instant::now();
            while began.elapsed() < EXPLANATION_TIME && consumer.poll(EXPLANATION_TIME).is_some() {}
            Interrupted(diagnostics.explain(&failure))
        });
        close(consumer);
        answer
    })
    .await?
}
