//! The outbox: follows the log, publishes each event, and saves its place only behind what the
//! brokers have acknowledged. So a crash repeats records, and never loses one.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use ciranda_kernel::{Position, Recorded};
use ciranda_log::{AppendError, Put, Reader, StoreError};
use ciranda_runtime::progress::{self, Progress, RELAY};
use ciranda_runtime::{Backoff, Interrupted, Lease, Runtime, next_to_save};
use rdkafka::error::KafkaError;
use rdkafka::producer::{DeliveryFuture, FutureProducer, FutureRecord};
use rdkafka::types::RDKafkaErrorCode;
use serde::{Deserialize, Serialize};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, watch};
use tokio::time::{sleep, timeout};

use crate::client::{Diagnostics, PRODUCER, Role, UNHURRIED_PRODUCER, close, interrupted};
use crate::topics::{self, Survey};
use crate::{Kafka, Topic, record};

/// The key of the [`Outbox`].
const OUTBOX: &str = "kafka/relay";
const PAGE_EVENTS: usize = 1_024;
/// With this much unacknowledged, the backlog waits in the log. A page may be a single commit, so a
/// small bound on pages would make orders wait for the unhurried producer.
const BYTES_IN_FLIGHT_MAX: usize = 8 << 20;
const PAGES_IN_FLIGHT_MAX: usize = 1_024;
/// About what a record takes besides its data.
const HEADER_BYTES: usize = 600;
/// A wait for the brokers is reported as trouble after this long. On stopping, it ends then.
const ACKNOWLEDGEMENT_WAIT: Duration = Duration::from_secs(2);
/// After this many failed checks the relay goes on, since it may lack permission to read.
const LOG_CHECK_TRIES: usize = 3;
const ROOM_POLL: Duration = Duration::from_millis(10);

/// How far the log has been published, and where to. It is kept while the direct feed is in use.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Outbox {
    cluster: String,
    prefix: String,
    position: Position,
}

struct Relay<'a> {
    kafka: &'a Kafka,
    runtime: &'a Runtime,
    lease: Lease,
    diagnostics: Diagnostics,
    /// The outbox, and the fault that the relay is waiting on, if any.
    state: watch::Sender<(Outbox, Option<String>)>,
}

struct Producers {
    orders: FutureProducer<Diagnostics>,
    others: FutureProducer<Diagnostics>,
}

/// A page's pending deliveries, the log position at which it ends, and its share of the bytes in flight.
type Sent = (Vec<DeliveryFuture>, Position, OwnedSemaphorePermit);

impl Kafka {
    /// Publishes the log whenever this process leads the relay.
    pub fn relay(&self, runtime: &Runtime) {
        let handles = (self.clone(), runtime.clone());
        runtime.lead(RELAY, move |lease| {
            let (kafka, runtime) = handles.clone();
            async move {
                let mut outbox: Outbox = runtime.reader().value(OUTBOX).await?.unwrap_or_default();
                // The checkpoint is behind the outbox only if `accept-loss` has moved it back.
                if let Some(checkpoint) = progress::of(runtime.reader(), RELAY).await? {
                    outbox.position = outbox.position.min(checkpoint.position);
                }
                let (state, diagnostics) = (watch::Sender::new((outbox, None)), Default::default());
                Relay { kafka: &kafka, runtime: &runtime, lease, diagnostics, state }.lead().await
            }
        });
    }
}

pub async fn has_published_to(reader: &Reader, prefix: &str) -> Result<bool, StoreError> {
    Ok(reader.value::<Outbox>(OUTBOX).await?.is_some_and(|outbox| outbox.prefix == prefix))
}

