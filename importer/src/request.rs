//! What to do about one order or SKU.

use std::fmt;

use ciranda_domain::money::Amount;
use serde::Serialize;

use crate::groups::Group;
use crate::quoted;
use crate::record::Place;

#[derive(Debug)]
pub enum Entry {
    Send(Request),
    /// A credit note, a write-off, or a product that has no SKU or is stocked nowhere.
    Skip,
    Refuse(Refusal),
}

#[derive(Debug, Default, PartialEq)]
pub struct Request {
    /// One for an order, and one for each location of a SKU.
    pub posts: Vec<Post>,
    pub units: i64,
    pub order: Option<OrderSummary>,
    /// What the user should know, though it goes in.
    pub notice: Option<String>,
    pub(crate) group: Group,
}

/// A `POST` that is safe to repeat.
#[derive(Debug, PartialEq)]
pub struct Post {
    /// What follows `/v1/`.
    pub path: String,
    pub idempotency_key: Option<String>,
    /// JSON.
    pub body: Vec<u8>,
}

#[derive(Debug, PartialEq)]
pub struct OrderSummary {
    pub id: String,
    /// `unpaid`, `paid`, `partially_shipped`, `shipped`, `delivered` or `cancelled`.
    pub status: &'static str,
    pub currency: String,
    pub total: Amount,
    pub refunded: Amount,
}

/// Why an order or a SKU was left out whole.
#[derive(Debug, Serialize)]
pub struct Refusal {
    pub file: String,
    pub row: u32,
    /// The order id or SKU; empty if the row has none.
    pub id: String,
    pub problem: String,
    #[serde(skip)]
    pub(crate) place: Place,
    #[serde(skip)]
    pub(crate) group: Group,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, row {}", self.file, self.row)?;
        if !self.id.is_empty() {
            write!(f, ", {}", quoted(&self.id))?;
        }
        write!(f, ": {}", self.problem)
    }
}
