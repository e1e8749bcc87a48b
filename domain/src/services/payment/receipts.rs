//! Deciding about money that comes in.

use super::commands::{GatewayAnswer, Refusal};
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
    pub fn request(&mut self, default_deadline: Timestamp) {
        if self.state.stage != Stage::Unscreened {
            return;
        }
        let (tender, total) = (self.terms.payment, self.terms.total);
        if self.state.received >= total {
            return self.record(PaymentSucceeded { amount: total });
        }
        let external = tender.method == Method::External;
        self.record(PaymentRequested {
            method: tender.method,
            amount: total - self.state.received,
            currency: self.terms.currency.clone(),
            expires_at: external.then(|| tender.expires_at.unwrap_or(default_deadline)),
        });
    }

    pub fn confirm(&mut self, amount: Amount, reference: &str) -> Result<(), Refusal> {
        if self.terms.payment.method != Method::External {
            return Err(Refusal::NotExternal);
        }
        match self.state.receipts.get(reference) {
            Some(&first) if first != amount => Err(Refusal::ReferenceReused(first)),
            None if self.state.received + amount > RECEIVED_MAX => Err(Refusal::TooLarge),
            Some(_) => Ok(()),
            None => {
                let missing = self.terms.total - self.state.received;
                let completes_the_payment = (1..=amount).contains(&missing);
                if !completes_the_payment {
                    RECEIPTS.require_room(self.state.receipts.len(), 0)?;
                }
                self.receive(amount, reference);
                Ok(())
            }
        }
    }

    pub fn charged(&mut self, answer: &GatewayAnswer) {
        match answer {
            GatewayAnswer::Done { reference } => self.receive(self.terms.total, reference),
            GatewayAnswer::Refused { detail } if self.state.charging => {
                let cause = Reason::PaymentDeclined.because(Some(detail.clone()));
                self.record(PaymentFailed(cause));
            }
            GatewayAnswer::Refused { .. } => {}
        }
    }

    pub fn withdraw(&mut self) {
        if self.state.charging && self.state.stage == Stage::Ended {
            let detail = Some("the card was not charged".into());
            self.record(PaymentFailed(Reason::Requested.because(detail)));
        }
    }

    pub fn expire(&mut self) {
        if self.state.stage == Stage::Awaited && !self.state.charging {
            self.record(PaymentFailed(Reason::PaymentExpired.because(None)));
        }
    }

    fn receive(&mut self, amount: Amount, reference: &str) {
        if !self.state.receipts.contains_key(reference) {
            self.record(PaymentReceived { amount, reference: Some(reference.into()) });
        }
    }
}
