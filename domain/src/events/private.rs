//! Personal data and the payment token. They live in this stream alone, so that erasing it is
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
    },
    ContactChanged {
        contact: Option<Contact>,
        /// Whether the invoice had been issued, and so goes on naming the earlier contact.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        after_invoice: bool,
    },
    ContactErased {
        /// What `keep_billing` spared.
        #[serde(skip_serializing_if = "Option::is_none")]
        kept: Option<Arc<Buyer>>,
    },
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
    pub token: Option<String>,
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
            PrivateEvent::ContactRecorded { contact, token, billing } => {
                let billed = billing.map(|billing| Arc::new(Buyer::Billing(*billing)));
                let buyer = billed.or_else(|| contact.as_ref().map(named));
                *self = Self { contact, token, buyer, erased: false };
            }
            PrivateEvent::ContactChanged { contact, after_invoice } => {
                if !after_invoice && self.billing().is_none() {
                    self.buyer = contact.as_ref().map(named);
                }
                self.contact = contact;
            }
            PrivateEvent::ContactErased { kept } => {
                *self = Self { buyer: kept, erased: true, ..Self::default() };
            }
        }
    }
}

impl Private {
    /// The order's `billing`, if it was placed with one.
    pub fn billing(&self) -> Option<&Billing> {
        match self.buyer.as_deref()? {
            Buyer::Billing(billing) => Some(billing),
            Buyer::Contact(_) => None,
        }
    }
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
