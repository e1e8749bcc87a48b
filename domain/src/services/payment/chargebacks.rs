//! Deciding about money that the bank takes back, and about the refunds that this makes needless.

use std::cmp::Reverse;

use super::bodies::Chargeback;
use super::commands::Refusal;
use super::decision::Decision;
use super::state::{Part, PartId, Source, Stage};
use crate::events::payment::*;
use crate::prelude::*;

const CHARGEBACKS: List =
    List { entries: "chargebacks", instead: "only one of all that is left is accepted" };

impl Decision<'_> {
    /// Returns whether the reference had been counted already.
    pub fn charge_back(&mut self, chargeback: &Chargeback) -> Result<bool, Refusal> {
        let &Chargeback { amount, ref reference, ref tender } = chargeback;
        if let Some(first) = self.state.chargebacks.get(reference).map(|first| first.amount) {
            return if first == amount { Ok(true) } else { Err(Refusal::ReferenceReused(first)) };
        }
        // Part of a payment that has gone again must not go on counting towards the rest.
        if !matches!(self.state.stage, Stage::Succeeded | Stage::Ended) {
            return Err(Refusal::NotPaid);
        }
        let is_meant = |source: &&Source| tender.as_ref().is_none_or(|it| *it == source.tender);
        let mut sources = self.sources_in_turn().filter(is_meant).peekable();
        sources.peek().ok_or(Refusal::NotPaid)?;
        let sources = Vec::from_iter(sources.cloned());
        let Some(source) = sources.iter().find(|source| source.disputable() >= amount) else {
            let most = sources.iter().map(Source::disputable).max().unwrap_or(0);
            return Err(Refusal::ChargebackExceedsPaid(most));
        };
        if amount < source.disputable() {
            CHARGEBACKS.require_room(self.state.chargebacks.len(), 0)?;
        }
        self.take_back(source.clone(), amount, reference);
        Ok(false)
    }

    /// A dispute can be for more than its charge, as when a rate of exchange has moved. The rest is
    /// a cost of the shop's, and no part of the order.
    pub fn disputed(&mut self, charge: &str, reference: &str, amount: Amount, is_won: bool) {
        let Some(index) = self.state.source(Method::Card.into(), Some(charge)) else { return };
        let source = self.state.sources[index].clone();
        let (tender, amount) = (source.tender.clone(), amount.min(source.disputable()));
        if amount > 0 && !self.state.chargebacks.contains_key(reference) {
            self.take_back(source, amount, reference);
        }
        let standing = self.state.chargebacks.get(reference).filter(|known| !known.is_reversed);
        if let Some(amount) = standing.map(|known| known.amount).filter(|_| is_won) {
            self.record(ChargebackReversed { amount, reference: reference.into(), tender });
        }
    }

    /// Waives owed money that the buyer has had back from their bank, and reinstates it once they
    /// have not. A part that is with the gateway waits for the gateway's answer.
    pub fn balance_waivers(&mut self) {
        let (state, is_explained) = (&self.state, self.knows_of_other_returns());
        // A chargeback is taken to be for a surplus, or for a refund that was refused because of it.
        // Otherwise it only keeps the buyer from getting back more than they paid.
        let is_its_cause = |(id, _): PartId, part: &Part| match state.refund(id).map(|it| it.cause)
        {
            Some(RefundCause::Surplus) => true,
            _ => part.already_returned,
        };
        let is_disputed =
            |part: &Part| part.source.is_some_and(|at| state.sources[at].charged_back > 0);
        let mut parts = Vec::from_iter(state.parts().filter(|(_, part)| !part.by_gateway));
        parts.sort_by_key(|&(id, part)| Reverse((is_its_cause(id, part), is_disputed(part), id)));

        let (charged_back, mut used, mut changes) = (state.charged_back(), 0, Vec::new());
        for (id, part) in parts {
            let room = if is_its_cause(id, part) {
                charged_back
            } else {
                charged_back - state.unallotted()
            };
            let unpaid = part.owed + part.waived;
            let covered = unpaid.min(room - used).max(0);
            used += covered;
            // Until the dispute or the other refund is known, the gateway's word for it is enough.
            let waived = if part.already_returned && !is_explained { unpaid } else { covered };
            changes.push((id, waived - part.waived));
        }
        changes.into_iter().for_each(|(id, change)| self.waive(id, change));
    }

    /// A refund that someone else made has failed. If nothing else explains why the gateway said that
    /// the buyer had the money already, it was that refund, and they have not.
    pub fn doubt_refusals(&mut self, detail: &str) {
        if self.knows_of_other_returns() {
            return;
        }
        let refused = self.state.parts().filter(|(_, part)| part.already_returned);
        for (refund_id, part) in Vec::from_iter(refused.map(|(id, _)| id)) {
            self.record(RefundFailed {
                refund_id,
                detail: detail.into(),
                part,
                already_returned: false,
            });
        }
    }

    fn knows_of_other_returns(&self) -> bool {
        !self.state.chargebacks.is_empty()
            || self.state.gateway_payouts.values().any(|payout| payout.is_unrequested)
    }

    /// An amount below zero reinstates.
    pub fn waive(&mut self, (refund_id, part): PartId, amount: Amount) {
        match amount {
            0 => {}
            1.. => self.record(RefundWaived { refund_id, part, amount }),
            ..0 => self.record(RefundReinstated { refund_id, part, amount: -amount }),
        }
    }

    fn take_back(
        &mut self,
        Source { tender, charge, .. }: Source,
        amount: Amount,
        reference: &str,
    ) {
        self.record(PaymentChargedBack { amount, reference: reference.into(), tender, charge });
    }
}

impl Source {
    /// A bank can take back even money that has been refunded.
    fn disputable(&self) -> Amount {
        self.received - self.charged_back
    }
}
