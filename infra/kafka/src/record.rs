//! An event as a Kafka record: a CloudEvent in binary mode, whose value is the event's data.

use std::panic::{AssertUnwindSafe, catch_unwind};

use chrono::SecondsFormat;
use ciranda_kernel::{EventRef, Position, Recorded, StreamName};
use rdkafka::Message;
use rdkafka::message::{Header, Headers, OwnedHeaders};
use uuid::Uuid;

/// Longer than any stream's name. It bounds an untrusted header before that is used in a query.
const SUBJECT_BYTES_MAX: usize = 1_024;

pub fn headers(event: &Recorded, key: &str, log: Uuid) -> OwnedHeaders {
    let origin = &event.origin;
    let time = event.recorded_at.to_rfc3339_opts(SecondsFormat::Micros, true);
    let caused_by = origin.caused_by.map(|id| id.to_string());
    let attributes: [(&str, Option<&str>); 17] = [
        ("content-type", Some("application/json")),
        ("ce_specversion", Some("1.0")),
        ("ce_id", Some(&event.id.to_string())),
        ("ce_source", Some("/ciranda")),
        ("ce_type", Some(&event.kind)),
        ("ce_subject", Some(event.stream.as_str())),
        ("ce_time", Some(&time)),
        ("ce_version", Some(&event.version.to_string())),
        ("ce_schemaversion", Some(&event.schema_version.to_string())),
        ("ce_seal", Some(&seal(log, event.id, &event.reference(), event.position))),
        ("ce_position", Some(&event.position.to_string())),
        ("ce_commit", Some(&event.commit.to_string())),
        ("ce_partitionkey", Some(key)),
        ("ce_actor", Some(&origin.actor)),
        ("ce_orderid", origin.order_id.as_deref()),
        ("ce_causedby", caused_by.as_deref()),
        ("ce_traceparent", origin.traceparent.as_deref()),
    ];
    let present = attributes.iter().filter(|(_, value)| value.is_some());
    present.fold(OwnedHeaders::new_with_capacity(attributes.len()), |headers, &(key, value)| {
        headers.insert(Header { key, value })
    })
}

/// A hash that proves a record came from this log. Its key is the log's id, never published.
pub fn seal(log: Uuid, id: Uuid, at: &EventRef, position: Position) -> String {
    let sealed = format!("{id} {position} {} {}", at.version, at.stream);
    let key = blake3::derive_key("ciranda seal of a Kafka record", log.as_bytes());
    blake3::keyed_hash(&key, sealed.as_bytes()).to_hex()[..32].into()
}

/// The partition that Kafka's Java producer picks for a key.
pub fn partition_of(key: &str, partitions: usize) -> usize {
    (murmur2::murmur2(key.as_bytes(), murmur2::KAFKA_SEED) & 0x7fff_ffff) as usize % partitions
}

/// Which event a record says it is. Anyone may have written it.
pub struct Claim<'a> {
    pub at: EventRef,
    /// Only a hint, since a restored log has other positions.
    pub position: Position,
    /// Absent from the records of earlier releases.
    pub seal: Option<&'a str>,
    pub id: Uuid,
    kind: &'a str,
    schema_version: u32,
    key: &'a [u8],
    data: &'a [u8],
}

impl<'a> Claim<'a> {
    /// `None` if the record is not even shaped like one of the relay's.
    pub fn of(record: &'a impl Message) -> Option<Self> {
        // rdkafka panics at a header whose name is not UTF-8.
        let list = AssertUnwindSafe(|| Some(record.headers()?.iter().collect::<Vec<_>>()));
        let headers = catch_unwind(list).ok()??;
        let text = |name: &str| str::from_utf8(headers.iter().find(|h| h.key == name)?.value?).ok();
        let subject = text("ce_subject").filter(|name| {
            name.len() <= SUBJECT_BYTES_MAX && name.starts_with(char::is_alphanumeric)
        });
        let stream = subject.map(StreamName::from).filter(StreamName::is_public)?;
        let version = text("ce_version")?.parse::<i64>().ok()?.try_into().ok()?;
        Some(Self {
            at: EventRef { stream, version },
            position: Position(text("ce_position")?.parse().ok()?),
            seal: text("ce_seal"),
            id: text("ce_id")?.parse().ok()?,
            kind: text("ce_type")?,
            schema_version: text("ce_schemaversion")?.parse().ok()?,
            key: record.key()?,
            data: record.payload()?,
        })
    }

    pub fn is(&self, event: &Recorded) -> bool {
        // The data differs if the relay's release and this one upcast it to different forms.
        let same_data = self.schema_version != event.schema_version
            || self.data == event.data.as_str().as_bytes();
        (self.id, self.kind, self.key) == (event.id, &event.kind, event.key().as_bytes())
            && (&self.at.stream, self.at.version) == (&event.stream, event.version)
            && same_data
    }
}
