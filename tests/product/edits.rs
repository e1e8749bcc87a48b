//! Edits, units that cannot be shipped, and picking, over HTTP.

use std::collections::BTreeMap;

use futures_util::{StreamExt, stream};
use reqwest::Method;
use serde_json::{Value, json};

use crate::shop::*;

/// Two lamps for 2420 at 21%, a book for 1090 at 9%, and 605 for shipping.
fn lamps_and_book(id: &str) -> Value {
    let lines = json!([
        {"sku": "lamp", "quantity": 2, "unit_price": 1210, "tax_rate": "21"},
        {"sku": "book", "quantity": 1, "unit_price": 1090, "tax_rate": "9"},
    ]);
    let prices =
        json!({"prices_include_tax": true, "shipping_fee": 605, "shipping_tax_rate": "21"});
    with(with(order(id, "", 1), prices), json!({"lines": lines}))
}

fn book_for_a_vase(unit_price: i64) -> Value {
    let vase = json!({"sku": "vase", "quantity": 1, "unit_price": unit_price, "tax_rate": "21"});
    json!({"remove": [{"line": 2, "quantity": 1}], "add": [vase], "reason": "has it already"})
}

async fn stocked() -> Shop {
    let shop = Shop::start(&[]).await;
    for sku in ["lamp", "book", "vase"] {
        shop.receive(sku, 10).await;
    }
    shop
}

fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

async fn page(shop: &Api, id: &str) -> String {
    let request = shop.request(Method::GET, &format!("orders/{id}/invoice"));
    request.header("accept", "text/html").send().await.unwrap().text().await.unwrap()
}

#[tokio::test]
async fn a_dearer_swap_shows_everywhere_and_waits_for_its_money() {
    let shop = stocked().await;
    shop.send("orders", lamps_and_book("1")).await;
    let (before, first) = (shop.settled("1").await, shop.read("orders/1/invoice").await);
    assert_eq!(shop.send("orders/1/edit", book_for_a_vase(2420)).await["edit"], 1);

    let view = shop.settled("1").await;
    assert_eq!(pick(&view, ["status", "waiting_for", "total"]), json!(["paid", "payment", 5445]));
    assert_eq!(view["taxes"], json!([{"rate": "21", "net": 4500, "tax": 945}]));
    assert_eq!(
        pick(&view["edits"][0], ["edit", "state", "reason", "added"]),
        json!([1, "applied", "has it already", [3]])
    );
    assert_eq!(
        [each(&view["lines"], "quantity"), each(&view["lines"], "removed")],
        [json!([2, 1, 1]), json!([0, 1, 0])]
    );
    assert_eq!(pick(&view["payment"], ["due", "refunded"]), json!([1330, 0]));
    assert_eq!(shop.read(&format!("orders/1?at={}", before["position"])).await, before);
    for (query, found) in
        [("sku=vase", json!(["1"])), ("sku=book", json!([])), ("unpaid=true", json!(["1"]))]
    {
        assert_eq!(ids(&shop, query).await, found, "{query}");
    }
    assert_eq!((shop.stock("book").await, shop.stock("vase").await), ((10, 0), (10, 1)));

    let invoice = shop.read("orders/1/invoice").await;
    assert_eq!(with(invoice.clone(), json!({"further_invoices": [], "credit_notes": []})), first);
    let (further, note) = (&invoice["further_invoices"][0], &invoice["credit_notes"][0]);
    assert_eq!(pick(further, ["number", "edit", "total", "tax"]), json!([2, 1, 2420, 420]));
    assert_eq!(each(&further["lines"], "line"), json!([3]));
    assert_eq!(pick(note, ["edit", "total", "tax"]), json!([1, 1090, 90]));
    let printed = page(&shop, "1").await;
    assert!(printed.contains("Invoice INV-2") && printed.matches("Credits invoice").count() == 1);
    let report = shop.all("reports/tax").await;
    assert_eq!(
        Value::from_iter(report.iter().map(|row| pick(row, ["rate", "tax"]))),
        json!([["9", 0], ["21", 945]])
    );

    shop.post("shipments/1/dispatch", json!({})).await.refused(409, "not_paid");
    shop.send("payments/1/retry", json!({"token": APPROVED})).await;
    assert_eq!(shop.settled("1").await["waiting_for"], "warehouse");
    shop.send("shipments/1/dispatch", json!({})).await;
    assert_eq!(
        each(&shop.until("1", "shipped").await["parcels"][0]["lines"], "line"),
        json!([1, 3])
    );
    ends_well(shop).await;
}

