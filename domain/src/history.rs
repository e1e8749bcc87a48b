//! An order that began in another system. One event, `OrderImported`, says how far it had come.
//!
//! Its payment and its shipment have no events for that time. So whoever folds one of those streams
//! starts from the events that the import implies, which are never stored or published.

use crate::credit;
use crate::events::payment::*;
use crate::events::shipment::*;
use crate::past::{Imported, Past, PastStatus};
use crate::prelude::*;
use crate::tally::Tally;
use crate::tax::Taxes;

impl Imported {
    pub(crate) fn new(terms: Terms, past: Past) -> Self {
        let mut imported = Self { terms: Arc::new(terms), past, credited: Taxes::default() };
        let amount = imported.past.refunded + imported.written_off();
        imported.credited = credit::by_amount(&imported.terms.taxes(), amount);
        imported
    }

    pub(crate) fn shipped(&self) -> Tally {
        self.past.shipped_of(self.terms.lines.iter().map(|line| line.quantity))
    }

    /// The events that its payment's stream would hold, had the order been placed here.
    #[doc(hidden)]
    pub fn payment_events(&self) -> Vec<PaymentEvent> {
        let (Self { terms, past, credited }, offset) = (self, self.written_off());
        let received =
            PaymentReceived { amount: past.paid, reference: None, tender: None, attempt: None };
        let mut events = Vec::from_iter((past.paid > 0).then_some(received));
        match terms.payment.due_at {
            Some(due_at) => {
                let amount = terms.total - past.paid;
                events.push(PaymentDeferred { amount });
                events.push(DebtIncurred { amount, due_at, adjusted: false });
            }
            None => events.push(PaymentSucceeded {
                amount: terms.total,
                deferred: false,
                adjusted: false,
            }),
        }
        events.extend((past.refunded + offset > 0).then(|| RefundRequested {
            refund_id: 1,
            method: Method::External,
            amount: past.refunded,
            currency: terms.currency.clone(),
            cause: RefundCause::Requested,
            lines: Vec::new(),
            reason: None,
            shipping: None,
            taxes: credited.clone(),
            parts: Vec::new(),
            offset,
            return_id: None,
        }));
        let payout = || Payout {
            payout: 1,
            refund_id: 1,
            amount: past.refunded,
            reference: String::new(),
            settled: false,
            invoiced: false,
            lines: Vec::new(),
            shipping: None,
            taxes: credited.clone(),
            part: 0,
        };
        events.extend((past.refunded > 0).then(|| PaymentRefunded(payout())));
        events
    }

    /// The same for its shipment. All that has left counts as one parcel.
    #[doc(hidden)]
    pub fn shipment_events(&self) -> Vec<ShipmentEvent> {
        let (Self { terms, past, .. }, shipped) = (self, self.shipped());
        let unsent =
            terms.numbered_lines().map(|(n, it)| Units::new(n, it.quantity - shipped.of(n)));
        let unsent = Vec::from_iter(unsent.filter(|units| units.quantity > 0));
        let (goods, others): (Vec<_>, Vec<_>) = shipped
            .units()
            .partition(|units| terms.find_line(units.line).is_some_and(|it| it.ships));

        let mut events = Vec::new();
        if !others.is_empty() {
            events.push(LinesFulfilled { lines: others, last: unsent.is_empty() });
        }
        if !goods.is_empty() {
            let stocked = goods.iter().filter(|units| terms.sku_of(units.line).is_some());
            let allocations = stocked.filter_map(|units| Some(units.at(terms.locations.first()?)));
            events.push(ShipmentDispatched {
                parcel: 1,
                carrier: past.carrier.clone(),
                tracking: past.tracking.clone(),
                allocations: allocations.collect(),
                lines: goods,
                last: unsent.is_empty(),
            });
            let has_arrived = past.status == PastStatus::Delivered;
            events.extend(has_arrived.then_some(ShipmentDelivered { parcel: 1 }));
        }
        if past.has_ended() && !unsent.is_empty() {
            let part_left = !shipped.is_empty();
            events.push(ShipmentCancelled(Stop { reason: None, lines: unsent, part_left }));
        }
        events
    }

    /// Nobody owes the unpaid part of a cancelled order.
    fn written_off(&self) -> Amount {
        let is_cancelled = self.past.status == PastStatus::Cancelled;
        if is_cancelled { self.terms.total - self.past.paid } else { 0 }
    }
}

/// A kind of stream for which an import implies events.
pub(crate) trait Implied: Sized {
    fn by(imported: &Imported) -> Vec<Self>;
}

impl Implied for PaymentEvent {
    fn by(imported: &Imported) -> Vec<Self> {
        imported.payment_events()
    }
}

impl Implied for ShipmentEvent {
    fn by(imported: &Imported) -> Vec<Self> {
        imported.shipment_events()
    }
}

/// Loads a fold of an order's payment or shipment, with whatever happened before its import.
pub(crate) fn load_with_past<F: Fold<Of: Aggregate<Event: Implied>>>(
    id: &str,
    imported: Option<&Imported>,
    streams: &mut Streams<'_>,
) -> Arc<F> {
    let Some(imported) = imported else { return streams.load(id) };
    let mut start = F::default();
    Implied::by(imported).iter().for_each(|event| start.fold(event));
    Arc::new(streams.load_onto(id, start))
}
