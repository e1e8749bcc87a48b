//! A *block* is a run of consecutive events, stored as one row. What they share is stored once:
//! their commits, their origins, and every name.
//!
//! The row has the events' JSON end to end, and their [`Envelopes`] in postcard's wire format.
//! Each event's JSON has a CRC-32 in its envelope, and the row has one over the envelopes and their
//! place in the log. So damage to one event's data leaves the others readable.
//!
//! These types are the stored format, so their fields must never be changed or reordered.

use std::ops::Range;

use ciranda_kernel::{Data, Event, Origin, Position, Recorded, SmolStr, StreamName, Timestamp};
use ciranda_sqlite::damage;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use rusqlite::Result;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::checksum::mismatch;
use crate::store::ERASED;

/// A block ends once it is about this large. SQLite then fills two pages with it and keeps a short
/// rest with other rows, so little space is lost, and reading one event stays cheap.
const BLOCK_BYTES: usize = 8_700;
/// About what each takes when encoded.
const COMMIT_BYTES: usize = 27;
const ORIGIN_BYTES: usize = 20;
const ENVELOPE_BYTES: usize = 29;

#[derive(Clone, Serialize, Deserialize)]
struct Envelopes<'a> {
    #[serde(borrow)]
    names: Vec<&'a str>,
    commits: Vec<CommitHeader>,
    origins: Vec<SharedOrigin>,
    events: Vec<Envelope>,
}

/// An index into [`Envelopes::names`].
type Name = usize;

#[derive(Clone, Serialize, Deserialize)]
struct CommitHeader {
    id: Uuid,
    recorded_at_micros: i64,
    /// One past the index of its last event in this block.
    events_end: usize,
    /// If not, it goes on in the next block.
    ends_here: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct SharedOrigin {
    order_id: Option<Name>,
    caused_by: Option<Uuid>,
    actor: Name,
    traceparent: Option<Name>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Envelope {
    id: Uuid,
    category: Name,
    stream_id: Name,
    version: u64,
    kind: Name,
    schema_version: u32,
    /// An index into [`Envelopes::origins`].
    origin: usize,
    data_bytes: usize,
    /// Of a fixed size, so that an erasure leaves the row's size as it was.
    #[serde(with = "postcard::fixint::le")]
    data_checksum: u32,
}

/// A block's columns.
pub struct Row {
    pub last_position: u64,
    pub checksum: [u8; 4],
    pub envelopes: Vec<u8>,
    pub data: Vec<u8>,
}

/// An event with its place in the log, as a [`Recorded`] has it, but borrowed.
pub struct Placed<'a> {
    pub position: Position,
    pub commit: Uuid,
    pub recorded_at: Timestamp,
    pub ends_commit: bool,
    pub event: &'a Event,
}

impl<'a> From<&'a Recorded> for Placed<'a> {
    fn from(recorded: &'a Recorded) -> Self {
        let Recorded { position, recorded_at, commit, ends_commit, ref event } = *recorded;
        Self { position, commit, recorded_at, ends_commit, event }
    }
}

impl Row {
    /// Takes events, which must be at consecutive positions, until a block is full.
    pub fn fill<'a>(events: &mut impl Iterator<Item = Placed<'a>>) -> Result<Option<Self>> {
        let mut builder = Builder::default();
        while builder.bytes < BLOCK_BYTES
            && let Some(event) = events.next()
        {
            builder.push(event);
        }
        let Builder { names, commits, origins, events, data, last_position, .. } = builder;
        let envelopes = Envelopes { names: names.into_iter().collect(), commits, origins, events };
        last_position.map(|last| Self::new(last.0, &envelopes, data)).transpose()
    }

    fn new(last_position: u64, envelopes: &Envelopes, data: Vec<u8>) -> Result<Self> {
        let envelopes = postcard::to_extend(envelopes, Vec::with_capacity(BLOCK_BYTES / 2))
            .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
        Ok(Self { last_position, checksum: checksum(last_position, &envelopes), envelopes, data })
    }
}

