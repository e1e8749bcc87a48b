//! Finds the unread columns that may bear on an order's money, date or state. The import stops for
//! them, since leaving one out could give a wrong order with no sign of it.

use crate::field::Field;
use crate::layouts::Holds;
use crate::number::Number;
use crate::reading::Reading;
use crate::record::is_nothing;
use crate::row::Row;
use crate::table::Table;
use crate::{date, quoted, status};

const MONEY: &str = "carriage charge charges coupon delivery discount discounts duties duty fee fees \
    freight gratuity gst handling hst insurance p&p postage promo promotion pst rebate s&h shipping \
    surcharge tax taxes tip total vat voucher";
const STATE: &str = "cancel canceled cancellation cancelled delivered dispatched fulfilled \
    fulfillment fulfilment paid refund refunded refunds returned shipped void voided";
const DATE: &str = "created date datetime ordered placed purchased sold timestamp";
/// Beside a word of money or of state, these show that the column is about something else.
const LABELS: &str = "address by category center centre channel city class code country days from \
    id ids margin method name no number phone postal postcode profit reason ref reference street to \
    tracking type via weight zip zipcode zone";
const NOT_MONEY: &str = "date qty quantity time units";
/// These outweigh any of those.
const SURELY_MONEY: &str = "amount cost price value";
/// How far down a column whose header shows nothing is looked at.
const UNKNOWN_ROWS_MAX: usize = 200;
const NO: [&str; 5] = ["false", "no", "n", "none", "-"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Bearing {
    Money,
    Currency,
    State,
    Date,
    /// Such as `State`, which is more often part of an address.
    PerhapsState,
    /// Its header shows nothing, but it may hold the date.
    Unknown,
}

pub struct Unread {
    /// Until a cell shows that they matter.
    watched: Vec<(usize, Bearing)>,
    found: Vec<(usize, Bearing)>,
    rows: usize,
}

impl Unread {
    pub fn new(table: &Table) -> Self {
        let unknown = table.unread().filter(|(column, _)| table.columns.is_unknown(*column));
        let watched = unknown.map(|(column, header)| (column, bearing(header)));
        let is_of_orders = table.layout.holds != Holds::Stock;
        Self { watched: watched.filter(|_| is_of_orders).collect(), found: Vec::new(), rows: 0 }
    }

    pub fn take(&mut self, row: &Row) {
        self.rows += 1;
        self.watched.retain(|&(column, bearing)| {
            let found = Some(row.cell(column))
                .filter(|cell| !is_nothing(cell))
                .and_then(|it| bearing.shown_by(it));
            self.found.extend(found.map(|bearing| (column, bearing)));
            found.is_none() && (bearing != Bearing::Unknown || self.rows < UNKNOWN_ROWS_MAX)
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
                Bearing::PerhapsState | Bearing::Unknown => return None,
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

impl Bearing {
    /// What a cell that is filled in shows the column to bear on, if anything.
    fn shown_by(self, cell: &str) -> Option<Self> {
        let is_zero =
            || cell.contains('0') && Number::within(cell).trim_matches(['0', '.', ',']).is_empty();
        match self {
            Self::Money => {
                (Number::is_figure(cell) && Number::roughly(cell) != 0.0).then_some(self)
            }
            Self::Currency | Self::Date => Some(self),
            Self::State => {
                (!is_zero() && !NO.iter().any(|no| cell.eq_ignore_ascii_case(no))).then_some(self)
            }
            Self::PerhapsState => status::usual_meaning(cell)
                .filter(|it| *it != status::State::Paid)
                .map(|_| Self::State),
            Self::Unknown => {
                let is_number = !matches!(Number::reading(cell), Reading::Invalid);
                (!is_number && !matches!(date::reading(cell), Reading::Invalid))
                    .then_some(Self::Date)
            }
        }
    }
}

fn bearing(header: &str) -> Bearing {
    let words = words(header);
    let has =
        |list: &str| list.split_whitespace().any(|word| words.split(' ').any(|it| it == word));
    if has("currency ccy") {
        Bearing::Currency
    } else if has("status")
        || (has(STATE) && !has(LABELS))
        || (has("ship dispatch") && has("date") && !has("by"))
    {
        Bearing::State
    } else if has(MONEY) && (has(SURELY_MONEY) || !(has(LABELS) || has(NOT_MONEY))) {
        Bearing::Money
    } else if has(DATE) && !has(LABELS) {
        Bearing::Date
    } else if has("state payment stage") {
        Bearing::PerhapsState
    } else {
        Bearing::Unknown
    }
}

/// In lower case with spaces between, whether the header is `Ship Date`, `ship_date` or `shipDate`.
fn words(header: &str) -> String {
    let is_in_word = |c: &char| c.is_alphabetic() || *c == '&';
    let (mut words, mut before) = (String::new(), ' ');
    for c in header.chars() {
        if !is_in_word(&c) || (c.is_uppercase() && before.is_lowercase()) {
            words.push(' ');
        }
        words.extend(c.to_lowercase().filter(is_in_word));
        before = c;
    }
    words
}
