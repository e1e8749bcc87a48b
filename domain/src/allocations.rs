//! Where the units of an order's lines are.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::location::Location;
use crate::tally::Tally;
use crate::terms::Units;

/// Some units of one line, at one location.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Allocation {
    pub line: u32,
    pub location: Location,
    pub quantity: i64,
}

/// Units by line and location. Naming the same pair twice adds up.
#[derive(Clone, Default)]
pub struct Allocations(BTreeMap<(u32, Location), i64>);

impl Units {
    pub fn at(self, location: &Location) -> Allocation {
        Allocation { line: self.line, location: location.clone(), quantity: self.quantity }
    }
}

impl Allocation {
    pub fn units(&self) -> Units {
        Units::new(self.line, self.quantity)
    }

    /// What an event about these `lines` means by its `allocations`. It lists none if all are at `main`.
    pub fn read(listed: &[Self], lines: impl IntoIterator<Item = Units>) -> Vec<Self> {
        match listed {
            [] => lines.into_iter().map(|units| units.at(&Location::default())).collect(),
            _ => listed.to_vec(),
        }
    }

    /// The reverse of [`Self::read`].
    pub(crate) fn listed(all: Vec<Self>) -> Vec<Self> {
        if all.iter().all(|part| part.location.is_main()) { Vec::new() } else { all }
    }
}

impl Allocations {
    pub fn remove(&mut self, parts: impl IntoIterator<Item = Allocation>) {
        self.extend(parts.into_iter().map(|part| Allocation { quantity: -part.quantity, ..part }));
    }

    pub fn reroute(&mut self, lines: &[Units], from: &Location, to: &Location) {
        self.remove(lines.iter().map(|units| units.at(from)));
        self.extend(lines.iter().map(|units| units.at(to)));
    }

    pub fn remove_lines_from(&mut self, first_line: u32) {
        self.0.retain(|(line, _), _| *line < first_line);
    }

    /// Adds all of `other`, with what was removed from it and never added.
    pub(crate) fn merge(&mut self, other: &Self) {
        for (key, quantity) in &other.0 {
            *self.0.entry(key.clone()).or_default() += quantity;
        }
    }

    /// Those above zero, by line and then by the location's name.
    pub fn into_list(self) -> Vec<Allocation> {
        let left = self.0.into_iter().filter(|(_, quantity)| *quantity > 0);
        left.map(|((line, location), quantity)| Allocation { line, location, quantity }).collect()
    }
}

/// The `wanted` units of each line, from the first of `parts` on, after `skipped` units of it.
pub(crate) fn take(parts: &[Allocation], skipped: &Tally, wanted: &Tally) -> Vec<Allocation> {
    let mut passed = BTreeMap::<u32, i64>::new();
    let overlap = |part: &Allocation| {
        let (start, first) = (passed.entry(part.line).or_default(), skipped.of(part.line));
        let end = (*start + part.quantity).min(first + wanted.of(part.line));
        let quantity = end - first.max(*start);
        *start += part.quantity;
        (quantity > 0).then(|| Allocation { quantity, ..part.clone() })
    };
    parts.iter().filter_map(overlap).collect()
}

impl Extend<Allocation> for Allocations {
    fn extend<I: IntoIterator<Item = Allocation>>(&mut self, parts: I) {
        for Allocation { line, location, quantity } in parts {
            *self.0.entry((line, location)).or_default() += quantity;
        }
    }
}

impl FromIterator<Allocation> for Allocations {
    fn from_iter<I: IntoIterator<Item = Allocation>>(parts: I) -> Self {
        let mut all = Self::default();
        all.extend(parts);
        all
    }
}
