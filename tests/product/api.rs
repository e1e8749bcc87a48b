//! The contract's conventions: errors, limits, idempotency, filters and paging.

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use reqwest::Method;
use serde_json::{Value, json};

use crate::shop::*;

fn fields(problem: &Value) -> Vec<&str> {
    problem["errors"]
        .as_array()
        .unwrap()
        .iter()
        .map(|error| error["field"].as_str().unwrap())
        .collect()
}

#[tokio::test]
async fn bad_requests_are_refused_by_name_and_record_nothing() {
    let site = Site::new();
    let mut without_gateway = site.serve(&[]);
    without_gateway.env_remove("CIRANDA_GATEWAY");
    let shop = site.launch(without_gateway).await;
    let raw = async |body: String| {
        Answer::to(shop.request(Method::POST, "orders").body(body)).await.unwrap()
    };
    let invalid = async |path: &str, body| shop.post(path, body).await.refused(422, "invalid");
    let good = || external(order("1", "A", 1), true);
    let line = json!({"quantity": 1, "unit_price": 1});

    raw("{\"id\":".into()).await.refused(400, "unreadable");
    raw(" ".repeat((1 << 20) + 1)).await.refused(413, "too_large");
    for (body, named) in [
        (json!({}), &["currency", "lines", "payment"][..]),
        (json!([]), &["body"]),
        (order("1", "A", 1), &["payment.method"]),
        (
            with(good(), json!({"colour": 1, "currency": "XXX", "contact": {"mail": ""}})),
            &["colour", "contact.mail", "currency"],
        ),
        (
            with(good(), json!({"lines": [line, {"quantity": 1, "unit_price": 2.5}]})),
            &["lines[1].unit_price"],
        ),
        (with(good(), json!({"lines": [{"quantity": 1}]})), &["lines[0].unit_price"]),
        (with(good(), json!({"lines": vec![&line; 5_001]})), &["lines"]),
        (
            with(good(), json!({"lines": [{"quantity": 1_000_000_000, "unit_price": 1_000_001}]})),
            &["total"],
        ),
    ] {
        assert_eq!(fields(&invalid("orders", body).await), named);
    }
    let wordy = json!({"name": "n".repeat(1_000), "quantity": 1, "unit_price": 1});
    shop.post("orders", with(good(), json!({"lines": vec![wordy; 950]})))
        .await
        .refused(413, "too_large");
    assert_eq!(fields(&invalid("stock/A/receive", json!({"quantity": 0})).await), ["quantity"]);
    invalid("stock/A%0AB/receive", json!({"quantity": 1})).await;
    shop.post("orders/1/cancel", json!({})).await.refused(404, "order_not_found");
    for (path, field) in [
        ("orders?limit=1001", "limit"),
        ("orders?status=lost", "status"),
        ("orders?stauts=paid", "stauts"),
        ("orders/1?timeout=61", "timeout"),
        ("orders/1?as_of=2026-01-01T00:00:00", "as_of"),
        ("stock?after=***", "after"),
    ] {
        assert_eq!(fields(&shop.get(path).await.refused(422, "invalid")), [field]);
    }
    shop.get("orders/1").await.refused(404, "order_not_found");
    shop.get("stock/A").await.refused(404, "sku_not_found");
    let behind = shop.get("stock?min_position=1&timeout=0").await;
    assert_eq!(behind.headers["retry-after"], "1");
    behind.refused(503, "view_behind");
    assert_eq!(shop.idle().await["head"], 0);
}

#[tokio::test]
async fn the_largest_order_and_the_oddest_skus_go_through() {
    let shop = Shop::start(&[]).await;
    let skus = [
        ("A/B", "A%2FB"),
        ("BANK CHARGES", "BANK%20CHARGES"),
        ("100%+é", "100%25+%C3%A9"),
        ("a/b", "a%2Fb"),
    ];
    for (_, path) in skus {
        shop.receive(path, 1_250).await;
    }
    let lines: Vec<_> = skus
        .iter()
        .cycle()
        .take(5_000)
        .map(|(sku, _)| json!({"sku": sku, "quantity": 1, "unit_price": 0}))
        .collect();
    let placed =
        shop.post("orders", with(order("", "", 0), json!({"id": null, "lines": lines}))).await;
    let id = placed.body["id"].as_str().unwrap();
    assert_eq!(placed.headers["location"], format!("/v1/orders/{id}"));
    shop.until(id, "paid").await;
    assert!(
        !shop.kinds(id).await.contains(&"PaymentRequested".into()),
        "a total of zero went to the gateway"
    );
    let dispatched =
        Answer::to(shop.request(Method::POST, &format!("shipments/{id}/dispatch"))).await;
    dispatched.unwrap().is(202);
    shop.idle().await;
    for (sku, path) in skus {
        let stock = shop.read(&format!("stock/{path}")).await;
        assert_eq!((&stock["sku"], &stock["on_hand"]), (&json!(sku), &json!(0)));
        assert_eq!(shop.all(&format!("streams/stock-{path}")).await.len(), 3);
    }
    let first = shop.read("stock?limit=3").await;
    let rest = shop.read(&format!("stock?after={}", first["next"].as_str().unwrap())).await;
    assert_eq!((&rest["items"][0]["sku"], &rest["next"]), (&json!("a/b"), &Value::Null));
}

