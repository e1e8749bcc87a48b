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
            if !self.has_hold() && !self.state.has_debt {
                self.incur_debt(self.known.now);
            }
        }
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

    pub fn incur_debt(&mut self, due_at: Timestamp) {
        let (amount, adjusted) = (self.missing(), self.state.amendments > 0);
        self.record(DebtIncurred { amount, due_at, adjusted });
    }
}
