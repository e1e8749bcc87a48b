//! Starts real `ciranda` processes on free ports, and talks to them.

use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep, timeout};

/// Only a test that is failing waits this long.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Every service but mail, which needs a server.
pub fn saga_roles() -> String {
    let mut services = ciranda_domain::services::catalog().services;
    services.retain(|name| *name != "notification");
    services.join(",")
}
pub const APPROVED: &str = "pm_card_visa";
pub const CHALLENGED: &str = "pm_card_authenticationRequired";
pub const DECLINED: &str = "pm_card_visa_chargeDeclined";

/// One shop's storage, and the flags that all its processes share.
#[derive(Clone)]
pub struct Site {
    folder: Arc<TempDir>,
    pub flags: Vec<String>,
}

impl Site {
    pub fn new() -> Self {
        Self { folder: Arc::new(tempfile::tempdir().unwrap()), flags: Vec::new() }
    }

    pub fn with(mut self, flags: &[&str]) -> Self {
        self.flags.extend(flags.iter().map(|flag| flag.to_string()));
        self
    }

    /// A place for a test's own files, beside the data folder.
    pub fn scratch(&self) -> &Path {
        self.folder.path()
    }

    pub fn data(&self) -> PathBuf {
        self.scratch().join("data")
    }

    /// `ciranda serve` on this site, with the sandbox gateway unless the flags name another.
    pub fn serve(&self, flags: &[&str]) -> Command {
        let mut command = ciranda(&["serve", "--listen", "127.0.0.1:0"]);
        command
            .env("CIRANDA_DATA", self.data())
            .env("CIRANDA_GATEWAY", "sandbox")
            .args(&self.flags)
            .args(flags);
        command
    }

    pub async fn start(&self, flags: &[&str]) -> Shop {
        self.launch(self.serve(flags)).await
    }

    /// Runs a server until it says where it listens. Its log goes to the test's output.
    pub async fn launch(&self, mut command: Command) -> Shop {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
        let logged = tokio::spawn(async move {
            let mut all = String::new();
            while let Ok(Some(line)) = log.next_line().await {
                eprintln!("{line}");
                all += &(line + "\n");
            }
            all
        });
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let Some(first) = timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap() else {
            panic!("the server did not start: {}", logged.await.unwrap());
        };
        let api = Api::at(first.strip_prefix("listening on ").unwrap());
        Shop { api, site: self.clone(), child, logged }
    }

    /// Runs a command that takes the settings of `serve`, such as `doctor`.
    pub async fn with_settings(&self, args: &[&str]) -> Ran {
        run(ciranda(args).env("CIRANDA_DATA", self.data()).args(&self.flags)).await
    }

    /// Checks that a server does not start, and says this.
    pub async fn refuses_to_start(&self, flags: &[&str], words: &str) -> Ran {
        let mut serve =
            self.serve(flags).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(serve.stdout.take().unwrap()).lines();
        assert_eq!(timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap(), None);
        let Output { status, stderr, .. } = serve.wait_with_output().await.unwrap();
        let err = String::from_utf8(stderr).unwrap();
        let ran = Ran { ok: status.success(), out: String::new(), err };
        ran.failed_with(words);
        ran
    }

    /// Runs a command that works on the store itself, such as `audit`.
    pub async fn run(&self, args: &[&str]) -> Ran {
        let log = self.flags.windows(2).filter(|pair| pair[0] == "--log").flatten();
        run(ciranda(args).env("CIRANDA_DATA", self.data()).args(log)).await
    }
}

/// The binary, with none of the settings that the tests inherited.
pub fn ciranda(args: &[&str]) -> Command {
    program(Path::new(env!("CARGO_BIN_EXE_ciranda")), args)
}

pub fn program(path: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(path);
    for (name, _) in
        std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"CIRANDA_"))
    {
        command.env_remove(name);
    }
    command.args(args).stdin(Stdio::null()).kill_on_drop(true);
    command
}

/// A command that has ended.
#[derive(Debug)]
pub struct Ran {
    pub ok: bool,
    pub out: String,
    pub err: String,
}

pub async fn run(command: &mut Command) -> Ran {
    let Output { status, stdout, stderr } =
        timeout(PATIENCE * 3, command.output()).await.unwrap().unwrap();
    Ran {
        ok: status.success(),
        out: String::from_utf8(stdout).unwrap(),
        err: String::from_utf8(stderr).unwrap(),
    }
}

