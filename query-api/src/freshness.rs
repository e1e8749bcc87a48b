//! Choosing which moment a query is answered from, and waiting until the views have reached it.

use ciranda_kernel::{Position, Timestamp};
use ciranda_runtime::rebuilds::{FROZEN, Frozen};
use ciranda_views::{LIVE, Needs, Set, frozen_set};
use ciranda_web::Problem;
use tokio::time::{Instant, timeout_at};

use crate::params::{Label, Moment, Timeout};
use crate::{QueryApi, views_failed};

impl Timeout {
    pub fn deadline(self) -> Instant {
        Instant::now() + self.0
    }
}

impl QueryApi {
    /// The live set of views or a frozen one, once it is fully built and includes `min_position`.
    pub(crate) async fn set(
        &self,
        view: &Option<Label>,
        min_position: Option<Position>,
        deadline: Instant,
    ) -> Result<Set, Problem> {
        self.set_with(None, view, min_position, deadline).await
    }

    /// As [`Self::set`], once the set also has an index that a filter needs.
    pub(crate) async fn set_with(
        &self,
        index: Option<(&str, u32)>,
        view: &Option<Label>,
        min_position: Option<Position>,
        deadline: Instant,
    ) -> Result<Set, Problem> {
        let needs = Needs { position: min_position.unwrap_or_default(), index, report: None };
        self.set_meeting(view, needs, deadline).await
    }

    pub(crate) async fn set_meeting(
        &self,
        view: &Option<Label>,
        needs: Needs<'_>,
        deadline: Instant,
    ) -> Result<Set, Problem> {
        let Some(Label(name)) = view else {
            return self.reach(LIVE, needs, deadline, "the views have not got that far yet").await;
        };
        let frozen = self.frozen(name).await?;
        if needs.position > frozen.position {
            return Err(behind(&format!("this set is frozen at {}", frozen.position)));
        }
        self.reach(&frozen_set(frozen.id), needs, deadline, "this set is still being built").await
    }

    pub(crate) async fn frozen(&self, name: &str) -> Result<Frozen, Problem> {
        let found = self.reader.value(&format!("{FROZEN}{name}")).await?;
        found.ok_or_else(|| {
            Problem::not_found("view_not_found", "there is no frozen set of this name")
        })
    }

    /// The moment that a set shows: its `as_of`, or else when its last event was recorded.
    pub(crate) async fn frozen_at(&self, set: &Frozen) -> Result<Option<Timestamp>, Problem> {
        Ok(match (set.as_of, set.position.0.checked_sub(1)) {
            (None, Some(before)) => {
                self.reader.event_after(Position(before)).await?.map(|last| last.recorded_at)
            }
            _ => set.as_of,
        })
    }

    /// The end of the commit that a query about the past means, or `None` for the present.
    pub(crate) async fn past(
        &self,
        at: Option<Position>,
        as_of: Option<Moment>,
        view: &Option<Label>,
    ) -> Result<Option<Position>, Problem> {
        Ok(match (at, as_of, view) {
            (None, None, _) => None,
            (Some(at), None, None) => Some(self.reader.commit_end(at).await?),
            (None, Some(moment), None) => {
                let time = moment.end(&self.settings.time_zone);
                Some(self.reader.position_at(time, chrono::Utc::now()).await?)
            }
            _ => {
                return Err(Problem::invalid_field(
                    "at",
                    "send only one of `at`, `as_of` and `view`",
                ));
            }
        })
    }

    /// Says whether `wait` finished before the deadline, and before the process began to stop.
    pub(crate) async fn in_time(&self, deadline: Instant, wait: impl Future<Output = ()>) -> bool {
        matches!(
            self.settings.stopping.run_until_cancelled(timeout_at(deadline, wait)).await,
            Some(Ok(()))
        )
    }

    async fn reach(
        &self,
        set: &str,
        needs: Needs<'_>,
        deadline: Instant,
        otherwise: &str,
    ) -> Result<Set, Problem> {
        if !self.views.meets(set, needs) {
            self.views.refresh().await.map_err(views_failed)?;
        }
        if self.views.meets(set, needs)
            || self.in_time(deadline, self.views.wait_for(set, needs)).await
        {
            return Ok(self.views.set(set));
        }
        if !self.views.meets(set, Needs { report: None, ..needs }) {
            return Err(behind(otherwise));
        }
        let zone = &self.settings.time_zone;
        Err(behind(&format!(
            "this report is still to be built for the time zone {zone}; \
             if it does not come, check the projector's --time-zone and its log"
        )))
    }
}

fn behind(why: &str) -> Problem {
    Problem::unavailable("view_behind", why)
}
