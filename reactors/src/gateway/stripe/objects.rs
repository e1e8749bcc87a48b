//! The few fields that Ciranda reads of Stripe's objects. A `client_secret` is not among them.

use ciranda_domain::money::Amount;
use ciranda_kernel::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::amount;
use super::errors::Error;
use crate::gateway::{Call, Maker};

/// A PaymentIntent, a refund or a dispute.
#[derive(Clone, Deserialize)]
pub(super) struct Object {
    pub id: String,
    pub status: String,
    /// In Unix seconds, by Stripe's clock.
    #[serde(default)]
    pub created: i64,
    pub amount: Option<i64>,
    pub amount_received: Option<i64>,
    currency: Option<String>,
    metadata: Option<Metadata>,
    pub last_payment_error: Option<Box<Error>>,
    pub failure_reason: Option<String>,
    pub cancellation_reason: Option<String>,
    latest_charge: Option<Expandable>,
}

#[derive(Clone, Deserialize)]
pub(super) struct Metadata {
    ciranda_key: Option<String>,
    order_id: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
enum Expandable {
    Charge(Box<Charge>),
    Id(IgnoredAny),
}

#[derive(Clone, Deserialize)]
struct Charge {
    #[serde(default)]
    amount_refunded: i64,
    #[serde(default)]
    disputed: bool,
    payment_method_details: Option<MethodDetails>,
}

#[derive(Clone, Deserialize)]
struct MethodDetails {
    card: Option<CardDetails>,
}

#[derive(Clone, Deserialize)]
struct CardDetails {
    capture_before: Option<i64>,
}

impl Metadata {
    pub fn maker(&self) -> Option<Maker> {
        Some(Maker { order_id: self.order_id.clone()?, key: self.ciranda_key.clone()? })
    }
}

impl Object {
    /// The key of the call that made it, if Ciranda did.
    pub fn key(&self) -> Option<&str> {
        self.metadata.as_ref()?.ciranda_key.as_deref()
    }

    pub fn order_id(&self) -> Option<&str> {
        self.metadata.as_ref()?.order_id.as_deref()
    }

    pub fn maker(&self) -> Option<Maker> {
        self.metadata.as_ref()?.maker()
    }

    /// Whether this call created the object, or is for the same amount and currency.
    pub fn is_for(&self, call: &Call<'_>) -> bool {
        self.key() == Some(&call.key) || self.is_worth(call.amount, call.currency)
    }

    pub fn is_worth(&self, amount: Amount, currency: &str) -> bool {
        self.amount == amount::for_stripe(amount, currency) && self.is_in(currency)
    }

    pub fn is_in(&self, currency: &str) -> bool {
        self.currency.as_ref().is_none_or(|own| own.eq_ignore_ascii_case(currency))
    }

    /// An intent's status does not show this. It needs `latest_charge` to be expanded.
    pub fn has_given_money_back(&self) -> bool {
        self.charge().is_some_and(|charge| charge.amount_refunded > 0 || charge.disputed)
    }

    /// It needs `latest_charge` to be expanded, and only cards have it.
    pub fn capture_before(&self) -> Option<Timestamp> {
        let card = self.charge()?.payment_method_details.as_ref()?.card.as_ref()?;
        Timestamp::from_timestamp(card.capture_before?, 0)
    }

    fn charge(&self) -> Option<&Charge> {
        match self.latest_charge.as_ref()? {
            Expandable::Charge(charge) => Some(charge),
            Expandable::Id(_) => None,
        }
    }
}
