//! Deciding about money that has gone back, and which refund it pays.

use super::commands::{GatewayAnswer, Refusal, Settlement};
use super::decision::Decision;
use super::state::Refund;
use crate::credit::{self, Breakdown};
use crate::events::payment::*;
use crate::prelude::*;
use crate::tax::Taxed;

const SETTLEMENTS: List =
    List { entries: "settlements", instead: "settle all that is owed at once" };

impl Decision<'_> {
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

    pub fn settle(&mut self, settlement: &Settlement) -> Result<(), Refusal> {
        let &Settlement { amount, ref reference, refund_id: named } = settlement;
        if let Some(first) = self.state.settlements.get(reference) {
            let is_repeat =
                first.amount == amount && named.is_none_or(|id| first.refund_ids == [id]);
            return if is_repeat { Ok(()) } else { Err(Refusal::ReferenceReused(first.amount)) };
        }
        if let Some(id) = named.filter(|id| self.state.refund(*id).is_none()) {
            return Err(Refusal::NoSuchRefund(id));
        }
        let outside = (1..).zip(&self.state.refunds).filter(|(_, refund)| !refund.by_gateway);
        let mut debts: Vec<_> = outside.map(|(id, refund)| (id, refund.owed)).collect();
        let sum = |debts: &[(u32, Amount)]| debts.iter().map(|(_, owed)| owed).sum::<Amount>();
        let all_owed = sum(&debts);
        let exact = debts.iter().find(|(_, owed)| *owed == amount).map(|(id, _)| *id);
        if let Some(chosen) = named.or(exact) {
            debts.retain(|(id, _)| *id == chosen);
        }
        if amount > sum(&debts) {
            return Err(Refusal::SettlementExceedsOwed(sum(&debts)));
        }
        if amount < all_owed {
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
        let Breakdown { lines, shipping, taxes } = self.share_of(refund, amount);
        self.record(PaymentRefunded(Payout {
            payout: self.state.payouts + 1,
            refund_id,
            amount,
            reference: reference.into(),
            settled: !refund.by_gateway,
            invoiced: refund.cause.is_invoiced(),
            lines,
            shipping,
            taxes,
        }));
    }

    /// What a payout credits: its refund's lines if it pays exactly those, and otherwise a share.
    fn share_of(&self, refund: &Refund, amount: Amount) -> Breakdown {
        let Breakdown { lines, taxes, .. } = &refund.breakdown;
        let itemised: Amount = lines.iter().map(|line| line.amount).sum();
        let pays_the_lines = amount == refund.amount && amount >= itemised;
        let share = |of| Breakdown { taxes: credit::by_amount(of, amount), ..Breakdown::default() };
        match (taxes.is_empty() && refund.cause.is_invoiced(), pays_the_lines) {
            (false, true) => refund.breakdown.clone(),
            (false, false) => share(taxes),
            // Release 0.1.0 decided this refund without its tax, so that is decided now.
            (true, _) if lines.is_empty() || itemised > refund.amount => share(&self.uncredited()),
            (true, true) => credit::itemised(self.terms, self.uncredited(), amount, lines.clone()),
            (true, false) => {
                let whole = Taxed::new(refund.amount, lines.iter().map(|line| line.tax).sum());
                let taxes = credit::late_instalment(&self.uncredited(), whole, refund.owed, amount);
                Breakdown { taxes, ..Breakdown::default() }
            }
        }
    }
}
