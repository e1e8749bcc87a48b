use std::collections::BTreeMap;

use async_trait::async_trait;
use parking_lot::Mutex;

use crate::{Action, Keyspace, Scan, ViewError, ViewStore};

type Entries = BTreeMap<(Keyspace, String), String>;

/// Views that last as long as the process, for tests and simulations.
#[derive(Default)]
pub struct MemoryViews(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    manifest: (u64, String),
    sets: BTreeMap<String, Entries>,
}

impl Contents {
    fn set(&mut self, name: &str) -> Result<&mut Entries, ViewError> {
        self.sets.get_mut(name).ok_or_else(|| ViewError::NoSuchSet(name.into()))
    }
}

#[async_trait]
impl ViewStore for MemoryViews {
    async fn manifest(&self) -> Result<(u64, String), ViewError> {
        Ok(self.0.lock().manifest.clone())
    }

    async fn documents(
        &self,
        set: &str,
        keys: &[String],
    ) -> Result<Vec<Option<String>>, ViewError> {
        let mut contents = self.0.lock();
        let set = contents.set(set)?;
        Ok(keys.iter().map(|key| set.get(&(Keyspace::Documents, key.clone())).cloned()).collect())
    }

    async fn scan(&self, set: &str, scan: &Scan) -> Result<Vec<(String, String)>, ViewError> {
        let mut contents = self.0.lock();
        let range = contents
            .set(set)?
            .range((scan.keyspace, scan.from.clone())..(scan.keyspace, scan.until.clone()));
        Ok(scan.take(range.map(|((_, key), value)| (key.clone(), value.clone()))).collect())
    }

    async fn write(
        &self,
        revision: u64,
        manifest: String,
        action: Action,
    ) -> Result<(), ViewError> {
        let mut contents = self.0.lock();
        if contents.manifest.0 != revision {
            return Err(ViewError::Superseded);
        }
        match action {
            Action::None => {}
            Action::Create(set) => drop(contents.sets.insert(set, Entries::new())),
            Action::Drop(set) => drop(contents.sets.remove(&set)),
            Action::Rename { from, to } => {
                let entries = contents.sets.remove(&from).ok_or(ViewError::NoSuchSet(from))?;
                contents.sets.insert(to, entries);
            }
            Action::Apply(set, changes) => {
                let set = contents.set(&set)?;
                for keyspace in Keyspace::BOTH {
                    for (key, value) in changes.sorted(keyspace) {
                        match value {
                            Some(value) => set.insert((keyspace, key.into()), value.into()),
                            None => set.remove(&(keyspace, key.into())),
                        };
                    }
                }
            }
        }
        contents.manifest = (revision + 1, manifest);
        Ok(())
    }
}
