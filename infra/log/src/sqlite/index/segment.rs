//! A *segment* is a file that indexes one range of positions, and never changes. It has pages of
//! runs, sorted by key and version, and then a summary, which is kept in memory.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use itertools::Itertools;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::filter::Filter;
use super::run::{Key, Run};

/// Raising it has every segment built again.
const REVISION: u32 = 1;
/// A page ends once it has this many positions, and no run has more.
pub const PAGE_POSITIONS: usize = 128;
const WRITE_BYTES: usize = 256 << 10;

pub type Entry = (Key, Run);

/// Which events a segment indexes. A log that holds the last of them holds them all.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    pub log: Uuid,
    pub positions: Range<u64>,
    pub last_event: Uuid,
}

pub struct Segment {
    file: Mutex<File>,
    summary: Summary,
    is_damaged: AtomicBool,
}

#[derive(Serialize, Deserialize)]
struct Summary {
    revision: u32,
    coverage: Coverage,
    /// How many different [`Key::of_id`] it has. The filter holds them.
    ids: u64,
    filter: Filter,
    pages: Vec<Page>,
}

#[derive(Serialize, Deserialize)]
struct Page {
    /// The key and the last version of its last run.
    last: (Key, u64),
    /// Where it ends in the file. It starts where the one before it ends.
    end: u64,
}

impl Segment {
    /// The entries must be sorted, and have no more than `ids_max` different ids.
    pub fn write(
        file: File,
        coverage: Coverage,
        ids_max: u64,
        entries: impl Iterator<Item = io::Result<Entry>>,
    ) -> io::Result<Self> {
        let filter = Filter::with_room_for(ids_max);
        let mut summary =
            Summary { revision: REVISION, coverage, ids: 0, filter, pages: Vec::new() };
        let (mut out, mut end) = (BufWriter::with_capacity(WRITE_BYTES, &file), 0);
        let (mut entries, mut page, mut last_id) = (entries.fuse(), Vec::new(), None);
        loop {
            let mut positions = 0;
            while positions < PAGE_POSITIONS
                && let Some((key, run)) = entries.next().transpose()?
            {
                summary.ids += u64::from(last_id.replace(key.of_id) != Some(key.of_id));
                summary.filter.add(key.of_id);
                positions += run.positions.len();
                page.push((key, run));
            }
            let Some((key, run)) = page.last() else { break };
            end += write_checked(&mut out, &page)?;
            summary.pages.push(Page { last: (*key, run.last_version), end });
            page.clear();
        }
        write_checked(&mut out, &summary)?;
        out.write_all(&end.to_le_bytes())?;
        // It is not flushed to the disk. What a power cut spoils fails its checksum, and is built again.
        out.into_inner()?;
        Ok(Self { file: file.into(), summary, is_damaged: false.into() })
    }

    /// Fails unless the file's summary is sound, and is of these events.
    pub fn open(mut file: File, coverage: &Coverage) -> io::Result<Self> {
        let (end, mut start) = (file.seek(SeekFrom::End(-8))?, [0; 8]);
        file.read_exact(&mut start)?;
        let summary: Summary = read_checked(&mut file, u64::from_le_bytes(start)..end)?;
        if summary.revision != REVISION || summary.coverage != *coverage {
            return Err(io::Error::other("it is of other events"));
        }
        Ok(Self { file: file.into(), summary, is_damaged: false.into() })
    }

    pub fn merge(file: File, coverage: Coverage, parts: &[&Self]) -> io::Result<Self> {
        let place = |entry: &io::Result<Entry>| {
            entry.as_ref().ok().map(|(key, run)| (*key, run.last_version))
        };
        let entries = parts.iter().map(|part| part.entries_from(0));
        let merged = entries.kmerge_by(|one, other| place(one) < place(other));
        Self::write(file, coverage, parts.iter().map(|part| part.summary.ids).sum(), merged)
    }

    pub fn positions(&self) -> &Range<u64> {
        &self.summary.coverage.positions
    }

    /// Whether a read of it has failed.
    pub fn is_damaged(&self) -> bool {
        self.is_damaged.load(Relaxed)
    }

    /// The stream's last version here, if it has any.
    pub fn version(&self, key: Key) -> io::Result<Option<u64>> {
        if !self.summary.filter.may_have(key.of_id) {
            return Ok(None);
        }
        // Its last run is in the first page that ends with a later key, or else ends the page before.
        let pages = &self.summary.pages;
        let later = pages.partition_point(|page| page.last.0 <= key);
        let page = if later < pages.len() { self.page(later)? } else { Vec::new() };
        let found = page.iter().rev().map(|(key, run)| (*key, run.last_version));
        let mut found = found.chain(pages[..later].last().map(|before| before.last));
        Ok(found.find(|(other, _)| *other == key).map(|(_, version)| version))
    }

    /// Adds the positions of the stream's versions after `after`, until there are at least `limit`.
    pub fn read(&self, key: Key, after: u64, limit: usize, into: &mut Vec<u64>) -> io::Result<()> {
        if into.len() >= limit || !self.summary.filter.may_have(key.of_id) {
            return Ok(());
        }
        let first = self.summary.pages.partition_point(|page| page.last <= (key, after));
        for entry in self.entries_from(first) {
            let (found, run) = entry?;
            if found > key || into.len() >= limit {
                break;
            }
            into.extend(if found == key { run.after(after) } else { &[] });
        }
        Ok(())
    }

    fn entries_from(&self, page: usize) -> impl Iterator<Item = io::Result<Entry>> {
        (page..self.summary.pages.len()).map(|number| self.page(number)).flatten_ok()
    }

    fn page(&self, number: usize) -> io::Result<Vec<Entry>> {
        let pages = &self.summary.pages;
        let start = pages[..number].last().map_or(0, |before| before.end);
        read_checked(&mut self.file.lock(), start..pages[number].end)
            .inspect_err(|_| self.is_damaged.store(true, Relaxed))
    }
}

/// Writes the value and then its CRC-32, and says how many bytes that took.
fn write_checked(out: &mut impl Write, value: &impl Serialize) -> io::Result<u64> {
    let mut bytes =
        postcard::to_extend(value, Vec::with_capacity(4_096)).map_err(io::Error::other)?;
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    out.write_all(&bytes)?;
    Ok(bytes.len() as u64)
}

fn read_checked<T: DeserializeOwned>(file: &mut File, range: Range<u64>) -> io::Result<T> {
    let mut bytes = vec![0; range.end.saturating_sub(range.start) as usize];
    file.seek(SeekFrom::Start(range.start))?;
    file.read_exact(&mut bytes)?;
    match bytes.split_last_chunk() {
        Some((value, checksum)) if crc32fast::hash(value).to_le_bytes() == *checksum => {
            postcard::from_bytes(value).map_err(io::Error::other)
        }
        _ => Err(io::Error::other("it does not match its checksum")),
    }
}
