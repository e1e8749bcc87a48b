//! Posts every public event to one URL, signed as Standard Webhooks.

use std::sync::Arc;

use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ciranda_kernel::{Recorded, Unreadable};
use ciranda_runtime::{Attempt, Failure, Handler, Runtime, Subscription};
use hmac::{Hmac, KeyInit, Mac};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, Url};
use sha2::Sha256;

use crate::BadSetting;
use crate::http::{Peer, web_url};

pub const SUBSCRIBER: &str = "webhooks";

const CALLS_AT_ONCE: usize = 32;
/// The least that the standard allows.
const SECRET_BYTES_MIN: usize = 24;

/// Where events go, and what signs them.
pub struct Receiver {
    url: Url,
    keys: Vec<Hmac<Sha256>>,
    peer: Peer,
}

impl Receiver {
    /// `secrets` is one `whsec_…`, or several with spaces between while one replaces another.
    pub fn new(url: &str, secrets: &str) -> Result<Self, BadSetting> {
        let url = web_url(url).ok_or_else(|| {
            BadSetting("--webhook-url must start with http:// or https://".into())
        })?;
        let keys: Option<Vec<_>> = secrets.split_whitespace().map(key).collect();
        let keys = keys.filter(|keys| !keys.is_empty()).ok_or_else(|| {
            BadSetting(format!(
                "CIRANDA_WEBHOOK_SECRET must be whsec_ and then {SECRET_BYTES_MIN} or more bytes in \
                 base64; make one with: echo whsec_$(openssl rand -base64 32)"
            ))
        })?;
        Ok(Self { url, keys, peer: Peer::new("the webhook receiver")? })
    }

    pub fn subscription(self, runtime: &Runtime) -> Subscription {
        let webhooks = Webhooks { runtime: runtime.clone(), receiver: self };
        Subscription::new(SUBSCRIBER, Arc::new(webhooks)).at_once(CALLS_AT_ONCE).as_messenger()
    }

    fn signature(&self, id: &str, timestamp: i64, body: &[u8]) -> String {
        let sign = |key: &Hmac<Sha256>| {
            let mac = key.clone().chain_update(format!("{id}.{timestamp}.")).chain_update(body);
            format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()))
        };
        self.keys.iter().map(sign).collect::<Vec<_>>().join(" ")
    }
}

fn key(secret: &str) -> Option<Hmac<Sha256>> {
    let bytes = BASE64_STANDARD.decode(secret.strip_prefix("whsec_").unwrap_or(secret)).ok()?;
    Hmac::new_from_slice(&bytes).ok().filter(|_| bytes.len() >= SECRET_BYTES_MIN)
}

struct Webhooks {
    runtime: Runtime,
    receiver: Receiver,
}

#[async_trait]
impl Handler for Webhooks {
    fn wants(&self, event: &Recorded) -> Result<bool, Unreadable> {
        Ok(event.stream.is_public())
    }

    async fn handle(&self, event: &Recorded, _: &Attempt<'_>) -> Result<(), Failure> {
        let Receiver { url, peer, .. } = &self.receiver;
        let body = serde_json::to_vec(&event.published()?).map_err(|e| event.unreadable(e))?;
        let request = peer.request(Method::POST, url.clone()).await;
        // Taken after any pause, because receivers refuse an old one.
        let (id, timestamp) = (event.id.to_string(), self.runtime.world().now().timestamp());
        let request = request
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-signature", self.receiver.signature(&id, timestamp, &body))
            .header("webhook-id", id)
            .header("webhook-timestamp", timestamp)
            .body(body);
        match peer.send(request).await?.status() {
            status if status.is_success() => Ok(()),
            status => Err(Failure::Transient(peer.answered(status))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
