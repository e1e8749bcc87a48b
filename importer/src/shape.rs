//! Whether a row has its cells under the right headers.

use crate::row::Row;
use crate::table::Table;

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

impl Shape {
    pub fn new(header: &Row) -> Self {
        let least = (0..header.width()).rfind(|&n| !header.cell(n).is_empty()).map_or(0, |n| n + 1);
        Self { least, named: header.width(), ..Self::default() }
    }

    pub fn take(&mut self, row: &Row) {
        self.narrowest = Some(self.narrowest.unwrap_or(usize::MAX).min(row.width()));
        self.last_row = row.number;
    }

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
