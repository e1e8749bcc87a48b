//! The places where a shop keeps stock, and which of them an order prefers.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use ciranda_kernel::SmolStr;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits::{LOCATION_BYTES_MAX, LOCATIONS_MAX};

const MAIN: &str = "main";

/// The name of a warehouse or a store. The default is `main`, which an event that names none means.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub struct Location(SmolStr);

impl Location {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn is_main(&self) -> bool {
        self.0 == MAIN
    }
}

impl Default for Location {
    fn default() -> Self {
        Self(SmolStr::new_inline(MAIN))
    }
}

impl From<&str> for Location {
    fn from(name: &str) -> Self {
        Self(name.into())
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A shop's locations. There is at least one.
#[derive(Clone, Debug)]
pub struct Locations {
    first: Location,
    /// Each one's place in the shop's order of preference.
    ranks: Arc<BTreeMap<Location, usize>>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadLocations {
    #[error("a shop has from 1 to {LOCATIONS_MAX} locations")]
    Count,
    #[error("{0:?} is not a name of 1 to {LOCATION_BYTES_MAX} bytes of printable text")]
    Name(String),
    #[error("`{0}` is named twice")]
    Repeated(Location),
}

/// A request names a location that the shop does not have.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("the shop has no location `{name}`")]
pub struct UnknownLocation {
    pub field: &'static str,
    pub name: Location,
}

impl Default for Locations {
    fn default() -> Self {
        Self { first: Location::default(), ranks: Arc::new([(Location::default(), 0)].into()) }
    }
}

impl Locations {
    /// The names are in order of preference.
    pub fn new(names: &[&str]) -> Result<Self, BadLocations> {
        let first = names.first().filter(|_| names.len() <= LOCATIONS_MAX);
        let (first, mut ranks) = ((*first.ok_or(BadLocations::Count)?).into(), BTreeMap::new());
        for (rank, &name) in names.iter().enumerate() {
            if !ciranda_input::is_label(name) || name.len() > LOCATION_BYTES_MAX {
                return Err(BadLocations::Name(name.into()));
            }
            if ranks.insert(name.into(), rank).is_some() {
                return Err(BadLocations::Repeated(name.into()));
            }
        }
        Ok(Self { first, ranks: Arc::new(ranks) })
    }

    pub fn first(&self) -> &Location {
        &self.first
    }

    /// In the shop's order of preference.
    pub fn iter(&self) -> impl Iterator<Item = &Location> {
        let by_rank = BTreeMap::from_iter(self.ranks.iter().map(|(name, rank)| (rank, name)));
        by_rank.into_values()
    }

    pub fn has(&self, name: &Location) -> bool {
        self.ranks.contains_key(name)
    }

    /// Refuses the first name in a request's `field` that is not a location of the shop.
    pub fn require<'a>(
        &self,
        field: &'static str,
        names: impl IntoIterator<Item = &'a Location>,
    ) -> Result<(), UnknownLocation> {
        let unknown = names.into_iter().find(|name| !self.has(name));
        unknown.map_or(Ok(()), |name| Err(UnknownLocation { field, name: name.clone() }))
    }

    /// For an order that puts these locations first. The shop's others follow them.
    pub(crate) fn preferring<'a>(&'a self, own: &'a [Location]) -> Preference<'a> {
        // Of two mentions of one location the earlier counts, so it is inserted last.
        let own = own.iter().enumerate().rev().map(|(rank, name)| (name, rank)).collect();
        Preference { own, shop: &self.ranks }
    }
}

/// The order in which one order draws on locations.
pub(crate) struct Preference<'a> {
    own: BTreeMap<&'a Location, usize>,
    shop: &'a BTreeMap<Location, usize>,
}

impl Preference<'_> {
    /// Lower is better. A location that only another process has been told of comes last.
    pub fn rank(&self, location: &Location) -> impl Ord + use<> {
        [self.own.get(location), self.shop.get(location)].map(|rank| *rank.unwrap_or(&usize::MAX))
    }
}
