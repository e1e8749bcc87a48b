//! One order's tax: on its lines, in its refunds, and on its documents, rate by rate.

use std::collections::BTreeMap;
use std::fmt::Display;

use crate::facts::{AtRate, Credit, Sum, Terms, Valued};
use crate::report::{Findings, Rule};
use crate::rounding::{is_share, is_spread, is_tax_at};

/// Net and tax, by rate. No entry is zero.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct ByRate(BTreeMap<Option<String>, (Sum, Sum)>);

#[derive(Default)]
pub struct Tax {
    /// All that is invoiced or is about to be, and the part of it that is on the first invoice.
    invoiced: ByRate,
    first_invoice: ByRate,
    /// The invoices less the refunds that have been decided, and less the credit notes.
    unrefunded: ByRate,
    uncredited: ByRate,
    /// What each refund has yet to pay out.
    unpaid: BTreeMap<u64, ByRate>,
    /// Whether release 0.1.0 decided a refund, which then has no tax to add up.
    is_exempt: bool,
    /// Whether the order has rates, or an invoice with totals by rate, as none of that release has.
    is_recent: bool,
}

impl Tax {
    pub fn of(terms: &Terms, found: &mut Findings<'_>) -> Self {
        let mut invoiced = of_lines(terms, 1..=terms.lines.len(), found);
        let (fee, rate, tax) =
            (terms.shipping_fee.into(), &terms.shipping_tax_rate, terms.shipping_tax.into());
        let follows = terms.shipping_tax_sent || follows_rate(terms, rate, fee, tax);
        let message = format_args!("the tax on shipping is {tax}, which its rate does not give");
        found.require(follows, Rule::Tax, message);
        invoiced.add(rate, terms.shipping() - tax, tax);

        let shares = terms.lines.iter().map(|line| (line.price(), Sum::from(line.order_discount)));
        let shares: Vec<_> = shares.map(|(price, share)| ((price + share).max(0), share)).collect();
        let message = "its discount is not spread over its lines by their value";
        found.require(is_spread(terms.discount.into(), &shares), Rule::Tax, message);
        let (first_invoice, unrefunded, uncredited) =
            (invoiced.clone(), invoiced.clone(), invoiced.clone());
        let is_recent = invoiced.0.keys().any(Option::is_some);
        Self { invoiced, first_invoice, unrefunded, uncredited, is_recent, ..Self::default() }
    }

    /// Returns what these lines, which an edit adds, come to.
    pub fn add_lines(
        &mut self,
        terms: &Terms,
        lines: impl Iterator<Item = usize>,
        found: &mut Findings<'_>,
    ) -> ByRate {
        let added = of_lines(terms, lines, found);
        self.invoiced.add_all(&added);
        self.unrefunded.add_all(&added);
        added
    }

    /// Before the first invoice, removed units are left off it with exactly the tax that they bore.
    pub fn change_first_invoice(
        &mut self,
        terms: &Terms,
        added: &ByRate,
        credit: &Credit,
        own_taxes: &[Sum],
        found: &mut Findings<'_>,
    ) {
        let mut removed = ByRate::default();
        for (_, rate, worth, tax) in items(terms, credit, own_taxes) {
            removed.add(&rate, worth - tax, tax);
        }
        let message = "removed units took another tax than their own off the order";
        found.require(removed == ByRate::of(&credit.taxes), Rule::Tax, message);
        self.invoiced.subtract(&removed);
        self.unrefunded.subtract(&removed);
        self.first_invoice.add_all(added);
        self.first_invoice.subtract(&removed);
        self.uncredited = self.first_invoice.clone();
    }

    /// `added` is present for a further invoice.
    pub fn invoice(&mut self, taxes: &[AtRate], added: Option<&ByRate>, found: &mut Findings<'_>) {
        self.is_recent |= added.is_none();
        added.into_iter().for_each(|added| self.uncredited.add_all(added));
        let message = "its invoice's totals by rate are not those of its lines";
        found.require(
            ByRate::of(taxes) == *added.unwrap_or(&self.first_invoice),
            Rule::Tax,
            message,
        );
    }

