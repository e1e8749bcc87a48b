use std::collections::BTreeMap;

use super::*;
use crate::dead_letter::{self, Action, DeadLetter, LETTERS, REQUESTS};
use crate::operations::{Command, Operations, Refusal};
use crate::retry::RETRIES;
use crate::{Attempt, CommandError, Failure, Handler, Subscription, progress};

/// Notes each change that it handles. It fails on those in `failing`, and panics on 666.
#[derive(Default)]
pub struct Meter {
    pub attempts: AtomicUsize,
    handled: Mutex<Vec<i64>>,
    pub failing: Mutex<BTreeMap<i64, Failure>>,
}

#[async_trait]
impl Handler for Meter {
    fn wants(&self, event: &Recorded) -> Result<bool, Unreadable> {
        Ok(event.read::<Tank>()?.is_some())
    }

    async fn handle(&self, event: &Recorded, _: &Attempt<'_>) -> Result<(), Failure> {
        let &TankEvent::Changed { by } = event.read::<Tank>()?.unwrap();
        self.attempts.fetch_add(1, SeqCst);
        assert_ne!(by, 666, "cursed");
        self.failing.lock().get(&by).cloned().map_or(Ok(()), Err)?;
        self.handled.lock().push(by);
        Ok(())
    }
}

pub struct Rig {
    pub runtime: Runtime,
    link: Arc<Link>,
    pub meter: Arc<Meter>,
}

impl Rig {
    pub async fn start(log: &MemoryStore, shape: fn(Subscription) -> Subscription) -> Self {
        Self::on(process(log).await, Arc::default(), shape).await
    }

    pub async fn on(
        (runtime, link): (Runtime, Arc<Link>),
        meter: Arc<Meter>,
        shape: fn(Subscription) -> Subscription,
    ) -> Self {
        let subscription = shape(Subscription::new("meter", meter.clone()));
        runtime.enrol(&subscription).await.unwrap();
        runtime.subscribe(subscription);
        Self { runtime, link, meter }
    }

    pub async fn append(&self, changes: &[(&str, i64)]) {
        let commands = self.runtime.command_handler(Tanks);
        for &(order, by) in changes {
            commands.submit(order, by, about(order)).await.unwrap();
        }
    }

    pub async fn checkpoint(&self) -> progress::Progress {
        progress::of(self.runtime.reader(), "meter").await.unwrap().unwrap()
    }

    pub async fn settle(&self) {
        let reader = self.runtime.reader();
        eventually(async || {
            dead_letter::count(reader, REQUESTS, "meter").await.unwrap() == 0
                && self.retries().await.is_empty()
                && self.checkpoint().await.position == reader.head().await.unwrap()
        })
        .await;
    }

    pub async fn letters(&self) -> Vec<DeadLetter> {
        dead_letter::list(self.runtime.reader(), LETTERS, None, None, 10).await.unwrap()
    }

    pub async fn retries(&self) -> Vec<DeadLetter> {
        dead_letter::list(self.runtime.reader(), RETRIES, None, None, 10).await.unwrap()
    }

    pub async fn request(
        &self,
        action: Action,
        event: Option<Uuid>,
    ) -> Result<(), CommandError<Refusal>> {
        let letter = self.letters().await.pop().or(self.retries().await.pop());
        let command = Command::DeadLetter { action, letter, event };
        self.runtime
            .command_handler(Operations)
            .submit("", command, Context::default())
            .await
            .map(drop)
    }

    pub async fn ask(&self, action: Action) -> Result<(), CommandError<Refusal>> {
        self.request(action, None).await?;
        self.settle().await;
        Ok(())
    }

    pub fn handled(&self) -> Vec<i64> {
        self.meter.handled.lock().clone()
    }
}

