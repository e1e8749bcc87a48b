//! One order's attempts with a card: one at a time, ten at most, and each for what was missing.

use std::collections::BTreeSet;

use ciranda_kernel::Recorded;

use crate::facts::{CardFact, IntentFact, Occasion, Sum, read};
use crate::order::Order;
use crate::report::{Findings, Rule};

const ATTEMPTS_MAX: u64 = 10;

#[derive(Default)]
pub struct Card {
    attempts: u64,
    /// Of the last attempt, while that may still take money.
    pub phase: Option<Phase>,
    /// What each attempt was for, and whether it was only held.
    asked: Vec<(Sum, bool)>,
    /// The most that the last attempt can take.
    takes: Sum,
    taken: BTreeSet<u64>,
    pub charged: Sum,
    /// Whether the storefront's own intent has done anything for this order.
    pub has_used_intent: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Calling,
    Challenged,
    Held,
    Capturing,
    Voiding,
}

impl Card {
    pub fn has_hold(&self) -> bool {
        matches!(self.phase, Some(Phase::Held | Phase::Capturing))
    }

    pub fn held(&self) -> Sum {
        if self.has_hold() { self.takes } else { 0 }
    }

    pub fn begin(&mut self, attempt: u64, amount: Sum, found: &mut Findings<'_>) {
        let message = "a card was tried while an earlier attempt could still take money";
        found.require(self.phase.is_none(), Rule::Money, message);
        found.next(&mut self.attempts, attempt, Rule::Money, "attempt");
        found.require(attempt <= ATTEMPTS_MAX, Rule::Money, "it has had more than ten attempts");
        self.asked.push((amount, false));
        (self.phase, self.takes) = (Some(Phase::Calling), amount);
    }

    fn advance(
        &mut self,
        attempt: u64,
        from: &[Phase],
        to: Option<Phase>,
        found: &mut Findings<'_>,
    ) {
        let follows = attempt == self.attempts && self.phase.is_some_and(|at| from.contains(&at));
        found.require(
            follows,
            Rule::Money,
            format_args!("attempt {attempt} took a step out of turn"),
        );
        self.phase = to;
    }
}

impl Order {
    pub fn card(&mut self, fact: CardFact, found: &mut Findings<'_>) {
        use CardFact::*;
        use Phase::*;
        let (missing, card) = (self.missing(), &mut self.card);
        if let ChargeChallenged { attempt: 1 } | PaymentAuthorised { attempt: 1, .. } = fact {
            card.has_used_intent |= self.terms.intent().is_some();
        }
        match fact {
            ChargeRequested { attempt, amount } => {
                let message = format_args!("a card was asked for {amount}, with {missing} to pay");
                found.require(missing == amount.into(), Rule::Money, message);
                card.begin(attempt, amount.into(), found);
            }
            ChargeChallenged { attempt } => {
                card.advance(attempt, &[Calling], Some(Challenged), found)
            }
            ChargeDeclined { attempt } => {
                card.advance(attempt, &[Calling, Challenged], None, found)
            }
            VoidRequested { attempt } => {
                card.advance(attempt, &[Challenged, Held], Some(Voiding), found)
            }
            ChargeVoided { attempt } => card.advance(attempt, &[Calling, Voiding], None, found),
            PaymentAuthorised { attempt, amount } => {
                card.advance(attempt, &[Calling, Challenged], Some(Held), found);
                let message = format_args!("{amount} was held, with {missing} to pay");
                found.require(missing == amount.into(), Rule::Money, message);
                card.asked.last_mut().into_iter().for_each(|(_, is_held)| *is_held = true);
            }
            CaptureRequested { attempt, amount } => {
                card.advance(attempt, &[Held], Some(Capturing), found);
                let message = format_args!("{amount} was to be captured, with {missing} to pay");
                found.require(missing.min(card.takes) == amount.into(), Rule::Money, message);
                card.takes = amount.into();
            }
            HoldLapsed { attempt, leaves_due } => {
                card.advance(attempt, &[Held, Capturing], None, found);
                self.unmailed.extend(leaves_due.then_some(Occasion::Lapsed));
            }
        }
    }

    /// `events` is the stream of the intent that the order names.
    pub fn adoption(&self, id: &str, events: &[Recorded], found: &mut Findings<'_>) {
        let mut adopters = Vec::new();
        for event in events {
            match read(event) {
                Ok(IntentFact::Adopted { order_id }) => adopters.push(order_id),
                Ok(IntentFact::Considered {}) => {}
                Err(unreadable) => found.fault(Rule::History, unreadable),
            }
        }
        let message = format_args!("it has used an intent that was adopted by {adopters:?}");
        found.require(!self.card.has_used_intent || adopters == [id], Rule::Money, message);
    }

    /// The gateway has taken money for an attempt.
    pub fn charge(&mut self, attempt: u64, amount: Sum, found: &mut Findings<'_>) {
        let (card, total) = (&mut self.card, Sum::from(self.terms.total) + self.edits.added);
        let asked = (attempt as usize).checked_sub(1).and_then(|index| card.asked.get(index));
        let (asked, was_held) = asked.copied().unwrap_or_default();
        card.charged += amount;
        let is_first_time = card.taken.insert(attempt);
        card.phase.take_if(|_| attempt == card.attempts);
        let is_once = is_first_time && (card.taken.len() == 1 || card.charged <= total);
        found.require(is_once, Rule::Money, "it was charged twice");
        // The storefront sets its own intent's amount, and only part of a hold may be captured.
        let is_adopted = attempt == 1 && self.terms.intent().is_some();
        card.has_used_intent |= is_adopted;
        // A log that has lost events may hear of that capture without having heard of the hold.
        let is_partial = (was_held || self.terms.is_held()) && amount < asked;
        let fits = amount == asked || is_adopted || is_partial;
        found.require(
            fits,
            Rule::Money,
            format_args!("it was charged {amount}, and costs {asked}"),
        );
    }
}
