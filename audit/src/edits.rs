//! Follows one order's edits through the services, and checks that each happens whole or not at all.

use std::collections::{BTreeMap, VecDeque};

use crate::facts::{
    Adjustment, Amendment, Credit, Edit, Line, Occasion, ReservationFact, Sum, Terms, Units,
};
use crate::order::Order;
use crate::report::{Findings, Rule};
use crate::tax::ByRate;

#[derive(Default)]
pub struct Edits {
    requested: u64,
    pub open: Option<Open>,
    /// How many lines the order has, and its total, by the edits that have been applied.
    pub lines: usize,
    total: Sum,
    amendments: u64,
    /// Those that the payment has yet to be adjusted for, oldest first.
    pub unadjusted: VecDeque<Amendment>,
    /// What adjustments have added, and taken off.
    pub added: Sum,
    pub credited: Sum,
    /// What they changed before the order was invoiced.
    pub before_invoice: Sum,
    /// What each edit added, while that awaits its further invoice.
    pub uninvoiced: BTreeMap<u64, ByRate>,
    /// Whether an adjustment left money due, and the payment has not said that it has come.
    pub has_balance: bool,
}

pub struct Open {
    edit: u64,
    remove: Vec<Units>,
    pub step: Step,
}

/// The last step that an edit has taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Requested,
    Reserved,
    Amended,
    Adjusted,
    RefusedByShipping,
    /// Inventory holds nothing for it.
    Refused,
}

impl Edits {
    pub fn of(terms: &Terms) -> Self {
        Self { lines: terms.lines.len(), total: terms.total.into(), ..Self::default() }
    }

    pub fn follow_inventory(&mut self, fact: &ReservationFact, found: &mut Findings<'_>) {
        use Step::*;
        match *fact {
            ReservationFact::EditStockReserved { edit, .. } => {
                self.advance(edit, &[Requested], Reserved, found)
            }
            ReservationFact::EditStockRejected { edit } => {
                self.advance(edit, &[Requested], Refused, found)
            }
            ReservationFact::EditStockReleased { edit, .. } => {
                self.advance(edit, &[Requested, RefusedByShipping], Refused, found)
            }
            _ => {}
        }
    }

    pub fn refuse_in_shipping(&mut self, edit: u64, found: &mut Findings<'_>) {
        self.advance(edit, &[Step::Reserved], Step::RefusedByShipping, found);
    }

    fn advance(&mut self, edit: u64, from: &[Step], to: Step, found: &mut Findings<'_>) {
        match self.open.as_mut().filter(|open| open.edit == edit && from.contains(&open.step)) {
            Some(open) => open.step = to,
            None => found.fault(Rule::History, format_args!("edit {edit} took a step out of turn")),
        }
    }
}

impl Order {
    pub fn request_edit(&mut self, request: Edit, found: &mut Findings<'_>) {
        let Edit { edit, remove, add, first_line } = request;
        found.next(&mut self.edits.requested, edit, Rule::History, "edit");
        let may_change = (self.confirmed || self.paid) && !self.shipment.is_being_picked;
        found.require(may_change, Rule::History, "it was edited unpaid, or during picking");
        let earlier = self.edits.open.replace(Open { edit, remove, step: Step::Requested });
        let is_next = earlier.is_none() && first_line == self.terms.lines.len() + 1;
        found.require(is_next, Rule::History, format_args!("edit {edit} overlaps an earlier one"));
        self.terms.lines.extend(add);
    }

    /// With the new total, if it was applied.
    pub fn end_edit(&mut self, edit: u64, total: Option<i64>, found: &mut Findings<'_>) {
        let last = if total.is_some() { Step::Adjusted } else { Step::Refused };
        self.edits.advance(edit, &[last], last, found);
        self.edits.open = None;
        self.terms.lines.truncate(self.edits.lines);
        if let Some(total) = total {
            let message =
                format_args!("edit {edit} gives a total of {total}, not {}", self.edits.total);
            found.require(self.edits.total == total.into(), Rule::Money, message);
            self.unmailed.insert(Occasion::Edited { edit });
        }
    }

