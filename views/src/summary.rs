//! How many orders are at each stage, and what money is open: one document, kept up as they change.

use std::collections::BTreeMap;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::task::coop::consume_budget;

use crate::orders::{PendingOrders, Status, Wait};
use crate::set::{key, parse};
use crate::{Folded, Projection, Set, ViewError};

const KIND: &str = "summary";

/// Whatever would be zero is left out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("examples" = [{"statuses": {"paid": 12, "cancelled": 1}, "waiting": {"warehouse": 12, "refund": 1}, "owed": {"GBP": 1925}, "due": {}, "authorised": {}, "charged_back": {}}]))]
pub struct Summary {
    pub statuses: BTreeMap<Status, i128>,
    pub waiting: BTreeMap<Wait, i128>,
    /// The sum of `refund_due` in each currency.
    pub owed: BTreeMap<String, i128>,
    /// Likewise of `due`, `authorised` and `charged_back`.
    #[serde(default)]
    pub due: BTreeMap<String, i128>,
    #[serde(default)]
    pub authorised: BTreeMap<String, i128>,
    #[serde(default)]
    pub charged_back: BTreeMap<String, i128>,
}

pub(crate) struct SummaryProjection;

#[async_trait]
impl Projection for SummaryProjection {
    fn name(&self) -> &'static str {
        KIND
    }

    fn version(&self) -> u32 {
        2
    }

    async fn before_flush(&self, set: &Set, out: &mut Folded) -> Result<(), ViewError> {
        let mut change = Summary::default();
        for (order, stage, sign) in out.scratch::<PendingOrders>().deltas() {
            consume_budget().await;
            add(&mut change.statuses, [(stage.status, sign.into())]);
            add(&mut change.waiting, stage.waiting_for.map(|wait| (wait, sign.into())));
            for (sums, amount) in [
                (&mut change.owed, stage.payment.refund_due),
                (&mut change.due, stage.payment.due),
                (&mut change.authorised, stage.payment.authorised),
                (&mut change.charged_back, stage.payment.charged_back),
            ] {
                if amount != 0 {
                    add(sums, [(order.currency.clone(), (sign * amount).into())]);
                }
            }
        }
        if change == Summary::default() {
            return Ok(());
        }
        let stored = out.take::<Summary>(set, &[key(KIND, "")]).await?;
        let mut sum = stored.into_iter().flatten().next().unwrap_or_default();
        add(&mut sum.statuses, change.statuses);
        add(&mut sum.waiting, change.waiting);
        add(&mut sum.owed, change.owed);
        add(&mut sum.due, change.due);
        add(&mut sum.authorised, change.authorised);
        add(&mut sum.charged_back, change.charged_back);
        out.put(key(KIND, ""), sum);
        Ok(())
    }
}

fn add<K: Ord>(sums: &mut BTreeMap<K, i128>, parts: impl IntoIterator<Item = (K, i128)>) {
    for (key, part) in parts {
        *sums.entry(key).or_default() += part;
    }
    sums.retain(|_, sum| *sum != 0);
}

impl Set {
    pub async fn summary(&self) -> Result<Summary, ViewError> {
        self.document(key(KIND, ""))
            .await?
            .map_or_else(|| Ok(Summary::default()), |json| parse(KIND, &json))
    }
}
