//! Setting up librdkafka's clients, and keeping their blocking calls off the async threads.

use std::sync::Arc;
use std::time::Duration;

use ciranda_runtime::Interrupted;
use parking_lot::Mutex;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::BaseConsumer;
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::producer::BaseProducer;
use rdkafka::{ClientConfig, ClientContext};
use tokio::sync::oneshot;

use crate::{BadSetting, Settings};

/// How long a request to the brokers may take.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);

type Options = &'static [(&'static str, &'static str)];

/// A kind of client: the options that a shop may override, and those that the guarantees need.
pub struct Role {
    defaults: Options,
    fixed: Options,
}

const EVERY_CLIENT: Role = Role {
    defaults: &[
        ("client.id", "ciranda"),
        ("socket.nagle.disable", "true"),
        ("reconnect.backoff.max.ms", "1000"),
        ("topic.metadata.refresh.interval.ms", "10000"),
    ],
    // Auto-created topics would have one partition, and keep their records for only a week.
    fixed: &[("allow.auto.create.topics", "false")],
};

pub const ADMIN: Role = Role { defaults: &[], fixed: &[] };

/// For the topic that the services read. Each step of an order waits `linger.ms`, but with less the
/// brokers get too many small requests.
pub const PRODUCER: Role = Role {
    defaults: &[("linger.ms", "2"), ("message.timeout.ms", "0")],
    fixed: &[
        ("acks", "all"),
        ("enable.idempotence", "true"),
        // Stops at a record that the broker refuses, so that no later one overtakes it.
        ("enable.gapless.guarantee", "true"),
        ("partitioner", "murmur2_random"),
    ],
};

/// For the topics that no order waits for.
pub const UNHURRIED_PRODUCER: Role =
    Role { defaults: &[("linger.ms", "40"), ("message.timeout.ms", "0")], ..PRODUCER };

pub const CONSUMER: Role = Role {
    defaults: &[
        // The broker answers as soon as it has a record, so this delays only a new assignment.
        ("fetch.wait.max.ms", "200"),
        ("fetch.queue.backoff.ms", "10"),
        ("fetch.error.backoff.ms", "100"),
        ("queued.max.messages.kbytes", "4096"),
        ("session.timeout.ms", "8000"),
        ("heartbeat.interval.ms", "500"),
        ("auto.commit.interval.ms", "1000"),
        ("auto.offset.reset", "earliest"),
    ],
    fixed: &[
        ("enable.auto.offset.store", "false"),
        // Members hand over all their partitions at once.
        ("group.protocol", "classic"),
        ("partition.assignment.strategy", "range"),
    ],
};

const ROLES: [Role; 3] = [EVERY_CLIENT, PRODUCER, CONSUMER];

/// Options that a shop may not set at all.
const RESERVED: [&str; 3] = ["bootstrap.servers", "group.id", "transactional.id"];

/// librdkafka's other name for each option above that has one.
const ALIASES: [(&str, &str); 4] = [
    ("metadata.broker.list", "bootstrap.servers"),
    ("request.required.acks", "acks"),
    ("queue.buffering.max.ms", "linger.ms"),
    ("delivery.timeout.ms", "message.timeout.ms"),
];

/// Maps an option's alias, or its form with `topic.` in front, to the name used here. librdkafka
/// gets options in no fixed order, so one that was set under two names could take either value.
fn own_name(key: &str) -> &str {
    let bare = key.strip_prefix("topic.").unwrap_or(key);
    let name = ALIASES.iter().find(|(alias, _)| *alias == bare).map_or(bare, |(_, name)| name);
    let mut own = ROLES.iter().flat_map(|role| role.defaults.iter().chain(role.fixed));
    if RESERVED.contains(&name) || own.any(|(own, _)| *own == name) { name } else { key }
}

impl Role {
    pub fn config(&self, settings: &Settings) -> ClientConfig {
        let mut config = self.unconnected(settings);
        config.set("bootstrap.servers", &settings.brokers);
        config
    }

    fn unconnected(&self, settings: &Settings) -> ClientConfig {
        let chosen = settings.options.iter().map(|(key, value)| (own_name(key), value.as_str()));
        let defaults = EVERY_CLIENT.defaults.iter().chain(self.defaults).copied();
        let fixed = EVERY_CLIENT.fixed.iter().chain(self.fixed).copied();
        let mut config = ClientConfig::new();
        for (key, value) in defaults.chain(chosen).chain(fixed) {
            config.set(key, value);
        }
        config.set_log_level(RDKafkaLogLevel::Debug);
        config
    }
}

