//! A table's cells as values: counts, money, times and identifiers.

use std::borrow::Cow;

use ciranda_domain::money::{self, Amount};
use ciranda_kernel::Timestamp;
use iso_currency::Currency;
use unicode_normalization::UnicodeNormalization;

use crate::columns::Field;
use crate::date::{self, DateOrder};
use crate::grid::Row;
use crate::number::{DecimalMark, Number, Unfit};
use crate::reading::{Reading, proven};
use crate::table::Table;
use crate::{FileError, Options, quoted};

const NUMERIC: [Field; 6] =
    [Field::Quantity, Field::Price, Field::Discount, Field::Tax, Field::ShippingFee, Field::OnHand];

/// A table, with the conventions that the user named or that its cells prove.
pub struct Sheet {
    pub table: Table,
    pub decimal: Option<DecimalMark>,
    pub dates: Option<DateOrder>,
}

impl Sheet {
    pub fn new(table: Table, options: &Options) -> Result<Self, FileError> {
        let decimal = options.decimal.or_else(|| {
            let cells = NUMERIC.into_iter().flat_map(|field| distinct(&table, field));
            let numbers = cells.map(|(_, cell)| cell.trim_matches(|c| !is_numeral(c)));
            proven(numbers.filter(|cell| cell.contains(['.', ','])).map(Number::reading))
        });
        let times = || distinct(&table, Field::OrderedAt);
        let dates = options.dates.or_else(|| proven(times().map(|(_, cell)| date::reading(cell))));
        if dates.is_none()
            && let Some((row, cell)) =
                times().find(|(_, cell)| matches!(date::reading(cell), Reading::Ambiguous))
        {
            let problem = format!(
                "row {row}: the date {} is ambiguous; say which comes first with \
                 --dates day-first or --dates month-first",
                quoted(cell)
            );
            return Err(FileError { path: table.path.clone(), problem });
        }
        Ok(Self { table, decimal, dates })
    }

    pub fn text<'a>(&self, row: Row<'a>, field: Field) -> &'a str {
        self.table.cell(row, field)
    }

    /// An order or customer id. A column that was once held as floats turns `17850` into `17850.0`.
    pub fn id<'a>(&self, row: Row<'a>, field: Field) -> &'a str {
        let text = self.text(row, field);
        let whole = text.strip_suffix(".0").or_else(|| text.strip_suffix(",0"));
        whole.filter(|whole| is_digits(whole)).unwrap_or(text)
    }

    /// Refuses an identifier that a spreadsheet has reformatted, as in `5.06E+12` or `17,850`.
    pub fn check_intact(&self, row: Row, field: Field) -> Result<(), String> {
        let text = self.id(row, field);
        let looks_formatted = text.contains("E+")
            || text.contains("e+")
            || field != Field::Sku && text.contains([',', '\u{a0}', '\u{202f}']);
        if looks_formatted && !matches!(Number::reading(text), Reading::Invalid) {
            let problem = "has been formatted as a number; save that column as text";
            return Err(self.fault(row, field, problem));
        }
        Ok(())
    }

    pub fn is_negative(&self, row: Row, field: Field) -> bool {
        let text = self.text(row, field);
        let under = |mark| Number::read(text, mark).is_some_and(Number::is_negative);
        text.starts_with(['-', '−']) && (under(DecimalMark::Point) || under(DecimalMark::Comma))
    }

    pub fn count(&self, row: Row, field: Field) -> Result<i64, String> {
        let number = number(self.text(row, field), self.decimal);
        let count = number.and_then(|number| units(number, 0, || "is not a whole number".into()));
        count.map_err(|problem| self.fault(row, field, &problem))
    }

    /// In minor units. The currency's own sign or code may stand beside the number.
    pub fn amount(&self, row: Row, field: Field, currency: &str) -> Result<Amount, String> {
        let places = money::decimals(currency).unwrap_or(0);
        // With three decimals every amount is ambiguous, like `1.250`, so a point is assumed.
        let is_plain = places == 3 && self.table.separator == b',';
        let text = without_currency(self.text(row, field), currency);
        let mark = self.decimal.or((is_plain && text.contains('.')).then_some(DecimalMark::Point));
        let too_fine =
            || format!("is finer than {currency}'s {places} decimals; money is never rounded");
        let amount = number(text, mark).and_then(|number| units(number, places, too_fine));
        amount.map_err(|problem| self.fault(row, field, &problem))
    }

    pub fn time(&self, row: Row, field: Field) -> Result<Timestamp, String> {
        let text = self.text(row, field);
        let time = match (self.dates, date::reading(text)) {
            (Some(order), _) => date::read(text, order),
            (None, Reading::Plain(time) | Reading::Only(_, time)) => Some(time),
            (None, Reading::Invalid | Reading::Ambiguous) => None,
        };
        let problem = match Number::reading(text) {
            Reading::Invalid => "is not a date; write it like 2024-01-31 14:05",
            _ => "is a number, not a date; format that column as dates and save the file again",
        };
        time.ok_or_else(|| self.fault(row, field, problem))
    }

    /// Says what is wrong with a cell.
    pub fn fault(&self, row: Row, field: Field, problem: &str) -> String {
        match self.text(row, field) {
            "" => format!("{field} is missing"),
            text => format!("{field} {} {problem}", quoted(text)),
        }
    }
}

/// Normalises the line ends, spaces and accents of a name or a SKU, which differ between systems.
pub fn plain(text: &str) -> Cow<'_, str> {
    if text.is_ascii() && !text.contains('\r') {
        return text.into();
    }
    text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ").nfc().collect()
}

/// A column's cells with their row numbers, less those that repeat the one above.
fn distinct(table: &Table, field: Field) -> impl Iterator<Item = (u32, &str)> {
    let rows = table.columns.of(field).into_iter().flat_map(|_| table.rows());
    let mut above = "";
    rows.filter(|&(_, row)| table.check_shape(row).is_ok())
        .map(move |(_, row)| (row.number, table.cell(row, field)))
        .filter(move |&(_, cell)| std::mem::replace(&mut above, cell) != cell)
}

fn number(text: &str, mark: Option<DecimalMark>) -> Result<Number, String> {
    if let Some(number) = mark.and_then(|mark| Number::read(text, mark)) {
        return Ok(number);
    }
    Err(match (Number::reading(text), mark) {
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
    }
    .into())
}

fn units(number: Number, places: u16, too_fine: impl Fn() -> String) -> Result<i64, String> {
    number.in_units(places).map_err(|unfit| match unfit {
        Unfit::Negative => "is negative".into(),
        Unfit::TooFine => too_fine(),
        Unfit::TooLarge => "is too large".into(),
    })
}

fn without_currency<'a>(text: &'a str, code: &str) -> &'a str {
    if text.chars().all(is_numeral) {
        return text;
    }
    let symbol = Currency::from_code(code).map(|currency| currency.symbol().symbol);
    let mut signs = [code].into_iter().chain(symbol.as_deref());
    signs
        .find_map(|sign| text.strip_prefix(sign).or(text.strip_suffix(sign)))
        .map_or(text, str::trim)
}

fn is_numeral(c: char) -> bool {
    c.is_ascii_digit() || c == '.' || c == ','
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
