//! The events of order 1, for the services' tests to give and to expect.
//!
//! It is three of `A` for 1000 in all, one of `B` for 500, and 395 for shipping.

use std::sync::Arc;

pub use ciranda_kernel::testing::{NOW, TestEvent, event, given};
use serde_json::{Value, json};

pub use super::shop::{placement, rules, units};
use crate::events::order::{Order, OrderEvent};
use crate::events::payment::{Payment, PaymentEvent};
use crate::events::reservation::{Item, Reservation, ReservationEvent};
use crate::events::screening::{Rule, Screening, ScreeningEvent, Verdict};
use crate::events::shipment::{Shipment, ShipmentEvent, Stop};
use crate::tax::{Taxed, Taxes};
use crate::terms::Method;

pub const ID: &str = "1";
pub const TOTAL: i64 = 1895;
pub const EVERYTHING: &[(u32, i64)] = &[(1, 3), (2, 1)];

pub fn order(payload: OrderEvent) -> TestEvent {
    event::<Order>(ID, payload)
}

pub fn reservation(payload: ReservationEvent) -> TestEvent {
    event::<Reservation>(ID, payload)
}

pub fn screening(payload: ScreeningEvent) -> TestEvent {
    event::<Screening>(ID, payload)
}

pub fn payment(payload: PaymentEvent) -> TestEvent {
    event::<Payment>(ID, payload)
}

pub fn shipment(payload: ShipmentEvent) -> TestEvent {
    event::<Shipment>(ID, payload)
}

pub fn placed() -> TestEvent {
    placed_with(json!({}))
}

pub fn placed_with(changes: Value) -> TestEvent {
    order(OrderEvent::OrderCreated(Arc::new(placement(changes).terms(NOW))))
}

/// Money with no rate, and the tax in it.
pub fn unrated(amount: i64, tax: i64) -> Taxes {
    Taxes::from_iter([Taxed::new(amount, tax).at(None)])
}

pub fn by(rule: Rule) -> Verdict {
    Verdict { rule, note: None, review_by: None, counted_in: None }
}

pub fn reserved(items: Vec<Item>) -> TestEvent {
    let (location, in_parts) = Default::default();
    reservation(ReservationEvent::StockReserved {
        items,
        location,
        in_parts,
        composed: vec![],
        imported: false,
    })
}

pub fn charge_requested() -> TestEvent {
    let (method, currency) = (Method::Card, "GBP".into());
    payment(PaymentEvent::PaymentRequested {
        method,
        amount: TOTAL,
        currency,
        expires_at: None,
        capture: Default::default(),
    })
}

pub fn paid() -> TestEvent {
    payment(PaymentEvent::PaymentSucceeded { amount: TOTAL, deferred: false, adjusted: false })
}

pub fn dispatched(parcel: u32, lines: &[(u32, i64)], last: bool) -> TestEvent {
    let (carrier, tracking, lines) = (None, None, units(lines));
    shipment(ShipmentEvent::ShipmentDispatched {
        parcel,
        carrier,
        tracking,
        lines,
        last,
        allocations: vec![],
    })
}

pub fn stopped(lines: &[(u32, i64)]) -> TestEvent {
    let stop = Stop { reason: None, lines: units(lines), part_left: lines != EVERYTHING };
    shipment(ShipmentEvent::ShipmentCancelled(stop))
}
