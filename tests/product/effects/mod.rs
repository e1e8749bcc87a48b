//! Money, mail and webhooks, counted where they arrive. Each story takes a [`Live`] shop, so that
//! any store and any number of replicas can run it.

mod checkout;
mod clock;
mod contacts;
mod disputes;
mod edits;
mod gateway;
mod invoices;
mod loss;
mod mail;
mod providers;
mod repeats;
mod retries;
mod settings;
mod test_key;
mod webhooks;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;

use crate::doubles::{Gateway, MAIL_FROM, Outside, WEBHOOK_SECRET};
use crate::shop::*;

/// Makes each story a test of one process on SQLite.
macro_rules! on_sqlite {
    ($($story:ident),* $(,)?) => {
        mod on_sqlite {
            $(#[tokio::test]
            async fn $story() {
                let site = $crate::shop::Site::new();
                super::$story(&mut $crate::effects::Live::open(site, 1).await).await;
            })*
        }
    };
}
use on_sqlite;

/// Makes each story a test of two replicas on PostgreSQL and Kafka.
macro_rules! on_kafka {
    ($($story:ident),* $(,)?) => {
        #[cfg(all(feature = "kafka", feature = "postgres"))]
        mod on_kafka {
            $(#[tokio::test]
            #[ignore = "needs PostgreSQL and Kafka"]
            async fn $story() {
                let cluster = $crate::cluster::Cluster::on_kafka().await;
                super::$story(&mut $crate::effects::Live::open(cluster.site.clone(), 2).await).await;
            })*
        }
    };
}
use on_kafka;

const SKU: &str = "mug";

/// A shop in stock of [`SKU`], whose replicas all talk to one set of doubles.
pub struct Live {
    site: Site,
    pub outside: Outside,
    replicas: Vec<Shop>,
    replica_count: usize,
    /// Whether mail and webhooks are on at the next start.
    sends_messages: bool,
    /// Variables for the next start. An empty one takes the place of the usual setting.
    variables: Vec<(&'static str, String)>,
}

impl Live {
    pub async fn open(site: Site, replica_count: usize) -> Self {
        let (outside, replicas, variables) = (Outside::start(), Vec::new(), Vec::new());
        let mut live =
            Self { site, outside, replicas, replica_count, sends_messages: true, variables };
        live.start().await;
        live.receive(SKU, 1_000_000).await;
        live
    }

    async fn start(&mut self) {
        self.start_with(&[]).await;
    }

    /// Starts the replicas that are not running. The flags override the usual settings.
    pub async fn start_with(&mut self, flags: &[&str]) {
        let Outside { gateway, mailbox, receiver } = &self.outside;
        let launch = |_| {
            let mut command = self.site.serve(flags);
            command.env("CIRANDA_GATEWAY", "stripe").env("CIRANDA_RETRY_ATTEMPTS", "3");
            command
                .env("CIRANDA_STRIPE_URL", gateway.url())
                .env("CIRANDA_STRIPE_KEY", Gateway::KEY)
                .env("CIRANDA_STRIPE_WEBHOOK_SECRET", Gateway::WEBHOOK_SECRET);
            command
                .env("CIRANDA_MAIL_FROM", MAIL_FROM)
                .env("CIRANDA_WEBHOOK_SECRET", WEBHOOK_SECRET);
            if self.sends_messages {
                command.env("CIRANDA_SMTP_URL", mailbox.url());
                command.env("CIRANDA_WEBHOOK_URL", receiver.url());
            }
            // The double has no rate limit.
            command.env("CIRANDA_STRIPE_RATE", "10000").envs(self.variables.iter().cloned());
            self.site.launch(command)
        };
        let started = join_all((self.replicas.len()..self.replica_count).map(launch)).await;
        self.replicas.extend(started);
    }

    /// Starts again with a setting left at its default.
    async fn restart_without(&mut self, variable: &'static str) {
        self.stop().await;
        self.variables.push((variable, String::new()));
        self.start().await;
    }

    async fn kill(&mut self) {
        join_all(self.replicas.drain(..).map(Shop::kill)).await;
    }

