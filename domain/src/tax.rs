//! How much of the money that goes back is tax. The storefront chooses the tax on each line.

use crate::events::payment::RefundedUnits;
use crate::money::{Amount, share};
use crate::terms::{Line, Terms, Units};

/// The tax on a whole order.
pub fn on_order(terms: &Terms) -> Amount {
    terms.lines.iter().map(|line| line.tax).sum()
}

/// What some units of a line are worth, and the tax in that, once `before` have been refunded.
/// Refunding k of a line's n units brings its refunds to ⌊total × k ÷ n⌋, and its tax likewise.
pub(crate) fn on_units(ordered: &Line, before: i64, units: Units) -> RefundedUnits {
    let Units { line, quantity } = units;
    let up_to = |whole, count| share(whole, count, ordered.quantity);
    let step = |whole| up_to(whole, before + quantity) - up_to(whole, before);
    RefundedUnits { line, quantity, amount: step(ordered.total()), tax: step(ordered.tax) }
}

/// The part of an invoice that has not been credited yet.
pub struct Uncredited {
    money: Amount,
    tax: Amount,
}

impl Uncredited {
    pub fn of(terms: &Terms) -> Self {
        Self { money: terms.total, tax: on_order(terms) }
    }

    /// Returns the tax in the next credit note. A line gives back its own tax, and any other money
    /// its share of the remaining tax. So an invoice that is credited in full has all its tax credited.
    pub fn credit(&mut self, total: Amount, lines: &[RefundedUnits]) -> Amount {
        let itemised: Amount = lines.iter().map(|line| line.amount).sum();
        let own_tax: Amount = lines.iter().map(|line| line.tax).sum();
        let shared = share(self.tax - own_tax, total - itemised, self.money - itemised);
        let tax =
            if total >= self.money { self.tax } else { (own_tax + shared).min(self.tax).max(0) };
        (self.money, self.tax) = (self.money - total, self.tax - tax);
        tax
    }
}
