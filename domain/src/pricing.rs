//! From the prices that a storefront sends to the amounts that are stored: the order's discount is
//! spread over the lines, and then the tax on each is worked out.

use std::collections::BTreeSet;

use serde::{Deserializer, Serializer};

use crate::money::{self, AMOUNT_MAX, is_zero, spread};
use crate::prelude::*;
use crate::tax::{Rate, Taxed};

/// One line of an order. Lines are numbered from 1.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
// This derives the two traits' functions without the traits, which are implemented below.
#[serde(remote = "Self")]
#[schemars(transform = limits::<Self>, rename = "Line")]
pub struct SentLine {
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
    /// On the whole line, not each unit. If absent, it is worked out from `tax_rate`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tax: Option<Amount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tax_rate: Option<Rate>,
    #[serde(default, skip_serializing_if = "Metadata::is_empty")]
    pub metadata: Metadata,
    /// Whether units that are not in stock may be promised from those that are expected.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub backorder: bool,
    /// False for a download or a fee, which needs no parcel and takes no stock. True if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ships: Option<bool>,
}

impl Serialize for SentLine {
    /// With no rate, a tax of zero says the same as none. The first release left it out, and a
    /// repeated request is recognised by this form.
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match (self.tax, self.tax_rate) {
            (Some(0), None) => Self::serialize(&Self { tax: None, ..self.clone() }, serializer),
            _ => Self::serialize(self, serializer),
        }
    }
}

impl<'de> Deserialize<'de> for SentLine {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::deserialize(deserializer)
    }
}

impl SentLine {
    /// What it costs after its own discount, in the prices as sent. It is wide enough for any input.
    pub(crate) fn value(&self) -> i128 {
        i128::from(self.quantity) * i128::from(self.unit_price) - i128::from(self.discount)
    }

    pub(crate) fn is_covered(&self) -> bool {
        self.discount <= 0 || self.value() + i128::from(self.tax.unwrap_or(0)) >= 0
    }
}

impl Body for SentLine {
    fn check(&self, checks: &mut Checks) {
        checks.label("sku", self.sku.as_deref());
        checks.text("name", self.name.as_deref());
        checks.within("quantity", self.quantity, QUANTITY);
        checks.within("unit_price", self.unit_price, AMOUNT);
        checks.within("discount", self.discount, AMOUNT);
        checks.within("tax", self.tax, AMOUNT);
        checks.pairs("metadata", &self.metadata, METADATA_PAIRS_MAX);
        checks.require(self.is_covered(), "discount", "makes the line's total negative");
    }
}

/// The prices of an order, as they were sent.
pub(crate) struct Prices<'a> {
    pub lines: &'a [SentLine],
    pub include_tax: bool,
    pub discount: Amount,
    pub shipping_fee: Amount,
    pub shipping_tax: Option<Amount>,
    pub shipping_tax_rate: Option<Rate>,
}

impl<'a> Prices<'a> {
    /// Lines that are added to an order. They get no share of its discount.
    pub fn of_added(lines: &'a [SentLine], include_tax: bool) -> Self {
        let (discount, shipping_fee, shipping_tax, shipping_tax_rate) = Default::default();
        Self { lines, include_tax, discount, shipping_fee, shipping_tax, shipping_tax_rate }
    }

