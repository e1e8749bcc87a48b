//! One leader for each subscriber. A lease is a record; taking it raises the record's version,
//! and every commit of the old leader names the old version and is refused. So safety needs no
//! clock, and the time-out only decides how soon a standby steps in.

use std::time::Duration;

use ciranda_log::{AppendError, Fence, Put};
use tokio::sync::watch;
use tokio::time::Instant;
use uuid::Uuid;

use crate::progress::{self, Progress};
use crate::{Backoff, Interrupted, Runtime};

/// A leader saves its progress at least this often.
pub const HEARTBEAT: Duration = Duration::from_secs(2);
/// A standby takes over after this long without a heartbeat.
pub const SILENCE_MAX: Duration = Duration::from_secs(8);
/// Progress is saved once it has paused for this long, or after a few times as long regardless.
const SAVE_DELAY: Duration = Duration::from_millis(40);
const SAVE_DELAYS_MAX: usize = 5;
const STANDBY_POLL: Duration = Duration::from_millis(500);

/// Starts the keys of leases. They mean nothing outside the store that holds them.
pub const LEASES: &str = "lease/";

/// Waits until it is time to save progress, because it was made or because a heartbeat is due.
pub async fn next_to_save<T: Clone>(progress: &mut watch::Receiver<T>) -> T {
    let _ = tokio::time::timeout(HEARTBEAT, progress.changed()).await;
    for _ in 0..SAVE_DELAYS_MAX {
        progress.mark_unchanged();
        tokio::time::sleep(SAVE_DELAY).await;
        if !progress.has_changed().unwrap_or(false) {
            break;
        }
    }
    progress.borrow_and_update().clone()
}

#[derive(Clone)]
pub struct Lease {
    runtime: Runtime,
    name: String,
    fence: Fence,
}

impl Runtime {
    /// Runs `lead` whenever this process holds the lease `name`, and stands by otherwise.
    /// `lead` must [save](Lease::save) every [`HEARTBEAT`], and return `Ok` only on stopping.
    pub fn lead<F, L>(&self, name: &str, lead: F)
    where
        F: Fn(Lease) -> L + Send + 'static,
        L: Future<Output = Result<(), Interrupted>> + Send,
    {
        let (runtime, name) = (self.clone(), name.to_owned());
        self.spawn(async move {
            let mut backoff = Backoff::OUTAGE;
            while let Some(acquired) = runtime.until_stopped(Lease::acquire(&runtime, &name)).await
            {
                let interruption = match acquired {
                    Ok(lease) => match lead(lease.clone()).await {
                        Ok(()) => return lease.release().await,
                        Err(interruption) => interruption,
                    },
                    Err(error) => error.into(),
                };
                tracing::warn!(subscriber = name, %interruption, "starting again");
                runtime.until_stopped(backoff.pause(runtime.world())).await;
            }
        });
    }
}

impl Lease {
    pub fn fence(&self) -> &Fence {
        &self.fence
    }

    /// Saves the checkpoint and shows that the leader is alive. An outage is only logged, because
    /// the next save makes up for it.
    pub async fn save(&self, progress: &Progress) -> Result<(), Interrupted> {
        match self.runtime.put(vec![progress.put(&self.name)], Some(self.fence.clone())).await {
            Err(AppendError::Store(error)) => {
                tracing::warn!(subscriber = self.name, %error, "progress was not saved");
                Ok(())
            }
            saved => Ok(saved?),
        }
    }

    async fn acquire(runtime: &Runtime, name: &str) -> Result<Self, AppendError> {
        let (reader, writer) = (runtime.reader(), &runtime.0.writer);
        let key = format!("{LEASES}{name}");
        let mut last_sign_of_life = None;
        loop {
            let lease = reader.record(&key).await?;
            let version = lease.as_ref().map_or(0, |lease| lease.version);
            let holder = lease.and_then(|lease| lease.parse::<Uuid>().ok());
            let sign = (version, reader.record(&progress::key(name)).await?.map(|p| p.version));
            let since = match last_sign_of_life {
                Some((seen, since)) if seen == sign => since,
                _ => Instant::now(),
            };
            last_sign_of_life = Some((sign, since));

            let free = match holder {
                Some(other) if other != writer.instance() => {
                    since.elapsed() > SILENCE_MAX || writer.has_ended(other).await
                }
                _ => true,
            };
            if free {
                let claim = Put::json(&key, &writer.instance()).expecting(version);
                match runtime.put(vec![claim], None).await {
                    Ok(()) => {
                        tracing::debug!(subscriber = name, "leading");
                        let fence = Fence { key, version: version + 1 };
                        return Ok(Self { runtime: runtime.clone(), name: name.into(), fence });
                    }
                    Err(AppendError::Rejected(_)) => {}
                    Err(error) => return Err(error),
                }
            }
            tokio::time::sleep(STANDBY_POLL).await;
        }
    }

    async fn release(self) {
        let vacate = Put::json(&self.fence.key, &None::<Uuid>);
        if let Err(error) = self.runtime.put(vec![vacate], Some(self.fence)).await {
            tracing::debug!(subscriber = self.name, %error, "the lease is left to run out");
        }
    }
}
