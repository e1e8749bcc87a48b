//! Decides when each piece of work begins.

use std::cell::Cell;
use std::io;
use std::time::{Duration, Instant};

use anyhow::Result;
use timerfd::{SetTimeFlags, TimerFd, TimerState};
use tokio::io::unix::AsyncFd;
use tokio::sync::Semaphore;

/// Hands out numbered turns to clients until the time or the count runs out.
pub struct Pace {
    start: Instant,
    end: Instant,
    count: u64,
    /// The time between arrivals. Without one, a client starts again as soon as it has finished.
    interval: Option<Duration>,
    due: Semaphore,
    taken: Cell<u64>,
}

pub struct Turn {
    pub number: u64,
    /// At a fixed rate this is the scheduled time, so waiting for a free client counts as latency.
    pub began: Instant,
}

impl Pace {
    pub fn new(start: Instant, length: Duration, count: u64, interval: Option<Duration>) -> Self {
        Self {
            start,
            end: start + length,
            count,
            interval,
            due: Semaphore::new(0),
            taken: Cell::new(0),
        }
    }

    pub async fn next_turn(&self) -> Option<Turn> {
        if self.interval.is_some() {
            self.due.acquire().await.ok()?.forget();
        }
        let (number, now) = (self.taken.get(), Instant::now());
        if number >= self.count || now >= self.end {
            self.due.close();
            return None;
        }
        self.taken.set(number + 1);
        let scheduled = |interval: Duration| self.start + interval.mul_f64((number + 1) as f64);
        Some(Turn { number, began: self.interval.map_or(now, scheduled) })
    }

    /// Releases turns at the fixed rate, on a kernel timer: tokio's own would add up to 1 ms to each.
    pub async fn keep_time(&self) -> Result<()> {
        /// At high rates several turns share a wake-up.
        const TICK_MIN: Duration = Duration::from_micros(500);

        let Some(interval) = self.interval else { return Ok(()) };
        // SAFETY: the timer owns its descriptor, and never changes it.
        let mut timer = unsafe { AsyncFd::register(TimerFd::new()?) }.map_err(io::Error::from)?;
        let mut released = 0;
        while !self.due.is_closed() {
            let elapsed = self.start.elapsed();
            let due = elapsed.div_duration_f64(interval) as usize;
            self.due.add_permits(due - released);
            released = due;
            let wait = interval.mul_f64((due + 1) as f64).saturating_sub(elapsed).max(TICK_MIN);
            timer.get_mut().set_state(TimerState::Oneshot(wait), SetTimeFlags::Default);
            timer.readable().await?.clear_ready();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn late_turns_keep_their_scheduled_times() {
        let (start, second) = (Instant::now() - Duration::from_secs(10), Duration::from_secs(1));
        let pace = Pace::new(start, 600 * second, 2, Some(second));
        let client = async {
            let mut times = Vec::new();
            while let Some(turn) = pace.next_turn().await {
                times.push(turn.began - start);
            }
            times
        };
        let (clock, times) = tokio::join!(pace.keep_time(), client);
        clock.unwrap();
        assert_eq!(times, [second, 2 * second]);
    }
}
