//! Sends one request until the shop has answered it for good.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use ciranda_importer::{Post, Request};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Method, Response, StatusCode};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::client::Client;
use crate::output::printable;

/// Between attempts, when the shop does not say how long to wait.
const PAUSE: Duration = Duration::from_millis(250);

pub enum Answer {
    Accepted,
    /// The shop already had it.
    Repeat,
    Refused {
        problem: String,
        /// Whether that is because the shop has another order with its id.
        differs: bool,
    },
}

pub struct Sender {
    client: Client,
    patience: Duration,
    /// A shop that has answered before may be restarting. One that never has is a wrong address.
    has_answered: AtomicBool,
}

impl Sender {
    pub fn new(client: Client, patience: Duration) -> Self {
        Self { client, patience, has_answered: AtomicBool::new(false) }
    }

    /// An error means that other requests would fare no better.
    pub async fn send(&self, request: &Request) -> Result<Answer> {
        let mut answer = Answer::Repeat;
        for post in &request.posts {
            match self.post(post).await? {
                Answer::Accepted => answer = Answer::Accepted,
                Answer::Repeat => {}
                refused @ Answer::Refused { .. } => return Ok(refused),
            }
        }
        Ok(answer)
    }

    async fn post(&self, request: &Post) -> Result<Answer> {
        let started = Instant::now();
        loop {
            let (pause, trouble) = match self.attempt(request).await {
                Ok(response) => {
                    self.has_answered.store(true, Ordering::Relaxed);
                    let pause = retry_after(&response).unwrap_or_default().max(PAUSE);
                    match response.status().as_u16() {
                        202 => return Ok(accepted(response).await),
                        409 | 413 | 422 => return Ok(refused(response).await),
                        429 | 502..=504 => (pause, detail(response).await),
                        _ => bail!(detail(response).await),
                    }
                }
                Err(_) if self.has_answered.load(Ordering::Relaxed) => {
                    (PAUSE, format!("{} has stopped answering", self.client.origin))
                }
                Err(error) => return Err(error).context(self.client.unreachable()),
            };
            if started.elapsed().saturating_add(pause) > self.patience {
                bail!("{trouble}; --patience is {}", humantime::format_duration(self.patience));
            }
            sleep(pause).await;
        }
    }

    async fn attempt(&self, request: &Post) -> reqwest::Result<Response> {
        let mut post = self.client.request(Method::POST, &request.path);
        if let Some(key) = &request.idempotency_key {
            post = post.header("idempotency-key", key);
        }
        post.header(CONTENT_TYPE, "application/json").body(request.body.clone()).send().await
    }
}

async fn accepted(response: Response) -> Answer {
    let is_repeat = response.headers().contains_key("idempotent-replayed");
    // Only a connection that was read to the end is used again.
    drop(response.bytes().await);
    if is_repeat { Answer::Repeat } else { Answer::Accepted }
}

fn retry_after(response: &Response) -> Option<Duration> {
    response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok().map(Duration::from_secs)
}

async fn refused(response: Response) -> Answer {
    let (status, body): (_, Value) = (response.status(), response.json().await.unwrap_or_default());
    let Some(fields) = body["differs"].as_array() else {
        return Answer::Refused { problem: describe(status, &body), differs: false };
    };
    let fields = Vec::from_iter(fields.iter().filter_map(Value::as_str)).join(", ");
    let fields = if fields.is_empty() { "its details" } else { &fields };
    let problem = format!("another order already has this id, and differs in {fields}");
    Answer::Refused { problem: printable(&problem), differs: true }
}

async fn detail(response: Response) -> String {
    describe(response.status(), &response.json().await.unwrap_or_default())
}

fn describe(status: StatusCode, problem: &Value) -> String {
    let hint = match status {
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => "; check CIRANDA_API_KEY",
        StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED => "; check --server",
        _ => "",
    };
    let detail = problem["detail"].as_str().unwrap_or("the request was refused");
    format!("{} ({status}){hint}", printable(detail))
}
