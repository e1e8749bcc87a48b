//! Which segments a log of a given length has, and finding or making them.
//!
//! Each full span gets a segment, and every four segments of one size are merged into one. So the
//! head alone decides which there are, and processes that make the same one need not agree on anything.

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

    /// Held while making segments ahead of need, so that only one process spends time on that.
    pub fn try_lock(&self) -> Option<File> {
        fs::create_dir_all(&self.folder).ok()?;
        File::create(self.folder.join(LOCK)).ok().filter(|lock| lock.try_lock().is_ok())
    }

    /// Removes the drafts that a crash has left, and segments that start before `end` and are not
    /// among these. What cannot be removed only takes up space.
    pub fn remove_all_but(&self, segments: &[Arc<Segment>]) {
        let end = name(&segments.last().map_or(0..1, |last| last.positions().end..u64::MAX));
        let kept = Vec::from_iter(segments.iter().map(|segment| name(segment.positions())));
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let found = entry.file_name().to_string_lossy().into_owned();
            let reaches = |other: &str| found.rsplit('-').next() < other.split('-').next();
            if found.starts_with('.') || (reaches(&end) && !kept.contains(&found)) {
                let _ = fs::remove_file(entry.path());
            }
        }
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
        let (last, mut last_event) = (positions.end - 1, Uuid::nil());
        read(&mut |log| {
            last_event = log.id_and_time(last)?.ok_or_else(|| missing(last))?.0;
            Ok(())
        })?;
        let coverage = Coverage { log: self.log_id, positions, last_event };
        let stored =
            || Segment::open(File::open(self.folder.join(name(&coverage.positions)))?, &coverage);
        match same.is_none().then(stored) {
            Some(Ok(segment)) => Ok(Arc::new(segment)),
            _ => self.make(coverage, known, read).map(Arc::new),
        }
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
            let (file, draft) = tempfile::NamedTempFile::new_in(&self.folder)?.into_parts();
            let segment = write(file)?;
            // If another process has removed the draft, this one can use its open file all the same.
            let _ = draft.persist(self.folder.join(name(segment.positions())));
            Ok(segment)
        };
        create().map_err(|error| io_failure(&self.folder, &error))
    }
}

/// Its first and last positions, padded so that they sort as text.
fn name(positions: &Range<u64>) -> String {
    format!("{:020}-{:020}", positions.start, positions.end - 1)
}
