//! The payment service takes money once, says when goods may be shipped, and gives back what is due.

mod adjustments;
mod adoption;
mod attempts;
mod bodies;
mod card;
mod chargebacks;
mod commands;
mod decision;
mod deferral;
mod known;
mod payouts;
mod receipts;
mod refunds;
mod state;
mod tenders;

use std::time::Duration;

pub use self::bodies::{
    Chargeback, Decline, Refund, Retry, SandboxAnswer, SandboxOutcome, Settlement, Transfer,
};
pub use self::card::{Attempt, Card, Phase};
pub use self::commands::{Answer, Command, GatewayAnswer, Refusal, Report};
use self::decision::Decision;
use self::known::{Dispatched, Known};
use self::state::{Stage, State};
use crate::history::load_with_past;
use crate::prelude::*;

/// A hold is captured this long before it lapses, which leaves time to sit out an outage.
const CAPTURE_MARGIN: Duration = Duration::from_secs(24 * 3_600);

// Events. It writes `payment`, `payment_intent` and a later card in `private`, and reads the others.

use crate::events::intent::*;
use crate::events::order::*;
use crate::events::payment::*;
use crate::events::private::*;
use crate::events::reservation::*;
use crate::events::screening::*;
use crate::events::shipment::*;

// State is in `state.rs`, `card.rs` and `known.rs`.

// Reactions

fn react(event: &Recorded) -> Result<Option<Command>, Unreadable> {
    let cleared_at = event.recorded_at;
    if let Some(OrderCreated(terms)) = event.read::<Order>()? {
        return Ok(terms.intent().map(|_| Command::NameIntent));
    }
    if let Some(event) = event.read::<Reservation>()? {
        return Ok(match event {
            StockRejected { .. } => Some(Command::Abandon(None)),
            StockReserved { .. }
            | StockReleased { .. }
            | StockDispatched { .. }
            | StockReturned { .. } => None,
            StockAllocated { .. } | StockBackordered { .. } => None,
            BackorderFilled { .. } | StockRerouted { .. } => None,
            EditStockReserved { .. } | EditStockRejected { .. } => None,
            EditStockReleased { .. } | RemovedStockReleased { .. } => None,
        });
    }
    if let Some(event) = event.read::<Shipment>()? {
        return Ok(match event {
            ShipmentCancelled(stop) | ShipmentFailed(stop) => {
                Some(Command::Abandon(Some(stop.clone())))
            }
            ShipmentDispatched { parcel, .. } => (*parcel == 1).then_some(Command::Capture),
            LinesFulfilled { last, .. } => last.then_some(Command::Capture),
            ShipmentAmended(_) => Some(Command::FollowShipment),
            ReturnReceived { refund, .. } => refund.then_some(Command::FollowShipment),
            ShipmentRequested { .. } | ShipmentDelivered { .. } | ParcelLost { .. } => None,
            CancellationRefused {} | ShipmentEditRefused { .. } => None,
            PickingStarted {} | PickingAbandoned {} => None,
            ReturnRequested { .. } | ReturnRequestsClosed {} => None,
        });
    }
    Ok(event.read::<Screening>()?.and_then(|event| match event {
        FraudCleared(_) => Some(Command::Request { cleared_at }),
        FraudRejected(_) => Some(Command::Abandon(None)),
        FraudHeld(_) => None,
    }))
}

// Commands and refusals are in `commands.rs`, and their bodies in `bodies.rs`.

// Decide. Each file beside this one has the steps for one subject.

