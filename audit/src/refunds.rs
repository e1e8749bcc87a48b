//! One order's refunds: what each credits, which tender it is owed to, and what became of that.

use std::collections::BTreeMap;
use std::fmt::Display;

use crate::facts::{self, AtRate, Cause, Credit, Line, Occasion, RefundFact, Sum, Valued};
use crate::order::Order;
use crate::report::{Findings, Rule};

#[derive(Default)]
pub struct Refunds {
    /// All the money that refunds were given, and the part of it that the gateway was asked for.
    pub given_back: Sum,
    by_gateway: Sum,
    /// What they took off the invoice, and the part of that which lowered a debt.
    pub credited: Sum,
    pub offset: Sum,
    /// What they gave back because it was beyond the order's worth.
    pub excess: Sum,
    /// What was refunded before its import, and has not yet been set against units that will not leave.
    unclaimed: Sum,
    pub refunded_unshipped: bool,
    refunded_shipping: bool,
    refunded_units: BTreeMap<usize, Sum>,
    by_id: BTreeMap<u64, Refund>,
    /// The payouts that await a credit note.
    pub uncredited: BTreeMap<u64, Credit>,
}

struct Refund {
    is_invoiced: bool,
    /// Until the debt is credited with it.
    offset: Sum,
    parts: Vec<Part>,
}

#[derive(Default)]
pub struct Part {
    pub owed: Sum,
    pub waived: Sum,
    paid: Sum,
    /// What has had its credit note, and is unpaid again.
    documented: Sum,
    pub is_with_gateway: bool,
    pub already_returned: bool,
}

impl Refunds {
    /// Returns what is left of this worth once the refund from before the import is set against it.
    pub fn claim(&mut self, worth: Sum) -> Sum {
        let claimed = worth.min(self.unclaimed).max(0);
        self.unclaimed -= claimed;
        worth - claimed
    }

    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        self.by_id.values().flat_map(|refund| &refund.parts)
    }

    /// Changes a part, none of whose sums may then be below zero.
    fn change(
        &mut self,
        (id, part): (u64, usize),
        what: &str,
        found: &mut Findings<'_>,
        change: impl FnOnce(&mut Part),
    ) {
        let part = self.by_id.get_mut(&id).and_then(|refund| refund.parts.get_mut(part));
        let holds = part.is_some_and(|part| {
            change(part);
            part.owed.min(part.waived).min(part.paid) >= 0
        });
        found.require(holds, Rule::Money, format_args!("refund {id} {what}"));
    }
}

impl Cause {
    fn is_invoiced(self) -> bool {
        matches!(self, Self::NotShipped | Self::Requested)
    }
}

