use std::marker::PhantomData;
use std::sync::Arc;

use async_trait::async_trait;
use ciranda_kernel::{Recorded, Unreadable};
use indexmap::IndexMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::set::key;
use crate::{Folded, Set, ViewError};

/// Keeps keys in the order first seen, so that a fold's output depends on its input alone.
pub(crate) type Grouped<K, V> = IndexMap<K, V, foldhash::fast::RandomState>;

/// Folds a run of events, so that the next flush brings a set up to date. The result must not
/// depend on where the log was cut into runs. Most views need only implement [`View`].
#[async_trait]
pub trait Projection: Send + Sync + 'static {
    fn name(&self) -> &'static str;

    /// Raising it makes the projector rebuild the views by itself.
    fn version(&self) -> u32;

    /// A projection that only reads another's pending work has no events to fold.
    async fn fold(&self, _: &[&Recorded], _: &Set, _: &mut Folded) -> Result<(), FoldError> {
        Ok(())
    }

    /// Does the work that is needed once for each write, however many events were folded.
    /// Projections take this step last to first, so each still sees the pending work of those
    /// listed before it.
    async fn before_flush(&self, _: &Set, _: &mut Folded) -> Result<(), ViewError> {
        Ok(())
    }
}

/// One document for each id, folded from the events that concern it.
///
/// ```
/// # use ciranda_domain::events::order::{Order, OrderEvent};
/// # use ciranda_kernel::{Recorded, Unreadable};
/// # use ciranda_views::View;
/// /// How many orders each customer has placed.
/// #[derive(Default, serde::Serialize, serde::Deserialize)]
/// struct Placed {
///     orders: u32,
/// }
///
/// impl View for Placed {
///     const NAME: &str = "placed";
///     const VERSION: u32 = 1;
///
///     fn id(event: &Recorded) -> Result<Option<&str>, Unreadable> {
///         let Some(OrderEvent::OrderCreated(terms)) = event.read::<Order>()? else { return Ok(None) };
///         Ok(terms.customer_id.as_deref())
///     }
///
///     fn apply(&mut self, _: &Recorded) -> Result<(), Unreadable> {
///         self.orders += 1;
///         Ok(())
///     }
/// }
/// ```
pub trait View: Default + Serialize + DeserializeOwned + Send + Sync + 'static {
    const NAME: &str;
    /// Raise it whenever the document or `apply` changes.
    const VERSION: u32;

    /// The id of the document that the event changes, if any. It must hold no control character.
    fn id(event: &Recorded) -> Result<Option<&str>, Unreadable>;

    fn apply(&mut self, event: &Recorded) -> Result<(), Unreadable>;
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum FoldError {
    #[error(transparent)]
    Unreadable(#[from] Unreadable),
    #[error(transparent)]
    Views(#[from] ViewError),
}

pub fn projection_of<V: View>() -> Arc<dyn Projection> {
    Arc::new(Documents::<V>(PhantomData))
}

struct Documents<V>(PhantomData<fn() -> V>);

#[async_trait]
impl<V: View> Projection for Documents<V> {
    fn name(&self) -> &'static str {
        V::NAME
    }

    fn version(&self) -> u32 {
        V::VERSION
    }

    async fn fold(
        &self,
        events: &[&Recorded],
        set: &Set,
        out: &mut Folded,
    ) -> Result<(), FoldError> {
        let mut by_id = Grouped::<&str, Vec<&Recorded>>::default();
        for event in events {
            if let Some(id) = V::id(event)? {
                by_id.entry(id).or_default().push(event);
            }
        }
        let keys: Vec<_> = by_id.keys().map(|id| key(V::NAME, id)).collect();
        let stored = out.take::<V>(set, &keys).await?;
        for ((key, view), events) in keys.into_iter().zip(stored).zip(by_id.values()) {
            let mut view = view.unwrap_or_default();
            events.iter().try_for_each(|event| view.apply(event))?;
            out.put(key, view);
        }
        Ok(())
    }
}
