//! Walks one SKU's ledger: nothing is oversold at any location, and nobody jumps its queue.

use std::collections::BTreeMap;

use ciranda_kernel::{Position, Recorded, SmolStr};

use crate::facts::{self, MAIN, Movement, StockFact, Sum};
use crate::progress::Subscribers;
use crate::report::{Findings, Rule};

/// Time travel relies on each such version listing every location that has stock.
const FULL_LIST_EVERY: u64 = 64;

#[derive(Default)]
pub struct Sku {
    version: u64,
    total: Balance,
    shelves: BTreeMap<SmolStr, Shelf>,
    expected: Sum,
    queue: Queue,
    /// The position and the key of the last event that asked inventory to go on with the queue.
    set_aside_by: (Position, SmolStr),
    /// What the orders' streams say is backordered.
    pub backordered_by_orders: Sum,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Balance {
    on_hand: Sum,
    reserved: Sum,
}

/// The SKU at one location.
#[derive(Default)]
pub struct Shelf {
    on_hand: Sum,
    /// What the SKU's own stream says went to orders, and what the orders' streams say.
    by_ledger: Flow,
    pub by_orders: Flow,
}

#[derive(Default)]
pub struct Flow {
    pub held: Sum,
    pub dispatched: Sum,
    pub restocked: Sum,
}

/// An order, and the edit that added the lines which wait.
type Waiter = (SmolStr, Option<u64>);

/// The orders that wait. Their turn goes by the log, whatever tickets they were given.
#[derive(Default)]
struct Queue {
    /// By the version at which each joined, with the units that it waits for.
    orders: BTreeMap<u64, (Waiter, Sum)>,
    joined_in: BTreeMap<Waiter, u64>,
    units: Sum,
}

impl Sku {
    pub fn shelf(&mut self, location: &SmolStr) -> &mut Shelf {
        self.shelves.entry(location.clone()).or_default()
    }

    pub fn post(&mut self, event: &Recorded, found: &mut Findings<'_>) {
        use StockFact::*;
        found.next(&mut self.version, event.version, Rule::History, "version");
        let fact: StockFact = match facts::read(event) {
            Ok(fact) => fact,
            Err(unreadable) => return found.fault(Rule::History, unreadable),
        };
        let (stated, at, order) = (fact.movement(), event.position, event.key());
        let waiter = (order.into(), stated.edit);
        let (here, there) =
            (stated.location.clone().unwrap_or(MAIN), stated.to.clone().unwrap_or(MAIN));
        let (quantity, free) = (Sum::from(stated.quantity), self.total.free());
        let set_aside = free.min(self.queue.units).max(0);
        let mut require_free = |free: Sum, location: &str| {
            let message =
                format_args!("oversold at {at}: {quantity} held of {free}, in {location}");
            found.require(quantity <= free, Rule::Stock, message);
        };
        match fact {
            StockReceived(_) => {
                self.change(&here, quantity, 0);
                self.expected = (self.expected - quantity).max(0);
            }
            StockCounted(_) => self.change(&here, quantity, 0),
            UnitsHeld(_) => {
                require_free(free.min(self.balance(&here).free()), &here);
                self.change(&here, 0, quantity);
                let is_in_turn = match stated.ticket {
                    Some(_) => self.queue.first() == Some(&waiter),
                    None => self.queue.units == 0 || quantity <= free - set_aside,
                };
                let first = self.queue.first().map_or("", |(order, _)| order);
                let message =
                    format_args!("order {order} took units at {at}, while {first} waited");
                found.require(is_in_turn, Rule::Stock, message);
                if stated.ticket.is_some() {
                    self.queue.take(&waiter, quantity, found);
                }
            }
            UnitsReleased(_) => self.change(&here, 0, -quantity),
            UnitsDispatched(_) => {
                self.change(&here, -quantity, -quantity);
                self.shelf(&here).by_ledger.dispatched += quantity;
            }
            UnitsRestocked(_) => {
                self.change(&here, quantity, 0);
                self.shelf(&here).by_ledger.restocked += quantity;
            }
            UnitsMoved(_) => {
                let free = self.balance(&here).free();
                let message = format_args!("{quantity} were moved at {at}, of {free} in {here}");
                found.require(quantity <= free, Rule::Stock, message);
                self.change(&here, -quantity, 0);
                self.change(&there, quantity, 0);
            }
            UnitsRerouted(_) => {
                require_free(self.balance(&there).free(), &there);
                self.change(&here, 0, -quantity);
                self.change(&there, 0, quantity);
            }
            UnitsExpected(_) => self.expected += quantity,
            UnitsBackordered(_) => {
                // Holds that a count has left short have the first claim on what is expected.
                let promised = self.queue.units - set_aside + quantity - free.min(0);
                let expected = self.expected;
                let message =
                    format_args!("{promised} are promised at {at}, of {expected} expected");
                found.require(promised <= expected, Rule::Stock, message);
                let message =
                    format_args!("order {order} was backordered at {at}, with units on sale");
                found.require(free <= set_aside, Rule::Stock, message);
                self.queue.join(waiter, quantity, event.version);
            }
            BackorderCancelled(_) => self.queue.take(&waiter, quantity, found),
            UnitsSetAside(_) => self.set_aside_by = (at, order.into()),
        }
        self.compare(stated, at, found);
    }

