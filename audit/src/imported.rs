//! An order from another system: checks what its import says, and starts every account from there.

use crate::facts::{Imported, PastStatus, Sum, Verdict};
use crate::order::Order;
use crate::report::{Findings, Rule};

impl Order {
    pub fn import(
        &mut self,
        Imported { terms, past, credited }: Imported,
        found: &mut Findings<'_>,
    ) {
        self.place(terms, found);
        let (terms, status) = (&self.terms, past.status);
        let (total, paid, refunded): (Sum, Sum, Sum) =
            (terms.total.into(), past.paid.into(), past.refunded.into());
        let message = format_args!("it came with {paid} paid and {refunded} refunded, of {total}");
        found.require(0 <= refunded && refunded <= paid && paid <= total, Rule::Money, message);
        let message = "it was imported with a card, or with mail to send";
        found.require(!terms.is_card() && !terms.notify, Rule::History, message);

        let sent = &mut self.shipment.sent;
        match past.shipped {
            Some(named) => named
                .iter()
                .for_each(|it| *sent.entry(it.line).or_default() += Sum::from(it.quantity)),
            None if matches!(status, PastStatus::Shipped | PastStatus::Delivered) => {
                sent.extend((1..).zip(&terms.lines).map(|(line, it)| (line, it.quantity.into())))
            }
            None => {}
        }
        let fits = sent.iter().all(|(line, units)| {
            terms.line(*line).is_some_and(|it| (1..=it.quantity.into()).contains(units))
        });
        found.require(fits, Rule::Dispatch, "it came with more shipped than was ordered");
        let has_parcel = sent.keys().any(|line| terms.line(*line).is_some_and(|it| it.ships()));
        self.stock.left_before_import = sent.clone();
        self.shipment.parcels = has_parcel.into();
        self.shipment
            .in_transit
            .extend((has_parcel && status != PastStatus::Delivered).then_some(1));

        let is_on_account = terms.is_on_account();
        let message = "it came open and unpaid with no account, or on account without need";
        let needs_account = status == PastStatus::Open && paid < total;
        found.require(is_on_account == needs_account, Rule::Money, message);
        (self.imported, self.verdict) = (Some(status), Some(Verdict::Cleared {}));
        (self.money.received, self.money.succeeded) = (paid, !is_on_account);
        (self.money.deferred, self.money.has_debt) = (is_on_account, is_on_account);
        let written_off = if status == PastStatus::Cancelled { total - paid } else { 0 };
        self.refund_before_import(refunded, written_off, credited, found);
        if status != PastStatus::Open {
            self.end_before_import(status);
        }
    }

    /// Any step of the saga that came after this would be out of turn, and so a fault.
    fn end_before_import(&mut self, status: PastStatus) {
        (self.stock.released, self.shipment.requested, self.paid) = (true, true, true);
        self.shipment.stopped = !self.is_fully_dispatched();
        self.refunds.refunded_unshipped = true;
        (self.shipped, self.cancelled) = (true, status == PastStatus::Cancelled);
        self.delivered = status != PastStatus::Shipped || self.shipment.in_transit.is_empty();
    }

    pub fn is_history(&self) -> bool {
        self.imported.is_some_and(|status| status != PastStatus::Open)
    }
}
