//! All that outlives a process: the stores, the gateway, the clock, and what the run has seen.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use chrono::TimeDelta;
use ciranda_domain::services::order::EditRequest;
use ciranda_kernel::{Event, Position, Recorded, SmolStr, Timestamp};
use ciranda_log::{MemoryStore, Store};
use ciranda_views::MemoryViews;
use parking_lot::Mutex;
use tokio::time::Instant;
use uuid::Uuid;

use crate::Model;
use crate::counts::Fault;
use crate::dice::Dice;
use crate::handlers::Deliveries;
use crate::ledger::Ledger;

/// Late on the last day of 2029, so that a blackout crosses a day and a year.
const OPENING: Duration = Duration::from_secs(1_893_455_000);

const LOCATIONS: [&[&str]; 4] =
    [&["main"], &["main", "berlin"], &["store", "main", "berlin"], &["north", "south", "east"]];

pub struct Shop {
    pub model: Model,
    pub dice: Dice,
    pub log: MemoryStore,
    pub views: Arc<MemoryViews>,
    pub ledger: Mutex<Ledger>,
    pub has_webhooks: bool,
    /// In order of preference.
    pub locations: &'static [&'static str],
    pub deliveries: Mutex<Deliveries>,
    pub state: Mutex<State>,
    opened: Instant,
    violations: Mutex<Vec<String>>,
}

pub struct State {
    /// Time that passed while nothing ran, and so costs nothing to simulate.
    pub skipped: Duration,
    /// How far every process's clock is from the true time.
    pub clock_error: TimeDelta,
    /// No process starts while an operator is at work.
    pub is_closed: bool,
    pub has_lost_events: bool,
    pub webhooks_unanswered: usize,
    pub log_down_until: Instant,
    /// Until then a frozen process or a delayed commit may still act.
    pub unsettled_until: Instant,
    /// The processes that the store says have ended, rightly or not.
    pub ended: BTreeSet<Uuid>,
    /// The types of event that each order has, for clients to choose likely commands by.
    pub seen: BTreeMap<SmolStr, BTreeSet<SmolStr>>,
    /// By the actor that sent each, whether or not it was ever answered.
    pub edits: BTreeMap<SmolStr, EditRequest>,
    pub orders_on_account: BTreeSet<String>,
    /// How far each set that a query can name had come at the last write.
    pub set_positions: BTreeMap<String, Position>,
    /// The rebuilds whose frozen sets an operator has asked to drop.
    pub dropped_sets: Vec<uuid::Uuid>,
}

impl Shop {
    pub fn new(model: Model, dice: Dice) -> Arc<Self> {
        let opened = Instant::now();
        Arc::new(Self {
            log: MemoryStore::new(dice.id()),
            has_webhooks: !dice.strikes(Fault::WebhooksAbsent),
            locations: dice.pick(&LOCATIONS),
            model,
            dice,
            views: Arc::default(),
            ledger: Mutex::default(),
            deliveries: Mutex::default(),
            state: Mutex::new(State {
                skipped: Duration::ZERO,
                clock_error: TimeDelta::zero(),
                is_closed: false,
                has_lost_events: false,
                webhooks_unanswered: 0,
                log_down_until: opened,
                unsettled_until: opened,
                ended: BTreeSet::new(),
                dropped_sets: Vec::new(),
                seen: BTreeMap::new(),
                edits: BTreeMap::new(),
                orders_on_account: BTreeSet::new(),
                set_positions: BTreeMap::new(),
            }),
            opened,
            violations: Mutex::default(),
        })
    }

    pub fn now(&self) -> Timestamp {
        Timestamp::UNIX_EPOCH + OPENING + self.opened.elapsed() + self.state.lock().skipped
    }

    /// Notes that something may happen this much later, and returns when.
    pub fn unsettle(&self, delay: Duration) -> Instant {
        let (at, mut state) = (Instant::now() + delay, self.state.lock());
        state.unsettled_until = state.unsettled_until.max(at);
        at
    }

    pub fn note_seen(&self, event: &Event) {
        self.state.lock().seen.entry(event.key().into()).or_default().insert(event.kind.clone());
    }

    pub fn has_seen(&self, order: &str, kind: &str) -> bool {
        self.state.lock().seen.get(order).is_some_and(|kinds| kinds.contains(kind))
    }

    pub async fn events(&self) -> Vec<Recorded> {
        self.log.read_all(Position::START, usize::MAX).await.expect("memory can be read")
    }

    pub fn require(&self, holds: bool, otherwise: impl FnOnce() -> String) {
        if !holds {
            self.violation(otherwise());
        }
    }

    pub fn violation(&self, what: impl Display) {
        self.violations.lock().push(what.to_string());
    }

    pub fn violations(&self) -> Vec<String> {
        self.violations.lock().clone()
    }
}
