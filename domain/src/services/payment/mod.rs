//! The payment service takes money once, says when goods may be shipped, and gives back what is due.

mod commands;
mod decision;
mod payouts;
mod receipts;
mod refunds;
mod state;

pub use self::commands::{Answer, Command, GatewayAnswer, Refund, Refusal, Settlement, Transfer};
use self::decision::Decision;
use self::state::{Known, Stage, State};
use crate::credit::Breakdown;
use crate::prelude::*;

// Events. It writes `payment`, and reads the others.

use crate::events::order::*;
use crate::events::payment::*;
use crate::events::reservation::*;
use crate::events::screening::*;
use crate::events::shipment::*;

// State is in `state.rs`.

// Reactions

fn react(event: &Recorded) -> Result<Option<Command>, Unreadable> {
    let cleared_at = event.recorded_at;
    if let Some(event) = event.read::<Reservation>()? {
        return Ok(match event {
            StockRejected { .. } => Some(Command::Abandon(None)),
            StockReserved { .. }
            | StockReleased { .. }
            | StockDispatched { .. }
            | StockReturned { .. } => None,
        });
    }
    if let Some(event) = event.read::<Shipment>()? {
        return Ok(match event {
            ShipmentCancelled(stop) | ShipmentFailed(stop) => {
                Some(Command::Abandon(Some(stop.clone())))
            }
            ShipmentRequested {} | ShipmentDispatched { .. } | ShipmentDelivered { .. } => None,
            CancellationRefused {} | ReturnReceived { .. } => None,
        });
    }
    Ok(event.read::<Screening>()?.and_then(|event| match event {
        FraudCleared(_) => Some(Command::Request { cleared_at }),
        FraudRejected(_) => Some(Command::Abandon(None)),
        FraudHeld(_) => None,
    }))
}

// Commands and refusals are in `commands.rs`.

// Decide. The steps are in `receipts.rs`, `refunds.rs` and `payouts.rs`.

fn decide(known: &Known, command: &Command) -> Result<(Vec<PaymentEvent>, Answer), Refusal> {
    let &Known { now, wait, state, terms, dispatched } = known;
    let mut decision = Decision { terms, state: state.clone(), events: Vec::new() };
    let (total, mut answer) = (terms.total, Answer::default());
    if terms.payment.paid && total > 0 && state.received == 0 {
        decision.record(PaymentReceived { amount: total, reference: None });
    }
    match command {
        // Kept within reach of now, since the clock may have been wrong when the order was cleared.
        Command::Request { cleared_at } => {
            decision.request((*cleared_at + wait).clamp(now, now + wait))
        }
        Command::Abandon(stop) => match (state.stage, stop) {
            (Stage::Unscreened | Stage::Awaited, _) => decision.record(PaymentAbandoned {}),
            (Stage::Succeeded, Some(stop)) => decision.refund_unshipped(stop)?,
            (Stage::Succeeded, None) | (Stage::Ended, _) => {}
        },
        Command::Expire => decision.expire(),
        Command::Confirm(Transfer { amount, reference }) => decision.confirm(*amount, reference)?,
        Command::Refund(refund) => answer.refund_id = Some(decision.refund(refund, dispatched)?),
        Command::Settle(settlement) => decision.settle(settlement)?,
        Command::Withdraw => decision.withdraw(),
        Command::Charged(outcome) => decision.charged(outcome),
        Command::Refunded { refund_id, answer } => decision.refunded(*refund_id, answer),
    }

    // Whatever the command was: succeed if the total is there, and give back what must not be kept.
    if decision.state.stage == Stage::Awaited && decision.state.received >= total {
        decision.record(PaymentSucceeded { amount: total });
    }
    let (excess, cause) = match decision.state.stage {
        Stage::Unscreened | Stage::Awaited => return Ok((decision.events, answer)),
        Stage::Succeeded => (decision.state.kept() - decision.refundable(), RefundCause::Surplus),
        Stage::Ended => (decision.state.kept(), RefundCause::Unwanted),
    };
    if excess > 0 {
        decision.owe(excess, cause, Breakdown::default(), None);
    }
    Ok((decision.events, answer))
}

// The service

pub struct PaymentService(Rules);

pub fn service(rules: &Rules) -> PaymentService {
    PaymentService(rules.clone())
}

impl Service for PaymentService {
    const NAME: &str = "payment";
    type Command = Command;
    type Answer = Answer;
    type Refusal = Refusal;

    fn declare() -> Declaration<Self> {
        let expires_at = |_: &Self, event: &Recorded| {
            let Some(PaymentRequested { expires_at, .. }) = event.read::<Payment>()? else {
                return Ok(None);
            };
            Ok(*expires_at)
        };
        let deadline = Deadline::new("payment", expires_at, || Command::Expire);
        Declaration::default()
            .order_stream::<State>()
            .deadline(deadline.usually_after(|payment| payment.0.payment_deadline))
            .routes([
                CommandRoute::post("/v1/payments/{id}/confirm", Command::Confirm)
                    .allow(&[Scope::Storefront])
                    .named("confirmPayment", "Record external money that has arrived"),
                CommandRoute::post("/v1/payments/{id}/refund", Command::Refund)
                    .named("refundPayment", "Refund an amount, or dispatched units and shipping"),
                CommandRoute::post("/v1/payments/{id}/settle", Command::Settle)
                    .named("settleRefund", "Record that owed money was paid back elsewhere"),
            ])
    }

    fn react(&self, event: &Recorded) -> Result<Option<Command>, Unreadable> {
        react(event)
    }

    fn decide(
        &self,
        id: &str,
        command: &Command,
        streams: &mut Streams,
    ) -> Result<Answer, Refusal> {
        let state = &*streams.load::<State>(id);
        let terms = &*terms_of(id, streams).ok_or(Refusal::OrderNotFound)?;
        // Only a refund depends on the shipment, and each stream that is loaded costs a read.
        let dispatched =
            if let Command::Refund(_) = command { streams.load(id) } else { Arc::default() };
        let (now, wait) = (streams.now(), self.0.payment_deadline);
        let known = Known { now, wait, state, terms, dispatched: &dispatched };
        let (events, answer) = decide(&known, command)?;
        for event in events {
            streams.append::<State>(id, event);
        }
        Ok(answer)
    }
}

#[cfg(test)]
mod tests;
