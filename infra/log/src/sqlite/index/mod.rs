//! Finding a stream's events. Order ids are random, so an index in the log's own file would rewrite
//! a random page for each stream in each commit, and more of them as the shop grew.
//!
//! So a commit writes no index. Each process indexes the newest events in memory, by reading the end
//! of the log, and older ones are in sorted files that are written in the background. Those can
//! always be made again from the log, and one that is missing, stale or damaged is.

mod files;
mod filter;
mod run;
mod segment;
mod span;

use std::io;
use std::sync::Arc;

use ciranda_kernel::StreamName;
use ciranda_sqlite::io_failure;
use foldhash::HashMap;
use parking_lot::Mutex;
use rusqlite::Result;

pub use self::files::Files;
use self::files::end_of;
use self::run::Key;
use self::segment::Segment;
pub use self::span::SPAN_EVENTS;
use self::span::Span;
use super::events::Events;
use super::file::LogFile;
use crate::StreamRead;

/// If the background work falls this far behind, whoever next needs the index does it.
const SPANS_MAX: u64 = 12;
/// While a span waits for its segment, that is tried each time the log has grown by this much.
const RETRY_EVENTS: u64 = SPAN_EVENTS / 16;

#[derive(Clone)]
pub struct Index(Arc<Shared>);

struct Shared {
    log: LogFile,
    files: Files,
    parts: Mutex<Parts>,
}

/// Together they index the log from its start, without a gap.
#[derive(Default)]
struct Parts {
    segments: Vec<Arc<Segment>>,
    spans: Vec<Span>,
    /// The background work is not started again before the log has reached this position.
    next_try: u64,
}

impl Index {
    pub fn new(log: LogFile, files: Files) -> Self {
        Self(Arc::new(Shared { log, files, parts: Mutex::default() }))
    }

    /// Does now the work that the next look-up would do first.
    pub fn catch_up(&self, log: Events) -> Result<()> {
        self.look(log, |_, _| Ok(()))
    }

    /// Sets each stream's version, for a transaction that holds the write lock.
    pub fn find_versions(
        &self,
        log: Events,
        versions: &mut HashMap<&StreamName, u64>,
    ) -> Result<()> {
        self.look(log, |parts, _| {
            for (stream, version) in &mut *versions {
                *version = parts.version(self.key(stream))?;
            }
            Ok(())
        })
    }

    /// The positions of the events that each read asks for.
    pub fn positions(&self, log: Events, reads: &[StreamRead]) -> Result<Vec<Vec<u64>>> {
        self.look(log, |parts, head| {
            let positions = |read: &StreamRead| {
                let mut positions = parts.positions(self.key(&read.stream), read)?;
                // A later transaction may have brought the index further than this one can see.
                positions.retain(|position| *position <= head);
                Ok(positions)
            };
            reads.iter().map(positions).collect()
        })
    }

    fn key(&self, stream: &StreamName) -> Key {
        Key::new(self.0.files.log_id, stream.parts())
    }

    fn look<T>(
        &self,
        log: Events,
        mut look: impl FnMut(&Parts, u64) -> io::Result<T>,
    ) -> Result<T> {
        let (head, mut parts) = (log.head()?, self.0.parts.lock());
        let mut rebuilt = 0;
        loop {
            self.advance(&mut parts, log, head)?;
            match look(&parts, head) {
                Err(error) if rebuilt < parts.segments.len() => {
                    tracing::warn!(%error, "part of the log's index is damaged; building it again");
                    rebuilt += 1;
                }
                found => return found.map_err(|error| io_failure(&self.0.files.folder, &error)),
            }
        }
    }

    fn advance(&self, parts: &mut Parts, log: Events, head: u64) -> Result<()> {
        let files = &self.0.files;
        if parts.spans.is_empty() {
            parts.adopt(files.stored(head, &|read| read(log))?);
        }
        let in_memory = (head + 1).saturating_sub(parts.segments_end());
        let is_damaged = parts.segments.iter().any(|segment| segment.is_damaged());
        if is_damaged || in_memory > SPANS_MAX * SPAN_EVENTS {
            let segments = files.segments(head, &parts.segments, &|read| read(log))?;
            parts.adopt(segments);
        }
        while let Some(newest) = parts.spans.last_mut()
            && newest.positions.end <= head
        {
            if newest.is_full() {
                let next = Span::starting_at(newest.positions.end);
                parts.spans.push(next);
            } else {
                newest.extend(log, files.log_id, head)?;
            }
        }
        if parts.spans.len() > 1 && head >= parts.next_try && files.may_write {
            parts.next_try = head + RETRY_EVENTS;
            let (shared, known) = (self.0.clone(), parts.segments.clone());
            tokio::task::spawn_blocking(move || {
                if let Err(error) = shared.write_segments(head, &known) {
                    tracing::warn!(%error, "the log's index was not written; it is tried again");
                }
            });
        }
        Ok(())
    }
}

impl Shared {
    fn write_segments(&self, head: u64, known: &[Arc<Segment>]) -> Result<()> {
        let Some(_lock) = self.files.try_lock()? else { return Ok(()) };
        let segments = self.files.segments(head, known, &|read| self.log.read(read))?;
        self.files.remove_all_but(&segments);
        let mut parts = self.parts.lock();
        let replaced = (end_of(&segments) > parts.segments_end()).then(|| parts.adopt(segments));
        // Freeing them takes a while, so the lock goes first.
        drop(parts);
        drop(replaced);
        Ok(())
    }
}

impl Parts {
    fn segments_end(&self) -> u64 {
        end_of(&self.segments)
    }

    /// Returns what the new segments replace.
    fn adopt(&mut self, segments: Vec<Arc<Segment>>) -> Self {
        let end = end_of(&segments);
        let mut spans = std::mem::take(&mut self.spans);
        self.spans = spans.split_off(spans.partition_point(|span| span.positions.start < end));
        if self.spans.first().is_none_or(|first| first.positions.start != end) {
            self.spans = vec![Span::starting_at(end)];
        }
        Self { segments: std::mem::replace(&mut self.segments, segments), spans, next_try: 0 }
    }

    fn version(&self, key: Key) -> io::Result<u64> {
        if let Some(run) = self.spans.iter().rev().find_map(|span| span.runs.get(&key)) {
            return Ok(run.last_version);
        }
        let mut found = self.segments.iter().rev().map(|segment| segment.version(key));
        Ok(found.find_map(io::Result::transpose).transpose()?.unwrap_or(0))
    }

    fn positions(&self, key: Key, read: &StreamRead) -> io::Result<Vec<u64>> {
        let (mut positions, &StreamRead { after, limit, .. }) = (Vec::new(), read);
        let mut newest = self.spans.iter().filter_map(|span| span.runs.get(&key)).peekable();
        if newest.peek().is_none_or(|run| run.version_before() > after) {
            for segment in &self.segments {
                segment.read(key, after, limit, &mut positions)?;
            }
        }
        positions.extend(newest.flat_map(|run| run.after(after)).take(limit));
        positions.truncate(limit);
        Ok(positions)
    }
}
