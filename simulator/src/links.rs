//! One process's connections to the log and the views, and all that can go wrong with them.

use std::sync::Arc;

use async_trait::async_trait;
use ciranda_kernel::{Position, Recorded};
use ciranda_log::{
    Appended, CLOCK_SKEW_MAX, Commit, Record, Rejection, Store, StoreError, StreamRead,
};
use ciranda_views::{Action, Manifest, Scan, ViewError, ViewStore};
use tokio::time::{Instant, sleep_until};
use uuid::Uuid;

use crate::counts::Fault;
use crate::process::Process;
use crate::sets;
use crate::shop::Shop;

const INJECTED: &str = "a simulated fault";

impl Process {
    fn reach_log(&self, fault: Fault) -> Result<(), StoreError> {
        let down = self.shop.state.lock().log_down_until > Instant::now();
        if down || self.shop.dice.strikes(fault) {
            return Err(StoreError::Unavailable(INJECTED.into()));
        }
        Ok(())
    }

    async fn read<T>(
        &self,
        read: impl Future<Output = Result<T, StoreError>>,
    ) -> Result<T, StoreError> {
        self.running().await;
        self.reach_log(Fault::ReadFailed)?;
        let answer = read.await;
        // The answer is out of date by the time that it arrives.
        if self.shop.dice.strikes(Fault::SlowRead) {
            self.shop.dice.pause(1..=40).await;
            self.running().await;
        }
        answer
    }
}

async fn store(shop: &Shop, group: Arc<Vec<Commit>>) -> Result<Appended, StoreError> {
    let appended = shop.log.append(group.clone()).await?;
    for (commit, outcome) in group.iter().zip(&appended.outcomes) {
        match outcome {
            Ok(stamp) => {
                commit.events.iter().for_each(|event| shop.note_seen(event));
                shop.require(stamp.recorded_at - commit.at <= CLOCK_SKEW_MAX, || {
                    format!("a commit of {} is dated {}", commit.at, stamp.recorded_at)
                });
            }
            Err(Rejection::Fenced) => shop.dice.count(Fault::CommitFenced),
            Err(_) => shop.dice.count(Fault::CommitConflicted),
        }
    }
    Ok(appended)
}

#[async_trait]
impl Store for Process {
    fn id(&self) -> Uuid {
        self.shop.log.id()
    }

    fn instance(&self) -> Uuid {
        self.instance
    }

    async fn append(&self, group: Arc<Vec<Commit>>) -> Result<Appended, StoreError> {
        let (shop, dice) = (self.shop.clone(), &self.shop.dice);
        let unknown = || Err(StoreError::OutcomeUnknown(INJECTED.into()));
        dice.pause(0..=3).await;
        self.step().await;
        if dice.strikes(Fault::LogOutage) {
            shop.state.lock().log_down_until = Instant::now() + dice.millis(100..=900);
        }
        self.reach_log(Fault::CommitFailed)?;
        if dice.strikes(Fault::UnknownCommitLost) {
            return unknown();
        }
        if dice.strikes(Fault::UnknownCommitStoredLate) {
            let arrival = shop.unsettle(dice.millis(0..=800));
            tokio::spawn(async move {
                sleep_until(arrival).await;
                store(&shop, group).await
            });
            return unknown();
        }
        let appended = store(&shop, group).await;
        dice.pause(0..=1).await;
        self.step().await;
        if dice.strikes(Fault::UnknownCommitStored) { unknown() } else { appended }
    }

    async fn head(&self) -> Result<Position, StoreError> {
        self.read(self.shop.log.head()).await
    }

    async fn read_all(&self, after: Position, limit: usize) -> Result<Vec<Recorded>, StoreError> {
        // A store may answer with fewer, and so end in the middle of a commit.
        let limit = if self.shop.dice.one_in(8) { limit.min(3) } else { limit };
        self.read(self.shop.log.read_all(after, limit)).await
    }

    async fn read_streams(&self, reads: &[StreamRead]) -> Result<Vec<Vec<Recorded>>, StoreError> {
        self.read(self.shop.log.read_streams(reads)).await
    }

    async fn read_records(
        &self,
        from: &str,
        until: &str,
        limit: usize,
    ) -> Result<Vec<Record>, StoreError> {
        self.read(self.shop.log.read_records(from, until, limit)).await
    }

    async fn has_ended(&self, instance: Uuid) -> bool {
        self.shop.state.lock().ended.contains(&instance)
    }
}

#[async_trait]
impl ViewStore for Process {
    async fn manifest(&self) -> Result<(u64, String), ViewError> {
        self.running().await;
        self.shop.views.manifest().await
    }

    async fn documents(
        &self,
        set: &str,
        keys: &[String],
    ) -> Result<Vec<Option<String>>, ViewError> {
        self.running().await;
        self.shop.views.documents(set, keys).await
    }

    async fn scan(&self, set: &str, scan: &Scan) -> Result<Vec<(String, String)>, ViewError> {
        self.running().await;
        self.shop.views.scan(set, scan).await
    }

    async fn write(
        &self,
        revision: u64,
        manifest: String,
        action: Action,
    ) -> Result<(), ViewError> {
        let (shop, failed) = (&self.shop, || Err(ViewError::Unavailable(INJECTED.into())));
        shop.dice.pause(0..=30).await;
        self.step().await;
        if shop.dice.strikes(Fault::ViewWriteFailed) {
            return failed();
        }
        let parsed: Manifest = serde_json::from_str(&manifest).unwrap_or_default();
        shop.views.write(revision, manifest, action).await?;
        sets::check_progress(shop, parsed);
        self.step().await;
        if shop.dice.strikes(Fault::ViewWriteUnacknowledged) { failed() } else { Ok(()) }
    }
}
