//! Personal data, notes and the cards' tokens. They live in this stream alone, so that erasing it is
//! enough. None of these types has `Debug`, so none can end up in a log line.

pub(crate) use self::PrivateEvent::*;
use crate::prelude::*;

/// Every field is optional, because an erased event's data is `{}`.
#[derive(Clone, Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames)]
pub enum PrivateEvent {
    ContactRecorded {
        contact: Option<Contact>,
        token: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        billing: Option<Box<Billing>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        customer: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        return_url: Option<String>,
    },
    /// The one event here that the payment service records, since it decides whether to try a card.
    CardGiven { card: Option<GivenCard> },
    ContactChanged {
        contact: Option<Contact>,
        /// Whether the invoice had been issued, and so goes on naming the earlier contact.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        after_invoice: bool,
    },
    /// Its envelope says who wrote it, and when.
    NoteAdded { text: Option<String> },
    ContactErased {
        /// What `keep_billing` spared.
        #[serde(skip_serializing_if = "Option::is_none")]
        kept: Option<Arc<Buyer>>,
    },
}

/// What the gateway needs for one attempt.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct GivenCard {
    pub attempt: u32,
    pub token: String,
    /// The gateway's customer, for a saved card.
    pub customer: Option<String>,
    /// Where the buyer's bank sends them back to.
    pub return_url: Option<String>,
}

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{
    "name": "A. Buyer", "email": "buyer@example.com",
    "address": {"line1": "1 High St", "city": "Leeds", "postal_code": "LS1 1AA", "country": "GB"}
}]))]
pub struct Contact {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub email: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phone: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<Address>,
}

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>)]
pub struct Address {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line1: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line2: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub city: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub postal_code: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub country: Option<String>,
}

/// Whom the invoice is made out to.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>)]
pub struct Billing {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub company: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tax_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<Address>,
}

/// Whom an order's documents name.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Buyer {
    Billing(Billing),
    /// The contact's name and address, for an order with no `billing`.
    Contact(Billing),
}

/// Names the `private-` streams, and holds what they say now.
#[derive(Clone, Default)]
pub struct Private {
    pub contact: Option<Contact>,
    /// The card that the order was placed with, and the last that was given since.
    pub first_card: Option<GivenCard>,
    pub later_card: Option<GivenCard>,
    pub buyer: Option<Arc<Buyer>>,
    pub erased: bool,
}

impl Aggregate for Private {
    const CATEGORY: &str = StreamName::PRIVATE;
    type Event = PrivateEvent;

    fn evolve(&mut self, event: &PrivateEvent) {
        let named = |Contact { name, address, .. }: &Contact| {
            let (name, address) = (name.clone(), address.clone());
            Arc::new(Buyer::Contact(Billing { name, address, ..Billing::default() }))
        };
        match event.clone() {
            PrivateEvent::ContactRecorded { contact, token, billing, customer, return_url } => {
                let billed = billing.map(|billing| Arc::new(Buyer::Billing(*billing)));
                let buyer = billed.or_else(|| contact.as_ref().map(named));
                let first_card =
                    token.map(|token| GivenCard { attempt: 1, token, customer, return_url });
                *self = Self { contact, first_card, buyer, ..Self::default() };
            }
            PrivateEvent::CardGiven { card } => self.later_card = card,
            PrivateEvent::ContactChanged { contact, after_invoice } => {
                if !after_invoice && self.billing().is_none() {
                    self.buyer = contact.as_ref().map(named);
                }
                self.contact = contact;
            }
            PrivateEvent::NoteAdded { .. } => {}
            PrivateEvent::ContactErased { kept } => {
                *self = Self { buyer: kept, erased: true, ..Self::default() };
            }
        }
    }
}

impl Private {
    pub fn card_for(&self, attempt: u32) -> Option<&GivenCard> {
        self.later_card.iter().chain(&self.first_card).find(|card| card.attempt == attempt)
    }

    pub fn email(&self) -> Option<&str> {
        self.contact.as_ref()?.email.as_deref()
    }

    /// The order's `billing`, if it was placed with one.
    pub fn billing(&self) -> Option<&Billing> {
        match self.buyer.as_deref()? {
            Buyer::Billing(billing) => Some(billing),
            Buyer::Contact(_) => None,
        }
    }
}

impl GivenCard {
    /// The limits on a card's fields, in whichever request they come.
    pub(crate) fn check(
        token: Option<&str>,
        customer: Option<&str>,
        return_url: Option<&str>,
        checks: &mut Checks,
    ) {
        let fits = token.is_none_or(|token| (1..=TOKEN_BYTES_MAX).contains(&token.len()));
        checks.require(fits, "token", format_args!("must be 1 to {TOKEN_BYTES_MAX} bytes"));
        checks.require(!token.is_some_and(is_client_secret), "token", NOT_THE_SECRET);
        checks.label("customer", customer);
        checks.text("return_url", return_url);
        // An app's own scheme is as good as `https`.
        let is_url = |url: &str| url.contains("://") && !url.contains(char::is_whitespace);
        checks.require(return_url.is_none_or(is_url), "return_url", "must be a whole URL");
    }
}

const TOKEN_BYTES_MAX: usize = 512;
pub(crate) const NOT_THE_SECRET: &str = "is a client_secret, which must not be stored";

/// A storefront has an intent's id and its secret side by side, and may send the wrong one.
pub(crate) fn is_client_secret(text: &str) -> bool {
    text.starts_with("pi_") && text.contains("_secret_")
}

impl Billing {
    /// Whether it says nothing, as when a checkout sends a form that the buyer left empty.
    pub(crate) fn is_blank(&self) -> bool {
        let party = [&self.name, &self.company, &self.tax_id].map(Option::as_deref);
        let address = self.address.iter().flat_map(Address::fields).map(|(_, text)| text);
        party.into_iter().chain(address).flatten().all(|text| text.trim().is_empty())
    }
}

impl Buyer {
    pub fn party(&self) -> &Billing {
        let (Self::Billing(party) | Self::Contact(party)) = self;
        party
    }
}

impl Body for Billing {
    fn check(&self, checks: &mut Checks) {
        checks.text("name", self.name.as_deref());
        checks.text("company", self.company.as_deref());
        checks.text("tax_id", self.tax_id.as_deref());
        checks.part("address", self.address.as_ref());
    }
}

impl Body for Contact {
    fn check(&self, checks: &mut Checks) {
        checks.text("name", self.name.as_deref());
        checks.text("phone", self.phone.as_deref());
        let is_address = self.email.as_deref().is_none_or(looks_like_email);
        checks.require(is_address, "email", "must be an email address");
        checks.part("address", self.address.as_ref());
    }
}

impl Body for Address {
    fn check(&self, checks: &mut Checks) {
        self.fields().into_iter().for_each(|(field, text)| checks.text(field, text));
    }
}

impl Address {
    /// Each field's name and text, in the order of an envelope.
    pub fn fields(&self) -> [(&'static str, Option<&str>); 6] {
        [
            ("line1", &self.line1),
            ("line2", &self.line2),
            ("city", &self.city),
            ("region", &self.region),
            ("postal_code", &self.postal_code),
            ("country", &self.country),
        ]
        .map(|(field, text)| (field, text.as_deref()))
    }
}

/// Lenient on purpose: an odd address should cost the buyer a mail, not the order.
fn looks_like_email(email: &str) -> bool {
    email.len() <= 254
        && !email.contains(char::is_control)
        && email.rsplit_once('@').is_some_and(|(user, host)| !user.is_empty() && !host.is_empty())
}