    /// The rules that join several fields. `sent_total` is what the storefront says they come to.
    pub fn check(&self, sent_total: Option<Amount>, checks: &mut Checks) {
        let rates = self.lines.iter().map(|line| line.tax_rate).chain([self.shipping_tax_rate]);
        let rates: BTreeSet<_> = rates.flatten().collect();
        let limit = format_args!("must have at most {RATES_MAX} different rates of tax");
        checks.require(rates.len() <= RATES_MAX, "lines", limit);

        // The first release lets a discount take some of a line's tax too. An order that uses
        // rates, gross prices or a discount of its own must not, as a net would be negative.
        let is_strict = self.include_tax || self.discount > 0 || !rates.is_empty();
        for (index, line) in self.lines.iter().enumerate().filter(|(_, line)| line.value() < 0) {
            let (field, is_named_already) =
                (format!("lines[{index}].discount"), !line.is_covered());
            checks.require(!is_strict || is_named_already, &field, "is more than the line's price");
        }
        let value = self.lines.iter().map(SentLine::value).fold(0, i128::saturating_add);
        let is_covered = self.discount <= 0 || value >= self.discount.into();
        let limit = format_args!("must be at most {value}, which the lines come to");
        checks.require(is_covered, "discount", limit);
        if !is_covered {
            return;
        }

        for (index, (_, Taxed { amount, tax })) in self.amounts().enumerate() {
            if self.include_tax && tax > amount.max(0) {
                let limit = format_args!("must be at most {amount}, the total that includes it");
                checks.require(false, &format!("lines[{index}].tax"), limit);
            }
        }
        let Taxed { amount, tax } = self.shipping();
        let fits = !self.include_tax || tax <= amount.max(0);
        checks.require(fits, "shipping_tax", "must be at most the fee that includes it");
        let total = self.total();
        if total > AMOUNT_MAX.into() {
            return checks.require(false, "total", format_args!("must be at most {AMOUNT_MAX}"));
        }
        let matches = sent_total.is_none_or(|sent| i128::from(sent) == total);
        checks.require(matches, "total", format_args!("the lines and the fee come to {total}"));
    }

    /// The lines to store. The prices must have passed their check.
    pub fn priced_lines(&self) -> Vec<Line> {
        let price = |(sent, (order_discount, Taxed { tax, .. })): (&SentLine, _)| Line {
            sku: sent.sku.clone(),
            name: sent.name.clone(),
            quantity: sent.quantity,
            unit_price: sent.unit_price,
            discount: sent.discount + order_discount,
            tax,
            order_discount,
            tax_rate: sent.tax_rate,
            tax_sent: sent.tax.is_some() && sent.tax_rate.is_some(),
            includes_tax: self.include_tax,
            metadata: sent.metadata.clone(),
            backorder: sent.backorder,
            ships: sent.ships.unwrap_or(true),
        };
        self.lines.iter().zip(self.amounts()).map(price).collect()
    }

    pub fn total(&self) -> i128 {
        let all = self.amounts().map(|(_, line)| line).chain([self.shipping()]);
        all.map(|taxed| i128::from(taxed.amount)).sum()
    }

    pub fn shipping(&self) -> Taxed {
        self.with_tax(self.shipping_fee, self.shipping_tax, self.shipping_tax_rate)
    }

    /// Each line's share of the order's discount, and what the line then comes to. Amounts that are
    /// out of their limits give a result that means nothing, and never overflow.
    pub fn amounts(&self) -> impl Iterator<Item = (Amount, Taxed)> {
        let value = |line: &SentLine| line.value().try_into().unwrap_or(Amount::MAX);
        let weights = Vec::from_iter(self.lines.iter().map(|line| value(line).max(0)));
        let shares = spread(self.discount.max(0), &weights);
        self.lines.iter().zip(shares).map(move |(line, share)| {
            (share, self.with_tax(value(line).saturating_sub(share), line.tax, line.tax_rate))
        })
    }

    fn with_tax(&self, price: Amount, sent: Option<Amount>, rate: Option<Rate>) -> Taxed {
        let tax = sent.or_else(|| Some(rate?.tax(price, self.include_tax))).unwrap_or(0);
        Taxed::new(if self.include_tax { price } else { price.saturating_add(tax) }, tax)
    }
}

/// A line's discount without tax, as an invoice must show it.
pub fn net_discount(line: &Line) -> Amount {
    let (total, discount) = (line.total(), line.discount);
    if !line.includes_tax {
        return discount;
    }
    let tax_on_discount = match line.tax_rate {
        Some(rate) if rate.tax(total, true) == line.tax => {
            rate.tax(total + discount, true) - line.tax
        }
        // The tax does not follow from a rate, so the discount is taken to hold as much as the rest.
        _ => money::round_half_up(discount, line.tax, total),
    };
    discount - tax_on_discount
}
