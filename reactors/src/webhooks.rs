//! Posts public events to an endpoint, signed as Standard Webhooks.

mod gone;

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ciranda_kernel::{Recorded, Unreadable};
use ciranda_runtime::{Attempt, Failure, Handler, Runtime, Subscription};
use hmac::{Hmac, KeyInit, Mac};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, StatusCode, Url};
use sha2::Sha256;

use self::gone::Gone;
use crate::http::{Peer, web_url};
use crate::{BadSetting, probe};

pub const SUBSCRIBER: &str = "webhooks";

const NAME: &str = "the webhook receiver";
const CALLS_AT_ONCE: usize = 32;
/// The least that the standard allows.
const SECRET_BYTES_MIN: usize = 24;

/// Where events go, and what signs them.
pub struct Receiver {
    /// Its subscriber's name, under which it has a checkpoint and a backlog of its own.
    pub subscriber: String,
    /// The types of event that it is sent, unless it is sent all.
    types: Option<BTreeSet<String>>,
    url: Url,
    keys: Vec<Hmac<Sha256>>,
    peer: Peer,
}

impl Receiver {
    /// `secrets` is one `whsec_…`, or several with spaces between while one replaces another.
    pub fn new(url: &str, secrets: &str) -> Result<Self, BadSetting> {
        let url = web_url(url)
            .ok_or_else(|| BadSetting("the URL must start with http:// or https://".into()))?;
        let keys: Option<Vec<_>> = secrets.split_whitespace().map(key).collect();
        let keys = keys.filter(|keys| !keys.is_empty()).ok_or_else(|| {
            BadSetting(format!(
                "the secret must be whsec_ and then {SECRET_BYTES_MIN} or more bytes in \
                 base64; make one with: echo whsec_$(openssl rand -base64 32)"
            ))
        })?;
        Ok(Self { subscriber: SUBSCRIBER.into(), types: None, url, keys, peer: Peer::new(NAME)? })
    }

    /// Makes it one of several endpoints.
    #[must_use]
    pub fn named(self, name: &str, types: Option<BTreeSet<String>>) -> Self {
        Self { subscriber: format!("{SUBSCRIBER}-{name}"), types, ..self }
    }

    /// Checks with a `HEAD` that the receiver is there. It posts no event. Many receivers refuse
    /// all but a signed `POST`, so the probe fails only on answers that a `POST` would get too.
    pub async fn probe(&self) -> Result<(), String> {
        let ask = async {
            let request = self.peer.request(Method::HEAD, self.url.clone()).await;
            match self.peer.send(request).await?.status() {
                status @ (StatusCode::GONE
                | StatusCode::MOVED_PERMANENTLY
                | StatusCode::PERMANENT_REDIRECT) => {
                    let answered = self.peer.answered(status);
                    Err(Failure::Permanent(format!("{answered}; check its URL")))
                }
                _ => Ok(()),
            }
        };
        probe::bounded(NAME, ask).await
    }

    pub fn subscription(self, runtime: &Runtime) -> Subscription {
        let name = self.subscriber.clone();
        let webhooks = Webhooks { runtime: runtime.clone(), receiver: self, gone: Gone::default() };
        Subscription::new(&name, Arc::new(webhooks)).at_once(CALLS_AT_ONCE).as_messenger()
    }

    fn signature(&self, id: &str, timestamp: i64, body: &[u8]) -> String {
        let sign = |key: &Hmac<Sha256>| {
            let mac = key.clone().chain_update(format!("{id}.{timestamp}.")).chain_update(body);
            format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()))
        };
        self.keys.iter().map(sign).collect::<Vec<_>>().join(" ")
    }
}

/// Whether a subscriber of this name posts webhooks.
pub fn is_endpoint(subscriber: &str) -> bool {
    subscriber.strip_prefix(SUBSCRIBER).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
}

fn key(secret: &str) -> Option<Hmac<Sha256>> {
    let bytes = BASE64_STANDARD.decode(secret.strip_prefix("whsec_").unwrap_or(secret)).ok()?;
    Hmac::new_from_slice(&bytes).ok().filter(|_| bytes.len() >= SECRET_BYTES_MIN)
}

struct Webhooks {
    runtime: Runtime,
    receiver: Receiver,
    gone: Gone,
}

#[async_trait]
impl Handler for Webhooks {
    fn wants(&self, event: &Recorded) -> Result<bool, Unreadable> {
        Ok(event.stream.is_public()
            && self.receiver.types.as_ref().is_none_or(|types| types.contains(&*event.kind)))
    }

    async fn handle(&self, event: &Recorded, _: &Attempt<'_>) -> Result<(), Failure> {
        let Receiver { url, peer, .. } = &self.receiver;
        let body = serde_json::to_vec(&event.published()?).map_err(|e| event.unreadable(e))?;
        let request = peer.request(Method::POST, url.clone()).await;
        self.gone.admit()?;
        // The timestamp is taken after any pause, because receivers refuse an old one.
        let (id, timestamp) = (event.id.to_string(), self.runtime.world().now().timestamp());
        let request = request
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-signature", self.receiver.signature(&id, timestamp, &body))
            .header("webhook-id", id)
            .header("webhook-timestamp", timestamp)
            .body(body);
        let status = peer.send(request).await?.status();
        self.gone.note(event.key(), status);
        match status {
            status if status.is_success() => Ok(()),
            StatusCode::GONE => Err(Failure::Permanent(peer.answered(status))),
            status => Err(Failure::Transient(peer.answered(status))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::http::tests::answering;

    const URL: &str = "http://127.0.0.1/hook";
    const OLD: &str = "whsec_b25lIG9sZCBzZWNyZXQgb2YgMjQgYi4u";
    const NEW: &str = "whsec_YW5kIGEgbmV3IG9uZSwgYSBsaXR0bGUgbG9uZ2Vy";

    /// The expected values come from the `standardwebhooks` package for Python.
    #[test]
    fn each_secret_signs_the_id_the_time_and_the_body() {
        let receiver = Receiver::new(URL, &format!("{OLD} {NEW}\n")).unwrap();
        assert_eq!(
            receiver.signature("e1", 1_700_000_000, r#"{"name":"pão"}"#.as_bytes()),
            "v1,naAeCdf5s1lFALioufQJwt2ugzYFq6rE/dRRHrx0o2E= v1,cqZJNiGaoo1mEYgMvJh4T3w3xG2q2KiECVoBxIdyngk="
        );
    }

    #[tokio::test]
    async fn a_probe_posts_nothing_and_fails_only_where_an_event_would() {
        for (status, is_there) in
            [(200, true), (401, true), (405, true), (308, false), (410, false), (502, false)]
        {
            let (url, request) = answering(format!("HTTP/1.1 {status} \r\n\r\n")).await;
            let outcome = Receiver::new(url.as_str(), OLD).unwrap().probe().await;
            assert_eq!(outcome.is_ok(), is_there, "{status}");
            if let Err(cause) = outcome {
                assert!(cause.contains(&status.to_string()) && !cause.contains("hunter2"));
            }
            assert!(request.await.unwrap().starts_with("HEAD /hunter2 "));
        }
    }

    #[test]
    fn a_bad_setting_is_refused_without_being_quoted() {
        let settings =
            [(URL, ""), (URL, "whsec_hunter2="), (URL, "hunter2!"), ("ftp://a:hunter2@b", OLD)];
        for (url, secret) in settings {
            let message = Receiver::new(url, secret).err().unwrap().to_string();
            assert!(!message.contains("hunter2"), "{message}");
        }
    }
}
