//! The events that a member has read from the log and not yet delivered, and how far it has
//! received each of its partitions. No I/O.

use std::collections::VecDeque;
use std::sync::Arc;

use ciranda_kernel::{Position, Recorded};

/// With this much waiting for its records, the backlog stays in the log.
const EVENTS_MAX: usize = 4_096;
const BYTES_MAX: usize = 16 << 20;
/// Past this many offsets waiting to be stored, a partition's newest replaces the one before.
const OFFSETS_MAX: usize = 256;

#[derive(Default)]
pub struct Window {
    /// One for each of the topic's partitions: `None` if it is another member's.
    partitions: Vec<Option<Partition>>,
    /// In log order, each with the partition whose record it waits for.
    events: VecDeque<(Arc<Recorded>, Option<usize>)>,
    bytes: usize,
    /// Where each page ends. Only whole pages are released, so a checkpoint never splits a commit.
    ends: VecDeque<Position>,
    read: Position,
    /// Whether the same event has been first in line for a while.
    pub is_stalled: bool,
}

#[derive(Default)]
struct Partition {
    /// The latest event whose record has come. Any earlier one has come too, or never will.
    received: Position,
    /// Whether a record has come since the last [`Window::give_up_on_lost`].
    is_flowing: bool,
    /// Offsets to store, each with the log position that must be handled first.
    offsets: VecDeque<(Position, i64)>,
}

impl Window {
    pub fn new(owned: &[usize], count: usize) -> Self {
        let partitions = (0..count).map(|n| owned.contains(&n).then(Partition::default)).collect();
        Self { partitions, ..Self::default() }
    }

    pub fn partition_count(&self) -> usize {
        self.partitions.len()
    }

    pub fn owns(&self, partition: usize) -> bool {
        matches!(self.partitions.get(partition), Some(Some(_)))
    }

    pub fn owned(&self) -> impl Iterator<Item = usize> {
        (0..self.partitions.len()).filter(|partition| self.owns(*partition))
    }

    /// Goes back to a checkpoint, and still remembers which records have been received.
    pub fn rewind(&mut self, position: Position) {
        (self.events, self.bytes, self.ends) = Default::default();
        self.read = position;
    }

    /// Where to read the log from, if there is room.
    pub fn wants_after(&self) -> Option<Position> {
        let has_room = self.events.len().max(self.ends.len()) < EVENTS_MAX;
        (has_room && self.bytes < BYTES_MAX).then_some(self.read)
    }

    pub fn push(&mut self, event: Arc<Recorded>, awaits: Option<usize>) {
        self.bytes += event.data.as_str().len();
        self.events.push_back((event, awaits));
    }

    pub fn end_page(&mut self, through: Position) {
        self.ends.push_back(through);
        self.read = through;
    }

    pub fn event_at(&self, position: Position) -> Option<&Recorded> {
        let index = self.events.binary_search_by_key(&position, |(event, _)| event.position);
        Some(&self.events[index.ok()?].0)
    }

    /// Notes a record, with the position of its event if it has one.
    pub fn receive(&mut self, partition: usize, offset: i64, position: Option<Position>) {
        let Some(Some(partition)) = self.partitions.get_mut(partition) else { return };
        partition.received = partition.received.max(position.unwrap_or_default());
        partition.is_flowing |= position.is_some();
        if partition.offsets.len() == OFFSETS_MAX {
            partition.offsets.pop_back();
        }
        partition.offsets.push_back((partition.received, offset + 1));
    }

    /// The position of the first event whose record has not come.
    pub fn first_awaited(&self) -> Option<Position> {
        self.awaited().next().map(|(position, _)| position)
    }

    /// Takes the pages that wait for no record, and the position that they reach.
    pub fn release(&mut self) -> Option<(Vec<Arc<Recorded>>, Position)> {
        let awaited = self.first_awaited();
        let pages = self.ends.partition_point(|end| awaited.is_none_or(|awaited| *end < awaited));
        let through = self.ends.drain(..pages).next_back()?;
        let count = self.events.partition_point(|(event, _)| event.position <= through);
        let events: Vec<_> = self.events.drain(..count).map(|(event, _)| event).collect();
        self.bytes -= events.iter().map(|event| event.data.as_str().len()).sum::<usize>();
        self.is_stalled = false;
        Some((events, through))
    }

