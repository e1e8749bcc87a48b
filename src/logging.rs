use std::fmt;
use std::io::stderr;

use anstream::{AutoStream, ColorChoice};
use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use tracing::{Event, Subscriber};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::field::RecordFields;
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::fmt::format::{DefaultFields, Writer};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

use crate::output::{printable, printable_json};

/// At `info`, actix would log each worker that starts.
const QUIETER: &str = "actix_server=warn";

#[derive(Args)]
#[command(next_help_heading = "Observability")]
pub struct LogSettings {
    /// What to log: a level, or directives such as info,ciranda_runtime=debug
    #[arg(long, env = "CIRANDA_LOG_LEVEL", default_value = "info", value_name = "FILTER")]
    log_level: String,

    /// How log lines are written, on standard error
    #[arg(long, env = "CIRANDA_LOG_FORMAT", default_value = "text")]
    log_format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

impl LogSettings {
    pub fn install(&self) -> Result<()> {
        // Any other bare word would be taken for a module's name, and silence all the rest.
        let is_understood =
            |part: &str| part.contains('=') || part.trim().parse::<LevelFilter>().is_ok();
        ensure!(
            self.log_level.split(',').all(is_understood),
            "--log-level takes off, error, warn, info, debug or trace, and MODULE=LEVEL"
        );
        let filter = EnvFilter::try_new(format!("{QUIETER},{}", self.log_level))
            .context("--log-level is not understood")?;
        // With its disk full, a log line must be lost rather than cause a panic.
        let logs = tracing_subscriber::fmt()
            .with_writer(stderr)
            .log_internal_errors(false)
            .with_env_filter(filter);
        match self.log_format {
            Format::Text => {
                let is_coloured = AutoStream::choice(&stderr()) != ColorChoice::Never;
                logs.with_ansi(is_coloured).fmt_fields(PrintableFields).init()
            }
            Format::Json => logs.json().map_event_format(PrintableJson).init(),
        }
        Ok(())
    }
}

/// A field may quote a client or another server, which must not forge a line or steer the terminal.
struct PrintableFields;

impl<'w> FormatFields<'w> for PrintableFields {
    fn format_fields<R: RecordFields>(&self, mut out: Writer<'w>, fields: R) -> fmt::Result {
        let mut text = String::new();
        DefaultFields::new().format_fields(Writer::new(&mut text), fields)?;
        out.write_str(&printable(&text))
    }
}

/// Escapes control characters in JSON lines too, for the same reason. The values do not change.
struct PrintableJson<F>(F);

impl<S, N, F> FormatEvent<S, N> for PrintableJson<F>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
    F: FormatEvent<S, N>,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut out: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut json = String::new();
        self.0.format_event(context, Writer::new(&mut json), event)?;
        out.write_str(&printable_json(&json))
    }
}
