//! Kafka between the log and the services. It knows nothing of orders.
//!
//! The [relay](Kafka::relay) follows the log and publishes each event. A subscription becomes a
//! [consumer group](Kafka::subscribe), whose members share the partitions. The log stays the source
//! of truth: a record only tells a member to handle an event, which the member reads from the log.
//! So whatever is added to a topic, or lost from it, changes no outcome.

mod client;
mod examine;
mod group;
mod inquiry;
mod newest;
mod record;
mod relay;
mod topics;

use std::sync::Arc;
use std::time::Duration;

use ciranda_kernel::Event;
use ciranda_runtime::dead_letter::NOTICE_CATEGORY;

pub use self::examine::{Replication, TopicReport};
pub use self::newest::{Evidence, Published};

/// Kafka allows a topic 249 characters, and a prefix is followed by a subscriber's name at most.
const PREFIX_CHARS_MAX: usize = 200;

/// Not `Debug`, because `options` may hold a password.
#[derive(Clone)]
pub struct Settings {
    /// `HOST:PORT`, with commas between.
    pub brokers: String,
    /// Starts the name of every topic and group.
    pub prefix: String,
    /// This and the next two shape the topics that the relay creates.
    pub partitions: u16,
    /// `None` leaves it to the brokers.
    pub replication: Option<u16>,
    /// `None` keeps records for ever.
    pub retention: Option<Duration>,
    /// librdkafka's own settings, for every client.
    pub options: Vec<(String, String)>,
    /// The streams of this category go to the stock topic, keyed by their id.
    pub stock_category: &'static str,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadSetting(String);

/// One shop's topics and groups. Nothing connects until a relay or a subscription is started.
#[derive(Clone)]
pub struct Kafka {
    settings: Arc<Settings>,
    topics: Arc<[String; 3]>,
    fetchers: Arc<group::Fetchers>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Topic {
    Orders,
    Stock,
    DeadLetters,
}

impl Kafka {
    pub fn new(settings: Settings) -> Result<Self, BadSetting> {
        let prefix = &settings.prefix;
        let is_legal = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        if !(1..=PREFIX_CHARS_MAX).contains(&prefix.len()) || !prefix.chars().all(is_legal) {
            return Err(BadSetting(format!(
                "a Kafka prefix is 1 to {PREFIX_CHARS_MAX} of A-Z a-z 0-9 . _ -, not {prefix:?}"
            )));
        }
        let topics = ["orders", "stock", "dead-letters"].map(|name| format!("{prefix}.{name}"));
        // If librdkafka initialised OpenSSL, OpenSSL would free itself as the process exits, and
        // crash the threads of a client that is still trying to reach a broker.
        openssl::init();
        client::check(&settings)?;
        Ok(Self {
            settings: Arc::new(settings),
            topics: Arc::new(topics),
            fetchers: Arc::default(),
        })
    }

    fn name(&self, topic: Topic) -> &str {
        &self.topics[topic as usize]
    }

    /// The topic and key under which an event is published, if it is.
    fn route<'a>(&self, event: &'a Event) -> Option<(Topic, &'a str)> {
        match event.stream.parts() {
            (NOTICE_CATEGORY, _) => Some((Topic::DeadLetters, event.key())),
            _ if !event.stream.is_public() => None,
            (category, id) if category == self.settings.stock_category => Some((Topic::Stock, id)),
            _ => Some((Topic::Orders, event.key())),
        }
    }
}

#[cfg(test)]
mod tests;
