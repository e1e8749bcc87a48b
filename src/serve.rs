//! Starts the parts that a process was asked to run, and stops them cleanly.

use std::net::SocketAddr;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use actix_web::web::Data;
use anyhow::{Result, bail, ensure};
use ciranda_actions::ActionsApi;
use ciranda_command_api::CommandApi;
use ciranda_domain::rules::Rules;
use ciranda_domain::services::invoice::InvoiceService;
use ciranda_domain::services::payment::PaymentService;
use ciranda_kernel::Service;
use ciranda_log::Store;
use ciranda_projector::Definition;
use ciranda_query_api::QueryApi;
use ciranda_runtime::{RealWorld, Runtime};
use ciranda_views::Views;
use ciranda_web::Route;
use tokio_util::sync::CancellationToken;

use crate::Program;
use crate::customer_orders::InViews;
use crate::feed::Feed;
use crate::gateway::routes::GatewayApi;
use crate::http::{self, Apis};
use crate::messengers::Messengers;
use crate::output::say;
use crate::own_thread::OwnThread;
use crate::roles;
use crate::settings::Settings;
use crate::start::Stores;

/// How long subscribers may take to stop. With the log unreachable they might never.
const STOP_WAIT: Duration = Duration::from_secs(15);

pub async fn run(settings: Settings, program: Program) -> Result<ExitCode> {
    settings.logging.install()?;
    let stop_signal = stop_signal()?;
    let traces = settings.traces.start()?;
    let shop = Shop::start(&settings, program).await?;
    say!("listening on http://{}", shop.address)?;
    stop_signal.await;
    shop.stop().await?;
    traces.flush();
    Ok(ExitCode::SUCCESS)
}

/// One running process of the shop.
pub struct Shop {
    pub address: SocketAddr,
    http: actix_web::dev::ServerHandle,
    closing: CancellationToken,
    runtime: Runtime,
    store: Arc<dyn Store>,
    views: Option<Views>,
    _projector_thread: Option<OwnThread>,
}

impl Shop {
    pub async fn start(settings: &Settings, program: Program) -> Result<Self> {
        let roles = program.roles();
        let Program { model, services: added, commands, queries } = program;
        let (projects, answers) =
            (settings.runs(roles::PROJECTOR), settings.runs(roles::QUERY_API));
        ensure!(
            projects == answers || !settings.views.admits_one_process(),
            "sled admits one process, so `projector` and `query-api` must run together; \
             to split them, use --views sqlite"
        );
        let feed = Feed::choose(settings)?;
        let gateway = settings.gateway.open(settings.runs(PaymentService::NAME))?;
        let takes_commands = settings.runs(roles::COMMAND_API);
        let webhook_secret = if takes_commands { settings.gateway.webhook_secret()? } else { None };
        let rules = Rules { gateway: settings.gateway.kind(), ..settings.shop.rules()? };
        if settings.names(InvoiceService::NAME) && rules.seller.name.is_none() {
            tracing::warn!(
                "this process issues the invoices, and has no --seller-name to put on them"
            );
        }
        let mut services = ciranda_reactors::services(&rules, gateway.clone());
        services.extend(&added);
        let subscribers: Vec<_> = services.subscribers().map(String::from).collect();
        let is_its_own =
            |name: &&String| subscribers.contains(name) || roles.contains(&name.as_str());
        if let Some(name) = settings.retire.iter().find(is_its_own) {
            bail!("`{name}` is part of this program, so it cannot be retired");
        }
        let messengers = Messengers::check(settings, &model.catalog)?;
        let listener = settings.http.bind()?;

        let Stores { log: store, reader, writer, views } =
            Stores::open(settings, model.catalog, projects || answers).await?;
        if let Some(views) = views.as_ref().filter(|_| projects)
            && views.refresh().await?.is_foreign_to(reader.log_id())
        {
            tracing::info!("the log has been restored; rebuilding the views");
            views.clear().await?;
        }
        let runtime =
            Runtime::new(reader.clone(), writer, Arc::new(RealWorld), settings.retry_attempts);
        runtime.watch_log();
        // With a damaged log the process starts all the same, to say why it is not ready.
        if settings.keeps_stock() && reader.fault().is_none() {
            crate::locations::adopt(&runtime, &rules.locations).await?;
        }
        for name in &settings.retire {
            runtime.retire(name).await?;
            runtime.retire(&format!("{name}-deadlines")).await?;
        }

        let (handlers, of_services) = services.start(&runtime, |role| settings.runs(role));
        // Messengers come first: they start at the head, and must not miss what the saga does next.
        let mut subscriptions = messengers.start(&runtime, &handlers).await?;
        subscriptions.extend(of_services);
        feed.start(&runtime, subscriptions, settings.runs(roles::RELAY)).await?;
        let mut projector_thread = None;
        if let Some(views) = views.clone().filter(|_| projects) {
            let (projections, time_zone) = (model.projections, rules.time_zone.clone());
            let _on_its_thread = projector_thread.insert(OwnThread::start("projector")?).enter();
            ciranda_projector::start(&runtime, views, Definition { projections, time_zone });
        }

        let closing = CancellationToken::new();
        let payments = handlers.of::<PaymentService>().clone();
        let gateway_api = Data::new(GatewayApi { gateway, payments, webhook_secret });
        let actions_api = ActionsApi::new(reader.clone(), &rules);
        let command_api = takes_commands.then(|| {
            let location = (settings.views.clone(), settings.log.clone());
            let orders = InViews { reader: reader.clone(), open: views.clone(), location };
            CommandApi::new(&runtime, handlers, rules.clone(), Box::new(orders))
        });
        let query_api = views.clone().filter(|_| answers).map(|views| {
            let settings = ciranda_query_api::Settings {
                subscribers,
                projector: ciranda_projector::NAME,
                seller: rules.seller,
                time_zone: rules.time_zone,
                locations: rules.locations,
                permissions: queries
                    .iter()
                    .chain(&commands)
                    .chain(&crate::process::routes())
                    .filter_map(Route::permission)
                    .collect(),
                stopping: closing.clone(),
            };
            QueryApi::new(reader.clone(), views, settings)
        });
        let address = listener.address;
        let apis = Apis {
            command_api,
            query_api,
            gateway_api,
            actions_api,
            commands,
            queries,
            reader,
            views: views.clone(),
        };
        let http = http::start(listener, apis, settings.kafka.prefix())?;
        tracing::info!(%address, roles = settings.describe_roles(), "started");
        Ok(Self {
            address,
            http,
            closing,
            runtime,
            store,
            views,
            _projector_thread: projector_thread,
        })
    }

    /// Answers the requests in hand, lets subscribers save their progress, and closes the stores.
    pub async fn stop(self) -> Result<()> {
        tracing::info!("stopping");
        self.closing.cancel();
        self.http.stop(true).await;
        if tokio::time::timeout(STOP_WAIT, self.runtime.stop()).await.is_err() {
            tracing::warn!(
                "some progress was not saved; that work will be checked again at the next start"
            );
        }
        if let Some(views) = self.views
            && let Err(error) = views.close().await
        {
            tracing::warn!(%error, "the views were not tidied up");
        }
        // A log that is at fault is evidence, and is left as it is.
        if self.runtime.reader().fault().is_none() {
            self.store.close().await?;
        }
        Ok(())
    }
}

/// Listens from now on for Ctrl-C and SIGTERM.
#[cfg(unix)]
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
