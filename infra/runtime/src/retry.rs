//! An event that is to be retried waits in the log's store, with its order's later events behind
//! it. So it blocks no other order, the checkpoint moves on, and a restart loses nothing. Its
//! record has the form of a [`DeadLetter`](crate::dead_letter::DeadLetter), which it may become.

use std::time::Duration;

use chrono::TimeDelta;
use ciranda_kernel::Timestamp;
use serde::{Deserialize, Serialize};

use crate::World;
use crate::world::jittered;

/// Starts the keys of events that wait to be tried again. An id like a dead letter's follows.
pub const RETRIES: &str = "retry/";
/// Likewise, for events whose handler waits for something outside, and looks again now and then.
/// They keep the same schedule. Nothing is wrong, so they are not counted or shown as trouble.
pub const POLLS: &str = "poll/";

/// How long a transient failure is retried, unless a number of attempts is set.
pub const REFUSED_FOR_MAX: TimeDelta = TimeDelta::days(3);

/// The delay doubles at first, and later grows by a quarter plus `DELAY_STEP`. So the next retry
/// comes within about a quarter of the time that the event has been failing.
const DELAY_FIRST: Duration = Duration::from_millis(100);
const DELAY_STEP: Duration = Duration::from_secs(2);
const DELAY_MAX: Duration = Duration::from_secs(3_600);

/// When an event is next tried.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Retry {
    pub due: Timestamp,
    delay: Duration,
    /// When it first had a failure that counts towards making it a dead letter.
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

    /// The time until it is due. If that is more than its delay, a clock that was ahead set `due`, and
    /// it is due now. A wait for the delay would begin again with each new leader, and might never end.
    pub(crate) fn due_in(&self, now: Timestamp) -> Duration {
        (self.due - now).to_std().ok().filter(|wait| *wait <= self.delay).unwrap_or_default()
    }

    pub(crate) fn has_been_refused_too_long(&self, now: Timestamp) -> bool {
        self.refused_since.is_some_and(|since| now - since >= REFUSED_FOR_MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_retry_that_a_fast_clock_has_dated_is_due_at_once() {
        let (due, delay) = (Timestamp::UNIX_EPOCH + TimeDelta::days(1), Duration::from_secs(60));
        let retry = Retry { due, delay, refused_since: None };
        assert_eq!(retry.due_in(due - delay), delay);
        assert_eq!(retry.due_in(due + delay), Duration::ZERO);
        assert_eq!(retry.due_in(Timestamp::UNIX_EPOCH), Duration::ZERO);
    }
}
