//! The HTTP server that every process has, with whichever APIs it runs.

use std::net::TcpListener;
use std::time::Duration;

use actix_web::dev::ServerHandle;
use actix_web::web::{self, Data};
use actix_web::{App, HttpResponse, HttpServer};
use ciranda_command_api::CommandApi;
use ciranda_kernel::Position;
use ciranda_log::Reader;
use ciranda_query_api::QueryApi;
use ciranda_views::{LIVE, Views};
use ciranda_web::{Problem, Reply};
use serde_json::json;

/// For each thread. Further clients wait in the system's queue.
const CONNECTIONS_MAX: usize = 4_096;
const STOP_WAIT_SECONDS: u64 = 5;
/// Longer than the minute for which proxies commonly keep an idle connection.
const KEEP_ALIVE: Duration = Duration::from_secs(75);

pub struct Apis {
    pub commands: Option<Data<CommandApi>>,
    pub queries: Option<Data<QueryApi>>,
    pub reader: Reader,
    pub views: Option<Views>,
}

pub fn start(listener: TcpListener, apis: Apis) -> std::io::Result<ServerHandle> {
    let apis = Data::new(apis);
    let app = move || {
        App::new()
            .configure(|config| {
                if let Some(api) = &apis.queries {
                    ciranda_query_api::routes(config, api.clone());
                }
                if let Some(api) = &apis.commands {
                    ciranda_command_api::routes(config, api.clone());
                }
            })
            .app_data(apis.clone())
            .route(
                "/healthz",
                web::get().to(async || HttpResponse::Ok().json(json!({"status": "alive"}))),
            )
            .route("/readyz", web::get().to(ready))
            .default_service(web::to(ciranda_web::no_route))
    };
    let server = HttpServer::new(app)
        .workers(crate::half_the_cores())
        .max_connections(CONNECTIONS_MAX)
        .keep_alive(KEEP_ALIVE)
        .tcp_nodelay(true)
        .shutdown_timeout(STOP_WAIT_SECONDS)
        .disable_signals()
        .listen(listener)?
        .run();
    let handle = server.handle();
    tokio::spawn(server);
    Ok(handle)
}

/// Whether the stores that this process needs can be reached, and its queries be answered.
async fn ready(apis: Data<Apis>) -> Reply {
    apis.reader.head().await?;
    if let Some(views) = &apis.views {
        views.refresh().await.map_err(|error| Problem::unavailable("views_unavailable", error))?;
        // Until a projector first runs there is nothing to wait for.
        let is_building =
            views.position() > Position::START && !views.includes(LIVE, Position::START);
        if apis.queries.is_some() && is_building {
            return Err(Problem::unavailable("view_behind", "the views are being built"));
        }
    }
    Ok(HttpResponse::Ok().json(json!({"status": "ready"})))
}
