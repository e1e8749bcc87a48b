//! A file may give the tax of a whole order, and the shop keeps it for each line. It is shared out so
//! that the sum stays exact, and a line is given a rate only if that rate explains the sum.

use ciranda_domain::money::{Amount, figure, spread};
use ciranda_domain::services::order::Placement;
use ciranda_domain::tax::Rate;

use super::lines::value;
use super::rows::Rows;
use crate::field::Field;
use crate::number::{DecimalMark, Number};
use crate::record::Fault;

/// Of the ways to give each line one of several rates. Past this, the lines get no rate.
const TRIALS_MAX: usize = 4_096;

pub struct OrderTax {
    own: Amount,
    marketplace: Amount,
    /// By rate, in billionths of a percent. It is empty unless they make up all of `own`.
    parts: Vec<(i64, Amount)>,
}

/// Some tax, and the indexes of the lines that bear it. The shipping comes after the last line.
struct Share {
    rate: Option<Rate>,
    tax: Amount,
    items: Vec<usize>,
}

impl OrderTax {
    pub fn read(order: &Placement, rows: &Rows) -> Result<Self, Fault> {
        let (currency, worth) = (&order.currency, order.worth());
        let stated = rows.amount(Field::OrderTax, |cell| match cell.rate()? {
            Some(rate) => Ok(rate.tax((worth - order.shipping_fee).max(0), false)),
            None => cell.amount(currency),
        })?;
        // An order's tax is all of it, so only what its lines and shipping do not have is left to share.
        let given = || {
            worth.saturating_sub(Placement { prices_include_tax: true, ..order.clone() }.worth())
        };
        let own = stated.filter(|tax| *tax > 0).map_or(0, |tax| tax - given());
        if own < 0 {
            return Err(rows.cells(Field::OrderTax)[0].fault("is less than the tax of the lines"));
        }
        let amount = |field| Ok(rows.amount(field, |cell| cell.amount(currency))?.unwrap_or(0));
        let (marketplace, mut parts) = (amount(Field::MarketplaceTax)?, Vec::new());
        if let Some(first) = rows.cells(Field::TaxValue).first().map(|cell| cell.record) {
            for (name, value) in first.cells(Field::TaxName).zip(first.cells(Field::TaxValue)) {
                let value = value.filled().map_or(Ok(0), |cell| cell.amount(currency))?;
                parts.extend(rate_in(name.text).map(|rate| (rate, value)).filter(|_| value > 0));
            }
        }
        if parts.iter().map(|(_, tax)| *tax).fold(0, Amount::saturating_add) != own {
            parts.clear();
        }
        Ok(Self { own, marketplace, parts })
    }

    pub fn add_to(&self, order: &mut Placement, rows: &Rows, with_marketplace: bool) {
        let tax = self.own.saturating_add(if with_marketplace { self.marketplace } else { 0 });
        if tax == 0 {
            return;
        }
        let values = Vec::from_iter(order.lines.iter().map(|line| value(line).max(0)));
        let discounted =
            values.iter().zip(spread(order.discount, &values)).map(|(it, off)| it - off);
        let prices = Vec::from_iter(discounted.chain([order.shipping_fee]));
        let is_taxable =
            |&line: &usize| prices[line] > 0 && !rows.lines[line].cell(Field::Taxable).is_no();
        let goods = Vec::from_iter((0..rows.lines.len()).filter(is_taxable));
        let basket = Basket { prices, goods, is_gross: order.prices_include_tax };

        let by_rates = || {
            basket.under_all_rates(&self.parts).or_else(|| basket.each_under_one_rate(&self.parts))
        };
        let shares = (tax == self.own)
            .then(by_rates)
            .flatten()
            .unwrap_or_else(|| vec![basket.with_no_rate(tax)]);
        for Share { rate, tax, items } in shares {
            let weights = Vec::from_iter(items.iter().map(|&item| basket.prices[item].max(1)));
            for (item, tax) in items.into_iter().zip(spread(tax, &weights)) {
                let (own_tax, own_rate) = match order.lines.get_mut(item) {
                    Some(line) => (&mut line.tax, &mut line.tax_rate),
                    None => (&mut order.shipping_tax, &mut order.shipping_tax_rate),
                };
                (*own_tax, *own_rate) =
                    (Some(tax.saturating_add(own_tax.unwrap_or(0))), rate.or(*own_rate));
            }
        }
    }
}

