//! What streams are called in KurrentDB, and how an event is written there.

use std::str::FromStr;

use chrono::SecondsFormat;
use ciranda_kernel::{Data, Event, Origin, Position, Recorded, StreamName};
use kurrentdb::RecordedEvent;
use serde_json::{Map, Value};
use uuid::Uuid;

use super::session::AppendRecord;
use crate::StoreError;
use crate::checksum::of_event;
use crate::store::ERASED;

/// The type of the events that repeat another, so that a filter by type finds each event once.
const COPY: &str = "ciranda.Copy";

pub(super) struct Layout {
    prefix: String,
    /// A copy of every event, at the revision that is its position less one.
    pub log: String,
    pub ledger: String,
}

impl Layout {
    pub fn new(prefix: &str) -> Self {
        let own = |name| format!("{prefix}_ciranda.{name}");
        Self { prefix: prefix.into(), log: own("log"), ledger: own("ledger") }
    }

    /// The stream that holds an aggregate's events, data and all.
    pub fn events(&self, stream: &StreamName) -> String {
        format!("{}{}", self.prefix, escape(stream))
    }

    /// The stream that holds an aggregate's envelopes for good. That is the same one, except for
    /// a private stream, which erasure truncates.
    pub fn envelopes(&self, stream: &StreamName) -> String {
        let apart = if stream.is_private() { "_ciranda." } else { "" };
        format!("{}{apart}{}", self.prefix, escape(stream))
    }
}

/// The server refuses a session in which two names differ only in case, as two SKUs may. So a
/// capital gets a `^` before it, and whatever else may have a case is percent-encoded.
fn escape(stream: &StreamName) -> String {
    let mut escaped = String::with_capacity(stream.as_str().len());
    for byte in stream.as_str().bytes() {
        match byte {
            b'A'..=b'Z' => escaped.extend(['^', char::from(byte)]),
            b'^' | b'%' | 0x80.. => escaped.push_str(&format!("%{byte:02X}")),
            _ => escaped.push(char::from(byte)),
        }
    }
    escaped
}

/// The event as KurrentDB's own tools expect it: its id, its type and its JSON.
pub(super) fn original(event: &Recorded) -> AppendRecord {
    record(event.id, &event.kind, event.data.as_str(), event)
}

/// The event again, for a stream that is never erased and so must hold nothing private.
pub(super) fn copy(event: &Recorded) -> AppendRecord {
    let data = if event.stream.is_private() { ERASED } else { event.data.as_str() };
    record(Uuid::new_v4(), COPY, data, event)
}

fn record(id: Uuid, kind: &str, data: &str, event: &Recorded) -> AppendRecord {
    let mut record = AppendRecord::json(id, kind, data.into());
    record.properties.extend(envelope(event, data).map(|(key, value)| (key.into(), value.into())));
    record
}

/// Every value is a string, because some official clients take no other kind.
fn envelope(event: &Recorded, data: &str) -> impl Iterator<Item = (&'static str, String)> {
    let origin = &event.origin;
    let envelope = [
        ("id", Some(event.id.to_string())),
        ("type", Some(event.kind.to_string())),
        ("schema_version", Some(event.schema_version.to_string())),
        ("stream", Some(event.stream.to_string())),
        ("version", Some(event.version.to_string())),
        ("position", Some(event.position.to_string())),
        ("commit", Some(event.commit.to_string())),
        ("ends_commit", Some(event.ends_commit.to_string())),
        ("recorded_at", Some(event.recorded_at.to_rfc3339_opts(SecondsFormat::Micros, true))),
        ("order_id", origin.order_id.as_deref().map(String::from)),
        ("caused_by", origin.caused_by.as_ref().map(Uuid::to_string)),
        ("actor", Some(origin.actor.to_string())),
        ("traceparent", origin.traceparent.as_deref().map(String::from)),
        ("envelope_checksum", Some(of_event::envelope(event).to_string())),
        ("data_checksum", Some(of_event::data(data).to_string())),
    ];
    envelope.into_iter().filter_map(|(key, value)| Some((key, value?)))
}

/// Decodes originals or copies, whose revisions must run from `from` without a gap.
pub(super) fn decode(
    stream: &str,
    from: u64,
    events: Vec<RecordedEvent>,
) -> Result<Vec<Recorded>, StoreError> {
    let decode = |(index, stored): (usize, RecordedEvent)| {
        let revision = from + index as u64;
        let fault = |fault| StoreError::Damaged(format!("event {revision} of {stream} {fault}"));
        if stored.revision != revision {
            return Err(fault("has been deleted from KurrentDB"));
        }
        recorded(&stored.custom_metadata, stored.data.into())
            .ok_or_else(|| fault("was not written by Ciranda"))?
    };
    events.into_iter().enumerate().map(decode).collect()
}

fn recorded(metadata: &[u8], data: Vec<u8>) -> Option<Result<Recorded, StoreError>> {
    fn get<T: FromStr>(envelope: &Map<String, Value>, key: &str) -> Option<T> {
        envelope.get(key)?.as_str()?.parse().ok()
    }
    let envelope = &serde_json::from_slice(metadata).ok()?;
    let event = Recorded {
        position: Position(get(envelope, "position")?),
        recorded_at: get(envelope, "recorded_at")?,
        commit: get(envelope, "commit")?,
        ends_commit: get(envelope, "ends_commit")?,
        event: Event {
            id: get(envelope, "id")?,
            stream: get::<String>(envelope, "stream")?.as_str().into(),
            version: get(envelope, "version")?,
            kind: get(envelope, "type")?,
            schema_version: get(envelope, "schema_version")?,
            origin: Origin {
                order_id: get(envelope, "order_id"),
                caused_by: get(envelope, "caused_by"),
                actor: get(envelope, "actor")?,
                traceparent: get(envelope, "traceparent"),
            },
            data: Data::new(String::from_utf8(data).ok()?),
        },
    };
    Some(of_event::verify(
        event,
        (get(envelope, "envelope_checksum"), get(envelope, "data_checksum")),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_event_is_damage_unless_it_is_from_before_there_were_checksums() {
        let (position, recorded_at, commit) = (Position(7), Default::default(), Uuid::new_v4());
        let event = crate::conformance::event("s-1", 1);
        let event = Recorded { position, recorded_at, commit, ends_commit: true, event };
        let envelope: Map<_, _> = envelope(&event, event.data.as_str())
            .map(|(key, value)| (key.into(), value.into()))
            .collect();
        let read = |envelope: &Map<_, _>, data: &str| {
            recorded(&serde_json::to_vec(envelope).unwrap(), data.into()).unwrap()
        };
        assert_eq!(read(&envelope, event.data.as_str()), Ok(event.clone()));
        assert!(matches!(read(&envelope, "[]"), Err(StoreError::Damaged(_))));

        let mut changed = envelope;
        changed["position"] = "8".into();
        assert!(matches!(read(&changed, event.data.as_str()), Err(StoreError::Damaged(_))));
        changed.retain(|key, _| !key.ends_with("checksum"));
        assert!(read(&changed, event.data.as_str()).is_ok());
    }
}
