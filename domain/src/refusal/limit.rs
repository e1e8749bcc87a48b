//! How long one order's lists may grow. Each entry makes every later command on the order cost more.
//!
//! Only commands from outside are held to these limits, and never the one that completes a list,
//! such as a dispatch of all that is left. So every order can still end, however long its lists are.

use std::fmt;

use crate::Refusal;
use crate::check::LINES_MAX;

pub const ENTRIES_MAX: usize = 500;
/// Of the lines that a list's entries name, all together.
pub const NAMED_LINES_MAX: usize = 4 * LINES_MAX;

/// A list on one order that commands from outside can add to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum List {
    Receipts,
    Refunds,
    Settlements,
    Parcels,
    Returns,
    ContactChanges,
}

impl List {
    /// Refuses another entry if the list, with this many entries that name this many lines, is full.
    pub(crate) fn require_room(self, entries: usize, lines: usize) -> Result<(), Refusal> {
        let (limit, counts_lines) = match (entries, lines) {
            (ENTRIES_MAX.., _) => (ENTRIES_MAX, false),
            (_, NAMED_LINES_MAX..) => (NAMED_LINES_MAX, true),
            _ => return Ok(()),
        };
        Err(Refusal::OrderLimitReached(Limit { list: self, limit, counts_lines }))
    }
}

/// The limit that an order has reached. It is displayed with what can still be done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    list: List,
    limit: usize,
    counts_lines: bool,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (entries, instead) = match self.list {
            List::Receipts => ("receipts", "only one that completes the payment is accepted"),
            List::Refunds => ("refunds", "only a refund of all that is left is accepted"),
            List::Settlements => ("settlements", "settle all that is owed at once"),
            List::Parcels => ("parcels", "dispatch all that is left at once"),
            List::Returns => ("returns", "only a return of all that the buyer has is accepted"),
            List::ContactChanges => ("changes of contact", "cancel it and place another"),
        };
        let lines = if self.counts_lines { "lines in " } else { "" };
        write!(f, "{} {lines}{entries}; {instead}", self.limit)
    }
}
