//! `ciranda audit` and `ciranda simulate`, as an operator runs them.

use serde_json::Value;

use crate::shop::*;

#[tokio::test]
async fn a_live_shop_is_clean_and_a_doctored_log_is_not() {
    let site = Site::new();
    site.run(&["audit"]).await.failed_with("data");
    assert!(!site.data().exists());

    let shop = site.start(&[]).await;
    crate::saga::every_path(&shop).await;
    shop.receive("LAMP", 5).await;
    shop.send("orders", order("doctored", "LAMP", 2)).await;
    shop.until("doctored", "paid").await;
    site.run(&["audit"]).await.success();
    shop.idle().await;
    let report: Value =
        serde_json::from_str(&site.run(&["audit", "--json"]).await.success()).unwrap();
    assert_eq!(report["orders"], shop.all("orders").await.len());
    assert_eq!((&report["fault_count"], &report["in_flight"]), (&0.into(), &0.into()));
    shop.stop().await;

    site.tamper_with(("payment-doctored", 1), [r#""amount":500"#, r#""amount":900"#]).await;
    site.run(&["audit"]).await.failed_with("order doctored: it was charged 900, and costs 500");
}

#[tokio::test]
async fn a_seed_gives_the_same_events_in_every_process() {
    let simulate = async |args: &[&str]| run(ciranda(&["simulate"]).args(args)).await.success();
    let events = simulate(&["--seed", "7", "--events"]).await;
    assert!(events.contains("OrderCreated"));
    assert!(events == simulate(&["--seed", "7", "--events"]).await);
    assert!(simulate(&["--seeds", "3"]).await.ends_with("Seeds passed: 3.\n"));
}
