//! The decisions about an order. Whatever happens to its units happens to their SKUs' balances in
//! the same commit.

use std::collections::BTreeMap;

use super::allocation::{Demand, Plan, Supply, allocate};
use super::bodies::{Refusal, Reroute, Shelf};
use super::ledger::{post, post_all, units};
use super::queue;
use super::state::{Balance, State};
use crate::events::order::{Cancellation, terms_of};
use crate::events::reservation::*;
use crate::events::stock::*;
use crate::holds::Sent;
use crate::levels::{BOOKED_LATE, Levels};
use crate::prelude::*;

/// Keeps a rejection well inside the size limit of an event.
const SHORTAGES_LISTED_MAX: usize = 1_000;

const REROUTES: List = List { entries: "reroutes", instead: "move the stock, or cancel the order" };

pub(super) struct Basket<'a, 'b> {
    id: &'a str,
    state: Arc<State>,
    locations: &'a Locations,
    streams: &'a mut Streams<'b>,
}

impl<'a, 'b> Basket<'a, 'b> {
    pub fn load(id: &'a str, locations: &'a Locations, streams: &'a mut Streams<'b>) -> Self {
        Self { id, state: streams.load(id), locations, streams }
    }

    pub fn reserve(mut self, terms: &Terms) {
        if self.state.answered || self.state.released {
            return;
        }
        let demands: Vec<_> = (terms.stocked_lines())
            .map(|(line, sku, it)| Demand {
                line,
                sku,
                quantity: it.quantity,
                may_wait: it.backorder,
            })
            .collect();
        let items = items(demands.iter().map(|demand| (demand.sku, demand.quantity)));
        let mut supply = |sku| on_sale(&self.streams.load::<Balance>(sku).levels);
        let supplies = items.iter().map(|item| (&*item.sku, supply(&item.sku))).collect();
        match allocate(&demands, supplies, &self.locations.preferring(&terms.locations)) {
            Ok(plan) => self.hold(terms, items, plan),
            Err(mut short) => {
                short.truncate(SHORTAGES_LISTED_MAX);
                self.append(StockRejected { short });
            }
        }
    }

    fn hold(&mut self, terms: &Terms, basket: Vec<Item>, Plan { held, backordered }: Plan) {
        post_all(self.streams, UnitsHeld, with_skus(terms, &held));
        for Item { sku, quantity } in items(backordered.iter().map(|it| (&*it.sku, it.quantity))) {
            queue::join(self.streams, &sku, self.id, quantity);
        }
        let location = held.first().map(|part| part.location.clone()).unwrap_or_default();
        if backordered.is_empty() && held.iter().all(|part| part.location == location) {
            return self.append(StockReserved { items: basket, location, in_parts: false });
        }
        self.append(StockReserved { items: basket, location: Location::default(), in_parts: true });
        for some in held.chunks(ALLOCATIONS_IN_EVENT_MAX) {
            self.append(StockAllocated { allocations: some.into() });
        }
        if !backordered.is_empty() {
            self.append(StockBackordered { lines: backordered });
        }
    }

    /// Recorded even if nothing is held, because the order ends on this event.
    pub fn release(mut self, cause: &Cancellation, part_left: bool) -> Result<(), Refusal> {
        if self.state.released {
            return Ok(());
        }
        let (terms, state) = (self.terms()?, self.state.clone());
        // An order's events are handled in turn, so every parcel before its stop has been booked.
        let sent = if part_left { self.streams.load::<Sent>(self.id) } else { Arc::default() };
        let held = state.holds.remaining(&terms, &sent);
        let owed = || state.holds.backordered().map(|owed| (&*owed.sku, owed.quantity));
        for Item { sku, quantity } in items(owed()) {
            post(self.streams, &sku, BackorderCancelled, units(quantity));
        }
        post_all(self.streams, UnitsReleased, with_skus(&terms, &held));
        let items = items(quantities(&terms, &held).chain(owed()));
        self.append(StockReleased { cause: cause.clone(), items, part_left });
        self.set_aside(&terms, &held);
        Ok(())
    }

    pub fn dispatch(
        mut self,
        parcel: u32,
        parts: &[Allocation],
        at: Timestamp,
    ) -> Result<(), Refusal> {
        if !self.state.parcels.contains(&parcel) {
            let terms = self.terms()?;
            self.book(UnitsDispatched, &terms, parts, at);
            self.append(StockDispatched { parcel, items: items(quantities(&terms, parts)) });
        }
        Ok(())
    }

