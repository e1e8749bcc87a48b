use std::time::Duration;

use chrono::SubsecRound;
use ciranda_kernel::Timestamp;
use uuid::Uuid;

/// The only source of the time of day and of randomness. Waiting goes through tokio's clock.
pub trait World: Send + Sync + 'static {
    fn now(&self) -> Timestamp;

    /// A random id.
    fn new_id(&self) -> Uuid;
}

pub struct RealWorld;

impl World for RealWorld {
    fn now(&self) -> Timestamp {
        chrono::Utc::now().trunc_subsecs(6)
    }

    fn new_id(&self) -> Uuid {
        Uuid::new_v4()
    }
}

/// Pauses that double up to a ceiling. Their jitter comes from the [`World`], so that a
/// simulation repeats exactly.
#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    next: Duration,
    ceiling: Duration,
}

impl Backoff {
    /// For something unreachable, whose return should be noticed soon.
    pub const OUTAGE: Self = Self::new(Duration::from_millis(50), Duration::from_secs(3));

    pub const fn new(first: Duration, ceiling: Duration) -> Self {
        Self { next: first, ceiling }
    }

    /// Sleeps for between half and all of the next pause.
    pub async fn pause(&mut self, world: &dyn World) {
        let pause = jittered(self.next, world);
        self.next = self.ceiling.min(self.next * 2);
        tokio::time::sleep(pause).await;
    }
}

/// Between half and all of a pause, so that calls which failed together do not retry together.
pub(crate) fn jittered(pause: Duration, world: &dyn World) -> Duration {
    let chance = f64::from(world.new_id().as_bytes()[0]) / f64::from(u8::MAX);
    pause.mul_f64(f64::midpoint(chance, 1.0))
}
