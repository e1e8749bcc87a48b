//! A service's commit loop. It decides every command that is waiting, in turn, and appends all
//! their events as one commit.
//!
//! It decides first and checks afterwards. The append checks the version of every stream that was
//! written or read. Those that were only read are looked at beforehand too, since a refusal appends
//! nothing. So a hot SKU costs no conflicts, a new order costs no reads, and nothing is answered
//! from a stale state.
//!
//! While a commit is being flushed, the next batch is decided on top of it. That batch is sent only
//! once the commit is stored, and is otherwise decided again.

mod batch;
mod idempotency;

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

pub use ciranda_kernel::EVENT_BYTES_MAX;
use ciranda_kernel::{
    Loaded, Origin, Position, Recorded, Service, StreamName, StreamType, Streams, TouchedStreams,
    Unreadable,
};
use ciranda_log::{AppendError, Commit, Fence, Rejection, StoreError};
use foldhash::HashMap;
use tokio::sync::{mpsc, oneshot};

use self::batch::Batch;
pub use self::idempotency::Idempotency;
use crate::aggregates::refresh;
use crate::{Backoff, Runtime};

/// Commands that may wait at one command handler. Past this, a client is told to come back later.
const QUEUE_MAX: usize = 2_048;
const BATCH_COMMANDS_MAX: usize = 512;
/// Rounds of deciding afresh before a batch is given up as contended.
const ROUNDS_MAX: u32 = 64;
/// The rounds that a cold cache can take. Later ones are races, and pause first.
const ROUNDS_WITHOUT_PAUSE: u32 = 4;
const CONTENTION: Backoff = Backoff::new(Duration::from_millis(1), Duration::from_millis(20));
/// After a conflict, this many batches read everything before they append. Another process is
/// probably writing the same streams, and a read is cheaper than a rejected append.
const READ_FIRST_BATCHES: u32 = 16;

/// What comes with a command.
#[derive(Clone, Debug, Default)]
pub struct Context {
    pub origin: Origin,
    pub idempotency: Option<Idempotency>,
    pub fence: Option<Fence>,
    pub expected: Option<Box<Expected>>,
}

/// What a command's sender had seen. The command is refused if that has changed, and the check is
/// part of its commit.
#[derive(Clone, Debug)]
pub struct Expected {
    pub id: String,
    pub revision: u64,
    /// Reads the revision of `id`.
    pub read: fn(&str, &mut Streams<'_>) -> u64,
}

/// A command that is durable.
#[derive(Debug)]
pub struct Done<A> {
    pub answer: A,
    /// A view that includes this position shows the command's effect.
    pub position: Position,
    /// Whether the work had been done before, so that nothing new was recorded.
    pub repeat: bool,
}

/// Sorted by what the caller does next.
#[derive(Debug, thiserror::Error)]
pub enum CommandError<R> {
    #[error(transparent)]
    Refused(R),
    #[error("this idempotency key was used for a different request")]
    KeyReused,
    #[error("it has changed since the revision that was expected")]
    Stale,
    #[error("the command would make an event of over {} KiB", EVENT_BYTES_MAX >> 10)]
    TooLarge,
    #[error("too many commands are waiting")]
    Busy,
    /// Try again later. The command may or may not have been recorded.
    #[error("{0}")]
    Unavailable(String),
    #[error("another process has taken the lease")]
    Fenced,
    /// An unreadable stream, or a panic.
    #[error("{0}")]
    Broken(String),
}

type Outcome<S> = Result<Done<<S as Service>::Answer>, CommandError<<S as Service>::Refusal>>;

struct Job<S: Service> {
    id: String,
    command: Arc<S::Command>,
    context: Context,
    reply: oneshot::Sender<Outcome<S>>,
}

impl<S: Service> Job<S> {
    fn answer(self, outcome: Outcome<S>) {
        // A caller that has gone away leaves its command standing.
        let _ = self.reply.send(outcome);
    }
}

/// Where one service's commands are handed in.
pub struct CommandHandler<S: Service> {
    runtime: Runtime,
    service: Arc<S>,
    queue: mpsc::Sender<Job<S>>,
}

impl<S: Service> Clone for CommandHandler<S> {
    fn clone(&self) -> Self {
        Self {
            runtime: self.runtime.clone(),
            service: self.service.clone(),
            queue: self.queue.clone(),
        }
    }
}

impl<S: Service> CommandHandler<S> {
    /// Starts a service's commit loop. A process needs only one for each service.
    pub fn start(runtime: &Runtime, service: impl Into<Arc<S>>) -> Self {
        let (runtime, service) = (runtime.clone(), service.into());
        let (queue, waiting) = mpsc::channel(QUEUE_MAX);
        let commit_loop = CommitLoop {
            waiting,
            runtime: runtime.clone(),
            service: service.clone(),
            own_streams: S::declare().catalog.streams,
            read_first_batches: 0,
        };
        tokio::spawn(commit_loop.work());
        Self { runtime, service, queue }
    }

    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    pub fn service(&self) -> &S {
        &self.service
    }

