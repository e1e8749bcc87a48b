//! The subscriber that turns each intent into at most one movement of money. If a call may have been
//! made before, it looks first. And just before it calls, it checks that the call is still wanted.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use ciranda_domain::payment::{Command, PaymentService};
use ciranda_kernel::{Recorded, Service, Unreadable};
use ciranda_runtime::loss::{self, Accepted};
use ciranda_runtime::{Attempt, Context, Desk, Failure, Handler, Subscription};
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::intent::{Intent, Standing};
use super::{Call, Gateway, GatewayAnswer, Purpose};

pub const SUBSCRIBER: &str = "payment-gateway";

/// Far less than the day for which providers remember a key.
const KEY_TRUSTED_SECONDS: i64 = 600;
const SETTLING_MAX: usize = 100_000;

pub fn subscription(desk: &Desk<PaymentService>, gateway: &Arc<dyn Gateway>) -> Subscription {
    let (losses, unwanted_since) = Default::default();
    let calls = Calls { desk: desk.clone(), gateway: gateway.clone(), losses, unwanted_since };
    let subscription = Subscription::new(SUBSCRIBER, Arc::new(calls));
    subscription.at_once(gateway.concurrency()).retrying_out_of_order()
}

struct Calls {
    desk: Desk<PaymentService>,
    gateway: Arc<dyn Gateway>,
    /// Read once, since a loss is accepted only while the shop is stopped.
    losses: OnceCell<Vec<Accepted>>,
    /// By key. An entry that is forgotten only makes its wait longer.
    unwanted_since: Mutex<HashMap<String, Instant>>,
}

#[async_trait]
impl Handler for Calls {
    fn wants(&self, event: &Recorded) -> Result<bool, Unreadable> {
        Ok(Intent::of(event)?.is_some())
    }

    async fn handle(&self, event: &Recorded, attempt: &Attempt<'_>) -> Result<(), Failure> {
        if let Some(intent) = Intent::of(event)?
            && let Some(outcome) = self.outcome(&intent, attempt).await?
        {
            // Not fenced: that money moved is true whoever learns of it.
            let context = Context::caused_by(event, PaymentService::NAME);
            self.desk.submit(event.key(), outcome, context).await?;
        }
        Ok(())
    }
}

impl Calls {
    /// What the payment service must be told, unless it knows.
    async fn outcome(
        &self,
        intent: &Intent<'_>,
        attempt: &Attempt<'_>,
    ) -> Result<Option<Command>, Failure> {
        let (runtime, event) = (self.desk.runtime(), intent.event);
        let reader = runtime.reader();
        let losses = self.losses.get_or_try_init(|| loss::accepted(reader)).await?;
        let (since, twins) = intent.after_loss(reader, losses).await?.unzip();
        // Without a lease, a member that was suspended cannot tell what another did meanwhile. The
        // clock is then one more reason to look, and never a reason not to.
        let age = (runtime.world().now() - event.recorded_at).num_seconds().abs();
        let is_stale = attempt.fence.is_none() && age > KEY_TRUSTED_SECONDS;
        let looks_first = attempt.may_repeat || twins.is_some() || is_stale;
        let call = Call {
            key: event.id.to_string(),
            order_id: event.key(),
            amount: intent.amount,
            currency: intent.currency,
            is_refund: intent.refund_id.is_some(),
            since: since.unwrap_or(event.position),
            twins,
            reader,
        };
        let report = |answer: GatewayAnswer| match intent.refund_id {
            Some(refund_id) => Some(Command::Refunded { refund_id, answer }),
            None => Some(Command::Charged(answer)),
        };

        if looks_first {
            let Some(purpose) = self.purpose(intent).await? else { return Ok(None) };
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
            tokio::try_join!(biased; self.purpose(intent), attempt.require_lease(reader))?;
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

    async fn purpose(&self, intent: &Intent<'_>) -> Result<Option<Purpose>, Failure> {
        match intent.standing(self.desk.runtime().reader()).await? {
            Standing::Ended => Ok(None),
            Standing::Cancelling => Err(Failure::Pending("the order is being cancelled".into())),
            Standing::Open(purpose) => Ok(Some(purpose)),
        }
    }

    /// Whether a charge has been unwanted for long enough that any call would show.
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
