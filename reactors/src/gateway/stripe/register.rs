//! Finds the PaymentIntent that a key made, which Stripe's list cannot filter by.
//!
//! After an outage a whole backlog asks at once. So those who are waiting share one reading of the
//! list, and the next reading covers only what is new.

use std::collections::HashMap;
use std::time::Duration;

use ciranda_runtime::Failure;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::INTENTS;
use super::api::{Api, Object};
use crate::gateway::Call;

/// How far our clock may run ahead of Stripe's, in seconds.
const CLOCK_SKEW: i64 = 600;
/// How long after its creation a PaymentIntent may first be listed, in seconds. One that is later
/// still is covered by its key, which outlasts [`KEPT_FOR`].
const OVERLAP: i64 = 10;
const KEPT_FOR: Duration = Duration::from_secs(3_600);
/// About 30 MB. Past this the list is read afresh for each question.
const ENTRIES_MAX: usize = 200_000;

#[derive(Default)]
pub(super) struct Register(Mutex<State>);

#[derive(Default)]
struct State {
    known: Option<Known>,
    /// When the last reading that failed ended, and why.
    failed: Option<(Instant, Failure)>,
}

/// Every PaymentIntent of ours that was created from `from` on and listed by `read_at`.
struct Known {
    ids_by_key: HashMap<String, String>,
    from: i64,
    newest: i64,
    first_read_at: Instant,
    /// When the last reading that came to its end began.
    read_at: Option<Instant>,
}

impl Register {
    /// `None` means that a reading begun after this call did not show it.
    pub async fn find(&self, api: &Api, call: &Call<'_>) -> Result<Option<String>, Failure> {
        let (asked_at, from) = (Instant::now(), call.requested_at.timestamp() - CLOCK_SKEW);
        let mut state = self.0.lock().await;
        let State { known, failed } = &mut *state;
        known.take_if(|known| {
            known.from > from
                || known.first_read_at.elapsed() > KEPT_FOR
                || known.ids_by_key.len() >= ENTRIES_MAX
        });
        if let Some(known) = known {
            let id = known.ids_by_key.get(&call.key);
            if id.is_some() || known.read_at > Some(asked_at) {
                return Ok(id.cloned());
            }
        }
        if let Some((_, failure)) = failed.as_ref().filter(|(at, _)| *at > asked_at) {
            return Err(failure.clone());
        }
        let known = known.get_or_insert_with(|| Known {
            ids_by_key: HashMap::new(),
            // Further back than this question needs, for those that are not quite in order.
            from: from - CLOCK_SKEW,
            newest: 0,
            first_read_at: asked_at,
            read_at: None,
        });
        match known.read(api, &call.key).await {
            Ok(()) => Ok(known.ids_by_key.get(&call.key).cloned()),
            Err(failure) => {
                *failed = Some((Instant::now(), failure.clone()));
                Err(failure)
            }
        }
    }
}

impl Known {
    async fn read(&mut self, api: &Api, wanted: &str) -> Result<(), Failure> {
        let (began, back_to) = (Instant::now(), self.from.max(self.newest - OVERLAP));
        let (mut newest, mut pages) = (0, api.list(INTENTS, None));
        while let Some(page) = pages.next().await? {
            for intent in &page {
                newest = newest.max(intent.created);
                let has_room = self.ids_by_key.len() < ENTRIES_MAX;
                if let Some(key) = intent.key().filter(|key| has_room || *key == wanted) {
                    self.ids_by_key.insert(key.into(), intent.id.clone());
                }
            }
            if has_gone_past(&page, back_to, newest) {
                break;
            }
        }
        (self.newest, self.read_at) = (newest.max(self.newest), Some(began));
        Ok(())
    }
}

/// Stripe lists the newest first. A list that has not shown itself to do so is read to its end.
fn has_gone_past(page: &[Object], back_to: i64, newest: i64) -> bool {
    page.last().is_some_and(|last| last.created < back_to.min(newest))
}
