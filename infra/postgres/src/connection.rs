use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use deadpool_postgres::{ClientWrapper, Connect};
use postgres_native_tls::MakeTlsConnector;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_postgres::{AsyncMessage, Client, Config, Row};

use crate::{Error, Parameters, address, bounded};

/// For each host, unless the URL has a `connect_timeout`.
const CONNECT_WAIT_MAX: Duration = Duration::from_secs(5);

/// What our statements rely on, whatever the server's defaults are.
const SETTINGS: &str = "
    -- A statement that waited for a lock must see what the lock's last holder wrote.
    SET default_transaction_isolation = 'read committed';
    -- Any other value flushes, and is the operator's choice about standbys.
    SELECT set_config('synchronous_commit', 'on', false)
        WHERE current_setting('synchronous_commit') = 'off';
    SET lock_timeout = '5s';
    SET statement_timeout = '15s';
    SET idle_in_transaction_session_timeout = '10s';
    -- Frees the locks of a machine that has vanished.
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
    -- Each statement is planned once, perhaps while its tables are still empty.
    SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET jit = off;
";

type Connected = Result<(Client, JoinHandle<()>), tokio_postgres::Error>;

#[derive(Clone)]
pub(crate) struct Connector {
    config: Arc<Config>,
    tls: MakeTlsConnector,
    schema: &'static str,
    /// Owns every socket. One opened on an HTTP thread's runtime would close when HTTP stops.
    home: Handle,
}

/// One connection, for what lasts as long as a connection does: advisory locks and `LISTEN`.
pub struct Session(ClientWrapper);

impl Connector {
    pub fn new(url: &str, schema: &'static str) -> Result<Self, Error> {
        let (mut config, tls) = address::parse(url)?;
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(CONNECT_WAIT_MAX);
        }
        if config.get_application_name().is_none() {
            config.application_name(schema);
        }
        Ok(Self {
            config: Arc::new(config),
            tls: MakeTlsConnector::new(tls),
            schema,
            home: Handle::current(),
        })
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The driver bounds only the wait for each socket, and not the greeting that follows.
    pub fn wait_max(&self) -> Duration {
        let each = self.config.get_connect_timeout().unwrap_or(&CONNECT_WAIT_MAX);
        each.saturating_mul(self.config.get_hosts().len() as u32 + 1)
    }

    pub async fn session(
        &self,
        notified: impl Fn(&str) + Send + 'static,
    ) -> Result<Session, Error> {
        let wait_max = self.wait_max();
        let late = |_| Error::Unavailable(format!("PostgreSQL did not answer within {wait_max:?}"));
        let connected = timeout(wait_max, self.dial(notified)).await.map_err(late)?;
        let (client, task) = connected.map_err(|error| Error::connecting(&error))?;
        Ok(Session(ClientWrapper::new(client, task)))
    }

    async fn dial(&self, notified: impl Fn(&str) + Send + 'static) -> Connected {
        let mut connecting = pin!(self.config.connect(self.tls.clone()));
        let (client, mut connection) = poll_fn(|waker| {
            let _home = self.home.enter();
            connecting.as_mut().poll(waker)
        })
        .await?;
        let task = self.home.spawn(async move {
            // A failure reaches whoever next uses the client.
            while let Some(Ok(message)) = poll_fn(|waker| connection.poll_message(waker)).await {
                if let AsyncMessage::Notification(notification) = message {
                    notified(notification.payload());
                }
            }
        });
        client.batch_execute(&format!("{SETTINGS} SET search_path = {}", self.schema)).await?;
        Ok((client, task))
    }
}

impl Connect for Connector {
    fn connect(&self, _: &Config) -> Pin<Box<dyn Future<Output = Connected> + Send + '_>> {
        Box::pin(self.dial(|_| ()))
    }
}

impl Session {
    /// Runs any number of statements that take no parameters.
    pub async fn run(&self, sql: &str) -> Result<(), Error> {
        bounded(async { Ok(self.0.batch_execute(sql).await?) }).await
    }

    pub async fn query_one(&self, sql: &str, parameters: Parameters<'_>) -> Result<Row, Error> {
        bounded(async { Ok(self.0.query_one(sql, parameters).await?) }).await
    }
}