    pub fn close(&self, subscribers: &Subscribers, found: &mut Findings<'_>) {
        for (location, Shelf { by_ledger, by_orders, .. }) in &self.shelves {
            for (what, ledger, orders) in [
                ("reserved", by_ledger.held, by_orders.held),
                ("dispatched", by_ledger.dispatched, by_orders.dispatched),
                ("restocked", by_ledger.restocked, by_orders.restocked),
            ] {
                let message = format_args!(
                    "{ledger} are {what}, and orders account for {orders}, in {location}"
                );
                found.require(ledger == orders, Rule::Stock, message);
            }
        }
        let (ledger, orders) = (self.queue.units, self.backordered_by_orders);
        let message = format_args!("{ledger} are backordered, and orders account for {orders}");
        found.require(ledger == orders, Rule::Stock, message);

        let ((asked_at, key), free) = (&self.set_aside_by, self.total.free());
        let is_under_way = !subscribers.has_passed("inventory", *asked_at)
            || subscribers.has_parked("inventory", key)
            || subscribers.is_retrying("inventory", key);
        if let Some((first, _)) = self.queue.first().filter(|_| free > 0 && !is_under_way) {
            found.fault(
                Rule::NextStep,
                format_args!("{free} are free, and order {first} still waits"),
            );
        }
    }

    fn balance(&self, location: &str) -> Balance {
        let of = |it: &Shelf| Balance { on_hand: it.on_hand, reserved: it.by_ledger.held };
        self.shelves.get(location).map(of).unwrap_or_default()
    }

    fn change(&mut self, location: &SmolStr, on_hand: Sum, reserved: Sum) {
        let shelf = self.shelf(location);
        shelf.on_hand += on_hand;
        shelf.by_ledger.held += reserved;
        self.total.on_hand += on_hand;
        self.total.reserved += reserved;
    }

    /// The balances that a movement states must be the sums of the movements so far.
    fn compare(&self, stated: &Movement, at: Position, found: &mut Findings<'_>) {
        let mut equal = |what: &dyn std::fmt::Display, stated: i64, sum: Sum| {
            let message = format_args!("{what} is {stated} at {at}, and its movements make {sum}");
            found.require(sum == stated.into(), Rule::Stock, message);
        };
        equal(&"on_hand", stated.on_hand, self.total.on_hand);
        equal(&"reserved", stated.reserved, self.total.reserved);
        equal(&"expected", stated.expected, self.expected);
        equal(&"backordered", stated.backordered, self.queue.units);
        let mut listed = Vec::new();
        for level in stated.locations.iter().flatten() {
            let (name, sums) = (&level.location, self.balance(&level.location));
            equal(&format_args!("in {name}, on_hand"), level.on_hand, sums.on_hand);
            equal(&format_args!("in {name}, reserved"), level.reserved, sums.reserved);
            listed.push(name);
        }
        let main = MAIN;
        listed.extend(stated.locations.is_none().then_some(&main));
        listed.sort_unstable();
        let lists_all = stated.locations.is_none() || self.version.is_multiple_of(FULL_LIST_EVERY);
        let all = lists_all.then(|| self.shelves.keys()).into_iter().flatten();
        let stocked = all.filter(|name| self.balance(name) != Balance::default());
        for name in stocked.chain(&stated.location).chain(&stated.to) {
            let message = format_args!("the movement at {at} leaves out the balances in {name}");
            found.require(listed.binary_search(&name).is_ok(), Rule::Stock, message);
        }
    }
}

impl Balance {
    fn free(self) -> Sum {
        self.on_hand - self.reserved
    }
}

impl Queue {
    fn first(&self) -> Option<&Waiter> {
        self.orders.values().next().map(|(waiter, _)| waiter)
    }

    fn join(&mut self, waiter: Waiter, quantity: Sum, version: u64) {
        self.orders.insert(version, (waiter.clone(), quantity));
        self.joined_in.insert(waiter, version);
        self.units += quantity;
    }

    fn take(&mut self, waiter @ (order, _): &Waiter, quantity: Sum, found: &mut Findings<'_>) {
        let place = self.joined_in.get(waiter).and_then(|version| self.orders.get_mut(version));
        let waited_for = place.map_or(0, |(_, units)| std::mem::replace(units, *units - quantity));
        let message = format_args!("order {order} left the queue with {quantity}, of {waited_for}");
        found.require(quantity <= waited_for, Rule::Stock, message);
        self.units -= quantity;
        if quantity >= waited_for
            && let Some(version) = self.joined_in.remove(waiter)
        {
            self.orders.remove(&version);
        }
    }
}