    /// Decides a command about `id`, waiting for room if the command handler is busy.
    pub async fn submit(&self, id: &str, command: S::Command, context: Context) -> Outcome<S> {
        self.submit_shared(id, Arc::new(command), context).await
    }

    /// For a caller that may have to submit the same command again.
    pub(crate) async fn submit_shared(
        &self,
        id: &str,
        command: Arc<S::Command>,
        context: Context,
    ) -> Outcome<S> {
        let stopped = || CommandError::Unavailable("the service has stopped".into());
        let (reply, outcome) = oneshot::channel();
        let job = Job { id: id.into(), command, context, reply };
        self.queue.send(job).await.map_err(|_| stopped())?;
        outcome.await.map_err(|_| stopped())?
    }

    /// As [`Self::submit`], but answers [`CommandError::Busy`] rather than wait for room.
    pub async fn offer(&self, id: &str, command: S::Command, context: Context) -> Outcome<S> {
        if self.is_full() {
            return Err(CommandError::Busy);
        }
        self.submit(id, command, context).await
    }

    pub fn is_full(&self) -> bool {
        self.queue.capacity() == 0
    }
}

/// The streams that have been read since the current batch's commands arrived.
type Checked = HashMap<StreamName, Reading>;

struct Reading {
    /// The round of deciding in which it was read.
    round: u32,
    state: Result<Loaded, Unreadable>,
}

struct CommitLoop<S: Service> {
    waiting: mpsc::Receiver<Job<S>>,
    runtime: Runtime,
    service: Arc<S>,
    /// Those that the service has declared, if any.
    own_streams: Vec<StreamType>,
    /// See [`READ_FIRST_BATCHES`].
    read_first_batches: u32,
}

impl<S: Service> CommitLoop<S> {
    async fn work(mut self) {
        let (mut jobs, mut ahead) = (Vec::new(), None);
        while !jobs.is_empty() || self.waiting.recv_many(&mut jobs, BATCH_COMMANDS_MAX).await > 0 {
            let mut later = Vec::new();
            ahead = self.commit(&mut jobs, ahead, &mut later).await.unwrap_or_else(|error| {
                tracing::warn!(service = S::NAME, %error, "commands could not be committed");
                for job in jobs.drain(..) {
                    job.answer(Err(CommandError::Unavailable(error.to_string())));
                }
                None
            });
            jobs.append(&mut later);
            while jobs.len() < BATCH_COMMANDS_MAX
                && let Ok(job) = self.waiting.try_recv()
            {
                jobs.push(job);
            }
        }
    }

