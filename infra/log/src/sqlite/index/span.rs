//! The index of one span of the log, in memory.

use std::ops::Range;

use foldhash::{HashMap, HashMapExt};
use itertools::Itertools;
use rusqlite::Result;
use uuid::Uuid;

use super::run::{Key, Run};
use super::segment::{Entry, PAGE_POSITIONS};
use crate::sqlite::events::Events;

/// The log is indexed in spans of this many events. Tests use short ones, to get many segments.
pub const SPAN_EVENTS: u64 = if cfg!(test) { 256 } else { 32_768 };

pub struct Span {
    /// Those that have been read so far.
    pub positions: Range<u64>,
    pub runs: HashMap<Key, Run>,
}

impl Span {
    pub fn starting_at(position: u64) -> Self {
        Self { positions: position..position, runs: HashMap::new() }
    }

    pub fn is_full(&self) -> bool {
        self.positions.end - self.positions.start == SPAN_EVENTS
    }

    /// Reads on, up to the head or until it is full.
    pub fn extend(&mut self, log: Events, log_id: Uuid, head: u64) -> Result<()> {
        let last = head.min(self.positions.start + SPAN_EVENTS - 1);
        log.visit_places(self.positions.end..=last, |position, stream, version| {
            self.runs.entry(Key::new(log_id, stream)).or_default().push(version, position);
            self.positions.end = position + 1;
        })
    }

    /// How many different ids it has, and its entries in a segment's order.
    pub fn sorted(&self) -> (u64, impl Iterator<Item = Entry>) {
        let mut runs = Vec::from_iter(self.runs.iter().map(|(key, run)| (*key, run)));
        runs.sort_unstable_by_key(|(key, _)| *key);
        let ids = runs.iter().map(|(key, _)| key.of_id).dedup().count() as u64;
        let entries = runs
            .into_iter()
            .flat_map(|(key, run)| run.split(PAGE_POSITIONS).map(move |part| (key, part)));
        (ids, entries)
    }
}