    pub fn amend(&mut self, amendment: Amendment, found: &mut Findings<'_>) {
        let Amendment { amendment: number, edit, ref removed, ref added } = amendment;
        found.next(&mut self.edits.amendments, number, Rule::History, "amendment");
        let is_open =
            self.shipment.requested && !self.shipment.stopped && !self.is_fully_dispatched();
        let fits = removed.iter().all(|it| Sum::from(it.quantity) <= self.outstanding(it.line));
        let message = format_args!("amendment {number} removes what is not outstanding");
        found.require(is_open && fits, Rule::Dispatch, message);
        for units in removed {
            *self.shipment.removed.entry(units.line).or_default() += Sum::from(units.quantity);
        }
        self.stock.remove(removed, &self.terms);
        match edit {
            Some(edit) => {
                self.edits.advance(edit, &[Step::Reserved], Step::Amended, found);
                let asked = (1..).zip(&self.terms.lines).skip(self.edits.lines);
                let asked = asked.map(|(line, it)| (line, it.quantity));
                let is_whole = asked.eq(added.iter().map(|it| (it.line, it.quantity)))
                    && self.edits.open.as_ref().is_some_and(|open| open.remove == *removed);
                found.require(
                    is_whole,
                    Rule::History,
                    format_args!("edit {edit} was applied in part"),
                );
                self.edits.lines = self.terms.lines.len();
            }
            None => drop(self.unmailed.insert(Occasion::Unavailable { amendment: number })),
        }
        self.edits.unadjusted.push_back(amendment);
    }

    pub fn adjust(&mut self, adjustment: Adjustment, found: &mut Findings<'_>) {
        let Adjustment { amendment: number, credited, payout, due, .. } = adjustment;
        let Some(amendment) = self.edits.unadjusted.pop_front_if(|next| next.amendment == number)
        else {
            return found.fault(
                Rule::Money,
                format_args!("amendment {number} was counted twice, or never made"),
            );
        };
        let what = format_args!("amendment {number}");
        let added =
            self.tax.add_lines(&self.terms, amendment.added.iter().map(|it| it.line), found);
        let names_them = adjustment.lines.iter().map(|it| (it.line, it.quantity));
        let is_same = names_them.eq(amendment.removed.iter().map(|it| (it.line, it.quantity)))
            && added.gross() == adjustment.added.into()
            && ByRate::of(&adjustment.added_taxes) == added;
        found.require(
            is_same,
            Rule::Money,
            format_args!("the money for {what} is for other units"),
        );

        let Adjustment { lines, shipping, credited_taxes: taxes, .. } = adjustment;
        let credit = Credit { amount: credited, lines, shipping, taxes };
        let ends_it = self.edits.unadjusted.is_empty() && self.is_all_removed();
        let fee = if ends_it { self.unused_shipping() } else { 0 };
        let (worth, own_taxes) = self.value(&what, &credit, found);
        self.edits.added += added.gross();
        let right = (self.refunds.claim(worth) + fee).min(self.worth() - self.refunds.credited);
        let message = format_args!("{credited} came off for {what}, not {right}");
        found.require(right == credited.into(), Rule::Money, message);
        self.edits.credited += Sum::from(credited);

        let is_invoiced = self.money.succeeded || self.money.has_debt;
        let message = format_args!("{what} calls for a credit note wrongly, or for none");
        found.require(payout.is_some() == (is_invoiced && credited > 0), Rule::Invoices, message);
        if let Some(edit) = amendment.edit {
            self.edits.advance(edit, &[Step::Amended], Step::Adjusted, found);
            self.edits.total += added.gross() - worth;
        }
        if is_invoiced {
            self.tax.credit(&self.terms, &what, &credit, &own_taxes, found);
            self.edits
                .uninvoiced
                .extend(amendment.edit.filter(|_| added.gross() > 0).zip(Some(added)));
            self.refunds.uncredited.extend(payout.zip(Some(credit)));
        } else {
            self.edits.before_invoice += added.gross() - Sum::from(credited);
            self.tax.change_first_invoice(&self.terms, &added, &credit, &own_taxes, found);
        }
        let message = format_args!("{what} leaves {due} due, not {}", self.due());
        found.require(self.due() == due.into(), Rule::Money, message);
        self.edits.has_balance = due > 0;
    }

    /// The least that the amendments which the payment has not seen yet will add to what is due.
    pub fn unadjusted_cost(&self) -> Sum {
        let worth = |units: &[Units]| -> Sum {
            let of = |it: &Units, line: &Line| line.share(line.total(), it.quantity.into());
            units.iter().filter_map(|it| Some(of(it, self.terms.line(it.line)?))).sum()
        };
        self.edits.unadjusted.iter().map(|it| (worth(&it.added) - worth(&it.removed)).max(0)).sum()
    }

    /// Whether an amendment took the last units that were outstanding, and so ended the shipment.
    fn is_all_removed(&self) -> bool {
        self.shipment.stopped && self.is_fully_dispatched()
    }
}
