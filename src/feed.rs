//! Where the services get their events: straight from the log, or through Kafka.

use std::time::Duration;

use anyhow::{Result, ensure};
use ciranda_log::Reader;
use ciranda_runtime::progress::RELAY;
use ciranda_runtime::{Runtime, Subscription};
use clap::{Args, value_parser};

use crate::loss_evidence::LossEvidence;
use crate::settings::{Settings, duration};

#[derive(Args)]
#[command(next_help_heading = "Kafka")]
pub struct KafkaSettings {
    /// Publish the log to these brokers, and feed the services from there
    #[arg(long, env = "CIRANDA_KAFKA", value_delimiter = ',', value_name = "HOST:PORT,…")]
    kafka: Vec<String>,

    /// Starts the name of every topic and consumer group
    #[arg(long, env = "CIRANDA_KAFKA_PREFIX", default_value = "ciranda", value_name = "NAME")]
    kafka_prefix: String,

    /// The partitions of a new topic: the most replicas that one service can use
    #[arg(long, env = "CIRANDA_KAFKA_PARTITIONS", default_value_t = 3, value_name = "N", value_parser = value_parser!(u16).range(1..=1_000))]
    kafka_partitions: u16,

    /// How many brokers hold each partition of a new topic [default: the brokers' own]
    #[arg(long, env = "CIRANDA_KAFKA_REPLICATION", value_name = "N", value_parser = value_parser!(u16).range(1..=1_000))]
    kafka_replication: Option<u16>,

    /// How long a new topic keeps its records [default: for ever]
    #[arg(long, env = "CIRANDA_KAFKA_RETENTION", value_name = "TIME", value_parser = duration)]
    kafka_retention: Option<Duration>,

    /// A librdkafka setting, such as security.protocol=ssl. Repeat it, or give one a line
    #[arg(
        long,
        env = "CIRANDA_KAFKA_OPTION",
        hide_env_values = true,
        value_delimiter = '\n',
        value_name = "KEY=VALUE"
    )]
    kafka_option: Vec<String>,
}

pub enum Feed {
    Direct,
    #[cfg(feature = "kafka")]
    Kafka(ciranda_kafka::Kafka),
}

impl Feed {
    pub fn choose(settings: &Settings) -> Result<Self> {
        if settings.kafka.kafka.iter().any(|broker| !broker.is_empty()) {
            return settings.kafka.open();
        }
        ensure!(!settings.names(RELAY), "the `relay` role needs --kafka");
        Ok(Self::Direct)
    }

    /// Adds what the brokers' records show.
    #[cfg_attr(not(feature = "kafka"), expect(unused_variables))]
    pub async fn add_loss_evidence(
        &self,
        reader: &Reader,
        loss_evidence: &mut LossEvidence,
    ) -> Result<()> {
        #[cfg(feature = "kafka")]
        if let Self::Kafka(kafka) = self {
            let evidence = kafka.witness(reader).await?;
            loss_evidence
                .foreign
                .extend(evidence.foreign_finding().map(|it| (it, evidence.foreign)));
            loss_evidence.losses.extend(evidence.losses);
        }
        Ok(())
    }

    pub async fn start(
        &self,
        runtime: &Runtime,
        subscriptions: Vec<Subscription>,
        runs_relay: bool,
    ) -> Result<()> {
        for subscription in &subscriptions {
            runtime.enrol(subscription).await?;
        }
        match self {
            Self::Direct => {
                // The shop may have been on Kafka, and must not wait for a relay any more.
                if runs_relay || !subscriptions.is_empty() {
                    runtime.retire(RELAY).await?;
                }
                subscriptions.into_iter().for_each(|subscription| runtime.subscribe(subscription));
            }
            #[cfg(feature = "kafka")]
            Self::Kafka(kafka) => {
                if runs_relay {
                    kafka.relay(runtime);
                }
                subscriptions.into_iter().for_each(|each| kafka.subscribe(runtime, each));
            }
        }
        Ok(())
    }
}

impl KafkaSettings {
    pub fn prefix(&self) -> &str {
        &self.kafka_prefix
    }

    #[cfg(feature = "kafka")]
    fn open(&self) -> Result<Feed> {
        use anyhow::Context;
        use ciranda_domain::events::stock::Stock;
        use ciranda_kernel::Aggregate;

        // Checked here and not by clap, whose report would show a password.
        let lines = self.kafka_option.iter().map(|line| line.trim()).filter(|l| !l.is_empty());
        let options = lines.map(|line| {
            let (key, value) = line.split_once('=').context("write --kafka-option as KEY=VALUE")?;
            Ok((key.trim().into(), value.trim().into()))
        });
        Ok(Feed::Kafka(ciranda_kafka::Kafka::new(ciranda_kafka::Settings {
            brokers: self.kafka.join(","),
            prefix: self.kafka_prefix.clone(),
            partitions: self.kafka_partitions,
            replication: self.kafka_replication,
            retention: self.kafka_retention,
            options: options.collect::<Result<_>>()?,
            stock_category: Stock::CATEGORY,
        })?))
    }

    #[cfg(not(feature = "kafka"))]
    fn open(&self) -> Result<Feed> {
        anyhow::bail!("--kafka needs a build with the kafka feature")
    }
}
