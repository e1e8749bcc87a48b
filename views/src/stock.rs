//! The stock's projection: a document for each SKU, and an index of the SKUs that ignores case.

use async_trait::async_trait;
use ciranda_domain::events::stock::{Level, Stock};
use ciranda_domain::levels::Levels;
use ciranda_domain::location::Location;
use ciranda_kernel::{Aggregate, Position, Recorded, Unreadable};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::set::{key, parse};
use crate::{FoldError, Folded, Keyspace, Projection, Scan, Set, View, ViewError, fold_case};

const NAMES: &str = "stock-names";
const STEP: usize = 1_024;
/// A page that has looked at this many SKUs, or holds this many locations, ends early with a cursor.
const SCANNED_MAX: usize = 100_000;

/// One SKU. Its own balances are the sums over its locations.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Stock", extend("examples" = [{
    "sku": "85123A", "on_hand": 100, "reserved": 6, "available": 94,
    "locations": [{"location": "main", "on_hand": 100, "reserved": 6, "available": 94}],
    "expected": 0, "backordered": 0, "shortfall": 0, "position": 44
}]))]
pub struct StockView {
    pub sku: String,
    pub on_hand: i64,
    /// Held for orders, or set aside for those that wait.
    pub reserved: i64,
    /// Negative after a count that found less than is reserved.
    pub available: i64,
    /// By name. One that has nothing may be left out.
    #[serde(default)]
    pub locations: Vec<LocationView>,
    /// On their way to the shop.
    #[serde(default)]
    pub expected: i64,
    /// Promised to orders, and not in stock yet.
    #[serde(default)]
    pub backordered: i64,
    /// How many of the backordered units those that are expected will not cover.
    #[serde(default)]
    pub shortfall: i64,
    pub position: Position,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "StockAtLocation")]
pub struct LocationView {
    pub location: Location,
    pub on_hand: i64,
    pub reserved: i64,
    pub available: i64,
    /// The part of `reserved` that is still being handed to the orders that waited for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set_aside: Option<i64>,
}

impl StockView {
    pub fn new(sku: String, levels: &Levels, position: Position) -> Self {
        let location = |(level, set_aside): (&Level, i64)| LocationView {
            location: level.location.clone(),
            on_hand: level.on_hand,
            reserved: level.reserved + set_aside,
            available: level.free() - set_aside,
            set_aside: (set_aside > 0).then_some(set_aside),
        };
        let backordered = levels.backordered - levels.set_aside();
        Self {
            sku,
            on_hand: levels.on_hand,
            reserved: levels.reserved + levels.set_aside(),
            available: levels.available(),
            locations: levels.shares().map(location).collect(),
            expected: levels.expected,
            backordered,
            shortfall: (-levels.unclaimed()).min(backordered).max(0),
            position,
        }
    }

    /// An earlier release's views go on answering while they are rebuilt, and list no locations.
    fn with_locations(mut self) -> Self {
        let Self { on_hand, reserved, available, .. } = self;
        if self.locations.is_empty() && (on_hand, reserved) != (0, 0) {
            let (location, set_aside) = Default::default();
            self.locations.push(LocationView { location, on_hand, reserved, available, set_aside });
        }
        self
    }
}

impl View for StockView {
    const NAME: &str = "stock";
    const VERSION: u32 = 2;

    fn id(event: &Recorded) -> Result<Option<&str>, Unreadable> {
        Ok(event.read::<Stock>()?.map(|_| event.stream.id()))
    }

    fn apply(&mut self, recorded: &Recorded) -> Result<(), Unreadable> {
        if let Some(event) = recorded.read::<Stock>()? {
            let level = |it: LocationView| Level {
                location: it.location,
                on_hand: it.on_hand,
                reserved: it.reserved - it.set_aside.unwrap_or(0),
            };
            // The movement carries every sum, so only the other locations are taken from before.
            let before = std::mem::take(self).with_locations().locations;
            let locations = before.into_iter().map(level).collect();
            let mut levels = Levels { locations, ..Levels::default() };
            levels.apply(event.movement());
            *self = Self::new(recorded.stream.id().into(), &levels, recorded.position);
        }
        Ok(())
    }
}

pub(crate) struct Names;

#[async_trait]
impl Projection for Names {
    fn name(&self) -> &'static str {
        NAMES
    }

    fn version(&self) -> u32 {
        1
    }

    async fn fold(&self, events: &[&Recorded], _: &Set, out: &mut Folded) -> Result<(), FoldError> {
        for first in events.iter().filter(|it| it.version == 1 && it.stream.is_in(Stock::CATEGORY))
        {
            out.index(&name_entry(first.stream.id()), Some(first.stream.id()));
        }
        Ok(())
    }
}

fn name_entry(sku: &str) -> String {
    key(&name_prefix(sku), sku)
}

fn name_prefix(text: &str) -> String {
    key(NAMES, &fold_case(text))
}

#[derive(Default)]
pub struct Filter {
    /// Whatever its case.
    pub prefix: Option<String>,
    pub available_below: Option<i64>,
    /// Whether any units are backordered.
    pub backordered: Option<bool>,
}

impl Filter {
    /// See [`Needs::index`](crate::Needs::index).
    pub fn index(&self) -> Option<(&'static str, u32)> {
        self.prefix.as_ref().map(|_| (NAMES, 1))
    }
}

impl Set {
    pub async fn stock(&self, sku: &str) -> Result<Option<StockView>, ViewError> {
        self.get::<StockView>(sku).await?.map(|json| read(sku, &json)).transpose()
    }

    /// One page of SKUs, and the SKU that the next page comes after.
    pub async fn skus(
        &self,
        filter: &Filter,
        after: Option<&str>,
        limit: usize,
    ) -> Result<(Vec<StockView>, Option<String>), ViewError> {
        let (mut page, mut last, mut scanned) = (Vec::new(), after.map(String::from), 0);
        let skips_some = filter.available_below.is_some() || filter.backordered.is_some();
        let step = if skips_some { STEP } else { limit + 1 };
        loop {
            let found = match &filter.prefix {
                Some(prefix) => self.starting_with(prefix, last.as_deref(), step).await?,
                None => self.list::<StockView>(last.as_deref(), step).await?,
            };
            let is_the_end = found.len() < step;
            for (sku, json) in found {
                let stock = read(&sku, &json)?;
                let is_wanted = filter.available_below.is_none_or(|bound| stock.available < bound)
                    && filter.backordered.is_none_or(|wanted| wanted == (stock.backordered > 0));
                if (is_wanted && page.len() == limit) || scanned >= SCANNED_MAX {
                    return Ok((page, last));
                }
                (last, scanned) = (Some(sku), scanned + stock.locations.len().max(1));
                page.extend(is_wanted.then_some(stock));
            }
            if is_the_end {
                return Ok((page, None));
            }
        }
    }

    async fn starting_with(
        &self,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<(String, String)>, ViewError> {
        let mut scan = Scan::prefixed(Keyspace::Index, &name_prefix(prefix), None, limit);
        scan.from = scan.from.max(after.map(|sku| name_entry(sku) + "\u{1}").unwrap_or_default());
        let skus: Vec<_> = self.scan(&scan).await?.into_iter().map(|(_, sku)| sku).collect();
        let keys: Vec<_> = skus.iter().map(|sku| key(StockView::NAME, sku)).collect();
        let documents = self.documents(&keys).await?;
        Ok(skus.into_iter().zip(documents).filter_map(|(sku, json)| Some((sku, json?))).collect())
    }
}

fn read(sku: &str, json: &str) -> Result<StockView, ViewError> {
    parse(sku, json).map(StockView::with_locations)
}
