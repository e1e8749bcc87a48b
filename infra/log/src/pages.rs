//! Reading a long range of the log, in pages of whole commits.

use ciranda_kernel::{Position, Recorded};
use tokio::sync::mpsc::{self, Receiver, Sender};

use crate::reader::STEP;
use crate::{Page, Reader, StoreError};

/// How many reads of the store may wait for the caller.
const READS_AHEAD: usize = 4;

/// Gives the same events as calling [`Reader::read_after`] again and again. When it starts far
/// behind, it reads the store ahead while the caller works on the last page.
pub struct Pages {
    reader: Reader,
    after: Position,
    limit: usize,
    /// Closes when the read-ahead catches up or fails. A direct read then reports any failure.
    ahead: Option<Receiver<Vec<Recorded>>>,
    /// Events read from the store that no page has held yet.
    buffer: Vec<Recorded>,
}

impl Reader {
    pub fn pages(&self, after: Position, limit: usize) -> Pages {
        let ahead = self.is_far_behind(after).then(|| {
            let (queue, ahead) = mpsc::channel(READS_AHEAD);
            if !self.store().read_ahead(after, limit, &queue) {
                tokio::spawn(self.clone().read_ahead(after, limit, queue));
            }
            ahead
        });
        Pages { reader: self.clone(), after, limit, ahead, buffer: Vec::new() }
    }

    /// One page from the store itself, whatever the tail holds.
    pub(crate) async fn read_commits(
        &self,
        after: Position,
        limit: usize,
    ) -> Result<Page, StoreError> {
        let mut pages =
            Pages { reader: self.clone(), after, limit, ahead: None, buffer: Vec::new() };
        pages.next_from_store().await
    }

    async fn read_ahead(self, mut after: Position, limit: usize, queue: Sender<Vec<Recorded>>) {
        while self.is_far_behind(after)
            && let Ok(room) = queue.reserve().await
            && let Ok(events) = self.monitor().read_all(after, limit).await
            && let Some(last) = events.last()
        {
            after = last.position;
            room.send(events);
        }
    }
}

impl Pages {
    pub async fn next(&mut self) -> Result<Page, StoreError> {
        let page = match self.ahead {
            Some(_) => self.next_from_store().await?,
            None => self.reader.read_after(self.after, self.limit).await?,
        };
        self.after = page.through;
        Ok(page)
    }

    /// A read may stop inside a commit. The page then ends before that commit, unless it is the
    /// page's only one, in which case the rest of it is read.
    async fn next_from_store(&mut self) -> Result<Page, StoreError> {
        self.read(self.limit).await?;
        let mut end = self.buffer.iter().rposition(|event| event.ends_commit);
        while end.is_none()
            && let Some(commit) = self.buffer.last().map(|last| last.commit)
        {
            if self.read(STEP).await? == 0 {
                return Err(StoreError::Unusable(format!("commit {commit} has no end")));
            }
            end = self.buffer.iter().position(|event| event.ends_commit);
        }
        Ok(self.reader.page(self.after, self.buffer.drain(..end.map_or(0, |end| end + 1))))
    }

    /// Adds the store's next events to the buffer, and says how many there were.
    async fn read(&mut self, limit: usize) -> Result<usize, StoreError> {
        let events = if let Some(ahead) = &mut self.ahead
            && let Some(events) = ahead.recv().await
        {
            events
        } else {
            self.ahead = None;
            let after = self.buffer.last().map_or(self.after, |last| last.position);
            self.reader.monitor().read_all(after, limit).await?
        };
        let count = events.len();
        self.buffer.extend(events);
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use ciranda_kernel::Catalog;
    use uuid::Uuid;

    use super::*;
    use crate::conformance::{commit, event};
    use crate::{MemoryStore, Store};

    #[tokio::test(start_paused = true)]
    async fn only_a_reader_that_is_far_behind_reads_ahead() {
        let store = Arc::new(MemoryStore::new(Uuid::nil()));
        let open = async || crate::open(store.clone(), Catalog::default()).await.unwrap();
        let (idle, _) = open().await;
        let commits = (1..=20_000).map(|version| commit([event("s-1", version)]));
        store.append(Arc::new(commits.collect())).await.unwrap();
        let head = idle.head().await.unwrap();
        let (late, writer) = open().await;
        writer.append(commit([event("s-1", 20_001)])).await.unwrap();

        // The start of the log lies past the idle reader's tail, and before the late one's.
        for reader in [idle, late] {
            let behind = reader.pages(Position::START, 10);
            tokio::time::sleep(std::time::Duration::from_millis(1)).await;
            assert_eq!(behind.ahead.map(|queue| queue.len()), Some(READS_AHEAD));
            assert!(reader.pages(head, 10).ahead.is_none());
        }
    }
}
