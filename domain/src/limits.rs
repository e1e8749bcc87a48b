//! How large a request may be, and how long one order's lists may grow.

use std::ops::RangeInclusive;

use crate::money::{AMOUNT_MAX, Amount};

pub const LINES_MAX: usize = 5_000;
pub const QUANTITY: RangeInclusive<i64> = 1..=1_000_000_000;
pub const ON_HAND: RangeInclusive<i64> = 0..=*QUANTITY.end();
/// Of a shop, and in an order's own preference.
pub const LOCATIONS_MAX: usize = 1_000;
/// A parcel of the longest order, which names a location on each line, then fits in one event.
pub(crate) const LOCATION_BYTES_MAX: usize = 64;
/// Keeps an event inside its size limit, whatever the locations are called.
pub(crate) const ALLOCATIONS_IN_EVENT_MAX: usize = 2_000;
pub(crate) const AMOUNT: RangeInclusive<Amount> = 0..=AMOUNT_MAX;
/// Different rates of tax in one order. Each refund and document lists them all.
pub(crate) const RATES_MAX: usize = 100;
pub(crate) const METADATA_PAIRS_MAX: usize = 50;

/// Each entry of a list makes every later command on its order cost more.
pub(crate) const ENTRIES_MAX: usize = 500;
/// Of the lines that a list's entries name, all together.
pub(crate) const NAMED_LINES_MAX: usize = 4 * LINES_MAX;

/// A list on one order that commands from outside can add to.
///
/// The command that completes a list, such as a dispatch of all that is outstanding, is never held
/// to its limit. So every order can still end, however long its lists are.
pub(crate) struct List {
    pub entries: &'static str,
    /// What can still be done once it is full.
    pub instead: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the order has reached its limit of {0}")]
pub struct ListFull(pub(crate) String);

impl List {
    /// Refuses another entry if the list, with `count` entries that name this many lines, is full.
    pub fn require_room(&self, count: usize, lines: usize) -> Result<(), ListFull> {
        let Self { entries, instead } = self;
        match (count, lines) {
            (ENTRIES_MAX.., _) => Err(ListFull(format!("{ENTRIES_MAX} {entries}; {instead}"))),
            (_, NAMED_LINES_MAX..) => {
                Err(ListFull(format!("{NAMED_LINES_MAX} lines in {entries}; {instead}")))
            }
            _ => Ok(()),
        }
    }
}
