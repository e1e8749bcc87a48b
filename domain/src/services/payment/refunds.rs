//! Deciding about money that goes back.

use super::commands::{self, GatewayAnswer, Refusal};
use super::decision::Decision;
use super::state::{Dispatched, Refund, Stage};
use crate::events::payment::*;
use crate::events::shipment::*;
use crate::prelude::*;
use crate::tally::Tally;
use crate::tax;

const REFUNDS: List =
    List { entries: "refunds", instead: "only a refund of all that is left is accepted" };
const SETTLEMENTS: List =
    List { entries: "settlements", instead: "settle all that is owed at once" };

impl RefundCause {
    fn is_invoiced(self) -> bool {
        matches!(self, Self::NotShipped | Self::Requested)
    }
}

impl Decision<'_> {
    /// The part of the order's total that is neither refunded nor owed.
    pub fn refundable(&self) -> Amount {
        let invoiced = self.state.refunds.iter().filter(|refund| refund.cause.is_invoiced());
        self.terms.total - invoiced.map(|refund| refund.amount).sum::<Amount>()
    }

    /// Returns the refund's id.
    pub fn owe(
        &mut self,
        amount: Amount,
        cause: RefundCause,
        lines: Vec<RefundedUnits>,
        reason: Option<String>,
    ) -> u32 {
        let (refund_id, method) = (self.state.refunds.len() as u32 + 1, self.terms.payment.method);
        self.record(RefundRequested {
            refund_id,
            method,
            amount,
            currency: self.terms.currency.clone(),
            cause,
            lines,
            reason,
        });
        refund_id
    }

    pub fn refund(
        &mut self,
        request: &commands::Refund,
        dispatched: &Dispatched,
    ) -> Result<u32, Refusal> {
        if self.state.stage != Stage::Succeeded {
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
        let amount = request.amount.unwrap_or(of_lines);
        let refundable = self.refundable();
        if amount > refundable {
            return Err(Refusal::RefundExceedsPaid(refundable));
        }
        if amount == refundable && amount > 0 && !dispatched.is_final {
            return Err(Refusal::CancelInstead);
        }
        // A refund of free units is zero, so it never completes the list and is held to the limit.
        if amount < refundable || amount == 0 {
            let lines = self.refunds_on_request().map(|refund| refund.lines.len()).sum();
            REFUNDS.require_room(self.refunds_on_request().count(), lines)?;
        }
        Ok(self.owe(amount, RefundCause::Requested, lines, request.reason.clone()))
    }

    pub fn refund_unshipped(&mut self, stop: &Stop) -> Result<(), Refusal> {
        let done = self.state.refunds.iter().any(|refund| refund.cause == RefundCause::NotShipped);
        if done || self.refundable() == 0 {
            return Ok(());
        }
        let (goods, lines) = self.value(stop.lines.iter().copied())?;
        let fee = if stop.part_left { 0 } else { self.terms.shipping_fee };
        let amount = (goods + fee).min(self.refundable());
        self.owe(amount, RefundCause::NotShipped, lines, stop.reason.clone());
        Ok(())
    }

    pub fn refunded(&mut self, refund_id: u32, answer: &GatewayAnswer) {
        let open =
            self.state.refund(refund_id).filter(|refund| refund.by_gateway && refund.owed > 0);
        let Some(amount) = open.map(|refund| refund.owed) else { return };
        match answer {
            GatewayAnswer::Done { reference } => self.pay_out(refund_id, amount, reference),
            GatewayAnswer::Refused { detail } => {
                self.record(RefundFailed { refund_id, detail: detail.clone() });
            }
        }
    }

    /// Pays off the oldest refunds first.
    pub fn settle(&mut self, amount: Amount, reference: &str) -> Result<(), Refusal> {
        match self.state.settlements.get(reference) {
            Some(&first) if first == amount => return Ok(()),
            Some(&first) => return Err(Refusal::ReferenceReused(first)),
            None => {}
        }
        let outside = (1..).zip(&self.state.refunds).filter(|(_, refund)| !refund.by_gateway);
        let debts: Vec<_> = outside.map(|(refund_id, refund)| (refund_id, refund.owed)).collect();
        let total = debts.iter().map(|(_, owed)| owed).sum();
        if amount > total {
            return Err(Refusal::SettlementExceedsOwed(total));
        }
        if amount < total {
            SETTLEMENTS.require_room(self.state.settlements.len(), 0)?;
        }
        let mut remaining = amount;
        for (refund_id, owed) in debts {
            let part = remaining.min(owed);
            if part > 0 {
                self.pay_out(refund_id, part, reference);
                remaining -= part;
            }
        }
        Ok(())
    }

    fn pay_out(&mut self, refund_id: u32, amount: Amount, reference: &str) {
        let Some(refund) = self.state.refund(refund_id) else { return };
        let itemised: Amount = refund.lines.iter().map(|line| line.amount).sum();
        let pays_the_lines = amount == refund.amount && amount >= itemised;
        self.record(PaymentRefunded(Payout {
            payout: self.state.payouts + 1,
            refund_id,
            amount,
            reference: reference.into(),
            settled: !refund.by_gateway,
            invoiced: refund.cause.is_invoiced(),
            lines: if pays_the_lines { refund.lines.clone() } else { Vec::new() },
        }));
    }

    fn refunds_on_request(&self) -> impl Iterator<Item = &Refund> {
        self.state.refunds.iter().filter(|refund| refund.cause == RefundCause::Requested)
    }

    fn units_refunded_on_request(&self) -> Tally {
        let lines = self.refunds_on_request().flat_map(|refund| &refund.lines);
        lines.map(|l| Units { line: l.line, quantity: l.quantity }).collect()
    }

    fn value(
        &self,
        units: impl Iterator<Item = Units>,
    ) -> Result<(Amount, Vec<RefundedUnits>), Refusal> {
        let value = |units: Units| {
            let ordered =
                self.terms.find_line(units.line).ok_or(Refusal::NoSuchLine(units.line))?;
            Ok(tax::on_units(ordered, self.state.refunded_units.of(units.line), units))
        };
        let lines = units.map(value).collect::<Result<Vec<_>, Refusal>>()?;
        Ok((lines.iter().map(|line| line.amount).sum(), lines))
    }
}
