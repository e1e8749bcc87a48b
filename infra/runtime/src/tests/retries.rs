use tokio::time::sleep;

use super::subscriber::{Meter, Rig};
use super::*;
use crate::dead_letter::Action;
use crate::operations::Refusal;
use crate::{CommandError, Failure, Subscription};

const HOUR: Duration = Duration::from_secs(3_600);

fn failing(change: i64, failure: Failure) -> Arc<Meter> {
    let meter = Arc::<Meter>::default();
    meter.failing.lock().insert(change, failure);
    meter
}

#[tokio::test(start_paused = true)]
async fn a_refusal_is_retried_less_and_less_often_across_a_restart_for_three_days() {
    let (log, world, meter) =
        (new_log(), PausedWorld::start(), failing(1, Failure::Transient("500".into())));
    let start = async || {
        let process = process_with(&log, world.clone(), None).await;
        Rig::on(process, meter.clone(), Subscription::as_messenger).await
    };
    let rig = start().await;
    rig.append(&[("a", 1), ("a", 2), ("b", 3)]).await;
    sleep(HOUR / 12).await;
    let at_first = meter.attempts.load(SeqCst);
    assert_eq!(rig.checkpoint().await.position, Position(3), "what waits is in the store");
    rig.runtime.stop().await;

    let rig = start().await;
    sleep(HOUR / 12).await;
    assert!((1..at_first / 3).contains(&(meter.attempts.load(SeqCst) - at_first)));
    world.skip(71 * HOUR);
    sleep(HOUR / 12).await;
    assert_eq!((rig.letters().await.len(), rig.handled()), (0, vec![3]));
    assert_eq!(rig.checkpoint().await.trouble.as_deref(), Some("500"));
    world.skip(HOUR);
    sleep(HOUR / 6).await;
    assert_eq!((rig.letters().await[0].summary().waiting, rig.retries().await.len()), (1, 0));
    assert_eq!(rig.checkpoint().await.trouble, None);
}

#[tokio::test(start_paused = true)]
async fn thousands_that_wait_hold_up_nothing_and_are_asked_about_at_a_bounded_rate() {
    let meter = failing(1, Failure::Pending("processing".into()));
    let rig = Rig::on(process(&new_log()).await, meter.clone(), |s| s.at_once(4)).await;
    let orders: Vec<_> = (0..5_000).map(|n| n.to_string()).collect();
    rig.append(&Vec::from_iter(orders.iter().map(|order| (&**order, 1)))).await;
    sleep(Duration::from_secs(10)).await;
    let before = meter.attempts.load(SeqCst);
    sleep(Duration::from_secs(100)).await;
    assert!((400..=510).contains(&(meter.attempts.load(SeqCst) - before)));

    meter.failing.lock().insert(2, Failure::Pending("for a moment".into()));
    rig.append(&[("late", 2), ("good", 3)]).await;
    eventually(async || rig.handled() == [3]).await;
    meter.failing.lock().remove(&2);
    eventually(async || rig.handled() == [3, 2]).await;
    meter.failing.lock().clear();
    rig.settle().await;
    assert_eq!(rig.handled().len(), 5_002);
}

#[tokio::test(start_paused = true)]
async fn an_event_that_waits_out_of_order_lets_its_orders_later_ones_pass() {
    let meter = failing(1, Failure::Pending("pending".into()));
    let process = process(&new_log()).await;
    let rig =
        Rig::on(process, meter.clone(), |it| Subscription { retries_in_order: false, ..it }).await;
    rig.append(&[("a", 1), ("a", 2)]).await;
    eventually(async || rig.handled() == [2]).await;
    meter.failing.lock().clear();
    rig.settle().await;
    assert_eq!(rig.handled(), [2, 1]);
}

#[tokio::test(start_paused = true)]
async fn a_messenger_that_stops_in_an_outage_repeats_nothing_that_it_had_sent() {
    let (log, meter) = (new_log(), failing(1, Failure::Outage("down".into())));
    let rig = Rig::on(process(&log).await, meter.clone(), Subscription::as_messenger).await;
    rig.append(&[("a", 1), ("b", 2), ("a", 3)]).await;
    eventually(async || rig.handled() == [2]).await;
    rig.runtime.stop().await;
    meter.failing.lock().clear();
    let rig = Rig::on(process(&log).await, meter, Subscription::as_messenger).await;
    rig.settle().await;
    assert_eq!(rig.handled(), [2, 1, 3]);
}

#[tokio::test(start_paused = true)]
async fn a_discard_ends_a_retry_that_is_under_way_and_outranks_a_later_one() {
    let meter = failing(1, Failure::Permanent("refused".into()));
    let rig = Rig::on(process(&new_log()).await, meter.clone(), Subscription::as_messenger).await;
    rig.append(&[("a", 1), ("a", 2)]).await;
    rig.settle().await;
    meter.failing.lock().insert(1, Failure::Outage("down".into()));
    rig.request(Action::Retry, None).await.unwrap();
    eventually(async || rig.letters().await[0].summary().retrying).await;

    rig.request(Action::Discard, None).await.unwrap();
    rig.request(Action::Retry, None).await.unwrap();
    meter.failing.lock().clear();
    rig.settle().await;
    assert_eq!((rig.handled(), rig.letters().await.len()), (vec![2], 0));
}

