//! The SQL of the views: a manifest, and two tables for each set.

use rusqlite::{Connection, OptionalExtension, Result, Row};

use super::sweep::discard;
use super::value;
use crate::{Action, Keyspace, Scan};

pub const SCHEMA: &str = "CREATE TABLE manifest (revision INTEGER NOT NULL, json TEXT NOT NULL);
                          INSERT INTO manifest VALUES (0, '');";

pub fn revision(db: &Connection) -> Result<u64> {
    db.prepare_cached("SELECT revision FROM manifest")?.query_row([], |row| row.get(0))
}

pub fn manifest(db: &Connection) -> Result<String> {
    db.prepare_cached("SELECT json FROM manifest")?.query_row([], |row| row.get(0))
}

pub fn documents<'a>(
    db: &Connection,
    set: &str,
    keys: impl Iterator<Item = &'a String>,
) -> Result<Vec<Option<String>>> {
    let sql = ["SELECT value FROM ", &Keyspace::Documents.table(set), " WHERE key = ?"].concat();
    let mut select = db.prepare_cached(&sql)?;
    keys.map(|key| select.query_row([key], |row| value::read(row, 0)).optional()).collect()
}

/// Gives `take` the entries of the scan's range, in its direction. The limit is left to `take`.
pub fn scan<T>(
    db: &Connection,
    set: &str,
    scan: &Scan,
    take: impl FnOnce(&mut dyn Iterator<Item = Result<(String, String)>>) -> Result<T>,
) -> Result<T> {
    let (table, direction) =
        (scan.keyspace.table(set), if scan.descending { "DESC" } else { "ASC" });
    let sql = format!(
        "SELECT key, value FROM {table} WHERE key >= ? AND key < ? ORDER BY key {direction}"
    );
    let mut select = db.prepare_cached(&sql)?;
    let entry = |row: &Row| Ok((row.get(0)?, value::read(row, 1)?));
    take(&mut select.query_map([&scan.from, &scan.until], entry)?)
}

/// Stores the manifest as the revision `to`, if the tables are at `from`. Says whether they were.
pub fn claim(db: &Connection, from: u64, to: u64, manifest: &str) -> Result<bool> {
    let claim = "UPDATE manifest SET revision = ?, json = ? WHERE revision = ?";
    Ok(db.prepare_cached(claim)?.execute((to, manifest, from))? == 1)
}

pub fn act(db: &Connection, revision: u64, action: Action) -> Result<()> {
    match action {
        Action::None => Ok(()),
        Action::Apply(set, changes) => Keyspace::BOTH
            .into_iter()
            .try_for_each(|keyspace| apply(db, &set, keyspace, changes.sorted(keyspace))),
        Action::Drop(set) => discard(db, revision, &set),
        Action::Create(set) => {
            discard(db, revision, &set)?;
            // Documents are large, so they are stored in order of arrival and only keys are sorted.
            db.execute_batch(&format!(
                "CREATE TABLE {set}_documents (key TEXT NOT NULL UNIQUE, value TEXT NOT NULL);
                 CREATE TABLE {set}_index (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;"
            ))
        }
        Action::Rename { from, to } => {
            discard(db, revision, &to)?;
            db.execute_batch(&format!(
                "ALTER TABLE {from}_documents RENAME TO {to}_documents;
                 ALTER TABLE {from}_index RENAME TO {to}_index;"
            ))
        }
    }
}

/// In order of key, the changes visit each page once.
pub fn apply<'a>(
    db: &Connection,
    set: &str,
    keyspace: Keyspace,
    changes: impl IntoIterator<Item = (&'a str, Option<&'a str>)>,
) -> Result<()> {
    let table = keyspace.table(set);
    let mut put = db.prepare_cached(&format!(
        "INSERT OR FAIL INTO {table} VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value"
    ))?;
    let mut delete = db.prepare_cached(&format!("DELETE FROM {table} WHERE key = ?"))?;
    for (key, value) in changes {
        match (value, value.and_then(value::compress)) {
            (_, Some(blob)) => put.execute((key, blob))?,
            (Some(text), None) => put.execute([key, text])?,
            (None, None) => delete.execute([key])?,
        };
    }
    Ok(())
}
