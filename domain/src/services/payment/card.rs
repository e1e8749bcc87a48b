//! Where each attempt to charge a card stands. The service decides by it, and its calls to the
//! gateway read it to learn whether they are still wanted.

use crate::events::payment::*;
use crate::prelude::*;

#[derive(Clone, Default)]
pub struct Card {
    /// By number, less one. Only the last can be open.
    attempts: Vec<Attempt>,
    /// Whether `PaymentRequested` began the first attempt.
    pub(super) was_requested: bool,
    /// Whether the last attempt's money is not wanted, because the payment has succeeded or ended.
    /// A later edit does not make that attempt wanted again, since it may be being withdrawn.
    pub is_unwanted: bool,
    /// Whether the order has been allowed to ship unpaid.
    pub was_deferred: bool,
    has_succeeded: bool,
    /// Whether the last adjustment left money due, which has not come since.
    pub(super) has_balance: bool,
}

#[derive(Clone)]
pub struct Attempt {
    /// From 1.
    pub number: u32,
    pub amount: Amount,
    /// The gateway's name for it, once that is known.
    pub reference: Option<String>,
    pub phase: Phase,
    /// Less than `amount` once only part of a hold is being captured.
    takes: Amount,
    /// Whether another card is to be tried once its capture has an outcome.
    pub(super) card_follows: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// The gateway has given no answer yet.
    Calling,
    Challenged,
    Held,
    Capturing,
    Voiding(VoidCause),
    Taken,
    /// Declined, voided or lapsed.
    Closed,
}

impl Fold for Card {
    type Of = Payment;

    fn fold(&mut self, event: &PaymentEvent) {
        match event {
            &PaymentRequested { method: Method::Card, amount, .. } => {
                self.was_requested = true;
                self.begin(amount);
            }
            &ChargeRequested { amount, .. } => {
                self.is_unwanted &= !self.has_balance;
                self.begin(amount);
            }
            ChargeChallenged { attempt, reference } => {
                self.advance(*attempt, Phase::Challenged, Some(reference))
            }
            PaymentAuthorised { attempt, reference, .. } => {
                self.advance(*attempt, Phase::Held, Some(reference))
            }
            &CaptureRequested { attempt, amount, card_follows, .. } => {
                self.advance(attempt, Phase::Capturing, None);
                if let Some(held) = self.attempts.last_mut() {
                    (held.takes, held.card_follows) = (amount, card_follows);
                }
            }
            &VoidRequested { attempt, cause } => self.advance(attempt, Phase::Voiding(cause), None),
            &ChargeDeclined { attempt, .. }
            | &ChargeVoided { attempt }
            | &HoldLapsed { attempt, .. } => self.advance(attempt, Phase::Closed, None),
            PaymentReceived { reference, tender, attempt, .. } => {
                if let Some(attempt) = self.attempt_that_paid(tender, *attempt) {
                    self.advance(attempt, Phase::Taken, reference.as_ref());
                }
            }
            PaymentFailed(_) => {
                self.is_unwanted = true;
                if let Some(&Attempt { number, .. }) = self.open() {
                    self.advance(number, Phase::Closed, None);
                }
            }
            // An attempt stays open: the gateway may yet say that it took the money.
            PaymentAbandoned {} => self.is_unwanted = true,
            PaymentSucceeded { .. } => (self.is_unwanted, self.has_succeeded) = (true, true),
            PaymentAdjusted(adjustment) => {
                self.was_deferred |= adjustment.due_at.is_some();
                self.set_balance(adjustment.due > 0);
            }
            BalanceCleared {} => self.set_balance(false),
            PaymentDeferred { .. } => self.was_deferred = true,
            PaymentRequested { .. } | PaymentDeadlinePassed {} => {}
            DebtIncurred { .. } | DebtCredited { .. } => {}
            RefundRequested { .. } | PaymentRefunded(_) | RefundFailed { .. } => {}
            RefundReversed { .. } | RefundWaived { .. } | RefundReinstated { .. } => {}
            PaymentChargedBack { .. } | ChargebackReversed { .. } => {}
        }
    }
}

impl Card {
    pub fn attempts(&self) -> &[Attempt] {
        &self.attempts
    }

    pub fn attempt(&self, number: u32) -> Option<&Attempt> {
        self.attempts.get((number as usize).checked_sub(1)?)
    }

    /// The attempt that may still take money.
    pub fn open(&self) -> Option<&Attempt> {
        self.attempts.last().filter(|last| !matches!(last.phase, Phase::Taken | Phase::Closed))
    }

    /// Whether the order has gone ahead, so that any further card pays for what is due.
    pub fn is_accepted(&self) -> bool {
        self.was_deferred || self.has_succeeded
    }

    /// What a hold can still take.
    pub(super) fn held(&self) -> Amount {
        let hold = self.open().filter(|open| matches!(open.phase, Phase::Held | Phase::Capturing));
        hold.filter(|_| !self.is_unwanted).map_or(0, |hold| hold.takes)
    }

    /// The gateway's name for the challenge that the buyer has yet to answer.
    pub fn challenge(&self) -> Option<&str> {
        self.open().filter(|open| open.phase == Phase::Challenged)?.reference.as_deref()
    }

    /// The reference of the earliest attempt that took money.
    pub fn first_charge(&self) -> Option<&str> {
        self.attempts.iter().find(|attempt| attempt.phase == Phase::Taken)?.reference.as_deref()
    }

    /// Given a receipt's fields, or `None` if the money came outside the gateway.
    pub(super) fn attempt_that_paid(
        &self,
        tender: &Option<String>,
        attempt: Option<u32>,
    ) -> Option<u32> {
        attempt.or((self.was_requested && tender.is_none()).then_some(1))
    }

    fn begin(&mut self, amount: Amount) {
        let number = self.attempts.len() as u32 + 1;
        let (reference, phase, takes, card_follows) = (None, Phase::Calling, amount, false);
        self.attempts.push(Attempt { number, amount, reference, phase, takes, card_follows });
    }

    fn set_balance(&mut self, is_due: bool) {
        self.has_balance = is_due;
        self.is_unwanted |= self.has_succeeded && !is_due;
    }

    fn advance(&mut self, number: u32, phase: Phase, reference: Option<&String>) {
        if let Some(attempt) = self.attempts.iter_mut().find(|attempt| attempt.number == number) {
            attempt.phase = phase;
            attempt.reference = reference.cloned().or(attempt.reference.take());
        }
    }
}
