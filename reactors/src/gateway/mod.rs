//! Calls to the payment gateway: the request is in the log, the call carries a key derived from it,
//! and the outcome goes back into the log. [`calls`] decides when to call, and a [`Gateway`] knows how.

mod calls;
mod lost_refunds;
mod prompt;
mod request;
mod returns;
mod sandbox;
mod stripe;

use std::time::Duration;

use async_trait::async_trait;
pub use ciranda_domain::events::private::GivenCard;
use ciranda_domain::money::Amount;
pub use ciranda_domain::services::payment::GatewayAnswer;
use ciranda_kernel::Position;
use ciranda_log::Reader;
use ciranda_runtime::Failure;

pub(crate) use self::calls::Calls;
pub use self::prompt::{Maker, Prompt, Topic};
pub use self::returns::{Dispute, Refund};
pub use self::sandbox::Sandbox;
pub use self::stripe::{Stripe, Unverified, WebhookSecret};

/// A payment provider. An answer is what the provider has done. Anything less, such as a time-out,
/// an error of the provider's or "pending", is a [`Failure::Outage`] or a [`Failure::Pending`], never a refusal.
#[async_trait]
pub trait Gateway: Send + Sync + 'static {
    /// What became of an earlier call about this request, or `None` if there was none. It must not
    /// rest on the provider remembering the key, or on our clock.
    async fn find(
        &self,
        call: &Call<'_>,
        purpose: &Purpose,
    ) -> Result<Option<GatewayAnswer>, Failure>;

    /// Waits until the provider's rate limit allows [`Self::make`].
    async fn wait_for_turn(&self, _call: &Call<'_>) {}

    async fn make(&self, call: &Call<'_>, purpose: &Purpose) -> Result<GatewayAnswer, Failure>;

    /// Takes a step with a charge that exists, and says where it then stands. `None` means that the
    /// provider is still processing it. It needs no key, since one charge takes money at most once.
    async fn follow(
        &self,
        charge: &Charge<'_>,
        step: Step,
    ) -> Result<Option<GatewayAnswer>, Failure>;

    /// Whether a buyer answers a challenge at the provider, so that it must be polled.
    fn is_polled(&self) -> bool {
        true
    }

    /// What the buyer's browser needs, or `None` if the challenge is over.
    async fn action(&self, charge: &str) -> Result<Option<Action>, Failure>;

    /// The call that made a charge, if a shop like this one did.
    async fn maker(&self, _charge: &str) -> Result<Option<Maker>, Failure> {
        Ok(None)
    }

    /// Every refund of a charge, oldest first.
    async fn refunds(&self, _charge: &str, _currency: &str) -> Result<Vec<Refund>, Failure> {
        Ok(Vec::new())
    }

    /// The disputes for which the bank has taken money, oldest first. It is a
    /// [`Failure::Permanent`] if the shop may not read them.
    async fn disputes(&self, _charge: &str, _currency: &str) -> Result<Vec<Dispute>, Failure> {
        Ok(Vec::new())
    }

    /// How long a call whose answer never came may still take to show in [`Self::find`].
    fn settling_time(&self) -> Duration {
        Duration::ZERO
    }

    /// Whether the provider can be reached and accepts our key. It moves no money.
    async fn probe(&self) -> Result<(), Failure> {
        Ok(())
    }

    /// How many calls may be under way at once.
    fn concurrency(&self) -> usize;
}

pub struct Call<'a> {
    /// The same for every call about one request, in any process and after any restore.
    pub key: String,
    pub order_id: &'a str,
    pub amount: Amount,
    pub currency: &'a str,
    pub is_refund: bool,
    /// No call about this request was made before the log reached this position.
    pub since: Position,
    /// Present if the log may have lost an earlier request that this one repeats, under another key.
    similar: Option<SimilarRequests>,
    reader: &'a Reader,
}

