//! Bulk loading, for a restore. Indexed batch by batch, each new order would rewrite a random page
//! of an ever larger table. So the events go in first, and the index follows in key order.

use std::borrow::Cow;
use std::convert::Infallible;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use ciranda_kernel::{Position, Recorded, StreamName};
use ciranda_sqlite::Database;
use grenad::{ChunkCreator, MergeFunction, SortAlgorithm, Sorter};
use rusqlite::Connection;
use tokio::sync::mpsc::Receiver;

use super::index::{Run, indexed_through, indexed_version, mark_indexed};
use super::rows;
use crate::{AppendError, Commit, Rejection, StoreError};

const PAGE_EVENTS: usize = 8_192;
const SORT_BYTES: usize = 16 << 20;
/// Below the 256 open files that some systems allow a process.
const SORT_FILES_MAX: usize = 200;
/// A long stream is split into runs of this many events, since a read loads a whole run.
const RUN_EVENTS: u64 = 64;

pub async fn load(
    database: &Database,
    folder: &Path,
    after: Position,
    mut pages: Receiver<Vec<Recorded>>,
) -> Result<(), AppendError> {
    let mut sorter = IndexSorter::new(folder);
    // An interrupted load may have written events that are not indexed yet.
    let indexed = database.read(indexed_through)?;
    let mut head = Position(indexed);
    while head < after {
        let page = database.scan(move |db| rows::read_all(db, head, PAGE_EVENTS)).await?;
        page.iter().try_for_each(|event| sorter.add(event, event.position))?;
        head = page.last().ok_or(Rejection::Fenced)?.position;
    }
    if head != after {
        return Err(Rejection::Fenced.into());
    }

    while let Some(page) = pages.recv().await {
        let mut positions = (head.0 + 1..).map(Position).zip(&page);
        positions.try_for_each(|(position, event)| sorter.add(event, position))?;
        head = database.write(move |db| insert(db, head, page)).await?;
    }
    database
        .write(move |db| {
            if (indexed_through(db)?, rows::end(db)?.position) != (indexed, head) {
                return Err(Rejection::Fenced.into());
            }
            sorter.index(db, indexed > 0)?;
            Ok(mark_indexed(db, head.0)?)
        })
        .await
}

fn insert(db: &Connection, after: Position, page: Vec<Recorded>) -> Result<Position, AppendError> {
    let mut end = rows::end(db)?;
    if end.position != after {
        return Err(Rejection::Fenced.into());
    }
    for commit in Commit::regroup(page) {
        rows::insert(db, &commit, &mut end)?;
    }
    Ok(end.position)
}

/// Each event's stream, version and position, sorted on disk as the index is.
struct IndexSorter(Sorter<Unique, Scratch>);

impl IndexSorter {
    fn new(folder: &Path) -> Self {
        let mut sorter = Sorter::builder(Unique).chunk_creator(Scratch(folder.into()));
        sorter.dump_threshold(SORT_BYTES).allow_realloc(false).max_nb_chunks(SORT_FILES_MAX);
        sorter.sort_algorithm(SortAlgorithm::Unstable);
        Self(sorter.build())
    }

    fn add(&mut self, event: &Recorded, position: Position) -> Result<(), StoreError> {
        let (category, id) = event.stream.parts();
        let numbers = [event.version, position.0].map(u64::to_be_bytes);
        let key = [id.as_bytes(), b"\0", category.as_bytes(), b"\0", numbers.as_flattened()];
        self.0.insert(key.concat(), []).map_err(unsorted)
    }

    /// Writes the runs, and checks on the way that no version is missing or repeated.
    fn index(self, db: &Connection, has_earlier: bool) -> Result<(), AppendError> {
        let mut sorted = self.0.into_stream_merger_iter().map_err(unsorted)?;
        let (mut stream, mut actual, mut run) = (StreamName::from(""), 0, None::<Run>);
        while let Some((key, _)) = sorted.next().map_err(unsorted)? {
            let (parts, version, position) = split(key).ok_or_else(|| unsorted("it is damaged"))?;
            let is_new = parts != stream.parts();
            if let Some(ended) = run.take_if(|_| is_new || actual % RUN_EVENTS == 0) {
                ended.write(db, &stream)?;
            }
            if is_new {
                stream = StreamName::new(parts.0, parts.1);
                actual = if has_earlier { indexed_version(db, &stream)? } else { 0 };
            }
            if version != actual + 1 {
                let expected = version.saturating_sub(1);
                return Err(Rejection::Conflict { stream, expected, actual }.into());
            }
            run.get_or_insert_default().push(version, position);
            actual = version;
        }
        Ok(run.map_or(Ok(()), |last| last.write(db, &stream))?)
    }
}

/// The category and id, the version, and the position.
fn split(key: &[u8]) -> Option<((&str, &str), u64, u64)> {
    let (key, position) = key.split_last_chunk()?;
    let (key, version) = key.split_last_chunk()?;
    let (id, category) = str::from_utf8(key).ok()?.strip_suffix('\0')?.rsplit_once('\0')?;
    Some(((category, id), u64::from_be_bytes(*version), u64::from_be_bytes(*position)))
}

fn unsorted(cause: impl std::fmt::Display) -> StoreError {
    StoreError::Unavailable(format!("cannot sort its index: {cause}"))
}

/// No two keys are alike, since each ends in a position.
struct Unique;

impl MergeFunction for Unique {
    type Error = Infallible;

    fn merge<'a>(&self, _: &[u8], _: &[Cow<'a, [u8]>]) -> Result<Cow<'a, [u8]>, Infallible> {
        Ok(Cow::default())
    }
}

/// Nameless files on the log's own disk, since the system's temporary folder may be in memory.
struct Scratch(PathBuf);

impl ChunkCreator for Scratch {
    type Chunk = File;
    type Error = io::Error;

    fn create(&self) -> io::Result<File> {
        tempfile::tempfile_in(&self.0)
    }
}

impl From<rusqlite::Error> for AppendError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Store(error.into())
    }
}
