//! The part of a placement that says how the order is paid for.

use std::collections::BTreeSet;

use crate::events::private::{GivenCard, NOT_THE_SECRET, is_client_secret};
use crate::prelude::*;

const PREPAID_MAX: usize = 50;

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>)]
pub struct PaymentChoice {
    pub method: Method,
    /// Card only: the gateway's token for the card.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    /// External only: whether the money has already arrived.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paid: Option<bool>,
    /// When to stop waiting for external money or for the buyer, in place of the payment deadline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
    /// Card only: whether the buyer is there, to answer a challenge or to give another card.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interactive: Option<bool>,
    /// Beside `token`: where the buyer's bank sends them back to after a challenge.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub return_url: Option<String>,
    /// Beside `token`: the gateway's customer, for a saved card.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub customer: Option<String>,
    /// Card only, in place of `token`: the id of a PaymentIntent that the storefront made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub intent: Option<String>,
    /// Card only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capture: Option<Capture>,
    /// External only: the order is invoiced and shipped unpaid, and its money is due at this time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub due_at: Option<Timestamp>,
    /// Beside `paid: true`: kept with the receipt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    /// External only: the kind of money, such as `pix`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tender: Option<String>,
    /// Gift cards and the like, already taken. The method pays the rest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prepaid: Option<Vec<Prepaid>>,
}

impl Default for PaymentChoice {
    fn default() -> Self {
        Self {
            method: Method::External,
            token: None,
            paid: None,
            expires_at: None,
            interactive: None,
            return_url: None,
            customer: None,
            intent: None,
            capture: None,
            due_at: None,
            reference: None,
            tender: None,
            prepaid: None,
        }
    }
}

impl Body for PaymentChoice {
    fn check(&self, checks: &mut Checks) {
        let (token, intent) = (self.token.as_deref(), self.intent.as_deref());
        GivenCard::check(token, self.customer.as_deref(), self.return_url.as_deref(), checks);
        checks.id("intent", intent);
        checks.require(!intent.is_some_and(is_client_secret), "intent", NOT_THE_SECRET);
        checks.time("expires_at", self.expires_at);
        checks.time("due_at", self.due_at);
        checks.label("reference", self.reference.as_deref());
        checks.label("tender", self.tender.as_deref());
        self.check_prepaid(checks);
        match self.method {
            Method::Card => self.check_card(checks),
            Method::External => self.check_external(checks),
        }
    }
}

impl PaymentChoice {
    pub(super) fn terms(&self) -> PaymentTerms {
        PaymentTerms {
            method: self.method,
            paid: self.paid.unwrap_or(false),
            expires_at: self.expires_at,
            interactive: self.interactive.unwrap_or(false),
            capture: self.capture.unwrap_or_default(),
            due_at: self.due_at,
        }
    }

    /// Whether it says no more than that the money moves elsewhere.
    pub(super) fn is_bare(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn prepaid(&self) -> &[Prepaid] {
        self.prepaid.as_deref().unwrap_or_default()
    }

    pub(super) fn prepaid_sum(&self) -> i128 {
        self.prepaid().iter().map(|prepaid| i128::from(prepaid.amount)).sum()
    }

    fn check_card(&self, checks: &mut Checks) {
        let has_one = self.token.is_some() != self.intent.is_some();
        checks.require(has_one, "token", "a card needs either `token` or `intent`");
        let external = [
            ("paid", self.paid.is_some()),
            ("due_at", self.due_at.is_some()),
            ("reference", self.reference.is_some()),
            ("tender", self.tender.is_some()),
        ];
        forbid(external, "is only for external payments", checks);
        let waits = self.interactive == Some(true) || self.intent.is_some();
        let message =
            "is only for external payments, and for a card with `interactive` or `intent`";
        checks.require(waits || self.expires_at.is_none(), "expires_at", message);
        if self.intent.is_some() {
            let of_token =
                [("customer", self.customer.is_some()), ("return_url", self.return_url.is_some())];
            forbid(of_token, "belongs on the intent itself", checks);
        }
    }

    fn check_external(&self, checks: &mut Checks) {
        let of_cards = [
            ("token", self.token.is_some()),
            ("interactive", self.interactive.is_some()),
            ("return_url", self.return_url.is_some()),
            ("customer", self.customer.is_some()),
            ("intent", self.intent.is_some()),
            ("capture", self.capture.is_some()),
        ];
        forbid(of_cards, "is only for card payments", checks);
        let is_paid = self.paid == Some(true);
        checks.require(is_paid || self.reference.is_none(), "reference", "needs `paid: true`");
        if self.due_at.is_some() {
            let others = [("paid", is_paid), ("expires_at", self.expires_at.is_some())];
            forbid(others, "cannot go with `due_at`, which ships the order unpaid", checks);
        }
    }

    fn check_prepaid(&self, checks: &mut Checks) {
        if self.prepaid().is_empty() {
            return;
        }
        checks.list("prepaid", Some(self.prepaid()), PREPAID_MAX);
        let references = self.prepaid().iter().map(|prepaid| &prepaid.reference);
        let mut seen = BTreeSet::new();
        let differ = references.chain([&self.reference]).flatten().all(|it| seen.insert(it));
        checks.require(differ, "prepaid", "must not repeat a reference");
    }
}

fn forbid<const N: usize>(fields: [(&str, bool); N], message: &str, checks: &mut Checks) {
    fields.into_iter().for_each(|(field, is_sent)| checks.require(!is_sent, field, message));
}
