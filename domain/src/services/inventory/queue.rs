//! Each SKU's queue of backorders. An order takes a ticket, and units go to the lowest that waits.
//!
//! The queue is kept in short streams, a page of tickets in each, so no decision loads more than
//! its two ends. An order that is cancelled keeps its ticket, and is passed over in its turn.

use ciranda_kernel::SmolStr;

use super::allocation::{Demand, Supply, allocate};
use super::ledger::{post, post_all, units};
use super::state::{Balance, State};
use crate::events::order::terms_of;
use crate::events::reservation::*;
use crate::events::stock::*;
use crate::prelude::*;

/// It is part of the stored format, because it says which page a ticket is on.
const PAGE_TICKETS: u64 = 50;
/// How many orders one decision looks at. Other commands are decided between such steps.
const LOOKS_MAX: i64 = 32;
/// Looks for orders that turn out to wait no longer, in a decision that frees only a few units.
const LOOKS_SPARE: i64 = 2;

#[derive(Clone, Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames)]
pub(super) enum PageEvent {
    OrderQueued { order: SmolStr },
}

/// The orders that took one run of tickets. No other service or consumer sees these streams.
#[derive(Clone, Default)]
pub(super) struct Page(Vec<SmolStr>);

impl Aggregate for Page {
    const CATEGORY: &str = "_queue";
    type Event = PageEvent;

    fn evolve(&mut self, PageEvent::OrderQueued { order }: &PageEvent) {
        self.0.push(order.clone());
    }
}

impl Page {
    fn id(sku: &str, ticket: u64) -> String {
        format!("{}-{sku}", ticket / PAGE_TICKETS)
    }
}

pub(super) fn join(streams: &mut Streams, sku: &str, order: &str, quantity: i64) {
    let ticket = streams.load::<Balance>(sku).next_ticket;
    post(streams, sku, UnitsBackordered, Movement { ticket: Some(ticket), ..units(quantity) });
    streams.append::<Page>(&Page::id(sku, ticket), PageEvent::OrderQueued { order: order.into() });
}

/// Hands free units to the orders that have waited longest, within one decision's bound.
pub(super) struct Server<'a> {
    locations: &'a Locations,
    looks_left: i64,
}

impl<'a> Server<'a> {
    pub fn new(locations: &'a Locations) -> Self {
        Self { locations, looks_left: LOOKS_MAX }
    }

    /// For a SKU of which this decision may have freed units.
    pub fn serve(&mut self, streams: &mut Streams, sku: &str) {
        // Each order that waits takes a unit at least, so loading many more would be wasted.
        let set_aside = streams.load::<Balance>(sku).levels.set_aside();
        self.look(streams, sku, self.looks_left.min(set_aside + LOOKS_SPARE));
    }

    /// Goes on from the `UnitsSetAside` at this version, unless a later decision already has.
    pub fn resume(&mut self, streams: &mut Streams, sku: &str, version: u64) {
        if streams.load::<Balance>(sku).set_aside_in == version {
            self.look(streams, sku, self.looks_left);
        }
    }

    fn look(&mut self, streams: &mut Streams, sku: &str, looks: i64) {
        let Balance { first_ticket, next_ticket, .. } = *streams.load(sku);
        for (looked, ticket) in (0..).zip(first_ticket..next_ticket) {
            let set_aside = streams.load::<Balance>(sku).levels.set_aside();
            if set_aside == 0 {
                return;
            }
            if looked == looks {
                let rest = Movement { ticket: Some(ticket), ..units(set_aside) };
                post(streams, sku, UnitsSetAside, rest);
                return;
            }
            self.looks_left -= 1;
            let page = streams.load::<Page>(&Page::id(sku, ticket));
            if let Some(order) = page.0.get((ticket % PAGE_TICKETS) as usize) {
                streams.for_order(order, |streams| self.fill(streams, sku, order, ticket));
            }
        }
    }

    fn fill(&self, streams: &mut Streams, sku: &str, order: &str, ticket: u64) {
        let (state, balance) = (streams.load::<State>(order), streams.load::<Balance>(sku));
        let owed = state.holds.backordered().filter(|owed| owed.sku == sku);
        let demand =
            |it: &Backorder| Demand { line: it.line, sku, quantity: it.quantity, may_wait: true };
        let demands: Vec<_> = owed.map(demand).collect();
        if demands.is_empty() {
            return;
        }
        let free = balance.levels.locations.iter().filter(|level| level.free() > 0);
        let supply = Supply {
            at: free.map(|level| (level.location.clone(), level.free())).collect(),
            available: balance.levels.set_aside(),
            promisable: i64::MAX,
        };
        // Reading the order costs more than all the rest, and matters only if there is a choice.
        let terms = (supply.at.len() > 1).then(|| terms_of(order, streams)).flatten();
        let preference = self.locations.preferring(terms.as_ref().map_or(&[], |it| &it.locations));
        let plan = allocate(&demands, [(sku, supply)].into(), &preference).unwrap_or_default();
        let held = |movement| UnitsHeld(Movement { ticket: Some(ticket), ..movement });
        post_all(streams, held, plan.held.iter().map(|part| (sku, part)));
        for some in plan.held.chunks(ALLOCATIONS_IN_EVENT_MAX) {
            streams.append::<State>(order, BackorderFilled { allocations: some.into() });
        }
    }
}
