//! The audit's own reading of the inventory service's events.

use ciranda_kernel::SmolStr;
use serde::Deserialize;

use super::Units;

/// What an event that names no location means.
pub const MAIN: SmolStr = SmolStr::new_inline("main");

#[derive(Deserialize)]
pub enum ReservationFact {
    #[serde(rename = "StockReserved")]
    Reserved {
        items: Vec<Item>,
        location: Option<SmolStr>,
        #[serde(default)]
        in_parts: bool,
        #[serde(default)]
        composed: Vec<usize>,
    },
    #[serde(rename = "StockRejected")]
    Rejected {},
    #[serde(rename = "StockReleased")]
    Released {
        items: Vec<Item>,
    },
    #[serde(rename = "StockDispatched")]
    Dispatched {
        parcel: u64,
        items: Vec<Item>,
    },
    #[serde(rename = "StockReturned")]
    Returned {
        return_id: u64,
        items: Vec<Item>,
        #[serde(default)]
        composed: Vec<usize>,
    },
    #[serde(rename = "StockAllocated")]
    Allocated {
        allocations: Vec<Allocation>,
    },
    #[serde(rename = "StockBackordered")]
    Backordered {
        lines: Vec<Units>,
    },
    #[serde(rename = "BackorderFilled")]
    Filled {
        allocations: Vec<Allocation>,
    },
    #[serde(rename = "StockRerouted")]
    Rerouted {
        from: SmolStr,
        to: SmolStr,
        lines: Vec<Units>,
    },
    EditStockReserved {
        edit: u64,
        first_line: usize,
        backordered: Vec<Units>,
        #[serde(default)]
        composed: Vec<usize>,
    },
    EditStockRejected {
        edit: u64,
    },
    EditStockReleased {
        edit: u64,
        first_line: usize,
    },
    RemovedStockReleased {
        allocations: Vec<Allocation>,
        backordered: Vec<Units>,
    },
}

#[derive(Deserialize)]
pub enum StockFact {
    StockReceived(Movement),
    StockCounted(Movement),
    UnitsHeld(Movement),
    UnitsReleased(Movement),
    UnitsDispatched(Movement),
    UnitsRestocked(Movement),
    UnitsMoved(Movement),
    UnitsRerouted(Movement),
    UnitsExpected(Movement),
    UnitsBackordered(Movement),
    BackorderCancelled(Movement),
    UnitsSetAside(Movement),
}

#[derive(Deserialize)]
pub struct Movement {
    pub quantity: i64,
    pub on_hand: i64,
    pub reserved: i64,
    pub location: Option<SmolStr>,
    pub to: Option<SmolStr>,
    pub locations: Option<Vec<Level>>,
    #[serde(default)]
    pub expected: i64,
    #[serde(default)]
    pub backordered: i64,
    pub ticket: Option<u64>,
    pub edit: Option<u64>,
}

#[derive(Deserialize)]
pub struct Level {
    pub location: SmolStr,
    pub on_hand: i64,
    pub reserved: i64,
}

#[derive(Deserialize)]
pub struct Item {
    pub sku: String,
    pub quantity: i64,
}

#[derive(Deserialize)]
pub struct Allocation {
    pub line: usize,
    pub location: SmolStr,
    pub quantity: i64,
}

impl StockFact {
    pub fn movement(&self) -> &Movement {
        use StockFact::*;
        let (StockReceived(it)
        | StockCounted(it)
        | UnitsHeld(it)
        | UnitsReleased(it)
        | UnitsDispatched(it)
        | UnitsRestocked(it)
        | UnitsMoved(it)
        | UnitsRerouted(it)
        | UnitsExpected(it)
        | UnitsBackordered(it)
        | BackorderCancelled(it)
        | UnitsSetAside(it)) = self;
        it
    }
}
