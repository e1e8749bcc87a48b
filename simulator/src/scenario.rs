//! The steps of a run: trade under faults, heal, check, see every order to its end, check again.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use chrono::TimeDelta;
use ciranda_domain::events::shipment::Returned;
use ciranda_kernel::Timestamp;
use ciranda_log::{Commit, Put, Reader, Store};
use ciranda_reactors::gateway::NoGateway;
use ciranda_runtime::dead_letter::{DeadLetter, LETTERS};
use ciranda_runtime::operations::Command;
use ciranda_runtime::rebuilds::{FROZEN, Frozen, Replay};
use ciranda_runtime::retry::RETRIES;
use ciranda_runtime::{Context, DEADLINES, Idempotency, Services, dead_letter, progress};
use ciranda_views::orders::{LineView, OrderView, Status, Wait};
use futures_util::future::join_all;
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use crate::action::Action;
use crate::checks::{self, Inspector};
use crate::client::Client;
use crate::cluster::{Cluster, FAR_OFF, Node};
use crate::counts::Fault;
use crate::gateway::{GOOD_CARD, WEEKS};
use crate::loss::Replica;
use crate::outside;
use crate::placement::SKUS;
use crate::sets;
use crate::shop::Shop;
use crate::stock;

pub type Outcome<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

/// All in simulated time.
const FAULTS_LAST_MAX: Duration = Duration::from_secs(3);
const RECOVERY_MAX: Duration = Duration::from_secs(120);
const BLACKOUT: Duration = Duration::from_secs(25 * 3_600);
const LOOK_EVERY: Duration = Duration::from_millis(60);
/// Review, buyer, restock, warehouse, carrier, a return, a debt and its refund, with room for a card that
/// fails.
const WAITS_MAX: usize = 11;

struct Scenario {
    shop: Arc<Shop>,
    cluster: Arc<Cluster>,
    client: Arc<Client>,
    services: Services,
    reader: Reader,
    replica: Mutex<Option<Replica>>,
}

pub async fn play(shop: &Arc<Shop>) -> Outcome {
    let cluster = Cluster::start(shop);
    let client = Arc::new(Client { cluster: cluster.clone(), sent: Mutex::default() });
    let (reader, replica) = (read_without_faults(shop).await?, Mutex::default());
    let services = cluster.services(Arc::new(NoGateway));
    let mut scenario = Scenario { shop: shop.clone(), cluster, client, services, reader, replica };

    let trade = timeout(RECOVERY_MAX, scenario.trade());
    trade.await.map_err(|_| "a command was never answered")??;
    // Orders are sometimes left waiting, so that deadlines of a few seconds pass too.
    if shop.dice.one_in(3) {
        shop.dice.pause(1_000..=2_500).await;
    }
    scenario.until_quiet().await?;
    if !scenario.pending_for_weeks().is_empty() {
        Inspector::new(shop, &scenario.reader).await?.audit(false).await?;
        scenario.black_out(WEEKS);
        scenario.until_quiet().await?;
    }
    let mut books_at_loss = None;
    if let Some(replica) = scenario.replica.get_mut().take() {
        let take_over = timeout(RECOVERY_MAX, replica.take_over(&scenario.client));
        books_at_loss = take_over.await.map_err(|_| "the shop never came back from a loss")??;
        scenario.reader = read_without_faults(shop).await?;
        scenario.until_quiet().await?;
    }

    let inspector = Inspector::new(shop, &scenario.reader).await?;
    inspector.audit(true).await?;
    let orders = inspector.orders().await?;
    inspector.stock(&orders).await?;
    orders.iter().filter_map(checks::ending).for_each(|ending| shop.dice.count_ending(ending));
    if shop.violations().is_empty() {
        scenario.finish(&inspector, orders).await?;
        inspector.audit(true).await?;
    }
    let sent = std::mem::take(&mut *scenario.client.sent.lock());
    inspector.books(&sent, books_at_loss.as_ref(), &scenario.cluster.rules).await
}

async fn read_without_faults(shop: &Shop) -> Outcome<Reader> {
    Ok(ciranda_log::open(Arc::new(shop.log.clone()), shop.model.catalog.clone()).await?.0)
}

impl Scenario {
    async fn trade(&self) -> Outcome {
        let inspector = Inspector::new(&self.shop, &self.reader).await?;
        let (client, dice) = (self.client.clone(), &self.shop.dice);
        let mut clients = JoinSet::new();
        clients.spawn(async move {
            let dice = &client.cluster.shop.dice;
            stock::open(&client).await;
            let mut all = JoinSet::new();
            for number in 1..=dice.number(4..=10) {
                all.spawn(client.clone().buy(format!("o{number}")));
            }
            for number in 1..=dice.number(0..=2) {
                all.spawn(client.clone().import(format!("h{number}")));
            }
            for sku in SKUS {
                all.spawn(stock::keep(client.clone(), sku));
            }
            if dice.strikes(Fault::LongQueue) {
                all.spawn(stock::sell_ahead(client.clone()));
            }
            for index in 0..client.cluster.shop.model.clients.len() {
                all.spawn(client.clone().follow_declaration(index));
            }
            all.join_all().await;
        });
        let (heal_at, audit_at) = (Instant::now() + FAULTS_LAST_MAX, dice.number(0..=6));
        let mut round = 0;
        while Instant::now() < heal_at && clients.try_join_next().transpose()?.is_none() {
            dice.pause(50..=400).await;
            self.inject_outside_faults().await?;
            if round == audit_at {
                inspector.audit(false).await?;
            }
            round += 1;
        }
        dice.heal();
        self.shop.state.lock().clock_error = TimeDelta::zero();
        clients.join_all().await;
        Ok(())
    }

