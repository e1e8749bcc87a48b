//! Appending a group of commits, in one transaction.

use ciranda_kernel::{Position, StreamName};
use foldhash::{HashMap, HashMapExt};
use rusqlite::Result;

use super::block::Placed;
use super::events::Events;
use super::index::Index;
use super::records;
use crate::store::End;
use crate::{Appended, Commit, Landmark, Stamp, StreamRead};

pub fn append(log: Events, index: &Index, group: &[Commit]) -> Result<Appended> {
    let previous_head = Position(log.head()?);
    let newest = log.id_and_time(previous_head.0)?;
    let holds = |Landmark { position, id }| {
        let found = if position == previous_head { newest } else { log.id_and_time(position.0)? };
        Ok(found.is_some_and(|(found, _)| found == id))
    };
    let mut end = End { position: previous_head, recorded_at: newest.unwrap_or_default().1 };
    let mut versions = versions(log, index, group)?;
    let mut outcomes = Vec::with_capacity(group.len());
    let mut erased = Vec::new();
    for commit in group {
        // Checking before writing spares a savepoint for each commit.
        let version = |stream: &_| Ok(versions.get(stream).copied().unwrap_or(0));
        if let Err(rejection) = commit.check(holds, version, |key| records::version(log.db, key))? {
            outcomes.push(Err(rejection));
            continue;
        }
        for stream in &commit.erasures {
            let whole = StreamRead { stream: stream.clone(), after: 0, limit: usize::MAX };
            erased.extend(index.positions(log, &[whole])?.into_iter().flatten());
            let in_group = placed(group, &outcomes).filter(|it| it.event.stream == *stream);
            erased.extend(in_group.map(|it| it.position.0));
        }
        let (stamp, fall) = end.stamp(commit);
        versions.extend(commit.events.iter().map(|event| (&event.stream, event.version)));
        fall.iter().chain(&commit.puts).try_for_each(|put| records::put(log.db, put))?;
        outcomes.push(Ok(stamp));
    }
    // The events go in last, because the index must not see what may yet be rolled back.
    log.insert(placed(group, &outcomes))?;
    erased.into_iter().try_for_each(|position| log.erase(position))?;
    Ok(Appended { previous_head, outcomes })
}

/// The stored version of every stream that the group names.
fn versions<'a>(
    log: Events,
    index: &Index,
    group: &'a [Commit],
) -> Result<HashMap<&'a StreamName, u64>> {
    let written = group.iter().flat_map(|commit| &commit.events).map(|event| &event.stream);
    let depended_on = group.iter().flat_map(|commit| &commit.unchanged).map(|(stream, _)| stream);
    let mut versions = HashMap::with_capacity(group.iter().map(|commit| commit.events.len()).sum());
    versions.extend(written.chain(depended_on).map(|stream| (stream, 0)));
    if !versions.is_empty() {
        index.find_versions(log, &mut versions)?;
    }
    Ok(versions)
}

/// The events of the commits that have been accepted.
fn placed<'a, E>(
    group: &'a [Commit],
    outcomes: &'a [std::result::Result<Stamp, E>],
) -> impl Iterator<Item = Placed<'a>> {
    let accepted =
        group.iter().zip(outcomes).filter_map(|(it, outcome)| Some((it, outcome.as_ref().ok()?)));
    accepted.flat_map(|(commit, stamp)| {
        commit.events.iter().zip(&stamp.positions).map(|(event, position)| Placed {
            position: *position,
            commit: commit.id,
            recorded_at: stamp.recorded_at,
            ends_commit: stamp.positions.last() == Some(position),
            event,
        })
    })
}
