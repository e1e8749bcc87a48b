//! One order's receipts, debt, chargebacks, invoice and credit notes.

use std::collections::{BTreeMap, BTreeSet};

use crate::facts::{InvoiceFact, PaymentFact, Sum, Verdict};
use crate::order::Order;
use crate::report::{Findings, Rule};

#[derive(Default)]
pub struct Money {
    pub requested: bool,
    pub deferred: bool,
    pub succeeded: bool,
    pub failed: bool,
    pub abandoned: bool,
    pub is_past_deadline: bool,
    pub has_debt: bool,
    pub received: Sum,
    references: BTreeSet<String>,
    pub charged_back: Sum,
    /// What each chargeback still holds, by its reference.
    chargebacks: BTreeMap<String, Sum>,
    pub invoiced: bool,
    has_further_invoice: bool,
}

impl Money {
    pub fn has_ended(&self) -> bool {
        self.failed || self.abandoned
    }

    pub fn is_undecided(&self) -> bool {
        !self.succeeded && !self.has_ended()
    }
}

impl Order {
    /// Its total, with what has been added and less what has been removed.
    pub fn worth(&self) -> Sum {
        Sum::from(self.terms.total) + self.edits.added - self.edits.credited
    }

    /// What the buyer has yet to pay, whether or not a card holds it.
    pub fn missing(&self) -> Sum {
        self.worth() - self.refunds.offset - self.money.received + self.refunds.excess
    }

    /// The part of that which no hold stands for.
    pub fn due(&self) -> Sum {
        let held = if self.money.is_undecided() { self.card.held() } else { 0 };
        (self.missing() - held).max(0)
    }

    /// What has arrived, and no refund has been given.
    pub fn kept(&self) -> Sum {
        self.money.received - self.refunds.given_back
    }

    pub fn may_ship(&self) -> bool {
        let is_covered = self.terms.is_on_account() || self.due() + self.unadjusted_cost() == 0;
        (self.money.succeeded || self.money.deferred) && is_covered
    }

    pub fn payment(&mut self, fact: PaymentFact, found: &mut Findings<'_>) {
        use PaymentFact::*;
        let (missing, total) = (self.missing(), self.worth());
        let (money, cleared) = (&mut self.money, self.verdict == Some(Verdict::Cleared {}));
        match fact {
            PaymentRequested {} => {
                found.require(cleared, Rule::Money, "payment was requested before screening");
                found.once(&mut money.requested, Rule::Money, "payment was requested twice");
                if self.terms.is_card() {
                    self.card.begin(1, missing, found);
                }
            }
            PaymentReceived { amount, reference, tender, attempt } => {
                money.received += Sum::from(amount);
                match attempt.or((self.terms.is_card() && tender.is_none()).then_some(1)) {
                    Some(attempt) => self.charge(attempt, amount.into(), found),
                    None => {
                        // Only money that was taken before the order can lack a reference.
                        let is_new = match reference {
                            Some(reference) => money.references.insert(reference),
                            None => !money.requested && !money.deferred && missing >= amount.into(),
                        };
                        found.require(is_new, Rule::Money, "one receipt was counted twice");
                    }
                }
            }
            PaymentSucceeded {} => {
                let message = format_args!("it counts as paid with {} of {total}", money.received);
                found.require(missing <= 0, Rule::Money, message);
                found.require(cleared, Rule::Money, "its payment succeeded before screening");
                found.require(money.is_undecided(), Rule::Money, "its payment has two outcomes");
                money.succeeded = true;
            }
            PaymentFailed {} => {
                // A charge that was abandoned while in progress may still be declined.
                let open = !money.succeeded && !money.failed && !money.deferred;
                found.require(open, Rule::Money, "its payment has two outcomes");
                (money.failed, self.card.phase) = (true, None);
            }
            PaymentAbandoned {} => {
                found.require(money.is_undecided(), Rule::Money, "its payment has two outcomes");
                money.abandoned = true;
            }
            PaymentDeadlinePassed {} => money.is_past_deadline = true,
            PaymentDeferred {} => {
                let is_open = cleared && money.is_undecided() && !money.deferred;
                money.deferred = true;
                let message = "it was let ship unpaid, with no hold and no account";
                found.require(is_open && self.may_ship(), Rule::Dispatch, message);
            }
            DebtIncurred { amount } => {
                let has_cause = self.terms.is_on_account()
                    || self.shipment.has_any_left()
                    || self.card.charged > 0;
                let holds = has_cause && !money.has_debt && missing == amount.into();
                let message = format_args!("it has a debt of {amount} without cause");
                found.require(holds && money.deferred, Rule::Money, message);
                money.has_debt = true;
            }
            PaymentAdjusted(adjustment) => self.adjust(adjustment, found),
            BalanceCleared {} => {
                let is_clear = std::mem::take(&mut self.edits.has_balance) && self.due() == 0;
                found.require(is_clear, Rule::Money, "its balance was cleared without cause");
            }
            PaymentChargedBack { amount, reference } => {
                let is_new = money.chargebacks.insert(reference, amount.into()).is_none();
                found.require(is_new, Rule::Money, "one chargeback was counted twice");
                money.charged_back += Sum::from(amount);
                let message = "more was charged back than was paid";
                found.require(money.charged_back <= money.received, Rule::Money, message);
            }
            ChargebackReversed { amount, reference } => {
                let held = money.chargebacks.get_mut(&reference).map(std::mem::take);
                let message = "a reversal matches no chargeback";
                found.require(held == Some(amount.into()), Rule::Money, message);
                money.charged_back -= Sum::from(amount);
            }
        }
    }

    pub fn first_invoice(&self) -> Sum {
        Sum::from(self.terms.total) + self.edits.before_invoice
    }

    pub fn invoice(&mut self, fact: InvoiceFact, found: &mut Findings<'_>) {
        found.require(
            self.imported.is_none(),
            Rule::Invoices,
            "it was imported, and has a document",
        );
        let (first, money) = (self.first_invoice(), &mut self.money);
        match fact {
            InvoiceFact::InvoiceIssued { edit: Some(edit), amount, taxes, .. } => {
                match self.edits.uninvoiced.remove(&edit).filter(|it| it.gross() == amount.into()) {
                    Some(added) => self.tax.invoice(&taxes, Some(&added), found),
                    None => found.fault(Rule::Invoices, "a further invoice matches no edit"),
                }
                money.has_further_invoice = true;
            }
            InvoiceFact::InvoiceIssued { amount, issued_on, due_on, taxes, .. } => {
                found.once(&mut money.invoiced, Rule::Invoices, "it was invoiced twice");
                let paid = (money.succeeded || money.has_debt) && first == amount.into();
                let message = "its invoice has a due date and no debt, or a debt and no due date";
                found.require(due_on.is_some() == money.has_debt, Rule::Invoices, message);
                found.require(paid, Rule::Invoices, "its invoice is not for what was paid");
                // Release 0.1.0 stored neither a date nor totals by rate.
                if issued_on.is_some() {
                    self.tax.invoice(&taxes, None, found);
                }
            }
            InvoiceFact::CreditNoteIssued { payout, credit: note, .. } => {
                let payout = self.refunds.uncredited.remove(&payout);
                let is_invoiced = money.invoiced || money.has_further_invoice;
                match payout.filter(|payout| is_invoiced && payout.amount == note.amount) {
                    Some(payout) => self.tax.credit_note(&note, &payout, found),
                    None => found.fault(Rule::Invoices, "a credit note matches no invoiced refund"),
                }
            }
        }
    }
}
