//! What is wrong with a shop, as `status`, `/readyz` and `doctor` tell its operator.

use std::fmt::{self, Display};

use chrono::SecondsFormat;
use ciranda_kernel::{Position, Timestamp};
use ciranda_log::{CLOCK_SKEW_MAX, Reader, StoreError};
use schemars::JsonSchema;
use serde::Serialize;
use strum::IntoStaticStr;

/// The key of a record that is written only to see whether the log takes writes.
pub const PROBE: &str = "probe";

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Finding {
    /// Stable, and meant for programs.
    pub code: &'static str,
    pub severity: Severity,
    pub cause: String,
    pub cure: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Severity {
    /// Something does not work, or is not safe.
    Fault,
    Warning,
}

impl Finding {
    pub fn fault(code: &'static str, cause: impl Display, cure: impl Display) -> Self {
        Self { code, severity: Severity::Fault, cause: cause.to_string(), cure: cure.to_string() }
    }

    pub fn warning(code: &'static str, cause: impl Display, cure: impl Display) -> Self {
        Self { severity: Severity::Warning, ..Self::fault(code, cause, cure) }
    }
}

impl Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}. {}", self.cause, self.cure)
    }
}

impl std::error::Error for Finding {}

impl From<StoreError> for Finding {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Lost(loss) => Self::fault(
                "log_lost",
                loss,
                "Stop every process of the shop. Then put the newer log back, or run \
                 `ciranda accept-loss` with the same settings to go on without those events.",
            ),
            StoreError::Damaged(cause) => Self::fault(
                "log_damaged",
                format_args!("the log is damaged: {cause}"),
                "Stop every process of the shop, and keep the log as it is. Then put a sound copy \
                 in its place, or `ciranda restore` an export into an empty one: the latest, or one \
                 made now with `ciranda export --salvage --fill-from` the latest.",
            ),
            other => Self::fault(
                "log_unavailable",
                other,
                "Check the log's server or disk, and --log and --data.",
            ),
        }
    }
}

/// Compares this machine's clock with the dates in the log.
pub async fn clock(reader: &Reader, now: Timestamp) -> Result<Option<Finding>, StoreError> {
    let Some(latest) = reader.ahead_until(now).await? else { return Ok(None) };
    let head = reader.head().await?;
    let newest = reader.event_after(Position(head.0.saturating_sub(1))).await?;
    let [latest, clock] = [latest, now].map(|time| time.to_rfc3339_opts(SecondsFormat::Secs, true));
    let cause =
        format!("the log is ahead of the clock: it has events dated {latest}, and it is {clock}");
    Ok(Some(if newest.is_some_and(|newest| newest.recorded_at - now > CLOCK_SKEW_MAX) {
        let cure = "Put right the clock of every machine that runs the shop. If they are right, one \
                    was ahead before, and the next event has the true date again.";
        Finding::fault("log_ahead", cause, cure)
    } else {
        let cure = "New events are dated by this clock, so put it right if it is behind. If it is \
                    right, one was ahead before: check the invoices that were issued then.";
        Finding::warning("log_ahead", cause, cure)
    }))
}
