//! Views in a SQLite file of their own, which any number of processes on one machine may share.

use std::path::Path;

use async_trait::async_trait;
use ciranda_sqlite::{Database, Layout};
use rusqlite::{Connection, OptionalExtension};

use crate::{Action, Change, Scan, Shelf, ViewError, ViewStore};

const FILE: &str = "views.sqlite";

const LAYOUT: Layout = Layout {
    application_id: i32::from_be_bytes(*b"CirV"),
    version: 1,
    schema: "CREATE TABLE manifest (revision INTEGER NOT NULL, json TEXT NOT NULL);
             INSERT INTO manifest VALUES (0, '');",
    // No flush for each write: what a power cut loses is folded again from the log.
    writer_pragmas: "PRAGMA synchronous = NORMAL;",
};

pub struct SqliteViews(Database);

impl SqliteViews {
    pub fn open(folder: &Path) -> Result<Self, ViewError> {
        let database = Database::open(&folder.join(FILE), &LAYOUT);
        let hint = |error| format!("{error}; deleting {FILE} rebuilds them");
        Ok(Self(database.map_err(|error| ViewError::Unavailable(hint(error)))?))
    }
}

#[async_trait]
impl ViewStore for SqliteViews {
    async fn manifest(&self) -> Result<(u64, String), ViewError> {
        let read = |db: &Connection| {
            db.prepare_cached("SELECT * FROM manifest")?.query_row([], |row| row.try_into())
        };
        self.0.read(read).map_err(|error| failure("", &error))
    }

    async fn documents(
        &self,
        set: &str,
        keys: &[String],
    ) -> Result<Vec<Option<String>>, ViewError> {
        let sql = format!("SELECT value FROM {} WHERE key = ?", Shelf::Documents.table(set));
        let read = |db: &Connection| {
            let mut select = db.prepare_cached(&sql)?;
            keys.iter().map(|key| select.query_row([key], |row| row.get(0)).optional()).collect()
        };
        self.0.read(read).map_err(|error| failure(set, &error))
    }

    async fn scan(&self, set: &str, scan: &Scan) -> Result<Vec<(String, String)>, ViewError> {
        let (table, direction) =
            (scan.shelf.table(set), if scan.descending { "DESC" } else { "ASC" });
        let sql = format!(
            "SELECT key, value FROM {table} WHERE key >= ? AND key < ? ORDER BY key {direction}"
        );
        let read = |db: &Connection| {
            let mut select = db.prepare_cached(&sql)?;
            select
                .query_map([&scan.from, &scan.until], |row| row.try_into())?
                .take(scan.limit)
                .collect()
        };
        self.0.read(read).map_err(|error| failure(set, &error))
    }

    async fn write(
        &self,
        revision: u64,
        manifest: String,
        action: Action,
    ) -> Result<(), ViewError> {
        let written = self.0.write(move |db| {
            let claim = "UPDATE manifest SET revision = revision + 1, json = ? WHERE revision = ?";
            let claimed = db.prepare_cached(claim)?.execute((manifest, revision))? == 1;
            claimed.then(|| act(db, action)).transpose()
        });
        written.await.map_err(|error| failure("", &error))?.ok_or(ViewError::Superseded)
    }

    async fn close(&self) -> Result<(), ViewError> {
        self.0.checkpoint().await.map_err(|error| failure("", &error))
    }
}

fn act(db: &Connection, action: Action) -> rusqlite::Result<()> {
    let drop = |set: &str| {
        format!("DROP TABLE IF EXISTS {set}_documents; DROP TABLE IF EXISTS {set}_index;")
    };
    db.execute_batch(&match action {
        Action::None => return Ok(()),
        Action::Apply(set, changes) => return apply(db, &set, changes),
        Action::Drop(set) => drop(&set),
        // Documents lie in the order in which they came, and only their keys are sorted.
        Action::Create(set) => format!(
            "{} CREATE TABLE {set}_documents (key TEXT NOT NULL UNIQUE, value TEXT NOT NULL);
                CREATE TABLE {set}_index (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;",
            drop(&set)
        ),
        Action::Rename { from, to } => format!(
            "{} ALTER TABLE {from}_documents RENAME TO {to}_documents;
                ALTER TABLE {from}_index RENAME TO {to}_index;",
            drop(&to)
        ),
    })
}

fn apply(db: &Connection, set: &str, changes: Vec<Change>) -> rusqlite::Result<()> {
    for shelf in [Shelf::Documents, Shelf::Index] {
        let table = shelf.table(set);
        let mut put = db.prepare_cached(&format!(
            "INSERT OR FAIL INTO {table} VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value"
        ))?;
        let mut delete = db.prepare_cached(&format!("DELETE FROM {table} WHERE key = ?"))?;
        for Change { key, value, .. } in changes.iter().filter(|change| change.shelf == shelf) {
            match value {
                Some(value) => put.execute([key, value])?,
                None => delete.execute([key])?,
            };
        }
    }
    Ok(())
}

fn failure(set: &str, error: &rusqlite::Error) -> ViewError {
    let message = error.to_string();
    if message.contains("no such table") {
        ViewError::NoSuchSet(set.into())
    } else {
        ViewError::Unavailable(message)
    }
}
