//! How many orders are at each stage, and what money is owed: one document, kept up as they change.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::orders::{OrderView, Status, Wait};
use crate::set::{key, parse};
use crate::{Folded, Set, ViewError};

pub(crate) const KIND: &str = "summary";

/// Whatever would be zero is left out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("examples" = [{"statuses": {"paid": 12, "cancelled": 1}, "waiting": {"warehouse": 12, "refund": 1}, "owed": {"GBP": 1925}}]))]
pub struct Summary {
    pub statuses: BTreeMap<Status, i128>,
    pub waiting: BTreeMap<Wait, i128>,
    /// The sum of `refund_due` in each currency.
    pub owed: BTreeMap<String, i128>,
}

impl Summary {
    /// Counts an order in (`sign` 1), or takes it back out (-1).
    pub(crate) fn count(&mut self, order: &OrderView, sign: i64) {
        add(&mut self.statuses, [(order.status, sign.into())]);
        add(&mut self.waiting, order.waiting_for.map(|wait| (wait, sign.into())));
        let due = Some(order.payment.refund_due).filter(|due| *due != 0);
        add(&mut self.owed, due.map(|due| (order.currency.clone(), (sign * due).into())));
    }

    /// Adds what has been counted to the set's own summary.
    pub(crate) async fn fold(self, set: &Set, out: &mut Folded) -> Result<(), ViewError> {
        if self == Self::default() {
            return Ok(());
        }
        let stored = out.take::<Self>(set, &[key(KIND, "")]).await?;
        let mut sum = stored.into_iter().flatten().next().unwrap_or_default();
        add(&mut sum.statuses, self.statuses);
        add(&mut sum.waiting, self.waiting);
        add(&mut sum.owed, self.owed);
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
