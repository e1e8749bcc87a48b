//! The SQL of the log.

use ciranda_kernel::{Data, Event, Origin, Position, Recorded, SmolStr, StreamName, Timestamp};
use foldhash::HashMap;
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, Result, Row, params};

use super::index::{Unindexed, indexed_version, positions};
use crate::store::{ERASED, End, READ_BYTES_MAX, signed};
use crate::{Appended, Commit, Landmark, Put, Record, Stamp, StreamRead};

/// Capacity is reserved for up to this many events, since growing a vector of them is costly.
const PAGE_EVENTS_USUAL: usize = 1_024;

pub fn append(db: &Connection, unindexed: &Mutex<Unindexed>, group: &[Commit]) -> Result<Appended> {
    let (batch, mut versions) = {
        let mut unindexed = unindexed.lock();
        unindexed.catch_up(db)?;
        let written = group.iter().flat_map(|commit| &commit.events).map(|event| &event.stream);
        let depended_on =
            group.iter().flat_map(|commit| &commit.unchanged).map(|(stream, _)| stream);
        let streams = written.chain(depended_on);
        let known =
            streams.filter_map(|stream| Some((stream, unindexed.run(stream)?.last_version())));
        (unindexed.batch(), known.collect::<HashMap<_, _>>())
    };
    batch.map(|batch| batch.write(db)).transpose()?;
    let mut end = end(db)?;
    let mut appended = Appended { previous_head: end.position, outcomes: Vec::new() };
    let mut record_version =
        db.prepare_cached("SELECT coalesce(max(version), 0) FROM records WHERE key = ?")?;
    let mut landmark = db.prepare_cached("SELECT 1 FROM events WHERE position = ? AND id = ?")?;
    for commit in group {
        // Checking before writing spares a savepoint for each commit.
        let verdict = commit.check(
            |Landmark { position, id }| landmark.exists((position.0, id)),
            |stream| {
                versions.get(stream).map_or_else(|| indexed_version(db, stream), |known| Ok(*known))
            },
            |key| record_version.query_row([key], |row| row.get(0)),
        )?;
        if let Err(rejection) = verdict {
            appended.outcomes.push(Err(rejection));
            continue;
        }
        commit.erasures.iter().try_for_each(|stream| erase(db, stream))?;
        let stamp = insert(db, commit, &mut end)?;
        versions.extend(commit.events.iter().map(|event| (&event.stream, event.version)));
        commit.puts.iter().try_for_each(|record| put(db, record))?;
        appended.outcomes.push(Ok(stamp));
    }
    Ok(appended)
}

pub fn end(db: &Connection) -> Result<End> {
    db.prepare_cached("SELECT position, recorded_at FROM events ORDER BY position DESC LIMIT 1")?
        .query_row([], |row| {
            Ok(End { position: Position(row.get(0)?), recorded_at: time(row, 1)? })
        })
        .optional()
        .map(Option::unwrap_or_default)
}

pub fn read_all(db: &Connection, after: Position, limit: usize) -> Result<Vec<Recorded>> {
    let mut select =
        db.prepare_cached("SELECT * FROM events WHERE position > ? ORDER BY position")?;
    let mut rows = select.query([signed(after.0)])?;
    let (mut events, mut bytes) = (Vec::with_capacity(limit.min(PAGE_EVENTS_USUAL)), 0);
    while events.len() < limit
        && bytes <= READ_BYTES_MAX
        && let Some(row) = rows.next()?
    {
        bytes += events.push_mut(recorded(row)?).data.as_str().len();
    }
    Ok(events)
}

pub fn read_streams(
    db: &Connection,
    unindexed: &Mutex<Unindexed>,
    reads: &[StreamRead],
) -> Result<Vec<Vec<Recorded>>> {
    let newest: Vec<_> = {
        let mut unindexed = unindexed.lock();
        unindexed.catch_up(db)?;
        reads.iter().map(|read| unindexed.run(&read.stream).cloned()).collect()
    };
    let mut select = db.prepare_cached("SELECT * FROM events WHERE position = ?")?;
    let read = |(read, newest): (_, Option<_>)| {
        let positions = positions(db, read, newest.as_ref())?;
        positions.iter().map(|position| select.query_row([position], recorded)).collect()
    };
    reads.iter().zip(newest).map(read).collect()
}

