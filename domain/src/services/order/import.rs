//! The body of the command that imports an order with its past.

use super::placement::Placement;
use crate::past::{Imported, Past, PastStatus};
use crate::prelude::*;

/// An order from another system that has ended, or that is partly shipped or partly refunded.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{
    "order": {
        "id": "1001", "currency": "GBP", "ordered_at": "2024-03-20T10:00:00Z", "shipping_fee": 395,
        "lines": [{"sku": "85123A", "quantity": 6, "unit_price": 255}], "payment": {"method": "external"}
    },
    "past": {"status": "shipped", "paid": 1925, "refunded": 255, "shipped_at": "2024-03-21T16:00:00Z"}
}]))]
pub struct OrderImport {
    /// It needs an `id`, and its `payment` is only `{"method": "external"}`.
    pub order: Placement,
    pub past: Past,
}

impl Body for OrderImport {
    fn check(&self, checks: &mut Checks) {
        let Self { order, past } = self;
        checks.part("order", Some(order));
        checks.part("past", Some(past));
        checks.require(order.id.is_some(), "order.id", "is needed, so that a repeat is recognised");
        let message = "must be only {\"method\": \"external\"}; `past` has the money";
        checks.require(order.payment.is_bare(), "order.payment", message);
        checks.require(order.notify != Some(true), "order.notify", "an import sends no mail");
        checks.require(order.replaces.is_none(), "order.replaces", "is only for a new order");
        checks.require(past.paid <= order.worth(), "past.paid", "must not be more than the total");
        let is_in_range = |units: &Units| QUANTITY.contains(&units.quantity);
        if past.shipped.iter().flatten().all(is_in_range) {
            self.check_progress(checks);
        }
    }
}

impl OrderImport {
    fn check_progress(&self, checks: &mut Checks) {
        let Self { order, past } = self;
        let ordered = || order.lines.iter().map(|line| line.quantity);
        let shipped = past.shipped_of(ordered());
        let quantity_of = |line: u32| {
            let index = (line as usize).checked_sub(1);
            index.and_then(|index| order.lines.get(index)).map_or(0, |it| it.quantity)
        };
        let fits = shipped.first_excess(quantity_of).is_none();
        checks.require(fits, "past.shipped", "must not be more than was ordered");
        if past.status == PastStatus::Open {
            let has_rest = (1..).zip(ordered()).any(|(line, units)| units > shipped.of(line));
            checks.require(has_rest, "past.status", "is not `open` once everything has left");
            let keeps_some = past.refunded == 0 || past.refunded < order.worth();
            checks.require(keeps_some, "past.status", "is not `open` once everything is refunded");
        }
    }

    /// The body must be within its limits.
    pub(super) fn imported(&self, now: Timestamp, locations: &Locations) -> Imported {
        let mut terms = Terms { notify: false, ..self.order.terms(now) };
        terms.locations.retain(|name| locations.has(name));
        // The other system went ahead without all the money, so the rest is on account.
        let is_on_account = !self.past.has_ended() && self.past.paid < terms.total;
        terms.payment.due_at = is_on_account.then_some(terms.ordered_at);
        Imported::new(terms, self.past.clone())
    }
}
