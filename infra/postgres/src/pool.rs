//! Connections that are kept for the next statement.

use std::time::Duration;

use deadpool::Runtime;
use deadpool::managed::{self, Manager, Metrics, RecycleError, RecycleResult};

use crate::connection::Connector;
use crate::{Error, Session};

const POOL_WAIT_MAX: Duration = Duration::from_secs(5);

pub(crate) type Pool = managed::Pool<Connector>;

pub(crate) fn new(connector: &Connector, size: usize) -> Result<Pool, Error> {
    Pool::builder(connector.clone())
        .max_size(size)
        .runtime(Runtime::Tokio1)
        .wait_timeout(Some(POOL_WAIT_MAX))
        .build()
        .map_err(|error| Error::Unusable(error.to_string()))
}

impl Manager for Connector {
    type Type = Session;
    type Error = Error;

    async fn create(&self) -> Result<Session, Error> {
        self.session(|_| ()).await
    }

    async fn recycle(&self, session: &mut Session, _: &Metrics) -> RecycleResult<Error> {
        session.client().map(drop).map_err(RecycleError::Backend)
    }
}
