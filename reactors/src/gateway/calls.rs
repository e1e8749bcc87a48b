//! The effect that turns each request for a charge or a refund (an *intent*) into at most one
//! movement of money. If the gateway may have been called before, it asks what became of that call
//! first. Just before it calls, it checks that the call is still wanted.

use std::collections::HashMap;
use std::sync::Arc;

use ciranda_domain::services::payment::{Command, PaymentService};
use ciranda_kernel::{Recorded, Unreadable};
use ciranda_runtime::loss::{self, Accepted};
use ciranda_runtime::{Effect, EffectContext, Failure};
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::intent::Intent;
use super::{Call, Gateway, GatewayAnswer, Purpose};

/// How long the provider is trusted to remember an idempotency key. Providers promise a day.
const KEY_TRUSTED_SECONDS: i64 = 600;
const SETTLING_MAX: usize = 100_000;

pub struct Calls {
    gateway: Arc<dyn Gateway>,
    /// Read once, since a loss is accepted only while the shop is stopped.
    losses: OnceCell<Vec<Accepted>>,
    /// When each charge was first seen to be unwanted, by key. Forgetting one only restarts its wait.
    unwanted_since: Mutex<HashMap<String, Instant>>,
}

impl Effect for Calls {
    const NAME: &str = "payment-gateway";
    const KEEPS_ORDER: bool = false;
    type Service = PaymentService;

    fn wants(&self, event: &Recorded) -> Result<bool, Unreadable> {
        Ok(Intent::of(event)?.is_some())
    }

    fn concurrency(&self) -> usize {
        self.gateway.concurrency()
    }

    async fn call(
        &self,
        event: &Recorded,
        &EffectContext { runtime, attempt }: &EffectContext<'_>,
    ) -> Result<Option<Command>, Failure> {
        let Some(intent) = Intent::of(event)? else { return Ok(None) };
        let reader = runtime.reader();
        let losses = self.losses.get_or_try_init(|| loss::accepted(reader)).await?;
        let (since, similar) = intent.after_loss(reader, losses).await?.unzip();
        // A Kafka consumer has no lease, so after a long pause it cannot tell whether another made
        // the call meanwhile. It therefore asks the gateway first about any event that is old.
        let age = (runtime.world().now() - event.recorded_at).num_seconds().abs();
        let is_stale = attempt.fence.is_none() && age > KEY_TRUSTED_SECONDS;
        let looks_first = attempt.may_repeat || similar.is_some() || is_stale;
        let call = Call {
            key: event.id.to_string(),
            order_id: event.key(),
            amount: intent.amount,
            currency: intent.currency,
            is_refund: intent.refund_id.is_some(),
            since: since.unwrap_or(event.position),
            similar,
            reader,
        };
        let report = |answer: GatewayAnswer| match intent.refund_id {
            Some(refund_id) => Some(Command::Refunded { refund_id, answer }),
            None => Some(Command::Charged(answer)),
        };

        if looks_first {
            let Some(purpose) = intent.purpose(reader).await? else { return Ok(None) };
            let is_unwanted = matches!(purpose, Purpose::UnwantedCharge);
            let has_settled = is_unwanted.then(|| self.has_settled(&call));
            match (self.gateway.find(&call, &purpose).await?, has_settled) {
                (Some(answer), _) => return Ok(report(answer)),
                (None, Some(true)) => return Ok(Some(Command::Withdraw)),
                (None, Some(false)) => return Err(still_settling()),
                (None, None) => {}
            }
        }
        self.gateway.wait_for_turn(&call).await;
        let (purpose, ()) =
            tokio::try_join!(biased; intent.purpose(reader), attempt.require_lease(reader))?;
        match purpose {
            None => Ok(None),
            // Only the holder of a lease knows that no other process has called.
            Some(Purpose::UnwantedCharge) if looks_first || attempt.fence.is_none() => {
                Err(still_settling())
            }
            Some(Purpose::UnwantedCharge) => Ok(Some(Command::Withdraw)),
            Some(purpose) => self.gateway.make(&call, &purpose).await.map(report),
        }
    }
}

impl Calls {
    pub fn new(gateway: Arc<dyn Gateway>) -> Self {
        Self { gateway, losses: OnceCell::new(), unwanted_since: Mutex::default() }
    }

    /// Whether a charge has been unwanted for so long that the gateway would list it, had it been made.
    fn has_settled(&self, call: &Call<'_>) -> bool {
        let mut all = self.unwanted_since.lock();
        if all.len() >= SETTLING_MAX {
            all.clear();
        }
        let since = all.entry(call.key.clone()).or_insert_with(Instant::now);
        since.elapsed() >= self.gateway.settling_time()
    }
}

fn still_settling() -> Failure {
    Failure::Pending("making sure that a cancelled order's card was not charged".into())
}
