//! What the order service knows: its own two streams, and a little of three other services'.

use crate::events::invoice::*;
use crate::events::order::*;
use crate::events::payment::*;
use crate::events::private::*;
use crate::events::shipment::*;
use crate::prelude::*;

/// All that a decision depends on.
pub(super) struct Known<'a> {
    pub now: Timestamp,
    pub locations: &'a Locations,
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
    pub is_paid: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    #[default]
    Pending,
    /// Confirmed or paid, so that it may be shipped.
    Accepted,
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
            OrderConfirmed {} => self.stage = Stage::Accepted,
            OrderPaid {} => (self.stage, self.is_paid) = (self.stage.max(Stage::Accepted), true),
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
    pub are_requested: bool,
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
            ShipmentRequested { .. } => self.are_requested = true,
            ShipmentCancelled(_) | ShipmentFailed(_) => {}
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
    /// The attempt with a card that the gateway has not answered yet.
    unanswered: Option<u32>,
    is_by_card: bool,
    pub has_succeeded: bool,
    has_ended: bool,
    has_debt: bool,
}

impl Fold for Charge {
    type Of = Payment;

    fn fold(&mut self, event: &PaymentEvent) {
        match event {
            PaymentRequested { method, .. } => {
                self.is_by_card = *method == Method::Card;
                self.unanswered = self.is_by_card.then_some(1);
            }
            // The card that replaces a challenge is tried only later, and its token is needed then.
            ChargeRequested { attempt, .. }
            | VoidRequested { attempt, cause: VoidCause::Replaced } => {
                self.unanswered = Some(*attempt)
            }
            PaymentReceived { tender, attempt, .. } => {
                let answered = attempt.or((self.is_by_card && tender.is_none()).then_some(1));
                self.unanswered.take_if(|open| Some(*open) == answered);
            }
            ChargeChallenged { .. } | PaymentAuthorised { .. } => self.unanswered = None,
            ChargeDeclined { .. } | ChargeVoided { .. } => self.unanswered = None,
            PaymentFailed(_) => (self.unanswered, self.has_ended) = (None, true),
            PaymentAbandoned {} => self.has_ended = true,
            PaymentSucceeded { .. } => self.has_succeeded = true,
            DebtIncurred { .. } => self.has_debt = true,
            RefundRequested { .. } | PaymentRefunded(_) | RefundFailed { .. } => {}
            VoidRequested { .. } | PaymentDeadlinePassed {} => {}
            CaptureRequested { .. } | HoldLapsed { .. } => {}
            PaymentDeferred { .. } | DebtCredited { .. } => {}
            RefundReversed { .. } | RefundWaived { .. } | RefundReinstated { .. } => {}
            PaymentChargedBack { .. } | ChargebackReversed { .. } => {}
        }
    }
}

impl Charge {
    pub fn is_unanswered(&self) -> bool {
        self.unanswered.is_some()
    }

    /// Whether the payment has ended, and the order has no invoice and will get none.
    pub fn came_to_nothing(&self) -> bool {
        self.has_ended && !self.has_debt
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
