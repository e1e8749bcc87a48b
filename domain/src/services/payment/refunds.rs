//! Deciding what money is to go back, and what it credits at each rate.

use super::bodies;
use super::commands::Refusal;
use super::decision::Decision;
use super::known::RefundableReturn;
use super::state::{Refund, Stage};
use crate::credit::{self, Breakdown};
use crate::events::payment::*;
use crate::events::shipment::*;
use crate::prelude::*;
use crate::tally::Tally;
use crate::tax::Taxes;

const REFUNDS: List =
    List { entries: "refunds", instead: "only a refund of all that is left is accepted" };

impl RefundCause {
    pub(super) fn is_invoiced(self) -> bool {
        matches!(self, Self::NotShipped | Self::Requested)
    }
}

/// Why money goes back.
pub(super) struct Motive {
    cause: RefundCause,
    reason: Option<String>,
    return_id: Option<u32>,
}

impl Motive {
    pub fn new(cause: RefundCause, reason: Option<String>) -> Self {
        Self { cause, reason, return_id: None }
    }
}

impl Decision<'_> {
    /// The part of the order's worth that no refund has credited.
    pub fn uncredited_amount(&self) -> Amount {
        let invoiced = self.state.refunds.iter().filter(|refund| refund.cause.is_invoiced());
        self.worth() - invoiced.map(|refund| refund.amount + refund.offset).sum::<Amount>()
    }

    /// Gives back what is beyond the order's worth, or all that was paid if the order has ended.
    pub fn refund_excess(&mut self, cause: RefundCause) {
        let (excess, cause) = match self.state.stage {
            Stage::Unscreened | Stage::Awaited | Stage::Deferred => return,
            Stage::Succeeded => (-self.missing(), cause),
            Stage::Ended => (self.state.unallotted(), RefundCause::Unwanted),
        };
        if excess > 0 {
            self.owe(self.split(excess), 0, Breakdown::default(), Motive::new(cause, None));
        }
    }

    /// Returns the refund's id.
    pub fn owe(
        &mut self,
        mut parts: Vec<RefundPart>,
        offset: Amount,
        Breakdown { lines, shipping, taxes }: Breakdown,
        Motive { cause, reason, return_id }: Motive,
    ) -> u32 {
        let (refund_id, amount) =
            (self.state.refunds.len() as u32 + 1, parts.iter().map(|part| part.amount).sum());
        let method = parts.first().map_or(self.terms.payment.method, |first| first.method);
        let usual_charge = self.state.card.first_charge().filter(|_| method == Method::Card);
        if let [only] = &parts[..]
            && (&*only.tender, only.charge.as_deref()) == (method.into(), usual_charge)
        {
            parts.clear();
        }
        self.record(RefundRequested {
            refund_id,
            method,
            amount,
            currency: self.terms.currency.clone(),
            cause,
            lines,
            reason,
            shipping,
            taxes,
            parts,
            offset,
            return_id,
        });
        refund_id
    }

    pub fn refund(&mut self, request: &bodies::Refund) -> Result<u32, Refusal> {
        let dispatched = self.known.dispatched;
        let lowers_debt = self.can_lower_debt() && request.amount.is_none();
        if self.state.stage != Stage::Succeeded && !lowers_debt {
            return Err(Refusal::NotPaid);
        }
        let asked: Tally = request.lines.iter().flatten().copied().collect();
        let refunded = self.units_refunded_on_request();
        if let Some((line, remaining)) =
            asked.first_excess(|line| dispatched.units.of(line) - refunded.of(line))
        {
            self.known.lines.find_line(line).ok_or(Refusal::NoSuchLine(line))?;
            return Err(Refusal::UnitsNotRefundable { line, remaining });
        }
        let (of_lines, lines) = self.value(asked.units())?;
        let fee = if request.shipping { self.refundable_shipping() } else { 0 };
        // Beside lines, asking for a fee of zero is harmless, so one request suits every order.
        let has_no_fee = self.terms.shipping().amount == 0 && !lines.is_empty();
        if request.shipping && fee == 0 && !has_no_fee {
            return Err(Refusal::ShippingNotRefundable);
        }
        let amount = request.amount.unwrap_or(of_lines + fee);
        let refundable = self.refundable();
        if amount > refundable {
            return Err(Refusal::RefundExceedsPaid(refundable));
        }
        if amount == refundable && amount > 0 && !dispatched.is_final {
            return Err(Refusal::CancelInstead);
        }
        // A refund of free units is zero, so it never completes the list and is held to the limit.
        if amount < refundable || amount == 0 {
            let lines = self.refunds_on_request().map(|refund| refund.breakdown.lines.len()).sum();
            REFUNDS.require_room(self.refunds_on_request().count(), lines)?;
        }
        let left = self.uncredited();
        let breakdown = match request.amount {
            Some(_) => {
                Breakdown { taxes: credit::by_amount(&left, amount), ..Breakdown::default() }
            }
            None => credit::itemised(self.known.lines, left, amount, lines),
        };
        Ok(self.credit(
            amount,
            breakdown,
            Motive::new(RefundCause::Requested, request.reason.clone()),
        ))
    }

    /// The goods are back, so this cannot refuse. It refunds what it can, which may be nothing, and
    /// waits only while a capture has no outcome.
    pub fn refund_returns(&mut self) -> Result<(), Refusal> {
        let dispatched = self.known.dispatched;
        for RefundableReturn { return_id, units, reason } in &dispatched.returns_to_refund {
            let can_refund = self.state.stage == Stage::Succeeded || self.can_lower_debt();
            if *return_id <= self.state.last_return || !can_refund {
                continue;
            }
            let refunded = self.units_refunded_on_request();
            let unrefunded = units.units().map(|Units { line, quantity }| {
                Units::new(line, quantity.min(dispatched.units.of(line) - refunded.of(line)))
            });
            let (worth, lines) = self.value(unrefunded.filter(|units| units.quantity > 0))?;
            let amount = worth.min(self.refundable());
            let breakdown = credit::itemised(self.known.lines, self.uncredited(), amount, lines);
            let (cause, reason) = (RefundCause::Requested, reason.clone());
            self.credit(amount, breakdown, Motive { cause, reason, return_id: Some(*return_id) });
            // It may have been the last of a debt.
            self.succeed_if_paid();
        }
        Ok(())
    }

    pub fn refund_unshipped(&mut self, stop: &Stop) -> Result<(), Refusal> {
        let done = self.state.refunds.iter().any(|refund| refund.cause == RefundCause::NotShipped);
        // An amendment that removes all that is left has had its units and the fee credited already.
        if done || stop.lines.is_empty() || self.uncredited_amount() == 0 {
            return Ok(());
        }
        let (goods, lines) = self.value(stop.lines.iter().copied())?;
        let amount = (self.less_refunded_before_import(goods) + self.unused_shipping())
            .min(self.uncredited_amount());
        let breakdown = credit::itemised(self.known.lines, self.uncredited(), amount, lines);
        self.credit(amount, breakdown, Motive::new(RefundCause::NotShipped, stop.reason.clone()));
        Ok(())
    }

    /// What is to come off for units that will not be sent. An import does not say what its refund
    /// was for, so it is taken to have been for these, or the buyer could be paid for them twice.
    pub fn less_refunded_before_import(&self, worth: Amount) -> Amount {
        let refunded = self.known.past.map_or(0, |past| past.refunded);
        (worth - (refunded - self.state.removed_uncredited).max(0)).max(0)
    }

    /// Takes an amount off the invoice. What the buyer has yet to pay comes off first, and only the
    /// rest is money. Returns the refund's id.
    fn credit(&mut self, amount: Amount, breakdown: Breakdown, motive: Motive) -> u32 {
        let offset = amount.min(self.missing().max(0));
        let refund_id = self.owe(self.split(amount - offset), offset, breakdown, motive);
        self.credit_debt(refund_id);
        refund_id
    }

    /// Goods that have left can come off a debt, as when a parcel is refused at the door.
    fn can_lower_debt(&self) -> bool {
        let has_left = !self.known.dispatched.units.is_empty();
        self.state.stage == Stage::Deferred && self.state.has_debt && has_left
    }

    fn refundable(&self) -> Amount {
        self.uncredited_amount().min(self.state.kept() + self.missing().max(0))
    }

    /// What the invoices have left at each rate, once every refund is taken off.
    pub fn uncredited(&self) -> Taxes {
        let mut left = self.terms.taxes();
        for (amount, lines) in &self.state.untaxed_payouts {
            credit::of_first_release(&mut left, *amount, lines);
        }
        left -= &self.state.credited;
        left
    }

    /// The shipping fee with its tax, unless that has been refunded.
    fn refundable_shipping(&self) -> Amount {
        if self.state.is_shipping_refunded { 0 } else { self.terms.shipping().amount }
    }

    /// The same, for an order that sends nothing more. The fee is used once a parcel has left.
    pub fn unused_shipping(&self) -> Amount {
        if self.known.dispatched.has_parcel { 0 } else { self.refundable_shipping() }
    }

    fn refunds_on_request(&self) -> impl Iterator<Item = &Refund> {
        self.state.refunds.iter().filter(|refund| refund.cause == RefundCause::Requested)
    }

    fn units_refunded_on_request(&self) -> Tally {
        let lines = self.refunds_on_request().flat_map(|refund| &refund.breakdown.lines);
        lines.map(RefundedUnits::units).collect()
    }

    pub fn value(
        &self,
        units: impl Iterator<Item = Units>,
    ) -> Result<(Amount, Vec<RefundedUnits>), Refusal> {
        let value = |units: Units| {
            let ordered =
                self.known.lines.find_line(units.line).ok_or(Refusal::NoSuchLine(units.line))?;
            Ok(credit::value(ordered, self.state.refunded_units.of(units.line), units))
        };
        let lines = units.map(value).collect::<Result<Vec<_>, Refusal>>()?;
        Ok((lines.iter().map(|line| line.amount).sum(), lines))
    }
}
