//! A file as a table: its encoding, separator, header and rows.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::columns::{Columns, Field, Schema};
use crate::grid::{Grid, Row};
use crate::{FileError, Options};

/// Files are held in memory. Decoded, this much stays within a [`Grid`]'s 32-bit offsets.
const FILE_BYTES_MAX: u64 = 1 << 30;
/// How far down a header may lie, under titles and notes.
const HEADER_ROWS_MAX: usize = 50;
const HEADER_BYTES_MAX: usize = 256 << 10;
const SEPARATORS: [u8; 4] = *b",;\t|";

pub struct Table {
    pub path: PathBuf,
    pub separator: u8,
    pub columns: Columns,
    pub grid: Grid,
    header: usize,
    /// The cells that a row needs to reach the last named column, and the most that it may have.
    widths: (usize, usize),
}

impl Table {
    pub fn open(path: &Path, schema: &Schema, options: &Options) -> Result<Self, FileError> {
        let failed = |problem| FileError { path: path.into(), problem };
        let bytes = load(path).map_err(|error| failed(error.to_string()))?;
        let (text, encoding, malformed) = options.encoding.decode(&bytes);
        if malformed {
            let line = text.split('\u{fffd}').next().unwrap_or("").split('\n').count();
            return Err(failed(format!(
                "line {line} is not {} text; save the file as CSV in UTF-8, or name its encoding, \
                 as in --encoding windows-1252",
                encoding.name()
            )));
        }
        let (separator, header, columns) = find_header(&text, schema, options).map_err(failed)?;
        let grid = Grid::split(&text, separator, usize::MAX);
        if let Some(row) = grid.stray_quote {
            return Err(failed(format!(
                "row {row} opens a quote (\") and does not close it, which hides the rows below"
            )));
        }
        let names = grid.row(header);
        let named = (0..names.width()).rfind(|&n| !names.cell(n).is_empty()).map_or(0, |n| n + 1);
        // Some programs end every row but the header with a separator.
        let narrowest = grid.rows().skip(header + 1).map(Row::width).min().unwrap_or(0);
        let widths = (named, names.width().max(narrowest));
        Ok(Self { path: path.into(), separator, columns, grid, header, widths })
    }

    pub fn header(&self) -> Row<'_> {
        self.grid.row(self.header)
    }

    /// The rows of data, each with its index in the grid. Files that were joined repeat the header.
    pub fn rows(&self) -> impl Iterator<Item = (usize, Row<'_>)> {
        let rows = self.grid.rows().enumerate().skip(self.header + 1);
        rows.filter(|(_, row)| !row.cells().eq(self.header().cells()))
    }

    /// A field's text; empty if the file has no column for it.
    pub fn cell<'a>(&self, row: Row<'a>, field: Field) -> &'a str {
        self.columns.of(field).map_or("", |column| crate::refused::unguard(row.cell(column)))
    }

    /// A row with a cell too many or too few has its values under the wrong headers, and the sum
    /// at the foot of a report would pass for an order or a SKU.
    pub fn check_shape(&self, row: Row) -> Result<(), String> {
        let ((least, most), width) = (self.widths, row.width());
        let overflows = (self.header().width()..width).any(|column| !row.cell(column).is_empty());
        if row.number == self.grid.row(self.grid.len() - 1).number && is_sum(row) {
            Err("the last row looks like a sum; delete it, or move it up if it is not one".into())
        } else if width < least {
            Err(format!("the row has only {width} of the header's {least} cells"))
        } else if width > most || overflows {
            Err(format!(
                "the row has {width} cells and the header {least}; put quotes around any cell \
                 that holds {:?}",
                char::from(self.separator)
            ))
        } else {
            Ok(())
        }
    }

    /// The headers of the columns that nothing is read from.
    pub fn unread(&self) -> impl Iterator<Item = &str> {
        let headers = self.header().cells().enumerate();
        headers
            .filter(|&(column, _)| !self.columns.reads(column))
            .map(|(_, name)| name)
            .filter(|name| !name.is_empty() && *name != crate::refused::PROBLEM)
    }
}

fn is_sum(row: Row) -> bool {
    let label = row.cells().find(|cell| !cell.is_empty()).unwrap_or("").to_lowercase();
    matches!(label.trim_end_matches(':'), "total" | "totals" | "grand total" | "sum")
}

fn load(path: &Path) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::other("the file is larger than 1 GiB; split it between orders");
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    if size > FILE_BYTES_MAX {
        return Err(too_large());
    }
    // A pipe does not tell its size.
    let mut bytes = Vec::with_capacity(size as usize);
    if file.take(FILE_BYTES_MAX + 1).read_to_end(&mut bytes)? as u64 > FILE_BYTES_MAX {
        return Err(too_large());
    }
    Ok(bytes)
}

/// The header is the first row that names every required field, whichever separator that takes.
fn find_header(
    text: &str,
    schema: &Schema,
    options: &Options,
) -> Result<(u8, usize, Columns), String> {
    let top = &text[..text.floor_char_boundary(HEADER_BYTES_MAX)];
    let mut nearest = ((0, 0), "the file is empty".to_owned());
    for separator in SEPARATORS {
        for (index, row) in Grid::split(top, separator, HEADER_ROWS_MAX).rows().enumerate() {
            let mismatch = match Columns::find(row, schema, &options.map) {
                Ok(columns) => return Ok((separator, index, columns)),
                Err(mismatch) => mismatch,
            };
            let likeness = (mismatch.named, row.width());
            if likeness > nearest.0 {
                let cells: Vec<String> = row.cells().take(30).map(crate::quoted).collect();
                let (number, cells) = (row.number, cells.join(", "));
                let problem = format!("{}. Row {number} has {cells}", mismatch.problem);
                nearest = (likeness, problem);
            }
        }
    }
    Err(nearest.1)
}