#[tokio::test(start_paused = true)]
async fn one_orders_failure_parks_its_later_events_while_others_flow_and_a_retry_keeps_the_order() {
    let log = new_log();
    let rig = Rig::start(&log, |s| s.at_once(1)).await;
    rig.meter.failing.lock().insert(1, Failure::Transient("flaky".into()));
    rig.append(&[("a", 1), ("a", 2), ("b", 10), ("a", 3), ("b", 20)]).await;
    eventually(async || rig.handled() == [10, 20]).await;
    assert!(rig.letters().await.is_empty(), "the others waited for the backoff");
    rig.settle().await;
    let summary = rig.letters().await[0].summary();
    assert_eq!((summary.attempts, summary.waiting, summary.error.as_str()), (3, 2, "flaky"));
    rig.runtime.stop().await;

    let rig = Rig::start(&log, |s| s).await;
    rig.meter.failing.lock().insert(3, Failure::Permanent("broken".into()));
    rig.append(&[("a", 4)]).await;
    rig.settle().await;
    assert!(rig.handled().is_empty());
    assert!(matches!(
        rig.ask(Action::Discard).await,
        Err(CommandError::Refused(Refusal::NotDiscardable))
    ));
    rig.ask(Action::Retry).await.unwrap();
    assert_eq!((rig.handled(), rig.letters().await[0].summary().waiting), (vec![1, 2], 1));
    rig.meter.failing.lock().clear();
    rig.ask(Action::Retry).await.unwrap();
    rig.append(&[("a", 5)]).await;
    rig.settle().await;
    assert_eq!((rig.handled(), rig.letters().await.len()), (vec![1, 2, 3, 4, 5], 0));
}

#[tokio::test(start_paused = true)]
async fn a_messenger_skips_history_survives_a_panic_and_discards_one_event_only() {
    let log = new_log();
    process(&log).await.0.command_handler(Tanks).submit("a", 1, about("a")).await.unwrap();
    let rig = Rig::start(&log, Subscription::as_messenger).await;
    rig.append(&[("a", 666), ("a", 2), ("b", 3)]).await;
    rig.settle().await;
    assert!(rig.letters().await[0].error.contains("cursed"));
    rig.ask(Action::Discard).await.unwrap();
    assert_eq!((rig.handled(), rig.letters().await.len()), (vec![3, 2], 0));
}

#[tokio::test(start_paused = true)]
async fn an_outage_is_shown_and_is_nobodys_dead_letter() {
    let rig = Rig::start(&new_log(), |s| s).await;
    rig.meter.failing.lock().insert(1, Failure::Outage("down".into()));
    rig.append(&[("a", 1), ("b", 2)]).await;
    tokio::time::sleep(Duration::from_secs(3_600)).await;
    let checkpoint = rig.checkpoint().await;
    assert_eq!(
        (checkpoint.position, checkpoint.trouble.as_deref()),
        (Position::START, Some("down"))
    );
    rig.meter.failing.lock().clear();
    rig.settle().await;
    assert_eq!((rig.handled(), rig.letters().await.len()), (vec![2, 1], 0));
    assert_eq!(rig.checkpoint().await.trouble, None);
}

#[tokio::test(start_paused = true)]
async fn the_checkpoint_stays_while_a_dead_letter_cannot_be_written() {
    let rig = Rig::start(&new_log(), |s| s).await;
    *rig.link.sabotage.lock() = Box::new(|commit| {
        let parks = commit.puts.iter().any(|put| put.key.starts_with(dead_letter::LETTERS));
        parks.then(|| StoreError::Unavailable("the disk is full".into()))
    });
    rig.append(&[("a", 666), ("b", 2)]).await;
    eventually(async || rig.checkpoint().await.trouble.is_some()).await;
    assert_eq!((rig.checkpoint().await.position, rig.letters().await.len()), (Position::START, 0));
    *rig.link.sabotage.lock() = Box::new(|_| None);
    rig.settle().await;
    assert_eq!(rig.letters().await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_standby_does_nothing_until_the_leader_falls_silent() {
    let log = new_log();
    let leader = Rig::start(&log, |s| s).await;
    leader.append(&[("a", 1)]).await;
    leader.settle().await;
    let standby = Rig::start(&log, |s| s).await;
    tokio::time::sleep(Duration::from_secs(60)).await;
    standby.append(&[("a", 2)]).await;
    standby.settle().await;
    assert_eq!((leader.handled(), standby.handled()), (vec![1, 2], vec![]));

    *leader.link.sabotage.lock() = Box::new(|_| Some(StoreError::Unavailable("cut off".into())));
    tokio::time::sleep(Duration::from_secs(15)).await;
    *leader.link.sabotage.lock() = Box::new(|_| None);
    tokio::time::sleep(crate::HEARTBEAT * 2).await;
    leader.append(&[("a", 3)]).await;
    standby.settle().await;
    assert_eq!((leader.handled(), standby.handled()), (vec![1, 2], vec![3]));
}
