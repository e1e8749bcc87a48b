//! Sales for each day and currency: the sum of the order views, kept up as they change.

use async_trait::async_trait;
use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::task::coop::consume_budget;

use crate::orders::{PendingOrders, Status};
use crate::projection::Grouped;
use crate::set::{key, parse};
use crate::{Folded, Keyspace, Projection, Scan, Set, ViewError};

const KIND: &str = "sales";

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

pub(crate) struct SalesProjection;

#[async_trait]
impl Projection for SalesProjection {
    fn name(&self) -> &'static str {
        KIND
    }

    fn version(&self) -> u32 {
        1
    }

    async fn before_flush(&self, set: &Set, out: &mut Folded) -> Result<(), ViewError> {
        let mut increments = Grouped::<(NaiveDate, &str), Sales>::default();
        for (order, stage, sign) in out.scratch::<PendingOrders>().deltas() {
            consume_budget().await;
            let row =
                increments.entry((order.ordered_at.date_naive(), &order.currency)).or_default();
            row.orders += sign;
            row.cancelled += sign * i64::from(stage.status == Status::Cancelled);
            row.paid += i128::from(sign * stage.payment.paid);
            row.refunded += i128::from(sign * stage.payment.refunded);
        }
        let changed = increments.into_iter().filter(|(_, row)| *row != Sales::default());
        let rows: Vec<_> =
            changed.map(|((day, code), row)| Sales { day, currency: code.into(), ..row }).collect();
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
        let mut scan = Scan::prefixed(Keyspace::Documents, &key(KIND, ""), after, limit);
        if let Some(from) = from {
            scan.from = scan.from.max(key(KIND, &from.to_string()));
        }
        if let Some(to) = to {
            scan.until = key(KIND, &format!("{to}{}", char::MAX));
        }
        self.scan(&scan).await?.iter().map(|(key, json)| parse(key, json)).collect()
    }
}