impl Relay<'_> {
    async fn lead(&self) -> Result<(), Interrupted> {
        let keep_publishing = async {
            let mut backoff = Backoff::OUTAGE;
            while let Err(interruption) = self.publish().await {
                self.note(Some(interruption.0));
                self.runtime.until_stopped(backoff.pause(self.runtime.world())).await;
            }
        };
        tokio::select! {
            Err(deposed) = self.keep_saving() => Err(deposed),
            () = keep_publishing => Ok(self.save().await?),
        }
    }

    async fn keep_saving(&self) -> Result<Infallible, Interrupted> {
        let mut changes = self.state.subscribe();
        loop {
            match self.save().await {
                Err(AppendError::Store(error)) => tracing::warn!(%error, "progress was not saved"),
                saved => saved?,
            }
            next_to_save(&mut changes).await;
        }
    }

    async fn save(&self) -> Result<(), AppendError> {
        let (outbox, trouble) = self.state.borrow().clone();
        let progress = Progress { position: outbox.position, trouble, paces_intake: false };
        let puts = vec![progress.put(RELAY), Put::json(OUTBOX, &outbox)];
        self.runtime.put(puts, Some(self.lease.fence().clone())).await
    }

    fn note(&self, trouble: Option<String>) {
        self.state.send_if_modified(|(_, noted)| {
            if let (None, Some(trouble)) = (&noted, &trouble) {
                tracing::warn!(subscriber = RELAY, trouble, "waiting");
            }
            std::mem::replace(noted, trouble) != *noted
        });
    }

    /// Returns `Ok` only on stopping.
    async fn publish(&self) -> Result<(), Interrupted> {
        let Some(prepared) = self.runtime.until_stopped(self.prepare()).await else {
            return Ok(());
        };
        prepared?;
        let create = |role: Role| {
            let config = role.config(&self.kafka.settings);
            config.create_with_context(self.diagnostics.clone()).map_err(interrupted)
        };
        let producers =
            Producers { orders: create(PRODUCER)?, others: create(UNHURRIED_PRODUCER)? };
        let (sent, in_flight) = mpsc::channel(PAGES_IN_FLIGHT_MAX);
        let send_until_stopped = async {
            self.runtime.until_stopped(self.send_log(&producers, sent)).await.transpose()?;
            sleep(ACKNOWLEDGEMENT_WAIT).await;
            Ok(())
        };
        let outcome = tokio::select! {
            biased;
            outcome = send_until_stopped => outcome,
            outcome = self.follow_acknowledgements(in_flight) => outcome,
        };
        close(producers);
        outcome
    }

    /// Topics that are new to the relay get the whole log.
    async fn prepare(&self) -> Result<(), Interrupted> {
        let survey = Survey::take(self.kafka, &self.diagnostics).await;
        let survey = survey.map_err(|error| Interrupted(self.diagnostics.explain(&error.0)))?;
        self.check_log().await?;
        let (cluster, prefix) = (survey.cluster.clone(), self.kafka.settings.prefix.clone());
        let known = self.state.borrow().0.clone();
        if !survey.missing.is_empty() || (&known.cluster, &known.prefix) != (&cluster, &prefix) {
            let position = Position::START;
            self.state.send_modify(|(outbox, _)| *outbox = Outbox { cluster, prefix, position });
            // Saved first, because once the topics exist nothing shows that they are new.
            self.save().await?;
        }
        survey.create_missing(self.kafka).await?;
        if self.state.borrow().0.position == Position::START {
            topics::wait_until_served(self.kafka).await?;
        }
        self.note(None);
        Ok(())
    }

    /// Checks the log for lost events. It must precede publishing, which would bury the evidence.
    async fn check_log(&self) -> Result<(), Interrupted> {
        let reader = self.runtime.reader();
        for _ in 0..LOG_CHECK_TRIES {
            match self.kafka.witness(reader).await {
                Ok(evidence) => {
                    if let Some(loss) = evidence.losses.first() {
                        return Err(reader.report(loss.clone()).await.into());
                    }
                    let foreign = evidence.foreign_finding();
                    return foreign.map_or(Ok(()), |finding| Err(Interrupted(finding.to_string())));
                }
                Err(error) => tracing::warn!(%error, "the log cannot be checked against Kafka"),
            }
        }
        Ok(())
    }

    async fn send_log(
        &self,
        producers: &Producers,
        sent: mpsc::Sender<Sent>,
    ) -> Result<Infallible, Interrupted> {
        let (reader, mut after) = (self.runtime.reader(), self.state.borrow().0.position);
        let free_bytes = Arc::new(Semaphore::new(BYTES_IN_FLIGHT_MAX));
        loop {
            let room = sent.reserve().await.map_err(interrupted)?;
            reader.wait_past(after).await;
            let page = reader.read_after(after, PAGE_EVENTS).await?;
            let sizes = page.events.iter().map(|event| HEADER_BYTES + event.data.as_str().len());
            let bytes = BYTES_IN_FLIGHT_MAX.min(sizes.sum()) as u32;
            let share = free_bytes.clone().acquire_many_owned(bytes).await.map_err(interrupted)?;
            let mut deliveries = Vec::with_capacity(page.events.len());
            for event in &page.events {
                deliveries.extend(self.send(producers, event).await?);
            }
            after = page.through;
            room.send((deliveries, after, share));
        }
    }

    async fn send(
        &self,
        producers: &Producers,
        event: &Recorded,
    ) -> Result<Option<DeliveryFuture>, Interrupted> {
        let Some((topic, key)) = self.kafka.route(event) else { return Ok(None) };
        let producer = if topic == Topic::Orders { &producers.orders } else { &producers.others };
        // An event that this release cannot read goes out as stored, under its own schema version.
        let mut record = FutureRecord::to(self.kafka.name(topic))
            .key(key)
            .headers(record::headers(event, key, self.runtime.reader().log_id()))
            .payload(event.data.as_str());
        loop {
            record = match producer.send_result(record) {
                Ok(delivery) => return Ok(Some(delivery)),
                Err((KafkaError::MessageProduction(RDKafkaErrorCode::QueueFull), unsent)) => unsent,
                Err((error, _)) => return Err(interrupted(error)),
            };
            sleep(ROOM_POLL).await;
        }
    }

    async fn follow_acknowledgements(
        &self,
        mut in_flight: mpsc::Receiver<Sent>,
    ) -> Result<(), Interrupted> {
        while let Some((deliveries, through, _share)) = in_flight.recv().await {
            for mut delivery in deliveries {
                let outcome = loop {
                    match timeout(ACKNOWLEDGEMENT_WAIT, &mut delivery).await {
                        Ok(outcome) => break outcome.map_err(interrupted)?,
                        Err(_) => {
                            self.note(Some(self.diagnostics.explain("Kafka does not answer")))
                        }
                    }
                };
                // librdkafka reports a refused record as delivered once the broker has taken a
                // later one. Only a record that was really stored has an offset.
                if outcome.map_err(|(error, _)| interrupted(error))?.offset < 0 {
                    return Err(interrupted("a record may not have been stored, and goes again"));
                }
            }
            self.state
                .send_modify(|(outbox, trouble)| (outbox.position, *trouble) = (through, None));
        }
        Ok(())
    }
}
