//! The orders' projection: a document for each, the lists that filters walk, and sales.
//!
//! Orders are numbered as they appear in the log. A *list* is an index entry for each order that
//! has some property, keyed by that number, so every list is in the order that the API answers in.

mod search;
#[cfg(test)]
mod tests;
mod view;

use std::collections::BTreeMap;
use std::fmt::Write;

use async_trait::async_trait;
use ciranda_kernel::{Recorded, Timestamp};
use serde::{Deserialize, Serialize};

pub use self::search::{Filter, Found};
pub use self::view::{LineView, OrderView, Parcel, PaymentView, Status, Wait};
use crate::folded::Document;
use crate::projection::Grouped;
use crate::sales::Increments;
use crate::set::{key, parse};
use crate::summary::Summary;
use crate::{FoldError, Folded, Projection, Scan, Set, Shelf, Signal, ViewError};

const ORDER: &str = "order";
pub(crate) const BLOCK: &str = "block";
/// Orders to a block. A filter by time reads every block's summary, and only some blocks' orders.
const BLOCK_ORDERS: u64 = 512;
/// Orders to an era. The lists of customers, SKUs and parcels start afresh with each, so that new
/// entries share a few pages of the store however large the shop grows.
const ERA_ORDERS: u64 = 1 << 17;

#[derive(Clone, Copy, PartialEq, Eq)]
enum List<'a> {
    All,
    Status(Status),
    WaitingFor(Wait),
    Waiting,
    Owed,
    Customer(&'a str),
    Sku(&'a str),
    Tracking(&'a str),
}

impl<'a> List<'a> {
    /// The lists that an order leaves again as it moves on.
    fn of_stage(Stage { status, waiting_for, is_owed, .. }: Stage) -> [Option<Self>; 4] {
        [
            Some(Self::Status(status)),
            waiting_for.map(Self::WaitingFor),
            waiting_for.map(|_| Self::Waiting),
            is_owed.then_some(Self::Owed),
        ]
    }

    fn entry(self, number: u64) -> String {
        let (name, value) = match self {
            Self::All => ("all", ""),
            Self::Status(status) => ("status", status.into()),
            Self::WaitingFor(wait) => ("waiting", wait.into()),
            Self::Waiting => ("waiting", ""),
            Self::Owed => ("owed", ""),
            Self::Customer(id) => ("customer", id),
            Self::Sku(sku) => ("sku", sku),
            Self::Tracking(tracking) => ("tracking", tracking),
        };
        let mut entry = String::with_capacity(value.len() + 32);
        // Writing to a string cannot fail.
        let _ = write!(entry, "{name}\t{}\t{value}\t{number:010}", self.era(number));
        entry
    }

    fn era(self, number: u64) -> u64 {
        match self {
            Self::Customer(_) | Self::Sku(_) | Self::Tracking(_) => number / ERA_ORDERS,
            _ => 0,
        }
    }

    /// The list's highest numbers up to `ceiling`, each with its order's id: at most `limit`, and
    /// none only if there are none.
    async fn read(
        self,
        set: &Set,
        mut ceiling: u64,
        limit: usize,
    ) -> Result<Vec<(u64, String)>, ViewError> {
        loop {
            let floor = self.era(ceiling) * ERA_ORDERS;
            let (from, until) = (self.entry(floor), self.entry(ceiling) + "\t");
            let scan = Scan { shelf: Shelf::Index, from, until, descending: true, limit };
            let found = set.scan(&scan).await?;
            if floor == 0 || !found.is_empty() {
                return found.into_iter().map(|(key, id)| Ok((number_ending(&key)?, id))).collect();
            }
            ceiling = floor - 1;
        }
    }
}

const NUMBER_MAX: u64 = 9_999_999_998;

async fn last_number(set: &Set) -> Result<u64, ViewError> {
    Ok(List::All.read(set, NUMBER_MAX, 1).await?.pop().map_or(0, |(number, _)| number))
}

fn number_ending(key: &str) -> Result<u64, ViewError> {
    let number = key.rsplit('\t').next().and_then(|digits| digits.parse().ok());
    number.ok_or_else(|| ViewError::Damaged(key.into()))
}

/// The times that one block's orders span.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Block {
    first_created: Timestamp,
    earliest_ordered: Timestamp,
    latest_ordered: Timestamp,
}

impl Block {
    fn of(order: &OrderView) -> Self {
        let ordered = order.ordered_at;
        Self { first_created: order.created_at, earliest_ordered: ordered, latest_ordered: ordered }
    }

    fn merge(self, other: Self) -> Self {
        Self {
            first_created: self.first_created.min(other.first_created),
            earliest_ordered: self.earliest_ordered.min(other.earliest_ordered),
            latest_ordered: self.latest_ordered.max(other.latest_ordered),
        }
    }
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

    fn text(&self) -> serde_json::Result<String> {
        let mut text = Vec::with_capacity(1_024);
        serde_json::to_writer(&mut text, &self.0)?;
        text.push(b' ');
        serde_json::to_writer(&mut text, &self.1)?;
        String::from_utf8(text).map_err(serde::ser::Error::custom)
    }
}

impl Set {
    pub async fn order(&self, id: &str) -> Result<Option<String>, ViewError> {
        let document = self.document(key(ORDER, id)).await?;
        document.map(|document| Ok(split(&document)?.1.into())).transpose()
    }
}

pub(crate) struct Orders;

#[async_trait]
impl Projection for Orders {
    fn name(&self) -> &'static str {
        ORDER
    }

    fn version(&self) -> u32 {
        1
    }

    async fn fold(
        &self,
        events: &[&Recorded],
        set: &Set,
        out: &mut Folded,
    ) -> Result<(), FoldError> {
        let mut by_order = Grouped::<&str, Vec<&Recorded>>::default();
        for event in events.iter().filter(|event| OrderView::is_changed_by(event)) {
            by_order.entry(event.stream.id()).or_default().push(event);
        }
        let is_new = |events: &[&Recorded]| events[0].kind == "OrderCreated";
        let older = by_order.iter().filter(|(_, events)| !is_new(events));
        let older: Vec<_> = older.map(|(id, _)| key(ORDER, id)).collect();
        let mut stored = out.take::<Numbered>(set, &older).await?.into_iter();
        let mut last_number = match out.last_number {
            Some(number) => number,
            None => last_number(set).await?,
        };
        let (mut sales, mut summary, mut blocks) =
            (Increments::default(), Summary::default(), BTreeMap::new());
        for (id, events) in by_order {
            let before = if is_new(&events) { None } else { stored.next().flatten() };
            let (number, before) = before.map(|Numbered(number, order)| (number, order)).unzip();
            let stage = before.as_ref().map(Stage::of);
            if let Some(before) = &before {
                sales.count(before, -1);
                summary.count(before, -1);
            }
            let Some(after) = OrderView::fold(before, events)? else { continue };
            sales.count(&after, 1);
            summary.count(&after, 1);
            let number = number.unwrap_or_else(|| {
                last_number += 1;
                let own = Block::of(&after);
                blocks
                    .entry(last_number / BLOCK_ORDERS)
                    .and_modify(|b: &mut Block| *b = b.merge(own))
                    .or_insert(own);
                out.moved.push(signal(id, Status::Pending));
                last_number
            });
            relist(number, stage, &after, out);
            if after.status != stage.map_or(Status::Pending, |stage| stage.status) {
                out.moved.push(signal(id, after.status));
            }
            out.put(key(ORDER, id), Numbered(number, after));
        }
        out.last_number = Some(last_number);
        fold_blocks(blocks, set, out).await?;
        summary.fold(set, out).await?;
        Ok(sales.fold(set, out).await?)
    }
}