    /// Faults that come from outside the processes, and what operators do meanwhile.
    async fn inject_outside_faults(&self) -> Outcome {
        let (shop, dice) = (&self.shop, &self.shop.dice);
        if dice.strikes(Fault::Blackout) {
            self.black_out(BLACKOUT);
            if dice.strikes(Fault::CheckpointRewound) {
                let mut rewind = Commit::new(dice.id(), shop.now());
                rewind.puts = self
                    .services
                    .subscribers()
                    .map(|name| Put::delete(progress::key(name)))
                    .collect();
                shop.log.append(Arc::new(vec![rewind])).await?;
            }
        }
        let error = TimeDelta::hours(dice.pick(&[2, 30, 90 * 24]));
        if dice.strikes(Fault::ClockAhead) {
            shop.state.lock().clock_error = error;
        } else if dice.strikes(Fault::ClockBehind) {
            shop.state.lock().clock_error = -error;
        } else if dice.one_in(3) {
            shop.state.lock().clock_error = TimeDelta::zero();
        }
        if self.replica.lock().is_none() && dice.strikes(Fault::LogLostTail) {
            *self.replica.lock() = Some(Replica::fall_behind(&self.client));
        }
        if dice.strikes(Fault::Rebuild) {
            let (id, head) = (dice.id(), self.reader.head().await?);
            self.operate(
                &id.to_string(),
                if dice.one_in(3) {
                    Command::Freeze { set: Frozen { id, position: head, as_of: None }, others: 0 }
                } else {
                    Command::Replay { replay: Replay { id, verify: true }, head }
                },
            )
            .await;
            if self.reader.record(&format!("{FROZEN}{id}")).await?.is_some()
                && dice.strikes(Fault::SetDropped)
            {
                dice.pause(0..=300).await;
                shop.state.lock().dropped_sets.push(id);
                self.operate(&id.to_string(), Command::Drop).await;
            }
        }
        if dice.strikes(Fault::Upgrade) {
            self.cluster.end_all();
            sets::outdate(shop).await?;
        }
        if dice.one_in(3) {
            self.retry_dead_letters().await?;
        }
        Ok(())
    }

    fn black_out(&self, length: Duration) {
        self.cluster.end_all();
        self.shop.state.lock().skipped += length;
        let forgotten = self.shop.ledger.lock().forget_keys();
        (0..forgotten).for_each(|_| self.shop.dice.count(Fault::GatewayForgotKey));
    }

    /// The keys of the calls that the gateway will not decide before time is skipped.
    fn pending_for_weeks(&self) -> Vec<String> {
        self.shop.ledger.lock().pending_at(self.shop.now() + RECOVERY_MAX)
    }

    /// The dead letters or retries, but for those that wait for such a call. Nothing may wait behind
    /// that call, unless it was a dead letter, which holds up its order.
    async fn unfinished(&self, family: &str) -> Outcome<Vec<DeadLetter>> {
        let pending = self.pending_for_weeks();
        let mut letters = dead_letter::list(&self.reader, family, None, None, usize::MAX).await?;
        letters.retain(|letter| {
            let order = letter.order_id.as_deref().unwrap_or_default();
            let may_wait = letter.events.len() == 1 || self.shop.has_seen(order, "DeadLettered");
            let first = letter.first_event().map(|id| id.to_string());
            let is_a_call = letter.service == "payment-gateway";
            // A refund in several parts makes a call for each, and all their keys start with its id.
            let is_pending = |id: String| pending.iter().any(|key| key.starts_with(&id));
            !(is_a_call && may_wait && first.is_some_and(is_pending))
        });
        Ok(letters)
    }

    /// Sends an operator's command once. The caller checks later whether it took effect.
    async fn operate(&self, name: &str, command: Command) {
        let key = Idempotency::new("operator", self.shop.dice.id().as_bytes(), &[]);
        let context = Context { idempotency: Some(key), ..Context::default() };
        let submit =
            |node: Arc<Node>| async move { node.operations.submit(name, command, context).await };
        self.cluster.visit(submit).await;
    }

    /// Returns whether there were any dead letters.
    async fn retry_dead_letters(&self) -> Outcome<bool> {
        let letters = self.unfinished(LETTERS).await?;
        let (any, mut unasked) = (!letters.is_empty(), Vec::new());
        for letter in letters {
            let request = dead_letter::Action::Retry.request_key(&letter.id());
            if self.reader.record(&request).await?.is_none() {
                self.shop.dice.count(Fault::DeadLetterRetried);
                unasked.push(letter);
            }
        }
        if !unasked.is_empty() {
            self.operate("", Command::RetryAll(unasked)).await;
        }
        Ok(any)
    }

