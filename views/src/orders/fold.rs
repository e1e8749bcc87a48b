//! Folding orders. Each event changes only its order's document. The lists are updated once for
//! each order, at the flush, however many steps it has taken since the last one.

use std::collections::BTreeSet;

use async_trait::async_trait;
use ciranda_domain::location::Location;
use ciranda_domain::money::Amount;
use ciranda_kernel::{Recorded, Timestamp, Unreadable};
use tokio::task::coop::consume_budget;

use super::block::{BLOCK_ORDERS, Block};
use super::{
    BLOCK, List, Numbered, ORDER, OrderView, PaymentView, Status, Wait, last_number, signal,
};
use crate::projection::Grouped;
use crate::set::key;
use crate::{FoldError, Folded, Projection, Set, ViewError};

pub(crate) struct Orders;

/// The orders that have changed since the last flush.
#[derive(Default)]
pub(crate) struct PendingOrders {
    /// By id, each with how the set has it, if it is not new.
    orders: Grouped<String, (Box<Numbered>, Option<Stored>)>,
    /// The number of the last order, once it is known.
    pub(super) last_number: Option<u64>,
}

struct Stored {
    stage: Stage,
    locations: Vec<Location>,
}

impl PendingOrders {
    /// The order that this event, which the orders have just folded, has changed.
    pub fn changed_by(&self, event: &Recorded) -> Result<&OrderView, Unreadable> {
        let order = self.orders.get(event.stream.id());
        order.map(|(order, _)| &order.1).ok_or_else(|| OrderView::missing(event))
    }

    /// For keeping totals over all orders: each changed order's old stage with the sign -1, unless
    /// the order is new, and its present stage with the sign 1.
    pub fn deltas(&self) -> impl Iterator<Item = (&OrderView, Stage, i64)> {
        self.orders.values().flat_map(|(order, before)| {
            let Numbered(_, order) = &**order;
            let removed = before.as_ref().map(|stored| (order, stored.stage, -1));
            removed.into_iter().chain([(order, Stage::of(order), 1)])
        })
    }
}

/// An order's number, and whether the order is new since the last flush.
pub(crate) async fn number_of(
    id: &str,
    set: &Set,
    out: &mut Folded,
) -> Result<(u64, bool), ViewError> {
    if let Some((order, before)) = out.scratch::<PendingOrders>().orders.get(id) {
        return Ok((order.0, before.is_none()));
    }
    let key = key(ORDER, id);
    let stored = out.take::<Numbered>(set, std::slice::from_ref(&key)).await?.pop().flatten();
    let order = stored.ok_or_else(|| ViewError::Damaged(key.clone()))?;
    let number = order.0;
    out.put(key, order);
    Ok((number, false))
}

#[async_trait]
impl Projection for Orders {
    fn name(&self) -> &'static str {
        ORDER
    }

    fn version(&self) -> u32 {
        6
    }

    async fn fold(
        &self,
        events: &[&Recorded],
        set: &Set,
        out: &mut Folded,
    ) -> Result<(), FoldError> {
        let pending = out.scratch::<PendingOrders>();
        let mut last_number = match pending.last_number {
            Some(number) => number,
            None => last_number(set).await?,
        };
        let mut of_stored = Grouped::<&str, Vec<&Recorded>>::default();
        for &event in events.iter().filter(|event| OrderView::is_changed_by(event)) {
            let id = event.stream.id();
            if let Some((order, _)) = pending.orders.get_mut(id) {
                order.1.apply(event)?;
            } else if let Some(order) = OrderView::created_by(event)? {
                last_number += 1;
                let order = Box::new(Numbered(last_number, order));
                pending.orders.insert(id.into(), (order, None));
            } else {
                of_stored.entry(id).or_default().push(event);
            }
        }
        pending.last_number = Some(last_number);

        let keys: Vec<_> = of_stored.keys().map(|id| key(ORDER, id)).collect();
        for ((id, events), stored) in of_stored.iter().zip(out.take::<Numbered>(set, &keys).await?)
        {
            let mut order = stored.ok_or_else(|| OrderView::missing(events[0]))?;
            let before = Stored { stage: Stage::of(&order.1), locations: order.1.locations() };
            events.iter().try_for_each(|event| order.1.apply(event))?;
            out.scratch::<PendingOrders>().orders.insert((*id).into(), (order, Some(before)));
        }
        Ok(())
    }

    /// Puts the documents back, and updates the lists and blocks to match them.
    async fn before_flush(&self, set: &Set, out: &mut Folded) -> Result<(), ViewError> {
        let orders = std::mem::take(&mut out.scratch::<PendingOrders>().orders);
        let new = orders.values().filter(|(_, before)| before.is_none());
        fold_blocks(new.map(|(order, _)| &**order).collect(), set, out).await?;
        for (id, (order, before)) in orders {
            consume_budget().await;
            let Numbered(number, after) = &*order;
            update_lists(*number, before.as_ref(), after, out);
            if before.is_none() {
                out.signals.push(signal(&id, Status::Pending));
            }
            if after.status != before.map_or(Status::Pending, |stored| stored.stage.status) {
                out.signals.push(signal(&id, after.status));
            } else if after.waiting_for == Some(Wait::Buyer) {
                // For `or_buyer`. Whoever waits for any later status hears this signal.
                out.signals.push(signal(&id, Status::Paid));
            }
            out.put(key(ORDER, &id), order);
        }
        Ok(())
    }
}