impl Order {
    pub fn refund(&mut self, fact: RefundFact, found: &mut Findings<'_>) {
        use RefundFact::*;
        let refunds = &mut self.refunds;
        match fact {
            RefundRequested {
                refund_id,
                cause,
                method,
                mut parts,
                offset,
                reason,
                return_id,
                mut credit,
            } => {
                if parts.is_empty() {
                    let usual = if self.terms.is_card() { "card" } else { "external" };
                    let method = method.unwrap_or(usual.into());
                    parts.push(facts::Part { method, amount: credit.amount });
                }
                let is_asked =
                    return_id.is_none_or(|id| self.shipment.unrefunded_returns.remove(&id));
                found.require(is_asked, Rule::Money, "a return was refunded twice, or unasked");
                // A refund that was made at the gateway is money, whatever the buyer has yet to pay.
                if offset > 0 || reason.as_deref() != Some("refunded at the gateway") {
                    self.check_offset(refund_id, credit.amount.into(), offset.into(), found);
                }
                self.owe(refund_id, cause, &parts, (credit.amount.into(), offset.into()), found);
                credit.amount = credit.amount.saturating_add(offset);
                self.credit(refund_id, cause, &credit, found);
            }
            PaymentRefunded { payout, refund_id, part, credit } => {
                let (amount, mut is_new) = (Sum::from(credit.amount), true);
                refunds.change((refund_id, part), "paid out more than was owed", found, |part| {
                    (part.owed, part.paid) = (part.owed - amount, part.paid + amount);
                    (is_new, part.is_with_gateway) = (part.documented < amount, false);
                    part.documented -= if is_new { 0 } else { amount };
                });
                self.unmailed.insert(Occasion::Refunded { payout });
                if is_new && refunds.by_id.get(&refund_id).is_some_and(|it| it.is_invoiced) {
                    self.tax.payout(refund_id, &credit, found);
                    refunds.uncredited.insert(payout, credit);
                }
            }
            DebtCredited { payout, refund_id, credit } => {
                let offset =
                    refunds.by_id.get_mut(&refund_id).map(|it| std::mem::take(&mut it.offset));
                let message =
                    format_args!("its debt was not credited with refund {refund_id}'s offset");
                found.require(offset == Some(credit.amount.into()), Rule::Money, message);
                self.tax.payout(refund_id, &credit, found);
                refunds.uncredited.insert(payout, credit);
            }
            RefundFailed { refund_id, part, already_returned } => {
                refunds.change((refund_id, part), "failed without being owed", found, |part| {
                    (part.is_with_gateway, part.already_returned) = (false, already_returned);
                })
            }
            RefundReversed { refund_id, part, amount } => {
                let amount = Sum::from(amount);
                refunds.change((refund_id, part), "reversed more than it had paid", found, |part| {
                    (part.owed, part.paid) = (part.owed + amount, part.paid - amount);
                    part.documented += amount;
                })
            }
            RefundWaived { refund_id, part, amount } => {
                let amount = Sum::from(amount);
                refunds.change((refund_id, part), "waived more than was owed", found, |part| {
                    (part.owed, part.waived) = (part.owed - amount, part.waived + amount);
                })
            }
            RefundReinstated { refund_id, part, amount } => {
                let amount = Sum::from(amount);
                refunds.change((refund_id, part), "reinstated more than it waived", found, |part| {
                    (part.owed, part.waived) = (part.owed + amount, part.waived - amount);
                })
            }
        }
    }

    /// What an import credits counts as the order's first refund, which is paid out already.
    pub fn refund_before_import(
        &mut self,
        refunded: Sum,
        written_off: Sum,
        taxes: Vec<AtRate>,
        found: &mut Findings<'_>,
    ) {
        let (refunds, credited) = (&mut self.refunds, refunded + written_off);
        (refunds.given_back, refunds.offset, refunds.credited) = (refunded, written_off, credited);
        refunds.unclaimed = refunded;
        if credited > 0 {
            refunds.by_id.insert(1, Refund { is_invoiced: true, offset: 0, parts: Vec::new() });
        }
        let amount = credited.try_into().unwrap_or(i64::MAX);
        let credit = Credit { amount, lines: Vec::new(), shipping: None, taxes };
        self.tax.credit(&self.terms, &"what its import credits", &credit, &[], found);
    }

    fn check_offset(&self, id: u64, amount: Sum, offset: Sum, found: &mut Findings<'_>) {
        let is_invoiced = self.money.has_debt || self.money.succeeded;
        let debt = if is_invoiced { self.missing().max(0) } else { 0 };
        let message = format_args!("refund {id} takes {offset} off a debt of {debt}");
        found.require(offset == debt.min(amount + offset), Rule::Money, message);
    }

