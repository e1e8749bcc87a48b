//! Reading a long stretch of the log, page after page.

use ciranda_kernel::{Position, Recorded};
use tokio::sync::mpsc::Receiver;

use crate::{Page, Reader, StoreError};

/// Gives the same events as calling [`Reader::read_after`] again and again, and sooner if the
/// store can read ahead.
pub struct Pages {
    reader: Reader,
    after: Position,
    limit: usize,
    ahead: Option<Receiver<Vec<Recorded>>>,
    /// The start of a commit that the last read cut.
    cut: Vec<Recorded>,
}

impl Reader {
    pub fn pages(&self, after: Position, limit: usize) -> Pages {
        let ahead = self.is_before_tail(after).then(|| self.store().read_ahead(after, limit));
        Pages { reader: self.clone(), after, limit, ahead: ahead.flatten(), cut: Vec::new() }
    }
}

impl Pages {
    pub async fn next(&mut self) -> Result<Page, StoreError> {
        let page = match self.next_ahead().await {
            Some(page) => page,
            None => self.reader.read_after(self.after, self.limit).await?,
        };
        self.after = page.through;
        Ok(page)
    }

    async fn next_ahead(&mut self) -> Option<Page> {
        loop {
            let mut events = self.ahead.as_mut()?.recv().await?;
            let Some(end) = events.iter().rposition(|event| event.ends_commit) else {
                self.cut.append(&mut events);
                continue;
            };
            let begun = std::mem::replace(&mut self.cut, events.split_off(end + 1));
            return Some(self.reader.page(self.after, begun.into_iter().chain(events)));
        }
    }
}
