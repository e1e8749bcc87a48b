//! Views in a SQLite file of their own, which any number of processes on one machine may share.

mod sweep;

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use ciranda_sqlite::{Database, Layout, OpenError, is_damage};
use rusqlite::{Connection, OptionalExtension};

use self::sweep::{Sweeper, discard};
use crate::{Action, Changes, Keyspace, Scan, ViewError, ViewStore};

const FILE: &str = "views.sqlite";

const LAYOUT: Layout = Layout {
    application_id: i32::from_be_bytes(*b"CirV"),
    version: 1,
    schema: "CREATE TABLE manifest (revision INTEGER NOT NULL, json TEXT NOT NULL);
             INSERT INTO manifest VALUES (0, '');",
    // No flush for each write: what a power cut loses is folded again from the log.
    writer_pragmas: "PRAGMA synchronous = NORMAL;",
};

pub struct SqliteViews {
    database: Database,
    sweeper: Arc<Sweeper>,
}

impl SqliteViews {
    pub fn open(folder: &Path) -> Result<Self, ViewError> {
        Ok(Self::new(Database::open(&folder.join(FILE), &LAYOUT)?))
    }

    /// Opens the folder's views only to read them, if it has any.
    pub fn open_to_read(folder: &Path) -> Result<Option<Self>, ViewError> {
        Ok(Database::open_to_read(&folder.join(FILE), &LAYOUT)?.map(Self::new))
    }

    fn new(database: Database) -> Self {
        Self { sweeper: Sweeper::new(database.clone()), database }
    }
}

impl From<OpenError> for ViewError {
    fn from(error: OpenError) -> Self {
        Self::Unavailable(format!("{error}; deleting {FILE} rebuilds them"))
    }
}

#[async_trait]
impl ViewStore for SqliteViews {
    async fn manifest(&self) -> Result<(u64, String), ViewError> {
        let read = |db: &Connection| {
            db.prepare_cached("SELECT * FROM manifest")?.query_row([], |row| row.try_into())
        };
        self.database.read(read).map_err(|error| failure("", &error))
    }

    async fn documents(
        &self,
        set: &str,
        keys: &[String],
    ) -> Result<Vec<Option<String>>, ViewError> {
        let sql = format!("SELECT value FROM {} WHERE key = ?", Keyspace::Documents.table(set));
        let read = |db: &Connection| {
            let mut select = db.prepare_cached(&sql)?;
            keys.iter().map(|key| select.query_row([key], |row| row.get(0)).optional()).collect()
        };
        self.database.read(read).map_err(|error| failure(set, &error))
    }

    async fn scan(&self, set: &str, scan: &Scan) -> Result<Vec<(String, String)>, ViewError> {
        let (table, direction) =
            (scan.keyspace.table(set), if scan.descending { "DESC" } else { "ASC" });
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
        self.database.read(read).map_err(|error| failure(set, &error))
    }

    async fn write(
        &self,
        revision: u64,
        manifest: String,
        action: Action,
    ) -> Result<(), ViewError> {
        let may_sweep = !matches!(action, Action::Apply(..));
        let written = self.database.write(move |db| {
            let claim = "UPDATE manifest SET revision = revision + 1, json = ? WHERE revision = ?";
            let claimed = db.prepare_cached(claim)?.execute((manifest, revision))? == 1;
            claimed.then(|| act(db, revision, action)).transpose()
        });
        written.await.map_err(|error| failure("", &error))?.ok_or(ViewError::Superseded)?;
        if may_sweep {
            self.sweeper.start();
        }
        Ok(())
    }

    async fn check(&self) -> Result<(), ViewError> {
        self.database.check().await.map_err(|error| failure("", &error))
    }

    async fn verify(&self) -> Result<(), ViewError> {
        self.database.verify().await.map_err(|error| failure("", &error))
    }

    async fn close(&self) -> Result<(), ViewError> {
        self.sweeper.stop();
        self.database.checkpoint().await.map_err(|error| failure("", &error))
    }
}

fn act(db: &Connection, revision: u64, action: Action) -> rusqlite::Result<()> {
    match action {
        Action::None => Ok(()),
        Action::Apply(set, changes) => apply(db, &set, &changes),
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

fn apply(db: &Connection, set: &str, changes: &Changes) -> rusqlite::Result<()> {
    for keyspace in Keyspace::BOTH {
        let table = keyspace.table(set);
        let mut put = db.prepare_cached(&format!(
            "INSERT OR FAIL INTO {table} VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value"
        ))?;
        let mut delete = db.prepare_cached(&format!("DELETE FROM {table} WHERE key = ?"))?;
        for (key, value) in changes.sorted(keyspace) {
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
    } else if is_damage(error) {
        ViewError::Corrupt(message)
    } else {
        ViewError::Unavailable(message)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test]
    async fn replaced_and_dropped_sets_are_swept_away_even_after_a_stop() {
        let folder = tempfile::tempdir().unwrap();
        let (views, create) = (SqliteViews::open(folder.path()).unwrap(), Action::Create);
        let tables = || -> String {
            let all =
                "SELECT group_concat(name ORDER BY name) FROM sqlite_schema WHERE type = 'table'";
            views.database.read(|db| db.query_row(all, [], |row| row.get(0))).unwrap()
        };
        views.sweeper.stop();
        let swap = Action::Rename { from: "next".into(), to: "live".into() };
        let actions = ["live", "next", "june"].map(|set| create(set.into()));
        for (revision, action) in
            (0..).zip(actions.into_iter().chain([swap, Action::Drop("june".into())]))
        {
            views.write(revision, String::new(), action).await.unwrap();
        }
        assert_eq!(tables().matches("discarded").count(), 4);

        let next_leader = SqliteViews::open(folder.path()).unwrap();
        next_leader.write(5, String::new(), Action::None).await.unwrap();
        let swept = async {
            while tables() != "live_documents,live_index,manifest" {
                tokio::task::yield_now().await;
            }
        };
        tokio::time::timeout(Duration::from_secs(60), swept).await.unwrap();
    }
}
