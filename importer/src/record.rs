//! One row's cells as values: counts, money, rates, times and identifiers.

use std::borrow::Cow;

use ciranda_domain::money::{self, Amount};
use ciranda_domain::tax::Rate;
use ciranda_kernel::Timestamp;
use iso_currency::Currency;
use unicode_normalization::UnicodeNormalization;

use crate::field::Field;
use crate::number::{DecimalMark, Number, Unfit};
use crate::reading::Reading;
use crate::row::Row;
use crate::sheet::Sheet;
use crate::table::Table;
use crate::units::Unit;
use crate::{date, quoted, refused};

/// How databases and spreadsheets write that there is no value.
const NOTHING: [&str; 7] = ["", "null", "nan", "na", "n/a", "#n/a", "\\n"];

/// The signs that a marketplace writes beside a price, without their spaces.
const SIGNS: [(&str, &str); 9] = [
    ("$", "USD"),
    ("US$", "USD"),
    ("AU$", "AUD"),
    ("A$", "AUD"),
    ("C$", "CAD"),
    ("CA$", "CAD"),
    ("NZ$", "NZD"),
    ("£", "GBP"),
    ("€", "EUR"),
];

#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub sheet: &'a Sheet,
    pub row: &'a Row,
    pub place: Place,
}

/// Which sheet, and which row of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub sheet: u32,
    pub row: u32,
}

/// What is wrong with a group of rows, and the row to blame.
pub struct Fault(pub Place, pub String);

/// One cell, and what it was taken for.
#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub text: &'a str,
    pub header: &'a str,
    pub field: Field,
    pub record: Record<'a>,
}

impl<'a> Record<'a> {
    /// It is empty if the file has no column for the field.
    pub fn cell(self, field: Field) -> Cell<'a> {
        self.cells(field).next().unwrap_or(Cell { text: "", header: "", field, record: self })
    }

    pub fn cells(self, field: Field) -> impl Iterator<Item = Cell<'a>> {
        self.sheet.table.columns.of(field).iter().map(move |&column| self.cell_at(column, field))
    }

    pub fn cell_at(self, column: usize, field: Field) -> Cell<'a> {
        let (text, header) =
            (refused::unguard(self.row.cell(column)), self.sheet.table.header.cell(column));
        Cell { text, header, field, record: self }
    }

    pub fn has(self, field: Field) -> bool {
        self.sheet.table.columns.has(field)
    }

    pub fn check_shape(self) -> Result<(), Fault> {
        self.sheet.shape.check(&self.sheet.table, self.row).map_err(|problem| self.fault(problem))
    }

    pub fn fault(self, problem: impl Into<String>) -> Fault {
        Fault(self.place, problem.into())
    }
}

impl<'a> Cell<'a> {
    pub fn filled(self) -> Option<Self> {
        let is_blank = match self.field {
            // In a column of money that is a formula's error, and not a zero.
            field if field.is_number() => is_nothing(self.text) && !self.text.starts_with('#'),
            field if field.is_personal() => ["", "NULL", "\\N"].contains(&self.text),
            _ => is_nothing(self.text),
        };
        Some(self).filter(|_| !is_blank)
    }

    /// Refuses an identifier that a spreadsheet has reformatted, as in `5.06E+12` or `17,850`.
    pub fn intact(self) -> Result<Self, Fault> {
        let text = id(self.text);
        let looks_formatted = text.contains("E+")
            || text.contains("e+")
            || self.field != Field::Sku && text.contains([',', '\u{a0}', '\u{202f}']);
        if looks_formatted && !matches!(Number::reading(text), Reading::Invalid) {
            return Err(self.fault("has been formatted as a number; save that column as text"));
        }
        Ok(self)
    }

    pub fn is_negative(self) -> bool {
        let under = |mark| Number::read(self.text, mark).is_some_and(Number::is_negative);
        self.text.starts_with(['-', '−', '('])
            && (under(DecimalMark::Point) || under(DecimalMark::Comma))
    }

