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
    pub fn cancel(&self, reason: &Option<String>) -> Vec<ShipmentEvent> {
        match self.state.stage {
            Stage::Unpaid | Stage::Outstanding => {
                self.stop_the_rest(ShipmentCancelled, reason.clone())
            }
            Stage::AllDispatched if !self.state.cancellation_refused => {
                vec![CancellationRefused {}]
            }
            Stage::AllDispatched | Stage::Cancelled | Stage::Failed => vec![],
        }
    }

    pub fn fail(&self, Fail { reason, lines }: &Fail) -> Result<Vec<ShipmentEvent>, Refusal> {
        if self.state.stage == Stage::Failed {
            return Ok(vec![]);
        }
        self.require_outstanding()?;
        let (outstanding, reason) = (self.outstanding(), Some(reason.clone()));
        let missing = lines.as_ref().map(|lines| Tally::from_iter(lines.iter().copied()));
        let Some(missing) = missing.filter(|missing| *missing != outstanding) else {
            return Ok(self.stop_the_rest(ShipmentFailed, reason));
        };
        require_outstanding_units(&missing, &outstanding, self.terms)?;
        AMENDMENTS.require_room(self.state.amendments as usize, self.state.lines_in_amendments)?;
        Ok(vec![ShipmentAmended(self.removal(&missing, reason))])
    }

    /// If only downloads have left, a hold is yet to be captured for them. The rest is then removed
    /// first, so that its money is never taken.
    fn stop_the_rest(
        &self,
        stopped: fn(Stop) -> ShipmentEvent,
        reason: Option<String>,
    ) -> Vec<ShipmentEvent> {
        let (state, rest) = (self.state, self.outstanding());
        let is_held = self.terms.payment.capture == Capture::OnDispatch;
        if !is_held || state.parcels > 0 || state.fulfilled.is_empty() {
            return vec![stopped(self.stop(&rest, reason))];
        }
        let removal = Amendment { last: true, ..self.removal(&rest, reason.clone()) };
        vec![ShipmentAmended(removal), stopped(self.stop(&Tally::default(), reason))]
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
        Amendment {
            number: self.state.amendments + 1,
            edit: None,
            removed: removed.units().collect(),
            added: Vec::new(),
            reason,
            may_cost_more: false,
            last: false,
        }
    }

    /// The payment values these units, and its rounding may make that a little more.
    fn least_worth(&self, units: &Tally) -> Amount {
        let worth = |Units { line, quantity }| {
            self.terms.find_line(line).map(|it| share(it.total(), quantity, it.quantity))
        };
        units.units().filter_map(worth).sum()
    }
}
