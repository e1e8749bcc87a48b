use ciranda_kernel::{Data, Event, Upcaster};
use ciranda_log::Put;
use futures_util::FutureExt;
use futures_util::future::join_all;
use serde_json::json;

use super::*;
use crate::{CommandError, Idempotency, load};

#[tokio::test(start_paused = true)]
async fn racing_processes_never_overdraw_and_lose_no_command() {
    let log = new_log();
    let handlers = [
        process(&log).await.0.command_handler(Tanks),
        process(&log).await.0.command_handler(Tanks),
    ];
    handlers[0].submit("t", 100, about("o")).await.unwrap();
    let outcomes = join_all((0..200).map(|n| handlers[n % 2].submit("t", -1, about("o")))).await;
    let mut levels: Vec<_> = outcomes.iter().flatten().map(|done| done.answer).collect();
    levels.sort_unstable();
    assert_eq!(levels, (0..100).collect::<Vec<_>>());
    assert!(
        outcomes.iter().all(|outcome| matches!(outcome, Ok(_) | Err(CommandError::Refused(Dry))))
    );
}

#[tokio::test(start_paused = true)]
async fn a_refusal_is_never_made_from_a_stale_cache() {
    let log = new_log();
    let (here, there) = (
        process(&log).await.0.command_handler(Tanks),
        process(&log).await.0.command_handler(Tanks),
    );
    here.submit("t", 1, about("o")).await.unwrap();
    there.submit("t", 9, about("o")).await.unwrap();
    assert_eq!(here.submit("t", -10, about("o")).await.unwrap().answer, 0);
}

/// Answers with the levels of two tanks, and looks at the second only once the first has water. At
/// that moment, another process lands its commit.
struct Gauge(MemoryStore, Mutex<Option<Commit>>);

impl Service for Gauge {
    const NAME: &str = "gauge";
    type Command = ();
    type Answer = (i64, i64);
    type Refusal = Dry;

    fn decide(&self, _: &str, _: &(), streams: &mut Streams<'_>) -> Result<(i64, i64), Dry> {
        let first = Some(streams.load::<Tank>("first").0).filter(|level| *level > 0).ok_or(Dry)?;
        if let Some(commit) = self.1.lock().take() {
            self.0.append(Arc::new(vec![commit])).now_or_never().unwrap().unwrap();
        }
        Ok((first, streams.load::<Tank>("second").0))
    }
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_appends_nothing_never_mixes_streams_from_two_moments() {
    let log = new_log();
    let (here, there) = (process(&log).await.0, process(&log).await.0);
    there.command_handler(Tanks).submit("first", 5, about("o")).await.unwrap();
    let change = |stream: &str, version, by| Event {
        id: Uuid::new_v4(),
        stream: stream.into(),
        version,
        kind: "Changed".into(),
        schema_version: 1,
        origin: Origin::default(),
        data: Data::new(json!({"by": by}).to_string()),
    };
    let events = vec![change("tank-first", 2, -2), change("tank-second", 1, 2)];
    let gauge = Gauge(log.clone(), Some(Commit { events, ..there.commit() }).into());
    let levels = here.command_handler(gauge).submit("", (), about("o")).await.unwrap();
    assert_eq!(levels.answer, (3, 2));
}

#[tokio::test(start_paused = true)]
async fn a_panic_or_a_refusal_spares_the_rest_of_its_batch() {
    let commands = process(&new_log()).await.0.command_handler(Tanks);
    let outcomes = join_all([1, 13, -5, 1].map(|by| commands.submit("t", by, about("o")))).await;
    assert!(matches!(&outcomes[1], Err(CommandError::Broken(why)) if why.contains("unlucky")));
    let last = outcomes[3].as_ref().unwrap();
    assert_eq!((last.answer, last.position), (2, Position(2)));
}

/// As [`Tanks`], and counts its decisions.
#[derive(Default)]
struct Counted(AtomicUsize);

impl Service for Counted {
    const NAME: &str = "counted";
    type Command = i64;
    type Answer = i64;
    type Refusal = Dry;

