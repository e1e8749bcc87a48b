//! What was ordered. Every service may read it from `OrderCreated`.

use std::collections::BTreeMap;
use std::ops::Not;

use ciranda_input::{Body, Checks, limits};
use ciranda_kernel::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits::QUANTITY;
use crate::location::Location;
use crate::money::{AMOUNT_MAX, Amount, is_zero};
use crate::tax::{Rate, RateTotal, Taxed, Taxes};

/// The shop's own notes, which Ciranda keeps and passes on.
pub type Metadata = BTreeMap<String, String>;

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
    pub payment: PaymentTerms,
    pub notify: bool,
    /// Whether `shipping_fee`, and each line's price and discount, include their tax.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub prices_include_tax: bool,
    /// Off the whole order. Each line's `discount` includes its share of this.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub discount: Amount,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub shipping_tax: Amount,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shipping_tax_rate: Option<Rate>,
    /// Whether `shipping_tax` was sent beside its rate, and so was not worked out from it.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub shipping_tax_sent: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invoice_note: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivery: Option<Delivery>,
    #[serde(default, skip_serializing_if = "Metadata::is_empty")]
    pub metadata: Metadata,
    /// Gift cards and the like, taken before the order was placed. `payment` is for the rest.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub prepaid: Vec<Prepaid>,
    /// The PaymentIntent that the storefront made, or the reference of external money that it took.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payment_reference: Option<String>,
    /// The kind of external money, such as `pix`, where a receipt names no other.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payment_tender: Option<String>,
    /// The locations that it prefers, the best first. The shop's others follow them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub locations: Vec<Location>,
    /// The order that this one sends again, or is an exchange for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaces: Option<String>,
}

/// One line of an order. Lines are numbered from 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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
    /// Off the whole line, not each unit. It includes `order_discount`.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub discount: Amount,
    /// On the whole line, not each unit.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub tax: Amount,
    /// The line's share of the order's discount.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub order_discount: Amount,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tax_rate: Option<Rate>,
    /// Whether `tax` was sent beside its rate, and so was not worked out from it.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub tax_sent: bool,
    /// Whether `tax` is part of the price, and so is not added to it.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub includes_tax: bool,
    #[serde(default, skip_serializing_if = "Metadata::is_empty")]
    pub metadata: Metadata,
    /// Whether units that are not in stock may be promised from those that are expected.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub backorder: bool,
    /// False for a download or a fee, which needs no parcel and takes no stock.
    #[serde(default = "yes", skip_serializing_if = "Clone::clone")]
    pub ships: bool,
}

fn yes() -> bool {
    true
}

impl Default for Line {
    fn default() -> Self {
        Self {
            sku: None,
            name: None,
            quantity: 0,
            unit_price: 0,
            discount: 0,
            tax: 0,
            order_discount: 0,
            tax_rate: None,
            tax_sent: false,
            includes_tax: false,
            metadata: Metadata::new(),
            backorder: false,
            ships: true,
        }
    }
}

/// How the buyer chose to get the goods. Ciranda only passes it on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>)]
#[non_exhaustive]
pub struct Delivery {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pickup_point: Option<String>,
}

/// How an order is paid for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Tender")]
pub struct PaymentTerms {
    pub method: Method,
    /// Whether external money had already arrived when the order was placed.
    pub paid: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
    /// Whether the buyer is there, to answer a challenge or to give another card.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub interactive: bool,
    #[serde(default, skip_serializing_if = "Capture::is_immediate")]
    pub capture: Capture,
    /// Present if the order is on account, or paid on delivery.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub due_at: Option<Timestamp>,
}

/// When a card's money is taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Capture {
    #[default]
    Immediate,
    /// The money is held, and taken at the first dispatch or a day before the hold lapses.
    OnDispatch,
}

/// Money that the storefront has already taken, towards the order's total.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>)]
#[non_exhaustive]
pub struct Prepaid {
    pub amount: Amount,
    /// Such as `gift_card`. The payment's method, if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tender: Option<String>,
    /// It is kept for good and published, so it must not be a code that can be spent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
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

impl Capture {
    pub(crate) fn is_immediate(&self) -> bool {
        *self == Self::Immediate
    }
}

impl Terms {
    /// The money that had been taken when the order was placed.
    pub fn paid_in_advance(&self) -> Amount {
        if self.payment.paid { self.total } else { self.prepaid.iter().map(|p| p.amount).sum() }
    }

    /// The PaymentIntent that the storefront made for this order.
    pub fn intent(&self) -> Option<&str> {
        self.payment_reference.as_deref().filter(|_| self.payment.method == Method::Card)
    }

    pub(crate) fn find_line(&self, number: u32) -> Option<&Line> {
        self.lines.get((number as usize).checked_sub(1)?)
    }

    pub fn numbered_lines(&self) -> impl Iterator<Item = (u32, &Line)> {
        (1..).zip(&self.lines)
    }

    /// The lines that take stock, each with its number and its SKU.
    pub(crate) fn stocked_lines(&self) -> impl Iterator<Item = (u32, &str, &Line)> {
        self.numbered_lines().filter_map(|(number, it)| Some((number, it.stocked_sku()?, it)))
    }

    /// The SKU whose stock a line takes.
    pub(crate) fn sku_of(&self, line: u32) -> Option<&str> {
        self.find_line(line)?.stocked_sku()
    }

    /// What the buyer pays for shipping, and the tax in that.
    pub fn shipping(&self) -> Taxed {
        let added = if self.prices_include_tax { 0 } else { self.shipping_tax };
        Taxed::new(self.shipping_fee + added, self.shipping_tax)
    }

    /// The lines and the shipping, by rate.
    pub fn taxes(&self) -> Taxes {
        let lines = self.lines.iter().map(Line::taxed);
        lines.chain([self.shipping().at(self.shipping_tax_rate)]).collect()
    }
}

impl Line {
    /// With its tax. Exact for any line of an order that was accepted.
    pub fn total(&self) -> Amount {
        let price = i128::from(self.quantity) * i128::from(self.unit_price);
        let added = if self.includes_tax { 0 } else { self.tax };
        (price - i128::from(self.discount) + i128::from(added)).try_into().unwrap_or(Amount::MAX)
    }

    #[doc(hidden)]
    pub fn taxed(&self) -> RateTotal {
        Taxed::new(self.total(), self.tax).at(self.tax_rate)
    }

    pub(crate) fn stocked_sku(&self) -> Option<&str> {
        self.sku.as_deref().filter(|_| self.ships)
    }
}

impl Body for Delivery {
    fn check(&self, checks: &mut Checks) {
        checks.text("method", self.method.as_deref());
        checks.text("pickup_point", self.pickup_point.as_deref());
    }
}

impl Body for Prepaid {
    fn check(&self, checks: &mut Checks) {
        checks.within("amount", self.amount, 1..=AMOUNT_MAX);
        checks.label("tender", self.tender.as_deref());
        checks.label("reference", self.reference.as_deref());
    }
}

impl Body for Units {
    fn check(&self, checks: &mut Checks) {
        checks.within("quantity", self.quantity, QUANTITY);
    }
}
