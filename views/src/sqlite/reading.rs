//! Reading the live set: the tables, with the journals' changes on top.

use itertools::{EitherOrBoth, Itertools};
use parking_lot::MutexGuard;
use rusqlite::Connection;

use super::recent::Recent;
use super::{Shared, failure, tables};
use crate::{LIVE, Scan, ViewError};

/// A read starts again if the tables have passed the journals that it saw, which seldom happens twice.
const TRIES_MAX: usize = 100;

impl Shared {
    pub fn manifest(&self) -> Result<(u64, String), ViewError> {
        let look = |recent: &Recent| {
            (recent.revision(), recent.layers.last().map(|layer| layer.manifest.clone()))
        };
        self.read(
            look,
            |_| None,
            |db, (revision, manifest)| {
                Ok((revision, manifest.map_or_else(|| tables::manifest(db), Ok)?))
            },
        )
    }

    pub fn live_documents(&self, keys: &[String]) -> Result<Vec<Option<String>>, ViewError> {
        let look = |recent: &Recent| Vec::from_iter(keys.iter().map(|key| recent.document(key)));
        let if_all_changed = |changed: &mut Vec<Option<_>>| {
            changed.iter().all(Option::is_some).then(|| changed.drain(..).flatten().collect())
        };
        self.read(look, if_all_changed, |db, changed| {
            let unchanged = keys.iter().zip(&changed).filter(|(_, change)| change.is_none());
            let mut stored =
                tables::documents(db, LIVE, unchanged.map(|(key, _)| key))?.into_iter();
            Ok(changed
                .into_iter()
                .map(|change| change.or_else(|| stored.next()).flatten())
                .collect())
        })
    }

    pub fn scan_live(&self, scan: &Scan) -> Result<Vec<(String, String)>, ViewError> {
        self.read(
            |recent| recent.scan(scan),
            |_| None,
            |db, changed| {
                tables::scan(db, LIVE, scan, |stored| {
                    stored.process_results(|stored| {
                        let both = stored.merge_join_by(changed, |(one, _), (other, _)| {
                            scan.compare(one, other)
                        });
                        let entries = both.filter_map(|entry| match entry {
                            EitherOrBoth::Left(stored) => Some(stored),
                            EitherOrBoth::Right((key, value))
                            | EitherOrBoth::Both(_, (key, value)) => Some((key, value?)),
                        });
                        entries.take(scan.limit).collect()
                    })
                })
            },
        )
    }

    pub fn caught_up(&self) -> Result<MutexGuard<'_, Recent>, ViewError> {
        let mut recent = self.recent.lock();
        recent.catch_up(&self.journals)?;
        Ok(recent)
    }

    /// Looks at the recent changes, and then at the tables unless those changes answer `alone`.
    /// Every change since the tables' revision is among them, so the two show one moment.
    fn read<C, T>(
        &self,
        look: impl Fn(&Recent) -> C,
        alone: impl Fn(&mut C) -> Option<T>,
        with_tables: impl Fn(&Connection, C) -> rusqlite::Result<T>,
    ) -> Result<T, ViewError> {
        for _ in 0..TRIES_MAX {
            let recent = self.caught_up()?;
            let (mut changed, revision) = (look(&recent), recent.revision());
            let (is_current, oldest) =
                (recent.journal.is_some(), recent.layers.first().map(|it| it.follows));
            drop(recent);
            if is_current && let Some(answer) = alone(&mut changed) {
                return Ok(answer);
            }
            let read = |db: &Connection| {
                let in_tables = tables::revision(db)?;
                Ok((
                    in_tables,
                    (in_tables <= revision).then(|| with_tables(db, changed)).transpose()?,
                ))
            };
            let (in_tables, answer) =
                self.database.read(read).map_err(|error| failure(LIVE, &error))?;
            if in_tables > oldest.unwrap_or(revision) {
                self.note_tables_at(in_tables);
            }
            if let Some(answer) = answer {
                return Ok(answer);
            }
        }
        Err(ViewError::Unavailable("they keep changing".into()))
    }

    pub fn note_tables_at(&self, revision: u64) {
        let spent = self.recent.lock().note_tables_at(revision);
        // Freeing them takes a while, so it is done after the lock has gone.
        drop(spent);
    }
}
