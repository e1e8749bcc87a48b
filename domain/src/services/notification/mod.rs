//! The notification service says which events deserve a mail, and remembers which were sent.
//! Sending one is an effect, so it happens outside the domain.

use std::collections::BTreeSet;
use std::convert::Infallible;

use crate::prelude::*;

// Events. It writes `notification`, and reads the others.

use crate::events::notification::*;
use crate::events::order::*;
use crate::events::payment::*;
use crate::events::reservation::*;
use crate::events::shipment::*;

// State

#[derive(Clone, Default)]
struct State {
    sent: BTreeSet<Occasion>,
}

impl Aggregate for State {
    const CATEGORY: &str = Notification::CATEGORY;
    type Event = NotificationEvent;

    fn evolve(&mut self, NotificationSent(occasion): &NotificationEvent) {
        self.sent.insert(*occasion);
    }
}

// Reactions

/// The mail, if any, that an event calls for.
pub fn occasion(event: &Event) -> Result<Option<Occasion>, Unreadable> {
    if let Some(event) = event.read::<Shipment>()? {
        return Ok(match *event {
            ShipmentDispatched { parcel, .. } => Some(Occasion::Dispatched { parcel }),
            ReturnReceived { return_id, .. } => Some(Occasion::Returned { return_id }),
            ShipmentAmended(Amendment { number: amendment, edit, last, .. }) => {
                (edit.is_none() && !last).then_some(Occasion::Unavailable { amendment })
            }
            ShipmentRequested { .. } | ShipmentDelivered { .. } | ShipmentEditRefused { .. } => {
                None
            }
            LinesFulfilled { .. } | PickingStarted {} | PickingAbandoned {} => None,
            ParcelLost { .. } | ReturnRequested { .. } | ReturnRequestsClosed {} => None,
            ShipmentCancelled(_) | ShipmentFailed(_) | CancellationRefused {} => None,
        });
    }
    if let Some(event) = event.read::<Reservation>()? {
        return Ok(match event {
            StockBackordered { .. } => Some(Occasion::Backordered),
            StockReserved { .. } | StockRejected { .. } | StockReleased { .. } => None,
            StockAllocated { .. } | BackorderFilled { .. } | StockRerouted { .. } => None,
            StockDispatched { .. } | StockReturned { .. } => None,
            EditStockReserved { .. } | EditStockRejected { .. } => None,
            EditStockReleased { .. } | RemovedStockReleased { .. } => None,
        });
    }
    if let Some(event) = event.read::<Payment>()? {
        return Ok(match event {
            PaymentRefunded(payout) => Some(Occasion::Refunded { payout: payout.payout }),
            HoldLapsed { leaves_due, .. } => leaves_due.then_some(Occasion::Lapsed),
            PaymentRequested { .. } | PaymentReceived { .. } | PaymentSucceeded { .. } => None,
            PaymentFailed(_)
            | PaymentAbandoned {}
            | RefundRequested { .. }
            | RefundFailed { .. } => None,
            ChargeRequested { .. } | ChargeChallenged { .. } | ChargeDeclined { .. } => None,
            VoidRequested { .. } | ChargeVoided { .. } | PaymentDeadlinePassed {} => None,
            PaymentAuthorised { .. } | CaptureRequested { .. } => None,
            PaymentDeferred { .. } | DebtIncurred { .. } | DebtCredited { .. } => None,
            RefundReversed { .. } | RefundWaived { .. } | RefundReinstated { .. } => None,
            PaymentAdjusted(_) | BalanceCleared {} => None,
            PaymentChargedBack { .. } | ChargebackReversed { .. } => None,
        });
    }
    Ok(event.read::<Order>()?.and_then(|event| match event {
        OrderCreated(_) => Some(Occasion::Created),
        OrderConfirmed {} => Some(Occasion::Confirmed),
        OrderPaid {} => Some(Occasion::Paid),
        OrderCancelled(_) => Some(Occasion::Cancelled),
        OrderEdited { edit, .. } => Some(Occasion::Edited { edit: edit.number }),
        EditRequested(_) | EditRefused { .. } | OrderReplaced { .. } => None,
        OrderContactChanged {} | OrderContactErased { .. } | OrderImported(_) => None,
        CancellationRequested { .. } | OrderShipped {} | OrderDelivered {} => None,
    }))
}

// Commands. None is ever refused.

pub enum Command {
    MarkSent(Occasion),
}

// Decide

fn decide(state: &State, Command::MarkSent(occasion): &Command) -> Option<NotificationEvent> {
    (!state.sent.contains(occasion)).then_some(NotificationSent(*occasion))
}

// The service

pub struct NotificationService;

pub fn service(_: &Rules) -> NotificationService {
    NotificationService
}

impl Service for NotificationService {
    const NAME: &str = "notification";
    type Command = Command;
    type Answer = ();
    type Refusal = Infallible;

    fn declare() -> Declaration<Self> {
        Declaration::default().order_stream::<State>().without_reactions()
    }

    fn decide(&self, id: &str, command: &Command, streams: &mut Streams) -> Result<(), Infallible> {
        if let Some(event) = decide(&streams.load(id), command) {
            streams.append::<State>(id, event);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
