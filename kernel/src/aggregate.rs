use std::any::Any;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use strum::VariantNames;

use crate::{Event, Unreadable, Upcaster};

/// An enum of one aggregate's events. Each variant has braces, even if empty: its name is the
/// stored type, and its fields are the stored data.
///
/// Derive `Serialize`, `Deserialize`, `strum::IntoStaticStr` and `strum::VariantNames`.
pub trait Payload: Serialize + DeserializeOwned + VariantNames + Send + Sync + 'static {
    fn kind(&self) -> &'static str;
}

impl<P> Payload for P
where
    P: Serialize + DeserializeOwned + VariantNames + Send + Sync + 'static,
    for<'a> &'a P: Into<&'static str>,
{
    fn kind(&self) -> &'static str {
        self.into()
    }
}

/// What decisions need to know of one stream. `Default` is the state before any event.
pub trait Aggregate: Default + Clone + Send + Sync + 'static {
    /// The part of the stream's name before the id.
    const CATEGORY: &str;

    /// How older stored forms become today's.
    const UPCASTERS: &[Upcaster] = &[];

    /// Set for streams that grow without end, along with [`Self::to_snapshot`] and
    /// [`Self::from_snapshot`]. Raise it whenever the state or `evolve` changes meaning.
    const SNAPSHOT_REVISION: Option<u32> = None;

    type Event: Payload;

    fn evolve(&mut self, event: &Self::Event);

    fn to_snapshot(&self) -> Option<String> {
        None
    }

    fn from_snapshot(_snapshot: &str) -> Option<Self> {
        None
    }
}

/// Any [`Aggregate`], for code that handles all kinds alike.
pub trait State: Any + Send + Sync {
    fn fold(&self, events: &mut dyn Iterator<Item = &Event>) -> Result<Arc<dyn State>, Unreadable>;
    fn snapshot_revision(&self) -> Option<u32>;
    fn snapshot(&self) -> Option<String>;
    fn restore(&self, snapshot: &str) -> Option<Arc<dyn State>>;
}

impl<A: Aggregate> State for A {
    fn fold(&self, events: &mut dyn Iterator<Item = &Event>) -> Result<Arc<dyn State>, Unreadable> {
        let mut state = self.clone();
        for event in events {
            if let Some(payload) = event.read::<A>()? {
                state.evolve(payload);
            }
        }
        Ok(Arc::new(state))
    }

    fn snapshot_revision(&self) -> Option<u32> {
        A::SNAPSHOT_REVISION
    }

    fn snapshot(&self) -> Option<String> {
        self.to_snapshot()
    }

    fn restore(&self, snapshot: &str) -> Option<Arc<dyn State>> {
        Some(Arc::new(A::from_snapshot(snapshot)?))
    }
}

/// An aggregate as of one version of its stream.
#[derive(Clone)]
pub struct Loaded {
    pub version: u64,
    pub state: Arc<dyn State>,
    /// How much JSON was folded into the state, as a measure of its size.
    pub bytes: usize,
}

impl Loaded {
    /// The aggregate of a stream that has no events.
    pub fn absent<A: Aggregate>() -> Self {
        Self { version: 0, state: Arc::new(A::default()), bytes: 0 }
    }

    /// # Panics
    /// If two aggregates share a category, which is a bug in the program.
    pub fn get<A: Aggregate>(&self) -> Arc<A> {
        let state: Arc<dyn Any + Send + Sync> = self.state.clone();
        state.downcast().unwrap_or_else(|_| panic!("two aggregates share `{}`", A::CATEGORY))
    }
}
