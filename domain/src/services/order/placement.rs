//! The body of the command that places an order.

use super::payment_choice::PaymentChoice;
use crate::events::private::*;
use crate::money::{self, is_zero};
use crate::prelude::*;
use crate::pricing::{Prices, SentLine};
use crate::tax::Rate;

/// A priced order, as a storefront sends it. It has no `Debug`, because it holds personal data.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{
    "id": "536365", "customer_id": "17850", "currency": "GBP", "shipping_fee": 395, "total": 1925,
    "lines": [{"sku": "85123A", "name": "Heart T-light holder", "quantity": 6, "unit_price": 255}],
    "payment": {"method": "card", "token": "pm_card_visa"},
    "contact": {"name": "A. Buyer", "email": "buyer@example.com"}
}, {
    "currency": "EUR", "prices_include_tax": true, "shipping_fee": 605, "shipping_tax_rate": "21", "total": 4115,
    "lines": [{"quantity": 2, "unit_price": 1210, "tax_rate": "21"}, {"quantity": 1, "unit_price": 1090, "tax_rate": "9"}],
    "payment": {"method": "external", "paid": true},
    "billing": {"company": "Example B.V.", "address": {"city": "Utrecht", "country": "NL"}}
}]))]
pub struct Placement {
    /// The shop's own order number; a UUID if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub customer_id: Option<String>,
    /// An ISO 4217 code.
    #[schemars(regex(pattern = r"^[A-Z]{3}$"))]
    pub currency: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ordered_at: Option<Timestamp>,
    pub lines: Vec<SentLine>,
    #[serde(default)]
    pub shipping_fee: Amount,
    /// If sent, it must equal what the lines and the shipping come to, with their tax.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total: Option<Amount>,
    pub payment: PaymentChoice,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contact: Option<Contact>,
    /// Whether to mail the buyer; true if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notify: Option<bool>,
    /// Whether each `unit_price`, the discounts and `shipping_fee` include their tax.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub prices_include_tax: bool,
    /// Off the whole order. It is spread over the lines by value, before their tax is worked out.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub discount: Amount,
    /// If absent, it is worked out from `shipping_tax_rate`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shipping_tax: Option<Amount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shipping_tax_rate: Option<Rate>,
    /// Personal data. Without it the invoice names the contact.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub billing: Option<Billing>,
    /// Printed on the invoice, such as a reverse-charge statement.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invoice_note: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivery: Option<Delivery>,
    #[serde(default, skip_serializing_if = "Metadata::is_empty")]
    pub metadata: Metadata,
    /// The locations to hold it at, the best first. The shop's others follow them.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = LOCATIONS_MAX))]
    pub locations: Option<Vec<Location>>,
    /// The order that this one sends again, or is an exchange for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaces: Option<String>,
}

impl Body for Placement {
    fn check(&self, checks: &mut Checks) {
        checks.id("id", self.id.as_deref());
        checks.id("replaces", self.replaces.as_deref());
        checks.label("customer_id", self.customer_id.as_deref());
        let is_currency = money::decimals(&self.currency).is_some();
        checks.require(is_currency, "currency", "must be an ISO 4217 code, such as GBP");
        checks.time("ordered_at", self.ordered_at);
        checks.list("lines", Some(&self.lines), LINES_MAX);
        checks.within("discount", self.discount, AMOUNT);
        checks.within("shipping_fee", self.shipping_fee, AMOUNT);
        checks.within("shipping_tax", self.shipping_tax, AMOUNT);
        self.prices().check(self.total, checks);
        checks.part("payment", Some(&self.payment));
        let fits = self.payment.prepaid().is_empty()
            || self.payment.prepaid_sum() <= self.prices().total();
        checks.require(fits, "payment.prepaid", "must not come to more than the order's total");
        checks.part("contact", self.contact.as_ref());
        checks.part("billing", self.billing.as_ref());
        checks.text("invoice_note", self.invoice_note.as_deref());
        checks.part("delivery", self.delivery.as_ref());
        checks.pairs("metadata", &self.metadata, METADATA_PAIRS_MAX);
        let locations = self.locations.as_deref().unwrap_or_default();
        let rule = format_args!("must hold at most {LOCATIONS_MAX} locations");
        checks.require(locations.len() <= LOCATIONS_MAX, "locations", rule);
        for location in locations.iter().take(LOCATIONS_MAX) {
            checks.label("locations", Some(location.as_str()));
        }
    }
}

/// Each of these needs the placement to be within its limits.
impl Placement {
    /// Whether this order can only be paid through a gateway.
    pub fn needs_gateway(&self) -> bool {
        self.payment.method == Method::Card && self.prices().total() > self.payment.prepaid_sum()
    }

    /// What the lines and the shipping come to.
    pub fn worth(&self) -> Amount {
        self.prices().total().try_into().unwrap_or(Amount::MAX)
    }

    /// What each line comes to, with its share of the order's discount and its tax.
    pub fn line_totals(&self) -> Vec<Amount> {
        self.prices().amounts().map(|(_, line)| line.amount).collect()
    }

    pub(super) fn given_billing(&self) -> Option<&Billing> {
        self.billing.as_ref().filter(|billing| !billing.is_blank())
    }

    pub(crate) fn terms(&self, now: Timestamp) -> Terms {
        let payment = &self.payment;
        let (lines, shipping) = (self.prices().priced_lines(), self.prices().shipping());
        Terms {
            customer_id: self.customer_id.clone(),
            currency: self.currency.clone(),
            ordered_at: self.ordered_at.unwrap_or(now),
            dated_by_shop: self.ordered_at.is_some(),
            shipping_fee: self.shipping_fee,
            total: lines.iter().map(Line::total).sum::<Amount>() + shipping.amount,
            lines,
            payment: payment.terms(),
            notify: self.notify.unwrap_or(true),
            prices_include_tax: self.prices_include_tax,
            discount: self.discount,
            shipping_tax: shipping.tax,
            shipping_tax_rate: self.shipping_tax_rate,
            shipping_tax_sent: self.shipping_tax.is_some() && self.shipping_tax_rate.is_some(),
            invoice_note: self.invoice_note.clone(),
            delivery: self.delivery.clone(),
            metadata: self.metadata.clone(),
            prepaid: payment.prepaid().to_vec(),
            payment_reference: payment.intent.clone().or_else(|| payment.reference.clone()),
            payment_tender: payment.tender.clone(),
            locations: self.locations.clone().unwrap_or_default(),
            replaces: self.replaces.clone(),
        }
    }

    fn prices(&self) -> Prices<'_> {
        Prices {
            lines: &self.lines,
            include_tax: self.prices_include_tax,
            discount: self.discount,
            shipping_fee: self.shipping_fee,
            shipping_tax: self.shipping_tax,
            shipping_tax_rate: self.shipping_tax_rate,
        }
    }
}
