//! The body of the command that places an order.

use crate::events::private::*;
use crate::money::{self, AMOUNT_MAX, Amount};
use crate::prelude::*;

const TOKEN_BYTES_MAX: usize = 512;

/// A priced order, as a storefront sends it. It has no `Debug`, because it holds personal data.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{
    "id": "536365", "customer_id": "17850", "currency": "GBP", "shipping_fee": 395, "total": 1925,
    "lines": [{"sku": "85123A", "name": "Heart T-light holder", "quantity": 6, "unit_price": 255}],
    "payment": {"method": "card", "token": "pm_card_visa"},
    "contact": {"name": "A. Buyer", "email": "buyer@example.com"}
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
    pub lines: Vec<Line>,
    #[serde(default)]
    pub shipping_fee: Amount,
    /// If sent, it must equal the lines' totals plus the shipping fee.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total: Option<Amount>,
    pub payment: PaymentChoice,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contact: Option<Contact>,
    /// Whether to mail the buyer; true if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notify: Option<bool>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct PaymentChoice {
    pub method: Method,
    /// Card only: the gateway's token for the card.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    /// External only: whether the money has already arrived.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paid: Option<bool>,
    /// External only: when to stop waiting for the money, in place of the payment deadline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
}

impl Body for Placement {
    fn check(&self, checks: &mut Checks) {
        checks.id("id", self.id.as_deref());
        checks.label("customer_id", self.customer_id.as_deref());
        let is_currency = money::decimals(&self.currency).is_some();
        checks.require(is_currency, "currency", "must be an ISO 4217 code, such as GBP");
        checks.time("ordered_at", self.ordered_at);
        checks.list("lines", Some(&self.lines), LINES_MAX);
        checks.within("shipping_fee", self.shipping_fee, AMOUNT);
        let total = self.exact_total();
        let limit = format_args!("must be at most {AMOUNT_MAX}");
        checks.require(total <= AMOUNT_MAX.into(), "total", limit);
        let matches = self.total.is_none_or(|sent| i128::from(sent) == total);
        checks.require(matches, "total", format_args!("the lines and the fee come to {total}"));
        checks.part("payment", Some(&self.payment));
        checks.part("contact", self.contact.as_ref());
    }
}

impl Placement {
    /// Whether this order can only be paid through a gateway.
    pub fn needs_gateway(&self) -> bool {
        self.payment.method == Method::Card && self.exact_total() > 0
    }

    pub(crate) fn terms(&self, now: Timestamp) -> Terms {
        let PaymentChoice { method, paid, expires_at, .. } = self.payment;
        Terms {
            customer_id: self.customer_id.clone(),
            currency: self.currency.clone(),
            ordered_at: self.ordered_at.unwrap_or(now),
            dated_by_shop: self.ordered_at.is_some(),
            lines: self.lines.clone(),
            shipping_fee: self.shipping_fee,
            total: self.lines.iter().map(Line::total).sum::<Amount>() + self.shipping_fee,
            payment: Tender { method, paid: paid.unwrap_or(false), expires_at },
            notify: self.notify.unwrap_or(true),
        }
    }

    fn exact_total(&self) -> i128 {
        self.lines
            .iter()
            .map(Line::exact_total)
            .fold(self.shipping_fee.into(), i128::saturating_add)
    }
}

impl Default for PaymentChoice {
    fn default() -> Self {
        Self { method: Method::External, token: None, paid: None, expires_at: None }
    }
}

impl Body for PaymentChoice {
    fn check(&self, checks: &mut Checks) {
        if self.method == Method::Card {
            let bytes = self.token.as_ref().map_or(0, String::len);
            let message = format_args!("a card needs a token of 1 to {TOKEN_BYTES_MAX} bytes");
            checks.require((1..=TOKEN_BYTES_MAX).contains(&bytes), "token", message);
            let message = "is only for external payments";
            checks.require(self.paid.is_none(), "paid", message);
            checks.require(self.expires_at.is_none(), "expires_at", message);
        } else {
            checks.require(self.token.is_none(), "token", "is only for card payments");
            checks.time("expires_at", self.expires_at);
        }
    }
}
