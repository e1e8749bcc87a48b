use std::collections::VecDeque;

/// Lanes finish in any order, and a checkpoint may pass only what has wholly finished.
pub(super) struct Marks<M> {
    /// Each delivery with work outstanding, oldest first, and those finished behind one.
    open: VecDeque<(M, usize)>,
    first_ticket: u64,
}

impl<M> Marks<M> {
    pub fn new() -> Self {
        Self { open: VecDeque::new(), first_ticket: 0 }
    }

    /// Notes a delivery that brought this much work, and returns the ticket for that work.
    pub fn open(&mut self, mark: M, work: usize) -> u64 {
        match self.open.back_mut() {
            // Its place is reused, so a stuck lane does not make the list grow with idle deliveries.
            Some(last) if last.1 == 0 => *last = (mark, work),
            _ => self.open.push_back((mark, work)),
        }
        self.first_ticket + self.open.len() as u64 - 1
    }

    pub fn finish(&mut self, ticket: u64) {
        self.open[(ticket - self.first_ticket) as usize].1 -= 1;
    }

    /// The furthest mark that has newly been cleared.
    pub fn advance(&mut self) -> Option<M> {
        let cleared = self.open.iter().take_while(|(_, work)| *work == 0).count();
        self.first_ticket += cleared as u64;
        self.open.drain(..cleared).next_back().map(|(mark, _)| mark)
    }
}
