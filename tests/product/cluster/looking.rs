//! Commands that only look need no right to write.

use ciranda_postgres::{Database, IfAbsent, Layout};

use super::standby::Pair;
use super::standby::Server::{Primary, Standby};
use super::*;
use crate::releases::{database, oldest};

/// Checks that the audit is clean, and returns an export without its first line, which is dated.
async fn look(url: &str) -> Vec<String> {
    let site = Site::new().with(&["--log", url]);
    site.run(&["audit"]).await.success();
    let file = site.scratch().join("backup.jsonl");
    site.run(&["export", file.to_str().unwrap()]).await.success();
    std::fs::read_to_string(file).unwrap().lines().skip(1).map(String::from).collect()
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_user_who_may_only_read_exports_and_audits_an_older_schema() {
    let old = database::load(&oldest()).await;
    let (session, reader) = (old.session().await, old.name());
    let create = format!("CREATE ROLE {reader} LOGIN PASSWORD 'reads' IN ROLE pg_read_all_data");
    session.run(&create).await.unwrap();
    let by_reader = look(&format!("{}&user={reader}&password=reads", old.url())).await;
    session.run(&format!("DROP ROLE {reader}")).await.unwrap();
    assert_eq!(by_reader, look(&old.url()).await);

    let versions =
        "SELECT (TABLE ciranda_log.ciranda_layout), (TABLE ciranda_views.ciranda_layout)";
    let versions = session.query_one(versions, &[]).await.unwrap();
    assert_eq!((versions.get(0), versions.get(1)), (1, 1), "looking migrated a schema");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn looking_prefers_the_primary_and_keeps_to_the_server_that_it_began_on() {
    const NOTES: Layout = Layout { schema: "notes", migrations: &["SELECT"] };
    let is_on_standby = async |database: &Database| {
        let rows = database.read("SELECT pg_is_in_recovery()", &[]).await;
        rows.ok().map(|rows| rows[0].get::<_, bool>(0))
    };
    let pair = Pair::new().await;
    let url = pair.url_of(&[Standby, Primary]);
    Database::open(&url, &NOTES, IfAbsent::Create).await.unwrap();
    pair.catch_up().await;

    let early = Database::open(&url, &NOTES, IfAbsent::Refuse).await.unwrap();
    assert_eq!(is_on_standby(&early).await, Some(false));
    pair.stop(Primary).await;
    let late = Database::open(&url, &NOTES, IfAbsent::Refuse).await.unwrap();
    assert_eq!(is_on_standby(&late).await, Some(true));
    assert_eq!(is_on_standby(&early).await, None);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_standby_is_exported_and_audited() {
    let pair = Pair::new().await;
    let shop = pair.site().start(&[]).await;
    place(&shop, "mug", 3).await;
    expect_paid(&shop, "mug", 3).await;
    shop.stop().await;
    pair.catch_up().await;
    assert_eq!(look(&pair.url_of(&[Standby])).await, look(&pair.url()).await);
}
