//! A log on PostgreSQL that loses events, and the witnesses on other servers.

use super::standby::Pair;
use super::standby::Server::{Primary, Standby};
use super::*;
use crate::loss::{is_noticed_while_running_and_accepted, sell};

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_failover_to_a_standby_that_is_behind_is_noticed() {
    // With the views beside the log they go back too, and only the process has seen more.
    for views_go_back in [true, false] {
        let pair = Pair::new().await;
        let site =
            if views_go_back { pair.site() } else { Site::new().with(&["--log", &pair.url()]) };
        let shop = site.start(&[]).await;
        sell(&shop, "kept").await;
        pair.catch_up().await;
        pair.stop(Standby).await;
        sell(&shop, "lost").await;
        pair.stop(Primary).await;
        pair.start(Standby).await;
        pair.promote().await;
        is_noticed_while_running_and_accepted(shop).await;
        assert_eq!(site.lost_orders().len(), usize::from(!views_go_back));
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_second_shop_is_refused_the_views_of_the_first() {
    let views = Scratch::create().await;
    let site = || Site::new().with(&["--views", &views.url()]);
    let first = site().start(&[]).await;
    first.idle().await;
    site().refuses_to_start(&[], "its own --views").await;
    sell(&first, "mug").await;
    site().refuses_to_start(&[], "its own --views").await;
    assert_eq!(first.read("orders/mug").await["status"], "paid");
}

#[tokio::test]
#[ignore = "needs PostgreSQL and Kafka"]
async fn kafka_shows_a_loss_that_nothing_else_remembers() {
    let cluster = Cluster::on_postgres().await;
    let site = cluster.through_kafka(&Site::new());
    let shop = site.start(&[]).await;
    sell(&shop, "kept").await;
    shop.stop().await;
    let (log, copy) = (site.data().join("log.sqlite"), site.scratch().join("copy"));
    std::fs::copy(&log, &copy).unwrap();
    let shop = site.start(&[]).await;
    sell(&shop, "lost").await;
    let report = site.with_settings(&["doctor"]).await.success();
    assert!(report.contains("on one broker alone"), "{report}");
    shop.stop().await;

    std::fs::copy(&copy, &log).unwrap();
    site.delete_views();
    site.with_settings(&["doctor"]).await.failed_with("Kafka's topics");
    let shop = site.start(&[]).await;
    assert!(shop.not_ready("log_lost").await.contains("Kafka's topics"));
    shop.stop().await;
    crate::loss::is_refused_until_accepted(&site).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL and Kafka"]
async fn a_shop_on_anothers_topics_publishes_nothing_until_it_has_its_own() {
    let (theirs, ours) = tokio::join!(Cluster::on_kafka(), Cluster::on_postgres());
    let other = theirs.site.start(&[]).await;
    sell(&other, "theirs").await;
    other.stop().await;
    let shop = theirs.through_kafka(&ours.site).start(&["--roles", "query-api,relay"]).await;
    eventually("the relay names the prefix", async || {
        subscriber(&shop, "relay").await?["trouble"].as_str()?.find("--kafka-prefix")
    })
    .await;
    shop.stop().await;
    let shop = ours.through_kafka(&ours.site).start(&[]).await;
    sell(&shop, "ours").await;
}
