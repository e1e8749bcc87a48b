//! Follows one order's units: promised, held at a location, dispatched from it, and restocked.

use std::collections::BTreeMap;

use ciranda_kernel::SmolStr;

use crate::facts::{Allocation, Item, MAIN, ReservationFact, Sum, Terms, Units};
use crate::report::{Findings, Rule};

// No entry of these maps is zero.
/// Units by SKU.
type Basket = BTreeMap<String, Sum>;
/// Units by SKU and location.
pub type Shelves = BTreeMap<(String, SmolStr), Sum>;
/// Units by line and location.
type Places = BTreeMap<(usize, SmolStr), Sum>;

#[derive(Default)]
pub struct Stock {
    pub reserved: bool,
    pub rejected: bool,
    pub released: bool,
    /// Held or promised, by inventory's books.
    pub held: Basket,
    /// Held, and not yet in a parcel.
    places: Places,
    /// By line.
    pub backordered: BTreeMap<usize, Sum>,
    /// The units of each line that were held or promised at first.
    answered: BTreeMap<usize, Sum>,
    /// How many of the order's lines inventory has reserved.
    lines: usize,
    /// By line, the units that have been removed from the order, and are still held or promised.
    pub unreleased: BTreeMap<usize, Sum>,
    /// By line, the units that an imported order had sent, which were never held here.
    pub left_before_import: BTreeMap<usize, Sum>,
    pub dispatched: Shelves,
    pub restocked: Shelves,
    /// The parcels and returns that inventory has yet to book.
    pub unbooked_parcels: BTreeMap<u64, Shelves>,
    /// By line, since an imported order can have a return before inventory has matched its SKUs.
    pub unbooked_returns: BTreeMap<u64, Places>,
}

impl Stock {
    pub fn take(&mut self, fact: ReservationFact, terms: &Terms, found: &mut Findings<'_>) {
        use ReservationFact::*;
        let unanswered = !(self.reserved || self.rejected || self.released);
        match fact {
            Reserved { items, location, in_parts, .. } => {
                found.require(unanswered, Rule::Stock, "it reserved twice, or after its end");
                let location = location.unwrap_or(MAIN);
                let whole =
                    sum(self.stocked(terms).map(|(line, units)| ((line, location.clone()), units)));
                let exact = listed(&items) == basket(&shelves(&whole, terms));
                found.require(exact, Rule::Stock, "what it reserved is not what was ordered");
                (self.reserved, self.lines) = (true, terms.lines.len());
                add(&mut self.held, listed(&items), 1);
                if !in_parts {
                    self.allocate(whole);
                }
            }
            Allocated { allocations } => self.allocate(places(&allocations)),
            Backordered { lines } => self.promise(&lines, terms, found),
            EditStockReserved { first_line, backordered, .. } => {
                found.require(!self.released, Rule::Stock, "an edit reserved stock after its end");
                let added =
                    by_sku(self.stocked(terms).filter(|(line, _)| *line >= first_line), terms);
                add(&mut self.held, added, 1);
                self.lines = terms.lines.len();
                self.promise(&backordered, terms, found);
            }
            EditStockRejected { .. } => {}
            EditStockReleased { first_line, .. } => {
                let held = self.places.split_off(&(first_line, SmolStr::default()));
                let held = held.into_iter().map(|((line, _), units)| (line, units));
                let freed = held.chain(self.backordered.split_off(&first_line));
                add(&mut self.held, by_sku(freed, terms), -1);
                self.answered.split_off(&first_line);
                self.lines = first_line.saturating_sub(1);
            }
            RemovedStockReleased { allocations, backordered } => {
                let held = allocations.iter().map(|it| (it.line, Sum::from(it.quantity)));
                let freed = sum(held.chain(by_line(&backordered)));
                add(&mut self.held, by_sku(freed.clone(), terms), -1);
                let was_removed = add(&mut self.unreleased, freed, -1);
                let was_held = add(&mut self.places, places(&allocations), -1);
                let was_owed = add(&mut self.backordered, by_line(&backordered), -1);
                let message = "it released units that were not removed, or that it did not hold";
                found.require(was_removed && was_held && was_owed, Rule::Stock, message);
            }
            Filled { allocations } => {
                let filled = allocations.iter().map(|it| (it.line, Sum::from(it.quantity)));
                let was_owed = add(&mut self.backordered, filled, -1);
                found.require(was_owed, Rule::Stock, "it was given more than it waited for");
                add(&mut self.places, places(&allocations), 1);
            }
            Rerouted { from, to, lines } => {
                let at =
                    |name: SmolStr| by_line(&lines).map(move |(line, n)| ((line, name.clone()), n));
                let was_held = add(&mut self.places, at(from), -1);
                found.require(was_held, Rule::Stock, "it rerouted units that it did not hold");
                add(&mut self.places, at(to), 1);
            }
            Rejected {} => {
                found.require(unanswered, Rule::Stock, "it was refused stock after an answer");
                self.rejected = true;
            }
            Released { items } => {
                found.once(&mut self.released, Rule::Stock, "its stock was released twice");
                let exact = listed(&items) == self.held;
                found.require(exact, Rule::Stock, "what it released is not what it held");
                add(&mut self.held, listed(&items), -1);
                (self.places, self.backordered) = Default::default();
            }
            Dispatched { parcel, items } => {
                let sent = self.unbooked_parcels.remove(&parcel);
                let message = format_args!("the stock booked out does not match parcel {parcel}");
                found.require(
                    sent.as_ref().map(basket) == Some(listed(&items)),
                    Rule::Stock,
                    message,
                );
                add(&mut self.held, listed(&items), -1);
                add(&mut self.dispatched, sent.unwrap_or_default(), 1);
            }
            Returned { return_id, items, .. } => {
                let back = self.unbooked_returns.remove(&return_id).map(|it| shelves(&it, terms));
                let message = format_args!("the stock booked in does not match return {return_id}");
                found.require(
                    back.as_ref().map(basket) == Some(listed(&items)),
                    Rule::Stock,
                    message,
                );
                add(&mut self.restocked, back.unwrap_or_default(), 1);
            }
        }
    }