/// The changing parts of an order that lists and totals depend on. It is cheap to copy.
#[derive(Clone, Copy)]
pub(crate) struct Stage {
    pub status: Status,
    pub waiting_for: Option<Wait>,
    pub payment: Balances,
    parcels: usize,
    /// Both only grow, so the SKUs are the same for as long as these are.
    lines_and_removals: (usize, i64),
    is_backordered: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Balances {
    pub paid: Amount,
    pub refunded: Amount,
    pub refund_due: Amount,
    pub due: Amount,
    pub authorised: Amount,
    pub charged_back: Amount,
    due_at: Option<Timestamp>,
    capture_before: Option<Timestamp>,
}

impl Stage {
    fn of(order: &OrderView) -> Self {
        let PaymentView {
            paid,
            refunded,
            refund_due,
            due,
            authorised,
            charged_back,
            due_at,
            capture_before,
            ..
        } = order.payment;
        Self {
            status: order.status,
            waiting_for: order.waiting_for,
            payment: Balances {
                paid,
                refunded,
                refund_due,
                due,
                authorised,
                charged_back,
                due_at,
                capture_before,
            },
            parcels: order.parcels.len(),
            lines_and_removals: (order.lines.len(), order.lines.iter().map(|it| it.removed).sum()),
            is_backordered: order.is_backordered(),
        }
    }

    /// The lists that an order is in only while it is at this stage.
    fn lists<'a>(self) -> [Option<List<'a>>; 11] {
        let debt_due_at = self.payment.due_at.filter(|_| self.payment.due > 0);
        [
            Some(List::Status(self.status)),
            self.waiting_for.map(List::WaitingFor),
            self.waiting_for.map(|_| List::Waiting),
            (self.payment.refund_due > 0).then_some(List::Owed),
            (self.payment.refunded > 0).then_some(List::Refunded),
            (self.payment.charged_back > 0).then_some(List::Disputed),
            self.is_backordered.then_some(List::Backordered),
            (self.payment.due > 0 && self.status != Status::Pending).then_some(List::Unpaid),
            debt_due_at.map(|_| List::Debts),
            debt_due_at.map(List::DueAt),
            self.payment.capture_before.map(List::HeldUntil),
        ]
    }
}

fn update_lists(number: u64, stored: Option<&Stored>, after: &OrderView, out: &mut Folded) {
    let (before, is_at) = (stored.map(|stored| stored.stage), after.locations());
    let was_at = stored.map_or(&[][..], |stored| &stored.locations);
    let mut joined = Vec::from_iter(lists_only_of(&is_at, was_at));
    lists_only_of(was_at, &is_at).for_each(|list| out.index(&list.entry(number), None));
    if before.is_none() {
        joined.push(List::All);
        joined.extend(after.customer_id.as_deref().map(List::Customer));
    }
    let stage = Stage::of(after);
    if before.is_none_or(|before| before.lines_and_removals != stage.lines_and_removals) {
        joined.extend(skus(after, true).map(List::Sku));
        // A SKU is unlisted only if no other line has it, since a flush may change each entry once.
        let mut removed = BTreeSet::from_iter(skus(after, false));
        skus(after, true).for_each(|sku| _ = removed.remove(sku));
        removed.into_iter().for_each(|sku| out.index(&List::Sku(sku).entry(number), None));
    }
    let new_parcels = after.parcels.iter().skip(before.map_or(0, |before| before.parcels));
    joined.extend(new_parcels.filter_map(|parcel| parcel.tracking.as_deref()).map(List::Tracking));

    let was_in = before.map(Stage::lists).unwrap_or_default();
    for (was, is) in was_in.into_iter().zip(stage.lists()) {
        if was != is {
            was.into_iter().for_each(|list| out.index(&list.entry(number), None));
            joined.extend(is);
        }
    }
    joined.into_iter().for_each(|list| out.index(&list.entry(number), Some(&after.id)));
}

/// Of the lines that still have units, or else of those that have none.
fn skus(order: &OrderView, has_units: bool) -> impl Iterator<Item = &str> {
    let lines = order.lines.iter().filter(move |it| (it.removed < it.quantity) == has_units);
    lines.filter_map(|line| line.sku.as_deref())
}

/// The lists of the locations that are among `these` and not among `those`, which are sorted.
fn lists_only_of<'a>(
    these: &'a [Location],
    those: &'a [Location],
) -> impl Iterator<Item = List<'a>> {
    let only_here = these.iter().filter(|location| those.binary_search(location).is_err());
    only_here.map(|location| List::Location(location.as_str()))
}

/// The new orders come by rising number.
async fn fold_blocks(new: Vec<&Numbered>, set: &Set, out: &mut Folded) -> Result<(), ViewError> {
    let block_of = |Numbered(number, _): &Numbered| number / BLOCK_ORDERS;
    for orders in new.chunk_by(|one, other| block_of(one) == block_of(other)) {
        let key = key(BLOCK, &format!("{:010}", block_of(orders[0])));
        let stored = out.take::<Block>(set, std::slice::from_ref(&key)).await?.pop().flatten();
        let mut block = stored.unwrap_or_else(|| Box::new(Block::starting_with(&orders[0].1)));
        orders.iter().for_each(|Numbered(number, order)| block.add(*number, order));
        out.put(key, block);
    }
    Ok(())
}
