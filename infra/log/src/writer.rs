use std::sync::Arc;
use std::time::Duration;

use ciranda_batcher::Batcher;
use ciranda_kernel::{Event, Recorded};
use foldhash::{HashMap, HashSet};
use tokio::sync::watch;
use uuid::Uuid;

use crate::{Appended, Commit, Page, Reader, Rejection, StoreError, StreamRead};

/// A group whose outcome is unknown is sent again after each of these pauses.
const SETTLE_PAUSES: [Duration; 3] =
    [Duration::ZERO, Duration::from_millis(100), Duration::from_millis(500)];

type Outcome = Result<Vec<Arc<Recorded>>, AppendError>;

/// Appends to the log. Commits that arrive while the store is flushing share its next flush.
#[derive(Clone)]
pub struct Writer {
    groups: Batcher<Commit, Outcome>,
    /// How many commits are waiting or being written.
    unanswered: watch::Sender<usize>,
    reader: Reader,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AppendError {
    #[error(transparent)]
    Rejected(#[from] Rejection),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Writer {
    pub(crate) fn start(reader: Reader) -> Self {
        let of_groups = reader.clone();
        let groups = Batcher::start(move |commits| {
            let reader = of_groups.clone();
            async move { write(&reader, commits).await }
        });
        Self { groups, unanswered: watch::Sender::new(0), reader }
    }

    /// Returns the commit's events once they are durable. Sending a commit that is already in the
    /// log writes nothing, and gets the first answer.
    pub async fn append(&self, commit: Commit) -> Outcome {
        if let Some(stream) = commit.erasures.iter().find(|stream| !stream.is_private()) {
            return Err(StoreError::Unusable(format!("{stream} cannot be erased")).into());
        }
        let _counted = Unanswered::count(&self.unanswered);
        let stopped = || StoreError::OutcomeUnknown("the writer has stopped".into());
        self.groups.ask(commit).await.ok_or_else(stopped)?
    }

    /// Returns once this process has no commit under way, nor a task that is ready to start one.
    /// The caller bounds the wait.
    pub async fn quiet(&self) {
        let mut unanswered = self.unanswered.subscribe();
        loop {
            tokio::task::yield_now().await;
            if *unanswered.borrow_and_update() == 0 {
                return;
            }
            // The sender lives in `self`, so the wait cannot fail.
            let _ = unanswered.changed().await;
        }
    }

    /// See [`crate::Store::instance`].
    pub fn instance(&self) -> Uuid {
        self.reader.store().instance()
    }

    /// See [`crate::Store::has_ended`].
    pub async fn has_ended(&self, instance: Uuid) -> bool {
        self.reader.store().has_ended(instance).await
    }
}

/// Counts a commit until it is dropped. Only the count's fall to zero wakes anyone.
struct Unanswered<'a>(&'a watch::Sender<usize>);

impl<'a> Unanswered<'a> {
    fn count(all: &'a watch::Sender<usize>) -> Self {
        all.send_if_modified(|count| {
            *count += 1;
            false
        });
        Self(all)
    }
}

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        self.0.send_if_modified(|count| {
            *count -= 1;
            *count == 0
        });
    }
}

async fn write(reader: &Reader, mut commits: Vec<Commit>) -> Vec<Outcome> {
    let landmark = reader.monitor().landmark();
    commits.iter_mut().for_each(|commit| commit.follows = landmark);
    let group = Arc::new(commits);
    let appended = match append_until_answered(reader, &group).await {
        Ok(appended) => appended,
        Err(error) => return vec![Err(error.into()); group.len()],
    };
    let mut written = Vec::new();
    let mut results = Vec::with_capacity(group.len());
    for (commit, outcome) in Arc::unwrap_or_clone(group).into_iter().zip(appended.outcomes) {
        results.push(match outcome {
            Ok(stamp) => {
                let events: Vec<_> = stamp.record(commit).map(Arc::new).collect();
                written.extend(events.iter().cloned());
                Ok(events)
            }
            Err(rejection) => Err((commit, rejection)),
        });
    }
    reader.publish(appended.previous_head, &Page::of(appended.previous_head, written));

    let rejected = results.iter().filter_map(|result| result.as_ref().err());
    let firsts: Vec<_> = rejected.filter_map(|(commit, _)| commit.events.first()).collect();
    let stored_ids = ids_stored_at(reader, &firsts).await;
    let mut outcomes = Vec::with_capacity(results.len());
    for result in results {
        outcomes.push(match result {
            Ok(events) => Ok(events),
            Err((commit, rejection)) => {
                // It can be a repeat of a stored commit only if its first event is stored.
                let found = match (commit.events.first(), &stored_ids) {
                    (Some(first), Ok(ids)) if ids.contains(&first.id) => {
                        find(reader, &commit).await
                    }
                    (Some(_), Err(error)) => Err(error.clone()),
                    _ => Ok(None),
                };
                match found {
                    Ok(found) => found.ok_or(rejection.into()),
                    Err(error) => Err(StoreError::OutcomeUnknown(error.to_string()).into()),
                }
            }
        });
    }
    outcomes
}

/// Resends a group whose outcome is unknown, since a read could miss one that is still in flight.
/// At most one copy is stored. The other is rejected, and the caller then finds the stored one.
async fn append_until_answered(
    reader: &Reader,
    group: &Arc<Vec<Commit>>,
) -> Result<Appended, StoreError> {
    let unknown = match reader.monitor().append(group.clone()).await {
        Err(unknown @ StoreError::OutcomeUnknown(_)) => unknown,
        answered => return answered,
    };
    for pause in SETTLE_PAUSES {
        tokio::time::sleep(pause).await;
        if let Ok(appended) = reader.monitor().append(group.clone()).await {
            return Ok(appended);
        }
    }
    Err(unknown)
}

/// The ids of the stored events at these events' streams and versions, each of which is read once.
async fn ids_stored_at(reader: &Reader, events: &[&Event]) -> Result<HashSet<Uuid>, StoreError> {
    let places: HashMap<_, _> = events.iter().map(|e| ((&e.stream, e.version), place(e))).collect();
    if places.is_empty() {
        return Ok(HashSet::default());
    }
    let stored = reader.monitor().read_streams(&Vec::from_iter(places.into_values())).await?;
    Ok(stored.iter().flatten().map(|event| event.id).collect())
}

/// The commit's events, if the log holds exactly them.
async fn find(reader: &Reader, commit: &Commit) -> Result<Option<Vec<Arc<Recorded>>>, StoreError> {
    let reads: Vec<_> = commit.events.iter().map(place).collect();
    let stored = reader.monitor().read_streams(&reads).await?;
    let found: Vec<_> = stored.into_iter().flatten().map(Arc::new).collect();
    if !found.iter().map(|stored| &stored.event).eq(&commit.events) {
        return Ok(None);
    }
    if let Some(last) = found.last() {
        reader.advance(last.position);
    }
    Ok(Some(found))
}

fn place(event: &Event) -> StreamRead {
    StreamRead::one(&event.stream, event.version)
}