/// What to listen for while waiting for an order to reach a status.
pub fn signal(id: &str, until: Status) -> Signal {
    Signal::of((id, until == Status::Pending))
}

/// What decides which lists an order is in, besides what never changes.
#[derive(Clone, Copy)]
struct Stage {
    status: Status,
    waiting_for: Option<Wait>,
    is_owed: bool,
    parcels: usize,
}

impl Stage {
    fn of(order: &OrderView) -> Self {
        Self {
            status: order.status,
            waiting_for: order.waiting_for,
            is_owed: order.payment.refund_due > 0,
            parcels: order.parcels.len(),
        }
    }
}

fn relist(number: u64, before: Option<Stage>, after: &OrderView, out: &mut Folded) {
    let mut joined = Vec::new();
    if before.is_none() {
        joined.push(List::All);
        joined.extend(after.customer_id.as_deref().map(List::Customer));
        joined.extend(after.lines.iter().filter_map(|line| line.sku.as_deref()).map(List::Sku));
    }
    let new_parcels = after.parcels.iter().skip(before.map_or(0, |before| before.parcels));
    joined.extend(new_parcels.filter_map(|parcel| parcel.tracking.as_deref()).map(List::Tracking));

    let was_in = before.map(List::of_stage).unwrap_or_default();
    for (was, is) in was_in.into_iter().zip(List::of_stage(Stage::of(after))) {
        if was != is {
            was.into_iter().for_each(|list| out.index(list.entry(number), None));
            joined.extend(is);
        }
    }
    joined.into_iter().for_each(|list| out.index(list.entry(number), Some(after.id.clone())));
}

async fn fold_blocks(
    blocks: BTreeMap<u64, Block>,
    set: &Set,
    out: &mut Folded,
) -> Result<(), ViewError> {
    let keys: Vec<_> = blocks.keys().map(|block| key(BLOCK, &format!("{block:010}"))).collect();
    let stored = out.take::<Block>(set, &keys).await?;
    for ((key, block), stored) in keys.into_iter().zip(blocks.into_values()).zip(stored) {
        out.put(key, stored.map_or(block, |stored| stored.merge(block)));
    }
    Ok(())
}
