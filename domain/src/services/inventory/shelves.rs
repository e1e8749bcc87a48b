//! The decisions about a SKU.

use chrono::TimeDelta;

use super::bodies::*;
use super::ledger::{post, units, units_at};
use super::queue;
use super::state::Balance;
use crate::events::stock::*;
use crate::prelude::*;

/// The clock of whoever counted may be this far ahead of the shop's.
const COUNT_AHEAD_MAX: TimeDelta = TimeDelta::seconds(60);

pub(super) struct Shelves<'a, 'b> {
    pub sku: &'a str,
    pub locations: &'a Locations,
    pub streams: &'a mut Streams<'b>,
}

impl Shelves<'_, '_> {
    pub fn receive(self, Receive { quantity, location }: &Receive) -> Result<(), Refusal> {
        let location = self.named_or_first(location)?;
        post(self.streams, self.sku, StockReceived, units_at(*quantity, &location));
        queue::set_aside(self.streams, self.sku);
        Ok(())
    }

    /// `since` is present for a count with `as_of`.
    pub fn count(
        self,
        count: &Count,
        since: Option<Result<Since, Stale>>,
    ) -> Result<Answer, Refusal> {
        let (location, now) = (self.named_or_first(&count.location)?, self.streams.now());
        if count.as_of > Some(now + COUNT_AHEAD_MAX) {
            return Err(Refusal::CountInTheFuture);
        }
        let before = self.streams.load::<Balance>(self.sku);
        let quantity = correction(count, since, &before, &location).map_err(|why| {
            Refusal::StaleCount { why, shelf: Shelf::of(self.sku, &before.levels, &location) }
        })?;
        let (reason, as_of) = (count.reason.clone(), count.as_of.map(|time| time.min(now)));
        let counted = Movement { reason, as_of, ..units_at(quantity, &location) };
        let after = post(self.streams, self.sku, StockCounted, counted);
        queue::set_aside(self.streams, self.sku);
        Ok(Answer { short_in: (after.levels.at(&location).free() < 0).then_some(after.version) })
    }

    pub fn move_units(self, Move { from, to, quantity }: &Move) -> Result<(), Refusal> {
        self.locations.require("from", [from])?;
        self.locations.require("to", [to])?;
        let before = self.streams.load::<Balance>(self.sku);
        Shelf::of(self.sku, &before.levels, from).require(*quantity)?;
        let moved = Movement { to: Some(to.clone()), ..units_at(*quantity, from) };
        post(self.streams, self.sku, UnitsMoved, moved);
        Ok(())
    }

    /// Less than is backordered cancels nothing: the view shows the shortfall.
    pub fn expect(self, Expect { quantity }: &Expect) {
        let before = self.streams.load::<Balance>(self.sku).levels.expected;
        post(self.streams, self.sku, UnitsExpected, units(quantity - before));
    }

    fn named_or_first(&self, location: &Option<Location>) -> Result<Location, Refusal> {
        self.locations.require("location", location)?;
        Ok(location.as_ref().unwrap_or(self.locations.first()).clone())
    }
}

/// By how much the books were wrong when the shelf was counted.
fn correction(
    count: &Count,
    since: Option<Result<Since, Stale>>,
    balance: &Balance,
    location: &Location,
) -> Result<i64, Stale> {
    let on_hand = balance.levels.at(location).on_hand;
    match since.transpose()? {
        // A movement since the ledger was read changes the books and the shelf alike, so the gap
        // between them stays. Another count changes only the books, and so does a late booking.
        Some(since) if balance.may_have_been_corrected(location, since.version) => {
            Err(Stale::Changed)
        }
        Some(since) if count.on_hand + since.flow < 0 => Err(Stale::MoreHasLeft),
        Some(since) => Ok(count.on_hand + since.flow - since.on_hand),
        None if count.expected_on_hand.is_some_and(|seen| seen != on_hand) => Err(Stale::Changed),
        None => Ok(count.on_hand - on_hand),
    }
}
