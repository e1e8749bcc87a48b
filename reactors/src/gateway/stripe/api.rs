//! Stripe's wire format, at the pace that Stripe allows.

use std::time::Duration;

use ciranda_runtime::Failure;
use reqwest::header::{AUTHORIZATION, HeaderValue};
use reqwest::{Method, RequestBuilder, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;
use tokio::time::{Interval, MissedTickBehavior, interval};

use super::errors::{Reply, classify};
use super::objects::Object;
use crate::BadSetting;
use crate::http::{Peer, web_url};

const VERSION: &str = "2026-06-24.dahlia";
/// Where [`Object::key`] and [`Object::order_id`] are sent.
pub(super) const KEY_FIELD: &str = "metadata[ciranda_key]";
pub(super) const ORDER_FIELD: &str = "metadata[order_id]";

pub(super) struct Api {
    peer: Peer,
    origin: Url,
    authorization: HeaderValue,
    /// A rate limiter for each [`Endpoint`].
    turns: [Mutex<Interval>; 4],
}

/// Requests that share a rate limit. All four together stay within Stripe's limit for an account.
#[derive(Clone, Copy)]
pub(super) enum Endpoint {
    Charge,
    Refund,
    Update,
    Read,
}

#[derive(Deserialize)]
pub(super) struct Page {
    data: Vec<Object>,
    has_more: bool,
}

impl Api {
    /// Call it inside tokio's runtime.
    pub fn new(origin: &str, secret_key: &str, rate: u32) -> Result<Self, BadSetting> {
        let origin = web_url(origin).filter(|url| url.path() == "/").ok_or_else(|| {
            BadSetting(
                "--stripe-url must be an origin such as https://api.stripe.com, without /v1".into(),
            )
        })?;
        let mut authorization = HeaderValue::try_from(format!("Bearer {}", secret_key.trim()))
            .map_err(|_| {
                BadSetting("CIRANDA_STRIPE_KEY holds a character that no key has".into())
            })?;
        authorization.set_sensitive(true);
        let turns = std::array::from_fn(|_| {
            let mut turns = interval(Duration::from_secs(1) / rate.max(1));
            turns.set_missed_tick_behavior(MissedTickBehavior::Delay);
            Mutex::new(turns)
        });
        Ok(Self { peer: Peer::new("Stripe")?, origin, authorization, turns })
    }

    pub async fn wait_for_turn(&self, endpoint: Endpoint) {
        let mut turns = self.turns[endpoint as usize].lock().await;
        // Wait out any `Retry-After` while holding the lock, or all callers would send at its end.
        drop(self.request(Method::GET, &[]).await);
        turns.tick().await;
    }

    /// The caller has [waited for its turn](Self::wait_for_turn).
    pub async fn create(
        &self,
        path: &str,
        key: &str,
        fields: &[(&str, &str)],
    ) -> Result<Reply<Object>, Failure> {
        let request = self.request(Method::POST, &[path]).await;
        self.send(request.form(fields).header("Idempotency-Key", key)).await
    }

    pub async fn update(
        &self,
        path: &[&str],
        fields: &[(&str, &str)],
    ) -> Result<Reply<Object>, Failure> {
        self.wait_for_turn(Endpoint::Update).await;
        self.send(self.request(Method::POST, path).await.form(fields)).await
    }

    /// For something that may not exist on this account.
    pub async fn look_up<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<Reply<T>, Failure> {
        self.wait_for_turn(Endpoint::Read).await;
        self.send(self.request(Method::GET, path).await.query(query)).await
    }

    pub async fn get<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<T, Failure> {
        let why = match self.look_up(path, query).await? {
            Reply::Object(found) => return Ok(found),
            Reply::Refused(code) => code,
            Reply::NotFound => "it is not found; check --stripe-url".into(),
        };
        Err(Failure::Pending(format!("Stripe would not show {}: {why}", path.join("/"))))
    }

    /// Whether Stripe keeps this list from the shop, as it does from a key that is restricted.
    pub async fn is_denied(&self, path: &str) -> Result<bool, Failure> {
        self.wait_for_turn(Endpoint::Read).await;
        let request = self.request(Method::GET, &[path]).await.query(&[("limit", "1")]);
        Ok(matches!(self.peer.send(request).await?.status().as_u16(), 403 | 404))
    }

    pub fn list<'a>(&'a self, path: &'a str, filter: Option<(&'a str, &'a str)>) -> Pages<'a> {
        Pages { api: self, path, filter, after: None, has_more: true }
    }

    async fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.origin.clone();
        url.set_path(&format!("v1/{}", path.join("/")));
        let request = self.peer.request(method, url).await;
        request.header(AUTHORIZATION, &self.authorization).header("Stripe-Version", VERSION)
    }

    async fn send<T: DeserializeOwned>(
        &self,
        request: RequestBuilder,
    ) -> Result<Reply<T>, Failure> {
        let response = self.peer.send(request).await?;
        let status = response.status();
        let told_to_retry =
            response.headers().get("Stripe-Should-Retry").is_some_and(|h| h == "true");
        let body = response.bytes().await.map_err(|error| self.peer.unreachable(error))?;
        classify(status, told_to_retry, &body)
    }
}

pub(super) struct Pages<'a> {
    api: &'a Api,
    path: &'a str,
    filter: Option<(&'a str, &'a str)>,
    /// The id of the last object that has been read.
    pub after: Option<String>,
    pub has_more: bool,
}

impl Pages<'_> {
    /// For a list that is about one charge, and so is short.
    pub async fn oldest_first(mut self) -> Result<Vec<Object>, Failure> {
        let mut all = Vec::new();
        while let Some(page) = self.next().await? {
            all.extend(page);
        }
        all.reverse();
        Ok(all)
    }

    pub async fn next(&mut self) -> Result<Option<Vec<Object>>, Failure> {
        if !self.has_more {
            return Ok(None);
        }
        let after = self.after.as_deref().map(|id| ("starting_after", id));
        let query: Vec<_> =
            [Some(("limit", "100")), self.filter, after].into_iter().flatten().collect();
        let Page { data, has_more } = self.api.get(&[self.path], &query).await?;
        self.after = data.last().map(|last| last.id.clone());
        self.has_more = has_more && self.after.is_some();
        Ok(Some(data))
    }
}
