//! Durable deadlines. A subscriber copies each from the log into a record whose key sorts by time,
//! so however many are open, waiting costs one look at the first. Deleting the records along with
//! that subscriber's checkpoint rebuilds them.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use ciranda_kernel::{Origin, Recorded, Service, SmolStr, Timestamp, Unreadable};
use ciranda_log::{AppendError, Put, Record};
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::operations::sortable;
use crate::{Attempt, Context, Desk, Failure, Handler, Runtime, Subscription, trace};

/// Starts the keys of deadlines. The service, the time and the order follow, with `/` between.
pub const DEADLINES: &str = "deadline/";

const LOOK_EVERY: Duration = Duration::from_millis(250);
const FIRED_AT_ONCE_MAX: usize = 256;
/// A deadline whose decision fails steps aside for this long, so that later ones can fire.
const POSTPONEMENT: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
struct Deadline {
    due: Timestamp,
    order_id: SmolStr,
    set_by: Uuid,
    traceparent: Option<SmolStr>,
}

impl Runtime {
    /// Fires a service's deadlines, and returns the subscription that indexes them. Any number of
    /// processes may fire the same deadline, because the service decides it only once.
    pub fn deadlines<S: Service>(&self, desk: &Desk<S>) -> Subscription {
        let deadlines = Arc::new(Deadlines { runtime: self.clone(), desk: desk.clone() });
        let firing = deadlines.clone();
        self.spawn(async move {
            firing.runtime.until_stopped(firing.watch()).await;
        });
        let name = format!("{}-deadlines", S::NAME);
        Subscription { stays_on_the_log: true, ..Subscription::new(&name, deadlines) }
    }
}

struct Deadlines<S: Service> {
    runtime: Runtime,
    desk: Desk<S>,
}

#[async_trait]
impl<S: Service> Handler for Deadlines<S> {
    fn wants(&self, event: &Recorded) -> Result<bool, Unreadable> {
        Ok(self.desk.service().deadline(event)?.is_some())
    }

    async fn handle(&self, event: &Recorded, _: &Attempt<'_>) -> Result<(), Failure> {
        if let Some(due) = self.desk.service().deadline(event)? {
            let traceparent = event.origin.traceparent.clone();
            let deadline =
                Deadline { due, order_id: event.key().into(), set_by: event.id, traceparent };
            let indexed = self.runtime.put(vec![Self::index(&deadline)], None).await;
            indexed.map_err(|error| Failure::Outage(error.to_string()))?;
        }
        Ok(())
    }
}

impl<S: Service> Deadlines<S> {
    fn prefix() -> String {
        format!("{DEADLINES}{}/", S::NAME)
    }

    fn index(deadline: &Deadline) -> Put {
        Put::json(
            format!("{}{}/{}", Self::prefix(), sortable(deadline.due), deadline.order_id),
            deadline,
        )
    }

    async fn watch(&self) {
        loop {
            match self.fire_due().await {
                Ok(true) => continue,
                Ok(false) => {}
                Err(error) => {
                    tracing::debug!(service = S::NAME, %error, "deadlines wait for the log")
                }
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }

    /// Says whether any fired.
    async fn fire_due(&self) -> Result<bool, AppendError> {
        let (reader, prefix) = (self.runtime.reader(), Self::prefix());
        let horizon = format!("{prefix}{}", sortable(self.runtime.world().now()));
        let is_due = |record: &&Record| record.key < horizon;
        if !reader.records(&prefix, None, 1).await?.iter().any(|first| is_due(&first)) {
            return Ok(false);
        }
        let records = reader.records(&prefix, None, FIRED_AT_ONCE_MAX).await?;
        let fired =
            join_all(records.iter().take_while(is_due).map(|record| self.fire(record))).await;
        let puts: Vec<_> = fired.into_iter().flatten().collect();
        if puts.is_empty() {
            return Ok(false);
        }
        self.runtime.put(puts, None).await?;
        Ok(true)
    }

    /// Returns the changes to the index.
    async fn fire(&self, record: &Record) -> Vec<Put> {
        let remove = Put::delete(&record.key);
        let (Ok(deadline), Some(command)) =
            (record.parse::<Deadline>(), self.desk.service().on_deadline())
        else {
            tracing::error!(key = record.key, "a deadline's record is damaged; rebuild the index");
            return vec![remove];
        };
        let origin = Origin {
            order_id: Some(deadline.order_id.clone()),
            caused_by: Some(deadline.set_by),
            actor: S::NAME.into(),
            traceparent: deadline.traceparent.clone(),
        };
        let decide = async {
            let context = Context { origin: origin.clone(), ..Context::default() };
            self.desk.submit(&deadline.order_id, command, context.traced()).await
        };
        match trace::reaction((S::NAME, "deadline"), &origin, decide).await.map_err(Failure::from) {
            Ok(_) => vec![remove],
            Err(Failure::Outage(_)) => Vec::new(),
            Err(failure) => {
                tracing::error!(order = %deadline.order_id, %failure, "a deadline is postponed");
                let due = self.runtime.world().now() + POSTPONEMENT;
                vec![remove, Self::index(&Deadline { due, ..deadline })]
            }
        }
    }
}