    /// Returns what they logged.
    pub async fn stop(&mut self) -> String {
        join_all(self.replicas.drain(..).map(Shop::stop)).await.concat()
    }

    /// The replicas in turn.
    fn replica(&self, turn: usize) -> &Api {
        &self.replicas[turn % self.replicas.len()]
    }

    /// Sends commands many at a time, spread over the replicas.
    async fn send_all(&self, commands: impl IntoIterator<Item = (String, Value)>) {
        let send = |(turn, (path, body)): (_, (String, _))| async move {
            self.replica(turn).send(&path, body).await;
        };
        stream::iter(commands.into_iter().enumerate()).for_each_concurrent(16, send).await;
    }

    /// Places a [`purchase`] for each of the ids that it returns.
    async fn place(&self, prefix: &str, count: usize) -> Vec<String> {
        let ids: Vec<_> = (0..count).map(|n| format!("{prefix}-{n}")).collect();
        self.send_all(ids.iter().map(|id| ("orders".into(), purchase(id)))).await;
        ids
    }

    /// Posts one of Stripe's events, signed as Stripe would have `age` seconds ago.
    async fn post_signed(&self, kind: &str, object: &Value, age: i64) -> Answer {
        let body = serde_json::to_string_pretty(&json!({"type": kind, "data": {"object": object}}));
        let (body, time) = (body.unwrap(), chrono::Utc::now().timestamp() - age);
        let key = Hmac::<Sha256>::new_from_slice(Gateway::WEBHOOK_SECRET.as_bytes()).unwrap();
        let tag =
            const_hex::encode(key.chain_update(format!("{time}.{body}")).finalize().into_bytes());
        let request = self.request(reqwest::Method::POST, "gateway/stripe").body(body);
        Answer::to(request.header("stripe-signature", format!("t={time},v1={tag}"))).await.unwrap()
    }

    pub async fn webhook(&self, kind: &str, object: &Value) {
        self.post_signed(kind, object, 0).await.is(200);
    }

    /// Holds the gateway's next list of refunds back until the result is dropped.
    fn delay_next_look(&self) -> std::sync::mpsc::Sender<()> {
        let (delay, receiver) = std::sync::mpsc::channel();
        self.outside.gateway.books().delays_refund_list = Some(receiver);
        delay
    }

    /// Waits until that list has been asked for.
    async fn looking(&self, why: &str) {
        until_true(why, || self.outside.gateway.books().delays_refund_list.is_none()).await;
    }

    /// Checks that all ends with no dead letter, and that the audit agrees.
    async fn ends_well(&self) {
        self.idle().await;
        assert_eq!(self.all("dead-letters").await, [] as [Value; 0]);
        self.site.run(&["audit"]).await.success();
    }
}

impl std::ops::Deref for Live {
    type Target = Api;

    fn deref(&self) -> &Api {
        self.replica(0)
    }
}

/// Four mugs for 1,000 pence, by card, from a buyer with an address of their own.
fn purchase(id: &str) -> Value {
    with(order(id, SKU, 4), json!({"contact": {"name": "A. Buyer", "email": email(id)}}))
}

/// A [`purchase`] with these fields in its `payment`.
fn paid_with(id: &str, payment: Value) -> Value {
    paying(purchase(id), payment)
}

fn email(id: &str) -> String {
    format!("{id}@buyer.example")
}

fn units(line: usize, quantity: i64) -> Value {
    json!({"lines": [{"line": line, "quantity": quantity}]})
}

async fn until_true(what: &str, holds: impl Fn() -> bool) {
    eventually(what, async || holds().then_some(())).await;
}

/// Waits until `status` shows a subscriber in trouble, in words that include these.
async fn trouble(shop: &Api, subscriber: &str, words: &str) -> String {
    eventually(&format!("{subscriber} shows `{words}`"), async || {
        let status = shop.read("status").await;
        let mut all = status["subscribers"].as_array().unwrap().iter();
        let trouble = all.find(|s| s["name"] == subscriber)?["trouble"].as_str()?;
        trouble.contains(words).then(|| trouble.to_owned())
    })
    .await
}
