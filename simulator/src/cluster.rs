//! One to three processes with their roles, each started again whenever it ends.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use ciranda_domain::location::Locations;
use ciranda_domain::rules::{GatewayKind, Rules, Seller, Velocity};
use ciranda_log::Store;
use ciranda_projector::Definition;
use ciranda_reactors::gateway::Gateway;
use ciranda_runtime::operations::Operations;
use ciranda_runtime::{CommandHandler, CommandHandlers, Runtime, Services};
use ciranda_views::Views;
use parking_lot::Mutex;

use crate::counts::Fault;
use crate::handlers;
use crate::process::Process;
use crate::shop::Shop;

pub const BLOCKED_CUSTOMER: &str = "blocked";
/// A deadline that no run reaches, even with the clock wrong by months in both directions.
pub const FAR_OFF: Duration = Duration::from_secs(3 * 365 * 24 * 3_600);

const ZONES: [&str; 3] = ["UTC", "Europe/Berlin", "America/Sao_Paulo"];

pub struct Cluster {
    pub shop: Arc<Shop>,
    pub rules: Rules,
    retry_attempts: u32,
    slots: Vec<Slot>,
}

#[derive(Default)]
struct Slot {
    roles: Vec<&'static str>,
    process: Mutex<Option<Arc<Process>>>,
    node: Mutex<Option<Arc<Node>>>,
}

/// A process that has started. Every one takes commands.
pub struct Node {
    pub process: Arc<Process>,
    pub handlers: CommandHandlers,
    pub operations: CommandHandler<Operations>,
    pub locations: Locations,
}

impl Cluster {
    pub fn start(shop: &Arc<Shop>) -> Arc<Self> {
        let dice = &shop.dice;
        let mut slots: Vec<_> = (0..dice.pick(&[1, 2, 2, 3])).map(|_| Slot::default()).collect();
        for &role in shop.model.catalog.services.iter().chain([&ciranda_projector::NAME]) {
            let home = dice.index(slots.len());
            for (index, slot) in slots.iter_mut().enumerate() {
                slot.roles.extend((index == home || dice.one_in(3)).then_some(role));
            }
        }
        let (rules, retry_attempts) = (rules(shop), dice.pick(&[1, 2, 3]));
        let cluster = Arc::new(Self { shop: shop.clone(), rules, retry_attempts, slots });
        for index in 0..cluster.slots.len() {
            tokio::spawn(cluster.clone().supervise(index));
        }
        cluster
    }

    /// Does something in one of the processes. `None` if that one is down, or dies meanwhile.
    pub async fn visit<T, F: Future<Output = T>>(
        &self,
        work: impl FnOnce(Arc<Node>) -> F,
    ) -> Option<T> {
        let node = self.slots[self.shop.dice.index(self.slots.len())].node.lock().clone()?;
        let death = node.process.death.clone();
        tokio::select! {
            biased;
            () = death.cancelled() => None,
            output = work(node) => Some(output),
        }
    }

    pub fn services(&self, gateway: Arc<dyn Gateway>) -> Services {
        let mut services = ciranda_reactors::services(&self.rules, gateway);
        services.add_effect(Arc::new(handlers::Mail));
        services.extend(&self.shop.model.services);
        services
    }

    pub fn end_all(&self) {
        self.slots.iter().filter_map(|slot| slot.process.lock().clone()).for_each(|p| p.end());
    }

    async fn supervise(self: Arc<Self>, index: usize) {
        let slot = &self.slots[index];
        loop {
            while self.shop.state.lock().is_closed {
                self.shop.dice.pause(50..=100).await;
            }
            let process = Process::new(&self.shop);
            *slot.process.lock() = Some(process.clone());
            tokio::select! {
                biased;
                () = process.death.cancelled() => {}
                // A process that cannot reach the log when it starts gives up, as the real one does.
                _ = self.live(slot, &process) => process.end(),
            }
            *slot.node.lock() = None;
            self.shop.dice.pause(5..=400).await;
        }
    }

    async fn live(
        &self,
        slot: &Slot,
        process: &Arc<Process>,
    ) -> Result<(), Box<dyn Error + Send + Sync>> {
        let (reader, writer) =
            ciranda_log::open(process.clone(), self.shop.model.catalog.clone()).await?;
        let runtime = Runtime::new(reader, writer, process.clone(), Some(self.retry_attempts));
        // As at a real start, a log that has lost events is refused.
        if !crate::loss::witnessed(&self.shop, runtime.reader()).await?.is_empty() {
            return Ok(());
        }
        runtime.watch_log();
        let runs = |role: &str| slot.roles.contains(&role);
        let (handlers, subscriptions) = self.services(process.clone()).start(&runtime, runs);
        for subscription in subscriptions {
            runtime.subscribe(handlers::unreliable(&self.shop, subscription));
        }
        if runs(ciranda_projector::NAME) {
            let views = Views::open(process.clone(), self.shop.log.id()).await?;
            let (projections, time_zone) =
                (self.shop.model.projections.clone(), self.rules.time_zone.clone());
            ciranda_projector::start(&runtime, views, Definition { projections, time_zone });
        }
        let operations = runtime.command_handler(Operations);
        let locations = self.rules.locations.clone();
        let node = Node { process: process.clone(), handlers, operations, locations };
        *slot.node.lock() = Some(Arc::new(node));
        loop {
            self.shop.dice.pause(100..=900).await;
            if self.shop.dice.strikes(Fault::CleanStop) {
                *slot.node.lock() = None;
                runtime.stop().await;
                return Ok(());
            }
        }
    }
}

/// Deadlines are about as long as the clients' pauses, so that the two race.
fn rules(shop: &Shop) -> Rules {
    let dice = &shop.dice;
    let deadline = || if dice.one_in(3) { FAR_OFF } else { dice.millis(20..=600) };
    let velocity = Velocity { orders: 2, window: Duration::from_secs(60) };
    Rules {
        review_over: [("GBP".into(), dice.number(800..=4_000))].into(),
        velocity: dice.one_in(3).then_some(velocity),
        review_all: dice.one_in(20),
        blocked_customers: [BLOCKED_CUSTOMER.into()].into(),
        review_deadline: deadline(),
        payment_deadline: deadline(),
        gateway: Some(GatewayKind::Real),
        invoice_series: "INV".into(),
        credit_note_series: "CN".into(),
        seller: Arc::new(Seller { name: Some("The Shop".into()), ..Seller::default() }),
        time_zone: dice.pick(&ZONES).parse().expect("they are zones"),
        locations: Locations::new(shop.locations).expect("they are names"),
    }
}
