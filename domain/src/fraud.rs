//! The fraud service screens each order whose stock is held: it clears, holds or rejects it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use ciranda_kernel::{Aggregate, EventRef, Recorded, Service, Streams, Timestamp, Unreadable};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};

use crate::inventory::{Reservation, ReservationEvent};
use crate::money::Amount;
use crate::order::{self, Order, Terms};
use crate::{Answer, Refusal};

/// How many of a customer's orders are remembered, and so the highest limit that a rule can set.
pub const ORDERS_REMEMBERED_MAX: usize = 1_000;

#[derive(
    Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames,
)]
#[non_exhaustive]
pub enum ScreeningEvent {
    FraudCleared(Verdict),
    FraudHeld(Verdict),
    FraudRejected(Verdict),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    pub rule: Rule,
    /// The reviewer's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// When a held order is rejected unless someone has reviewed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review_by: Option<Timestamp>,
    /// Where the order was counted among its customer's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counted_in: Option<EventRef>,
}

/// What made a decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Rule {
    /// No rule objected.
    None,
    BlockList,
    Amount,
    Velocity,
    Review,
    ReviewDeadline,
}

#[derive(
    Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames,
)]
pub enum CustomerEvent {
    CustomerOrdered { ordered_at: Timestamp },
}

impl ScreeningEvent {
    pub fn verdict(&self) -> &Verdict {
        let (Self::FraudCleared(verdict) | Self::FraudHeld(verdict) | Self::FraudRejected(verdict)) =
            self;
        verdict
    }
}

impl Verdict {
    fn by(rule: Rule) -> Self {
        Self { rule, note: None, review_by: None, counted_in: None }
    }

