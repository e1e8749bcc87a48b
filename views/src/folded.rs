//! What folding does to a set, gathered in memory so that each key is written once.

use std::any::Any;
use std::mem;

use foldhash::HashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::task::coop::consume_budget;

use crate::orders::Changing;
use crate::projection::Grouped;
use crate::{Changes, Set, Shelf, Signal, ViewError};

/// Of JSON. Past this, the documents written before the last write are soon forgotten.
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

/// Any number of folds of one set, in log order. It remembers the documents last written, so it
/// must be thrown away if a fold or a write fails.
#[derive(Default)]
pub struct Folded {
    /// `None` while a fold has the document.
    documents: Grouped<String, Option<Box<dyn Document>>>,
    changes: Changes,
    pub(crate) changing: Changing,
    pub(crate) moved: Vec<Signal>,
    /// The number of the last order, once it is known.
    pub(crate) last_number: Option<u64>,
    recent: HashMap<String, Box<dyn Document>>,
    recent_bytes: usize,
    bytes_read: usize,
    /// A fold fails once it has read more than this since the last harvest.
    pub read_bytes_max: Option<usize>,
    older: HashMap<String, Box<dyn Document>>,
}

/// What to write, and whom to wake afterwards.
#[derive(Default)]
pub struct Harvest {
    pub changes: Changes,
    pub moved: Vec<Signal>,
}

impl Folded {
    /// Takes the changes so far. Folding may go on while they are being written, since it does not
    /// read those documents from the store until after the next harvest.
    pub async fn harvest(&mut self, set: &Set) -> Result<Harvest, ViewError> {
        mem::take(&mut self.changing).settle(set, self).await?;
        if self.recent_bytes > RECENT_BYTES {
            self.older = mem::take(&mut self.recent);
            // So large a harvest is of the past, and few of its documents will be wanted again.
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
            changes.push(Shelf::Documents, &key, Some(text));
            self.recent_bytes += text.len();
            self.recent.insert(key, document);
        }
        Ok(Harvest { changes, moved: mem::take(&mut self.moved) })
    }

    /// Of documents, from the store, since the last harvest.
    pub fn bytes_read(&self) -> usize {
        self.bytes_read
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

    /// Adds an entry to the index, or with `None` removes one.
    pub(crate) fn index(&mut self, key: &str, value: Option<&str>) {
        self.changes.push(Shelf::Index, key, value);
    }

    fn take_one<D: Document>(&mut self, key: &str) -> Option<Box<D>> {
        let changed = self.documents.get_mut(key).and_then(Option::take);
        let document: Box<dyn Any> =
            changed.or_else(|| self.recent.remove(key)).or_else(|| self.older.remove(key))?;
        document.downcast().ok()
    }
}
