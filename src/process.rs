//! What every process answers about itself, whatever its roles.

use actix_web::HttpResponse;
use actix_web::http::header::ContentType;
use actix_web::web::{Bytes, Data};
use ciranda_kernel::Position;
use ciranda_log::Reader;
use ciranda_query_api::QueryApi;
use ciranda_views::{LIVE, Views};
use ciranda_web::{Problem, Reply, Route, Scope};
use prometheus::{Registry, TextEncoder};
use serde_json::{Map, Value, json};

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
            .named("getReadiness", "Whether the process can reach its stores")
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

/// Whether the stores that this process needs can be reached, and its queries be answered.
async fn ready(process: Data<Process>) -> Reply {
    process.reader.head().await?;
    if let Some(views) = &process.views {
        views.refresh().await.map_err(|error| Problem::unavailable("views_unavailable", error))?;
        // Until a projector first runs there is nothing to wait for.
        let is_building =
            views.position() > Position::START && !views.includes(LIVE, Position::START);
        if process.queries.is_some() && is_building {
            return Err(Problem::unavailable("view_behind", "the views are being built"));
        }
    }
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
