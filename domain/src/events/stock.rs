//! What the inventory service records about a SKU: its ledger.

pub(crate) use self::StockEvent::*;
use crate::money::is_zero;
use crate::prelude::*;

stream!(Stock, "stock", StockEvent);

/// Only the first six change the SKU's `on_hand` or `reserved`, so a consumer that knows no others
/// has the right sums.
#[derive(
    Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames,
)]
#[non_exhaustive]
pub enum StockEvent {
    StockReceived(Movement),
    /// The quantity is the correction, and may be negative.
    StockCounted(Movement),
    /// With a `ticket`, it fills a backorder.
    UnitsHeld(Movement),
    UnitsReleased(Movement),
    UnitsDispatched(Movement),
    UnitsRestocked(Movement),
    /// Available units go from `location` to `to`.
    UnitsMoved(Movement),
    /// An order's hold goes from `location` to `to`, and the units stay where they are.
    UnitsRerouted(Movement),
    /// The quantity is the change in `expected`, and may be negative.
    UnitsExpected(Movement),
    /// An order joins the queue, with this `ticket`.
    UnitsBackordered(Movement),
    BackorderCancelled(Movement),
    /// These free units belong to the queue, and are about to be handed out from this `ticket` on.
    UnitsSetAside(Movement),
}

/// Like a line of a bank statement, it carries the balances that result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Movement {
    pub quantity: i64,
    /// Of all locations together, as `reserved` is.
    pub on_hand: i64,
    pub reserved: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// If a movement of units has none, it is at `main`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<Location>,
    /// The balances of each location that it changed, and in every 64th version of all that have
    /// stock. Absent if all the stock is at `main`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub locations: Option<Vec<Level>>,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub expected: i64,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub backordered: i64,
    /// A place in the SKU's queue of backorders, from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ticket: Option<u64>,
    /// For a backorder, the edit that added it to its order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edit: Option<u32>,
    /// When it happened, if it was recorded later: a late count, or a parcel or a return that waited
    /// for inventory to catch up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub as_of: Option<Timestamp>,
}

/// A SKU's balances at one location.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Level {
    pub location: Location,
    pub on_hand: i64,
    pub reserved: i64,
}

impl Movement {
    /// The balances that it lists, starting with those of the locations that it changed.
    #[doc(hidden)]
    pub fn levels(&self) -> impl Iterator<Item = Level> + '_ {
        let &Self { on_hand, reserved, .. } = self;
        let main = || Level { location: Location::default(), on_hand, reserved };
        self.locations.iter().flatten().cloned().chain(self.locations.is_none().then(main))
    }
}

impl Level {
    pub fn free(&self) -> i64 {
        self.on_hand - self.reserved
    }

    pub fn is_empty(&self) -> bool {
        (self.on_hand, self.reserved) == (0, 0)
    }
}

impl StockEvent {
    pub fn movement(&self) -> &Movement {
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

    /// What it adds to the balances of each location that it is about.
    #[doc(hidden)]
    pub fn changes(&self) -> impl Iterator<Item = Level> + use<> {
        let per_unit = match self {
            StockReceived(_) | StockCounted(_) | UnitsRestocked(_) => Some((1, 0)),
            UnitsHeld(_) => Some((0, 1)),
            UnitsReleased(_) | UnitsRerouted(_) => Some((0, -1)),
            UnitsDispatched(_) => Some((-1, -1)),
            UnitsMoved(_) => Some((-1, 0)),
            UnitsExpected(_) | UnitsBackordered(_) | BackorderCancelled(_) | UnitsSetAside(_) => {
                None
            }
        };
        let Movement { quantity, location, to, .. } = self.movement();
        let change = |location, units: i64| {
            let (on_hand, reserved) = per_unit?;
            Some(Level { location, on_hand: on_hand * units, reserved: reserved * units })
        };
        let here = change(location.clone().unwrap_or_default(), *quantity);
        here.into_iter().chain(to.clone().and_then(|to| change(to, -quantity)))
    }
}
