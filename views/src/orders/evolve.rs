//! How every service's events about an order change its view. It is pure.

// The events' enums are open to later types. This lint fails until a new one is named here.
#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

use ciranda_domain::events::invoice::{Invoice, InvoiceEvent};
use ciranda_domain::events::order::{Order, OrderEvent};
use ciranda_domain::events::payment::{Payment, PaymentEvent};
use ciranda_domain::events::reservation::{Reservation, ReservationEvent};
use ciranda_domain::events::screening::{Screening, ScreeningEvent};
use ciranda_domain::events::shipment::Shipment;
use ciranda_domain::terms::{Line, Method, Terms};
use ciranda_kernel::{Aggregate, Recorded, Timestamp, Unreadable};

use super::payment::PaymentView;
use super::view::{EditState, LineView, OrderView, Status, Wait};

impl OrderView {
    pub(super) fn is_changed_by(event: &Recorded) -> bool {
        let categories = [
            Order::CATEGORY,
            Reservation::CATEGORY,
            Screening::CATEGORY,
            Payment::CATEGORY,
            Shipment::CATEGORY,
            Invoice::CATEGORY,
        ];
        categories.iter().any(|category| event.stream.is_in(category))
    }

    /// Folds an order's events, in log order, onto its view so far.
    pub fn fold<'a>(
        mut view: Option<Self>,
        events: impl IntoIterator<Item = &'a Recorded>,
    ) -> Result<Option<Self>, Unreadable> {
        for event in events.into_iter().filter(|event| Self::is_changed_by(event)) {
            match &mut view {
                Some(view) => view.apply(event)?,
                None => view = Some(Self::created_by(event)?.ok_or_else(|| Self::missing(event))?),
            }
        }
        Ok(view)
    }

    pub(super) fn created_by(event: &Recorded) -> Result<Option<Self>, Unreadable> {
        Ok(match event.read::<Order>()? {
            Some(OrderEvent::OrderCreated(terms)) => Some(Self::new(event, terms)),
            Some(OrderEvent::OrderImported(it)) => Some(Self::new(event, &it.terms).with_past(it)),
            _ => None,
        })
    }

    pub(super) fn missing(event: &Recorded) -> Unreadable {
        event.unreadable("its order has no view; run `ciranda replay`")
    }

    fn new(created: &Recorded, terms: &Terms) -> Self {
        Self {
            id: created.stream.id().into(),
            status: Status::Pending,
            waiting_for: Some(Wait::Stock),
            waiting_since: Some(created.recorded_at),
            customer_id: terms.customer_id.clone(),
            currency: terms.currency.clone(),
            lines: terms
                .numbered_lines()
                .map(|(number, line)| LineView::new(number, line))
                .collect(),
            prices_include_tax: terms.prices_include_tax,
            discount: terms.discount,
            shipping_fee: terms.shipping_fee,
            shipping_tax: terms.shipping_tax,
            shipping_tax_rate: terms.shipping_tax_rate,
            total: terms.total,
            taxes: terms.taxes(),
            delivery: terms.delivery.clone(),
            invoice_note: terms.invoice_note.clone(),
            metadata: terms.metadata.clone(),
            payment: PaymentView::new(terms),
            allocations: Vec::new(),
            edits: Vec::new(),
            picking_since: None,
            parcels: Vec::new(),
            return_requests: Vec::new(),
            replaces: terms.replaces.clone(),
            replaced_by: None,
            replacements: Vec::new(),
            invoice: None,
            cancellation: None,
            imported: None,
            ordered_at: terms.ordered_at,
            created_at: created.recorded_at,
            updated_at: created.recorded_at,
            position: created.position,
        }
    }

    pub(super) fn apply(&mut self, recorded: &Recorded) -> Result<(), Unreadable> {
        let next = if let Some(event) = recorded.read::<Order>()? {
            self.on_order(event, recorded.recorded_at)
        } else if let Some(event) = recorded.read::<Reservation>()? {
            self.on_reservation(event)
        } else if let Some(event) = recorded.read::<Screening>()? {
            match event {
                ScreeningEvent::FraudCleared(_) => Some(Wait::Payment),
                ScreeningEvent::FraudHeld(_) => Some(Wait::Review),
                ScreeningEvent::FraudRejected(_) => Some(Wait::Cancellation),
                _ => None,
            }
        } else if let Some(event) = recorded.read::<Payment>()? {
            self.on_payment(event)
        } else if let Some(event) = recorded.read::<Shipment>()? {
            self.on_shipment(event, recorded.recorded_at)
        } else {
            if let Some(InvoiceEvent::InvoiceIssued { invoice, .. }) = recorded.read::<Invoice>()? {
                self.invoice.get_or_insert_with(|| invoice.clone());
            }
            None
        };
        let is_cancelled = self.status == Status::Cancelled;
        self.payment.due = if is_cancelled { 0 } else { self.payment.missing(self.total) };
        let waiting_for = self.wait(next);
        if waiting_for != self.waiting_for {
            self.waiting_for = waiting_for;
            self.waiting_since = waiting_for.map(|_| recorded.recorded_at);
        }
        (self.updated_at, self.position) = (recorded.recorded_at, recorded.position);
        Ok(())
    }

    fn wait(&self, next: Option<Wait>) -> Option<Wait> {
        let PaymentView { due, due_at, method, refund_due, .. } = self.payment;
        let is_on_account = method == Method::External && due_at.is_some();
        match self.status {
            // Services answer at their own pace, so a late step must not move the wait backwards.
            Status::Pending | Status::Confirmed | Status::Paid | Status::PartiallyShipped => {
                match self.waiting_for.max(next)? {
                    // Clients dispatch orders that wait for `warehouse`, so that wait starts only
                    // once shipping has taken the order on.
                    Wait::Payment | Wait::Buyer if self.status == Status::Pending => {
                        Some(self.wait_for_money())
                    }
                    Wait::Payment | Wait::Buyer | Wait::Restock | Wait::Warehouse => {
                        Some(match (due > 0 && !is_on_account, self.is_backordered()) {
                            // A hold has lapsed, or an edit has added to the order.
                            (true, _) => self.wait_for_money(),
                            (false, true) => Wait::Restock,
                            (false, false) => Wait::Warehouse,
                        })
                    }
                    wait @ (Wait::Stock | Wait::Screening | Wait::Review) => Some(wait),
                    wait @ (Wait::Carrier | Wait::Return) => Some(wait),
                    wait @ (Wait::Cancellation | Wait::Refund) => Some(wait),
                }
            }
            _ if self.awaits_return() => Some(Wait::Return),
            _ if refund_due > 0 => Some(Wait::Refund),
            _ if self.is_history() => None,
            Status::Shipped if self.awaits_carrier() => Some(Wait::Carrier),
            Status::Shipped | Status::Delivered | Status::Cancelled => {
                (due > 0).then(|| self.wait_for_money())
            }
        }
    }

    // Each of these returns what the order waits for next, if the event says.

    fn on_order(&mut self, event: &OrderEvent, at: Timestamp) -> Option<Wait> {
        match event {
            OrderEvent::OrderCreated(_) | OrderEvent::OrderImported(_) => {}
            OrderEvent::OrderContactChanged { .. } | OrderEvent::OrderContactErased { .. } => {}
            OrderEvent::CancellationRequested { .. } => return Some(Wait::Cancellation),
            OrderEvent::OrderConfirmed { .. } => {
                self.status = self.status.max(Status::Confirmed);
                return Some(Wait::Warehouse);
            }
            OrderEvent::OrderPaid { .. } => self.status = self.status.max(Status::Paid),
            OrderEvent::OrderShipped { .. } => self.status = Status::Shipped,
            OrderEvent::OrderDelivered { .. } => self.status = Status::Delivered,
            OrderEvent::OrderCancelled(cause) => {
                (self.status, self.cancellation) = (Status::Cancelled, Some(cause.clone()));
            }
            OrderEvent::EditRequested(edit) => self.request_edit(edit, at),
            OrderEvent::OrderEdited { .. } => self.on_edit(|edit| edit.state = EditState::Applied),
            OrderEvent::EditRefused { reason, detail, .. } => self.on_edit(|edit| {
                (edit.state, edit.detail) = (EditState::Refused, detail.clone());
                edit.reason = Some(<&str>::from(reason).into());
            }),
            OrderEvent::OrderReplaced { by, .. } => {
                self.replaced_by = Some(by.clone());
                self.replacements.push(by.clone());
            }
            _ => {}
        }
        None
    }

    fn on_reservation(&mut self, event: &ReservationEvent) -> Option<Wait> {
        self.follow_holds(event);
        match event {
            ReservationEvent::StockReserved { .. } => Some(Wait::Screening),
            ReservationEvent::StockRejected { .. } => Some(Wait::Cancellation),
            ReservationEvent::StockReleased { cause, part_left: true, .. } => {
                self.cancellation = Some(cause.clone());
                None
            }
            ReservationEvent::StockReleased { .. }
            | ReservationEvent::StockDispatched { .. }
            | ReservationEvent::StockReturned { .. }
            | ReservationEvent::StockAllocated { .. }
            | ReservationEvent::StockBackordered { .. }
            | ReservationEvent::BackorderFilled { .. }
            | ReservationEvent::StockRerouted { .. }
            | ReservationEvent::EditStockReserved { .. }
            | ReservationEvent::EditStockRejected { .. }
            | ReservationEvent::EditStockReleased { .. }
            | ReservationEvent::RemovedStockReleased { .. } => None,
            _ => None,
        }
    }

    fn on_payment(&mut self, event: &PaymentEvent) -> Option<Wait> {
        self.payment.apply(event);
        if let PaymentEvent::RefundRequested { lines, .. } = event {
            for units in lines {
                self.on_line(units.line, |line| line.refunded += units.quantity);
            }
        }
        matches!(event, PaymentEvent::PaymentFailed(_)).then_some(Wait::Cancellation)
    }

    /// Whose turn it is while money is missing: the buyer's, or the gateway's or the storefront's.
    fn wait_for_money(&self) -> Wait {
        let PaymentView { challenged, last_error, .. } = &self.payment;
        let needs_a_card = last_error.is_some() && self.status == Status::Pending;
        if *challenged || needs_a_card { Wait::Buyer } else { Wait::Payment }
    }
}

impl LineView {
    pub(super) fn new(line: u32, ordered: &Line) -> Self {
        Self {
            line,
            sku: ordered.sku.clone(),
            name: ordered.name.clone(),
            quantity: ordered.quantity,
            unit_price: ordered.unit_price,
            discount: ordered.discount,
            order_discount: ordered.order_discount,
            tax: ordered.tax,
            tax_rate: ordered.tax_rate,
            total: ordered.total(),
            ships: ordered.ships,
            shipped: 0,
            removed: 0,
            refunded: 0,
            return_requested: 0,
            returned: 0,
            backordered: 0,
            metadata: ordered.metadata.clone(),
        }
    }
}
