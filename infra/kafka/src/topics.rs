//! Looking for topics, and creating those that are missing.

use std::time::{Duration, Instant};

use ciranda_runtime::Interrupted;
use rdkafka::ClientContext;
use rdkafka::admin::{
    AdminClient, AdminOptions, ConfigResource, NewTopic, ResourceSpecifier, TopicReplication,
};
use rdkafka::client::Client;
use rdkafka::consumer::Consumer;
use rdkafka::metadata::MetadataPartition;
use rdkafka::types::{RDKafkaErrorCode, RDKafkaRespErr};

use crate::client::{ADMIN, Diagnostics, REQUEST_TIMEOUT, close, interrupted, off_thread};
use crate::inquiry::{self, INQUIRY_TIMEOUT, Inquirer};
use crate::{Kafka, Topic};

pub const MIN_IN_SYNC: &str = "min.insync.replicas";
/// With Kafka's default of one, `acks=all` can mean the leader alone, and its loss loses records.
const COPIES_MIN: usize = 2;
const SERVED_POLL: Duration = Duration::from_millis(50);

/// How many partitions a topic has, or `None` if it does not exist. It blocks.
pub fn partitions<C: ClientContext>(
    client: &Client<C>,
    topic: &str,
) -> Result<Option<usize>, Interrupted> {
    with_partitions(client, topic, <[_]>::len)
}

/// What `read` makes of a topic's partitions, or `None` if it does not exist. It blocks.
pub fn with_partitions<C: ClientContext, T>(
    client: &Client<C>,
    topic: &str,
    read: impl FnOnce(&[MetadataPartition]) -> T,
) -> Result<Option<T>, Interrupted> {
    let metadata = client.fetch_metadata(Some(topic), REQUEST_TIMEOUT).map_err(interrupted)?;
    let Some(found) = metadata.topics().first() else { return Ok(None) };
    match found.error() {
        None => Ok(Some(found.partitions()).filter(|all| !all.is_empty()).map(read)),
        Some(RDKafkaRespErr::RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) => Ok(None),
        Some(error) => Err(interrupted(format!("{topic}: {}", RDKafkaErrorCode::from(error)))),
    }
}

/// Waits until the leader of every partition answers for it. A broker that is still setting up a
/// new partition can refuse a producer's first batch and then take its second, which would put the
/// records out of order (KAFKA-15591).
pub async fn wait_until_served(kafka: &Kafka) -> Result<(), Interrupted> {
    let (topics, began) = (kafka.topics.clone(), Instant::now());
    inquiry::ask(kafka, move |consumer| {
        loop {
            match topics.iter().try_for_each(|topic| check_served(consumer, topic)) {
                Err(_) if began.elapsed() < INQUIRY_TIMEOUT => std::thread::sleep(SERVED_POLL),
                outcome => return outcome,
            }
        }
    })
    .await
}

fn check_served(consumer: &Inquirer, topic: &str) -> Result<(), Interrupted> {
    let count = partitions(consumer.client(), topic)?;
    let count = count.ok_or_else(|| interrupted(format!("{topic} does not exist yet")))?;
    for partition in (0..).take(count) {
        consumer.fetch_watermarks(topic, partition, REQUEST_TIMEOUT).map_err(|error| {
            interrupted(format!("partition {partition} of {topic} is not served: {error}"))
        })?;
    }
    Ok(())
}

/// A topic's or a broker's configuration. It is empty if this user may not see it.
pub struct Configuration(Option<ConfigResource>);

impl Configuration {
    pub async fn of(
        admin: &AdminClient<Diagnostics>,
        resource: ResourceSpecifier<'_>,
    ) -> Result<Self, Interrupted> {
        let options = AdminOptions::new().request_timeout(Some(REQUEST_TIMEOUT));
        let found = admin.describe_configs([&resource], &options).await.map_err(interrupted)?;
        Ok(Self(found.into_iter().flatten().next()))
    }

    pub fn number(&self, name: &str) -> Option<usize> {
        self.0.as_ref()?.get(name)?.value.as_ref()?.parse().ok()
    }
}

