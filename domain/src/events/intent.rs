//! Which order each of the storefront's own PaymentIntents pays for. The payment service records it,
//! in a stream that is named after the intent, so every order that names one decides on the same stream.

use std::collections::BTreeMap;

use crate::prelude::*;

#[derive(
    Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames,
)]
pub enum IntentEvent {
    /// The order was placed with it, and may adopt it once the gateway has shown that it fits.
    IntentNamed { order_id: String },
    /// The order will not adopt it.
    IntentGivenUp { order_id: String },
    /// It is this order's, for good.
    IntentAdopted { order_id: String },
}

/// Names the `payment_intent-` streams, and holds what they say.
#[derive(Clone, Default)]
pub struct Adoption {
    pub adopter: Option<String>,
    /// Each order that has named it, with whether that has given it up.
    named_by: BTreeMap<String, bool>,
}

impl Aggregate for Adoption {
    const CATEGORY: &str = "payment_intent";
    type Event = IntentEvent;

    fn evolve(&mut self, event: &IntentEvent) {
        match event.clone() {
            IntentEvent::IntentNamed { order_id } => drop(self.named_by.insert(order_id, false)),
            IntentEvent::IntentGivenUp { order_id } => drop(self.named_by.insert(order_id, true)),
            IntentEvent::IntentAdopted { order_id } => self.adopter = Some(order_id),
        }
    }
}

impl Adoption {
    pub fn is_named_by(&self, order_id: &str) -> bool {
        self.named_by.contains_key(order_id)
    }

    /// The orders that it may pay for: its adopter, or else those that have not given it up.
    pub fn candidates(&self) -> Vec<&str> {
        let open = self.named_by.iter().filter(|(_, has_given_up)| !**has_given_up);
        self.adopter.as_deref().map_or_else(|| open.map(|(id, _)| &**id).collect(), |id| vec![id])
    }
}
