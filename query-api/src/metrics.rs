//! The state of the whole shop as Prometheus gauges, read afresh at each scrape.

use std::collections::BTreeMap;

use ciranda_domain::events::payment::{Payment, PaymentEvent, Payout};
use ciranda_kernel::{Aggregate, Recorded, StreamName, Timestamp, Unreadable};
use ciranda_runtime::health::Finding;
use ciranda_views::LIVE;
use ciranda_views::orders::{Status, Wait};
use ciranda_web::Problem;
use prometheus::proto::MetricFamily;
use prometheus::{Gauge, Opts, Registry};
use strum::VariantArray;

use crate::status::PROBLEMS;
use crate::{QueryApi, unreadable, views_failed};

/// A gauge's name after `ciranda_`, its labels with commas between, and its help.
type Kind = (&'static str, &'static str, &'static str);

const READABLE: Kind = ("store_readable", "store", "Whether the log, or the views, could be read.");
const HEAD: Kind = ("log_head_position", "", "The position of the newest event.");
const LAG: Kind = ("subscriber_lag_positions", "subscriber", "How far it is behind the head.");
const TROUBLED: Kind = ("subscriber_troubled", "subscriber", "Whether it is waiting out a fault.");
const LETTERS: Kind = ("dead_letters", "subscriber", "Events that it could not handle.");
const RETRYING: Kind = ("retrying", "subscriber", "What waits in the store to be tried again.");
const PROBLEM: Kind = ("problem", "code,severity", "Whether `status` shows this problem.");
const ORDERS: Kind = ("orders", "status", "Orders in each status.");
const WAITING: Kind = ("orders_waiting", "waiting_for", "Orders that wait for each thing.");
const LONGEST: Kind = ("longest_wait_seconds", "waiting_for", "How long the oldest has waited.");
const OWED: Kind = ("refund_due_minor_units", "currency", "Money owed to buyers.");
const LONGEST_OWED: Kind =
    ("longest_refund_due_seconds", "", "The age of the oldest unpaid refund.");
const DUE: Kind = ("due_minor_units", "currency", "Money that buyers have yet to pay.");
const AUTHORISED: Kind = ("authorised_minor_units", "currency", "Money held on buyers' cards.");
const CHARGED_BACK: Kind = ("charged_back_minor_units", "currency", "Money that banks took back.");
const OVERDUE: Kind = ("orders_overdue", "", "Orders that are unpaid and past their due time.");
const LONGEST_OVERDUE: Kind = ("longest_overdue_seconds", "", "How late the oldest debt is.");
const NEXT_LAPSE: Kind =
    ("next_hold_lapse_seconds", "", "The time until the first open hold lapses.");

struct Gauges(Registry);

impl Gauges {
    fn set(&self, (name, label, help): Kind, of: &str, value: f64) -> Result<(), Problem> {
        let names = label.split_terminator(',');
        let values = of.splitn(names.clone().count(), ',');
        let labels = names.map(String::from).zip(values.map(String::from)).collect();
        let gauge =
            Gauge::with_opts(Opts::new(name, help).namespace("ciranda").const_labels(labels));
        let registered = gauge.and_then(|gauge| {
            gauge.set(value);
            self.0.register(Box::new(gauge))
        });
        registered.map_err(|error| Problem::broken("internal", error))
    }
}

impl QueryApi {
    /// Leaves out what cannot be read, because a scrape matters most during an outage.
    pub async fn metrics(&self) -> Result<Vec<MetricFamily>, Problem> {
        let gauges = Gauges(Registry::new());
        gauges.set(READABLE, "log", self.measure_log(&gauges).await.is_ok().into())?;
        gauges.set(READABLE, "views", self.measure_views(&gauges).await.is_ok().into())?;
        if let Ok(age) = self.longest_owed().await {
            gauges.set(LONGEST_OWED, "", age)?;
        }
        Ok(gauges.0.gather())
    }

    async fn measure_log(&self, gauges: &Gauges) -> Result<(), Problem> {
        let status = self.status().await?;
        for subscriber in &status.subscribers {
            gauges.set(LAG, &subscriber.name, subscriber.lag as f64)?;
            gauges.set(TROUBLED, &subscriber.name, subscriber.trouble.is_some().into())?;
            gauges.set(LETTERS, &subscriber.name, subscriber.dead_letters as f64)?;
            gauges.set(RETRYING, &subscriber.name, subscriber.retrying as f64)?;
        }
        // Those that are absent are given as 0, so that an alert on one ends when it does.
        for (code, severity) in PROBLEMS {
            let is_it = |found: &Finding| (found.code, found.severity) == (code, severity);
            let labels = format!("{code},{}", <&str>::from(severity));
            gauges.set(PROBLEM, &labels, status.problems.iter().any(is_it).into())?;
        }
        gauges.set(HEAD, "", status.head.0 as f64)
    }

    async fn measure_views(&self, gauges: &Gauges) -> Result<(), Problem> {
        let (set, now) = (self.views.set(LIVE), chrono::Utc::now());
        let summary = set.summary().await.map_err(views_failed)?;
        let count = |found: Option<&i128>| found.map_or(0.0, |count| *count as f64);
        for status in Status::VARIANTS {
            gauges.set(ORDERS, status.into(), count(summary.statuses.get(status)))?;
        }
        for wait in Wait::VARIANTS {
            let since = set.waiting_since(*wait).await.map_err(views_failed)?.unwrap_or(now);
            gauges.set(WAITING, wait.into(), count(summary.waiting.get(wait)))?;
            gauges.set(LONGEST, wait.into(), (now - since).as_seconds_f64().max(0.0))?;
        }
        let overdue = set.overdue(now).await.map_err(views_failed)?;
        gauges.set(OVERDUE, "", overdue.orders as f64)?;
        gauges.set(LONGEST_OVERDUE, "", (now - overdue.since.unwrap_or(now)).as_seconds_f64())?;
        let lapse = set.next_lapse().await.map_err(views_failed)?;
        gauges.set(
            NEXT_LAPSE,
            "",
            lapse.map_or(f64::INFINITY, |at| (at - now).as_seconds_f64()),
        )?;
        for (kind, sums) in [
            (OWED, &summary.owed),
            (DUE, &summary.due),
            (AUTHORISED, &summary.authorised),
            (CHARGED_BACK, &summary.charged_back),
        ] {
            sums.iter().try_for_each(|(currency, sum)| gauges.set(kind, currency, *sum as f64))?;
        }
        Ok(())
    }

    /// The age in seconds of the oldest unpaid refund. It comes from the payment streams, because
    /// the view of an order that has yet to ship dates only its wait for the warehouse.
    async fn longest_owed(&self) -> Result<f64, Problem> {
        let ids = self.views.set(LIVE).earliest_owed().await.map_err(views_failed)?;
        let streams: Vec<_> = ids.iter().map(|id| StreamName::new(Payment::CATEGORY, id)).collect();
        let since = oldest_unpaid(&self.reader.read_merged(&streams).await?).map_err(unreadable)?;
        Ok(since.map_or(0.0, |since| (chrono::Utc::now() - since).as_seconds_f64().max(0.0)))
    }
}

/// When the oldest refund that is not yet paid in full came to be owed.
fn oldest_unpaid(events: &[Recorded]) -> Result<Option<Timestamp>, Unreadable> {
    use PaymentEvent::*;
    let mut refunds = BTreeMap::new();
    for event in events {
        let order = event.stream.id();
        let (refund_id, change) = match event.read::<Payment>()? {
            Some(
                &(RefundRequested { refund_id, amount, .. }
                | RefundReversed { refund_id, amount, .. }
                | RefundReinstated { refund_id, amount, .. }),
            ) => (refund_id, amount),
            Some(
                &(PaymentRefunded(Payout { refund_id, amount, .. })
                | RefundWaived { refund_id, amount, .. }),
            ) => (refund_id, -amount),
            _ => continue,
        };
        let (due, since) = refunds.entry((order, refund_id)).or_insert((0, event.recorded_at));
        if *due == 0 {
            *since = event.recorded_at;
        }
        *due += change;
    }
    Ok(refunds.into_values().filter(|(due, _)| *due > 0).map(|(_, since)| since).min())
}
