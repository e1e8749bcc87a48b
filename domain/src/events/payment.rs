//! What the payment service records.

use std::ops::Not;

pub(crate) use self::PaymentEvent::*;
use crate::events::order::Cancellation;
use crate::money::is_zero;
use crate::prelude::*;
use crate::tax::{Taxed, Taxes};

stream!(Payment, "payment", PaymentEvent);

#[derive(
    Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames,
)]
#[non_exhaustive]
pub enum PaymentEvent {
    /// For a card, the first attempt to charge it. For external money, the start of the wait.
    #[non_exhaustive]
    PaymentRequested {
        method: Method,
        amount: Amount,
        currency: String,
        /// Absent for a card, unless the buyer or the storefront has a part to play.
        expires_at: Option<Timestamp>,
        #[serde(default, skip_serializing_if = "Capture::is_immediate")]
        capture: Capture,
    },
    /// Money arrived, in whatever state. It is not permission to ship.
    #[non_exhaustive]
    PaymentReceived {
        amount: Amount,
        reference: Option<String>,
        /// For money that came outside the gateway. Absent if that is an external order's default.
        #[serde(skip_serializing_if = "Option::is_none")]
        tender: Option<String>,
        /// For money that the gateway took. Absent if `PaymentRequested` asked for it.
        #[serde(skip_serializing_if = "Option::is_none")]
        attempt: Option<u32>,
    },
    /// All the money is in, and the order may be shipped.
    #[non_exhaustive]
    PaymentSucceeded {
        amount: Amount,
        /// Whether `PaymentDeferred` had already let it be shipped.
        #[serde(default, skip_serializing_if = "Not::not")]
        deferred: bool,
        /// Whether `PaymentAdjusted` had come before it.
        #[serde(default, skip_serializing_if = "Not::not")]
        adjusted: bool,
    },
    PaymentFailed(Cancellation),
    #[non_exhaustive]
    PaymentAbandoned {},
    /// The deadline passed while an attempt was open. The payment fails unless that one succeeds.
    #[non_exhaustive]
    PaymentDeadlinePassed {},

    /// An attempt with another card, or with the intent of an order that ended before it was screened.
    #[non_exhaustive]
    ChargeRequested {
        attempt: u32,
        amount: Amount,
        currency: String,
    },
    /// The buyer must act in their browser, as for 3-D Secure.
    #[non_exhaustive]
    ChargeChallenged {
        attempt: u32,
        reference: String,
    },
    /// The attempt failed, and the payment goes on.
    #[non_exhaustive]
    ChargeDeclined {
        attempt: u32,
        detail: String,
    },
    /// The gateway is to cancel a challenge or a hold. It may answer that the money was taken.
    #[non_exhaustive]
    VoidRequested {
        attempt: u32,
        cause: VoidCause,
    },
    /// The attempt can no longer take or hold any money.
    #[non_exhaustive]
    ChargeVoided {
        attempt: u32,
    },
    /// The money is held on the card. It is not permission to ship.
    #[non_exhaustive]
    PaymentAuthorised {
        attempt: u32,
        reference: String,
        amount: Amount,
        capture_before: Timestamp,
    },
    #[non_exhaustive]
    CaptureRequested {
        attempt: u32,
        amount: Amount,
        currency: String,
        /// Whether another card has been given for what the hold does not cover, and is tried next.
        #[serde(default, skip_serializing_if = "Not::not")]
        card_follows: bool,
    },
    /// The held money can no longer be taken.
    #[non_exhaustive]
    HoldLapsed {
        attempt: u32,
        detail: String,
        /// Whether the order goes on, so that the buyer must pay in another way.
        leaves_due: bool,
    },

