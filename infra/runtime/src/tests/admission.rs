use std::convert::Infallible;

use tokio::time::{Instant, sleep};

use super::*;
use crate::AdmissionControl;
use crate::progress::Progress;

/// Appends as many events as it is told to.
struct Filler;

impl Service for Filler {
    const NAME: &str = "filler";
    type Command = u64;
    type Answer = ();
    type Refusal = Infallible;

    fn decide(&self, id: &str, &events: &u64, streams: &mut Streams<'_>) -> Result<(), Infallible> {
        for _ in 0..events {
            streams.append::<Tank>(id, TankEvent::Changed { by: 1 });
        }
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn orders_are_refused_then_held_and_then_taken_at_once_as_a_service_catches_up() {
    let (runtime, _) = process(&new_log()).await;
    let filler = runtime.command_handler(Filler);
    for tank in 0..101 {
        filler.submit(&tank.to_string(), 1_000, about("o")).await.unwrap();
    }
    let head = runtime.reader().head().await.unwrap();
    let admission = AdmissionControl::new(runtime.reader().clone());
    let ask_at_lag = async |lag: u64| {
        let position = Position(head.0 - lag);
        let progress = Progress { position, trouble: None, paces_intake: true };
        runtime.put(vec![progress.put("inventory")], None).await.unwrap();
        sleep(Duration::from_millis(100)).await;
        let asked = Instant::now();
        let is_admitted = admission.admit().await;
        assert_eq!(admission.would_admit().await, is_admitted);
        (is_admitted, asked.elapsed().as_millis())
    };

    // A service that has not been seen to advance may be stopped, so it does not count yet.
    assert_eq!(ask_at_lag(100_001).await, (true, 0));
    assert_eq!(ask_at_lag(100_000).await, (false, 0));
    assert_eq!(ask_at_lag(99_999).await, (true, 500));
    assert_eq!(ask_at_lag(16_000).await, (true, 500));
    assert_eq!(ask_at_lag(15_999).await, (true, 0));
}
