//! Counting and summing the orders that a filter finds.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use schemars::JsonSchema;
use serde::Serialize;

use super::search::DOCUMENT_STEP;
use super::{Filter, OrderView};
use crate::{Set, ViewError};

/// Every order that is counted is read, so these bound the work.
const ORDERS_MAX: usize = 5_000;
const BYTES_MAX: usize = 32 << 20;

#[derive(Default, Serialize, JsonSchema)]
#[schemars(rename = "OrderTotals")]
pub struct Totals {
    pub orders: usize,
    /// False if counting stopped early, at 5,000 orders or 32 MiB of them.
    pub complete: bool,
    pub currencies: BTreeMap<String, Sums>,
}

/// `total` is the sum of the orders' own, `owed` that of `refund_due`, and the others are their payments'.
#[derive(Default, Serialize, JsonSchema)]
#[schemars(rename = "OrderSums")]
pub struct Sums {
    pub total: i128,
    pub paid: i128,
    pub refunded: i128,
    pub owed: i128,
    pub due: i128,
    pub charged_back: i128,
}

impl Set {
    pub async fn totals(&self, filter: &Filter) -> Result<Totals, ViewError> {
        let (mut totals, mut bytes) = (Totals::default(), 0);
        let add = |_, json: &str, OrderView { currency, total, payment, .. }: &OrderView| {
            if totals.orders == ORDERS_MAX || bytes > BYTES_MAX {
                return ControlFlow::Break(());
            }
            (totals.orders, bytes) = (totals.orders + 1, bytes + json.len());
            let sums = totals.currencies.entry(currency.clone()).or_default();
            sums.total += i128::from(*total);
            sums.paid += i128::from(payment.paid);
            sums.refunded += i128::from(payment.refunded);
            sums.owed += i128::from(payment.refund_due);
            sums.due += i128::from(payment.due);
            sums.charged_back += i128::from(payment.charged_back);
            ControlFlow::Continue(())
        };
        let end = self.visit_orders(filter, None, DOCUMENT_STEP, add).await?;
        Ok(Totals { complete: end.is_continue(), ..totals })
    }
}
