//! Finding a stream's events. An ordinary index would rewrite one random page for each stream in
//! each commit, which is most of the cost of a flush. So this one is written in batches, and every
//! process remembers the events since the last batch by reading the end of the log.

use ciranda_kernel::StreamName;
use foldhash::HashMap;
use rusqlite::{Connection, OptionalExtension, Result};

use crate::StreamRead;
use crate::store::signed;

/// Enough that most orders' steps fall in one batch, and few enough that no commit waits long.
pub const BATCH_EVENTS: u64 = 8_192;

/// The committed events in `after < position <= through`, which the table `runs` lacks.
#[derive(Default)]
pub struct Unindexed {
    after: u64,
    through: u64,
    runs: HashMap<StreamName, Run>,
}

/// The positions of consecutive versions of one stream.
#[derive(Clone, Default)]
pub struct Run {
    last_version: u64,
    positions: Vec<u64>,
}

impl Unindexed {
    /// Call it first in a transaction, having locked `self` before the transaction began. Then
    /// `self` and the table `runs` together are the whole index, as that transaction sees it.
    pub fn catch_up(&mut self, db: &Connection) -> Result<()> {
        let indexed = indexed_through(db)?;
        if indexed != self.after {
            self.runs.clear();
            (self.after, self.through) = (indexed, indexed);
        }
        let mut select = db.prepare_cached(
            "SELECT position, category, stream_id, version FROM events WHERE position > ? ORDER BY 1",
        )?;
        let mut rows = select.query([self.through])?;
        while let Some(row) = rows.next()? {
            let stream = StreamName::new(row.get_ref(1)?.as_str()?, row.get_ref(2)?.as_str()?);
            let (position, version) = (row.get(0)?, row.get(3)?);
            self.runs.entry(stream).or_default().push(version, position);
            self.through = position;
        }
        Ok(())
    }

    pub fn run(&self, stream: &StreamName) -> Option<&Run> {
        self.runs.get(stream)
    }

    /// A batch for the table, if one is due. It stays in memory until a catch-up finds it written.
    pub fn batch(&self) -> Option<Batch> {
        let runs = || self.runs.iter().map(|(stream, run)| (stream.clone(), run.clone())).collect();
        (self.through - self.after >= BATCH_EVENTS)
            .then(|| Batch { through: self.through, runs: runs() })
    }
}

pub struct Batch {
    through: u64,
    runs: Vec<(StreamName, Run)>,
}

impl Batch {
    pub fn write(mut self, db: &Connection) -> Result<()> {
        self.runs.sort_unstable_by(|(a, _), (b, _)| a.id().cmp(b.id()));
        self.runs.iter().try_for_each(|(stream, run)| run.write(db, stream))?;
        mark_indexed(db, self.through)
    }
}

impl Run {
    pub fn last_version(&self) -> u64 {
        self.last_version
    }

    pub fn push(&mut self, version: u64, position: u64) {
        self.positions.push(position);
        self.last_version = version;
    }

    pub fn write(&self, db: &Connection, stream: &StreamName) -> Result<()> {
        let positions: Vec<_> = self.positions.iter().flat_map(|at| at.to_le_bytes()).collect();
        let (category, id) = stream.parts();
        let mut insert = db.prepare_cached("INSERT OR FAIL INTO runs VALUES (?, ?, ?, ?)")?;
        insert.execute((id, category, self.last_version, positions)).map(drop)
    }

    fn version_before(&self) -> u64 {
        self.last_version.saturating_sub(self.positions.len() as u64)
    }

    fn after(&self, version: u64) -> impl Iterator<Item = u64> {
        self.positions.iter().copied().skip(version.saturating_sub(self.version_before()) as usize)
    }
}

/// The position up to which the table `runs` is complete.
pub fn indexed_through(db: &Connection) -> Result<u64> {
    db.prepare_cached("SELECT * FROM indexed")?.query_row([], |row| row.get(0))
}

pub fn mark_indexed(db: &Connection, through: u64) -> Result<()> {
    db.prepare_cached("UPDATE indexed SET through = ?")?.execute([through]).map(drop)
}

/// A stream's version, if it has no unindexed events.
pub fn indexed_version(db: &Connection, stream: &StreamName) -> Result<u64> {
    let sql = "SELECT last_version FROM runs WHERE category = ? AND stream_id = ? ORDER BY 1 DESC LIMIT 1";
    let found = db.prepare_cached(sql)?.query_row(stream.parts(), |row| row.get(0));
    Ok(found.optional()?.unwrap_or(0))
}

/// The positions of the events that a read asks for, given the stream's unindexed run.
pub fn positions(db: &Connection, read: &StreamRead, newest: Option<&Run>) -> Result<Vec<u64>> {
    let mut positions = Vec::new();
    if newest.is_none_or(|newest| newest.version_before() > read.after) {
        let mut select = db.prepare_cached(
            "SELECT last_version, positions FROM runs
             WHERE stream_id = ? AND category = ? AND last_version > ? ORDER BY 1",
        )?;
        let mut rows =
            select.query((read.stream.id(), read.stream.category(), signed(read.after)))?;
        while positions.len() < read.limit
            && let Some(row) = rows.next()?
        {
            let stored = row.get_ref(1)?.as_blob()?.as_chunks().0.iter().copied();
            let run = Run {
                last_version: row.get(0)?,
                positions: stored.map(u64::from_le_bytes).collect(),
            };
            positions.extend(run.after(read.after));
        }
    }
    positions.extend(newest.into_iter().flat_map(|run| run.after(read.after)));
    positions.truncate(read.limit);
    Ok(positions)
}
