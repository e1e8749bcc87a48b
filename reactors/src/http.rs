//! Calls to one outside HTTP server, at the pace that it asks for.

use std::error::Error;
use std::time::Duration;

use ciranda_runtime::Failure;
use parking_lot::Mutex;
use reqwest::header::RETRY_AFTER;
use reqwest::redirect::Policy;
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, Url};
use tokio::time::{Instant, sleep_until};

use crate::BadSetting;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const CALL_TIMEOUT: Duration = Duration::from_secs(30);
/// For a 429 that names no time.
const PAUSE_DEFAULT: Duration = Duration::from_secs(1);
const PAUSE_MAX: Duration = Duration::from_secs(300);

pub(crate) struct Peer {
    /// What messages call it. Its URL may hold a secret.
    name: &'static str,
    client: Client,
    paused_until: Mutex<Instant>,
}

pub(crate) fn web_url(url: &str) -> Option<Url> {
    Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

impl Peer {
    pub fn new(name: &'static str) -> Result<Self, BadSetting> {
        let client = Client::builder()
            .user_agent(concat!("Ciranda/", env!("CARGO_PKG_VERSION")))
            .redirect(Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(CALL_TIMEOUT)
            .build()
            .map_err(|error| BadSetting(format!("cannot set up calls to {name}: {error}")))?;
        Ok(Self { name, client, paused_until: Mutex::new(Instant::now()) })
    }

    /// Waits out any pause that the server asked for, whichever call it asked.
    pub async fn request(&self, method: Method, url: Url) -> RequestBuilder {
        let until = *self.paused_until.lock();
        if until > Instant::now() {
            sleep_until(until).await;
        }
        self.client.request(method, url)
    }

    /// No connection, a time-out, 429 and 502 to 504 are outages. The rest is the caller's to judge.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let response = request.send().await.map_err(|error| self.unreachable(error))?;
        let status = response.status();
        if !matches!(status.as_u16(), 429 | 502..=504) {
            return Ok(response);
        }
        let asked = response.headers().get(RETRY_AFTER);
        let asked = asked.and_then(|seconds| seconds.to_str().ok()?.parse().ok());
        let default = (status == StatusCode::TOO_MANY_REQUESTS).then_some(PAUSE_DEFAULT);
        if let Some(pause) = asked.map(Duration::from_secs).or(default) {
            let mut until = self.paused_until.lock();
            *until = (Instant::now() + pause.min(PAUSE_MAX)).max(*until);
        }
        Err(Failure::Outage(self.answered(status)))
    }

    pub fn answered(&self, status: StatusCode) -> String {
        format!("{} answered {status}", self.name)
    }

    pub fn unreachable(&self, error: reqwest::Error) -> Failure {
        let error = error.without_url();
        let mut cause: &dyn Error = &error;
        while let Some(deeper) = cause.source() {
            cause = deeper;
        }
        Failure::Outage(format!("no answer from {}: {cause}", self.name))
    }
}
