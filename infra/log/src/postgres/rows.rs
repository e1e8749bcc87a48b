//! The log's reads, each in one round trip.

use ciranda_kernel::{Data, Event, Origin, Position, Recorded, SmolStr};
use ciranda_postgres::{Database, Error, Text};
use tokio_postgres::Row;

use crate::checksum::of_event;
use crate::store::{READ_BYTES_MAX, signed};
use crate::{Record, StoreError, StreamRead};

/// The first of the two checksums' columns, which a log that awaits its migration lacks. Each query
/// adds one column of its own, after those of `events`.
const CHECKSUMS: usize = 14;

pub async fn head(database: &Database) -> Result<Position, Error> {
    let sql = "SELECT position FROM events ORDER BY position DESC LIMIT 1";
    let newest = database.read(sql, &[]).await?;
    Ok(Position(newest.first().map_or(Ok(0), |row| unsigned(row, 0))?))
}

pub async fn read_all(
    database: &Database,
    after: Position,
    limit: usize,
) -> Result<Vec<Recorded>, StoreError> {
    // Positions have no holes, so the limit is a range.
    let sql = "
        SELECT * FROM (
            SELECT *, sum(octet_length(data)) OVER earlier AS bytes
            FROM events WHERE position > $1 AND position <= $2
            WINDOW earlier AS (ORDER BY position ROWS UNBOUNDED PRECEDING)
        ) page WHERE bytes - octet_length(data) <= $3 ORDER BY position";
    let until = signed(after.0.saturating_add(limit as u64));
    let rows = database.read(sql, &[&signed(after.0), &until, &(READ_BYTES_MAX as i64)]).await?;
    rows.iter().map(verified).collect()
}

pub async fn read_streams(
    database: &Database,
    reads: &[StreamRead],
) -> Result<Vec<Vec<Recorded>>, StoreError> {
    let mut found = vec![Vec::new(); reads.len()];
    if reads.is_empty() {
        return Ok(found);
    }
    let sql = "
        SELECT found.*, asked.n
        FROM unnest($1::text[], $2::bigint[], $3::bigint[])
            WITH ORDINALITY asked (stream, after, wanted, n),
        LATERAL (
            SELECT * FROM events WHERE stream = asked.stream AND version > asked.after
            ORDER BY version LIMIT asked.wanted
        ) found";
    let streams: Vec<_> = reads.iter().map(|read| Text::from(read.stream.as_str())).collect();
    let afters: Vec<_> = reads.iter().map(|read| signed(read.after)).collect();
    let limits: Vec<_> = reads.iter().map(|read| signed(read.limit as u64)).collect();
    for row in database.read(sql, &[&streams, &afters, &limits]).await? {
        found[unsigned(&row, row.len() - 1)? as usize - 1].push(verified(&row)?);
    }
    // They come in order in practice, but SQL promises that only for a sort of whole rows.
    found.iter_mut().for_each(|events| events.sort_by_key(|event| event.version));
    Ok(found)
}

pub async fn read_records(
    database: &Database,
    from: &str,
    until: &str,
    limit: usize,
) -> Result<Vec<Record>, Error> {
    let sql = "SELECT * FROM records WHERE key >= $1 AND key < $2 ORDER BY key LIMIT $3";
    let (from, until, limit) = (Text::from(from), Text::from(until), signed(limit as u64));
    let record = |row: &Row| {
        let text = |column| row.try_get(column).map(|Text(text)| text.into_owned());
        Ok(Record { key: text(0)?, version: unsigned(row, 1)?, value: text(2)? })
    };
    database.read(sql, &[&from, &until, &limit]).await?.iter().map(record).collect()
}

fn verified(row: &Row) -> Result<Recorded, StoreError> {
    of_event::verify(recorded(row)?, checksums(row)?)
}

fn checksums(row: &Row) -> Result<(Option<i64>, Option<u32>), Error> {
    if row.len() <= CHECKSUMS + 2 {
        return Ok((None, None));
    }
    let (envelope, data): (Option<i64>, Option<i32>) =
        (row.try_get(CHECKSUMS)?, row.try_get(CHECKSUMS + 1)?);
    Ok((envelope, data.map(i32::cast_unsigned)))
}

fn recorded(row: &Row) -> Result<Recorded, Error> {
    let text = |column| row.try_get(column).map(|Text(text)| text);
    let optional = |column| {
        row.try_get(column).map(|text: Option<Text>| text.map(|Text(text)| SmolStr::new(text)))
    };
    Ok(Recorded {
        position: Position(unsigned(row, 0)?),
        recorded_at: row.try_get(2)?,
        commit: row.try_get(5)?,
        ends_commit: row.try_get(6)?,
        event: Event {
            id: row.try_get(4)?,
            stream: text(7)?.as_ref().into(),
            version: unsigned(row, 1)?,
            kind: text(8)?.into(),
            schema_version: unsigned(row, 3)? as u32,
            origin: Origin {
                order_id: optional(9)?,
                caused_by: row.try_get(10)?,
                actor: text(11)?.into(),
                traceparent: optional(12)?,
            },
            data: Data::new(text(13)?.into_owned()),
        },
    })
}

fn unsigned(row: &Row, column: usize) -> Result<u64, Error> {
    Ok(row.try_get::<_, i64>(column)? as u64)
}
