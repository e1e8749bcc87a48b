use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::time::Duration;

use ciranda_kernel::{Catalog, EventRef, Position, Recorded, StreamName};
use parking_lot::RwLock;
use serde::de::DeserializeOwned;
use tokio::sync::Notify;
use uuid::Uuid;

use crate::monitor::Monitor;
use crate::tail::Tail;
use crate::{Landmark, Loss, Record, Store, StoreError, StreamRead};

/// The store is polled for other processes' commits: often while they arrive, and seldom when idle.
const POLL_MIN: Duration = Duration::from_millis(2);
const POLL_MAX: Duration = Duration::from_millis(100);

/// How many events are fetched at a time when all of a stream, or of a commit, is wanted.
pub(crate) const STEP: usize = 512;
const PAGE_RECORDS: usize = 1_000;

/// Other processes' events are read ahead once this many lie past the tail. Fewer are read into the
/// tail, where subscribers share them.
const FAR_BEHIND_EVENTS: u64 = 16_384;

/// Picks events. It is asked of every one, so it must be quick.
pub type Wants<'a> = dyn Fn(&Recorded) -> bool + Sync + 'a;

/// Reads the log, and cannot write it. Every event that it returns has been upcast.
#[derive(Clone)]
pub struct Reader(Arc<Shared>);

struct Shared {
    monitor: Monitor,
    catalog: Catalog,
    tail: RwLock<Tail>,
    /// Held while fetching the events after the tail, so that subscribers share one read.
    extending: tokio::sync::Mutex<()>,
    head: AtomicU64,
    /// Not a `watch`, which wakes its waiters in a random order that no seed could repeat.
    advanced: Notify,
}

/// A run of whole commits.
#[derive(Clone, Debug)]
pub struct Page {
    /// None of these is private, so a subscriber cannot pass personal data on by mistake.
    pub events: Vec<Arc<Recorded>>,
    /// The private ones, for the e-mail index. One that was erased a moment ago may not be blank yet.
    pub private: Vec<Arc<Recorded>>,
    /// The position to read after next. It may lie past the last event in `events`.
    pub through: Position,
}

impl Page {
    pub(crate) fn of(after: Position, all: impl IntoIterator<Item = Arc<Recorded>>) -> Self {
        let mut through = after;
        let all = all.into_iter().inspect(|event| through = through.max(event.position));
        let (private, events) = all.partition(|event| event.stream.is_private());
        Self { events, private, through }
    }

    /// The events that are not Ciranda's own bookkeeping.
    pub fn public(&self) -> impl Iterator<Item = &Arc<Recorded>> {
        self.events.iter().filter(|event| event.stream.is_public())
    }
}

impl Reader {
    pub(crate) async fn start(store: Arc<dyn Store>, catalog: Catalog) -> Result<Self, StoreError> {
        let monitor = Monitor::new(store);
        let head = monitor.head().await?;
        let shared = Arc::new(Shared {
            monitor,
            catalog,
            tail: RwLock::new(Tail::at(head)),
            extending: tokio::sync::Mutex::default(),
            head: AtomicU64::new(head.0),
            advanced: Notify::new(),
        });
        tokio::spawn(notice_other_writers(Arc::downgrade(&shared)));
        Ok(Self(shared))
    }

    /// Tells this log from any other.
    pub fn log_id(&self) -> Uuid {
        self.store().id()
    }

    pub fn catalog(&self) -> &Catalog {
        &self.0.catalog
    }

    /// Asks the store for its newest position.
    pub async fn head(&self) -> Result<Position, StoreError> {
        let head = self.0.monitor.head().await?;
        self.advance(head);
        Ok(head)
    }

    /// Fails if the log is out of reach, is damaged, or has lost events that a process has seen.
    /// After the last two, this process reads and writes no more events.
    pub async fn check(&self) -> Result<(), StoreError> {
        self.0.monitor.check().await
    }

    /// What has made this process stop using the log, if anything has.
    pub fn fault(&self) -> Option<StoreError> {
        self.0.monitor.fault().err()
    }

    pub async fn holds(&self, landmark: Landmark) -> Result<bool, StoreError> {
        landmark.is_in(self.store()).await
    }

    /// Stops every process from using the log, because the views or Kafka hold events that it lacks.
    pub async fn report(&self, loss: Loss) -> StoreError {
        self.0.monitor.report(loss).await
    }

    /// The newest position that this process has heard of.
    pub fn known_head(&self) -> Position {
        Position(self.0.head.load(SeqCst))
    }

    /// Returns once the log has grown past `position`. The caller bounds the wait.
    pub async fn wait_past(&self, position: Position) {
        loop {
            // Created before the check, so that an advance in between is not missed.
            let advanced = self.0.advanced.notified();
            if self.known_head() > position {
                return;
            }
            advanced.await;
        }
    }

    /// The commits after `after`: up to about `limit` events, and more only to finish a commit.
    /// At the end of the log, `through` is `after`.
    pub async fn read_after(&self, after: Position, limit: usize) -> Result<Page, StoreError> {
        self.read_wanted(after, limit, &|_| true).await
    }

    /// The same, without the events that are not wanted. The newest are then never copied.
    pub async fn read_wanted(
        &self,
        after: Position,
        limit: usize,
        wants: &Wants<'_>,
    ) -> Result<Page, StoreError> {
        let tail_end = {
            let tail = self.0.tail.read();
            match tail.read(after, limit, wants) {
                Some(page) => return Ok(page),
                None => tail.end(),
            }
        };
        let mut page = if after < tail_end {
            self.read_commits(after, limit).await?
        } else {
            let _extending = self.0.extending.lock().await;
            if let Some(page) = self.0.tail.read().read(after, limit, wants) {
                return Ok(page);
            }
            let page = self.read_commits(after, limit).await?;
            self.publish(after, &page);
            page
        };
        page.events.retain(|event| wants(event));
        page.private.retain(|event| wants(event));
        Ok(page)
    }

