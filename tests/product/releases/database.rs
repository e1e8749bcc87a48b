//! What each release left in PostgreSQL, log and views, while it still had work to do.

use ciranda_postgres::Scratch;
use serde_json::json;

use super::*;

/// A new database that holds what a release's did.
pub async fn load(release: &Path) -> Scratch {
    let database = Scratch::create().await;
    let dump = fs::read_to_string(release.join("postgres/dump.sql")).unwrap();
    database.session().await.run(&dump).await.unwrap();
    database
}

pub fn site_on(database: &Scratch, release: &Path) -> Site {
    Site::new().with(&["--log", &database.url(), "--views", &database.url()]).with(&rules(release))
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn each_postgres_database_opens_whole_and_its_orders_finish() {
    for release in releases() {
        let database = load(&release).await;
        let (site, folder) = (site_on(&database, &release), release.join("postgres"));
        site.run(&["audit"]).await.success();

        // No service runs yet, so the orders are as they were left.
        let shop = site.start(&["--roles", "query-api,projector"]).await;
        for query in recorded(&folder, "queries.jsonl") {
            replay(&shop, query, &[]).await;
        }
        shop.stop().await;

        let live = Live::open(site.clone(), 1).await;
        live.until("lapsing", "cancelled").await;
        assert!(live.kinds("lapsing").await.contains(&"PaymentFailed".into()));
        let head = live.idle().await["head"].clone();
        for command in recorded(&folder, "commands.jsonl").into_iter().filter(|c| c.status == 202) {
            replay(&live, command, &[]).await;
        }
        assert_eq!(live.idle().await["head"], head, "an idempotency key was forgotten");

        live.send("payments/unpaid/confirm", json!({"amount": 250, "reference": "r"})).await;
        live.send("screenings/held/review", json!({"decision": "approve"})).await;
        for id in ["unheard", "unpaid", "held", "owed"] {
            live.until(id, "paid").await;
            live.send(&format!("shipments/{id}/dispatch"), json!({})).await;
            live.send(&format!("shipments/{id}/deliver"), json!({"parcel": 1})).await;
            assert!(live.until(id, "delivered").await["invoice"].is_object());
        }

        let parked = || {
            let hooks = live.outside.receiver.hooks().into_iter().map(|hook| hook.event);
            hooks.filter(|event| event["order_id"] == "short").collect::<Vec<_>>()
        };
        assert_eq!((live.all("dead-letters").await.len(), parked().len()), (1, 0));
        live.send("dead-letters/retry", json!({"service": "webhooks"})).await;
        let mut events = live.all("events").await;
        events.retain(|event| event["order_id"] == "short");
        eventually("the dead letter and the events behind it are delivered", async || {
            (parked() == events && live.all("dead-letters").await.is_empty()).then_some(())
        })
        .await;

        live.idle().await;
        run(ciranda(&["replay", "--verify"]).env("CIRANDA_SERVER", &live.url)).await.success();
        site.run(&["audit"]).await.success();
    }
}
