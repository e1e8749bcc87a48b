//! The orders that clients bring from another system, and what must not happen to those.

use ciranda_domain::past::{Past, PastStatus};
use ciranda_domain::services::order::{OrderImport, Placement};
use ciranda_domain::terms::Units;
use ciranda_kernel::Recorded;
use ciranda_views::orders::{OrderView, Status};

use crate::placement;
use crate::shop::Shop;

/// What only a new sale may lead to, and what only an order that is still open may.
const OF_A_SALE: [&str; 5] =
    ["OrderCreated", "FraudCleared", "InvoiceIssued", "CreditNoteIssued", "NotificationSent"];
const OF_OPEN_WORK: [&str; 5] =
    ["UnitsHeld", "StockReserved", "StockRejected", "ShipmentRequested", "OrderCancelled"];

/// At any stage, with any part of its units sent and of its money paid and refunded.
pub fn draw(shop: &Shop) -> OrderImport {
    use PastStatus::*;
    let dice = &shop.dice;
    let order = Placement { notify: None, ..placement::basket(shop, dice.one_in(25)) };
    let (total, mut past) = (order.worth(), Past::default());
    past.status = dice.pick(&[Open, Open, Open, Shipped, Shipped, Delivered, Cancelled, Cancelled]);
    past.paid = dice.pick(&[total, total, total, total / 2, 0]);
    let all_back = if past.has_ended() { past.paid } else { 0 };
    past.refunded = dice.pick(&[0, 0, past.paid / 3, all_back]);
    // A unit of the first line always stays behind, so that an open order has something to send.
    let some = (1..)
        .zip(&order.lines)
        .map(|(line, it)| Units::new(line, dice.number(0..=it.quantity - i64::from(line == 1))));
    let some = Vec::from_iter(some.filter(|units| units.quantity > 0));
    past.shipped = (!some.is_empty() && (past.status == Open || dice.one_in(3))).then_some(some);
    OrderImport { order, past }
}

pub fn check(shop: &Shop, view: &OrderView, history: &[&Recorded], past: &Past) {
    let is_forbidden =
        |kind: &&str| OF_A_SALE.contains(kind) || (past.has_ended() && OF_OPEN_WORK.contains(kind));
    let wrong = history.iter().map(|event| event.kind.as_str()).find(is_forbidden);
    shop.require(wrong.is_none(), || format!("imported order {} has a {wrong:?}", view.id));
    let is_as_it_came = match past.status {
        PastStatus::Cancelled => view.status == Status::Cancelled,
        PastStatus::Open => true,
        _ => matches!(view.status, Status::Shipped | Status::Delivered),
    };
    let keeps_its_money = view.payment.paid >= past.paid && view.payment.refunded >= past.refunded;
    shop.require(is_as_it_came && keeps_its_money, || {
        format!("order {} came with {past:?}, and is {:?}", view.id, view.status)
    });
}
