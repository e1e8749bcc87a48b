//! The decisions about an order. Whatever happens to its units happens to their SKUs' balances in
//! the same commit.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::allocation::{Demand, Plan, Supply, allocate};
use super::bodies::{Refusal, Reroute, Shelf};
use super::ledger::{post, post_all, units};
use super::queue::{self, Holder};
use super::spelling;
use super::state::{Balance, State};
use crate::events::order::{Cancellation, terms_with};
use crate::events::reservation::*;
use crate::events::stock::*;
use crate::holds::Sent;
use crate::levels::{BOOKED_LATE, Levels};
use crate::prelude::*;
use crate::tally::Tally;

/// Keeps a rejection well inside the size limit of an event.
const SHORTAGES_LISTED_MAX: usize = 1_000;

const REROUTES: List = List { entries: "reroutes", instead: "move the stock, or cancel the order" };

pub(super) struct Basket<'a, 'b> {
    pub id: &'a str,
    pub state: Arc<State>,
    pub locations: &'a Locations,
    pub streams: &'a mut Streams<'b>,
}

impl<'a, 'b> Basket<'a, 'b> {
    pub fn load(id: &'a str, locations: &'a Locations, streams: &'a mut Streams<'b>) -> Self {
        Self { id, state: streams.load(id), locations, streams }
    }

    /// `shipped` is present for an imported order, and has the units that need no hold.
    pub fn reserve(mut self, terms: &Terms, shipped: Option<&Tally>) {
        if self.state.answered || self.state.released {
            return;
        }
        let (mut wanted, imported) = (Cow::Borrowed(terms), shipped.is_some());
        for Units { line, quantity } in shipped.iter().flat_map(|shipped| shipped.units()) {
            if let Some(it) = wanted.to_mut().lines.get_mut(line as usize - 1) {
                it.quantity -= quantity;
            }
        }
        let composed = spelling::lines_to_compose(terms.numbered_lines(), self.streams);
        if !composed.is_empty() {
            spelling::compose(&mut wanted.to_mut().lines, 1, &composed);
        }
        let lines = wanted.numbered_lines().filter(|(_, line)| line.quantity > 0);
        match self.take(lines, &terms.locations, None) {
            Ok(plan) => self.record_basket(&wanted, plan, composed, imported),
            Err(short) => self.append(StockRejected { short, imported }),
        }
    }

    /// Holds or promises every one of these lines in its SKU's ledger, or none of them.
    pub fn take<'l>(
        &mut self,
        lines: impl Iterator<Item = (u32, &'l Line)>,
        preferred: &[Location],
        edit: Option<u32>,
    ) -> Result<Plan, Vec<Shortage>> {
        let demand = |(line, it): (u32, &'l Line)| {
            let (quantity, may_wait) = (it.quantity, it.backorder);
            Some(Demand { line, sku: it.stocked_sku()?, quantity, may_wait })
        };
        let demands: Vec<_> = lines.filter_map(demand).collect();
        let mut supplies = BTreeMap::new();
        for &Demand { sku, .. } in &demands {
            let supply = || on_sale(&self.streams.load::<Balance>(sku).levels);
            supplies.entry(sku).or_insert_with(supply);
        }
        let mut plan = allocate(&demands, supplies, &self.locations.preferring(preferred))
            .map_err(|short| Vec::from_iter(short.into_iter().take(SHORTAGES_LISTED_MAX)))?;
        let sku_of =
            |line| Some(demands[demands.binary_search_by_key(&line, |it| it.line).ok()?].sku);
        let held = plan.held.iter().filter_map(|part| Some((sku_of(part.line)?, part)));
        post_all(self.streams, UnitsHeld, held);
        plan.backordered.iter_mut().for_each(|owed| owed.edit = edit);
        for Item { sku, quantity } in
            items(plan.backordered.iter().map(|it| (&*it.sku, it.quantity)))
        {
            queue::join(self.streams, &sku, Holder { order: self.id.into(), edit }, quantity);
        }
        Ok(plan)
    }

    /// The reverse of [`Self::take`]. The caller then records it, and sets the freed units aside.
    pub fn give_back(&mut self, terms: &Terms, held: &[Allocation], promised: &[Backorder]) {
        let mut totals = BTreeMap::<_, i64>::new();
        for owed in promised {
            *totals.entry((&owed.sku, owed.edit)).or_default() += owed.quantity;
        }
        for ((sku, edit), quantity) in totals {
            post(self.streams, sku, BackorderCancelled, Movement { edit, ..units(quantity) });
        }
        post_all(self.streams, UnitsReleased, with_skus(terms, held));
    }

    pub fn record_allocations(&mut self, held: &[Allocation]) {
        for some in held.chunks(ALLOCATIONS_IN_EVENT_MAX) {
            self.append(StockAllocated { allocations: some.into() });
        }
    }

    fn record_basket(&mut self, wanted: &Terms, plan: Plan, composed: Vec<u32>, imported: bool) {
        let Plan { held, backordered } = plan;
        let basket = wanted.stocked_lines().map(|(_, sku, it)| (sku, it.quantity));
        let items = items(basket.filter(|(_, quantity)| *quantity > 0));
        let first = held.first().map(|part| part.location.clone()).unwrap_or_default();
        let in_parts =
            imported || !backordered.is_empty() || held.iter().any(|part| part.location != first);
        let location = if in_parts { Location::default() } else { first };
        self.append(StockReserved { items, location, in_parts, composed, imported });
        if !in_parts {
            return;
        }
        self.record_allocations(&held);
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
        let promised = Vec::from_iter(state.holds.backordered().cloned());
        self.give_back(&terms, &held, &promised);
        let owed = promised.iter().map(|owed| (&*owed.sku, owed.quantity));
        let items = items(quantities(&terms, &held).chain(owed));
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
            // Units that left before an import were never held, so their SKUs are matched only now.
            let returned = BTreeSet::from_iter(parts.iter().map(|part| part.line));
            let lines = terms.numbered_lines().filter(|(line, _)| returned.contains(line));
            let composed = spelling::lines_to_compose(lines, self.streams);
            let terms = spelling::with_composed(terms, &composed);
            self.book(UnitsRestocked, &terms, parts, at);
            let items = items(quantities(&terms, parts));
            self.append(StockReturned { return_id, items, composed });
            self.set_aside(&terms, parts);
        }
        Ok(())
    }

    pub fn reroute(mut self, Reroute { from, to }: &Reroute) -> Result<(), Refusal> {
        let terms = self.terms()?;
        self.locations.require("from", [from])?;
        self.locations.require("to", [to])?;
        let mut held = self.held(&terms);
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

    /// What is still in the warehouse. The commit names the shipment's version, so a dispatch comes
    /// wholly before this decision or after it.
    pub fn held(&mut self, terms: &Terms) -> Vec<Allocation> {
        self.state.holds.remaining(terms, &self.streams.load(self.id))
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

    pub fn set_aside(&mut self, terms: &Terms, freed: &[Allocation]) {
        with_skus(terms, freed).for_each(|(sku, _)| queue::set_aside(self.streams, sku));
    }

    /// With the SKUs whose stock the lines take.
    pub fn terms(&mut self) -> Result<Arc<Terms>, Refusal> {
        let terms = terms_with(self.id, self.state.edits.iter().copied(), self.streams)
            .ok_or(Refusal::OrderNotFound)?;
        Ok(spelling::with_composed(terms, &self.state.composed))
    }

    pub fn append(&mut self, event: ReservationEvent) {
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
