//! One SKU's ledger.

use ciranda_kernel::{Aggregate, Streams};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};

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

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stock {
    pub on_hand: i64,
    pub reserved: i64,
}

impl Aggregate for Stock {
    const CATEGORY: &str = "stock";
    const SNAPSHOT_REVISION: Option<u32> = Some(1);
    type Event = StockEvent;

    fn evolve(&mut self, event: &StockEvent) {
        let &Movement { on_hand, reserved, .. } = event.movement();
        *self = Self { on_hand, reserved };
    }

    fn to_snapshot(&self) -> Option<String> {
        serde_json::to_string(self).ok()
    }

    fn from_snapshot(snapshot: &str) -> Option<Self> {
        serde_json::from_str(snapshot).ok()
    }
}

impl Stock {
    /// Negative after a count that found less than is reserved.
    pub fn available(&self) -> i64 {
        self.on_hand - self.reserved
    }
}

pub(super) enum Move {
    Receive,
    Correct { reason: Option<String> },
    Hold,
    Release,
    Dispatch,
    Restock,
}

pub(super) fn post(streams: &mut Streams<'_>, sku: &str, how: Move, quantity: i64) {
    let Stock { on_hand, reserved } = *streams.load::<Stock>(sku);
    let to = |on_hand, reserved| Movement { quantity, on_hand, reserved, reason: None };
    let event = match how {
        Move::Receive => StockEvent::StockReceived(to(on_hand + quantity, reserved)),
        Move::Correct { reason } => {
            StockEvent::StockCounted(Movement { reason, ..to(on_hand + quantity, reserved) })
        }
        Move::Hold => StockEvent::UnitsHeld(to(on_hand, reserved + quantity)),
        Move::Release => StockEvent::UnitsReleased(to(on_hand, reserved - quantity)),
        Move::Dispatch => StockEvent::UnitsDispatched(to(on_hand - quantity, reserved - quantity)),
        Move::Restock => StockEvent::UnitsRestocked(to(on_hand + quantity, reserved)),
    };
    streams.append::<Stock>(sku, event);
}
