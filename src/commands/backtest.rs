//! `ciranda backtest`. It reads a running shop's orders, and changes nothing.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use ciranda_domain::calendar::TimeZone;
use ciranda_domain::events::order::Reason;
use ciranda_domain::events::screening::Rule;
use ciranda_domain::money::{self, Amount};
use ciranda_domain::rules::Rules;
use ciranda_domain::services::fraud::{Candidate, ORDERS_REMEMBERED_MAX};
use ciranda_kernel::Timestamp;
use ciranda_query_api::Moment;
use ciranda_views::orders::{OrderView, Status};
use serde::Serialize;
use serde_json::json;

use crate::client::{Client, ClientArgs};
use crate::fraud::FraudSettings;
use crate::output::{self, cell, say};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    fraud: FraudSettings,

    /// The first day in the shop's time zone, or an RFC 3339 time [default: from the first order]
    #[arg(long, value_name = "DAY", value_parser = moment)]
    from: Option<Moment>,

    /// The last day, itself included, or a time [default: to the last order]
    #[arg(long, value_name = "DAY", value_parser = moment)]
    to: Option<Moment>,

    #[command(flatten)]
    client: ClientArgs,
}

#[derive(Default, Serialize)]
struct Report {
    /// How many orders of the period reached screening.
    screened: u64,
    held: u64,
    rejected: u64,
    /// For each way of ending, how many orders the rules stop and how many they let through.
    outcomes: BTreeMap<String, Split>,
    orders: Vec<Stopped>,
}

#[derive(Default, Serialize)]
struct Split {
    stopped: u64,
    cleared: u64,
}

#[derive(Serialize)]
struct Stopped {
    id: String,
    ordered_at: Timestamp,
    customer_id: Option<String>,
    currency: String,
    /// As it was placed.
    total: Amount,
    rule: Rule,
    outcome: String,
}

pub async fn run(Args { fraud, from, to, client }: Args) -> Result<ExitCode> {
    let rules = fraud.rules();
    let Rules { review_over, velocity, review_all, blocked_customers, .. } = &rules;
    ensure!(
        !review_over.is_empty()
            || velocity.is_some()
            || *review_all
            || !blocked_customers.is_empty(),
        "name a rule to try: --review-over, --review-velocity, --review-all or --blocked-customers"
    );
    let shop = client.connect()?;
    let zone: TimeZone =
        cell(&shop.get("me").await?["time_zone"]).parse().map_err(|e| anyhow!("{e}"))?;
    let (from, to) = (from.map(|it| it.start(&zone)), to.map(|it| it.end(&zone)));
    ensure!(from.zip(to).is_none_or(|(from, to)| from <= to), "--from is after --to");
    let report = replay(&shop, &rules, from, to).await?;
    if client.json { output::json(&report) } else { print(&report, &zone) }
        .map(|()| ExitCode::SUCCESS)
}

async fn replay(
    shop: &Client,
    rules: &Rules,
    from: Option<Timestamp>,
    to: Option<Timestamp>,
) -> Result<Report> {
    // An order just before the period still counts towards its customer's velocity.
    let window = rules.velocity.map(|rule| rule.window).unwrap_or_default();
    let read_from = from.map(|from| from - window).filter(|time| time.timestamp() > 0);
    let time = |time: Option<Timestamp>| time.map(|time| time.to_rfc3339());
    let filters = [("sort", Some("oldest".into())), ("from", time(read_from)), ("to", time(to))];
    let (mut report, mut customers) = (Report::default(), HashMap::<String, VecDeque<_>>::new());
    let screen = async |json| {
        let order: OrderView = serde_json::from_value(json)?;
        let OrderView { customer_id, currency, ordered_at, cancellation, .. } = &order;
        if cancellation.as_ref().is_some_and(|cause| cause.reason == Reason::OutOfStock) {
            return Ok(());
        }
        let counted = customer_id.clone().filter(|_| rules.velocity.is_some());
        let earlier = counted.map(|id| customers.entry(id).or_default());
        if from.is_none_or(|from| *ordered_at >= from) {
            let (customer_id, total) =
                (customer_id.as_deref(), total_as_placed(shop, &order).await?);
            let candidate = Candidate {
                customer_id,
                currency,
                total,
                ordered_at: *ordered_at,
                earlier: earlier.as_deref(),
            };
            report.add(&order, total, candidate.objection(rules));
        }
        if let Some(earlier) = earlier {
            earlier.push_back(*ordered_at);
            earlier.drain(..earlier.len().saturating_sub(ORDERS_REMEMBERED_MAX));
        }
        Ok(())
    };
    shop.for_each("orders", &filters, screen).await?;
    Ok(report)
}

/// An edit changes the view's total, and is not screened.
async fn total_as_placed(shop: &Client, order: &OrderView) -> Result<Amount> {
    if order.edits.is_empty() {
        return Ok(order.total);
    }
    let history = shop.get(&format!("orders/{}/history?limit=1", order.id)).await?;
    history["items"][0]["data"]["total"]
        .as_i64()
        .context("an order's history does not start with its total")
}

impl Report {
    fn add(&mut self, order: &OrderView, total: Amount, rule: Rule) {
        let outcome = outcome(order);
        let split = self.outcomes.entry(outcome.clone()).or_default();
        self.screened += 1;
        match rule {
            Rule::None => return split.cleared += 1,
            Rule::BlockList => self.rejected += 1,
            _ => self.held += 1,
        }
        split.stopped += 1;
        let OrderView { id, ordered_at, customer_id, currency, .. } = order.clone();
        self.orders.push(Stopped { id, ordered_at, customer_id, currency, total, rule, outcome });
    }
}

fn outcome(OrderView { status, cancellation, payment, .. }: &OrderView) -> String {
    match (status, cancellation) {
        _ if payment.charged_back > 0 => "charged_back".into(),
        (Status::Cancelled, Some(cause)) => format!("cancelled_{}", cell(&json!(cause.reason))),
        _ if payment.paid > 0 && payment.refunded == payment.paid => "refunded".into(),
        (Status::Shipped | Status::Delivered, _) => <&str>::from(status).into(),
        _ => "open".into(),
    }
}

fn print(
    Report { screened, held, rejected, outcomes, orders }: &Report,
    zone: &TimeZone,
) -> Result<()> {
    if !orders.is_empty() {
        let row = |order: &Stopped| {
            [
                order.id.clone(),
                zone.day_of(order.ordered_at).to_string(),
                order.customer_id.clone().unwrap_or_default(),
                money::display(order.total, &order.currency),
                cell(&json!(order.rule)),
                order.outcome.clone(),
            ]
        };
        output::table(
            ["ORDER", "DAY", "CUSTOMER", "TOTAL", "RULE", "OUTCOME"],
            orders.iter().map(row),
        )?;
        say!("")?;
    }
    say!("Of {screened} orders, these rules would have held {held} and rejected {rejected}.")?;
    if *screened > 0 {
        let row = |(outcome, split): (&String, &Split)| {
            [outcome.clone(), split.stopped.to_string(), split.cleared.to_string()]
        };
        output::table(["OUTCOME", "STOPPED", "CLEARED"], outcomes.iter().map(row))?;
    }
    Ok(())
}

fn moment(text: &str) -> Result<Moment, &'static str> {
    text.to_owned().try_into()
}