#[derive(Default)]
struct Builder<'a> {
    names: IndexSet<&'a str, RandomState>,
    commits: Vec<CommitHeader>,
    origins: Vec<SharedOrigin>,
    events: Vec<Envelope>,
    data: Vec<u8>,
    last_position: Option<Position>,
    bytes: usize,
}

impl<'a> Builder<'a> {
    fn push(&mut self, Placed { position, commit, recorded_at, ends_commit, event }: Placed<'a>) {
        let origin = SharedOrigin {
            order_id: event.origin.order_id.as_ref().map(|id| self.name(id)),
            caused_by: event.origin.caused_by,
            actor: self.name(&event.origin.actor),
            traceparent: event.origin.traceparent.as_ref().map(|trace| self.name(trace)),
        };
        // Events that share an origin come from one decision, and so lie together.
        if self.origins.last() != Some(&origin) {
            self.origins.push(origin);
            self.bytes += ORIGIN_BYTES;
        }
        let ((category, stream_id), data) = (event.stream.parts(), event.data.as_str().as_bytes());
        let envelope = Envelope {
            id: event.id,
            category: self.name(category),
            stream_id: self.name(stream_id),
            version: event.version,
            kind: self.name(&event.kind),
            schema_version: event.schema_version,
            origin: self.origins.len() - 1,
            data_bytes: data.len(),
            data_checksum: crc32fast::hash(data),
        };
        self.events.push(envelope);
        self.data.extend_from_slice(data);
        self.bytes += ENVELOPE_BYTES + data.len();
        self.last_position = Some(position);

        if self.commits.pop_if(|last| !last.ends_here).is_none() {
            self.bytes += COMMIT_BYTES;
        }
        self.commits.push(CommitHeader {
            id: commit,
            recorded_at_micros: recorded_at.timestamp_micros(),
            events_end: self.events.len(),
            ends_here: ends_commit,
        });
    }

    fn name(&mut self, name: &'a str) -> Name {
        let (index, is_new) = self.names.insert_full(name);
        self.bytes += if is_new { name.len() + 1 } else { 0 };
        index
    }
}

fn checksum(last_position: u64, envelopes: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&last_position.to_le_bytes());
    hasher.update(envelopes);
    hasher.finalize().to_le_bytes()
}

/// A stored block whose envelopes match their checksum.
pub struct Block<'a> {
    pub positions: Range<u64>,
    envelopes: Envelopes<'a>,
    /// Where each event's data starts.
    offsets: Vec<usize>,
}

impl<'a> Block<'a> {
    /// `None` if it is damaged.
    pub fn open(last_position: u64, stored_checksum: &[u8], envelopes: &'a [u8]) -> Option<Self> {
        if checksum(last_position, envelopes) != stored_checksum {
            return None;
        }
        let envelopes: Envelopes =
            postcard::from_bytes(envelopes).ok().filter(Envelopes::is_whole)?;
        let end = last_position + 1;
        let positions = end.checked_sub(envelopes.events.len() as u64)?..end;
        let mut next = 0_usize;
        let start = |event: &Envelope| {
            let start = next;
            next = next.saturating_add(event.data_bytes);
            start
        };
        let offsets = envelopes.events.iter().map(start).collect();
        Some(Self { positions, envelopes, offsets })
    }

    /// The category and id of an event's stream, and its version. This and the methods below take
    /// one of [`Self::positions`].
    pub fn place(&self, position: u64) -> ((&'a str, &'a str), u64) {
        let (Envelopes { names, events, .. }, index) = (&self.envelopes, self.index(position));
        ((names[events[index].category], names[events[index].stream_id]), events[index].version)
    }

    pub fn id(&self, position: u64) -> Uuid {
        self.envelopes.events[self.index(position)].id
    }

