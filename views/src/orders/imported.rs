//! How the view of an imported order begins: as far as the order had come.

use ciranda_domain::events::order::Cancellation;
use ciranda_domain::events::shipment::ShipmentEvent;
use ciranda_domain::past::{Imported, PastStatus};
use ciranda_domain::terms::Units;

use super::view::{OrderView, Parcel, Status};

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

    /// Without the one that left before its import, of which no carrier will send word.
    pub fn own_parcels(&self) -> &[Parcel] {
        let needed_one = |units: &Units| self.line(units.line).is_some_and(|line| line.ships);
        let came_with_one = self
            .imported
            .as_ref()
            .is_some_and(|past| past.has_ended() || past.shipped.iter().flatten().any(needed_one));
        self.parcels.get(usize::from(came_with_one)..).unwrap_or_default()
    }

    /// Whether it had ended before it was imported. Its money is then not awaited.
    pub fn is_history(&self) -> bool {
        self.imported.as_ref().is_some_and(|past| past.has_ended())
    }
}
