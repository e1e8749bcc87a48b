//! Stripe's minor units are not always those of ISO 4217.

use ciranda_domain::money::{Amount, decimals, share};

pub(super) const TOO_PRECISE: &str = "amount_too_precise";

const NO_DECIMALS: [&str; 15] = [
    "BIF", "CLP", "DJF", "GNF", "JPY", "KMF", "KRW", "MGA", "PYG", "RWF", "VND", "VUV", "XAF",
    "XOF", "XPF",
];
/// Stripe requires the third decimal of these currencies to be zero.
const THREE_DECIMALS: [&str; 5] = ["BHD", "JOD", "KWD", "OMR", "TND"];

/// The same money in Stripe's units, or `None` if it cannot be sent without rounding.
pub(super) fn for_stripe(amount: Amount, currency: &str) -> Option<Amount> {
    let (ours, theirs, step) = scales(currency)?;
    let scaled = amount.checked_mul(theirs)?;
    (scaled % (ours * step) == 0).then_some(scaled / ours)
}

/// One of Stripe's amounts in the currency's minor unit.
pub(super) fn from_stripe(amount: Amount, currency: &str) -> Amount {
    scales(currency).map_or(amount, |(ours, theirs, _)| share(amount, ours, theirs))
}

/// Our units in one major unit, Stripe's, and the smallest step that Stripe takes.
fn scales(currency: &str) -> Option<(Amount, Amount, Amount)> {
    let ours = Amount::pow(10, decimals(currency)?.into());
    Some(if NO_DECIMALS.contains(&currency) {
        (ours, 1, 1)
    } else if THREE_DECIMALS.contains(&currency) {
        (ours, 1_000, 10)
    } else {
        (ours, 100, 1)
    })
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
            assert!(sent.is_none_or(|sent| from_stripe(sent, currency) == amount));
        }
    }
}
