//! What the order service knows: its own two streams, and a little of three other services'.

use crate::events::invoice::*;
use crate::events::order::*;
use crate::events::payment::*;
use crate::events::private::*;
use crate::events::shipment::*;
use crate::past::{Imported, PastStatus};
use crate::prelude::*;
use crate::tally::Tally;

/// All that a decision depends on.
pub(super) struct Known<'a> {
    pub id: &'a str,
    pub now: Timestamp,
    pub locations: &'a Locations,
    pub order: Arc<State>,
    pub personal: Arc<Personal>,
    pub parcels: Arc<Parcels>,
    pub charge: Arc<Charge>,
    pub invoiced: Arc<Invoiced>,
    /// The order that a new one says it replaces.
    pub replaced: Option<(Arc<State>, Arc<Personal>)>,
}

#[derive(Clone, Default)]
pub(super) struct State {
    pub terms: Option<Arc<Terms>>,
    pub imported: Option<Arc<Imported>>,
    pub stage: Stage,
    pub cancellation_requested: bool,
    pub is_paid: bool,
    /// How many have been requested, and the one that has no outcome yet.
    pub edits: u32,
    pub open_edit: Option<Arc<Edit>>,
    pub applied_edits: Vec<Arc<Edit>>,
    pub total: Amount,
    pub replacements: usize,
    /// The replacements that were given its contact.
    pub contact_copied_to: Vec<String>,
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
            OrderCreated(terms) => (self.terms, self.total) = (Some(terms.clone()), terms.total),
            OrderImported(imported) => {
                (self.terms, self.total) = (Some(imported.terms.clone()), imported.terms.total);
                self.imported = Some(imported.clone());
                self.stage = match imported.past.status {
                    PastStatus::Open => Stage::Pending,
                    PastStatus::Shipped => Stage::Shipped,
                    PastStatus::Delivered => Stage::Delivered,
                    PastStatus::Cancelled => Stage::Cancelled,
                };
            }
            EditRequested(edit) => (self.edits, self.open_edit) = (edit.number, Some(edit.clone())),
            OrderEdited { total, .. } => {
                self.applied_edits.extend(self.open_edit.take());
                self.total = *total;
            }
            EditRefused { .. } => self.open_edit = None,
            OrderReplaced { by, took_contact } => {
                self.replacements += 1;
                self.contact_copied_to.extend(took_contact.then(|| by.clone()));
            }
            CancellationRequested { .. } => self.cancellation_requested = true,
            OrderConfirmed {} => self.stage = Stage::Accepted,
            OrderPaid {} => (self.stage, self.is_paid) = (self.stage.max(Stage::Accepted), true),
            OrderShipped {} => self.stage = Stage::Shipped,
            OrderDelivered {} => self.stage = Stage::Delivered,
            OrderCancelled(_) => self.stage = Stage::Cancelled,
            OrderContactChanged {} | OrderContactErased { .. } => {}
        }
    }
}

impl State {
    pub fn is_open(&self) -> bool {
        matches!(self.stage, Stage::Pending | Stage::Accepted)
    }
}

#[derive(Clone, Default)]
pub(super) struct Personal {
    pub now: Private,
    pub changes: usize,
    pub notes: usize,
}

impl Aggregate for Personal {
    const CATEGORY: &str = Private::CATEGORY;
    type Event = PrivateEvent;

    fn evolve(&mut self, event: &PrivateEvent) {
        self.now.evolve(event);
        self.changes += usize::from(matches!(event, PrivateEvent::ContactChanged { .. }));
        self.notes += usize::from(matches!(event, PrivateEvent::NoteAdded { .. }));
    }
}

#[derive(Clone, Default)]
pub(super) struct Parcels {
    pub are_requested: bool,
    pub dispatched: u32,
    pub all_dispatched: bool,
    pub is_stopped: bool,
    pub is_being_picked: bool,
    /// The units that have left, or have been removed.
    pub gone: Tally,
    delivered: u32,
}

impl Fold for Parcels {
    type Of = Shipment;

    fn fold(&mut self, event: &ShipmentEvent) {
        match *event {
            ShipmentDispatched { parcel, last, ref lines, .. } => {
                (self.dispatched, self.all_dispatched, self.is_being_picked) =
                    (parcel, last, false);
                self.gone.extend(lines.iter().copied());
            }
            LinesFulfilled { last, ref lines } => {
                self.all_dispatched = last;
                self.gone.extend(lines.iter().copied());
            }
            ShipmentAmended(ref amendment) => self.gone.extend(amendment.removed.iter().copied()),
            PickingStarted {} => self.is_being_picked = true,
            PickingAbandoned {} => self.is_being_picked = false,
            ShipmentDelivered { .. } => self.delivered += 1,
            ShipmentRequested { .. } => self.are_requested = true,
            ShipmentCancelled(_) | ShipmentFailed(_) => {
                (self.is_stopped, self.is_being_picked) = (true, false)
            }
            CancellationRefused {} | ShipmentEditRefused { .. } | ParcelLost { .. } => {}
            ReturnReceived { .. } | ReturnRequested { .. } | ReturnRequestsClosed {} => {}
        }
    }
}

impl Parcels {
    /// It holds too for an order that needed no parcel.
    pub fn have_all_arrived(&self) -> bool {
        self.delivered == self.dispatched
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
            // A card that follows a challenge or a hold is tried only later, and its token is needed then.
            ChargeRequested { attempt, .. }
            | CaptureRequested { attempt, card_follows: true, .. }
            | VoidRequested { attempt, cause: VoidCause::Replaced } => {
                self.unanswered = Some(*attempt)
            }
            PaymentReceived { tender, attempt, .. } => {
                let answered = attempt.or((self.is_by_card && tender.is_none()).then_some(1));
                self.unanswered.take_if(|open| Some(*open) == answered);
            }
            ChargeChallenged { .. } | PaymentAuthorised { .. } => self.unanswered = None,
            ChargeDeclined { .. } | ChargeVoided { .. } | HoldLapsed { .. } => {
                self.unanswered = None
            }
            PaymentFailed(_) => (self.unanswered, self.has_ended) = (None, true),
            PaymentAbandoned {} => self.has_ended = true,
            PaymentSucceeded { .. } => self.has_succeeded = true,
            DebtIncurred { .. } => self.has_debt = true,
            RefundRequested { .. } | PaymentRefunded(_) | RefundFailed { .. } => {}
            VoidRequested { .. } | PaymentDeadlinePassed {} => {}
            CaptureRequested { .. } | PaymentAdjusted(_) | BalanceCleared {} => {}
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
