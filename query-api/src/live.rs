//! Server-sent events. Each follower reads the log at its own pace, from its own position, so
//! there is no gap between catching up and keeping up, and nothing is queued for a slow one.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use actix_web::HttpRequest;
use actix_web::web::Bytes;
use ciranda_kernel::{Position, Recorded};
use ciranda_web::{Problem, Reply, event_stream};
use futures_util::stream;
use tokio::sync::mpsc;
use tokio::time::timeout;

use crate::Api;
use crate::events::{PAGE_EVENTS, Selection};
use crate::params::Label;

pub const FOLLOWERS_MAX: usize = 256;
/// A follower that takes nothing for this long is dropped. It can resume with `Last-Event-ID`.
const SEND_TIMEOUT: Duration = Duration::from_secs(10);
/// A comment this often keeps proxies from closing a quiet feed, and finds clients that have gone.
const KEEP_ALIVE: Duration = Duration::from_secs(10);
const CHUNK_BYTES: usize = 64 << 10;

pub async fn follow(
    api: Api,
    request: &HttpRequest,
    selection: Selection,
    after: Position,
) -> Reply {
    let after = match request.headers().get("last-event-id").filter(|id| !id.is_empty()) {
        Some(id) => (id.to_str().ok().and_then(|id| id.parse().ok()).map(Position))
            .ok_or_else(|| Problem::invalid_field("Last-Event-ID", "must be a position"))?,
        None => after,
    };
    let place = api.followers.clone().try_acquire_owned().map_err(|_| Problem::overloaded())?;
    let (chunks, mut received) = mpsc::channel(1);
    let mut follower = Follower { selection, after, chunks };
    let (backlog, read_through) = follower.backlog(&api).await?;
    actix_web::rt::spawn(async move {
        let client = follower.chunks.clone();
        let feed = async {
            tokio::select! {
                () = client.closed() => {}
                _ = follower.feed(&api, backlog, read_through) => {}
            }
        };
        api.settings.stopping.run_until_cancelled(feed).await;
        drop(place);
    });
    Ok(event_stream().streaming(stream::poll_fn(move |cx| {
        received.poll_recv(cx).map(|chunk| chunk.map(Ok::<_, Infallible>))
    })))
}

struct Follower {
    selection: Selection,
    /// The last position that the client has.
    after: Position,
    chunks: mpsc::Sender<Bytes>,
}

impl Follower {
    /// One order's past comes from its own streams, so that the whole log need not be read for it.
    /// An order that is not placed yet has no past, and can be followed all the same.
    async fn backlog(&self, api: &Api) -> Result<(Vec<Arc<Recorded>>, Position), Problem> {
        let Some(Label(id)) = &self.selection.order_id else { return Ok((Vec::new(), self.after)) };
        let head = api.reader.head().await?;
        Ok((if api.is_placed(id).await? { api.history(id).await? } else { Vec::new() }, head))
    }

    /// Ends when the client cannot be served any longer. Closing tells it to connect again.
    async fn feed(
        &mut self,
        api: &Api,
        backlog: Vec<Arc<Recorded>>,
        mut through: Position,
    ) -> Option<Infallible> {
        self.send(": open\n\n".into()).await?;
        self.send_events(&backlog).await?;
        let mut last_sent = tokio::time::Instant::now();
        loop {
            if timeout(KEEP_ALIVE, api.reader.wait_past(through)).await.is_ok() {
                let page = api.reader.read_after(through, PAGE_EVENTS).await.ok()?;
                through = page.through;
                self.send_events(&page.events).await?;
            }
            if last_sent.elapsed() >= KEEP_ALIVE {
                self.send(": alive\n\n".into()).await?;
                last_sent = tokio::time::Instant::now();
            }
        }
    }

    async fn send_events(&mut self, events: &[Arc<Recorded>]) -> Option<()> {
        let mut chunk = String::new();
        for event in events {
            if event.position <= self.after || !self.selection.admits(event) {
                continue;
            }
            match event.published() {
                Ok(published) => {
                    // Stored JSON may hold line ends, which here would end the field.
                    let data = serde_json::to_string(&published).ok()?.replace(['\r', '\n'], " ");
                    chunk += &format!("id: {}\ndata: {data}\n\n", event.position);
                }
                Err(error) => {
                    let problem = serde_json::to_string(&crate::unreadable(error)).ok()?;
                    self.send(format!("{chunk}event: problem\ndata: {problem}\n\n")).await;
                    return None;
                }
            }
            self.after = event.position;
            if chunk.len() >= CHUNK_BYTES {
                self.send(std::mem::take(&mut chunk)).await?;
            }
        }
        if chunk.is_empty() { Some(()) } else { self.send(chunk).await }
    }

    async fn send(&self, chunk: String) -> Option<()> {
        self.chunks.send_timeout(chunk.into(), SEND_TIMEOUT).await.ok()
    }
}
