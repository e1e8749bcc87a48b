//! A SKU's balances, as its ledger gives them, and how much of that is on sale.

use chrono::TimeDelta;

use crate::events::stock::{Level, Movement, Stock};
use crate::prelude::*;

/// A movement whose version is a multiple of this lists every location that has stock, and others
/// list only those that they change. So a SKU at any moment is its last so many movements.
pub const FULL_LIST_EVERY: u64 = 64;

/// Starts the key of a record for each location and SKU that has stock. The two names follow, with a
/// tab between. So a start finds the locations that are in use without reading the log.
pub const STOCKED: &str = "stocked/";

/// A parcel or a return that inventory books later than this says when it happened, in `as_of`. So a
/// late count needs to look up the causes of only the movements that came just after it.
pub const BOOKED_LATE: TimeDelta = TimeDelta::seconds(1);

pub fn stocked_key(location: &Location, sku: &str) -> String {
    format!("{STOCKED}{location}\t{sku}")
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Levels {
    pub on_hand: i64,
    pub reserved: i64,
    pub expected: i64,
    pub backordered: i64,
    /// By name. An empty location is here only if the last movement was about it.
    pub locations: Vec<Level>,
}

impl Levels {
    /// From a SKU's last [`FULL_LIST_EVERY`] events, the newest first.
    pub fn after(latest: &[Recorded]) -> Result<Self, Unreadable> {
        let mut levels = Self::default();
        for event in latest.iter().rev() {
            event.read::<Stock>()?.into_iter().for_each(|event| levels.apply(event.movement()));
        }
        Ok(levels)
    }

    pub fn apply(&mut self, movement: &Movement) {
        let &Movement { on_hand, reserved, expected, backordered, .. } = movement;
        (self.on_hand, self.reserved) = (on_hand, reserved);
        (self.expected, self.backordered) = (expected, backordered);
        self.locations.retain(|level| movement.locations.is_some() && !level.is_empty());
        for level in movement.levels() {
            match self.find(&level.location) {
                Ok(index) => self.locations[index] = level,
                Err(index) => self.locations.insert(index, level),
            }
        }
    }

    pub fn at(&self, location: &Location) -> Level {
        let absent = |_| Level { location: location.clone(), on_hand: 0, reserved: 0 };
        self.find(location).map_or_else(absent, |index| self.locations[index].clone())
    }

    /// Free units that belong to waiting orders, and have yet to be handed to them.
    pub fn set_aside(&self) -> i64 {
        (self.on_hand - self.reserved).min(self.backordered).max(0)
    }

    /// What is on sale. A location that a count has left short lowers it, so that the units which
    /// its orders could be rerouted to are not sold again.
    pub fn available(&self) -> i64 {
        self.on_hand - self.reserved - self.set_aside()
    }

    /// The expected units that nobody has a claim on, or below zero the claims that they do not
    /// cover. Holds that a count has left short come before every backorder.
    pub fn unclaimed(&self) -> i64 {
        self.expected - (self.backordered - self.set_aside()) + self.available().min(0)
    }

    /// Each location, with its share of [`Self::set_aside`].
    pub fn shares(&self) -> impl Iterator<Item = (&Level, i64)> {
        self.locations.iter().scan(self.set_aside(), |left, level| {
            let share = level.free().min(*left).max(0);
            *left -= share;
            Some((level, share))
        })
    }

    fn find(&self, location: &Location) -> Result<usize, usize> {
        self.locations.binary_search_by(|level| level.location.cmp(location))
    }
}
