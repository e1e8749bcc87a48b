//! What the payment service knows: its own stream, and a little of shipping's.

use std::collections::BTreeMap;

use crate::events::payment::*;
use crate::events::shipment::*;
use crate::prelude::*;
use crate::tally::Tally;

/// All that a decision depends on.
pub(super) struct Known<'a> {
    pub now: Timestamp,
    /// How long external money is awaited.
    pub wait: std::time::Duration,
    pub state: &'a State,
    pub terms: &'a Terms,
    pub dispatched: &'a Dispatched,
}

#[derive(Clone, Default)]
pub(super) struct State {
    pub stage: Stage,
    /// Whether a card is to be charged, and the gateway has given no final answer.
    pub charging: bool,
    pub received: Amount,
    pub receipts: BTreeMap<String, Amount>,
    /// By id, less one.
    pub refunds: Vec<Refund>,
    pub refunded_units: Tally,
    pub payouts: u32,
    pub settlements: BTreeMap<String, Amount>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Stage {
    #[default]
    Unscreened,
    Awaited,
    Succeeded,
    /// Failed or abandoned.
    Ended,
}

#[derive(Clone)]
pub(super) struct Refund {
    pub amount: Amount,
    pub owed: Amount,
    pub cause: RefundCause,
    pub lines: Vec<RefundedUnits>,
    /// Whether the gateway is to pay it, and has not refused.
    pub by_gateway: bool,
}

impl Aggregate for State {
    const CATEGORY: &str = Payment::CATEGORY;
    type Event = PaymentEvent;

    fn evolve(&mut self, event: &PaymentEvent) {
        match event {
            PaymentRequested { method, .. } => {
                self.stage = Stage::Awaited;
                self.charging = *method == Method::Card;
            }
            PaymentReceived { amount, reference } => {
                self.charging = false;
                self.received += amount;
                self.receipts.extend(reference.clone().map(|reference| (reference, *amount)));
            }
            PaymentSucceeded { .. } => self.stage = Stage::Succeeded,
            PaymentFailed(_) => {
                self.stage = Stage::Ended;
                self.charging = false;
            }
            // A charge under way stays open: the gateway may yet say that it took the money.
            PaymentAbandoned {} => self.stage = Stage::Ended,
            &RefundRequested { method, amount, cause, ref lines, .. } => {
                let units = lines.iter().map(|l| Units { line: l.line, quantity: l.quantity });
                self.refunded_units.extend(units);
                let (lines, by_gateway) = (lines.clone(), method == Method::Card);
                self.refunds.push(Refund { amount, owed: amount, cause, lines, by_gateway });
            }
            PaymentRefunded(payout) => {
                self.payouts = payout.payout;
                if let Some(refund) = self.refund_mut(payout.refund_id) {
                    refund.owed -= payout.amount;
                }
                if payout.settled {
                    *self.settlements.entry(payout.reference.clone()).or_default() += payout.amount;
                }
            }
            RefundFailed { refund_id, .. } => {
                if let Some(refund) = self.refund_mut(*refund_id) {
                    refund.by_gateway = false;
                }
            }
        }
    }
}

impl State {
    pub fn refund(&self, refund_id: u32) -> Option<&Refund> {
        self.refunds.get((refund_id as usize).checked_sub(1)?)
    }

    fn refund_mut(&mut self, refund_id: u32) -> Option<&mut Refund> {
        self.refunds.get_mut((refund_id as usize).checked_sub(1)?)
    }

    /// What has arrived, less what is refunded or owed.
    pub fn kept(&self) -> Amount {
        self.received - self.refunds.iter().map(|refund| refund.amount).sum::<Amount>()
    }
}

#[derive(Clone, Default)]
pub(super) struct Dispatched {
    pub units: Tally,
    /// Whether nothing more will be.
    pub is_final: bool,
}

impl Fold for Dispatched {
    type Of = Shipment;

    fn fold(&mut self, event: &ShipmentEvent) {
        match event {
            ShipmentDispatched { lines, last, .. } => {
                self.units.extend(lines.iter().copied());
                self.is_final = *last;
            }
            ShipmentCancelled(_) | ShipmentFailed(_) => self.is_final = true,
            ShipmentRequested {} | ShipmentDelivered { .. } => {}
            CancellationRefused {} | ReturnReceived { .. } => {}
        }
    }
}
