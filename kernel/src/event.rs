use std::any::Any;
use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use smol_str::SmolStr;
use uuid::Uuid;

use crate::{Aggregate, Payload, StreamName};

/// So that Kafka, with its default limits, takes every event.
pub const EVENT_BYTES_MAX: usize = 900 << 10;

/// The log keeps times to the microsecond.
pub type Timestamp = chrono::DateTime<chrono::Utc>;

/// A place in one store's log. Positions rise in commit order, and may have gaps.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(transparent)]
pub struct Position(pub u64);

impl Position {
    /// Before the first event.
    pub const START: Self = Self(0);
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// An event as its writer made it.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub id: Uuid,
    pub stream: StreamName,
    /// Counts from 1 in each stream, without holes.
    pub version: u64,
    pub kind: SmolStr,
    pub schema_version: u32,
    pub origin: Origin,
    pub data: Data,
}

/// Why an event happened, and who made it happen.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Origin {
    /// The correlation key, shared by every event of one saga.
    pub order_id: Option<SmolStr>,
    pub caused_by: Option<Uuid>,
    pub actor: SmolStr,
    pub traceparent: Option<SmolStr>,
}

/// An event in the log.
#[derive(Clone, Debug, PartialEq)]
pub struct Recorded {
    pub position: Position,
    pub recorded_at: Timestamp,
    pub commit: Uuid,
    /// Whether this is the last event of its commit.
    pub ends_commit: bool,
    pub event: Event,
}

/// Points at an event in a way that survives a move to another store, as a position does not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct EventRef {
    pub stream: StreamName,
    pub version: u64,
}

impl EventRef {
    pub fn new<A: Aggregate>(id: &str, version: u64) -> Self {
        Self { stream: StreamName::new(A::CATEGORY, id), version }
    }
}

/// An event that this release cannot understand. It is never skipped or guessed at.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot read {kind} at version {} of {}: {cause}", at.version, at.stream)]
pub struct Unreadable {
    pub at: EventRef,
    pub kind: SmolStr,
    pub cause: String,
}

/// An event's payload, of whichever type.
pub(crate) type Parsed = Arc<dyn Any + Send + Sync>;

/// An event's JSON, parsed at most once however many subscribers share it.
#[derive(Clone)]
pub struct Data {
    json: String,
    pub(crate) parsed: OnceLock<Parsed>,
    /// Set by the catalog when the JSON must not be interpreted.
    pub(crate) fault: Option<Box<str>>,
}

impl Data {
    pub fn new(json: String) -> Self {
        Self { json, parsed: OnceLock::new(), fault: None }
    }

    pub(crate) fn encode<P: Payload>(payload: P) -> Result<Self, serde_json::Error> {
        // serde writes `{"Kind":{…}}`, and the kind is stored apart.
        let mut json = serde_json::to_string(&payload)?;
        json.pop();
        json.drain(..payload.kind().len() + r#"{"":"#.len());
        let parsed: Parsed = Arc::new(payload);
        Ok(Self { json, parsed: parsed.into(), fault: None })
    }

    /// The text as it stands, for stores and backups. Others want [`Event::json`].
    pub fn as_str(&self) -> &str {
        &self.json
    }
}

impl PartialEq for Data {
    fn eq(&self, other: &Self) -> bool {
        self.json == other.json
    }
}

impl fmt::Debug for Data {
    /// Leaves the text out, because it may be personal.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes of JSON", self.json.len())
    }
}

impl Event {
    /// The payload, or `None` if the event belongs to another kind of stream.
    #[inline]
    pub fn read<A: Aggregate>(&self) -> Result<Option<&A::Event>, Unreadable> {
        // Every subscriber and view asks this of every event, and it is mostly of another kind.
        if self.stream.is_in(A::CATEGORY) { self.payload::<A>().map(Some) } else { Ok(None) }
    }

    fn payload<A: Aggregate>(&self) -> Result<&A::Event, Unreadable> {
        let parsed = match self.data.parsed.get() {
            Some(parsed) => parsed,
            None => {
                let tagged = [r#"{""#, &self.kind, r#"":"#, self.text()?, "}"].concat();
                let payload = serde_json::from_str::<A::Event>(&tagged)
                    .map_err(|error| self.unparsable(&error))?;
                self.data.parsed.get_or_init(|| Arc::new(payload))
            }
        };
        parsed
            .downcast_ref()
            .ok_or_else(|| self.unreadable("two types of event share its category"))
    }

    /// The data as checked JSON, to pass on without knowing its type.
    pub fn json(&self) -> Result<&RawValue, Unreadable> {
        serde_json::from_str(self.text()?).map_err(|error| self.unparsable(&error))
    }

    fn text(&self) -> Result<&str, Unreadable> {
        self.data.fault.as_ref().map_or(Ok(&self.data.json), |fault| Err(self.unreadable(fault)))
    }

    /// What orders this event among others: its order, or failing that its aggregate.
    pub fn key(&self) -> &str {
        self.origin.order_id.as_deref().unwrap_or(self.stream.id())
    }

    pub fn reference(&self) -> EventRef {
        EventRef { stream: self.stream.clone(), version: self.version }
    }

    pub fn unreadable(&self, cause: impl fmt::Display) -> Unreadable {
        Unreadable { at: self.reference(), kind: self.kind.clone(), cause: cause.to_string() }
    }

    fn unparsable(&self, error: &serde_json::Error) -> Unreadable {
        // serde quotes the offending value, which must not leave a private stream.
        if self.stream.is_private() {
            self.unreadable("it is damaged")
        } else {
            self.unreadable(error)
        }
    }
}

impl Deref for Recorded {
    type Target = Event;

    fn deref(&self) -> &Event {
        &self.event
    }
}

/// An event as the outside world sees it.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Event")]
pub struct Published<'a> {
    id: Uuid,
    r#type: &'a str,
    schema_version: u32,
    stream: &'a StreamName,
    version: u64,
    position: Position,
    commit: Uuid,
    recorded_at: Timestamp,
    order_id: Option<&'a str>,
    caused_by: Option<Uuid>,
    actor: &'a str,
    traceparent: Option<&'a str>,
    /// Its fields depend on `type`. `/asyncapi.json` has them.
    data: &'a RawValue,
}

impl Recorded {
    pub fn published(&self) -> Result<Published<'_>, Unreadable> {
        Ok(Published {
            id: self.id,
            r#type: &self.kind,
            schema_version: self.schema_version,
            stream: &self.stream,
            version: self.version,
            position: self.position,
            commit: self.commit,
            recorded_at: self.recorded_at,
            order_id: self.origin.order_id.as_deref(),
            caused_by: self.origin.caused_by,
            actor: &self.origin.actor,
            traceparent: self.origin.traceparent.as_deref(),
            data: self.json()?,
        })
    }
}