/// Whether to set a new topic's [`MIN_IN_SYNC`] to [`COPIES_MIN`]. That needs a spare replica, or
/// one broker's restart would stop the relay. A higher default on the brokers is kept.
pub fn needs_minimum(replicas: usize, brokers_minimum: Option<usize>) -> bool {
    replicas > COPIES_MIN && brokers_minimum.is_none_or(|minimum| minimum <= COPIES_MIN)
}

/// What the brokers hold of a shop's topics.
pub struct Survey {
    admin: AdminClient<Diagnostics>,
    /// The id of a broker that is up.
    broker: i32,
    pub cluster: String,
    pub missing: Vec<String>,
}

impl Survey {
    pub async fn take(kafka: &Kafka, diagnostics: &Diagnostics) -> Result<Self, Interrupted> {
        let (kafka, diagnostics) = (kafka.clone(), diagnostics.clone());
        off_thread(move || {
            let admin: AdminClient<_> = ADMIN
                .config(&kafka.settings)
                .create_with_context(diagnostics)
                .map_err(interrupted)?;
            let mut missing = Vec::new();
            for topic in kafka.topics.iter() {
                if partitions(admin.inner(), topic)?.is_none() {
                    missing.push(topic.clone());
                }
            }
            let cluster = admin.inner().fetch_cluster_id(REQUEST_TIMEOUT);
            let cluster = cluster.ok_or_else(|| interrupted("the cluster did not give its id"))?;
            let topic = Some(kafka.name(Topic::Orders));
            let metadata = admin.inner().fetch_metadata(topic, REQUEST_TIMEOUT);
            let broker = metadata.map_err(interrupted)?.brokers().first().map(|up| up.id());
            let broker = broker.ok_or_else(|| interrupted("the cluster lists no broker"))?;
            Ok(Self { admin, broker, cluster, missing })
        })
        .await?
    }

    pub async fn create_missing(self, kafka: &Kafka) -> Result<(), Interrupted> {
        let outcome = if self.missing.is_empty() { Ok(()) } else { self.create(kafka).await };
        close(self.admin);
        outcome
    }

    async fn create(&self, kafka: &Kafka) -> Result<(), Interrupted> {
        let settings = &kafka.settings;
        let defaults =
            Configuration::of(&self.admin, ResourceSpecifier::Broker(self.broker)).await?;
        let replicas = settings.replication.map(usize::from);
        let replicas = replicas.or_else(|| defaults.number("default.replication.factor"));
        if replicas.is_none() {
            tracing::warn!(
                "the brokers do not show their default replication, so new topics keep their \
                 {MIN_IN_SYNC}; check that, or give --kafka-replication"
            );
        }
        let minimum = replicas.is_some_and(|n| needs_minimum(n, defaults.number(MIN_IN_SYNC)));
        let minimum = minimum.then(|| COPIES_MIN.to_string());
        let retention = settings.retention.map_or("-1".into(), |time| time.as_millis().to_string());
        let replication = settings.replication.map_or(-1, i32::from);
        let options = AdminOptions::new().request_timeout(Some(4 * REQUEST_TIMEOUT));
        let topics = self.missing.iter().map(|name| {
            let replication = TopicReplication::Fixed(replication);
            let topic = NewTopic::new(name, settings.partitions.into(), replication)
                .set("retention.ms", &retention);
            minimum.iter().fold(topic, |topic, minimum| topic.set(MIN_IN_SYNC, minimum))
        });
        let topics: Vec<_> = topics.collect();
        for outcome in self.admin.create_topics(&topics, &options).await.map_err(interrupted)? {
            match outcome {
                Ok(topic) => tracing::info!(topic, "created a Kafka topic"),
                Err((_, RDKafkaErrorCode::TopicAlreadyExists)) => {}
                Err((topic, error)) => {
                    return Err(interrupted(format!("cannot create {topic}: {error}")));
                }
            }
        }
        Ok(())
    }
}
