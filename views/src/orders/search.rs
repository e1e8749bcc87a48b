//! Filtering orders. Each filter is a list of order numbers, or is answered by the blocks.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use ciranda_kernel::Timestamp;

use super::block::{BLOCK_ORDERS, Block, Members};
use super::walk::{Course, Listed, Sort, Walk};
use super::{
    BLOCK, DUE_AT, HELD_UNTIL, List, NUMBER_MAX, ORDER, OrderView, Status, Wait, last_number,
    number_ending, split,
};
use crate::set::{key, parse};
use crate::{Keyspace, Scan, Set, ViewError};

pub(super) const DOCUMENT_STEP: usize = 32;
/// How many orders are looked at to find the longest wait.
const EARLIEST_WAITING: usize = 128;
const OVERDUE_COUNTED_MAX: usize = 10_000;
/// A page ends early, with a cursor, once it holds this much.
const PAGE_BYTES_MAX: usize = 16 << 20;

#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub status: Option<Status>,
    pub waiting_for: Option<Wait>,
    /// Whether `refund_due` is above zero.
    pub owed: Option<bool>,
    /// Whether `refunded` is above zero.
    pub refunded: Option<bool>,
    /// Whether `charged_back` is above zero.
    pub disputed: Option<bool>,
    /// Whether `due` is above zero.
    pub unpaid: Option<bool>,
    /// Whether `due` is above zero and was due before this time.
    pub overdue: Option<(bool, Timestamp)>,
    /// Whether any line is backordered.
    pub backordered: Option<bool>,
    pub customer_id: Option<String>,
    pub email: Option<Address>,
    pub sku: Option<String>,
    pub tracking: Option<String>,
    /// Only orders that hold units there.
    pub location: Option<String>,
    pub currency: Option<String>,
    /// The earliest and latest `ordered_at`, both included.
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
    /// Only orders that have waited for the same thing since this time or earlier.
    pub stuck_since: Option<Timestamp>,
    pub sort: Sort,
}

/// An e-mail address, as [the index](crate::emails) knows it.
#[derive(Clone, Debug)]
pub struct Address {
    pub digest: String,
    pub live: Set,
}

pub struct Found {
    /// Each order's JSON.
    pub orders: Vec<String>,
    pub next: Option<u64>,
}

pub struct Overdue {
    /// It counts to 10,000.
    pub orders: usize,
    /// When the money of the earliest was due.
    pub since: Option<Timestamp>,
}

impl Filter {
    /// See [`Needs::index`](crate::Needs::index).
    pub fn index(&self) -> Option<(&'static str, u32)> {
        let of_money = [self.refunded, self.disputed].contains(&Some(true)).then_some((ORDER, 6));
        of_money.or(self.location.as_ref().map(|_| (ORDER, 4)))
    }

    fn lists<'a>(&'a self, set: &'a Set) -> Vec<Listed<'a>> {
        let lists = [
            self.tracking.as_deref().map(List::Tracking),
            self.customer_id.as_deref().map(List::Customer),
            self.sku.as_deref().map(List::Sku),
            self.location.as_deref().map(List::Location),
            (self.backordered == Some(true)).then_some(List::Backordered),
            (self.owed == Some(true)).then_some(List::Owed),
            (self.disputed == Some(true)).then_some(List::Disputed),
            (self.refunded == Some(true)).then_some(List::Refunded),
            matches!(self.overdue, Some((true, _))).then_some(List::Debts),
            (self.unpaid == Some(true)).then_some(List::Unpaid),
            self.waiting_for.map(List::WaitingFor),
            self.status.map(List::Status),
            self.stuck_since.map(|_| List::Waiting),
        ];
        let email = self.email.iter().map(|Address { digest, live }| (List::Email(digest), live));
        let lists =
            Vec::from_iter(email.chain(lists.into_iter().flatten().map(|list| (list, set))));
        if lists.is_empty() { vec![(List::All, set)] } else { lists }
    }

    /// An order may have changed since the lists were read, so its document is checked too.
    fn admits(&self, order: &OrderView) -> bool {
        let is_unpaid = order.payment.due > 0;
        let is_overdue = |now| is_unpaid && order.payment.due_at.is_some_and(|due| due < now);
        let is_held_at = |name| order.allocations.iter().any(|it| it.location.as_str() == name);
        self.status.is_none_or(|status| order.status == status)
            && self.location.as_deref().is_none_or(is_held_at)
            && self.currency.as_ref().is_none_or(|currency| order.currency == *currency)
            && self.backordered.is_none_or(|wanted| wanted == order.is_backordered())
            && self.unpaid.is_none_or(|unpaid| unpaid == is_unpaid)
            && self.overdue.is_none_or(|(overdue, now)| overdue == is_overdue(now))
            && self.waiting_for.is_none_or(|wait| order.waiting_for == Some(wait))
            && self.owed.is_none_or(|owed| owed == (order.payment.refund_due > 0))
            && self.refunded.is_none_or(|wanted| wanted == (order.payment.refunded > 0))
            && self.disputed.is_none_or(|wanted| wanted == (order.payment.charged_back > 0))
            && self.from.is_none_or(|from| order.ordered_at >= from)
            && self.to.is_none_or(|to| order.ordered_at <= to)
            && self
                .stuck_since
                .is_none_or(|limit| order.waiting_since.is_some_and(|since| since <= limit))
    }

