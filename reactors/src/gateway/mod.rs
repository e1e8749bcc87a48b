//! Calls to the payment gateway: the intent is in the log, the call carries a key derived from it,
//! and the outcome goes back into the log. [`calls`] decides when to call, and a [`Gateway`] knows how.

mod calls;
mod intent;
mod sandbox;
mod stripe;

use std::time::Duration;

use async_trait::async_trait;
use ciranda_domain::money::Amount;
pub use ciranda_domain::services::payment::GatewayAnswer;
use ciranda_kernel::Position;
use ciranda_log::Reader;
use ciranda_runtime::Failure;

pub(crate) use self::calls::Calls;
pub use self::sandbox::Sandbox;
pub use self::stripe::Stripe;

/// A payment provider. An answer is final. Anything less, such as a time-out, an error of the
/// provider's or "pending", is a [`Failure::Outage`] or a [`Failure::Pending`], never a refusal.
#[async_trait]
pub trait Gateway: Send + Sync + 'static {
    /// What became of an earlier call about this intent, or `None` if there was none. It must not
    /// rest on the provider remembering the key, or on our clock.
    async fn find(
        &self,
        call: &Call<'_>,
        purpose: &Purpose,
    ) -> Result<Option<GatewayAnswer>, Failure>;

    /// Waits until the provider's rate limit allows [`Self::make`].
    async fn wait_for_turn(&self, _call: &Call<'_>) {}

    async fn make(&self, call: &Call<'_>, purpose: &Purpose) -> Result<GatewayAnswer, Failure>;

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
    /// The same for every call about one intent, in any process and after any restore.
    pub key: String,
    pub order_id: &'a str,
    pub amount: Amount,
    pub currency: &'a str,
    pub is_refund: bool,
    /// No call about this intent was made before the log reached this position.
    pub since: Position,
    /// Present if the log may have lost an earlier intent that this one repeats, under another key.
    similar: Option<SimilarIntents>,
    reader: &'a Reader,
}

/// What the log says of a call at the moment, which may change while the call waits.
pub enum Purpose {
    Charge {
        token: String,
    },
    /// The charge of a cancelled order. The gateway is only asked whether it was made, and one that
    /// is unfinished must not be completed.
    UnwantedCharge,
    /// With the reference that the charge was answered with.
    Refund {
        charge: String,
    },
}

/// The keys of the order's intents for the same purpose and amount.
struct SimilarIntents {
    /// Those recorded before this one. They are matched first to the calls that the log has lost.
    earlier: Vec<String>,
    others: Vec<String>,
}

impl Call<'_> {
    /// Finds this intent's charge or refund among those that the provider has for the same order
    /// and amount, given oldest first with their keys. Usually it is the one with this call's key.
    /// After a loss of events, some keys are unknown to the log. Those are then matched, oldest
    /// first, to the intents that the provider has nothing for.
    pub fn recognise<'k, T>(&self, alike: impl IntoIterator<Item = (&'k str, T)>) -> Option<T> {
        let alike: Vec<_> = alike.into_iter().collect();
        let is_made = |wanted: &String| alike.iter().any(|(key, _)| key == wanted);
        let Some(SimilarIntents { earlier, others }) =
            self.similar.as_ref().filter(|_| !is_made(&self.key))
        else {
            return alike.into_iter().find(|(key, _)| *key == self.key).map(|(_, made)| made);
        };
        let turn = earlier.iter().filter(|key| !is_made(key)).count();
        let is_known = |key: &str| earlier.iter().chain(others).any(|known| known == key);
        alike.into_iter().filter(|(key, _)| !is_known(key)).nth(turn).map(|(_, made)| made)
    }

    /// Where the log recorded that another charge had succeeded. If that is before [`Self::since`],
    /// the provider made that charge before any call about this intent, whatever any clock says.
    pub async fn position_of_charge(
        &self,
        order_id: &str,
        key: &str,
    ) -> Result<Option<Position>, Failure> {
        intent::position_of_charge(self.reader, order_id, key).await
    }
}

/// Stands in when none is set. Card orders taken by a process that had one wait, and say why.
pub struct NoGateway;

#[async_trait]
impl Gateway for NoGateway {
    async fn find(
        &self,
        call: &Call<'_>,
        purpose: &Purpose,
    ) -> Result<Option<GatewayAnswer>, Failure> {
        self.make(call, purpose).await.map(Some)
    }

    async fn make(&self, _: &Call<'_>, _: &Purpose) -> Result<GatewayAnswer, Failure> {
        Err(Failure::Outage("the payment service has no gateway; set --gateway".into()))
    }

    fn concurrency(&self) -> usize {
        1
    }
}
