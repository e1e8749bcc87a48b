//! What goes wrong inside a subscriber, and the stand-in for a mail server.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::resume_unwind;
use std::sync::Arc;

use async_trait::async_trait;
use ciranda_domain::services::notification::{Command, NotificationService, occasion};
use ciranda_kernel::{Position, Recorded, SmolStr, Unreadable};
use ciranda_reactors::mail;
use ciranda_runtime::{Attempt, Effect, EffectContext, Failure, Handler, Subscription};

use crate::counts::Fault;
use crate::shop::Shop;

/// The events that each subscriber has handled for each order.
pub type Deliveries = BTreeMap<(SmolStr, SmolStr), BTreeSet<Position>>;

/// Makes a subscription lag, fail, panic and repeat itself, and watches the order of its work.
pub fn unreliable(shop: &Arc<Shop>, mut subscription: Subscription) -> Subscription {
    let name = subscription.name.as_str().into();
    let (handler, keeps_order) = (subscription.handler, subscription.retries_in_order);
    subscription.handler = Arc::new(Unreliable { shop: shop.clone(), name, handler, keeps_order });
    subscription
}

struct Unreliable {
    shop: Arc<Shop>,
    name: SmolStr,
    handler: Arc<dyn Handler>,
    keeps_order: bool,
}

impl Unreliable {
    fn perhaps_fail(&self) -> Result<(), Failure> {
        if self.shop.dice.strikes(Fault::HandlerPanicked) {
            // Unlike `panic!`, this prints nothing.
            resume_unwind(Box::new("a simulated panic"));
        }
        if self.shop.dice.strikes(Fault::HandlerFailed) {
            return Err(Failure::Transient("a simulated failure".into()));
        }
        Ok(())
    }

    /// Dead letters are retried until they pass, which would hide one that no injected fault caused.
    async fn handle_for_real(
        &self,
        event: &Recorded,
        attempt: &Attempt<'_>,
    ) -> Result<(), Failure> {
        let outcome = self.handler.handle(event, attempt).await;
        if let Err(Failure::Permanent(why)) = &outcome {
            self.shop.violation(format_args!(
                "{} gave up on event {}: {why}",
                self.name, event.position
            ));
        }
        outcome
    }

    fn note_handled(&self, event: &Recorded) {
        let mut deliveries = self.shop.deliveries.lock();
        let handled = deliveries.entry((self.name.clone(), event.key().into())).or_default();
        let overtaken = handled.insert(event.position) && handled.last() != Some(&event.position);
        self.shop.require(!overtaken || !self.keeps_order, || {
            format!("{} handled event {} after a later one of its order", self.name, event.position)
        });
    }
}

#[async_trait]
impl Handler for Unreliable {
    fn wants(&self, event: &Recorded) -> Result<bool, Unreadable> {
        self.handler.wants(event)
    }

    async fn handle(&self, event: &Recorded, attempt: &Attempt<'_>) -> Result<(), Failure> {
        let dice = &self.shop.dice;
        if dice.strikes(Fault::LaggingService) {
            dice.pause(20..=500).await;
        }
        let fails_afterwards = dice.one_in(2);
        if !fails_afterwards {
            self.perhaps_fail()?;
        }
        self.handle_for_real(event, attempt).await?;
        self.note_handled(event);
        if dice.strikes(Fault::Redelivery) {
            self.handle_for_real(event, attempt).await?;
        }
        if fails_afterwards { self.perhaps_fail() } else { Ok(()) }
    }
}

/// Records each mail that is due as sent, and sends nothing.
pub struct Mail;

impl Effect for Mail {
    const NAME: &str = mail::SUBSCRIBER;
    type Service = NotificationService;

    fn wants(&self, event: &Recorded) -> Result<bool, Unreadable> {
        Ok(occasion(event)?.is_some())
    }

    async fn call(
        &self,
        event: &Recorded,
        context: &EffectContext<'_>,
    ) -> Result<Option<Command>, Failure> {
        Ok(mail::Due::of(event, context).await?.map(|due| Command::MarkSent(due.occasion)))
    }
}
