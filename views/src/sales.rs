//! Sales for each day and currency: the sum of the order views, kept up as they change.

use std::ops::AddAssign;

use async_trait::async_trait;
use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::task::coop::consume_budget;

use crate::daily::add_to_rows;
use crate::orders::{PendingOrders, Status};
use crate::projection::Grouped;
use crate::{Days, Folded, Projection, Set, ViewError};

pub const KIND: &str = "sales";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("examples" = [{"day": "2010-12-01", "currency": "GBP", "orders": 13, "cancelled": 1, "paid": 25025, "refunded": 1925}]))]
pub struct Sales {
    /// The shop's day on which the orders were placed, whenever their money moved.
    pub day: NaiveDate,
    pub currency: String,
    pub orders: i64,
    pub cancelled: i64,
    /// All that was received, refunds aside.
    pub paid: i128,
    pub refunded: i128,
    /// Asked back, and not yet returned. Left out if it is zero, as `charged_back` is.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub owed: i128,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub charged_back: i128,
}

fn is_zero(sum: &i128) -> bool {
    *sum == 0
}

impl Sales {
    /// Sorts by day, and then by currency.
    fn id(&self) -> String {
        format!("{}.{}", self.day, self.currency)
    }
}

impl AddAssign for Sales {
    fn add_assign(&mut self, other: Self) {
        self.orders += other.orders;
        self.cancelled += other.cancelled;
        self.paid += other.paid;
        self.refunded += other.refunded;
        self.owed += other.owed;
        self.charged_back += other.charged_back;
    }
}

pub(crate) struct SalesProjection;

#[async_trait]
impl Projection for SalesProjection {
    fn name(&self) -> &'static str {
        KIND
    }

    fn version(&self) -> u32 {
        2
    }

    async fn before_flush(&self, set: &Set, out: &mut Folded) -> Result<(), ViewError> {
        let zone = out.time_zone.clone();
        let mut increments = Grouped::<(NaiveDate, &str), Sales>::default();
        for (order, stage, sign) in out.scratch::<PendingOrders>().deltas() {
            consume_budget().await;
            let row =
                increments.entry((zone.day_of(order.ordered_at), &order.currency)).or_default();
            row.orders += sign;
            row.cancelled += sign * i64::from(stage.status == Status::Cancelled);
            row.paid += i128::from(sign * stage.payment.paid);
            row.refunded += i128::from(sign * stage.payment.refunded);
            row.owed += i128::from(sign * stage.payment.refund_due);
            row.charged_back += i128::from(sign * stage.payment.charged_back);
        }
        let changed = increments.into_iter().filter(|(_, row)| *row != Sales::default());
        let rows: Vec<_> =
            changed.map(|((day, code), row)| Sales { day, currency: code.into(), ..row }).collect();
        add_to_rows(KIND, rows.into_iter().map(|row| (row.id(), row)), set, out).await
    }
}

impl Set {
    /// Up to `limit` rows with their ids, after the id `after`.
    pub async fn sales(
        &self,
        days: &Days,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<(String, Sales)>, ViewError> {
        self.of_days(KIND, days, after, limit).await
    }
}
