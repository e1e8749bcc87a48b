//! A payment's decision has several steps, and each must see the events of those before it.

use super::state::State;
use crate::events::payment::*;
use crate::prelude::*;

pub(super) struct Decision<'a> {
    pub terms: &'a Terms,
    /// As it will be once `events` are appended.
    pub state: State,
    pub events: Vec<PaymentEvent>,
}

impl Decision<'_> {
    pub fn record(&mut self, event: PaymentEvent) {
        self.state.evolve(&event);
        self.events.push(event);
    }
}
