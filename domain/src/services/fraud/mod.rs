//! The fraud service screens each order whose stock is held: it clears, holds or rejects it.

mod screening;

use std::collections::VecDeque;

pub use self::screening::{Candidate, ORDERS_REMEMBERED_MAX};
use crate::prelude::*;

// Events. It writes `screening`, and reads the others.

use crate::events::order::*;
use crate::events::reservation::*;
use crate::events::screening::*;

// No other service needs these, so they are here.
#[derive(Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames)]
enum CustomerEvent {
    CustomerOrdered { ordered_at: Timestamp },
}

// State

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Unscreened,
    Held,
    Cleared(Rule),
    Rejected(Rule),
}

impl Aggregate for State {
    const CATEGORY: &str = Screening::CATEGORY;
    type Event = ScreeningEvent;

    fn evolve(&mut self, event: &ScreeningEvent) {
        *self = match event {
            FraudCleared(verdict) => Self::Cleared(verdict.rule),
            FraudHeld(_) => Self::Held,
            FraudRejected(verdict) => Self::Rejected(verdict.rule),
        };
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Customer {
    orders: u64,
    latest: VecDeque<Timestamp>,
}

impl Aggregate for Customer {
    const CATEGORY: &str = "customer";
    type Event = CustomerEvent;
    json_snapshots!(1);

    fn evolve(&mut self, CustomerEvent::CustomerOrdered { ordered_at }: &CustomerEvent) {
        self.orders += 1;
        self.latest.push_back(*ordered_at);
        if self.latest.len() > ORDERS_REMEMBERED_MAX + 1 {
            self.latest.pop_front();
        }
    }
}

/// An order that has ended, as by being cancelled while it was held, needs no verdict.
#[derive(Clone, Default)]
struct OrderEnded(bool);

impl Fold for OrderEnded {
    type Of = Order;

    fn fold(&mut self, event: &OrderEvent) {
        match event {
            OrderShipped {} | OrderDelivered {} | OrderCancelled(_) => self.0 = true,
            OrderCreated(_) | CancellationRequested { .. } | OrderConfirmed {} | OrderPaid {} => {}
            EditRequested(_) | OrderEdited { .. } | EditRefused { .. } | OrderReplaced { .. } => {}
            OrderContactChanged {} | OrderContactErased { .. } | OrderImported(_) => {}
        }
    }
}

/// All that a decision depends on.
struct Known<'a> {
    rules: &'a Rules,
    now: Timestamp,
    state: State,
    terms: &'a Terms,
    under_review: bool,
    /// With its id, if the order is yet to be counted among its customer's.
    customer: Option<(&'a str, Arc<Customer>)>,
}

// Reactions

fn react(event: &Recorded) -> Result<Option<Command>, Unreadable> {
    Ok(event.read::<Reservation>()?.and_then(|event| match event {
        StockReserved { imported, .. } => (!imported).then_some(Command::Screen),
        StockRejected { .. }
        | StockReleased { .. }
        | StockDispatched { .. }
        | StockReturned { .. } => None,
        StockAllocated { .. } | StockBackordered { .. } => None,
        BackorderFilled { .. } | StockRerouted { .. } => None,
        EditStockReserved { .. } | EditStockRejected { .. } => None,
        EditStockReleased { .. } | RemovedStockReleased { .. } => None,
    }))
}

// Commands

pub enum Command {
    Screen,
    Review(Review),
    Expire,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{"decision": "approve", "note": "a known customer"}]))]
pub struct Review {
    pub decision: Decision,
    pub note: Option<String>,
}

impl Body for Review {
    fn check(&self, checks: &mut Checks) {
        checks.text("note", self.note.as_deref());
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Approve,
    #[default]
    Reject,
}

// Refusals

#[derive(Debug, PartialEq, thiserror::Error, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Refusal {
    #[error("there is no such order")]
    OrderNotFound,
    #[error("the order is not waiting for a review")]
    NotUnderReview,
}

// Decide. The rules themselves are in `screening.rs`.

