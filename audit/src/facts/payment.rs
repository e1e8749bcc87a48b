//! The payment's events, in three groups that are checked apart.

use serde::Deserialize;
use strum::VariantNames;

use super::{AtRate, Cause, Credit, Valued};

#[derive(Deserialize)]
pub enum PaymentFact {
    PaymentRequested {},
    PaymentReceived {
        amount: i64,
        reference: Option<String>,
        tender: Option<String>,
        attempt: Option<u64>,
    },
    PaymentSucceeded {},
    PaymentFailed {},
    PaymentAbandoned {},
    PaymentDeadlinePassed {},
    PaymentDeferred {},
    DebtIncurred {
        amount: i64,
    },
    PaymentChargedBack {
        amount: i64,
        reference: String,
    },
    ChargebackReversed {
        amount: i64,
        reference: String,
    },
    PaymentAdjusted(Adjustment),
    BalanceCleared {},
}

#[derive(Deserialize)]
pub struct Adjustment {
    pub amendment: u64,
    pub added: i64,
    pub added_taxes: Vec<AtRate>,
    pub credited: i64,
    pub credited_taxes: Vec<AtRate>,
    pub lines: Vec<Valued>,
    pub shipping: Option<Valued>,
    pub payout: Option<u64>,
    pub due: i64,
}

#[derive(Deserialize, VariantNames)]
pub enum CardFact {
    ChargeRequested { attempt: u64, amount: i64 },
    ChargeChallenged { attempt: u64 },
    ChargeDeclined { attempt: u64 },
    VoidRequested { attempt: u64 },
    ChargeVoided { attempt: u64 },
    PaymentAuthorised { attempt: u64, amount: i64 },
    CaptureRequested { attempt: u64, amount: i64 },
    HoldLapsed { attempt: u64, leaves_due: bool },
}

#[derive(Deserialize, VariantNames)]
pub enum RefundFact {
    RefundRequested {
        refund_id: u64,
        cause: Cause,
        method: Option<String>,
        #[serde(default)]
        parts: Vec<Part>,
        #[serde(default)]
        offset: i64,
        reason: Option<String>,
        return_id: Option<u64>,
        #[serde(flatten)]
        credit: Credit,
    },
    PaymentRefunded {
        payout: u64,
        refund_id: u64,
        #[serde(default)]
        part: usize,
        #[serde(flatten)]
        credit: Credit,
    },
    DebtCredited {
        payout: u64,
        refund_id: u64,
        #[serde(flatten)]
        credit: Credit,
    },
    RefundFailed {
        refund_id: u64,
        #[serde(default)]
        part: usize,
        #[serde(default)]
        already_returned: bool,
    },
    RefundReversed {
        refund_id: u64,
        part: usize,
        amount: i64,
    },
    RefundWaived {
        refund_id: u64,
        part: usize,
        amount: i64,
    },
    RefundReinstated {
        refund_id: u64,
        part: usize,
        amount: i64,
    },
}

#[derive(Deserialize)]
pub struct Part {
    pub method: String,
    pub amount: i64,
}

#[derive(Deserialize)]
pub enum IntentFact {
    #[serde(rename = "IntentNamed", alias = "IntentGivenUp")]
    Considered {},
    #[serde(rename = "IntentAdopted")]
    Adopted { order_id: String },
}
