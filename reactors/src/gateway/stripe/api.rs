//! Stripe's wire format, and which of its answers are final. Only its codes are passed on: its
//! messages quote tokens and keys.

use ciranda_runtime::Failure;
use reqwest::header::{AUTHORIZATION, HeaderValue};
use reqwest::{Method, RequestBuilder, StatusCode, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::BadSetting;
use crate::http::{Peer, web_url};

const VERSION: &str = "2026-06-24.dahlia";
/// Where [`Object::key`] is sent.
pub(super) const KEY_FIELD: &str = "metadata[ciranda_key]";

/// Errors about the account or the moment, which say nothing of the payment.
const NOT_ABOUT_THE_PAYMENT: [&str; 9] = [
    "account_invalid",
    "api_key_expired",
    "idempotency_key_in_use",
    "livemode_mismatch",
    "lock_timeout",
    "parameter_unknown",
    "rate_limit",
    "secret_key_required",
    "testmode_charges_only",
];

pub(super) struct Api {
    peer: Peer,
    origin: Url,
    authorization: HeaderValue,
}

/// A PaymentIntent or a refund.
#[derive(Deserialize)]
pub(super) struct Object {
    pub id: String,
    pub status: String,
    /// In Unix seconds, by Stripe's clock.
    #[serde(default)]
    pub created: i64,
    metadata: Option<Metadata>,
    pub last_payment_error: Option<Error>,
    pub failure_reason: Option<String>,
}

#[derive(Deserialize)]
struct Metadata {
    ciranda_key: Option<String>,
}

#[derive(Default, Deserialize)]
pub(super) struct Error {
    r#type: Option<String>,
    code: Option<String>,
    decline_code: Option<String>,
}

pub(super) enum Reply<T = Object> {
    Object(T),
    /// The bank said no.
    Declined(String),
    /// Stripe would not try: an unknown token, an amount out of range, nothing left to refund.
    Invalid(String),
}

impl Object {
    /// The key of the call that made it, if Ciranda did.
    pub fn key(&self) -> Option<&str> {
        self.metadata.as_ref()?.ciranda_key.as_deref()
    }
}

impl Error {
    pub fn reason(&self) -> &str {
        let codes = [&self.decline_code, &self.code, &self.r#type];
        codes.into_iter().flatten().next().map_or("no reason given", String::as_str)
    }
}

impl Api {
    pub fn new(origin: &str, secret_key: &str) -> Result<Self, BadSetting> {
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
        Ok(Self { peer: Peer::new("Stripe")?, origin, authorization })
    }

    pub async fn post(
        &self,
        path: &[&str],
        key: Option<&str>,
        fields: &[(&str, &str)],
    ) -> Result<Reply, Failure> {
        let mut request = self.request(Method::POST, path).await.form(fields);
        if let Some(key) = key {
            request = request.header("Idempotency-Key", key);
        }
        self.send(request).await
    }

    pub async fn get<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<T, Failure> {
        match self.send(self.request(Method::GET, path).await.query(query)).await? {
            Reply::Object(found) => Ok(found),
            Reply::Declined(code) | Reply::Invalid(code) => {
                Err(Failure::Pending(format!("Stripe would not show {}: {code}", path.join("/"))))
            }
        }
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
        judge(status, told_to_retry, &body)
    }
}

fn judge<T: DeserializeOwned>(
    status: StatusCode,
    told_to_retry: bool,
    body: &[u8],
) -> Result<Reply<T>, Failure> {
    #[derive(Deserialize)]
    struct Wrapped {
        error: Error,
    }
    if status.is_success() {
        let unreadable =
            |_| Failure::Pending("Stripe's answer cannot be read; check --stripe-url".into());
        return serde_json::from_slice(body).map(Reply::Object).map_err(unreadable);
    }
    let error = serde_json::from_slice(body).map(|Wrapped { error }| error).unwrap_or_default();
    let is_final = !told_to_retry
        && matches!(error.r#type.as_deref(), Some("card_error" | "invalid_request_error"))
        && error.code.as_deref().is_none_or(|code| !NOT_ABOUT_THE_PAYMENT.contains(&code));
    match status.as_u16() {
        402 if is_final => Ok(Reply::Declined(error.reason().into())),
        400 | 404 if is_final => Ok(Reply::Invalid(error.reason().into())),
        401 | 403 => Err(Failure::Outage(format!("Stripe refuses CIRANDA_STRIPE_KEY ({status})"))),
        // Stripe repeats a 500 for as long as it remembers the key. That is one payment's trouble,
        // and must not hold up the others as an outage would.
        _ => Err(Failure::Pending(format!("Stripe answered {status}: {}", error.reason()))),
    }
}

pub(super) struct Pages<'a> {
    api: &'a Api,
    path: &'a str,
    filter: Option<(&'a str, &'a str)>,
    after: Option<String>,
    has_more: bool,
}

impl Pages<'_> {
    pub async fn next(&mut self) -> Result<Option<Vec<Object>>, Failure> {
        #[derive(Deserialize)]
        struct Page {
            data: Vec<Object>,
            has_more: bool,
        }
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

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn verdict(status: u16, told_to_retry: bool, body: &str) -> String {
        match judge::<Object>(status.try_into().unwrap(), told_to_retry, body.as_bytes()) {
            Ok(Reply::Object(object)) => object.status,
            Ok(Reply::Declined(code)) => format!("declined: {code}"),
            Ok(Reply::Invalid(code)) => format!("invalid: {code}"),
            Err(Failure::Outage(_)) => "outage".into(),
            Err(Failure::Pending(_)) => "unknown".into(),
            Err(other) => panic!("{other:?} would end as a dead letter"),
        }
    }

    fn error(kind: &str, code: Value) -> String {
        json!({"error": {"type": kind, "code": code, "message": "about pm_secret"}}).to_string()
    }

    #[test]
    fn only_an_answer_about_the_payment_is_final() {
        let invalid = |code| error("invalid_request_error", code);
        for (status, body, expected) in [
            (402, error("card_error", json!("expired_card")), "declined: expired_card"),
            (400, invalid(json!("amount_too_small")), "invalid: amount_too_small"),
            (404, invalid(Value::Null), "invalid: invalid_request_error"),
            (400, invalid(json!("testmode_charges_only")), "unknown"),
            (400, error("idempotency_error", Value::Null), "unknown"),
            (409, invalid(json!("idempotency_key_in_use")), "unknown"),
            (500, error("api_error", Value::Null), "unknown"),
            (401, invalid(Value::Null), "outage"),
            (403, invalid(Value::Null), "outage"),
            (402, "<h1>Payment required</h1>".into(), "unknown"),
            (404, "<h1>Not found</h1>".into(), "unknown"),
            (200, "<h1>Welcome</h1>".into(), "unknown"),
        ] {
            assert_eq!(verdict(status, false, &body), expected, "{status} {body}");
        }
    }

    #[test]
    fn a_decline_that_stripe_says_to_retry_is_not_final() {
        assert_eq!(verdict(402, true, &error("card_error", json!("processing_error"))), "unknown");
    }
}
