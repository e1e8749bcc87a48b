use std::collections::BTreeMap;

use ciranda_kernel::{Aggregate, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};

use crate::money::Amount;
use crate::order::{Cancellation, Method, Units};
use crate::tally::Tally;

#[derive(
    Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames,
)]
#[non_exhaustive]
pub enum PaymentEvent {
    /// For a card, the intent to charge it. For external money, the start of the wait.
    #[non_exhaustive]
    PaymentRequested {
        method: Method,
        amount: Amount,
        currency: String,
        expires_at: Option<Timestamp>,
    },
    /// Money arrived, in whatever state. It is not leave to ship.
    #[non_exhaustive]
    PaymentReceived {
        amount: Amount,
        reference: Option<String>,
    },
    /// Leave to ship.
    #[non_exhaustive]
    PaymentSucceeded {
        amount: Amount,
    },
    PaymentFailed(Cancellation),
    #[non_exhaustive]
    PaymentAbandoned {},
    /// The money is owed from now on. A refund of zero needs no payout.
    #[non_exhaustive]
    RefundRequested {
        refund_id: u32,
        method: Method,
        amount: Amount,
        currency: String,
        cause: RefundCause,
        lines: Vec<RefundedUnits>,
        reason: Option<String>,
    },
    PaymentRefunded(Payout),
    /// The gateway refused. The money stays owed until it is settled.
    #[non_exhaustive]
    RefundFailed {
        refund_id: u32,
        detail: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RefundCause {
    /// More arrived than the order's total.
    Surplus,
    /// The payment failed or was abandoned, so none of the money is wanted.
    Unwanted,
    NotShipped,
    Requested,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RefundedUnits {
    pub line: u32,
    pub quantity: i64,
    pub amount: Amount,
    /// The part of the amount that is tax.
    pub tax: Amount,
}

/// Money that went back: a whole refund, or part of one that is settled in instalments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Payout {
    /// Counts the order's payouts from 1.
    pub payout: u32,
    pub refund_id: u32,
    pub amount: Amount,
    pub reference: String,
    /// Whether it was paid back outside the gateway.
    pub settled: bool,
    /// Whether the money was on the invoice, and so calls for a credit note.
    pub invoiced: bool,
    /// The refund's lines, if this pays exactly that refund.
    pub lines: Vec<RefundedUnits>,
}

#[derive(Clone, Default)]
pub struct Payment {
    pub(super) stage: Stage,
    pub(super) charging: bool,
    pub(super) received: Amount,
    pub(super) receipts: BTreeMap<String, Amount>,
    /// By id, less one.
    pub(super) refunds: Vec<Refund>,
    pub(super) refunded_units: Tally,
    pub(super) payouts: u32,
    pub(super) settlements: BTreeMap<String, Amount>,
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

impl Aggregate for Payment {
    const CATEGORY: &str = "payment";
    type Event = PaymentEvent;

    fn evolve(&mut self, event: &PaymentEvent) {
        match event {
            PaymentEvent::PaymentRequested { method, .. } => {
                self.stage = Stage::Awaited;
                self.charging = *method == Method::Card;
            }
            PaymentEvent::PaymentReceived { amount, reference } => {
                self.charging = false;
                self.received += amount;
                self.receipts.extend(reference.clone().map(|reference| (reference, *amount)));
            }
            PaymentEvent::PaymentSucceeded { .. } => self.stage = Stage::Succeeded,
            PaymentEvent::PaymentFailed(_) => {
                self.stage = Stage::Ended;
                self.charging = false;
            }
            // A charge under way stays open: the gateway may yet say that it took the money.
            PaymentEvent::PaymentAbandoned {} => self.stage = Stage::Ended,
            &PaymentEvent::RefundRequested { method, amount, cause, ref lines, .. } => {
                let units = lines.iter().map(|l| Units { line: l.line, quantity: l.quantity });
                self.refunded_units.extend(units);
                let (lines, by_gateway) = (lines.clone(), method == Method::Card);
                self.refunds.push(Refund { amount, owed: amount, cause, lines, by_gateway });
            }
            PaymentEvent::PaymentRefunded(payout) => {
                self.payouts = payout.payout;
                if let Some(refund) = self.refund_mut(payout.refund_id) {
                    refund.owed -= payout.amount;
                }
                if payout.settled {
                    *self.settlements.entry(payout.reference.clone()).or_default() += payout.amount;
                }
            }
            PaymentEvent::RefundFailed { refund_id, .. } => {
                if let Some(refund) = self.refund_mut(*refund_id) {
                    refund.by_gateway = false;
                }
            }
        }
    }
}

impl Payment {
    /// Whether a charge was requested and the gateway has given no final answer.
    pub fn is_charging(&self) -> bool {
        self.charging
    }

    /// Whether it has failed or been abandoned, so that no money is wanted any more.
    pub fn has_ended(&self) -> bool {
        self.stage == Stage::Ended
    }

    /// The gateway's reference for the charge that it took.
    pub fn charge_reference(&self) -> Option<&str> {
        self.receipts.keys().next().map(String::as_str)
    }

    /// The amount of a refund that the gateway has yet to pay or refuse.
    pub fn refunding(&self, refund_id: u32) -> Option<Amount> {
        self.refund(refund_id).filter(|r| r.by_gateway && r.owed > 0).map(|refund| refund.owed)
    }

    pub(super) fn refund(&self, refund_id: u32) -> Option<&Refund> {
        self.refunds.get((refund_id as usize).checked_sub(1)?)
    }

    fn refund_mut(&mut self, refund_id: u32) -> Option<&mut Refund> {
        self.refunds.get_mut((refund_id as usize).checked_sub(1)?)
    }

    /// What has arrived, less what is refunded or owed.
    pub(super) fn kept(&self) -> Amount {
        self.received - self.refunds.iter().map(|refund| refund.amount).sum::<Amount>()
    }
}
