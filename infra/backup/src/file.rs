//! The file: a header, records, events, and a last line with the counts and a checksum.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

use ciranda_kernel::{
    Data, Event, Origin, Position, Recorded, SmolStr, StreamName, Timestamp, Unreadable,
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use uuid::Uuid;

use crate::{BackupError, Counts};

const FORMAT: u32 = 1;
/// Several times the largest event or record.
const LINE_BYTES_MAX: u64 = 16 << 20;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    CirandaBackup {
        format: u32,
    },
    Record(SavedRecord),
    Event(SavedEvent),
    /// Stands for a damaged event, in a file that was salvaged.
    Missing {
        position: Position,
        cause: String,
    },
    End {
        events: u64,
        records: u64,
        blake3: String,
    },
}

#[expect(
    clippy::large_enum_variant,
    reason = "nearly every entry is an event, and one is held at a time"
)]
pub enum Entry {
    Record(SavedRecord),
    Event(Recorded),
}

#[derive(Serialize, Deserialize)]
pub struct SavedRecord {
    pub key: String,
    pub value: Box<RawValue>,
}

/// An event as stored. It is not upcast, since upcasting could drop data from the backup.
#[derive(Serialize, Deserialize)]
struct SavedEvent {
    position: Position,
    commit: Uuid,
    ends_commit: bool,
    recorded_at: Timestamp,
    id: Uuid,
    stream: StreamName,
    version: u64,
    r#type: SmolStr,
    schema_version: u32,
    order_id: Option<SmolStr>,
    caused_by: Option<Uuid>,
    actor: SmolStr,
    traceparent: Option<SmolStr>,
    data: Box<RawValue>,
}

impl TryFrom<Recorded> for SavedEvent {
    type Error = Unreadable;

    fn try_from(recorded: Recorded) -> Result<Self, Unreadable> {
        let data = recorded.json()?.to_owned();
        let Recorded { position, recorded_at, commit, ends_commit, event } = recorded;
        let Event { id, stream, version, kind, schema_version, origin, .. } = event;
        let Origin { order_id, caused_by, actor, traceparent } = origin;
        Ok(Self {
            position,
            commit,
            ends_commit,
            recorded_at,
            id,
            stream,
            version,
            r#type: kind,
            schema_version,
            order_id,
            caused_by,
            actor,
            traceparent,
            data,
        })
    }
}

impl From<SavedEvent> for Recorded {
    fn from(saved: SavedEvent) -> Self {
        let SavedEvent { order_id, caused_by, actor, traceparent, .. } = saved;
        let origin = Origin { order_id, caused_by, actor, traceparent };
        let data = Data::new(Box::<str>::from(saved.data).into());
        let SavedEvent { id, stream, version, r#type: kind, schema_version, .. } = saved;
        let event = Event { id, stream, version, kind, schema_version, origin, data };
        let SavedEvent { position, recorded_at, commit, ends_commit, .. } = saved;
        Self { position, recorded_at, commit, ends_commit, event }
    }
}

/// The counts and hash of the lines so far, which the last line must agree with.
#[derive(Default)]
struct Digest {
    counts: Counts,
    hasher: blake3::Hasher,
}

impl Digest {
    fn add(&mut self, line: &Line, bytes: &[u8]) {
        self.counts.events += u64::from(matches!(line, Line::Event(_)));
        self.counts.records += u64::from(matches!(line, Line::Record(_)));
        self.hasher.update(bytes);
    }

    fn checksum(&self) -> String {
        self.hasher.finalize().to_string()
    }
}

/// Whether the file is absent, empty, or an earlier backup.
pub fn may_replace(path: &Path) -> Result<bool, BackupError> {
    if !path.exists() || path.metadata()?.len() == 0 {
        return Ok(true);
    }
    match LineReader::open(path) {
        Err(BackupError::Damaged { .. }) => Ok(false),
        Ok(_) | Err(BackupError::Newer(_)) => Ok(true),
        Err(error) => Err(error),
    }
}

/// The last event of a backup, whole or cut short, which is found without reading the rest.
pub fn last_event(path: &Path) -> Result<Option<Recorded>, BackupError> {
    let (mut file, mut end) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(LINE_BYTES_MAX)))?;
    file.read_to_end(&mut end)?;
    Ok(end.rsplit(|byte| *byte == b'\n').find_map(|line| match serde_json::from_slice(line) {
        Ok(Line::Event(event)) => Some(event.into()),
        _ => None,
    }))
}