    /// Stops waiting for records that had been `published` by the last call, on the partitions that
    /// have been silent since. Returns those partitions.
    pub fn give_up_on_lost(&mut self, published: Position) -> Vec<usize> {
        let overdue = self.awaited().take_while(|(position, _)| *position <= published);
        let overdue: Vec<_> = overdue.map(|(_, partition)| partition).collect();
        let mut lost = Vec::new();
        for (number, partition) in self.partitions.iter_mut().enumerate() {
            if let Some(partition) = partition
                && !std::mem::take(&mut partition.is_flowing)
                && overdue.contains(&number)
            {
                partition.received = published;
                lost.push(number);
            }
        }
        lost
    }

    /// The offset to store for a partition that is handled up to `position`, if it has a new one.
    pub fn take_offset(&mut self, partition: usize, position: Position) -> Option<i64> {
        let offsets = &mut self.partitions.get_mut(partition)?.as_mut()?.offsets;
        let count = offsets.partition_point(|(needed, _)| *needed <= position);
        offsets.drain(..count).next_back().map(|(_, offset)| offset)
    }

    fn awaited(&self) -> impl Iterator<Item = (Position, usize)> {
        self.events.iter().filter_map(|(event, awaits)| {
            let received = self.partitions[(*awaits)?].as_ref()?.received;
            (received < event.position).then_some((event.position, (*awaits)?))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::recorded;

    /// A member that owns partitions 0 and 1 of 3, and has read two pages.
    fn window() -> Window {
        let mut window = Window::new(&[0, 1], 3);
        for (events, through) in [([(1, Some(0)), (2, Some(1))], 4), ([(5, None), (6, Some(0))], 9)]
        {
            for (position, awaits) in events {
                window.push(Arc::new(recorded("order-1", position)), awaits);
            }
            window.end_page(Position(through));
        }
        window
    }

    fn release(window: &mut Window) -> Option<(Vec<u64>, u64)> {
        let (events, through) = window.release()?;
        Some((events.iter().map(|event| event.position.0).collect(), through.0))
    }

    #[test]
    fn a_page_is_released_once_all_its_records_have_come() {
        let mut window = window();
        window.receive(0, 0, Some(Position(1)));
        window.receive(1, 0, None);
        assert_eq!(release(&mut window), None);
        window.receive(1, 1, Some(Position(2)));
        assert_eq!(release(&mut window), Some((vec![1, 2], 4)));
        window.receive(0, 1, Some(Position(6)));
        assert_eq!(release(&mut window), Some((vec![5, 6], 9)));
    }

    #[test]
    fn a_later_record_stands_for_those_lost_before_it() {
        let mut window = window();
        window.receive(0, 70, Some(Position(6)));
        window.receive(1, 0, Some(Position(2)));
        assert_eq!(release(&mut window), Some((vec![1, 2, 5, 6], 9)));
    }

    #[test]
    fn only_what_was_published_to_a_silent_partition_counts_as_lost() {
        let mut window = window();
        window.receive(0, 0, Some(Position(1)));
        assert!(window.give_up_on_lost(Position(1)).is_empty());
        window.receive(0, 1, Some(Position(1)));
        assert_eq!(window.give_up_on_lost(Position(9)), [1]);
        assert_eq!(release(&mut window), Some((vec![1, 2], 4)));
        assert_eq!(window.give_up_on_lost(Position(9)), [0]);
        assert_eq!(release(&mut window), Some((vec![5, 6], 9)));
    }

    #[test]
    fn an_offset_is_stored_only_behind_handled_events_even_past_a_repeat() {
        let mut window = window();
        for (offset, position) in [(0, 1), (1, 6), (2, 1)] {
            window.receive(0, offset, Some(Position(position)));
        }
        assert_eq!(window.take_offset(0, Position(0)), None);
        assert_eq!(window.take_offset(0, Position(4)), Some(1));
        assert_eq!(window.take_offset(0, Position(9)), Some(3));
    }
}
