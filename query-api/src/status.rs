//! How far each subscriber has come, and whatever keeps orders from being handled.

use std::collections::BTreeMap;
use std::sync::Weak;

use actix_web::HttpResponse;
use ciranda_kernel::Position;
use ciranda_runtime::dead_letter::{self, LETTERS, REQUESTS};
use ciranda_runtime::health::{self, Finding, Severity};
use ciranda_runtime::retry::RETRIES;
use ciranda_runtime::{HEARTBEAT, SILENCE_MAX, progress};
use ciranda_views::{LIVE, Needs, ViewError, invoices};
use ciranda_web::{Problem, Reply};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::time::Instant;

use crate::params::{NoParams, Query};
use crate::{Api, QueryApi};

/// Every problem that a status can show.
pub(crate) const PROBLEMS: [(&str, Severity); 7] = [
    ("log_lost", Severity::Fault),
    ("log_damaged", Severity::Fault),
    ("log_ahead", Severity::Fault),
    ("log_ahead", Severity::Warning),
    ("views_damaged", Severity::Fault),
    ("views_foreign", Severity::Fault),
    ("views_unavailable", Severity::Fault),
];

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ShopStatus")]
pub struct Status {
    pub head: Position,
    /// Every subscriber has handled or parked all that was acknowledged before this request and
    /// all that followed from it, and no charge, capture, refund or message waits to be tried again.
    idle: bool,
    /// What is wrong with the log, the views or the clock.
    pub problems: Vec<Finding>,
    pub subscribers: Vec<Subscriber>,
    /// The zone of the shop's days.
    time_zone: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Subscriber {
    pub name: String,
    /// How many positions it is behind the head.
    pub lag: u64,
    pub dead_letters: usize,
    /// How many orders, charges or refunds wait in the store to be tried again. It counts to 20,000.
    pub retrying: usize,
    /// What it is waiting out, or why it has stopped.
    pub trouble: Option<String>,
}

/// For each subscriber, the version of its checkpoint and when that was first seen. A subscriber
/// rewrites its checkpoint even when idle, so one that stays the same shows that nothing runs it.
pub(crate) type Heartbeats = BTreeMap<String, (u64, Instant)>;

pub async fn status(api: Api, _: Query<NoParams>) -> Reply {
    Ok(HttpResponse::Ok().json(api.status().await?))
}

pub fn views_finding(error: ViewError) -> Finding {
    match error {
        ViewError::Corrupt(_) => Finding::fault(
            "views_damaged",
            error,
            "Stop the shop, delete the views (views.* in its folder, or the schema \
             ciranda_views), and start it again. They are then rebuilt from the log.",
        ),
        ViewError::Foreign => Finding::fault(
            "views_foreign",
            error,
            "Give each shop its own --views, and check --log.",
        ),
        _ => Finding::fault("views_unavailable", error, "Check the views' server or disk."),
    }
}

pub(crate) async fn listen_for_heartbeats(api: Weak<QueryApi>) {
    while let Some(api) = api.upgrade() {
        match progress::versions(&api.reader).await {
            Ok(versions) => api.note_heartbeats(versions),
            // Nobody can save a checkpoint while the log is down.
            Err(_) => api.heartbeats.lock().clear(),
        }
        drop(api);
        tokio::time::sleep(HEARTBEAT).await;
    }
}

impl QueryApi {
    /// Reads requests, then checkpoints, then retries, then the head. Work is committed before its
    /// cause is marked done, so in this order no work can slip between two reads and look idle.
    pub(crate) async fn status(&self) -> Result<Status, Problem> {
        let requested = !self.reader.records(REQUESTS, None, 1).await?.is_empty();
        let mut all = progress::all(&self.reader).await?;
        self.note_heartbeats(progress::versions(&self.reader).await?);
        for name in &self.settings.subscribers {
            all.entry(name.clone()).or_default();
        }
        let projector = all.entry(self.settings.projector.into()).or_default();
        let views_fault = self.views.check().await.err();
        projector.trouble =
            views_fault.as_ref().map(ToString::to_string).or(projector.trouble.take());
        // The views may have been deleted since the projector last said where it was.
        projector.position = self.views.position();
        let zone = &self.settings.time_zone;
        let needs = Needs { report: Some((invoices::KIND, zone)), ..Needs::default() };
        let whole = self.views.meets(LIVE, needs);

        let mut counted = Vec::new();
        for (name, progress) in all {
            let retrying = dead_letter::count(&self.reader, RETRIES, &name).await?;
            let dead_letters = dead_letter::count(&self.reader, LETTERS, &name).await?;
            let trouble = self.silence_of(&name).or(progress.trouble);
            counted.push((
                progress.position,
                Subscriber { name, lag: 0, dead_letters, retrying, trouble },
            ));
        }
        let head = self.reader.head().await.or_else(|error| match self.reader.fault() {
            Some(_) => Ok(self.reader.known_head()),
            None => Err(error),
        })?;
        let behind = |(position, subscriber): (Position, _)| Subscriber {
            lag: head.0.saturating_sub(position.0),
            ..subscriber
        };
        let subscribers: Vec<_> = counted.into_iter().map(behind).collect();

        let clock = health::clock(&self.reader, chrono::Utc::now()).await.ok().flatten();
        let faults = self.reader.fault().map(Finding::from).into_iter();
        let faults: Vec<_> = faults.chain(views_fault.map(views_finding)).collect();
        let has_work = |subscriber: &Subscriber| subscriber.lag > 0 || subscriber.retrying > 0;
        let idle = whole && !requested && faults.is_empty() && !subscribers.iter().any(has_work);
        let problems = faults.into_iter().chain(clock).collect();
        Ok(Status { head, idle, problems, subscribers, time_zone: zone.to_string() })
    }

    fn note_heartbeats(&self, versions: BTreeMap<String, u64>) {
        let mut heartbeats = self.heartbeats.lock();
        let heard = versions.into_iter().map(|(name, version)| {
            let same = heartbeats.get(&name).filter(|(known, _)| *known == version);
            (name, same.copied().unwrap_or((version, Instant::now())))
        });
        *heartbeats = heard.collect();
    }

    fn silence_of(&self, name: &str) -> Option<String> {
        let heard = self.heartbeats.lock().get(name).map(|(_, at)| at.elapsed());
        let is_silent = heard.is_none_or(|silence| silence > SILENCE_MAX);
        is_silent.then(|| "no process is running it, or that process cannot work".into())
    }
}
