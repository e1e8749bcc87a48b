use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Declaration, Explanation, Recorded, Streams, Timestamp, Unreadable};

/// One participant in a choreography: a reaction and a decider, both pure.
///
/// Events arrive at least once, and a decision may be made again after a conflict. So a command
/// whose work is already done must append nothing.
///
/// ```
#[doc = include_str!("door.doctest")]
/// /// Closes every door that is opened.
/// struct Closer;
/// struct Close;
///
/// impl Service for Closer {
///     const NAME: &str = "closer";
///     type Command = Close;
///     type Answer = ();
///     type Refusal = std::convert::Infallible;
///
///     fn react(&self, event: &Recorded) -> Result<Option<Close>, Unreadable> {
///         Ok(matches!(event.read::<Door>()?, Some(DoorEvent::Opened {})).then_some(Close))
///     }
///
///     fn decide(&self, id: &str, _: &Close, streams: &mut Streams) -> Result<(), Self::Refusal> {
///         if streams.load::<Door>(id).is_open {
///             streams.append::<Door>(id, DoorEvent::Closed {});
///         }
///         Ok(())
///     }
/// }
///
/// given(Closer, []).when_told(opened()).then([closed()]);
/// given(Closer, [opened(), closed()]).when("front", Close).then([]);
/// ```
pub trait Service: Send + Sync + 'static {
    const NAME: &str;

    type Command: Send + Sync + 'static;

    /// What the sender of a command learns, beyond that it is durable.
    type Answer: Serialize + DeserializeOwned + Send + 'static;

    type Refusal: std::error::Error + Send + 'static;

    /// The command, if any, that an event calls for.
    fn react(&self, _event: &Recorded) -> Result<Option<Self::Command>, Unreadable> {
        Ok(None)
    }

    /// Decides a command about `id`, which for a reaction is the event's order.
    /// A refusal discards whatever was appended before it.
    fn decide(
        &self,
        id: &str,
        command: &Self::Command,
        streams: &mut Streams<'_>,
    ) -> Result<Self::Answer, Self::Refusal>;

    /// The service's streams, routes and deadlines, and its part in a simulation.
    fn declare() -> Declaration<Self>
    where
        Self: Sized,
    {
        Declaration::default()
    }

    /// What a client learns of a refusal, besides its name and its message.
    #[doc(hidden)]
    fn explain(_refusal: &Self::Refusal) -> Explanation {
        Explanation::None
    }

    /// With [`Self::on_deadline`], a shorthand for declaring one [`Deadline`](crate::Deadline).
    fn deadline(&self, _event: &Recorded) -> Result<Option<Timestamp>, Unreadable> {
        Ok(None)
    }

    /// The command to decide when [`Self::deadline`] passes.
    fn on_deadline(&self) -> Option<Self::Command> {
        None
    }
}
