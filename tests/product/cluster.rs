//! Shops on real PostgreSQL and Kafka. `scripts/test-cluster` starts the servers and runs these.

mod failover;
mod libpq;
mod looking;
mod loss;
mod outages;
mod publications;
mod replicas;
mod stack;
pub mod standby;
mod topics;

use ciranda_postgres::Scratch;

pub use self::stack::Stack;
use crate::shop::*;

/// A shop with a database of its own, and a prefix of its own for topics and groups.
/// Keep it for as long as the shop runs: dropping it deletes the database.
pub struct Cluster {
    pub site: Site,
    database: Scratch,
}

impl Cluster {
    /// The log and the views on PostgreSQL, with the direct feed.
    pub async fn on_postgres() -> Self {
        let database = Scratch::create().await;
        let site = Site::new().with(&["--log", &database.url(), "--views", &database.url()]);
        Self { site, database }
    }

    /// The same, fed through Kafka.
    pub async fn on_kafka() -> Self {
        let cluster = Self::on_postgres().await;
        Self { site: cluster.through_kafka(&cluster.site), ..cluster }
    }

    pub fn with(self, flags: &[&str]) -> Self {
        Self { site: self.site.with(flags), ..self }
    }

    /// Two replicas of everything.
    pub async fn replicas(&self) -> [Shop; 2] {
        tokio::join!(self.site.start(&[]), self.site.start(&[])).into()
    }

    pub fn through_kafka(&self, site: &Site) -> Site {
        site.clone().with(&["--kafka", &brokers(), "--kafka-prefix", self.prefix()])
    }

    fn prefix(&self) -> &str {
        self.database.name()
    }

    pub fn topic(&self, name: &str) -> String {
        format!("{}.{name}", self.prefix())
    }
}

fn brokers() -> String {
    std::env::var("CIRANDA_TEST_KAFKA")
        .expect("CIRANDA_TEST_KAFKA is set by: scripts/stack up; eval \"$(scripts/stack env)\"")
}

/// Places one-unit orders called `SKU-0` and so on, and returns their ids.
async fn place(shop: &Api, sku: &str, count: usize) -> Vec<String> {
    shop.receive(sku, count as i64).await;
    let ids: Vec<_> = (0..count).map(|n| format!("{sku}-{n}")).collect();
    for id in &ids {
        shop.send("orders", order(id, sku, 1)).await;
    }
    ids
}

/// Checks that, once the shop is idle, this many orders for a SKU are paid and nothing is parked.
async fn expect_paid(shop: &Api, sku: &str, count: usize) {
    shop.idle().await;
    assert_eq!(shop.all(&format!("orders?sku={sku}&status=paid")).await.len(), count);
    assert_eq!(shop.stock(sku).await.1, count as i64);
    assert_eq!(shop.all("dead-letters").await, [] as [serde_json::Value; 0]);
}

/// One subscriber's line of the status, if the shop can give it.
async fn subscriber(shop: &Api, name: &str) -> Option<serde_json::Value> {
    let status = shop.get("status").await.body;
    status["subscribers"].as_array()?.iter().find(|line| line["name"] == name).cloned()
}
