//! What the payment service can be asked, and why it may refuse.

use serde_json::json;

use super::bodies::{Chargeback, Decline, Refund, Retry, SandboxAnswer, Settlement, Transfer};
use crate::events::shipment::*;
use crate::prelude::*;

pub enum Command {
    /// The order has been placed with an intent of the storefront's.
    NameIntent,
    Request {
        cleared_at: Timestamp,
    },
    /// The order will not go ahead, or (with a stop) these units of it will not.
    Abandon(Option<Stop>),
    /// The shipment has been amended, or has had a return that is to be refunded.
    FollowShipment,
    Expire,
    /// Takes the money of a hold, if there is one.
    Capture,
    Confirm(Transfer),
    Decline(Decline),
    Retry(Retry),
    AnswerChallenge(SandboxAnswer),
    Refund(Refund),
    Settle(Settlement),
    ChargeBack(Chargeback),
    /// What the gateway has said. Any of it may be known already.
    Record(Vec<Report>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Report {
    Charge {
        attempt: u32,
        answer: GatewayAnswer,
    },
    /// The attempt was not wanted any more, and the gateway has not made it and will not.
    Withdrawn {
        attempt: u32,
    },
    Refund {
        refund_id: u32,
        part: u32,
        answer: GatewayAnswer,
    },
    /// The references of all of a charge's refunds, whoever made them and however they stand.
    /// It comes before the reports about them.
    Refunds(Vec<String>),
    /// A refund that Ciranda did not ask for, such as one made in the gateway's dashboard.
    UnaskedRefund {
        charge: String,
        reference: String,
        amount: Amount,
    },
    /// A refund has failed, perhaps long after it succeeded.
    FailedRefund {
        reference: String,
        detail: String,
        was_unasked: bool,
    },
    Dispute {
        charge: String,
        reference: String,
        amount: Amount,
        is_won: bool,
    },
}

/// A time-out, an error or "pending" is no answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GatewayAnswer {
    Done {
        reference: String,
    },
    /// A charge took another amount than was asked, as when only part of a hold is captured.
    DoneFor {
        reference: String,
        amount: Amount,
    },
    /// It has moved no money, and never will.
    Refused {
        detail: String,
    },
    /// A refund is refused because its charge is disputed, or has been refunded by someone else.
    AlreadyReturned {
        detail: String,
    },
    /// A charge waits for the buyer, who can complete it without the shop.
    Challenged {
        reference: String,
    },
    Held {
        reference: String,
        capture_before: Option<Timestamp>,
    },
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "PaymentAnswer")]
pub struct Answer {
    /// The refund that was requested, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refund_id: Option<u32>,
    /// True if the reference had been counted before, so that nothing was recorded.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub repeat: bool,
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
    #[error("this is only for an order that is paid externally, or has money due")]
    NotExternal,
    #[error("the order is paid or confirmed already")]
    TooLateToDecline,
    #[error("the order has ended for another reason")]
    PaymentEnded,
    #[error("the order neither waits for another card nor has money due")]
    NothingToRetry,
    #[error("an imported order takes no card; confirm its money instead")]
    OrderImported,
    #[error("the gateway has not yet answered the last attempt")]
    AttemptInProgress,
    #[error("an order may have {0} attempts with a card")]
    TooManyAttempts(u32),
    #[error("this shop has no --gateway, so it takes only external payments")]
    NoGateway,
    #[error("the order's personal data has been erased, so it can keep no card")]
    ContactErased,
    #[error("only the sandbox's challenges can be answered here")]
    NotSandbox,
    #[error("the payment has no challenge to answer")]
    NoChallenge,
    #[error("only {0} minor units of one tender can still be charged back")]
    ChargebackExceedsPaid(Amount),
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

impl Refusal {
    /// A client knows the currency, so it can write the amount as people do.
    pub(super) fn explanation(&self) -> Explanation {
        let (Self::ChargebackExceedsPaid(amount)
        | Self::ReferenceReused(amount)
        | Self::RefundExceedsPaid(amount)
        | Self::SettlementExceedsOwed(amount)) = self
        else {
            return Explanation::None;
        };
        Explanation::Figures(json!({"amount": amount}))
    }
}
