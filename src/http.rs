//! The HTTP server that every process has, with whichever APIs it runs.

pub mod open_files;

use std::net::{SocketAddr, TcpListener};
use std::num::NonZero;
use std::time::Duration;

use actix_web::dev::ServerHandle;
use actix_web::web::Data;
use actix_web::{App, HttpServer};
use anyhow::{Context, Result, ensure};
use ciranda_actions::ActionsApi;
use ciranda_command_api::CommandApi;
use ciranda_log::Reader;
use ciranda_query_api::QueryApi;
use ciranda_views::Views;
use ciranda_web::{ConnectionLimit, Keys, Route, Router};
use clap::Args;
use prometheus::Registry;

use crate::documents;
use crate::gateway::routes::GatewayApi;
use crate::process::{self, Process};
use crate::settings::address;

/// For each thread, however many files may be open. It bounds the memory that clients can take.
const CONNECTIONS_MAX: usize = 4_096;
/// Of the connections that are not accepted yet. The system drops any more, and their clients try
/// again only a second later.
const BACKLOG: i32 = 4_096;
const STOP_WAIT_SECONDS: u64 = 5;
/// Longer than the minute for which proxies commonly keep an idle connection.
const KEEP_ALIVE: Duration = Duration::from_secs(75);
const HEAD_TIME_MAX: Duration = Duration::from_secs(5);
/// How long the rest of a refused body is read and dropped, so that its sender sees the refusal.
const LINGER: Duration = Duration::from_secs(2);

#[derive(Args)]
pub struct HttpSettings {
    /// The address to serve HTTP on. Any but a loopback address needs API keys
    #[arg(long, env = "CIRANDA_LISTEN", default_value = "127.0.0.1:8080", value_name = "ADDRESS", value_parser = address)]
    listen: SocketAddr,

    /// Who may call the API, with the scopes storefront, warehouse, support, payments, fraud, read
    /// or admin. Prefer the variable or the file, which other users cannot see
    #[arg(
        long,
        env = "CIRANDA_API_KEYS",
        hide_env_values = true,
        value_delimiter = ',',
        value_name = "NAME:SCOPE+SCOPE:SECRET,…"
    )]
    api_keys: Vec<String>,
}

/// A socket that is bound, and the keys that guard it.
pub struct Listener {
    pub address: SocketAddr,
    socket: TcpListener,
    keys: Keys,
    open_files_max: u64,
}

pub struct Apis {
    pub command_api: Option<Data<CommandApi>>,
    pub query_api: Option<Data<QueryApi>>,
    pub gateway_api: Data<GatewayApi>,
    pub actions_api: Data<ActionsApi>,
    pub commands: Vec<Route>,
    pub queries: Vec<Route>,
    pub reader: Reader,
    pub views: Option<Views>,
}

impl HttpSettings {
    pub fn keys(&self) -> Result<Keys> {
        let listen = self.listen;
        let keys = Keys::parse(self.api_keys.iter().map(String::as_str))
            .context("CIRANDA_API_KEYS is not understood")?;
        ensure!(
            listen.ip().to_canonical().is_loopback() || !keys.is_empty(),
            "without API keys a shop listens on loopback only; to listen on {listen}, \
             set CIRANDA_API_KEYS=\"owner:admin:$(openssl rand -hex 24)\""
        );
        Ok(keys)
    }

    /// It also raises the limit of open files, so call it before the stores are opened.
    pub fn bind(&self) -> Result<Listener> {
        let (listen, keys) = (self.listen, self.keys()?);
        let socket = TcpListener::bind(listen).with_context(|| {
            format!("cannot listen on {listen}; choose another address with --listen")
        })?;
        socket2::SockRef::from(&socket).listen(BACKLOG)?;
        // Has the kernel close any connection whose client stops reading. actix would wait for ever.
        #[cfg(target_os = "linux")]
        socket2::SockRef::from(&socket).set_tcp_user_timeout(Some(Duration::from_secs(15)))?;
        let open_files_max = open_files::raise().context("cannot read the limit of open files")?;
        Ok(Listener { address: socket.local_addr()?, socket, keys, open_files_max })
    }
}

pub fn start(listener: Listener, apis: Apis, topic_prefix: &str) -> Result<ServerHandle> {
    let Apis { command_api, query_api, gateway_api, actions_api, commands, queries, reader, views } =
        apis;
    let tables = [
        (query_api.is_some(), queries),
        (command_api.is_some(), commands),
        (true, process::routes()),
    ];
    // A proxy may split the API between processes, so each describes the whole of it.
    let openapi =
        documents::openapi(&listener.keys, tables.iter().flat_map(|(_, routes)| routes))?.into();
    let asyncapi = documents::asyncapi(reader.catalog(), topic_prefix)?.into();
    let served = tables.into_iter().filter(|(runs, _)| *runs).flat_map(|(_, routes)| routes);
    let metrics = Registry::new();
    let router = Data::new(Router::new(served.collect(), listener.keys, &metrics)?);
    let process =
        Data::new(Process { reader, views, queries: query_api, metrics, openapi, asyncapi });

    let app = move || {
        App::new()
            .app_data(process.clone())
            .app_data(gateway_api.clone())
            .app_data(actions_api.clone())
            .configure(|config| {
                if let Some(api) = &process.queries {
                    config.app_data(api.clone());
                }
                if let Some(api) = &command_api {
                    config.app_data(api.clone());
                }
                router.configure(config);
            })
    };
    let threads = std::thread::available_parallelism().map_or(1, NonZero::get);
    let for_each_thread =
        (open_files::for_connections(listener.open_files_max) / threads).clamp(1, CONNECTIONS_MAX);
    // actix stops accepting at its own limit, so ours is lower and leaves room to refuse.
    let limit = ConnectionLimit::new(for_each_thread * threads);
    let (connections, open_files) = (limit.served_max(), listener.open_files_max);
    tracing::info!(connections, open_files, "limits");
    let server = HttpServer::new(app)
        .workers(threads)
        .max_connections(for_each_thread)
        .on_connect(move |_, connection| limit.count(connection))
        .keep_alive(KEEP_ALIVE)
        .client_request_timeout(HEAD_TIME_MAX)
        .client_disconnect_timeout(LINGER)
        .tcp_nodelay(true)
        .shutdown_timeout(STOP_WAIT_SECONDS)
        .disable_signals()
        .listen(listener.socket)?
        .run();
    let handle = server.handle();
    tokio::spawn(server);
    Ok(handle)
}
