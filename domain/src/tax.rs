//! Rates of tax, and sums by rate. The storefront chooses each rate.

use std::fmt;
use std::ops::{AddAssign, Deref, SubAssign};
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::money::{Amount, figure, round_half_up};

const DECIMALS: u16 = 9;
/// A rate of 100%.
const WHOLE: i64 = 100 * 10_i64.pow(DECIMALS as u32);

/// A percentage from 0 to 100 as a decimal string, such as `"21"` or `"8.875"`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "String", into = "String")]
#[schemars(extend("pattern" = r"^0*(100(\.0+)?|[0-9]{1,2}(\.[0-9]{1,9}0*)?)$"))]
pub struct Rate(i64);

#[derive(Debug, thiserror::Error)]
#[error(
    "must be a percentage from 0 to 100 with at most {DECIMALS} decimals, such as \"21\" or \"8.875\""
)]
pub struct BadRate;

impl Rate {
    /// The tax on a price, or the tax in it if the price includes its tax.
    #[doc(hidden)]
    pub fn tax(self, price: Amount, includes_tax: bool) -> Amount {
        round_half_up(price, self.0, if includes_tax { WHOLE + self.0 } else { WHOLE })
    }
}

impl FromStr for Rate {
    type Err = BadRate;

    fn from_str(text: &str) -> Result<Self, BadRate> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
        let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
        let (significant, width) = (fraction.trim_end_matches('0'), usize::from(DECIMALS));
        let is_decimal = is_digits(whole) && is_digits(fraction) && significant.len() <= width;
        let scaled = format!("{whole}{significant:0<width$}").parse().ok();
        scaled.filter(|scaled| is_decimal && *scaled <= WHOLE).map(Self).ok_or(BadRate)
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(figure(self.0.into(), DECIMALS).trim_end_matches('0').trim_end_matches('.'))
    }
}

impl TryFrom<String> for Rate {
    type Error = BadRate;

    fn try_from(text: String) -> Result<Self, BadRate> {
        text.parse()
    }
}

impl From<Rate> for String {
    fn from(rate: Rate) -> Self {
        rate.to_string()
    }
}

/// Money, and the part of it that is tax.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Taxed {
    pub amount: Amount,
    pub tax: Amount,
}

impl Taxed {
    pub fn new(amount: Amount, tax: Amount) -> Self {
        Self { amount, tax }
    }

    /// The same money, counted under a rate.
    pub fn at(self, rate: Option<Rate>) -> RateTotal {
        RateTotal { rate, net: self.amount - self.tax, tax: self.tax }
    }
}

/// What falls under one rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RateTotal {
    /// Null for what was sent with no rate.
    pub rate: Option<Rate>,
    pub net: Amount,
    pub tax: Amount,
}

impl RateTotal {
    pub fn gross(&self) -> Amount {
        self.net + self.tax
    }
}

/// Totals by rising rate, with what has no rate first. A rate with no net and no tax is left out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Taxes(Vec<RateTotal>);

impl Taxes {
    pub fn net(&self) -> Amount {
        self.iter().map(|total| total.net).sum()
    }

    pub fn tax(&self) -> Amount {
        self.iter().map(|total| total.tax).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn at(&self, rate: Option<Rate>) -> RateTotal {
        self.find(rate).map_or(RateTotal { rate, net: 0, tax: 0 }, |index| self[index])
    }

    fn find(&self, rate: Option<Rate>) -> Result<usize, usize> {
        self.binary_search_by_key(&rate, |total| total.rate)
    }
}

impl Deref for Taxes {
    type Target = [RateTotal];

    fn deref(&self) -> &[RateTotal] {
        &self.0
    }
}

impl AddAssign<RateTotal> for Taxes {
    fn add_assign(&mut self, RateTotal { rate, net, tax }: RateTotal) {
        let index = self.find(rate).unwrap_or_else(|index| {
            self.0.insert(index, RateTotal { rate, net: 0, tax: 0 });
            index
        });
        let total = &mut self.0[index];
        (total.net, total.tax) = (total.net + net, total.tax + tax);
        if (total.net, total.tax) == (0, 0) {
            self.0.remove(index);
        }
    }
}

impl SubAssign<RateTotal> for Taxes {
    fn sub_assign(&mut self, RateTotal { rate, net, tax }: RateTotal) {
        *self += RateTotal { rate, net: -net, tax: -tax };
    }
}

impl AddAssign<&Self> for Taxes {
    fn add_assign(&mut self, other: &Self) {
        other.iter().for_each(|&total| *self += total);
    }
}

impl SubAssign<&Self> for Taxes {
    fn sub_assign(&mut self, other: &Self) {
        other.iter().for_each(|&total| *self -= total);
    }
}

impl FromIterator<RateTotal> for Taxes {
    fn from_iter<I: IntoIterator<Item = RateTotal>>(totals: I) -> Self {
        let mut taxes = Self::default();
        totals.into_iter().for_each(|total| taxes += total);
        taxes
    }
}
