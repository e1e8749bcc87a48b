//! Folding a stretch of the log in memory, a page at a time, while the next page is read.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use ciranda_kernel::{Position, Recorded};
use ciranda_log::Reader;
use ciranda_views::{Folded, Harvest, Projection, Set};
use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use uuid::Uuid;

use crate::Halt;

const PAGE_EVENTS: usize = 4_096;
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
        let read = |after| self.reader.read_after(after, limit.min(PAGE_EVENTS));
        let (mut page, mut count, mut bytes) = (read(batch.through).await?, 0, 0);
        loop {
            let through = page.through.min(self.bound);
            let events: Vec<_> =
                page.public().map(Arc::as_ref).filter(|event| event.position <= through).collect();
            count += page.events.len();
            bytes += events.iter().map(|event| event.data.as_str().len()).sum::<usize>();
            let goes_on = batch.through < through
                && through < self.bound
                && count < limit
                && bytes < EVENT_BYTES
                && batch.folded.bytes_read() < READ_BYTES;
            let next = OptionFuture::from(goes_on.then(|| read(through)));
            let (next, folded) = tokio::join!(biased; next, self.fold(&events, &mut batch.folded));
            folded?;
            batch.landmark =
                events.last().map(|event| (event.position, event.id)).or(batch.landmark);
            batch.through = through;
            let Some(next) = next else {
                batch.harvest = batch.folded.harvest()?;
                return Ok(batch);
            };
            page = next?;
            tokio::task::yield_now().await;
        }
    }

    async fn fold(&self, events: &[&Recorded], folded: &mut Folded) -> Result<(), Halt> {
        for projection in &self.projections {
            let outcome =
                AssertUnwindSafe(projection.fold(events, &self.set, folded)).catch_unwind().await;
            outcome
                .map_err(|_| Halt::Stuck(format!("the {} view panicked", projection.name())))??;
        }
        Ok(())
    }
}
