use std::collections::VecDeque;

/// Events finish in any order, and a checkpoint is saved only once all before it have finished.
pub(super) struct Checkpoints<C> {
    /// Each delivery's checkpoint and count of outstanding work, from the oldest unfinished one on.
    open: VecDeque<(C, usize)>,
    first_ticket: u64,
}

impl<C> Checkpoints<C> {
    pub fn new() -> Self {
        Self { open: VecDeque::new(), first_ticket: 0 }
    }

    /// Notes a delivery that brought this much work, and returns the ticket for that work.
    pub fn open(&mut self, checkpoint: C, work: usize) -> u64 {
        match self.open.back_mut() {
            // Reuse a finished entry, so that empty deliveries behind a stuck one take no memory.
            Some(last) if last.1 == 0 => *last = (checkpoint, work),
            _ => self.open.push_back((checkpoint, work)),
        }
        self.first_ticket + self.open.len() as u64 - 1
    }

    pub fn finish(&mut self, ticket: u64) {
        self.open[(ticket - self.first_ticket) as usize].1 -= 1;
    }

    /// The furthest checkpoint whose work has all finished, if that has moved since the last call.
    pub fn advance(&mut self) -> Option<C> {
        let cleared = self.open.iter().take_while(|(_, work)| *work == 0).count();
        self.first_ticket += cleared as u64;
        self.open.drain(..cleared).next_back().map(|(checkpoint, _)| checkpoint)
    }
}
