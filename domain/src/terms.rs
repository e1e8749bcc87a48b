//! What was ordered. Every service may read it from `OrderCreated`.

use ciranda_input::{Body, Checks, limits};
use ciranda_kernel::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits::{AMOUNT, QUANTITY};
use crate::money::Amount;

/// What was ordered, at what price, and how it is paid for. It never changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Terms {
    pub customer_id: Option<String>,
    pub currency: String,
    pub ordered_at: Timestamp,
    /// Whether the shop sent `ordered_at`. If not, it is when the order arrived.
    pub dated_by_shop: bool,
    pub lines: Vec<Line>,
    pub shipping_fee: Amount,
    pub total: Amount,
    pub payment: Tender,
    pub notify: bool,
}

/// One line of an order. Lines are numbered from 1.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>)]
#[non_exhaustive]
pub struct Line {
    /// Absent for postage or a fee, which takes no stock.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sku: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub quantity: i64,
    pub unit_price: Amount,
    /// Off the whole line, not each unit.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub discount: Amount,
    /// On the whole line, not each unit.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub tax: Amount,
}

/// How an order is paid for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Tender {
    pub method: Method,
    /// Whether external money had already arrived when the order was placed.
    pub paid: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Method {
    /// Charged through the gateway.
    Card,
    /// The money moves elsewhere, and the shop confirms it.
    External,
}

/// Some units of one line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>)]
#[non_exhaustive]
pub struct Units {
    #[schemars(range(min = 1))]
    pub line: u32,
    pub quantity: i64,
}

impl Units {
    pub fn new(line: u32, quantity: i64) -> Self {
        Self { line, quantity }
    }
}

impl Terms {
    pub(crate) fn find_line(&self, number: u32) -> Option<&Line> {
        self.lines.get((number as usize).checked_sub(1)?)
    }

    pub fn numbered_lines(&self) -> impl Iterator<Item = (u32, &Line)> {
        (1..).zip(&self.lines)
    }
}

impl Line {
    /// Exact for any line of an order that was accepted.
    pub fn total(&self) -> Amount {
        self.exact_total().try_into().unwrap_or(Amount::MAX)
    }

    pub(crate) fn exact_total(&self) -> i128 {
        i128::from(self.quantity) * i128::from(self.unit_price) - i128::from(self.discount)
            + i128::from(self.tax)
    }
}

impl Body for Line {
    fn check(&self, checks: &mut Checks) {
        checks.label("sku", self.sku.as_deref());
        checks.text("name", self.name.as_deref());
        checks.within("quantity", self.quantity, QUANTITY);
        checks.within("unit_price", self.unit_price, AMOUNT);
        checks.within("discount", self.discount, AMOUNT);
        checks.within("tax", self.tax, AMOUNT);
        let covers_discount = self.exact_total() >= 0 || self.discount <= 0;
        checks.require(covers_discount, "discount", "makes the line's total negative");
    }
}

impl Body for Units {
    fn check(&self, checks: &mut Checks) {
        checks.within("quantity", self.quantity, QUANTITY);
    }
}

fn is_zero(amount: &Amount) -> bool {
    *amount == 0
}
