//! The feed that reads straight from the log, under a lease.

use async_trait::async_trait;
use ciranda_kernel::Position;
use ciranda_log::Fence;
use parking_lot::Mutex;

use super::{Delivery, Feed, Interrupted, Item, Subscription};
use crate::progress::Progress;
use crate::{Backoff, Lease, Runtime};

const PAGE_EVENTS: usize = 1_024;

impl Runtime {
    /// Feeds a subscription from the log whenever this process leads it.
    pub fn subscribe(&self, subscription: Subscription) {
        let runtime = self.clone();
        self.lead(&subscription.name.clone(), move |lease| {
            let (runtime, subscription) = (runtime.clone(), subscription.clone());
            async move {
                let start = runtime.enrol(&subscription).await?;
                let feed = Direct {
                    runtime: runtime.clone(),
                    lease,
                    subscription: subscription.clone(),
                    start,
                    read: Mutex::new((start, None)),
                };
                runtime.consume(&subscription, &feed).await
            }
        });
    }
}

struct Direct {
    runtime: Runtime,
    lease: Lease,
    subscription: Subscription,
    start: Position,
    /// How far the log has been read, and why it cannot be read further.
    read: Mutex<(Position, Option<String>)>,
}

#[async_trait]
impl Feed for Direct {
    type Checkpoint = Position;

    async fn next(&self) -> Result<Delivery<Position>, Interrupted> {
        let (reader, after) = (self.runtime.reader(), self.read.lock().0);
        let mut backoff = Backoff::OUTAGE;
        reader.wait_past(after).await;
        loop {
            match reader
                .read_wanted(after, PAGE_EVENTS, &|event| self.subscription.wants(event))
                .await
            {
                Ok(page) => {
                    *self.read.lock() = (page.through, None);
                    return Ok(Delivery {
                        items: page.events.into_iter().map(Item::Event).collect(),
                        checkpoint: page.through,
                    });
                }
                Err(error) => self.read.lock().1 = Some(error.to_string()),
            }
            backoff.pause(self.runtime.world()).await;
        }
    }

    async fn save(
        &self,
        done: Option<&Position>,
        trouble: Option<String>,
    ) -> Result<(), Interrupted> {
        let position = done.copied().unwrap_or(self.start);
        let trouble = trouble.or_else(|| self.read.lock().1.clone());
        self.lease
            .save(&Progress { position, trouble, paces_intake: self.subscription.paces_intake })
            .await
    }

    fn fence(&self) -> Option<&Fence> {
        Some(self.lease.fence())
    }
}
