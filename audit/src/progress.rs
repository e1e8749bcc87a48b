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
    /// Reads the checkpoints first. Any dead letter, retry or deadline that a checkpoint has passed
    /// is then either found here, or has been handled and its events are in the log.
    pub async fn read(reader: &Reader) -> Result<Self, StoreError> {
        let checkpoints = progress::all(reader).await?;
        let (mut parked, mut retrying) = (BTreeSet::new(), BTreeSet::new());
        // A retry can become a dead letter and back, so retries are read both before and after.
        for key_prefix in [RETRIES, LETTERS, RETRIES] {
            let orders = if key_prefix == LETTERS { &mut parked } else { &mut retrying };
            dead_letter::for_each(reader, key_prefix, None, |letter| {
                orders.insert((letter.service.into(), letter.order_id.unwrap_or(letter.key)));
            })
            .await?;
        }
        let (mut deadlines, mut after) = (BTreeSet::new(), None);
        loop {
            let mut records = reader.records(DEADLINES, after.as_deref(), PAGE_RECORDS).await?;
            deadlines.extend(records.iter().filter_map(|record| {
                let (service, rest) = record.key.strip_prefix(DEADLINES)?.split_once('/')?;
                Some((service.into(), rest.rsplit_once('/')?.1.into()))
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