    pub fn is_no(self) -> bool {
        ["false", "no", "0"].iter().any(|no| self.text.eq_ignore_ascii_case(no))
    }

    pub fn count(self) -> Result<i64, Fault> {
        // A count has no decimals, so in `1,414` the mark that the separator suggests groups thousands.
        let (table, text) = (&self.record.sheet.table, self.text);
        let likely = match table.separator {
            b';' => text.contains('.') && !text.ends_with(".000"),
            _ => text.contains(',') && (table.prefers_point() || !text.ends_with(",000")),
        };
        let mark = if text.contains(',') { DecimalMark::Point } else { DecimalMark::Comma };
        let number = self.number(text, likely.then_some(mark))?;
        self.units(number, 0, || "is not a whole number".into())
    }

    /// In minor units. The currency's own sign or code may stand beside the number.
    pub fn amount(self, currency: &str) -> Result<Amount, Fault> {
        self.money(currency, |number| number)
    }

    /// The same for what is taken off, which some reports write with a minus.
    pub fn deduction(self, currency: &str) -> Result<Amount, Fault> {
        self.money(currency, Number::abs)
    }

    /// `None` if the cell is an amount. A `%` makes it a percentage, whatever its column holds.
    pub fn rate(self) -> Result<Option<Rate>, Fault> {
        let unit =
            match (self.record.sheet.units.of(self.field, &self.record.sheet.table), self.field) {
                (Unit::Amount, Field::DiscountRate | Field::TaxRate) => Unit::Percent,
                (unit, _) => unit,
            };
        let (text, places) = match (self.text.strip_suffix('%'), unit) {
            (Some(text), _) => (text.trim_end(), 9),
            (None, Unit::Percent) => (self.text, 9),
            (None, Unit::Rate) => (self.text, 11),
            (None, Unit::Amount) => return Ok(None),
        };
        // A rate has no thousands, so either mark starts its decimals.
        let number = Number::read(&text.replace(',', "."), DecimalMark::Point);
        let scaled = number.and_then(|number| number.in_units(places).ok());
        let rate = scaled.and_then(|scaled| money::figure(scaled.into(), 9).parse().ok());
        rate.map(Some).ok_or_else(|| self.fault("is not a rate from 0 to 100%"))
    }

    pub fn time(self) -> Result<Timestamp, Fault> {
        let time = match (self.record.sheet.dates, date::reading(self.text)) {
            (_, Reading::Plain(time)) | (None, Reading::Only(_, time)) => Some(time),
            (Some(order), _) => date::read(self.text, order),
            (None, Reading::Invalid | Reading::Ambiguous) => None,
        };
        time.ok_or_else(|| match Number::reading(self.text) {
            Reading::Invalid => self.fault("is not a date; write it like 2024-01-31 14:05"),
            _ => self.fault(
                "is a number, not a date; format that column as dates and save the file again",
            ),
        })
    }

    /// The currency that the sign or code beside its number stands for. `named` wins if the sign may be its.
    pub fn currency(self, named: Option<&str>) -> Option<String> {
        let sign = sign_of(self.text);
        let by_sign = SIGNS.iter().find(|(it, _)| *it == sign).map(|(_, code)| *code);
        let by_code = Some(&*sign).filter(|code| money::decimals(code).is_some());
        named.filter(|code| is_sign_of(&sign, code)).or(by_sign).or(by_code).map(Into::into)
    }

    pub fn fault(self, problem: &str) -> Fault {
        self.record.fault(match self.text {
            "" => format!("{} is missing", self.field),
            text => format!("{} {} {problem}", self.field, quoted(text)),
        })
    }

