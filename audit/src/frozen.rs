//! Each frozen set's digest, taken again from the log as it is now.

use ciranda_log::{Digest, Reader, StoreError};
use ciranda_runtime::rebuilds::{FROZEN, Frozen, Rebuild};

use crate::report::{Report, Rule};

pub async fn check(reader: &Reader, report: &mut Report) -> Result<(), StoreError> {
    let mut sets = Vec::new();
    let note = |name: &str, set: Frozen| sets.push((set.position, name.to_owned(), set.id));
    reader.for_each_entry(FROZEN, note).await?;
    // In the order of the log, so that one pass serves them all.
    sets.sort();
    let (mut digest, head) = (Digest::default(), reader.head().await?);
    for (position, name, id) in sets {
        let stored = reader.value(&Rebuild::key(id)).await?.and_then(|it: Rebuild| it.digest);
        while digest.step(reader, position.min(head)).await? {}
        let found = digest.hex();
        if let Some(stored) = stored.filter(|stored| *stored != found) {
            let message = format_args!(
                "its events have changed: their digest was {stored}, and is now {found}"
            );
            report.about("frozen set", &name).fault(Rule::Digest, message);
        }
        report.digests.insert(name, found);
    }
    Ok(())
}
