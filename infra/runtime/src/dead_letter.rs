//! A dead letter is an event that one subscriber could not handle, with the same order's later
//! events queued behind it. It is a record in the log's store, as is a request to retry it.

use ciranda_kernel::{Event, EventRef, SmolStr, Timestamp};
use ciranda_log::{Reader, Record, StoreError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::retry::{POLLS, RETRIES, Retry};

/// Starts the keys of dead letters, and of requests about them. The letter's id follows.
pub const LETTERS: &str = "dead-letter/";
pub const REQUESTS: &str = "dead-letter-request/";
/// Starts the key of a record that stands for one state of a letter. The letter's id, a slash and a
/// UUID follow, so unlike the letter's own key and version it never comes again.
pub const REVISIONS: &str = "letter-revision/";
/// A letter is stored under one of these at a time.
pub(crate) const KEY_PREFIXES: [&str; 3] = [RETRIES, POLLS, LETTERS];

/// The internal streams that announce each failure in the log, for the relay to publish.
/// Each holds one `DeadLettered` event whose data is a [`Summary`].
pub const NOTICE_CATEGORY: &str = "_deadletter";

/// A subscriber with this many stops taking events until some are dealt with.
pub const PER_SUBSCRIBER_MAX: usize = 10_000;
pub const COUNTED_MAX: usize = 2 * PER_SUBSCRIBER_MAX;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeadLetter {
    pub service: String,
    /// The ordering key of its events: an order's id, a SKU, or a poison record's location.
    pub key: SmolStr,
    pub order_id: Option<SmolStr>,
    /// The first is the one that failed. Empty for a record that is not an event of the log.
    pub events: Vec<Parked>,
    pub error: String,
    pub attempts: u32,
    pub failed_at: Timestamp,
    /// Whether it may be discarded, as a mail may, without leaving the shop's state wrong.
    pub discardable: bool,
    /// Present while the first event is to be tried again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry: Option<Retry>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Parked {
    pub id: Uuid,
    #[serde(rename = "type")]
    pub kind: SmolStr,
    #[serde(flatten)]
    pub at: EventRef,
}

/// A dead letter as the outside world sees it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "DeadLetter")]
pub struct Summary {
    pub id: String,
    pub service: String,
    pub order_id: Option<SmolStr>,
    pub event: Option<Parked>,
    pub error: String,
    pub attempts: u32,
    /// How many later events wait behind it.
    pub waiting: usize,
    pub failed_at: Timestamp,
    pub discardable: bool,
    /// Whether it is being tried again.
    // Kafka's records from the first release lack these two, so the schema must not require them.
    #[serde(default)]
    #[schemars(skip_serializing_if = "std::ops::Not::not")]
    pub retrying: bool,
    /// The earliest time of its next attempt, if one is planned.
    #[schemars(skip_serializing_if = "Option::is_none")]
    pub retry_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Retry,
    Discard,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Request {
    pub key: SmolStr,
    pub action: Action,
    /// The event that was first in line when this was asked. It applies to no other.
    pub event: Option<Uuid>,
}

impl Action {
    /// Each action has its own key, so that a request to retry everything cannot replace a discard.
    pub fn request_key(self, id: &str) -> String {
        match self {
            Self::Retry => format!("{REQUESTS}{id}"),
            Self::Discard => format!("{REQUESTS}{id}/discard"),
        }
    }
}

/// A dead letter's id. It is stable for a service and key, safe in a URL, and sorts by service.
pub(crate) fn id(service: &str, key: &str) -> String {
    format!("{service}.{}", &blake3::hash(key.as_bytes()).to_hex()[..20])
}

impl Parked {
    pub(crate) fn of(event: &Event) -> Self {
        Self { id: event.id, kind: event.kind.clone(), at: event.reference() }
    }
}

impl DeadLetter {
    pub fn id(&self) -> String {
        id(&self.service, &self.key)
    }

    pub fn summary(&self) -> Summary {
        Summary {
            id: self.id(),
            service: self.service.clone(),
            order_id: self.order_id.clone(),
            event: self.events.first().cloned(),
            error: self.error.clone(),
            attempts: self.attempts,
            waiting: self.events.len().saturating_sub(1),
            failed_at: self.failed_at,
            discardable: self.discardable,
            retrying: self.retry.is_some(),
            retry_at: self.retry.map(|retry| retry.due),
        }
    }

    pub fn first_event(&self) -> Option<Uuid> {
        self.events.first().map(|event| event.id)
    }
}

/// The dead letter with this id, or else the events that wait under it to be tried again.
pub async fn find(reader: &Reader, id: &str) -> Result<Option<DeadLetter>, StoreError> {
    record(reader, id).await?.map(|record| record.parse()).transpose()
}

pub(crate) async fn record(reader: &Reader, id: &str) -> Result<Option<Record>, StoreError> {
    for key_prefix in KEY_PREFIXES {
        if let Some(record) = reader.record(&format!("{key_prefix}{id}")).await? {
            return Ok(Some(record));
        }
    }
    Ok(None)
}

/// Up to `limit` records under [`LETTERS`] or [`RETRIES`], of one service or of all, in order of id
/// after the id `after`.
pub async fn list(
    reader: &Reader,
    key_prefix: &str,
    service: Option<&str>,
    after: Option<&str>,
    limit: usize,
) -> Result<Vec<DeadLetter>, StoreError> {
    let after = after.map(|id| format!("{key_prefix}{id}"));
    let records = reader.records(&prefix(key_prefix, service), after.as_deref(), limit).await?;
    records.iter().map(|record| record.parse()).collect()
}

/// Visits every record under a key prefix, a page at a time.
pub async fn for_each(
    reader: &Reader,
    key_prefix: &str,
    service: Option<&str>,
    visit: impl FnMut(DeadLetter),
) -> Result<(), StoreError> {
    reader.for_each_value(&prefix(key_prefix, service), visit).await
}

/// How many records a service has under a key prefix. Counting stops at [`COUNTED_MAX`].
pub async fn count(reader: &Reader, key_prefix: &str, service: &str) -> Result<usize, StoreError> {
    Ok(reader.records(&prefix(key_prefix, Some(service)), None, COUNTED_MAX).await?.len())
}

pub(crate) fn prefix(key_prefix: &str, service: Option<&str>) -> String {
    service.map_or_else(|| key_prefix.into(), |service| format!("{key_prefix}{service}."))
}
