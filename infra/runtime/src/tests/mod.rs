//! The runtime on a log in memory, with tokio's clock paused.

mod admission;
mod command_handler;
mod declarations;
mod loss;
mod retries;
mod subscriber;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use async_trait::async_trait;
use ciranda_kernel::{
    Aggregate, Catalog, Origin, Position, Recorded, Service, StreamType, Streams, Timestamp,
    Unreadable,
};
use ciranda_log::{Appended, Commit, MemoryStore, Record, Store, StoreError, StreamRead};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};
use uuid::Uuid;

use crate::{Context, RealWorld, Runtime, World};

#[derive(Serialize, Deserialize, IntoStaticStr, VariantNames)]
enum TankEvent {
    Changed { by: i64 },
}

#[derive(Clone, Default)]
struct Tank(i64);

impl Aggregate for Tank {
    const CATEGORY: &str = "tank";
    const SNAPSHOT_REVISION: Option<u32> = Some(2);
    type Event = TankEvent;

    fn evolve(&mut self, TankEvent::Changed { by }: &TankEvent) {
        self.0 += by;
    }

    fn to_snapshot(&self) -> Option<String> {
        Some(self.0.to_string())
    }

    fn from_snapshot(snapshot: &str) -> Option<Self> {
        snapshot.parse().ok().map(Self)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the tank would run dry")]
struct Dry;

/// Changes a tank's level, never to below zero, and answers with the level. It panics at 13.
struct Tanks;

impl Service for Tanks {
    const NAME: &str = "tanks";
    type Command = i64;
    type Answer = i64;
    type Refusal = Dry;

    fn decide(&self, id: &str, &by: &i64, streams: &mut Streams<'_>) -> Result<i64, Dry> {
        let level = streams.append::<Tank>(id, TankEvent::Changed { by }).0;
        assert_ne!(by, 13, "unlucky");
        if level < 0 { Err(Dry) } else { Ok(level) }
    }
}

/// What to do with a commit: `None` lets it through.
type Sabotage = Box<dyn FnMut(&Commit) -> Option<StoreError> + Send>;

/// One process's connection to the log.
struct Link {
    store: MemoryStore,
    sabotage: Mutex<Sabotage>,
    events_read: AtomicUsize,
    /// Appends wait for as long as this is locked.
    flush: tokio::sync::Mutex<()>,
}

#[async_trait]
impl Store for Link {
    fn id(&self) -> Uuid {
        self.store.id()
    }

    fn instance(&self) -> Uuid {
        self.store.instance()
    }

    async fn append(&self, group: Arc<Vec<Commit>>) -> Result<Appended, StoreError> {
        drop(self.flush.lock().await);
        let fault = group.iter().find_map(&mut *self.sabotage.lock());
        match fault {
            Some(lost @ StoreError::OutcomeUnknown(_)) => {
                self.store.append(group).await.and(Err(lost))
            }
            Some(error) => Err(error),
            None => self.store.append(group).await,
        }
    }

    async fn head(&self) -> Result<Position, StoreError> {
        self.store.head().await
    }

    async fn read_all(&self, after: Position, limit: usize) -> Result<Vec<Recorded>, StoreError> {
        self.store.read_all(after, limit).await
    }

    async fn read_streams(&self, reads: &[StreamRead]) -> Result<Vec<Vec<Recorded>>, StoreError> {
        let found = self.store.read_streams(reads).await?;
        self.events_read.fetch_add(found.iter().map(Vec::len).sum(), SeqCst);
        Ok(found)
    }

    async fn read_records(
        &self,
        from: &str,
        until: &str,
        limit: usize,
    ) -> Result<Vec<Record>, StoreError> {
        self.store.read_records(from, until, limit).await
    }
}

async fn process(log: &MemoryStore) -> (Runtime, Arc<Link>) {
    process_with(log, Arc::new(RealWorld), Some(3)).await
}

/// Its time of day moves with tokio's paused clock.
struct PausedWorld(Mutex<Timestamp>, tokio::time::Instant);

impl PausedWorld {
    fn start() -> Arc<Self> {
        Arc::new(Self(RealWorld.now().into(), tokio::time::Instant::now()))
    }

    fn skip(&self, time: Duration) {
        *self.0.lock() += time;
    }
}

impl World for PausedWorld {
    fn now(&self) -> Timestamp {
        *self.0.lock() + self.1.elapsed()
    }

    fn new_id(&self) -> Uuid {
        Uuid::new_v4()
    }
}

async fn process_with(
    log: &MemoryStore,
    world: Arc<dyn World>,
    retry_attempts: Option<u32>,
) -> (Runtime, Arc<Link>) {
    let store = log.reopen(Uuid::new_v4());
    let (events_read, flush) = Default::default();
    let link =
        Arc::new(Link { store, sabotage: Mutex::new(Box::new(|_| None)), events_read, flush });
    let (reader, writer) = ciranda_log::open(link.clone(), catalog_of::<Tank>()).await.unwrap();
    (Runtime::new(reader, writer, world, retry_attempts), link)
}

fn catalog_of<A: Aggregate>() -> Catalog {
    Catalog { streams: vec![StreamType::of::<A>(false)], ..Catalog::default() }
}

fn new_log() -> MemoryStore {
    MemoryStore::new(Uuid::new_v4())
}

fn about(order: &str) -> Context {
    Context {
        origin: Origin { order_id: Some(order.into()), ..Origin::default() },
        ..Context::default()
    }
}

#[track_caller]
fn eventually(holds: impl AsyncFn() -> bool) -> impl Future<Output = ()> {
    let caller = std::panic::Location::caller();
    async move {
        for _ in 0..3_000 {
            if holds().await {
                return;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        panic!("the condition at {caller} never held");
    }
}