struct Basket {
    /// Of each line after every discount, and then of the shipping.
    prices: Vec<Amount>,
    /// The lines that can bear tax.
    goods: Vec<usize>,
    is_gross: bool,
}

impl Basket {
    fn shipping(&self) -> Option<usize> {
        Some(self.prices.len() - 1).filter(|&last| self.prices[last] > 0)
    }

    /// One rate, or a state's and a city's together, on all the goods and perhaps on the shipping.
    fn under_all_rates(&self, parts: &[(i64, Amount)]) -> Option<Vec<Share>> {
        let (rate, tax) = parts.iter().fold((0, 0), |sum, part| (sum.0 + part.0, sum.1 + part.1));
        let with_shipping = self.goods.iter().copied().chain(self.shipping()).collect();
        let shares = [self.goods.clone(), with_shipping]
            .map(|items| self.explain(rate, tax, items, parts.len()));
        shares.into_iter().flatten().min_by_key(|(error, _)| *error).map(|(_, share)| vec![share])
    }

    /// Such as books at one rate and all else at another. It takes the only way that fits.
    fn each_under_one_rate(&self, parts: &[(i64, Amount)]) -> Option<Vec<Share>> {
        // One choice more than there are rates lets an item bear no tax.
        let (items, choices) =
            (Vec::from_iter(self.goods.iter().copied().chain(self.shipping())), parts.len() + 1);
        let trials =
            choices.checked_pow(items.len() as u32).filter(|trials| *trials <= TRIALS_MAX)?;
        let attempt = |trial: usize| {
            let share = |(choice, &(rate, tax)): (usize, &(i64, Amount))| {
                let chosen =
                    (0..).zip(&items).filter(|(n, _)| trial / choices.pow(*n) % choices == choice);
                Some(self.explain(rate, tax, chosen.map(|(_, item)| *item).collect(), 1)?.1)
            };
            parts.iter().enumerate().map(share).collect::<Option<Vec<_>>>()
        };
        let mut fitting = (0..trials).filter(|_| !parts.is_empty()).filter_map(attempt);
        fitting.next().filter(|_| fitting.next().is_none())
    }

    fn with_no_rate(&self, tax: Amount) -> Share {
        let room = self.goods.iter().map(|&line| self.prices[line]).fold(0, Amount::saturating_add);
        let items = if room >= tax { self.goods.clone() } else { (0..self.prices.len()).collect() };
        Share { rate: None, tax, items }
    }

    /// Present if the rate on these items gives this tax, but for each part being rounded on each
    /// item. With the share comes by how much it is off.
    fn explain(
        &self,
        rate: i64,
        tax: Amount,
        items: Vec<usize>,
        parts: usize,
    ) -> Option<(u64, Share)> {
        let rate: Rate = figure(rate.into(), 9).parse().ok()?;
        let base = items.iter().map(|&item| self.prices[item]).fold(0, Amount::saturating_add);
        let error = rate.tax(base, self.is_gross).abs_diff(tax);
        let fits = parts > 0 && !items.is_empty() && error <= (items.len() * parts) as u64;
        fits.then_some((error, Share { rate: Some(rate), tax, items }))
    }
}

/// The percentage in a name such as `DE MwSt 19%`, in billionths.
fn rate_in(name: &str) -> Option<i64> {
    let before = name[..name.rfind('%')?].trim_end();
    let digits = before.rsplit(|c: char| !c.is_ascii_digit() && c != '.' && c != ',').next()?;
    let rate = Number::read(&digits.replace(',', "."), DecimalMark::Point)?.in_units(9).ok()?;
    Some(rate).filter(|rate| *rate <= 100_000_000_000)
}
