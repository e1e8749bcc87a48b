use ciranda_domain::events::stock::{Movement, Stock};
use ciranda_kernel::{Position, Recorded, Unreadable};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::View;

/// One SKU. Each of its events carries the balances, so the last one alone gives the view.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Stock")]
#[schemars(extend("examples" = [{"sku": "85123A", "on_hand": 100, "reserved": 6, "available": 94, "position": 44}]))]
pub struct StockView {
    pub sku: String,
    pub on_hand: i64,
    pub reserved: i64,
    /// Negative after a count that found less than is reserved.
    pub available: i64,
    pub position: Position,
}

impl View for StockView {
    const NAME: &str = "stock";
    const VERSION: u32 = 1;

    fn id(event: &Recorded) -> Result<Option<&str>, Unreadable> {
        Ok(event.read::<Stock>()?.map(|_| event.stream.id()))
    }

    fn apply(&mut self, recorded: &Recorded) -> Result<(), Unreadable> {
        if let Some(event) = recorded.read::<Stock>()? {
            let &Movement { on_hand, reserved, .. } = event.movement();
            let (sku, position) = (recorded.stream.id().into(), recorded.position);
            *self = Self { sku, on_hand, reserved, available: on_hand - reserved, position };
        }
        Ok(())
    }
}
