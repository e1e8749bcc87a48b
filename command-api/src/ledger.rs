//! What a count needs from a SKU's ledger. It is read backwards, and outside the inventory
//! service's commit loop, so that however long that takes no order waits for it.

use std::collections::BTreeMap;
use std::ops::ControlFlow::{self, Break, Continue};

use ciranda_domain::events::shipment::Shipment;
use ciranda_domain::events::stock::{Level, Stock, StockEvent};
use ciranda_domain::levels::{BOOKED_LATE, FULL_LIST_EVERY, Levels};
use ciranda_domain::location::{Location, Locations};
use ciranda_domain::services::inventory::{Command, Count, Since, Stale};
use ciranda_kernel::{Aggregate, Origin, Position, Recorded, SmolStr, StreamName, Timestamp};
use ciranda_log::Reader;
use ciranda_runtime::LoadError;
use schemars::JsonSchema;
use serde::Serialize;

/// How far back one count reads.
const MOVEMENTS_READ_MAX: u64 = 500_000;
const PAGE_MOVEMENTS: u64 = 256;
const ORDERS_LISTED_MAX: usize = 1_000;

pub struct Ledger<'a> {
    reader: &'a Reader,
    stream: StreamName,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Short {
    /// How many more units are reserved at the location than are there.
    pub short: i64,
    /// The orders that hold the SKU there, and so can no longer all be filled. The last to get its
    /// units comes first.
    pub orders: Vec<SmolStr>,
    /// Whether the list was cut short. `GET orders` finds them all, by `sku` and `location`.
    pub more_orders: bool,
}

impl<'a> Ledger<'a> {
    pub fn new(reader: &'a Reader, sku: &str) -> Self {
        Self { reader, stream: StreamName::new(Stock::CATEGORY, sku) }
    }

    pub async fn command(&self, count: Count, locations: &Locations) -> Result<Command, LoadError> {
        let location = count.location.as_ref().unwrap_or(locations.first());
        let since = match count.as_of {
            Some(time) => Some(self.since(time, location).await?),
            None => None,
        };
        Ok(Command::Count(count, since))
    }

    async fn since(
        &self,
        time: Timestamp,
        location: &Location,
    ) -> Result<Result<Since, Stale>, LoadError> {
        let version = self.version().await?;
        let beyond = version.saturating_sub(MOVEMENTS_READ_MAX);
        let beyond = self.reader.read_back(&self.stream, beyond, 1).await?;
        if beyond.iter().any(|event| event.recorded_at > time) {
            return Ok(Err(Stale::TooOld));
        }
        let (mut flow, mut is_superseded, mut just_after) = (0, false, Vec::new());
        self.walk_back(version, |recorded, event| {
            if recorded.recorded_at <= time {
                return Break(());
            }
            // What was recorded late, and happened before the count, is in the count already.
            if event.movement().as_of.is_some_and(|happened| happened <= time) {
                return Continue(());
            }
            for change in event.changes().filter(|change| change.location == *location) {
                is_superseded |= matches!(event, StockEvent::StockCounted(_));
                flow += change.on_hand;
                if is_booked_for_shipping(event) && recorded.recorded_at <= time + BOOKED_LATE {
                    just_after.push((recorded.origin.clone(), change.on_hand));
                }
            }
            if is_superseded { Break(()) } else { Continue(()) }
        })
        .await?;
        for (origin, units) in just_after {
            if self.shipped_at(&origin).await?.is_some_and(|happened| happened <= time) {
                flow -= units;
            }
        }
        let on_hand = self.levels(version).await?.at(location).on_hand;
        Ok(if is_superseded {
            Err(Stale::CountedSince)
        } else {
            Ok(Since { version, on_hand, flow })
        })
    }

    /// When shipping recorded the parcel or the return that caused a movement.
    async fn shipped_at(&self, origin: &Origin) -> Result<Option<Timestamp>, LoadError> {
        let Some(order) = &origin.order_id else { return Ok(None) };
        let events = self.reader.read_merged(&[StreamName::new(Shipment::CATEGORY, order)]).await?;
        Ok(events.iter().find(|it| Some(it.id) == origin.caused_by).map(|it| it.recorded_at))
    }

    /// What the count at this version left short.
    pub async fn short(&self, version: u64) -> Result<Short, LoadError> {
        let (levels, mut counted) = (self.levels(version).await?, None);
        let mut holders = Holders::default();
        self.walk_back(version, |recorded, event| {
            let location = || event.movement().location.clone().unwrap_or_default();
            let level = counted.get_or_insert_with(|| levels.at(&location()));
            for change in event.changes().filter(|change| change.location == level.location) {
                holders.take(recorded.key(), change.reserved);
            }
            let is_done =
                holders.units >= level.reserved || holders.orders.len() >= ORDERS_LISTED_MAX;
            if is_done { Break(()) } else { Continue(()) }
        })
        .await?;
        let Holders { orders, units, .. } = holders;
        let short = |level: Level| Short {
            short: -level.free(),
            orders,
            more_orders: units < level.reserved,
        };
        Ok(counted.map(short).unwrap_or_default())
    }

    /// The SKU as it stands.
    pub async fn latest(&self) -> Result<Levels, LoadError> {
        self.levels(self.version().await?).await
    }

    async fn version(&self) -> Result<u64, LoadError> {
        let last = self.reader.last_event_at(&self.stream, Position(u64::MAX)).await?;
        Ok(last.map_or(0, |event| event.version))
    }

    async fn levels(&self, version: u64) -> Result<Levels, LoadError> {
        Ok(Levels::after(&self.reader.read_back(&self.stream, version, FULL_LIST_EVERY).await?)?)
    }

    async fn walk_back(
        &self,
        last: u64,
        mut visit: impl FnMut(&Recorded, &StockEvent) -> ControlFlow<()>,
    ) -> Result<(), LoadError> {
        let first = last.saturating_sub(MOVEMENTS_READ_MAX) + 1;
        for from in (first..=last).rev().step_by(PAGE_MOVEMENTS as usize) {
            for recorded in self.reader.read_back(&self.stream, from, PAGE_MOVEMENTS).await? {
                if recorded.read::<Stock>()?.is_some_and(|event| visit(&recorded, event).is_break())
                {
                    return Ok(());
                }
            }
            tokio::task::yield_now().await;
        }
        Ok(())
    }
}

/// A parcel or a return happened when shipping recorded it, which is a little before its movement.
fn is_booked_for_shipping(event: &StockEvent) -> bool {
    matches!(event, StockEvent::UnitsDispatched(_) | StockEvent::UnitsRestocked(_))
}

/// Finds the orders that still hold units, from the changes to their holds, the newest first.
#[derive(Default)]
struct Holders {
    orders: Vec<SmolStr>,
    /// How many of the reserved units those orders are known to hold.
    units: i64,
    /// By order, the units that it gave up later, and whose hold has not been reached yet.
    given_up: BTreeMap<SmolStr, i64>,
}

impl Holders {
    fn take(&mut self, order: &str, change: i64) {
        let kept = change - self.given_up.remove(order).unwrap_or(0);
        if kept < 0 {
            self.given_up.insert(order.into(), -kept);
        } else if kept > 0 {
            self.units += kept;
            if !self.orders.iter().any(|listed| listed == order) {
                self.orders.push(order.into());
            }
        }
    }
}
