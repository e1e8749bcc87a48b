//! Deciding about changes to what is outstanding. Only shipping knows what has left, so it has the
//! last word on a cancellation and on an edit.

use super::bodies::{Fail, Refusal};
use super::packing::require_outstanding_units;
use super::state::{Known, Stage};
use crate::events::order::{Edit, Obstacle};
use crate::events::shipment::*;
use crate::money::share;
use crate::prelude::*;
use crate::tally::Tally;

const AMENDMENTS: List =
    List { entries: "edits and failures", instead: "fail all that is outstanding at once" };

impl Known<'_> {
    pub fn cancel(&self, reason: &Option<String>) -> Option<ShipmentEvent> {
        match self.state.stage {
            Stage::Unpaid | Stage::Outstanding => {
                Some(ShipmentCancelled(self.stop(&self.outstanding(), reason.clone())))
            }
            Stage::AllDispatched if !self.state.cancellation_refused => {
                Some(CancellationRefused {})
            }
            Stage::AllDispatched | Stage::Cancelled | Stage::Failed => None,
        }
    }

    pub fn fail(&self, Fail { reason, lines }: &Fail) -> Result<Option<ShipmentEvent>, Refusal> {
        if self.state.stage == Stage::Failed {
            return Ok(None);
        }
        self.require_outstanding()?;
        let (outstanding, reason) = (self.outstanding(), Some(reason.clone()));
        let missing = lines.as_ref().map(|lines| Tally::from_iter(lines.iter().copied()));
        let Some(missing) = missing.filter(|missing| *missing != outstanding) else {
            return Ok(Some(ShipmentFailed(self.stop(&outstanding, reason))));
        };
        require_outstanding_units(&missing, &outstanding, self.terms)?;
        AMENDMENTS.require_room(self.state.amendments as usize, self.state.lines_in_amendments)?;
        Ok(Some(ShipmentAmended(self.removal(&missing, reason))))
    }

    /// Inventory holds the added lines by now, so nothing can fail after this step.
    pub fn apply(&self, edit: &Edit) -> Vec<ShipmentEvent> {
        if self.state.last_edit >= edit.number {
            return vec![];
        }
        let (outstanding, removed) = (self.outstanding(), edit.remove.iter().copied().collect());
        if let Some(cause) = self.obstacle(&removed, &outstanding) {
            return vec![ShipmentEditRefused { edit: edit.number, cause }];
        }
        let last = edit.add.is_empty() && removed == outstanding;
        let amended = ShipmentAmended(Amendment {
            edit: Some(edit.number),
            added: edit.added_lines().map(|(line, it)| Units::new(line, it.quantity)).collect(),
            may_cost_more: edit.added_amount() > self.least_worth(&removed),
            last,
            ..self.removal(&removed, edit.reason.clone())
        });
        let cancelled = || ShipmentCancelled(self.stop(&Tally::default(), edit.reason.clone()));
        [amended].into_iter().chain(last.then(cancelled)).collect()
    }

    fn obstacle(&self, removed: &Tally, outstanding: &Tally) -> Option<Obstacle> {
        match self.state.stage {
            Stage::Outstanding => {
                let (line, _) = removed.first_excess(|line| outstanding.of(line))?;
                let was_missing =
                    self.state.removed.of(line) > 0 && self.state.dispatched.of(line) == 0;
                Some(if was_missing {
                    Obstacle::AlreadyRemoved
                } else {
                    Obstacle::AlreadyDispatched
                })
            }
            Stage::AllDispatched => Some(Obstacle::AlreadyDispatched),
            Stage::Unpaid | Stage::Cancelled | Stage::Failed => Some(Obstacle::OrderEnded),
        }
    }

    fn removal(&self, removed: &Tally, reason: Option<String>) -> Amendment {
        let (number, removed) = (self.state.amendments + 1, removed.units().collect());
        let (edit, added, may_cost_more, last) = Default::default();
        Amendment { number, edit, removed, added, reason, may_cost_more, last }
    }

    /// The payment values these units, and its rounding may make that a little more.
    fn least_worth(&self, units: &Tally) -> Amount {
        let worth = |Units { line, quantity }| {
            self.terms.find_line(line).map(|it| share(it.total(), quantity, it.quantity))
        };
        units.units().filter_map(worth).sum()
    }
}
