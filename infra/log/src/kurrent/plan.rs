//! Turns a group of commits into one session. There is no I/O here.

use std::convert::Infallible;

use ciranda_kernel::{Recorded, StreamName};
use foldhash::HashMap;

use super::erasure;
use super::layout::{self, Layout};
use super::ledger::{Changes, Entry, Ledger, Versioned};
use super::session::AppendRequest;
use crate::store::End;
use crate::{Appended, Commit, Landmark, Put, Rejection, Stamp};

/// What becomes of a group, provided that the server accepts its session.
pub(super) struct Plan {
    pub appended: Appended,
    pub entry: Entry,
    /// Where the entry goes in the ledger.
    pub revision: u64,
    pub redundant_before: Option<u64>,
    pub newest: Option<Landmark>,
}

/// The log as it stands after the commits accepted so far.
struct Draft<'a> {
    ledger: &'a Ledger,
    versions: HashMap<StreamName, u64>,
    end: End,
    changes: Changes,
    events: Vec<Recorded>,
}

/// A stream that is not among `versions` is taken to be as the group expects. The session expects
/// the same of the streams that it writes, so it fails if that is wrong.
pub(super) fn plan(
    layout: &Layout,
    ledger: &Ledger,
    versions: &HashMap<StreamName, u64>,
    group: &[Commit],
) -> (Plan, Vec<AppendRequest>) {
    let (previous, revision) = (ledger.end(), ledger.length());
    let (changes, events) = Default::default();
    let mut draft = Draft { ledger, versions: versions.clone(), end: previous, changes, events };
    let outcomes = group.iter().map(|commit| draft.commit(commit)).collect();
    let (entry, redundant_before) = ledger.next_entry(draft.end, draft.changes);

    // The server makes a session's streams visible one after another. With aggregates first, then
    // the log, then the ledger, a reader never finds a reference to something not yet visible.
    let mut session = aggregates(layout, &draft.events);
    if !draft.events.is_empty() {
        let copies = draft.events.iter().map(layout::copy).collect();
        session.push(AppendRequest::new(layout.log.clone(), Some(previous.position.0), copies));
    }
    session.push(AppendRequest::new(layout.ledger.clone(), Some(revision), vec![entry.encode()]));

    let appended = Appended { previous_head: previous.position, outcomes };
    let newest = draft.events.last().map(Landmark::of);
    (Plan { appended, entry, revision, redundant_before, newest }, session)
}

fn aggregates(layout: &Layout, events: &[Recorded]) -> Vec<AppendRequest> {
    let mut by_stream: Vec<_> = events.iter().collect();
    by_stream.sort_by_key(|recorded| &recorded.event.stream);
    let mut session = Vec::new();
    for run in by_stream.chunk_by(|one, other| one.stream == other.stream) {
        let (stream, length) = (&run[0].stream, Some(run[0].version.saturating_sub(1)));
        let originals = run.iter().copied().map(layout::original).collect();
        session.push(AppendRequest::new(layout.events(stream), length, originals));
        if stream.is_private() {
            let copies = run.iter().copied().map(layout::copy).collect();
            session.push(AppendRequest::new(layout.envelopes(stream), length, copies));
        }
    }
    session
}

impl Draft<'_> {
    fn commit(&mut self, commit: &Commit) -> Result<Stamp, Rejection> {
        let expected: HashMap<_, _> = commit.expectations().collect();
        let Ok(verdict) = commit.check::<Infallible>(
            // The caller has already checked that the log holds each commit's landmark.
            |_| Ok(true),
            |stream| Ok(self.versions.get(stream).copied().unwrap_or(expected[stream])),
            |key| Ok(self.record_version(key)),
        );
        verdict?;
        self.changes.extend(commit.erasures.iter().map(|s| erasure::marker(s, self.end.position)));
        commit.puts.iter().for_each(|put| self.put(put));
        self.versions.extend(commit.events.iter().map(|e| (e.stream.clone(), e.version)));
        let (stamp, fall) = self.end.stamp(commit);
        fall.iter().for_each(|put| self.put(put));
        self.events.extend(stamp.clone().record(commit.clone()));
        Ok(stamp)
    }

    fn record_version(&self, key: &str) -> u64 {
        let held = self.changes.get(key).map_or_else(|| self.ledger.record(key), Option::as_ref);
        held.map_or(0, |held| held.version)
    }

    fn put(&mut self, put: &Put) {
        let version = self.record_version(&put.key) + 1;
        let change = put.value.clone().map(|value| Versioned { version, value });
        self.changes.insert(put.key.clone(), change);
    }
}
