//! Folds of another service's streams, events for several orders, and kinds of deadline.

use ciranda_kernel::{Deadline, Declaration, Fold};
use ciranda_log::Put;
use schemars::JsonSchema;
use serde_json::json;

use super::*;
use crate::{CommandError, DEADLINES, load};

#[derive(Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames)]
enum NoteEvent {
    Noted { text: String },
}

#[derive(Clone, Default)]
struct Notes(Vec<String>);

impl Aggregate for Notes {
    const CATEGORY: &str = "note";
    type Event = NoteEvent;

    fn evolve(&mut self, NoteEvent::Noted { text }: &NoteEvent) {
        self.0.push(text.clone());
    }
}

/// How many events a stream has.
#[derive(Clone, Default)]
struct Count<A>(usize, std::marker::PhantomData<A>);

impl<A: Aggregate> Fold for Count<A> {
    type Of = A;

    fn fold(&mut self, _: &A::Event) {
        self.0 += 1;
    }
}

enum Command {
    Note(&'static str),
    NoteAlsoFor(&'static str),
    CountChanges,
    Fill,
}

/// It answers with how many notes the order has, or how many changes the tank has had.
struct Notebook;

impl Service for Notebook {
    const NAME: &str = "notebook";
    type Command = Command;
    type Answer = usize;
    type Refusal = Dry;

    fn declare() -> Declaration<Self> {
        let after_a_change =
            |_: &Self, event: &Recorded| Ok(event.read::<Tank>()?.map(|_| event.recorded_at));
        Declaration::default()
            .order_stream::<Notes>()
            .deadline(Deadline::new("one", after_a_change, || Command::Note("one")))
            .deadline(Deadline::new("two", after_a_change, || Command::Note("two")))
    }

    fn decide(&self, id: &str, command: &Command, streams: &mut Streams<'_>) -> Result<usize, Dry> {
        let note = |streams: &mut Streams<'_>, id, text: &str| {
            streams.append::<Notes>(id, NoteEvent::Noted { text: text.into() });
        };
        match command {
            Command::Note(text) => note(streams, id, text),
            Command::NoteAlsoFor(other) => {
                streams.for_order(other, |streams| note(streams, other, "theirs"));
                note(streams, id, "ours");
            }
            Command::CountChanges => return Ok(streams.load::<Count<Tank>>(id).0),
            Command::Fill => drop(streams.append::<Tank>(id, TankEvent::Changed { by: 1 })),
        }
        Ok(streams.load::<Count<Notes>>(id).0)
    }
}

#[tokio::test(start_paused = true)]
async fn a_fold_sees_every_event_whether_it_is_cached_pending_or_from_another_process() {
    let log = new_log();
    let (here, there) = (
        process(&log).await.0.command_handler(Notebook),
        process(&log).await.0.command_handler(Notebook),
    );
    for (count, notebook) in (1..).zip([&here, &here, &there, &here]) {
        assert_eq!(
            notebook.submit("o", Command::Note("x"), about("o")).await.unwrap().answer,
            count
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_snapshotted_stream_can_be_folded_by_another_service_and_stays_right_for_its_own() {
    let runtime = process(&new_log()).await.0;
    let (tanks, notebook) = (runtime.command_handler(Tanks), runtime.command_handler(Notebook));
    for changes in 1..=70 {
        assert_eq!(tanks.submit("t", 2, about("o")).await.unwrap().answer, 2 * changes as i64);
        assert_eq!(
            notebook.submit("t", Command::CountChanges, about("o")).await.unwrap().answer,
            changes
        );
    }
}

#[tokio::test(start_paused = true)]
async fn one_decision_appends_for_several_orders_in_one_commit() {
    let runtime = process(&new_log()).await.0;
    runtime
        .command_handler(Notebook)
        .submit("a", Command::NoteAlsoFor("b"), about("a"))
        .await
        .unwrap();
    let events = runtime.reader().read_after(Position::START, 10).await.unwrap().events;
    let orders: Vec<_> = events.iter().map(|event| (event.stream.as_str(), event.key())).collect();
    assert_eq!(orders, [("note-b", "b"), ("note-a", "a")]);
    assert_eq!(events[0].commit, events[1].commit);
}

#[tokio::test(start_paused = true)]
async fn a_service_cannot_append_to_a_stream_that_it_has_not_declared() {
    let runtime = process(&new_log()).await.0;
    let outcome = runtime.command_handler(Notebook).submit("t", Command::Fill, about("o")).await;
    assert!(matches!(outcome, Err(CommandError::Broken(why)) if why.contains("`tank-`")));
    assert_eq!(runtime.reader().head().await.unwrap(), Position::START);
}

#[tokio::test(start_paused = true)]
async fn two_kinds_of_deadline_at_one_moment_both_fire_and_one_with_no_kind_is_of_the_first() {
    let runtime = process(&new_log()).await.0;
    let old = json!({"due": Timestamp::UNIX_EPOCH, "order_id": "old", "set_by": Uuid::nil()});
    let key = format!("{DEADLINES}notebook/{:020}/old", 0);
    runtime.put(vec![Put::json(key, &old)], None).await.unwrap();
    runtime.command_handler(Tanks).submit("t", 1, about("new")).await.unwrap();
    runtime.subscribe(runtime.command_handler(Notebook).deadlines());
    let notes = async |id| load::<Notes>(runtime.reader(), id).await.unwrap().0.clone();
    eventually(async || notes("new").await == ["one", "two"] && notes("old").await == ["one"])
        .await;
}
