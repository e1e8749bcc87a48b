//! What the order service knows: its own two streams, and a little of three other services'.

use crate::events::invoice::*;
use crate::events::order::*;
use crate::events::payment::*;
use crate::events::private::*;
use crate::events::shipment::*;
use crate::prelude::*;

/// All that a decision depends on.
#[derive(Default)]
pub(super) struct Known {
    pub now: Timestamp,
    pub order: Arc<State>,
    pub personal: Arc<Personal>,
    pub parcels: Arc<Parcels>,
    pub charge: Arc<Charge>,
    pub invoiced: Arc<Invoiced>,
}

#[derive(Clone, Default)]
pub(super) struct State {
    pub terms: Option<Arc<Terms>>,
    pub stage: Stage,
    pub cancellation_requested: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Stage {
    #[default]
    Pending,
    Paid,
    Shipped,
    Delivered,
    Cancelled,
}

impl Aggregate for State {
    const CATEGORY: &str = Order::CATEGORY;
    type Event = OrderEvent;

    fn evolve(&mut self, event: &OrderEvent) {
        match event {
            OrderCreated(terms) => self.terms = Some(terms.clone()),
            CancellationRequested { .. } => self.cancellation_requested = true,
            OrderPaid {} => self.stage = Stage::Paid,
            OrderShipped {} => self.stage = Stage::Shipped,
            OrderDelivered {} => self.stage = Stage::Delivered,
            OrderCancelled(_) => self.stage = Stage::Cancelled,
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Personal {
    pub now: Private,
    pub changes: usize,
}

impl Aggregate for Personal {
    const CATEGORY: &str = Private::CATEGORY;
    type Event = PrivateEvent;

    fn evolve(&mut self, event: &PrivateEvent) {
        self.now.evolve(event);
        self.changes += usize::from(matches!(event, PrivateEvent::ContactChanged { .. }));
    }
}

#[derive(Clone, Default)]
pub(super) struct Parcels {
    pub dispatched: u32,
    pub all_dispatched: bool,
    delivered: u32,
}

impl Fold for Parcels {
    type Of = Shipment;

    fn fold(&mut self, event: &ShipmentEvent) {
        match *event {
            ShipmentDispatched { parcel, last, .. } => {
                (self.dispatched, self.all_dispatched) = (parcel, last)
            }
            ShipmentDelivered { .. } => self.delivered += 1,
            ShipmentRequested {} | ShipmentCancelled(_) | ShipmentFailed(_) => {}
            CancellationRefused {} | ReturnReceived { .. } => {}
        }
    }
}

impl Parcels {
    pub fn have_all_arrived(&self) -> bool {
        self.dispatched > 0 && self.delivered == self.dispatched
    }
}

#[derive(Clone, Default)]
pub(super) struct Charge {
    /// Whether a card is to be charged, and the gateway has given no final answer.
    pub is_open: bool,
    /// Whether the payment has ended without success, so that there will be no invoice.
    pub came_to_nothing: bool,
}

impl Fold for Charge {
    type Of = Payment;

    fn fold(&mut self, event: &PaymentEvent) {
        match event {
            PaymentRequested { method, .. } => self.is_open = *method == Method::Card,
            PaymentReceived { .. } => self.is_open = false,
            PaymentFailed(_) => (self.is_open, self.came_to_nothing) = (false, true),
            PaymentAbandoned {} => self.came_to_nothing = true,
            PaymentSucceeded { .. } => {}
            RefundRequested { .. } | PaymentRefunded(_) | RefundFailed { .. } => {}
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Invoiced(pub bool);

impl Fold for Invoiced {
    type Of = Invoice;

    fn fold(&mut self, event: &InvoiceEvent) {
        match event {
            InvoiceIssued { .. } => self.0 = true,
            CreditNoteIssued { .. } => {}
        }
    }
}
