//! Release 0.1.0's log, which has a row for each event and no checksums. It is read as it stands,
//! and migrated at the first write.

use ciranda_kernel::{Data, Event, Origin, Position, Recorded, SmolStr, StreamName, Timestamp};
use ciranda_sqlite::damage;
use rusqlite::{Connection, Result, Row};

use super::events::{Events, missing};
use crate::store::{READ_BYTES_MAX, signed};

const MIGRATED_AT_ONCE: usize = 8_192;

pub fn is_in(db: &Connection) -> Result<bool> {
    // A query sees another process's change to the schema, which `table_exists` may not have yet.
    db.prepare_cached("SELECT 1 FROM sqlite_schema WHERE name = 'events'")?.exists([])
}

/// Rewrites the events as blocks, at the same positions. It runs in one transaction, so a crash at
/// any point leaves the log as it was.
pub fn migrate(db: &Connection) -> Result<()> {
    tracing::info!("migrating the log to format 2");
    db.execute_batch("DROP TABLE runs; DROP TABLE indexed;")?;
    db.execute_batch(include_str!("blocks.sql"))?;
    let (blocks, mut after) = (Events { db, is_format_1: false }, 0);
    loop {
        let page = events_after(db, after, MIGRATED_AT_ONCE)?;
        let Some(last) = page.last() else { break };
        after = last.position.0;
        // Deleting as it goes lets the blocks reuse the space, so the file does not grow.
        db.prepare_cached("DELETE FROM events WHERE position <= ?")?.execute([after])?;
        blocks.insert(page.iter().map(Into::into))?;
    }
    db.execute_batch("DROP TABLE events")
}

pub fn events_after(db: &Connection, after: u64, limit: usize) -> Result<Vec<Recorded>> {
    let mut select =
        db.prepare_cached("SELECT * FROM events WHERE position > ? ORDER BY position")?;
    let mut rows = select.query([signed(after)])?;
    let (mut events, mut bytes) = (Vec::<Recorded>::new(), 0);
    while events.len() < limit
        && bytes <= READ_BYTES_MAX
        && let Some(row) = rows.next()?
    {
        let expected = after + 1 + events.len() as u64;
        let unreadable = |error| damage(format!("the event at {expected} cannot be read: {error}"));
        let event = recorded(row).map_err(unreadable)?;
        if event.position.0 != expected {
            return Err(missing(expected));
        }
        bytes += events.push_mut(event).data.as_str().len();
    }
    Ok(events)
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
