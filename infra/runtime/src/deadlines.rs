//! Durable deadlines. A subscriber copies each from the log into a record whose key sorts by time,
//! so however many are open, waiting costs one look at the first. Deleting the records along with
//! that subscriber's checkpoint rebuilds them.
//!
//! A deadline that was set while a clock was ahead would wait for that wrong date. So it gets a
//! stand-in, which runs for the same length from the moment that this is noticed. One that was set
//! while a clock was behind would fire as soon as that is put right. So it runs from the date that
//! the log had reached before.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use chrono::TimeDelta;
use ciranda_kernel::{Deadline as Kind, Origin, Recorded, Service, SmolStr, Timestamp, Unreadable};
use ciranda_log::{AppendError, CLOCK_SKEW_MAX, Put, Record};
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::operations::sortable;
use crate::{Attempt, CommandHandler, Context, Failure, Handler, Runtime, Subscription, trace};

/// Starts the keys of deadlines. The service, the time, the kind and the order follow, with `/` between.
pub const DEADLINES: &str = "deadline/";

const LOOK_EVERY: Duration = Duration::from_millis(250);
/// How often deadlines that need a stand-in are looked for, besides when the clock is put back.
const STAND_INS_EVERY: TimeDelta = TimeDelta::seconds(60);
const FIRED_AT_ONCE_MAX: usize = 256;
/// A deadline whose decision fails steps aside for this long, so that later ones can fire.
const POSTPONEMENT: Duration = Duration::from_secs(60);

#[derive(Clone, Serialize, Deserialize)]
struct Deadline {
    /// Empty if it was set when its service had one kind. It is then of the first that is declared.
    #[serde(default)]
    kind: SmolStr,
    due: Timestamp,
    order_id: SmolStr,
    set_by: Uuid,
    traceparent: Option<SmolStr>,
    /// The date of the event that set it. The first release did not keep it.
    set_at: Option<Timestamp>,
    /// The date that the log's time had fallen from, if the deadline was measured from an earlier
    /// one. Should the clock reach it before the deadline has fired, that clock was behind.
    fell_from: Option<Timestamp>,
    #[serde(default)]
    has_stand_in: bool,
    stands_in_for: Option<Box<Deadline>>,
}

impl Deadline {
    /// The same length from the date that the log had reached, once the clock is back at that date.
    /// A stand-in belongs to the old time, so the new one can be given its own.
    fn moved_forward(&self, now: Timestamp) -> Option<Self> {
        let date = self.fell_from.filter(|date| *date <= now)?;
        let due = date + (self.due - self.set_at?);
        Some(Self { due, set_at: Some(date), fell_from: None, has_stand_in: false, ..self.clone() })
    }
}

pub(crate) fn subscriber(service: &str) -> String {
    format!("{service}-deadlines")
}

impl<S: Service> CommandHandler<S> {
    /// Fires the service's deadlines, and returns the subscription that indexes them. Any number of
    /// processes may fire the same deadline, because the service decides it only once.
    pub fn deadlines(&self) -> Subscription {
        let (runtime, kinds) = (self.runtime().clone(), Kind::all_of(self.service()));
        let deadlines = Arc::new(Deadlines { runtime, commands: self.clone(), kinds });
        let firing = deadlines.clone();
        self.runtime().spawn(async move {
            firing.runtime.until_stopped(firing.watch()).await;
        });
        Subscription {
            stays_on_the_log: true,
            ..Subscription::new(&subscriber(S::NAME), deadlines)
        }
    }
}

struct Deadlines<S: Service> {
    runtime: Runtime,
    commands: CommandHandler<S>,
    kinds: Vec<Kind<S>>,
}

#[async_trait]
impl<S: Service> Handler for Deadlines<S> {
    fn wants(&self, event: &Recorded) -> Result<bool, Unreadable> {
        let starts = |kind: &Kind<S>| (kind.due)(self.commands.service(), event);
        self.kinds.iter().try_fold(false, |any, kind| Ok(any || starts(kind)?.is_some()))
    }

    async fn handle(&self, event: &Recorded, _: &Attempt<'_>) -> Result<(), Failure> {
        let (service, mut puts) = (self.commands.service(), Vec::new());
        let fell_from = self.runtime.reader().last_fall_before(event.position).await?;
        for kind in &self.kinds {
            let Some(due) = (kind.due)(service, event)? else { continue };
            let usual = kind.length.map(|length| event.recorded_at + length(service));
            let is_measured = usual.is_some_and(|usual| (usual - due).abs() <= CLOCK_SKEW_MAX);
            let deadline = Deadline {
                kind: kind.name.into(),
                due,
                fell_from: fell_from.filter(|date| is_measured && *date > event.recorded_at),
                order_id: event.key().into(),
                set_by: event.id,
                traceparent: event.origin.traceparent.clone(),
                set_at: Some(event.recorded_at),
                has_stand_in: false,
                stands_in_for: None,
            };
            let with_stand_in = self.stand_in(&deadline, event.recorded_at);
            puts.extend(with_stand_in.map_or_else(|| vec![Self::index(&deadline)], Vec::from));
        }
        self.runtime.put(puts, None).await.map_err(|error| Failure::Outage(error.to_string()))
    }
}

impl<S: Service> Deadlines<S> {
    fn prefix() -> String {
        format!("{DEADLINES}{}/", S::NAME)
    }

    fn index(deadline: &Deadline) -> Put {
        let Deadline { due, order_id, kind, .. } = deadline;
        let slash = if kind.is_empty() { "" } else { "/" };
        Put::json(format!("{}{}/{kind}{slash}{order_id}", Self::prefix(), sortable(*due)), deadline)
    }

    fn remove(deadline: &Deadline) -> Put {
        Put::delete(Self::index(deadline).key)
    }

