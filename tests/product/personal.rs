//! Finding a buyer by their address, notes, and a customer's export and erasure.

use futures_util::{StreamExt, stream};
use reqwest::Method;
use serde_json::{Value, json};

use crate::shop::*;

fn bought_by(id: &str, customer: &str, email: &str) -> Value {
    with(
        order(id, "A", 1),
        json!({"customer_id": customer, "contact": {"name": "Buyer", "email": email}}),
    )
}

async fn ship(shop: &Api, id: &str) {
    shop.until(id, "paid").await;
    shop.send(&format!("shipments/{id}/dispatch"), json!({})).await;
    shop.until(id, "shipped").await;
}

pub async fn an_address_finds_its_orders_until_they_are_changed_or_erased(shop: &Api) {
    shop.receive("A", 9).await;
    for (id, email) in
        [("1", "Änne+Shop@Example.com"), ("2", "other@example.com"), ("3", "änne+shop@example.com")]
    {
        shop.send("orders", bought_by(id, "c", email)).await;
    }
    ship(shop, "1").await;
    let head = shop.idle().await["head"].to_string();
    shop.cli(&["replay", "--name=then", "--at", &head]).await.success();
    let query = "email=%C3%84NNE%2BSHOP@example.COM";
    assert_eq!(ids(shop, query).await, json!(["3", "1"]));
    assert_eq!(ids(shop, &format!("{query}&status=shipped")).await, json!(["1"]));

    shop.send("orders/2/contact", json!({"email": "änne+shop@example.com"})).await;
    shop.send("orders", with(order("4", "A", 1), json!({"replaces": "3"}))).await;
    shop.idle().await;
    assert_eq!(ids(shop, query).await, json!(["4", "3", "2", "1"]));
    assert_eq!(ids(shop, "email=other@example.com").await, json!([]));
    assert_eq!(ids(shop, &format!("{query}&view=then&sort=oldest")).await, json!(["1", "2", "3"]));

    shop.send("orders/1/contact/erase", json!({"keep_billing": true})).await;
    for _ in 0..2 {
        assert_eq!(ids(shop, query).await, json!(["4", "3", "2"]));
        assert_eq!(ids(shop, &format!("{query}&view=then")).await, json!(["3", "2"]));
        shop.cli(&["replay", "--verify"]).await.success();
    }
}

#[tokio::test]
async fn the_views_hold_no_address_and_no_digest_of_one_that_is_erased() {
    let shop = Shop::start(&[]).await;
    an_address_finds_its_orders_until_they_are_changed_or_erased(&shop).await;
    let entries = async || {
        shop.site
            .views_text()
            .await
            .lines()
            .filter(|line| line.starts_with("order-email\t0\t"))
            .count()
    };
    assert!(!shop.site.views_text().await.to_lowercase().contains("example.com"));
    // The files also hold the manifest, and tables that wait to be dropped.
    shop.site.views_are_merged().await;
    for file in ["views.sqlite", "views.sqlite-wal"] {
        let bytes = std::fs::read(shop.site.data().join(file)).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).to_lowercase().contains("example.com"), "{file}");
    }
    assert_eq!(entries().await, 3);
    ship(&shop, "2").await;
    shop.send("orders/2/contact/erase", json!({})).await;
    shop.idle().await;
    assert_eq!(entries().await, 2);
    ends_well(shop).await;
}

#[tokio::test]
async fn an_erased_order_is_not_found_even_while_no_projector_runs() {
    let site = Site::new();
    let shop = site.start(&["--roles", &format!("command-api,query-api,{}", saga_roles())]).await;
    let projector = site.start(&["--roles=projector"]).await;
    shop.receive("A", 1).await;
    shop.send("orders", bought_by("1", "c", "a@example.com")).await;
    ship(&shop, "1").await;
    assert_eq!(ids(&shop, "email=a@example.com").await, json!(["1"]));
    projector.stop().await;
    shop.send("orders/1/contact/erase", json!({})).await;
    assert_eq!(ids(&shop, "email=a@example.com").await, json!([]));
}