    /// The order may be shipped before this amount is in, since it is held or on account.
    #[non_exhaustive]
    PaymentDeferred {
        amount: Amount,
    },
    /// The order is invoiced unpaid: it is on account, its hold lapsed after a parcel had left, or
    /// a capture has paid only part of it.
    #[non_exhaustive]
    DebtIncurred {
        amount: Amount,
        due_at: Timestamp,
        /// Whether `PaymentAdjusted` had come before it.
        #[serde(default, skip_serializing_if = "Not::not")]
        adjusted: bool,
    },
    /// The order is worth more or less, because of a `ShipmentAmended`.
    PaymentAdjusted(Arc<Adjustment>),
    /// What an adjustment left due has been paid, or has come off the order again.
    #[non_exhaustive]
    BalanceCleared {},
    /// A refund's `offset` comes off the debt. It calls for a credit note, and no money moves.
    #[non_exhaustive]
    DebtCredited {
        /// It is counted among the order's payouts.
        payout: u32,
        refund_id: u32,
        amount: Amount,
        /// The refund's lines and shipping, if none of it is money.
        lines: Vec<RefundedUnits>,
        shipping: Option<RefundedShipping>,
        taxes: Taxes,
    },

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
        #[serde(skip_serializing_if = "Option::is_none")]
        shipping: Option<RefundedShipping>,
        /// What it credits at each rate. Absent if the money was not on the invoice.
        #[serde(default, skip_serializing_if = "Taxes::is_empty")]
        taxes: Taxes,
        /// Where the amount goes, numbered from 0. Absent if it all goes back by `method`.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        parts: Vec<RefundPart>,
        /// What it credits beyond `amount`, by lowering what the buyer had still to pay.
        #[serde(default, skip_serializing_if = "is_zero")]
        offset: Amount,
        /// The return whose units it refunds.
        #[serde(skip_serializing_if = "Option::is_none")]
        return_id: Option<u32>,
    },
    PaymentRefunded(Payout),
    /// The gateway refused. The money stays owed until it is settled or waived.
    #[non_exhaustive]
    RefundFailed {
        refund_id: u32,
        detail: String,
        #[serde(default, skip_serializing_if = "is_first")]
        part: u32,
        /// Whether it refused because the charge was disputed, or refunded by someone else.
        #[serde(default, skip_serializing_if = "Not::not")]
        already_returned: bool,
    },
    /// A payout failed after it had succeeded, so the money is owed again. Its credit note stands.
    #[non_exhaustive]
    RefundReversed {
        refund_id: u32,
        part: u32,
        amount: Amount,
        reference: String,
        detail: String,
    },
    /// The money is no longer owed, because the buyer has had it back in another way.
    #[non_exhaustive]
    RefundWaived {
        refund_id: u32,
        part: u32,
        amount: Amount,
    },
    /// Money that was waived is owed after all.
    #[non_exhaustive]
    RefundReinstated {
        refund_id: u32,
        part: u32,
        amount: Amount,
    },

    /// The buyer's bank took money back.
    #[non_exhaustive]
    PaymentChargedBack {
        amount: Amount,
        reference: String,
        tender: String,
        /// The gateway's reference of the charge, if the money came through it.
        charge: Option<String>,
    },
    /// The shop won the dispute, and has the money again.
    #[non_exhaustive]
    ChargebackReversed {
        amount: Amount,
        reference: String,
        tender: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum VoidCause {
    /// Another card has been given, and is tried next.
    Replaced,
    Expired,
    /// The order has ended, or has been paid in another way.
    Unwanted,
}

/// The share of a refund that goes back to one tender.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RefundPart {
    /// `card` if the gateway is to pay it.
    pub method: Method,
    pub tender: String,
    pub amount: Amount,
    /// The gateway's reference of the charge that it returns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub charge: Option<String>,
}

impl RefundPart {
    /// The parts of a `RefundRequested`, with the only one filled in if it lists none. That one has
    /// no `charge`, and by card it returns the order's first.
    pub fn of(method: Method, amount: Amount, listed: &[Self]) -> Vec<Self> {
        if !listed.is_empty() || amount == 0 {
            return listed.to_vec();
        }
        vec![Self { method, tender: <&str>::from(method).into(), amount, charge: None }]
    }
}

fn is_first(part: &u32) -> bool {
    *part == 0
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
    /// What was removed from the order is worth more than what was added. Its credit note was
    /// issued with the adjustment.
    Removed,
}

/// What an amendment does to the order's money. The added and the removed are netted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Adjustment {
    pub amendment: u32,
    pub edit: Option<u32>,
    /// What the added lines come to, in all and by rate.
    pub added: Amount,
    pub added_taxes: Taxes,
    /// What comes off for the removed units, in all and by rate. It is less than their worth if
    /// earlier refunds have left less.
    pub credited: Amount,
    pub credited_taxes: Taxes,
    /// The removed units, at their worth.
    pub lines: Vec<RefundedUnits>,
    /// The fee, if no parcel has left and none will.
    pub shipping: Option<RefundedShipping>,
    /// Whether the order had been invoiced, so that this calls for documents of its own.
    pub invoiced: bool,
    /// If it calls for a credit note, it is counted among the order's payouts.
    pub payout: Option<u32>,
    /// All that the buyer has paid or has yet to pay, refunds aside.
    pub payable: Amount,
    /// What the buyer has yet to pay, beyond any hold.
    pub due: Amount,
    /// Present if the order is on account, so that it ships whatever is due.
    pub due_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RefundedUnits {
    pub line: u32,
    pub quantity: i64,
    pub amount: Amount,
    /// The part of the amount that is tax.
    pub tax: Amount,
    /// The part that is credited at other rates, because earlier refunds had used up the line's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at_other_rates: Option<Taxed>,
}

impl RefundedUnits {
    pub(crate) fn units(&self) -> Units {
        Units::new(self.line, self.quantity)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RefundedShipping {
    pub amount: Amount,
    /// The part of the amount that is tax.
    pub tax: Amount,
    /// The part that is credited at other rates, because earlier refunds had used up the fee's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at_other_rates: Option<Taxed>,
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
    /// Whether it calls for a credit note: the money was on the invoice, and has had none yet.
    pub invoiced: bool,
    /// The refund's lines, if this pays exactly that refund.
    pub lines: Vec<RefundedUnits>,
    /// The refund's shipping, likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shipping: Option<RefundedShipping>,
    /// Its share of what the refund credits at each rate.
    #[serde(default, skip_serializing_if = "Taxes::is_empty")]
    pub taxes: Taxes,
    /// The part of the refund that it pays.
    #[serde(default, skip_serializing_if = "is_first")]
    pub part: u32,
}
