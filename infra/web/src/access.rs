//! Who may call a route: the holder of a key, or without keys a program on this machine.

use std::future::{Ready, ready};
use std::net::IpAddr;

use actix_web::http::StatusCode;
use actix_web::http::header::{AUTHORIZATION, HOST, HeaderMap, HeaderName, ORIGIN};
use actix_web::{FromRequest, HttpMessage, HttpRequest, dev};

use crate::keys::Key;
use crate::{Describe, Keys, Problem, Scope};

/// The caller's name in a shop that has no keys.
const ANONYMOUS: &str = "api";

static FETCH_SITE: HeaderName = HeaderName::from_static("sec-fetch-site");

/// Who sent a request, and to which route. Handlers of public routes cannot ask for it.
#[derive(Clone)]
pub struct Caller {
    key: Key,
    /// The route's path, as its table has it.
    pub route: &'static str,
}

impl Caller {
    /// Admits the sender if it holds one of the scopes.
    pub(crate) fn admit(
        keys: &Keys,
        headers: &HeaderMap,
        route: &'static str,
        scopes: &[Scope],
    ) -> Result<Self, Problem> {
        let key = if keys.is_empty() { local_caller(headers)? } else { bearer(keys, headers)? };
        let caller = Self { key, route };
        caller.require("this", scopes).map(|()| caller)
    }

    /// For a use of a route that needs more than the route does. `what` names that use.
    pub fn require(&self, what: &str, scopes: &[Scope]) -> Result<(), Problem> {
        if self.holds_any(scopes) {
            return Ok(());
        }
        let detail =
            format!("{what} needs a key with the scope {}", scope_names(scopes).join(" or "));
        Err(Problem::new(StatusCode::FORBIDDEN, "forbidden", detail))
    }

    pub fn of(request: &HttpRequest) -> Result<Self, Problem> {
        let caller = request.extensions().get::<Self>().cloned();
        caller.ok_or_else(|| Problem::broken("internal", "a public route has no caller"))
    }

    /// The name of the caller's key.
    pub fn name(&self) -> &str {
        &self.key.name
    }

    pub fn scopes(&self) -> impl Iterator<Item = Scope> {
        self.key.scopes()
    }

    pub fn holds_any(&self, scopes: &[Scope]) -> bool {
        self.key.holds_any(scopes)
    }
}

impl FromRequest for Caller {
    type Error = Problem;
    type Future = Ready<Result<Self, Problem>>;

    fn from_request(request: &HttpRequest, _: &mut dev::Payload) -> Self::Future {
        ready(Self::of(request))
    }
}

impl Describe for Caller {}

/// The names of these scopes and of `admin`, which is always enough.
pub(crate) fn scope_names(scopes: &[Scope]) -> Vec<&'static str> {
    scopes.iter().chain([&Scope::Admin]).map(<&str>::from).collect()
}

fn bearer(keys: &Keys, headers: &HeaderMap) -> Result<Key, Problem> {
    let refuse = |detail| Problem::new(StatusCode::UNAUTHORIZED, "unauthorized", detail);
    let secret = (headers.get(AUTHORIZATION))
        .and_then(|value| value.as_bytes().split_at_checked("Bearer ".len()))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"Bearer "));
    let (_, secret) = secret.ok_or_else(|| {
        refuse("send an API key as `Authorization: Bearer SECRET`, or set CIRANDA_API_KEY")
    })?;
    keys.find(secret.trim_ascii()).cloned().ok_or_else(|| refuse("this API key is not known"))
}

/// Without keys, admits programs on this machine but refuses other sites open in its browser.
fn local_caller(headers: &HeaderMap) -> Result<Key, Problem> {
    let host = headers.get(HOST).map(|host| host.to_str().unwrap_or_default());
    // Stops DNS rebinding: a site whose name points at this machine would pass as the same origin.
    if !host.is_none_or(is_loopback) {
        let detail = "a shop without API keys answers only as localhost or a loopback address";
        return Err(Problem::new(StatusCode::FORBIDDEN, "host_not_allowed", detail));
    }
    let own_origin = headers.get(ORIGIN).is_none_or(|origin| {
        let authority = origin.to_str().ok().and_then(|origin| origin.split_once("://"));
        authority.zip(host).is_some_and(|((_, origin), host)| origin.eq_ignore_ascii_case(host))
    });
    // A script's or an image's request names no origin. `none` is an address that was typed.
    let own_site =
        headers.get(&FETCH_SITE).is_none_or(|site| site == "same-origin" || site == "none");
    if !(own_origin && own_site) {
        let detail = "a shop without API keys does not answer other sites";
        return Err(Problem::new(StatusCode::FORBIDDEN, "cross_site", detail));
    }
    Ok(Key::new(ANONYMOUS, &[Scope::Admin]))
}

fn is_loopback(host: &str) -> bool {
    let name = match host.strip_prefix('[') {
        Some(bracketed) => bracketed.split_once(']').map_or(host, |(address, _)| address),
        None => host.split_once(':').map_or(host, |(name, _)| name),
    };
    name.eq_ignore_ascii_case("localhost")
        || name.parse::<IpAddr>().is_ok_and(|address| address.to_canonical().is_loopback())
}
