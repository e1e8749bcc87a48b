//! Writing: to a journal if it is a small change to the live set, and otherwise to the tables.

use std::fs::{File, TryLockError};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Duration;

use ciranda_sqlite::damage;
use rusqlite::Connection;
use tokio::sync::MutexGuard;
use tokio::time::{Instant, sleep};

use super::journal::Entry;
use super::recent::Layer;
use super::{Shared, failure, tables};
use crate::{Action, Changes, Keyspace, LIVE, ViewError};

/// A journal is merged into the tables once its changes take this much memory, which is a few
/// thousand orders. The more it holds, the more of them share each page that is written.
const LAYER_BYTES: usize = 16 << 20;
/// It is also merged once it is this old or this long.
const JOURNAL_AGE: Duration = Duration::from_secs(1);
const JOURNAL_BYTES: u64 = 64 << 20;
/// A larger write gains nothing from a journal.
const ENTRY_BYTES_MAX: usize = 4 << 20;
const LOCK_PAUSE: Duration = Duration::from_millis(1);
const LOCK_WAIT_MAX: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Writer {
    lock_file: Option<File>,
    buffer: Vec<u8>,
}

/// The sole right to write, among all processes.
struct Turn<'a>(MutexGuard<'a, Writer>);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        // If unlocking fails, closing the file does it.
        self.0.lock_file.take_if(|file| file.unlock().is_err());
    }
}

impl Shared {
    pub async fn write(
        self: &Arc<Self>,
        revision: u64,
        manifest: String,
        action: Action,
    ) -> Result<(), ViewError> {
        match action {
            Action::Apply(set, changes)
                if set == LIVE
                    && changes.bytes() <= ENTRY_BYTES_MAX
                    && !self.merge_failed.load(Relaxed) =>
            {
                self.write_to_journal(revision, &manifest, &changes).await
            }
            action => {
                // In a task of its own, it keeps its turn to the end even if the caller stops waiting.
                let shared = self.clone();
                let write = async move { shared.write_to_tables(revision, manifest, action).await };
                tokio::spawn(write)
                    .await
                    .map_err(|error| ViewError::Unavailable(error.to_string()))?
            }
        }
    }

    /// Seals the open journal, and moves every journal's changes into the tables. Writes go on
    /// meanwhile, to a new journal.
    pub async fn merge(&self) -> Result<(), ViewError> {
        let _merging = self.merging.lock().await;
        let layers = self.seal(&mut self.take_turn().await?)?;
        self.merge_layers(layers).await
    }

    async fn merge_layers(&self, layers: Vec<Arc<Layer>>) -> Result<(), ViewError> {
        let Some(revision) = layers.last().map(|last| last.revision) else { return Ok(()) };
        let merged = self.database.write(move |db| merge(db, &layers)).await;
        self.merge_failed.store(merged.is_err(), Relaxed);
        merged.map_err(|error| failure(LIVE, &error))?;
        self.note_tables_at(revision);
        self.journals.remove(|follows| follows < revision);
        Ok(())
    }

    async fn write_to_journal(
        self: &Arc<Self>,
        revision: u64,
        manifest: &str,
        changes: &Changes,
    ) -> Result<(), ViewError> {
        let is_full = {
            let recent = self.recent.lock();
            let open = recent.journal.as_ref().zip(recent.layers.last());
            open.is_some_and(|(file, layer)| {
                layer.bytes >= LAYER_BYTES || file.length >= JOURNAL_BYTES
            })
        };
        if is_full {
            // This waits only if the journal before is still being merged, and so bounds the memory.
            let merging = self.merging.clone().lock_owned().await;
            let (layers, shared) = (self.seal(&mut self.take_turn().await?)?, self.clone());
            tokio::spawn(async move {
                report(shared.merge_layers(layers).await);
                drop(merging);
            });
        }
        let mut turn = self.take_turn().await?;
        let mut open = self.open_journal()?;
        if open.is_none() {
            self.catch_up_with_tables()?;
            open = self.open_journal()?;
        }
        if self.recent.lock().revision() != revision {
            return Err(ViewError::Superseded);
        }
        let (follows, length) = open.unwrap_or((revision, 0));
        let entry = Entry::Write { manifest, changes: changes.iter().collect() };
        self.journals.append(follows, length, &entry, &mut turn.0.buffer)?;
        if length == 0 {
            tokio::spawn(merge_when_old(Arc::downgrade(self), follows));
        }
        self.caught_up().map(drop)
    }

