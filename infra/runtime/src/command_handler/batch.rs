//! Deciding a batch of commands in memory, and answering them once their commit is durable.

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use ciranda_kernel::{
    Decision, EventRef, Loaded, Origin, Position, Recorded, Service, StreamName, StreamType,
    Streams, Touched, TouchedStreams,
};
use ciranda_log::{Commit, Put, StoreError};

use super::{Checked, CommandError, CommitLoop, Done, EVENT_BYTES_MAX, Job};
use crate::Runtime;
use crate::aggregates::snapshot;
use crate::subscriber::describe_panic;

/// A batch takes no more commands once it is this large. One command is never split.
const BATCH_EVENTS_MAX: usize = 2_048;
const BATCH_BYTES_MAX: usize = 2 << 20;
/// Room is reserved for each command to touch this many streams, with an event in each.
const STREAMS_USUAL: usize = 3;

type Verdict<S> = Result<Accepted<<S as Service>::Answer>, CommandError<<S as Service>::Refusal>>;

pub(super) struct Batch<S: Service> {
    /// One for each job so far, with the place in the commit of the event that shows its effect.
    verdicts: Vec<(Verdict<S>, Option<usize>)>,
    pub touched: TouchedStreams,
    commit: Commit,
    bytes: usize,
}

pub(super) struct Accepted<A> {
    pub answer: A,
    pub evidence: Option<EventRef>,
    pub repeat: bool,
}

impl<S: Service> Batch<S> {
    pub fn new(runtime: &Runtime) -> Self {
        let (verdicts, touched, bytes) = Default::default();
        Self { verdicts, touched, commit: runtime.commit(), bytes }
    }

    /// How many jobs it has decided.
    pub fn len(&self) -> usize {
        self.verdicts.len()
    }

    /// Decides the jobs that follow those it has, as far as they fit. If it starts from the streams
    /// of a batch `beneath` it, it must be dropped unless that batch is stored.
    pub fn decide(
        &mut self,
        CommitLoop { runtime, service, own_streams, .. }: &CommitLoop<S>,
        jobs: &[Job<S>],
        checked: &Checked,
        beneath: Option<&TouchedStreams>,
    ) {
        let last_known = |stream: &StreamName| {
            let pending = beneath.and_then(|beneath| beneath.get(stream));
            match (pending, checked.get(stream)) {
                (Some(pending), _) => Some(pending.after.clone()),
                (None, Some(fresh)) => fresh.state.clone().ok(),
                (None, None) => runtime.0.aggregates.last_known(stream),
            }
        };
        let Self { verdicts, touched, commit, bytes } = self;
        let jobs = &jobs[verdicts.len()..];
        // No command may be decided at a time before it arrived.
        commit.at = runtime.world().now();
        touched.reserve(jobs.len() * STREAMS_USUAL);
        commit.events.reserve(jobs.len() * STREAMS_USUAL);
        let mut streams = Streams::resume(commit.at, &last_known, mem::take(touched));
        for job in jobs {
            let fence = &job.context.fence;
            let other_lease = commit.fence.is_some() && fence.is_some() && *fence != commit.fence;
            if other_lease || commit.events.len() >= BATCH_EVENTS_MAX || *bytes >= BATCH_BYTES_MAX {
                break;
            }
            let verdict = decide_one(&**service, own_streams, job, &mut streams, checked);
            let mut evidence_index = None;
            if let Ok(accepted) = &verdict {
                let decision = streams.accept();
                *bytes += decision.events.iter().map(|e| e.data.as_str().len()).sum::<usize>();
                let index =
                    decision.events.iter().rposition(|e| Some(&e.at) == accepted.evidence.as_ref());
                evidence_index = index.map(|index| commit.events.len() + index);
                commit.fence = commit.fence.take().or_else(|| fence.clone());
                add(runtime, commit, decision, &job.context.origin);
            } else {
                streams.discard();
            }
            verdicts.push((verdict, evidence_index));
        }
        *touched = streams.into_touched();
    }

    /// Ends the deciding.
    pub fn take_commit(&mut self) -> Commit {
        let mut commit = mem::take(&mut self.commit);
        let touched = self.touched.iter();
        commit
            .puts
            .extend(touched.filter_map(|(name, t)| snapshot(name, t.before.version, &t.after)));
        let only_read = self.relied_on(false).map(|(name, known)| (name.clone(), known.version));
        commit.unchanged = only_read.collect();
        commit
    }

