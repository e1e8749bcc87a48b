use std::collections::{BTreeMap, BTreeSet};

use ciranda_kernel::{Position, SmolStr};
use ciranda_log::{Reader, StoreError};
use ciranda_runtime::progress::{self, Progress};
use ciranda_runtime::{DEADLINES, dead_letter};

const PAGE_RECORDS: usize = 1_000;

/// How far each subscriber had got, just before the audit fixed its head.
pub struct Subscribers {
    checkpoints: BTreeMap<String, Progress>,
    /// By subscriber and order.
    parked: BTreeSet<(SmolStr, SmolStr)>,
    /// By service and order.
    deadlines: BTreeSet<(SmolStr, SmolStr)>,
}

impl Subscribers {
    /// Checkpoints come first. A letter or deadline behind one is then either still there, or has
    /// been dealt with and its events are in the log.
    pub async fn read(reader: &Reader) -> Result<Self, StoreError> {
        let checkpoints = progress::all(reader).await?;
        let (mut parked, mut after) = (BTreeSet::new(), None);
        loop {
            let letters = dead_letter::list(reader, None, after.as_deref(), PAGE_RECORDS).await?;
            let Some(last) = letters.last() else { break };
            after = Some(last.id());
            parked.extend(letters.into_iter().map(|letter| (letter.service.into(), letter.key)));
        }
        let (mut deadlines, mut after) = (BTreeSet::new(), None);
        loop {
            let mut records = reader.records(DEADLINES, after.as_deref(), PAGE_RECORDS).await?;
            deadlines.extend(records.iter().filter_map(|record| {
                let (service, rest) = record.key.strip_prefix(DEADLINES)?.split_once('/')?;
                Some((service.into(), rest.split_once('/')?.1.into()))
            }));
            let Some(last) = records.pop() else { break };
            after = Some(last.key);
        }
        Ok(Self { checkpoints, parked, deadlines })
    }

    pub fn has_passed(&self, subscriber: &str, position: Position) -> bool {
        self.checkpoints.get(subscriber).is_some_and(|progress| progress.position >= position)
    }

    pub fn has_parked(&self, subscriber: &str, order: &str) -> bool {
        self.parked.contains(&(subscriber.into(), order.into()))
    }

    pub fn has_deadline(&self, service: &str, order: &str) -> bool {
        self.deadlines.contains(&(service.into(), order.into()))
    }
}
