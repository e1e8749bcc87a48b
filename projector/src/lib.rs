//! Follows the log into the live views, and builds other sets beside them. It only reads events,
//! so no replay can cause an effect.
//!
//! One task takes turns between the live set and at most one rebuild. They never write at once,
//! so swapping is one write, made when both stand at the same position.

mod batch;
mod builder;
mod rebuilds;
#[cfg(test)]
mod tests;
mod verify;

use std::sync::Arc;
use std::time::Duration;

use ciranda_domain::calendar::TimeZone;
use ciranda_log::{AppendError, Landmark, Loss, Reader, StoreError};
use ciranda_runtime::progress::Progress;
use ciranda_runtime::{Backoff, Interrupted, Lease, Runtime};
use ciranda_views::{FoldError, Manifest, Projection, ViewError, Views};
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use crate::builder::Builder;
use crate::rebuilds::Rebuilds;

/// The projector's name among the subscribers.
pub const NAME: &str = "projector";

/// How often the projector looks for requests to rebuild.
const POLL_EVERY: Duration = Duration::from_millis(200);

/// An order's steps follow each other closely, so the projector lets such a burst of commits end
/// and then writes each view once. In a shop that is never quiet it waits for as long as its last
/// write took, if that is within these bounds: a quicker write is not worth saving.
const BURST_WAIT_MIN: Duration = Duration::from_millis(1);
const BURST_WAIT_MAX: Duration = Duration::from_millis(8);

/// What the views are to be. A set that was folded in any other way is rebuilt, unasked.
#[derive(Clone)]
pub struct Definition {
    pub projections: Vec<Arc<dyn Projection>>,
    pub time_zone: TimeZone,
}

/// Keeps the views up to date whenever this process holds the projector's lease.
pub fn start(runtime: &Runtime, views: Views, definition: Definition) {
    let leader = runtime.clone();
    runtime.lead(NAME, move |lease| lead(leader.clone(), lease, views.clone(), definition.clone()));
}

/// The loss that the views show, if they hold events which the log does not.
pub async fn witness(reader: &Reader, manifest: &Manifest) -> Result<Option<Loss>, StoreError> {
    let Some(furthest) = manifest.sets.values().max_by_key(|set| set.position) else {
        return Ok(None);
    };
    let ends_at = reader.head().await?;
    let loss = |reached, event| Some(Loss { witness: "the views".into(), reached, event, ends_at });
    Ok(match furthest.landmark {
        _ if furthest.position > ends_at => loss(furthest.position, None),
        Some((position, id)) if !reader.holds(Landmark { position, id }).await? => {
            loss(position, Some(id))
        }
        _ => None,
    })
}

/// Why a step was not taken.
#[derive(Debug)]
enum Halt {
    /// Another process has taken over.
    Deposed(String),
    /// An event cannot be folded. It is never skipped.
    Stuck(String),
    Outage(String),
}

async fn lead(
    runtime: Runtime,
    lease: Lease,
    views: Views,
    definition: Definition,
) -> Result<(), Interrupted> {
    let first = Progress { position: views.position(), trouble: None, paces_intake: true };
    let (progress, mut reported) = watch::channel(first);
    let follow = follow(&runtime, &lease, views, definition, &progress);
    let keep_saving = async {
        loop {
            let latest = ciranda_runtime::next_to_save(&mut reported).await;
            lease.save(&latest).await?;
        }
    };
    tokio::select! {
        biased;
        deposed = keep_saving => deposed,
        outcome = runtime.until_stopped(follow) => outcome.map_or(Ok(()), Err),
    }
}

async fn follow(
    runtime: &Runtime,
    lease: &Lease,
    views: Views,
    definition: Definition,
    progress: &watch::Sender<Progress>,
) -> Interrupted {
    let mut builder = match Builder::take_over(runtime.reader().clone(), views, definition).await {
        Ok(builder) => builder,
        Err(halt) => return Interrupted(halt.into_message()),
    };
    let mut rebuilds = Rebuilds::new(runtime, lease);
    let mut backoff = Backoff::OUTAGE;
    loop {
        let (head, began) = (runtime.reader().known_head(), Instant::now());
        // A stuck live set must not stop a rebuild, which may fix it.
        let steps = [builder.advance_live().await, rebuilds.step(&mut builder).await];
        let busy = steps.iter().any(|step| matches!(step, Ok(true)));
        let (rebuilding, mut trouble) = (matches!(steps[1], Ok(true)), None);
        for halt in steps.into_iter().filter_map(Result::err) {
            match halt {
                Halt::Deposed(why) => return Interrupted(why),
                Halt::Stuck(why) | Halt::Outage(why) => trouble = trouble.or(Some(why)),
            }
        }
        let latest = Progress { position: builder.live().position, trouble, paces_intake: true };
        if latest.trouble.is_some() && progress.borrow().trouble.is_none() {
            tracing::error!(trouble = latest.trouble, "the projector has stopped");
        }
        let halted = latest.trouble.is_some();
        progress.send_if_modified(|known| std::mem::replace(known, latest.clone()) != latest);
        if busy {
            backoff = Backoff::OUTAGE;
            let wait = BURST_WAIT_MAX.min(began.elapsed());
            if !rebuilding && latest.position >= head && wait >= BURST_WAIT_MIN {
                let _ = timeout(wait, runtime.quiet()).await;
            }
        } else if halted {
            backoff.pause(runtime.world()).await;
        } else {
            let _ = timeout(POLL_EVERY, runtime.reader().wait_past(head)).await;
        }
    }
}

impl Halt {
    fn into_message(self) -> String {
        let (Self::Deposed(why) | Self::Stuck(why) | Self::Outage(why)) = self;
        why
    }
}

impl From<ViewError> for Halt {
    fn from(error: ViewError) -> Self {
        match error {
            ViewError::Superseded => Self::Deposed(error.to_string()),
            ViewError::Unavailable(_) | ViewError::Corrupt(_) | ViewError::Foreign => {
                Self::Outage(error.to_string())
            }
            ViewError::NoSuchSet(_) | ViewError::Damaged(_) | ViewError::TooLarge => {
                Self::Stuck(error.to_string())
            }
        }
    }
}

impl From<FoldError> for Halt {
    fn from(error: FoldError) -> Self {
        match error {
            FoldError::Unreadable(unreadable) => Self::Stuck(unreadable.to_string()),
            FoldError::Views(error) => error.into(),
        }
    }
}

impl From<StoreError> for Halt {
    fn from(error: StoreError) -> Self {
        Self::Outage(error.to_string())
    }
}

impl From<AppendError> for Halt {
    fn from(error: AppendError) -> Self {
        match error {
            AppendError::Rejected(rejection) => Self::Deposed(rejection.to_string()),
            AppendError::Store(error) => error.into(),
        }
    }
}
