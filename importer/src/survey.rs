//! What a file's cells show about how to read them, gathered in one pass over its rows.

use std::collections::BTreeMap;

use ciranda_domain::limits::LOCATIONS_MAX;
use indexmap::IndexSet;

use crate::date::{self, DateOrder};
use crate::field::Field;
use crate::number::{DecimalMark, Number, Unit};
use crate::reading::{Proof, Reading};
use crate::record::plain;
use crate::row::Row;
use crate::table::Table;
use crate::unread::Unread;

pub struct Survey {
    /// The columns that are read, each with its cell in the row above, which need not be seen again.
    columns: Vec<(Field, usize, String)>,
    pub shape: Shape,
    pub decimal: Proof<DecimalMark>,
    pub dates: Proof<DateOrder>,
    /// The first, with its row.
    pub ambiguous_date: Option<(u32, String)>,
    pub discounts: Figures,
    pub taxes: Figures,
    pub locations: IndexSet<String>,
    /// The fields that have had a digit in them.
    pub with_digits: Vec<Field>,
    pub unread: Unread,
}

/// How wide a row may be, and which is the last.
#[derive(Clone, Copy, Default)]
pub struct Shape {
    /// The cells that it takes to reach the last named column, and those that the header has.
    least: usize,
    named: usize,
    /// Some programs end every row but the header with a separator.
    narrowest: Option<usize>,
    last_row: u32,
}

/// The numbers in a column of discounts or taxes, which may be amounts or rates. Zeros, and cells
/// that end in `%`, show nothing.
#[derive(Default)]
pub struct Figures {
    largest: f64,
    /// The first few, each with the worth of the first line that it stood on.
    seen: BTreeMap<String, f64>,
    /// An amount of tax follows its line's worth, and is hardly ever under a hundredth of it.
    ignores_worth: bool,
    is_tiny: bool,
}

impl Survey {
    pub fn new(table: &Table) -> Self {
        let header = &table.header;
        let least = (0..header.width()).rfind(|&n| !header.cell(n).is_empty()).map_or(0, |n| n + 1);
        let counts = table.columns.of_locations.iter().map(|&column| (Field::OnHand, column));
        let columns = table.columns.all().chain(counts).map(|(field, n)| (field, n, String::new()));
        Self {
            columns: columns
                .filter(|(it, ..)| it.is_number() || it.is_date() || *it == Field::Location)
                .collect(),
            shape: Shape { least, named: header.width(), ..Shape::default() },
            decimal: Proof::None,
            dates: Proof::None,
            ambiguous_date: None,
            discounts: Figures::default(),
            taxes: Figures::default(),
            locations: table
                .columns
                .of_locations
                .iter()
                .map(|&n| plain(header.cell(n)).into())
                .collect(),
            with_digits: Vec::new(),
            unread: Unread::new(table),
        }
    }

    pub fn take(&mut self, table: &Table, row: &Row) {
        self.shape.narrowest = Some(self.shape.narrowest.unwrap_or(usize::MAX).min(row.width()));
        self.shape.last_row = row.number;
        if self.shape.check(table, row).is_err() {
            return;
        }
        for (field, column, above) in &mut self.columns {
            let cell = row.cell(*column);
            if cell.is_empty() || cell == above {
                continue;
            }
            cell.clone_into(above);
            if field.is_date() {
                let reading = date::reading(cell);
                if matches!(reading, Reading::Ambiguous) {
                    self.ambiguous_date.get_or_insert_with(|| (row.number, cell.into()));
                }
                self.dates.take(reading);
            } else if field.is_number() {
                let figure = Number::within(cell);
                if !figure.is_empty() && !self.with_digits.contains(field) {
                    self.with_digits.push(*field);
                }
                if figure.contains(['.', ',']) {
                    self.decimal.take(Number::reading(figure));
                }
            } else if self.locations.len() <= LOCATIONS_MAX {
                self.locations.insert(plain(&cell[..cell.floor_char_boundary(256)]).into());
            }
        }
        let rough = |field| Number::roughly(table.cell(row, field));
        let worth = || rough(Field::Quantity) * rough(Field::Price);
        let figure =
            |amount, rate| table.cell(row, if table.columns.has(rate) { rate } else { amount });
        let is_of_order =
            table.columns.has(Field::OrderDiscount) && !table.columns.has(Field::Price);
        let discount = if is_of_order { Field::OrderDiscount } else { Field::Discount };
        self.discounts.take(figure(discount, Field::DiscountRate), worth);
        self.taxes.take(figure(Field::Tax, Field::TaxRate), worth);
        self.unread.take(row);
    }
}