/// Reports a wrong setting on starting. Later it would look like an outage.
pub fn check(settings: &Settings) -> Result<(), BadSetting> {
    for broker in settings.brokers.split(',').map(str::trim) {
        let address = broker.rsplit_once(':');
        if !address.is_some_and(|(host, port)| !host.is_empty() && port.parse::<u16>().is_ok()) {
            return Err(BadSetting(format!("a Kafka broker is HOST:PORT, not {broker:?}")));
        }
    }
    for (key, value) in &settings.options {
        let (name, mut fixed) = (own_name(key), ROLES.iter().flat_map(|role| role.fixed));
        if RESERVED.contains(&name) || fixed.any(|fixed| fixed.0 == name && fixed.1 != value) {
            return Err(BadSetting(format!("the Kafka option {key} is Ciranda's own to set")));
        }
    }
    match try_clients(settings) {
        Ok(()) => {}
        // The error's own text would show the value, which may be a password.
        Err(KafkaError::ClientConfig(_, cause, key, _)) => {
            return Err(BadSetting(format!("the Kafka option {key} is wrong: {cause}")));
        }
        Err(error) => return Err(BadSetting(format!("the Kafka options cannot be used: {error}"))),
    }
    // librdkafka allows this, and the brokers would then evict each member again and again.
    let consumer = CONSUMER.unconnected(settings);
    let millis = |name| consumer.get(name)?.parse::<u64>().ok();
    let times = millis("heartbeat.interval.ms").zip(millis("session.timeout.ms"));
    if let Some((_, session)) = times.filter(|(heartbeat, session)| heartbeat >= session) {
        return Err(BadSetting(format!(
            "the Kafka option heartbeat.interval.ms must be below session.timeout.ms, which is {session}"
        )));
    }
    Ok(())
}

/// Each kind of client checks only the options that it uses.
fn try_clients(settings: &Settings) -> KafkaResult<()> {
    let quiet =
        |role: Role| role.unconnected(settings).set_log_level(RDKafkaLogLevel::Error).clone();
    quiet(PRODUCER).create::<BaseProducer>()?;
    quiet(UNHURRIED_PRODUCER).create::<BaseProducer>()?;
    quiet(CONSUMER).create::<BaseConsumer>()?;
    Ok(())
}

/// Logs a client's messages and keeps its last error. librdkafka reconnects by itself, so that
/// error serves only to explain a wait.
#[derive(Clone, Default)]
pub struct Diagnostics(Arc<Mutex<Option<String>>>);

impl Diagnostics {
    pub fn explain(&self, wait: &str) -> String {
        self.0.lock().as_ref().map_or_else(|| wait.into(), |cause| format!("{wait}: {cause}"))
    }
}

impl ClientContext for Diagnostics {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        match (level, facility) {
            // Routine: warnings of options meant for other clients, and of failed connections.
            (_, "CONFWARN" | "FAIL")
            | (RDKafkaLogLevel::Notice | RDKafkaLogLevel::Info | RDKafkaLogLevel::Debug, _) => {
                tracing::debug!(facility, "{message}");
            }
            _ => tracing::warn!(facility, "{message}"),
        }
    }

    fn error(&self, error: KafkaError, reason: &str) {
        tracing::debug!(%error, reason, "Kafka");
        // `AllBrokersDown` follows each failed connection, and would replace its better message.
        if error.rdkafka_error_code() != Some(rdkafka::types::RDKafkaErrorCode::AllBrokersDown) {
            *self.0.lock() = Some(reason.into());
        }
    }
}

pub fn interrupted(error: impl std::fmt::Display) -> Interrupted {
    Interrupted(format!("Kafka: {error}"))
}

/// Closes a client without waiting, since closing blocks.
pub fn close(client: impl Send + 'static) {
    drop(off_thread(move || drop(client)));
}

/// Starts a blocking call at once. Unlike tokio's blocking pool, its thread does not keep a
/// stopping process waiting for a broker that is down.
pub fn off_thread<T: Send + 'static>(
    call: impl FnOnce() -> T + Send + 'static,
) -> impl Future<Output = Result<T, Interrupted>> {
    let (reply, answer) = oneshot::channel();
    let started = std::thread::Builder::new().spawn(move || drop(reply.send(call())));
    async move {
        started.map_err(interrupted)?;
        answer.await.map_err(interrupted)
    }
}
