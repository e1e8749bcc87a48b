//! Looking for topics, and creating those that are missing.

use ciranda_runtime::Interrupted;
use rdkafka::ClientContext;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::client::Client;
use rdkafka::types::{RDKafkaErrorCode, RDKafkaRespErr};

use crate::Kafka;
use crate::client::{ADMIN, Complaints, REQUEST_TIMEOUT, interrupted, off_thread};

/// How many partitions a topic has, or `None` if it does not exist. It blocks.
pub fn partitions<C: ClientContext>(
    client: &Client<C>,
    topic: &str,
) -> Result<Option<usize>, Interrupted> {
    let metadata = client.fetch_metadata(Some(topic), REQUEST_TIMEOUT).map_err(interrupted)?;
    let Some(found) = metadata.topics().first() else { return Ok(None) };
    match found.error() {
        None => Ok(Some(found.partitions().len()).filter(|count| *count > 0)),
        Some(RDKafkaRespErr::RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) => Ok(None),
        Some(error) => Err(interrupted(format!("{topic}: {}", RDKafkaErrorCode::from(error)))),
    }
}

/// What the brokers hold of a shop's topics.
pub struct Survey {
    admin: AdminClient<Complaints>,
    pub cluster: String,
    pub missing: Vec<String>,
}

impl Survey {
    pub async fn take(kafka: &Kafka, complaints: &Complaints) -> Result<Self, Interrupted> {
        let (kafka, complaints) = (kafka.clone(), complaints.clone());
        off_thread(move || {
            let admin: AdminClient<_> = ADMIN
                .config(kafka.settings())
                .create_with_context(complaints)
                .map_err(interrupted)?;
            let mut missing = Vec::new();
            for topic in &kafka.0.topics {
                if partitions(admin.inner(), topic)?.is_none() {
                    missing.push(topic.clone());
                }
            }
            let cluster = admin.inner().fetch_cluster_id(REQUEST_TIMEOUT);
            let cluster = cluster.ok_or_else(|| interrupted("the cluster did not give its id"))?;
            Ok(Self { admin, cluster, missing })
        })
        .await?
    }

    pub async fn create_missing(self, kafka: &Kafka) -> Result<(), Interrupted> {
        let settings = kafka.settings();
        let retention = settings.retention.map_or("-1".into(), |time| time.as_millis().to_string());
        let replication = settings.replication.map_or(-1, i32::from);
        let options = AdminOptions::new().request_timeout(Some(4 * REQUEST_TIMEOUT));
        let topics = self.missing.iter().map(|name| {
            NewTopic::new(name, settings.partitions.into(), TopicReplication::Fixed(replication))
                .set("retention.ms", &retention)
        });
        let topics: Vec<_> = topics.collect();
        let outcomes = if topics.is_empty() {
            Ok(Vec::new())
        } else {
            self.admin.create_topics(&topics, &options).await
        };
        // Closing a client blocks.
        drop(off_thread(move || drop(self.admin)));
        for outcome in outcomes.map_err(interrupted)? {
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