    fn money(self, currency: &str, adjust: fn(Number) -> Number) -> Result<Amount, Fault> {
        let places = money::decimals(currency).unwrap_or(0);
        let is_free = self.field == Field::ShippingFee && self.text.eq_ignore_ascii_case("free");
        let text = if is_free { "0".into() } else { without_currency(self.text, currency) };
        // With three decimals every amount is ambiguous, like `1.250`, so a point is assumed.
        let is_plain = places == 3 && self.record.sheet.table.prefers_point() && text.contains('.');
        let number = self.number(&text, is_plain.then_some(DecimalMark::Point))?;
        let too_fine =
            || format!("is finer than {currency}'s {places} decimals; money is never rounded");
        self.units(adjust(number), places, too_fine)
    }

    /// `likely` is the decimal mark if neither the file nor this number shows one.
    fn number(self, text: &str, likely: Option<DecimalMark>) -> Result<Number, Fault> {
        // A workbook's own numbers come with a point and no last zero, whatever its text has.
        let is_typed = self.record.sheet.table.origin.sheet.is_some()
            && !text.ends_with('0')
            && text.parse::<f64>().is_ok();
        let mark = if is_typed { Some(DecimalMark::Point) } else { self.record.sheet.decimal };
        if let Some(number) = mark.or(likely).and_then(|mark| Number::read(text, mark)) {
            return Ok(number);
        }
        Err(self.fault(match (Number::reading(text), mark) {
            (Reading::Plain(number) | Reading::Only(_, number), None) => return Ok(number),
            (Reading::Ambiguous, _) => {
                "is ambiguous: thousands or decimals? Name the decimal mark with --decimal point or \
                 --decimal comma"
            }
            (Reading::Only(..), Some(_)) => "does not use the decimal mark that --decimal names",
            _ if text.contains(['$', '£', '€', '¥']) => {
                "is not an amount in the order's currency; name the currency with --currency"
            }
            _ => "is not a number",
        }))
    }

    fn units(
        self,
        number: Number,
        places: u16,
        too_fine: impl Fn() -> String,
    ) -> Result<i64, Fault> {
        number.in_units(places).map_err(|unfit| match unfit {
            Unfit::Negative => self.fault("is negative"),
            Unfit::TooFine => self.fault(&too_fine()),
            Unfit::TooLarge => self.fault("is too large"),
        })
    }
}

pub fn is_nothing(text: &str) -> bool {
    NOTHING.iter().any(|nothing| text.eq_ignore_ascii_case(nothing))
        || text.starts_with("0000-00-00")
}

/// An order or customer id. A column that was once held as floats turns `17850` into `17850.0`.
pub fn id(text: &str) -> &str {
    let whole = text.strip_suffix(".0").or_else(|| text.strip_suffix(",0"));
    let is_digits =
        |text: &&str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    whole.filter(is_digits).unwrap_or(text)
}

/// An order's name such as `#1001` is its id without the sign.
pub fn order_id<'a>(table: &Table, row: &'a Row) -> &'a str {
    let name = table.cell(row, Field::OrderId);
    id(name.strip_prefix('#').map_or(name, str::trim_start))
}

/// Normalises the line ends, spaces and accents of a name or a SKU, which differ between systems.
pub fn plain(text: &str) -> Cow<'_, str> {
    if text.is_ascii() && !text.contains('\r') {
        return text.into();
    }
    text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ").nfc().collect()
}

/// What stands beside the number, without spaces or a minus.
fn sign_of(text: &str) -> String {
    let beside = text.replacen(Number::within(text), "", 1);
    beside.chars().filter(|c| !c.is_whitespace() && !"-−()".contains(*c)).collect()
}

fn is_sign_of(sign: &str, code: &str) -> bool {
    let symbol = || Currency::from_code(code).map(|currency| currency.symbol().symbol);
    sign == code
        || SIGNS.contains(&(sign, code))
        || symbol().is_some_and(|it| it.trim_matches('.') == sign.trim_matches('.'))
}

fn without_currency<'a>(text: &'a str, code: &str) -> Cow<'a, str> {
    let figure = Number::within(text);
    match figure.len() < text.len() && is_sign_of(&sign_of(text), code) {
        true if text.contains(['-', '−', '(']) => format!("-{figure}").into(),
        true => figure.into(),
        false => text.into(),
    }
}
