use std::collections::BTreeMap;
use std::fmt::{self, Display};

use ciranda_kernel::Position;
use serde::Serialize;

const FAULTS_LISTED_MAX: usize = 10_000;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    /// The log was audited up to here.
    pub head: Position,
    pub events: u64,
    pub orders: u64,
    pub skus: u64,
    /// Orders whose next step a service has yet to reach. That is no fault.
    pub in_flight: u64,
    /// Orders whose next step waits behind a dead letter. That is no fault either.
    pub parked: u64,
    /// Each frozen set's digest, as the log now gives it.
    pub digests: BTreeMap<String, String>,
    pub fault_count: u64,
    /// The first 10,000.
    pub faults: Vec<Fault>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Fault {
    /// `order`, `sku`, `series`, `frozen set` or `log`.
    pub subject: &'static str,
    pub id: String,
    pub rule: Rule,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Rule {
    /// Nothing is oversold at any location, backorders are served in turn, and balances add up.
    Stock,
    /// An order is charged at most once, by one attempt at a time, and no more goes back than came in.
    Money,
    /// Nothing is dispatched without its money paid, held or on account, twice or after a cancellation.
    Dispatch,
    /// A cancelled order keeps no stock, no hold and no money.
    Cancellation,
    /// A service that has passed an order's events has acted on them.
    NextStep,
    /// Invoices and credit notes match the money, and their numbers have no gaps or repeats.
    Invoices,
    /// Tax is rounded by the rules, documents add up, and no rate is credited more than it bore.
    Tax,
    /// The events of a frozen set are as they were.
    Digest,
    /// Erased data is gone.
    Erasure,
    /// Events are readable, complete, and follow from those before them.
    History,
}

impl Report {
    pub fn is_clean(&self) -> bool {
        self.fault_count == 0
    }

    pub(crate) fn about<'a>(&'a mut self, subject: &'static str, id: &'a str) -> Findings<'a> {
        Findings { report: self, subject, id }
    }
}

/// Where the faults of one order, SKU or series go.
pub(crate) struct Findings<'a> {
    report: &'a mut Report,
    subject: &'static str,
    id: &'a str,
}

impl Findings<'_> {
    pub fn require(&mut self, holds: bool, rule: Rule, otherwise: impl Display) {
        if !holds {
            self.fault(rule, otherwise);
        }
    }

    /// Sets `happened`, and reports a fault if it was already set.
    pub fn once(&mut self, happened: &mut bool, rule: Rule, otherwise: impl Display) {
        self.require(!std::mem::replace(happened, true), rule, otherwise);
    }

    /// Sets `last` to `found`, and reports a fault unless that is the next number.
    pub fn next(&mut self, last: &mut u64, found: u64, rule: Rule, what: impl Display) {
        self.require(found == *last + 1, rule, format_args!("{what} {found} follows {last}"));
        *last = found;
    }

    pub fn fault(&mut self, rule: Rule, message: impl Display) {
        self.report.fault_count += 1;
        if self.report.faults.len() < FAULTS_LISTED_MAX {
            let (subject, id, message) = (self.subject, self.id.into(), message.to_string());
            self.report.faults.push(Fault { subject, id, rule, message });
        }
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}: {} [{}]", self.subject, self.id, self.message, self.rule)
    }
}
