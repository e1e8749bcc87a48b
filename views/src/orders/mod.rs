//! The orders' projection: a document for each order, and the lists that filters walk.
//!
//! Orders are numbered as they appear in the log. A *list* is an index entry for each order that
//! has some property, keyed by that number, so every list is in the order that the API answers in.

mod block;
mod edits;
mod evolve;
mod fold;
mod holds;
mod imported;
mod parcels;
mod payment;
mod search;
#[cfg(test)]
mod tests;
mod totals;
mod view;
mod walk;

use std::fmt::Write;

use ciranda_kernel::Timestamp;

pub(crate) use self::fold::{Orders, PendingOrders, number_of};
pub use self::payment::{PaymentView, Receipt, RefundView};
pub use self::search::{Address, Filter, Found, Overdue};
pub use self::totals::{Sums, Totals};
pub use self::view::{
    EditState, EditView, LineView, OrderView, Parcel, ReturnRequest, Status, Wait,
};
pub use self::walk::Sort;
use crate::folded::Document;
use crate::set::{key, parse};
use crate::{Keyspace, Scan, Set, Signal, ViewError};

const ORDER: &str = "order";
pub(crate) const BLOCK: &str = "block";
const DUE_AT: &str = "due";
const HELD_UNTIL: &str = "held";
/// Orders in a segment. The lists of customers, addresses, SKUs and parcels start afresh with each segment, so
/// that new entries share a few pages of the store however large the shop grows.
const SEGMENT_ORDERS: u64 = 1 << 17;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum List<'a> {
    All,
    Status(Status),
    WaitingFor(Wait),
    Waiting,
    Owed,
    Refunded,
    Disputed,
    Backordered,
    /// Nearly every order is unpaid while it is pending, so those are not listed here a second time.
    Unpaid,
    /// Unpaid, with a time by which it must be paid.
    Debts,
    /// The same orders by that time, and those with a hold by when it lapses. Only the earliest are read.
    DueAt(Timestamp),
    HeldUntil(Timestamp),
    /// Those that hold units there.
    Location(&'a str),
    Customer(&'a str),
    Sku(&'a str),
    Tracking(&'a str),
    /// By the address's digest.
    Email(&'a str),
}

impl List<'_> {
    pub fn entry(self, number: u64) -> String {
        let time;
        let (name, value) = match self {
            Self::All => ("all", ""),
            Self::Status(status) => ("status", status.into()),
            Self::WaitingFor(wait) => ("waiting", wait.into()),
            Self::Waiting => ("waiting", ""),
            Self::Owed => ("owed", ""),
            Self::Refunded => ("refunded", ""),
            Self::Disputed => ("disputed", ""),
            Self::Backordered => ("backordered", ""),
            Self::Unpaid => ("unpaid", ""),
            Self::Debts => ("debts", ""),
            Self::DueAt(at) | Self::HeldUntil(at) => {
                // Times in the years 0 to 9999 sort as text in this form.
                time = at.to_rfc3339_opts(chrono::SecondsFormat::Micros, true);
                (if self == Self::DueAt(at) { DUE_AT } else { HELD_UNTIL }, &*time)
            }
            Self::Location(name) => ("location", name),
            Self::Customer(id) => ("customer", id),
            Self::Sku(sku) => ("sku", sku),
            Self::Tracking(tracking) => ("tracking", tracking),
            Self::Email(digest) => (crate::emails::KIND, digest),
        };
        let mut entry = String::with_capacity(value.len() + 32);
        // Writing to a string cannot fail.
        let _ = write!(entry, "{name}\t{}\t{value}\t{number:010}", self.segment(number));
        entry
    }

    fn segment(self, number: u64) -> u64 {
        match self {
            Self::Customer(_) | Self::Sku(_) | Self::Tracking(_) | Self::Email(_) => {
                number / SEGMENT_ORDERS
            }
            _ => 0,
        }
    }

    /// Upwards through the numbers `floor..=ceiling`, which must lie in one segment.
    fn scan(self, floor: u64, ceiling: u64, limit: usize) -> Scan {
        let (from, until) = (self.entry(floor), self.entry(ceiling) + "\t");
        Scan { keyspace: Keyspace::Index, from, until, descending: false, limit }
    }

    /// The list's numbers from `from` towards `to`, in either direction, each with its order's id: at
    /// most `limit`. It reads further segments until it finds some, so an empty answer means the end.
    async fn read(
        self,
        set: &Set,
        mut from: u64,
        to: u64,
        limit: usize,
    ) -> Result<Vec<(u64, String)>, ViewError> {
        let descending = from > to;
        loop {
            let is_last = self.segment(from) == self.segment(to);
            let floor = self.segment(from) * SEGMENT_ORDERS;
            let edge = if descending { floor } else { floor + SEGMENT_ORDERS - 1 };
            let end = if is_last { to } else { edge };
            let scan = Scan { descending, ..self.scan(from.min(end), from.max(end), limit) };
            let found = set.scan(&scan).await?;
            if is_last || !found.is_empty() {
                return found.into_iter().map(|(key, id)| Ok((number_ending(&key)?, id))).collect();
            }
            from = if descending { edge - 1 } else { edge + 1 };
        }
    }
}

const NUMBER_MAX: u64 = 9_999_999_998;

async fn last_number(set: &Set) -> Result<u64, ViewError> {
    Ok(List::All.read(set, NUMBER_MAX, 0, 1).await?.pop().map_or(0, |(number, _)| number))
}

fn number_ending(key: &str) -> Result<u64, ViewError> {
    let number = key.rsplit('\t').next().and_then(|digits| digits.parse().ok());
    number.ok_or_else(|| ViewError::Damaged(key.into()))
}

/// An order's document is its number, a space, and the JSON that the API answers with.
fn split(document: &str) -> Result<(u64, &str), ViewError> {
    let parts =
        document.split_once(' ').and_then(|(number, json)| Some((number.parse().ok()?, json)));
    parts.ok_or_else(|| ViewError::Damaged("an order".into()))
}

struct Numbered(u64, OrderView);

impl Document for Numbered {
    fn parse(key: &str, text: &str) -> Result<Self, ViewError> {
        let (number, json) = split(text)?;
        Ok(Self(number, parse(key, json)?))
    }

    fn write(&self, text: &mut Vec<u8>) -> serde_json::Result<()> {
        serde_json::to_writer(&mut *text, &self.0)?;
        text.push(b' ');
        serde_json::to_writer(text, &self.1)
    }
}

impl Set {
    pub async fn order(&self, id: &str) -> Result<Option<String>, ViewError> {
        let document = self.document(key(ORDER, id)).await?;
        document.map(|document| Ok(split(&document)?.1.into())).transpose()
    }

    /// The order, and then its replacements and theirs that name no customer, since they are the
    /// same buyer's. It stops at `limit` orders.
    pub async fn with_unnamed_replacements(
        &self,
        json: &str,
        limit: usize,
    ) -> Result<Vec<OrderView>, ViewError> {
        let parse = |json: &str| {
            serde_json::from_str::<OrderView>(json).map_err(|e| ViewError::Damaged(e.to_string()))
        };
        let (mut all, mut visited) = (vec![parse(json)?], 0);
        while let Some(earlier) = all.get(visited) {
            for id in earlier.replacements.clone() {
                if all.len() >= limit {
                    return Ok(all);
                }
                let replacement = self.order(&id).await?.as_deref().map(parse).transpose()?;
                all.extend(replacement.filter(|order| order.customer_id.is_none()));
            }
            visited += 1;
        }
        Ok(all)
    }
}

/// What to listen for while waiting for an order to reach a status.
pub fn signal(id: &str, until: Status) -> Signal {
    Signal::of((id, until == Status::Pending))
}
