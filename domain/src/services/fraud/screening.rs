//! The fraud rules. The service applies them to each new order, and a backtest to past ones.

use std::collections::VecDeque;

use crate::events::screening::Rule;
use crate::prelude::*;

/// How many of a customer's orders are remembered, and so the highest limit that a rule can set.
pub const ORDERS_REMEMBERED_MAX: usize = 1_000;

/// An order, as far as the rules look at it.
pub struct Candidate<'a> {
    pub customer_id: Option<&'a str>,
    pub currency: &'a str,
    pub total: Amount,
    pub ordered_at: Timestamp,
    /// When each of its customer's earlier orders was ordered, unless it has no customer.
    pub earlier: Option<&'a VecDeque<Timestamp>>,
}

impl Candidate<'_> {
    /// The first rule that objects to it, or [`Rule::None`].
    pub fn objection(&self, rules: &Rules) -> Rule {
        let is_too_soon = rules.velocity.zip(self.earlier).is_some_and(|(rule, earlier)| {
            let latest = earlier.iter().rev().take(ORDERS_REMEMBERED_MAX).chain([&self.ordered_at]);
            let ages = latest.flat_map(|at| (self.ordered_at - *at).to_std());
            ages.filter(|age| *age < rule.window).count() > rule.orders
        });
        if self.customer_id.is_some_and(|id| rules.blocked_customers.contains(id)) {
            Rule::BlockList
        } else if rules.review_over.get(self.currency).is_some_and(|&limit| self.total > limit) {
            Rule::Amount
        } else if is_too_soon {
            Rule::Velocity
        } else if rules.review_all {
            Rule::All
        } else {
            Rule::None
        }
    }
}
