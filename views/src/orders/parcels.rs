//! How an order's view follows its shipment: what has left, what is on its way, and what comes back.

// The events' enums are open to later types. This lint fails until a new one is named here.
#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

use ciranda_domain::events::shipment::ShipmentEvent;
use ciranda_domain::terms::Units;
use ciranda_kernel::Timestamp;

use super::view::{LineView, OrderView, Parcel, ReturnRequest, Status, Wait};

impl OrderView {
    /// Returns what the order waits for next, if the event says.
    pub(super) fn on_shipment(&mut self, event: &ShipmentEvent, at: Timestamp) -> Option<Wait> {
        use ShipmentEvent::*;
        match event.clone() {
            ShipmentRequested { .. } => return Some(Wait::Warehouse),
            ShipmentCancelled(_) | ShipmentFailed(_) => {
                self.picking_since = None;
                return Some(Wait::Cancellation);
            }
            ShipmentAmended(amendment) => self.amend(&amendment),
            PickingStarted { .. } => self.picking_since = Some(at),
            PickingAbandoned { .. } => self.picking_since = None,
            ShipmentDispatched { parcel, carrier, tracking, lines, last, allocations, .. } => {
                self.count(&lines, |line| &mut line.shipped);
                let locations = self.send(&lines, &allocations);
                self.picking_since = None;
                self.parcels.push(Parcel {
                    parcel,
                    carrier,
                    tracking,
                    lines,
                    locations,
                    dispatched_at: at,
                    delivered_at: None,
                    lost_at: None,
                });
                if last {
                    return Some(Wait::Carrier);
                }
                self.status = self.status.max(Status::PartiallyShipped);
            }
            LinesFulfilled { lines, last, .. } => {
                self.count(&lines, |line| &mut line.shipped);
                self.picking_since.take_if(|_| last);
                return last.then_some(Wait::Carrier);
            }
            ShipmentDelivered { parcel, .. } => self.parcel(parcel)?.delivered_at = Some(at),
            ParcelLost { parcel, .. } => self.parcel(parcel)?.lost_at = Some(at),
            ReturnRequested { return_request, lines, reason, .. } => {
                self.count(&lines, |line| &mut line.return_requested);
                let request = ReturnRequest { return_request, lines, reason, requested_at: at };
                self.return_requests.push(request);
            }
            ReturnRequestsClosed { .. } => {
                self.lines.iter_mut().for_each(|line| line.return_requested = 0)
            }
            ReturnReceived { lines, .. } => {
                for back in lines {
                    self.on_line(back.line, |line| {
                        line.returned += back.quantity;
                        line.return_requested = (line.return_requested - back.quantity).max(0);
                    });
                }
            }
            CancellationRefused { .. } | ShipmentEditRefused { .. } => {}
            _ => {}
        }
        None
    }

    /// Whether a parcel may still arrive. One that is lost will not, and nor will one whose goods have
    /// all come back. A return names no parcel, so that takes every unit of those lines.
    pub(super) fn awaits_carrier(&self) -> bool {
        let is_away = |line: &LineView| line.shipped > line.returned;
        let is_on_its_way = |it: &&Parcel| it.delivered_at.is_none() && it.lost_at.is_none();
        self.own_parcels().iter().filter(is_on_its_way).any(|parcel| {
            let lines = || parcel.lines.iter().filter_map(|units| self.line(units.line));
            // Postage or a fee goes with a parcel, and nobody sends it back.
            let has_goods = lines().any(|line| line.sku.is_some());
            lines().filter(|line| line.sku.is_some() || !has_goods).any(is_away)
        })
    }

    pub(super) fn awaits_return(&self) -> bool {
        !self.return_requests.is_empty() && self.lines.iter().any(|line| line.return_requested > 0)
    }

    fn parcel(&mut self, number: u32) -> Option<&mut Parcel> {
        self.parcels.iter_mut().find(|sent| sent.parcel == number)
    }

    fn count(&mut self, units: &[Units], of: fn(&mut LineView) -> &mut i64) {
        for units in units {
            self.on_line(units.line, |line| *of(line) += units.quantity);
        }
    }
}
