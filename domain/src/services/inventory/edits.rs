//! Inventory's steps in an edit. It holds the added lines before shipping decides, and releases the
//! removed units only afterwards, so either answer can be honoured.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::mem;

use super::allocation::Plan;
use super::basket::Basket;
use super::bodies::Refusal;
use super::spelling;
use crate::allocations::take;
use crate::events::order::{Edit, Obstacle, edit_of};
use crate::events::reservation::*;
use crate::prelude::*;
use crate::tally::Tally;

impl Basket<'_, '_> {
    /// Recorded even if the edit adds nothing, because shipping's step follows this event.
    pub fn reserve_edit(mut self, request: &Edit) -> Result<(), Refusal> {
        let &Edit { number: edit, first_line, .. } = request;
        if self.state.last_edit >= edit {
            return Ok(());
        }
        if self.state.released {
            self.append(EditStockReleased { edit, first_line, cause: Obstacle::OrderEnded });
            return Ok(());
        }
        // Where the rest of the order is held comes first, so that one parcel can take it all.
        let terms = self.terms()?;
        let in_use = BTreeSet::from_iter(self.held(&terms).into_iter().map(|part| part.location));
        let (mut preferred, preference) =
            (Vec::from_iter(in_use), self.locations.preferring(&terms.locations));
        preferred.sort_by_key(|location| preference.rank(location));
        preferred.extend_from_slice(&terms.locations);

        let composed = spelling::lines_to_compose(request.added_lines(), self.streams);
        let mut added = request.add.clone();
        spelling::compose(&mut added, first_line, &composed);
        match self.take((first_line..).zip(&added), &preferred, Some(edit)) {
            Ok(Plan { held, backordered }) => {
                self.append(EditStockReserved { edit, first_line, backordered, composed });
                self.record_allocations(&held);
            }
            Err(short) => self.append(EditStockRejected { edit, short }),
        }
        Ok(())
    }

    /// Recorded even if nothing is held, because the edit ends on this event.
    pub fn release_edit(mut self, edit: u32, cause: Obstacle) -> Result<(), Refusal> {
        if self.state.edits.last() != Some(&edit) {
            return Ok(());
        }
        let request = edit_of(self.id, edit, self.streams).ok_or(Refusal::OrderNotFound)?;
        let (terms, first_line) = (self.terms()?, request.first_line);
        let mut held = self.held(&terms);
        held.retain(|part| part.line >= first_line);
        let promised = self.state.holds.backordered().filter(|owed| owed.line >= first_line);
        self.give_back(&terms, &held, &Vec::from_iter(promised.cloned()));
        self.append(EditStockReleased { edit, first_line, cause });
        self.set_aside(&terms, &held);
        Ok(())
    }

    /// Backordered units go first, and then those at the location that the order likes least.
    pub fn release_removed(mut self, amendment: u32, removed: &[Units]) -> Result<(), Refusal> {
        if self.state.last_amendment >= amendment {
            return Ok(());
        }
        let (terms, mut removed) = (self.terms()?, Tally::from_iter(removed.iter().copied()));
        let promised = self.state.holds.backordered().filter_map(|owed| {
            let quantity = owed.quantity.min(removed.of(owed.line));
            (quantity > 0).then(|| Backorder { quantity, ..owed.clone() })
        });
        let promised = Vec::from_iter(promised);
        let mut backordered =
            Vec::from_iter(promised.iter().map(|it| Units::new(it.line, it.quantity)));
        removed.subtract(backordered.iter().copied());

        let (mut held, preference) =
            (self.held(&terms), self.locations.preferring(&terms.locations));
        held.sort_by_key(|part| (part.line, Reverse(preference.rank(&part.location))));
        let held = take(&held, &Tally::default(), &removed);
        self.give_back(&terms, &held, &promised);
        let mut chunks = held.chunks(ALLOCATIONS_IN_EVENT_MAX);
        while chunks.len() > 0 || !backordered.is_empty() {
            let allocations = chunks.next().unwrap_or_default().into();
            let backordered = mem::take(&mut backordered);
            self.append(RemovedStockReleased { amendment, allocations, backordered });
        }
        self.set_aside(&terms, &held);
        Ok(())
    }
}
