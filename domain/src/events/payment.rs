//! What the payment service records.

pub(crate) use self::PaymentEvent::*;
use crate::events::order::Cancellation;
use crate::prelude::*;
use crate::tax::{Taxed, Taxes};

stream!(Payment, "payment", PaymentEvent);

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
    /// Money arrived, in whatever state. It is not permission to ship.
    #[non_exhaustive]
    PaymentReceived {
        amount: Amount,
        reference: Option<String>,
    },
    /// The order is paid for, and may be shipped.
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
        #[serde(skip_serializing_if = "Option::is_none")]
        shipping: Option<RefundedShipping>,
        /// What it credits at each rate. Absent if the money was not on the invoice.
        #[serde(default, skip_serializing_if = "Taxes::is_empty")]
        taxes: Taxes,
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
    /// The part that is credited at other rates, because earlier refunds had used up the line's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at_other_rates: Option<Taxed>,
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
    /// Whether the money was on the invoice, and so calls for a credit note.
    pub invoiced: bool,
    /// The refund's lines, if this pays exactly that refund.
    pub lines: Vec<RefundedUnits>,
    /// The refund's shipping, likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shipping: Option<RefundedShipping>,
    /// Its share of what the refund credits at each rate.
    #[serde(default, skip_serializing_if = "Taxes::is_empty")]
    pub taxes: Taxes,
}
