//! The keys whose events wait in the store, and which of them is tried next. There is no I/O here.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ciranda_kernel::SmolStr;
use foldhash::HashMap;
use tokio::time::Instant;

use crate::dead_letter::{LETTERS, PER_SUBSCRIBER_MAX};
use crate::retry::RETRIES;

/// With this many keys, which take a few hundred MB, a subscriber takes no more events.
const KEYS_MAX: usize = 1_000_000;

/// The retry budget, a token bucket that keeps any number of failing retries cheap: this many may
/// run at once, and then one in each interval. A retry that succeeds earns two more.
const BUDGET_BURST: u32 = 1_000;
const BUDGET_INTERVAL: Duration = Duration::from_millis(200);

/// Why a key's events are in the store.
#[derive(Clone, Copy)]
pub(super) struct Hold {
    /// The prefix that they are stored under.
    pub key_prefix: &'static str,
    pub retry_at: Option<Instant>,
}

impl Hold {
    pub fn is_dead_letter(&self) -> bool {
        self.key_prefix == LETTERS
    }
}

#[derive(Default)]
pub(super) struct Held {
    /// Each with a number that is higher for a key which came later.
    keys: HashMap<SmolStr, (Hold, u64)>,
    last_number: u64,
    dead_letters: usize,
    retries: usize,
    /// The keys that are not due yet, by time and number.
    schedule: BTreeMap<(Instant, u64), SmolStr>,
    /// The keys that are due, sorted by time and by number.
    due_by_time: BTreeSet<(Instant, u64)>,
    due_by_number: BTreeMap<u64, SmolStr>,
    /// The keys that an operator has asked about. They come first, and cost none of the budget.
    requested: BTreeSet<SmolStr>,
    /// When the whole burst will be available again, once any of it has been spent.
    budget_full_at: Option<Instant>,
    takes_newest: bool,
}

impl Held {
    pub fn get(&self, key: &str) -> Option<Hold> {
        self.keys.get(key).map(|(hold, _)| *hold)
    }

    /// `None` means that nothing of the key's is in the store any more.
    pub fn set(&mut self, key: SmolStr, hold: Option<Hold>) {
        self.unschedule(&key);
        let old = self.keys.remove(&key);
        self.dead_letters -= usize::from(old.is_some_and(|(old, _)| old.is_dead_letter()));
        self.retries -= usize::from(old.is_some_and(|(old, _)| old.key_prefix == RETRIES));
        if let Some(new) = hold {
            self.last_number += 1;
            let number = old.map_or(self.last_number, |(_, number)| number);
            self.dead_letters += usize::from(new.is_dead_letter());
            self.retries += usize::from(new.key_prefix == RETRIES);
            self.schedule.extend(new.retry_at.map(|at| ((at, number), key.clone())));
            self.keys.insert(key, (new, number));
        }
    }

    pub fn request(&mut self, key: SmolStr) {
        self.requested.insert(key);
    }

    pub fn has_retries(&self) -> bool {
        self.retries > 0
    }

    /// Why the subscriber must take no more events, if it must not.
    pub fn overrun(&self) -> Option<&'static str> {
        let too_many_dead = self.dead_letters >= PER_SUBSCRIBER_MAX;
        let too_many = (self.keys.len() >= KEYS_MAX).then_some("too much waits to be tried again");
        too_many_dead.then_some("it has too many dead letters to go on").or(too_many)
    }

    /// When [`Self::take_due`] will next have a key.
    pub fn next_due(&self) -> Option<Instant> {
        if !self.requested.is_empty() {
            return Some(Instant::now());
        }
        let (due, _) = self.due_by_time.first().or(self.schedule.keys().next())?;
        let throttled_until =
            self.budget_full_at.and_then(|at| at.checked_sub(BUDGET_INTERVAL * BUDGET_BURST));
        Some(throttled_until.map_or(*due, |until| until.max(*due)))
    }

    /// Of the keys that are due, it alternates between the longest overdue and the newest. So none
    /// starves, and a new one does not queue behind a large backlog.
    pub fn take_due(&mut self) -> Option<SmolStr> {
        let key = self.requested.pop_first().or_else(|| self.choose_within_budget())?;
        self.unschedule(&key);
        Some(key)
    }

    pub fn note_success(&mut self) {
        let earlier = self.budget_full_at.and_then(|at| at.checked_sub(3 * BUDGET_INTERVAL));
        self.budget_full_at = earlier.or(self.budget_full_at);
    }

    fn choose_within_budget(&mut self) -> Option<SmolStr> {
        let now = Instant::now();
        self.next_due().filter(|due| *due <= now)?;
        for ((at, number), key) in self.schedule.extract_if(..=(now, u64::MAX), |_, _| true) {
            self.due_by_time.insert((at, number));
            self.due_by_number.insert(number, key);
        }
        self.budget_full_at = Some(self.budget_full_at.unwrap_or(now).max(now) + BUDGET_INTERVAL);
        self.takes_newest = !self.takes_newest;
        if self.takes_newest {
            self.due_by_number.values().next_back().cloned()
        } else {
            self.due_by_number.get(&self.due_by_time.first()?.1).cloned()
        }
    }

    fn unschedule(&mut self, key: &str) {
        if let Some(&(Hold { retry_at: Some(at), .. }, number)) = self.keys.get(key) {
            self.schedule.remove(&(at, number));
            self.due_by_time.remove(&(at, number));
            self.due_by_number.remove(&number);
        }
    }
}