pub fn read_records(db: &Connection, from: &str, until: &str, limit: usize) -> Result<Vec<Record>> {
    db.prepare_cached(
        "SELECT key, version, value FROM records WHERE key >= ? AND key < ? ORDER BY key",
    )?
    .query_map([from, until], |row| {
        Ok(Record { key: row.get(0)?, version: row.get(1)?, value: row.get(2)? })
    })?
    .take(limit)
    .collect()
}

/// Writes a commit's events at the log's end.
pub fn insert(db: &Connection, commit: &Commit, end: &mut End) -> Result<Stamp> {
    let (stamp, fall) = end.stamp(commit);
    fall.iter().try_for_each(|record| put(db, record))?;
    // `OR FAIL` spares a journal for each row; an error rolls the whole transaction back anyway.
    let mut insert =
        db.prepare_cached("INSERT OR FAIL INTO events VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)")?;
    for (event, position) in commit.events.iter().zip(&stamp.positions) {
        let (category, id) = event.stream.parts();
        insert.execute(params![
            position.0,
            category,
            id,
            event.version,
            event.id,
            commit.id,
            stamp.positions.last() == Some(position),
            stamp.recorded_at.timestamp_micros(),
            event.kind.as_str(),
            event.schema_version,
            event.origin.order_id.as_deref(),
            event.origin.caused_by,
            event.origin.actor.as_str(),
            event.origin.traceparent.as_deref(),
            event.data.as_str(),
        ])?;
    }
    Ok(stamp)
}

/// Pads to the old length, so that SQLite overwrites the row where it lies. A row that changed
/// size could move its neighbours, and leave copies of them that their own erasure would miss.
fn erase(db: &Connection, stream: &StreamName) -> Result<()> {
    let blank = |which: &str| {
        db.prepare_cached(&format!(
            "UPDATE events SET data = printf('%-*s', octet_length(data), ?) WHERE {which}"
        ))
    };
    let whole = StreamRead { stream: stream.clone(), after: 0, limit: usize::MAX };
    for position in positions(db, &whole, None)? {
        blank("position = ?")?.execute((ERASED, position))?;
    }
    blank("position > (SELECT * FROM indexed) AND category = ? AND stream_id = ?")?
        .execute([ERASED, stream.category(), stream.id()])
        .map(drop)
}

fn put(db: &Connection, put: &Put) -> Result<()> {
    match &put.value {
        Some(value) => db
            .prepare_cached(
                "INSERT INTO records VALUES (?, 1, ?)
                 ON CONFLICT DO UPDATE SET version = version + 1, value = excluded.value",
            )?
            .execute([&put.key, value]),
        None => db.prepare_cached("DELETE FROM records WHERE key = ?")?.execute([&put.key]),
    }
    .map(drop)
}

fn recorded(row: &Row<'_>) -> Result<Recorded> {
    let text = |column| -> Result<&str> { Ok(row.get_ref(column)?.as_str()?) };
    let optional =
        |column| -> Result<_> { Ok(row.get_ref(column)?.as_str_or_null()?.map(SmolStr::new)) };
    let stream = StreamName::new(text(1)?, text(2)?);
    let data = if stream.is_private() { text(14)?.trim_end_matches(' ') } else { text(14)? };
    Ok(Recorded {
        position: Position(row.get(0)?),
        commit: row.get(5)?,
        ends_commit: row.get(6)?,
        recorded_at: time(row, 7)?,
        event: Event {
            id: row.get(4)?,
            stream,
            version: row.get(3)?,
            kind: text(8)?.into(),
            schema_version: row.get(9)?,
            origin: Origin {
                order_id: optional(10)?,
                caused_by: row.get(11)?,
                actor: text(12)?.into(),
                traceparent: optional(13)?,
            },
            data: Data::new(data.into()),
        },
    })
}

fn time(row: &Row<'_>, column: usize) -> Result<Timestamp> {
    let micros = row.get(column)?;
    Timestamp::from_timestamp_micros(micros)
        .ok_or(rusqlite::Error::IntegralValueOutOfRange(column, micros))
}
