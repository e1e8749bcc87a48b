use std::sync::Arc;
use std::time::Duration;

use chrono::{TimeDelta, Utc};
use ciranda_kernel::{Catalog, Data, Event, Position};
use ciranda_postgres::{Scratch, Session};
use futures_util::FutureExt;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use uuid::Uuid;

use super::PostgresStore;
use crate::conformance::{Subject, commit, conforms, event};
use crate::{
    AppendError, Commit, Fence, MemoryStore, Put, Reader, Store, StoreError, StreamRead, Writer,
};

conforms!(
    #[ignore = "needs PostgreSQL"]
    conformance,
    {
        let scratch = Scratch::create().await;
        let (first, second) = tokio::join!(open(&scratch), open(&scratch));
        Subject { stores: [first, second], _guard: Box::new(scratch) }
    }
);

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn events_that_are_missing_from_the_table_are_damage_and_are_never_skipped() {
    let scratch = Scratch::create().await;
    let store = open(&scratch).await;
    let commits = (1..=5).map(|version| commit([event("s-1", version)]));
    store.append(Arc::new(commits.collect())).await.unwrap();
    let delete = "DELETE FROM ciranda_log.events WHERE position IN (2, 3)";
    scratch.session().await.run(delete).await.unwrap();
    for (after, limit) in [(0, 9), (1, 2)] {
        let read = store.read_all(Position(after), limit).await;
        assert_eq!(read, Err(StoreError::Damaged("the event at 2 is missing".into())));
    }
    let stream =
        store.read_streams(&[StreamRead { stream: "s-1".into(), after: 0, limit: 9 }]).await;
    assert_eq!(stream, Err(StoreError::Damaged("version 2 of s-1 is missing".into())));
    assert!(store.verify().await.is_err());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_change_to_any_column_of_an_event_is_damage_to_that_event_alone() {
    let changes = [
        "version = 77",
        "recorded_at = recorded_at + '1 microsecond'",
        "schema_version = 77",
        "id = gen_random_uuid()",
        "commit_id = gen_random_uuid()",
        "ends_commit = NOT ends_commit",
        "stream = 'other'",
        "type = 'Other'",
        "order_id = 'other'",
        "caused_by = gen_random_uuid()",
        "actor = 'other'",
        "traceparent = 'other'",
        "data = data || ' '",
        "data_checksum = NULL",
    ];
    let scratch = Scratch::create().await;
    let (store, session) = (open(&scratch).await, scratch.session().await);
    let events = (1..=changes.len() as u64).map(|version| event("s-1", version));
    store.append(Arc::new(vec![commit(events)])).await.unwrap();
    for (position, change) in (1..).zip(changes) {
        store.read_all(Position(position - 1), 99).await.unwrap();
        let update = format!("UPDATE ciranda_log.events SET {change} WHERE position = {position}");
        session.run(&update).await.unwrap();
        let read = store.read_all(Position(position - 1), 99).await;
        let named = format!("the event at {position} (");
        assert!(
            matches!(&read, Err(StoreError::Damaged(cause)) if cause.starts_with(&named)),
            "{change}"
        );
    }
}

async fn open(scratch: &Scratch) -> Arc<PostgresStore> {
    Arc::new(PostgresStore::open(&scratch.url()).await.unwrap())
}

async fn start(scratch: &Scratch) -> (Reader, Writer) {
    crate::open(open(scratch).await, Catalog::default()).await.unwrap()
}

async fn until(mut holds: impl AsyncFnMut() -> bool) {
    let wait = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), wait).await.unwrap();
}

async fn until_waiting_for_locks(session: &Session, connections: i64) {
    let sql = "SELECT count(*) FROM pg_stat_activity
               WHERE datname = current_database() AND wait_event_type = 'Lock'";
    until(async || session.query_one(sql, &[]).await.unwrap().get::<_, i64>(0) == connections)
        .await;
}

/// Runs `action` as each event of the stream `s-odd` is committed, after it has its position.
async fn on_commit(session: &Session, action: &str) {
    let sql = format!(
        "CREATE FUNCTION act() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {action}; RETURN NULL; END $$;
         CREATE CONSTRAINT TRIGGER act AFTER INSERT ON ciranda_log.events INITIALLY DEFERRED
         FOR EACH ROW WHEN (NEW.stream = 's-odd') EXECUTE FUNCTION act()"
    );
    session.run(&sql).await.unwrap();
}

