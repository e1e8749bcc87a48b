//! Rebuilds. The log's records say which sets should exist, and the views' manifest says which do.
//! The projector works to make them agree, so it resumes after a crash by itself.

use std::collections::BTreeSet;

use ciranda_kernel::Position;
use ciranda_log::{Digest, Put};
use ciranda_runtime::rebuilds::{self, FROZEN, Frozen, REPLAYS, Rebuild, RebuildState, Replay};
use ciranda_runtime::{Lease, Runtime};
use ciranda_views::{LIVE, frozen_set};
use tokio::time::Instant;
use uuid::Uuid;

use crate::builder::Builder;
use crate::verify::Comparison;
use crate::{Halt, POLL_EVERY};

/// Every set is built under this name, and then swapped in. Queries may be reading the set that it
/// replaces, so that one must stay whole until then.
const NEXT: &str = "next";

pub(crate) struct Rebuilds<'a> {
    runtime: &'a Runtime,
    lease: &'a Lease,
    job: Option<Job>,
    /// When requests were last looked for or, during a job, its progress last reported.
    polled_at: Option<Instant>,
    /// Rebuilds that met an event which cannot be folded. A restart tries them again.
    failed: BTreeSet<Uuid>,
    reported: BTreeSet<Uuid>,
}

struct Job {
    /// The live set or a frozen one.
    set: String,
    /// The set is already in place and only its report is missing, as after a crash.
    is_swapped: bool,
    report: Rebuild,
    /// The key of the request to replace the live views.
    request: Option<String>,
    comparison: Option<Comparison>,
    /// For a frozen set whose digest has never been taken.
    digest: Option<Digest>,
}

impl<'a> Rebuilds<'a> {
    pub fn new(runtime: &'a Runtime, lease: &'a Lease) -> Self {
        Self {
            runtime,
            lease,
            job: None,
            polled_at: None,
            failed: BTreeSet::new(),
            reported: BTreeSet::new(),
        }
    }

    /// Does a little of whatever rebuild is wanted, and says whether it did anything.
    pub async fn step(&mut self, builder: &mut Builder) -> Result<bool, Halt> {
        if self.polled_at.is_none_or(|at| at.elapsed() >= POLL_EVERY) {
            if let Some(job) = self.job.as_ref().filter(|job| job.set != LIVE)
                && !rebuilds::wanted(self.runtime.reader()).await?.contains(&job.report.id)
            {
                // The set has been dropped while it was being built.
                self.job = None;
            }
            match &self.job {
                Some(job) => self.save(job, false).await?,
                None => self.job = self.next_job(builder).await?,
            }
            self.polled_at = Some(Instant::now());
        }
        let Some(mut job) = self.job.take() else { return Ok(false) };
        match self.work(&mut job, builder).await {
            Ok(worked) if job.report.state == RebuildState::Running => {
                self.job = Some(job);
                return Ok(worked);
            }
            Ok(_) => {
                tracing::debug!(id = %job.report.id, position = %job.report.position, "rebuilt")
            }
            // A rebuild that nobody asked for has no report, so its failure takes the next arm and
            // shows as the projector's trouble.
            Err(Halt::Stuck(why)) if !job.report.id.is_nil() => {
                tracing::error!(id = %job.report.id, set = job.set, why, "a rebuild failed");
                builder.drop(NEXT).await?;
                self.failed.insert(job.report.id);
                (job.report.state, job.report.error) = (RebuildState::Failed, Some(why));
            }
            Err(halt) => {
                self.job = Some(job);
                return Err(halt);
            }
        }
        self.save(&job, true).await?;
        if job.set != LIVE {
            self.reported.insert(job.report.id);
        }
        self.polled_at = None;
        Ok(true)
    }

