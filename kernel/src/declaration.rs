//! What a service says about itself, once. Its role, its subscribers, its routes, its place in an
//! order's history, in the API's documents and in the console all follow from this.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;

use crate::catalog::Companion;
use crate::{
    Aggregate, Catalog, CommandRoute, Recorded, Service, StreamType, Timestamp, Unreadable,
};

/// Takes services, whatever their types, and builds something from their declarations.
pub trait Registry {
    fn add<S: Service>(&mut self, service: Arc<S>);
}

/// What [`Service::declare`] returns. Start from `Declaration::default()`.
///
/// ```
#[doc = include_str!("door.doctest")]
/// # struct Closer;
/// # struct Close;
/// impl Service for Closer {
/// #     const NAME: &str = "closer";
/// #     type Command = Close;
/// #     type Answer = ();
/// #     type Refusal = std::convert::Infallible;
/// #     fn decide(&self, id: &str, _: &Close, streams: &mut Streams) -> Result<(), Self::Refusal> {
/// #         if streams.load::<Door>(id).is_open { streams.append::<Door>(id, DoorEvent::Closed {}); }
/// #         Ok(())
/// #     }
///     fn declare() -> Declaration<Self> {
///         Declaration::default().stream::<Door>().without_reactions()
///     }
/// }
/// # assert_eq!(Closer::declare().catalog.streams[0].category, "door");
/// ```
#[must_use]
pub struct Declaration<S: Service> {
    #[doc(hidden)]
    pub catalog: Catalog,
    #[doc(hidden)]
    pub reacts: bool,
    #[doc(hidden)]
    pub routes: Vec<CommandRoute<S>>,
    #[doc(hidden)]
    pub clients: Vec<Client<S>>,
    #[doc(hidden)]
    pub invariants: Vec<Invariant>,
    deadlines: Vec<Deadline<S>>,
}

type Client<S> =
    fn(&Recorded, u64) -> Result<Option<(String, <S as Service>::Command)>, Unreadable>;
pub type Invariant = fn(&[Recorded]) -> Result<(), Box<dyn std::error::Error>>;

impl<S: Service> Default for Declaration<S> {
    fn default() -> Self {
        let (catalog, routes, clients, invariants, deadlines) = Default::default();
        Self { catalog, reacts: true, routes, clients, invariants, deadlines }
    }
}

impl<S: Service> Declaration<S> {
    /// A kind of stream that the service writes, one for each order. It joins the order's history,
    /// in the service's lane. A service that declares any stream can append to no others.
    pub fn order_stream<A: Aggregate<Event: JsonSchema>>(self) -> Self {
        self.with_stream::<A>(true)
    }

    /// A kind of stream that the service writes, whose id is something else, such as a SKU.
    pub fn stream<A: Aggregate<Event: JsonSchema>>(self) -> Self {
        self.with_stream::<A>(false)
    }

    fn with_stream<A: Aggregate<Event: JsonSchema>>(mut self, is_per_order: bool) -> Self {
        let mut stream = StreamType::of::<A>(is_per_order);
        stream.owner = Some((S::NAME, A::Event::json_schema));
        self.catalog.streams.push(stream);
        self
    }

    /// An example of each event for `/asyncapi.json`, as JSON: `{"Type": {"data": {…}}, …}`.
    pub fn examples(mut self, json: &'static str) -> Self {
        self.catalog.examples.push(json);
        self
    }

    /// Given an event of an order's stream, finds the one that was committed with it in a stream
    /// that many orders share. That one then shows in the order's history too.
    pub fn companion(mut self, find: Companion) -> Self {
        self.catalog.companions.push(find);
        self
    }

    /// The service takes only commands, so it needs no subscriber for [`Service::react`].
    pub fn without_reactions(self) -> Self {
        Self { reacts: false, ..self }
    }

    pub fn routes(mut self, routes: impl IntoIterator<Item = CommandRoute<S>>) -> Self {
        self.routes.extend(routes);
        self
    }

