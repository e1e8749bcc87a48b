//! The ledger: one stream with an entry for each group of commits, which says where the log ends
//! and which records changed. Each process follows it, and holds the records in memory.
//!
//! So that it need not be read from its beginning, entries now and then *sweep*: they repeat the
//! records that did not change, a few at a time. What comes before a whole sweep is redundant.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::time::Duration;

use ciranda_kernel::{Position, Timestamp};
use kurrentdb::RecordedEvent;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use uuid::Uuid;

use super::session::AppendRecord;
use crate::store::End;
use crate::{Record, StoreError};

/// The number changes with the layout, so that an older release refuses a newer log.
const ENTRY: &str = "ciranda.Entry.1";
const CLAIM: &str = "ciranda.Claim.1";

/// The longest that the claim of a process which has died can block the others.
const CLAIM_MAX: Duration = Duration::from_secs(2);
/// Entries from the start of one sweep to the next, and one more for every eight records.
pub(super) const SWEEP_EVERY: u64 = 1024;
/// About how much one entry repeats.
const SWEEP_BYTES: usize = 64 << 10;

/// What an entry makes of each record that it names. `None` deletes.
pub(super) type Changes = BTreeMap<String, Option<Versioned>>;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Versioned {
    pub version: u64,
    pub value: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    log: Uuid,
    position: Position,
    recorded_at: Timestamp,
    sweeps: Sweeps,
    records: Changes,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Sweeps {
    /// The revision at which the last whole sweep began.
    whole_from: u64,
    /// Where the sweep under way began, and the last key that it has reached.
    under_way: Option<(u64, String)>,
}

/// Asks the other processes to let one append through. It is for fairness, and not for safety.
#[derive(Serialize, Deserialize)]
struct Claim {
    by: Uuid,
    lasts: Duration,
}

#[derive(Default)]
pub(super) struct Ledger {
    id: Option<Uuid>,
    length: u64,
    end: End,
    sweeps: Sweeps,
    records: BTreeMap<String, Versioned>,
    /// Who has claimed the next turn, and until when.
    claim: Option<(Uuid, Instant)>,
    /// When this copy was last known to have every entry.
    pub current_at: Option<Instant>,
}

impl Ledger {
    /// The log's id, which its first entry fixes.
    pub fn id(&self) -> Option<Uuid> {
        self.id
    }

    /// How many events the ledger's stream has had.
    pub fn length(&self) -> u64 {
        self.length
    }

    pub fn end(&self) -> End {
        self.end
    }

    pub fn record(&self, key: &str) -> Option<&Versioned> {
        self.records.get(key)
    }

    pub fn records_from(&self, from: &str) -> impl Iterator<Item = Record> {
        self.records.range::<str, _>((Included(from), Unbounded)).map(|(key, held)| Record {
            key: key.clone(),
            version: held.version,
            value: held.value.clone(),
        })
    }

    pub fn is_claimed_against(&self, instance: Uuid) -> bool {
        self.claim.is_some_and(|(by, until)| by != instance && Instant::now() < until)
    }

    /// Takes in the next event of the ledger's stream.
    pub fn follow(&mut self, stored: &RecordedEvent) -> Result<(), StoreError> {
        let fault = |fault: &str| {
            StoreError::Unusable(format!("event {} of its ledger {fault}", stored.revision))
        };
        if stored.revision > self.length {
            // Entries were truncated before this process read them. The rest hold every record.
            self.records.clear();
            self.current_at = None;
        }
        match stored.event_type.as_str() {
            ENTRY => {
                let entry: Entry = stored.as_json().map_err(|_| fault("is damaged"))?;
                if self.id.is_some_and(|id| id != entry.log) {
                    return Err(fault("belongs to another log"));
                }
                self.apply(stored.revision, entry);
            }
            CLAIM => {
                let claim: Claim = stored.as_json().map_err(|_| fault("is damaged"))?;
                self.claim = Some((claim.by, Instant::now() + claim.lasts.min(CLAIM_MAX)));
                self.length = stored.revision + 1;
            }
            _ => return Err(fault("was written by a newer release, or not by Ciranda")),
        }
        Ok(())
    }

    /// Takes in the entry at `revision`, unless it has been read already.
    pub fn apply(&mut self, revision: u64, entry: Entry) {
        if revision < self.length {
            return;
        }
        self.id = Some(entry.log);
        self.length = revision + 1;
        self.end = End { position: entry.position, recorded_at: entry.recorded_at };
        self.sweeps = entry.sweeps;
        self.claim = None;
        for (key, change) in entry.records {
            match change {
                Some(versioned) => self.records.insert(key, versioned),
                None => self.records.remove(&key),
            };
        }
    }

    /// The next entry and, if it completes a sweep, the revision to truncate the ledger before.
    /// That is the start of the previous sweep, so that a process a little behind misses no entry.
    pub fn next_entry(&self, end: End, mut records: Changes) -> (Entry, Option<u64>) {
        let sweeps = self.sweep(&mut records);
        let last = self.sweeps.whole_from;
        let redundant_before = (sweeps.whole_from > last).then_some(last);
        let (log, End { position, recorded_at }) = (self.id.unwrap_or_else(Uuid::new_v4), end);
        (Entry { log, position, recorded_at, sweeps, records }, redundant_before)
    }

    /// Adds the next records of a sweep to `changes`, if one is under way or due.
    fn sweep(&self, changes: &mut Changes) -> Sweeps {
        let Sweeps { whole_from, under_way } = &self.sweeps;
        let due = whole_from + SWEEP_EVERY + self.records.len() as u64 / 8;
        let (began, after) = match under_way {
            Some((began, key)) => (*began, Excluded(key.as_str())),
            None if self.length >= due => (self.length, Unbounded),
            None => return self.sweeps.clone(),
        };
        let mut bytes = 0;
        for (key, held) in self.records.range::<str, _>((after, Unbounded)) {
            changes.entry(key.clone()).or_insert_with(|| Some(held.clone()));
            bytes += key.len() + held.value.len();
            if bytes >= SWEEP_BYTES {
                return Sweeps { whole_from: *whole_from, under_way: Some((began, key.clone())) };
            }
        }
        Sweeps { whole_from: began, under_way: None }
    }
}

impl Entry {
    pub fn encode(&self) -> AppendRecord {
        encode(ENTRY, self)
    }
}

pub(super) fn claim(by: Uuid, lasts: Duration) -> AppendRecord {
    encode(CLAIM, &Claim { by, lasts })
}

/// The id is always new, so that the server never takes a session for a repeat of another.
fn encode(kind: &str, event: &impl Serialize) -> AppendRecord {
    let json = serde_json::to_string(event).expect("the ledger's events serialise as JSON");
    AppendRecord::json(Uuid::new_v4(), kind, json)
}
