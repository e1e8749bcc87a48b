//! The examples, as a user would run them. `cargo test` builds them; `--test product` alone does not.

// For the examples' own given/when/then tests.
#[expect(dead_code)]
#[path = "../../examples/loyalty.rs"]
mod loyalty;
#[expect(dead_code)]
#[path = "../../examples/reminders.rs"]
mod reminders;

use std::path::{Path, PathBuf};

use reqwest::Method;
use serde_json::{Value, json};

use crate::shop::*;

fn example(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_BIN_EXE_ciranda")).with_file_name("examples").join(name);
    assert!(path.exists(), "build it first: cargo build --example {name}");
    path
}

async fn start(name: &str, site: &Site, flags: &[&str]) -> Shop {
    let mut serve =
        program(&example(name), &["serve", "--listen=127.0.0.1:0", "--gateway=sandbox"]);
    serve.env("CIRANDA_DATA", site.data()).args(flags);
    site.launch(serve).await
}

async fn buy(shop: &Api, id: &str, quantity: i64) {
    shop.send("orders", with(order(id, "A", quantity), json!({"customer_id": "c"}))).await;
    shop.until(id, "paid").await;
}

async fn points(shop: &Api) -> Value {
    shop.idle().await;
    shop.read("points/c").await["points"].clone()
}

#[tokio::test]
async fn an_added_service_and_view_catch_up_with_history_and_are_replayed() {
    for name in ["loyalty", "loyalty-0-1-0", "loyalty-0-2-0"] {
        catches_up_and_is_replayed(name).await;
    }
}

async fn catches_up_and_is_replayed(name: &str) {
    let plain = Shop::start(&[]).await;
    plain.receive("A", 100).await;
    buy(&plain, "old", 4).await;
    let (site, before) = (plain.site.clone(), plain.idle().await["head"].clone());
    plain.stop().await;

    let shop = start(name, &site, &[]).await;
    assert_eq!(points(&shop).await, 10);
    buy(&shop, "new", 2).await;
    assert_eq!(points(&shop).await, 15);
    shop.send("orders/new/cancel", json!({})).await;
    assert_eq!(points(&shop).await, 10);
    assert!(shop.kinds("new").await.contains(&"PointsRevoked".into()));

    shop.cli(&["replay", "--verify"]).await.success();
    shop.rebuild(json!({"name": "before", "at": before})).await;
    shop.get("points/c?view=before").await.refused(404, "document_not_found");
    assert_eq!(
        shop.read("/openapi.json").await["paths"]["/v1/points/{id}"]["get"]["tags"][0],
        "points"
    );
    site.run(&["audit"]).await.success();

    shop.stop().await;
    run(&mut site.serve(&["--retire", "payment"])).await.failed_with("cannot be retired");
    let plain = site.start(&["--retire", "loyalty"]).await;
    buy(&plain, "later", 1).await;
    assert!(!plain.idle().await.to_string().contains("loyalty"));
}

#[tokio::test]
async fn an_added_service_is_a_role_with_dead_letters_of_its_own() {
    let site = Site::new();
    let roles = format!("command-api,query-api,projector,{}", saga_roles());
    let shop = start("loyalty-0-1-0", &site, &["--roles", &roles]).await;
    shop.receive("A", 100).await;
    buy(&shop, "1", 4).await;
    buy(&shop, "2", 2).await;
    eventually("only loyalty lags", async || {
        let status = shop.read("status").await;
        let all = status["subscribers"].as_array().unwrap();
        all.iter().all(|line| (line["lag"] == 0) != (line["name"] == "loyalty")).then_some(())
    })
    .await;

    let set_schema = |version| {
        site.tamper(move |event| {
            if event.kind == "PaymentSucceeded" && event.key() == "1" {
                event.schema_version = version;
            }
        })
    };
    set_schema(9).await;
    let _loyalty = start("loyalty-0-1-0", &site, &["--roles", "loyalty"]).await;
    assert_eq!(points(&shop).await, 5);
    let letters = shop.all("dead-letters").await;
    assert_eq!([&letters[0]["service"], &letters[0]["order_id"]], ["loyalty", "1"]);

    set_schema(1).await;
    shop.cli(&["dead-letters", "retry"]).await.success();
    assert_eq!(points(&shop).await, 15);
}

#[tokio::test]
async fn a_declared_route_is_like_any_of_the_shops_own() {
    for name in ["loyalty", "loyalty-0-2-0"] {
        spends_points(name).await;
    }
}

async fn spends_points(name: &str) {
    let shop = start(name, &Site::new(), &[]).await;
    shop.receive("A", 100).await;
    buy(&shop, "1", 4).await;
    assert_eq!(points(&shop).await, 10);

    for _ in 0..2 {
        let request = shop.request(Method::POST, "points/c/spend").header("idempotency-key", "k");
        Answer::to(request.json(&json!({"points": 6}))).await.unwrap().is(202);
    }
    assert_eq!(points(&shop).await, 4);
    shop.post("points/c/spend", json!({"points": 5})).await.refused(409, "too_few_points");
    shop.post("points/c/spend", json!({"points": -1})).await.refused(422, "invalid");

    let operation = &shop.read("/openapi.json").await["paths"]["/v1/points/{id}/spend"]["post"];
    assert_eq!(operation["operationId"], "spendPoints");
    assert_eq!(operation["description"], "Scopes: storefront, admin.");
    let messages = &shop.read("/asyncapi.json").await["channels"]["orders"]["messages"];
    assert_eq!(messages["PointsRevoked"]["payload"]["required"], json!(["points", "payout"]));
    let lanes = shop.read("/console/lanes.json").await;
    assert_eq!(lanes.as_array().unwrap().last(), Some(&json!(["loyalty", "loyalty"])));
}

