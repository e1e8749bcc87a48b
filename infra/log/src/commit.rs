use ciranda_kernel::{Data, Event, Position, Recorded, StreamName, Timestamp};
use foldhash::{HashSet, HashSetExt};
use serde::Serialize;
use uuid::Uuid;

use crate::store::ERASED;

/// One service's local transaction: all of it is stored, or none. A commit without events stores
/// neither its id nor its time, so it may leave them at their defaults.
#[derive(Clone, Debug, Default)]
pub struct Commit {
    pub id: Uuid,
    /// The writer's clock. Rule 3 of [`crate::Store`] says what is recorded.
    pub at: Timestamp,
    /// Each stream's versions are consecutive, and must continue from its stored version.
    pub events: Vec<Event>,
    /// Streams that the commit depends on and does not append to, with the versions that they must
    /// still be at.
    pub unchanged: Vec<(StreamName, u64)>,
    /// An event that the log must still hold. The [`crate::Writer`] names the newest that its
    /// process has seen, so that nothing is written to a log which has lost events since.
    pub follows: Option<Landmark>,
    /// At most one for each key.
    pub puts: Vec<Put>,
    /// Private streams whose earlier events keep their envelopes, and get `{}` as their data.
    pub erasures: Vec<StreamName>,
    pub fence: Option<Fence>,
}

/// Writes or deletes a record.
#[derive(Clone, Debug)]
pub struct Put {
    pub key: String,
    /// `None` deletes.
    pub value: Option<String>,
    /// The version that the record must be at (0 if absent), or `None` for any.
    pub expected: Option<u64>,
}

/// Lets a commit through only while a lease's record is still at the version that its holder wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fence {
    pub key: String,
    pub version: u64,
}

/// An event's position and id. A log that holds that event also holds all that came before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Landmark {
    pub position: Position,
    pub id: Uuid,
}

impl Landmark {
    pub fn of(event: &Recorded) -> Self {
        Self { position: event.position, id: event.id }
    }
}

/// Why a store left one commit out.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    #[error("{stream} is at version {actual}, not {expected}")]
    Conflict { stream: StreamName, expected: u64, actual: u64 },
    #[error("the record {key} has changed")]
    RecordChanged { key: String },
    #[error("another process has taken the lease")]
    Fenced,
    #[error("the log no longer holds an event that this process has seen")]
    LandmarkMissing,
}

impl Commit {
    pub fn new(id: Uuid, at: Timestamp) -> Self {
        Self { id, at, ..Self::default() }
    }

    /// The commits that these events came in, with their ids and times.
    pub(crate) fn regroup(page: Vec<Recorded>) -> Vec<Self> {
        let (mut commits, mut events) = (Vec::new(), Vec::new());
        for Recorded { commit, recorded_at, ends_commit, event, .. } in page {
            events.push(event);
            if ends_commit {
                let events = std::mem::take(&mut events);
                commits.push(Self { events, ..Self::new(commit, recorded_at) });
            }
        }
        commits
    }

    /// Erases a private stream: what the store holds of it, and what this commit holds so far.
    pub fn erase(&mut self, stream: StreamName) {
        for event in self.events.iter_mut().filter(|event| event.stream == stream) {
            event.data = Data::new(ERASED.into());
        }
        self.erasures.push(stream);
    }

    pub fn is_empty(&self) -> bool {
        self.events.is_empty() && self.puts.is_empty() && self.erasures.is_empty()
    }

    /// Each stream that is appended to or depended on, with the version that it must be at.
    pub fn expectations(&self) -> impl Iterator<Item = (&StreamName, u64)> {
        let mut seen = HashSet::with_capacity(self.events.len());
        let firsts = self.events.iter().filter(move |event| seen.insert(&event.stream));
        let written = firsts.map(|event| (&event.stream, event.version.saturating_sub(1)));
        written.chain(self.unchanged.iter().map(|(stream, version)| (stream, *version)))
    }

    /// Whether a store may take this commit, given ways to look up what it holds. The outer error
    /// is a look-up's own.
    pub(crate) fn check<E>(
        &self,
        holds: impl FnOnce(Landmark) -> Result<bool, E>,
        mut stream_version: impl FnMut(&StreamName) -> Result<u64, E>,
        mut record_version: impl FnMut(&str) -> Result<u64, E>,
    ) -> Result<Result<(), Rejection>, E> {
        if !self.follows.map_or(Ok(true), holds)? {
            return Ok(Err(Rejection::LandmarkMissing));
        }
        if let Some(fence) = &self.fence
            && record_version(&fence.key)? != fence.version
        {
            return Ok(Err(Rejection::Fenced));
        }
        for (stream, expected) in self.expectations() {
            let actual = stream_version(stream)?;
            if actual != expected {
                return Ok(Err(Rejection::Conflict { stream: stream.clone(), expected, actual }));
            }
        }
        for put in &self.puts {
            if let Some(expected) = put.expected
                && record_version(&put.key)? != expected
            {
                return Ok(Err(Rejection::RecordChanged { key: put.key.clone() }));
            }
        }
        Ok(Ok(()))
    }
}

impl Put {
    /// # Panics
    /// If the value's type cannot be written as JSON, which is a bug in that type.
    pub fn json(key: impl Into<String>, value: &impl Serialize) -> Self {
        let value = serde_json::to_string(value).expect("records serialise as JSON");
        Self { key: key.into(), value: Some(value), expected: None }
    }

    pub fn delete(key: impl Into<String>) -> Self {
        Self { key: key.into(), value: None, expected: None }
    }

    #[must_use]
    pub fn expecting(self, version: u64) -> Self {
        Self { expected: Some(version), ..self }
    }
}
