//! The log in PostgreSQL, which any number of processes on any machines may share.

mod group;
mod presence;
mod rows;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use async_trait::async_trait;
use ciranda_kernel::{Position, Recorded};
use ciranda_postgres::{Database, Error, IfAbsent, Layout};
use uuid::Uuid;

use self::presence::Presence;
use crate::{Appended, Commit, Record, Store, StoreError, StreamRead};

const LAYOUT: Layout = Layout {
    schema: "ciranda_log",
    migrations: &[
        include_str!("schema.sql"),
        "ALTER TABLE identity ADD PRIMARY KEY (id)",
        // Earlier events are left without checksums, so that no row is rewritten. Their schema came
        // with an `append` that took other arguments.
        concat!(
            "ALTER TABLE events ADD envelope_checksum bigint, ADD data_checksum integer;",
            "DROP FUNCTION IF EXISTS append;",
            include_str!("append.sql")
        ),
    ],
};

pub struct PostgresStore {
    id: Uuid,
    database: Database,
    /// Absent if it was opened only to be read.
    presence: Option<Presence>,
}

impl PostgresStore {
    /// Opens the log in the database that `url` names, creating its tables if need be.
    pub async fn open(url: &str) -> Result<Self, StoreError> {
        Ok(Self::connect(url, IfAbsent::Create).await?)
    }

    /// Opens the log only to read it, and refuses a database that holds none.
    pub async fn open_existing(url: &str) -> Result<Self, StoreError> {
        Ok(Self::connect(url, IfAbsent::Refuse).await?)
    }

    async fn connect(url: &str, if_absent: IfAbsent) -> Result<Self, Error> {
        let database = Database::open(url, &LAYOUT, if_absent).await?;
        let [identity] = &database.read("SELECT id FROM identity", &[]).await?[..] else {
            return Err(Error::Unusable("its identity table is damaged".into()));
        };
        let presence = match if_absent {
            IfAbsent::Create => {
                Some(Presence::announce(&database).await.map_err(Error::nothing_written)?)
            }
            IfAbsent::Refuse => None,
        };
        Ok(Self { id: identity.try_get(0)?, database, presence })
    }
}

#[async_trait]
impl Store for PostgresStore {
    fn id(&self) -> Uuid {
        self.id
    }

    fn instance(&self) -> Uuid {
        self.presence.as_ref().map_or(Uuid::nil(), |presence| presence.instance)
    }

    async fn append(&self, group: Arc<Vec<Commit>>) -> Result<Appended, StoreError> {
        let announcer = self.presence.as_ref().and_then(Presence::announcer);
        Ok(group::append(&self.database, &group, announcer).await?)
    }

    async fn head(&self) -> Result<Position, StoreError> {
        Ok(rows::head(&self.database).await?)
    }

    async fn read_all(&self, after: Position, limit: usize) -> Result<Vec<Recorded>, StoreError> {
        let mut events = rows::read_all(&self.database, after, limit).await?;
        if events.is_empty() && limit > 0 && self.head().await? > after {
            // The head is further on, so the events were either appended just now or are missing.
            events = rows::read_all(&self.database, after, limit).await?;
            if events.is_empty() {
                return Err(missing(format_args!("the event at {}", after.0 + 1)));
            }
        }
        match first_skipped(after.0, events.iter().map(|event| event.position.0)) {
            Some(position) => Err(missing(format_args!("the event at {position}"))),
            None => Ok(events),
        }
    }

    async fn read_streams(&self, reads: &[StreamRead]) -> Result<Vec<Vec<Recorded>>, StoreError> {
        let streams = rows::read_streams(&self.database, reads).await?;
        for (StreamRead { stream, after, .. }, events) in reads.iter().zip(&streams) {
            if let Some(version) = first_skipped(*after, events.iter().map(|event| event.version)) {
                return Err(missing(format_args!("version {version} of {stream}")));
            }
        }
        Ok(streams)
    }

    async fn read_records(
        &self,
        from: &str,
        until: &str,
        limit: usize,
    ) -> Result<Vec<Record>, StoreError> {
        Ok(rows::read_records(&self.database, from, until, limit).await?)
    }

    async fn hint(&self) {
        match &self.presence {
            Some(presence) => presence.another_appended().await,
            None => std::future::pending().await,
        }
    }

    async fn has_ended(&self, instance: Uuid) -> bool {
        let Some(presence) = &self.presence else { return false };
        presence.has_ended(&self.database, instance).await
    }

    fn awaits_migration(&self) -> bool {
        self.database.version().is_old()
    }
}

/// Finds a gap. PostgreSQL reads a zeroed page as empty, so its events vanish without an error.
fn first_skipped(after: u64, found: impl Iterator<Item = u64>) -> Option<u64> {
    found.zip(1..).find(|(found, step)| found - after != *step).map(|(_, step)| after + step)
}

fn missing(what: impl std::fmt::Display) -> StoreError {
    StoreError::Damaged(format!("{what} is missing"))
}

impl From<Error> for StoreError {
    fn from(error: Error) -> Self {
        match error {
            Error::Unavailable(cause) => Self::Unavailable(cause),
            Error::Unanswered(cause) => Self::OutcomeUnknown(cause),
            Error::Damaged(cause) => Self::Damaged(cause),
            Error::Unusable(cause) | Error::NoSuchTable(cause) => Self::Unusable(cause),
        }
    }
}
