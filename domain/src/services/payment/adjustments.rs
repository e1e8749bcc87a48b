//! The payment's step in an edit. The added and the removed units are netted, and only the
//! difference is refunded or left due. Units that the warehouse cannot ship take the same step.

use super::commands::Refusal;
use super::decision::Decision;
use super::state::Stage;
use crate::credit::{self, Breakdown};
use crate::events::payment::*;
use crate::events::shipment::Amendment;
use crate::prelude::*;
use crate::tax::{Taxed, Taxes};

impl Decision<'_> {
    /// Takes in each amendment that it has not seen, so that every one counts exactly once.
    pub fn adjust(&mut self) -> Result<(), Refusal> {
        let seen = self.state.amendments as usize;
        let unseen = self.known.dispatched.amendments.get(seen..).unwrap_or_default();
        for amendment in unseen {
            self.record(PaymentAdjusted(Arc::new(self.adjustment(amendment)?)));
        }
        if !unseen.is_empty() {
            self.succeed_if_paid();
            self.refund_excess(RefundCause::Removed);
        }
        Ok(())
    }

    pub fn clear_balance(&mut self) {
        if self.state.card.has_balance && self.state.stage != Stage::Ended && self.due() == 0 {
            self.record(BalanceCleared {});
        }
    }

    fn adjustment(&self, amendment: &Amendment) -> Result<Adjustment, Refusal> {
        let ordered = self.known.lines;
        let added = amendment.added.iter().filter_map(|units| ordered.find_line(units.line));
        let added_taxes: Taxes = added.map(Line::taxed).collect();
        let added = added_taxes.net() + added_taxes.tax();

        let (goods, lines) = self.value(amendment.removed.iter().copied())?;
        let fee = if amendment.last { self.unused_shipping() } else { 0 };
        // Earlier refunds may have left less than the units are worth. The added lines count
        // towards what is left, so a swap at one price never moves money.
        let credited =
            (self.less_refunded_before_import(goods) + fee).min(self.uncredited_amount() + added);
        let invoiced = self.is_invoiced();
        let Breakdown { lines, shipping, taxes } = if invoiced {
            let mut left = self.uncredited();
            left += &added_taxes;
            credit::itemised(ordered, left, credited, lines)
        } else {
            self.left_off_the_invoice(lines, fee)
        };

        let missing = (self.missing() + added - credited).max(0);
        Ok(Adjustment {
            amendment: amendment.number,
            edit: amendment.edit,
            added,
            added_taxes,
            credited,
            credited_taxes: taxes,
            lines,
            shipping,
            invoiced,
            payout: (invoiced && credited > 0).then_some(self.state.payouts + 1),
            payable: self.state.received + missing,
            due: (missing - self.state.card.held()).max(0),
            due_at: self.terms.payment.due_at,
        })
    }

    /// Nothing can have been refunded yet, so each unit takes exactly its own tax with it.
    fn left_off_the_invoice(&self, lines: Vec<RefundedUnits>, fee: Amount) -> Breakdown {
        let rate_of = |line| self.known.lines.find_line(line).and_then(|line| line.tax_rate);
        let mut taxes: Taxes =
            lines.iter().map(|it| Taxed::new(it.amount, it.tax).at(rate_of(it.line))).collect();
        let shipping = (fee > 0).then(|| self.terms.shipping());
        shipping.iter().for_each(|fee| taxes += fee.at(self.terms.shipping_tax_rate));
        let shipping = shipping.map(|Taxed { amount, tax }| RefundedShipping {
            amount,
            tax,
            at_other_rates: None,
        });
        Breakdown { lines, shipping, taxes }
    }
}
