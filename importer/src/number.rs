//! Numbers as people write them, read exactly: never through a float, never rounded.

use crate::reading::Reading;

/// The sign between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum DecimalMark {
    Point,
    Comma,
}

/// `digits` × 10^`exponent`, with no zero at the end of `digits`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    digits: i128,
    exponent: i32,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Unfit {
    Negative,
    TooFine,
    TooLarge,
}

impl Number {
    pub fn reading(text: &str) -> Reading<DecimalMark, Self> {
        Reading::under([DecimalMark::Point, DecimalMark::Comma], |mark| Self::read(text, mark))
    }

    pub fn read(text: &str, mark: DecimalMark) -> Option<Self> {
        // Accountants put a negative number in brackets.
        let bracketed = || text.strip_prefix('(')?.strip_suffix(')');
        let (sign, text) = match text.strip_prefix(['-', '−']).or_else(bracketed) {
            Some(rest) => (-1, rest),
            None => (1, text.strip_prefix('+').unwrap_or(text)),
        };
        let (text, power) = match text.split_once(['e', 'E']) {
            Some((text, power)) => (text, power.parse::<i8>().ok()?),
            None => (text, 0),
        };
        let (point, thousands) = match mark {
            DecimalMark::Point => ('.', ','),
            DecimalMark::Comma => (',', '.'),
        };
        let (whole, fraction) = text.split_once(point).unwrap_or((text, ""));
        let is_gap = |c: char| c == thousands || " \u{a0}\u{202f}'’".contains(c);
        let is_grouped = !whole.bytes().all(|byte| byte.is_ascii_digit());
        if whole.is_empty() && fraction.is_empty() || is_grouped && !in_thousands(whole, is_gap) {
            return None;
        }
        let fraction = fraction.trim_end_matches('0');
        let mut number = Self { digits: 0, exponent: i32::from(power) - fraction.len() as i32 };
        for digit in whole.chars().filter(|&c| !is_grouped || !is_gap(c)).chain(fraction.chars()) {
            let digit = sign * i128::from(digit.to_digit(10)?);
            number.digits = number.digits.checked_mul(10)?.checked_add(digit)?;
        }
        if number.digits == 0 {
            number.exponent = 0;
        }
        while number.digits != 0 && number.digits % 10 == 0 {
            number = Self { digits: number.digits / 10, exponent: number.exponent + 1 };
        }
        Some(number)
    }

    /// The part of a cell from its first digit to its last, without any currency's sign.
    pub fn within(text: &str) -> &str {
        let Some(first) = text.find(|c: char| c.is_ascii_digit()) else { return "" };
        // In `$.50` the point is the number's, and in `kr.50` the sign's.
        let before =
            text[..first].strip_suffix(['.', ',']).filter(|it| !it.ends_with(char::is_alphabetic));
        text[before.map_or(first, str::len)..].trim_end_matches(|c: char| !c.is_ascii_digit())
    }

    /// Whether a cell is a number, with at most a currency's code beside it.
    pub fn is_figure(text: &str) -> bool {
        !Self::within(text).is_empty() && text.chars().filter(|c| c.is_alphabetic()).count() <= 3
    }

    /// A cell's size, or zero. It is for telling what a column holds, and never for money.
    pub fn roughly(text: &str) -> f64 {
        let read = |mark| Self::read(Self::within(text), mark);
        let size = |it: Self| it.digits as f64 * 10_f64.powi(it.exponent);
        read(DecimalMark::Point).or_else(|| read(DecimalMark::Comma)).map_or(0.0, size)
    }

    pub fn abs(self) -> Self {
        Self { digits: self.digits.saturating_abs(), ..self }
    }

    pub fn is_negative(self) -> bool {
        self.digits < 0
    }

    /// The number as a count of units that have so many decimal places: 2.55 in 2 is 255.
    pub fn in_units(self, places: u16) -> Result<i64, Unfit> {
        let digits = u128::try_from(self.digits).map_err(|_| Unfit::Negative)?;
        let power = u32::try_from(self.exponent + i32::from(places)).map_err(|_| Unfit::TooFine)?;
        let units = 10_u128.checked_pow(power).and_then(|scale| scale.checked_mul(digits));
        units.and_then(|units| units.try_into().ok()).ok_or(Unfit::TooLarge)
    }
}

/// Whether the gaps fall as in `1,234,567`, or in India's `12,34,567`.
fn in_thousands(whole: &str, is_gap: impl Fn(char) -> bool) -> bool {
    let groups: Vec<&str> = whole.split(is_gap).collect();
    let [first, middle @ .., last] = &groups[..] else { return false };
    (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && middle.iter().all(|group| matches!(group.len(), 2 | 3))
        && last.len() == 3
}

#[cfg(test)]
mod tests {
    use super::DecimalMark::{Comma, Point};
    use super::*;

    fn pence(text: &str, mark: DecimalMark) -> Option<Result<i64, Unfit>> {
        Number::read(text, mark).map(|number| number.in_units(2))
    }

    #[test]
    fn every_spelling_of_an_amount_is_read_exactly() {
        for text in ["1234.5", "1,234.50", "1 234.5", "1'234.500", "+1234.5", "1.2345E+03"] {
            assert_eq!(pence(text, Point), Some(Ok(123_450)), "{text}");
        }
        for text in ["1234,5", "1.234,50", "1\u{a0}234,5", "1\u{202f}234,5", "123450e-2"] {
            assert_eq!(pence(text, Comma), Some(Ok(123_450)), "{text}");
        }
        assert_eq!(pence(".29", Point), Some(Ok(29)));
        assert_eq!(pence("-0.000", Point), Some(Ok(0)));
        assert_eq!(pence("12,34,567", Point), Some(Ok(123_456_700)));
        assert_eq!(pence("90071992547409.93", Point), Some(Ok(9_007_199_254_740_993)));
    }

    #[test]
    fn nothing_is_rounded_or_wrapped() {
        assert_eq!(pence("0.001", Point), Some(Err(Unfit::TooFine)));
        assert_eq!(pence("2.5499999999999998", Point), Some(Err(Unfit::TooFine)));
        assert_eq!(pence("−2.55", Point), Some(Err(Unfit::Negative)));
        assert_eq!(pence("(2.55)", Point), Some(Err(Unfit::Negative)));
        assert_eq!(pence("1e18", Point), Some(Err(Unfit::TooLarge)));
        assert_eq!(pence("1e127", Point), Some(Err(Unfit::TooLarge)));
    }

    #[test]
    fn other_text_is_not_a_number() {
        let long = "9".repeat(50);
        for text in
            ["", ".", "-", "NaN", "inf", "1,23", "0,123", "1.2.3", "1 2", "2.5 0", "e5", &long]
        {
            assert_eq!(pence(text, Point), None, "{text}");
        }
    }
}