    /// Answers as many of the jobs as fit in one commit, and leaves the rest. `begun` has decided
    /// the first of them already. Jobs that arrive meanwhile go to `later`, and it returns the
    /// batch that it has begun for those. It begins one only if it leaves no job, so theirs is the next turn.
    async fn commit(
        &mut self,
        jobs: &mut Vec<Job<S>>,
        mut begun: Option<Batch<S>>,
        later: &mut Vec<Job<S>>,
    ) -> Result<Option<Batch<S>>, StoreError> {
        let (mut checked, mut contention) = (Checked::default(), CONTENTION);
        self.read_first_batches = self.read_first_batches.saturating_sub(1);
        for round in 0..ROUNDS_MAX {
            let mut batch = begun.take().unwrap_or_else(|| Batch::new(&self.runtime));
            batch.decide(self, jobs, &checked, None);
            let commit = batch.take_commit();
            let mut unchecked = Vec::from_iter(batch.relied_on(self.read_first_batches > 0));
            // Streams that were read in different rounds may contradict each other. An append would
            // notice, but without one they must all be read again together.
            let mut rounds = unchecked.iter().map(|(name, _)| Some(checked.get(*name)?.round));
            let first = rounds.next();
            if !commit.is_empty() || rounds.all(|other| Some(other) == first) {
                unchecked.retain(|(name, _)| !checked.contains_key(*name));
            }
            if self.check(&unchecked, round, &mut checked).await? {
                continue;
            }
            let fence = commit.fence.clone();
            let (written, ahead) = if commit.is_empty() {
                (Ok(Vec::new()), None)
            } else if batch.len() < jobs.len() {
                // The jobs that did not fit come before any that arrive now.
                (self.runtime.0.writer.append(commit).await, None)
            } else {
                self.append_and_decide_ahead(commit, &batch.touched, later).await
            };
            match written {
                Ok(written) => {
                    batch.answer(&self.runtime, jobs, &written).await;
                    return Ok(ahead);
                }
                Err(AppendError::Store(error)) => return Err(error),
                Err(AppendError::Rejected(Rejection::Fenced)) => {
                    let fenced_out = jobs.extract_if(.., |job| job.context.fence == fence);
                    fenced_out.for_each(|job| job.answer(Err(CommandError::Fenced)));
                }
                Err(AppendError::Rejected(conflict)) => {
                    tracing::debug!(service = S::NAME, %conflict, "deciding afresh");
                    if round >= ROUNDS_WITHOUT_PAUSE {
                        contention.pause(self.runtime.world()).await;
                    }
                    self.read_first_batches = READ_FIRST_BATCHES;
                    self.check(&Vec::from_iter(batch.relied_on(true)), round, &mut checked).await?;
                }
            }
        }
        Err(StoreError::Unavailable("other processes keep writing the same streams".into()))
    }

    async fn append_and_decide_ahead(
        &mut self,
        commit: Commit,
        beneath: &TouchedStreams,
        later: &mut Vec<Job<S>>,
    ) -> (Result<Vec<Arc<Recorded>>, AppendError>, Option<Batch<S>>) {
        let (runtime, mut ahead) = (self.runtime.clone(), None);
        let mut append = pin!(runtime.0.writer.append(commit));
        loop {
            let room = BATCH_COMMANDS_MAX - later.len();
            tokio::select! {
                biased;
                written = &mut append => return (written, ahead),
                1.. = self.waiting.recv_many(later, room) => {
                    let ahead = ahead.get_or_insert_with(|| Batch::new(&runtime));
                    ahead.decide(self, later, &Checked::default(), Some(beneath));
                }
            }
        }
    }

    /// Reads the streams, and says whether any had moved on.
    async fn check(
        &self,
        known: &[(&StreamName, &Loaded)],
        round: u32,
        checked: &mut Checked,
    ) -> Result<bool, StoreError> {
        let mut moved_on = false;
        for ((stream, known), fresh) in
            known.iter().zip(refresh(self.runtime.reader(), known).await?)
        {
            moved_on |= fresh.as_ref().map_or(true, |fresh| fresh.version != known.version);
            // The next round may not need this stream, but a later command often does.
            if let Some(fresh) = fresh.as_ref().ok().filter(|fresh| fresh.version > known.version) {
                self.runtime.0.aggregates.remember((*stream).clone(), fresh.clone());
            }
            checked.insert((*stream).clone(), Reading { round, state: fresh });
        }
        Ok(moved_on)
    }
}