    async fn watch(&self) {
        let mut stand_ins_made_at = None::<Timestamp>;
        loop {
            let now = self.runtime.world().now();
            let work = async {
                if stand_ins_made_at.is_none_or(|at| (now - at).abs() >= STAND_INS_EVERY) {
                    self.make_stand_ins().await?;
                    stand_ins_made_at = Some(now);
                }
                self.fire_due().await
            };
            match work.await {
                Ok(true) => continue,
                Ok(false) => {}
                Err(error) => {
                    tracing::debug!(service = S::NAME, %error, "deadlines wait for the log")
                }
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }

    async fn make_stand_ins(&self) -> Result<(), AppendError> {
        let (reader, prefix, mut after) = (self.runtime.reader(), Self::prefix(), None);
        let Some(latest) = reader.ahead_until(self.runtime.world().now()).await? else {
            return Ok(());
        };
        loop {
            let mut page = reader.records(&prefix, after.as_deref(), FIRED_AT_ONCE_MAX).await?;
            let deadlines = page.iter().filter_map(|record| record.parse::<Deadline>().ok());
            let stand_in = |found: Deadline| self.stand_in(&found, found.set_at.unwrap_or(latest));
            let changes: Vec<_> = deadlines.filter_map(stand_in).flatten().collect();
            self.change_index(changes.into_iter()).await?;
            let Some(last) = page.pop() else { return Ok(()) };
            after = Some(last.key);
        }
    }

    /// The changes to the index, if the deadline was set at a time which has yet to come. One that
    /// is due well before that time was not measured from it, and stands.
    fn stand_in(&self, deadline: &Deadline, set_at: Timestamp) -> Option<[Put; 2]> {
        let (now, length) = (self.runtime.world().now(), deadline.due - set_at);
        if set_at - now <= CLOCK_SKEW_MAX || length < -CLOCK_SKEW_MAX || deadline.has_stand_in {
            return None;
        }
        let deadline = Deadline { set_at: Some(set_at), ..deadline.clone() };
        let (original, change) = match &deadline.stands_in_for {
            Some(original) => (original.clone(), Self::remove(&deadline)),
            None => {
                let marked = Deadline { has_stand_in: true, ..deadline.clone() };
                (Box::new(deadline.clone()), Self::index(&marked))
            }
        };
        let due = now + length;
        let (set_at, stands_in_for, fell_from) = (Some(now), Some(original), None);
        Some([change, Self::index(&Deadline { due, set_at, stands_in_for, fell_from, ..deadline })])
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
        self.change_index(fired.into_iter().flatten()).await
    }

    /// Says whether there was any change. Of two to one record, the later counts.
    async fn change_index(&self, puts: impl Iterator<Item = Put>) -> Result<bool, AppendError> {
        let by_key: BTreeMap<_, _> = puts.map(|put| (put.key.clone(), put)).collect();
        if by_key.is_empty() {
            return Ok(false);
        }
        self.runtime.put(by_key.into_values().collect(), None).await?;
        Ok(true)
    }

    /// Returns the changes to the index.
    async fn fire(&self, record: &Record) -> Vec<Put> {
        let remove = Put::delete(&record.key);
        let Ok(deadline) = record.parse::<Deadline>() else {
            tracing::error!(key = record.key, "a deadline's record is damaged; rebuild the index");
            return vec![remove];
        };
        let is_its_kind = |kind: &&Kind<S>| deadline.kind.is_empty() || kind.name == deadline.kind;
        let kind = self.kinds.iter().find(is_its_kind);
        let Some(command) = kind.and_then(|kind| (kind.command)(self.commands.service())) else {
            tracing::warn!(key = record.key, "the service no longer has this kind of deadline");
            return vec![remove];
        };
        let original = deadline.stands_in_for.as_deref();
        // If the clock has come back to the original's time, it was the clock that was behind.
        if let Some(original) = original.filter(|o| o.set_at <= Some(self.runtime.world().now())) {
            return vec![remove, Self::index(original)];
        }
        if let Some(moved) = deadline.moved_forward(self.runtime.world().now()) {
            return vec![remove, Self::index(&moved)];
        }
        let origin = Origin {
            order_id: Some(deadline.order_id.clone()),
            caused_by: Some(deadline.set_by),
            actor: S::NAME.into(),
            traceparent: deadline.traceparent.clone(),
        };
        let decide = async {
            let context = Context { origin: origin.clone(), ..Context::default() };
            self.commands.submit(&deadline.order_id, command, context.traced()).await
        };
        match trace::reaction((S::NAME, "deadline"), &origin, decide).await.map_err(Failure::from) {
            Ok(_) => [remove].into_iter().chain(original.map(Self::remove)).collect(),
            Err(Failure::Outage(_)) => Vec::new(),
            Err(failure) => {
                tracing::error!(order = %deadline.order_id, %failure, "a deadline is postponed");
                let due = self.runtime.world().now() + POSTPONEMENT;
                vec![remove, Self::index(&Deadline { due, ..deadline })]
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deadline_that_is_moved_forward_keeps_its_length_and_can_get_another_stand_in() {
        let day = |n| Timestamp::default() + TimeDelta::days(n);
        let deadline = Deadline {
            kind: "review".into(),
            due: day(3),
            order_id: "1".into(),
            set_by: Uuid::nil(),
            traceparent: None,
            set_at: Some(day(1)),
            fell_from: Some(day(90)),
            has_stand_in: true,
            stands_in_for: None,
        };
        assert!(deadline.moved_forward(day(89)).is_none());
        let moved = deadline.moved_forward(day(90)).unwrap();
        assert_eq!((moved.due, moved.has_stand_in), (day(92), false));
    }
}
