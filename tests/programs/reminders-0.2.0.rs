//! Ciranda with reminders: a buyer who has not paid is reminded once, and then warned. It shows the
//! rest of what an added service can have: a fold of another service's stream, two kinds of
//! deadline, a call to the outside, and a place in the simulator. `docs/extending.md` explains each.
//!
//! Try `cargo run --example reminders -- simulate --seeds 100`.

use std::error::Error;
use std::time::Duration;

use ciranda::schemars::JsonSchema;
use ciranda::shop::{Method, Payment, PaymentEvent};
use ciranda::strum::{IntoStaticStr, VariantNames};
use ciranda::*;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames)]
#[strum(crate = "ciranda::strum")]
enum ReminderEvent {
    /// The intent to send one.
    ReminderDue {
        notice: Notice,
    },
    ReminderSent {
        notice: Notice,
    },
    RemindersStopped {},
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Notice {
    First,
    Last,
}

#[derive(Clone, Default)]
struct State {
    due: Vec<Notice>,
    sent: Vec<Notice>,
    is_stopped: bool,
}

impl Aggregate for State {
    const CATEGORY: &str = "reminder";
    type Event = ReminderEvent;

    fn evolve(&mut self, event: &ReminderEvent) {
        match *event {
            ReminderEvent::ReminderDue { notice } => self.due.push(notice),
            ReminderEvent::ReminderSent { notice } => self.sent.push(notice),
            ReminderEvent::RemindersStopped {} => self.is_stopped = true,
        }
    }
}

/// All that this service needs to know of the payment service's stream.
#[derive(Clone, Default)]
struct Awaited(bool);

impl Fold for Awaited {
    type Of = Payment;

    fn fold(&mut self, event: &PaymentEvent) {
        use PaymentEvent::*;
        match event {
            PaymentRequested { .. } => self.0 = true,
            PaymentSucceeded { .. } | PaymentFailed(_) | PaymentAbandoned { .. } => self.0 = false,
            _ => {}
        }
    }
}

enum Command {
    Remind(Notice),
    MarkSent(Notice),
    Stop,
}

struct Reminders {
    first_after: Duration,
}

impl Service for Reminders {
    const NAME: &str = "reminders";
    type Command = Command;
    type Answer = Empty;
    type Refusal = shop::Refusal;

    fn declare() -> Declaration<Self> {
        let first = |own: &Self, event: &Recorded| after_request(event, own.first_after);
        let last = |own: &Self, event: &Recorded| after_request(event, 2 * own.first_after);
        let stop = CommandRoute::post("/v1/reminders/{id}/stop", |Empty {}| Command::Stop);
        Declaration::default()
            .order_stream::<State>()
            .without_reactions()
            .routes([stop.named("stopReminders", "Send no more reminders about an order")])
            .deadline(Deadline::new("first", first, || Command::Remind(Notice::First)))
            .deadline(Deadline::new("last", last, || Command::Remind(Notice::Last)))
            .simulated_client(|event, chance| {
                let stops = event.read::<Payment>()?.is_some() && chance % 8 == 0;
                Ok(stops.then(|| (event.key().into(), Command::Stop)))
            })
            .invariant(none_is_due_twice_or_after_a_stop)
    }

    fn decide(
        &self,
        id: &str,
        command: &Command,
        streams: &mut Streams,
    ) -> Result<Empty, Self::Refusal> {
        shop::terms(id, streams)?;
        let state = streams.load::<State>(id);
        let is_wanted = streams.load::<Awaited>(id).0 && !state.is_stopped;
        let event = match *command {
            Command::Remind(notice) if is_wanted && !state.due.contains(&notice) => {
                ReminderEvent::ReminderDue { notice }
            }
            Command::MarkSent(notice) if !state.sent.contains(&notice) => {
                ReminderEvent::ReminderSent { notice }
            }
            Command::Stop if !state.is_stopped => ReminderEvent::RemindersStopped {},
            _ => return Ok(Empty {}),
        };
        streams.append::<State>(id, event);
        Ok(Empty {})
    }
}

fn after_request(event: &Recorded, wait: Duration) -> Result<Option<Timestamp>, Unreadable> {
    let is_external = matches!(
        event.read::<Payment>()?,
        Some(PaymentEvent::PaymentRequested { method: Method::External, .. })
    );
    Ok(is_external.then(|| event.recorded_at + wait))
}

fn none_is_due_twice_or_after_a_stop(log: &[Recorded]) -> Result<(), Box<dyn Error>> {
    let mut states = std::collections::BTreeMap::<_, State>::new();
    for recorded in log {
        let Some(event) = recorded.read::<State>()? else { continue };
        let state = states.entry(recorded.key()).or_default();
        if matches!(event, ReminderEvent::ReminderDue { notice } if state.is_stopped || state.due.contains(notice))
        {
            return Err(format!("order {} has an unwanted reminder", recorded.key()).into());
        }
        state.evolve(event);
    }
    Ok(())
}

/// A real one would call a text-message provider. This one writes to standard error.
struct Texts;

impl Effect for Texts {
    const NAME: &str = "reminders-texts";
    const IS_MESSAGE: bool = true;
    type Service = Reminders;

    fn wants(&self, event: &Recorded) -> Result<bool, Unreadable> {
        Ok(due(event)?.is_some())
    }

    async fn call(
        &self,
        event: &Recorded,
        context: &EffectContext<'_>,
    ) -> Result<Option<Command>, Failure> {
        let sent = &context.load::<State>(event.key()).await?.sent;
        let Some(notice) = due(event)?.filter(|notice| !sent.contains(notice)) else {
            return Ok(None);
        };
        eprintln!("{notice:?} reminder: please pay for order {}", event.key());
        Ok(Some(Command::MarkSent(notice)))
    }

    fn simulate(&self, event: &Recorded, _: u64) -> Option<Command> {
        due(event).ok()?.map(Command::MarkSent)
    }
}

fn due(event: &Recorded) -> Result<Option<Notice>, Unreadable> {
    let Some(&ReminderEvent::ReminderDue { notice }) = event.read::<State>()? else {
        return Ok(None);
    };
    Ok(Some(notice))
}

fn main() -> std::process::ExitCode {
    // Short, so that trying it out takes no patience.
    let reminders = Reminders { first_after: Duration::from_secs(1) };
    Program::default().service(reminders).effect(Texts).run()
}

#[test]
fn a_buyer_is_reminded_only_while_the_payment_is_awaited() {
    use testing::{NOW, event, example, given};
    let (day, payment) =
        (Duration::from_secs(86_400), |kind, changes| example::<Payment>("1", kind, changes));
    let unpaid = || {
        let placed = example::<shop::Order>("1", "OrderCreated", "{}");
        vec![placed, payment("PaymentRequested", r#"{"method": "external"}"#)]
    };
    given(Reminders { first_after: day }, unpaid())
        .when_deadline_passes(NOW + 2 * day)
        .then([event::<State>("1", ReminderEvent::ReminderDue { notice: Notice::Last })]);
    let paid = unpaid().into_iter().chain([payment("PaymentSucceeded", "{}")]);
    given(Reminders { first_after: day }, paid).when_deadline_passes(NOW + day).then([]);
}
