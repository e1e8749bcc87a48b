//! The notification service says which events deserve a mail, and remembers which were sent.
//! The event that occasions a mail is the intent; sending it is an outside effect.

use std::collections::BTreeSet;

use ciranda_kernel::{Aggregate, Event, Recorded, Service, Streams, Unreadable};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};

use crate::order::{Order, OrderEvent};
use crate::payment::{Payment, PaymentEvent};
use crate::shipping::{Shipment, ShipmentEvent};
use crate::{Answer, Refusal};

#[derive(
    Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames,
)]
pub enum NotificationEvent {
    NotificationSent(Occasion),
}

/// Each happens at most once for an order.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    IntoStaticStr,
)]
#[serde(tag = "occasion", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Occasion {
    Created,
    Paid,
    Dispatched { parcel: u32 },
    Cancelled,
    Refunded { payout: u32 },
}

impl Occasion {
    pub fn of(event: &Event) -> Result<Option<Self>, Unreadable> {
        if let Some(&ShipmentEvent::ShipmentDispatched { parcel, .. }) = event.read::<Shipment>()? {
            return Ok(Some(Self::Dispatched { parcel }));
        }
        if let Some(PaymentEvent::PaymentRefunded(payout)) = event.read::<Payment>()? {
            return Ok(Some(Self::Refunded { payout: payout.payout }));
        }
        Ok(event.read::<Order>()?.and_then(|event| match event {
            OrderEvent::OrderCreated(_) => Some(Self::Created),
            OrderEvent::OrderPaid {} => Some(Self::Paid),
            OrderEvent::OrderCancelled(_) => Some(Self::Cancelled),
            OrderEvent::CancellationRequested { .. }
            | OrderEvent::OrderShipped {}
            | OrderEvent::OrderDelivered {} => None,
        }))
    }
}

#[derive(Clone, Default)]
pub struct Notification {
    pub sent: BTreeSet<Occasion>,
}

impl Aggregate for Notification {
    const CATEGORY: &str = "notification";
    type Event = NotificationEvent;

    fn evolve(&mut self, NotificationEvent::NotificationSent(occasion): &NotificationEvent) {
        self.sent.insert(*occasion);
    }
}

/// Its one command says that the mail for an occasion has been sent.
pub struct NotificationService;

impl Service for NotificationService {
    const NAME: &str = "notification";
    type Command = Occasion;
    type Answer = Answer;
    type Refusal = Refusal;

    fn react(&self, _: &Recorded) -> Result<Option<Occasion>, Unreadable> {
        Ok(None)
    }

    fn decide(
        &self,
        id: &str,
        sent: &Occasion,
        streams: &mut Streams<'_>,
    ) -> Result<Answer, Refusal> {
        if !streams.load::<Notification>(id).sent.contains(sent) {
            streams.append::<Notification>(id, NotificationEvent::NotificationSent(*sent));
        }
        Ok(Answer::default())
    }
}
