//! A column of discounts or of taxes may hold amounts or rates. Its header and its figures show
//! which it can be, the file's totals may settle that, and otherwise a flag must.

use std::collections::BTreeMap;

use crate::field::Field;
use crate::number::Number;
use crate::row::Row;
use crate::table::Table;
use crate::{Options, quoted};

/// A table's first column of each list is the one whose unit is in question.
const DISCOUNTS: [Field; 3] = [Field::DiscountRate, Field::Discount, Field::OrderDiscount];
const TAXES: [Field; 3] = [Field::TaxRate, Field::Tax, Field::OrderTax];
/// The usual rates of tax, in percent, and how many of them one shop has.
const TAX_RATES: std::ops::RangeInclusive<f64> = 5.0..=27.0;
const TAX_RATES_MAX: usize = 3;
const FIGURES_KEPT_MAX: usize = 200;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Unit {
    #[default]
    Amount,
    Rate,
    Percent,
}

/// One way to read a table.
#[derive(Clone, Copy, Default)]
pub struct Units {
    discount: Unit,
    tax: Unit,
}

pub struct Figures {
    discounts: Column,
    taxes: Column,
}

/// Zeros, and cells that end in `%`, show nothing and are left out.
#[derive(Default)]
struct Column {
    field: Option<Field>,
    largest: f64,
    /// The first few figures, each with the worth of the first line that it stood on.
    seen: BTreeMap<String, f64>,
    /// An amount of tax follows its line's worth, and is hardly ever under a hundredth of it.
    ignores_worth: bool,
    is_tiny: bool,
}

impl Units {
    pub fn of(self, field: Field, table: &Table) -> Unit {
        let columns = [(DISCOUNTS, self.discount), (TAXES, self.tax)].into_iter();
        let mut own = columns.filter(|(fields, _)| first_of(*fields, table) == Some(field));
        own.next().map_or(Unit::Amount, |(_, unit)| unit)
    }

    /// The one way that is left, or else which flag it takes to choose.
    pub fn only(ways: &[Self], table: &Table) -> Result<Self, String> {
        for (flag, fields) in [("discount", DISCOUNTS), ("tax", TAXES)] {
            let Some(field) = first_of(fields, table) else { continue };
            let units = [Unit::Amount, Unit::Rate, Unit::Percent].into_iter();
            let open = units.filter(|unit| ways.iter().any(|way| way.of(field, table) == *unit));
            let choices =
                Vec::from_iter(open.map(|it| format!("--{flag} {it} ({})", it.example())));
            if choices.len() > 1 {
                let (header, choices) = (quoted(table.header_of(field)), choices.join(" or "));
                return Err(format!(
                    "the column {header} is ambiguous; say what it holds with {choices}"
                ));
            }
        }
        Ok(ways.first().copied().unwrap_or_default())
    }
}

impl Unit {
    fn example(self) -> &'static str {
        match self {
            Self::Amount => "money, for the whole line",
            Self::Rate => "0.25 is 25%",
            Self::Percent => "25 is 25%",
        }
    }
}

impl Figures {
    pub fn new(table: &Table) -> Self {
        let column = |fields| Column { field: first_of(fields, table), ..Column::default() };
        Self { discounts: column(DISCOUNTS), taxes: column(TAXES) }
    }

    pub fn take(&mut self, table: &Table, row: &Row) {
        self.discounts.take(table, row);
        self.taxes.take(table, row);
    }

    /// Every way in which the table can be read.
    pub fn ways(&self, table: &Table, options: &Options) -> Vec<Units> {
        let (discounts, taxes) = (&self.discounts, &self.taxes);
        // A workbook shows 100% and stores 1, so there a free line does not rule out rates.
        let is_within_one =
            discounts.largest < 1.0 || (discounts.largest == 1.0 && table.origin.sheet.is_some());
        let discount_may_be = (discounts.largest > 0.0 && is_within_one).then_some(Unit::Rate);
        let discounts = discounts.units(table, options.discount, discount_may_be);
        let taxes = taxes.units(table, options.tax, taxes.as_rate_of_tax());
        let ways = discounts
            .iter()
            .flat_map(|&discount| taxes.iter().map(move |&tax| Units { discount, tax }));
        ways.collect()
    }
}

impl Column {
    fn take(&mut self, table: &Table, row: &Row) {
        let cell = self.field.map_or("", |field| table.cell(row, field));
        let figure = if cell.ends_with('%') { 0.0 } else { Number::roughly(cell) };
        self.largest = self.largest.max(figure);
        if figure > 0.0 && self.seen.len() < FIGURES_KEPT_MAX {
            let rough = |field| Number::roughly(table.cell(row, field));
            let worth = rough(Field::Quantity) * rough(Field::Price);
            let first = *self.seen.entry(figure.to_string()).or_insert(worth);
            // Rounding to a cent can give one amount to lines that are nearly alike.
            self.ignores_worth |= figure * (first - worth).abs() > 0.011 * first.max(worth);
            self.is_tiny |= figure * 100.0 < worth;
        }
    }

    /// `may_be` is what else than amounts the figures could be, under a header that does not say.
    fn units(&self, table: &Table, flag: Option<Unit>, may_be: Option<Unit>) -> Vec<Unit> {
        let Some(field) = self.field.filter(|_| !table.layout.is_platform()) else {
            return vec![Unit::Amount];
        };
        let header = table.header_of(field).to_lowercase();
        let says_percent = header.contains('%') || header.contains("percent");
        match (flag, field, self.largest) {
            (Some(unit), ..) => vec![unit],
            (None, Field::DiscountRate | Field::TaxRate, largest) => match largest {
                0.0 => vec![Unit::Percent],
                ..1.0 if !says_percent => vec![Unit::Rate],
                // A workbook keeps 25% as 0.25, whatever the header.
                ..=1.0 => vec![Unit::Rate, Unit::Percent],
                _ => vec![Unit::Percent],
            },
            _ if header.contains("amount") => vec![Unit::Amount],
            _ => [Unit::Amount].into_iter().chain(may_be).collect(),
        }
    }

    /// Small amounts of tax are common, so it takes more to doubt them than discounts.
    fn as_rate_of_tax(&self) -> Option<Unit> {
        // An order's row shows no worth to compare with.
        let has_no_worth = self.seen.values().all(|worth| *worth == 0.0);
        let is_few = self.seen.len() <= TAX_RATES_MAX;
        if TAX_RATES.contains(&(self.largest * 100.0).round()) {
            (self.is_tiny || self.ignores_worth || (has_no_worth && is_few)).then_some(Unit::Rate)
        } else {
            let is_of_lines = self.field == Some(Field::Tax);
            (TAX_RATES.contains(&self.largest) && self.ignores_worth && is_few && is_of_lines)
                .then_some(Unit::Percent)
        }
    }
}

fn first_of(fields: [Field; 3], table: &Table) -> Option<Field> {
    fields.into_iter().find(|field| table.columns.has(*field))
}
