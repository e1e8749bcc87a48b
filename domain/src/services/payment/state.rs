//! What the payment service knows: its own stream, and a little of shipping's.

use std::collections::BTreeMap;

use crate::credit::Breakdown;
use crate::events::payment::*;
use crate::events::shipment::*;
use crate::prelude::*;
use crate::tally::Tally;
use crate::tax::Taxes;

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
    /// By reference.
    pub settlements: BTreeMap<String, Settled>,
    /// All the net and tax that refunds have been given, whether or not they are paid out yet.
    pub credited: Taxes,
    /// The amounts and lines of the invoiced payouts that release 0.1.0 stored, with no tax.
    pub untaxed_payouts: Vec<(Amount, Vec<RefundedUnits>)>,
}

#[derive(Clone, Default)]
pub(super) struct Settled {
    pub amount: Amount,
    pub refund_ids: Vec<u32>,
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
    /// Its `taxes` are those not yet paid out. Release 0.1.0 stored none.
    pub breakdown: Breakdown,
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
            &RefundRequested { method, amount, cause, ref lines, shipping, ref taxes, .. } => {
                let units = lines.iter().map(|l| Units { line: l.line, quantity: l.quantity });
                self.refunded_units.extend(units);
                self.credited += taxes;
                let breakdown = Breakdown { lines: lines.clone(), shipping, taxes: taxes.clone() };
                let by_gateway = method == Method::Card;
                self.refunds.push(Refund { amount, owed: amount, cause, breakdown, by_gateway });
            }
            PaymentRefunded(payout) => self.pay_out(payout),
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

    fn pay_out(&mut self, payout: &Payout) {
        self.payouts = payout.payout;
        if let Some(refund) = self.refund_mut(payout.refund_id) {
            refund.owed -= payout.amount;
            if refund.breakdown.taxes.is_empty() {
                self.credited += &payout.taxes;
            } else {
                refund.breakdown.taxes -= &payout.taxes;
            }
        }
        if payout.invoiced && payout.taxes.is_empty() {
            self.untaxed_payouts.push((payout.amount, payout.lines.clone()));
        }
        if payout.settled {
            let settled = self.settlements.entry(payout.reference.clone()).or_default();
            settled.amount += payout.amount;
            settled.refund_ids.push(payout.refund_id);
        }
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
