//! Folding a stretch of the log in memory, while the next pages are read.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use ciranda_kernel::Position;
use ciranda_log::{Page, Reader};
use ciranda_views::{Folded, Harvest, Projection, Set};
use futures_util::FutureExt;
use tokio::sync::mpsc::{self, Receiver, Sender};
use uuid::Uuid;

use crate::Halt;

const PAGE_EVENTS: usize = 1_024;
const PAGES_AHEAD: usize = 2;
/// After this many events the next read, and the rest of the shop, get a turn on the thread.
const TURN_EVENTS: usize = 256;
/// A batch ends once its events hold this much data. The more orders it has, the more of their
/// random keys share a page of the store.
const EVENT_BYTES: usize = 16 << 20;
/// It also ends once it has read this much of the stored documents that they change.
const READ_BYTES: usize = 4 << 20;
/// A small event may bring a large document with it. Past this the batch fails, to be tried smaller.
const READ_BYTES_MAX: usize = 4 * READ_BYTES;

/// One set's changes up to a position.
#[derive(Default)]
pub(crate) struct Batch {
    pub through: Position,
    pub landmark: Option<(Position, Uuid)>,
    pub folded: Folded,
    pub harvest: Harvest,
}

pub(crate) struct Folder {
    pub reader: Reader,
    pub set: Set,
    pub projections: Vec<Arc<dyn Projection>>,
    pub bound: Position,
}

impl Folder {
    /// Folds about `limit` more events, in whole commits, once the last harvest has been taken.
    pub async fn extend(&self, mut batch: Batch, limit: usize) -> Result<Batch, Halt> {
        // One commit cannot be split.
        batch.folded.read_bytes_max = (limit > 1).then_some(READ_BYTES_MAX);
        let (send, pages) = mpsc::channel(PAGES_AHEAD);
        let read = self.read(batch.through, limit, send);
        tokio::try_join!(biased; read, self.fold(pages, &mut batch))?;
        batch.harvest = guarded("harvested", batch.folded.harvest(&self.set)).await??;
        Ok(batch)
    }

    async fn read(
        &self,
        mut after: Position,
        limit: usize,
        pages: Sender<Page>,
    ) -> Result<(), Halt> {
        let (mut log, mut count, mut bytes) =
            (self.reader.pages(after, limit.min(PAGE_EVENTS)), 0, 0);
        while after < self.bound && count < limit && bytes < EVENT_BYTES {
            let Ok(room) = pages.reserve().await else { break };
            let page = log.next().await?;
            if page.through == after {
                break;
            }
            after = page.through;
            count += page.events.len();
            bytes += page.public().map(|event| event.data.as_str().len()).sum::<usize>();
            room.send(page);
        }
        Ok(())
    }

    async fn fold(&self, mut pages: Receiver<Page>, batch: &mut Batch) -> Result<(), Halt> {
        while batch.folded.bytes_read() < READ_BYTES
            && let Some(page) = pages.recv().await
        {
            batch.through = page.through.min(self.bound);
            let events = page.public().map(Arc::as_ref);
            let events: Vec<_> = events.filter(|event| event.position <= batch.through).collect();
            for turn in events.chunks(TURN_EVENTS) {
                for projection in &self.projections {
                    let fold = projection.fold(turn, &self.set, &mut batch.folded);
                    guarded(projection.name(), fold).await??;
                }
                if turn.len() == TURN_EVENTS {
                    tokio::task::yield_now().await;
                }
            }
            batch.landmark = events.last().map(|last| (last.position, last.id)).or(batch.landmark);
        }
        Ok(())
    }
}

async fn guarded<T>(view: &str, work: impl Future<Output = T>) -> Result<T, Halt> {
    let outcome = AssertUnwindSafe(work).catch_unwind().await;
    outcome.map_err(|_| Halt::Stuck(format!("the {view} view panicked")))
}
