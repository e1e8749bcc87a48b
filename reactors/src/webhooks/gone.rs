//! Stops posting to a receiver that answers 410, as Standard Webhooks asks.
//!
//! Some receivers answer 410 about a single order, so one such answer does not stop the others.

use std::time::Duration;

use ciranda_runtime::Failure;
use parking_lot::Mutex;
use reqwest::StatusCode;
use tokio::time::Instant;

/// Once this many orders have had a 410 with no other answer between, the receiver itself is gone.
const IN_A_ROW_MAX: usize = 3;
/// One event is then posted this often, so that a mistake at the receiver needs no restart here.
const TRIAL_EVERY: Duration = Duration::from_secs(3_600);

#[derive(Default)]
pub(super) struct Gone(Mutex<State>);

#[derive(Default)]
struct State {
    in_a_row: Vec<String>,
    closed_until: Option<Instant>,
}

impl Gone {
    /// Whether an event may be posted now. If not it waits, as in any outage.
    pub fn admit(&self) -> Result<(), Failure> {
        if let Some(until) = &mut self.0.lock().closed_until {
            if Instant::now() < *until {
                return Err(Failure::Outage(
                    "the webhook receiver keeps answering 410 Gone, so events wait; mend it or \
                     change --webhook-url or its `url`, and restart"
                        .into(),
                ));
            }
            *until = Instant::now() + TRIAL_EVERY;
        }
        Ok(())
    }

    /// `key` is the event's order, or its SKU.
    pub fn note(&self, key: &str, answer: StatusCode) {
        let mut state = self.0.lock();
        if answer != StatusCode::GONE {
            state.in_a_row.clear();
        } else if state.in_a_row.len() < IN_A_ROW_MAX && !state.in_a_row.iter().any(|k| k == key) {
            state.in_a_row.push(key.into());
        }
        let is_gone = state.in_a_row.len() == IN_A_ROW_MAX;
        state.closed_until = is_gone.then(|| Instant::now() + TRIAL_EVERY);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_receiver_that_is_gone_gets_one_event_an_hour_until_it_is_back() {
        let gone = Gone::default();
        for (order, answer) in
            "abcaaabc".matches(char::is_alphabetic).zip([410, 410, 200, 410, 410, 410, 410, 410])
        {
            gone.admit().unwrap();
            gone.note(order, answer.try_into().unwrap());
        }
        for answer in [StatusCode::GONE, StatusCode::OK] {
            assert!(matches!(gone.admit(), Err(Failure::Outage(_))));
            tokio::time::advance(TRIAL_EVERY).await;
            assert!(gone.admit().is_ok() && gone.admit().is_err());
            gone.note("d", answer);
        }
        assert!(gone.admit().is_ok() && gone.admit().is_ok());
    }
}