    async fn work(&self, job: &mut Job, builder: &mut Builder) -> Result<bool, Halt> {
        let new_set = if job.is_swapped { &job.set } else { NEXT };
        let built =
            |builder: &Builder| builder.state(new_set).map_or(Position::START, |s| s.position);
        let replaces_live = job.set == LIVE && !job.is_swapped;
        let bound = match (replaces_live, builder.live_is_moving()) {
            (false, _) => job.report.target,
            (true, true) => builder.live().position,
            (true, false) => self.runtime.reader().known_head(),
        };
        // The digest keeps up with the set, so that the set's position shows the progress of both.
        if let Some(digest) = &mut job.digest {
            let built = built(builder);
            if digest.step(self.runtime.reader(), built).await? {
                return Ok(true);
            }
            if built >= bound {
                job.report.digest = job.digest.take().map(|digest| digest.hex());
            }
        }
        let advanced = builder.advance(new_set, bound, job.set == LIVE).await?;
        let position = built(builder);
        (job.report.position, job.report.target) = (position, job.report.target.max(bound));
        if position < job.report.target || job.digest.is_some() {
            return Ok(advanced);
        }
        if !job.is_swapped {
            if let Some(comparison) =
                job.comparison.as_mut().filter(|comparison| !comparison.is_done())
            {
                comparison.step(&builder.set(LIVE), &builder.set(NEXT)).await?;
                return Ok(true);
            }
            if let Some(comparison) = &job.comparison {
                job.report.differences = Some(comparison.differences);
                job.report.first_differences.clone_from(&comparison.first_differences);
                self.save(job, false).await?;
            }
            builder.rename(NEXT, &job.set).await?;
        }
        job.report.state = RebuildState::Done;
        Ok(true)
    }

    async fn next_job(&self, builder: &mut Builder) -> Result<Option<Job>, Halt> {
        let reader = self.runtime.reader();
        let mut frozen: Vec<Frozen> = Vec::new();
        reader.for_each_value(FROZEN, |set| frozen.push(set)).await?;
        for set in builder.set_names() {
            if set != LIVE
                && set != NEXT
                && !frozen.iter().any(|frozen| frozen_set(frozen.id) == set)
            {
                builder.drop(&set).await?;
            }
        }
        if let Some(record) = reader.records(REPLAYS, None, 1).await?.pop() {
            let Replay { id, verify } = record.parse()?;
            let job = self.begin(builder, LIVE.into(), id, reader.known_head()).await?;
            return Ok(Some(Job {
                request: Some(record.key),
                comparison: verify.then(Comparison::default),
                ..job
            }));
        }
        if !builder.is_current(builder.live()) {
            tracing::info!("the views have changed since they were built; rebuilding them");
            return Ok(Some(
                self.begin(builder, LIVE.into(), Uuid::nil(), reader.known_head()).await?,
            ));
        }
        for Frozen { id, position, .. } in
            frozen.into_iter().filter(|frozen| !self.failed.contains(&frozen.id))
        {
            let built = builder
                .state(&frozen_set(id))
                .is_some_and(|set| set.is_ready() && builder.is_current(set));
            // A crash may have come between finishing the set and saving its report.
            if !built || !self.reported.contains(&id) {
                let job = self.begin(builder, frozen_set(id), id, position).await?;
                // A digest is never taken again, or it would hide a change to the log.
                let digest = job.report.digest.is_none().then(Digest::default);
                return Ok(Some(Job { digest, ..job }));
            }
        }
        // A crash may have interrupted a rebuild that is no longer wanted.
        if builder.state(NEXT).is_some() {
            builder.drop(NEXT).await?;
        }
        Ok(None)
    }

    /// Carries on with the new set if this same rebuild began it, and otherwise starts it afresh.
    async fn begin(
        &self,
        builder: &mut Builder,
        set: String,
        id: Uuid,
        target: Position,
    ) -> Result<Job, Halt> {
        let its_own = |name| {
            builder.state(name).filter(|set| set.rebuild == Some(id) && builder.is_current(set))
        };
        let swapped = its_own(&set).filter(|set| set.is_ready());
        let is_swapped = swapped.is_some();
        let target = swapped.map_or(target, |set| set.position.min(target));
        let reached = swapped.or(its_own(NEXT)).map(|set| set.position);
        if reached.is_none() {
            builder.create(NEXT, target, Some(id)).await?;
        }
        let earlier = self.runtime.reader().value(&Rebuild::key(id)).await?;
        let position = reached.unwrap_or(Position::START);
        let (state, error) = (RebuildState::Running, None);
        let report = Rebuild { id, state, position, target, error, ..earlier.unwrap_or_default() };
        Ok(Job { set, is_swapped, report, request: None, comparison: None, digest: None })
    }

    async fn save(&self, job: &Job, finished: bool) -> Result<(), Halt> {
        if job.report.id.is_nil() {
            return Ok(());
        }
        // A save whose outcome was unknown may land later, and must not undo a newer one.
        let key = Rebuild::key(job.report.id);
        let version = self.runtime.reader().record(&key).await?.map_or(0, |record| record.version);
        let mut puts = vec![Put::json(key, &job.report).expecting(version)];
        puts.extend(job.request.as_ref().filter(|_| finished).map(Put::delete));
        Ok(self.runtime.put(puts, Some(self.lease.fence().clone())).await?)
    }
}