fn decide<'a>(known: &'a Known, command: &Command) -> Result<(Decision<'a>, Answer), Refusal> {
    let (mut decision, mut answer) = (Decision::new(known), Answer::default());
    let (now, wait) = (known.now, known.rules.payment_deadline);
    if !matches!(command, Command::NameIntent) {
        decision.receive_advance();
    }
    // The shipment may be ahead of the event that this command answers. What it says comes first.
    decision.adjust()?;
    decision.refund_returns()?;
    match command {
        Command::FollowShipment => {}
        Command::NameIntent => decision.name_intent(),
        // Kept within reach of now, since the clock may have been wrong when the order was cleared.
        Command::Request { cleared_at } => {
            decision.request((*cleared_at + wait).clamp(now, now + wait))
        }
        Command::Abandon(stop) => match (known.state.stage, stop) {
            (Stage::Unscreened | Stage::Awaited, _) => decision.abandon(),
            (Stage::Succeeded, Some(stop)) => decision.refund_unshipped(stop)?,
            // A deferred payment follows its shipment, below.
            (Stage::Succeeded, None) | (Stage::Deferred | Stage::Ended, _) => {}
        },
        Command::Expire => decision.expire(),
        Command::Capture if known.dispatched.stop.is_none() => decision.capture(),
        Command::Capture => {}
        Command::Confirm(transfer) => answer.repeat = decision.confirm(transfer)?,
        Command::Decline(Decline { reason }) => decision.decline(reason)?,
        Command::Retry(retry) => decision.retry(retry)?,
        Command::AnswerChallenge(body) => decision.answer_challenge(body.outcome)?,
        Command::Refund(refund) => answer.refund_id = Some(decision.refund(refund)?),
        Command::Settle(settlement) => answer.repeat = decision.settle(settlement)?,
        Command::ChargeBack(chargeback) => answer.repeat = decision.charge_back(chargeback)?,
        Command::Record(reports) => {
            reports.iter().for_each(|report| take_in(&mut decision, report));
            answer.repeat = decision.events.is_empty();
        }
    }

    // A repeat records nothing. The steps taken before it are left to the reactions that are due.
    if answer.repeat {
        return Ok((Decision::new(known), answer));
    }
    // Whatever the command has changed, take every step that now follows.
    decision.succeed_if_paid();
    if known.state.stage == Stage::Deferred {
        decision.follow_shipment()?;
    }
    decision.refund_returns()?;
    decision.clear_balance();
    decision.follow_attempt();
    decision.refund_excess(RefundCause::Surplus);
    decision.balance_waivers();
    Ok((decision, answer))
}

fn take_in(decision: &mut Decision, report: &Report) {
    match report {
        Report::Charge { attempt, answer } => {
            decision.charged(*attempt, answer);
            // A later report may be about a refund of this very money.
            decision.succeed_if_paid();
            decision.invoice_what_no_hold_covers();
        }
        Report::Withdrawn { attempt } => decision.withdraw(*attempt),
        Report::Refund { refund_id, part, answer } => {
            decision.refunded((*refund_id, *part), answer)
        }
        Report::Refunds(references) => decision.matched.extend(references.iter().cloned()),
        Report::UnaskedRefund { charge, reference, amount } => {
            decision.refunded_unasked(charge, reference, *amount)
        }
        Report::FailedRefund { reference, detail, was_unasked } => {
            decision.reverse(reference, detail);
            if *was_unasked {
                decision.doubt_refusals(detail);
            }
        }
        Report::Dispute { charge, reference, amount, is_won } => {
            decision.disputed(charge, reference, *amount, *is_won)
        }
    }
}

// The service

pub struct PaymentService(Rules);

pub fn service(rules: &Rules) -> PaymentService {
    PaymentService(rules.clone())
}

fn expires_at(_: &PaymentService, event: &Recorded) -> Result<Option<Timestamp>, Unreadable> {
    let Some(PaymentRequested { expires_at, .. }) = event.read::<Payment>()? else {
        return Ok(None);
    };
    Ok(*expires_at)
}

fn captures_at(_: &PaymentService, event: &Recorded) -> Result<Option<Timestamp>, Unreadable> {
    let Some(PaymentAuthorised { capture_before, .. }) = event.read::<Payment>()? else {
        return Ok(None);
    };
    Ok(Some(*capture_before - CAPTURE_MARGIN))
}

