//! What goes wrong inside a subscriber, and the stand-in for a mail server.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::resume_unwind;
use std::sync::Arc;

use async_trait::async_trait;
use ciranda_domain::notification::{NotificationService, Occasion};
use ciranda_domain::order::Order;
use ciranda_kernel::{Position, Recorded, Service, SmolStr, Unreadable};
use ciranda_runtime::{Attempt, Context, Desk, Failure, Handler, Runtime, Subscription, load};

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
        self.handler.handle(event, attempt).await?;
        self.note_handled(event);
        if dice.strikes(Fault::Redelivery) {
            self.handler.handle(event, attempt).await?;
        }
        if fails_afterwards { self.perhaps_fail() } else { Ok(()) }
    }
}

/// Records each mail that is due as sent, through the real notification service.
pub fn mail(runtime: &Runtime) -> Subscription {
    let mail = Mail { runtime: runtime.clone(), desk: runtime.desk(NotificationService) };
    Subscription::new(NotificationService::NAME, Arc::new(mail))
}

struct Mail {
    runtime: Runtime,
    desk: Desk<NotificationService>,
}

#[async_trait]
impl Handler for Mail {
    fn wants(&self, event: &Recorded) -> Result<bool, Unreadable> {
        Ok(Occasion::of(event)?.is_some())
    }

    async fn handle(&self, event: &Recorded, _: &Attempt<'_>) -> Result<(), Failure> {
        let order = load::<Order>(self.runtime.reader(), event.key()).await?;
        let wanted = order.terms.as_ref().is_some_and(|terms| terms.notify);
        if let Some(occasion) = Occasion::of(event)?.filter(|_| wanted) {
            let context = Context::caused_by(event, NotificationService::NAME);
            self.desk.submit(event.key(), occasion, context).await?;
        }
        Ok(())
    }
}