    /// # Panics
    /// If the service already has a deadline of this name.
    pub fn deadline(mut self, deadline: Deadline<S>) -> Self {
        let name = deadline.name;
        assert!(self.deadlines.iter().all(|other| other.name != name), "`{name}` is taken");
        self.deadlines.push(deadline);
        self
    }

    /// In a simulation: given a random event of the log and a random number, returns a command that
    /// a client might send next, and the id that it is about.
    pub fn simulated_client(mut self, client: Client<S>) -> Self {
        self.clients.push(client);
        self
    }

    /// In a simulation: what must be true of the whole log at the end, whatever faults there were.
    pub fn invariant(mut self, check: Invariant) -> Self {
        self.invariants.push(check);
        self
    }
}

/// A durable timer that an event starts. It is never withdrawn: when it passes, its command is
/// decided about the event's order, and the decision finds out whether it still matters.
///
/// ```
#[doc = include_str!("door.doctest")]
/// const MINUTE: std::time::Duration = std::time::Duration::from_secs(60);
///
/// fn after_opening(_: &Closer, event: &Recorded) -> Result<Option<Timestamp>, Unreadable> {
///     let is_opening = matches!(event.read::<Door>()?, Some(DoorEvent::Opened {}));
///     Ok(is_opening.then(|| event.recorded_at + MINUTE))
/// }
///
/// # struct Closer;
/// # struct Close;
/// impl Service for Closer {
/// #     const NAME: &str = "closer";
/// #     type Command = Close;
/// #     type Answer = ();
/// #     type Refusal = std::convert::Infallible;
/// #     fn decide(&self, id: &str, _: &Close, streams: &mut Streams) -> Result<(), Self::Refusal> {
/// #         if streams.load::<Door>(id).is_open { streams.append::<Door>(id, DoorEvent::Closed {}); }
/// #         Ok(())
/// #     }
///     fn declare() -> Declaration<Self> {
///         Declaration::default().deadline(Deadline::new("still_open", after_opening, || Close))
///     }
/// }
///
/// given(Closer, [opened()]).when_deadline_passes(NOW + MINUTE).then([closed()]);
/// given(Closer, [opened(), closed()]).when_deadline_passes(NOW + MINUTE).then([]);
/// ```
#[must_use]
pub struct Deadline<S: Service> {
    #[doc(hidden)]
    pub name: &'static str,
    #[doc(hidden)]
    pub due: Due<S>,
    #[doc(hidden)]
    pub command: CommandOf<S>,
    #[doc(hidden)]
    pub length: Option<fn(&S) -> Duration>,
}

type CommandOf<S> = Box<dyn Fn(&S) -> Option<<S as Service>::Command> + Send + Sync>;
type Due<S> = fn(&S, &Recorded) -> Result<Option<Timestamp>, Unreadable>;

impl<S: Service> Deadline<S> {
    /// `due` says when the deadline falls, if the event starts one. The name is stored with each
    /// open deadline, so it must not change.
    pub fn new(name: &'static str, due: Due<S>, command: fn() -> S::Command) -> Self {
        Self { name, due, command: Box::new(move |_| Some(command())), length: None }
    }

    /// How long after its event the deadline usually falls. One that does fall then was measured
    /// by the clock, and is measured anew if that clock turns out to have been behind.
    pub fn usually_after(self, length: fn(&S) -> Duration) -> Self {
        Self { length: Some(length), ..self }
    }

    /// The service's deadlines, starting with that of [`Service::deadline`], which has no name.
    #[doc(hidden)]
    pub fn all_of(service: &S) -> Vec<Self> {
        let command = Box::new(S::on_deadline);
        let unnamed = Self { name: "", due: S::deadline, command, length: None };
        service.on_deadline().map(|_| unnamed).into_iter().chain(S::declare().deadlines).collect()
    }
}