#[tokio::test(start_paused = true)]
async fn a_discard_gives_up_only_the_event_that_it_was_meant_for() {
    let meter = failing(1, Failure::Permanent("refused".into()));
    let rig = Rig::on(process(&new_log()).await, meter, Subscription::as_messenger).await;
    rig.append(&[("a", 1), ("a", 1)]).await;
    rig.settle().await;
    let seen = rig.letters().await[0].first_event();
    rig.request(Action::Discard, seen).await.unwrap();
    rig.request(Action::Discard, seen).await.unwrap();
    rig.settle().await;
    let late = rig.request(Action::Discard, seen).await;
    assert!(matches!(late, Err(CommandError::Refused(Refusal::DeadLetterChanged))));
    assert_eq!(rig.letters().await[0].events.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_second_copy_of_the_first_failure_that_lands_late_is_refused() {
    let (log, first) = (new_log(), Arc::new(Mutex::new(None)));
    let ((runtime, link), kept) = (process(&log).await, first.clone());
    *link.sabotage.lock() = Box::new(move |commit| {
        if commit.puts.iter().any(|put| put.key.starts_with(crate::retry::RETRIES)) {
            kept.lock().get_or_insert_with(|| commit.clone());
        }
        None
    });
    let rig = Rig::on((runtime, link), failing(1, Failure::Transient("500".into())), |s| s).await;
    rig.append(&[("a", 1), ("a", 2)]).await;
    eventually(async || rig.letters().await.len() == 1).await;

    let copy = first.lock().take().unwrap();
    let outcomes = log.append(Arc::new(vec![copy])).await.unwrap().outcomes;
    assert!(matches!(outcomes[..], [Err(ciranda_log::Rejection::RecordChanged { .. })]));
    assert_eq!((rig.letters().await[0].summary().waiting, rig.retries().await.len()), (1, 0));
}

fn in_any_order(subscription: Subscription) -> Subscription {
    Subscription { retries_in_order: false, ..subscription }
}

#[tokio::test(start_paused = true)]
async fn a_dead_letter_that_becomes_a_poll_no_longer_holds_up_its_order() {
    let meter = failing(1, Failure::Permanent("refused".into()));
    let rig = Rig::on(process(&new_log()).await, meter.clone(), in_any_order).await;
    rig.append(&[("a", 1), ("a", 2)]).await;
    rig.settle().await;
    meter.failing.lock().insert(1, Failure::Waiting("the buyer".into()));
    rig.request(Action::Retry, None).await.unwrap();
    rig.settle().await;
    rig.append(&[("a", 3)]).await;
    eventually(async || rig.handled() == [2, 3]).await;
    assert_eq!((rig.letters().await.len(), rig.retries().await.len()), (0, 0));
    meter.failing.lock().clear();
    eventually(async || rig.handled() == [2, 3, 1]).await;
}

#[tokio::test(start_paused = true)]
async fn a_poll_goes_on_across_a_restart_and_is_neither_a_retry_nor_trouble() {
    let (log, meter) = (new_log(), failing(1, Failure::Waiting("the buyer".into())));
    let start = async || Rig::on(process(&log).await, meter.clone(), in_any_order).await;
    let rig = start().await;
    rig.append(&[("a", 1)]).await;
    sleep(HOUR / 60).await;
    rig.runtime.stop().await;

    let (rig, before) = (start().await, meter.attempts.load(SeqCst));
    sleep(HOUR / 60).await;
    assert!(meter.attempts.load(SeqCst) > before);
    assert_eq!((rig.retries().await.len(), rig.checkpoint().await.trouble), (0, None));

    meter.failing.lock().insert(1, Failure::Pending("no answer".into()));
    sleep(HOUR / 60).await;
    assert_eq!(rig.retries().await.len(), 1);
    meter.failing.lock().clear();
    sleep(HOUR / 30).await;
    assert_eq!((rig.handled(), rig.retries().await.len()), (vec![1], 0));
}

#[tokio::test(start_paused = true)]
async fn a_late_copy_of_the_write_that_ended_a_retry_does_not_end_the_orders_next() {
    let (log, meter) = (new_log(), failing(1, Failure::Pending("processing".into())));
    let (runtime, link) = process(&log).await;
    let sent = Arc::new(Mutex::new(Vec::new()));
    let seen = sent.clone();
    *link.sabotage.lock() = Box::new(move |commit| {
        seen.lock().push(commit.clone());
        None
    });
    let rig = Rig::on((runtime, link), meter.clone(), |s| s).await;
    // The retry's first attempt passes, so it is deleted at the version that the next one starts with.
    let fail_once = async |change| {
        meter.failing.lock().insert(change, Failure::Pending("processing".into()));
        rig.append(&[("a", change)]).await;
        while rig.retries().await.is_empty() {
            sleep(Duration::from_millis(1)).await;
        }
        meter.failing.lock().clear();
    };
    fail_once(1).await;
    rig.settle().await;
    let is_ending = |put: &ciranda_log::Put| put.value.is_none() && put.expected == Some(1);
    let ending = sent.lock().iter().rfind(|commit| commit.puts.iter().any(is_ending)).cloned();

    fail_once(2).await;
    let late = log.append(Arc::new(vec![ending.unwrap()])).await.unwrap();
    rig.settle().await;
    assert_eq!((rig.handled(), late.outcomes[0].is_err()), (vec![1, 2], true));
    let revisions = rig.runtime.reader().records(crate::dead_letter::REVISIONS, None, 9).await;
    assert!(revisions.unwrap().is_empty());
}