#[tokio::test]
async fn a_held_order_with_a_discount_and_a_gift_card_has_one_invoice_for_what_is_left() {
    let shop = stocked().await;
    let payment =
        json!({"capture": "on_dispatch", "prepaid": [{"amount": 500, "tender": "gift_card"}]});
    shop.send("orders", paying(with(lamps_and_book("1"), json!({"discount": 351})), payment)).await;
    shop.until("1", "confirmed").await;
    let lamp = json!({"sku": "lamp", "quantity": 1, "unit_price": 121, "tax_rate": "21"});
    let removed = json!([{"line": 1, "quantity": 2}]);
    shop.send("orders/1/edit", json!({"remove": removed, "add": [lamp]})).await;
    assert_eq!(shop.settled("1").await["total"], 1707);
    assert_eq!(ids(&shop, "sku=lamp").await, json!(["1"]));
    shop.send("shipments/1/dispatch", json!({})).await;

    let payment = shop.settled("1").await["payment"].take();
    assert_eq!(each(&payment["receipts"], "amount"), json!([500, 1207]));
    assert_eq!(pick(&payment, ["due", "authorised", "refunds"]), json!([0, 0, []]));
    let invoice = shop.read("orders/1/invoice").await;
    assert_eq!(
        pick(&invoice, ["total", "discount", "further_invoices", "credit_notes"]),
        json!([1707, 109, [], []])
    );
    assert_eq!(each(&invoice["lines"], "total"), json!([981, 121]));
    ends_well(shop).await;
}

#[tokio::test]
async fn a_refused_edit_changes_nothing_and_a_bad_one_records_nothing() {
    let shop = stocked().await;
    shop.send("orders", lamps_and_book("1")).await;
    let before = shop.settled("1").await;
    let head = shop.idle().await["head"].take();
    let removing = |line, quantity| json!({"remove": [{"line": line, "quantity": quantity}]});
    let overtaxed = json!({"add": [{"quantity": 1, "unit_price": 5, "tax": 6}]});
    for (body, field) in [
        (json!({}), "remove"),
        (removing(3, 1), "remove"),
        (removing(1, 0), "remove[0].quantity"),
        (overtaxed, "add"),
    ] {
        assert_eq!(shop.post("orders/1/edit", body).await.is(422)["errors"][0]["field"], field);
    }
    shop.post("orders/1/edit", removing(1, 3)).await.refused(409, "units_not_outstanding");
    assert_eq!(shop.idle().await["head"], head);

    let mut too_many = book_for_a_vase(1);
    too_many["add"][0]["quantity"] = 11.into();
    shop.send("orders/1/edit", too_many).await;
    let after = shop.settled("1").await;
    let why = json!(["refused", "out_of_stock", "vase: 11 wanted, 10 available"]);
    assert_eq!(pick(&after["edits"][0], ["state", "reason", "detail"]), why);
    let unchanged =
        |view| pick(view, ["lines", "total", "taxes", "payment", "allocations", "waiting_since"]);
    assert_eq!(unchanged(&after), unchanged(&before));
    ends_well(shop).await;
}

