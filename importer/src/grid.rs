//! Splits CSV text into rows of cells.

use csv_core::{ReadFieldResult, ReaderBuilder};

/// Every cell's text in one buffer, so that a file costs little more memory than its size.
#[derive(Default)]
pub struct Grid {
    text: String,
    /// Cell `n` is the text between bounds `n` and `n + 1`.
    bounds: Vec<u32>,
    /// Each row's number, and the index of its first cell.
    rows: Vec<(u32, u32)>,
    /// The row at which reading stopped, because a stray quote would swallow the rows below.
    pub stray_quote: Option<u32>,
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    /// As a spreadsheet counts: from 1, with empty rows.
    pub number: u32,
    text: &'a str,
    bounds: &'a [u32],
}

impl Grid {
    /// Reads up to `limit` rows that are not empty. The text must be shorter than 4 GiB.
    pub fn split(text: &str, separator: u8, limit: usize) -> Self {
        let mut reader = ReaderBuilder::new().delimiter(separator).build();
        let mut grid = Self { bounds: vec![0], ..Self::default() };
        let mut cells = vec![0; text.len() + 1];
        let (mut rest, mut written, mut number) = (text.as_bytes(), 0, 1);
        while !rest.is_empty() && grid.rows.len() < limit {
            let (first, mut filled) = (grid.bounds.len() - 1, false);
            let mut row_ended = matches!(rest[0], b'\r' | b'\n');
            let mut raw = if row_ended { rest.split_off(..1).unwrap_or_default() } else { &[] };
            while !row_ended {
                // In `a, "b, c"` the quote opens the cell, though a space comes first.
                while let [b' ', after @ ..] = rest {
                    rest = after;
                }
                let (result, read, wrote) = reader.read_field(rest, &mut cells[written..]);
                (raw, rest) = rest.split_at(read);
                row_ended = result != ReadFieldResult::Field { record_end: false };
                if swallows_rows(raw, separator) {
                    grid.stray_quote = Some(number);
                    (rest, row_ended) = (&[], true);
                }
                filled |= !cells[written..written + wrote].trim_ascii().is_empty();
                written += wrote;
                grid.bounds.push(written as u32);
            }
            if raw.ends_with(b"\r") {
                rest = rest.strip_prefix(b"\n").unwrap_or(rest);
            }
            if filled {
                grid.rows.push((number, first as u32));
            } else {
                grid.bounds.truncate(first + 1);
                written = grid.bounds[first] as usize;
            }
            number += 1;
        }
        cells.truncate(written);
        grid.text = String::from_utf8(cells).expect("only ASCII was removed from valid text");
        grid
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn row(&self, index: usize) -> Row<'_> {
        let (number, first) = self.rows[index];
        let end = self.rows.get(index + 1).map_or(self.bounds.len() - 1, |next| next.1 as usize);
        Row { number, text: &self.text, bounds: &self.bounds[first as usize..=end] }
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        (0..self.len()).map(|index| self.row(index))
    }
}

/// Whether a cell opens a quote, runs over a line end, and does not end by closing the quote.
fn swallows_rows(raw: &[u8], separator: u8) -> bool {
    let Some(quoted) = raw.strip_prefix(b"\"") else { return false };
    let quoted = quoted.strip_suffix(&[separator]).unwrap_or(quoted).trim_ascii_end();
    !quoted.ends_with(b"\"") && quoted.iter().any(|byte| matches!(byte, b'\r' | b'\n'))
}

impl<'a> Row<'a> {
    pub fn width(self) -> usize {
        self.bounds.len() - 1
    }

    /// The cell without its padding; empty if the row is too short to have it.
    pub fn cell(self, column: usize) -> &'a str {
        let Some(&[start, end]) = self.bounds.get(column..column + 2) else { return "" };
        self.text[start as usize..end as usize]
            .trim_matches(|c: char| c.is_whitespace() || matches!(c, '\0' | '\u{feff}'))
    }

    pub fn cells(self) -> impl Iterator<Item = &'a str> {
        (0..self.width()).map(move |column| self.cell(column))
    }
}
