//! The records, which are one row each.

use rusqlite::{Connection, Result};

use crate::{Put, Record};

/// 0 if the record is absent.
pub fn version(db: &Connection, key: &str) -> Result<u64> {
    db.prepare_cached("SELECT coalesce(max(version), 0) FROM records WHERE key = ?")?
        .query_row([key], |row| row.get(0))
}

pub fn read(db: &Connection, from: &str, until: &str, limit: usize) -> Result<Vec<Record>> {
    db.prepare_cached(
        "SELECT key, version, value FROM records WHERE key >= ? AND key < ? ORDER BY key",
    )?
    .query_map([from, until], |row| {
        Ok(Record { key: row.get(0)?, version: row.get(1)?, value: row.get(2)? })
    })?
    .take(limit)
    .collect()
}

pub fn put(db: &Connection, put: &Put) -> Result<()> {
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
