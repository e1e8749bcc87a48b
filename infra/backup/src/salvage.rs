//! Exporting a damaged log: every event that is sound, and the others from an earlier backup.
//! It reads by position alone, since the stream index may need the very events that are damaged.

use std::collections::{HashSet, VecDeque};
use std::io::Write;
use std::path::Path;

use ciranda_kernel::{Data, Position, Recorded, StreamName};
use ciranda_log::{ERASED, Landmark, Store, StoreError};
use serde::Serialize;

use crate::BackupError;
use crate::file::{Entry, LineReader, LineWriter};

const STEP: u64 = 2_048;
const CAUSES_MAX: usize = 100;
/// An earlier backup is recognised by the newest of its last events that the log can still show.
const LANDMARKS_MAX: usize = 65_536;

#[derive(Default, Serialize)]
pub struct Salvage {
    /// How many damaged events were taken from the earlier backup.
    pub filled: u64,
    /// How many were left out.
    pub missing: u64,
    /// What is wrong with the first of either.
    pub causes: Vec<String>,
    /// It is read once, as far as it is needed.
    #[serde(skip)]
    earlier: Option<LineReader>,
    /// The private streams that have been erased since that backup, whose data must not come back.
    #[serde(skip)]
    erased: HashSet<StreamName>,
}

impl Salvage {
    /// Takes damaged events from an earlier backup of the same log. `is_erasure` tells the event
    /// that is appended to a private stream when it is erased.
    pub async fn filling_from(
        earlier: &Path,
        store: &dyn Store,
        is_erasure: fn(&Recorded) -> bool,
    ) -> Result<Self, BackupError> {
        let (mut position, head) = (end_of_backup(earlier, store).await?, store.head().await?);
        let mut erased = HashSet::new();
        while position < head {
            let page = read_page(store, &mut position, head).await?.into_iter().flatten();
            erased.extend(page.filter(is_erasure).map(|erasure| erasure.event.stream));
        }
        Ok(Self { earlier: Some(LineReader::open(earlier)?), erased, ..Self::default() })
    }

    pub(crate) async fn copy_events(
        &mut self,
        store: &dyn Store,
        head: Position,
        file: &mut LineWriter<impl Write>,
    ) -> Result<(), BackupError> {
        let mut position = Position::START;
        while position < head {
            for read in read_page(store, &mut position, head).await? {
                match read {
                    Ok(event) => file.write(Entry::Event(event))?,
                    Err(damaged) => self.replace(damaged, file)?,
                }
            }
        }
        Ok(())
    }

    fn replace(
        &mut self,
        (position, cause): Damaged,
        file: &mut LineWriter<impl Write>,
    ) -> Result<(), BackupError> {
        if let Some(mut copy) = self.earlier_copy(position)? {
            if self.erased.contains(&copy.stream) {
                copy.event.data = Data::new(ERASED.into());
            }
            file.write(Entry::Event(copy))?;
            self.filled += 1;
        } else {
            file.note_missing(position, &cause)?;
            self.missing += 1;
        }
        if self.causes.len() < CAUSES_MAX {
            self.causes.push(cause);
        }
        Ok(())
    }

    fn earlier_copy(&mut self, position: Position) -> Result<Option<Recorded>, BackupError> {
        while let Some(earlier) = &mut self.earlier {
            match earlier.next()? {
                Some(Entry::Event(event)) if event.position == position => return Ok(Some(event)),
                Some(_) => {}
                None => self.earlier = None,
            }
        }
        Ok(None)
    }
}

/// An event's position, and what is wrong with it.
type Damaged = (Position, String);

/// Reads the events after `position`, and moves it past them.
async fn read_page(
    store: &dyn Store,
    position: &mut Position,
    head: Position,
) -> Result<Vec<Result<Recorded, Damaged>>, StoreError> {
    let (after, count) = (position.0, STEP.min(head.0 - position.0));
    let page = match store.read_all(*position, count as usize).await {
        Ok(events) if !events.is_empty() => events.into_iter().map(readable).collect(),
        Ok(_) | Err(StoreError::Damaged(_)) => {
            // One at a time, each fails alone.
            let mut page = Vec::new();
            for position in after + 1..=after + count {
                page.push(read_one(store, Position(position)).await?);
            }
            page
        }
        Err(error) => return Err(error),
    };
    position.0 += page.len() as u64;
    Ok(page)
}

async fn read_one(
    store: &dyn Store,
    position: Position,
) -> Result<Result<Recorded, Damaged>, StoreError> {
    match store
        .read_all(Position(position.0.saturating_sub(1)), 1)
        .await
        .map(|mut found| found.pop())
    {
        Ok(Some(event)) => Ok(readable(event)),
        Ok(None) => Ok(Err((position, format!("the event at {position} is missing")))),
        Err(StoreError::Damaged(cause)) => Ok(Err((position, cause))),
        Err(error) => Err(error),
    }
}

/// An event from release 0.1.0 may have no checksum to fail, and still not be JSON.
fn readable(event: Recorded) -> Result<Recorded, Damaged> {
    event.json().map_err(|unreadable| (event.position, unreadable.to_string()))?;
    Ok(event)
}

/// Fails unless the backup is whole, and is of this log.
async fn end_of_backup(path: &Path, store: &dyn Store) -> Result<Position, BackupError> {
    let (mut file, mut newest_first) = (LineReader::open(path)?, VecDeque::new());
    while let Some(entry) = file.next()? {
        if let Entry::Event(event) = entry {
            newest_first.truncate(LANDMARKS_MAX);
            newest_first.push_front(Landmark::of(&event));
        }
    }
    for landmark in &newest_first {
        match read_one(store, landmark.position).await? {
            Ok(event) if event.id == landmark.id => return Ok(newest_first[0].position),
            Ok(_) => break,
            Err(_) => {}
        }
    }
    Err(BackupError::OtherLog)
}
