//! Deciding about money that has gone back, and which refund it pays.

use std::collections::BTreeMap;

use super::bodies::Settlement;
use super::commands::{GatewayAnswer, Refusal};
use super::decision::Decision;
use super::refunds::Motive;
use super::state::{Part, PartId, Refund, Settled};
use crate::credit::{self, Breakdown};
use crate::events::payment::*;
use crate::prelude::*;
use crate::tax::Taxed;

const SETTLEMENTS: List =
    List { entries: "settlements", instead: "settle all that is owed at once" };

impl Decision<'_> {
    /// The gateway's answer to a part that it was asked to pay.
    pub fn refunded(&mut self, id: PartId, answer: &GatewayAnswer) {
        use GatewayAnswer::*;
        let open = self.state.part(id).filter(|part| part.by_gateway);
        let (Some(amount), (refund_id, part)) = (open.map(|part| part.owed), id) else { return };
        match answer {
            Done { reference } => self.pay_out(id, amount, reference, false),
            Refused { detail } | AlreadyReturned { detail } => {
                let already_returned = matches!(answer, AlreadyReturned { .. });
                let detail = detail.clone();
                self.record(RefundFailed { refund_id, detail, part, already_returned });
            }
            DoneFor { .. } | Challenged { .. } | Held { .. } => {}
        }
    }

    /// A refund that someone made at the gateway. It pays what that charge owes, and the rest is a
    /// refund by amount. Whatever fits neither is left for a later report of the same refund.
    pub fn refunded_unasked(&mut self, charge: &str, reference: &str, amount: Amount) {
        let Some(source) = self.state.source(Method::Card.into(), Some(charge)) else { return };
        let known = self.state.gateway_payouts.get(reference).cloned().unwrap_or_default();
        if known.is_reversed
            || (known.parts.is_empty() && self.match_settlement(source, reference, amount))
        {
            return;
        }
        let mut left = amount - sum(&known.parts);
        let debts = self.state.parts().filter(|(_, p)| p.source == Some(source) && !p.by_gateway);
        for (id, Part { owed, waived, .. }) in Vec::from_iter(debts.map(|(id, p)| (id, p.clone())))
        {
            let paid = left.min(owed + waived).max(0);
            self.waive(id, (owed - paid).min(0));
            self.pay_out(id, paid, reference, false);
            left -= paid;
        }
        let source = &self.state.sources[source];
        let rest = left.min(source.received - source.allotted).min(self.uncredited_amount());
        if rest > 0 && self.is_invoiced() {
            let parts = vec![source.part(Method::External, rest)];
            let taxes = credit::by_amount(&self.uncredited(), rest);
            let breakdown = Breakdown { taxes, ..Breakdown::default() };
            let motive =
                Motive::new(RefundCause::Requested, Some("refunded at the gateway".into()));
            let refund_id = self.owe(parts, 0, breakdown, motive);
            self.pay_out((refund_id, 0), rest, reference, false);
        }
    }

    /// Staff may refund at the gateway and then settle by hand, before it is heard of. So a settlement
    /// of that charge stands for the refund that it names, or else for the oldest such refund of the same
    /// amount. Each report has them all.
    fn match_settlement(&mut self, source: usize, reference: &str, amount: Amount) -> bool {
        let is_alike = |(name, settled): &(&String, &Settled)| {
            (settled.source, sum(&settled.parts)) == (Some(source), amount)
                && !self.state.is_reversed(name)
                && !self.matched.contains(*name)
        };
        let settlements = &self.state.settlements;
        let found =
            settlements.get_key_value(reference).or_else(|| settlements.iter().find(is_alike));
        found.map(|(name, _)| name.clone()).map(|name| self.matched.insert(name)).is_some()
    }

    /// One of the gateway's refunds has failed. If it had counted as paid, it is owed again.
    pub fn reverse(&mut self, reference: &str, detail: &str) {
        if self.state.is_reversed(reference) {
            return;
        }
        for ((refund_id, part), amount) in self.state.paid_as(reference) {
            let (reference, detail) = (reference.into(), detail.into());
            self.record(RefundReversed { refund_id, part, amount, reference, detail });
        }
    }

    /// Returns whether the reference had been counted already.
    pub fn settle(&mut self, settlement: &Settlement) -> Result<bool, Refusal> {
        let &Settlement { amount, ref reference, refund_id: named } = settlement;
        let first = self.state.paid_as(reference);
        if !first.is_empty() {
            let is_same_refund = |id| first.iter().all(|((paid, _), _)| *paid == id);
            let is_repeat = sum(&first) == amount && named.is_none_or(is_same_refund);
            return if is_repeat { Ok(true) } else { Err(Refusal::ReferenceReused(sum(&first))) };
        }
        if let Some(id) = named.filter(|id| self.state.refund(*id).is_none()) {
            return Err(Refusal::NoSuchRefund(id));
        }
        let outside = self.state.parts().filter(|(_, part)| !part.by_gateway);
        let mut debts: Vec<_> = outside.map(|(id, part)| (id, part.owed)).collect();
        let (all_owed, mut by_refund) = (sum(&debts), BTreeMap::<_, Amount>::new());
        debts.iter().for_each(|((id, _), owed)| *by_refund.entry(*id).or_default() += owed);
        let exact = by_refund.into_iter().find(|(_, owed)| *owed == amount).map(|(id, _)| id);
        if let Some(chosen) = named.or(exact) {
            debts.retain(|((id, _), _)| *id == chosen);
        }
        // Of a refund that is owed to several tenders, the one that is owed exactly this goes first.
        if debts.windows(2).all(|pair| pair[0].0.0 == pair[1].0.0) {
            debts.sort_by_key(|(_, owed)| *owed != amount);
        }
        if amount > sum(&debts) {
            return Err(Refusal::SettlementExceedsOwed(sum(&debts)));
        }
        if amount < all_owed {
            SETTLEMENTS.require_room(self.state.settlements.len(), 0)?;
        }
        let mut remaining = amount;
        for (id, owed) in debts {
            self.pay_out(id, remaining.min(owed), reference, true);
            remaining -= remaining.min(owed);
        }
        Ok(false)
    }

    pub fn credit_debt(&mut self, refund_id: u32) {
        let Some(refund) = self.state.refund(refund_id).filter(|it| it.offset > 0) else { return };
        let (payout, amount) = (self.state.payouts + 1, refund.offset);
        let Breakdown { lines, shipping, taxes } = self.share_of(refund, amount);
        self.record(DebtCredited { payout, refund_id, amount, lines, shipping, taxes });
    }

    /// Money that has had its credit note goes first, as a payout of its own that calls for none.
    fn pay_out(&mut self, id: PartId, amount: Amount, reference: &str, settled: bool) {
        let again = self.state.part(id).map_or(0, |part| part.documented.min(amount));
        for (amount, is_new) in [(again, false), (amount - again, true)] {
            let Some(refund) = self.state.refund(id.0).filter(|_| amount > 0) else { continue };
            let Breakdown { lines, shipping, taxes } =
                if is_new { self.share_of(refund, amount) } else { Breakdown::default() };
            self.record(PaymentRefunded(Payout {
                payout: self.state.payouts + 1,
                refund_id: id.0,
                amount,
                reference: reference.into(),
                settled,
                invoiced: is_new && refund.cause.is_invoiced() && self.known.past.is_none(),
                lines,
                shipping,
                taxes,
                part: id.1,
            }));
        }
    }

    /// What a payout credits: its refund's lines if it pays exactly those, and otherwise a share.
    fn share_of(&self, refund: &Refund, amount: Amount) -> Breakdown {
        let Breakdown { lines, taxes, .. } = &refund.breakdown;
        let itemised: Amount = lines.iter().map(|line| line.amount).sum();
        let pays_the_lines = amount == refund.amount + refund.offset && amount >= itemised;
        let share = |of| Breakdown { taxes: credit::by_amount(of, amount), ..Breakdown::default() };
        match (taxes.is_empty() && refund.cause.is_invoiced(), pays_the_lines) {
            (false, true) => refund.breakdown.clone(),
            (false, false) => share(taxes),
            // Release 0.1.0 decided this refund without its tax, so that is decided now.
            (true, _) if lines.is_empty() || itemised > refund.amount => share(&self.uncredited()),
            (true, true) => credit::itemised(self.terms, self.uncredited(), amount, lines.clone()),
            (true, false) => {
                let whole = Taxed::new(refund.amount, lines.iter().map(|line| line.tax).sum());
                let owed = refund.parts.iter().map(|part| part.owed + part.waived).sum();
                let taxes = credit::late_instalment(&self.uncredited(), whole, owed, amount);
                Breakdown { taxes, ..Breakdown::default() }
            }
        }
    }
}

fn sum(parts: &[(PartId, Amount)]) -> Amount {
    parts.iter().map(|(_, amount)| amount).sum()
}
