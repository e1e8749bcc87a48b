use std::mem;
use std::sync::Arc;

use indexmap::IndexMap;
use uuid::Uuid;

use crate::catalog::current_version;
use crate::{
    Aggregate, Data, Event, EventRef, Fold, Loaded, Origin, Payload, SmolStr, StreamName, Timestamp,
};

const NAMES_REUSED: usize = 8;

/// What decisions read from and append to. It is all in memory, and does no I/O.
///
/// A stream starts as the runtime last knew it, or as absent, and that may be out of date. So
/// nothing decided here counts until the runtime has checked every stream that was
/// [touched](Self::into_touched). Decisions made in turn see each other's events, and are
/// committed together or not at all.
///
/// ```
#[doc = include_str!("door.doctest")]
/// # let mut streams = Streams::new(NOW, &|_| None);
/// assert!(!streams.load::<Door>("front").is_open);
/// streams.append::<Door>("front", DoorEvent::Opened {});
/// assert!(streams.load::<Door>("front").is_open);
/// ```
pub struct Streams<'a> {
    now: Timestamp,
    last_known: &'a dyn Fn(&StreamName) -> Option<Loaded>,
    touched: TouchedStreams,
    decision: Decision,
    /// The states that the current decision replaced, by their index in `touched`.
    undo: Vec<(usize, Loaded)>,
}

/// In the order that they were first touched.
pub type TouchedStreams = IndexMap<StreamName, Touched, foldhash::fast::RandomState>;

/// A stream that some decision read or appended to.
pub struct Touched {
    pub before: Loaded,
    pub after: Loaded,
    /// Whether a decision would be wrong if `before` were out of date.
    pub relied_on: bool,
}

/// All that one decision did.
#[derive(Default)]
pub struct Decision {
    pub events: Vec<Draft>,
    /// Records to write (`Some`) or delete (`None`), by key.
    pub records: Vec<(String, Option<String>)>,
    pub erasures: Vec<StreamName>,
    pub consulted: Vec<StreamName>,
    /// The event that shows the command's effect: the last one appended to a public stream, or
    /// else the newest event of the first stream consulted.
    pub evidence: Option<EventRef>,
}

/// An event that has been decided, and has no id yet.
pub struct Draft {
    pub at: EventRef,
    pub kind: &'static str,
    pub schema_version: u32,
    pub data: Data,
    /// Set if it does not belong to its command's order, but to another or to none.
    pub order_id: Option<Option<SmolStr>>,
}

impl Draft {
    pub fn into_event(self, id: Uuid, origin: &Origin) -> Event {
        let Self { at: EventRef { stream, version }, kind, schema_version, data, order_id } = self;
        let mut origin = origin.clone();
        origin.order_id = order_id.unwrap_or(origin.order_id);
        Event { id, stream, version, kind: kind.into(), schema_version, origin, data }
    }
}

impl<'a> Streams<'a> {
    #[doc(hidden)]
    pub fn new(now: Timestamp, last_known: &'a dyn Fn(&StreamName) -> Option<Loaded>) -> Self {
        Self::resume(now, last_known, TouchedStreams::default())
    }

    /// Goes on from the decisions that left these streams.
    #[doc(hidden)]
    pub fn resume(
        now: Timestamp,
        last_known: &'a dyn Fn(&StreamName) -> Option<Loaded>,
        touched: TouchedStreams,
    ) -> Self {
        Self { now, last_known, touched, decision: Decision::default(), undo: Vec::new() }
    }

    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// An [`Aggregate`] of the service's own, or its [`Fold`] of another's stream. The commit fails
    /// if the stream has moved on, and the command is then decided again.
    pub fn load<F: Fold>(&mut self, id: &str) -> Arc<F> {
        let index = self.touch::<F>(id);
        self.touched[index].relied_on = true;
        self.touched[index].after.get()
    }

    /// The same, with the stream's events folded onto `start` in place of the default state.
    #[doc(hidden)]
    pub fn load_onto<F: Fold>(&mut self, id: &str, start: F) -> F {
        let index = self.touch::<F>(id);
        self.touched[index].relied_on = true;
        self.touched[index].after.fold_onto(start)
    }

    /// Reads something that never changes once it is there, which spares the runtime a check.
    pub fn fact<F: Fold, T>(&mut self, id: &str, pick: impl FnOnce(&F) -> Option<T>) -> Option<T> {
        let index = self.touch::<F>(id);
        let fact = pick(&self.touched[index].after.get());
        self.touched[index].relied_on |= fact.is_none();
        fact
    }

