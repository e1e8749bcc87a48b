//! The log in KurrentDB 26.0.3 or later. `docs/kurrentdb.md` describes the streams and their cost.
//!
//! Each group of commits is one atomic append to its aggregates' streams, to the *log* stream,
//! which repeats the events in one order, and to the [ledger](ledger), which holds the records.
//! Every append expects the ledger's revision, so processes take turns, and each knows the
//! positions, the time and the records that its group follows.

mod append;
mod erasure;
mod layout;
mod ledger;
mod plan;
mod server;
mod session;
mod settings;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use async_trait::async_trait;
use ciranda_kernel::{Position, Recorded};
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::sync::{Mutex, MutexGuard};
use tokio::time::{Instant, timeout};
use uuid::Uuid;

use self::layout::Layout;
use self::ledger::Ledger;
use self::server::{CALL_TIMEOUT, Server};
use self::settings::Settings;
use crate::store::READ_BYTES_MAX;
use crate::{Appended, Commit, Landmark, Record, Store, StoreError, StreamRead};

/// Reads that one request of the store may have under way.
const READS_AT_ONCE: usize = 32;
/// Ledger entries fetched at a time.
const LEDGER_PAGE: usize = 256;

pub struct KurrentStore {
    id: Uuid,
    instance: Uuid,
    server: Server,
    layout: Layout,
    ledger: Mutex<Ledger>,
    last_written: parking_lot::Mutex<Option<Landmark>>,
    /// When an erasure that could not be finished is next tried.
    erase_at: parking_lot::Mutex<Instant>,
}

impl KurrentStore {
    /// Takes a connection string of KurrentDB's, and starts a log there if it finds none.
    pub async fn open(url: &str) -> Result<Self, StoreError> {
        let store = Self::unidentified(url)?;
        if store.current_ledger().await?.id().is_none() {
            store.write(&[]).await?;
        }
        store.identify().await
    }

    /// Like [`Self::open`], but refuses a server that holds no log.
    pub async fn open_existing(url: &str) -> Result<Self, StoreError> {
        Self::unidentified(url)?.identify().await
    }

    fn unidentified(url: &str) -> Result<Self, StoreError> {
        let settings = Settings::parse(url)?;
        Ok(Self {
            id: Uuid::nil(),
            instance: Uuid::new_v4(),
            layout: Layout::new(&settings.stream_prefix),
            server: Server::new(settings),
            ledger: Mutex::default(),
            last_written: None.into(),
            erase_at: Instant::now().into(),
        })
    }

    async fn identify(self) -> Result<Self, StoreError> {
        let id = self.current_ledger().await?.id();
        let absent = || format!("KurrentDB has no log: there is no stream {}", self.layout.ledger);
        Ok(Self { id: id.ok_or_else(|| StoreError::Unusable(absent()))?, ..self })
    }

    /// The ledger, as this process last knew it.
    async fn held_ledger(&self) -> Result<MutexGuard<'_, Ledger>, StoreError> {
        let locked = timeout(CALL_TIMEOUT, self.ledger.lock()).await;
        locked.map_err(|_| StoreError::Unavailable("KurrentDB is slow to answer".into()))
    }

    /// The ledger, with every entry that was acknowledged before this call.
    async fn current_ledger(&self) -> Result<MutexGuard<'_, Ledger>, StoreError> {
        let asked = Instant::now();
        let mut ledger = self.held_ledger().await?;
        // Callers that waited for the lock together share one read, begun after they all asked.
        while ledger.current_at.is_none_or(|at| at <= asked) {
            let started = Instant::now();
            let page = self.server.read(&self.layout.ledger, ledger.length(), LEDGER_PAGE).await?;
            page.iter().try_for_each(|stored| ledger.follow(stored))?;
            if page.len() < LEDGER_PAGE {
                ledger.current_at = Some(started);
                break;
            }
        }
        Ok(ledger)
    }

    /// A stream's events as they are stored, which for a private one is without their data.
    async fn read_envelopes(&self, read: &StreamRead) -> Result<Vec<Recorded>, StoreError> {
        let stream = self.layout.envelopes(&read.stream);
        let stored = self.server.read(&stream, read.after, read.limit).await?;
        layout::decode(&stream, read.after, stored)
    }
}

#[async_trait]
impl Store for KurrentStore {
    fn id(&self) -> Uuid {
        self.id
    }

    fn instance(&self) -> Uuid {
        self.instance
    }

    async fn append(&self, group: Arc<Vec<Commit>>) -> Result<Appended, StoreError> {
        let appended = self.write(&group).await?;
        self.finish_erasures().await;
        Ok(appended)
    }

    async fn head(&self) -> Result<Position, StoreError> {
        Ok(Position(self.server.length(&self.layout.log).await?))
    }

    async fn read_all(&self, after: Position, limit: usize) -> Result<Vec<Recorded>, StoreError> {
        let log = &self.layout.log;
        let stored = self.server.read_within(log, after.0, limit, READ_BYTES_MAX).await?;
        let mut events = layout::decode(log, after.0, stored)?;
        self.add_private_data(events.iter_mut().collect()).await?;
        Ok(events)
    }

    async fn read_streams(&self, reads: &[StreamRead]) -> Result<Vec<Vec<Recorded>>, StoreError> {
        let mut streams =
            run_all(reads.iter().map(|read| self.read_envelopes(read)).collect()).await?;
        self.add_private_data(streams.iter_mut().flatten().collect()).await?;
        Ok(streams)
    }

    async fn read_records(
        &self,
        from: &str,
        until: &str,
        limit: usize,
    ) -> Result<Vec<Record>, StoreError> {
        let ledger = self.current_ledger().await?;
        let wanted = |record: &Record| *record.key < *until && !erasure::is_marker(&record.key);
        Ok(ledger.records_from(from).take_while(wanted).take(limit).collect())
    }
}

/// The answers to some calls, in order, with a bounded number under way at once.
async fn run_all<T>(
    calls: Vec<impl Future<Output = Result<T, StoreError>>>,
) -> Result<Vec<T>, StoreError> {
    stream::iter(calls).buffered(READS_AT_ONCE).try_collect().await
}
