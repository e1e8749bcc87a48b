//! What the payment service can be asked, and why it may refuse.

use crate::events::shipment::*;
use crate::money::{AMOUNT_MAX, Amount};
use crate::prelude::*;

pub enum Command {
    Request {
        cleared_at: Timestamp,
    },
    /// The order will not go ahead, or (with a stop) these units of it will not.
    Abandon(Option<Stop>),
    Expire,
    Confirm(Transfer),
    Refund(Refund),
    Settle(Settlement),
    /// The payment was abandoned, and the gateway has not taken the money and will not.
    Withdraw,
    /// The gateway's final answer to the charge.
    Charged(GatewayAnswer),
    /// The gateway's final answer to a refund.
    Refunded {
        refund_id: u32,
        answer: GatewayAnswer,
    },
}

/// Only what is final. A time-out, an error or "pending" is no answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GatewayAnswer {
    Done { reference: String },
    Refused { detail: String },
}

/// Money that moved outside the gateway.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{"amount": 1925, "reference": "transfer 8841"}]))]
pub struct Transfer {
    pub amount: Amount,
    /// The same reference counts once.
    pub reference: String,
}

impl Body for Transfer {
    fn check(&self, checks: &mut Checks) {
        checks.within("amount", self.amount, 1..=AMOUNT_MAX);
        checks.label("reference", Some(&self.reference));
    }
}

/// Owed money that was paid back outside the gateway.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{"amount": 500, "reference": "transfer 8842", "refund_id": 1}]))]
pub struct Settlement {
    pub amount: Amount,
    /// The same reference counts once.
    pub reference: String,
    /// If absent, the refund that is owed exactly this amount, or else the oldest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub refund_id: Option<u32>,
}

impl Body for Settlement {
    fn check(&self, checks: &mut Checks) {
        Transfer { amount: self.amount, reference: self.reference.clone() }.check(checks);
    }
}

/// Either an amount, or lines and shipping.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{"amount": 500, "reason": "late"}, {"lines": [{"line": 1, "quantity": 2}]}]))]
pub struct Refund {
    pub amount: Option<Amount>,
    pub lines: Option<Vec<Units>>,
    pub reason: Option<String>,
    /// Refunds the shipping fee with its own tax, alone or beside `lines`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shipping: bool,
}

impl Body for Refund {
    fn check(&self, checks: &mut Checks) {
        let has_one = self.amount.is_some() != (self.lines.is_some() || self.shipping);
        checks.require(has_one, "amount", "send either `amount`, or `lines` or `shipping` or both");
        checks.within("amount", self.amount.filter(|_| has_one), 1..=AMOUNT_MAX);
        checks.list("lines", self.lines.as_deref().filter(|_| has_one), LINES_MAX);
        checks.text("reason", self.reason.as_deref());
    }
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "PaymentAnswer")]
pub struct Answer {
    /// The refund that was requested, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refund_id: Option<u32>,
}

#[derive(Debug, PartialEq, thiserror::Error, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Refusal {
    #[error("there is no such order")]
    OrderNotFound,
    #[error("the order has no line {0}")]
    NoSuchLine(u32),
    #[error("the order has no refund {0}")]
    NoSuchRefund(u32),
    #[error("only an order paid externally can be confirmed")]
    NotExternal,
    #[error("this reference was already recorded, with an amount of {0} minor units")]
    ReferenceReused(Amount),
    #[error("that would take the sum past what can be recorded")]
    TooLarge,
    #[error("the order has not been paid")]
    NotPaid,
    #[error("only {0} minor units can still be refunded")]
    RefundExceedsPaid(Amount),
    #[error("only {remaining} units of line {line} have left and not been refunded")]
    UnitsNotRefundable { line: u32, remaining: i64 },
    #[error("the order has no shipping fee that has not been refunded")]
    ShippingNotRefundable,
    #[error("nothing would stay paid while goods are outstanding; cancel the order instead")]
    CancelInstead,
    #[error("only {0} minor units are owed outside the gateway")]
    SettlementExceedsOwed(Amount),
    #[error(transparent)]
    OrderLimitReached(#[from] ListFull),
}
