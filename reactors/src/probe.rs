//! Checking that a server can be used, for someone who is waiting for the answer.

use std::time::Duration;

use ciranda_runtime::Failure;
use tokio::time::timeout;

const PROBE_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) async fn bounded(
    server: &str,
    probe: impl Future<Output = Result<(), Failure>>,
) -> Result<(), String> {
    let late = |_| format!("{server} did not answer within {} s", PROBE_TIMEOUT.as_secs());
    timeout(PROBE_TIMEOUT, probe).await.map_err(late)?.map_err(|failure| failure.to_string())
}