    async fn until_quiet(&self) -> Outcome {
        let limit = Instant::now() + RECOVERY_MAX;
        while let Some(why) = self.pending_work().await? {
            if Instant::now() > limit {
                return Err(format!("the shop never went quiet: {why}").into());
            }
            sleep(LOOK_EVERY).await;
        }
        Ok(())
    }

    /// Why something may yet happen without a further command.
    async fn pending_work(&self) -> Outcome<Option<String>> {
        #[derive(Deserialize)]
        struct Deadline {
            due: Timestamp,
            set_at: Timestamp,
        }
        let reader = &self.reader;
        if self.retry_dead_letters().await? {
            return Ok(Some("there are dead letters".into()));
        }
        // A retry is stored before its checkpoint moves, so in this order neither is missed.
        let head = reader.head().await?;
        for name in self.services.subscribers().chain([ciranda_projector::NAME]) {
            let progress = progress::of(reader, name).await?.unwrap_or_default();
            if progress.position < head {
                return Ok(Some(format!("{name} is short of {head}: {progress:?}")));
            }
        }
        if let Some(letter) = self.unfinished(RETRIES).await?.pop() {
            return Ok(Some(format!(
                "{} is retrying {}: {}",
                letter.service, letter.key, letter.error
            )));
        }
        if self.shop.state.lock().unsettled_until >= Instant::now() {
            return Ok(Some("a commit is on its way".into()));
        }
        if let Some(why) = outside::pending_work(&self.shop, reader).await? {
            return Ok(Some(why));
        }
        if reader.head().await? != head {
            return Ok(Some("the log has moved on".into()));
        }
        for record in reader.records(DEADLINES, None, usize::MAX).await? {
            let (Deadline { due, set_at }, now) = (record.parse()?, self.shop.now());
            if due < now + FAR_OFF / 2 {
                // A deadline that is meant to be long is not waited for, and its time is skipped.
                // One that was measured from a clock that was ahead gets a stand-in instead.
                let start = if due < set_at { now } else { set_at.max(now) };
                if due > start + RECOVERY_MAX / 2 {
                    self.black_out((due - now).to_std()?);
                }
                return Ok(Some(format!("{} has not fired", record.key)));
            }
        }
        sets::pending_work(&self.shop, reader).await
    }

    /// Checks `waiting_for`: doing what it names must be accepted, and must move the order on.
    async fn finish(&self, inspector: &Inspector<'_>, mut orders: Vec<OrderView>) -> Outcome {
        for _ in 0..WAITS_MAX {
            if orders.iter().all(|order| order.waiting_for.is_none()) {
                return Ok(());
            }
            stock::restock(&self.client, &orders).await;
            join_all(orders.iter().map(|order| self.end_wait(order))).await;
            self.until_quiet().await?;
            let later = inspector.orders().await?;
            for (before, after) in orders.iter().zip(&later) {
                // After a loss, a new card can turn out to be a challenge that the log had forgotten.
                // And a hold can turn out to have lapsed once the rest is paid, which is a new debt.
                let is_same = |wait: &Wait| {
                    after.waiting_for == Some(*wait)
                        && after.payment.attempts == before.payment.attempts
                        && after.payment.authorised == before.payment.authorised
                };
                if let Some(wait) = before.waiting_for.filter(is_same) {
                    return Err(format!("order {} still waits for {wait:?}", after.id).into());
                }
            }
            orders = later;
        }
        Err("an order never stopped waiting".into())
    }

    async fn end_wait(&self, order: &OrderView) {
        let (id, Some(wait)) = (&order.id, order.waiting_for) else { return };
        let reference = || self.shop.dice.number(9..=1 << 60);
        let action = match wait {
            Wait::Review => Action::Review(true),
            Wait::Buyer if order.status == Status::Pending => Action::Retry(GOOD_CARD),
            Wait::Buyer | Wait::Payment => Action::Confirm(order.payment.due, reference()),
            Wait::Warehouse => Action::Dispatch(None, None),
            // One receipt for each SKU serves them all.
            Wait::Restock => return,
            Wait::Carrier if self.shop.dice.one_in(4) => Action::Lose(None),
            Wait::Carrier => Action::Deliver(None),
            Wait::Return if self.shop.dice.one_in(2) => Action::CloseReturnRequests,
            Wait::Return => {
                let awaited = order.lines.iter().filter(|line| line.return_requested > 0);
                let back = |it: &LineView| Returned {
                    line: it.line,
                    quantity: it.return_requested,
                    restock: true,
                };
                Action::Return(awaited.map(back).collect(), None, self.shop.dice.one_in(2))
            }
            Wait::Refund => Action::Settle(order.payment.refund_due, reference(), None),
            // These wait on a service, and every service has finished.
            Wait::Stock | Wait::Screening | Wait::Cancellation => return,
        };
        let accepted = self.client.send(id, action).await;
        self.shop.require(accepted, || format!("order {id} waits for {wait:?}, and refuses it"));
    }
}