    pub fn recorded_at(&self, position: u64) -> Timestamp {
        let micros = self.commit(position).recorded_at_micros;
        Timestamp::from_timestamp_micros(micros).unwrap_or_default()
    }

    /// `data` is the row's. If the event's part of it is damaged, the error names the event.
    pub fn event(&self, position: u64, data: &[u8]) -> Result<Recorded> {
        let (Envelopes { names, origins, events, .. }, index) =
            (&self.envelopes, self.index(position));
        let (envelope, commit) = (&events[index], self.commit(position));
        let stream = StreamName::new(names[envelope.category], names[envelope.stream_id]);
        let kind = names[envelope.kind];
        let json = data
            .get(self.data_range(index))
            .filter(|json| crc32fast::hash(json) == envelope.data_checksum)
            .and_then(|json| str::from_utf8(json).ok())
            .ok_or_else(|| damage(mismatch(Position(position), kind, &stream, envelope.version)))?;
        let json = if stream.is_private() { json.trim_end_matches(' ') } else { json };
        let (origin, name) = (&origins[envelope.origin], |name: Name| SmolStr::new(names[name]));
        Ok(Recorded {
            position: Position(position),
            recorded_at: self.recorded_at(position),
            commit: commit.id,
            ends_commit: commit.ends_here && commit.events_end == index + 1,
            event: Event {
                id: envelope.id,
                stream,
                version: envelope.version,
                kind: kind.into(),
                schema_version: envelope.schema_version,
                origin: Origin {
                    order_id: origin.order_id.map(name),
                    caused_by: origin.caused_by,
                    actor: name(origin.actor),
                    traceparent: origin.traceparent.map(name),
                },
                data: Data::new(json.into()),
            },
        })
    }

    /// The row with one event's data blanked. It is padded to its old length, so that SQLite
    /// overwrites the row where it lies. A row that changed size could move its neighbours, and
    /// leave copies of them that their own erasure would miss.
    pub fn erased(&self, position: u64, data: &[u8]) -> Result<Row> {
        let (index, mut data) = (self.index(position), data.to_vec());
        let range = self.data_range(index);
        let blank =
            [ERASED.as_bytes(), &vec![b' '; range.len().saturating_sub(ERASED.len())]].concat();
        let mut envelopes = self.envelopes.clone();
        let envelope = &mut envelopes.events[index];
        (envelope.data_bytes, envelope.data_checksum) = (blank.len(), crc32fast::hash(&blank));
        data.resize(data.len().max(range.end), b' ');
        data.splice(range, blank);
        Row::new(self.positions.end - 1, &envelopes, data)
    }

    fn index(&self, position: u64) -> usize {
        (position - self.positions.start) as usize
    }

    fn commit(&self, position: u64) -> &CommitHeader {
        let (commits, index) = (&self.envelopes.commits, self.index(position));
        &commits[commits.partition_point(|commit| commit.events_end <= index)]
    }

    fn data_range(&self, index: usize) -> Range<usize> {
        let start = self.offsets[index];
        start..start.saturating_add(self.envelopes.events[index].data_bytes)
    }
}

impl Envelopes<'_> {
    /// Whether every index points at something, so that none needs checking when it is used.
    fn is_whole(&self) -> bool {
        let is_name = |name: Name| name < self.names.len();
        let origins_are_whole = self.origins.iter().all(|origin| {
            [origin.order_id, Some(origin.actor), origin.traceparent]
                .into_iter()
                .flatten()
                .all(is_name)
        });
        let events_are_whole = self.events.iter().all(|event| {
            [event.category, event.stream_id, event.kind].into_iter().all(is_name)
                && event.origin < self.origins.len()
        });
        origins_are_whole
            && events_are_whole
            && self.commits.is_sorted_by_key(|commit| commit.events_end)
            && self.commits.last().is_some_and(|last| last.events_end == self.events.len())
    }
}
