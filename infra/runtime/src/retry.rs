//! An event that is to be tried again waits in the log's store, with its order's later events
//! behind it. So it holds no slot, the checkpoint moves on, and a restart loses nothing. Its record
//! has the form of a [`DeadLetter`](crate::dead_letter::DeadLetter), which it may become.

use std::time::Duration;

use chrono::TimeDelta;
use ciranda_kernel::Timestamp;
use serde::{Deserialize, Serialize};

use crate::World;
use crate::world::jittered;

/// Starts the keys of events that wait to be tried again. An id like a dead letter's follows.
pub const RETRIES: &str = "retry/";

/// How long a failure that may pass is retried, unless a number of attempts is set.
pub const REFUSED_FOR_MAX: TimeDelta = TimeDelta::days(3);

/// The delay doubles at first, and later grows by a quarter and this step. So whatever has been
/// failing for a while is tried again within about a quarter of that while.
const DELAY_FIRST: Duration = Duration::from_millis(100);
const DELAY_STEP: Duration = Duration::from_secs(2);
const DELAY_MAX: Duration = Duration::from_secs(3_600);

/// When an event is next tried.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Retry {
    pub due: Timestamp,
    delay: Duration,
    /// When it first failed in a way that ends as a dead letter.
    refused_since: Option<Timestamp>,
}

impl Retry {
    /// The attempt after `last`, or after an event's first.
    pub(crate) fn after(last: Option<Self>, was_refused: bool, world: &dyn World) -> Self {
        let now = world.now();
        let grown = |Self { delay, .. }| (delay * 2).min(delay + delay / 4 + DELAY_STEP);
        let delay = last.map_or(DELAY_FIRST, grown).min(DELAY_MAX);
        let refused_since = last.and_then(|last| last.refused_since).map(|since| since.min(now));
        let refused_since = refused_since.or(was_refused.then_some(now));
        Self { due: now + jittered(delay, world), delay, refused_since }
    }

    /// Never more than the delay, so that a clock which was ahead cannot put an attempt off.
    pub(crate) fn due_in(&self, now: Timestamp) -> Duration {
        (self.due - now).to_std().unwrap_or_default().min(self.delay)
    }

    pub(crate) fn has_been_refused_too_long(&self, now: Timestamp) -> bool {
        self.refused_since.is_some_and(|since| now - since >= REFUSED_FOR_MAX)
    }
}
