use std::fmt;
use std::sync::Arc;

use ciranda_kernel::SmolStr;
use serde::de::DeserializeOwned;

use crate::{Keyspace, Scan, View, ViewError, ViewStore};

/// Reads one set of views. Documents come back as the JSON that the API answers with.
#[derive(Clone)]
pub struct Set {
    store: Arc<dyn ViewStore>,
    name: SmolStr,
}

impl fmt::Debug for Set {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Set").field(&self.name).finish()
    }
}

/// Joins the parts of a key. No part can hold a tab, so no key is a prefix of another's by chance.
pub(crate) fn key(kind: &str, id: &str) -> String {
    [kind, "\t", id].concat()
}

pub(crate) fn parse<T: DeserializeOwned>(key: &str, json: &str) -> Result<T, ViewError> {
    serde_json::from_str(json).map_err(|_| ViewError::Damaged(key.replace('\t', " ")))
}

impl Set {
    pub(crate) fn new(store: Arc<dyn ViewStore>, name: &str) -> Self {
        Self { store, name: name.into() }
    }

    pub async fn get<V: View>(&self, id: &str) -> Result<Option<String>, ViewError> {
        self.document(key(V::NAME, id)).await
    }

    /// Up to `limit` documents with their ids, in order of id after `after`.
    pub async fn list<V: View>(
        &self,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<(String, String)>, ViewError> {
        let prefix = key(V::NAME, "");
        let found = self.scan(&Scan::prefixed(Keyspace::Documents, &prefix, after, limit)).await?;
        Ok(found.into_iter().map(|(key, json)| (key[prefix.len()..].into(), json)).collect())
    }

    pub async fn scan(&self, scan: &Scan) -> Result<Vec<(String, String)>, ViewError> {
        if scan.from >= scan.until {
            return Ok(Vec::new());
        }
        self.store.scan(&self.name, scan).await
    }

    pub(crate) async fn document(&self, key: String) -> Result<Option<String>, ViewError> {
        Ok(self.documents(&[key]).await?.pop().flatten())
    }

    pub(crate) async fn documents(
        &self,
        keys: &[String],
    ) -> Result<Vec<Option<String>>, ViewError> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        self.store.documents(&self.name, keys).await
    }
}
