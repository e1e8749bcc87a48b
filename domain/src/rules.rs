//! The settings that shape the services' decisions.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::calendar::TimeZone;
use crate::location::Locations;
use crate::money::Amount;

/// Each fraud rule is off while it is empty.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// Orders above this total, by currency, are held.
    pub review_over: BTreeMap<String, Amount>,
    pub velocity: Option<Velocity>,
    /// Every order is held, for a check that is made outside.
    pub review_all: bool,
    /// Orders from these customers are rejected.
    pub blocked_customers: BTreeSet<String>,
    pub review_deadline: Duration,
    /// How long external money, or a buyer with a card, is awaited after the order is cleared.
    pub payment_deadline: Duration,
    pub gateway: Option<GatewayKind>,
    pub invoice_series: String,
    /// Must differ from the invoices'.
    pub credit_note_series: String,
    pub seller: Arc<Seller>,
    /// Gives each document its date.
    pub time_zone: TimeZone,
    pub locations: Locations,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GatewayKind {
    /// Moves no money, so a command may stand in for the buyer's bank.
    Sandbox,
    Real,
}

/// Holds an order that makes more than `orders` from its customer in the `window` that it ends.
#[derive(Clone, Copy, Debug)]
pub struct Velocity {
    pub orders: usize,
    pub window: Duration,
}

/// Who issues the invoices.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Seller {
    pub name: Option<String>,
    pub address: Option<String>,
    pub tax_id: Option<String>,
}
