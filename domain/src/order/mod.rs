//! The order service takes orders, and records the milestones that a buyer cares about.

mod placement;
mod private;
mod terms;

use std::sync::Arc;

use ciranda_kernel::{Aggregate, Recorded, Service, Streams, Unreadable};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};

pub use self::placement::{PaymentChoice, Placement};
pub use self::private::{Address, Contact, Private, PrivateEvent};
pub use self::terms::{Line, Method, Tender, Terms, Units};
use crate::inventory::{self, Reservation, ReservationEvent};
use crate::payment::Payment;
use crate::refusal::limit::List;
use crate::shipping::{Shipment, ShipmentEvent};
use crate::{Answer, Refusal};

#[derive(
    Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames,
)]
#[non_exhaustive]
pub enum OrderEvent {
    OrderCreated(Arc<Terms>),
    #[non_exhaustive]
    CancellationRequested {
        reason: Option<String>,
    },
    #[non_exhaustive]
    OrderPaid {},
    #[non_exhaustive]
    OrderShipped {},
    #[non_exhaustive]
    OrderDelivered {},
    OrderCancelled(Cancellation),
}

/// Why an order, or what was left of it, will not be sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Cancellation {
    pub reason: Reason,
    pub detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    OutOfStock,
    Fraud,
    PaymentDeclined,
    PaymentExpired,
    ShipmentFailed,
    Requested,
}

impl Reason {
    pub(crate) fn because(self, detail: Option<String>) -> Cancellation {
        Cancellation { reason: self, detail }
    }
}

#[derive(Clone, Default)]
pub struct Order {
    pub terms: Option<Arc<Terms>>,
    stage: Stage,
    cancellation_requested: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Pending,
    Paid,
    Shipped,
    Delivered,
    Cancelled,
}

impl Aggregate for Order {
    const CATEGORY: &str = "order";
    type Event = OrderEvent;

    fn evolve(&mut self, event: &OrderEvent) {
        match event {
            OrderEvent::OrderCreated(terms) => self.terms = Some(terms.clone()),
            OrderEvent::CancellationRequested { .. } => self.cancellation_requested = true,
            OrderEvent::OrderPaid {} => self.stage = Stage::Paid,
            OrderEvent::OrderShipped {} => self.stage = Stage::Shipped,
            OrderEvent::OrderDelivered {} => self.stage = Stage::Delivered,
            OrderEvent::OrderCancelled(_) => self.stage = Stage::Cancelled,
        }
    }
}

impl Order {
    pub(crate) fn is_open(&self) -> bool {
        matches!(self.stage, Stage::Pending | Stage::Paid)
    }
}

/// What was ordered. Any service may read it.
pub fn terms(id: &str, streams: &mut Streams<'_>) -> Result<Arc<Terms>, Refusal> {
    streams.fact(id, |order: &Order| order.terms.clone()).ok_or(Refusal::OrderNotFound)
}

pub enum Command {
    /// The placement must have passed [`Placement::check`].
    Place(Box<Placement>),
    Cancel {
        reason: Option<String>,
    },
    ChangeContact(Box<Contact>),
    EraseContact,
    MarkPaid,
    /// Nothing more will leave, and something has.
    MarkShipped,
    MarkDelivered,
    MarkCancelled(Cancellation),
}

pub struct OrderService;

impl Service for OrderService {
    const NAME: &str = "order";
    type Command = Command;
    type Answer = Answer;
    type Refusal = Refusal;

    fn react(&self, event: &Recorded) -> Result<Option<Command>, Unreadable> {
        use {ReservationEvent::*, ShipmentEvent::*};
        if let Some(event) = event.read::<Shipment>()? {
            return Ok(match event {
                ShipmentRequested {} => Some(Command::MarkPaid),
                ShipmentDispatched { last, .. } => last.then_some(Command::MarkShipped),
                ShipmentDelivered { .. } => Some(Command::MarkDelivered),
                // The order ends only once inventory has let go of its stock.
                ShipmentCancelled(_) | ShipmentFailed(_) => None,
                CancellationRefused {} | ReturnReceived { .. } => None,
            });
        }
        Ok(event.read::<Reservation>()?.and_then(|event| match event {
            StockRejected { short } => {
                let detail = inventory::describe(short);
                Some(Command::MarkCancelled(Reason::OutOfStock.because(Some(detail))))
            }
            StockReleased { part_left: true, .. } => Some(Command::MarkShipped),
            StockReleased { cause, .. } => Some(Command::MarkCancelled(cause.clone())),
            StockReserved { .. } | StockDispatched { .. } | StockReturned { .. } => None,
        }))
    }

