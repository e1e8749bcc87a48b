//! What every process answers about itself, whatever its roles.

use std::time::Duration;

use actix_web::http::header::ContentType;
use actix_web::web::{Bytes, Data};
use actix_web::{HttpRequest, HttpResponse};
use ciranda_command_api::CommandApi;
use ciranda_kernel::Position;
use ciranda_log::Reader;
use ciranda_query_api::{QueryApi, views_finding};
use ciranda_runtime::health::Finding;
use ciranda_views::{LIVE, Needs, Views};
use ciranda_web::{Problem, Reply, Route, Scope};
use prometheus::{Registry, TextEncoder};
use serde_json::{Map, Value, json};
use tokio::time::timeout;

const READY_WAIT_MAX: Duration = Duration::from_secs(4);

pub struct Process {
    pub reader: Reader,
    pub views: Option<Views>,
    pub queries: Option<Data<QueryApi>>,
    pub metrics: Registry,
    pub openapi: Bytes,
    pub asyncapi: Bytes,
}

type Object = Map<String, Value>;

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/healthz", async || Ok(HttpResponse::Ok().json(json!({"status": "alive"}))))
            .public()
            .named("getHealth", "Whether the process is alive")
            .answers::<Object>(),
        Route::get("/readyz", ready)
            .public()
            .named("getReadiness", "Whether the process would accept an order and answer a query")
            .answers::<Object>()
            .may_refuse(503),
        Route::get("/metrics", metrics)
            .allow(&[Scope::Read])
            .named("getMetrics", "Metrics, for Prometheus")
            .answers_text("text/plain"),
        Route::get("/openapi.json", openapi)
            .public()
            .named("getOpenApi", "This document")
            .answers::<Object>(),
        Route::get("/asyncapi.json", asyncapi)
            .public()
            .named("getAsyncApi", "The events, as Kafka records and webhooks")
            .answers::<Object>(),
    ]
}

/// Whether this process would accept an order, and answer a query, as far as it has those roles.
async fn ready(process: Data<Process>, request: HttpRequest) -> Reply {
    let not_ready = |finding: Finding| Problem::unavailable(finding.code, finding);
    let check = async {
        process.reader.check().await.map_err(|error| not_ready(error.into()))?;
        if let Some(commands) = request.app_data::<Data<CommandApi>>() {
            commands.require_ready().await?;
        }
        let Some(views) = &process.views else { return Ok(()) };
        views.check().await.map_err(|error| not_ready(views_finding(error)))?;
        // Until a projector first runs there is nothing to wait for.
        let is_building =
            views.position() > Position::START && !views.meets(LIVE, Needs::default());
        if process.queries.is_some() && is_building {
            return Err(Problem::unavailable("view_behind", "the views are being built"));
        }
        Ok(())
    };
    let late = |_| Problem::unavailable("log_unavailable", "a store does not answer, or is locked");
    timeout(READY_WAIT_MAX, check).await.map_err(late)??;
    Ok(HttpResponse::Ok().json(json!({"status": "ready"})))
}

async fn metrics(process: Data<Process>) -> Reply {
    let broken = |error| Problem::broken("internal", error);
    let mut families = process.metrics.gather();
    if let Some(queries) = &process.queries {
        families.extend(queries.metrics().await?);
    }
    let text = TextEncoder.encode_to_string(&families).map_err(broken)?;
    Ok(HttpResponse::Ok().content_type(prometheus::TEXT_FORMAT).body(text))
}

async fn openapi(process: Data<Process>) -> Reply {
    Ok(HttpResponse::Ok().content_type(ContentType::json()).body(process.openapi.clone()))
}

async fn asyncapi(process: Data<Process>) -> Reply {
    Ok(HttpResponse::Ok().content_type(ContentType::json()).body(process.asyncapi.clone()))
}
