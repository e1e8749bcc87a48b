//! A payment's decision has several steps, and each must see the events of those before it.

use std::collections::BTreeSet;

use super::known::Known;
use super::state::{Refund, Stage, State};
use crate::events::intent::IntentEvent;
use crate::events::payment::*;
use crate::events::private::GivenCard;
use crate::prelude::*;

pub(super) struct Decision<'a> {
    pub known: &'a Known<'a>,
    pub terms: &'a Terms,
    /// As it will be once `events` are appended.
    pub state: State,
    pub events: Vec<PaymentEvent>,
    /// For the order's private stream.
    pub card_given: Option<GivenCard>,
    /// For the stream of the storefront's intent.
    pub intent_event: Option<IntentEvent>,
    /// A settlement with one of these references stands for a refund at the gateway, and so for no other.
    pub matched: BTreeSet<String>,
}

impl<'a> Decision<'a> {
    pub fn new(known: &'a Known<'a>) -> Self {
        let (events, card_given, intent_event, matched) = Default::default();
        let (terms, state) = (known.terms, known.state.clone());
        Self { known, terms, state, events, card_given, intent_event, matched }
    }

    pub fn record(&mut self, event: PaymentEvent) {
        self.state.evolve(&event);
        self.events.push(event);
    }

    /// Whether it has been invoiced, and goes on.
    pub fn is_invoiced(&self) -> bool {
        let State { stage, has_debt, .. } = self.state;
        stage == Stage::Succeeded || (stage == Stage::Deferred && has_debt)
    }

    /// The order's total, with what has been added to it and less what has been removed.
    pub fn worth(&self) -> Amount {
        self.terms.total + self.state.adjusted_by
    }

    /// The order's worth, less what has been taken off its debt.
    pub fn payable(&self) -> Amount {
        self.worth() - self.state.refunds.iter().map(|refund| refund.offset).sum::<Amount>()
    }

    /// What has yet to arrive. It is below zero if too much has, until that is given back.
    pub fn missing(&self) -> Amount {
        let is_excess =
            |it: &&Refund| matches!(it.cause, RefundCause::Surplus | RefundCause::Removed);
        let excess: Amount = self.state.refunds.iter().filter(is_excess).map(|it| it.amount).sum();
        self.payable() - (self.state.received - excess)
    }

    /// What is missing, and no hold on a card stands for.
    pub fn due(&self) -> Amount {
        (self.missing() - self.state.card.held()).max(0)
    }
}
