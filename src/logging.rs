use std::io::stderr;

use anstream::{AutoStream, ColorChoice};
use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::LevelFilter;

/// It would report each worker that starts.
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
                logs.with_ansi(AutoStream::choice(&stderr()) != ColorChoice::Never).init()
            }
            Format::Json => logs.json().init(),
        }
        Ok(())
    }
}
