//! The whole product with its log in KurrentDB. `scripts/test-kurrentdb` runs these.

#[path = "../../infra/log/src/kurrent/tests/double.rs"]
mod double;

use std::sync::Arc;

use ciranda_kernel::{Data, Event};
use ciranda_log::{Commit, KurrentStore, Store, StreamRead};
use reqwest::Method;
use serde_json::{Value, json};

use self::double::{Double, python};
use crate::shop::*;
use crate::{loss, saga};

/// A log of its own on the server under test.
struct Log {
    server: String,
    prefix: String,
}

impl Log {
    fn new() -> Self {
        let server = std::env::var("CIRANDA_TEST_KURRENTDB");
        let prefix = format!("test{}.", uuid::Uuid::new_v4().simple());
        Self { server: server.expect("CIRANDA_TEST_KURRENTDB is not set"), prefix }
    }

    fn url(&self) -> String {
        let separator = if self.server.contains('?') { '&' } else { '?' };
        format!("{}{separator}streamPrefix={}", self.server, self.prefix)
    }

    fn site(&self) -> Site {
        Site::new().with(&["--log", &self.url()])
    }

    /// A stream as the official Python client reads it.
    async fn read_officially(&self, stream: &str) -> Vec<Value> {
        let mut command = tokio::process::Command::from(python("read_stream"));
        let lines = run(command.arg(&self.server).arg(format!("{}{stream}", self.prefix))).await;
        lines.success().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

async fn receive_once(shop: &Api, key: &str, sku: &str, quantity: i64) -> Answer {
    let request = shop.request(Method::POST, &format!("stock/{sku}/receive"));
    let request = request.header("Idempotency-Key", key).json(&json!({"quantity": quantity}));
    Answer::to(request).await.unwrap()
}

#[tokio::test]
#[ignore = "needs KurrentDB"]
async fn the_saga_runs_and_the_official_client_reads_an_order() {
    let log = Log::new();
    let site = log.site();
    let saga_flags = ["--roles", &saga_roles()];
    let (front, back) = tokio::join!(
        site.start(&["--roles", "command-api,projector,query-api"]),
        site.start(&saga_flags)
    );
    saga::every_path(&front).await;

    let (ours, theirs) =
        (front.all("streams/order-happy").await, log.read_officially("order-happy").await);
    let types: Vec<_> = theirs.iter().map(|event| event["type"].as_str().unwrap()).collect();
    assert_eq!(types, ["OrderCreated", "OrderPaid", "OrderShipped", "OrderDelivered"]);
    assert_eq!(ours.len(), theirs.len());
    for (revision, (ours, theirs)) in ours.iter().zip(&theirs).enumerate() {
        assert_eq!([&theirs["id"], &theirs["data"]], [&ours["id"], &ours["data"]]);
        assert_eq!(theirs["revision"], revision);
        assert_eq!(theirs["content_type"], "application/json");
        assert_eq!(theirs["metadata"]["order_id"], "happy");
    }
    back.stop().await;
    front.stop().await;
}

#[tokio::test]
#[ignore = "needs KurrentDB"]
async fn orders_and_idempotency_keys_outlive_a_crash_on_another_machine() {
    let log = Log::new();
    let shop = log.site().start(&[]).await;
    let first = receive_once(&shop, "delivery-1", "85123A", 5).await.is(202);
    shop.receive("85123a", 5).await;
    let lines =
        ["85123A", "85123a"].map(|sku| json!({"sku": sku, "quantity": 2, "unit_price": 100}));
    shop.send("orders", with(order("twins", "", 0), json!({"lines": lines}))).await;
    shop.kill().await;

    let shop = log.site().start(&[]).await;
    assert_eq!(receive_once(&shop, "delivery-1", "85123A", 5).await.is(202), first);
    receive_once(&shop, "delivery-1", "85123A", 6).await.is(422);
    assert_eq!(shop.settled("twins").await["payment"]["paid"], 400);
    assert_eq!([shop.stock("85123A").await, shop.stock("85123a").await], [(5, 2); 2]);
    shop.stop().await;
}

#[tokio::test]
#[ignore = "needs KurrentDB"]
async fn a_digest_is_the_same_on_kurrentdb() {
    crate::books::a_digest_outlives_an_erasure_and_a_restore_onto(&Log::new().site()).await;
}

#[tokio::test]
#[ignore = "needs KurrentDB"]
async fn an_address_finds_its_orders_on_kurrentdb() {
    let log = Log::new();
    let shop = log.site().start(&[]).await;
    crate::personal::an_address_finds_its_orders_until_they_are_changed_or_erased(&shop).await;
}

#[tokio::test]
#[ignore = "needs KurrentDB"]
async fn an_erased_contact_is_gone_from_every_stream_that_held_its_event() {
    let log = Log::new();
    let shop = log.site().start(&[]).await;
    let contact = json!({"contact": {"email": "buyer@example.com"}});
    shop.send("orders", with(order("gone", "never-stocked", 1), contact)).await;
    shop.until("gone", "cancelled").await;
    let holders = async || {
        let mut holders = Vec::new();
        for stream in ["private-gone", "_ciranda.private-gone", "_ciranda.log", "_ciranda.ledger"] {
            if json!(log.read_officially(stream).await).to_string().contains("buyer@") {
                holders.push(stream);
            }
        }
        holders
    };
    assert_eq!(holders().await, ["private-gone"]);

    shop.send("orders/gone/contact/erase", json!({})).await;
    shop.get("orders/gone/contact").await.is(410);
    assert_eq!(holders().await, [""; 0]);
    shop.stop().await;
}

#[tokio::test]
#[ignore = "needs KurrentDB"]
async fn a_dead_letter_outlives_a_restart_and_holds_up_only_its_order() {
    let log = Log::new();
    let command_api = log.site().start(&["--roles", "command-api"]).await;
    command_api.receive("mug", 5).await;
    for id in ["damaged", "sound"] {
        command_api.send("orders", order(id, "mug", 1)).await;
    }
    command_api.stop().await;
    damage(&KurrentStore::open(&log.url()).await.unwrap(), "private-damaged").await;

    let shop = log.site().start(&[]).await;
    assert_eq!(shop.settled("sound").await["status"], "paid");
    let letters = shop.all("dead-letters").await;
    assert_eq!(letters.len(), 1);
    assert_eq!([&letters[0]["service"], &letters[0]["order_id"]], ["payment-gateway", "damaged"]);
    shop.stop().await;

    let shop = log.site().start(&[]).await;
    assert_eq!(shop.all("dead-letters").await, letters);
    shop.send("dead-letters/retry", json!({})).await;
    eventually("the letter has been tried again", async || {
        let again = shop.all("dead-letters").await;
        (again.len() == 1 && again != letters).then_some(())
    })
    .await;
    shop.stop().await;
}

/// Follows a stream's first event with one that cannot be read.
async fn damage(store: &KurrentStore, stream: &str) {
    let read = StreamRead { stream: stream.into(), after: 0, limit: 1 };
    let first = store.read_streams(&[read]).await.unwrap().remove(0).remove(0).event;
    let id = uuid::Uuid::new_v4();
    let events = vec![Event { id, version: 2, data: Data::new("7".into()), ..first }];
    let commit = Commit { events, ..Commit::new(id, chrono::Utc::now()) };
    store.append(Arc::new(vec![commit])).await.unwrap().outcomes.remove(0).unwrap();
}

#[tokio::test]
#[ignore = "needs the KurrentDB double"]
async fn dropped_connections_and_lost_replies_neither_oversell_nor_charge_twice() {
    let mut double = Double::start(&[]);
    let shop = Shop::start(&["--log", &double.url()]).await;
    shop.receive("scarce", 8).await;
    double.tell("every 5");
    for n in 0..12 {
        let order = order(&format!("o{n}"), "scarce", 1);
        eventually("the order is accepted", async || {
            let answer = shop.post("orders", order.clone()).await;
            (answer.status != 503).then(|| answer.is(202))
        })
        .await;
    }
    shop.idle().await;
    double.tell("every 0");
    // A last fault may have come just before they were switched off.
    shop.idle().await;

    assert!(double.tell("injected").parse::<u32>().unwrap() >= 3);
    for (kind, count) in [("OrderCreated", 12), ("PaymentReceived", 8), ("OrderCancelled", 4)] {
        assert_eq!(shop.all(&format!("events?type={kind}")).await.len(), count, "{kind}");
    }
    assert_eq!(shop.stock("scarce").await, (8, 8));
    shop.stop().await;
}

#[tokio::test]
#[ignore = "needs the KurrentDB double"]
async fn a_server_that_goes_back_under_a_running_shop_is_noticed() {
    let mut double = Double::start(&[]);
    let shop = Shop::start(&["--log", &double.url()]).await;
    loss::sell(&shop, "kept").await;
    double.tell("copy");
    loss::sell(&shop, "lost").await;
    double.tell("go-back");
    loss::is_noticed_while_running_and_accepted(shop).await;
}
