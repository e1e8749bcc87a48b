//! Registers the tables of routes with actix, each route behind its access checks.

use std::cell::OnceCell;
use std::sync::Arc;
use std::time::Duration;

use actix_web::http::header::{ALLOW, HeaderValue};
use actix_web::http::{Method, StatusCode};
use actix_web::web::{self, ServiceConfig};
use actix_web::{HttpMessage, HttpRequest, HttpResponse, ResponseError, guard};
use indexmap::IndexMap;
use prometheus::{Histogram, HistogramVec, IntCounterVec, Registry, histogram_opts, opts};

use crate::event_stream::reconnect_later;
use crate::{Caller, EVENT_STREAM, Keys, Problem, Route, Scope, accepts, body, connections};

/// In seconds, up to the longest wait that a query can ask for.
const LATENCIES: [f64; 12] =
    [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 60.0];

/// Labels every request that no route takes, so that clients cannot make up labels.
const UNMATCHED: &str = "unmatched";

/// The routes that one process serves.
pub struct Router {
    by_path: IndexMap<&'static str, Vec<Route>>,
    shared: Arc<Shared>,
}

struct Shared {
    keys: Keys,
    requests: IntCounterVec,
    latencies: HistogramVec,
}

impl Router {
    /// Of two routes that match a request, the earlier wins. Paths without a parameter go first.
    pub fn new(routes: Vec<Route>, keys: Keys, metrics: &Registry) -> prometheus::Result<Self> {
        let requests = IntCounterVec::new(
            opts!("ciranda_http_requests_total", "Requests answered."),
            &["method", "route", "status"],
        )?;
        let latencies = HistogramVec::new(
            histogram_opts!(
                "ciranda_http_request_duration_seconds",
                "Time from a request's head to its answer's.",
                LATENCIES.into()
            ),
            &["method", "route"],
        )?;
        metrics.register(Box::new(requests.clone()))?;
        metrics.register(Box::new(latencies.clone()))?;

        let mut by_path = IndexMap::<_, Vec<_>>::new();
        for route in routes {
            by_path.entry(route.path).or_default().push(route);
        }
        // actix tries each in turn, and a plain path is ruled out far sooner than a pattern.
        by_path.sort_by_cached_key(|path, _| path.contains('{'));
        Ok(Self { by_path, shared: Arc::new(Shared { keys, requests, latencies }) })
    }

    /// For each of the server's threads.
    pub fn configure(&self, config: &mut ServiceConfig) {
        for (path, routes) in &self.by_path {
            let (mut resource, mut allowed) = (web::resource(*path), Vec::new());
            for route in routes {
                let mut methods = guard::Any(guard::Method(route.method.clone()));
                allowed.push(route.method.as_str());
                // Some health probes send `HEAD`.
                if route.method == Method::GET && route.scopes.is_none() {
                    methods = methods.or(guard::Head());
                    allowed.push("HEAD");
                }
                resource = resource.route((route.mount)(self.guard(route)).guard(methods));
            }
            config.service(resource.default_service(self.refusal(Some(allowed.join(", ")))));
        }
        config.default_service(self.refusal(None));
    }

    fn guard(&self, route: &Route) -> RouteGuard {
        let (shared, method, latency) =
            (self.shared.clone(), route.method.clone(), OnceCell::new());
        let streams_events = route.operation.media_types.contains(&EVENT_STREAM);
        RouteGuard {
            shared,
            method,
            path: route.path,
            scopes: route.scopes,
            streams_events,
            latency,
        }
    }

    /// Answers 405 where the path has other methods, and 404 where it has none.
    fn refusal(&self, allowed: Option<String>) -> actix_web::Route {
        let shared = self.shared.clone();
        web::to(move |request: HttpRequest, payload: web::Payload| {
            let mut response = refuse(&request, allowed.as_deref());
            connections::close_if_excess(&request, &mut response);
            shared.requests.with_label_values(&["", UNMATCHED, response.status().as_str()]).inc();
            std::future::ready(body::abandon(payload.into_inner(), response))
        })
    }
}

fn refuse(request: &HttpRequest, allowed: Option<&str>) -> HttpResponse {
    let detail = format!("this process does not serve {} {}", request.method(), request.path());
    let Some(allowed) = allowed.and_then(|methods| HeaderValue::from_str(methods).ok()) else {
        return Problem::not_found("route_not_found", detail).error_response();
    };
    let mut response =
        Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", detail).error_response();
    response.headers_mut().insert(ALLOW, allowed);
    response
}

/// Checks and counts one route's requests, on one thread.
pub(crate) struct RouteGuard {
    shared: Arc<Shared>,
    method: Method,
    path: &'static str,
    scopes: Option<&'static [Scope]>,
    streams_events: bool,
    /// Made at the first request, so that unused routes add nothing to a scrape.
    latency: OnceCell<Histogram>,
}

impl RouteGuard {
    pub fn admit(&self, request: &HttpRequest) -> Result<(), Problem> {
        connections::admit(request)?;
        if let Some(scopes) = self.scopes {
            let caller = Caller::admit(&self.shared.keys, request.headers(), self.path, scopes)?;
            request.extensions_mut().insert(caller);
        }
        Ok(())
    }

    /// The answer that tells this request's sender of a problem.
    pub fn refuse(&self, request: &HttpRequest, problem: &Problem) -> HttpResponse {
        let follows = self.streams_events && accepts(request, EVENT_STREAM);
        if follows && Problem::may_pass(problem.status_code()) {
            return reconnect_later(problem);
        }
        problem.error_response()
    }

    pub fn count(&self, status: StatusCode, took: Duration) {
        let (method, route, seconds) = (self.method.as_str(), self.path, took.as_secs_f64());
        let Shared { requests, latencies, .. } = &*self.shared;
        requests.with_label_values(&[method, route, status.as_str()]).inc();
        self.latency.get_or_init(|| latencies.with_label_values(&[method, route])).observe(seconds);
        tracing::debug!(method, route, status = status.as_u16(), seconds, "answered");
    }
}
