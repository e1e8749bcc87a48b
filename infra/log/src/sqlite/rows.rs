//! The SQL of the log.

use ciranda_kernel::{Data, Event, Origin, Position, Recorded, SmolStr, StreamName, Timestamp};
use rusqlite::{Connection, OptionalExtension, Result, Row, params};

use crate::store::{ERASED, End, READ_BYTES_MAX, signed};
use crate::{Appended, Commit, Put, Record, Stamp, StreamRead};

pub fn append(db: &Connection, group: &[Commit]) -> Result<Appended> {
    let mut end = end(db)?;
    let mut appended = Appended { previous_head: end.position, outcomes: Vec::new() };
    let mut stream_version = db.prepare_cached(
        "SELECT coalesce(max(version), 0) FROM events WHERE category = ? AND stream_id = ?",
    )?;
    let mut record_version =
        db.prepare_cached("SELECT coalesce(max(version), 0) FROM records WHERE key = ?")?;
    for commit in group {
        // Checking before writing spares a savepoint for each commit.
        let rejection = commit.rejection(
            |stream| stream_version.query_row(stream.parts(), |row| row.get(0)),
            |key| record_version.query_row([key], |row| row.get(0)),
        )?;
        if let Some(rejection) = rejection {
            appended.outcomes.push(Err(rejection));
            continue;
        }
        let stamp = end.stamp(commit);
        commit.erasures.iter().try_for_each(|stream| erase(db, stream))?;
        insert(db, commit, &stamp)?;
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
    let (mut events, mut bytes) = (Vec::new(), 0);
    for event in select.query_map([signed(after.0)], recorded)?.take(limit) {
        let event = event?;
        bytes += event.data.as_str().len();
        events.push(event);
        if bytes > READ_BYTES_MAX {
            break;
        }
    }
    Ok(events)
}

pub fn read_stream(db: &Connection, read: &StreamRead) -> Result<Vec<Recorded>> {
    let (category, id) = read.stream.parts();
    db.prepare_cached(
        "SELECT * FROM events WHERE category = ? AND stream_id = ? AND version > ? ORDER BY version",
    )?
    .query_map((category, id, signed(read.after)), recorded)?
    .take(read.limit)
    .collect()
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

fn insert(db: &Connection, commit: &Commit, stamp: &Stamp) -> Result<()> {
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
    Ok(())
}

/// Pads to the old length, so that SQLite overwrites the row where it lies. A row that changed
/// size could move its neighbours, and leave copies of them that their own erasure would miss.
fn erase(db: &Connection, stream: &StreamName) -> Result<()> {
    db.prepare_cached(
        "UPDATE events SET data = printf('%-*s', octet_length(data), ?)
         WHERE category = ? AND stream_id = ?",
    )?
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
