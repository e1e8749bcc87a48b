use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Recorded, Streams, Timestamp, Unreadable};

/// One participant in a choreography: a reaction and a decider, both pure.
///
/// Events arrive at least once, and a decision may be made again after a conflict. So a command
/// whose work is already done must append nothing.
pub trait Service: Send + Sync + 'static {
    const NAME: &str;

    type Command: Send + Sync + 'static;

    /// What the sender of a command learns, beyond that it is durable.
    type Answer: Serialize + DeserializeOwned + Send + 'static;

    type Refusal: std::error::Error + Send + 'static;

    /// The command, if any, that an event calls for.
    fn react(&self, event: &Recorded) -> Result<Option<Self::Command>, Unreadable>;

    /// Decides a command about `id`, which for a reaction is the event's order.
    /// A refusal discards whatever was appended before it.
    fn decide(
        &self,
        id: &str,
        command: &Self::Command,
        streams: &mut Streams<'_>,
    ) -> Result<Self::Answer, Self::Refusal>;

    /// The deadline, if any, that an event starts.
    fn deadline(&self, _event: &Recorded) -> Result<Option<Timestamp>, Unreadable> {
        Ok(None)
    }

    /// How long after its event a deadline usually falls. One that does is taken to be measured by
    /// the clock, and is measured anew if that clock turns out to have been behind.
    #[doc(hidden)]
    fn deadline_length(&self) -> Option<Duration> {
        None
    }

    /// The command to decide when a deadline passes, or `None` for a service that sets none.
    /// Deadlines are never withdrawn: the decision finds out whether one still matters.
    fn on_deadline(&self) -> Option<Self::Command> {
        None
    }
}
