//! Which segments a log of a given length has, and finding or making them.
//!
//! Each full span gets a segment, and every four segments of one size are merged into one. So the
//! head alone decides which there are, and processes that make the same one need not agree on anything.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use ciranda_sqlite::io_failure;
use rusqlite::Result;
use uuid::Uuid;

use super::segment::{Coverage, Segment};
use super::span::{SPAN_EVENTS, Span};
use crate::sqlite::events::{Events, missing};

const MERGED_AT_ONCE: u64 = 4;
/// Segments this large are not merged further, so no merge takes more than a second or two.
const SEGMENT_EVENTS_MAX: u64 = SPAN_EVENTS * MERGED_AT_ONCE.pow(4);
const LOCK: &str = "lock";
const DRAFT: &str = "draft";

/// Runs a read of the log, in the caller's transaction or in a new one.
pub type ReadLog<'a> = &'a dyn Fn(&mut dyn FnMut(Events) -> Result<()>) -> Result<()>;

pub struct Files {
    pub folder: PathBuf,
    pub log_id: Uuid,
    /// If not, the segments that the folder lacks are made as temporary files.
    pub may_write: bool,
}

impl Files {
    /// The segments that index every full span up to `head`, in order. Those `known` are reused.
    pub fn segments(
        &self,
        head: u64,
        known: &[Arc<Segment>],
        read: ReadLog,
    ) -> Result<Vec<Arc<Segment>>> {
        let (mut segments, mut start, mut size) = (Vec::new(), 1, SEGMENT_EVENTS_MAX);
        while size >= SPAN_EVENTS {
            if start + size - 1 <= head {
                segments.push(self.segment(start..start + size, known, read)?);
                start += size;
            } else {
                size /= MERGED_AT_ONCE;
            }
        }
        Ok(segments)
    }

    /// The sound segments in the folder that follow each other from the log's start. It makes none.
    pub fn stored(&self, head: u64, read: ReadLog) -> Result<Vec<Arc<Segment>>> {
        let mut found = Vec::from_iter(self.list().filter_map(|(_, positions)| positions));
        found.sort_by_key(|positions| (positions.start, Reverse(positions.end)));
        let mut segments = Vec::new();
        for positions in found {
            if positions.start == end_of(&segments) && positions.end - 1 <= head {
                segments.extend(self.open(&self.coverage(positions, read)?).map(Arc::new));
            }
        }
        Ok(segments)
    }

    /// Held while making segments ahead of need, so that only one process spends time on that.
    /// `None` if another holds it.
    pub fn try_lock(&self) -> Result<Option<File>> {
        let lock =
            fs::create_dir_all(&self.folder).and_then(|()| File::create(self.folder.join(LOCK)));
        let lock = lock.map_err(|error| io_failure(&self.folder, &error))?;
        Ok(lock.try_lock().is_ok().then_some(lock))
    }

    /// Removes the segments that these replace, and the drafts that a crash has left. What cannot be
    /// removed only takes up space.
    pub fn remove_all_but(&self, segments: &[Arc<Segment>]) {
        let is_replaced = |positions: Range<u64>| {
            positions.end <= end_of(segments)
                && segments.iter().all(|kept| *kept.positions() != positions)
        };
        for (name, positions) in self.list() {
            if name.starts_with(DRAFT) || positions.is_some_and(is_replaced) {
                let _ = fs::remove_file(self.folder.join(name));
            }
        }
    }

    /// Each file's name, and its positions if it is named as a segment.
    fn list(&self) -> impl Iterator<Item = (String, Option<Range<u64>>)> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).map(|name| {
            let positions = positions_in(&name);
            (name, positions)
        })
    }

    fn coverage(&self, positions: Range<u64>, read: ReadLog) -> Result<Coverage> {
        let (last, mut last_event) = (positions.end - 1, Uuid::nil());
        read(&mut |log| {
            last_event = log.id_and_time(last)?.ok_or_else(|| missing(last))?.0;
            Ok(())
        })?;
        Ok(Coverage { log: self.log_id, positions, last_event })
    }

    /// `None` if it is missing, damaged or of other events.
    fn open(&self, coverage: &Coverage) -> Option<Segment> {
        let file = File::open(self.folder.join(name(&coverage.positions))).ok()?;
        Segment::open(file, coverage).ok()
    }

    fn segment(
        &self,
        positions: Range<u64>,
        known: &[Arc<Segment>],
        read: ReadLog,
    ) -> Result<Arc<Segment>> {
        let same = known.iter().find(|segment| *segment.positions() == positions);
        if let Some(segment) = same.filter(|segment| !segment.is_damaged()) {
            return Ok(segment.clone());
        }
        let coverage = self.coverage(positions, read)?;
        let stored = same.is_none().then(|| self.open(&coverage)).flatten();
        stored.map_or_else(|| self.make(coverage, known, read), Ok).map(Arc::new)
    }

    fn make(&self, coverage: Coverage, known: &[Arc<Segment>], read: ReadLog) -> Result<Segment> {
        let Range { start, end } = coverage.positions;
        if end - start == SPAN_EVENTS {
            let mut span = Span::starting_at(start);
            read(&mut |log| span.extend(log, self.log_id, end - 1))?;
            let (ids, entries) = span.sorted();
            return self.create(|file| Segment::write(file, coverage, ids, entries.map(Ok)));
        }
        let size = (end - start) / MERGED_AT_ONCE;
        let starts = || (start..end).step_by(size as usize);
        let parts_of = |known: &[_]| -> Result<Vec<_>> {
            starts().map(|start| self.segment(start..start + size, known, read)).collect()
        };
        let merge = |parts: &[Arc<Segment>]| {
            let parts = Vec::from_iter(parts.iter().map(Arc::as_ref));
            self.create(|file| Segment::merge(file, coverage.clone(), &parts))
        };
        let mut parts = parts_of(known)?;
        // A part's damage shows only when it is read, and each try makes one such part again.
        for _ in 0..MERGED_AT_ONCE {
            match merge(&parts) {
                Err(_) if parts.iter().any(|part| part.is_damaged()) => parts = parts_of(&parts)?,
                merged => return merged,
            }
        }
        merge(&parts)
    }

    fn create(&self, write: impl FnOnce(File) -> io::Result<Segment>) -> Result<Segment> {
        let create = || {
            if !self.may_write {
                return write(tempfile::tempfile()?);
            }
            fs::create_dir_all(&self.folder)?;
            let (file, draft) =
                tempfile::NamedTempFile::with_prefix_in(DRAFT, &self.folder)?.into_parts();
            let segment = write(file)?;
            // If another process has removed the draft, this one can use its open file all the same.
            let _ = draft.persist(self.folder.join(name(segment.positions())));
            Ok(segment)
        };
        let folder = || if self.may_write { self.folder.clone() } else { std::env::temp_dir() };
        create().map_err(|error| io_failure(&folder(), &error))
    }
}

/// Its first and last positions, padded so that they sort as text.
fn name(positions: &Range<u64>) -> String {
    format!("{:020}-{:020}", positions.start, positions.end - 1)
}

fn positions_in(name: &str) -> Option<Range<u64>> {
    let (first, last) = name.split_once('-')?;
    Some(first.parse().ok()?..last.parse::<u64>().ok()?.checked_add(1)?)
}

/// The first position that is not in these segments.
pub fn end_of(segments: &[Arc<Segment>]) -> u64 {
    segments.last().map_or(1, |last| last.positions().end)
}
