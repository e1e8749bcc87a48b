//! What the reports share: documents whose ids start with a day, so that a period is one scan.

use std::mem;
use std::ops::{AddAssign, RangeInclusive};

use chrono::NaiveDate;
use serde::de::DeserializeOwned;

use crate::folded::Document;
use crate::projection::Grouped;
use crate::set::{key, parse};
use crate::{Folded, Keyspace, Scan, Set, ViewError};

/// The first and the last day of a period.
pub type Days = RangeInclusive<NaiveDate>;

/// Adds each increment to the row of that kind whose id it has, or starts that row.
pub(crate) async fn add_to_rows<R: Document + AddAssign>(
    kind: &str,
    increments: impl IntoIterator<Item = (String, R)>,
    set: &Set,
    out: &mut Folded,
) -> Result<(), ViewError> {
    let (keys, increments): (Vec<_>, Vec<_>) =
        increments.into_iter().map(|(id, row)| (key(kind, &id), row)).unzip();
    let stored = out.take::<R>(set, &keys).await?;
    for ((key, mut row), stored) in keys.into_iter().zip(increments).zip(stored) {
        stored.into_iter().for_each(|stored| row += *stored);
        out.put(key, Box::new(row));
    }
    Ok(())
}

/// Takes the increments that a projection has gathered since the last flush.
pub(crate) fn take_gathered<K: Send + Sync + 'static, R: Send + Sync + 'static>(
    out: &mut Folded,
) -> Grouped<K, R> {
    mem::take(out.scratch())
}

impl Set {
    /// Up to `limit` documents of these days with their ids, after the id `after`.
    pub(crate) async fn of_days<R: DeserializeOwned>(
        &self,
        kind: &str,
        days: &Days,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<(String, R)>, ViewError> {
        let prefix = key(kind, "");
        let mut scan = Scan::prefixed(Keyspace::Documents, &prefix, after, limit);
        scan.from = scan.from.max(format!("{prefix}{}", days.start()));
        scan.until = format!("{prefix}{}{}", days.end(), char::MAX);
        let found = self.scan(&scan).await?;
        found
            .iter()
            .map(|(key, json)| Ok((key[prefix.len()..].into(), parse(key, json)?)))
            .collect()
    }
}
