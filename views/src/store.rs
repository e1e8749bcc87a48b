use std::cmp::Ordering;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::Changes;

/// Keeps named sets of text by key, and one manifest that describes them. It knows nothing of what
/// the text means, so filters and paging are written once, above it. Every store passes the suite
/// in `conformance.rs`.
///
/// - A write is atomic, manifest included. No read sees part of one.
/// - A write names the revision that it follows, so of two writers one is refused.
/// - A crash may lose the last writes, but only whole ones, and never an earlier one alone.
/// - Keys are ordered by their bytes, and hold no NUL. Set names are `[a-z0-9_]`, 40 at most.
#[async_trait]
pub trait ViewStore: Send + Sync + 'static {
    /// The revision and the manifest. Before the first write, 0 and an empty text.
    async fn manifest(&self) -> Result<(u64, String), ViewError>;

    /// The document under each key, as of one moment.
    async fn documents(&self, set: &str, keys: &[String])
    -> Result<Vec<Option<String>>, ViewError>;

    async fn scan(&self, set: &str, scan: &Scan) -> Result<Vec<(String, String)>, ViewError>;

    /// Carries out the action, and stores the manifest as the revision after `revision`.
    async fn write(&self, revision: u64, manifest: String, action: Action)
    -> Result<(), ViewError>;

    /// Fails if the store knows itself to be damaged. It is asked often, so it must be cheap.
    async fn check(&self) -> Result<(), ViewError> {
        Ok(())
    }

    /// Looks for damage as thoroughly as the store can, however long that takes.
    async fn verify(&self) -> Result<(), ViewError> {
        self.check().await
    }

    /// Whether it was found in an earlier release's form, which opening it to write changes.
    fn awaits_migration(&self) -> bool {
        false
    }

    /// Tidies up before a clean stop.
    async fn close(&self) -> Result<(), ViewError> {
        Ok(())
    }
}

/// Each set has two keyspaces, so that a store can lay out each as suits it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Keyspace {
    /// Large values, mostly fetched by key.
    Documents,
    /// Small values, only ever scanned.
    Index,
}

/// Up to `limit` entries with keys in `from..until`.
#[derive(Clone, Debug)]
pub struct Scan {
    pub keyspace: Keyspace,
    pub from: String,
    pub until: String,
    pub descending: bool,
    pub limit: usize,
}

#[derive(Debug)]
pub enum Action {
    /// Writes the manifest alone.
    None,
    /// Makes an empty set, in place of any of that name.
    Create(String),
    Apply(String, Changes),
    Drop(String),
    /// Gives a set another name, in place of any of that name. A reader of that name sees the
    /// old set or the new, and never an error.
    Rename {
        from: String,
        to: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ViewError {
    #[error("the views are unavailable: {0}")]
    Unavailable(String),
    #[error("there is no set of views called {0}")]
    NoSuchSet(String),
    #[error("another process has written the views")]
    Superseded,
    #[error("these events change too much to be folded at once")]
    TooLarge,
    #[error("the views are damaged at {0}; run `ciranda replay`")]
    Damaged(String),
    /// The store itself is damaged, so a replay into it cannot help.
    #[error("the views' store is damaged: {0}")]
    Corrupt(String),
    #[error("the views were built from another log")]
    Foreign,
}

impl Keyspace {
    pub const BOTH: [Self; 2] = [Self::Documents, Self::Index];

    /// The name that a SQL store gives this keyspace of a set.
    pub(crate) fn table(self, set: &str) -> String {
        [set, if self == Self::Documents { "_documents" } else { "_index" }].concat()
    }
}

impl Scan {
    /// Ascending through the keys that start with `prefix` and sort after `prefix` + `after`.
    pub fn prefixed(keyspace: Keyspace, prefix: &str, after: Option<&str>, limit: usize) -> Self {
        let from = after.map_or_else(|| prefix.into(), |after| format!("{prefix}{after}\u{1}"));
        Self { keyspace, from, until: format!("{prefix}{}", char::MAX), descending: false, limit }
    }

    /// Applies the direction and the limit to the entries of the range.
    pub(crate) fn take<T>(
        &self,
        range: impl DoubleEndedIterator<Item = T>,
    ) -> impl Iterator<Item = T> {
        self.directed(range).take(self.limit)
    }

    pub(crate) fn directed<T>(
        &self,
        mut range: impl DoubleEndedIterator<Item = T>,
    ) -> impl Iterator<Item = T> {
        let descending = self.descending;
        std::iter::from_fn(move || if descending { range.next_back() } else { range.next() })
    }

    /// The order in which the scan meets two keys.
    pub(crate) fn compare(&self, one: &str, other: &str) -> Ordering {
        if self.descending { other.cmp(one) } else { one.cmp(other) }
    }
}
