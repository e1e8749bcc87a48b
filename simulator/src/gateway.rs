//! A payment provider with its own ledger. It moves money for every call that it does not
//! recognise, so an unsafe retry shows up as a second entry.

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use ciranda_domain::money::Amount;
use ciranda_kernel::Timestamp;
use ciranda_reactors::gateway::{Call, Gateway, GatewayAnswer, Purpose};
use ciranda_runtime::Failure;

use crate::counts::Fault;
use crate::process::Process;

pub const GOOD_CARD: &str = "secret-good-card";
pub const BAD_CARD: &str = "secret-bad-card";
pub const WEEKS: Duration = Duration::from_secs(21 * 24 * 3_600);
/// Longer than a process can be frozen between deciding to call and calling.
const SETTLING_TIME: Duration = Duration::from_secs(6);

#[derive(Clone, Default)]
pub struct Ledger {
    entries: Vec<Entry>,
    /// The idempotency keys that it still remembers, with their entries.
    keys: BTreeMap<String, usize>,
}

#[derive(Clone)]
struct Entry {
    key: String,
    order: String,
    /// Negative for a refund.
    amount: Amount,
    answer: GatewayAnswer,
    pending_until: Timestamp,
}

impl Entry {
    fn has_moved(&self) -> bool {
        matches!(self.answer, GatewayAnswer::Done { .. })
    }
}

impl Ledger {
    /// Forgets the idempotency keys, and returns how many there were.
    pub fn forget_keys(&mut self) -> usize {
        std::mem::take(&mut self.keys).len()
    }

    /// The money that moved for an order. Refunds are negative.
    pub fn movements(&self, order: &str) -> impl Iterator<Item = Amount> {
        self.entries.iter().filter(move |e| e.order == order && e.has_moved()).map(|e| e.amount)
    }

    /// The keys of the calls that are still undecided at this time.
    pub fn pending_at(&self, time: Timestamp) -> Vec<String> {
        self.entries.iter().filter(|e| e.pending_until > time).map(|e| e.key.clone()).collect()
    }
}

fn signed(call: &Call<'_>) -> Amount {
    if call.is_refund { -call.amount } else { call.amount }
}

impl Process {
    async fn reach_gateway(&self) -> Result<(), Failure> {
        self.shop.dice.pause(0..=60).await;
        self.step().await;
        if self.shop.dice.strikes(Fault::GatewayDown) {
            return Err(Failure::Outage("the gateway is down".into()));
        }
        Ok(())
    }

    async fn reply_with(&self, entry: Entry) -> Result<GatewayAnswer, Failure> {
        let is_pending = entry.pending_until > self.shop.now();
        self.shop.dice.pause(0..=60).await;
        self.step().await;
        if self.shop.dice.strikes(Fault::GatewayReplyLost) {
            Err(Failure::Pending("the gateway's reply was lost".into()))
        } else if is_pending {
            Err(Failure::Pending("the gateway has not decided".into()))
        } else {
            Ok(entry.answer)
        }
    }

    fn enter(&self, call: &Call<'_>, purpose: &Purpose) -> Entry {
        let (dice, now, mut ledger) = (&self.shop.dice, self.shop.now(), self.shop.ledger.lock());
        if let Some(&index) = ledger.keys.get(&call.key) {
            return ledger.entries[index].clone();
        }
        let index = ledger.entries.len();
        let grants = match purpose {
            Purpose::Charge { token } => token == GOOD_CARD,
            Purpose::UnwantedCharge | Purpose::Refund { .. } => !dice.strikes(Fault::RefundRefused),
        };
        let answer = if grants {
            GatewayAnswer::Done { reference: format!("entry-{index}") }
        } else {
            GatewayAnswer::Refused { detail: "refused".into() }
        };
        let longest = if dice.strikes(Fault::GatewayPending) { 600 } else { 0 };
        let is_slow = dice.strikes(Fault::GatewayPendingForWeeks);
        let pending_until = now + if is_slow { WEEKS } else { dice.millis(0..=longest) };
        let (key, order) = (call.key.clone(), call.order_id.into());
        ledger.keys.insert(key.clone(), index);
        let entry = Entry { key, order, amount: signed(call), answer, pending_until };
        ledger.entries.push_mut(entry).clone()
    }
}

#[async_trait]
impl Gateway for Process {
    /// As with Stripe, it reads newest first, back to a charge recorded before this request.
    async fn find(&self, call: &Call<'_>, _: &Purpose) -> Result<Option<GatewayAnswer>, Failure> {
        self.reach_gateway().await?;
        let (entries, mut alike) = (self.shop.ledger.lock().entries.clone(), Vec::new());
        for entry in entries.iter().rev() {
            let counts = entry.key == call.key || call.is_refund || entry.has_moved();
            if (&*entry.order, entry.amount) == (call.order_id, signed(call)) && counts {
                alike.insert(0, (&*entry.key, entry));
            }
            let recorded = call.position_of_charge(&entry.order, &entry.key).await?;
            if !call.is_refund && recorded.is_some_and(|position| position <= call.since) {
                break;
            }
        }
        match call.recognise(alike) {
            Some(entry) => self.reply_with(entry.clone()).await.map(Some),
            None => Ok(None),
        }
    }

    async fn wait_for_turn(&self, call: &Call<'_>) {
        self.shop.dice.pause(0..=30).await;
        if !call.is_refund && self.shop.has_seen(call.order_id, "CancellationRequested") {
            self.unwanted.lock().insert(call.key.clone());
        }
    }

    async fn make(&self, call: &Call<'_>, purpose: &Purpose) -> Result<GatewayAnswer, Failure> {
        self.shop.require(!self.unwanted.lock().contains(&call.key), || {
            format!("order {} was charged after it was asked to be cancelled", call.order_id)
        });
        self.reach_gateway().await?;
        self.reply_with(self.enter(call, purpose)).await
    }

    fn settling_time(&self) -> Duration {
        SETTLING_TIME
    }

    fn concurrency(&self) -> usize {
        4
    }
}
