//! Getting a group of commits written while other processes write theirs.

use std::time::Duration;

use ciranda_kernel::StreamName;
use foldhash::{HashMap, HashSet};
use tokio::time::{Instant, sleep};

use super::ledger::Ledger;
use super::plan::{Plan, plan};
use super::session::AppendRequest;
use super::{KurrentStore, ledger, run_all};
use crate::{Appended, Commit, Landmark, Rejection, StoreError};

/// How long a group goes on trying for its turn.
const APPEND_TIME_MAX: Duration = Duration::from_secs(20);
/// Races that a process loses before it claims the next turn, so that a busy one cannot starve it.
const LOSSES_BEFORE_CLAIM: u32 = 2;
/// How many times the length of a failed attempt a claim lasts.
const CLAIM_MARGIN: u32 = 4;
const CLAIM_POLL: Duration = Duration::from_millis(2);

impl KurrentStore {
    /// Even a group whose every commit is rejected writes its entry. That proves the rejections
    /// were judged on the newest records, and that no earlier copy of the group can still land.
    pub(super) async fn write(&self, group: &[Commit]) -> Result<Appended, StoreError> {
        let give_up = Instant::now() + APPEND_TIME_MAX;
        let (mut versions, mut losses) = (HashMap::default(), 0);
        let depended_on =
            || group.iter().flat_map(|c| &c.unchanged).map(|(name, _)| name).collect();
        // This event needs no look-up: if the log has changed since, the first session fails.
        let mut trusted = *self.last_written.lock();
        let mut ledger = self.held_ledger().await?;
        let mut last_failure = "other processes keep taking the turn".to_owned();
        while Instant::now() < give_up {
            if ledger.is_claimed_against(self.instance) {
                drop(ledger);
                sleep(CLAIM_POLL).await;
                ledger = self.current_ledger().await?;
                continue;
            }
            let started = Instant::now();
            // A session can check the versions only of streams that it writes. The versions read
            // here still hold if the ledger is at this revision, and the session does check that.
            let revision = ledger.length();
            drop(ledger);
            versions.extend(self.versions(depended_on()).await?);
            if let Some(rejected) = self.reject_if_gone_back(group, trusted.take()).await? {
                return Ok(rejected);
            }
            if let Some((plan, session)) = self.plan_at(revision, &versions, group).await? {
                last_failure = match self.server.append(session).await? {
                    Ok(()) => return Ok(self.conclude(plan).await),
                    Err(conflict) => conflict,
                };
            }

            ledger = self.current_ledger().await?;
            if ledger.length() == revision {
                // No other process appended, so some stream is not at the version expected.
                drop(ledger);
                let written = group.iter().flat_map(|c| &c.events).map(|e| &e.stream).collect();
                versions = self.versions(written).await?;
                ledger = self.current_ledger().await?;
                continue;
            }
            losses += 1;
            if losses >= LOSSES_BEFORE_CLAIM && !ledger.is_claimed_against(self.instance) {
                drop(ledger);
                self.claim_turn(started.elapsed() * CLAIM_MARGIN).await?;
                ledger = self.current_ledger().await?;
            }
        }
        Err(StoreError::Unavailable(last_failure))
    }

    /// Updates this process's state after the server has accepted a plan.
    async fn conclude(&self, plan: Plan) -> Appended {
        // Failing here is harmless: the entry will be read from the server, like any other.
        if let Ok(mut ledger) = self.held_ledger().await {
            ledger.apply(plan.revision, plan.entry);
        }
        if plan.newest.is_some() {
            *self.last_written.lock() = plan.newest;
        }
        if let Some(revision) = plan.redundant_before
            && let Err(error) = self.server.truncate(&self.layout.ledger, revision).await
        {
            tracing::warn!(%error, "the ledger was not truncated, which makes starting slower");
        }
        plan.appended
    }

    /// `None` if the ledger has moved on from this revision.
    async fn plan_at(
        &self,
        revision: u64,
        versions: &HashMap<StreamName, u64>,
        group: &[Commit],
    ) -> Result<Option<(Plan, Vec<AppendRequest>)>, StoreError> {
        let ledger = self.held_ledger().await?;
        Ok((ledger.length() == revision).then(|| plan(&self.layout, &ledger, versions, group)))
    }

    async fn reject_if_gone_back(
        &self,
        group: &[Commit],
        trusted: Option<Landmark>,
    ) -> Result<Option<Appended>, StoreError> {
        let mut named: Vec<_> = group.iter().filter_map(|commit| commit.follows).collect();
        named.dedup();
        for landmark in named {
            if Some(landmark) != trusted && !landmark.is_in(self).await? {
                // The log has lost events and the ledger with it, so the ledger is read again.
                *self.held_ledger().await? = Ledger::default();
                let outcomes = vec![Err(Rejection::LandmarkMissing); group.len()];
                let previous_head = self.current_ledger().await?.end().position;
                return Ok(Some(Appended { previous_head, outcomes }));
            }
        }
        Ok(None)
    }

    async fn versions(
        &self,
        streams: HashSet<&StreamName>,
    ) -> Result<HashMap<StreamName, u64>, StoreError> {
        let reads = streams.into_iter().map(|stream| async move {
            Ok((stream.clone(), self.server.length(&self.layout.envelopes(stream)).await?))
        });
        Ok(run_all(reads.collect()).await?.into_iter().collect())
    }

    async fn claim_turn(&self, lasts: Duration) -> Result<(), StoreError> {
        let claim = vec![ledger::claim(self.instance, lasts)];
        let session = vec![AppendRequest::new(self.layout.ledger.clone(), None, claim)];
        match self.server.append(session).await {
            // Whatever became of the claim, the group has not been written.
            Err(StoreError::OutcomeUnknown(cause)) => Err(StoreError::Unavailable(cause)),
            answer => answer.map(drop),
        }
    }
}
