//! Sending traces to an OpenTelemetry collector.

use anyhow::{Context, Result};
use clap::Args;
use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;

use crate::settings::given;

#[derive(Args)]
#[command(next_help_heading = "Observability")]
pub struct TraceSettings {
    /// Send traces to this OTLP/HTTP collector, such as http://127.0.0.1:4318
    #[arg(long, env = "CIRANDA_OTLP_URL", hide_env_values = true, value_name = "URL")]
    otlp_url: Option<String>,

    /// What this process is called in traces
    #[arg(long, env = "CIRANDA_OTLP_NAME", default_value = "ciranda", value_name = "NAME")]
    otlp_name: String,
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
            .with_resource(Resource::builder().with_service_name(self.otlp_name.clone()).build())
            .with_batch_exporter(exporter)
            .build();
        ciranda_runtime::trace::install(provider.tracer("ciranda"));
        Ok(Traces(Some(provider)))
    }
}

impl Traces {
    pub fn flush(self) {
        if let Some(Err(error)) = self.0.map(|provider| provider.shutdown()) {
            tracing::warn!(%error, "the last spans were not sent");
        }
    }
}
