//! Admission control: holds new orders back, and then refuses them, while the saga is far behind.
//! A shop that keeps up waits for nothing, however fast its orders come.

use std::collections::BTreeMap;
use std::time::Duration;

use ciranda_kernel::Position;
use ciranda_log::Reader;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::progress::{self, Progress};

/// Lag, in positions, at which orders wait for it to fall, and at which they are turned away.
const HOLD_FROM: u64 = 16_000;
const REFUSE_FROM: u64 = 100_000;
const HOLD_MAX: Duration = Duration::from_millis(500);
const MEASURE_EVERY: Duration = Duration::from_millis(50);
/// A subscriber that has not advanced for this long is stopped, and its backlog waits in the log.
const STOPPED_AFTER: Duration = Duration::from_secs(2);

pub struct AdmissionControl {
    reader: Reader,
    gauge: Mutex<Gauge>,
}

#[derive(Default)]
struct Gauge {
    measured_at: Option<Instant>,
    /// The head at that measurement.
    head: Position,
    seen: BTreeMap<String, Seen>,
    lag: u64,
}

/// A subscriber's checkpoint.
struct Seen {
    position: Position,
    /// When it was last seen to advance, and how far behind it was then.
    advanced: Option<(Instant, u64)>,
}

impl AdmissionControl {
    pub fn new(reader: Reader) -> Self {
        Self { reader, gauge: Mutex::default() }
    }

    /// Waits for as long as the saga is behind, within a bound, and says whether to take the order.
    pub async fn admit(&self) -> bool {
        let mut held = Duration::ZERO;
        loop {
            let lag = self.lag().await;
            if !(HOLD_FROM..REFUSE_FROM).contains(&lag) || held >= HOLD_MAX {
                return lag < REFUSE_FROM;
            }
            tokio::time::sleep(MEASURE_EVERY).await;
            held += MEASURE_EVERY;
        }
    }

    pub async fn would_admit(&self) -> bool {
        self.lag().await < REFUSE_FROM
    }

    async fn lag(&self) -> u64 {
        let due = self.gauge.lock().claim_measurement();
        // If the log cannot be read, the order's own append will say so.
        if due && let Ok(all) = progress::all(&self.reader).await {
            self.gauge.lock().measure(all, self.reader.known_head());
        }
        self.gauge.lock().lag
    }
}

impl Gauge {
    fn claim_measurement(&mut self) -> bool {
        let due = self.measured_at.is_none_or(|at| at.elapsed() >= MEASURE_EVERY);
        if due {
            // The last measurement is too old to show which subscribers are advancing now.
            if self.measured_at.is_some_and(|at| at.elapsed() >= STOPPED_AFTER) {
                self.seen.clear();
                self.lag = 0;
            }
            self.measured_at = Some(Instant::now());
        }
        due
    }

    fn measure(&mut self, all: BTreeMap<String, Progress>, head: Position) {
        self.lag = 0;
        // A checkpoint is saved only a few times a second, so against the present head even one that
        // keeps up would seem behind. It is compared with the head just before it was saved.
        let head_before = std::mem::replace(&mut self.head, head);
        for (name, Progress { position, trouble, paces_intake }) in all {
            let seen = self.seen.entry(name).or_insert(Seen { position, advanced: None });
            if position > seen.position {
                seen.advanced = Some((Instant::now(), head_before.0.saturating_sub(position.0)));
            }
            seen.position = position;
            let advancing = seen.advanced.filter(|(at, _)| at.elapsed() < STOPPED_AFTER);
            if let Some((_, lag)) = advancing.filter(|_| paces_intake && trouble.is_none()) {
                self.lag = self.lag.max(lag);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_a_pacing_subscriber_that_is_advancing_and_untroubled_counts() {
        let mut gauge = Gauge::default();
        let mut lag = |position, paces_intake, trouble: Option<&str>| {
            let progress = Progress {
                position: Position(position),
                trouble: trouble.map(Into::into),
                paces_intake,
            };
            gauge.measure([("inventory".into(), progress)].into(), Position(100));
            gauge.lag
        };
        assert_eq!(lag(1, true, None), 0);
        assert_eq!(lag(2, true, None), 98);
        assert_eq!(lag(3, false, None), 0);
        assert_eq!(lag(4, true, Some("the gateway is down")), 0);
        tokio::time::advance(STOPPED_AFTER).await;
        assert_eq!(lag(4, true, None), 0);
    }

    #[tokio::test(start_paused = true)]
    async fn a_subscriber_that_keeps_up_shows_no_lag_between_its_saves() {
        let mut gauge = Gauge::default();
        for (position, head) in [(0, 1_000), (1_500, 2_000), (1_500, 3_000), (1_500, 4_000)] {
            let progress =
                Progress { position: Position(position), trouble: None, paces_intake: true };
            gauge.measure([("inventory".into(), progress)].into(), Position(head));
            assert_eq!(gauge.lag, 0);
        }
    }
}
