use std::process::Command;

use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::*;

const FIRST: Layout = Layout { schema: "shop", migrations: &["CREATE TABLE notes (n int)"] };
const SECOND: Layout = Layout {
    schema: "shop",
    migrations: &["CREATE TABLE notes (n int)", "INSERT INTO notes VALUES (1)"],
};

async fn open(url: &str) -> Result<Database, Error> {
    Database::open(url, &FIRST, IfAbsent::Create).await
}

#[track_caller]
fn assert_unusable<T>(outcome: Result<T, Error>, explanation: &str) {
    match outcome.map(drop) {
        Err(Error::Unusable(message)) if message.contains(explanation) => {}
        other => panic!("expected a refusal that mentions {explanation}, and got {other:?}"),
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_says_nothing_is_given_up_on() {
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("postgres://shop@{}/shop", silent.local_addr().unwrap());
    assert!(matches!(open(&url).await, Err(Error::Unavailable(_))));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn replicas_that_start_together_migrate_once_and_an_older_release_is_refused() {
    let scratch = Scratch::create().await;
    for layout in [&FIRST, &SECOND] {
        let start =
            |url: String| async move { Database::open(&url, layout, IfAbsent::Create).await };
        let replicas: JoinSet<_> = (0..6).map(|_| start(scratch.url())).collect();
        for database in replicas.join_all().await {
            let notes = database.unwrap().read("SELECT * FROM notes", &[]).await.unwrap();
            assert_eq!(notes.len(), layout.migrations.len() - 1);
        }
    }
    assert_unusable(open(&scratch.url()).await, "newer release");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_database_that_is_not_ours_is_left_alone() {
    let scratch = Scratch::create().await;
    let (url, session) = (scratch.url(), scratch.session().await);
    assert_unusable(Database::open(&url, &FIRST, IfAbsent::Refuse).await, "has no schema shop");
    session.run("CREATE SCHEMA shop; CREATE TABLE shop.theirs ()").await.unwrap();
    assert_unusable(open(&url).await, "not Ciranda's");
    session.run("DROP TABLE shop.theirs").await.unwrap();
    open(&url).await.unwrap();
    Database::open(&url, &FIRST, IfAbsent::Refuse).await.unwrap();

    let latin = Scratch::create_with("ENCODING 'LATIN1' LOCALE 'C'").await;
    assert_unusable(open(&latin.url()).await, "UTF8");
    assert_unusable(open(&format!("{url}&dbname=mistyped")).await, "mistyped");
    let refused = open(&format!("{url}&password=hunter2")).await;
    assert!(!refused.as_ref().err().unwrap().to_string().contains("hunter2"));
    assert_unusable(refused, "password");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn sslmode_means_what_it_does_to_libpq() {
    let scratch = Scratch::create().await;
    let certificate = std::env::var("CIRANDA_TEST_POSTGRES_CERTIFICATE").unwrap();
    let is_encrypted = async |host: &str, mode: &str, roots: &str| {
        let url = scratch.url().replace("@127.0.0.1", &format!("@{host}"));
        let database = open(&format!("{url}&hostaddr=127.0.0.1&sslmode={mode}{roots}")).await?;
        let sql = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
        Ok::<bool, Error>(database.read(sql, &[]).await?[0].get(0))
    };
    let (named, unnamed) = ("127.0.0.1", "localhost");
    let folder = tempfile::tempdir().unwrap();
    let make = "req -x509 -newkey rsa:2048 -nodes -subj /CN=stranger -keyout key -out stranger";
    let made = Command::new("openssl").args(make.split(' ')).current_dir(&folder).output().unwrap();
    assert!(made.status.success());
    let ours = &format!("&sslrootcert={certificate}");
    let untrusted = &format!("&sslrootcert={}", folder.path().join("stranger").display());
    assert_eq!(is_encrypted(named, "disable", "").await, Ok(false));
    assert_eq!(is_encrypted(unnamed, "prefer", "").await, Ok(true));
    assert_eq!(is_encrypted(unnamed, "require", "").await, Ok(true));
    assert_eq!(is_encrypted(unnamed, "verify-ca", ours).await, Ok(true));
    assert_eq!(is_encrypted(named, "verify-full", ours).await, Ok(true));
    assert_unusable(is_encrypted(named, "require", untrusted).await, "certificate");
    assert_unusable(is_encrypted(named, "verify-ca", untrusted).await, "certificate");
    assert_unusable(is_encrypted(unnamed, "verify-full", ours).await, "mismatch");
    assert_unusable(is_encrypted(named, "verify-full", "&sslrootcert=system").await, "certificate");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn failures_are_sorted_by_whether_anything_may_have_been_written() {
    let scratch = Scratch::create().await;
    let database = open(&scratch.url()).await.unwrap();
    let cancel = "SELECT pg_cancel_backend(pg_backend_pid()), pg_sleep(9)";
    let cut_off = "SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(9)";
    assert!(matches!(database.write(cancel, &[]).await, Err(Error::Unavailable(_))));
    assert!(matches!(database.write(cut_off, &[]).await, Err(Error::Unanswered(_))));
    assert!(matches!(database.read(cut_off, &[]).await, Err(Error::Unavailable(_))));
    assert!(matches!(database.write("DELETE FROM missing", &[]).await, Err(Error::NoSuchTable(_))));
    assert_unusable(database.write("UPDATE notes SET missing = 1", &[]).await, "missing");
    database.write("INSERT INTO notes VALUES (1)", &[]).await.unwrap();
    assert_eq!(database.read("SELECT * FROM notes", &[]).await.unwrap().len(), 1);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_servers_defaults_cannot_weaken_a_commit() {
    let scratch = Scratch::create().await;
    let lax = "-c%20synchronous_commit=off%20-c%20default_transaction_isolation=serializable";
    let database = open(&format!("{}&options={lax}", scratch.url())).await.unwrap();
    let sql =
        "SELECT current_setting('synchronous_commit'), current_setting('transaction_isolation')";
    let row = &database.write(sql, &[]).await.unwrap()[0];
    assert_eq!((row.get(0), row.get(1)), ("on", "read committed"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_connection_outlives_the_runtime_that_first_needed_it() {
    async fn backend(database: &Database) -> i32 {
        database.read("SELECT pg_backend_pid()", &[]).await.unwrap()[0].get(0)
    }
    let (scratch, layout) =
        (Scratch::create().await, Layout { schema: "test", migrations: &["SELECT"] });
    let database = Database::open(&scratch.url(), &layout, IfAbsent::Create).await.unwrap();
    let shared = database.clone();
    let elsewhere = move || tokio::runtime::Runtime::new().unwrap().block_on(backend(&shared));
    assert_eq!(tokio::task::spawn_blocking(elsewhere).await.unwrap(), backend(&database).await);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn looking_takes_an_older_schema_as_it_is_and_cannot_write() {
    let scratch = Scratch::create().await;
    let url = scratch.url();
    assert!(Database::open_existing(&url, &FIRST).await.unwrap().is_none());
    assert_eq!(open(&url).await.unwrap().version(), Version { found: 0, newest: 1 });
    // Opening read-only does not wait for a migration that is under way.
    let migrating = scratch.session().await;
    migrating.run("BEGIN; SELECT pg_advisory_xact_lock(hashtext('shop'))").await.unwrap();
    let looking = Database::open(&url, &SECOND, IfAbsent::Refuse).await.unwrap();
    migrating.run("COMMIT").await.unwrap();

    assert_eq!(looking.version(), Version { found: 1, newest: 2 });
    let refused = looking.write("INSERT INTO notes VALUES (1)", &[]).await.unwrap_err();
    assert!(refused.to_string().contains("read-only"), "{refused}");
    assert!(looking.read("TABLE notes", &[]).await.unwrap().is_empty());
    Database::open(&url, &SECOND, IfAbsent::Create).await.unwrap();
    assert_unusable(Database::open_existing(&url, &FIRST).await, "newer release");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_host_that_says_nothing_is_passed_over() {
    let scratch = Scratch::create().await;
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = scratch.url().replace('@', &format!("@{},", silent.local_addr().unwrap()));
    let database = open(&format!("{url}&connect_timeout=2")).await.unwrap();
    database.write("INSERT INTO notes VALUES (1)", &[]).await.unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_prepared_statement_that_vanishes_is_put_down_to_pooling() {
    let scratch = Scratch::create().await;
    let database = open(&scratch.url()).await.unwrap();
    database.read("SELECT", &[]).await.unwrap();
    database.read("DEALLOCATE ALL", &[]).await.unwrap();
    assert_unusable(database.read("SELECT", &[]).await, "transaction pooling");
}
