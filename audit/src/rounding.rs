//! Whether a stored amount was rounded by the rule. Each test works backwards from the result, so
//! it shares no step with the code that rounded it.

use std::cmp::Reverse;

use crate::facts::Sum;

/// Whether `tax` is the nearest minor unit to the tax on `price`, or in it, with a half going up.
pub fn is_tax_at(rate: &str, price: Sum, includes_tax: bool, tax: Sum) -> bool {
    let decimals = rate.split_once('.').map_or(0, |(_, fraction)| fraction.len() as u32);
    let digits = rate.replacen('.', "", 1).parse::<i64>().ok().map(Sum::from);
    let Some((percent, one)) = digits.zip(10_i64.checked_pow(decimals)) else { return false };
    let whole = 100 * Sum::from(one) + if includes_tax { percent } else { 0 };
    let error = tax.saturating_mul(whole).saturating_sub(price.saturating_mul(percent));
    (1 - whole..=whole).contains(&error.saturating_mul(2))
}

/// Whether `share` is `total × part ÷ whole`, rounded down.
pub fn is_share(total: Sum, part: Sum, whole: Sum, share: Sum) -> bool {
    let remainder = total.saturating_mul(part).saturating_sub(share.saturating_mul(whole));
    (0..whole).contains(&remainder) || (whole == 0 && share == 0)
}

/// Whether the parts, each beside its weight, are `total` spread by the largest remainder.
pub fn is_spread(total: Sum, weighted: &[(Sum, Sum)]) -> bool {
    let whole = weighted.iter().map(|(weight, _)| *weight).fold(0, Sum::saturating_add);
    let (mut last_up, mut first_down) = (None, None);
    for (index, &(weight, part)) in weighted.iter().enumerate() {
        let Some(remainder) = total.saturating_mul(weight).checked_rem(whole) else { continue };
        let place = Some((Reverse(remainder), index));
        if is_share(total, weight, whole, part) {
            first_down = first_down.or(place).min(place);
        } else if is_share(total, weight, whole, part - 1) {
            last_up = last_up.max(place);
        } else {
            return false;
        }
    }
    let sum: Sum = weighted.iter().map(|(_, part)| part).sum();
    sum == total && (first_down.is_none() || last_up < first_down)
}