    /// The orders that may match, by block, or `None` if any may.
    async fn blocks(&self, set: &Set) -> Result<Option<BTreeMap<u64, Members>>, ViewError> {
        if self.from.or(self.to).or(self.stuck_since).is_none() && self.currency.is_none() {
            return Ok(None);
        }
        let mut blocks = BTreeMap::new();
        let blocks_max = (NUMBER_MAX / BLOCK_ORDERS) as usize;
        let all = Scan::prefixed(Keyspace::Documents, &key(BLOCK, ""), None, blocks_max);
        for (key, json) in set.scan(&all).await? {
            let block: Block = parse(&key, &json)?;
            if self.from.is_none_or(|from| block.latest_ordered >= from)
                && self.to.is_none_or(|to| block.earliest_ordered <= to)
                && self.stuck_since.is_none_or(|limit| block.first_created <= limit)
                && let Some(members) = block.members(self.currency.as_deref())
            {
                blocks.insert(number_ending(&key)?, members);
            }
        }
        Ok(Some(blocks))
    }
}

impl Set {
    /// When the longest wait for this began, among the earliest placed of those that wait for it.
    pub async fn waiting_since(&self, wait: Wait) -> Result<Option<Timestamp>, ViewError> {
        let ids = self.earliest(List::WaitingFor(wait)).await?;
        let keys: Vec<_> = ids.iter().map(|id| key(ORDER, id)).collect();
        let mut times = Vec::new();
        for document in self.documents(&keys).await?.into_iter().flatten() {
            let order: OrderView = parse(ORDER, split(&document)?.1)?;
            times.extend(order.waiting_since.filter(|_| order.waiting_for == Some(wait)));
        }
        Ok(times.into_iter().min())
    }

    /// The ids of the earliest placed of the orders on which money is owed, whatever they wait for.
    pub async fn earliest_owed(&self) -> Result<Vec<String>, ViewError> {
        self.earliest(List::Owed).await
    }

    pub async fn overdue(&self, now: Timestamp) -> Result<Overdue, ViewError> {
        let (from, until) = (format!("{DUE_AT}\t"), List::DueAt(now).entry(0));
        let (keyspace, limit) = (Keyspace::Index, OVERDUE_COUNTED_MAX);
        let found = self.scan(&Scan { keyspace, from, until, descending: false, limit }).await?;
        Ok(Overdue { orders: found.len(), since: earliest_time(&found)? })
    }

    /// When the first of the holds that are still to be captured or voided will lapse.
    pub async fn next_lapse(&self) -> Result<Option<Timestamp>, ViewError> {
        let first = Scan::prefixed(Keyspace::Index, &format!("{HELD_UNTIL}\t"), None, 1);
        earliest_time(&self.scan(&first).await?)
    }

    async fn earliest(&self, list: List<'_>) -> Result<Vec<String>, ViewError> {
        let scan = list.scan(0, NUMBER_MAX, EARLIEST_WAITING);
        Ok(self.scan(&scan).await?.into_iter().map(|(_, id)| id).collect())
    }

    /// One page of orders. `after` is the previous page's [`Found::next`].
    pub async fn orders(
        &self,
        filter: &Filter,
        after: Option<u64>,
        limit: usize,
    ) -> Result<Found, ViewError> {
        let (mut orders, mut bytes, mut last) = (Vec::new(), 0, None);
        let take = |number, json: &str, _: &OrderView| {
            if orders.len() == limit || bytes > PAGE_BYTES_MAX {
                return ControlFlow::Break(());
            }
            (bytes, last) = (bytes + json.len(), Some(number));
            orders.push(json.into());
            ControlFlow::Continue(())
        };
        let end = self.visit_orders(filter, after, DOCUMENT_STEP.min(limit + 1), take).await?;
        Ok(Found { orders, next: last.filter(|_| end.is_break()) })
    }

    /// Gives `visit` the number, the JSON and the view of each order that matches, until it breaks.
    /// It reads `step` documents at a time.
    pub(super) async fn visit_orders(
        &self,
        filter: &Filter,
        after: Option<u64>,
        step: usize,
        mut visit: impl FnMut(u64, &str, &OrderView) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>, ViewError> {
        let course = Course { sort: filter.sort, last: last_number(self).await? };
        let mut walk = Walk::new(filter.lists(self), filter.blocks(self).await?, course, after);
        loop {
            let mut keys = Vec::new();
            while keys.len() < step
                && let Some(id) = walk.next().await?
            {
                keys.push(key(ORDER, &id));
            }
            if keys.is_empty() {
                return Ok(ControlFlow::Continue(()));
            }
            for (key, document) in keys.iter().zip(self.documents(&keys).await?) {
                let Some(document) = document else { continue };
                let (number, json) = split(&document)?;
                let order = parse(key, json)?;
                if filter.admits(&order) && visit(number, json, &order).is_break() {
                    return Ok(ControlFlow::Break(()));
                }
            }
        }
    }
}

/// The time in the first entry of a list that is sorted by time.
fn earliest_time(entries: &[(String, String)]) -> Result<Option<Timestamp>, ViewError> {
    let time_in = |key: &String| {
        let time = key.rsplit('\t').nth(1).and_then(|time| time.parse().ok());
        time.ok_or_else(|| ViewError::Damaged(key.clone()))
    };
    entries.first().map(|(key, _)| time_in(key)).transpose()
}
