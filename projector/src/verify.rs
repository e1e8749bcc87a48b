use std::collections::BTreeMap;

use ciranda_views::{Scan, Set, Shelf, ViewError};

const STEP_ENTRIES: usize = 512;
const NAMED_MAX: usize = 10;

/// Compares two sets a range of keys at a time. Between steps both may move on, so the shop never
/// waits for it; each step needs only that they stand at the same position.
pub(crate) struct Comparison {
    /// The shelf in hand and the last key compared, or `None` once all has been.
    cursor: Option<(Shelf, Option<String>)>,
    pub differences: u64,
    pub first_differences: Vec<String>,
}

impl Comparison {
    pub fn new() -> Self {
        Self {
            cursor: Some((Shelf::Documents, None)),
            differences: 0,
            first_differences: Vec::new(),
        }
    }

    pub fn is_done(&self) -> bool {
        self.cursor.is_none()
    }

    pub async fn step(&mut self, live: &Set, fresh: &Set) -> Result<(), ViewError> {
        let Some((shelf, after)) = self.cursor.clone() else { return Ok(()) };
        let scan = Scan::prefixed(shelf, "", after.as_deref(), STEP_ENTRIES);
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
        for (key, [live, fresh]) in pairs.into_iter().filter(|(_, [live, fresh])| live != fresh) {
            self.differences += 1;
            if self.first_differences.len() < NAMED_MAX {
                let how = live.map_or("was missing", |_| {
                    fresh.map_or("should not have been there", |_| "differed")
                });
                self.first_differences.push(format!("{} {how}", key.replace('\t', " ")));
            }
        }
        self.cursor = match (end, shelf) {
            (Some(end), _) => Some((shelf, Some(end))),
            (None, Shelf::Documents) => Some((Shelf::Index, None)),
            (None, Shelf::Index) => None,
        };
        Ok(())
    }
}
