//! Deciding about money that comes in outside the gateway, and when a payment is complete or over.

use super::bodies::Transfer;
use super::commands::Refusal;
use super::decision::Decision;
use super::state::Stage;
use crate::events::order::*;
use crate::events::payment::*;
use crate::money::{AMOUNT_MAX, Amount};
use crate::prelude::*;

/// Room for the largest order to be paid twice over by mistake.
const RECEIVED_MAX: Amount = 2 * AMOUNT_MAX;
const RECEIPTS: List =
    List { entries: "receipts", instead: "only one that completes the payment is accepted" };

impl Decision<'_> {
    /// Records what the storefront took before it placed the order, unless that has been done.
    pub fn receive_advance(&mut self) {
        if self.state.received > 0 {
            return;
        }
        let terms = self.terms;
        for Prepaid { amount, tender, reference } in &terms.prepaid {
            let tender = tender.as_deref().unwrap_or(terms.payment.method.into());
            self.receive(*amount, reference.as_deref(), Some(tender));
        }
        let rest = terms.total - self.state.received;
        if terms.payment.paid && rest > 0 {
            self.receive(rest, terms.payment_reference.as_deref(), None);
        }
    }

    pub fn request(&mut self, default_deadline: Timestamp) {
        if self.state.stage != Stage::Unscreened {
            return;
        }
        let (tender, amount) = (self.terms.payment, self.missing());
        if amount <= 0 {
            return self.succeed();
        }
        if let Some(due_at) = tender.due_at {
            self.record(PaymentDeferred { amount });
            return self.incur_debt(due_at);
        }
        let waits_for_someone = tender.method == Method::External
            || tender.interactive
            || self.terms.intent().is_some();
        self.record(PaymentRequested {
            method: tender.method,
            amount,
            currency: self.terms.currency.clone(),
            expires_at: waits_for_someone.then(|| tender.expires_at.unwrap_or(default_deadline)),
            capture: tender.capture,
        });
    }

    /// Returns whether the reference had been counted already.
    pub fn confirm(&mut self, transfer: &Transfer) -> Result<bool, Refusal> {
        let &Transfer { amount, ref reference, ref tender } = transfer;
        if let Some((first, first_tender)) = self.state.receipts.get(reference) {
            let is_repeat = *first == amount && tender.as_ref().is_none_or(|it| it == first_tender);
            return if is_repeat { Ok(true) } else { Err(Refusal::ReferenceReused(*first)) };
        }
        // What a lapsed hold or an edit leaves due on a card order may be paid in any way.
        let is_due =
            matches!(self.state.stage, Stage::Deferred | Stage::Succeeded) && self.due() > 0;
        if self.terms.payment.method != Method::External && !is_due {
            return Err(Refusal::NotExternal);
        }
        if self.state.received + amount > RECEIVED_MAX {
            return Err(Refusal::TooLarge);
        }
        let completes_the_payment = (1..=amount).contains(&self.due());
        if !completes_the_payment {
            RECEIPTS.require_room(self.state.receipts.len(), 0)?;
        }
        self.receive(amount, Some(reference), tender.as_deref());
        Ok(false)
    }

    pub fn decline(&mut self, reason: &Option<String>) -> Result<(), Refusal> {
        match self.state.stage {
            _ if self.terms.payment.method != Method::External => return Err(Refusal::NotExternal),
            Stage::Ended if self.state.was_declined => {}
            Stage::Unscreened | Stage::Awaited if self.missing() > 0 => {
                self.record(PaymentFailed(Reason::PaymentDeclined.because(reason.clone())))
            }
            Stage::Unscreened | Stage::Awaited | Stage::Deferred | Stage::Succeeded => {
                return Err(Refusal::TooLateToDecline);
            }
            Stage::Ended => return Err(Refusal::PaymentEnded),
        }
        Ok(())
    }

    pub fn expire(&mut self) {
        match self.state.card.open() {
            _ if self.state.stage != Stage::Awaited || self.state.is_past_deadline => {}
            Some(_) => self.record(PaymentDeadlinePassed {}),
            None => self.record(PaymentFailed(Reason::PaymentExpired.because(None))),
        }
    }

    pub fn abandon(&mut self) {
        let is_unseen = self.state.stage == Stage::Unscreened;
        self.record(PaymentAbandoned {});
        // The storefront's intent may hold the buyer's money already, and that must go back.
        if is_unseen && self.terms.intent().is_some() && self.missing() > 0 {
            self.begin_attempt();
        }
    }

    pub fn succeed_if_paid(&mut self) {
        match self.state.stage {
            // The whole debt has been credited, so nothing was paid and nothing will be.
            Stage::Deferred if self.payable() == 0 && self.known.dispatched.is_final => {
                self.abandon()
            }
            Stage::Awaited | Stage::Deferred if self.missing() <= 0 => self.succeed(),
            Stage::Unscreened | Stage::Awaited | Stage::Deferred => {}
            Stage::Succeeded | Stage::Ended => {}
        }
    }

    fn succeed(&mut self) {
        let deferred = self.state.stage == Stage::Deferred;
        let (amount, adjusted) = (self.payable(), self.state.amendments > 0);
        self.record(PaymentSucceeded { amount, deferred, adjusted });
    }

    fn receive(&mut self, amount: Amount, reference: Option<&str>, tender: Option<&str>) {
        let method = self.terms.payment.method;
        let tender = tender.or(self.terms.payment_tender.as_deref()).unwrap_or(method.into());
        let is_default = method == Method::External && tender == <&str>::from(method);
        let (reference, tender) = (reference.map(Into::into), (!is_default).then(|| tender.into()));
        self.record(PaymentReceived { amount, reference, tender, attempt: None });
    }
}