    /// The states that the decisions rest on: those only read, and if asked those written too.
    pub fn relied_on(&self, written_too: bool) -> impl Iterator<Item = (&StreamName, &Loaded)> {
        let wanted =
            move |t: &Touched| t.relied_on && (written_too || t.after.version == t.before.version);
        self.touched.iter().filter(move |(_, t)| wanted(t)).map(|(name, t)| (name, &t.before))
    }

    pub async fn answer(
        self,
        runtime: &Runtime,
        jobs: &mut Vec<Job<S>>,
        written: &[Arc<Recorded>],
    ) {
        for (stream, touched) in self.touched {
            // A state that was only read came from the cache, or was put there when it was read.
            if touched.after.version > touched.before.version {
                runtime.0.aggregates.remember(stream, touched.after);
            }
        }
        for (job, (verdict, index)) in jobs.drain(..self.verdicts.len()).zip(self.verdicts) {
            let outcome = match verdict {
                Err(error) => Err(error),
                Ok(Accepted { answer, evidence, repeat }) => {
                    let position = match index.and_then(|index| written.get(index)) {
                        Some(event) => Ok(event.position),
                        // Nobody waits on a reaction's position, so it is not worth a read.
                        None if job.context.origin.caused_by.is_some() => {
                            Ok(runtime.reader().known_head())
                        }
                        None => locate(runtime, evidence).await,
                    };
                    let done = position.map(|position| Done { answer, position, repeat });
                    done.map_err(|error| CommandError::Unavailable(error.to_string()))
                }
            };
            job.answer(outcome);
        }
    }
}

fn decide_one<S: Service>(
    service: &S,
    own_streams: &[StreamType],
    job: &Job<S>,
    streams: &mut Streams<'_>,
    checked: &Checked,
) -> Verdict<S> {
    let decide = |streams: &mut Streams<'_>| {
        let expected = job.context.expected.as_ref();
        if expected.is_some_and(|seen| (seen.read)(&seen.id, streams) != seen.revision) {
            return Err(CommandError::Stale);
        }
        let answer =
            service.decide(&job.id, &job.command, streams).map_err(CommandError::Refused)?;
        let Decision { events, records, evidence, .. } = streams.decision();
        let is_own = |stream: &StreamName| own_streams.iter().any(|own| stream.is_in(own.category));
        if !own_streams.is_empty()
            && let Some(foreign) = events.iter().find(|event| !is_own(&event.at.stream))
        {
            let (name, category) = (S::NAME, foreign.at.stream.category());
            return Err(CommandError::Broken(format!(
                "{name} has not declared `{category}-` streams"
            )));
        }
        Ok(Accepted {
            answer,
            evidence: evidence.clone(),
            repeat: events.is_empty() && records.is_empty(),
        })
    };
    let verdict = catch_unwind(AssertUnwindSafe(|| match &job.context.idempotency {
        Some(idempotency) => idempotency.decide_once(streams, decide),
        None => decide(streams),
    }));
    let Decision { consulted, events, .. } = streams.decision();
    if let Some(unreadable) =
        consulted.iter().find_map(|stream| checked.get(stream)?.state.as_ref().err())
    {
        return Err(CommandError::Broken(unreadable.to_string()));
    }
    if events.iter().any(|event| event.data.as_str().len() > EVENT_BYTES_MAX) {
        return Err(CommandError::TooLarge);
    }
    verdict.unwrap_or_else(|panic| Err(CommandError::Broken(describe_panic(&*panic))))
}

fn add(runtime: &Runtime, commit: &mut Commit, decision: Decision, origin: &Origin) {
    decision.erasures.into_iter().for_each(|stream| commit.erase(stream));
    let events = decision.events.into_iter();
    commit.events.extend(events.map(|draft| draft.into_event(runtime.world().new_id(), origin)));
    if !decision.records.is_empty() {
        let keys: foldhash::HashSet<_> = decision.records.iter().map(|(key, _)| key).collect();
        commit.puts.retain(|put| !keys.contains(&put.key));
    }
    commit.puts.extend(decision.records.into_iter().map(|(key, value)| Put {
        key,
        value,
        expected: None,
    }));
}

async fn locate(runtime: &Runtime, evidence: Option<EventRef>) -> Result<Position, StoreError> {
    let event = match evidence {
        Some(at) => runtime.reader().read_event(&at).await?,
        None => None,
    };
    match event {
        Some(event) => Ok(event.position),
        None => runtime.reader().head().await,
    }
}