    pub fn refund(&mut self, id: u64, refund: &Credit) {
        self.is_exempt |= refund.amount > 0 && refund.taxes.is_empty() && !self.is_recent;
        if !refund.taxes.is_empty() {
            self.unpaid.insert(id, ByRate::of(&refund.taxes));
        }
    }

    /// Takes a refund or a removal off the invoices. `own_taxes` has the tax that each of its lines bore.
    pub fn credit(
        &mut self,
        terms: &Terms,
        what: &dyn Display,
        refund: &Credit,
        own_taxes: &[Sum],
        found: &mut Findings<'_>,
    ) {
        if self.is_exempt {
            return;
        }
        let (amount, taxes) = (refund.amount.into(), ByRate::of(&refund.taxes));
        let before = self.unrefunded.clone();
        self.unrefunded.subtract(&taxes);
        let message = format_args!("{what} credits a rate with more than it has left");
        found.require(self.unrefunded.is_part_of(&self.invoiced), Rule::Tax, message);
        let (itemised, _) = sums(refund);
        if itemised == 0 || itemised > amount {
            let message = format_args!("{what} is not spread over the rates that were left");
            return found.require(taxes.is_share_of(&before, amount), Rule::Tax, message);
        }

        let mut at_other_rates = taxes;
        for (item, rate, worth, own_tax) in items(terms, refund, own_taxes) {
            let moved = item.at_other_rates.as_ref().map_or((0, 0), |it| (it.amount, it.tax));
            let amount = Sum::from(item.amount) - Sum::from(moved.0);
            let tax = Sum::from(item.tax) - Sum::from(moved.1);
            // The tax may differ from the item's own only so far as to use up its rate's net or tax.
            let (net_left, tax_left) = self.unrefunded.at(&rate);
            let is_own = is_share(own_tax.min(worth), item.amount.into(), worth, item.tax.into());
            let message = format_args!("{what} gives back {tax} of tax on what bore {own_tax}");
            found.require(is_own || net_left == 0 || tax_left == 0, Rule::Tax, message);
            at_other_rates.add(&rate, tax - amount, -tax);
        }
        let fits = at_other_rates.0.values().all(|(net, tax)| *net >= 0 && *tax >= 0);
        let message = format_args!("the lines of {what} do not add up to its totals by rate");
        found.require(fits && adds_up(refund), Rule::Tax, message);
    }

    pub fn payout(&mut self, id: u64, payout: &Credit, found: &mut Findings<'_>) {
        let taxes = ByRate::of(&payout.taxes);
        if let Some(unpaid) = self.unpaid.get_mut(&id) {
            let message =
                format_args!("a payout does not take its share of the tax of refund {id}");
            found.require(taxes.is_share_of(unpaid, payout.amount.into()), Rule::Tax, message);
            unpaid.subtract(&taxes);
        }
    }

    pub fn credit_note(&mut self, note: &Credit, payout: &Credit, found: &mut Findings<'_>) {
        let taxes = ByRate::of(&note.taxes);
        let message = "a credit note's tax is not its payout's";
        found.require(taxes == ByRate::of(&payout.taxes), Rule::Tax, message);
        let message = "a credit note's lines do not add up to its totals";
        found.require(note.taxes.is_empty() || adds_up(note), Rule::Tax, message);
        self.uncredited.subtract(&taxes);
        let is_all_back = self.uncredited.gross() == 0;
        let holds = self.uncredited.is_part_of(&self.invoiced)
            && (!is_all_back || self.uncredited.0.is_empty());
        let message = "its credit notes give back more at some rate than was invoiced";
        found.require(self.is_exempt || holds, Rule::Tax, message);
    }
}

fn of_lines(
    terms: &Terms,
    numbers: impl Iterator<Item = usize>,
    found: &mut Findings<'_>,
) -> ByRate {
    let mut sums = ByRate::default();
    for (number, line) in numbers.filter_map(|number| Some((number, terms.line(number)?))) {
        let tax = Sum::from(line.tax);
        let follows = line.tax_sent || follows_rate(terms, &line.tax_rate, line.price(), tax);
        let message =
            format_args!("the tax on line {number} is {tax}, which its rate does not give");
        found.require(follows, Rule::Tax, message);
        sums.add(&line.tax_rate, line.total() - tax, tax);
    }
    sums
}

