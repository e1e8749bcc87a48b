//! Which tender money goes back to.

use super::decision::Decision;
use super::state::Source;
use crate::events::payment::*;
use crate::prelude::*;

impl Decision<'_> {
    /// The card's charges first, and then the other tenders from the last that paid. So a gift card,
    /// which pays first, gets its money back last.
    pub fn sources_in_turn(&self) -> impl Iterator<Item = &Source> {
        let sources = self.state.sources.iter();
        let charges = sources.clone().filter(|source| source.charge.is_some());
        charges.chain(sources.rev().filter(|source| source.charge.is_none()))
    }

    /// Shares a refund among the tenders. What the bank has taken back comes last, and is never sent
    /// to the gateway: it is owed only on paper, and is waived in the same decision.
    pub fn split(&self, amount: Amount) -> Vec<RefundPart> {
        let unallotted = |source: &Source| source.received - source.allotted;
        let held = self.sources_in_turn().map(|source| {
            let method = if source.charge.is_some() { Method::Card } else { Method::External };
            (source, method, (unallotted(source) - source.charged_back).max(0))
        });
        let taken_back = (self.sources_in_turn())
            .map(|source| (source, Method::External, source.charged_back.min(unallotted(source))));
        let (mut left, mut parts) = (amount, Vec::new());
        for (source, method, room) in held.chain(taken_back) {
            if left.min(room) > 0 {
                parts.push(source.part(method, left.min(room)));
                left -= left.min(room);
            }
        }
        parts
    }
}

impl Source {
    pub fn part(&self, method: Method, amount: Amount) -> RefundPart {
        RefundPart { method, tender: self.tender.clone(), amount, charge: self.charge.clone() }
    }
}
