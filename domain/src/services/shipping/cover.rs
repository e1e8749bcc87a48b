//! What shipping knows of the payment of an order whose card is only held, or that has been edited.

use crate::events::payment::*;
use crate::prelude::*;

/// Whether there is money, or a hold on the card, for all of the order.
#[derive(Clone, Default)]
pub(super) struct Cover {
    is_paid: bool,
    hold_lasts_until: Option<Timestamp>,
    has_balance: bool,
    /// The last one that the payment has been adjusted for.
    pub amendment: u32,
}

impl Fold for Cover {
    type Of = Payment;

    fn fold(&mut self, event: &PaymentEvent) {
        match event {
            PaymentAuthorised { capture_before, .. } => {
                self.hold_lasts_until = Some(*capture_before)
            }
            // A capture ends the hold too. If it took enough, `PaymentSucceeded` is in its commit.
            HoldLapsed { .. } | PaymentReceived { tender: None, .. } => {
                self.hold_lasts_until = None
            }
            PaymentSucceeded { .. } => self.is_paid = true,
            PaymentAdjusted(it) => (self.amendment, self.has_balance) = (it.amendment, it.due > 0),
            BalanceCleared {} => self.has_balance = false,
            PaymentReceived { .. } => {}
            PaymentRequested { .. } | PaymentFailed(_) | PaymentAbandoned {} => {}
            RefundRequested { .. } | PaymentRefunded(_) | RefundFailed { .. } => {}
            ChargeRequested { .. } | ChargeChallenged { .. } | ChargeDeclined { .. } => {}
            VoidRequested { .. } | ChargeVoided { .. } | PaymentDeadlinePassed {} => {}
            PaymentDeferred { .. } | CaptureRequested { .. } => {}
            DebtIncurred { .. } | DebtCredited { .. } => {}
            RefundReversed { .. } | RefundWaived { .. } | RefundReinstated { .. } => {}
            PaymentChargedBack { .. } | ChargebackReversed { .. } => {}
        }
    }
}

impl Cover {
    pub fn covers(&self, now: Timestamp) -> bool {
        !self.has_balance && (self.is_paid || self.hold_lasts_until > Some(now))
    }
}
