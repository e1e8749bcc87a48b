//! An operator's commands. They pass through a command handler like any service's, and so honour idempotency
//! keys. Each leaves a record that the subscriber or projector concerned will act on.

use ciranda_kernel::{Aggregate, Position, Service, Streams, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};
use uuid::Uuid;

use crate::dead_letter::{self, Action, DeadLetter};
use crate::rebuilds::{FROZEN, FROZEN_SETS_MAX, Frozen, REPLAYS, Rebuild, Replay};

#[derive(Serialize, Deserialize, IntoStaticStr, VariantNames)]
enum NameEvent {
    NameTaken {},
    NameFreed {},
}

/// Keeps two sets from taking one name.
#[derive(Clone, Default)]
struct SetName {
    taken: bool,
}

impl Aggregate for SetName {
    const CATEGORY: &str = "_frozen";
    type Event = NameEvent;

    fn evolve(&mut self, event: &NameEvent) {
        self.taken = matches!(event, NameEvent::NameTaken {});
    }
}

pub enum Command {
    Replay {
        replay: Replay,
        head: Position,
    },
    /// The command's id is the set's name.
    Freeze {
        set: Frozen,
        /// How many sets the caller just found.
        others: usize,
    },
    Drop,
    /// The letter as the caller just found it. It is refused here, and not by the caller, so that
    /// a repeated request still gets its first answer once the letter has gone.
    DeadLetter {
        action: Action,
        letter: Option<DeadLetter>,
        /// The event that the caller means, which must be first in line.
        event: Option<Uuid>,
    },
    RetryAll(Vec<DeadLetter>),
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "OperationAnswer")]
pub struct Answer {
    /// The rebuild that was started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Uuid>,
    /// How many dead letters will be retried.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retried: Option<usize>,
}

/// A variant's name is its stable code.
#[derive(Debug, PartialEq, Eq, thiserror::Error, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Refusal {
    #[error("a frozen set already has this name")]
    ViewNameTaken,
    #[error("a shop may have {FROZEN_SETS_MAX} frozen sets; drop one first")]
    TooManyViews,
    #[error("there is no frozen set of this name")]
    ViewNotFound,
    #[error("there is no such dead letter")]
    DeadLetterNotFound,
    #[error("the order cannot finish without this event; mend the cause and retry it")]
    NotDiscardable,
    #[error("that event has been dealt with, and another is now first in line")]
    DeadLetterChanged,
}

pub struct Operations;

impl Service for Operations {
    const NAME: &str = "operations";
    type Command = Command;
    type Answer = Answer;
    type Refusal = Refusal;

    fn decide(
        &self,
        name: &str,
        command: &Command,
        streams: &mut Streams<'_>,
    ) -> Result<Answer, Refusal> {
        match command {
            Command::Replay { replay, head } => {
                let key = format!("{REPLAYS}{}/{}", sortable(streams.now()), replay.id);
                put(streams, key, replay);
                return Ok(start(streams, replay.id, None, *head));
            }
            Command::Freeze { .. } if streams.load::<SetName>(name).taken => {
                return Err(Refusal::ViewNameTaken);
            }
            Command::Freeze { others: FROZEN_SETS_MAX.., .. } => return Err(Refusal::TooManyViews),
            Command::Freeze { set: frozen, .. } => {
                streams.append::<SetName>(name, NameEvent::NameTaken {});
                put(streams, format!("{FROZEN}{name}"), frozen);
                return Ok(start(streams, frozen.id, Some(name.into()), frozen.position));
            }
            Command::Drop if !streams.load::<SetName>(name).taken => {
                return Err(Refusal::ViewNotFound);
            }
            Command::Drop => {
                streams.append::<SetName>(name, NameEvent::NameFreed {});
                streams.set_record(format!("{FROZEN}{name}"), None);
            }
            Command::DeadLetter { action, letter, event } => {
                let letter = letter.as_ref().ok_or(Refusal::DeadLetterNotFound)?;
                if event.is_some() && *event != letter.first_event() {
                    return Err(Refusal::DeadLetterChanged);
                }
                if *action == Action::Discard && !letter.discardable {
                    return Err(Refusal::NotDiscardable);
                }
                request(streams, letter, *action);
            }
            Command::RetryAll(letters) => {
                letters.iter().for_each(|letter| request(streams, letter, Action::Retry));
                return Ok(Answer { retried: Some(letters.len()), ..Answer::default() });
            }
        }
        Ok(Answer::default())
    }
}

/// A time as text that sorts as the time does, from 1970 on.
pub(crate) fn sortable(time: Timestamp) -> String {
    format!("{:020}", time.timestamp_micros().max(0))
}

fn start(streams: &mut Streams<'_>, id: Uuid, name: Option<String>, target: Position) -> Answer {
    let requested_at = Some(streams.now());
    put(
        streams,
        Rebuild::key(id),
        &Rebuild { id, name, requested_at, target, ..Rebuild::default() },
    );
    Answer { id: Some(id), ..Answer::default() }
}

fn request(streams: &mut Streams<'_>, letter: &DeadLetter, action: Action) {
    let request =
        dead_letter::Request { key: letter.key.clone(), action, event: letter.first_event() };
    put(streams, action.request_key(&letter.id()), &request);
}

fn put(streams: &mut Streams<'_>, key: String, value: &impl Serialize) {
    let ciranda_log::Put { key, value, .. } = ciranda_log::Put::json(key, value);
    streams.set_record(key, value);
}
