//! Money is a whole number of a currency's minor unit, and never a float.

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

/// An amount as people read it: `19.25 GBP`.
pub fn display(amount: Amount, currency: &str) -> String {
    let decimals = usize::from(decimals(currency).unwrap_or(0));
    let digits = format!("{:0width$}", amount.unsigned_abs(), width = decimals + 1);
    let (whole, fraction) = digits.split_at(digits.len() - decimals);
    let sign = if amount < 0 { "-" } else { "" };
    let point = if decimals > 0 { "." } else { "" };
    format!("{sign}{whole}{point}{fraction} {currency}")
}
