//! Whether an order would be accepted now.

use std::time::Duration;

use ciranda_domain::services::order::OrderService;
use ciranda_log::Put;
use ciranda_runtime::health::PROBE;
use ciranda_web::Problem;
use tokio::time::Instant;

use crate::CommandApi;

/// Anyone may ask whether the shop is ready, so they must not be able to make it write at will.
const PROBE_STANDS_FOR: Duration = Duration::from_millis(100);

impl CommandApi {
    /// It writes to the log, since one that can be read may still be full, locked or read-only.
    pub async fn require_ready(&self) -> Result<(), Problem> {
        if self.handlers.of::<OrderService>().is_full() || !self.admission.would_admit().await {
            return Err(Problem::unavailable("overloaded", "new orders are being turned away"));
        }
        let mut written_at = self.probed_at.lock().await;
        if written_at.is_none_or(|at| at.elapsed() > PROBE_STANDS_FOR) {
            let probe = Put::json(PROBE, &self.runtime.world().new_id());
            let written = self.runtime.put(vec![probe], None).await;
            written.map_err(|error| Problem::unavailable("log_unavailable", error))?;
            *written_at = Some(Instant::now());
        }
        Ok(())
    }
}
