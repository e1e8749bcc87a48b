//! Turns CSV files of orders or stock, as people save them, into API requests. It sends nothing.
//!
//! A file is split into a `Grid` of cells, gains a header as a `Table`, and yields values as a
//! `Sheet`. An [`Import`] groups its rows by order or SKU, and gives an [`Entry`] for each group.

mod columns;
mod date;
mod grid;
mod import;
mod number;
mod orders;
mod reading;
mod refused;
mod sheet;
mod stock;
mod table;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

pub use columns::Mapping;
pub use date::DateOrder;
pub use encoding_rs::Encoding;
pub use import::{Entry, Import, Refusal, Request};
pub use number::DecimalMark;

/// How to read a file, where its content does not show that.
#[derive(Clone, Debug)]
pub struct Options {
    /// For files with no byte-order mark.
    pub encoding: &'static Encoding,
    pub decimal: Option<DecimalMark>,
    pub dates: Option<DateOrder>,
    pub map: Vec<Mapping>,
}

impl Default for Options {
    fn default() -> Self {
        Self { encoding: encoding_rs::UTF_8, decimal: None, dates: None, map: Vec::new() }
    }
}

/// A whole file cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[error("{path}: {problem}")]
pub struct FileError {
    path: PathBuf,
    problem: String,
}

/// A cell for a message: short, and with nothing in it that a terminal would obey.
fn quoted(cell: &str) -> String {
    const CHARS_MAX: usize = 64;
    match cell.char_indices().nth(CHARS_MAX) {
        Some((end, _)) => format!("{:?}…", &cell[..end]),
        None => format!("{cell:?}"),
    }
}
