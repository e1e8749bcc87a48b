use std::path::PathBuf;

use ciranda_importer::{Entry, Import, Options};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::*;

on_kafka![numbers_have_no_gaps_though_replicas_are_killed,];

#[tokio::test]
async fn numbers_have_no_gaps_on_a_shared_folder() {
    numbers_have_no_gaps_though_replicas_are_killed(&mut Live::open(Site::new(), 2).await).await;
}

async fn invoices(shop: &Api) -> Vec<Value> {
    let read = async |order: Value| {
        shop.get(&format!("orders/{}/invoice", order["id"].as_str().unwrap())).await
    };
    let answers: Vec<_> =
        stream::iter(shop.all("orders").await).map(read).buffered(8).collect().await;
    answers.into_iter().filter(|answer| answer.status != 404).map(|answer| answer.is(200)).collect()
}

fn credit_notes(invoices: &[Value]) -> impl Iterator<Item = &Value> {
    invoices.iter().flat_map(|invoice| invoice["credit_notes"].as_array().unwrap())
}

fn sum<'a>(rows: impl IntoIterator<Item = &'a Value>, field: &str) -> i64 {
    rows.into_iter().map(|row| row[field].as_i64().unwrap()).sum()
}

#[track_caller]
fn assert_counts_from_one<'a>(documents: impl IntoIterator<Item = &'a Value>, to: u64) {
    let mut numbers: Vec<_> =
        documents.into_iter().map(|d| d["number"].as_u64().unwrap()).collect();
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(1..=to));
}

pub async fn numbers_have_no_gaps_though_replicas_are_killed(live: &mut Live) {
    for round in 0..4 {
        let ids = live.place(&format!("round{round}"), 40).await;
        live.send("orders", by_card(purchase(&format!("declined{round}")), DECLINED)).await;
        let (refunded, rest) = ids.split_at(10);
        for id in refunded {
            live.until(id, "paid").await;
        }
        live.send_all(refunded.iter().map(|id| (format!("orders/{id}/cancel"), json!({})))).await;
        live.place(&format!("{}-more", rest[0]), 20).await;
        // The oldest, which is the likeliest to lead.
        live.replicas.remove(0).kill().await;
        live.start().await;
    }
    live.ends_well().await;
    let invoices = invoices(live).await;
    assert_counts_from_one(&invoices, 240);
    assert_counts_from_one(credit_notes(&invoices), 40);
    assert_eq!(live.outside.gateway.books().totals(), (240_000, 40_000));
}

#[tokio::test]
#[ignore = "needs the Online Retail data set in RETAIL_DATA"]
async fn a_real_month_agrees_to_the_penny_in_the_ledger_the_invoices_and_the_report() {
    let data = PathBuf::from(std::env::var_os("RETAIL_DATA").expect("RETAIL_DATA is set"));
    let mut live = Live::open(Site::new(), 1).await;
    live.stop().await;
    live.sends_messages = false;
    live.start().await;
    live.cli(&["import", "stock", data.join("stock.csv").to_str().unwrap()]).await.success();
    let month = Import::orders(&[data.join("2010-12.csv")], &Options::default()).unwrap();
    let orders: Vec<Value> = month
        .entries()
        .filter_map(
            |entry| if let Entry::Send(request) = entry.unwrap() { Some(request) } else { None },
        )
        .map(|request| by_card(serde_json::from_slice(&request.posts[0].body).unwrap(), APPROVED))
        .collect();
    assert_eq!(orders.len(), 1_629);
    let lives = orders.into_iter().enumerate().map(|(turn, order)| see_through(&live, turn, order));
    let owed: Vec<i64> = stream::iter(lives).buffer_unordered(16).collect().await;
    live.ends_well().await;

    let expected = (82_374_614, owed.iter().sum::<i64>());
    assert!(owed.iter().filter(|amount| **amount > 0).count() > 900);
    let (invoices, report) = (invoices(&live).await, live.all("reports/sales").await);
    assert_eq!(live.outside.gateway.books().totals(), expected);
    assert_eq!((sum(&invoices, "total"), sum(credit_notes(&invoices), "total")), expected);
    assert_eq!((sum(&report, "paid"), sum(&report, "refunded")), expected);
    assert_counts_from_one(&invoices, 1_629);
    assert_counts_from_one(credit_notes(&invoices), credit_notes(&invoices).count() as u64);
    println!("taken and refunded, in pence: {expected:?}");
}

/// Gives an order one of six fates, and works out from its prices what should go back.
async fn see_through(shop: &Api, turn: usize, order: Value) -> i64 {
    let id = order["id"].as_str().unwrap();
    shop.send("orders", order.clone()).await;
    let total = shop.until(id, "paid").await["total"].as_i64().unwrap();
    let first_line = |field| order["lines"][0][field].as_i64().unwrap();
    let (price, half) = (first_line("unit_price"), (first_line("quantity") + 1) / 2);
    let is_one_unit = order["lines"].as_array().unwrap().len() == 1 && first_line("quantity") == 1;
    let ship = async |step, body| shop.send(&format!("shipments/{id}/{step}"), body).await;
    let refund = async |body| shop.send(&format!("payments/{id}/refund"), body).await;
    let cancel = async || shop.send(&format!("orders/{id}/cancel"), json!({})).await;
    match turn % 6 {
        0 => {
            cancel().await;
            total
        }
        fate @ (1 | 2) if !is_one_unit => {
            ship("dispatch", units(1, half)).await;
            if fate == 1 {
                cancel().await
            } else {
                ship("fail", json!({"reason": "damp"})).await
            };
            total - price * half
        }
        3 if !is_one_unit => {
            ship("dispatch", units(1, half)).await;
            ship("dispatch", json!({})).await;
            ship("deliver", json!({})).await;
            let back = json!({"line": 1, "quantity": half, "restock": turn % 4 == 1});
            ship("return", json!({"lines": [back]})).await;
            refund(units(1, half)).await;
            price * half
        }
        4 if total >= 7 => {
            ship("dispatch", json!({})).await;
            refund(json!({"amount": total / 7})).await;
            total / 7
        }
        _ => {
            ship("dispatch", json!({})).await;
            ship("deliver", json!({})).await;
            0
        }
    }
}

#[tokio::test]
async fn money_owed_is_listed_and_an_invoice_credited_in_parts_gives_back_all_its_tax() {
    let shop = Shop::start(&[]).await;
    let line = json!({"quantity": 3, "unit_price": 500, "tax": 301});
    let changes = json!({"lines": [line], "ordered_at": "2016-12-31T23:59:60Z"});
    shop.send("orders", with(external(order("1", SKU, 1), true), changes)).await;
    shop.until("1", "paid").await;
    shop.send("shipments/1/dispatch", units(1, 1)).await;
    let settle = async |amount: i64| {
        shop.idle().await;
        assert_eq!(shop.all("orders?owed=true&from=2016-12-31&to=2016-12-31").await.len(), 1);
        shop.send("payments/1/settle", json!({"amount": amount, "reference": amount.to_string()}))
            .await;
    };
    shop.send("payments/1/refund", units(1, 1)).await;
    settle(600).await;
    shop.send("orders/1/cancel", json!({})).await;
    settle(700).await;
    settle(501).await;

    let head = shop.idle().await["head"].clone();
    assert_eq!(shop.all("orders?owed=true").await.len(), 0);
    let invoice = shop.read(&format!("orders/1/invoice?min_position={head}")).await;
    let taxes: Vec<_> =
        credit_notes(std::slice::from_ref(&invoice)).map(|note| &note["tax"]).collect();
    assert_eq!(taxes, [100, 117, 84]);
}