pub struct LineWriter<W> {
    out: W,
    bytes: Vec<u8>,
    digest: Digest,
}

impl<W: Write> LineWriter<W> {
    pub fn start(out: W) -> Result<Self, BackupError> {
        let mut writer = Self { out, bytes: Vec::new(), digest: Digest::default() };
        writer.line(&Line::CirandaBackup { format: FORMAT })?;
        Ok(writer)
    }

    pub fn write(&mut self, entry: Entry) -> Result<(), BackupError> {
        self.line(&match entry {
            Entry::Record(record) => Line::Record(record),
            Entry::Event(event) => Line::Event(event.try_into()?),
        })
    }

    pub fn note_missing(&mut self, position: Position, cause: &str) -> Result<(), BackupError> {
        self.line(&Line::Missing { position, cause: cause.into() })
    }

    pub fn finish(mut self) -> Result<Counts, BackupError> {
        let Counts { events, records } = self.digest.counts;
        self.line(&Line::End { events, records, blake3: self.digest.checksum() })?;
        self.out.flush()?;
        Ok(self.digest.counts)
    }

    fn line(&mut self, line: &Line) -> Result<(), BackupError> {
        self.bytes.clear();
        serde_json::to_writer(&mut self.bytes, line).map_err(std::io::Error::from)?;
        self.bytes.push(b'\n');
        self.digest.add(line, &self.bytes);
        Ok(self.out.write_all(&self.bytes)?)
    }
}

pub struct LineReader {
    file: BufReader<File>,
    bytes: Vec<u8>,
    line: u64,
    digest: Digest,
}

impl LineReader {
    pub fn open(path: &Path) -> Result<Self, BackupError> {
        let file = BufReader::with_capacity(1 << 20, File::open(path)?);
        let mut reader = Self { file, bytes: Vec::new(), line: 0, digest: Digest::default() };
        match reader.line() {
            Ok(Line::CirandaBackup { format: FORMAT }) => Ok(reader),
            Ok(Line::CirandaBackup { format }) if format > FORMAT => {
                Err(BackupError::Newer(format))
            }
            Err(BackupError::Io(error)) => Err(error.into()),
            _ => Err(reader.damaged("this is not a backup made by `ciranda export`")),
        }
    }

    /// `None` at the end, once the last line's counts and checksum have been verified.
    pub fn next(&mut self) -> Result<Option<Entry>, BackupError> {
        match self.line()? {
            Line::Record(record) if self.digest.counts.events == 0 => {
                Ok(Some(Entry::Record(record)))
            }
            Line::Event(event) => Ok(Some(Entry::Event(event.into()))),
            Line::Missing { position, .. } => Err(self.damaged(&format!(
                "the file was salvaged without the event at {position}, and a shop cannot run without it"
            ))),
            Line::End { events, records, blake3 } => {
                let is_intact =
                    self.digest.counts == Counts { events, records } && blake3 == self.checksum();
                if !is_intact || !self.file.fill_buf()?.is_empty() {
                    return Err(self.damaged("the file has been altered since it was exported"));
                }
                Ok(None)
            }
            Line::Record(_) | Line::CirandaBackup { .. } => {
                Err(self.damaged("this line is out of place"))
            }
        }
    }

    pub fn counts(&self) -> Counts {
        self.digest.counts
    }

    pub fn checksum(&self) -> String {
        self.digest.checksum()
    }

    pub fn damaged(&self, cause: &str) -> BackupError {
        BackupError::Damaged { line: self.line, cause: cause.into() }
    }

    fn line(&mut self) -> Result<Line, BackupError> {
        self.bytes.clear();
        self.line += 1;
        (&mut self.file).take(LINE_BYTES_MAX).read_until(b'\n', &mut self.bytes)?;
        // The parser's error message is not shown, because it could quote personal data.
        let line = serde_json::from_slice(&self.bytes).map_err(|error| {
            self.damaged(if error.is_eof() {
                "the file is truncated"
            } else {
                "the file has been altered or damaged"
            })
        })?;
        if !matches!(line, Line::End { .. }) {
            self.digest.add(&line, &self.bytes);
        }
        Ok(line)
    }
}
