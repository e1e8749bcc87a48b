//! A call to the outside. The event that asks for it is in the log before it is made, and its outcome
//! goes back into the log as a command. So a crash at any point can only lead to another attempt.

use std::sync::Arc;

use async_trait::async_trait;
use ciranda_kernel::{Fold, Recorded, Service, Unreadable};

use crate::{
    Attempt, Backoff, CommandHandler, Context, Failure, Handler, Runtime, Subscription, load,
};

type Report<E> = Option<<<E as Effect>::Service as Service>::Command>;

/// A service's calls to the outside. It has a subscriber of its own, with retries and dead letters.
///
/// ```
/// # use ciranda_kernel::*;
/// # use ciranda_runtime::{Effect, EffectContext, Failure};
/// # #[derive(serde::Serialize, serde::Deserialize, strum::IntoStaticStr, strum::VariantNames)]
/// # enum LabelEvent { LabelRequested {}, LabelPrinted {} }
/// # #[derive(Clone, Default)]
/// # struct Label;
/// # impl Aggregate for Label {
/// #     const CATEGORY: &str = "label";
/// #     type Event = LabelEvent;
/// #     fn evolve(&mut self, _: &LabelEvent) {}
/// # }
/// # struct MarkPrinted;
/// # struct Labels;
/// # impl Service for Labels {
/// #     const NAME: &str = "labels";
/// #     type Command = MarkPrinted;
/// #     type Answer = ();
/// #     type Refusal = std::fmt::Error;
/// #     fn decide(&self, _: &str, _: &MarkPrinted, _: &mut Streams) -> Result<(), Self::Refusal> { Ok(()) }
/// # }
/// # async fn print(_order: &str, _key: String) -> Result<(), Failure> { Ok(()) }
/// struct Printer;
///
/// impl Effect for Printer {
///     const NAME: &str = "labels-printer";
///     type Service = Labels;
///
///     fn wants(&self, event: &Recorded) -> Result<bool, Unreadable> {
///         Ok(matches!(event.read::<Label>()?, Some(LabelEvent::LabelRequested {})))
///     }
///
///     async fn call(
///         &self,
///         event: &Recorded,
///         _: &EffectContext<'_>,
///     ) -> Result<Option<MarkPrinted>, Failure> {
///         print(event.key(), event.id.to_string()).await?;
///         Ok(Some(MarkPrinted))
///     }
/// }
/// ```
pub trait Effect: Send + Sync + 'static {
    /// Of its subscriber.
    const NAME: &str;
    /// Whether each call is a message, such as a mail. Events from before its first start then cause
    /// none, and an operator may discard one that keeps failing.
    const IS_MESSAGE: bool = false;
    /// Whether a call that waits to be tried again holds up the later calls of its order.
    const KEEPS_ORDER: bool = true;

    /// The service that is told each outcome.
    type Service: Service;

    /// Whether the event asks for a call.
    fn wants(&self, event: &Recorded) -> Result<bool, Unreadable>;

    /// Makes the call, and returns the command that records its outcome about the event's order.
    /// It may be made again for the same event, so give the other side `event.id` as a key.
    fn call(
        &self,
        event: &Recorded,
        context: &EffectContext<'_>,
    ) -> impl Future<Output = Result<Report<Self>, Failure>> + Send;

    /// Stands in for [`Self::call`] in a simulation, given a random number.
    fn simulate(&self, _event: &Recorded, _chance: u64) -> Report<Self> {
        None
    }

    /// How many calls may be under way at once.
    fn concurrency(&self) -> usize {
        16
    }
}

/// What an [`Effect`] may ask during a call.
pub struct EffectContext<'a> {
    #[doc(hidden)]
    pub runtime: &'a Runtime,
    #[doc(hidden)]
    pub attempt: &'a Attempt<'a>,
}

impl EffectContext<'_> {
    /// A stream as it is now, to see whether the call is still wanted.
    pub async fn load<F: Fold>(&self, id: &str) -> Result<Arc<F>, Failure> {
        Ok(load(self.runtime.reader(), id).await?)
    }
}

impl<S: Service> CommandHandler<S> {
    /// The subscription that makes an effect's calls, and hands their outcomes to this service.
    pub fn effect<E: Effect<Service = S>>(&self, effect: Arc<E>) -> Subscription {
        let (concurrency, commands) = (effect.concurrency(), self.clone());
        let calls = Subscription::new(E::NAME, Arc::new(Calls { effect, commands }));
        let calls = Subscription { concurrency, retries_in_order: E::KEEPS_ORDER, ..calls };
        if E::IS_MESSAGE { calls.as_messenger() } else { calls }
    }
}

struct Calls<E: Effect> {
    effect: Arc<E>,
    commands: CommandHandler<E::Service>,
}

#[async_trait]
impl<E: Effect> Handler for Calls<E> {
    fn wants(&self, event: &Recorded) -> Result<bool, Unreadable> {
        self.effect.wants(event)
    }

    async fn handle(&self, event: &Recorded, attempt: &Attempt<'_>) -> Result<(), Failure> {
        let (runtime, mut backoff) = (self.commands.runtime(), Backoff::OUTAGE);
        let outcome = self.effect.call(event, &EffectContext { runtime, attempt }).await?;
        let Some(outcome) = outcome.map(Arc::new) else { return Ok(()) };
        loop {
            // It names no lease: what happened outside is true whichever process learns of it.
            let context = Context::caused_by(event, E::Service::NAME);
            let recorded = self.commands.submit_shared(event.key(), outcome.clone(), context);
            match recorded.await.map_err(Failure::from) {
                // Another attempt would send the message again, so the log is waited for here.
                Err(Failure::Outage(_)) if E::IS_MESSAGE => backoff.pause(runtime.world()).await,
                recorded => return recorded.map(drop),
            }
        }
    }
}
