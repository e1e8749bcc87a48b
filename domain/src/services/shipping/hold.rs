//! What shipping knows of the payment of an order whose card is only held.

use crate::events::payment::*;
use crate::prelude::*;

/// Until when a hold on the card stands for the order's money.
#[derive(Clone, Default)]
pub(super) struct Hold {
    is_paid: bool,
    lasts_until: Option<Timestamp>,
}

impl Fold for Hold {
    type Of = Payment;

    fn fold(&mut self, event: &PaymentEvent) {
        match event {
            PaymentAuthorised { capture_before, .. } => self.lasts_until = Some(*capture_before),
            // A capture ends the hold too. If it took enough, `PaymentSucceeded` is in its commit.
            HoldLapsed { .. } | PaymentReceived { .. } => self.lasts_until = None,
            PaymentSucceeded { .. } => self.is_paid = true,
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

impl Hold {
    pub fn covers(&self, now: Timestamp) -> bool {
        self.is_paid || self.lasts_until > Some(now)
    }
}
