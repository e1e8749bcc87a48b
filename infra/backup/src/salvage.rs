//! Exporting a damaged log: every event that is sound, and the others from an earlier backup.

use std::io::Write;
use std::path::Path;

use ciranda_kernel::{Position, Recorded};
use ciranda_log::{Store, StoreError};
use serde::Serialize;

use crate::file::{Entry, LineReader, LineWriter};
use crate::{Backup, BackupError, is_superseded_by};

const CAUSES_MAX: usize = 100;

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
}

impl Salvage {
    /// Takes damaged events from an earlier backup of the same log.
    pub async fn filling_from(earlier: &Path, store: &dyn Store) -> Result<Self, BackupError> {
        Backup::check(earlier)?;
        if !is_superseded_by(earlier, store).await? {
            return Err(BackupError::OtherLog);
        }
        Ok(Self { earlier: Some(LineReader::open(earlier)?), ..Self::default() })
    }

    /// Reads the events after `after` one at a time, so that each fails alone.
    pub(crate) async fn copy(
        &mut self,
        store: &dyn Store,
        after: Position,
        through: Position,
        file: &mut LineWriter<impl Write>,
    ) -> Result<(), BackupError> {
        for before in after.0..through.0 {
            let position = Position(before + 1);
            let cause = match store.read_all(Position(before), 1).await.map(|mut found| found.pop())
            {
                Ok(Some(event)) => match event.json() {
                    Ok(_) => {
                        file.write(Entry::Event(event))?;
                        continue;
                    }
                    // An event from release 0.1.0 may have no checksum to fail.
                    Err(unreadable) => unreadable.to_string(),
                },
                Ok(None) => format!("the event at {position} is missing"),
                Err(StoreError::Damaged(cause)) => cause,
                Err(error) => return Err(error.into()),
            };
            if let Some(event) = self.earlier_copy(position)? {
                file.write(Entry::Event(event))?;
                self.filled += 1;
            } else {
                file.note_missing(position, &cause)?;
                self.missing += 1;
            }
            if self.causes.len() < CAUSES_MAX {
                self.causes.push(cause);
            }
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
