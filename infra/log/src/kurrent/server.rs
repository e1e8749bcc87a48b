//! The few calls that the store makes, over a connection that is made again after any failure.

use std::sync::Arc;
use std::time::Duration;

use kurrentdb::{
    AppendToStreamOptions, Client, Error, ReadStreamOptions, RecordedEvent, StreamMetadata,
    StreamMetadataResult, StreamPosition, StreamState, operations,
};
use tokio::runtime::Handle;
use tokio::sync::Mutex;
use tokio::time::timeout;
use tonic::transport::{Channel, Endpoint};

use super::session::{self, AppendRequest, Failure};
use super::settings::Settings;
use crate::StoreError;

/// The official clients' default.
pub(super) const CALL_TIMEOUT: Duration = Duration::from_secs(10);
/// `AppendSession` came with 25.1.0, which can lose a stream that it created. Before this version,
/// resending a session can get an internal error, so the outcome of a lost reply stays unknown.
const OLDEST_VERSION: (usize, usize, usize) = (26, 0, 3);
/// During an election, nodes may name each other as the leader.
const REDIRECTS_MAX: usize = 3;
/// No stream is this long, and the server gives special meanings to revisions not far above.
const REVISION_MAX: u64 = 1 << 62;

pub(super) struct Server {
    settings: Settings,
    /// Connections run where the store was opened, because an HTTP worker's runtime may stop.
    runtime: Handle,
    link: Mutex<Slot>,
}

#[derive(Default)]
enum Slot {
    /// The next call starts from the connection string.
    #[default]
    Empty,
    /// The next call connects to the leader that a follower named.
    Redirected(kurrentdb::Endpoint),
    Linked(Arc<Link>),
}

impl Slot {
    fn holds(&self, link: &Arc<Link>) -> bool {
        matches!(self, Self::Linked(held) if Arc::ptr_eq(held, link))
    }
}

/// A connection to the leader. The client neither recovers from failing to connect nor looks for
/// a new leader when the old one is gone, so a failure discards the whole of this.
struct Link {
    client: Client,
    appends: Channel,
}

impl Server {
    pub fn new(settings: Settings) -> Self {
        Self { settings, runtime: Handle::current(), link: Mutex::default() }
    }

    /// Up to `limit` events from the revision `from` on, less those that have been truncated.
    pub async fn read(
        &self,
        stream: &str,
        from: u64,
        limit: usize,
    ) -> Result<Vec<RecordedEvent>, StoreError> {
        self.read_within(stream, from, limit, usize::MAX).await
    }

    /// Like [`Self::read`], but stops early once it holds `bytes` of data.
    pub async fn read_within(
        &self,
        stream: &str,
        from: u64,
        limit: usize,
        bytes: usize,
    ) -> Result<Vec<RecordedEvent>, StoreError> {
        if limit == 0 || from > REVISION_MAX {
            return Ok(Vec::new());
        }
        let options = ReadStreamOptions::default().position(StreamPosition::Position(from));
        self.fetch(stream, options.max_count(limit), bytes).await
    }

    /// How many events a stream has had.
    pub async fn length(&self, stream: &str) -> Result<u64, StoreError> {
        let newest = ReadStreamOptions::default().position(StreamPosition::End).max_count(1);
        Ok(self.fetch(stream, newest, usize::MAX).await?.pop().map_or(0, |last| last.revision + 1))
    }

    /// Hides the events before a revision, and leaves them to the next scavenge. It never brings
    /// any back, and keeps the stream's other settings, such as who may read it.
    pub async fn truncate(&self, stream: &str, before: u64) -> Result<(), StoreError> {
        let call = |link: Arc<Link>| async move {
            let newest = ReadStreamOptions::default().position(StreamPosition::End).max_count(1);
            let (state, old) = match link.client.get_stream_metadata(stream, &newest).await? {
                StreamMetadataResult::Deleted => return Ok(()),
                StreamMetadataResult::NotFound => (StreamState::NoStream, Default::default()),
                StreamMetadataResult::Success(old) => {
                    (StreamState::StreamRevision(old.version()), old.metadata().clone())
                }
            };
            if old.truncate_before.unwrap_or(0) < before {
                let options = AppendToStreamOptions::default().stream_state(state);
                let new = StreamMetadata { truncate_before: Some(before), ..old };
                link.client.set_stream_metadata(stream, &options, &new).await?;
            }
            Ok(())
        };
        self.call_leader(stream, call).await
    }

    /// Appends to several streams, all or nothing. A conflict is answered with its description.
    pub async fn append(
        &self,
        appends: Vec<AppendRequest>,
    ) -> Result<Result<(), String>, StoreError> {
        let link = self.link().await?;
        let authorization = self.settings.authorization.clone();
        let call = session::send(link.appends.clone(), authorization, appends);
        match timeout(CALL_TIMEOUT, call).await.unwrap_or_else(|_| Err(Failure::Unknown(late()))) {
            Ok(()) => Ok(Ok(())),
            Err(Failure::Conflict(cause)) => Ok(Err(cause)),
            Err(Failure::Refused(cause)) => Err(StoreError::Unusable(cause)),
            // The node may have been the leader as the session began, so the writer resends it.
            Err(Failure::NotLeader(leader)) => {
                self.redirect(&link, leader).await;
                Err(StoreError::OutcomeUnknown("KurrentDB has a new leader".into()))
            }
            Err(Failure::Unknown(cause)) => {
                self.discard(&link);
                Err(StoreError::OutcomeUnknown(cause))
            }
        }
    }

