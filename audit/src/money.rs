//! One order's receipts, refunds, invoice and credit notes.

use std::collections::{BTreeMap, BTreeSet};

use crate::facts::{Cause, Credit, InvoiceFact, Line, PaymentFact, Sum, Valued, Verdict};
use crate::order::Order;
use crate::report::{Findings, Rule};

#[derive(Default)]
pub struct Money {
    pub requested: bool,
    pub succeeded: bool,
    pub failed: bool,
    pub abandoned: bool,
    pub received: Sum,
    references: BTreeSet<Option<String>>,
    /// All that is refunded or owed, and the part of it that was on the invoice.
    given_back: Sum,
    pub credited: Sum,
    pub refunded_unshipped: bool,
    refunded_shipping: bool,
    refunded_units: BTreeMap<usize, Sum>,
    pub refunds: BTreeMap<u64, Refund>,
    pub invoiced: bool,
    /// The payouts that await a credit note.
    pub uncredited: BTreeMap<u64, Credit>,
}

pub struct Refund {
    pub owed: Sum,
    pub refused: bool,
    invoiced: bool,
}

impl Money {
    pub fn has_ended(&self) -> bool {
        self.failed || self.abandoned
    }

    pub fn is_undecided(&self) -> bool {
        !self.succeeded && !self.has_ended()
    }

    pub fn kept(&self) -> Sum {
        self.received - self.given_back
    }
}

impl Order {
    pub fn payment(&mut self, fact: PaymentFact, found: &mut Findings<'_>) {
        use PaymentFact::*;
        let (money, total) = (&mut self.money, Sum::from(self.terms.total));
        let cleared = self.verdict == Some(Verdict::Cleared {});
        match fact {
            PaymentRequested {} => {
                found.require(cleared, Rule::Money, "payment was requested before screening");
                found.once(&mut money.requested, Rule::Money, "payment was requested twice");
            }
            PaymentReceived { amount, reference } => {
                if self.terms.is_card() {
                    found.require(money.received == 0, Rule::Money, "it was charged twice");
                    let message = format_args!("it was charged {amount}, and costs {total}");
                    found.require(total == amount.into(), Rule::Money, message);
                }
                let is_new = money.references.insert(reference);
                found.require(is_new, Rule::Money, "one receipt was counted twice");
                money.received += Sum::from(amount);
            }
            PaymentSucceeded {} => {
                let message = format_args!("it counts as paid with {} of {total}", money.received);
                found.require(money.received >= total, Rule::Money, message);
                found.require(cleared, Rule::Money, "its payment succeeded before screening");
                found.require(money.is_undecided(), Rule::Money, "its payment has two outcomes");
                money.succeeded = true;
            }
            PaymentFailed {} => {
                // A charge that was abandoned while in progress may still be declined.
                let open = !money.succeeded && !money.failed;
                found.require(open, Rule::Money, "its payment has two outcomes");
                money.failed = true;
            }
            PaymentAbandoned {} => {
                found.require(money.is_undecided(), Rule::Money, "its payment has two outcomes");
                money.abandoned = true;
            }
            RefundRequested { refund_id, cause, credit } => {
                self.refund(refund_id, cause, &credit, found)
            }
            PaymentRefunded { payout, refund_id, credit } => {
                let amount = credit.amount;
                let refund = money.refunds.get_mut(&refund_id);
                let Some(refund) = refund.filter(|refund| refund.owed >= amount.into()) else {
                    let message = format_args!("refund {refund_id} paid out more than was owed");
                    return found.fault(Rule::Money, message);
                };
                refund.owed -= Sum::from(amount);
                if refund.invoiced {
                    self.tax.payout(refund_id, &credit, found);
                    money.uncredited.insert(payout, credit);
                }
            }
            RefundFailed { refund_id } => {
                money.refunds.entry(refund_id).and_modify(|refund| refund.refused = true);
            }
        }
    }

    fn refund(&mut self, id: u64, cause: Cause, refund: &Credit, found: &mut Findings<'_>) {
        let amount = Sum::from(refund.amount);
        let (money, total) = (&mut self.money, Sum::from(self.terms.total));
        let (mut worth, mut own_taxes) = (0, Vec::new());
        for &Valued { line: number, quantity, amount, .. } in &refund.lines {
            let units = money.refunded_units.entry(number).or_default();
            let before = std::mem::replace(units, *units + Sum::from(quantity));
            let line = self.terms.line(number).filter(|line| *units <= line.quantity.into());
            let step = |line: &Line, whole| line.share(whole, *units) - line.share(whole, before);
            let due = line.map(|line| step(line, line.total()));
            own_taxes.push(line.map_or(0, |line| step(line, line.tax.into())));
            let message =
                format_args!("refund {id} gives line {number} more or less than its worth");
            found.require(due == Some(amount.into()), Rule::Money, message);
            worth += Sum::from(amount);
        }
        if cause == Cause::NotShipped {
            let message = "what did not leave was refunded twice";
            found.once(&mut money.refunded_unshipped, Rule::Money, message);
            let is_fee_due = self.shipment.parcels == 0 && !money.refunded_shipping;
            let fee = if is_fee_due { self.terms.shipping() } else { 0 };
            let due = (worth + fee).min(total - money.credited);
            let message = format_args!("{amount} was refunded for what did not leave, not {due}");
            found.require(amount == due, Rule::Money, message);
        }
        if let Some(fee) = &refund.shipping {
            found.once(&mut money.refunded_shipping, Rule::Money, "shipping was refunded twice");
            let message = format_args!("refund {id} gives more for shipping than it cost");
            found.require(self.terms.shipping() >= fee.amount.into(), Rule::Money, message);
        }
        let invoiced = matches!(cause, Cause::NotShipped | Cause::Requested);
        if invoiced {
            self.tax.refund(&self.terms, id, refund, &own_taxes, found);
        }
        money.credited += if invoiced { amount } else { 0 };
        money.given_back += amount;
        let Money { given_back, received, .. } = *money;
        let message = format_args!("{given_back} is refunded or owed, and {received} was paid");
        found.require(given_back <= received, Rule::Money, message);
        let is_new = money.refunds.insert(id, Refund { owed: amount, refused: false, invoiced });
        found.require(is_new.is_none(), Rule::Money, format_args!("two refunds have the id {id}"));
    }

    pub fn invoice(&mut self, fact: InvoiceFact, found: &mut Findings<'_>) {
        let money = &mut self.money;
        match fact {
            InvoiceFact::InvoiceIssued { amount, issued_on, taxes, .. } => {
                found.once(&mut money.invoiced, Rule::Invoices, "it was invoiced twice");
                let paid = money.succeeded && amount == self.terms.total;
                found.require(paid, Rule::Invoices, "its invoice is not for what was paid");
                // Release 0.1.0 stored neither a date nor totals by rate.
                if issued_on.is_some() {
                    self.tax.invoice(&taxes, found);
                }
            }
            InvoiceFact::CreditNoteIssued { payout, credit: note, .. } => {
                let payout = money.uncredited.remove(&payout);
                match payout.filter(|payout| money.invoiced && payout.amount == note.amount) {
                    Some(payout) => self.tax.credit_note(&note, &payout, found),
                    None => found.fault(Rule::Invoices, "a credit note matches no invoiced refund"),
                }
            }
        }
    }
}