impl Service for PaymentService {
    const NAME: &str = "payment";
    type Command = Command;
    type Answer = Answer;
    type Refusal = Refusal;

    fn declare() -> Declaration<Self> {
        let about_external_money = [
            CommandRoute::post("/v1/payments/{id}/confirm", Command::Confirm)
                .named("confirmPayment", "Record external money that has arrived"),
            CommandRoute::post("/v1/payments/{id}/decline", Command::Decline)
                .named("declinePayment", "Record that an external provider said no"),
        ];
        let about_cards = [
            CommandRoute::post("/v1/payments/{id}/retry", Command::Retry)
                .named("retryPayment", "Try another card"),
            CommandRoute::post("/v1/payments/{id}/sandbox", Command::AnswerChallenge)
                .named("answerSandboxChallenge", "Answer the sandbox's challenge for the buyer"),
        ];
        let deadline = Deadline::new("payment", expires_at, || Command::Expire);
        Declaration::default()
            .order_stream::<State>()
            .stream::<Adoption>()
            .stream::<Private>()
            .deadline(deadline.usually_after(|payment| payment.0.payment_deadline))
            .deadline(Deadline::new("capture", captures_at, || Command::Capture))
            .routes(
                about_external_money
                    .map(|route| route.allow(&[Scope::Storefront, Scope::Payments])),
            )
            .routes(about_cards.map(|route| route.allow(&[Scope::Storefront])))
            .routes([
                CommandRoute::post("/v1/payments/{id}/refund", Command::Refund)
                    .allow(&[Scope::Support])
                    .named("refundPayment", "Refund an amount, or dispatched units and shipping"),
                CommandRoute::post("/v1/payments/{id}/settle", Command::Settle)
                    .allow(&[Scope::Payments])
                    .named("settleRefund", "Record that owed money was paid back elsewhere"),
                CommandRoute::post("/v1/payments/{id}/chargeback", Command::ChargeBack)
                    .allow(&[Scope::Payments])
                    .named("recordChargeback", "Record that the buyer's bank took money back"),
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
        let (own, imported) = (streams.load::<State>(id), import_of(id, streams));
        let imported = imported.as_deref();
        let state = &*imported.map_or(own, |_| load_with_past(id, imported, streams));
        // Each stream that is loaded costs a read, so a command loads only those that it depends on.
        let needs_shipment = state.stage == Stage::Deferred
            || matches!(
                command,
                Command::Refund(_) | Command::FollowShipment | Command::Abandon(Some(_))
            );
        let dispatched: Arc<Dispatched> =
            if needs_shipment { load_with_past(id, imported, streams) } else { Default::default() };
        let terms = &*terms_of(id, streams).ok_or(Refusal::OrderNotFound)?;
        let unseen = dispatched.amendments.iter().skip(state.amendments as usize);
        let edits = state.edits.iter().copied().chain(unseen.filter_map(|it| it.edit));
        let lines = &*terms_with(id, edits, streams).ok_or(Refusal::OrderNotFound)?;
        let private = matches!(command, Command::Retry(_)).then(|| streams.load::<Private>(id));
        let adoption = terms.intent().map(|intent| streams.load::<Adoption>(intent));
        let known = Known {
            now: streams.now(),
            rules: &self.0,
            state,
            terms,
            lines,
            dispatched: &dispatched,
            private: &private.unwrap_or_default(),
            id,
            past: imported.map(|it| &it.past),
            adoption: &adoption.unwrap_or_default(),
        };
        let (decision, answer) = decide(&known, command)?;
        if let Some((intent, event)) = terms.intent().zip(decision.intent_event) {
            streams.append::<Adoption>(intent, event);
        }
        if let card @ Some(_) = decision.card_given {
            streams.append::<Private>(id, CardGiven { card });
        }
        for event in decision.events {
            streams.append::<State>(id, event);
        }
        Ok(answer)
    }

    fn explain(refusal: &Refusal) -> Explanation {
        refusal.explanation()
    }
}

#[cfg(test)]
mod tests;