impl Ran {
    /// The output of a command that must have succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        assert!(self.ok, "{self:#?}");
        self.out
    }

    /// Checks that the command failed, and said this.
    #[track_caller]
    pub fn failed_with(&self, words: &str) {
        assert!(
            !self.ok && (self.err.contains(words) || self.out.contains(words)),
            "wanted `{words}`: {self:#?}"
        );
    }
}

/// One running process. Dropping it kills it.
pub struct Shop {
    pub api: Api,
    pub site: Site,
    child: Child,
    logged: tokio::task::JoinHandle<String>,
}

impl Shop {
    /// A new shop, all in one process.
    pub async fn start(flags: &[&str]) -> Self {
        Site::new().with(flags).start(&[]).await
    }

    pub fn pid(&self) -> u32 {
        self.child.id().unwrap()
    }

    /// Sends a signal, such as `STOP`.
    pub async fn signal(&self, name: &str) {
        run(Command::new("sh").args(["-c", &format!("kill -{name} {}", self.pid())]))
            .await
            .success();
    }

    /// Stops it as an operator would, checks that it stopped cleanly, and returns what it logged.
    pub async fn stop(self) -> String {
        let (is_clean, logged) = self.try_stop().await;
        assert!(is_clean, "the server did not end cleanly");
        logged
    }

    /// Whether it stopped cleanly, and what it logged.
    pub async fn try_stop(mut self) -> (bool, String) {
        self.signal("TERM").await;
        let status = timeout(PATIENCE, self.child.wait()).await.unwrap().unwrap();
        eprintln!("the server ended with {status}");
        (status.success(), self.logged.await.unwrap())
    }

    /// `kill -9`. Returns the site, to start again on.
    pub async fn kill(mut self) -> Site {
        self.child.kill().await.unwrap();
        self.site
    }
}

impl std::ops::Deref for Shop {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

/// A client. Paths are what follows `/v1/`, unless they start with a slash.
#[derive(Clone)]
pub struct Api {
    /// Where commands go.
    pub url: String,
    /// Where queries go.
    pub query_url: String,
    http: reqwest::Client,
    key: Option<String>,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    /// A string if the body is not JSON.
    pub body: Value,
}

impl Answer {
    pub async fn to(request: RequestBuilder) -> reqwest::Result<Self> {
        let response = request.send().await?;
        let (status, headers, text) =
            (response.status().as_u16(), response.headers().clone(), response.text().await?);
        Ok(Self {
            status,
            headers,
            body: serde_json::from_str(&text).unwrap_or(Value::String(text)),
        })
    }

    #[track_caller]
    pub fn is(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.body);
        self.body
    }

    /// Checks that it is a problem with this status and code.
    #[track_caller]
    pub fn refused(self, status: u16, code: &str) -> Value {
        assert_eq!(
            (self.status, self.body["code"].as_str()),
            (status, Some(code)),
            "{}",
            self.body
        );
        assert_eq!(self.headers["content-type"], "application/problem+json");
        self.body
    }
}

impl Api {
    pub fn at(url: &str) -> Self {
        let http = reqwest::Client::builder().no_proxy().timeout(PATIENCE).build().unwrap();
        Self { url: url.into(), query_url: url.into(), http, key: None }
    }

    /// The same shop, called with an API key.
    pub fn with_key(&self, secret: &str) -> Self {
        Self { key: Some(secret.into()), ..self.clone() }
    }

    /// As a proxy would: commands go here, and queries to the other.
    pub fn querying(&self, other: &Api) -> Self {
        Self { query_url: other.query_url.clone(), ..self.clone() }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let origin = if method == Method::GET { &self.query_url } else { &self.url };
        let prefix = if path.starts_with('/') { "" } else { "/v1/" };
        let request = self.http.request(method, format!("{origin}{prefix}{path}"));
        self.key.iter().fold(request, RequestBuilder::bearer_auth)
    }

    pub async fn get(&self, path: &str) -> Answer {
        Answer::to(self.request(Method::GET, path)).await.unwrap()
    }

    pub async fn post(&self, path: &str, body: Value) -> Answer {
        Answer::to(self.request(Method::POST, path).json(&body)).await.unwrap()
    }

    /// A query that must succeed.
    pub async fn read(&self, path: &str) -> Value {
        self.get(path).await.is(200)
    }

    /// A command that must be accepted.
    pub async fn send(&self, path: &str, body: Value) -> Value {
        self.post(path, body).await.is(202)
    }

