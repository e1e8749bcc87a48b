//! The bodies of the payment service's routes, with their limits.

use crate::events::private::GivenCard;
use crate::money::{AMOUNT_MAX, Amount};
use crate::prelude::*;

/// Money that moved outside the gateway.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{"amount": 1925, "reference": "transfer 8841"}]))]
pub struct Transfer {
    pub amount: Amount,
    /// The same reference counts once.
    pub reference: String,
    /// The kind of money, such as `pix` or `cash`. If absent, the order's, or else its method.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tender: Option<String>,
}

impl Body for Transfer {
    fn check(&self, checks: &mut Checks) {
        check_movement(self.amount, &self.reference, checks);
        checks.label("tender", self.tender.as_deref());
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
        check_movement(self.amount, &self.reference, checks);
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

/// Another card for the same order. It has no `Debug`, because it holds a token.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{"token": "pm_card_visa"}]))]
pub struct Retry {
    pub token: String,
    /// The gateway's customer, for a saved card. The order's, if absent.
    pub customer: Option<String>,
    /// Where the buyer's bank sends them back to. The order's, if absent.
    pub return_url: Option<String>,
}

impl Body for Retry {
    fn check(&self, checks: &mut Checks) {
        let Self { token, customer, return_url } = self;
        GivenCard::check(Some(token), customer.as_deref(), return_url.as_deref(), checks);
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(extend("examples" = [{"outcome": "authenticate"}]))]
pub struct SandboxAnswer {
    pub outcome: SandboxOutcome,
}

impl Body for SandboxAnswer {}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SandboxOutcome {
    Authenticate,
    Fail,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{"reason": "the credit check failed"}]))]
pub struct Decline {
    pub reason: Option<String>,
}

impl Body for Decline {
    fn check(&self, checks: &mut Checks) {
        checks.text("reason", self.reason.as_deref());
    }
}

/// Money that the buyer's bank has taken back.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{"amount": 1925, "reference": "du_1Q0x"}]))]
pub struct Chargeback {
    pub amount: Amount,
    /// The same reference counts once. Use the gateway's id of the dispute, as its webhook will.
    pub reference: String,
    /// If absent, the card, or else the last tender that paid this much.
    pub tender: Option<String>,
}

impl Body for Chargeback {
    fn check(&self, checks: &mut Checks) {
        check_movement(self.amount, &self.reference, checks);
        checks.label("tender", self.tender.as_deref());
    }
}

fn check_movement(amount: Amount, reference: &str, checks: &mut Checks) {
    checks.within("amount", amount, 1..=AMOUNT_MAX);
    checks.label("reference", Some(reference));
}
