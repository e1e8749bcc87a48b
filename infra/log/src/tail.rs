use std::collections::VecDeque;
use std::sync::Arc;

use ciranda_kernel::{Position, Recorded};

use crate::Page;
use crate::reader::Wants;

/// About a fifth of a second of a busy shop. A subscriber further behind reads the store.
const EVENTS_MAX: usize = 16_384;
const BYTES_MAX: usize = 8 << 20;

/// The newest events, parsed once and shared by every subscriber in the process.
pub(crate) struct Tail {
    /// The tail holds every event in `start < position <= end`.
    start: Position,
    end: Position,
    events: VecDeque<Arc<Recorded>>,
    bytes: usize,
}

impl Tail {
    pub fn at(head: Position) -> Self {
        Self { start: head, end: head, events: VecDeque::new(), bytes: 0 }
    }

    pub fn start(&self) -> Position {
        self.start
    }

    pub fn end(&self) -> Position {
        self.end
    }

    /// Adds the page that follows `after`. If that leaves a gap, the tail starts afresh.
    pub fn extend(&mut self, after: Position, page: &Page) {
        if page.through <= self.end {
            return;
        }
        if after > self.end {
            *self = Self::at(after);
        }
        let all = page.events.iter().chain(&page.private);
        let mut new = Vec::from_iter(all.filter(|event| event.position > self.end));
        new.sort_by_key(|event| event.position);
        for event in new {
            self.bytes += event.data.as_str().len();
            self.events.push_back(event.clone());
        }
        self.end = page.through;
        while (self.events.len() > EVENTS_MAX || self.bytes > BYTES_MAX)
            && let Some(oldest) = self.events.pop_front()
        {
            self.bytes -= oldest.data.as_str().len();
            self.start = oldest.position;
        }
    }

    /// Whole commits after `after`, or `None` if the tail does not hold what comes next. The page
    /// has only the events that are wanted.
    pub fn read(&self, after: Position, limit: usize, wants: &Wants) -> Option<Page> {
        if after < self.start || after >= self.end {
            return None;
        }
        // Positions rise by at least one, so the first event lies no further back than this.
        let from = self.events.len().saturating_sub((self.end.0 - after.0) as usize);
        let (mut page, mut seen) =
            (Page { events: Vec::new(), private: Vec::new(), through: self.end }, 0);
        for event in self.events.range(from..).skip_while(|event| event.position <= after) {
            let is_private = event.stream.is_private();
            if wants(event) {
                if is_private { &mut page.private } else { &mut page.events }.push(event.clone());
            }
            seen += usize::from(!is_private);
            if seen >= limit && event.ends_commit {
                page.through = event.position;
                break;
            }
        }
        Some(page)
    }
}
