//! Sending traces to an OpenTelemetry collector.

use anyhow::{Context, Result};
use clap::Args;
use opentelemetry::Key;
use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::resource::{EnvResourceDetector, ResourceDetector};
use opentelemetry_sdk::trace::SdkTracerProvider;

use crate::settings::given;

#[derive(Args)]
#[command(next_help_heading = "Observability")]
pub struct TraceSettings {
    /// Send traces to this OTLP/HTTP collector, such as http://127.0.0.1:4318
    #[arg(long, env = "CIRANDA_OTLP_URL", hide_env_values = true, value_name = "URL")]
    otlp_url: Option<String>,

    /// What this process is called in traces [default: OTEL_SERVICE_NAME, or else ciranda]
    #[arg(long, env = "CIRANDA_OTLP_NAME", value_name = "NAME")]
    otlp_name: Option<String>,
}

/// Sends spans in batches, from a bounded queue that drops what a slow collector cannot take.
pub struct Traces(Option<SdkTracerProvider>);

impl TraceSettings {
    pub fn start(&self) -> Result<Traces> {
        const PATH: &str = "/v1/traces";
        let Some(url) = given(&self.otlp_url) else { return Ok(Traces(None)) };
        let url = crate::client::web_url(url).map_err(anyhow::Error::msg).context("--otlp-url")?;
        let exporter = SpanExporter::builder()
            .with_http()
            .with_protocol(Protocol::HttpJson)
            .with_endpoint(
                [url.as_str().trim_end_matches('/').trim_end_matches(PATH), PATH].concat(),
            )
            .build()?;
        let provider = SdkTracerProvider::builder()
            .with_resource(Resource::builder().with_service_name(self.service_name()).build())
            .with_batch_exporter(exporter)
            .build();
        ciranda_runtime::trace::install(provider.tracer("ciranda"));
        Ok(Traces(Some(provider)))
    }

    /// Our own setting comes first, and then OpenTelemetry's two, in the order that it gives them.
    fn service_name(&self) -> String {
        let attribute = EnvResourceDetector::new().detect().get(&Key::new("service.name"));
        let names = [
            self.otlp_name.clone(),
            std::env::var("OTEL_SERVICE_NAME").ok(),
            attribute.map(|name| name.to_string()),
        ];
        names.into_iter().flatten().find(|name| !name.is_empty()).unwrap_or("ciranda".into())
    }
}

impl Traces {
    pub fn flush(self) {
        if let Some(Err(error)) = self.0.map(|provider| provider.shutdown()) {
            tracing::warn!(%error, "the last spans were not sent");
        }
    }
}
