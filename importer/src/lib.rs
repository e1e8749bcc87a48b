//! Turns files of orders or stock, as platforms export them and people save them, into API
//! requests. It sends nothing.
//!
//! A file is read once, as rows (`source`). Its header shows its layout (`layouts`, `columns`), and
//! a `survey` of its cells shows how to read numbers and dates. Meanwhile the rows are grouped on
//! disk by order or SKU (`groups`). An [`Import`] then gives an [`Entry`] for each group.

mod columns;
mod date;
mod field;
mod files;
mod groups;
mod import;
mod layouts;
mod number;
mod orders;
mod reading;
mod record;
mod refused;
mod request;
mod row;
mod shape;
mod sheet;
mod sorter;
mod source;
mod status;
mod stock;
mod survey;
mod table;
#[cfg(test)]
mod tests;
mod units;
mod unread;

pub use columns::Mapping;
pub use date::DateOrder;
pub use encoding_rs::Encoding;
pub use import::{FileReading, Import};
pub use number::DecimalMark;
pub use refused::RefusedFiles;
pub use request::{Entry, OrderSummary, Post, Refusal, Request};
pub use status::StatusWord;
pub use units::Unit;

/// How to read a file, where its content does not show that.
#[derive(Clone, Debug)]
pub struct Options {
    /// For files with no byte-order mark.
    pub encoding: &'static Encoding,
    /// Those to read of a workbook that has several.
    pub sheets: Vec<String>,
    pub decimal: Option<DecimalMark>,
    pub dates: Option<DateOrder>,
    pub map: Vec<Mapping>,
    /// The headers of columns to leave unread.
    pub ignore: Vec<String>,
    /// For orders that do not name their own.
    pub currency: Option<String>,
    /// Goes before each order's id.
    pub prefix: String,
    pub discount: Option<Unit>,
    pub tax: Option<Unit>,
    pub prices: Option<Prices>,
    pub statuses: Vec<StatusWord>,
}

/// Whether a file's prices include their tax.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Prices {
    Net,
    Gross,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            encoding: encoding_rs::UTF_8,
            sheets: Vec::new(),
            decimal: None,
            dates: None,
            map: Vec::new(),
            ignore: Vec::new(),
            currency: None,
            prefix: String::new(),
            discount: None,
            tax: None,
            prices: None,
            statuses: Vec::new(),
        }
    }
}

/// A whole file cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[error("{file}: {problem}")]
pub struct FileError {
    file: String,
    problem: String,
}

impl FileError {
    fn new(file: impl ToString, problem: impl ToString) -> Self {
        Self { file: file.to_string(), problem: problem.to_string() }
    }

    fn temporary(error: std::io::Error) -> Self {
        let problem = format!("cannot keep the rows in this folder, which TMPDIR sets: {error}");
        Self::new(std::env::temp_dir().display(), problem)
    }
}

/// A cell for a message: short, and with nothing in it that a terminal would obey.
fn quoted(cell: &str) -> String {
    const CHARS_MAX: usize = 64;
    match cell.char_indices().nth(CHARS_MAX) {
        Some((end, _)) => format!("{:?}…", &cell[..end]),
        None => format!("{cell:?}"),
    }
}
