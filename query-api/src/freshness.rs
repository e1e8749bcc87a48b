//! Choosing which moment a query is answered from, and waiting until the views have reached it.

use ciranda_kernel::Position;
use ciranda_runtime::operations::{FROZEN, Frozen};
use ciranda_views::{LIVE, Set, frozen_set};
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
        let position = min_position.unwrap_or_default();
        let behind = |why: &str| Problem::unavailable("view_behind", why);
        let Some(Label(name)) = view else {
            let caught_up = self.reach(LIVE, position, deadline).await?;
            return caught_up
                .then(|| self.views.set(LIVE))
                .ok_or_else(|| behind("the views have not got that far yet"));
        };
        let record = self.reader.record(&format!("{FROZEN}{name}")).await?;
        let frozen: Frozen = record
            .ok_or_else(|| {
                Problem::not_found("view_not_found", "there is no frozen set of this name")
            })?
            .parse()?;
        if position > frozen.position {
            return Err(behind(&format!("this set is frozen at {}", frozen.position)));
        }
        let set = frozen_set(frozen.id);
        let built = self.reach(&set, position, deadline).await?;
        built.then(|| self.views.set(&set)).ok_or_else(|| behind("this set is still being built"))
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
                Some(self.reader.position_at(moment.end, chrono::Utc::now()).await?)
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
        position: Position,
        deadline: Instant,
    ) -> Result<bool, Problem> {
        if !self.views.includes(set, position) {
            self.views.refresh().await.map_err(views_failed)?;
        }
        Ok(self.views.includes(set, position)
            || self.in_time(deadline, self.views.wait_for(set, position)).await)
    }
}
