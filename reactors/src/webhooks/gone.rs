//! Stops posting to a receiver that answers 410, as Standard Webhooks asks.
//!
//! Some receivers answer so about one order, so a single 410 does not stop the others' events.

use std::time::Duration;

use ciranda_runtime::Failure;
use parking_lot::Mutex;
use reqwest::StatusCode;
use tokio::time::Instant;

/// After this many answers of 410 with no other between, it is the receiver that is gone.
const IN_A_ROW_MAX: u32 = 3;
/// One event is then posted this often, so that a mistake at the receiver needs no restart here.
const TRIAL_EVERY: Duration = Duration::from_secs(3_600);

#[derive(Default)]
pub(super) struct Gone(Mutex<State>);

#[derive(Default)]
struct State {
    in_a_row: u32,
    closed_until: Option<Instant>,
}

impl Gone {
    /// Whether an event may be posted now. If not it waits, as in any outage.
    pub fn admit(&self) -> Result<(), Failure> {
        if let Some(until) = &mut self.0.lock().closed_until {
            if Instant::now() < *until {
                return Err(Failure::Outage(
                    "the webhook receiver keeps answering 410 Gone, so events wait; mend it or \
                     change --webhook-url, and restart"
                        .into(),
                ));
            }
            *until = Instant::now() + TRIAL_EVERY;
        }
        Ok(())
    }

    pub fn note(&self, answer: StatusCode) {
        let mut state = self.0.lock();
        let in_a_row = if answer == StatusCode::GONE { state.in_a_row + 1 } else { 0 };
        let closed_until = (in_a_row >= IN_A_ROW_MAX).then(|| Instant::now() + TRIAL_EVERY);
        *state = State { in_a_row, closed_until };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_receiver_that_is_gone_gets_one_event_an_hour_until_it_is_back() {
        let gone = Gone::default();
        for answer in [410, 410, 200, 410, 410, 410] {
            gone.admit().unwrap();
            gone.note(answer.try_into().unwrap());
        }
        for answer in [StatusCode::GONE, StatusCode::OK] {
            assert!(matches!(gone.admit(), Err(Failure::Outage(_))));
            tokio::time::advance(TRIAL_EVERY).await;
            assert!(gone.admit().is_ok() && gone.admit().is_err());
            gone.note(answer);
        }
        assert!(gone.admit().is_ok() && gone.admit().is_ok());
    }
}
