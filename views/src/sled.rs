//! Views on sled, which is pure Rust and admits one process.
//!
//! All sets share one tree, because a batch is atomic only within a tree. A set's keys start with
//! a number, and a directory maps names to numbers, so renaming a set moves nothing.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::RwLock;
use serde::{Deserialize, Serialize};

use crate::{Action, Keyspace, Scan, ViewError, ViewStore};

const FOLDER: &str = "views.sled";
/// sled undercounts its cache about a hundredfold on small keys: this comes to some 64 MiB.
const CACHE_CAPACITY: u64 = 1 << 20;
/// Sorts before every set's keys, whose numbers count from 1.
const DIRECTORY: &[u8] = &[0];

#[derive(Clone)]
pub struct SledViews {
    db: sled::Db,
    /// Also keeps readers from seeing part of a batch, which sled's iterators would.
    directory: Arc<RwLock<Directory>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Directory {
    revision: u64,
    manifest: String,
    sets: BTreeMap<String, u64>,
    /// Sets that were dropped, and whose keys may not all be gone yet.
    discarded: Vec<u64>,
}

impl Directory {
    fn number(&self, set: &str) -> Result<u64, ViewError> {
        self.sets.get(set).copied().ok_or_else(|| ViewError::NoSuchSet(set.into()))
    }
}

const PREFIX_BYTES: usize = 9;

fn stored_key(set: u64, keyspace: Keyspace, key: &str) -> Vec<u8> {
    [&set.to_be_bytes()[..], &[keyspace as u8], key.as_bytes()].concat()
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn unavailable(error: impl std::fmt::Display) -> ViewError {
    ViewError::Unavailable(error.to_string())
}

impl SledViews {
    pub fn is_in(folder: &Path) -> bool {
        folder.join(FOLDER).exists()
    }

    /// sled flushes in the background twice a second, and recovers a prefix of its writes. What a
    /// crash loses is folded again from the log.
    pub fn open(folder: &Path) -> Result<Self, ViewError> {
        let config = sled::Config::new().path(folder.join(FOLDER)).cache_capacity(CACHE_CAPACITY);
        let db =
            config.open().map_err(|e| unavailable(format!("{e} (sled admits one process)")))?;
        let directory =
            db.get(DIRECTORY).map_err(unavailable)?.map(|json| serde_json::from_slice(&json));
        let directory = directory.transpose().map_err(unavailable)?.unwrap_or_default();
        Ok(Self { db, directory: Arc::new(RwLock::new(directory)) })
    }

    fn write_now(&self, revision: u64, manifest: String, action: Action) -> Result<(), ViewError> {
        let mut directory = self.directory.write();
        if directory.revision != revision {
            return Err(ViewError::Superseded);
        }
        let mut next = Directory { revision: revision + 1, manifest, ..directory.clone() };
        next.discarded.retain(|set| self.db.scan_prefix(set.to_be_bytes()).next().is_some());
        let mut batch = sled::Batch::default();
        let displaced = match action {
            Action::None => None,
            Action::Create(set) => next.sets.insert(set, next.revision),
            Action::Drop(set) => next.sets.remove(&set),
            Action::Rename { from, to } => {
                let number = next.sets.remove(&from).ok_or(ViewError::NoSuchSet(from))?;
                next.sets.insert(to, number)
            }
            Action::Apply(set, changes) => {
                let set = next.number(&set)?;
                for keyspace in Keyspace::BOTH {
                    for (key, value) in changes.sorted(keyspace) {
                        match value {
                            Some(value) => batch.insert(stored_key(set, keyspace, key), value),
                            None => batch.remove(stored_key(set, keyspace, key)),
                        }
                    }
                }
                None
            }
        };
        next.discarded.extend(displaced);
        // Clearing a large set at once would stall the projector, so each write clears a little.
        let stale_keys =
            next.discarded.iter().flat_map(|set| self.db.scan_prefix(set.to_be_bytes()).keys());
        for key in stale_keys.take(SWEPT_PER_WRITE) {
            batch.remove(key.map_err(unavailable)?);
        }
        batch.insert(DIRECTORY, serde_json::to_vec(&next).map_err(unavailable)?);
        self.db.apply_batch(batch).map_err(unavailable)?;
        *directory = next;
        Ok(())
    }
}

const SWEPT_PER_WRITE: usize = 1_024;

#[async_trait]
impl ViewStore for SledViews {
    async fn manifest(&self) -> Result<(u64, String), ViewError> {
        let directory = self.directory.read();
        Ok((directory.revision, directory.manifest.clone()))
    }

    async fn documents(
        &self,
        set: &str,
        keys: &[String],
    ) -> Result<Vec<Option<String>>, ViewError> {
        let directory = self.directory.read();
        let set = directory.number(set)?;
        let get = |key: &String| {
            self.db.get(stored_key(set, Keyspace::Documents, key)).map_err(unavailable)
        };
        keys.iter().map(|key| Ok(get(key)?.map(|value| text(&value)))).collect()
    }

    async fn scan(&self, set: &str, scan: &Scan) -> Result<Vec<(String, String)>, ViewError> {
        let directory = self.directory.read();
        let set = directory.number(set)?;
        let range =
            stored_key(set, scan.keyspace, &scan.from)..stored_key(set, scan.keyspace, &scan.until);
        let entries = scan.take(self.db.range(range)).map(|entry| entry.map_err(unavailable));
        entries
            .map(|entry| entry.map(|(key, value)| (text(&key[PREFIX_BYTES..]), text(&value))))
            .collect()
    }

    async fn write(
        &self,
        revision: u64,
        manifest: String,
        action: Action,
    ) -> Result<(), ViewError> {
        let views = self.clone();
        let write =
            tokio::task::spawn_blocking(move || views.write_now(revision, manifest, action));
        write.await.map_err(unavailable)?
    }

    async fn close(&self) -> Result<(), ViewError> {
        self.db.flush_async().await.map(drop).map_err(unavailable)
    }
}