fn decide(known: &Known, command: &Command) -> Result<Option<ScreeningEvent>, Refusal> {
    use Decision::{Approve, Reject};
    Ok(match command {
        Command::Screen => (known.state == State::Unscreened).then(|| screen(known)),
        Command::Review(Review { decision, note }) => {
            let verdict = Verdict { note: note.clone(), ..verdict(Rule::Review) };
            match (decision, known.state) {
                (Approve, _) if known.under_review => Some(FraudCleared(verdict)),
                (Reject, _) if known.under_review => Some(FraudRejected(verdict)),
                (Approve, State::Cleared(Rule::Review))
                | (Reject, State::Rejected(Rule::Review)) => None,
                _ => return Err(Refusal::NotUnderReview),
            }
        }
        Command::Expire => known.under_review.then(|| FraudRejected(verdict(Rule::ReviewDeadline))),
    })
}

fn screen(Known { rules, now, terms, customer, .. }: &Known) -> ScreeningEvent {
    let counted_in =
        customer.as_ref().map(|(id, earlier)| EventRef::new::<Customer>(id, earlier.orders + 1));
    let Terms { customer_id, currency, total, ordered_at, .. } = terms;
    let (customer_id, total, ordered_at) = (customer_id.as_deref(), *total, *ordered_at);
    let earlier = customer.as_ref().map(|(_, earlier)| &earlier.latest);
    let rule = Candidate { customer_id, currency, total, ordered_at, earlier }.objection(rules);
    let verdict = Verdict { counted_in, ..verdict(rule) };
    match rule {
        Rule::None => FraudCleared(verdict),
        Rule::BlockList | Rule::ReviewDeadline => FraudRejected(verdict),
        Rule::Amount | Rule::Velocity | Rule::All | Rule::Review => {
            FraudHeld(Verdict { review_by: Some(*now + rules.review_deadline), ..verdict })
        }
    }
}

fn verdict(rule: Rule) -> Verdict {
    Verdict { rule, note: None, review_by: None, counted_in: None }
}

// The service

pub struct FraudService(Rules);

pub fn service(rules: &Rules) -> FraudService {
    FraudService(rules.clone())
}

impl Service for FraudService {
    const NAME: &str = "fraud";
    type Command = Command;
    type Answer = Empty;
    type Refusal = Refusal;

    fn declare() -> Declaration<Self> {
        let review = CommandRoute::post("/v1/screenings/{id}/review", Command::Review)
            .allow(&[Scope::Fraud])
            .named("reviewOrder", "Approve or reject a held order");
        let review_by = |_: &Self, event: &Recorded| {
            Ok(event.read::<Screening>()?.and_then(|e| e.verdict().review_by))
        };
        let deadline = Deadline::new("review", review_by, || Command::Expire);
        Declaration::default()
            .order_stream::<State>()
            .stream::<Customer>()
            .companion(|event| {
                Ok(event.read::<Screening>()?.and_then(|e| e.verdict().counted_in.clone()))
            })
            .routes([review])
            .deadline(deadline.usually_after(|fraud| fraud.0.review_deadline))
    }

    fn react(&self, event: &Recorded) -> Result<Option<Command>, Unreadable> {
        react(event)
    }

    fn decide(&self, id: &str, command: &Command, streams: &mut Streams) -> Result<Empty, Refusal> {
        let (rules, now, state) = (&self.0, streams.now(), *streams.load::<State>(id));
        let terms = &*terms_of(id, streams).ok_or(Refusal::OrderNotFound)?;
        let under_review = state == State::Held && !streams.load::<OrderEnded>(id).0;
        let counts = state == State::Unscreened && rules.velocity.is_some();
        let customer =
            terms.customer_id.as_deref().filter(|_| counts).map(|id| (id, streams.load(id)));
        if let Some(event) =
            decide(&Known { rules, now, state, terms, under_review, customer }, command)?
        {
            if let Some(EventRef { stream, .. }) = &event.verdict().counted_in {
                let ordered = CustomerEvent::CustomerOrdered { ordered_at: terms.ordered_at };
                streams.append::<Customer>(stream.id(), ordered);
            }
            streams.append::<State>(id, event);
        }
        Ok(Empty {})
    }
}

#[cfg(test)]
mod tests;