    pub fn dispatch(
        &mut self,
        parcel: u64,
        lines: &[Units],
        allocations: &[Allocation],
        terms: &Terms,
        found: &mut Findings<'_>,
    ) {
        let from = locate(lines.iter(), allocations, terms, found);
        self.unbooked_parcels.insert(parcel, shelves(&from, terms));
        let message = format_args!("parcel {parcel} left from where its units were not held");
        found.require(add(&mut self.places, from, -1), Rule::Dispatch, message);
    }

    pub fn take_back(
        &mut self,
        return_id: u64,
        lines: &[Units],
        allocations: &[Allocation],
        terms: &Terms,
        found: &mut Findings<'_>,
    ) {
        let to = locate(lines.iter().filter(|units| units.restock), allocations, terms, found);
        self.unbooked_returns.insert(return_id, to);
    }

    pub fn remove(&mut self, units: &[Units], terms: &Terms) {
        add(&mut self.unreleased, by_line(units.iter().filter(|it| takes_stock(it, terms))), 1);
    }

    pub fn close(&self, terms: &Terms, found: &mut Findings<'_>) {
        let ordered = sum(self.stocked(terms).filter(|(line, _)| *line <= self.lines));
        found.require(self.answered == ordered, Rule::Stock, "its basket was not held whole");
    }

    /// What its SKUs' ledgers should show as reserved for it.
    pub fn booked_holds(&self, terms: &Terms) -> Shelves {
        let mut held = shelves(&self.places, terms);
        add(&mut held, self.unbooked_parcels.values().flat_map(Shelves::clone), 1);
        held
    }

    /// The units of each line that need a hold.
    fn stocked(&self, terms: &Terms) -> impl Iterator<Item = (usize, Sum)> {
        let gone = |number| self.left_before_import.get(&number).copied().unwrap_or(0);
        let lines = (1..).zip(&terms.lines).filter(|(_, line)| line.sku().is_some());
        lines.map(move |(number, line)| (number, Sum::from(line.quantity) - gone(number)))
    }

    fn promise(&mut self, lines: &[Units], terms: &Terms, found: &mut Findings<'_>) {
        let allowed = lines.iter().all(|it| terms.line(it.line).is_some_and(|it| it.backorder));
        found.require(allowed, Rule::Stock, "a line was backordered that may not be");
        add(&mut self.backordered, by_line(lines), 1);
        add(&mut self.answered, by_line(lines), 1);
    }

    fn allocate(&mut self, places: Places) {
        add(&mut self.answered, places.iter().map(|((line, _), units)| (*line, *units)), 1);
        add(&mut self.places, places, 1);
    }
}

/// Where the units of a parcel or a return are. An event that lists no allocations means `main`.
fn locate<'a>(
    lines: impl Iterator<Item = &'a Units>,
    allocations: &[Allocation],
    terms: &Terms,
    found: &mut Findings<'_>,
) -> Places {
    let units = sum(by_line(lines.filter(|units| takes_stock(units, terms))));
    if allocations.is_empty() {
        return sum(units.into_iter().map(|(line, units)| ((line, MAIN), units)));
    }
    let exact = sum(allocations.iter().map(|it| (it.line, it.quantity.into()))) == units;
    found.require(exact, Rule::Stock, "a parcel's or a return's allocations are not its lines");
    places(allocations)
}

fn takes_stock(units: &Units, terms: &Terms) -> bool {
    terms.line(units.line).is_some_and(|line| line.sku().is_some())
}

fn by_sku(by_line: impl IntoIterator<Item = (usize, Sum)>, terms: &Terms) -> Basket {
    sum(by_line
        .into_iter()
        .filter_map(|(line, units)| Some((terms.line(line)?.sku()?.clone(), units))))
}

fn by_line<'a>(lines: impl IntoIterator<Item = &'a Units>) -> impl Iterator<Item = (usize, Sum)> {
    lines.into_iter().map(|units| (units.line, units.quantity.into()))
}

fn places(allocations: &[Allocation]) -> Places {
    sum(allocations.iter().map(|it| ((it.line, it.location.clone()), it.quantity.into())))
}

fn shelves(places: &Places, terms: &Terms) -> Shelves {
    sum(places.iter().filter_map(|((line, location), units)| {
        Some(((terms.line(*line)?.sku()?.clone(), location.clone()), *units))
    }))
}

fn basket(shelves: &Shelves) -> Basket {
    sum(shelves.iter().map(|((sku, _), units)| (sku.clone(), *units)))
}

fn listed(items: &[Item]) -> Basket {
    sum(items.iter().map(|item| (item.sku.clone(), item.quantity.into())))
}

fn sum<K: Ord>(parts: impl IntoIterator<Item = (K, Sum)>) -> BTreeMap<K, Sum> {
    let mut sums = BTreeMap::new();
    add(&mut sums, parts, 1);
    sums
}

/// Says whether every entry is then above zero.
fn add<K: Ord>(
    to: &mut BTreeMap<K, Sum>,
    parts: impl IntoIterator<Item = (K, Sum)>,
    sign: Sum,
) -> bool {
    for (key, units) in parts {
        *to.entry(key).or_default() += sign * units;
    }
    to.retain(|_, units| *units != 0);
    to.values().all(|units| *units > 0)
}