    pub fn restock(
        mut self,
        return_id: u32,
        parts: &[Allocation],
        at: Timestamp,
    ) -> Result<(), Refusal> {
        if !self.state.returns.contains(&return_id) {
            let terms = self.terms()?;
            self.book(UnitsRestocked, &terms, parts, at);
            self.append(StockReturned { return_id, items: items(quantities(&terms, parts)) });
            self.set_aside(&terms, parts);
        }
        Ok(())
    }

    pub fn reroute(mut self, Reroute { from, to }: &Reroute) -> Result<(), Refusal> {
        let terms = self.terms()?;
        self.locations.require("from", [from])?;
        self.locations.require("to", [to])?;
        // The commit names the shipment's version, so a dispatch comes wholly before it or after.
        let mut held = self.state.holds.remaining(&terms, &self.streams.load(self.id));
        held.retain(|part| part.location == *from);
        if held.is_empty() {
            return Err(Refusal::NothingHeld(from.clone()));
        }
        REROUTES.require_room(self.state.reroutes, self.state.lines_in_reroutes)?;
        // Every SKU is loaded before one is refused, so that stale ones are all read again at once.
        let shelf = |Item { sku, quantity }| {
            (Shelf::of(&sku, &self.streams.load::<Balance>(&sku).levels, to), quantity)
        };
        let shelves: Vec<_> = items(quantities(&terms, &held)).into_iter().map(shelf).collect();
        shelves.into_iter().try_for_each(|(shelf, wanted)| shelf.require(wanted))?;
        let rerouted = |movement| UnitsRerouted(Movement { to: Some(to.clone()), ..movement });
        post_all(self.streams, rerouted, with_skus(&terms, &held));
        let lines = held.iter().map(Allocation::units).collect();
        self.append(StockRerouted { from: from.clone(), to: to.clone(), lines });
        Ok(())
    }

    /// Posts units that shipping saw leave or come back at this time.
    fn book(
        &mut self,
        kind: fn(Movement) -> StockEvent,
        terms: &Terms,
        parts: &[Allocation],
        at: Timestamp,
    ) {
        let as_of = (self.streams.now() - at > BOOKED_LATE).then_some(at);
        post_all(self.streams, |it| kind(Movement { as_of, ..it }), with_skus(terms, parts));
    }

    fn set_aside(&mut self, terms: &Terms, freed: &[Allocation]) {
        with_skus(terms, freed).for_each(|(sku, _)| queue::set_aside(self.streams, sku));
    }

    fn terms(&mut self) -> Result<Arc<Terms>, Refusal> {
        terms_of(self.id, self.streams).ok_or(Refusal::OrderNotFound)
    }

    fn append(&mut self, event: ReservationEvent) {
        self.streams.append::<State>(self.id, event);
    }
}

/// What a new order may take.
fn on_sale(levels: &Levels) -> Supply {
    let free = levels.shares().map(|(level, set_aside)| (level, level.free() - set_aside));
    Supply {
        at: free
            .filter(|(_, units)| *units > 0)
            .map(|(it, units)| (it.location.clone(), units))
            .collect(),
        available: levels.available(),
        promisable: levels.unclaimed(),
    }
}

/// Leaves out the lines that have no SKU.
fn with_skus<'a>(
    terms: &'a Terms,
    parts: &'a [Allocation],
) -> impl Iterator<Item = (&'a str, &'a Allocation)> {
    parts.iter().filter_map(|part| Some((terms.sku_of(part.line)?, part)))
}

fn quantities<'a>(
    terms: &'a Terms,
    parts: &'a [Allocation],
) -> impl Iterator<Item = (&'a str, i64)> {
    with_skus(terms, parts).map(|(sku, part)| (sku, part.quantity))
}

/// Adds up the quantities of each SKU.
fn items<'a>(quantities: impl Iterator<Item = (&'a str, i64)>) -> Vec<Item> {
    let mut totals = BTreeMap::<_, i64>::new();
    for (sku, quantity) in quantities {
        *totals.entry(sku).or_default() += quantity;
    }
    totals.into_iter().map(|(sku, quantity)| Item { sku: sku.into(), quantity }).collect()
}
