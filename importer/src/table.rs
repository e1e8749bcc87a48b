//! A file's header: where it lies, its separator, its layout and its columns.

use crate::columns::{Columns, Mismatch};
use crate::field::Field;
use crate::layouts::Layout;
use crate::row::Row;
use crate::source::{Origin, Splitter};
use crate::{Options, quoted, refused};

/// How far down a header may lie, under titles and notes.
const HEADER_ROWS_MAX: usize = 50;
const HEADER_BYTES_MAX: usize = 256 << 10;
const SEPARATORS: [u8; 4] = *b",;\t|";

pub struct Table {
    pub origin: Origin,
    pub separator: u8,
    pub layout: &'static Layout,
    pub header: Row,
    pub columns: Columns,
}

impl Table {
    /// The header is the first row that names every required field, whichever separator that takes.
    pub fn find(
        origin: &Origin,
        text: &str,
        layouts: &[&'static Layout],
        options: &Options,
    ) -> Result<Self, String> {
        let top = &text[..text.floor_char_boundary(HEADER_BYTES_MAX)];
        let mut nearest = ((0, 0), "the file is empty".to_owned());
        for separator in SEPARATORS {
            for header in Splitter::new(separator).first_rows(top, HEADER_ROWS_MAX) {
                let mismatch = match first_layout(&header, layouts, options) {
                    Some(Ok((layout, columns))) => {
                        let origin = origin.clone();
                        return Ok(Self { origin, separator, layout, header, columns });
                    }
                    Some(Err(mismatch)) => mismatch,
                    None => continue,
                };
                let likeness = (mismatch.named, header.width());
                if likeness > nearest.0 {
                    let cells: Vec<String> = header.cells().take(30).map(quoted).collect();
                    let (number, cells) = (header.number, cells.join(", "));
                    nearest = (likeness, format!("{}. Row {number} has {cells}", mismatch.problem));
                }
            }
        }
        Err(nearest.1)
    }

    /// Files that were joined repeat the header, and some reports end in a few notes.
    pub fn is_data(&self, row: &Row) -> bool {
        let is_footer = || {
            let mut filled = row.cells().filter(|cell| !cell.is_empty());
            let says =
                |cell: &str| self.layout.footers.iter().any(|it| cell.to_lowercase().contains(it));
            filled.by_ref().take(3).filter(|cell| says(cell)).count() > 0 && filled.next().is_none()
        };
        row.number > self.header.number
            && !row.has_cells_of(&self.header)
            && (self.layout.footers.is_empty() || !is_footer())
    }

    /// A field's text; empty if the file has no column for it.
    pub fn cell<'a>(&self, row: &'a Row, field: Field) -> &'a str {
        self.columns.of(field).first().map_or("", |&column| refused::unguard(row.cell(column)))
    }

    /// Empty if the file has no column for the field.
    pub fn header_of(&self, field: Field) -> &str {
        self.cell(&self.header, field)
    }

    /// The columns that nothing is read from, with their headers.
    pub fn unread(&self) -> impl Iterator<Item = (usize, &str)> {
        let named = self.header.cells().enumerate().filter(|(_, name)| !name.is_empty());
        named.filter(|&(column, name)| !self.columns.reads(column) && name != refused::PROBLEM)
    }

    /// Whether a comma in a number is more likely to group thousands than to start decimals.
    pub fn prefers_point(&self) -> bool {
        self.separator == b','
    }
}

/// A file of one's own can have a platform's telltale headers and lack the rest, so each layout that
/// fits is tried. If none has its columns, the mismatch is the first one's.
fn first_layout(
    header: &Row,
    layouts: &[&'static Layout],
    options: &Options,
) -> Option<Result<(&'static Layout, Columns), Mismatch>> {
    let fitting = layouts.iter().filter(|it| it.fits(header, &options.ignore));
    let mut tried = fitting.map(|&it| Columns::find(header, it, options).map(|found| (it, found)));
    let first = tried.next()?;
    Some(first.or_else(|mismatch| tried.find(Result::is_ok).unwrap_or(Err(mismatch))))
}
