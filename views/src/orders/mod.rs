//! The orders' projection: a document for each, the lists that filters walk, and sales.
//!
//! Orders are numbered as they appear in the log. A *list* is an index entry for each order that
//! has some property, keyed by that number, so every list is in the order that the API answers in.

mod search;
mod view;

use std::collections::BTreeMap;

use async_trait::async_trait;
use ciranda_kernel::{Recorded, Timestamp};
use serde::{Deserialize, Serialize};

pub use self::search::{Filter, Found};
pub use self::view::{LineView, OrderView, Parcel, PaymentView, Status, Wait};
use crate::projection::Grouped;
use crate::sales::Increments;
use crate::set::{key, parse};
use crate::summary::Summary;
use crate::{Change, FoldError, Folded, Projection, Scan, Set, Shelf, ViewError};

const ORDER: &str = "order";
pub(crate) const BLOCK: &str = "block";
/// Orders to a block. A filter by time reads every block's summary, and only some blocks' orders.
const BLOCK_ORDERS: u64 = 512;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum List<'a> {
    All,
    Status(Status),
    WaitingFor(Wait),
    Waiting,
    Customer(&'a str),
    Sku(&'a str),
    Tracking(&'a str),
}

impl<'a> List<'a> {
    fn of(order: &'a OrderView) -> Vec<Self> {
        let mut lists = vec![Self::All, Self::Status(order.status)];
        lists.extend(
            order.waiting_for.into_iter().flat_map(|wait| [Self::WaitingFor(wait), Self::Waiting]),
        );
        lists.extend(order.customer_id.as_deref().map(Self::Customer));
        lists.extend(order.lines.iter().filter_map(|line| line.sku.as_deref()).map(Self::Sku));
        lists
            .extend(order.parcels.iter().filter_map(|p| p.tracking.as_deref()).map(Self::Tracking));
        lists.sort_unstable();
        lists.dedup();
        lists
    }

    fn entry(self, number: u64) -> String {
        let (name, value) = match self {
            Self::All => ("all", ""),
            Self::Status(status) => ("status", status.into()),
            Self::WaitingFor(wait) => ("waiting", wait.into()),
            Self::Waiting => ("waiting", ""),
            Self::Customer(id) => ("customer", id),
            Self::Sku(sku) => ("sku", sku),
            Self::Tracking(tracking) => ("tracking", tracking),
        };
        format!("{name}\t{value}\t{number:010}")
    }

    /// The list's highest `limit` numbers up to `ceiling`, each with its order's id.
    async fn read(
        self,
        set: &Set,
        ceiling: u64,
        limit: usize,
    ) -> Result<Vec<(u64, String)>, ViewError> {
        let (from, until) = (self.entry(0), self.entry(ceiling.min(NUMBER_MAX) + 1));
        let found =
            set.scan(&Scan { shelf: Shelf::Index, from, until, descending: true, limit }).await?;
        found.into_iter().map(|(key, id)| Ok((number_ending(&key)?, id))).collect()
    }
}

const NUMBER_MAX: u64 = 9_999_999_998;

fn number_ending(key: &str) -> Result<u64, ViewError> {
    let number = key.rsplit('\t').next().and_then(|digits| digits.parse().ok());
    number.ok_or_else(|| ViewError::Damaged(key.into()))
}

/// The times that one block's orders span.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Block {
    #[serde(with = "chrono::serde::ts_microseconds")]
    first_created: Timestamp,
    #[serde(with = "chrono::serde::ts_seconds")]
    earliest_ordered: Timestamp,
    /// Rounded down, as the earliest is.
    #[serde(with = "chrono::serde::ts_seconds")]
    latest_ordered: Timestamp,
}

impl Block {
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
        let mut stored = set
            .documents(&older.map(|(id, _)| key(ORDER, id)).collect::<Vec<_>>())
            .await?
            .into_iter();
        let mut last_number = 0;
        if by_order.values().any(|events| is_new(events)) {
            last_number =
                List::All.read(set, NUMBER_MAX, 1).await?.pop().map_or(0, |(number, _)| number);
        }
        let (mut sales, mut summary, mut blocks) =
            (Increments::default(), Summary::default(), BTreeMap::new());
        for (id, events) in by_order {
            let key = key(ORDER, id);
            let (number, before) =
                match (!is_new(&events)).then(|| stored.next()).flatten().flatten() {
                    Some(document) => {
                        let (number, json) = split(&document)?;
                        (number, Some(parse::<OrderView>(&key, json)?))
                    }
                    None => {
                        last_number += 1;
                        (last_number, None)
                    }
                };
            let Some(after) = OrderView::fold(before.clone(), events)? else { continue };
            relist(number, before.as_ref(), &after, out);
            sales.count(&after, 1);
            summary.count(&after, 1);
            match &before {
                Some(before) => {
                    sales.count(before, -1);
                    summary.count(before, -1);
                }
                None => {
                    let (created, ordered) = (after.created_at, after.ordered_at);
                    let own = Block {
                        first_created: created,
                        earliest_ordered: ordered,
                        latest_ordered: ordered,
                    };
                    blocks
                        .entry(number / BLOCK_ORDERS)
                        .and_modify(|b: &mut Block| *b = b.merge(own))
                        .or_insert(own);
                }
            }
            if before.is_none_or(|before| before.status != after.status) {
                out.moved.push(id.into());
            }
            let json =
                serde_json::to_string(&after).map_err(|_| ViewError::Damaged(key.clone()))?;
            out.changes.push(Change {
                shelf: Shelf::Documents,
                key,
                value: Some(format!("{number} {json}")),
            });
        }
        fold_blocks(blocks, set, out).await?;
        summary.fold(set, out).await?;
        Ok(sales.fold(set, out).await?)
    }
}

fn relist(number: u64, before: Option<&OrderView>, after: &OrderView, out: &mut Folded) {
    let (was_in, is_in) = (before.map(List::of).unwrap_or_default(), List::of(after));
    let change =
        |list: &List<'_>, value| Change { shelf: Shelf::Index, key: list.entry(number), value };
    let left = was_in.iter().filter(|list| is_in.binary_search(list).is_err());
    out.changes.extend(left.map(|list| change(list, None)));
    let joined = is_in.iter().filter(|list| was_in.binary_search(list).is_err());
    out.changes.extend(joined.map(|list| change(list, Some(after.id.clone()))));
}

async fn fold_blocks(
    blocks: BTreeMap<u64, Block>,
    set: &Set,
    out: &mut Folded,
) -> Result<(), ViewError> {
    let keys: Vec<_> = blocks.keys().map(|block| key(BLOCK, &format!("{block:010}"))).collect();
    let stored = set.parsed::<Block>(&keys).await?;
    for ((key, block), stored) in keys.into_iter().zip(blocks.into_values()).zip(stored) {
        out.document(key, &stored.map_or(block, |stored| stored.merge(block)))?;
    }
    Ok(())
}