/// What the log says of a call at the moment, which may change while the call waits.
pub enum Purpose {
    Charge {
        card: GivenCard,
        /// Whether to hold the money, and leave it to be captured.
        holds: bool,
        /// Without the buyer, a challenge is cancelled and counts as a decline.
        has_buyer: bool,
    },
    /// The charge of an order that is cancelled, or paid in another way. The gateway is only asked whether it was made, and one that
    /// is unfinished must not be completed.
    UnwantedCharge,
    /// With the reference that the charge was answered with.
    Refund { charge: String },
}

/// A charge that the provider has.
pub struct Charge<'a> {
    pub reference: &'a str,
    /// What it should be for.
    pub amount: Amount,
    pub currency: &'a str,
    /// Whether the storefront made it and has the buyer, who may try another card on it.
    pub outlives_declines: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Refuses one that cannot pay for this order. It changes nothing, as it may be another order's.
    Adopt,
    /// Cancels it if the buyer has failed its challenge, since they could otherwise try it again.
    Look,
    Capture(Amount),
    Void,
}

/// It has no `Debug`, because the secret lets its holder complete the payment.
pub struct Action {
    pub client_secret: String,
    pub redirect_url: Option<String>,
}

/// The keys of the order's requests for the same purpose and amount, and if refunds, of the same charge.
#[derive(PartialEq)]
struct SimilarRequests {
    /// Those recorded before this one. They are matched first to the calls that the log has lost.
    earlier: Vec<String>,
    others: Vec<String>,
}

impl Call<'_> {
    /// Finds this request's charge or refund among those that the provider has for the same order
    /// and amount, given oldest first with their keys. Usually it is the one with this call's key.
    /// After a loss of events, some keys are unknown to the log. Those are then matched, oldest
    /// first, to the requests that the provider has nothing for.
    pub fn recognise<'k, T>(&self, alike: impl IntoIterator<Item = (&'k str, T)>) -> Option<T> {
        let alike: Vec<_> = alike.into_iter().collect();
        let is_made = |wanted: &String| alike.iter().any(|(key, _)| key == wanted);
        let Some(SimilarRequests { earlier, others }) =
            self.similar.as_ref().filter(|_| !is_made(&self.key))
        else {
            return alike.into_iter().find(|(key, _)| *key == self.key).map(|(_, made)| made);
        };
        let turn = earlier.iter().filter(|key| !is_made(key)).count();
        let is_known = |key: &str| earlier.iter().chain(others).any(|known| known == key);
        alike.into_iter().filter(|(key, _)| !is_known(key)).nth(turn).map(|(_, made)| made)
    }

    /// Where the log recorded that another charge had succeeded. If that is before [`Self::since`],
    /// the provider made that charge before any call about this request, whatever any clock says.
    pub async fn position_of_charge(
        &self,
        order_id: &str,
        key: &str,
    ) -> Result<Option<Position>, Failure> {
        request::position_of_charge(self.reader, order_id, key).await
    }
}

/// Stands in when none is set. Card orders taken by a process that had one wait, and say why.
pub struct NoGateway;

#[async_trait]
impl Gateway for NoGateway {
    async fn find(&self, _: &Call<'_>, _: &Purpose) -> Result<Option<GatewayAnswer>, Failure> {
        Err(no_gateway())
    }

    async fn make(&self, _: &Call<'_>, _: &Purpose) -> Result<GatewayAnswer, Failure> {
        Err(no_gateway())
    }

    async fn follow(&self, _: &Charge<'_>, _: Step) -> Result<Option<GatewayAnswer>, Failure> {
        Err(no_gateway())
    }

    async fn action(&self, _: &str) -> Result<Option<Action>, Failure> {
        Err(Failure::Outage("this process needs --gateway, and the gateway's key".into()))
    }

    fn concurrency(&self) -> usize {
        1
    }
}

fn no_gateway() -> Failure {
    Failure::Outage("the payment service has no gateway; set --gateway".into())
}
