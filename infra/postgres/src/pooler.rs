//! Finds a pooler in transaction mode, under which settings, prepared statements, locks and
//! `LISTEN` would pass from one client to another.

use crate::connection::Connector;
use crate::{Error, Session};

pub(crate) const TRANSACTION_POOLING: &str = "transaction pooling is not supported, because \
    Ciranda needs a session of its own; connect directly, or put the pooler in session mode";

const BACKEND: &str = "SELECT concat(pg_backend_pid(), ' ', pg_postmaster_start_time())";

/// Such a pooler gives one client's idle backend to another. So while a second client holds a
/// transaction, either it has the first one's backend, or the first is given a different one.
/// Nothing is set or prepared here, since that would leak to the pooler's other clients.
pub(crate) async fn refuse_transaction_mode(connector: &Connector) -> Result<(), Error> {
    let first = connector.bare_session(|_| ()).await?;
    let second = connector.bare_session(|_| ()).await?;
    let before = backend(&first).await?;
    second.run("BEGIN").await?;
    let is_shared = backend(&second).await? == before || backend(&first).await? != before;
    second.run("ROLLBACK").await?;
    if is_shared {
        return Err(Error::Unusable(format!("PostgreSQL: {TRANSACTION_POOLING}")));
    }
    Ok(())
}

async fn backend(session: &Session) -> Result<Option<String>, Error> {
    let client = session.client()?;
    let messages = crate::bounded(async { Ok(client.simple_query(BACKEND).await?) }).await?;
    Ok(messages.iter().find_map(|message| match message {
        tokio_postgres::SimpleQueryMessage::Row(row) => row.try_get(0).ok()?.map(String::from),
        _ => None,
    }))
}
