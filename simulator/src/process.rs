//! A simulated process does I/O only through its stores and its gateway. So a crash is simulated by
//! never answering it again, and its tasks need not be aborted.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use ciranda_kernel::Timestamp;
use ciranda_runtime::World;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::counts::Fault;
use crate::shop::Shop;

pub struct Process {
    pub shop: Arc<Shop>,
    pub instance: Uuid,
    pub death: CancellationToken,
    clock_ahead: Duration,
    frozen_until: Mutex<Option<Instant>>,
    /// The keys of charges whose orders were being cancelled by the time that their turn came.
    pub unwanted: Mutex<BTreeSet<String>>,
}

impl Process {
    pub fn new(shop: &Arc<Shop>) -> Arc<Self> {
        Arc::new(Self {
            shop: shop.clone(),
            instance: shop.dice.id(),
            death: CancellationToken::new(),
            clock_ahead: shop.dice.millis(0..=100),
            frozen_until: Mutex::default(),
            unwanted: Mutex::default(),
        })
    }

    pub fn end(&self) {
        self.shop.state.lock().ended.insert(self.instance);
        self.death.cancel();
    }

    /// Returns once the process is not frozen, and never if it is dead.
    pub async fn running(&self) {
        let frozen_until = *self.frozen_until.lock();
        if let Some(thaw) = frozen_until.filter(|thaw| *thaw > Instant::now()) {
            sleep_until(thaw).await;
        }
        if self.death.is_cancelled() {
            std::future::pending::<()>().await;
        }
    }

    /// A point at which the process may crash or freeze, called before and after each side effect.
    /// A crash anywhere else has the same result as a crash at one of these.
    pub async fn step(&self) {
        self.running().await;
        let dice = &self.shop.dice;
        if dice.strikes(Fault::Crash) {
            if dice.strikes(Fault::SilentCrash) { self.death.cancel() } else { self.end() }
        } else if dice.strikes(Fault::Freeze) {
            *self.frozen_until.lock() = Some(self.shop.unsettle(dice.millis(300..=1_200)));
            // A store may report a frozen process as ended, so a standby takes its leases at once.
            self.shop.state.lock().ended.insert(self.instance);
        }
        self.running().await;
    }
}

impl World for Process {
    fn now(&self) -> Timestamp {
        let error = self.shop.state.lock().clock_error;
        self.shop.now() + self.clock_ahead + error
    }

    fn new_id(&self) -> Uuid {
        self.shop.dice.id()
    }
}