    async fn write_to_tables(
        &self,
        revision: u64,
        manifest: String,
        action: Action,
    ) -> Result<(), ViewError> {
        let _merging = self.merging.lock().await;
        let mut turn = self.take_turn().await?;
        // Sealing first makes every reader look at the tables from here on.
        let layers = self.seal(&mut turn)?;
        // A power cut can leave a journal that follows a write which it lost. This one must not adopt it.
        self.journals.remove(|follows| layers.iter().all(|layer| layer.follows != follows));
        let written = self.database.write(move |db| {
            merge(db, &layers)?;
            let claimed = tables::claim(db, revision, revision + 1, &manifest)?;
            claimed.then(|| tables::act(db, revision, action)).transpose()
        });
        let written = written.await.map_err(|error| failure("", &error))?;
        self.merge_failed.store(false, Relaxed);
        self.journals.remove(|_| true);
        written.ok_or(ViewError::Superseded)?;
        self.note_tables_at(revision + 1);
        Ok(())
    }

    /// Returns every layer.
    fn seal(&self, turn: &mut Turn) -> Result<Vec<Arc<Layer>>, ViewError> {
        self.catch_up_with_tables()?;
        if let Some((follows, length)) = self.open_journal()? {
            self.journals.append(follows, length, &Entry::Seal, &mut turn.0.buffer)?;
        }
        Ok(self.caught_up()?.layers.clone())
    }

    /// Finds another process's write to the tables, and the journals that follow it.
    fn catch_up_with_tables(&self) -> Result<(), ViewError> {
        self.manifest().map(drop)
    }

    /// The revision that it follows, and its length.
    fn open_journal(&self) -> Result<Option<(u64, u64)>, ViewError> {
        let recent = self.caught_up()?;
        let open = recent.layers.last().zip(recent.journal.as_ref());
        Ok(open.map(|(layer, file)| (layer.follows, file.length)))
    }

    async fn take_turn(&self) -> Result<Turn<'_>, ViewError> {
        let mut writer = self.writer.lock().await;
        let file = writer.lock_file.take().map_or_else(|| self.journals.lock_file(), Ok)?;
        let (file, give_up) = (writer.lock_file.insert(file), Instant::now() + LOCK_WAIT_MAX);
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Turn(writer)),
                Err(TryLockError::WouldBlock) if Instant::now() < give_up => {
                    sleep(LOCK_PAUSE).await
                }
                Err(error) => return Err(std::io::Error::from(error).into()),
            }
        }
    }
}

/// Skips a layer that another process has merged.
fn merge(db: &Connection, layers: &[Arc<Layer>]) -> rusqlite::Result<()> {
    for layer in layers {
        if tables::claim(db, layer.follows, layer.revision, &layer.manifest)? {
            for keyspace in Keyspace::BOTH {
                // No replay could cure this, since it too would have to merge the layer first.
                if !db.table_exists(None, &*keyspace.table(LIVE))? {
                    return Err(damage("a table of the live set is missing"));
                }
                tables::apply(db, LIVE, keyspace, layer.changes(keyspace))?;
            }
        }
    }
    Ok(())
}

/// Tries until the journal that follows this revision has been merged.
async fn merge_when_old(shared: Weak<Shared>, follows: u64) {
    loop {
        sleep(JOURNAL_AGE).await;
        let is_unmerged = |shared: &Arc<Shared>| {
            shared.recent.lock().layers.iter().any(|layer| layer.follows == follows)
        };
        let Some(shared) = shared.upgrade().filter(is_unmerged) else { return };
        report(shared.merge().await);
    }
}

fn report(merged: Result<(), ViewError>) {
    if let Err(error) = merged {
        tracing::warn!(%error, "the views' journal was not merged");
    }
}
