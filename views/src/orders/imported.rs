//! How the view of an imported order begins: as far as the order had come.

use ciranda_domain::events::order::Cancellation;
use ciranda_domain::events::shipment::ShipmentEvent;
use ciranda_domain::past::{Imported, PastStatus};

use super::view::{OrderView, Status};

impl OrderView {
    pub(super) fn with_past(mut self, imported: &Imported) -> Self {
        let Imported { terms, past, .. } = imported;
        imported.payment_events().iter().for_each(|event| self.payment.apply(event));
        let shipped_at = past.shipped_at.unwrap_or(self.ordered_at);
        for event in imported.shipment_events() {
            let is_delivery = matches!(event, ShipmentEvent::ShipmentDelivered { .. });
            self.on_shipment(
                &event,
                past.delivered_at.filter(|_| is_delivery).unwrap_or(shipped_at),
            );
        }
        if terms.locations.is_empty() {
            self.parcels.iter_mut().for_each(|parcel| parcel.locations.clear());
        }
        self.status = match past.status {
            PastStatus::Shipped => Status::Shipped,
            PastStatus::Delivered => Status::Delivered,
            PastStatus::Cancelled => Status::Cancelled,
            _ => self.status,
        };
        let is_cancelled = self.status == Status::Cancelled;
        self.payment.due = if is_cancelled { 0 } else { self.payment.missing(self.total) };
        if past.has_ended() {
            (self.waiting_for, self.waiting_since) = (None, None);
            let has_unsent = self.lines.iter().any(|line| line.shipped < line.quantity);
            self.cancellation = (is_cancelled || has_unsent).then(Cancellation::before_import);
        }
        Self { imported: Some(Box::new(past.clone())), ..self }
    }

    /// Whether it had ended before it was imported. Its carrier and its buyer are then not awaited.
    pub fn is_history(&self) -> bool {
        self.imported.as_ref().is_some_and(|past| past.has_ended())
    }
}
