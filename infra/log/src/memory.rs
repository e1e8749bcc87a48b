use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;

use async_trait::async_trait;
use ciranda_kernel::{Data, Position, Recorded, StreamName};
use foldhash::HashMap;
use parking_lot::Mutex;
use uuid::Uuid;

use crate::store::{ERASED, End};
use crate::{Appended, Commit, Record, Rejection, Stamp, Store, StoreError, StreamRead};

/// A log that lasts as long as the process, for tests and simulations.
#[derive(Clone)]
pub struct MemoryStore {
    id: Uuid,
    instance: Uuid,
    contents: Arc<Mutex<Contents>>,
}

#[derive(Clone, Default)]
struct Contents {
    end: End,
    events: Vec<Recorded>,
    /// Indexes into `events`, by version.
    streams: HashMap<StreamName, Vec<usize>>,
    records: BTreeMap<String, Record>,
}

impl MemoryStore {
    pub fn new(id: Uuid) -> Self {
        Self { id, instance: id, contents: Arc::default() }
    }

    /// The same log, as another process would open it.
    #[must_use]
    pub fn reopen(&self, instance: Uuid) -> Self {
        Self { instance, ..self.clone() }
    }

    /// A copy of the log as it stands, as a replica or a backup would hold it.
    #[must_use]
    pub fn copy(&self) -> Self {
        Self { contents: Arc::new(Mutex::new(self.contents.lock().clone())), ..self.clone() }
    }

    /// Puts a [copy](Self::copy) in the log's place, under every process that has it open.
    pub fn replace_with(&self, copy: &Self) {
        let contents = copy.contents.lock().clone();
        *self.contents.lock() = contents;
    }
}

impl Contents {
    fn stream(&self, name: &StreamName) -> &[usize] {
        self.streams.get(name).map_or(&[], Vec::as_slice)
    }

    fn record_version(&self, key: &str) -> u64 {
        self.records.get(key).map_or(0, |record| record.version)
    }

    fn commit(&mut self, commit: &Commit) -> Result<Stamp, Rejection> {
        let Ok(verdict) = commit.check::<Infallible>(
            |landmark| {
                let held = self.events.get((landmark.position.0 as usize).wrapping_sub(1));
                Ok(held.is_some_and(|event| event.id == landmark.id))
            },
            |stream| Ok(self.stream(stream).len() as u64),
            |key| Ok(self.record_version(key)),
        );
        verdict?;
        for stream in &commit.erasures {
            for index in self.stream(stream).to_vec() {
                self.events[index].event.data = Data::new(ERASED.into());
            }
        }
        let (stamp, fall) = self.end.stamp(commit);
        for mut recorded in stamp.clone().record(commit.clone()) {
            // Keep only the text, as a real store would.
            recorded.event.data = Data::new(recorded.data.as_str().into());
            self.streams.entry(recorded.stream.clone()).or_default().push(self.events.len());
            self.events.push(recorded);
        }
        for put in commit.puts.iter().chain(&fall) {
            let (key, version) = (put.key.clone(), self.record_version(&put.key) + 1);
            match put.value.clone() {
                Some(value) => self.records.insert(key.clone(), Record { key, version, value }),
                None => self.records.remove(&key),
            };
        }
        Ok(stamp)
    }
}

#[async_trait]
impl Store for MemoryStore {
    fn id(&self) -> Uuid {
        self.id
    }

    fn instance(&self) -> Uuid {
        self.instance
    }

    async fn append(&self, group: Arc<Vec<Commit>>) -> Result<Appended, StoreError> {
        let mut contents = self.contents.lock();
        let previous_head = contents.end.position;
        let outcomes = group.iter().map(|commit| contents.commit(commit)).collect();
        Ok(Appended { previous_head, outcomes })
    }

    async fn head(&self) -> Result<Position, StoreError> {
        Ok(self.contents.lock().end.position)
    }

    async fn read_all(&self, after: Position, limit: usize) -> Result<Vec<Recorded>, StoreError> {
        Ok(self.contents.lock().events.iter().skip(after.0 as usize).take(limit).cloned().collect())
    }

    async fn read_streams(&self, reads: &[StreamRead]) -> Result<Vec<Vec<Recorded>>, StoreError> {
        let contents = self.contents.lock();
        let read = |read: &StreamRead| {
            let indexes = contents.stream(&read.stream).iter().skip(read.after as usize);
            indexes.take(read.limit).map(|&index| contents.events[index].clone()).collect()
        };
        Ok(reads.iter().map(read).collect())
    }

    async fn read_records(
        &self,
        from: &str,
        until: &str,
        limit: usize,
    ) -> Result<Vec<Record>, StoreError> {
        let contents = self.contents.lock();
        let records = contents.records.range(from.to_owned()..).map(|(_, record)| record);
        Ok(records.take_while(|record| record.key.as_str() < until).take(limit).cloned().collect())
    }
}
