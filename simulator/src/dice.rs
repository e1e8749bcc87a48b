//! A run's only source of randomness.

use std::ops::RangeInclusive;
use std::time::Duration;

use parking_lot::Mutex;
use strum::{EnumCount, VariantArray};
use uuid::Uuid;

use crate::counts::{Counts, Ending, Fault};

/// Each seed turns each fault off, or leaves it rare, or makes it common. A fault that is always
/// on hides the bugs that need it to be absent.
const INTENSITIES: [f64; 4] = [0.0, 1.0, 1.0, 4.0];

pub struct Dice(Mutex<State>);

struct State {
    rng: fastrand::Rng,
    odds: [f64; Fault::COUNT],
    counts: Counts,
}

impl Fault {
    /// The chance at each opportunity.
    fn odds(self) -> f64 {
        use Fault::*;
        match self {
            LogOutage | Freeze => 0.001,
            Crash => 0.002,
            ReadFailed | HandlerPanicked => 0.005,
            CommitFailed | UnknownCommitStored | UnknownCommitLost | UnknownCommitStoredLate => {
                0.01
            }
            HandlerFailed | LaggingService | Redelivery | SilentCrash => 0.02,
            ViewWriteFailed | ViewWriteUnacknowledged | SlowRead => 0.02,
            CleanStop | Blackout | Rebuild | Upgrade => 0.03,
            LongQueue => 0.02,
            SetDropped => 0.4,
            StaleView => 0.1,
            ClockAhead | ClockBehind | LogLostTail | GatewayPendingForWeeks => 0.03,
            GatewayDown | GatewayPending | DuplicateRequest | CheckpointRewound => 0.08,
            GatewayReplyLost | RefundRefused | RacingCommands => 0.15,
            Dispute | DashboardRefund | HoldLapsedEarly => 0.06,
            RefundFailedLater | DisputeWon | SharedIntent => 0.2,
            WebhooksAbsent | WebhookLost | WebhookLate | WebhookRepeated => 0.2,
            // These follow from others, and are only counted.
            CommitConflicted | CommitFenced | DeadLetterRetried | GatewayForgotKey => 0.0,
            LateMoney | LateCount => 0.0,
        }
    }
}

impl Dice {
    pub fn new(seed: u64, fixed: &[(Fault, f64)]) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut odds = std::array::from_fn(|index| {
            Fault::VARIANTS[index].odds() * INTENSITIES[rng.u32(..4) as usize]
        });
        fixed.iter().for_each(|&(fault, chance)| odds[fault as usize] = chance);
        Self(Mutex::new(State { rng, odds, counts: Counts::default() }))
    }

    /// Whether the fault happens this time.
    pub fn strikes(&self, fault: Fault) -> bool {
        let struck = {
            let mut state = self.0.lock();
            state.rng.f64() < state.odds[fault as usize]
        };
        if struck {
            self.count(fault);
        }
        struck
    }

    /// No fault strikes from now on.
    pub fn heal(&self) {
        self.0.lock().odds.fill(0.0);
    }

    pub fn count(&self, fault: Fault) {
        *self.0.lock().counts.faults.entry(fault.into()).or_default() += 1;
    }

    pub fn count_ending(&self, ending: Ending) {
        *self.0.lock().counts.endings.entry(ending.into()).or_default() += 1;
    }

    pub fn counts(&self) -> Counts {
        self.0.lock().counts.clone()
    }

    pub fn number(&self, range: RangeInclusive<i64>) -> i64 {
        self.0.lock().rng.i64(range)
    }

    pub fn one_in(&self, n: i64) -> bool {
        self.number(1..=n) == 1
    }

    pub fn index(&self, len: usize) -> usize {
        self.number(0..=len as i64 - 1) as usize
    }

    pub fn pick<T: Clone>(&self, from: &[T]) -> T {
        from[self.index(from.len())].clone()
    }

    pub fn millis(&self, range: RangeInclusive<u64>) -> Duration {
        Duration::from_millis(self.0.lock().rng.u64(range))
    }

    pub async fn pause(&self, millis: RangeInclusive<u64>) {
        match self.millis(millis) {
            Duration::ZERO => {}
            pause => tokio::time::sleep(pause).await,
        }
    }

    pub fn id(&self) -> Uuid {
        Uuid::from_u128(self.0.lock().rng.u128(..))
    }
}
