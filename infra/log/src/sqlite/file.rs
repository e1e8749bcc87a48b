//! The file `log.sqlite`, in whichever format it was found.

use ciranda_sqlite::{Database, Layout};
use rusqlite::{Connection, Result};

use super::events::Events;
use super::format_1;

pub const FILE: &str = "log.sqlite";

pub const LAYOUT: Layout = Layout {
    application_id: i32::from_be_bytes(*b"CirL"),
    // Format 1 has 1 here, and had 2 in builds between the releases.
    version: 3,
    schema: concat!(include_str!("schema.sql"), include_str!("blocks.sql")),
    migrate: format_1::migrate,
    // `fullfsync` is what makes a flush real on macOS. `secure_delete` clears the copy that is
    // left when the first page of a table splits, which an erasure would miss.
    writer_pragmas: "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;",
    reader_pragmas: "",
};

#[derive(Clone)]
pub struct LogFile {
    pub database: Database,
}

impl LogFile {
    /// Reads the events on the calling thread, in one transaction.
    pub fn read<T>(&self, read: impl FnOnce(Events) -> Result<T>) -> Result<T> {
        self.database.read(|db| read(self.events(db)?))
    }

    /// The same on a thread that may block, for long reads.
    pub async fn scan<T: Send + 'static>(
        &self,
        read: impl FnOnce(Events) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let file = self.clone();
        self.database.scan(move |db| read(file.events(db)?)).await
    }

    pub async fn write<T: Send + 'static>(
        &self,
        write: impl FnOnce(Events) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.database.write(move |db| write(Events { db, is_format_1: false })).await
    }

    fn events<'a>(&self, db: &'a Connection) -> Result<Events<'a>> {
        // Another process may have migrated it since it was opened.
        let is_format_1 = self.database.is_of_an_older_version() && format_1::is_in(db)?;
        Ok(Events { db, is_format_1 })
    }
}