    /// Every item of a list.
    pub async fn all(&self, path: &str) -> Vec<Value> {
        let (mut items, mut after) = (Vec::new(), None);
        loop {
            let request = self
                .request(Method::GET, path)
                .query(&[("limit", Some("1000".into())), ("after", after)]);
            let mut page = Answer::to(request).await.unwrap().is(200);
            items.append(page["items"].as_array_mut().unwrap());
            after = match &page["next"] {
                Value::Null => return items,
                next => Some(next.as_str().map_or_else(|| next.to_string(), String::from)),
            };
        }
    }

    pub async fn receive(&self, sku: &str, quantity: i64) {
        self.send(&format!("stock/{sku}/receive"), json!({"quantity": quantity})).await;
    }

    /// `(on_hand, reserved)`.
    pub async fn stock(&self, sku: &str) -> (i64, i64) {
        let stock = self.read(&format!("stock/{sku}")).await;
        (stock["on_hand"].as_i64().unwrap(), stock["reserved"].as_i64().unwrap())
    }

    /// Waits for an order to reach exactly this status, and returns its view.
    pub async fn until(&self, id: &str, status: &str) -> Value {
        let order = self.read(&format!("orders/{id}?until={status}&timeout=60")).await;
        assert_eq!(order["status"], status, "{order}");
        order
    }

    /// Waits until the shop is idle, and returns its status.
    pub async fn idle(&self) -> Value {
        eventually("the shop is idle", async || {
            Some(self.get("status").await.body).filter(|s| s["idle"] == true)
        })
        .await
    }

    /// Waits until `/readyz` is 503 with this code, and returns the detail.
    pub async fn not_ready(&self, code: &str) -> String {
        eventually(&format!("the shop is not ready, with {code}"), async || {
            let answer = self.get("/readyz").await;
            let detail = answer.body["detail"].as_str().map(String::from);
            detail.filter(|_| answer.status == 503 && answer.body["code"] == code)
        })
        .await
    }

    /// An order's view once the shop is idle.
    pub async fn settled(&self, id: &str) -> Value {
        self.idle().await;
        self.read(&format!("orders/{id}")).await
    }

    /// The types of an order's events.
    pub async fn kinds(&self, id: &str) -> Vec<String> {
        let history = self.all(&format!("orders/{id}/history")).await;
        history.iter().map(|event| event["type"].as_str().unwrap().into()).collect()
    }

    /// Every order, SKU and row of sales, to compare one shop with another.
    pub async fn answers(&self) -> [Vec<Value>; 3] {
        [self.all("orders").await, self.all("stock").await, self.all("reports/sales").await]
    }

    /// Runs a client command against this shop.
    pub async fn cli(&self, args: &[&str]) -> Ran {
        run(ciranda(args).env("CIRANDA_SERVER", &self.url)).await
    }
}

/// Asks until there is an answer.
pub async fn eventually<T>(what: &str, mut ask: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(answer) = ask().await {
            return answer;
        }
        assert!(Instant::now() < deadline, "waited in vain until {what}");
        sleep(Duration::from_millis(20)).await;
    }
}

/// An order for one SKU at 250 pence each, with a card that the sandbox approves.
pub fn order(id: &str, sku: &str, quantity: i64) -> Value {
    json!({
        "id": id, "currency": "GBP", "payment": {"method": "card", "token": APPROVED},
        "lines": [{"sku": sku, "quantity": quantity, "unit_price": 250}],
    })
}

/// An order with some of its fields replaced.
pub fn with(mut order: Value, changes: Value) -> Value {
    order.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    order
}

pub fn by_card(order: Value, token: &str) -> Value {
    with(order, json!({"payment": {"method": "card", "token": token}}))
}

pub fn external(order: Value, paid: bool) -> Value {
    with(order, json!({"payment": {"method": "external", "paid": paid}}))
}

/// Adds these fields to an order's `payment`.
pub fn paying(mut order: Value, fields: Value) -> Value {
    order["payment"] = with(order["payment"].take(), fields);
    order
}

/// These fields of an object, as a list.
pub fn pick<const N: usize>(object: &Value, fields: [&str; N]) -> Value {
    fields.iter().map(|field| object[field].clone()).collect()
}

/// The ids of the orders that a search finds.
pub async fn ids(shop: &Api, query: &str) -> Value {
    shop.all(&format!("orders?{query}")).await.iter().map(|order| order["id"].clone()).collect()
}

/// Checks that there is no dead letter, that a replay gives the same views, and that the audit agrees.
pub async fn ends_well(shop: Shop) {
    assert_eq!(shop.all("dead-letters").await, [] as [Value; 0]);
    shop.cli(&["replay", "--verify"]).await.success();
    shop.site.run(&["audit"]).await.success();
}
