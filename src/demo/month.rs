//! A month of made-up trade, so that the console has something to show.

use anyhow::Result;
use chrono::{TimeDelta, Utc};
use fastrand::Rng;
use futures_util::future::try_join_all;
use serde_json::{Value, json};

use crate::client::Client;

const ORDERS: i64 = 160;
const DAYS: i64 = 30;

/// SKU, name and price in pence, with VAT.
pub const GOODS: [(&str, &str, i64); 6] = [
    ("MUG", "Enamel mug", 850),
    ("TEAPOT", "Stoneware teapot", 2_900),
    ("CANDLE", "Beeswax candle", 425),
    ("THROW", "Wool throw", 6_400),
    ("JAR", "Glass storage jar", 675),
    ("APRON", "Linen apron", 2_250),
];

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Delivered,
    Shipped,
    PartShipped,
    Paid,
    Returned,
    Cancelled,
    Declined,
    Held,
    Unpaid,
    Owed,
}

pub async fn fill(client: &Client) -> Result<()> {
    for (sku, ..) in GOODS {
        for (location, quantity) in [("Leeds", 600), ("Bristol", 300)] {
            let receipt = json!({"quantity": quantity, "location": location});
            client.post(&format!("stock/{sku}/receive"), &receipt).await?;
        }
    }
    // Placed one by one, so that they are listed by date.
    let (mut rng, mut fates) = (Rng::with_seed(1), Vec::new());
    for number in 1..=ORDERS {
        let (id, fate) = ((800 + number).to_string(), fate(number));
        client.post("orders", &order(&id, number, fate, &mut rng)).await?;
        fates.push((id, fate));
    }
    try_join_all(fates.iter().map(|(id, fate)| follow(client, id, *fate))).await.map(drop)
}

fn fate(number: i64) -> Fate {
    use Fate::*;
    const LATEST: [Fate; 12] = [
        Paid,
        Held,
        Paid,
        Unpaid,
        PartShipped,
        Paid,
        Owed,
        Shipped,
        Held,
        Shipped,
        Returned,
        Shipped,
    ];
    match LATEST.get((ORDERS - number) as usize) {
        Some(fate) => *fate,
        None if number % 17 == 0 => Declined,
        None if number % 23 == 0 => Cancelled,
        None if number % 29 == 0 => Returned,
        None => Delivered,
    }
}

fn order(id: &str, number: i64, fate: Fate, rng: &mut Rng) -> Value {
    let quantities = if fate == Fate::Held { 60..80 } else { 2..4 };
    let first = rng.usize(..GOODS.len());
    let goods = GOODS.iter().cycle().skip(first).take(rng.usize(2..4));
    let lines: Vec<_> = goods.map(|&item| line(item, rng.i64(quantities.clone()))).collect();
    let payment = match fate {
        Fate::Declined => json!({"method": "card", "token": "pm_card_visa_chargeDeclined"}),
        Fate::Unpaid | Fate::Owed => json!({"method": "external", "paid": fate == Fate::Owed}),
        _ => json!({"method": "card", "token": "pm_card_visa"}),
    };
    let age = TimeDelta::minutes((ORDERS - number) * DAYS * 24 * 60 / ORDERS + rng.i64(0..200));
    let mut order = basket(id, rng.u32(1..60), lines, payment);
    order["ordered_at"] = json!(Utc::now() - age);
    if number % 3 == 0 {
        order["locations"] = json!(["Bristol"]);
    }
    if number % 7 == 0 {
        order["currency"] = "EUR".into();
    }
    order
}

pub fn line((sku, name, price): (&str, &str, i64), quantity: i64) -> Value {
    json!({"sku": sku, "name": name, "quantity": quantity, "unit_price": price, "tax_rate": "20"})
}

pub fn basket(id: &str, customer: u32, lines: Vec<Value>, payment: Value) -> Value {
    let address = json!({"line1": format!("{customer} Sample Road"), "city": "York", "postal_code": "YO1 1AA", "country": "GB"});
    json!({
        "id": id, "customer_id": format!("C{customer}"), "currency": "GBP", "lines": lines, "payment": payment,
        "prices_include_tax": true, "shipping_fee": 395, "shipping_tax_rate": "20",
        "contact": {"name": format!("Customer {customer}"), "email": format!("c{customer}@example.com"), "address": address},
    })
}

async fn follow(client: &Client, id: &str, fate: Fate) -> Result<()> {
    use Fate::*;
    let parcel = json!({"carrier": "Post", "tracking": format!("LT{id}")});
    let (dispatch, deliver) =
        (("shipments", "dispatch", parcel), ("shipments", "deliver", json!({})));
    let one_unit = json!({"lines": [{"line": 1, "quantity": 1}]});
    let steps = match fate {
        Paid | Declined | Held | Unpaid => return Ok(()),
        Shipped => vec![dispatch],
        Delivered => vec![dispatch, deliver],
        PartShipped => vec![("shipments", "dispatch", one_unit)],
        Cancelled | Owed => vec![("orders", "cancel", json!({"reason": "ordered by mistake"}))],
        Returned => {
            let back = json!({"lines": [{"line": 1, "quantity": 1, "restock": true}]});
            vec![dispatch, deliver, ("shipments", "return", back), ("payments", "refund", one_unit)]
        }
    };
    client.get(&format!("orders/{id}?until=paid&timeout=60")).await?;
    for (service, action, body) in steps {
        client.post(&format!("{service}/{id}/{action}"), &body).await?;
    }
    Ok(())
}
