use std::env;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use deadpool_postgres::ClientWrapper;
use postgres_native_tls::{MakeTlsConnector, TlsStream};
use tokio::runtime::Handle;
use tokio::time::timeout;
use tokio_postgres::{AsyncMessage, Client, Connection, Row, Socket};

use crate::address::{self, Address, Candidate};
use crate::{Error, IfAbsent, Parameters, bounded};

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

type Connected = (Client, Connection<Socket, TlsStream<Socket>>);

#[derive(Clone)]
pub(crate) struct Connector {
    candidates: Arc<[Candidate]>,
    chosen: Arc<Chosen>,
    tls: MakeTlsConnector,
    settings: Arc<str>,
    /// The runtime for every socket. One opened on an HTTP worker's runtime would close with it.
    runtime: Handle,
}

/// Keeps all of a connector's connections on one server, so that reads see what was written.
#[derive(Default)]
struct Chosen {
    /// The host that last accepted a connection, which is tried first. So a former primary that
    /// comes back writable is not used.
    candidate: AtomicUsize,
    /// Incremented when the existing connections lead to the wrong server.
    generation: AtomicU64,
}

/// One connection, for what lasts as long as a connection does: advisory locks and `LISTEN`.
pub struct Session {
    client: ClientWrapper,
    chosen: Arc<Chosen>,
    generation: u64,
}

impl Connector {
    pub fn new(url: &str, schema: &str, if_absent: IfAbsent) -> Result<Self, Error> {
        let Address { mut candidates, tls } =
            address::parse(url, &|name| env::var_os(name), if_absent)?;
        for Candidate { config, .. } in &mut candidates {
            if config.get_application_name().is_none() {
                config.application_name(schema);
            }
        }
        let access = match if_absent {
            IfAbsent::Create => "",
            IfAbsent::Refuse => "SET default_transaction_read_only = on",
        };
        Ok(Self {
            candidates: candidates.into(),
            chosen: Arc::default(),
            tls: MakeTlsConnector::new(tls),
            settings: format!("{SETTINGS} SET search_path = {schema}; {access}").into(),
            runtime: Handle::current(),
        })
    }

    /// The same, but for the server that last answered and no other.
    pub fn pinned(self) -> Self {
        let chosen = self.chosen.candidate.load(Ordering::SeqCst);
        let candidates = self.candidates[chosen..=chosen].into();
        Self { candidates, chosen: Arc::default(), ..self }
    }

    /// Makes every existing connection fail when next used, so that a server is looked for again.
    pub fn retire_connections(&self) {
        self.chosen.generation.fetch_add(1, Ordering::SeqCst);
    }

    pub async fn session(
        &self,
        notified: impl Fn(&str) + Send + 'static,
    ) -> Result<Session, Error> {
        let session = self.bare_session(notified).await?;
        session.run(&self.settings).await.map_err(Error::nothing_written)?;
        Ok(session)
    }

    /// A session without our settings.
    pub async fn bare_session(
        &self,
        notified: impl Fn(&str) + Send + 'static,
    ) -> Result<Session, Error> {
        let (client, mut connection) = self.find_server().await?;
        let task = self.runtime.spawn(async move {
            // A failure reaches whoever next uses the client.
            while let Some(Ok(message)) = poll_fn(|waker| connection.poll_message(waker)).await {
                if let AsyncMessage::Notification(notification) = message {
                    notified(notification.payload());
                }
            }
        });
        let generation = self.chosen.generation.load(Ordering::SeqCst);
        Ok(Session {
            client: ClientWrapper::new(client, task),
            chosen: self.chosen.clone(),
            generation,
        })
    }

    async fn find_server(&self) -> Result<Connected, Error> {
        let (first, count) = (self.chosen.candidate.load(Ordering::SeqCst), self.candidates.len());
        let mut failures = Vec::new();
        for n in (first..count).chain(0..first) {
            match self.dial(&self.candidates[n]).await {
                Ok(connected) => {
                    if self.chosen.candidate.swap(n, Ordering::SeqCst) != n {
                        self.retire_connections();
                    }
                    return Ok(connected);
                }
                Err(error) if count == 1 => return Err(error),
                Err(error) => failures.push((&self.candidates[n].name, error)),
            }
        }
        let causes: Vec<_> = failures.iter().map(|(name, why)| format!("{name} ({why})")).collect();
        let message = format!("no host could be used: {}", causes.join(", "));
        let is_transient = failures.iter().any(|(_, error)| matches!(error, Error::Unavailable(_)));
        Err(if is_transient { Error::Unavailable(message) } else { Error::Unusable(message) })
    }

    async fn dial(&self, candidate: &Candidate) -> Result<Connected, Error> {
        let mut connecting = pin!(candidate.config.connect(self.tls.clone()));
        let connecting = poll_fn(|waker| {
            let _runtime = self.runtime.enter();
            connecting.as_mut().poll(waker)
        });
        // The driver's time-out covers only opening the socket, and not the handshake that follows.
        let wait_max = candidate.wait_max();
        let late = |_| Error::Unavailable(format!("PostgreSQL did not answer within {wait_max:?}"));
        timeout(wait_max, connecting)
            .await
            .map_err(late)?
            .map_err(|error| Error::connecting(&error))
    }
}

impl Session {
    /// Runs any number of statements that take no parameters.
    pub async fn run(&self, sql: &str) -> Result<(), Error> {
        bounded(async { Ok(self.client()?.batch_execute(sql).await?) }).await
    }

    pub async fn query_one(&self, sql: &str, parameters: Parameters<'_>) -> Result<Row, Error> {
        bounded(async { Ok(self.client()?.query_one(sql, parameters).await?) }).await
    }

    /// Fails if the connection is known to be of no more use.
    pub(crate) fn client(&self) -> Result<&ClientWrapper, Error> {
        let is_retired = self.generation != self.chosen.generation.load(Ordering::SeqCst);
        if is_retired || self.client.is_closed() {
            return Err(Error::Unavailable("PostgreSQL: connection closed".into()));
        }
        Ok(&self.client)
    }
}
