//! Money going back.

use super::account::Account;
use super::state::{Refund, Stage};
use super::{GatewayAnswer, PaymentEvent, Payout, RefundCause, Refundable, RefundedUnits};
use crate::Refusal;
use crate::money::{Amount, share};
use crate::order::Units;
use crate::refusal::limit::List;
use crate::shipping::{Shipment, Stop};
use crate::tally::Tally;

impl RefundCause {
    fn is_invoiced(self) -> bool {
        matches!(self, Self::NotShipped | Self::Requested)
    }
}

impl Account<'_, '_> {
    /// The part of the order's total that is neither refunded nor owed.
    pub fn refundable(&self) -> Amount {
        let invoiced = self.payment.refunds.iter().filter(|refund| refund.cause.is_invoiced());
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
        let (refund_id, method) =
            (self.payment.refunds.len() as u32 + 1, self.terms.payment.method);
        self.record(PaymentEvent::RefundRequested {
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

    pub fn refund(&mut self, what: &Refundable, reason: &Option<String>) -> Result<u32, Refusal> {
        if self.payment.stage != Stage::Succeeded {
            return Err(Refusal::NotPaid);
        }
        let shipment = self.streams.load::<Shipment>(self.id);
        let (amount, lines) = match what {
            Refundable::Amount(amount) => (*amount, Vec::new()),
            Refundable::Lines(lines) => {
                let asked: Tally = lines.iter().copied().collect();
                let refunded = self.units_refunded_on_request();
                let left = |line| shipment.shipped(line) - refunded.of(line);
                asked.within(&self.terms, left, |line, left| Refusal::UnitsNotRefundable {
                    line,
                    left,
                })?;
                self.value(asked.units())?
            }
        };
        let refundable = self.refundable();
        if amount > refundable {
            return Err(Refusal::RefundExceedsPaid(refundable));
        }
        if amount == refundable && amount > 0 && shipment.may_send_more() {
            return Err(Refusal::CancelInstead);
        }
        // Units that were free are refunded for nothing, which can be repeated and ends nothing.
        if amount < refundable || amount == 0 {
            let lines = self.refunds_on_request().map(|refund| refund.lines.len()).sum();
            List::Refunds.require_room(self.refunds_on_request().count(), lines)?;
        }
        Ok(self.owe(amount, RefundCause::Requested, lines, reason.clone()))
    }

    pub fn refund_unshipped(&mut self, stop: &Stop) -> Result<(), Refusal> {
        let done =
            self.payment.refunds.iter().any(|refund| refund.cause == RefundCause::NotShipped);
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
        let Some(amount) = self.payment.refunding(refund_id) else { return };
        match answer {
            GatewayAnswer::Done { reference } => self.pay_out(refund_id, amount, reference),
            GatewayAnswer::Refused { detail } => {
                self.record(PaymentEvent::RefundFailed { refund_id, detail: detail.clone() });
            }
        }
    }

    /// Pays off the oldest refunds first.
    pub fn settle(&mut self, amount: Amount, reference: &str) -> Result<(), Refusal> {
        match self.payment.settlements.get(reference) {
            Some(&first) if first == amount => return Ok(()),
            Some(&first) => return Err(Refusal::ReferenceReused(first)),
            None => {}
        }
        let payment = self.payment.clone();
        let owed = || (1..).zip(&payment.refunds).filter(|(_, refund)| !refund.by_gateway);
        let total = owed().map(|(_, refund)| refund.owed).sum();
        if amount > total {
            return Err(Refusal::SettlementExceedsOwed(total));
        }
        if amount < total {
            List::Settlements.require_room(payment.settlements.len(), 0)?;
        }
        let mut left = amount;
        for (refund_id, refund) in owed() {
            let part = left.min(refund.owed);
            if part > 0 {
                self.pay_out(refund_id, part, reference);
                left -= part;
            }
        }
        Ok(())
    }

    fn pay_out(&mut self, refund_id: u32, amount: Amount, reference: &str) {
        let Some(refund) = self.payment.refund(refund_id) else { return };
        let itemised: Amount = refund.lines.iter().map(|line| line.amount).sum();
        let pays_the_lines = amount == refund.amount && amount >= itemised;
        self.record(PaymentEvent::PaymentRefunded(Payout {
            payout: self.payment.payouts + 1,
            refund_id,
            amount,
            reference: reference.into(),
            settled: !refund.by_gateway,
            invoiced: refund.cause.is_invoiced(),
            lines: if pays_the_lines { refund.lines.clone() } else { Vec::new() },
        }));
    }

    fn refunds_on_request(&self) -> impl Iterator<Item = &Refund> {
        self.payment.refunds.iter().filter(|refund| refund.cause == RefundCause::Requested)
    }

    fn units_refunded_on_request(&self) -> Tally {
        let lines = self.refunds_on_request().flat_map(|refund| &refund.lines);
        lines.map(|l| Units { line: l.line, quantity: l.quantity }).collect()
    }

    /// Refunding k of a line's n units brings its refunds to ⌊total × k ÷ n⌋.
    fn value(
        &self,
        units: impl Iterator<Item = Units>,
    ) -> Result<(Amount, Vec<RefundedUnits>), Refusal> {
        let mut lines = Vec::new();
        for Units { line, quantity } in units {
            let (ordered, before) = (self.terms.line(line)?, self.payment.refunded_units.of(line));
            let step = |whole| {
                share(whole, before + quantity, ordered.quantity)
                    - share(whole, before, ordered.quantity)
            };
            lines.push(RefundedUnits {
                line,
                quantity,
                amount: step(ordered.total()),
                tax: step(ordered.tax),
            });
        }
        Ok((lines.iter().map(|line| line.amount).sum(), lines))
    }
}
