//! The layouts of files. To add a platform, copy one of the files beside this, and list it here.

mod amazon;
mod ebay;
mod etsy;
mod plain;
mod shopify;

use crate::columns::fold;
use crate::date::DateOrder;
use crate::field::Field;
use crate::row::Row;

/// A file has the first layout whose signature and required columns its header has.
pub const OF_ORDERS: &[&Layout] =
    &[&shopify::ORDERS, &etsy::SOLD_ITEMS, &amazon::ORDERS, &ebay::ORDERS, &plain::LINES];
pub const OF_STOCK: &[&Layout] = &[&shopify::INVENTORY, &plain::STOCK];
/// For a file of orders whose lines are in another.
pub const OF_ORDERS_WITHOUT_LINES: &[&Layout] = &[&plain::ORDERS];

/// A shop may add these to an export that lacks them, under the headers of a plain file.
const ADDED_BY_HAND: [Field; 8] = [
    Field::CustomerId,
    Field::Status,
    Field::PaymentStatus,
    Field::FulfilmentStatus,
    Field::Refunded,
    Field::CancelledAt,
    Field::QuantityShipped,
    Field::OrderedAt,
];

pub struct Layout {
    pub name: &'static str,
    pub holds: Holds,
    /// Sets of headers, of which a file must have one whole. A header with a hyphen must be spelled
    /// with it. With no set, any file has this layout.
    pub signatures: &'static [&'static str],
    /// Each field's usual headers. Those after a semicolon count only if the file has none before it.
    pub columns: &'static [(Field, &'static str)],
    /// Columns that are known to add nothing to those.
    pub unread: &'static str,
    /// The order's amounts of which each row has its own share. Any other is given once, or repeated.
    pub summed: &'static [Field],
    /// How the platform writes a date like `03/04/24`.
    pub dates: Option<DateOrder>,
    /// The currencies in which its prices include tax, each with the rates that this can have.
    pub gross_in: &'static [(&'static str, &'static str)],
    /// Whether the sign beside a price is all that shows its currency.
    pub has_currency_signs: bool,
    /// Whether an order of several lines starts with a row that sums them.
    pub has_summary_rows: bool,
    /// In lower case: what the rows under the table say.
    pub footers: &'static [&'static str],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    /// A row for each line of an order.
    Lines,
    /// A row for each order.
    Orders,
    Stock,
}

impl Layout {
    const DEFAULT: Self = Self {
        name: "",
        holds: Holds::Lines,
        signatures: &[],
        columns: &[],
        unread: "",
        summed: &[],
        dates: None,
        gross_in: &[],
        has_currency_signs: false,
        has_summary_rows: false,
        footers: &[],
    };

    /// Whether it is one platform's, and so known more closely than a file that anyone may have made.
    pub fn is_platform(&self) -> bool {
        !self.signatures.is_empty()
    }

    pub fn fits(&self, header: &Row, ignored: &[String]) -> bool {
        let ignored = Vec::from_iter(ignored.iter().map(|it| fold(it)));
        let cells = header.cells().map(|cell| (cell, fold(cell)));
        let (cells, folded): (Vec<_>, Vec<_>) =
            cells.filter(|(_, folded)| !ignored.contains(folded)).unzip();
        let has = |name: &str| match name.contains('-') {
            true => cells.iter().any(|cell| cell.eq_ignore_ascii_case(name.trim())),
            false => folded.contains(&fold(name)),
        };
        !self.is_platform() || self.signatures.iter().any(|names| names.split(',').all(has))
    }

    pub fn headers(&self, field: Field) -> &'static str {
        match self.columns.iter().find(|(it, _)| *it == field) {
            Some((_, headers)) => headers,
            None if self.is_platform() && ADDED_BY_HAND.contains(&field) => {
                plain::LINES.headers(field)
            }
            None => "",
        }
    }
}

/// Whether the header has one of the names that can only mean this field.
pub fn clearly_names(header: &Row, field: Field) -> bool {
    let usual = [&plain::LINES, &plain::STOCK].map(|layout| layout.headers(field));
    let mut clear =
        usual.iter().filter_map(|all| all.split(';').next()).flat_map(|it| it.split(','));
    clear.any(|name| !name.is_empty() && header.cells().any(|cell| fold(cell) == fold(name)))
}
