//! What every store must do. A store adopts the suite with one `conforms!` line.

use std::sync::Arc;

use chrono::{TimeDelta, Utc};
use ciranda_kernel::{Catalog, Data, Event, Origin, Position, Recorded, StreamName, Timestamp};
use futures_util::future::join_all;
use uuid::Uuid;

use crate::{AppendError, Commit, Fence, Landmark, Put, Reader, Rejection, Store, Writer};

/// A fresh, empty log, opened twice as two processes would, and whatever must outlive the test.
pub(crate) struct Subject {
    pub stores: [Arc<dyn Store>; 2],
    pub _guard: Box<dyn Send + Sync>,
}

macro_rules! conforms {
    ($(#[$attribute:meta])* $name:ident, $subject:expr) => {
        $crate::conformance::conforms!(@each [$(#[$attribute])*] $name, $subject, [
            events_come_back_as_they_were_given,
            versions_count_from_one_without_holes,
            a_commit_is_all_or_nothing,
            a_rejection_spares_the_rest_of_its_group,
            a_decision_on_top_of_an_unacknowledged_one_fails_with_it,
            a_follower_skips_nothing_while_slow_and_quick_commits_race,
            every_acknowledged_racer_on_one_stream_is_in_it_once,
            a_repeated_commit_lands_once_and_a_reused_id_is_refused,
            a_commit_lands_only_if_the_streams_that_it_depends_on_are_unchanged,
            a_commit_that_depends_on_a_stream_never_lands_after_a_racing_write_to_it,
            a_commit_lands_only_if_the_log_holds_the_event_that_it_follows,
            recorded_time_evens_out_a_small_step_back,
            every_moment_is_found_though_a_clock_was_ahead_and_then_behind,
            records_are_versioned_and_ordered,
            a_deposed_leader_is_fenced_out,
            erasure_blanks_one_private_stream,
            any_moment_can_be_found,
            pages_hold_whole_commits_and_go_on_past_the_old_end,
            another_log_is_loaded_in_parts_and_each_part_once
        ]);
    };
    (@each $attributes:tt $name:ident, $subject:expr, [$($test:ident),*]) => {
        mod $name {
            use super::*;
            $($crate::conformance::conforms!(@one $attributes $test, $subject);)*
        }
    };
    (@one [$(#[$attribute:meta])*] $test:ident, $subject:expr) => {
        #[tokio::test(flavor = "multi_thread")]
        $(#[$attribute])*
        async fn $test() {
            let subject = $subject;
            let test = $crate::conformance::$test(&subject);
            tokio::time::timeout(std::time::Duration::from_secs(120), test).await.unwrap();
        }
    };
}
pub(crate) use conforms;

conforms!(memory, {
    let store = crate::MemoryStore::new(Uuid::new_v4());
    Subject {
        stores: [Arc::new(store.reopen(Uuid::new_v4())), Arc::new(store)],
        _guard: Box::new(()),
    }
});

conforms!(sqlite, {
    let folder = tempfile::tempdir().unwrap();
    let data = crate::DataFolder::create(folder.path()).unwrap();
    let open = || Arc::new(crate::SqliteStore::open(&data).unwrap());
    Subject { stores: [open(), open()], _guard: Box::new(folder) }
});

impl Subject {
    pub async fn open(&self, process: usize) -> (Reader, Writer) {
        crate::open(self.stores[process].clone(), Catalog::default()).await.unwrap()
    }

    async fn all(&self) -> Vec<Recorded> {
        self.stores[1].read_all(Position::START, 10_000).await.unwrap()
    }
}

pub(crate) fn event(stream: &str, version: u64) -> Event {
    Event {
        id: Uuid::new_v4(),
        stream: stream.into(),
        version,
        kind: "Noted".into(),
        schema_version: 1,
        origin: Origin::default(),
        data: Data::new(r#"{"secret":"é"}"#.into()),
    }
}

pub(crate) fn commit(events: impl IntoIterator<Item = Event>) -> Commit {
    Commit { events: events.into_iter().collect(), ..Commit::new(Uuid::new_v4(), Utc::now()) }
}

fn puts(puts: impl IntoIterator<Item = Put>) -> Commit {
    Commit { puts: puts.into_iter().collect(), ..commit([]) }
}

fn conflict(stream: &str, expected: u64, actual: u64) -> AppendError {
    Rejection::Conflict { stream: stream.into(), expected, actual }.into()
}

pub(crate) async fn events_come_back_as_they_were_given(subject: &Subject) {
    let ((_, writer), (reader, _)) = (subject.open(0).await, subject.open(1).await);
    let rich = Event {
        schema_version: 7,
        origin: Origin {
            order_id: Some("a-b".into()),
            caused_by: Some(Uuid::new_v4()),
            actor: "warehouse".into(),
            traceparent: Some("00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01".into()),
        },
        data: Data::new(r#"{"z": 1.50, "a":"\u0000'雪"}"#.into()),
        ..event("stock-A/B 雪-'%", 1)
    };
    let sent = commit([rich.clone(), event("stock-a/b 雪-'%", 1)]);
    let acknowledged = writer.append(sent.clone()).await.unwrap();

    let stored = subject.all().await;
    assert!(stored.iter().eq(acknowledged.iter().map(Arc::as_ref)));
    assert!(stored.iter().map(|recorded| &recorded.event).eq(&sent.events));
    assert_eq!(
        stored.iter().map(|e| (e.commit, e.ends_commit)).collect::<Vec<_>>(),
        [(sent.id, false), (sent.id, true)]
    );
    assert_eq!(reader.read_stream(&rich.stream, 0, 10).await.unwrap(), stored[..1]);
    assert_eq!(reader.head().await.unwrap(), stored[1].position);
    assert_eq!(subject.stores[0].id(), subject.stores[1].id());
    assert_ne!(subject.stores[0].instance(), subject.stores[1].instance());
    assert!(!writer.has_ended(subject.stores[1].instance()).await);
}

pub(crate) async fn versions_count_from_one_without_holes(subject: &Subject) {
    let (reader, writer) = subject.open(0).await;
    assert_eq!(writer.append(commit([event("s-1", 2)])).await, Err(conflict("s-1", 1, 0)));
    writer.append(commit((1..=3).map(|version| event("s-1", version)))).await.unwrap();
    assert_eq!(writer.append(commit([event("s-1", 3)])).await, Err(conflict("s-1", 2, 3)));
    assert_eq!(writer.append(commit([event("s-1", 5)])).await, Err(conflict("s-1", 4, 3)));

    let middle = reader.read_stream(&"s-1".into(), 1, 1).await.unwrap();
    assert_eq!(middle.iter().map(|event| event.version).collect::<Vec<_>>(), [2]);
    assert_eq!(reader.read_stream(&"s-1".into(), u64::MAX, 1).await.unwrap(), []);
    assert_eq!(reader.read_after(Position(u64::MAX), 1).await.unwrap().events, []);
}

pub(crate) async fn a_commit_is_all_or_nothing(subject: &Subject) {
    let (reader, writer) = subject.open(0).await;
    writer.append(commit([event("stock-999", 1)])).await.unwrap();
    let basket = commit((0..1_200).map(|sku| event(&format!("stock-{sku}"), 1)));
    let basket = Commit { puts: vec![Put::json("note", &1)], ..basket };
    assert_eq!(writer.append(basket).await, Err(conflict("stock-999", 0, 1)));
    assert_eq!(subject.all().await.len(), 1);
    assert_eq!(reader.record("note").await.unwrap(), None);
}

pub(crate) async fn a_rejection_spares_the_rest_of_its_group(subject: &Subject) {
    let group =
        [("s-1", 1), ("s-1", 1), ("s-2", 1), ("s-1", 2)].map(|(s, v)| commit([event(s, v)]));
    let appended = subject.stores[0].append(Arc::new(group.to_vec())).await.unwrap();
    let accepted: Vec<_> = appended.outcomes.iter().map(Result::is_ok).collect();
    assert_eq!(accepted, [true, false, true, true]);
    assert_eq!(appended.previous_head, Position::START);
    assert_eq!(subject.all().await.len(), 3);
}

/// A expects version 10 and B, decided on top of it, 11. A stock count takes 11 first, so B's
/// expectation is met by a state that B never saw.
pub(crate) async fn a_decision_on_top_of_an_unacknowledged_one_fails_with_it(subject: &Subject) {
    let ((_, reserver), (_, counter)) = (subject.open(0).await, subject.open(1).await);
    reserver.append(commit((1..=10).map(|version| event("stock-X", version)))).await.unwrap();
    let a = [event("reservation-A", 1), event("stock-X", 11)];
    let b = [event("reservation-B", 1), event("stock-X", 12)];
    let count = counter.append(commit([event("stock-X", 11)])).await.unwrap();

    let outcome = reserver.append(commit(a.into_iter().chain(b))).await;
    assert_eq!(outcome, Err(conflict("stock-X", 10, 11)));
    assert_eq!(subject.all().await[10..], [Recorded::clone(&count[0])]);
}

pub(crate) async fn a_follower_skips_nothing_while_slow_and_quick_commits_race(subject: &Subject) {
    const SIZES: [u64; 4] = [700, 1, 2, 3];
    const ROUNDS: u64 = 8;
    let logs = [subject.open(0).await, subject.open(1).await];
    let writers = SIZES.into_iter().enumerate().map(|(racer, size)| {
        let writer = logs[racer % 2].1.clone();
        tokio::spawn(async move {
            for round in 0..ROUNDS {
                let events = (1..=size).map(|n| event(&format!("s-{racer}"), round * size + n));
                writer.append(commit(events)).await.unwrap();
            }
        })
    });
    let follow = async |reader: &Reader| {
        let (mut seen, mut after) = (Vec::new(), Position::START);
        while (seen.len() as u64) < SIZES.iter().sum::<u64>() * ROUNDS {
            reader.wait_past(after).await;
            let page = reader.read_after(after, 50).await.unwrap();
            assert!(page.events.last().unwrap().ends_commit, "a page held part of a commit");
            after = page.through;
            seen.extend(page.events.iter().map(|event| event.id));
        }
        seen
    };
    let (written, first, second) =
        tokio::join!(join_all(writers), follow(&logs[0].0), follow(&logs[1].0));
    written.into_iter().for_each(Result::unwrap);
    let stored: Vec<_> = subject.all().await.iter().map(|event| event.id).collect();
    assert_eq!(first, stored);
    assert_eq!(second, stored);
}

pub(crate) async fn every_acknowledged_racer_on_one_stream_is_in_it_once(subject: &Subject) {
    let logs = [subject.open(0).await, subject.open(1).await];
    let race = async |racer: usize| {
        let mut mine = event("stock-hot", 1);
        loop {
            match logs[racer % 2].1.append(commit([mine.clone()])).await {
                Ok(_) => return (mine.version, mine.id),
                Err(AppendError::Rejected(Rejection::Conflict { actual, .. })) => {
                    mine.version = actual + 1;
                }
                Err(error) => panic!("{error}"),
            }
        }
    };
    let mut acknowledged = join_all((0..200).map(race)).await;
    acknowledged.sort();
    let stored = logs[0].0.read_stream(&"stock-hot".into(), 0, 1_000).await.unwrap();
    assert_eq!(stored.iter().map(|e| (e.version, e.id)).collect::<Vec<_>>(), acknowledged);
}

pub(crate) async fn a_repeated_commit_lands_once_and_a_reused_id_is_refused(subject: &Subject) {
    let ((_, writer), (_, other)) = (subject.open(0).await, subject.open(1).await);
    let sent = commit([event("s-1", 1), event("s-2", 1)]);
    let first = writer.append(sent.clone()).await.unwrap();
    assert_eq!(other.append(sent.clone()).await.unwrap(), first);

    let mut altered = sent;
    altered.events[1].data = Data::new(r#"{"other":true}"#.into());
    assert_eq!(writer.append(altered).await, Err(conflict("s-1", 0, 1)));
    assert_eq!(subject.all().await.len(), 2);
}

pub(crate) async fn recorded_time_evens_out_a_small_step_back(subject: &Subject) {
    let ((_, punctual), (_, slow)) = (subject.open(0).await, subject.open(1).await);
    let noon: Timestamp = "2030-01-01T12:00:00.123456Z".parse().unwrap();
    punctual.append(Commit { at: noon, ..commit([event("s-1", 1)]) }).await.unwrap();
    slow.append(Commit { at: noon - TimeDelta::seconds(60), ..commit([event("s-2", 1)]) })
        .await
        .unwrap();
    assert_eq!(subject.all().await.iter().map(|e| e.recorded_at).collect::<Vec<_>>(), [noon; 2]);
}

pub(crate) async fn every_moment_is_found_though_a_clock_was_ahead_and_then_behind(
    subject: &Subject,
) {
    let ((_, writer), (reader, _)) = (subject.open(0).await, subject.open(1).await);
    let noon: Timestamp = "2030-01-01T12:00:00Z".parse().unwrap();
    let hour = |n: i64| noon + TimeDelta::hours(n);
    let hours = [0, 1, 9_002, 9_003, 9_004, 9_005, 6, 7, -8_992, -8_991, 10, 11];
    for (version, n) in (1..).zip(hours) {
        writer.append(Commit { at: hour(n), ..commit([event("s-1", version)]) }).await.unwrap();
        if n == 9_005 {
            let present = reader.position_at(hour(5), hour(5)).await;
            assert_eq!(present, Ok(Position(6)), "the present is the head, whatever its date");
        }
    }
    let all = subject.all().await;
    assert!(all.iter().map(|event| event.recorded_at).eq(hours.map(hour)));
    for (n, position) in [(0, 1), (4, 2), (6, 7), (9, 8), (10, 11), (12, 12), (20_000, 12)] {
        assert_eq!(reader.position_at(hour(n), hour(12)).await, Ok(Position(position)), "{n}");
    }
}

pub(crate) async fn a_commit_lands_only_if_the_streams_that_it_depends_on_are_unchanged(
    subject: &Subject,
) {
    let ((_, writer), (_, other)) = (subject.open(0).await, subject.open(1).await);
    let depending = |version, on| Commit {
        unchanged: vec![("shipment-1".into(), on)],
        ..commit([event("private-1", version)])
    };
    writer.append(depending(1, 0)).await.unwrap();
    other.append(commit([event("shipment-1", 1)])).await.unwrap();
    assert_eq!(writer.append(depending(2, 0)).await, Err(conflict("shipment-1", 0, 1)));
    writer.append(depending(2, 1)).await.unwrap();

    let group = vec![commit([event("shipment-1", 2)]), depending(3, 1), depending(3, 2)];
    let appended = subject.stores[0].append(Arc::new(group)).await.unwrap();
    assert!(appended.outcomes.iter().map(Result::is_ok).eq([true, false, true]));
}

pub(crate) async fn a_commit_that_depends_on_a_stream_never_lands_after_a_racing_write_to_it(
    subject: &Subject,
) {
    let ((_, writer), (_, other)) = (subject.open(0).await, subject.open(1).await);
    for n in 0..40 {
        let (shipment, private) = (format!("shipment-{n}"), format!("private-{n}"));
        let unchanged = vec![(shipment.as_str().into(), 0)];
        let (change, dispatch) = tokio::join!(
            writer.append(Commit { unchanged, ..commit([event(&private, 1)]) }),
            other.append(commit([event(&shipment, 1)]))
        );
        match change {
            Ok(change) => assert!(change[0].position < dispatch.unwrap()[0].position),
            Err(error) => assert_eq!(error, conflict(&shipment, 0, 1)),
        }
    }
}

pub(crate) async fn a_commit_lands_only_if_the_log_holds_the_event_that_it_follows(
    subject: &Subject,
) {
    let (_, writer) = subject.open(0).await;
    let held = Landmark::of(&writer.append(commit([event("s-1", 1)])).await.unwrap()[0]);
    let following = async |landmark| {
        let commit = Commit { follows: Some(landmark), ..puts([Put::json("checkpoint", &1)]) };
        subject.stores[0].append(Arc::new(vec![commit])).await.unwrap().outcomes.remove(0).map(drop)
    };
    for gone in
        [Landmark { id: Uuid::new_v4(), ..held }, Landmark { position: Position(2), ..held }]
    {
        assert_eq!(following(gone).await, Err(Rejection::LandmarkMissing));
    }
    assert_eq!(subject.stores[1].read_records("c", "d", 1).await.unwrap(), []);
    assert_eq!(following(held).await, Ok(()));
}

pub(crate) async fn records_are_versioned_and_ordered(subject: &Subject) {
    let ((_, writer), (reader, _)) = (subject.open(0).await, subject.open(1).await);
    writer
        .append(puts(["a/b", "a/B", "a/é", "a/b/c", "b/a", "a"].map(|key| Put::json(key, &1))))
        .await
        .unwrap();
    let keys = async |after, limit| -> Vec<String> {
        let records = reader.records("a/", after, limit).await.unwrap();
        records.into_iter().map(|record| record.key).collect()
    };
    assert_eq!(keys(None, 10).await, ["a/B", "a/b", "a/b/c", "a/é"]);
    assert_eq!(keys(Some("a/b"), 1).await, ["a/b/c"]);

    let stale = writer.append(puts([Put::json("a", &2).expecting(0)])).await;
    assert_eq!(stale, Err(Rejection::RecordChanged { key: "a".into() }.into()));
    writer.append(puts([Put::json("a", &3).expecting(1), Put::delete("a/b")])).await.unwrap();
    let record = reader.record("a").await.unwrap().unwrap();
    assert_eq!((record.version, record.value.as_str()), (2, "3"));
    assert_eq!(reader.record("a/b").await.unwrap(), None);
    assert_eq!(reader.head().await.unwrap(), Position::START);
}

pub(crate) async fn a_deposed_leader_is_fenced_out(subject: &Subject) {
    let ((_, leader), (_, standby)) = (subject.open(0).await, subject.open(1).await);
    let fenced = |version| Commit {
        fence: Some(Fence { key: "lease".into(), version: 1 }),
        ..commit([event("s-1", version)])
    };
    leader.append(puts([Put::json("lease", &"leader").expecting(0)])).await.unwrap();
    leader.append(fenced(1)).await.unwrap();
    standby.append(puts([Put::json("lease", &"standby").expecting(1)])).await.unwrap();
    assert_eq!(leader.append(fenced(2)).await, Err(Rejection::Fenced.into()));
    assert_eq!(subject.all().await.len(), 1);
}

pub(crate) async fn erasure_blanks_one_private_stream(subject: &Subject) {
    let (reader, writer) = subject.open(0).await;
    let written = ["private-1", "private-2", "order-1"].map(|stream| event(stream, 1));
    writer.append(commit(written.clone())).await.unwrap();
    let erasing =
        |stream: &str| Commit { erasures: vec![stream.into()], ..commit([event(stream, 2)]) };
    assert!(writer.append(erasing("order-1")).await.is_err());
    writer.append(erasing("private-1")).await.unwrap();

    let stored = subject.all().await;
    assert_eq!(stored[0].event, Event { data: Data::new("{}".into()), ..written[0].clone() });
    assert!(stored[1..3].iter().map(|recorded| &recorded.event).eq(&written[1..]));
    // What the erasing commit itself appends is kept, which is how a billing party outlives it.
    assert_eq!(stored[3].data, event("private-1", 2).data);
    let page = reader.read_after(Position::START, 10).await.unwrap();
    assert_eq!(page.events.iter().map(|e| e.stream.as_str()).collect::<Vec<_>>(), ["order-1"]);
    assert_eq!(page.through, stored[3].position);
}

pub(crate) async fn any_moment_can_be_found(subject: &Subject) {
    let (reader, writer) = subject.open(0).await;
    let (stream, start) = (StreamName::from("s-1"), Utc::now());
    let minute = |n: u64| start + TimeDelta::minutes(n as i64);
    for n in 1..=9 {
        writer
            .append(Commit { at: minute(n), ..commit([event("s-1", n), event("s-2", n)]) })
            .await
            .unwrap();
    }
    assert_eq!(reader.position_at(start, minute(9)).await.unwrap(), Position::START);
    assert_eq!(reader.last_event_at(&stream, Position::START).await.unwrap(), None);
    for (n, pair) in (1..).zip(subject.all().await.chunks(2)) {
        let end = pair[1].position;
        assert_eq!(reader.commit_end(pair[0].position).await.unwrap(), end);
        assert_eq!(reader.commit_end(end).await.unwrap(), end);
        assert_eq!(reader.position_at(minute(n), minute(9)).await.unwrap(), end);
        assert_eq!(reader.last_event_at(&stream, end).await.unwrap().unwrap().version, n);
    }
}

pub(crate) async fn another_log_is_loaded_in_parts_and_each_part_once(subject: &Subject) {
    let (source, [store, other]) = (crate::MemoryStore::new(Uuid::nil()), &subject.stores);
    let commits = (1..=4).map(|version| commit([event("s-1", version), event("t-1", version)]));
    source.append(Arc::new(commits.collect())).await.unwrap();
    let log = source.read_all(Position::START, 9).await.unwrap();

    store.load(log[..4].to_vec()).await.unwrap();
    assert_eq!(other.load(log[..2].to_vec()).await, Err(conflict("s-1", 0, 2)));
    assert_eq!(other.load(log[6..].to_vec()).await, Err(conflict("s-1", 3, 2)));
    other.load(log[4..].to_vec()).await.unwrap();

    let (reader, writer) = subject.open(0).await;
    let kept = |found: &Recorded| (found.event.clone(), found.commit, found.recorded_at);
    for stream in ["s-1", "t-1"].map(StreamName::from) {
        let loaded = reader.read_stream(&stream, 0, 9).await.unwrap();
        assert!(loaded.iter().map(kept).eq(log.iter().filter(|e| e.stream == stream).map(kept)));
    }
    assert_eq!(writer.append(commit([event("s-1", 4)])).await, Err(conflict("s-1", 3, 4)));
    writer.append(commit([event("s-1", 5)])).await.unwrap();
}

pub(crate) async fn pages_hold_whole_commits_and_go_on_past_the_old_end(subject: &Subject) {
    let (_, writer) = subject.open(0).await;
    let sized = |n: u64, size| commit((1..=size).map(|version| event(&format!("s-{n}"), version)));
    for (n, size) in (0..).zip([1, 2, 8, 1, 3, 3, 4]) {
        writer.append(sized(n, size)).await.unwrap();
    }
    let (mut pages, mut read) = (subject.open(1).await.0.pages(Position::START, 3), Vec::new());
    for late in [7, 8] {
        let all = subject.all().await;
        while read.len() < all.len() {
            read.extend(pages.next().await.unwrap().events);
            assert!(read.last().unwrap().ends_commit);
        }
        assert!(read.iter().map(Arc::as_ref).eq(&all));
        writer.append(sized(late, 5)).await.unwrap();
    }
}