    fn decide(&self, id: &str, by: &i64, streams: &mut Streams<'_>) -> Result<i64, Dry> {
        self.0.fetch_add(1, SeqCst);
        Tanks.decide(id, by, streams)
    }
}

#[tokio::test(start_paused = true)]
async fn what_is_decided_during_a_flush_stands_only_if_that_commit_is_stored() {
    // The fate of the first command, the answer to the second, and how many decisions that took.
    for (fate, second, decisions) in
        [("stored", Some(1), 2), ("failed", None, 3), ("overtaken", Some(2), 4)]
    {
        let log = new_log();
        let (runtime, link) = process(&log).await;
        let (commands, flush) =
            (runtime.command_handler(Counted::default()), link.flush.lock().await);
        let mut answers = Vec::new();
        for by in [5, -4] {
            let sender = commands.clone();
            answers.push(tokio::spawn(async move { sender.submit("t", by, about("o")).await }));
            eventually(async || commands.service().0.load(SeqCst) == answers.len()).await;
        }
        let mut outage = (fate == "failed").then(|| StoreError::Unavailable("it is down".into()));
        *link.sabotage.lock() = Box::new(move |_| outage.take());
        if fate == "overtaken" {
            // The tank is then at the version that the second command expects, with another level.
            process(&log).await.0.command_handler(Tanks).submit("t", 1, about("o")).await.unwrap();
        }
        drop(flush);
        let answer = answers.pop().unwrap().await.unwrap();
        assert_eq!(answer.ok().map(|done| done.answer), second, "{fate}");
        assert_eq!(commands.service().0.load(SeqCst), decisions, "{fate}");
    }
}

/// Adds to a tank, and answers with the time of its decision.
#[derive(Default)]
struct Dated(AtomicUsize);

impl Service for Dated {
    const NAME: &str = "dated";
    type Command = ();
    type Answer = Timestamp;
    type Refusal = Dry;

    fn decide(&self, id: &str, _: &(), streams: &mut Streams<'_>) -> Result<Timestamp, Dry> {
        self.0.fetch_add(1, SeqCst);
        Tanks.decide(id, &1, streams).map(|_| streams.now())
    }
}

#[tokio::test(start_paused = true)]
async fn a_command_that_joins_a_batch_is_not_decided_at_a_time_before_it_was_sent() {
    let world = PausedWorld::start();
    let (runtime, link) = process_with(&new_log(), world.clone(), None).await;
    let (commands, flush) = (runtime.command_handler(Dated::default()), link.flush.lock().await);
    let mut answers = Vec::new();
    for _ in 0..3 {
        world.skip(Duration::from_secs(1));
        let sender = commands.clone();
        answers.push((
            world.now(),
            tokio::spawn(async move { sender.submit("t", (), about("o")).await }),
        ));
        eventually(async || commands.service().0.load(SeqCst) == answers.len()).await;
    }
    drop(flush);
    for (sent_at, answer) in answers {
        assert!(answer.await.unwrap().unwrap().answer >= sent_at);
    }
}

#[tokio::test(start_paused = true)]
async fn a_commit_whose_reply_is_lost_lands_once() {
    let (runtime, link) = process(&new_log()).await;
    let mut lost = Some(StoreError::OutcomeUnknown("the line dropped".into()));
    *link.sabotage.lock() = Box::new(move |_| lost.take());
    assert_eq!(runtime.command_handler(Tanks).submit("t", 5, about("o")).await.unwrap().answer, 5);
    assert_eq!(link.head().await.unwrap(), Position(1));
}

#[tokio::test(start_paused = true)]
async fn a_key_gets_its_first_answer_from_any_process_and_a_refusal_records_nothing() {
    let log = new_log();
    let handlers = [
        process(&log).await.0.command_handler(Tanks),
        process(&log).await.0.command_handler(Tanks),
    ];
    let keyed = |caller, body: &[u8]| Context {
        idempotency: Some(Idempotency::new(caller, b"k", &[body])),
        ..about("o")
    };
    assert!(handlers[0].submit("t", -1, keyed("a", b"-1")).await.is_err());

    let answers = join_all((0..4).map(|n| handlers[n % 2].submit("t", 5, keyed("a", b"5")))).await;
    assert!(
        answers.iter().flatten().map(|done| (done.answer, done.position)).eq([(5, Position(1)); 4])
    );
    assert_eq!(answers.iter().flatten().filter(|done| !done.repeat).count(), 1);
    assert!(matches!(
        handlers[1].submit("t", 6, keyed("a", b"6")).await,
        Err(CommandError::KeyReused)
    ));
    assert_eq!(handlers[1].submit("t", 6, keyed("b", b"6")).await.unwrap().answer, 11);
}

#[tokio::test(start_paused = true)]
async fn a_long_stream_loads_from_its_snapshot_unless_that_is_damaged_or_old() {
    let log = new_log();
    let (runtime, link) = process(&log).await;
    let commands = runtime.command_handler(Tanks);
    join_all((0..5_000).map(|_| commands.submit("t", 1, about("o")))).await;
    let events_read_by_a_load = async || {
        link.events_read.store(0, SeqCst);
        assert_eq!(load::<Tank>(runtime.reader(), "t").await.unwrap().0, 5_000);
        link.events_read.load(SeqCst)
    };
    assert!(events_read_by_a_load().await <= 128);

    let sound: serde_json::Value =
        runtime.reader().record("snapshot/tank-t").await.unwrap().unwrap().parse().unwrap();
    let older_seal = &blake3::hash(b"tank-t 1 4992 7").to_hex()[..16];
    for snapshot in [
        json!("garbage"),
        json!({"version": sound["version"], "state": "7", "seal": sound["seal"]}),
        json!({"version": 4992, "state": "7", "seal": older_seal}),
    ] {
        runtime.put(vec![Put::json("snapshot/tank-t", &snapshot)], None).await.unwrap();
        assert_eq!(events_read_by_a_load().await, 5_000);
    }
}

/// The tank as a later release might have it: `litres` became `amount`, and then `by`.
#[derive(Clone, Default)]
struct EvolvedTank(i64);

impl Aggregate for EvolvedTank {
    const CATEGORY: &str = "tank";
    const UPCASTERS: &[Upcaster] = &[
        Upcaster { kind: "Changed", from: 1, lift: |old| Ok(json!({"amount": old["litres"]})) },
        Upcaster { kind: "Changed", from: 2, lift: |old| Ok(json!({"by": old["amount"]})) },
    ];
    type Event = TankEvent;