async fn cut_every_connection(session: &Session) {
    let sql = "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
               WHERE datname = current_database() AND application_name = 'ciranda_log'";
    session.run(sql).await.unwrap();
}

async fn streams_in_order(reader: &Reader) -> Vec<String> {
    let events = reader.store().read_all(Position::START, 100).await.unwrap();
    events.iter().map(|event| event.stream.to_string()).collect()
}

/// PostgreSQL checks commits in its own SQL, so it is compared with the in-memory store's rules.
#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn random_groups_end_as_they_do_in_memory() {
    let scratch = Scratch::create().await;
    let (store, model) = (open(&scratch).await, MemoryStore::new(Uuid::new_v4()));
    let names = ["private-1", "private-\0", "s-\u{1}", "s-é", "s-\0\u{1}"];
    let (mut random, mut versions) = (fastrand::Rng::with_seed(5), [0; 5]);
    let mut accepted = 0;
    for _ in 0..200 {
        let mut group = Vec::new();
        for _ in 0..random.usize(..6) {
            let at = Utc::now() + TimeDelta::seconds(random.i64(-9..9));
            let mut commit = Commit::new(Uuid::new_v4(), at);
            for (name, version) in names.into_iter().zip(versions) {
                if random.u8(..5) == 0 {
                    let first = version + random.u64(1..3);
                    commit.events.extend((first..=first + random.u64(..2)).map(|v| event(name, v)));
                }
                if random.u8(..4) == 0 {
                    let value = random.bool().then(|| format!("\0{}", random.u8(..)));
                    let expected = random.bool().then(|| random.u64(..2));
                    commit.puts.push(Put { key: name.into(), value, expected });
                }
            }
            let name = names[random.usize(..2)];
            commit.erasures.extend((random.u8(..20) == 0).then(|| name.into()));
            commit.fence =
                (random.u8(..6) == 0).then(|| Fence { key: name.into(), version: random.u64(..2) });
            group.push(commit);
        }
        let group = Arc::new(group);
        let appended = store.append(group.clone()).await.unwrap();
        assert_eq!(format!("{appended:?}"), format!("{:?}", model.append(group).await.unwrap()));
        accepted += appended.outcomes.iter().flatten().count();

        let reads = names.map(|name| StreamRead { stream: name.into(), after: 0, limit: 999 });
        let streams = model.read_streams(&reads).await.unwrap();
        assert_eq!(store.read_streams(&reads).await.unwrap(), streams);
        assert_eq!(store.read_records("", "z", 9).await, model.read_records("", "z", 9).await);
        versions = std::array::from_fn(|n| streams[n].len() as u64);
    }
    assert!(accepted > 100, "only {accepted} commits were accepted");
    assert_eq!(store.read_all(Position(7), 99).await, model.read_all(Position(7), 99).await);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_read_of_large_events_ends_early() {
    let scratch = Scratch::create().await;
    let store = open(&scratch).await;
    let large = |version| Event { data: Data::new("1".repeat(3 << 20)), ..event("s-1", version) };
    store.append(Arc::new(vec![commit((1..=4).map(large))])).await.unwrap();
    assert_eq!(store.read_all(Position::START, usize::MAX).await.unwrap().len(), 2);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn nothing_overtakes_a_slow_commit() {
    let scratch = Scratch::create().await;
    let ((reader, slow), (_, quick)) = (start(&scratch).await, start(&scratch).await);
    let gate = scratch.session().await;
    on_commit(&gate, "SET LOCAL lock_timeout = 0; PERFORM pg_advisory_xact_lock(1)").await;
    gate.run("SELECT pg_advisory_lock(1)").await.unwrap();

    let slow = tokio::spawn(async move { slow.append(commit([event("s-odd", 1)])).await });
    until_waiting_for_locks(&gate, 1).await;
    // The wait for a turn is bounded, and says that nothing was written.
    let turned_away = quick.append(commit([event("s-1", 1)])).await;
    assert!(matches!(turned_away, Err(AppendError::Store(StoreError::Unavailable(_)))));
    let quick = tokio::spawn(async move { quick.append(commit([event("s-1", 1)])).await });
    until_waiting_for_locks(&gate, 2).await;
    assert_eq!(reader.head().await, Ok(Position::START));

    gate.run("SELECT pg_advisory_unlock(1)").await.unwrap();
    slow.await.unwrap().unwrap();
    quick.await.unwrap().unwrap();
    assert_eq!(streams_in_order(&reader).await, ["s-odd", "s-1"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_follower_keeps_up_through_rollbacks_idle_transactions_and_cut_connections() {
    let scratch = Scratch::create().await;
    let ((_, writer), (follower, _)) = (start(&scratch).await, start(&scratch).await);
    let (session, idler) = (scratch.session().await, scratch.session().await);
    on_commit(&session, "RAISE disk_full").await;
    let idle = "SET idle_in_transaction_session_timeout = 0;
                BEGIN; CREATE TABLE unfinished AS SELECT * FROM ciranda_log.events";
    idler.run(idle).await.unwrap();

    for version in 1..=3 {
        let rolled_back = writer.append(commit([event("s-odd", 1)])).await;
        assert!(matches!(rolled_back, Err(AppendError::Store(StoreError::Unavailable(_)))));
        cut_every_connection(&session).await;
        let sent = commit([event("s-1", version)]);
        until(async || writer.append(sent.clone()).await.is_ok()).await;
        until(async || follower.known_head() == Position(version)).await;
    }
    assert_eq!(streams_in_order(&follower).await, ["s-1"; 3]);
    idler.run("COMMIT").await.unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_commit_whose_answer_is_lost_is_acknowledged_and_stored_once() {
    let scratch = Scratch::create().await;
    let url = scratch.url();
    let server = url.split(['@', '/']).nth(3).unwrap().to_owned();
    let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = url.replace(&server, &proxy.local_addr().unwrap().to_string());
    // The proxy drops the first answer that holds this time, which the server counts from 2000.
    let marked =
        Commit { at: "2100-01-01T00:00:00Z".parse().unwrap(), ..commit([event("s-1", 1)]) };
    let mark = (TimeDelta::days(36_525).num_microseconds().unwrap()).to_be_bytes();
    let dropped = Arc::new(tokio::sync::OnceCell::new());
    let dropping = dropped.clone();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = proxy.accept().await {
            let (mut server, dropped) =
                (TcpStream::connect(&server).await.unwrap(), dropping.clone());
            tokio::spawn(async move {
                let ((mut asked, mut answer), (mut answered, mut ask)) =
                    (client.split(), server.split());
                let answers = async {
                    let mut bytes = [0; 8192];
                    while let Ok(n @ 1..) = answered.read(&mut bytes).await
                        && !(bytes[..n].windows(8).any(|at| at == mark) && dropped.set(()).is_ok())
                        && answer.write_all(&bytes[..n]).await.is_ok()
                    {}
                };
                tokio::select! { _ = tokio::io::copy(&mut asked, &mut ask) => {}, () = answers => {} }
            });
        }
    });
    let store = PostgresStore::open(&format!("{url}&sslmode=disable")).await.unwrap();
    let (reader, writer) = crate::open(Arc::new(store), Catalog::default()).await.unwrap();
    assert_eq!(writer.append(marked).await.unwrap()[0].position, Position(1));
    assert!(dropped.initialized());
    assert_eq!(streams_in_order(&reader).await, ["s-1"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn processes_hear_of_each_others_commits_and_ends_even_after_reconnecting() {
    let scratch = Scratch::create().await;
    let first = open(&scratch).await;
    until(async || first.presence.as_ref().unwrap().announcer().is_none()).await;
    let second = open(&scratch).await;
    let mut version = 0;
    for _ in 0..2 {
        until(async || !first.has_ended(second.instance()).await).await;
        until(async || !second.has_ended(first.instance()).await).await;
        // Consumes the notification sent on connecting, so only a commit gives the next hint.
        let _ = tokio::time::timeout(Duration::from_millis(200), second.hint()).await;
        until(async || {
            let sent = Arc::new(vec![commit([event("s-1", version + 1)])]);
            version += u64::from(first.append(sent).await.is_ok());
            second.hint().now_or_never().is_some()
        })
        .await;
        cut_every_connection(&scratch.session().await).await;
    }
    let ended = second.instance();
    drop(second);
    until(async || first.has_ended(ended).await).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn only_opening_to_write_creates_a_log() {
    let scratch = Scratch::create().await;
    let mistyped = PostgresStore::open_existing(&scratch.url()).await;
    assert!(matches!(mistyped, Err(StoreError::Unusable(_))));
    let id = open(&scratch).await.id();
    assert_eq!(PostgresStore::open_existing(&scratch.url()).await.unwrap().id(), id);
}
