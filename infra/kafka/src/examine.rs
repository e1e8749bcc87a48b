//! Reports on the replication of a shop's topics.

use ciranda_runtime::Interrupted;
use futures_util::future::try_join_all;
use rdkafka::admin::{AdminClient, ResourceSpecifier};
use rdkafka::consumer::Consumer;
use rdkafka::metadata::MetadataPartition;

use crate::client::{ADMIN, Diagnostics, close, interrupted};
use crate::topics::{Configuration, MIN_IN_SYNC, with_partitions};
use crate::{Kafka, inquiry};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TopicReport {
    pub name: String,
    /// `None` if the topic does not exist.
    pub replication: Option<Replication>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Replication {
    /// This and `in_sync` are the lowest counts of any partition.
    pub replicas: usize,
    pub in_sync: usize,
    /// The topic's `min.insync.replicas`, or `None` if this user may not see it.
    pub min_in_sync: Option<usize>,
}

impl Kafka {
    /// Reports on each of the shop's topics, or says why the brokers do not answer.
    /// It changes nothing.
    pub async fn examine(&self) -> Result<Vec<TopicReport>, Interrupted> {
        inquiry::bounded(try_join_all(self.topics.iter().map(|name| self.report(name)))).await
    }

    async fn report(&self, name: &str) -> Result<TopicReport, Interrupted> {
        let topic = name.to_owned();
        let counts = inquiry::ask(self, move |consumer| {
            with_partitions(consumer.client(), &topic, |partitions| {
                let least = |brokers: fn(&MetadataPartition) -> &[i32]| {
                    partitions.iter().map(|partition| brokers(partition).len()).min().unwrap_or(0)
                };
                (least(MetadataPartition::replicas), least(MetadataPartition::isr))
            })
        });
        let replication = match counts.await? {
            Some((replicas, in_sync)) => {
                Some(Replication { replicas, in_sync, min_in_sync: self.min_in_sync(name).await? })
            }
            None => None,
        };
        Ok(TopicReport { name: name.into(), replication })
    }

    async fn min_in_sync(&self, topic: &str) -> Result<Option<usize>, Interrupted> {
        let admin = ADMIN.config(&self.settings).create_with_context(Diagnostics::default());
        let admin: AdminClient<_> = admin.map_err(interrupted)?;
        let configuration = Configuration::of(&admin, ResourceSpecifier::Topic(topic)).await;
        close(admin);
        Ok(configuration?.number(MIN_IN_SYNC))
    }
}
