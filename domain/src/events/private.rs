//! Personal data and the payment token. They live in this stream alone, so that erasing it is
//! enough. None of these types has `Debug`, so none can end up in a log line.

pub(crate) use self::PrivateEvent::*;
use crate::prelude::*;

/// Every field is optional, because an erased event's data is `{}`.
#[derive(Clone, Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames)]
pub enum PrivateEvent {
    ContactRecorded { contact: Option<Contact>, token: Option<String> },
    ContactChanged { contact: Option<Contact> },
    ContactErased {},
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

/// Names the `private-` streams, and holds what they say now.
#[derive(Clone, Default)]
pub struct Private {
    pub contact: Option<Contact>,
    pub token: Option<String>,
    pub erased: bool,
}

impl Aggregate for Private {
    const CATEGORY: &str = StreamName::PRIVATE;
    type Event = PrivateEvent;

    fn evolve(&mut self, event: &PrivateEvent) {
        match event.clone() {
            PrivateEvent::ContactRecorded { contact, token } => {
                *self = Self { contact, token, ..Self::default() };
            }
            PrivateEvent::ContactChanged { contact } => self.contact = contact,
            PrivateEvent::ContactErased {} => *self = Self { erased: true, ..Self::default() },
        }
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
