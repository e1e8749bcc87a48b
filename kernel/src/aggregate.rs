use serde::Serialize;
use serde::de::DeserializeOwned;
use strum::VariantNames;

use crate::Upcaster;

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

/// What a service's decisions need to know of a stream that it writes. `Default` is the state
/// before any event.
///
/// ```
/// # use ciranda_kernel::Aggregate;
/// #[derive(serde::Serialize, serde::Deserialize, strum::IntoStaticStr, strum::VariantNames)]
/// enum WalletEvent {
///     Credited { points: i64 },
/// }
///
/// #[derive(Clone, Default)]
/// struct Wallet(i64);
///
/// impl Aggregate for Wallet {
///     const CATEGORY: &str = "wallet";
///     type Event = WalletEvent;
///
///     fn evolve(&mut self, WalletEvent::Credited { points }: &WalletEvent) {
///         self.0 += points;
///     }
/// }
///
/// let mut wallet = Wallet::default();
/// wallet.evolve(&WalletEvent::Credited { points: 5 });
/// assert_eq!(wallet.0, 5);
/// ```
pub trait Aggregate: Default + Clone + Send + Sync + 'static {
    /// The part of the stream's name before the id.
    const CATEGORY: &str;

    /// How older stored forms become today's.
    const UPCASTERS: &[Upcaster] = &[];

    /// Set for streams that grow without end, most easily with [`json_snapshots`](crate::json_snapshots).
    /// Raise it whenever the state or `evolve` changes meaning.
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

/// Has an [`Aggregate`] that is `Serialize` and `Deserialize` snapshotted as JSON, at this revision.
///
/// ```
/// # use ciranda_kernel::{Aggregate, json_snapshots};
/// # #[derive(serde::Serialize, serde::Deserialize, strum::IntoStaticStr, strum::VariantNames)]
/// # enum VisitEvent { Visited {} }
/// #[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
/// struct Visits(u64);
///
/// impl Aggregate for Visits {
///     const CATEGORY: &str = "visits";
///     type Event = VisitEvent;
///     json_snapshots!(1);
///
///     fn evolve(&mut self, _: &VisitEvent) {
///         self.0 += 1;
///     }
/// }
///
/// assert_eq!(Visits(7).to_snapshot().as_deref(), Some("7"));
/// ```
#[macro_export]
macro_rules! json_snapshots {
    ($revision:literal) => {
        const SNAPSHOT_REVISION: Option<u32> = Some($revision);

        fn to_snapshot(&self) -> Option<String> {
            $crate::serde_json::to_string(self).ok()
        }

        fn from_snapshot(snapshot: &str) -> Option<Self> {
            $crate::serde_json::from_str(snapshot).ok()
        }
    };
}

/// What a service needs to know of a stream that another service writes. It can be loaded like an
/// [`Aggregate`], and not appended to.
///
/// It is folded from all of the stream's events, so keep it to short streams, such as an order's.
///
/// ```
#[doc = include_str!("door.doctest")]
/// #[derive(Clone, Default)]
/// struct Visits(u32);
///
/// impl Fold for Visits {
///     type Of = Door;
///
///     fn fold(&mut self, event: &DoorEvent) {
///         match event {
///             DoorEvent::Opened {} => self.0 += 1,
///             DoorEvent::Closed {} => {}
///         }
///     }
/// }
///
/// # let mut streams = Streams::new(NOW, &|_| None);
/// # [DoorEvent::Opened {}, DoorEvent::Closed {}].map(|event| streams.append::<Door>("front", event));
/// // In a decision, after the door has been opened and closed:
/// assert_eq!(streams.load::<Visits>("front").0, 1);
/// ```
pub trait Fold: Default + Clone + Send + Sync + 'static {
    /// Names the stream.
    type Of: Aggregate;

    fn fold(&mut self, event: &<Self::Of as Aggregate>::Event);
}

impl<A: Aggregate> Fold for A {
    type Of = A;

    fn fold(&mut self, event: &A::Event) {
        self.evolve(event);
    }
}
