//! What the inventory service records about a SKU: its ledger.

pub(crate) use self::StockEvent::*;
use crate::prelude::*;

stream!(Stock, "stock", StockEvent);

#[derive(
    Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames,
)]
#[non_exhaustive]
pub enum StockEvent {
    StockReceived(Movement),
    /// The quantity is the correction, and may be negative.
    StockCounted(Movement),
    UnitsHeld(Movement),
    UnitsReleased(Movement),
    UnitsDispatched(Movement),
    UnitsRestocked(Movement),
}

/// Like a line of a bank statement, it carries the balances that result. So a SKU's state at any
/// moment is one event, however long its history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Movement {
    pub quantity: i64,
    pub on_hand: i64,
    pub reserved: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl StockEvent {
    pub fn movement(&self) -> &Movement {
        match self {
            Self::StockReceived(movement)
            | Self::StockCounted(movement)
            | Self::UnitsHeld(movement)
            | Self::UnitsReleased(movement)
            | Self::UnitsDispatched(movement)
            | Self::UnitsRestocked(movement) => movement,
        }
    }
}
