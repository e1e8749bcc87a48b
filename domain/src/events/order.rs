//! What the order service records.

pub(crate) use self::OrderEvent::*;
use crate::prelude::*;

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
    /// It may be shipped before all its money is in.
    #[non_exhaustive]
    OrderConfirmed {},
    /// After `OrderConfirmed` this may come at any time, even once the order is delivered.
    #[non_exhaustive]
    OrderPaid {},
    #[non_exhaustive]
    OrderShipped {},
    #[non_exhaustive]
    OrderDelivered {},
    OrderCancelled(Cancellation),
}

/// Why an order, or the rest of it, will not be sent.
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

/// Names the `order-` streams, and holds what `OrderCreated` says.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Order {
    pub terms: Option<Arc<Terms>>,
}

impl Aggregate for Order {
    const CATEGORY: &str = "order";
    type Event = OrderEvent;

    fn evolve(&mut self, event: &OrderEvent) {
        if let OrderEvent::OrderCreated(terms) = event {
            self.terms = Some(terms.clone());
        }
    }
}

/// What was ordered, if there is such an order.
pub(crate) fn terms_of(id: &str, streams: &mut Streams<'_>) -> Option<Arc<Terms>> {
    streams.fact(id, |order: &Order| order.terms.clone())
}
