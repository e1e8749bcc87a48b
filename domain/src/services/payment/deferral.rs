//! Deciding about an order that may be shipped before its money is in. Each step follows from where
//! the shipment stands now, so it does not matter whether the warehouse or the gateway spoke first.

use super::card::Phase;
use super::commands::Refusal;
use super::decision::Decision;
use super::state::Stage;
use crate::events::payment::*;
use crate::prelude::*;

impl Decision<'_> {
    pub fn follow_shipment(&mut self) -> Result<(), Refusal> {
        let dispatched = self.known.dispatched;
        if self.state.stage == Stage::Deferred && dispatched.has_begun() {
            self.capture();
        }
        self.invoice_what_no_hold_covers();
        let Some(stop) = &dispatched.stop else { return Ok(()) };
        match self.state.stage {
            Stage::Succeeded => self.refund_unshipped(stop)?,
            // The capture's outcome says whether there will be money to give back, or a debt.
            Stage::Deferred if matches!(self.open_attempt(), Some((_, Phase::Capturing))) => {}
            Stage::Deferred => {
                if self.state.has_debt {
                    self.refund_unshipped(stop)?;
                }
                if stop.part_left { self.succeed_if_paid() } else { self.abandon() }
            }
            Stage::Unscreened | Stage::Awaited | Stage::Ended => {}
        }
        Ok(())
    }

    /// Once goods have left or part of the money has been captured, the sale has been made.
    pub fn invoice_what_no_hold_covers(&mut self) {
        let dispatched = self.known.dispatched;
        let is_captured = self.state.card.first_charge().is_some() && dispatched.stop.is_none();
        let is_unbilled = self.state.stage == Stage::Deferred && !self.state.has_debt;
        if is_unbilled && !self.has_hold() && (dispatched.has_begun() || is_captured) {
            self.incur_debt(self.known.now);
        }
    }

    pub fn incur_debt(&mut self, due_at: Timestamp) {
        let (amount, adjusted) = (self.missing(), self.state.amendments > 0);
        self.record(DebtIncurred { amount, due_at, adjusted });
    }
}
