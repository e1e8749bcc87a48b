//! Calls to the payment gateway: the intent is in the log, the call carries a key derived from it,
//! and the outcome goes back into the log. The checkpoint stays behind an open intent, so a
//! restart takes it up again.

mod sandbox;
mod stripe;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use ciranda_domain::money::Amount;
use ciranda_domain::order::{Method, Private};
pub use ciranda_domain::payment::GatewayAnswer;
use ciranda_domain::payment::{Command, Payment, PaymentEvent, PaymentService};
use ciranda_kernel::{Recorded, Service, Timestamp, Unreadable};
use ciranda_runtime::{Attempt, Context, Desk, Failure, Handler, Runtime, Subscription, load};

pub use self::sandbox::Sandbox;
pub use self::stripe::Stripe;

pub(crate) const SUBSCRIBER: &str = "payment-gateway";

/// Far less than the day for which providers remember a key.
const KEY_TRUSTED_FOR: Duration = Duration::from_secs(600);

/// A payment provider. An `Ok` is final. Anything less, such as a time-out, an error of the
/// provider's or "pending", is a [`Failure::Outage`] or a [`Failure::Pending`], never a refusal.
#[async_trait]
pub trait Gateway: Send + Sync + 'static {
    /// `token` is absent if the buyer's data was erased, which leaves only asking.
    async fn charge(&self, call: &Call<'_>, token: Option<&str>) -> Result<GatewayAnswer, Failure>;

    /// `charge` is the reference that [`Self::charge`] answered with.
    async fn refund(&self, call: &Call<'_>, charge: &str) -> Result<GatewayAnswer, Failure>;

    /// How many calls may be under way at once.
    fn concurrency(&self) -> usize;
}

#[derive(Debug)]
#[non_exhaustive]
pub struct Call<'a> {
    /// The same for every call about one intent, in any process and after any restore.
    pub key: String,
    pub order_id: &'a str,
    pub amount: Amount,
    pub currency: &'a str,
    /// No call about this intent was made before this time.
    pub requested_at: Timestamp,
    /// The call may have been made before, and the provider may have forgotten the key since.
    /// So find out what became of it before making it again.
    pub ask_first: bool,
}

/// Stands in when none is set. Card orders taken by a process that had one wait, and say why.
pub struct NoGateway;

#[async_trait]
impl Gateway for NoGateway {
    async fn charge(&self, call: &Call<'_>, _: Option<&str>) -> Result<GatewayAnswer, Failure> {
        self.refund(call, "").await
    }

    async fn refund(&self, _: &Call<'_>, _: &str) -> Result<GatewayAnswer, Failure> {
        Err(Failure::Outage("the payment service has no gateway; set --gateway".into()))
    }

    fn concurrency(&self) -> usize {
        1
    }
}

pub(crate) fn calls(
    runtime: &Runtime,
    desk: &Desk<PaymentService>,
    gateway: &Arc<dyn Gateway>,
) -> Subscription {
    let calls = Calls { runtime: runtime.clone(), desk: desk.clone(), gateway: gateway.clone() };
    Subscription::new(SUBSCRIBER, Arc::new(calls)).at_once(gateway.concurrency())
}

struct Calls {
    runtime: Runtime,
    desk: Desk<PaymentService>,
    gateway: Arc<dyn Gateway>,
}

struct Intent<'a> {
    /// Absent for the charge.
    refund_id: Option<u32>,
    amount: Amount,
    currency: &'a str,
}

fn intent(event: &Recorded) -> Result<Option<Intent<'_>>, Unreadable> {
    Ok(match event.read::<Payment>()? {
        Some(PaymentEvent::PaymentRequested { method: Method::Card, amount, currency, .. }) => {
            Some(Intent { refund_id: None, amount: *amount, currency })
        }
        Some(PaymentEvent::RefundRequested {
            method: Method::Card,
            refund_id,
            amount,
            currency,
            ..
        }) => Some(Intent { refund_id: Some(*refund_id), amount: *amount, currency }),
        _ => None,
    })
}

#[async_trait]
impl Handler for Calls {
    fn wants(&self, event: &Recorded) -> Result<bool, Unreadable> {
        Ok(intent(event)?.is_some())
    }

    async fn handle(&self, event: &Recorded, attempt: &Attempt<'_>) -> Result<(), Failure> {
        let Some(Intent { refund_id, amount, currency }) = intent(event)? else { return Ok(()) };
        let (reader, order_id) = (self.runtime.reader(), event.key());
        let is_old = event.recorded_at + KEY_TRUSTED_FOR < self.runtime.world().now();
        let ask_first = attempt.may_repeat || is_old;
        let (key, requested_at) = (event.id.to_string(), event.recorded_at);
        let call = Call { key, order_id, amount, currency, requested_at, ask_first };
        let payment = || load::<Payment>(reader, order_id);
        let outcome = match refund_id {
            // Only this handler ends a charge, so at the first attempt it is sure to be open.
            None if ask_first && !payment().await?.is_charging() => return Ok(()),
            None => {
                let private = load::<Private>(reader, order_id).await?;
                Command::Charged(self.gateway.charge(&call, private.token.as_deref()).await?)
            }
            Some(refund_id) => {
                let payment = payment().await?;
                let open = payment.refunding(refund_id).and(payment.charge_reference());
                let Some(charge) = open else { return Ok(()) };
                Command::Refunded { refund_id, answer: self.gateway.refund(&call, charge).await? }
            }
        };
        // Not fenced: that money moved is true whoever learns of it.
        self.desk
            .submit(order_id, outcome, Context::caused_by(event, PaymentService::NAME))
            .await?;
        Ok(())
    }
}
