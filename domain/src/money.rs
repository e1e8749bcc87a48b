//! Money is a whole number of a currency's minor unit, and never a float. Every rounding of
//! money in the shop is one of the three here: [`share`], `round_half_up` and `spread`.

use std::cmp::Reverse;

/// In the minor unit of the order's currency: pence, cents, yen.
pub type Amount = i64;

/// Leaves sums of thousands of amounts inside an `i64`, and each amount exact in JavaScript.
pub const AMOUNT_MAX: Amount = 1_000_000_000_000_000;

/// How many decimals an ISO 4217 currency has, or `None` if the code is not a currency's.
pub fn decimals(currency: &str) -> Option<u16> {
    iso_currency::Currency::from_code(currency)?.exponent()
}

/// The part of `total` that falls to `part` out of `whole`, rounded down. Taking differences of
/// running shares makes the pieces sum to exactly the total.
pub fn share(total: Amount, part: i64, whole: i64) -> Amount {
    let exact = (i128::from(total) * i128::from(part)).checked_div(whole.into());
    exact.and_then(|share| share.try_into().ok()).unwrap_or(0)
}

/// `amount × part ÷ whole` to the nearest minor unit, with a half going up. None may be negative.
pub(crate) fn round_half_up(amount: Amount, part: i64, whole: i64) -> Amount {
    let (exact, whole) = (i128::from(amount) * i128::from(part), i128::from(whole));
    (exact + whole / 2).checked_div(whole).and_then(|near| near.try_into().ok()).unwrap_or(0)
}

/// Splits `total` in proportion to the weights, by the largest remainder: each part is rounded down,
/// and the minor units left over go to the parts that lost most, the earlier of two equals first.
/// The weights must not be negative, and must come to at least `total`.
pub fn spread(total: Amount, weights: &[Amount]) -> Vec<Amount> {
    let whole = weights.iter().copied().map(i128::from).sum::<i128>().max(1);
    let exact = |index: usize| i128::from(total) * i128::from(weights[index]);
    let mut parts: Vec<_> = (0..weights.len()).map(|n| (exact(n) / whole) as Amount).collect();
    let left_over = total - parts.iter().sum::<Amount>();
    if left_over > 0 {
        let mut by_remainder = Vec::from_iter(0..weights.len());
        by_remainder.sort_by_cached_key(|&index| Reverse(exact(index) % whole));
        by_remainder.into_iter().take(left_over as usize).for_each(|index| parts[index] += 1);
    }
    parts
}

/// An amount as people read it: `19.25 GBP`.
pub fn display(amount: Amount, currency: &str) -> String {
    format!("{} {currency}", figure(amount.into(), decimals(currency).unwrap_or(0)))
}

/// What one of `quantity` units costs, without the currency's code. If that is not a whole number of
/// minor units, it has two more decimals: three for 10.00 are `3.3333` each.
pub fn unit_figure(amount: Amount, quantity: i64, currency: &str) -> String {
    let (decimals, quantity) = (decimals(currency).unwrap_or(0), quantity.max(1));
    let (whole, rest) = (i128::from(amount.div_euclid(quantity)), amount.rem_euclid(quantity));
    match rest {
        0 => figure(whole, decimals),
        _ => figure(whole * 100 + i128::from(round_half_up(rest, 100, quantity)), decimals + 2),
    }
}

/// These digits, with a point before the last `decimals` of them.
pub fn figure(digits: i128, decimals: u16) -> String {
    let (sign, decimals) = (if digits < 0 { "-" } else { "" }, usize::from(decimals));
    let digits = format!("{:0width$}", digits.unsigned_abs(), width = decimals + 1);
    let (whole, fraction) = digits.split_at(digits.len() - decimals);
    let point = if decimals > 0 { "." } else { "" };
    format!("{sign}{whole}{point}{fraction}")
}

pub(crate) fn is_zero(amount: &Amount) -> bool {
    *amount == 0
}
