use std::collections::BTreeMap;

use crate::terms::Units;

/// A count of units for each line of an order. Naming a line twice adds up.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Tally(BTreeMap<u32, i64>);

impl Tally {
    pub fn of(&self, line: u32) -> i64 {
        self.0.get(&line).copied().unwrap_or(0)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes these units off, as far as there are any.
    pub fn subtract(&mut self, units: impl IntoIterator<Item = Units>) {
        for Units { line, quantity } in units {
            self.0.entry(line).and_modify(|count| *count -= quantity);
        }
        self.0.retain(|_, count| *count > 0);
    }

    pub fn units(&self) -> impl Iterator<Item = Units> + '_ {
        self.0.iter().map(|(&line, &quantity)| Units { line, quantity })
    }

    /// The first line of which more is named than `available` allows, with what that allows.
    pub fn first_excess(&self, available: impl Fn(u32) -> i64) -> Option<(u32, i64)> {
        let excess = self.units().find(|units| units.quantity > available(units.line))?;
        Some((excess.line, available(excess.line)))
    }
}

impl Extend<Units> for Tally {
    fn extend<I: IntoIterator<Item = Units>>(&mut self, units: I) {
        for Units { line, quantity } in units {
            *self.0.entry(line).or_default() += quantity;
        }
    }
}

impl FromIterator<Units> for Tally {
    fn from_iter<I: IntoIterator<Item = Units>>(units: I) -> Self {
        let mut tally = Self::default();
        tally.extend(units);
        tally
    }
}
