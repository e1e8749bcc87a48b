//! The settings of `ciranda serve`.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use ciranda_domain::calendar::TimeZone;
use ciranda_domain::location::Locations;
use ciranda_domain::rules::{Rules, Seller};
use ciranda_domain::services::inventory::InventoryService;
use ciranda_input::is_label;
use ciranda_kernel::Service;
use clap::Args;

use crate::feed::KafkaSettings;
use crate::fraud::FraudSettings;
use crate::gateway::GatewaySettings;
use crate::http::HttpSettings;
use crate::logging::LogSettings;
use crate::messengers::MessengerSettings;
use crate::stores::{LogLocation, ViewsLocation};
use crate::traces::TraceSettings;

/// Keeps every deadline far inside the range of a timestamp.
const DURATION_MAX: Duration = Duration::from_secs(100 * 365 * 86_400);

#[derive(Args)]
pub struct Settings {
    #[command(flatten)]
    pub http: HttpSettings,

    /// The parts that this process runs [default: all that are set up]
    #[arg(long, env = "CIRANDA_ROLES", value_delimiter = ',', value_name = "ROLE,…")]
    roles: Vec<String>,

    /// Stop waiting for these added services, which the program no longer has
    #[arg(long, env = "CIRANDA_RETIRE", value_delimiter = ',', value_name = "NAME,…")]
    pub retire: Vec<String>,

    /// How often a failure that may pass is tried before it becomes a dead letter [default: as
    /// often as fits in three days]
    #[arg(long, env = "CIRANDA_RETRY_ATTEMPTS", value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub retry_attempts: Option<u32>,

    #[command(flatten)]
    pub log: LogLocation,

    #[command(flatten)]
    pub views: ViewsLocation,

    #[command(flatten)]
    pub kafka: KafkaSettings,

    #[command(flatten)]
    pub logging: LogSettings,

    #[command(flatten)]
    pub traces: TraceSettings,

    #[command(flatten)]
    pub gateway: GatewaySettings,

    #[command(flatten)]
    pub messengers: MessengerSettings,

    #[command(flatten)]
    pub shop: ShopSettings,
}

#[derive(Args)]
#[command(next_help_heading = "The shop's rules")]
pub struct ShopSettings {
    /// The places that keep stock, in order of preference
    #[arg(
        long,
        env = "CIRANDA_LOCATIONS",
        default_value = "main",
        value_delimiter = ',',
        value_name = "NAME,…"
    )]
    locations: Vec<String>,

    /// How long external money is awaited once an order is cleared
    #[arg(long, env = "CIRANDA_PAYMENT_DEADLINE", default_value = "30m", value_name = "TIME", value_parser = duration)]
    payment_deadline: Duration,

    /// How long a held order waits for a review before it is rejected
    #[arg(long, env = "CIRANDA_REVIEW_DEADLINE", default_value = "72h", value_name = "TIME", value_parser = duration)]
    review_deadline: Duration,

    #[command(flatten)]
    fraud: FraudSettings,

    /// The series that invoices are numbered in
    #[arg(long, env = "CIRANDA_INVOICE_SERIES", default_value = "INV", value_name = "NAME")]
    invoice_series: String,

    /// The series that credit notes are numbered in
    #[arg(long, env = "CIRANDA_CREDIT_NOTE_SERIES", default_value = "CN", value_name = "NAME")]
    credit_note_series: String,

    /// The seller's name, for invoices
    #[arg(long, env = "CIRANDA_SELLER_NAME", value_name = "TEXT")]
    seller_name: Option<String>,

    /// The seller's address, for invoices
    #[arg(long, env = "CIRANDA_SELLER_ADDRESS", value_name = "TEXT")]
    seller_address: Option<String>,

    /// The seller's tax id, for invoices
    #[arg(long, env = "CIRANDA_SELLER_TAX_ID", value_name = "TEXT")]
    seller_tax_id: Option<String>,

    /// The zone of the shop's day, for reports, date filters and documents: Europe/Berlin
    #[arg(long, env = "CIRANDA_TIME_ZONE", default_value = "UTC", value_name = "ZONE")]
    pub time_zone: TimeZone,
}

impl Settings {
    pub fn runs(&self, role: &str) -> bool {
        self.roles.is_empty() || self.names(role)
    }

    /// Whether the role was asked for by name, and not merely by default.
    pub fn names(&self, role: &str) -> bool {
        self.roles.iter().any(|named| named == role)
    }

    /// Whether this process decides about stock, and so needs `--locations`.
    pub fn keeps_stock(&self) -> bool {
        self.runs(crate::roles::COMMAND_API) || self.runs(InventoryService::NAME)
    }

    pub fn describe_roles(&self) -> String {
        if self.roles.is_empty() { "all".into() } else { self.roles.join(",") }
    }
}

impl ShopSettings {
    pub fn rules(&self) -> Result<Rules> {
        let (invoice_series, credit_note_series) =
            (self.invoice_series.clone(), self.credit_note_series.clone());
        ensure!(
            is_label(&invoice_series)
                && is_label(&credit_note_series)
                && invoice_series != credit_note_series,
            "--invoice-series and --credit-note-series must be two different names"
        );
        let names: Vec<_> = self.locations.iter().map(|name| name.trim()).collect();
        Ok(Rules {
            locations: Locations::new(&names).map_err(|error| anyhow!("--locations: {error}"))?,
            review_deadline: self.review_deadline,
            payment_deadline: self.payment_deadline,
            gateway: None,
            invoice_series,
            credit_note_series,
            time_zone: self.time_zone.clone(),
            seller: Arc::new(Seller {
                name: given(&self.seller_name).map(Into::into),
                address: given(&self.seller_address).map(Into::into),
                tax_id: given(&self.seller_tax_id).map(Into::into),
            }),
            ..self.fraud.rules()
        })
    }
}

/// A setting that is blank counts as absent.
pub fn given(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

pub fn address(text: &str) -> Result<SocketAddr, String> {
    let first = std::net::ToSocketAddrs::to_socket_addrs(text).ok().and_then(|mut all| all.next());
    first.ok_or_else(|| "write a host and a port, such as 127.0.0.1:8080".into())
}

pub fn duration(text: &str) -> Result<Duration, String> {
    let duration =
        humantime::parse_duration(text).ok().filter(|duration| *duration <= DURATION_MAX);
    duration.ok_or_else(|| "write a length of time up to 100 years, such as 90s, 30m or 72h".into())
}
