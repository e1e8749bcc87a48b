//! What the journals hold, in memory: the changes that lie on top of the live set's tables.

use std::collections::BTreeMap;
use std::io;
use std::ops::Bound::{Excluded, Included};
use std::sync::Arc;

use itertools::Itertools;

use super::journal::{Entry, Journals, Reader};
use crate::{Keyspace, Scan};

/// About what a key takes in memory, besides its text and its value's.
const KEY_BYTES: usize = 64;

/// A key, and its value unless it is deleted.
pub type Change = (String, Option<String>);

/// One journal's writes, with only the last value of each key.
#[derive(Clone, Default)]
pub struct Layer {
    pub follows: u64,
    pub revision: u64,
    pub manifest: String,
    keyspaces: [BTreeMap<Box<str>, Option<Box<str>>>; 2],
    pub bytes: usize,
}

impl Layer {
    /// In order of key.
    pub fn changes(&self, keyspace: Keyspace) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.keyspaces[keyspace as usize].iter().map(|(key, value)| (&**key, value.as_deref()))
    }

    fn add(&mut self, manifest: &str, changes: Vec<(Keyspace, &str, Option<&str>)>) {
        self.revision += 1;
        manifest.clone_into(&mut self.manifest);
        for (keyspace, key, value) in changes {
            let size = |value: Option<&str>| KEY_BYTES + key.len() + value.map_or(0, str::len);
            let replaced =
                self.keyspaces[keyspace as usize].insert(key.into(), value.map(Into::into));
            self.bytes += size(value);
            self.bytes -= replaced.map_or(0, |old| size(old.as_deref()));
        }
    }
}

#[derive(Default)]
pub struct Recent {
    /// The tables are known to have reached this revision.
    in_tables: u64,
    /// Oldest first, each following the one before.
    pub layers: Vec<Arc<Layer>>,
    /// The last layer's journal, unless that is sealed.
    pub journal: Option<Reader>,
}

impl Recent {
    /// While a journal is open this is the store's revision. Otherwise the tables may be further on.
    pub fn revision(&self) -> u64 {
        self.layers.last().map_or(self.in_tables, |last| last.revision)
    }

    /// Reads what any process has added to the journals.
    pub fn catch_up(&mut self, journals: &Journals) -> io::Result<()> {
        if let (Some(journal), Some(layer)) = (&mut self.journal, self.layers.last_mut())
            && read_on(journal, layer)?
        {
            self.journal = None;
        }
        while self.journal.is_none()
            && let Some(mut journal) = journals.open(self.revision())?
        {
            let follows = self.revision();
            let mut layer = Arc::new(Layer { follows, revision: follows, ..Layer::default() });
            let is_sealed = read_on(&mut journal, &mut layer)?;
            // A journal counts from its first whole write.
            if layer.revision == follows {
                break;
            }
            self.layers.push(layer);
            self.journal = (!is_sealed).then_some(journal);
        }
        Ok(())
    }

    /// Gives up the layers that the tables have passed, for the caller to free.
    pub fn note_tables_at(&mut self, revision: u64) -> Vec<Arc<Layer>> {
        self.in_tables = self.in_tables.max(revision);
        let spent = Vec::from_iter(self.layers.extract_if(.., |layer| layer.follows < revision));
        if self.layers.is_empty() {
            self.journal = None;
        }
        spent
    }

    /// `None` if the document is as the tables have it.
    pub fn document(&self, key: &str) -> Option<Option<String>> {
        let mut newest_first = self.layers.iter().rev();
        let found =
            newest_first.find_map(|layer| layer.keyspaces[Keyspace::Documents as usize].get(key));
        found.map(|value| value.as_deref().map(String::from))
    }

    /// The changes in the scan's range and direction, as far as they can bear on its answer.
    pub fn scan(&self, scan: &Scan) -> Vec<Change> {
        let range = (Included(&*scan.from), Excluded(&*scan.until));
        let newest_first = self.layers.iter().rev().enumerate().map(|(age, layer)| {
            let entries = layer.keyspaces[scan.keyspace as usize].range::<str, _>(range);
            scan.directed(entries).map(move |(key, value)| (key, age, value))
        });
        let mut values = 0;
        newest_first
            .kmerge_by(|one, other| scan.compare(one.0, other.0).then(one.1.cmp(&other.1)).is_lt())
            .dedup_by(|one, other| one.0 == other.0)
            .take_while(|(.., value)| {
                values += usize::from(value.is_some());
                values <= scan.limit
            })
            .map(|(key, _, value)| (key.to_string(), value.as_deref().map(String::from)))
            .collect()
    }
}

/// Says whether the journal has been sealed.
fn read_on(journal: &mut Reader, layer: &mut Arc<Layer>) -> io::Result<bool> {
    let mut is_sealed = false;
    journal.read_on(|entry| match entry {
        Entry::Write { manifest, changes } => Arc::make_mut(layer).add(manifest, changes),
        Entry::Seal => is_sealed = true,
    })?;
    Ok(is_sealed)
}
