//! A block sums up a run of orders, for the filters that have no list: by time, and by currency.
//! Such a filter reads every block, and then only some blocks' orders. So an order costs no index
//! entry for them.

use std::collections::BTreeMap;

use ciranda_kernel::Timestamp;
use serde::{Deserialize, Serialize};

use super::OrderView;

pub(super) const BLOCK_ORDERS: u64 = 512;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Block {
    pub first_created: Timestamp,
    pub earliest_ordered: Timestamp,
    pub latest_ordered: Timestamp,
    /// Absent in a block that an earlier release began.
    currencies: Option<BTreeMap<String, Members>>,
}

/// Some of a block's orders, with a bit for each.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Members([u64; BLOCK_ORDERS as usize / 64]);

impl Members {
    const ALL: Self = Self([u64::MAX; _]);

    pub fn has(&self, number: u64) -> bool {
        self.0[Self::word(number)] & (1 << (number % 64)) != 0
    }

    fn word(number: u64) -> usize {
        (number % BLOCK_ORDERS / 64) as usize
    }
}

impl Block {
    pub fn starting_with(order: &OrderView) -> Self {
        Self {
            first_created: order.created_at,
            earliest_ordered: order.ordered_at,
            latest_ordered: order.ordered_at,
            currencies: Some(BTreeMap::new()),
        }
    }

    pub fn add(&mut self, number: u64, order: &OrderView) {
        self.first_created = self.first_created.min(order.created_at);
        self.earliest_ordered = self.earliest_ordered.min(order.ordered_at);
        self.latest_ordered = self.latest_ordered.max(order.ordered_at);
        if let Some(currencies) = &mut self.currencies {
            let members = currencies.entry(order.currency.clone()).or_default();
            members.0[Members::word(number)] |= 1 << (number % 64);
        }
    }

    /// The orders that may be in this currency, if there are any.
    pub fn members(&self, currency: Option<&str>) -> Option<Members> {
        match (currency, &self.currencies) {
            (Some(currency), Some(currencies)) => currencies.get(currency).copied(),
            _ => Some(Members::ALL),
        }
    }
}