fn follows_rate(terms: &Terms, rate: &Option<String>, price: Sum, tax: Sum) -> bool {
    rate.as_ref().is_none_or(|rate| is_tax_at(rate, price, terms.prices_include_tax, tax))
}

/// The lines and the shipping, each with its rate, its worth and the tax that it bore.
fn items<'a>(
    terms: &'a Terms,
    credit: &'a Credit,
    own_taxes: &'a [Sum],
) -> impl Iterator<Item = (&'a Valued, Option<String>, Sum, Sum)> {
    let rate_of = |units: &Valued| terms.line(units.line).and_then(|l| l.tax_rate.clone());
    let lines = credit
        .lines
        .iter()
        .zip(own_taxes)
        .map(move |(l, own)| (l, rate_of(l), l.amount.into(), *own));
    let shipping = (credit.shipping.iter())
        .map(|s| (s, terms.shipping_tax_rate.clone(), terms.shipping(), terms.shipping_tax.into()));
    lines.chain(shipping)
}

/// The amount and the tax of the lines and the shipping.
fn sums(credit: &Credit) -> (Sum, Sum) {
    let items = credit.lines.iter().chain(&credit.shipping);
    items.fold((0, 0), |(a, t), item| (a + Sum::from(item.amount), t + Sum::from(item.tax)))
}

fn adds_up(credit: &Credit) -> bool {
    let (taxes, amount) = (ByRate::of(&credit.taxes), Sum::from(credit.amount));
    let tax = taxes.0.values().map(|(_, tax)| tax).sum();
    let is_itemised = !credit.lines.is_empty() || credit.shipping.is_some();
    taxes.gross() == amount && (!is_itemised || sums(credit) == (amount, tax))
}

impl ByRate {
    pub fn of(taxes: &[AtRate]) -> Self {
        let mut all = Self::default();
        taxes.iter().for_each(|at| all.add(&at.rate, at.net.into(), at.tax.into()));
        all
    }

    fn at(&self, rate: &Option<String>) -> (Sum, Sum) {
        self.0.get(rate).copied().unwrap_or_default()
    }

    fn add(&mut self, rate: &Option<String>, net: Sum, tax: Sum) {
        let (old_net, old_tax) = self.0.remove(rate).unwrap_or_default();
        let sum = (old_net.saturating_add(net), old_tax.saturating_add(tax));
        self.0.extend((sum != (0, 0)).then(|| (rate.clone(), sum)));
    }

    fn add_all(&mut self, other: &Self) {
        other.0.iter().for_each(|(rate, &(net, tax))| self.add(rate, net, tax));
    }

    fn subtract(&mut self, other: &Self) {
        other.0.iter().for_each(|(rate, (net, tax))| self.add(rate, -net, -tax));
    }

    pub fn gross(&self) -> Sum {
        self.0.values().map(|(net, tax)| net.saturating_add(*tax)).fold(0, Sum::saturating_add)
    }

    /// Whether each net and tax lies between zero and the whole's. An order with no rates can have a
    /// negative net, if a discount takes some of a line's tax.
    fn is_part_of(&self, whole: &Self) -> bool {
        let within = |part: Sum, whole: Sum| (whole.min(0)..=whole.max(0)).contains(&part);
        self.0.iter().all(|(rate, &(net, tax))| {
            within(net, whole.at(rate).0) && within(tax, whole.at(rate).1)
        })
    }

    /// Whether this is `amount` spread over the rates of `whole`, each with its share of the tax.
    fn is_share_of(&self, whole: &Self, amount: Sum) -> bool {
        let (mut weighted, mut taxes_follow) = (Vec::new(), true);
        // Among equal remainders the lower rate wins, and as text "10" would come before "9".
        let mut rising = Vec::from_iter(&whole.0);
        rising.sort_by_key(|(rate, _)| rate.as_ref().map(|r| r.find('.').unwrap_or(r.len())));
        for (rate, &(whole_net, whole_tax)) in rising {
            let ((net, tax), gross) = (self.at(rate), whole_net.saturating_add(whole_tax));
            taxes_follow &= is_share(whole_tax, net + tax, gross, tax);
            weighted.push((gross, net + tax));
        }
        taxes_follow && self.gross() == amount && is_spread(amount, &weighted)
    }
}