    async fn fetch(
        &self,
        stream: &str,
        options: ReadStreamOptions,
        bytes_max: usize,
    ) -> Result<Vec<RecordedEvent>, StoreError> {
        let options = &options;
        let call = |link: Arc<Link>| async move {
            let mut answer = link.client.read_stream(stream, options).await?;
            let (mut events, mut bytes) = (Vec::new(), 0);
            while bytes < bytes_max {
                match answer.next().await {
                    Ok(Some(found)) => {
                        bytes += found.event.as_ref().map_or(0, |event| event.data.len());
                        events.extend(found.event);
                    }
                    Ok(None) | Err(Error::ResourceNotFound) => break,
                    Err(error) => return Err(error),
                }
            }
            Ok(events)
        };
        self.call_leader(stream, call).await
    }

    /// Makes a client call on the leader with a time-out, follows redirects, and classifies errors.
    async fn call_leader<T, Call: Future<Output = kurrentdb::Result<T>>>(
        &self,
        stream: &str,
        call: impl Fn(Arc<Link>) -> Call,
    ) -> Result<T, StoreError> {
        for _ in 0..=REDIRECTS_MAX {
            let link = self.link().await?;
            let answer = timeout(CALL_TIMEOUT, call(link.clone())).await;
            return match answer.unwrap_or(Err(Error::DeadlineExceeded)) {
                Ok(answer) => Ok(answer),
                Err(Error::NotLeaderException(leader)) => {
                    self.redirect(&link, leader).await;
                    continue;
                }
                Err(Error::AccessDenied) => Err(StoreError::Unusable(format!(
                    "KurrentDB denied access to {stream}: check the user and the password"
                ))),
                Err(Error::ResourceDeleted) => {
                    Err(StoreError::Unusable(format!("{stream} has been deleted from KurrentDB")))
                }
                Err(error) => {
                    self.discard(&link);
                    Err(unavailable(error))
                }
            };
        }
        Err(unavailable("the nodes do not agree on a leader"))
    }

    async fn link(&self) -> Result<Arc<Link>, StoreError> {
        let obtain = async {
            let mut slot = self.link.lock().await;
            if let Slot::Linked(link) = &*slot {
                return Ok(link.clone());
            }
            // A leader that was named is tried once, because it may be gone for good.
            let settings = match std::mem::take(&mut *slot) {
                Slot::Redirected(leader) => self.settings.at(&leader)?,
                _ => self.settings.clone(),
            };
            let connecting = self.runtime.spawn(Link::connect(settings));
            let link = Arc::new(connecting.await.map_err(unavailable)??);
            *slot = Slot::Linked(link.clone());
            Ok(link)
        };
        timeout(CALL_TIMEOUT, obtain).await.map_err(|_| StoreError::Unavailable(late()))?
    }

    async fn redirect(&self, follower: &Arc<Link>, leader: kurrentdb::Endpoint) {
        if let Ok(mut slot) = timeout(CALL_TIMEOUT, self.link.lock()).await
            && slot.holds(follower)
        {
            *slot = Slot::Redirected(leader);
        }
    }

    fn discard(&self, failed: &Arc<Link>) {
        // A busy lock mostly means a reconnection. If not, the next failure discards the link.
        if let Ok(mut slot) = self.link.try_lock()
            && slot.holds(failed)
        {
            *slot = Slot::Empty;
        }
    }
}

impl Link {
    async fn connect(settings: Settings) -> Result<Self, StoreError> {
        let unusable = |error: String| StoreError::Unusable(format!("KurrentDB: {error}"));
        let client = Client::new(settings.client.clone()).map_err(|e| unusable(e.to_string()))?;
        // The client does not pass on why it could not connect.
        let hint = "cannot connect; check the address, and tls=false or tlsCaFile";
        let version = client.server_info().await.map_err(|_| unavailable(hint))?.version();
        if version < OLDEST_VERSION {
            let (major, minor, patch) = OLDEST_VERSION;
            return Err(StoreError::Unusable(format!(
                "the server is version {version}, and KurrentDB {major}.{minor}.{patch} or later \
                 is needed to append to several streams at once, safely"
            )));
        }
        let leader = operations::Client::from(client.clone()).current_selected_node().await;
        let mut endpoint = Endpoint::from(settings.client.to_uri(&leader.map_err(unavailable)?));
        if let Some(tls) = settings.tls {
            endpoint = endpoint.tls_config(tls).map_err(|e| unusable(e.to_string()))?;
        }
        let appends =
            endpoint.connect_timeout(CALL_TIMEOUT).connect().await.map_err(unavailable)?;
        Ok(Self { client, appends })
    }
}

fn unavailable(cause: impl std::fmt::Display) -> StoreError {
    StoreError::Unavailable(format!("KurrentDB: {cause}"))
}

fn late() -> String {
    format!("KurrentDB did not answer within {CALL_TIMEOUT:?}")
}
