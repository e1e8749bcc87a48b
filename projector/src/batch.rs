//! Folding a range of the log in memory, into one batch of changes to write.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use ciranda_kernel::Position;
use ciranda_log::Reader;
use ciranda_views::emails::{self, DigestKey};
use ciranda_views::{Folded, Projection, Set, WriteBatch};
use futures_util::FutureExt;
use uuid::Uuid;

use crate::Halt;

const PAGE_EVENTS: usize = 1_024;
/// Folding yields after this many events, so that the read-ahead and other tasks can use the thread.
const YIELD_EVENTS: usize = 256;
/// A batch ends once its events' data, and the stored documents that they change, come to this
/// much. A large batch is cheaper to write, because more of its orders' random keys fall on the
/// same page of the store. Documents that are still cached from the batch before come on top.
const BATCH_BYTES: usize = 20 << 20;
/// Small events may change large documents. Past this the batch fails, and a smaller one is tried.
const READ_BYTES_MAX: usize = 32 << 20;

/// One set's changes up to a position.
#[derive(Default)]
pub(crate) struct Batch {
    pub through: Position,
    pub landmark: Option<(Position, Uuid)>,
    pub folded: Folded,
    pub to_write: WriteBatch,
}

pub(crate) struct BatchProjector {
    pub reader: Reader,
    pub set: Set,
    pub projections: Vec<Arc<dyn Projection>>,
    pub bound: Position,
    /// Present if the set keeps the e-mail index.
    pub digest_key: Option<DigestKey>,
}

impl BatchProjector {
    /// Folds about `limit` more events, in whole commits, and flushes them into `to_write`. The
    /// caller must have taken the previous one.
    pub async fn extend(&self, mut batch: Batch, limit: usize) -> Result<Batch, Halt> {
        // A batch of one commit cannot be made smaller, so it may read any amount.
        batch.folded.read_bytes_max = (limit > 1).then_some(READ_BYTES_MAX);
        self.fold(&mut batch, limit).await?;
        let flush = batch.folded.flush(&self.projections, &self.set);
        batch.to_write = catch_panic("flushed", flush).await??;
        Ok(batch)
    }

    async fn fold(&self, batch: &mut Batch, limit: usize) -> Result<(), Halt> {
        let mut pages = self.reader.pages(batch.through, limit.min(PAGE_EVENTS));
        let (mut count, mut bytes) = (0, 0);
        while batch.through < self.bound
            && count < limit
            && bytes + batch.folded.bytes_read() < BATCH_BYTES
        {
            let page = pages.next().await?;
            if page.through == batch.through {
                break;
            }
            batch.through = page.through.min(self.bound);
            let events = page.public().map(Arc::as_ref);
            let events: Vec<_> = events.filter(|event| event.position <= batch.through).collect();
            count += page.events.len();
            bytes += events.iter().map(|event| event.data.as_str().len()).sum::<usize>();
            for chunk in events.chunks(YIELD_EVENTS) {
                for projection in &self.projections {
                    let fold = projection.fold(chunk, &self.set, &mut batch.folded);
                    catch_panic(projection.name(), fold).await??;
                }
                if chunk.len() == YIELD_EVENTS {
                    tokio::task::yield_now().await;
                }
            }
            if let Some(key) = &self.digest_key {
                let private = page.private.iter().filter(|event| event.position <= batch.through);
                emails::fold(key, private.map(Arc::as_ref), &mut batch.folded);
            }
            batch.landmark = events.last().map(|last| (last.position, last.id)).or(batch.landmark);
        }
        Ok(())
    }
}

async fn catch_panic<T>(view: &str, work: impl Future<Output = T>) -> Result<T, Halt> {
    let outcome = AssertUnwindSafe(work).catch_unwind().await;
    outcome.map_err(|_| Halt::Stuck(format!("the {view} view panicked")))
}
