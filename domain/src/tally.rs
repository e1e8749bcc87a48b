use std::collections::BTreeMap;

use crate::Refusal;
use crate::order::{Terms, Units};

/// A count of units for each line of an order. Naming a line twice adds up.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Tally(BTreeMap<u32, i64>);

impl Tally {
    pub fn of(&self, line: u32) -> i64 {
        self.0.get(&line).copied().unwrap_or(0)
    }

    pub fn units(&self) -> impl Iterator<Item = Units> + '_ {
        self.0.iter().map(|(&line, &quantity)| Units { line, quantity })
    }

    /// Checks that each line exists, and that no more of it is named than is `left`.
    pub fn within(
        &self,
        terms: &Terms,
        left: impl Fn(u32) -> i64,
        refusal: fn(u32, i64) -> Refusal,
    ) -> Result<(), Refusal> {
        self.units().try_for_each(|Units { line, quantity }| {
            terms.line(line)?;
            if quantity > left(line) { Err(refusal(line, left(line))) } else { Ok(()) }
        })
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
