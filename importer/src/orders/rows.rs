//! One order's rows, and the values that they give for the order as a whole.

use ciranda_domain::money::Amount;
use ciranda_input::FieldError;
use ciranda_kernel::Timestamp;

use crate::field::Field;
use crate::layouts::Layout;
use crate::quoted;
use crate::record::{Cell, Fault, Record, plain};

pub struct Rows<'a> {
    /// Those that are about the order and are no line: from a file of orders, or a row of sums.
    own: Vec<Record<'a>>,
    /// At least one.
    pub lines: Vec<Record<'a>>,
}

impl<'a> Rows<'a> {
    pub fn new(mut own: Vec<Record<'a>>, mut lines: Vec<Record<'a>>) -> Self {
        let has_summary_rows = lines[0].sheet.table.layout.has_summary_rows;
        if let Some(index) = has_summary_rows.then(|| summary(&lines)).flatten() {
            own.push(lines.remove(index));
        }
        Self { own, lines }
    }

    /// Some line must remain. The first row may hold the order's own columns, so it stays for those,
    /// unless each row has its own share of them.
    pub fn remove_lines(&mut self, is_removed: impl Fn(&Record) -> bool) {
        if is_removed(&self.lines[0]) && self.layout().summed.is_empty() {
            self.own.push(self.lines[0]);
        }
        self.lines.retain(|line| !is_removed(line));
    }

    pub fn layout(&self) -> &'static Layout {
        self.lines[0].sheet.table.layout
    }

    pub fn all(&self) -> impl Iterator<Item = Record<'a>> {
        self.own.iter().chain(&self.lines).copied()
    }

    /// Whether there is a column for the field.
    pub fn has(&self, field: Field) -> bool {
        self.own.iter().chain(&self.lines[..1]).any(|record| record.has(field))
    }

    /// The cells of a field that are filled in. Those of the order's own rows hide its lines'.
    pub fn cells(&self, field: Field) -> Vec<Cell<'a>> {
        if !self.has(field) {
            return Vec::new();
        }
        let filled = |records: &[Record<'a>]| {
            Vec::from_iter(records.iter().flat_map(|it| it.cells(field)).filter_map(Cell::filled))
        };
        Some(filled(&self.own)).filter(|own| !own.is_empty()).unwrap_or_else(|| filled(&self.lines))
    }

    /// The first that is filled in.
    pub fn text(&self, field: Field) -> Option<String> {
        self.cells(field).first().map(|cell| plain(cell.text).into())
    }

    pub fn times(&self, field: Field) -> Result<Vec<Timestamp>, Fault> {
        let mut cells = self.cells(field);
        cells.dedup_by_key(|cell| cell.text);
        cells.into_iter().map(Cell::time).collect()
    }

    /// A value of the whole order: any of its rows may give it, but they may not disagree.
    pub fn agreed<T: PartialEq>(
        &self,
        field: Field,
        read: impl Fn(Cell<'a>) -> Result<T, Fault>,
    ) -> Result<Option<T>, Fault> {
        agreed(self.cells(field), |cell| read(cell).map(Some))
    }

    /// An amount of the whole order, or `None` if no row gives one.
    pub fn amount(
        &self,
        field: Field,
        read: impl Fn(Cell<'a>) -> Result<Amount, Fault>,
    ) -> Result<Option<Amount>, Fault> {
        self.amount_of(self.cells(field), read)
    }

    /// The same, for one of the columns of a field that has several.
    pub fn amount_of(
        &self,
        cells: Vec<Cell<'a>>,
        read: impl Fn(Cell<'a>) -> Result<Amount, Fault>,
    ) -> Result<Option<Amount>, Fault> {
        let Some(first) = cells.first() else { return Ok(None) };
        if self.layout().summed.contains(&first.field) {
            return cells
                .into_iter()
                .try_fold(0, |sum: Amount, cell| Ok(sum.saturating_add(read(cell)?)))
                .map(Some);
        }
        // Many files give it on the first row, and zero on the others.
        let amount = agreed(cells, |cell| Ok(Some(read(cell)?).filter(|amount| *amount != 0)))?;
        Ok(amount.or(Some(0)))
    }

    pub fn fault(&self, problem: impl Into<String>) -> Fault {
        self.own.first().unwrap_or(&self.lines[0]).fault(problem)
    }

    /// Turns a path from the domain's checks, such as `lines[2].quantity`, into a row of the file.
    pub fn locate(&self, FieldError { field, message }: &FieldError) -> Fault {
        let field = field.trim_start_matches("order.").trim_start_matches("past.");
        let in_line = field.strip_prefix("lines[").and_then(|path| {
            let (index, field) = path.split_once("].")?;
            Some(self.lines.get(index.parse::<usize>().ok()?)?.fault(format!("{field} {message}")))
        });
        in_line.unwrap_or_else(|| self.fault(format!("{field} {message}")))
    }
}

fn agreed<'a, T: PartialEq>(
    mut cells: Vec<Cell<'a>>,
    read: impl Fn(Cell<'a>) -> Result<Option<T>, Fault>,
) -> Result<Option<T>, Fault> {
    cells.dedup_by_key(|cell| cell.text);
    let mut first = None;
    for cell in cells {
        match (&first, read(cell)?) {
            (None, Some(value)) => first = Some((cell, value)),
            (Some((earlier, value)), Some(other)) if *value != other => {
                let (text, row) = (quoted(earlier.text), earlier.record.place.row);
                return Err(
                    cell.fault(&format!("differs from {text} in row {row} of the same order"))
                );
            }
            _ => {}
        }
    }
    Ok(first.map(|(_, value)| value))
}

/// The row that names no product, and has the quantity of all the others together.
fn summary(lines: &[Record]) -> Option<usize> {
    let quantity = |line: &Record| line.cell(Field::Quantity).count().unwrap_or(0);
    let all = lines.iter().map(quantity).fold(0, i64::saturating_add);
    let is_summary = |line: &Record| {
        let is_nameless = [Field::Name, Field::Sku].iter().all(|it| line.cell(*it).text.is_empty());
        is_nameless && [0, all - quantity(line)].contains(&quantity(line))
    };
    lines.iter().position(is_summary).filter(|_| lines.len() > 1)
}
