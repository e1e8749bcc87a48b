//! Deciding which of the orders that name one of the storefront's intents gets it.

use super::decision::Decision;
use crate::events::intent::IntentEvent::*;

impl Decision<'_> {
    pub fn name_intent(&mut self) {
        let (id, adoption) = (self.known.id, self.known.adoption);
        let is_needed = self.terms.paid_in_advance() < self.terms.total;
        if is_needed && adoption.adopter.is_none() && !adoption.is_named_by(id) {
            self.intent_event = Some(IntentNamed { order_id: id.into() });
        }
    }

    /// Whether this attempt is with an intent that the order has named, and has not adopted.
    pub fn is_unadopted(&self, attempt: u32) -> bool {
        let has_adopted = self.known.adoption.adopter.as_deref() == Some(self.known.id)
            || matches!(self.intent_event, Some(IntentAdopted { .. }));
        attempt == 1 && self.terms.intent().is_some() && !has_adopted
    }

    /// Returns whether the order got it. One that has ended would only refund it, so it gives way to
    /// any other. That is what saves the first of two orders from a double click on the last unit.
    pub fn adopt(&mut self) -> bool {
        let (id, candidates) = (self.known.id, self.known.adoption.candidates());
        let gets_it =
            candidates.contains(&id) && (!self.state.card.is_unwanted || candidates == [id]);
        if gets_it {
            self.intent_event = Some(IntentAdopted { order_id: id.into() });
        }
        gets_it
    }

    pub fn give_up_intent(&mut self) {
        let (id, adoption) = (self.known.id, self.known.adoption);
        if adoption.adopter.is_none() && adoption.candidates().contains(&id) {
            self.intent_event = Some(IntentGivenUp { order_id: id.into() });
        }
    }
}