    pub async fn read_streams(
        &self,
        reads: &[StreamRead],
    ) -> Result<Vec<Vec<Recorded>>, StoreError> {
        let mut streams = self.0.monitor.read_streams(reads).await?;
        streams.iter_mut().flatten().for_each(|found| self.0.catalog.upcast(&mut found.event));
        Ok(streams)
    }

    /// Up to `limit` events of one stream, after the version `after`.
    pub async fn read_stream(
        &self,
        stream: &StreamName,
        after: u64,
        limit: usize,
    ) -> Result<Vec<Recorded>, StoreError> {
        let read = StreamRead { stream: stream.clone(), after, limit };
        Ok(self.read_streams(&[read]).await?.pop().unwrap_or_default())
    }

    pub async fn read_event(&self, at: &EventRef) -> Result<Option<Recorded>, StoreError> {
        Ok(self.read_stream(&at.stream, at.version.saturating_sub(1), 1).await?.pop())
    }

    /// All the events of a few short streams, merged in log order, as they stood at one moment.
    pub async fn read_merged(&self, streams: &[StreamName]) -> Result<Vec<Recorded>, StoreError> {
        let head = self.head().await?;
        let from_start =
            |stream: &StreamName| StreamRead { stream: stream.clone(), after: 0, limit: STEP };
        let mut reads: Vec<_> = streams.iter().map(from_start).collect();
        let mut merged = Vec::new();
        while !reads.is_empty() {
            let found = self.read_streams(&reads).await?;
            let unfinished = reads.into_iter().zip(&found).filter(|(_, got)| got.len() == STEP);
            reads = unfinished
                .map(|(read, _)| StreamRead { after: read.after + STEP as u64, ..read })
                .collect();
            merged.extend(found.into_iter().flatten().filter(|event| event.position <= head));
        }
        merged.sort_by_key(|event| event.position);
        Ok(merged)
    }

    /// Records are read even after a fault, so that the shop can still say how things stand.
    pub async fn record(&self, key: &str) -> Result<Option<Record>, StoreError> {
        self.0.monitor.halt_on_damage(self.store().record(key).await)
    }

    /// What a record holds, if it exists.
    pub async fn value<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, StoreError> {
        self.record(key).await?.map(|record| record.parse()).transpose()
    }

    /// Up to `limit` records whose keys start with `prefix`, in order, after the key `after`.
    pub async fn records(
        &self,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Record>, StoreError> {
        self.0.monitor.halt_on_damage(self.store().records(prefix, after, limit).await)
    }

    /// Visits what each record under a key prefix holds, a page at a time.
    pub async fn for_each_value<T: DeserializeOwned>(
        &self,
        prefix: &str,
        mut visit: impl FnMut(T),
    ) -> Result<(), StoreError> {
        self.for_each_entry(prefix, |_, value| visit(value)).await
    }

    /// As [`Self::for_each_value`], and also gives what follows the prefix in each key.
    pub async fn for_each_entry<T: DeserializeOwned>(
        &self,
        prefix: &str,
        mut visit: impl FnMut(&str, T),
    ) -> Result<(), StoreError> {
        let mut after = None;
        loop {
            let page = self.records(prefix, after.as_deref(), PAGE_RECORDS).await?;
            for record in &page {
                visit(&record.key[prefix.len()..], record.parse()?);
            }
            let Some(last) = page.get(PAGE_RECORDS - 1) else { return Ok(()) };
            after = Some(last.key.clone());
            tokio::task::yield_now().await;
        }
    }

    pub(crate) fn store(&self) -> &dyn Store {
        &*self.0.monitor.store
    }

    pub(crate) fn monitor(&self) -> &Monitor {
        &self.0.monitor
    }

    /// Whether the events after `position` are too old for the tail, or are a long backlog past it.
    pub(crate) fn is_far_behind(&self, position: Position) -> bool {
        let tail = self.0.tail.read();
        let backlog = self.known_head().0.saturating_sub(position.0);
        position < tail.start() || (position >= tail.end() && backlog > FAR_BEHIND_EVENTS)
    }

    /// Shares the page that follows `after` with this process's subscribers, and wakes them.
    pub(crate) fn publish(&self, after: Position, page: &Page) {
        // `after` may lie past the head, so an empty page must not advance the head to it.
        if page.through > after {
            self.0.tail.write().extend(after, page);
            self.advance(page.through);
        }
    }

    pub(crate) fn advance(&self, position: Position) -> bool {
        let advanced = self.0.head.fetch_max(position.0, SeqCst) < position.0;
        if advanced {
            self.0.advanced.notify_waiters();
        }
        advanced
    }

    pub(crate) fn page(&self, after: Position, events: impl IntoIterator<Item = Recorded>) -> Page {
        let upcast = events.into_iter().map(|mut recorded| {
            self.0.catalog.upcast(&mut recorded.event);
            Arc::new(recorded)
        });
        Page::of(after, upcast)
    }
}

async fn notice_other_writers(shared: Weak<Shared>) {
    let mut pause = POLL_MAX;
    while let Some(reader) = shared.upgrade().map(Reader) {
        let _ = tokio::time::timeout(pause, reader.store().hint()).await;
        // An outage is reported by whoever needs the log; the poll just tries again.
        let advanced = reader.monitor().head().await.is_ok_and(|head| reader.advance(head));
        pause = if advanced { POLL_MIN } else { POLL_MAX.min(pause * 5 / 4) };
    }
}