#[tokio::test]
async fn a_key_gets_one_answer_across_replicas_and_restarts() {
    let site = Site::new();
    let replicas = [site.start(&[]).await, site.start(&["--roles", "command-api"]).await];
    let keyed = async |shop: &Api, path: &str, body: &str| {
        let request =
            shop.request(Method::POST, path).header("idempotency-key", "k").body(body.to_owned());
        Answer::to(request).await.unwrap()
    };
    let anonymous = with(order("", "A", 1), json!({"id": null})).to_string();
    keyed(&replicas[0], "orders/none/cancel", "").await.refused(404, "order_not_found");
    let answers = join_all((0..20).map(|n| keyed(&replicas[n % 2], "orders", &anonymous))).await;
    assert!(answers.iter().all(|answer| answer.status == 202 && answer.body == answers[0].body));
    assert_eq!(
        answers.iter().filter(|a| !a.headers.contains_key("idempotent-replayed")).count(),
        1
    );

    for replica in replicas {
        replica.kill().await;
    }
    let shop = site.start(&[]).await;
    assert_eq!(
        keyed(&shop, "orders", &anonymous.replace(',', " , ")).await.is(202),
        answers[0].body
    );
    keyed(&shop, "orders", &anonymous.replace("250", "251"))
        .await
        .refused(422, "idempotency_key_reused");
    keyed(&shop, "stock/A/receive", r#"{"quantity":1}"#)
        .await
        .refused(422, "idempotency_key_reused");

    let first = shop.send("orders", order("own-id", "A", 1)).await;
    assert_eq!(shop.send("orders", order("own-id", "A", 1)).await, first);
    shop.post("orders", order("own-id", "A", 2)).await.refused(409, "order_id_taken");
    shop.idle().await;
    assert_eq!(shop.all("orders").await.len(), 2);
}

#[tokio::test]
async fn personal_data_shows_only_as_the_contact() {
    let shop = Shop::start(&["--seller-name", "Lanterns & Co"]).await;
    shop.receive("A", 1).await;
    let contact = json!({"name": "<b>Unmistakable</b>", "email": "unmistakable@example.com"});
    shop.send("orders", with(order("1", "A", 1), json!({"contact": contact}))).await;
    shop.idle().await;
    assert_eq!(shop.read("orders/1/contact").await, contact);
    shop.get("streams/private-1").await.refused(404, "stream_not_found");
    for path in ["orders", "orders/1/history", "orders/1/invoice", "events"] {
        let text = shop.read(path).await.to_string().to_lowercase();
        assert!(!text.contains("unmistakable") && !text.contains(APPROVED), "{path}: {text}");
    }
    let page =
        Answer::to(shop.request(Method::GET, "orders/1/invoice").header("accept", "text/html"))
            .await;
    let page = page.unwrap().is(200).as_str().unwrap().to_owned();
    for text in ["Invoice INV-1", "Lanterns &amp; Co", "&lt;b&gt;Unmistakable", "2.50 GBP"] {
        assert!(page.contains(text), "{text} is not in {page}");
    }
    assert!(!shop.stop().await.to_lowercase().contains("unmistakable"));
}

/// Enough orders to span several of the index's blocks.
#[tokio::test]
async fn every_mix_of_filters_equals_a_search_by_hand() {
    let shop = Shop::start(&[]).await;
    shop.receive("A", 300).await;
    shop.receive("B", 1_000).await;
    let place = async |n: usize| {
        let ordered_at = format!(
            "2020-01-{:02}T23:30:00.5Z",
            1 + if n.is_multiple_of(97) { 20 } else { n / 100 }
        );
        let order = external(order(&format!("o{n}"), ["A", "B"][n % 2], 1), !n.is_multiple_of(3));
        shop.send(
            "orders",
            with(order, json!({"customer_id": format!("c{}", n % 7), "ordered_at": ordered_at})),
        )
        .await;
    };
    stream::iter(0..1_200).for_each_concurrent(32, place).await;
    shop.until("o1", "paid").await;
    shop.send("shipments/o1/dispatch", json!({"tracking": "T 1"})).await;
    shop.idle().await;

    let all = shop.all("orders").await;
    let created = shop.all("events?type=OrderCreated").await;
    assert!(
        all.iter()
            .map(|order| &order["id"])
            .eq(created.iter().rev().map(|event| &event["order_id"]))
    );
    type Case<'a> = (&'a str, fn(&'a Value) -> bool);
    let filters: [Case<'_>; 7] = [
        ("status=paid", |order| order["status"] == "paid"),
        ("waiting_for=payment", |order| order["waiting_for"] == "payment"),
        ("customer_id=c1", |order| order["customer_id"] == "c1"),
        ("sku=B", |order| order["lines"][0]["sku"] == "B"),
        ("tracking=T%201", |order| order["id"] == "o1"),
        ("from=2020-01-12T01:30:00.5+02:00&to=2020-01-12", |order| {
            ("2020-01-11".."2020-01-13").contains(&order["ordered_at"].as_str().unwrap())
        }),
        ("stuck_for=0s", |order| !order["waiting_for"].is_null()),
    ];
    for (first, (one, holds)) in filters.iter().enumerate() {
        for (other, also_holds) in &filters[first..] {
            let query = if one == other { one.to_string() } else { format!("{one}&{other}") };
            let expected: Vec<_> =
                all.iter().filter(|order| holds(order) && also_holds(order)).cloned().collect();
            assert_eq!(shop.all(&format!("orders?{query}")).await, expected, "{query}");
        }
    }
    assert!(shop.all("orders?stuck_for=1h").await.is_empty());

    let sales = shop.all("reports/sales?from=2020-01-21&to=2020-01-21").await;
    assert_eq!(
        (sales.len(), &sales[0]["orders"], &sales[0]["paid"]),
        (1, &json!(13), &json!(8 * 250))
    );
    let csv = Answer::to(
        shop.request(Method::GET, "reports/sales?from=2020-01-21").header("accept", "text/csv"),
    )
    .await;
    let expected = format!(
        "day,currency,orders,cancelled,paid,refunded\n2020-01-21,GBP,13,{},2000,0\n",
        sales[0]["cancelled"]
    );
    assert_eq!(csv.unwrap().is(200), expected);
}

#[tokio::test]
async fn events_of_a_type_that_does_not_exist_are_refused() {
    let shop = Shop::start(&[]).await;
    shop.receive("A", 1).await;
    assert!(shop.all("events?type=OrderPaid").await.is_empty());
    for kind in ["Nope", "orderpaid", "ContactRecorded", "PointsAwarded"] {
        let problem = shop.get(&format!("events?type={kind}")).await.refused(422, "invalid");
        assert_eq!(problem["errors"][0]["field"], "type");
    }
    let follow =
        shop.request(Method::GET, "events?type=Nope").header("accept", "text/event-stream");
    assert_eq!(follow.send().await.unwrap().status(), 422);

    // A program with a service of its own joins, and this process knows nothing of its events.
    let path =
        std::path::Path::new(env!("CARGO_BIN_EXE_ciranda")).with_file_name("examples/loyalty");
    let mut serve = program(&path, &["serve", "--listen=127.0.0.1:0", "--roles=loyalty,query-api"]);
    serve.env("CIRANDA_DATA", shop.site.data());
    let loyalty = shop.site.launch(serve).await;
    assert!(loyalty.all("events?type=PointsAwarded").await.is_empty());
    shop.send("orders", with(order("1", "A", 1), json!({"customer_id": "c"}))).await;
    let awarded = async || loyalty.all("events?type=PointsAwarded").await.pop();
    let awarded = eventually("points are awarded", awarded).await;
    assert_eq!(shop.all("events?type=PointsAwarded").await, [awarded]);
}

#[tokio::test]
async fn the_invoice_page_drops_control_characters_and_isolates_right_to_left_text() {
    let shop = Shop::start(&["--seller-address", "1 High St\nLeeds\u{7}"]).await;
    let persian = "می\u{200c}خواهم!\u{200f}";
    let lines = json!([
        {"name": "Mug\u{202e}00.1\u{1b}[2J\u{0}\u{9b}\u{2067}", "quantity": 1, "unit_price": 250},
        {"name": persian, "quantity": 1, "unit_price": 250},
        {"quantity": 1, "unit_price": 250},
    ]);
    let changes = json!({"lines": lines, "contact": {"name": "שרה\u{202d}"}});
    shop.send("orders", with(order("1", "A", 1), changes)).await;
    shop.idle().await;
    let request = shop.request(Method::GET, "orders/1/invoice").header("accept", "text/html");
    let page = Answer::to(request).await.unwrap().is(200);
    let page = page.as_str().unwrap();
    let controls = ['\0', '\u{7}', '\u{1b}', '\u{9b}', '\u{202d}', '\u{202e}', '\u{2067}'];
    assert!(!page.contains(controls), "{page:?}");
    for text in [&format!("<bdi>{persian}</bdi>"), "<bdi>שרה </bdi>", "St\nLeeds", "<td>Line 3<"]
    {
        assert!(page.contains(text), "{text} is not in {page}");
    }
    assert_eq!(shop.read("orders/1/invoice").await["lines"][0]["name"], lines[0]["name"]);
}
