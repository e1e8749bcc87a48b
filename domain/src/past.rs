//! What `OrderImported` says of an order that began in another system.

use crate::money::is_zero;
use crate::prelude::*;
use crate::tally::Tally;
use crate::tax::Taxes;

/// What was ordered in another system, and what became of it there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ImportedOrder")]
#[non_exhaustive]
pub struct Imported {
    pub terms: Arc<Terms>,
    pub past: Past,
    /// By rate: what was refunded, and what a cancelled order was never paid.
    #[serde(default, skip_serializing_if = "Taxes::is_empty")]
    pub credited: Taxes,
}

/// What had happened to an order before it was imported.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, rename = "OrderPast")]
#[non_exhaustive]
pub struct Past {
    pub status: PastStatus,
    /// All that was received, refunds aside.
    pub paid: Amount,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub refunded: Amount,
    /// The units that have left. If absent: all of a shipped or delivered order, and none of any other.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = LINES_MAX))]
    pub shipped: Option<Vec<Units>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shipped_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivered_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cancelled_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub carrier: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tracking: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "OrderPastStatus")]
#[non_exhaustive]
pub enum PastStatus {
    /// The units that have not left are still to be held and shipped.
    Open,
    #[default]
    Shipped,
    Delivered,
    Cancelled,
}

impl Body for Past {
    fn check(&self, checks: &mut Checks) {
        checks.within("paid", self.paid, AMOUNT);
        checks.within("refunded", self.refunded, AMOUNT);
        checks.require(self.refunded <= self.paid, "refunded", "must not be more than was paid");
        checks.list("shipped", self.shipped.as_deref(), LINES_MAX);
        checks.time("shipped_at", self.shipped_at);
        checks.time("delivered_at", self.delivered_at);
        checks.time("cancelled_at", self.cancelled_at);
        checks.text("carrier", self.carrier.as_deref());
        checks.label("tracking", self.tracking.as_deref());
    }
}

impl Past {
    pub fn has_ended(&self) -> bool {
        self.status != PastStatus::Open
    }

    /// The units that have left, of lines with these quantities.
    pub(crate) fn shipped_of(&self, ordered: impl Iterator<Item = i64>) -> Tally {
        match (&self.shipped, self.status) {
            (Some(named), _) => named.iter().copied().collect(),
            (None, PastStatus::Open | PastStatus::Cancelled) => Tally::default(),
            (None, PastStatus::Shipped | PastStatus::Delivered) => {
                (1..).zip(ordered).map(|(line, quantity)| Units::new(line, quantity)).collect()
            }
        }
    }
}