#[tokio::test]
async fn while_an_order_is_picked_only_the_warehouse_can_change_it() {
    let shop = stocked().await;
    shop.send("orders", lamps_and_book("1")).await;
    shop.until("1", "paid").await;
    shop.send("shipments/1/accept", json!({})).await;
    for (route, body) in
        [("cancel", json!({})), ("edit", book_for_a_vase(1)), ("contact", json!({"name": "N"}))]
    {
        shop.post(&format!("orders/1/{route}"), body).await.refused(409, "being_picked");
    }
    assert!(shop.settled("1").await["picking_since"].is_string());
    shop.send(
        "shipments/1/fail",
        json!({"reason": "broken", "lines": [{"line": 1, "quantity": 1}]}),
    )
    .await;
    shop.send("shipments/1/dispatch", json!({})).await;

    let view = shop.settled("1").await;
    assert_eq!(
        pick(&view, ["status", "total", "picking_since", "cancellation"]),
        json!(["shipped", 4115, null, null])
    );
    assert_eq!(pick(&view["lines"][0], ["shipped", "removed"]), json!([1, 1]));
    assert_eq!(pick(&view["payment"], ["refunded", "due"]), json!([1210, 0]));
    assert_eq!(shop.stock("lamp").await, (9, 0));
    ends_well(shop).await;
}

#[tokio::test]
async fn races_on_sqlite() {
    let shop = Shop::start(&[]).await;
    edits_race_dispatches_and_cancellations(&shop, &shop).await;
    ends_well(shop).await;
}

/// Each order is two small for 500, and its edit swaps one of them for a large at 200.
pub async fn edits_race_dispatches_and_cancellations(shop: &Api, other: &Api) {
    let large = json!([{"sku": "large", "quantity": 1, "unit_price": 200}]);
    let swap = json!({"remove": [{"line": 1, "quantity": 1}], "add": large});
    shop.receive("small", 400).await;
    shop.receive("large", 200).await;
    let race = async |n: usize| {
        let id = format!("swap-{n}");
        shop.send("orders", order(&id, "small", 2)).await;
        shop.until(&id, "paid").await;
        let rival = if n.is_multiple_of(2) {
            format!("shipments/{id}/dispatch")
        } else {
            format!("orders/{id}/cancel")
        };
        // Some rivals first do a read or two, so that they meet the edit at each of its steps.
        let rival = async {
            for _ in 0..n / 2 % 10 {
                other.read(&format!("orders/{id}/history")).await;
            }
            other.send(&rival, json!({})).await;
        };
        let path = format!("orders/{id}/edit");
        let (edit, ()) = tokio::join!(shop.post(&path, swap.clone()), rival);
        if edit.status != 202 {
            edit.refused(409, "too_late_to_edit");
        }
    };
    stream::iter(0..200).for_each_concurrent(8, race).await;
    shop.idle().await;

    let mut documents = BTreeMap::<_, i64>::new();
    for entry in shop.all("invoices").await {
        let sign = if entry["kind"] == "invoice" { 1 } else { -1 };
        *documents.entry(entry["order_id"].to_string()).or_default() +=
            sign * entry["total"].as_i64().unwrap();
    }
    let mut swapped = 0;
    for n in 0..200_usize {
        let view = shop.read(&format!("orders/swap-{n}")).await;
        assert_ne!(view["edits"][0]["state"], "requested");
        let is_edited = view["edits"][0]["state"] == "applied";
        let (status, shipped, kept) = match (n.is_multiple_of(2), is_edited) {
            (true, true) => ("shipped", json!([1, 1]), 450),
            (true, false) => ("shipped", json!([2]), 500),
            (false, true) => ("cancelled", json!([0, 0]), 0),
            (false, false) => ("cancelled", json!([0]), 0),
        };
        swapped += i64::from(kept == 450);
        assert_eq!(
            (&view["status"], each(&view["lines"], "shipped")),
            (&json!(status), shipped),
            "{view}"
        );
        assert_eq!(view["total"], if is_edited { 450 } else { 500 });
        let money = pick(&view["payment"], ["paid", "refunded", "refund_due", "due"]);
        assert_eq!(
            (money, documents[&view["id"].to_string()]),
            (json!([500, 500 - kept, 0, 0]), kept)
        );
    }
    println!("{swapped} of 100 edits came before their dispatch");
    assert_eq!(
        (shop.stock("small").await, shop.stock("large").await),
        ((200 + swapped, 0), (200 - swapped, 0))
    );
}
