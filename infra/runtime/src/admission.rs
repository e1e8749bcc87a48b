//! Admission control: delays new orders, and then refuses them, when the saga falls behind.

use std::collections::BTreeMap;
use std::time::Duration;

use ciranda_kernel::Position;
use ciranda_log::Reader;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::progress::{self, Progress};

/// Lag, in positions, at which orders start to wait, and at which they are turned away.
const SLOW_FROM: u64 = 10_000;
const REFUSE_FROM: u64 = 40_000;
const DELAY_MAX: Duration = Duration::from_millis(200);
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
    /// Each subscriber's position, and when it was last seen to advance.
    seen: BTreeMap<String, (Position, Option<Instant>)>,
    lag: u64,
}

impl AdmissionControl {
    pub fn new(reader: Reader) -> Self {
        Self { reader, gauge: Mutex::default() }
    }

    /// Waits in proportion to the lag, and says whether to take the order.
    pub async fn admit(&self) -> bool {
        let lag = self.lag().await;
        if (SLOW_FROM..REFUSE_FROM).contains(&lag) {
            let pressure = (lag - SLOW_FROM) as f64 / (REFUSE_FROM - SLOW_FROM) as f64;
            tokio::time::sleep(DELAY_MAX.mul_f64(pressure)).await;
        }
        lag < REFUSE_FROM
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
        for (name, Progress { position, trouble, paces_intake }) in all {
            let (seen, advanced_at) = self.seen.entry(name).or_insert((position, None));
            if position > *seen {
                *advanced_at = Some(Instant::now());
            }
            *seen = position;
            let advancing = advanced_at.is_some_and(|at| at.elapsed() < STOPPED_AFTER);
            if paces_intake && advancing && trouble.is_none() {
                self.lag = self.lag.max(head.0.saturating_sub(position.0));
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
}