    pub(crate) fn describe(&self) -> String {
        match self.rule {
            Rule::BlockList => "the customer is on the block list",
            Rule::ReviewDeadline => "nobody reviewed the order in time",
            Rule::None | Rule::Amount | Rule::Velocity | Rule::Review => "rejected on review",
        }
        .into()
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Screening {
    #[default]
    Unscreened,
    Held,
    Cleared(Rule),
    Rejected(Rule),
}

impl Aggregate for Screening {
    const CATEGORY: &str = "screening";
    type Event = ScreeningEvent;

    fn evolve(&mut self, event: &ScreeningEvent) {
        *self = match event {
            ScreeningEvent::FraudCleared(verdict) => Self::Cleared(verdict.rule),
            ScreeningEvent::FraudHeld(_) => Self::Held,
            ScreeningEvent::FraudRejected(verdict) => Self::Rejected(verdict.rule),
        };
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Customer {
    orders: u64,
    latest: VecDeque<Timestamp>,
}

impl Aggregate for Customer {
    const CATEGORY: &str = "customer";
    const SNAPSHOT_REVISION: Option<u32> = Some(1);
    type Event = CustomerEvent;

    fn evolve(&mut self, CustomerEvent::CustomerOrdered { ordered_at }: &CustomerEvent) {
        self.orders += 1;
        self.latest.push_back(*ordered_at);
        if self.latest.len() > ORDERS_REMEMBERED_MAX + 1 {
            self.latest.pop_front();
        }
    }

    fn to_snapshot(&self) -> Option<String> {
        serde_json::to_string(self).ok()
    }

    fn from_snapshot(snapshot: &str) -> Option<Self> {
        serde_json::from_str(snapshot).ok()
    }
}

pub enum Command {
    Screen,
    Review { approve: bool, note: Option<String> },
    Expire,
}

/// Each rule is off while it is empty.
#[derive(Clone, Debug)]
pub struct FraudService {
    /// Orders above this total, by currency, are held.
    pub review_over: BTreeMap<String, Amount>,
    pub velocity: Option<Velocity>,
    /// Orders from these customers are rejected.
    pub blocked_customers: BTreeSet<String>,
    pub review_deadline: Duration,
}

/// Holds an order that makes more than `orders` from its customer in the `window` that it ends.
#[derive(Clone, Copy, Debug)]
pub struct Velocity {
    pub orders: usize,
    pub window: Duration,
}

impl Service for FraudService {
    const NAME: &str = "fraud";
    type Command = Command;
    type Answer = Answer;
    type Refusal = Refusal;

    fn react(&self, event: &Recorded) -> Result<Option<Command>, Unreadable> {
        let reserved =
            matches!(event.read::<Reservation>()?, Some(ReservationEvent::StockReserved { .. }));
        Ok(reserved.then_some(Command::Screen))
    }

    fn deadline(&self, event: &Recorded) -> Result<Option<Timestamp>, Unreadable> {
        Ok(event.read::<Screening>()?.and_then(|event| event.verdict().review_by))
    }

    fn deadline_length(&self) -> Option<Duration> {
        Some(self.review_deadline)
    }

    fn on_deadline(&self) -> Option<Command> {
        Some(Command::Expire)
    }

    fn decide(
        &self,
        id: &str,
        command: &Command,
        streams: &mut Streams<'_>,
    ) -> Result<Answer, Refusal> {
        let screening = *streams.load::<Screening>(id);
        let terms = order::terms(id, streams)?;
        // An order that was cancelled while it was held needs no verdict.
        let under_review = screening == Screening::Held && streams.load::<Order>(id).is_open();
        let event = match command {
            Command::Screen => {
                (screening == Screening::Unscreened).then(|| self.screen(&terms, streams))
            }
            Command::Review { approve, note } if under_review => {
                let verdict = Verdict { note: note.clone(), ..Verdict::by(Rule::Review) };
                let event = if *approve {
                    ScreeningEvent::FraudCleared
                } else {
                    ScreeningEvent::FraudRejected
                };
                Some(event(verdict))
            }
            Command::Review { approve, .. } => match (approve, screening) {
                (true, Screening::Cleared(Rule::Review))
                | (false, Screening::Rejected(Rule::Review)) => None,
                _ => return Err(Refusal::NotUnderReview),
            },
            Command::Expire => under_review
                .then(|| ScreeningEvent::FraudRejected(Verdict::by(Rule::ReviewDeadline))),
        };
        if let Some(event) = event {
            streams.append::<Screening>(id, event);
        }
        Ok(Answer::default())
    }
}

impl FraudService {
    fn screen(&self, terms: &Terms, streams: &mut Streams<'_>) -> ScreeningEvent {
        let (too_many, counted_in) = self.count(terms, streams).unzip();
        let verdict = |rule| Verdict { counted_in, ..Verdict::by(rule) };
        let hold = |verdict| {
            let review_by = Some(streams.now() + self.review_deadline);
            ScreeningEvent::FraudHeld(Verdict { review_by, ..verdict })
        };
        if terms.customer_id.as_ref().is_some_and(|id| self.blocked_customers.contains(id)) {
            ScreeningEvent::FraudRejected(verdict(Rule::BlockList))
        } else if self.review_over.get(&terms.currency).is_some_and(|&limit| terms.total > limit) {
            hold(verdict(Rule::Amount))
        } else if too_many == Some(true) {
            hold(verdict(Rule::Velocity))
        } else {
            ScreeningEvent::FraudCleared(verdict(Rule::None))
        }
    }

    /// Counts the order among its customer's, and says whether that makes too many.
    fn count(&self, terms: &Terms, streams: &mut Streams<'_>) -> Option<(bool, EventRef)> {
        let (rule, id, ordered_at) =
            (self.velocity?, terms.customer_id.as_ref()?, terms.ordered_at);
        let customer =
            streams.append::<Customer>(id, CustomerEvent::CustomerOrdered { ordered_at });
        let in_window = |earlier: &&Timestamp| {
            (ordered_at - **earlier).to_std().is_ok_and(|age| age < rule.window)
        };
        let too_many = customer.latest.iter().filter(in_window).count() > rule.orders;
        Some((too_many, EventRef::new::<Customer>(id, customer.orders)))
    }
}
