//! What a file's cells show about how to read them, gathered in one pass over its rows.

use chrono::Datelike;
use ciranda_domain::limits::LOCATIONS_MAX;
use indexmap::IndexSet;

use crate::date::{self, DateOrder};
use crate::field::Field;
use crate::number::{DecimalMark, Number};
use crate::reading::{Proof, Reading};
use crate::record::plain;
use crate::row::Row;
use crate::shape::Shape;
use crate::table::Table;
use crate::units::Figures;
use crate::unread::Unread;

pub struct Survey {
    /// The columns that are read, each with its cell in the row above, which need not be seen again.
    columns: Vec<(Field, usize, String)>,
    pub shape: Shape,
    pub decimal: Proof<DecimalMark>,
    pub dates: Proof<DateOrder>,
    /// The first, with its row.
    pub ambiguous_date: Option<(u32, String)>,
    /// Whether every date that needs no convention could have its day and month turned round, if any does.
    pub plain_dates_can_turn: Option<bool>,
    pub figures: Figures,
    pub locations: IndexSet<String>,
    /// The fields that have had a number in them.
    pub with_figures: Vec<Field>,
    pub unread: Unread,
}

impl Survey {
    pub fn new(table: &Table) -> Self {
        let header = &table.header;
        let counts = table.columns.of_locations.iter().map(|&column| (Field::OnHand, column));
        let columns = table.columns.all().chain(counts).map(|(field, n)| (field, n, String::new()));
        Self {
            columns: columns
                .filter(|(it, ..)| it.is_number() || it.is_date() || *it == Field::Location)
                .collect(),
            shape: Shape::new(header),
            decimal: Proof::None,
            dates: Proof::None,
            ambiguous_date: None,
            plain_dates_can_turn: None,
            figures: Figures::new(table),
            locations: table
                .columns
                .of_locations
                .iter()
                .map(|&n| plain(header.cell(n)).into())
                .collect(),
            with_figures: Vec::new(),
            unread: Unread::new(table),
        }
    }

    pub fn take(&mut self, table: &Table, row: &Row) {
        self.shape.take(row);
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
                if let Reading::Plain(time) = reading {
                    *self.plain_dates_can_turn.get_or_insert(true) &= time.day() <= 12;
                }
                self.dates.take(reading);
            } else if field.is_number() {
                let figure = Number::within(cell);
                if !self.with_figures.contains(field) && Number::is_figure(cell) {
                    self.with_figures.push(*field);
                }
                if figure.contains(['.', ',']) {
                    self.decimal.take(Number::reading(figure));
                }
            } else if self.locations.len() <= LOCATIONS_MAX {
                self.locations.insert(plain(&cell[..cell.floor_char_boundary(256)]).into());
            }
        }
        self.figures.take(table, row);
        self.unread.take(row);
    }
}
