//! Deciding about cards. The rule is one attempt at a time: the next begins only once the gateway
//! has said that the last can take no money.

use std::time::Duration;

use super::bodies::{Retry, SandboxOutcome};
use super::card::{Attempt, Phase};
use super::commands::{GatewayAnswer, Refusal};
use super::decision::Decision;
use super::state::Stage;
use crate::events::order::*;
use crate::events::payment::*;
use crate::events::private::GivenCard;
use crate::prelude::*;
use crate::rules::GatewayKind;

/// Enough for a buyer, and too few to test stolen cards with.
const ATTEMPTS_MAX: u32 = 10;
/// How long a hold lasts if the gateway does not say.
const USUAL_HOLD: Duration = Duration::from_secs(7 * 24 * 3_600);

impl Decision<'_> {
    pub fn retry(&mut self, retry: &Retry) -> Result<(), Refusal> {
        let open = self.open_attempt();
        if self.known.past.is_some() {
            return Err(Refusal::OrderImported);
        }
        if !self.takes_another_card() {
            return Err(Refusal::NothingToRetry);
        }
        if open.is_some_and(|(_, phase)| !matches!(phase, Phase::Challenged | Phase::Held)) {
            return Err(Refusal::AttemptInProgress);
        }
        let attempt = self.state.card.attempts().len() as u32 + 1;
        if attempt > ATTEMPTS_MAX {
            return Err(Refusal::TooManyAttempts(ATTEMPTS_MAX));
        }
        self.known.rules.gateway.ok_or(Refusal::NoGateway)?;
        if self.known.private.erased {
            return Err(Refusal::ContactErased);
        }
        let first = self.known.private.first_card.as_ref();
        self.card_given = Some(GivenCard {
            attempt,
            token: retry.token.clone(),
            customer: retry.customer.clone().or_else(|| first?.customer.clone()),
            return_url: retry.return_url.clone().or_else(|| first?.return_url.clone()),
        });
        match open {
            // An edit has left more due than is held. The hold is captured first, which ends it.
            Some((_, Phase::Held)) => self.request_capture(true),
            // The buyer can still answer the challenge in another tab, so it is cancelled first.
            Some((attempt, _)) => {
                self.record(VoidRequested { attempt, cause: VoidCause::Replaced })
            }
            None => self.begin_attempt(),
        }
        Ok(())
    }

    /// The sandbox stores nothing, so this command says what the buyer's bank would have.
    pub fn answer_challenge(&mut self, outcome: SandboxOutcome) -> Result<(), Refusal> {
        if self.known.rules.gateway != Some(GatewayKind::Sandbox) {
            return Err(Refusal::NotSandbox);
        }
        let reference = self.state.card.challenge().ok_or(Refusal::NoChallenge)?.into();
        let holds =
            self.terms.payment.capture == Capture::OnDispatch && self.state.stage == Stage::Awaited;
        let answer = match outcome {
            SandboxOutcome::Authenticate if holds => {
                GatewayAnswer::Held { reference, capture_before: None }
            }
            SandboxOutcome::Authenticate => GatewayAnswer::Done { reference },
            SandboxOutcome::Fail => {
                GatewayAnswer::Refused { detail: "payment_intent_authentication_failure".into() }
            }
        };
        self.charged(self.state.card.attempts().len() as u32, &answer);
        Ok(())
    }

    /// Answers may be late or repeated, so one counts only if it moves its attempt forwards.
    pub fn charged(&mut self, attempt: u32, answer: &GatewayAnswer) {
        use GatewayAnswer::*;
        let Some(&Attempt { amount, phase, card_follows, .. }) = self.state.card.attempt(attempt)
        else {
            return;
        };
        if self.is_unadopted(attempt) {
            if let Refused { detail } = answer {
                return self.refuse_intent(phase, detail);
            }
            if !self.adopt() {
                return self.refuse_intent(phase, "intent_already_used");
            }
        }
        match (answer, phase) {
            (_, Phase::Taken) => {}
            // Money counts even if its attempt was given up. If it is not wanted, it goes back.
            (Done { reference }, _) => self.take(attempt, amount, reference),
            (DoneFor { reference, amount }, _) => {
                self.take(attempt, *amount, reference);
                if self.state.stage == Stage::Awaited
                    && self.missing() > 0
                    && phase != Phase::Closed
                {
                    self.fail("amount_mismatch");
                }
            }
            (Challenged { reference }, Phase::Calling) => {
                self.record(ChargeChallenged { attempt, reference: reference.clone() })
            }
            (Held { reference, capture_before }, Phase::Calling | Phase::Challenged) => {
                let capture_before = capture_before.unwrap_or(self.known.now + USUAL_HOLD);
                let reference = reference.clone();
                self.record(PaymentAuthorised { attempt, reference, amount, capture_before });
            }
            (Refused { detail }, _) => self.close(attempt, phase, detail),
            (Challenged { .. } | Held { .. } | AlreadyReturned { .. }, _) => {}
        }
        let has_just_ended = phase == Phase::Capturing && self.open_attempt().is_none();
        if has_just_ended && card_follows && self.takes_another_card() {
            self.begin_attempt();
        }
    }

    /// The attempt was not wanted any more, and the gateway has not made it and will not.
    pub fn withdraw(&mut self, attempt: u32) {
        if self.open_attempt() != Some((attempt, Phase::Calling)) || !self.state.card.is_unwanted {
            return;
        }
        let detail = Some("the card was not charged".into());
        self.record(match self.is_only_attempt() {
            true => PaymentFailed(Reason::Requested.because(detail)),
            false => ChargeVoided { attempt },
        });
    }

    pub fn capture(&mut self) {
        self.request_capture(false);
    }

    fn request_capture(&mut self, card_follows: bool) {
        let card = &self.state.card;
        let held = card.open().filter(|open| open.phase == Phase::Held && !card.is_unwanted);
        if let Some(&Attempt { number: attempt, amount, .. }) = held {
            let (amount, currency) = (amount.min(self.missing()), self.terms.currency.clone());
            self.record(CaptureRequested { attempt, amount, currency, card_follows });
        }
    }

    /// Takes the next step that the open attempt, or the lack of one, calls for.
    pub fn follow_attempt(&mut self) {
        let is_past_deadline = self.state.stage == Stage::Awaited && self.state.is_past_deadline;
        match self.open_attempt() {
            Some((attempt, Phase::Challenged | Phase::Held)) if self.state.card.is_unwanted => {
                self.record(VoidRequested { attempt, cause: VoidCause::Unwanted })
            }
            Some((attempt, Phase::Challenged)) if is_past_deadline => {
                self.record(VoidRequested { attempt, cause: VoidCause::Expired })
            }
            Some((_, Phase::Held)) if self.state.stage == Stage::Awaited => {
                match self.terms.payment.capture {
                    Capture::OnDispatch => self.record(PaymentDeferred { amount: self.missing() }),
                    // The storefront's own intent only held the money.
                    Capture::Immediate => self.capture(),
                }
            }
            None if is_past_deadline => {
                self.record(PaymentFailed(Reason::PaymentExpired.because(None)))
            }
            Some(_) | None => {}
        }
    }

    pub fn begin_attempt(&mut self) {
        let (attempt, currency) =
            (self.state.card.attempts().len() as u32 + 1, self.terms.currency.clone());
        self.record(ChargeRequested { attempt, amount: self.missing(), currency });
    }

    pub fn has_hold(&self) -> bool {
        matches!(self.open_attempt(), Some((_, Phase::Held | Phase::Capturing)))
    }

    pub fn open_attempt(&self) -> Option<(u32, Phase)> {
        self.state.card.open().map(|open| (open.number, open.phase))
    }

    fn takes_another_card(&self) -> bool {
        match self.state.stage {
            Stage::Awaited => self.state.card.was_requested && !self.state.is_past_deadline,
            Stage::Deferred | Stage::Succeeded => self.due() > 0,
            Stage::Unscreened | Stage::Ended => false,
        }
    }

    /// Whether no buyer is there to give another card, so that this attempt's end is the payment's.
    fn is_only_attempt(&self) -> bool {
        let card = &self.state.card;
        let is_first = card.was_requested && card.attempts().len() == 1;
        is_first && !self.terms.payment.interactive && !card.is_accepted()
    }

    fn take(&mut self, attempt: u32, amount: Amount, reference: &str) {
        let attempt = Some(attempt).filter(|n| *n > 1 || !self.state.card.was_requested);
        let reference = Some(reference.into());
        self.record(PaymentReceived { amount, reference, tender: None, attempt });
    }

    /// The buyer may have paid that intent, so they are not asked for another card.
    fn refuse_intent(&mut self, phase: Phase, detail: &str) {
        if phase != Phase::Calling {
            return;
        }
        self.give_up_intent();
        match self.state.card.was_requested {
            true => self.fail(detail),
            false => self.record(ChargeDeclined { attempt: 1, detail: detail.into() }),
        }
    }

    fn fail(&mut self, detail: &str) {
        self.record(PaymentFailed(Reason::PaymentDeclined.because(Some(detail.into()))));
    }

    fn close(&mut self, attempt: u32, phase: Phase, detail: &str) {
        let detail = String::from(detail);
        match phase {
            Phase::Taken | Phase::Closed => {}
            Phase::Voiding(cause) => {
                self.record(ChargeVoided { attempt });
                if cause == VoidCause::Replaced && self.takes_another_card() {
                    self.begin_attempt();
                }
            }
            _ if self.is_only_attempt() => self.fail(&detail),
            Phase::Calling | Phase::Challenged => self.record(ChargeDeclined { attempt, detail }),
            Phase::Held | Phase::Capturing => {
                let is_cancelled =
                    self.known.dispatched.stop.as_ref().is_some_and(|s| !s.part_left);
                let leaves_due = self.state.stage == Stage::Deferred && !is_cancelled;
                self.record(HoldLapsed { attempt, detail, leaves_due });
            }
        }
    }
}
