//! Deciding what money is to go back, and what it credits at each rate.

use super::bodies;
use super::commands::Refusal;
use super::decision::Decision;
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

impl Decision<'_> {
    /// The part of the order's total that no refund has credited.
    pub fn uncredited_amount(&self) -> Amount {
        let invoiced = self.state.refunds.iter().filter(|refund| refund.cause.is_invoiced());
        self.terms.total - invoiced.map(|refund| refund.amount + refund.offset).sum::<Amount>()
    }

    /// Gives back a surplus, and all that was paid for an order that has ended.
    pub fn refund_excess(&mut self) {
        let (excess, cause) = match self.state.stage {
            Stage::Unscreened | Stage::Awaited | Stage::Deferred => return,
            Stage::Succeeded => {
                (self.state.unallotted() - self.uncredited_amount(), RefundCause::Surplus)
            }
            Stage::Ended => (self.state.unallotted(), RefundCause::Unwanted),
        };
        if excess > 0 {
            self.owe(self.split(excess), 0, cause, Breakdown::default(), None);
        }
    }

    /// Returns the refund's id.
    pub fn owe(
        &mut self,
        mut parts: Vec<RefundPart>,
        offset: Amount,
        cause: RefundCause,
        Breakdown { lines, shipping, taxes }: Breakdown,
        reason: Option<String>,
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
        });
        refund_id
    }

    pub fn refund(&mut self, request: &bodies::Refund) -> Result<u32, Refusal> {
        let dispatched = self.known.dispatched;
        // Goods that have left can come off a debt, as when a parcel is refused at the door.
        let lowers_debt = self.state.stage == Stage::Deferred
            && self.state.has_debt
            && dispatched.has_begun
            && request.amount.is_none();
        if self.state.stage != Stage::Succeeded && !lowers_debt {
            return Err(Refusal::NotPaid);
        }
        let asked: Tally = request.lines.iter().flatten().copied().collect();
        let refunded = self.units_refunded_on_request();
        if let Some((line, remaining)) =
            asked.first_excess(|line| dispatched.units.of(line) - refunded.of(line))
        {
            self.terms.find_line(line).ok_or(Refusal::NoSuchLine(line))?;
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
        let refundable = self.uncredited_amount().min(self.state.kept() + self.missing().max(0));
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
            None => credit::itemised(self.terms, left, amount, lines),
        };
        Ok(self.credit(amount, RefundCause::Requested, breakdown, request.reason.clone()))
    }

    pub fn refund_unshipped(&mut self, stop: &Stop) -> Result<(), Refusal> {
        let done = self.state.refunds.iter().any(|refund| refund.cause == RefundCause::NotShipped);
        if done || self.uncredited_amount() == 0 {
            return Ok(());
        }
        let (goods, lines) = self.value(stop.lines.iter().copied())?;
        let fee = if stop.part_left { 0 } else { self.refundable_shipping() };
        let amount = (goods + fee).min(self.uncredited_amount());
        let breakdown = credit::itemised(self.terms, self.uncredited(), amount, lines);
        self.credit(amount, RefundCause::NotShipped, breakdown, stop.reason.clone());
        Ok(())
    }

    /// Takes an amount off the invoice. What the buyer has yet to pay comes off first, and only the
    /// rest is money. Returns the refund's id.
    fn credit(
        &mut self,
        amount: Amount,
        cause: RefundCause,
        breakdown: Breakdown,
        reason: Option<String>,
    ) -> u32 {
        let offset = amount.min(self.missing().max(0));
        let refund_id = self.owe(self.split(amount - offset), offset, cause, breakdown, reason);
        self.credit_debt(refund_id);
        refund_id
    }

    /// What the invoice has left at each rate, once every refund is taken off.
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
        let is_refunded =
            self.state.refunds.iter().any(|refund| refund.breakdown.shipping.is_some());
        if is_refunded { 0 } else { self.terms.shipping().amount }
    }

    fn refunds_on_request(&self) -> impl Iterator<Item = &Refund> {
        self.state.refunds.iter().filter(|refund| refund.cause == RefundCause::Requested)
    }

    fn units_refunded_on_request(&self) -> Tally {
        let lines = self.refunds_on_request().flat_map(|refund| &refund.breakdown.lines);
        lines.map(|l| Units { line: l.line, quantity: l.quantity }).collect()
    }

    fn value(
        &self,
        units: impl Iterator<Item = Units>,
    ) -> Result<(Amount, Vec<RefundedUnits>), Refusal> {
        let value = |units: Units| {
            let ordered =
                self.terms.find_line(units.line).ok_or(Refusal::NoSuchLine(units.line))?;
            Ok(credit::value(ordered, self.state.refunded_units.of(units.line), units))
        };
        let lines = units.map(value).collect::<Result<Vec<_>, Refusal>>()?;
        Ok((lines.iter().map(|line| line.amount).sum(), lines))
    }
}
