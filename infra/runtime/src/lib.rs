//! Runs pure services on the log. Written once, for all of them:
//!
//! - a [`CommandHandler`] is a service's commit loop: load, decide, append, and decide afresh on a conflict;
//! - a [`Subscription`] hands a [`Handler`] each order's events in turn, with retries and dead
//!   letters, from a [`Feed`];
//! - an [`Effect`] calls the outside because of an event, and reports the outcome as a command;
//! - a [`Lease`] makes one process the leader of a subscription, and fences out the one before.
//!
//! Time and chance come from a [`World`], so a simulation can run all of this from a seed.

mod admission;
mod aggregates;
mod command_handler;
pub mod dead_letter;
mod deadlines;
mod dry_run;
mod effect;
pub mod health;
mod lease;
pub mod loss;
pub mod operations;
pub mod progress;
mod reactions;
pub mod rebuilds;
pub mod retry;
mod services;
mod subscriber;
#[cfg(test)]
mod tests;
pub mod trace;
mod world;

use std::sync::Arc;

use ciranda_kernel::Service;
use ciranda_log::{AppendError, BatchedReader, Commit, Fence, Put, Reader, Writer};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use crate::admission::AdmissionControl;
use crate::aggregates::Aggregates;
pub use crate::aggregates::{LoadError, SNAPSHOTS, load, load_each};
pub use crate::command_handler::{
    CommandError, CommandHandler, Context, Done, EVENT_BYTES_MAX, Expected, Idempotency,
};
pub use crate::deadlines::DEADLINES;
pub use crate::dry_run::DryRun;
pub use crate::effect::{Effect, EffectContext};
pub use crate::lease::{HEARTBEAT, LEASES, Lease, SILENCE_MAX, next_to_save};
pub use crate::services::{CommandHandlers, Services};
pub use crate::subscriber::{
    Attempt, Delivery, Failure, Feed, Handler, Interrupted, Item, Subscription,
};
pub use crate::world::{Backoff, RealWorld, World};

/// One process's share of the shop: its handles on the log, its cache, and its tasks.
#[derive(Clone)]
pub struct Runtime(Arc<Shared>);

struct Shared {
    reader: Reader,
    batched_reader: BatchedReader,
    writer: Writer,
    world: Arc<dyn World>,
    aggregates: Aggregates,
    retry_attempts: Option<u32>,
    stopping: CancellationToken,
    tasks: TaskTracker,
}

impl Runtime {
    /// A failure that may pass becomes a dead letter after `retry_attempts` tries in all, or without
    /// that limit after [`retry::REFUSED_FOR_MAX`].
    pub fn new(
        reader: Reader,
        writer: Writer,
        world: Arc<dyn World>,
        retry_attempts: Option<u32>,
    ) -> Self {
        let aggregates = Aggregates::new();
        let (stopping, tasks) = Default::default();
        Self(Arc::new(Shared {
            batched_reader: BatchedReader::start(&reader),
            reader,
            writer,
            world,
            aggregates,
            retry_attempts,
            stopping,
            tasks,
        }))
    }

    pub fn reader(&self) -> &Reader {
        &self.0.reader
    }

    /// For a read that every order makes.
    pub fn batched_reader(&self) -> &BatchedReader {
        &self.0.batched_reader
    }

    /// See [`Writer::quiet`].
    pub async fn quiet(&self) {
        self.0.writer.quiet().await;
    }

    pub fn world(&self) -> &dyn World {
        &*self.0.world
    }

    /// Starts the commit loop of a service that is not among the [`Services`].
    pub fn command_handler<S: Service>(&self, service: S) -> CommandHandler<S> {
        CommandHandler::start(self, service)
    }

    /// Runs a task that [`Self::stop`] waits for. It must end soon after [`Self::stopping`].
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.0.tasks.spawn(task);
    }

    /// Returns once the process has been told to stop.
    pub async fn stopping(&self) {
        self.0.stopping.cancelled().await;
    }

    /// The output of `work`, or `None` if the process is told to stop first.
    pub async fn until_stopped<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.stopping() => None,
            output = work => Some(output),
        }
    }

    /// Lets subscribers finish what they hold, save their progress and give up their leases.
    pub async fn stop(&self) {
        self.0.stopping.cancel();
        self.0.tasks.close();
        self.0.tasks.wait().await;
    }

    /// Writes records in one commit.
    pub async fn put(&self, puts: Vec<Put>, fence: Option<Fence>) -> Result<(), AppendError> {
        self.0.writer.append(Commit { puts, fence, ..self.commit() }).await.map(drop)
    }

    fn commit(&self) -> Commit {
        Commit::new(self.world().new_id(), self.world().now())
    }
}