impl Shape {
    /// A row with a cell too many or too few has its values under the wrong headers, and the sum
    /// at the foot of a report would pass for an order or a SKU.
    pub fn check(&self, table: &Table, row: &Row) -> Result<(), String> {
        let (Self { least, named, .. }, width) = (*self, row.width());
        let overflows = (named..width).any(|column| !row.cell(column).is_empty());
        // A workbook does not store the empty cells at the end of a row.
        let is_short = width < least && table.origin.sheet.is_none();
        if row.number == self.last_row && is_sum(row) {
            Err("the last row looks like a sum; delete it, or move it up if it is not one".into())
        } else if is_short {
            Err(format!("the row has only {width} of the header's {least} cells"))
        } else if width > named.max(self.narrowest.unwrap_or(0)) || overflows {
            Err(format!(
                "the row has {width} cells and the header {least}; put quotes around any cell \
                 that holds {:?}",
                char::from(table.separator)
            ))
        } else {
            Ok(())
        }
    }
}

fn is_sum(row: &Row) -> bool {
    let label = row.cells().find(|cell| !cell.is_empty()).unwrap_or("").trim_end_matches(':');
    ["total", "totals", "grand total", "sum"].iter().any(|sum| label.eq_ignore_ascii_case(sum))
}

impl Figures {
    const SEEN_MAX: usize = 200;

    fn take(&mut self, cell: &str, worth: impl Fn() -> f64) {
        let figure =
            if cell.is_empty() || cell.ends_with('%') { 0.0 } else { Number::roughly(cell) };
        if figure == 0.0 {
            return;
        }
        self.largest = self.largest.max(figure);
        if self.seen.len() < Self::SEEN_MAX {
            let worth = worth();
            let first = *self.seen.entry(figure.to_string()).or_insert(worth);
            self.ignores_worth |= first.max(worth) > 1.25 * first.min(worth);
            self.is_tiny |= figure * 100.0 < worth;
        }
    }

    /// What the figures may be under a header that says `Discount`, and no more.
    pub fn units_of_discount(&self) -> &'static [Unit] {
        if self.are_fractions() { &[Unit::Amount, Unit::Rate] } else { &[Unit::Amount] }
    }

    /// The same for `Tax`. Small amounts of tax are common, so it takes more to doubt them.
    pub fn units_of_tax(&self) -> &'static [Unit] {
        match (self.are_fractions(), self.ignores_worth) {
            (true, ignores_worth) if ignores_worth || self.is_tiny => &[Unit::Amount, Unit::Rate],
            (false, true) if self.seen.len() == 1 && self.largest <= 100.0 => {
                &[Unit::Amount, Unit::Percent]
            }
            _ => &[Unit::Amount],
        }
    }

    /// The same under a header that names a rate. A workbook keeps 25% as 0.25, whatever the header.
    pub fn units_of_rate(&self, header: &str) -> &'static [Unit] {
        let says_percent = header.contains('%') || header.to_lowercase().contains("percent");
        match self.largest {
            0.0 => &[Unit::Percent],
            ..1.0 if !says_percent => &[Unit::Rate],
            ..=1.0 => &[Unit::Rate, Unit::Percent],
            _ => &[Unit::Percent],
        }
    }

    fn are_fractions(&self) -> bool {
        0.0 < self.largest && self.largest < 1.0
    }
}
