//! Checks a log against what must always hold. It reads the events' JSON and does its own
//! arithmetic, so a mistake in a decider is not repeated here.
//!
//! One pass over the log keeps a few numbers for each SKU, waiting backorder and number series. Each
//! order is read from its own streams, checked and forgotten, so memory does not grow with the orders.

mod card;
mod edits;
mod facts;
mod frozen;
mod holds;
mod imported;
mod money;
mod order;
mod progress;
mod refunds;
mod report;
mod rounding;
mod shared;
mod shipment;
mod sku;
mod steps;
mod tax;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use ciranda_kernel::{Position, Recorded, StreamName};
use ciranda_log::{Reader, StoreError, StreamRead};

use crate::order::Order;
use crate::progress::Subscribers;
pub use crate::report::{Fault, Report, Rule};
use crate::shared::Shared;

const PAGE_EVENTS: usize = 2_048;
const ORDERS_AT_ONCE: usize = 32;

/// The categories in which each order has a stream of its own.
const PER_ORDER: [&str; 8] = [
    "order",
    "reservation",
    "screening",
    "payment",
    "shipment",
    "invoice",
    "notification",
    StreamName::PRIVATE,
];

/// Audits the log as it stands when the call begins. The shop may go on working meanwhile.
pub async fn audit(reader: &Reader) -> Result<Report, StoreError> {
    // Checkpoints are read before the head, so all that they cover lies at or before the head.
    let subscribers = Subscribers::read(reader).await?;
    let head = reader.head().await?;
    let mut report = Report { head, ..Report::default() };
    for loss in ciranda_runtime::loss::find(reader).await? {
        report.about("log", &reader.log_id().to_string()).fault(Rule::History, loss);
    }
    let mut audit = Audit { reader, subscribers, shared: Shared::default(), report };
    let mut after = Position::START;
    while after < head {
        let page = reader.read_after(after, PAGE_EVENTS).await?;
        if page.through == after {
            return Err(StoreError::Unusable(format!(
                "it ends at {after}, before its head {head}"
            )));
        }
        after = page.through;
        audit.page(page.public().map(|event| &**event).filter(|e| e.position <= head)).await?;
    }
    audit.shared.close(&audit.subscribers, &mut audit.report);
    frozen::check(reader, &mut audit.report).await?;
    Ok(audit.report)
}

struct Audit<'a> {
    reader: &'a Reader,
    subscribers: Subscribers,
    shared: Shared,
    report: Report,
}

impl Audit<'_> {
    async fn page(&mut self, events: impl Iterator<Item = &Recorded>) -> Result<(), StoreError> {
        let (mut placed, mut mentioned) = (Vec::new(), BTreeSet::new());
        for event in events {
            self.report.events += 1;
            self.shared.take(event, &mut self.report);
            match event.stream.parts() {
                ("order", id) if event.version == 1 => placed.push(id),
                (category, id) if PER_ORDER.contains(&category) => drop(mentioned.insert(id)),
                _ => {}
            }
        }
        for id in &placed {
            mentioned.remove(id);
        }
        self.require_placed(mentioned).await?;
        for ids in placed.chunks(ORDERS_AT_ONCE) {
            self.orders(ids).await?;
        }
        Ok(())
    }

    async fn require_placed(&mut self, ids: BTreeSet<&str>) -> Result<(), StoreError> {
        let first =
            |id: &&str| StreamRead { stream: StreamName::new("order", id), after: 0, limit: 1 };
        let found = self.reader.read_streams(&ids.iter().map(first).collect::<Vec<_>>()).await?;
        for (id, events) in ids.iter().zip(found) {
            let placed = events.first().is_some_and(|event| event.version == 1);
            let message = "it has events, and was never placed";
            self.report.about("order", id).require(placed, Rule::History, message);
        }
        Ok(())
    }

    async fn orders(&mut self, ids: &[&str]) -> Result<(), StoreError> {
        let streams = ids.iter().flat_map(|id| PER_ORDER.map(|kind| StreamName::new(kind, id)));
        let events = self.reader.read_merged(&streams.collect::<Vec<_>>()).await?;
        let mut histories = BTreeMap::<_, Vec<_>>::new();
        for event in events.iter().filter(|event| event.position <= self.report.head) {
            histories.entry(event.stream.id()).or_default().push(event);
        }
        for (id, history) in histories {
            let order = Order::check(&history, &mut self.report.about("order", id));
            if let Some(intent) = order.terms.intent() {
                let events =
                    self.reader.read_merged(&[StreamName::new("payment_intent", intent)]).await?;
                order.adoption(id, &events, &mut self.report.about("order", id));
            }
            self.report.orders += 1;
            self.shared.count(&order);
            steps::check(id, &order, &self.subscribers, &mut self.report);
        }
        Ok(())
    }
}
