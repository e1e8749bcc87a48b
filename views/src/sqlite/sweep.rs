//! Dropping a set. Dropping a table reads all of it, and blocks writes to the live views meanwhile.
//! So the table is renamed at once, and dropped only after a read has put it in the system's cache.

use std::sync::Arc;

use ciranda_sqlite::Database;
use parking_lot::Mutex;
use rusqlite::{Connection, InterruptHandle, OptionalExtension, Result};
use tokio::sync::Semaphore;

use crate::Keyspace;

pub fn discard(db: &Connection, revision: u64, set: &str) -> Result<()> {
    for table in Keyspace::BOTH.map(|keyspace| keyspace.table(set)) {
        if db.table_exists(None, &*table)? {
            db.execute_batch(&format!(
                "ALTER TABLE {table} RENAME TO 'discarded {revision} {table}'"
            ))?;
        }
    }
    Ok(())
}

pub struct Sweeper {
    database: Database,
    /// Lets one sweep run at a time. It is closed to stop sweeping.
    turn: Semaphore,
    reading: Mutex<Option<InterruptHandle>>,
}

impl Sweeper {
    pub fn new(database: Database) -> Arc<Self> {
        Arc::new(Self { database, turn: Semaphore::new(1), reading: Mutex::default() })
    }

    /// Drops every discarded table, in the background. The next sweep finds any that remain.
    pub fn start(self: &Arc<Self>) {
        let sweeper = self.clone();
        tokio::spawn(async move {
            if let Ok(_alone) = sweeper.turn.acquire().await
                && let Err(error) = sweeper.sweep().await
                && !sweeper.turn.is_closed()
            {
                tracing::warn!(%error, "old views keep their space until the next start or rebuild");
            }
        });
    }

    pub fn stop(&self) {
        self.turn.close();
        self.reading.lock().iter().for_each(InterruptHandle::interrupt);
    }

    async fn sweep(self: &Arc<Self>) -> Result<()> {
        while !self.turn.is_closed() {
            let sweeper = self.clone();
            let read = self.database.scan(move |db| sweeper.read_one(db)).await;
            *self.reading.lock() = None;
            let Some(table) = read? else { break };
            let drop = format!("DROP TABLE IF EXISTS '{table}'");
            self.database.write(move |db| db.execute_batch(&drop)).await?;
        }
        Ok(())
    }

    fn read_one(&self, db: &Connection) -> Result<Option<String>> {
        *self.reading.lock() = Some(db.get_interrupt_handle());
        let find =
            "SELECT name FROM sqlite_schema WHERE type = 'table' AND name LIKE 'discarded %'";
        let table = db.query_row(find, [], |row| row.get::<_, String>(0)).optional()?;
        if let Some(table) = &table {
            // The first count reads the table's index, if it has one, and the second its rows.
            for by in ["", "NOT INDEXED"] {
                db.query_row(&format!("SELECT count(*) FROM '{table}' {by}"), [], |_| Ok(()))?;
            }
        }
        Ok(table)
    }
}