    fn evolve(&mut self, TankEvent::Changed { by }: &TankEvent) {
        self.0 += by;
    }
}

#[tokio::test]
async fn old_events_are_upcast_on_every_path_and_newer_ones_are_an_error() {
    let (reader, writer) = {
        let log = Arc::new(new_log());
        let stored = |stream: &str, version, kind: &str, schema_version, data: &str| Event {
            id: Uuid::new_v4(),
            stream: stream.into(),
            version,
            kind: kind.into(),
            schema_version,
            origin: Origin::default(),
            data: Data::new(data.into()),
        };
        let events = vec![
            stored("tank-old", 1, "Changed", 1, r#"{"litres":4}"#),
            stored("tank-old", 2, "Changed", 3, r#"{"by":1}"#),
            stored("tank-newer", 1, "Changed", 4, r#"{"by":1}"#),
            stored("tank-unknown", 1, "Drained", 1, "{}"),
        ];
        let commit = Commit { events, ..Commit::new(Uuid::new_v4(), chrono::Utc::now()) };
        log.append(Arc::new(vec![commit])).await.unwrap();
        ciranda_log::open(log, catalog_of::<EvolvedTank>()).await.unwrap()
    };
    assert_eq!(load::<EvolvedTank>(&reader, "old").await.unwrap().0, 5);
    let page = reader.read_after(Position::START, 10).await.unwrap();
    let published = json!(page.events[0].published().unwrap());
    assert_eq!((&published["schema_version"], &published["data"]), (&json!(3), &json!({"by": 4})));
    for newer in &page.events[2..] {
        assert!(newer.json().unwrap_err().to_string().contains("newer release"));
    }
    let commands = Runtime::new(reader, writer, Arc::new(RealWorld), None).command_handler(Tanks);
    let outcome = commands.submit("newer", 1, about("o")).await;
    assert!(matches!(outcome, Err(CommandError::Broken(why)) if why.contains("newer release")));
}

/// A tank that counts as personal data.
#[derive(Clone, Default)]
struct PrivateTank;

impl Aggregate for PrivateTank {
    const CATEGORY: &str = ciranda_kernel::StreamName::PRIVATE;
    type Event = TankEvent;

    fn evolve(&mut self, _: &TankEvent) {}
}

/// Records a change, or with none erases them all.
struct Forgetful;

impl Service for Forgetful {
    const NAME: &str = "forgetful";
    type Command = Option<i64>;
    type Answer = ();
    type Refusal = Dry;

    fn react(&self, _: &Recorded) -> Result<Option<Option<i64>>, Unreadable> {
        Ok(None)
    }

    fn decide(&self, id: &str, by: &Option<i64>, streams: &mut Streams<'_>) -> Result<(), Dry> {
        match *by {
            Some(by) => drop(streams.append::<PrivateTank>(id, TankEvent::Changed { by })),
            None => streams.erase_private(id),
        }
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn an_erasure_reaches_what_was_decided_before_it_in_the_same_batch() {
    let log = new_log();
    let commands = process(&log).await.0.command_handler(Forgetful);
    let commands = [Some(1), None, Some(2)].map(|by| commands.submit("t", by, about("t")));
    assert!(join_all(commands).await.iter().all(Result::is_ok));
    let events = log.read_all(Position::START, 9).await.unwrap();
    assert_eq!(events[0].commit, events[1].commit);
    assert_eq!([events[0].data.as_str(), events[1].data.as_str()], ["{}", r#"{"by":2}"#]);
}
