//! One stream in memory, for code that handles every kind of state alike.

use std::any::Any;
use std::sync::Arc;

use rpds::ListSync;

use crate::event::Parsed;
use crate::{Aggregate, Data, Fold, Recorded, Unreadable};

/// A stream as of one version.
#[derive(Clone)]
pub struct Loaded {
    pub version: u64,
    /// How much JSON was folded into the state, as a measure of its size.
    pub bytes: usize,
    state: Arc<dyn State>,
    /// Newest first, so that other services can fold them without a read. Versions share the list,
    /// so an append does not copy it. A snapshotted stream has too many events to keep.
    events: Option<ListSync<Parsed>>,
}

trait State: Any + Send + Sync {
    fn after(&self, events: &[Recorded]) -> Result<Arc<dyn State>, Unreadable>;
    fn revision(&self) -> Option<u32>;
    fn snapshot(&self) -> Option<String>;
    fn restore(&self, snapshot: &str) -> Option<Arc<dyn State>>;
}

impl<F: Fold> State for F {
    fn after(&self, events: &[Recorded]) -> Result<Arc<dyn State>, Unreadable> {
        let mut state = self.clone();
        for event in events {
            event.read::<F::Of>()?.into_iter().for_each(|payload| state.fold(payload));
        }
        Ok(Arc::new(state))
    }

    /// Only the aggregate itself is snapshotted, and not other folds of its stream.
    fn revision(&self) -> Option<u32> {
        F::Of::SNAPSHOT_REVISION.filter(|_| <dyn Any>::is::<F::Of>(self))
    }

    fn snapshot(&self) -> Option<String> {
        <dyn Any>::downcast_ref::<F::Of>(self)?.to_snapshot()
    }

    fn restore(&self, snapshot: &str) -> Option<Arc<dyn State>> {
        Some(Arc::new(F::Of::from_snapshot(snapshot)?))
    }
}

impl Loaded {
    /// A stream that has no events.
    pub fn absent<F: Fold>() -> Self {
        let state = Arc::new(F::default());
        let events = state.revision().is_none().then(ListSync::new_sync);
        Self { version: 0, bytes: 0, state, events }
    }

    /// Whether [`Self::get`] can answer for this type.
    pub(crate) fn can_fold<F: Fold>(&self) -> bool {
        self.events.is_some() || <dyn Any>::is::<F>(&*self.state)
    }

    /// # Panics
    /// If the stream is snapshotted, and was loaded as another type.
    pub fn get<F: Fold>(&self) -> Arc<F> {
        let state: Parsed = self.state.clone();
        state.downcast().unwrap_or_else(|_| Arc::new(self.fold_onto(F::default())))
    }

    pub(crate) fn fold_onto<F: Fold>(&self, mut state: F) -> F {
        let events = self.events.as_ref().expect("a service folds a snapshotted stream one way");
        for event in Vec::from_iter(events).into_iter().rev() {
            state.fold(event.downcast_ref().expect("a category has one type of event"));
        }
        state
    }

    /// The stream once these events, which follow it in the log, are folded in.
    pub fn after(&self, events: &[Recorded]) -> Result<Self, Unreadable> {
        if events.is_empty() {
            return Ok(self.clone());
        }
        Ok(self.advance(self.state.after(events)?, events.iter().map(|event| &event.data)))
    }

    /// The stream once an event has been appended, which left its aggregate in this state.
    pub(crate) fn appended<A: Aggregate>(&self, state: Arc<A>, data: &Data) -> Self {
        self.advance(state, [data].into_iter())
    }

    fn advance<'a>(
        &self,
        state: Arc<dyn State>,
        new: impl Iterator<Item = &'a Data> + Clone,
    ) -> Self {
        let mut events = self.events.clone().filter(|_| state.revision().is_none());
        if let Some(kept) = &mut events {
            let parsed = new.clone().filter_map(|data| data.parsed.get());
            parsed.for_each(|event| kept.push_front_mut(event.clone()));
        }
        Self {
            version: self.version + new.clone().count() as u64,
            bytes: self.bytes + new.map(|data| data.as_str().len()).sum::<usize>(),
            events,
            state,
        }
    }

    pub fn snapshot_revision(&self) -> Option<u32> {
        self.state.revision()
    }

    pub fn snapshot(&self) -> Option<String> {
        self.state.snapshot()
    }

    /// The same aggregate, from its snapshot at `version`.
    pub fn restore(&self, version: u64, snapshot: &str) -> Option<Self> {
        let state = self.state.restore(snapshot)?;
        Some(Self { version, bytes: snapshot.len(), state, events: None })
    }
}
