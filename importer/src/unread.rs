//! Finds the unread columns that may bear on an order's money, date or state. The import stops for
//! them, since leaving one out could give a wrong order with no sign of it.

use crate::field::Field;
use crate::layouts::Holds;
use crate::number::Number;
use crate::reading::Reading;
use crate::record::is_nothing;
use crate::row::Row;
use crate::table::Table;
use crate::{date, quoted};

const MONEY: &str = "charge charges coupon delivery discount discounts duties duty fee fees freight \
    gratuity gst handling hst insurance postage promo promotion pst rebate shipping surcharge tax \
    taxes tip total vat voucher";
const STATE: &str = "cancel canceled cancellation cancelled delivered dispatched fulfilled \
    fulfillment fulfilment paid refund refunded refunds returned shipped status void voided";
/// Beside a word of money or of state, these show that the column is about something else.
const LABELS: &str = "address by category center centre channel city class code country days from \
    id ids items margin method name no number phone postal postcode profit reason ref reference \
    street to tracking type via weight zip zipcode zone";
const NOT_MONEY: &str = "date qty quantity time units";
const NO: [&str; 5] = ["false", "no", "n", "none", "-"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Bearing {
    Money,
    Currency,
    State,
    Date,
}

pub struct Unread {
    /// Until a cell shows that they matter.
    watched: Vec<(usize, Bearing)>,
    found: Vec<(usize, Bearing)>,
}

impl Unread {
    pub fn new(table: &Table) -> Self {
        let unknown = table.unread().filter(|(column, _)| table.columns.is_unknown(*column));
        let watched = unknown.map(|(column, header)| (column, bearing(header)));
        // A platform's layout has its columns of dates and state, and its exports have many others.
        let matters = |(_, bearing): &(usize, Bearing)| {
            table.layout.holds != Holds::Stock
                && (!table.layout.is_platform() || *bearing == Bearing::Money)
        };
        Self { watched: watched.filter(matters).collect(), found: Vec::new() }
    }

    pub fn take(&mut self, row: &Row) {
        self.watched.retain(|&(column, bearing)| {
            let cell = row.cell(column);
            if is_nothing(cell) {
                return true;
            }
            let is_figure = cell.chars().filter(|c| c.is_alphabetic()).count() <= 3;
            let is_zero =
                cell.contains('0') && Number::within(cell).trim_matches(['0', '.', ',']).is_empty();
            let matters = match bearing {
                Bearing::Money => is_figure && Number::roughly(cell) != 0.0,
                Bearing::Currency => true,
                Bearing::State => !is_zero && !NO.iter().any(|no| cell.eq_ignore_ascii_case(no)),
                Bearing::Date => {
                    !matches!(date::reading(cell), Reading::Invalid)
                        && matches!(Number::reading(cell), Reading::Invalid)
                }
            };
            self.found.extend(matters.then_some((column, bearing)));
            // Any column might hold the date, so only its first cell is tried for that.
            !matters && bearing != Bearing::Date
        });
    }

    /// `is_settled` says whether the orders have a field, or the user has said that they do not.
    pub fn check(&self, table: &Table, is_settled: impl Fn(Field) -> bool) -> Result<(), String> {
        let complaint = |&(column, bearing): &(usize, Bearing)| {
            let (about, fields) = match bearing {
                // An order that comes to its own total has all its money.
                Bearing::Money if !is_settled(Field::OrderTotal) => {
                    ("money", "discount, tax, shipping_fee, fee or total")
                }
                Bearing::Currency if !is_settled(Field::Currency) => ("the currency", "currency"),
                Bearing::Date if !is_settled(Field::OrderedAt) => ("the date", "ordered_at"),
                Bearing::State => ("an order's state", "status, shipped_at or refunded"),
                Bearing::Money | Bearing::Currency | Bearing::Date => return None,
            };
            let header = quoted(table.header.cell(column));
            Some(format!(
                "the column {header} may bear on {about}: read it with --map FIELD={header}, where \
                 FIELD is such as {fields}, or leave it out with --ignore {header}"
            ))
        };
        let complaints = Vec::from_iter(self.found.iter().filter_map(complaint).take(10));
        if complaints.is_empty() { Ok(()) } else { Err(complaints.join(";\n")) }
    }
}

fn bearing(header: &str) -> Bearing {
    let words = words(header);
    let has =
        |list: &str| list.split_whitespace().any(|word| words.split(' ').any(|it| it == word));
    if has("currency ccy") {
        Bearing::Currency
    } else if (has(STATE) && !has(LABELS)) || (has("ship dispatch") && has("date") && !has("by")) {
        Bearing::State
    } else if has(MONEY) && !has(LABELS) && !has(NOT_MONEY) {
        Bearing::Money
    } else {
        Bearing::Date
    }
}

/// In lower case with spaces between, whether the header is `Ship Date`, `ship_date` or `shipDate`.
fn words(header: &str) -> String {
    let (mut words, mut before) = (String::new(), ' ');
    for c in header.chars() {
        if !c.is_alphabetic() || (c.is_uppercase() && before.is_lowercase()) {
            words.push(' ');
        }
        words.extend(c.to_lowercase().filter(|c| c.is_alphabetic()));
        before = c;
    }
    words
}
