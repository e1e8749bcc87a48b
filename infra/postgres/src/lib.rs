//! One schema of a PostgreSQL database, shared between processes. Every wait is bounded, and
//! connections that are lost are made again when next needed.

mod address;
mod connection;
mod error;
mod layout;
#[cfg(test)]
mod on_postgres;
#[cfg(any(test, feature = "scratch"))]
mod scratch;
mod text;

use std::time::Duration;

use deadpool_postgres::{Manager, ManagerConfig, Object, Pool, PoolError, Runtime};
use tokio::time::timeout;
use tokio_postgres::Row;
use tokio_postgres::types::ToSql;

use self::connection::Connector;
pub use self::connection::Session;
pub use self::error::Error;
pub use self::layout::{IfAbsent, Layout};
#[cfg(any(test, feature = "scratch"))]
pub use self::scratch::Scratch;
pub use self::text::Text;

/// Opened only as they are needed.
const READERS_MAX: usize = 8;
const WRITERS_MAX: usize = 2;
/// For each connection. Statements that name a dropped table would otherwise pile up.
const STATEMENTS_MAX: usize = 128;
const POOL_WAIT_MAX: Duration = Duration::from_secs(5);
/// Longer than the server's own `statement_timeout`, whose answer says that nothing was written.
const ANSWER_WAIT_MAX: Duration = Duration::from_secs(20);

pub type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];

/// Each call is one statement in one round trip, so no lock is held while the server waits for us.
#[derive(Clone)]
pub struct Database {
    connector: Connector,
    readers: Pool,
    /// Apart from the readers, so that neither can starve the other.
    writers: Pool,
}

impl Database {
    /// Connects, and brings the schema up to date. A foreign or newer one is left untouched.
    pub async fn open(url: &str, layout: &Layout, if_absent: IfAbsent) -> Result<Self, Error> {
        let connector = Connector::new(url, layout.schema)?;
        layout.establish(&connector.session(|_| ()).await?, if_absent).await?;
        let pool = |size| {
            let config = connector.config().clone();
            Pool::builder(Manager::from_connect(
                config,
                connector.clone(),
                ManagerConfig::default(),
            ))
            .max_size(size)
            .runtime(Runtime::Tokio1)
            .wait_timeout(Some(POOL_WAIT_MAX))
            .create_timeout(Some(connector.wait_max()))
            .build()
            .map_err(|error| Error::Unusable(error.to_string()))
        };
        Ok(Self { readers: pool(READERS_MAX)?, writers: pool(WRITERS_MAX)?, connector })
    }

    /// Never fails with [`Error::Unanswered`].
    pub async fn read(&self, sql: &str, parameters: Parameters<'_>) -> Result<Vec<Row>, Error> {
        self.query(&self.readers, sql, parameters).await.map_err(Error::harmless)
    }

    pub async fn write(&self, sql: &str, parameters: Parameters<'_>) -> Result<Vec<Row>, Error> {
        self.query(&self.writers, sql, parameters).await
    }

    /// A connection of the caller's own. `notified` is given the payload of each `NOTIFY`.
    pub async fn session(
        &self,
        notified: impl Fn(&str) + Send + 'static,
    ) -> Result<Session, Error> {
        self.connector.session(notified).await
    }

    async fn query(
        &self,
        pool: &Pool,
        sql: &str,
        parameters: Parameters<'_>,
    ) -> Result<Vec<Row>, Error> {
        // A server that once let us in and now does not is an outage, whatever its reason.
        let client = pool.get().await.map_err(|error| match error {
            PoolError::Backend(error) => Error::Unavailable(error::describe(&error)),
            other => Error::Unavailable(format!("PostgreSQL: {other}")),
        })?;
        if client.statement_cache.size() > STATEMENTS_MAX {
            client.statement_cache.clear();
        }
        let answer = bounded(async {
            let statement = client.prepare_cached(sql).await;
            let statement = statement.map_err(|error| Error::from(error).harmless())?;
            Ok(client.query(&statement, parameters).await?)
        })
        .await;
        if let Err(Error::Unanswered(_)) = answer {
            // The idle connections went the same way, and each would take as long to show it.
            drop(Object::take(client));
            self.readers.retain(|_, _| false);
            self.writers.retain(|_, _| false);
        }
        answer
    }
}

async fn bounded<T>(exchange: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    timeout(ANSWER_WAIT_MAX, exchange).await.unwrap_or_else(|_| {
        Err(Error::Unanswered(format!("PostgreSQL did not answer within {ANSWER_WAIT_MAX:?}")))
    })
}
