use std::collections::BTreeMap;

use ciranda_views::{Keyspace, Scan, Set, ViewError, emails};

const STEP_ENTRIES: usize = 512;
const NAMED_MAX: usize = 10;

/// Compares two sets a range of keys at a time. Both may advance between steps, so the live views
/// are not held up. Each step needs only that they stand at the same position.
#[derive(Default)]
pub(crate) struct Comparison {
    /// How many of the keyspaces have been compared in full.
    keyspaces_done: usize,
    /// The last key compared in the next one.
    after: Option<String>,
    pub differences: u64,
    pub first_differences: Vec<String>,
}

impl Comparison {
    pub fn is_done(&self) -> bool {
        self.keyspaces_done == Keyspace::BOTH.len()
    }

    pub async fn step(&mut self, live: &Set, fresh: &Set) -> Result<(), ViewError> {
        let Some(&keyspace) = Keyspace::BOTH.get(self.keyspaces_done) else { return Ok(()) };
        let scan = Scan::prefixed(keyspace, "", self.after.as_deref(), STEP_ENTRIES);
        let sides = [live.scan(&scan).await?, fresh.scan(&scan).await?];
        // Past the end of a full page, the other side's keys would seem to be missing.
        let end = sides
            .iter()
            .filter_map(|side| side.get(STEP_ENTRIES - 1))
            .map(|(key, _)| key.clone())
            .min();

        let mut pairs = BTreeMap::<&String, [Option<&String>; 2]>::new();
        for (side, entries) in sides.iter().enumerate() {
            for (key, value) in
                entries.iter().filter(|(key, _)| end.as_ref().is_none_or(|end| key <= end))
            {
                pairs.entry(key).or_default()[side] = Some(value);
            }
        }
        pairs.retain(|key, [live, fresh]| live != fresh && !emails::owns(key));
        for (key, [live, fresh]) in pairs {
            self.differences += 1;
            if self.first_differences.len() < NAMED_MAX {
                let how = live.map_or("was missing", |_| {
                    fresh.map_or("should not have been there", |_| "differed")
                });
                self.first_differences.push(format!("{} {how}", key.replace('\t', " ")));
            }
        }
        self.keyspaces_done += usize::from(end.is_none());
        self.after = end;
        Ok(())
    }
}
