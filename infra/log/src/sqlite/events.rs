//! Reading and writing the events by their positions, which are consecutive.

use std::ops::ControlFlow::{self, Break, Continue};
use std::ops::RangeInclusive;

use ciranda_kernel::{Position, Recorded, Timestamp};
use ciranda_sqlite::damage;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Result};
use uuid::Uuid;

use super::block::{Block, Placed, Row};
use super::format_1;
use crate::store::{READ_BYTES_MAX, signed};

/// Capacity is reserved for up to this many events, since growing a vector of them is costly.
const PAGE_EVENTS_USUAL: usize = 1_024;

/// The log's events, as one transaction sees them.
#[derive(Clone, Copy)]
pub struct Events<'a> {
    pub db: &'a Connection,
    /// Such a log can only be read, until it is migrated.
    pub is_format_1: bool,
}

/// Whether a read needs the events' JSON, or only their envelopes.
#[derive(Clone, Copy, PartialEq)]
enum Columns {
    Envelopes,
    All,
}

impl Events<'_> {
    pub fn head(self) -> Result<u64> {
        let sql = match self.is_format_1 {
            true => "SELECT coalesce(max(position), 0) FROM events",
            false => "SELECT coalesce(max(last_position), 0) FROM blocks",
        };
        self.db.prepare_cached(sql)?.query_row([], |row| row.get(0))
    }

    /// Up to `limit` events after `after`, and fewer if they are large.
    pub fn after(self, after: u64, limit: usize) -> Result<Vec<Recorded>> {
        if self.is_format_1 {
            return format_1::events_after(self.db, after, limit);
        }
        let (mut events, mut bytes) = (Vec::with_capacity(limit.min(PAGE_EVENTS_USUAL)), 0);
        let wanted = after.saturating_add(1)..=after.saturating_add(limit as u64);
        self.scan(wanted, Columns::All, |block, data, position| {
            bytes += events.push_mut(block.event(position, data)?).data.as_str().len();
            Ok(if bytes > READ_BYTES_MAX { Break(()) } else { Continue(()) })
        })?;
        Ok(events)
    }

    /// The events at these positions, which must be sorted. Each block is read once.
    pub fn at(self, positions: &[u64]) -> Result<Vec<Recorded>> {
        let mut events = Vec::with_capacity(positions.len());
        while let Some(&next) = positions.get(events.len()) {
            let count = events.len();
            if self.is_format_1 {
                events.extend(self.after(next - 1, 1)?);
            } else {
                self.scan(next..=next, Columns::All, |block, data, _| {
                    let here =
                        positions[count..].iter().take_while(|at| block.positions.contains(at));
                    for &position in here {
                        events.push(block.event(position, data)?);
                    }
                    Ok(Break(()))
                })?;
            }
            if events.len() == count {
                return Err(missing(next));
            }
        }
        Ok(events)
    }

    /// The id and time of the event at a position, if there is one.
    pub fn id_and_time(self, position: u64) -> Result<Option<(Uuid, Timestamp)>> {
        if position == 0 {
            return Ok(None);
        }
        if self.is_format_1 {
            return Ok(self
                .after(position - 1, 1)?
                .pop()
                .map(|found| (found.id, found.recorded_at)));
        }
        let mut found = None;
        self.scan(position..=position, Columns::Envelopes, |block, _, _| {
            found = Some((block.id(position), block.recorded_at(position)));
            Ok(Break(()))
        })?;
        Ok(found)
    }

    /// Visits the position of each event in the range, with its stream's category and id, and its version.
    pub fn visit_places(
        self,
        range: RangeInclusive<u64>,
        mut visit: impl FnMut(u64, (&str, &str), u64),
    ) -> Result<()> {
        let mut next = *range.start();
        if self.is_format_1 {
            while range.contains(&next) {
                let page = self.after(next - 1, (range.end() + 1 - next) as usize)?;
                page.iter().for_each(|it| visit(it.position.0, it.stream.parts(), it.version));
                next = page.last().ok_or_else(|| missing(next))?.position.0 + 1;
            }
            return Ok(());
        }
        self.scan(range.clone(), Columns::Envelopes, |block, _, position| {
            let (stream, version) = block.place(position);
            visit(position, stream, version);
            next = position + 1;
            Ok(Continue(()))
        })?;
        if range.contains(&next) { Err(missing(next)) } else { Ok(()) }
    }

    /// Writes events that follow the head.
    pub fn insert<'e>(self, mut events: impl Iterator<Item = Placed<'e>>) -> Result<()> {
        while let Some(row) = Row::fill(&mut events)? {
            // `OR FAIL` spares a journal for each row; an error rolls the whole transaction back anyway.
            self.write("INSERT OR FAIL INTO blocks VALUES (?1, ?2, ?3, ?4)", &row)?;
        }
        Ok(())
    }

    pub fn erase(self, position: u64) -> Result<()> {
        let mut erased = None;
        self.scan(position..=position, Columns::All, |block, data, _| {
            erased = Some(block.erased(position, data)?);
            Ok(Break(()))
        })?;
        let sql =
            "UPDATE blocks SET checksum = ?2, envelopes = ?3, data = ?4 WHERE last_position = ?1";
        self.write(sql, &erased.ok_or_else(|| missing(position))?)
    }

    fn write(self, sql: &str, row: &Row) -> Result<()> {
        let data = ValueRef::Text(&row.data);
        let columns = (row.last_position, row.checksum, &row.envelopes, data);
        self.db.prepare_cached(sql)?.execute(columns).map(drop)
    }

    /// Visits each position of the range that the log has, with its block and that block's data.
    fn scan(
        self,
        range: RangeInclusive<u64>,
        columns: Columns,
        mut visit: impl FnMut(&Block, &[u8], u64) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let mut select = self.db.prepare_cached(match columns {
            Columns::Envelopes => {
                "SELECT last_position, checksum, envelopes, '' FROM blocks WHERE last_position >= ? ORDER BY 1"
            }
            Columns::All => "SELECT * FROM blocks WHERE last_position >= ? ORDER BY 1",
        })?;
        let (mut next, mut rows) = (*range.start(), select.query([signed(*range.start())])?);
        while range.contains(&next)
            && let Some(row) = rows.next()?
        {
            let bytes = |column| row.get_ref_unwrap(column).as_bytes().unwrap_or_default();
            let last: u64 = row.get(0)?;
            let block = Block::open(last, bytes(1), bytes(2)).ok_or_else(|| {
                damage(format!("the events at {next} to {last} do not match their checksum"))
            })?;
            if !block.positions.contains(&next) {
                return Err(missing(next));
            }
            let data = bytes(3);
            for position in next..=last.min(*range.end()) {
                if visit(&block, data, position)?.is_break() {
                    return Ok(());
                }
            }
            next = last + 1;
        }
        Ok(())
    }
}

pub fn missing(position: u64) -> rusqlite::Error {
    damage(format!("the event at {} is missing", Position(position)))
}
