//! Splits CSV text into rows of cells.

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

use super::text::ROW_BYTES_MAX;
use crate::row::Row;

/// As many as a spreadsheet has.
const COLUMNS_MAX: usize = 16_384;

pub struct Splitter {
    reader: Reader,
    separator: u8,
    rows: u32,
    cell: Vec<u8>,
}

impl Splitter {
    pub fn new(separator: u8) -> Self {
        let reader = ReaderBuilder::new().delimiter(separator).build();
        Self { reader, separator, rows: 0, cell: vec![0; ROW_BYTES_MAX + 1] }
    }

    /// The row that the text starts with, and how many bytes of it that takes.
    pub fn split(&mut self, text: &str) -> Result<Option<(Row, usize)>, String> {
        let window = &text.as_bytes()[..text.floor_char_boundary(ROW_BYTES_MAX)];
        let Some(first) = window.first() else { return Ok(None) };
        self.rows += 1;
        let (mut row, mut rest) = (Row::new(self.rows), window);
        let mut row_ended = matches!(first, b'\r' | b'\n');
        let mut raw = if row_ended { rest.split_off(..1).unwrap_or_default() } else { &[] };
        while !row_ended && row.width() <= COLUMNS_MAX {
            // In `a, "b, c"` the quote opens the cell, though a space comes first.
            while let [b' ', after @ ..] = rest {
                rest = after;
            }
            let (result, read, wrote) = self.reader.read_field(rest, &mut self.cell);
            (raw, rest) = rest.split_at(read);
            row_ended = result != ReadFieldResult::Field { record_end: false };
            if swallows_rows(raw, self.separator) {
                return Err(format!(
                    "row {} opens a quote (\") and does not close it, which hides the rows below",
                    row.number
                ));
            }
            row.push(
                str::from_utf8(&self.cell[..wrote]).expect("only ASCII was removed from text"),
            );
        }
        if row.width() > COLUMNS_MAX || (rest.is_empty() && window.len() < text.len()) {
            let (number, size) = (row.number, ROW_BYTES_MAX >> 20);
            return Err(format!("row {number} has over {size} MiB, or over {COLUMNS_MAX} cells"));
        }
        if raw.ends_with(b"\r") {
            rest = rest.strip_prefix(b"\n").unwrap_or(rest);
        }
        Ok(Some((row, window.len() - rest.len())))
    }

    /// The first rows that are not empty, as far as they can be read.
    pub fn first_rows(mut self, mut text: &str, limit: usize) -> Vec<Row> {
        let rows = std::iter::from_fn(|| {
            let (row, length) = self.split(text).ok()??;
            text = &text[length..];
            Some(row)
        });
        rows.filter(|row| !row.is_blank()).take(limit).collect()
    }
}

/// Whether a cell opens a quote, runs over a line end, and does not end by closing the quote.
fn swallows_rows(raw: &[u8], separator: u8) -> bool {
    let Some(quoted) = raw.strip_prefix(b"\"") else { return false };
    let quoted = quoted.strip_suffix(&[separator]).unwrap_or(quoted).trim_ascii_end();
    // Reports with tabs quote nothing, so there an inch sign in a later row would close the quote.
    let spans_cells = separator == b'\t' && quoted.contains(&separator);
    (spans_cells || !quoted.ends_with(b"\""))
        && quoted.iter().any(|byte| matches!(byte, b'\r' | b'\n'))
}
