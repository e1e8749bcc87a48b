//! Money coming in.

use std::sync::Arc;

use ciranda_kernel::{Streams, Timestamp};

use super::state::Stage;
use super::{GatewayAnswer, Payment, PaymentEvent, RefundCause};
use crate::Refusal;
use crate::money::{AMOUNT_MAX, Amount};
use crate::order::{self, Method, Reason, Terms};
use crate::refusal::limit::List;
use crate::shipping::Stop;

/// Room for the largest order to be paid twice over by mistake.
const RECEIVED_MAX: Amount = 2 * AMOUNT_MAX;

/// One order's payment, while a command is being decided.
pub(super) struct Account<'a, 's> {
    pub id: &'a str,
    pub streams: &'a mut Streams<'s>,
    pub terms: Arc<Terms>,
    pub payment: Arc<Payment>,
}

impl<'a, 's> Account<'a, 's> {
    pub fn open(id: &'a str, streams: &'a mut Streams<'s>) -> Result<Self, Refusal> {
        let payment = streams.load::<Payment>(id);
        let terms = order::terms(id, streams)?;
        let amount = terms.total;
        let paid_beforehand = terms.payment.paid && amount > 0 && payment.received == 0;
        let mut account = Self { id, streams, terms, payment };
        if paid_beforehand {
            account.record(PaymentEvent::PaymentReceived { amount, reference: None });
        }
        Ok(account)
    }

    pub fn record(&mut self, event: PaymentEvent) {
        self.payment = self.streams.append::<Payment>(self.id, event);
    }

    pub fn request(&mut self, default_deadline: Timestamp) {
        if self.payment.stage != Stage::Unscreened {
            return;
        }
        let (tender, total) = (self.terms.payment, self.terms.total);
        if self.payment.received >= total {
            return self.record(PaymentEvent::PaymentSucceeded { amount: total });
        }
        let external = tender.method == Method::External;
        self.record(PaymentEvent::PaymentRequested {
            method: tender.method,
            amount: total - self.payment.received,
            currency: self.terms.currency.clone(),
            expires_at: external.then(|| tender.expires_at.unwrap_or(default_deadline)),
        });
    }

    pub fn confirm(&mut self, amount: Amount, reference: &str) -> Result<(), Refusal> {
        if self.terms.payment.method != Method::External {
            return Err(Refusal::NotExternal);
        }
        match self.payment.receipts.get(reference) {
            Some(&first) if first != amount => Err(Refusal::ReferenceReused(first)),
            None if self.payment.received + amount > RECEIVED_MAX => Err(Refusal::TooLarge),
            Some(_) => Ok(()),
            None => {
                let missing = self.terms.total - self.payment.received;
                let completes_the_payment = (1..=amount).contains(&missing);
                if !completes_the_payment {
                    List::Receipts.require_room(self.payment.receipts.len(), 0)?;
                }
                self.receive(amount, reference);
                Ok(())
            }
        }
    }

    pub fn charged(&mut self, answer: &GatewayAnswer) {
        match answer {
            GatewayAnswer::Done { reference } => self.receive(self.terms.total, reference),
            GatewayAnswer::Refused { detail } if self.payment.charging => {
                let cause = Reason::PaymentDeclined.because(Some(detail.clone()));
                self.record(PaymentEvent::PaymentFailed(cause));
            }
            GatewayAnswer::Refused { .. } => {}
        }
    }

    pub fn withdraw(&mut self) {
        if self.payment.charging && self.payment.has_ended() {
            let detail = Some("the card was not charged".into());
            self.record(PaymentEvent::PaymentFailed(Reason::Requested.because(detail)));
        }
    }

    pub fn expire(&mut self) {
        if self.payment.stage == Stage::Awaited && !self.payment.charging {
            self.record(PaymentEvent::PaymentFailed(Reason::PaymentExpired.because(None)));
        }
    }

    pub fn abandon(&mut self, stop: Option<&Stop>) -> Result<(), Refusal> {
        match (self.payment.stage, stop) {
            (Stage::Unscreened | Stage::Awaited, _) => {
                self.record(PaymentEvent::PaymentAbandoned {})
            }
            (Stage::Succeeded, Some(stop)) => self.refund_unshipped(stop)?,
            (Stage::Succeeded, None) | (Stage::Ended, _) => {}
        }
        Ok(())
    }

    /// Ends every decision: succeeds if the total is there, and gives back what should not be kept.
    pub fn balance(&mut self) {
        let total = self.terms.total;
        if self.payment.stage == Stage::Awaited && self.payment.received >= total {
            self.record(PaymentEvent::PaymentSucceeded { amount: total });
        }
        let (excess, cause) = match self.payment.stage {
            Stage::Unscreened | Stage::Awaited => return,
            Stage::Succeeded => (self.payment.kept() - self.refundable(), RefundCause::Surplus),
            Stage::Ended => (self.payment.kept(), RefundCause::Unwanted),
        };
        if excess > 0 {
            self.owe(excess, cause, Vec::new(), None);
        }
    }

    fn receive(&mut self, amount: Amount, reference: &str) {
        if !self.payment.receipts.contains_key(reference) {
            self.record(PaymentEvent::PaymentReceived {
                amount,
                reference: Some(reference.into()),
            });
        }
    }
}
