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
    migrations: &[concat!(include_str!("schema.sql"), include_str!("append.sql"))],
};

pub struct PostgresStore {
    id: Uuid,
    database: Database,
    presence: Presence,
}

impl PostgresStore {
    /// Opens the log in the database that `url` names, creating its tables if need be.
    pub async fn open(url: &str) -> Result<Self, StoreError> {
        Ok(Self::connect(url, IfAbsent::Create).await?)
    }

    /// Refuses a database that holds no log.
    pub async fn open_existing(url: &str) -> Result<Self, StoreError> {
        Ok(Self::connect(url, IfAbsent::Refuse).await?)
    }

    async fn connect(url: &str, if_absent: IfAbsent) -> Result<Self, Error> {
        let database = Database::open(url, &LAYOUT, if_absent).await?;
        let [identity] = &database.read("SELECT id FROM identity", &[]).await?[..] else {
            return Err(Error::Unusable("its identity table is damaged".into()));
        };
        let presence = Presence::announce(&database).await.map_err(Error::harmless)?;
        Ok(Self { id: identity.try_get(0)?, database, presence })
    }
}

#[async_trait]
impl Store for PostgresStore {
    fn id(&self) -> Uuid {
        self.id
    }

    fn instance(&self) -> Uuid {
        self.presence.instance
    }

    async fn append(&self, group: Arc<Vec<Commit>>) -> Result<Appended, StoreError> {
        Ok(group::append(&self.database, &group, self.presence.announcer()).await?)
    }

    async fn head(&self) -> Result<Position, StoreError> {
        Ok(rows::head(&self.database).await?)
    }

    async fn read_all(&self, after: Position, limit: usize) -> Result<Vec<Recorded>, StoreError> {
        Ok(rows::read_all(&self.database, after, limit).await?)
    }

    async fn read_streams(&self, reads: &[StreamRead]) -> Result<Vec<Vec<Recorded>>, StoreError> {
        Ok(rows::read_streams(&self.database, reads).await?)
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
        self.presence.another_appended().await;
    }

    async fn has_ended(&self, instance: Uuid) -> bool {
        self.presence.has_ended(&self.database, instance).await
    }
}

impl From<Error> for StoreError {
    fn from(error: Error) -> Self {
        match error {
            Error::Unavailable(cause) => Self::Unavailable(cause),
            Error::Unanswered(cause) => Self::OutcomeUnknown(cause),
            Error::Unusable(cause) | Error::NoSuchTable(cause) => Self::Unusable(cause),
        }
    }
}
