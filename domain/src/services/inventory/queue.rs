//! Each SKU's queue of backorders. An order takes a ticket, and units go to the lowest that waits.
//!
//! The queue is kept in short streams, a page of tickets in each, so no decision loads more than
//! its two ends. An order that is cancelled keeps its ticket, and is passed over in its turn.
//! An edit takes a ticket of its own, so what it adds waits behind the orders that came before it.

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
const STEP_TICKETS: u64 = 32;

#[derive(Clone, Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames)]
pub(super) enum PageEvent {
    OrderQueued(Holder),
}

/// Whose a ticket is.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(super) struct Holder {
    pub order: SmolStr,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edit: Option<u32>,
}

/// The orders that took one run of tickets. No other service or consumer sees these streams.
#[derive(Clone, Default)]
pub(super) struct Page(Vec<Holder>);

impl Aggregate for Page {
    const CATEGORY: &str = "_queue";
    type Event = PageEvent;

    fn evolve(&mut self, PageEvent::OrderQueued(holder): &PageEvent) {
        self.0.push(holder.clone());
    }
}

impl Page {
    fn id(sku: &str, ticket: u64) -> String {
        format!("{}-{sku}", ticket / PAGE_TICKETS)
    }
}

pub(super) fn join(streams: &mut Streams, sku: &str, holder: Holder, quantity: i64) {
    let ticket = streams.load::<Balance>(sku).next_ticket;
    let joined = Movement { ticket: Some(ticket), edit: holder.edit, ..units(quantity) };
    post(streams, sku, UnitsBackordered, joined);
    streams.append::<Page>(&Page::id(sku, ticket), PageEvent::OrderQueued(holder));
}

/// For a SKU of which this decision may have freed units. They belong to the queue from this commit
/// on, and [`serve`] hands them out afterwards, so a receipt costs the same however many orders wait.
pub(super) fn set_aside(streams: &mut Streams, sku: &str) {
    let balance = streams.load::<Balance>(sku);
    // If the queue is being served already, its next step finds these units too.
    if balance.set_aside_in.is_none() {
        go_on_from(balance.first_ticket, streams, sku);
    }
}

/// Gives units to the next few orders, for the `UnitsSetAside` at this version.
pub(super) fn serve(streams: &mut Streams, sku: &str, version: u64, locations: &Locations) {
    let Balance { first_ticket, next_ticket, set_aside_in, .. } = *streams.load(sku);
    if set_aside_in != Some(version) {
        return;
    }
    let end = next_ticket.min(first_ticket + STEP_TICKETS);
    for ticket in first_ticket..end {
        if streams.load::<Balance>(sku).levels.set_aside() == 0 {
            return;
        }
        // Who has a ticket, and that an order has stopped waiting, stay true once they are so.
        let holder = |page: &Page| page.0.get((ticket % PAGE_TICKETS) as usize).cloned();
        let Some(holder) = streams.fact(&Page::id(sku, ticket), holder) else { continue };
        // The order's stream may be out of date, so it can have left only if it shows that it joined.
        let has_left = |state: &State| {
            let has_joined = state.answered && state.last_edit >= holder.edit.unwrap_or(0);
            (has_joined && state.owed(sku, holder.edit).next().is_none()).then_some(())
        };
        if streams.fact(&holder.order, has_left).is_none() {
            streams.for_order(&holder.order, |it| fill(it, sku, &holder, ticket, locations));
        }
    }
    if end < next_ticket {
        go_on_from(end, streams, sku);
    }
}

fn go_on_from(ticket: u64, streams: &mut Streams, sku: &str) {
    let quantity = streams.load::<Balance>(sku).levels.set_aside();
    if quantity > 0 {
        // It is not about the order that freed the units, and must not wait behind that one's events.
        let rest = Movement { ticket: Some(ticket), ..units(quantity) };
        streams.for_no_order(|streams| post(streams, sku, UnitsSetAside, rest));
    }
}

fn fill(streams: &mut Streams, sku: &str, holder: &Holder, ticket: u64, locations: &Locations) {
    let &Holder { ref order, edit } = holder;
    let (state, balance) = (streams.load::<State>(order), streams.load::<Balance>(sku));
    let demand =
        |it: &Backorder| Demand { line: it.line, sku, quantity: it.quantity, may_wait: true };
    let demands: Vec<_> = state.owed(sku, edit).map(demand).collect();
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
    let preference = locations.preferring(terms.as_ref().map_or(&[], |it| &it.locations));
    let plan = allocate(&demands, [(sku, supply)].into(), &preference).unwrap_or_default();
    let held = |movement| UnitsHeld(Movement { ticket: Some(ticket), edit, ..movement });
    post_all(streams, held, plan.held.iter().map(|part| (sku, part)));
    for some in plan.held.chunks(ALLOCATIONS_IN_EVENT_MAX) {
        streams.append::<State>(order, BackorderFilled { allocations: some.into() });
    }
}
