//! The limits on what comes in, and a way to name every field that breaks one.

use std::fmt::Display;
use std::ops::RangeInclusive;

use chrono::Datelike;
use ciranda_kernel::Timestamp;

use crate::money::{AMOUNT_MAX, Amount};

pub const LINES_MAX: usize = 5_000;
pub const QUANTITY_MAX: i64 = 1_000_000_000;
pub const ORDER_ID_CHARS_MAX: usize = 64;
/// For what is looked up or used as a key: SKUs, customer ids, references, tracking numbers.
pub const LABEL_CHARS_MAX: usize = 128;
/// For what people only read: names, reasons, notes.
pub const TEXT_CHARS_MAX: usize = 2_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invalid {
    /// The path in the request, such as `lines[2].quantity`.
    pub field: String,
    pub message: String,
}

/// Collects what is wrong with a request.
#[derive(Debug, Default)]
pub struct Checks(Vec<Invalid>);

pub fn is_order_id(id: &str) -> bool {
    id.len() <= ORDER_ID_CHARS_MAX
        && id.starts_with(|first: char| first.is_ascii_alphanumeric())
        && id.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-'))
}

pub fn is_label(label: &str) -> bool {
    (1..=LABEL_CHARS_MAX).contains(&label.chars().count()) && !label.contains(char::is_control)
}

impl Checks {
    pub fn require(&mut self, holds: bool, field: impl Display, message: impl Display) {
        if !holds {
            self.0.push(Invalid { field: field.to_string(), message: message.to_string() });
        }
    }

    pub fn within(&mut self, field: impl Display, value: i64, range: RangeInclusive<i64>) {
        let (low, high) = (range.start(), range.end());
        self.require(range.contains(&value), field, format_args!("must be from {low} to {high}"));
    }

    pub fn amount(&mut self, field: impl Display, amount: Amount) {
        self.within(field, amount, 0..=AMOUNT_MAX);
    }

    pub fn quantity(&mut self, field: impl Display, quantity: i64) {
        self.within(field, quantity, 1..=QUANTITY_MAX);
    }

    pub fn lines(&mut self, count: usize) {
        let holds = (1..=LINES_MAX).contains(&count);
        self.require(holds, "lines", format_args!("must hold from 1 to {LINES_MAX} lines"));
    }

    pub fn label(&mut self, field: impl Display, label: Option<&str>) {
        let message = format_args!("must be 1 to {LABEL_CHARS_MAX} printable characters");
        self.require(label.is_none_or(is_label), field, message);
    }

    pub fn text(&mut self, field: impl Display, text: Option<&str>) {
        let holds = text.is_none_or(|text| text.chars().count() <= TEXT_CHARS_MAX);
        self.require(holds, field, format_args!("must be at most {TEXT_CHARS_MAX} characters"));
    }

    pub fn time(&mut self, field: impl Display, time: Option<Timestamp>) {
        let holds = time.is_none_or(|time| (0..=9999).contains(&time.year()));
        self.require(holds, field, "must be in the years 0 to 9999, in UTC");
    }

    pub fn passed(&self) -> bool {
        self.0.is_empty()
    }

    pub fn into_faults(self) -> Vec<Invalid> {
        self.0
    }
}
