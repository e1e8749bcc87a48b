//! What folding does to a set, gathered in memory so that each key is written once.

use std::any::{Any, TypeId};
use std::mem;
use std::sync::Arc;

use ciranda_domain::calendar::TimeZone;
use foldhash::HashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::task::coop::consume_budget;

use crate::projection::Grouped;
use crate::{Changes, Keyspace, Projection, Set, Signal, ViewError};

/// The cache of written documents starts a new generation once it holds this much JSON.
const RECENT_BYTES: usize = 1 << 20;
const READ_AT_ONCE_MAX: usize = 32;

pub(crate) trait Document: Any + Send + Sync {
    fn parse(key: &str, text: &str) -> Result<Self, ViewError>
    where
        Self: Sized;

    fn write(&self, text: &mut Vec<u8>) -> serde_json::Result<()>;
}

impl<T: Serialize + DeserializeOwned + Send + Sync + 'static> Document for T {
    fn parse(key: &str, text: &str) -> Result<Self, ViewError> {
        crate::set::parse(key, text)
    }

    fn write(&self, text: &mut Vec<u8>) -> serde_json::Result<()> {
        serde_json::to_writer(text, self)
    }
}

/// The changes from any number of folds of one set, in log order. It caches the documents last
/// written, so it must be thrown away if a fold or a write fails.
#[derive(Default)]
pub struct Folded {
    /// `None` while a fold has the document.
    documents: Grouped<String, Option<Box<dyn Document>>>,
    changes: Changes,
    pub(crate) signals: Vec<Signal>,
    scratch: HashMap<TypeId, Box<dyn Any + Send + Sync>>,
    /// The cache's two generations.
    recent: HashMap<String, Box<dyn Document>>,
    older: HashMap<String, Box<dyn Document>>,
    recent_bytes: usize,
    bytes_read: usize,
    /// A fold fails once it has read more than this since the last flush.
    pub read_bytes_max: Option<usize>,
    /// The set's, which its days go by.
    pub time_zone: TimeZone,
}

/// What to write, and whom to wake afterwards.
#[derive(Default)]
pub struct WriteBatch {
    pub changes: Changes,
    pub signals: Vec<Signal>,
}

impl Folded {
    /// Takes the changes so far. Folding may go on while they are being written, because the
    /// changed documents stay in the cache until the next flush.
    pub async fn flush(
        &mut self,
        projections: &[Arc<dyn Projection>],
        set: &Set,
    ) -> Result<WriteBatch, ViewError> {
        for projection in projections.iter().rev() {
            projection.before_flush(set, self).await?;
        }
        if self.recent_bytes > RECENT_BYTES {
            self.older = mem::take(&mut self.recent);
            // Only a replay writes this much at once, and it seldom needs those documents again.
            if mem::take(&mut self.recent_bytes) > 4 * RECENT_BYTES {
                self.older = HashMap::default();
            }
        }
        self.bytes_read = 0;
        let (mut changes, mut buffer) = (mem::take(&mut self.changes), Vec::new());
        for (key, document) in mem::take(&mut self.documents) {
            consume_budget().await;
            buffer.clear();
            let document = document.filter(|document| document.write(&mut buffer).is_ok());
            let (Some(document), Ok(text)) = (document, str::from_utf8(&buffer)) else {
                return Err(ViewError::Damaged(key));
            };
            changes.push(Keyspace::Documents, &key, Some(text));
            self.recent_bytes += text.len();
            self.recent.insert(key, document);
        }
        Ok(WriteBatch { changes, signals: mem::take(&mut self.signals) })
    }

    /// The size of the documents read from the store since the last flush.
    pub fn bytes_read(&self) -> usize {
        self.bytes_read
    }

    /// A projection's own working state, found by its type. A flush does not clear it.
    pub(crate) fn scratch<T: Default + Send + Sync + 'static>(&mut self) -> &mut T {
        let state = self.scratch.entry(TypeId::of::<T>()).or_insert_with(|| Box::<T>::default());
        state.downcast_mut().expect("each value is stored under its own type")
    }

    /// The documents as they stand. Each that exists must be [put](Self::put) back.
    pub(crate) async fn take<D: Document>(
        &mut self,
        set: &Set,
        keys: &[String],
    ) -> Result<Vec<Option<Box<D>>>, ViewError> {
        let mut found: Vec<_> = keys.iter().map(|key| self.take_one(key)).collect();
        let mut missing: Vec<_> =
            keys.iter().zip(&mut found).filter(|(_, found)| found.is_none()).collect();
        for some in missing.chunks_mut(READ_AT_ONCE_MAX) {
            if self.read_bytes_max.is_some_and(|most| self.bytes_read > most) {
                return Err(ViewError::TooLarge);
            }
            let keys: Vec<_> = some.iter().map(|(key, _)| (*key).clone()).collect();
            for ((key, place), text) in some.iter_mut().zip(set.documents(&keys).await?) {
                self.bytes_read += text.as_ref().map_or(0, String::len);
                **place = text.map(|text| D::parse(key, &text).map(Box::new)).transpose()?;
            }
        }
        Ok(found)
    }

    pub(crate) fn put(&mut self, key: String, document: Box<impl Document>) {
        self.documents.insert(key, Some(document));
    }

    /// Writes a document that will never change, and so is not worth caching.
    pub(crate) fn add(&mut self, key: String, document: &impl Serialize) -> Result<(), ViewError> {
        let Ok(text) = serde_json::to_string(document) else { return Err(ViewError::Damaged(key)) };
        self.changes.push(Keyspace::Documents, &key, Some(&text));
        Ok(())
    }

    /// Adds an entry to the index, or with `None` removes one.
    pub(crate) fn index(&mut self, key: &str, value: Option<&str>) {
        self.changes.push(Keyspace::Index, key, value);
    }

    fn take_one<D: Document>(&mut self, key: &str) -> Option<Box<D>> {
        let changed = self.documents.get_mut(key).and_then(Option::take);
        let document: Box<dyn Any> =
            changed.or_else(|| self.recent.remove(key)).or_else(|| self.older.remove(key))?;
        document.downcast().ok()
    }
}
