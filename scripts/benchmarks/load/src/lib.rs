//! Counts and times pieces of work, in the same way for every system measured.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;
use serde::Serialize;

/// What a run has seen so far.
pub struct Tally {
    warm_at: Instant,
    last_success: Instant,
    micros: Histogram<u64>,
    succeeded: u64,
    failures: BTreeMap<String, u64>,
}

/// A run's result. The rate and the latencies leave out the warm-up; the counts include it.
#[derive(Debug, Serialize)]
pub struct Summary {
    rate: f64,
    p50_ms: f64,
    p99_ms: f64,
    succeeded: u64,
    failures: BTreeMap<String, u64>,
}

impl Tally {
    pub fn new(warm_at: Instant) -> anyhow::Result<Self> {
        const LONGEST: Duration = Duration::from_secs(3600);
        Ok(Self {
            warm_at,
            last_success: warm_at,
            micros: Histogram::new_with_max(LONGEST.as_micros() as u64, 3)?,
            succeeded: 0,
            failures: BTreeMap::new(),
        })
    }

    pub fn succeed(&mut self, began: Instant, ended: Instant) {
        self.succeeded += 1;
        if ended >= self.warm_at {
            self.last_success = self.last_success.max(ended);
            self.micros.saturating_record((ended - began).as_micros() as u64);
        }
    }

    pub fn fail(&mut self, cause: String) {
        *self.failures.entry(cause).or_default() += 1;
    }

    pub fn summary(&self) -> Summary {
        let seconds = (self.last_success - self.warm_at).as_secs_f64();
        let millis = |quantile| self.micros.value_at_quantile(quantile) as f64 / 1000.0;
        Summary {
            rate: if seconds > 0.0 { self.micros.len() as f64 / seconds } else { 0.0 },
            p50_ms: millis(0.5),
            p99_ms: millis(0.99),
            succeeded: self.succeeded,
            failures: self.failures.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_the_warm_up_nor_a_failure_adds_to_the_rate() {
        let start = Instant::now();
        let at = |millis| start + Duration::from_millis(millis);
        let mut tally = Tally::new(at(1000)).unwrap();
        tally.succeed(at(0), at(900));
        tally.succeed(at(1100), at(1101));
        tally.succeed(at(1498), at(1500));
        tally.fail("429".into());

        let summary = tally.summary();
        assert_eq!((summary.rate, summary.p50_ms, summary.p99_ms), (4.0, 1.0, 2.0));
        assert_eq!((summary.succeeded, summary.failures["429"]), (3, 1));
    }
}
