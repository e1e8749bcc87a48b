//! A payment provider with books of its own. It moves money for every call that it does not
//! recognise, so a careless repeat shows in its ledger.

use std::collections::BTreeMap;

use async_trait::async_trait;
use ciranda_domain::money::Amount;
use ciranda_reactors::gateway::{Call, Gateway, GatewayAnswer};
use ciranda_runtime::Failure;
use tokio::time::Instant;

use crate::counts::Fault;
use crate::process::Process;

pub const GOOD_CARD: &str = "secret-good-card";
pub const BAD_CARD: &str = "secret-bad-card";

#[derive(Default)]
pub struct Ledger {
    entries: Vec<Entry>,
    /// The idempotency keys that it still remembers, with their entries.
    keys: BTreeMap<String, usize>,
}

struct Entry {
    key: String,
    order: String,
    /// Negative for a refund.
    amount: Amount,
    answer: GatewayAnswer,
    pending_until: Instant,
}

impl Ledger {
    /// Returns how many there were.
    pub fn forget_keys(&mut self) -> usize {
        std::mem::take(&mut self.keys).len()
    }

    /// The money that moved for an order. Refunds are negative.
    pub fn movements(&self, order: &str) -> impl Iterator<Item = Amount> {
        let moved = |entry: &&Entry| matches!(entry.answer, GatewayAnswer::Done { .. });
        self.entries.iter().filter(move |e| e.order == order).filter(moved).map(|e| e.amount)
    }

    fn find(&self, call: &Call<'_>) -> Option<usize> {
        let search = || self.entries.iter().position(|entry| entry.key == call.key);
        self.keys.get(&call.key).copied().or_else(|| call.ask_first.then(search)?)
    }
}

impl Process {
    async fn call(
        &self,
        call: &Call<'_>,
        amount: Amount,
        grants: impl FnOnce() -> bool,
    ) -> Result<GatewayAnswer, Failure> {
        let dice = &self.shop.dice;
        dice.pause(0..=60).await;
        self.step().await;
        if dice.strikes(Fault::GatewayDown) {
            return Err(Failure::Outage("the gateway is down".into()));
        }
        let (answer, pending) = {
            let mut ledger = self.shop.ledger.lock();
            let index = ledger.find(call).unwrap_or_else(|| {
                let index = ledger.entries.len();
                let answer = if grants() {
                    GatewayAnswer::Done { reference: format!("entry-{index}") }
                } else {
                    GatewayAnswer::Refused { detail: "refused".into() }
                };
                let longest = if dice.strikes(Fault::GatewayPending) { 600 } else { 0 };
                let pending_until = Instant::now() + dice.millis(0..=longest);
                let (key, order) = (call.key.clone(), call.order_id.into());
                ledger.keys.insert(key.clone(), index);
                ledger.entries.push(Entry { key, order, amount, answer, pending_until });
                index
            });
            let entry = &ledger.entries[index];
            (entry.answer.clone(), entry.pending_until > Instant::now())
        };
        dice.pause(0..=60).await;
        self.step().await;
        if dice.strikes(Fault::GatewayReplyLost) {
            return Err(Failure::Outage("the gateway's reply was lost".into()));
        }
        if pending {
            Err(Failure::Pending("the gateway has not decided".into()))
        } else {
            Ok(answer)
        }
    }
}

#[async_trait]
impl Gateway for Process {
    async fn charge(&self, call: &Call<'_>, token: Option<&str>) -> Result<GatewayAnswer, Failure> {
        self.call(call, call.amount, || token == Some(GOOD_CARD)).await
    }

    async fn refund(&self, call: &Call<'_>, _: &str) -> Result<GatewayAnswer, Failure> {
        self.call(call, -call.amount, || !self.shop.dice.strikes(Fault::RefundRefused)).await
    }

    fn concurrency(&self) -> usize {
        4
    }
}