#[tokio::test]
async fn notes_are_private_and_are_erased_with_the_contact() {
    let shop = Shop::start(&[]).await;
    shop.receive("A", 1).await;
    shop.send("orders", order("1", "A", 1)).await;
    for (number, text) in [(1, "Rang: hush-hush"), (2, "<b>two</b>\nlines")] {
        assert_eq!(shop.send("orders/1/notes", json!({"text": text})).await["note"], number);
    }
    shop.post("orders/1/notes", json!({"text": " "})).await.refused(422, "invalid");
    shop.post("orders/2/notes", json!({"text": "x"})).await.refused(404, "order_not_found");
    let page = shop.read("orders/1/notes?limit=1&after=1").await;
    assert_eq!(
        pick(&page["items"][0], ["note", "text", "actor"]),
        json!([2, "<b>two</b>\nlines", "api"])
    );
    shop.send("orders/1/contact", json!({"name": "hush-hush"})).await;
    ship(&shop, "1").await;
    shop.send("orders/1/contact/erase", json!({})).await;
    assert!(shop.all("orders/1/notes").await.is_empty());
    shop.post("orders/1/notes", json!({"text": "x"})).await.refused(409, "contact_erased");

    let events = shop.all("events").await;
    let told = events.iter().filter(|event| event["type"].as_str().unwrap().contains("Contact"));
    assert_eq!(
        json!(Vec::from_iter(told.map(|event| pick(event, ["stream", "type", "data"])))),
        json!([["order-1", "OrderContactChanged", {}], ["order-1", "OrderContactErased", {"billing_kept": false}]])
    );
    let site = shop.site.clone();
    shop.stop().await;
    site.run(&["audit"]).await.success();
    assert!(!site.views_text().await.contains("hush-hush"));
    for file in std::fs::read_dir(site.data())
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file())
    {
        assert!(
            !String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains("hush-hush"),
            "{file:?}"
        );
    }
}

#[tokio::test]
async fn a_customer_is_exported_whole_and_erased_as_far_as_can_be() {
    let site = Site::new();
    let rest = site.start(&["--roles", &format!("query-api,projector,{}", saga_roles())]).await;
    let commands = site.start(&["--roles=command-api"]).await;
    let shop = commands.querying(&rest);
    shop.receive("A", 9).await;
    for (id, customer) in [("1", "c/1"), ("2", "c/1"), ("3", "c/2")] {
        shop.send("orders", bought_by(id, customer, "old@example.com")).await;
    }
    shop.send("orders/1/contact", json!({"email": "new@example.com"})).await;
    shop.send("orders/1/notes", json!({"text": "Rang"})).await;
    ship(&shop, "1").await;
    shop.send("orders", with(order("copy", "A", 1), json!({"replaces": "1"}))).await;
    let elsewhere = json!({"replaces": "copy", "contact": {"email": "office@example.com"}});
    shop.send("orders", with(order("own", "A", 1), elsewhere)).await;
    ship(&shop, "own").await;
    shop.idle().await;

    let export = shop.read("customers/c%2F1/export").await;
    let [first, copy, own, second] = &export["orders"].as_array().unwrap()[..] else {
        panic!("{export}")
    };
    assert_eq!([&copy["order"]["id"], &own["contact"]["email"]], ["copy", "office@example.com"]);
    assert_eq!(
        (&first["order"], &first["invoice"]),
        (&shop.read("orders/1").await, &shop.read("orders/1/invoice").await)
    );
    assert_eq!(first["history"], json!(shop.all("orders/1/history").await));
    assert_eq!(
        [
            &first["contact"]["email"],
            &first["earlier_contacts"][0]["email"],
            &first["notes"][0]["text"],
            &second["order"]["id"]
        ],
        ["new@example.com", "old@example.com", "Rang", "2"]
    );
    assert!(!export.to_string().contains(APPROVED) && export["next"].is_null());

    let erase = async |key: &str| {
        let request =
            shop.request(Method::POST, "customers/c%2F1/erase").header("idempotency-key", key);
        pick(&Answer::to(request).await.unwrap().is(202), ["erased", "still_open"])
    };
    assert_eq!(erase("first").await, json!([["1", "own"], ["2", "copy"]]));
    ship(&shop, "2").await;
    ship(&shop, "copy").await;
    assert_eq!(erase("first").await, json!([["1", "own"], ["2", "copy"]]));
    shop.get("orders/2/contact").await.is(200);
    assert_eq!(erase("second").await, json!([["1", "copy", "own", "2"], []]));
    assert!(!shop.read("customers/c%2F1/export").await.to_string().contains("example.com"));
    assert_eq!(ids(&shop, "email=old@example.com").await, json!(["3"]));
    shop.get("orders/copy/contact").await.is(410);
}

#[tokio::test]
async fn a_customer_with_more_orders_than_a_page_is_reached_whole() {
    let shop = Shop::start(&[]).await;
    let place = async |n: u32| {
        let order = bought_by(&n.to_string(), "c", "a@example.com");
        eventually("it is taken", async || {
            (shop.post("orders", order.clone()).await.status == 202).then_some(())
        })
        .await;
    };
    // With no stock, each is cancelled at once.
    stream::iter(0..1_005).for_each_concurrent(32, place).await;
    shop.idle().await;
    let first = shop.read("customers/c/export").await;
    let rest = shop.read(&format!("customers/c/export?after={}", first["next"])).await;
    assert_eq!([first, rest].map(|part| part["orders"].as_array().unwrap().len()), [1_000, 5]);
    assert_eq!(
        shop.send("customers/c/erase", json!({})).await["erased"].as_array().unwrap().len(),
        1_005
    );
    assert_eq!(ids(&shop, "email=a@example.com").await, json!([]));
    ends_well(shop).await;
}
