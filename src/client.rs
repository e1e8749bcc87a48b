//! How the command line talks to a running shop.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::Args;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, RequestBuilder, Url};
use serde_json::Value;

/// Longer than any wait that the server can be asked for.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(90);

#[derive(Args)]
pub struct ClientArgs {
    /// The running shop
    #[arg(long, global = true, env = "CIRANDA_SERVER", default_value = "http://127.0.0.1:8080", value_name = "URL", value_parser = web_url)]
    server: Url,

    /// The API key to send. Prefer the variable, which other users cannot see
    #[arg(
        long,
        global = true,
        env = "CIRANDA_API_KEY",
        hide_env_values = true,
        value_name = "SECRET"
    )]
    api_key: Option<String>,

    /// Print JSON instead of text
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    /// The shop's URL, without a final slash.
    pub origin: String,
    api_key: Option<String>,
}

pub fn web_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("write a URL, such as http://127.0.0.1:8080")
}

impl ClientArgs {
    pub fn connect(&self) -> Result<Client> {
        Client::new(self.server.as_str(), self.api_key.clone())
    }
}

impl Client {
    pub fn new(origin: &str, api_key: Option<String>) -> Result<Self> {
        let http = reqwest::Client::builder().no_proxy().timeout(REQUEST_TIMEOUT).build()?;
        Ok(Self { http, origin: origin.trim_end_matches('/').into(), api_key })
    }

    /// `path` is what follows `/v1/`.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}/v1/{path}", self.origin));
        match &self.api_key {
            Some(key) => request.bearer_auth(key),
            None => request,
        }
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        self.send(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: &Value) -> Result<Value> {
        self.send(self.request(Method::POST, path).json(body)).await
    }

    /// Every item of a list, page after page.
    pub async fn list(&self, path: &str) -> Result<Vec<Value>> {
        let mut items = Vec::new();
        self.for_each(path, &[], async |item| {
            items.push(item);
            Ok(())
        })
        .await?;
        Ok(items)
    }

    /// Visits every item of a list, and holds only a page at a time.
    pub async fn for_each(
        &self,
        path: &str,
        filters: &[(&str, Option<String>)],
        mut visit: impl AsyncFnMut(Value) -> Result<()>,
    ) -> Result<()> {
        let mut after = None;
        loop {
            let paging = [("limit", Some("1000".into())), ("after", after)];
            let mut page =
                self.send(self.request(Method::GET, path).query(filters).query(&paging)).await?;
            let items =
                page["items"].as_array_mut().context("the server's answer is not a list")?;
            for item in std::mem::take(items) {
                visit(item).await?;
            }
            if page["next"].is_null() {
                return Ok(());
            }
            after = Some(crate::output::cell(&page["next"]));
        }
    }

    /// The answer's JSON, or an error that says what the server objected to.
    pub async fn send(&self, request: RequestBuilder) -> Result<Value> {
        let response = request.send().await.with_context(|| self.unreachable())?;
        let status = response.status();
        let body: Value = (response.json().await).with_context(|| {
            format!("{} answered {status}, but not as Ciranda does; check --server", self.origin)
        })?;
        if !status.is_success() {
            bail!("{} ({status})", body["detail"].as_str().unwrap_or("the request was refused"));
        }
        Ok(body)
    }

    pub fn unreachable(&self) -> String {
        format!(
            "no shop answers at {}; start one with `ciranda serve`, or name yours with --server",
            self.origin
        )
    }
}

/// Text as one segment of a path.
pub fn segment(text: &str) -> impl std::fmt::Display + '_ {
    utf8_percent_encode(text, NON_ALPHANUMERIC)
}
