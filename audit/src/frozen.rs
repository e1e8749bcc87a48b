//! Each frozen set's digest, taken again from the log as it is now.

use ciranda_log::{Digest, Reader, StoreError};
use ciranda_runtime::operations::{FROZEN, Frozen, Rebuild};

use crate::report::{Report, Rule};

const PAGE_SETS: usize = 1_000;

pub async fn check(reader: &Reader, report: &mut Report) -> Result<(), StoreError> {
    let (mut sets, mut after) = (Vec::new(), None);
    loop {
        let page = reader.records(FROZEN, after.as_deref(), PAGE_SETS).await?;
        let Some(last) = page.last() else { break };
        after = Some(last.key.clone());
        for record in page {
            let Frozen { id, position, .. } = record.parse()?;
            let stored = reader.value(&Rebuild::key(id)).await?.and_then(|it: Rebuild| it.digest);
            sets.push((position, record.key[FROZEN.len()..].to_owned(), stored));
        }
    }
    // In the order of the log, so that one pass serves them all.
    sets.sort();
    let (mut digest, head) = (Digest::default(), reader.head().await?);
    for (position, name, stored) in sets {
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
