//! Which order each of the storefront's own PaymentIntents pays for. The payment service records it.

use crate::prelude::*;

#[derive(
    Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames,
)]
pub enum IntentEvent {
    /// The stream is named after the intent, so a second order finds this event and is declined.
    IntentAdopted { order_id: String },
}

/// Names the `payment_intent-` streams, and holds the order that has adopted the intent.
#[derive(Clone, Default)]
pub struct Adoption(pub Option<String>);

impl Aggregate for Adoption {
    const CATEGORY: &str = "payment_intent";
    type Event = IntentEvent;

    fn evolve(&mut self, IntentEvent::IntentAdopted { order_id }: &IntentEvent) {
        self.0 = Some(order_id.clone());
    }
}
