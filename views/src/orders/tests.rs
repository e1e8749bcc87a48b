use std::sync::Arc;

use chrono::TimeDelta;
use ciranda_kernel::{Data, Event, Origin, Position, Recorded, StreamName, Timestamp};
use serde_json::json;
use uuid::Uuid;

use super::{Filter, OrderView, Orders, PendingOrders, SEGMENT_ORDERS, Sort};
use crate::{Action, Folded, LIVE, MemoryViews, Projection, Set, ViewStore};

fn ordered_at(number: u64) -> Timestamp {
    Timestamp::UNIX_EPOCH + TimeDelta::nanoseconds(number as i64 * 7)
}

fn currency(number: u64) -> &'static str {
    if number.is_multiple_of(2) { "EUR" } else { "GBP" }
}

fn created(number: u64, customer: &str, sku: &str) -> Recorded {
    let terms = json!({
        "customer_id": customer, "currency": currency(number), "ordered_at": ordered_at(number),
        "dated_by_shop": true, "lines": [{"sku": sku, "quantity": 1, "unit_price": 5}],
        "shipping_fee": 0, "total": 5, "payment": {"method": "card", "paid": false}, "notify": false,
    });
    Recorded {
        position: Position(number),
        recorded_at: Timestamp::UNIX_EPOCH,
        commit: Uuid::nil(),
        ends_commit: true,
        event: Event {
            id: Uuid::nil(),
            stream: StreamName::new("order", &number.to_string()),
            version: 1,
            kind: "OrderCreated".into(),
            schema_version: 1,
            origin: Origin::default(),
            data: Data::new(terms.to_string()),
        },
    }
}

/// Only these orders of a shop with many more. Each one's id is its number.
async fn shop(orders: &[(u64, &str, &str)]) -> Set {
    let store = Arc::new(MemoryViews::default());
    store.write(0, String::new(), Action::Create(LIVE.into())).await.unwrap();
    let (set, mut folded) = (Set::new(store.clone(), LIVE), Folded::default());
    for &(number, customer, sku) in orders {
        folded.scratch::<PendingOrders>().last_number = Some(number - 1);
        Orders.fold(&[&created(number, customer, sku)], &set, &mut folded).await.unwrap();
    }
    let batch = folded.flush(&[Arc::new(Orders)], &set).await.unwrap();
    let changes = Action::Apply(LIVE.into(), batch.changes);
    store.write(1, String::new(), changes).await.unwrap();
    set
}

async fn every_page(set: &Set, filter: &Filter, limit: usize) -> Vec<u64> {
    let (mut numbers, mut after) = (Vec::new(), None);
    loop {
        let found = set.orders(filter, after, limit).await.unwrap();
        let orders = found.orders.iter().map(|json| serde_json::from_str::<OrderView>(json));
        numbers.extend(orders.map(|order| order.unwrap().id.parse::<u64>().unwrap()));
        after = found.next;
        if after.is_none() {
            return numbers;
        }
    }
}

#[tokio::test]
async fn filters_find_the_orders_of_every_segment() {
    const SEGMENT: u64 = SEGMENT_ORDERS;
    let orders = [
        (1, "c1", "mug"),
        (SEGMENT - 1, "c1", "jug"),
        (SEGMENT, "c1", "mug"),
        (SEGMENT + 1, "c2", "mug"),
        (3 * SEGMENT - 1, "c2", "jug"),
        (11 * SEGMENT, "c1", "mug"),
        (12 * SEGMENT + 5, "c11", "cup"),
    ];
    let set = shop(&orders).await;
    let times = orders.map(|(number, ..)| Some(ordered_at(number)));
    let spans = times.iter().flat_map(|&time| [(time, None), (None, time)]).chain([(None, None)]);
    for (from, to) in spans {
        for customer in [None, Some("c1"), Some("c2"), Some("c3")] {
            let skus = [None, Some("mug"), Some("jug")];
            for (sku, wanted) in skus.into_iter().flat_map(|sku| [(sku, None), (sku, Some("EUR"))])
            {
                let matching = orders.iter().rev().filter(|order| {
                    customer.is_none_or(|customer| customer == order.1)
                        && sku.is_none_or(|sku| sku == order.2)
                        && wanted.is_none_or(|wanted| wanted == currency(order.0))
                        && from.is_none_or(|from| ordered_at(order.0) >= from)
                        && to.is_none_or(|to| ordered_at(order.0) <= to)
                });
                let mut expected: Vec<_> = matching.map(|order| order.0).collect();
                let (customer_id, sku) = (customer.map(Into::into), sku.map(Into::into));
                let currency = wanted.map(Into::into);
                let filter = Filter { customer_id, sku, currency, from, to, ..Filter::default() };
                for sort in [Sort::Newest, Sort::Oldest] {
                    let filter = Filter { sort, ..filter.clone() };
                    for limit in [1, 100] {
                        assert_eq!(every_page(&set, &filter, limit).await, expected, "{filter:?}");
                    }
                    expected.reverse();
                }
            }
        }
    }
}
