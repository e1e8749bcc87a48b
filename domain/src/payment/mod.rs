//! The payment service takes money once, says when goods may leave, and gives back what is due.

mod account;
mod refunds;
mod state;

use std::time::Duration;

use ciranda_kernel::{Recorded, Service, Streams, Timestamp, Unreadable};

use self::account::Account;
pub use self::state::{Payment, PaymentEvent, Payout, RefundCause, RefundedUnits};
use crate::fraud::{Screening, ScreeningEvent};
use crate::inventory::{Reservation, ReservationEvent};
use crate::money::Amount;
use crate::order::Units;
use crate::shipping::{Shipment, ShipmentEvent, Stop};
use crate::{Answer, Refusal};

pub enum Command {
    /// The order was cleared at this time.
    Request {
        cleared_at: Timestamp,
    },
    /// The order will not go ahead, or (with a stop) these units of it will not.
    Abandon(Option<Stop>),
    Expire,
    Confirm {
        amount: Amount,
        reference: String,
    },
    Refund {
        what: Refundable,
        reason: Option<String>,
    },
    Settle {
        amount: Amount,
        reference: String,
    },
    /// The payment was abandoned, and the gateway has not taken the money and will not.
    Withdraw,
    /// The gateway's final answer to the charge.
    Charged(GatewayAnswer),
    /// The gateway's final answer to a refund.
    Refunded {
        refund_id: u32,
        answer: GatewayAnswer,
    },
}

pub enum Refundable {
    Amount(Amount),
    Lines(Vec<Units>),
}

/// Only what is final. A time-out, an error or "pending" is no answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GatewayAnswer {
    Done { reference: String },
    Refused { detail: String },
}

#[derive(Clone, Debug)]
pub struct PaymentService {
    /// How long external money is awaited after the order is cleared.
    pub deadline: Duration,
}

impl Service for PaymentService {
    const NAME: &str = "payment";
    type Command = Command;
    type Answer = Answer;
    type Refusal = Refusal;

    fn react(&self, recorded: &Recorded) -> Result<Option<Command>, Unreadable> {
        use ShipmentEvent::{ShipmentCancelled, ShipmentFailed};
        if let Some(ReservationEvent::StockRejected { .. }) = recorded.read::<Reservation>()? {
            return Ok(Some(Command::Abandon(None)));
        }
        if let Some(ShipmentCancelled(stop) | ShipmentFailed(stop)) = recorded.read::<Shipment>()? {
            return Ok(Some(Command::Abandon(Some(stop.clone()))));
        }
        Ok(recorded.read::<Screening>()?.and_then(|event| match event {
            ScreeningEvent::FraudCleared(_) => {
                Some(Command::Request { cleared_at: recorded.recorded_at })
            }
            ScreeningEvent::FraudRejected(_) => Some(Command::Abandon(None)),
            ScreeningEvent::FraudHeld(_) => None,
        }))
    }

    fn deadline(&self, event: &Recorded) -> Result<Option<Timestamp>, Unreadable> {
        Ok(match event.read::<Payment>()? {
            Some(PaymentEvent::PaymentRequested { expires_at, .. }) => *expires_at,
            _ => None,
        })
    }

    fn deadline_length(&self) -> Option<Duration> {
        Some(self.deadline)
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
        let mut account = Account::open(id, streams)?;
        let mut answer = Answer::default();
        match command {
            Command::Request { cleared_at } => {
                // Kept within reach of now, since the clock may have been wrong at the clearing.
                let now = account.streams.now();
                account.request((*cleared_at + self.deadline).clamp(now, now + self.deadline));
            }
            Command::Abandon(stop) => account.abandon(stop.as_ref())?,
            Command::Expire => account.expire(),
            Command::Confirm { amount, reference } => account.confirm(*amount, reference)?,
            Command::Refund { what, reason } => {
                answer.refund_id = Some(account.refund(what, reason)?)
            }
            Command::Settle { amount, reference } => account.settle(*amount, reference)?,
            Command::Withdraw => account.withdraw(),
            Command::Charged(outcome) => account.charged(outcome),
            Command::Refunded { refund_id, answer } => account.refunded(*refund_id, answer),
        }
        account.balance();
        Ok(answer)
    }
}
