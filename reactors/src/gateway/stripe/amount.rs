//! Stripe's minor units are not always those of ISO 4217.

use ciranda_domain::money::{Amount, decimals};

pub(super) const TOO_PRECISE: &str = "amount_too_precise";

const NO_DECIMALS: [&str; 15] = [
    "BIF", "CLP", "DJF", "GNF", "JPY", "KMF", "KRW", "MGA", "PYG", "RWF", "VND", "VUV", "XAF",
    "XOF", "XPF",
];
/// Stripe requires the third decimal of these currencies to be zero.
const THREE_DECIMALS: [&str; 5] = ["BHD", "JOD", "KWD", "OMR", "TND"];

/// The same money in Stripe's units, or `None` if it cannot be sent without rounding.
pub(super) fn for_stripe(amount: Amount, currency: &str) -> Option<Amount> {
    let (per_major, step) = if NO_DECIMALS.contains(&currency) {
        (1, 1)
    } else if THREE_DECIMALS.contains(&currency) {
        (1_000, 10)
    } else {
        (100, 1)
    };
    let ours = Amount::pow(10, decimals(currency)?.into());
    let scaled = amount.checked_mul(per_major)?;
    (scaled % (ours * step) == 0).then_some(scaled / ours)
}

#[cfg(test)]
mod tests {
    use ciranda_domain::money::AMOUNT_MAX;

    use super::*;

    #[test]
    fn amounts_are_rescaled_and_never_rounded() {
        for (amount, currency, sent) in [
            (1925, "GBP", Some(1925)),
            (500, "JPY", Some(500)),
            (500, "ISK", Some(50_000)),
            (500, "UGX", Some(50_000)),
            (50_000, "MGA", Some(500)),
            (50_020, "MGA", None),
            (5_120, "KWD", Some(5_120)),
            (5_124, "KWD", None),
            (AMOUNT_MAX, "KWD", Some(AMOUNT_MAX)),
        ] {
            assert_eq!(for_stripe(amount, currency), sent, "{amount} {currency}");
        }
    }
}