    /// How many events the stream has. As with [`Self::load`], the commit fails if it has moved on.
    #[doc(hidden)]
    pub fn version<A: Aggregate>(&mut self, id: &str) -> u64 {
        // A version says nothing of what the command did, so its stream must not become the evidence.
        let evidence = self.decision.evidence.clone();
        let index = self.touch::<A>(id);
        self.decision.evidence = evidence;
        self.touched[index].relied_on = true;
        self.touched[index].after.version
    }

    /// Appends an event, and returns the aggregate as it then stands.
    ///
    /// # Panics
    /// If the event's type cannot be written as JSON, which is a bug in that type.
    pub fn append<A: Aggregate>(&mut self, id: &str, event: A::Event) -> Arc<A> {
        let index = self.touch::<A>(id);
        let (name, stream) = self.touched.get_index_mut(index).expect("it has just been touched");
        let mut state = A::clone(&stream.after.get());
        state.evolve(&event);
        let state = Arc::new(state);
        let kind = event.kind();
        let data = Data::encode(event).expect("events serialise as JSON");
        let next = stream.after.appended(state.clone(), &data);
        let at = EventRef { stream: name.clone(), version: next.version };
        let replaced = mem::replace(&mut stream.after, next);
        stream.relied_on = true;
        // A run of appends to one stream is undone in one step, so the states between are not kept.
        if self.undo.last().is_none_or(|(last, _)| *last != index) {
            self.undo.push((index, replaced));
        }

        if at.stream.is_public() || self.decision.events.is_empty() {
            self.decision.evidence = Some(at.clone());
        }
        let schema_version = current_version(A::UPCASTERS, kind);
        self.decision.events.push(Draft { at, kind, schema_version, data, order_id: None });
        state
    }

    /// Has the events that `work` appends belong to another order than the command's own. They join
    /// that order's history, and are handled in turn with its other events.
    pub fn for_order<T>(&mut self, order_id: &str, work: impl FnOnce(&mut Self) -> T) -> T {
        self.belonging_to(Some(order_id), work)
    }

    /// Has the events that `work` appends belong to no order, even if the command does.
    #[doc(hidden)]
    pub fn for_no_order<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.belonging_to(None, work)
    }

    fn belonging_to<T>(&mut self, order_id: Option<&str>, work: impl FnOnce(&mut Self) -> T) -> T {
        let earlier = self.decision.events.len();
        let output = work(self);
        for draft in &mut self.decision.events[earlier..] {
            draft.order_id.get_or_insert_with(|| order_id.map(Into::into));
        }
        output
    }

    /// Answers a repeated command with the position of the event that it first caused.
    pub fn point_to<A: Aggregate>(&mut self, id: &str, version: u64) {
        self.decision.evidence = Some(EventRef::new::<A>(id, version));
    }

    /// Blanks the data of every event in the private stream of `id`.
    #[doc(hidden)]
    pub fn erase_private(&mut self, id: &str) {
        self.decision.erasures.push(StreamName::new(StreamName::PRIVATE, id));
    }

    /// Writes or deletes one of the store's records, in the same commit as the events.
    #[doc(hidden)]
    pub fn set_record(&mut self, key: String, value: Option<String>) {
        self.decision.records.push((key, value));
    }

    /// What the current decision has done so far.
    #[doc(hidden)]
    pub fn decision(&self) -> &Decision {
        &self.decision
    }

    /// Ends the current decision, so that later ones build on it.
    #[doc(hidden)]
    pub fn accept(&mut self) -> Decision {
        self.undo.clear();
        mem::take(&mut self.decision)
    }

    /// Ends the current decision as if it had only read.
    #[doc(hidden)]
    pub fn discard(&mut self) {
        for (index, replaced) in self.undo.drain(..).rev() {
            self.touched[index].after = replaced;
        }
        self.decision = Decision::default();
    }

    #[doc(hidden)]
    pub fn into_touched(self) -> TouchedStreams {
        self.touched
    }

    fn touch<F: Fold>(&mut self, id: &str) -> usize {
        // A decision mostly appends to a stream that it has just loaded, so that name is reused.
        let is_it = |name: &&StreamName| name.is_in(F::Of::CATEGORY) && name.id() == id;
        let recent = self.decision.consulted.iter().rev().take(NAMES_REUSED).find(is_it);
        let name = recent.cloned().unwrap_or_else(|| StreamName::new(F::Of::CATEGORY, id));
        let entry = self.touched.entry(name.clone());
        let index = entry.index();
        let stream = entry.or_insert_with(|| {
            let known = (self.last_known)(&name).filter(Loaded::can_fold::<F>);
            let before = known.unwrap_or_else(Loaded::absent::<F>);
            Touched { after: before.clone(), before, relied_on: false }
        });
        let version = stream.after.version;
        if self.decision.evidence.is_none() && version > 0 {
            self.decision.evidence = Some(EventRef { stream: name.clone(), version });
        }
        self.decision.consulted.push(name);
        index
    }
}