    fn owe(
        &mut self,
        id: u64,
        cause: Cause,
        parts: &[facts::Part],
        (amount, offset): (Sum, Sum),
        found: &mut Findings<'_>,
    ) {
        if matches!(cause, Cause::Surplus | Cause::Removed) {
            let excess = -self.missing();
            let message = format_args!("refund {id} gives back {amount}, of an excess of {excess}");
            found.require(amount <= excess, Rule::Money, message);
            self.refunds.excess += amount;
        }

        let refunds = &mut self.refunds;
        let part = |part: &facts::Part| Part {
            owed: part.amount.into(),
            is_with_gateway: part.method == "card" && part.amount > 0,
            ..Part::default()
        };
        let parts = Vec::from_iter(parts.iter().map(part));
        let adds_up = parts.iter().map(|part| part.owed).sum::<Sum>() == amount;
        found.require(adds_up, Rule::Money, format_args!("the parts of refund {id} do not add up"));
        refunds.by_gateway +=
            parts.iter().filter(|it| it.is_with_gateway).map(|it| it.owed).sum::<Sum>();
        let message = "the gateway was asked to refund more than it had taken";
        found.require(refunds.by_gateway <= self.card.charged, Rule::Money, message);

        (refunds.given_back, refunds.offset) =
            (refunds.given_back + amount, refunds.offset + offset);
        let (given_back, received) = (refunds.given_back, self.money.received);
        let message = format_args!("{given_back} is refunded or owed, and {received} was paid");
        found.require(given_back <= received, Rule::Money, message);
        let earlier =
            refunds.by_id.insert(id, Refund { is_invoiced: cause.is_invoiced(), offset, parts });
        found.require(earlier.is_none(), Rule::Money, format_args!("two refunds have the id {id}"));
    }

    /// Checks what a refund credits, which is its money and its offset together.
    fn credit(&mut self, id: u64, cause: Cause, refund: &Credit, found: &mut Findings<'_>) {
        let (amount, fee) = (Sum::from(refund.amount), self.unused_shipping());
        let what = format_args!("refund {id}");
        let (worth, own_taxes) = self.value(&what, refund, found);
        if cause == Cause::NotShipped {
            let message = "what did not leave was refunded twice";
            found.once(&mut self.refunds.refunded_unshipped, Rule::Money, message);
            let due = (self.refunds.claim(worth) + fee).min(self.worth() - self.refunds.credited);
            let message = format_args!("{amount} was refunded for what did not leave, not {due}");
            found.require(amount == due, Rule::Money, message);
            let is_outstanding = |it: &Valued| self.outstanding(it.line) >= it.quantity.into();
            let message = format_args!("{what} is for units that have left, or were removed");
            found.require(refund.lines.iter().all(is_outstanding), Rule::Money, message);
        }
        if cause.is_invoiced() {
            self.tax.refund(id, refund);
            self.tax.credit(&self.terms, &what, refund, &own_taxes, found);
            self.refunds.credited += amount;
        }
    }

    /// The fee that goes back if nothing more is sent.
    pub fn unused_shipping(&self) -> Sum {
        let is_unused = self.shipment.parcels == 0 && !self.refunds.refunded_shipping;
        if is_unused { self.terms.shipping() } else { 0 }
    }

    /// Checks that each unit, and the fee, goes back once and at its worth. Returns the worth of the
    /// lines, and the tax that each bore.
    pub fn value(
        &mut self,
        what: &dyn Display,
        credit: &Credit,
        found: &mut Findings<'_>,
    ) -> (Sum, Vec<Sum>) {
        let (refunds, mut worth, mut own_taxes) = (&mut self.refunds, 0, Vec::new());
        for &Valued { line: number, quantity, amount, .. } in &credit.lines {
            let units = refunds.refunded_units.entry(number).or_default();
            let before = std::mem::replace(units, *units + Sum::from(quantity));
            let line = self.terms.line(number).filter(|line| *units <= line.quantity.into());
            let step = |line: &Line, whole| line.share(whole, *units) - line.share(whole, before);
            let due = line.map(|line| step(line, line.total()));
            own_taxes.push(line.map_or(0, |line| step(line, line.tax.into())));
            let message = format_args!("{what} gives line {number} more or less than its worth");
            found.require(due == Some(amount.into()), Rule::Money, message);
            worth += Sum::from(amount);
        }
        if let Some(fee) = &credit.shipping {
            found.once(&mut refunds.refunded_shipping, Rule::Money, "shipping was refunded twice");
            let message = format_args!("{what} gives more for shipping than it cost");
            found.require(self.terms.shipping() >= fee.amount.into(), Rule::Money, message);
        }
        (worth, own_taxes)
    }
}
