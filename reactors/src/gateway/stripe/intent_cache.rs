//! Finds the PaymentIntent that an idempotency key created. Stripe's list cannot filter by that.
//!
//! The list is read from the newest back, until it passes a charge that the log had recorded before
//! this one was asked for. So only Stripe's times are compared, and never with our own.
//!
//! After an outage a whole backlog asks at once. So the waiting callers share one reading of the
//! list, and the next reading covers only what is new.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use ciranda_kernel::Position;
use ciranda_runtime::Failure;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::INTENTS;
use super::api::Api;
use super::objects::Object;
use crate::gateway::Call;

/// How many seconds a new PaymentIntent may take to appear in the list. One that takes longer is
/// protected by its idempotency key, which Stripe keeps for longer than [`KEPT_FOR`].
const OVERLAP: i64 = 10;
const KEPT_FOR: Duration = Duration::from_secs(3_600);
/// This many take about 100 MB. Past that the list is read afresh for each look-up.
const ORDERS_MAX: usize = 200_000;

#[derive(Default)]
pub(super) struct IntentCache(Mutex<State>);

#[derive(Default)]
struct State {
    known: Option<Known>,
    /// When the last reading that failed ended, and why.
    failed: Option<(Instant, Failure)>,
}

/// Every PaymentIntent of ours that was listed by `read_at`, back to `oldest`.
struct Known {
    by_order: HashMap<String, Vec<Object>>,
    newest_created: i64,
    first_read_at: Instant,
    read_at: Instant,
    /// The id to read on from.
    oldest: Option<String>,
    /// The cache holds every charge that was requested at this position of the log, or later.
    whole_from: Option<Position>,
    /// One charge from each page, to set `whole_from` once the reading is [`OVERLAP`] past it.
    samples: VecDeque<Object>,
}

impl IntentCache {
    /// The PaymentIntent's id. `None` means that a reading begun after this call did not show it.
    pub async fn find(&self, api: &Api, call: &Call<'_>) -> Result<Option<String>, Failure> {
        let asked_at = Instant::now();
        let mut state = self.0.lock().await;
        let State { known, failed } = &mut *state;
        known.take_if(|known| {
            known.first_read_at.elapsed() > KEPT_FOR || known.by_order.len() >= ORDERS_MAX
        });
        let known = known.get_or_insert_with(Known::new);
        if let Some(own) = known.find(call).filter(|found| found.key() == Some(&call.key)) {
            return Ok(Some(own.id.clone()));
        }
        if let Some((_, failure)) = failed.as_ref().filter(|(at, _)| *at > asked_at) {
            return Err(failure.clone());
        }
        let read = async {
            if known.read_at < asked_at {
                known.read_newer(api, call).await?;
            }
            known.read_older(api, call).await
        };
        read.await.inspect_err(|failure| *failed = Some((Instant::now(), failure.clone())))?;
        Ok(known.find(call).map(|found| found.id.clone()))
    }
}

impl Known {
    fn new() -> Self {
        let (by_order, newest_created, oldest, whole_from, samples) = Default::default();
        let (first_read_at, read_at) = (Instant::now(), Instant::now());
        Self { by_order, newest_created, first_read_at, read_at, oldest, whole_from, samples }
    }

    /// Another key's PaymentIntent that took no money is no reason not to charge.
    fn find(&self, call: &Call<'_>) -> Option<&Object> {
        let counts = |intent: &&Object| {
            let took_nothing = matches!(&*intent.status, "canceled" | "requires_payment_method");
            intent.is_for(call) && (!took_nothing || intent.key() == Some(&call.key))
        };
        let alike = self.by_order.get(call.order_id)?.iter().filter(counts);
        call.recognise(alike.filter_map(|intent| Some((intent.key()?, intent))))
    }

    async fn read_newer(&mut self, api: &Api, call: &Call<'_>) -> Result<(), Failure> {
        let (began, back_to) = (Instant::now(), self.newest_created - OVERLAP);
        let (mut newest, mut pages) = (0, api.list(INTENTS, None));
        // If nothing has been read yet, `read_older` starts from the newest, so skip this.
        pages.has_more = self.oldest.is_some() || self.whole_from.is_some();
        while let Some(page) = pages.next().await? {
            newest = newest.max(self.take_in(&page, call));
            // Stop early only once the dates have fallen, which shows that the newest come first.
            pages.has_more &= page.last().is_some_and(|last| last.created >= back_to.min(newest));
        }
        (self.newest_created, self.read_at) = (newest.max(self.newest_created), began);
        Ok(())
    }

    async fn read_older(&mut self, api: &Api, call: &Call<'_>) -> Result<(), Failure> {
        let mut pages = api.list(INTENTS, None);
        pages.after.clone_from(&self.oldest);
        while self.whole_from.is_none_or(|from| from > call.since)
            && let Some(page) = pages.next().await?
        {
            self.newest_created = self.newest_created.max(self.take_in(&page, call));
            let is_charge =
                |intent: &&Object| intent.status == "succeeded" && intent.key().is_some();
            self.samples.extend(page.iter().rfind(is_charge).cloned());
            self.oldest.clone_from(&pages.after);
            if !pages.has_more {
                self.whole_from = Some(Position::START);
            }
            let reached = page.last().map_or(i64::MAX, |last| last.created);
            while let Some(sample) = self.samples.pop_front_if(|s| s.created - OVERLAP > reached) {
                let (order_id, key) = (sample.order_id(), sample.key());
                let recorded =
                    call.position_of_charge(order_id.unwrap_or_default(), key.unwrap_or_default());
                self.whole_from = self.whole_from.into_iter().chain(recorded.await?).min();
            }
        }
        Ok(())
    }

    /// Caches a page's PaymentIntents, and returns the creation time of the newest.
    fn take_in(&mut self, page: &[Object], call: &Call<'_>) -> i64 {
        for intent in page.iter().filter(|intent| intent.key().is_some()) {
            let has_room = self.by_order.len() < ORDERS_MAX;
            if let Some(order) = intent.order_id().filter(|id| has_room || *id == call.order_id) {
                let intents =
                    self.by_order.entry(order.into()).or_insert_with(|| Vec::with_capacity(1));
                intents.retain(|known| known.id != intent.id);
                intents.push(intent.clone());
            }
        }
        page.iter().map(|intent| intent.created).max().unwrap_or(0)
    }
}
