//! Tests one service's decisions alone: given these events, when this happens, then these events.
//!
//! ```
#![doc = include_str!("door.doctest")]
//! # struct Open;
//! # struct Doors;
//! # impl Service for Doors {
//! #     const NAME: &str = "doors";
//! #     type Command = Open;
//! #     type Answer = ();
//! #     type Refusal = std::fmt::Error;
//! #     fn decide(&self, id: &str, _: &Open, streams: &mut Streams) -> Result<(), Self::Refusal> {
//! #         if !streams.load::<Door>(id).is_open { streams.append::<Door>(id, DoorEvent::Opened {}); }
//! #         Ok(())
//! #     }
//! # }
//! let opened = || event::<Door>("front", DoorEvent::Opened {});
//! given(Doors, []).when("front", Open).then([opened()]);
//! given(Doors, [opened()]).when("front", Open).then([]);
//! ```
//!
//! A test fails if the service does anything else:
//!
//! ```should_panic
//! # use ciranda_kernel::testing::given;
//! # use ciranda_kernel::{Service, Streams};
//! # struct Refuser;
//! # impl Service for Refuser {
//! #     const NAME: &str = "refuser";
//! #     type Command = ();
//! #     type Answer = ();
//! #     type Refusal = std::fmt::Error;
//! #     fn decide(&self, _: &str, _: &(), _: &mut Streams) -> Result<(), Self::Refusal> { Err(std::fmt::Error) }
//! # }
//! given(Refuser, []).when("1", ()).then([]);
//! ```

use serde_json::{Value, json};
use uuid::Uuid;

use crate::{Aggregate, Deadline, Draft, Origin, Position, Recorded, Service, Streams, Timestamp};

/// The time at which everything in a test happens.
pub const NOW: Timestamp = Timestamp::UNIX_EPOCH;

/// An event that a test gives, or expects.
pub struct TestEvent(Box<dyn FnOnce(&mut Streams<'_>)>);

/// An event in the stream of this kind and id.
pub fn event<A: Aggregate>(id: &str, payload: A::Event) -> TestEvent {
    let id = id.to_owned();
    TestEvent(Box::new(move |streams| drop(streams.append::<A>(&id, payload))))
}

impl TestEvent {
    /// The same event, appended with [`Streams::for_order`].
    pub fn for_order(self, order_id: &'static str) -> Self {
        Self(Box::new(move |streams| streams.for_order(order_id, self.0)))
    }
}

/// A service, and the events that it finds in the log.
#[must_use]
pub struct Given<S> {
    service: S,
    streams: Streams<'static>,
    log: Vec<Recorded>,
}

/// Starts a test.
pub fn given<S: Service>(service: S, past: impl IntoIterator<Item = TestEvent>) -> Given<S> {
    let mut given = Given { service, streams: Streams::new(NOW, &|_| None), log: Vec::new() };
    past.into_iter().for_each(|event| given.record(event));
    given
}

impl<S: Service> Given<S> {
    /// A command about `id` arrives.
    pub fn when(mut self, id: &str, command: S::Command) -> Outcome<S> {
        self.decide(id, Some(command))
    }

    /// Another service records an event. It is delivered twice, and must have its effect once.
    #[track_caller]
    pub fn when_told(mut self, event: TestEvent) -> Outcome<S> {
        self.record(event);
        let event = self.log.pop().expect("it was just recorded");
        let reaction = |service: &S| service.react(&event).expect("the event can be read");
        self.decide_twice(event.key(), reaction)
    }

    /// A deadline passes, which one of the given events must have started for `due`.
    #[track_caller]
    pub fn when_deadline_passes(self, due: Timestamp) -> Outcome<S> {
        let started = Deadline::all_of(&self.service).into_iter().find_map(|deadline| {
            let starts_it =
                |event: &&Recorded| (deadline.due)(&self.service, event) == Ok(Some(due));
            Some((self.log.iter().find(starts_it)?.key().to_owned(), deadline.command))
        });
        let (id, command) = started.expect("no given event starts a deadline for that time");
        self.decide_twice(&id, command)
    }

    fn record(&mut self, event: TestEvent) {
        event.0(&mut self.streams);
        for draft in self.streams.accept().events {
            let (position, commit) = (Position(self.log.len() as u64 + 1), Uuid::nil());
            let event = draft.into_event(Uuid::nil(), &Origin::default());
            self.log.push(Recorded {
                position,
                recorded_at: NOW,
                commit,
                ends_commit: true,
                event,
            });
        }
    }

    #[track_caller]
    fn decide_twice(mut self, id: &str, command: impl Fn(&S) -> Option<S::Command>) -> Outcome<S> {
        let first = self.decide(id, command(&self.service));
        let again = self.decide(id, command(&self.service)).events;
        assert!(again.is_empty(), "a second delivery appended {again:#?}");
        first
    }

    fn decide(&mut self, id: &str, command: Option<S::Command>) -> Outcome<S> {
        let verdict = command.map(|command| self.service.decide(id, &command, &mut self.streams));
        if let Some(Err(_)) = verdict {
            self.streams.discard();
        }
        Outcome { verdict: verdict.transpose(), events: describe(&mut self.streams) }
    }
}

/// What the service decided.
#[must_use = "say what should have happened"]
pub struct Outcome<S: Service> {
    verdict: Result<Option<S::Answer>, S::Refusal>,
    events: Vec<String>,
}

impl<S: Service> Outcome<S> {
    /// The sender is answered with this.
    #[track_caller]
    pub fn answers(self, expected: S::Answer) -> Self {
        let answer = self.verdict.as_ref().map(|answer| json!(answer)).map_err(ToString::to_string);
        assert_eq!(answer, Ok::<Value, _>(json!(expected)));
        self
    }

    /// Exactly these events are appended, in this order.
    #[track_caller]
    pub fn then(self, expected: impl IntoIterator<Item = TestEvent>) {
        if let Err(refusal) = self.verdict {
            panic!("it was refused: {refusal}");
        }
        let mut streams = Streams::new(NOW, &|_| None);
        expected.into_iter().for_each(|event| event.0(&mut streams));
        assert_eq!(self.events, describe(&mut streams));
    }

    /// The command is refused for this reason.
    #[track_caller]
    pub fn then_refused(self, expected: S::Refusal) {
        let refusal = self.verdict.err().map(|refusal| format!("{refusal:?}"));
        assert_eq!(refusal, Some(format!("{expected:?}")), "it appended {:#?}", self.events);
    }
}

/// Ends the decision, and gives its events in a form that is easy to compare and to read.
fn describe(streams: &mut Streams<'_>) -> Vec<String> {
    let line = |Draft { at, kind, data, order_id, .. }| {
        let order = order_id.flatten().map(|id| format!(" for order {id}")).unwrap_or_default();
        format!("{} {kind} {}{order}", at.stream, data.as_str())
    };
    streams.accept().events.into_iter().map(line).collect()
}