#[tokio::test]
async fn an_added_service_has_several_deadlines_and_calls_the_outside() {
    for name in ["reminders", "reminders-0-2-0"] {
        sends_reminders(name).await;
    }
}

async fn sends_reminders(name: &str) {
    let shop = start(name, &Site::new(), &[]).await;
    shop.receive("A", 1).await;
    shop.send("orders", with(order("1", "A", 1), json!({"payment": {"method": "external"}}))).await;
    let sent = eventually("both reminders are sent", async || {
        let history = shop.all("orders/1/history").await.into_iter();
        let sent = history.filter(|event| event["type"] == "ReminderSent");
        Some(sent.map(|event| event["data"]["notice"].clone()).collect::<Vec<_>>())
            .filter(|sent| sent.len() == 2)
    })
    .await;
    assert!(sent.contains(&json!("first")) && sent.contains(&json!("last")), "{sent:?}");

    shop.post("reminders/2/stop", json!({})).await.refused(404, "order_not_found");
    let status = shop.idle().await;
    let names =
        status["subscribers"].as_array().unwrap().iter().map(|line| line["name"].as_str().unwrap());
    let own: Vec<_> = names.filter(|name| name.starts_with("reminders")).collect();
    assert_eq!(own, ["reminders-deadlines", "reminders-texts"]);
}

#[tokio::test]
async fn accepting_a_loss_does_not_send_an_added_effects_messages_again() {
    let site = Site::new();
    let shop = start("reminders", &site, &[]).await;
    shop.receive("A", 1).await;
    let head = shop.idle().await["head"].as_u64().unwrap();
    shop.stop().await;
    let past_the_head = "UPDATE records SET value = json_set(value, '$.position', 999)";
    site.sql("log.sqlite", &format!("{past_the_head} WHERE key LIKE 'progress/reminders-%'"));
    let mut accept = program(&example("reminders"), &["accept-loss"]);
    run(accept.env("CIRANDA_DATA", site.data())).await.success();

    let log = rusqlite::Connection::open(site.data().join("log.sqlite")).unwrap();
    let checkpoint = |name: &str| {
        let query = "SELECT value ->> 'position' FROM records WHERE key = 'progress/' || ?";
        log.query_row(query, [name], |row| row.get::<_, i64>(0)).unwrap() as u64
    };
    assert!(checkpoint("reminders-texts") >= head);
    assert_eq!(checkpoint("reminders-deadlines"), 0);
}

#[tokio::test]
async fn an_order_has_an_invoice_though_an_added_event_came_before_it() {
    let site = Site::new();
    let shop = start("reminders", &site, &[]).await;
    shop.receive("A", 9).await;
    buy(&shop, "early", 1).await;
    shop.send("reminders/early/stop", json!({})).await;
    buy(&shop, "1", 1).await;
    shop.idle().await;
    let invoice = shop.read("orders/1/invoice").await;
    shop.stop().await;
    site.tamper(|event| {
        if event.stream.is_in("reminder") {
            (event.stream, event.origin.order_id) = ("reminder-1".into(), Some("1".into()));
        }
    })
    .await;

    let shop = start("reminders", &site, &[]).await;
    assert_eq!(shop.kinds("1").await[0], "RemindersStopped");
    assert_eq!(shop.read("orders/1/invoice").await, invoice);
}

#[test]
#[should_panic(expected = "the answer of `count` must be a struct")]
fn a_route_whose_answer_could_not_be_sent_is_refused_at_the_start() {
    use ciranda::*;
    struct Count;
    impl Service for Count {
        const NAME: &str = "count";
        type Command = ();
        type Answer = i64;
        type Refusal = shop::Refusal;

        fn declare() -> Declaration<Self> {
            Declaration::default().routes([CommandRoute::post("/v1/count/{id}", |Empty {}| ())])
        }

        fn decide(&self, _: &str, (): &(), _: &mut Streams) -> Result<i64, Self::Refusal> {
            Ok(1)
        }
    }
    drop(Program::default().service(Count));
}

/// A released variant that nothing exported returns. This stops compiling if it is removed.
const _: fn(ciranda::shop::Refusal) -> bool =
    |refusal| matches!(refusal, ciranda::shop::Refusal::OrderLimitReached(_));

#[tokio::test]
async fn an_added_view_is_simulated_and_equals_its_replay() {
    let mut simulate = program(&example("loyalty"), &["simulate", "--seeds=30", "--json"]);
    let output = simulate.output().await.unwrap();
    assert!(output.status.success(), "{output:?}");
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(report["events"]["BalanceChanged"].as_u64() > Some(0), "{report}");
}

#[tokio::test]
async fn an_added_service_is_simulated_without_its_calls() {
    let mut simulate = program(&example("reminders"), &["simulate", "--seeds=60", "--json"]);
    let output = simulate.output().await.unwrap();
    assert_eq!(
        (output.status.code(), String::from_utf8_lossy(&output.stderr)),
        (Some(0), "".into())
    );
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    for kind in ["ReminderDue", "ReminderSent", "RemindersStopped"] {
        assert!(report["events"][kind].as_u64() > Some(0), "{kind}");
    }
}
