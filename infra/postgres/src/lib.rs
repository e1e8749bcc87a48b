//! One schema of a PostgreSQL database, shared between processes. Every wait is bounded, and
//! connections that are lost are made again when next needed.

mod address;
mod connection;
mod error;
mod keywords;
mod layout;
#[cfg(test)]
mod on_postgres;
mod passfile;
mod pool;
mod pooler;
#[cfg(any(test, feature = "scratch"))]
mod scratch;
mod text;
mod tls;

use std::time::Duration;

use deadpool::managed::{Object, PoolError};
use tokio::time::timeout;
use tokio_postgres::Row;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::ToSql;

use self::connection::Connector;
pub use self::connection::Session;
pub use self::error::Error;
pub use self::layout::{IfAbsent, Layout, Version};
use self::pool::Pool;
#[cfg(any(test, feature = "scratch"))]
pub use self::scratch::Scratch;
pub use self::text::Text;

/// Pool sizes. Connections are opened only as they are needed.
const READERS_MAX: usize = 8;
const WRITERS_MAX: usize = 2;
/// Prepared statements cached on each connection. Those for dropped tables would otherwise pile up.
const STATEMENTS_MAX: usize = 128;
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
    version: Version,
}

impl Database {
    /// Connects, and migrates the schema unless it is opened read-only. A foreign or newer schema
    /// is refused untouched.
    pub async fn open(url: &str, layout: &Layout, if_absent: IfAbsent) -> Result<Self, Error> {
        Self::connect(url, layout, if_absent).await.map_err(Error::nothing_written)?
    }

    /// As [`IfAbsent::Refuse`], but a database without the schema gives `None`.
    pub async fn open_existing(url: &str, layout: &Layout) -> Result<Option<Self>, Error> {
        Ok(Self::connect(url, layout, IfAbsent::Refuse).await.map_err(Error::nothing_written)?.ok())
    }

    /// The inner error is for a database that lacks the schema.
    async fn connect(
        url: &str,
        layout: &Layout,
        if_absent: IfAbsent,
    ) -> Result<Result<Self, Error>, Error> {
        let connector = Connector::new(url, layout.schema, if_absent)?;
        pooler::refuse_transaction_mode(&connector).await?;
        let session = connector.session(|_| ()).await?;
        let (connector, found) = match if_absent {
            IfAbsent::Create => (connector, layout.migrate(&session).await?),
            IfAbsent::Refuse => {
                let found = layout.inspect(&session).await?;
                let Some(version) = found.version else {
                    let (database, schema) = (found.database, layout.schema);
                    let why =
                        format!("the database {database} has no schema {schema}; check the URL");
                    return Ok(Err(Error::Unusable(why)));
                };
                // Stay on this server: failing over to one that lags would cut an export short.
                (connector.pinned(), version)
            }
        };
        Ok(Ok(Self {
            readers: pool::new(&connector, READERS_MAX)?,
            writers: pool::new(&connector, WRITERS_MAX)?,
            version: Version { found, newest: layout.migrations.len() },
            connector,
        }))
    }

    pub fn version(&self) -> Version {
        self.version
    }

    /// Never fails with [`Error::Unanswered`].
    pub async fn read(&self, sql: &str, parameters: Parameters<'_>) -> Result<Vec<Row>, Error> {
        self.query(&self.readers, sql, parameters).await.map_err(Error::nothing_written)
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
        // Opening worked earlier, so any failure to connect now counts as an outage.
        let session = pool.get().await.map_err(|error| match error {
            PoolError::Backend(error) => Error::Unavailable(error.to_string()),
            other => Error::Unavailable(format!("PostgreSQL: {other}")),
        })?;
        let client = session.client()?;
        if client.statement_cache.size() > STATEMENTS_MAX {
            client.statement_cache.clear();
        }
        let answer = bounded(async {
            let statement = client.prepare_cached(sql).await;
            let statement = statement.map_err(|error| Error::from(error).nothing_written())?;
            Ok(client.query(&statement, parameters).await.inspect_err(|error| {
                // Another host, or another address of this one, may be the primary now.
                if error.code() == Some(&SqlState::READ_ONLY_SQL_TRANSACTION) {
                    self.connector.retire_connections();
                }
            })?)
        })
        .await;
        if let Err(Error::Unanswered(_)) = answer {
            // The idle connections are probably dead too, and each would take as long to time out.
            drop(Object::take(session));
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
