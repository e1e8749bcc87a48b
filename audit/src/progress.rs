use std::collections::{BTreeMap, BTreeSet};

use ciranda_kernel::{Position, SmolStr};
use ciranda_log::{Reader, StoreError};
use ciranda_runtime::DEADLINES;
use ciranda_runtime::dead_letter::{self, LETTERS};
use ciranda_runtime::progress::{self, Progress};
use ciranda_runtime::retry::RETRIES;

const PAGE_RECORDS: usize = 1_000;

/// How far each subscriber had got, just before the audit fixed its head.
pub struct Subscribers {
    checkpoints: BTreeMap<String, Progress>,
    /// By subscriber and order.
    parked: BTreeSet<(SmolStr, SmolStr)>,
    retrying: BTreeSet<(SmolStr, SmolStr)>,
    /// By service and order.
    deadlines: BTreeSet<(SmolStr, SmolStr)>,
}

impl Subscribers {
    /// Checkpoints come first. A letter, retry or deadline behind one is then either still there, or has
    /// been dealt with and its events are in the log.
    pub async fn read(reader: &Reader) -> Result<Self, StoreError> {
        let checkpoints = progress::all(reader).await?;
        let (mut parked, mut retrying) = (BTreeSet::new(), BTreeSet::new());
        // Events move both ways between the two, so the retries are read on either side.
        for family in [RETRIES, LETTERS, RETRIES] {
            let orders = if family == LETTERS { &mut parked } else { &mut retrying };
            dead_letter::for_each(reader, family, None, |letter| {
                orders.insert((letter.service.into(), letter.order_id.unwrap_or(letter.key)));
            })
            .await?;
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
        Ok(Self { checkpoints, parked, retrying, deadlines })
    }

    pub fn has_passed(&self, subscriber: &str, position: Position) -> bool {
        self.checkpoints.get(subscriber).is_some_and(|progress| progress.position >= position)
    }

    pub fn has_parked(&self, subscriber: &str, order: &str) -> bool {
        self.parked.contains(&(subscriber.into(), order.into()))
    }

    pub fn is_retrying(&self, subscriber: &str, order: &str) -> bool {
        self.retrying.contains(&(subscriber.into(), order.into()))
    }

    pub fn has_deadline(&self, service: &str, order: &str) -> bool {
        self.deadlines.contains(&(service.into(), order.into()))
    }
}
