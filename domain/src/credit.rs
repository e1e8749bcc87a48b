//! What a refund gives back at each rate. It never credits more net, or more tax, than a rate has
//! left. So once all the money has gone back, nothing is left at any rate.

use crate::events::payment::{RefundedShipping, RefundedUnits};
use crate::money::{Amount, share, spread};
use crate::tally::Tally;
use crate::tax::{Rate, Taxed, Taxes};
use crate::terms::{Line, Terms, Units};

/// What some money that goes back is for.
#[derive(Clone, Default)]
pub(crate) struct Breakdown {
    pub lines: Vec<RefundedUnits>,
    pub shipping: Option<RefundedShipping>,
    pub taxes: Taxes,
}

/// What `units` of a line of `quantity` are worth, once `before` have been refunded or removed.
/// Taking k of a line's n units brings what is taken to ⌊total × k ÷ n⌋, and its tax likewise.
pub fn worth(whole: Taxed, quantity: i64, before: i64, units: i64) -> Taxed {
    let step = |whole| share(whole, before + units, quantity) - share(whole, before, quantity);
    Taxed::new(step(whole.amount), step(whole.tax))
}

pub(crate) fn value(ordered: &Line, before: i64, Units { line, quantity }: Units) -> RefundedUnits {
    let whole = Taxed::new(ordered.total(), ordered.tax);
    let Taxed { amount, tax } = worth(whole, ordered.quantity, before, quantity);
    RefundedUnits { line, quantity, amount, tax, at_other_rates: None }
}

/// An order's lines, each with its number, less the units that were removed before any refund.
pub fn remaining<'a>(
    lines: impl IntoIterator<Item = &'a Line>,
    removed: impl IntoIterator<Item = Units>,
) -> impl Iterator<Item = (u32, Line)> {
    let removed = Tally::from_iter(removed);
    let rest =
        (1..).zip(lines).map(move |(number, line)| (number, without(line, removed.of(number))));
    rest.filter(|(_, line)| line.quantity > 0)
}

fn without(ordered: &Line, units: i64) -> Line {
    let removed = value(ordered, 0, Units::new(0, units));
    let (quantity, tax) = (ordered.quantity - units, ordered.tax - removed.tax);
    let rest = Line { quantity, tax, ..ordered.clone() };
    // The discount takes up the rounding, so that the line's figures give its total.
    let discount = rest.discount + rest.total() - (ordered.total() - removed.amount);
    let order_discount = share(ordered.order_discount, quantity, ordered.quantity).min(discount);
    Line { discount, order_discount, ..rest }
}

/// Money that is for nothing in particular. It is spread over the rates by what each has `left`,
/// and each part takes its share of that rate's tax.
pub(crate) fn by_amount(left: &Taxes, amount: Amount) -> Taxes {
    let parts = spread(amount, &Vec::from_iter(left.iter().map(|total| total.gross())));
    let with_tax = left.iter().zip(parts).map(|(total, part)| {
        Taxed::new(part, share(total.tax, part, total.gross())).at(total.rate)
    });
    with_tax.collect()
}

/// Money for these lines, with whatever is beyond their worth being for shipping. Each is credited
/// at its own rate, as far as earlier refunds have left any. The rest goes [by amount](by_amount).
pub(crate) fn itemised(
    terms: &Terms,
    mut left: Taxes,
    amount: Amount,
    mut lines: Vec<RefundedUnits>,
) -> Breakdown {
    let for_shipping = amount - lines.iter().map(|line| line.amount).sum::<Amount>();
    if for_shipping < 0 {
        return Breakdown { lines, shipping: None, taxes: by_amount(&left, amount) };
    }
    let fee = terms.shipping();
    let mut shipping = (for_shipping > 0).then(|| RefundedShipping {
        amount: for_shipping,
        tax: share(fee.tax, for_shipping, fee.amount),
        at_other_rates: None,
    });
    let rate_of = |line| terms.find_line(line).and_then(|line| line.tax_rate);
    let of_lines =
        lines.iter_mut().map(|l| (rate_of(l.line), l.amount, &mut l.tax, &mut l.at_other_rates));
    let of_shipping = (shipping.iter_mut())
        .map(|s| (terms.shipping_tax_rate, s.amount, &mut s.tax, &mut s.at_other_rates));

    let (mut taxes, mut uncovered) = (Taxes::default(), Vec::new());
    for (rate, amount, tax, at_other_rates) in of_lines.chain(of_shipping) {
        let covered = at_own_rate(&left, rate, Taxed::new(amount, *tax));
        left -= covered.at(rate);
        taxes += covered.at(rate);
        *tax = covered.tax;
        if covered.amount < amount {
            uncovered.push((amount - covered.amount, tax, at_other_rates));
        }
    }
    let amounts = Vec::from_iter(uncovered.iter().map(|(amount, ..)| *amount));
    let elsewhere = by_amount(&left, amounts.iter().sum());
    for ((amount, tax, at_other_rates), more) in
        uncovered.into_iter().zip(spread(elsewhere.tax(), &amounts))
    {
        (*tax, *at_other_rates) = (*tax + more, Some(Taxed::new(amount, more)));
    }
    taxes += &elsewhere;
    Breakdown { lines, shipping, taxes }
}

/// As much of `worth` as the rate has left, with the tax nearest to its own that leaves neither the
/// rate's tax nor its net below zero.
fn at_own_rate(left: &Taxes, rate: Option<Rate>, worth: Taxed) -> Taxed {
    let left = left.at(rate);
    match worth.amount.min(left.gross()) {
        // No money moves, so no credit note will give any tax back.
        0 => Taxed::default(),
        amount => Taxed::new(amount, worth.tax.min(amount).max(amount - left.net).min(left.tax)),
    }
}

/// The rule for a payout that release 0.1.0 stored, with no tax of its own. Its orders have no rates.
/// `left` is the invoice less the earlier payouts, and loses what this one credits.
pub fn of_first_release(left: &mut Taxes, amount: Amount, lines: &[RefundedUnits]) -> Taxes {
    let (money, tax) = (left.net() + left.tax(), left.tax());
    let itemised: Amount = lines.iter().map(|line| line.amount).sum();
    let own_tax: Amount = lines.iter().map(|line| line.tax).sum();
    let shared = share(tax - own_tax, amount - itemised, money - itemised);
    let tax = if amount >= money { tax } else { (own_tax + shared).min(tax).max(0) };
    let credited = Taxes::from_iter([Taxed::new(amount, tax).at(None)]);
    *left -= &credited;
    credited
}

/// An instalment of a refund by line that release 0.1.0 decided, of which `owed` is still to be paid.
/// It takes its share of the tax on the `refund`'s lines, as far as the invoice has that `left`.
pub(crate) fn late_instalment(left: &Taxes, refund: Taxed, owed: Amount, amount: Amount) -> Taxes {
    let up_to = |unpaid| share(refund.tax, refund.amount - unpaid, refund.amount);
    let worth = Taxed::new(amount, up_to(owed - amount) - up_to(owed));
    Taxes::from_iter([at_own_rate(left, None, worth).at(None)])
}