    fn decide(
        &self,
        id: &str,
        command: &Command,
        streams: &mut Streams<'_>,
    ) -> Result<Answer, Refusal> {
        let order = streams.load::<Order>(id);
        match command {
            Command::Place(placement) => return place(id, &order, placement, streams),
            _ if order.terms.is_none() => return Err(Refusal::OrderNotFound),
            Command::Cancel { reason } => cancel(id, &order, reason, streams)?,
            Command::ChangeContact(contact) => change_contact(id, contact, streams)?,
            Command::EraseContact => erase_contact(id, &order, streams)?,
            Command::MarkPaid if order.stage == Stage::Pending => {
                streams.append::<Order>(id, OrderEvent::OrderPaid {});
            }
            Command::MarkShipped if order.is_open() => {
                streams.append::<Order>(id, OrderEvent::OrderShipped {});
                deliver_if_all_arrived(id, streams);
            }
            Command::MarkDelivered if order.stage == Stage::Shipped => {
                deliver_if_all_arrived(id, streams);
            }
            Command::MarkCancelled(cause) if order.is_open() => {
                streams.append::<Order>(id, OrderEvent::OrderCancelled(cause.clone()));
            }
            Command::MarkPaid
            | Command::MarkShipped
            | Command::MarkDelivered
            | Command::MarkCancelled(_) => {}
        }
        Ok(Answer::default())
    }
}

fn place(
    id: &str,
    order: &Order,
    placement: &Placement,
    streams: &mut Streams<'_>,
) -> Result<Answer, Refusal> {
    let (contact, token) = (placement.contact.clone(), placement.payment.token.clone());
    if let Some(first) = &order.terms {
        let private = streams.load::<Private>(id);
        if placement.terms(first.ordered_at) != **first
            || !(private.erased || private.token == token)
        {
            return Err(Refusal::OrderIdTaken);
        }
        streams.point_to::<Order>(id, 1);
    } else {
        if contact.is_some() || token.is_some() {
            streams.append::<Private>(id, PrivateEvent::ContactRecorded { contact, token });
        }
        let terms = Arc::new(placement.terms(streams.now()));
        streams.append::<Order>(id, OrderEvent::OrderCreated(terms));
    }
    Ok(Answer { id: Some(id.into()), ..Answer::default() })
}

/// Only asks: shipping decides, because only it knows whether the parcel has left.
fn cancel(
    id: &str,
    order: &Order,
    reason: &Option<String>,
    streams: &mut Streams<'_>,
) -> Result<(), Refusal> {
    if order.cancellation_requested || order.stage == Stage::Cancelled {
        return Ok(());
    }
    if !order.is_open() || streams.load::<Shipment>(id).has_all_left() {
        return Err(Refusal::TooLateToCancel);
    }
    streams.append::<Order>(id, OrderEvent::CancellationRequested { reason: reason.clone() });
    Ok(())
}

fn deliver_if_all_arrived(id: &str, streams: &mut Streams<'_>) {
    if streams.load::<Shipment>(id).has_all_arrived() {
        streams.append::<Order>(id, OrderEvent::OrderDelivered {});
    }
}

fn change_contact(id: &str, contact: &Contact, streams: &mut Streams<'_>) -> Result<(), Refusal> {
    let private = streams.load::<Private>(id);
    if private.erased {
        return Err(Refusal::ContactErased);
    }
    if streams.load::<Shipment>(id).has_any_left() {
        return Err(Refusal::AlreadyDispatched);
    }
    if private.contact.as_ref() != Some(contact) {
        List::ContactChanges.require_room(private.changes, 0)?;
        streams
            .append::<Private>(id, PrivateEvent::ContactChanged { contact: Some(contact.clone()) });
    }
    Ok(())
}

fn erase_contact(id: &str, order: &Order, streams: &mut Streams<'_>) -> Result<(), Refusal> {
    if streams.load::<Private>(id).erased {
        return Ok(());
    }
    if order.is_open() {
        return Err(Refusal::OrderStillOpen);
    }
    // Asking the gateway again takes the token.
    if streams.load::<Payment>(id).is_charging() {
        return Err(Refusal::ChargeOutcomeUnknown);
    }
    streams.erase_private(id);
    streams.append::<Private>(id, PrivateEvent::ContactErased {});
    Ok(())
}
