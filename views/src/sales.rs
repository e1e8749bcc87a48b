//! Sales for each day and currency: the sum of the order views, kept up as they change.

use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::orders::{OrderView, Status};
use crate::projection::Grouped;
use crate::set::{key, parse};
use crate::{Folded, Scan, Set, Shelf, ViewError};

pub(crate) const KIND: &str = "sales";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("examples" = [{"day": "2010-12-01", "currency": "GBP", "orders": 13, "cancelled": 1, "paid": 25025, "refunded": 1925}]))]
pub struct Sales {
    /// The UTC day on which the orders were placed, whenever their money moved.
    pub day: NaiveDate,
    pub currency: String,
    pub orders: i64,
    pub cancelled: i64,
    /// All that was received, refunds aside.
    pub paid: i128,
    pub refunded: i128,
}

impl Sales {
    /// Sorts by day, and then by currency.
    pub fn id(&self) -> String {
        format!("{}.{}", self.day, self.currency)
    }
}

/// What a harvest adds to each row.
#[derive(Default)]
pub(crate) struct Increments(Grouped<(NaiveDate, String), Sales>);

impl Increments {
    /// Counts an order in (`sign` 1), or takes it back out (-1).
    pub fn count(&mut self, order: &OrderView, sign: i64) {
        let row =
            self.0.entry((order.ordered_at.date_naive(), order.currency.clone())).or_default();
        row.orders += sign;
        row.cancelled += sign * i64::from(order.status == Status::Cancelled);
        row.paid += i128::from(sign * order.payment.paid);
        row.refunded += i128::from(sign * order.payment.refunded);
    }

    pub async fn fold(self, set: &Set, out: &mut Folded) -> Result<(), ViewError> {
        let changed = self.0.into_iter().filter(|(_, row)| *row != Sales::default());
        let rows: Vec<_> =
            changed.map(|((day, currency), row)| Sales { day, currency, ..row }).collect();
        let keys: Vec<_> = rows.iter().map(|row| key(KIND, &row.id())).collect();
        let stored = out.take::<Sales>(set, &keys).await?;
        for ((key, mut row), stored) in keys.into_iter().zip(rows).zip(stored) {
            let stored = stored.unwrap_or_default();
            row.orders += stored.orders;
            row.cancelled += stored.cancelled;
            row.paid += stored.paid;
            row.refunded += stored.refunded;
            out.put(key, Box::new(row));
        }
        Ok(())
    }
}

impl Set {
    /// Up to `limit` rows for the days `from..=to`, after the row whose [id](Sales::id) is `after`.
    pub async fn sales(
        &self,
        from: Option<NaiveDate>,
        to: Option<NaiveDate>,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Sales>, ViewError> {
        let mut scan = Scan::prefixed(Shelf::Documents, &key(KIND, ""), after, limit);
        if let Some(from) = from {
            scan.from = scan.from.max(key(KIND, &from.to_string()));
        }
        if let Some(to) = to {
            scan.until = key(KIND, &format!("{to}{}", char::MAX));
        }
        self.scan(&scan).await?.iter().map(|(key, json)| parse(key, json)).collect()
    }
}
