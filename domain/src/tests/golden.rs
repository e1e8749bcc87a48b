//! Events are a storage format. `golden.json` pins the first of each type that one story writes.
//! `golden-added.json` pins the fields that those have gained since. If this fails for any other
//! change, add an upcaster or a new event; do not edit a released entry.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::{Value, json};

use super::shop::*;
use crate::events::notification::Occasion;
use crate::events::shipment::Returned;
use crate::rules::Velocity;
use crate::services::inventory::{self, InventoryService};
use crate::services::notification::Command::MarkSent;
use crate::services::notification::NotificationService;
use crate::services::order::{self, OrderService};
use crate::services::payment::Command::{Charged, Refunded};
use crate::services::shipping::{self, Command as Ship};
use crate::services::{catalog, fraud};
use crate::testing::EXAMPLES;

fn story() -> Shop {
    let mut shop = Shop::new();
    shop.rules.velocity = Some(Velocity { orders: 2, window: Duration::from_secs(60) });
    shop.place_and_charge("1");
    let contact =
        serde_json::from_value(json!({"name": "N", "phone": "1", "address": {"city": "Leeds"}}));
    shop.run(&OrderService, "1", order::Command::ChangeContact(contact.unwrap())).unwrap();
    shop.ship("1", dispatch(&[(1, 1)])).unwrap();
    shop.ship("1", Ship::Fail(shipping::Fail { reason: "flood".into() })).unwrap();
    shop.ship("1", Ship::Deliver(shipping::Deliver { parcel: None })).unwrap();
    shop.ship(
        "1",
        Ship::Return(shipping::Return {
            lines: vec![Returned { line: 1, quantity: 1, restock: true }],
        }),
    )
    .unwrap();
    shop.pay("1", Refunded { refund_id: 1, answer: refused() }).unwrap();
    shop.pay("1", settle(1166, "bank")).unwrap();
    shop.run(&NotificationService, "1", MarkSent(Occasion::Dispatched { parcel: 1 })).unwrap();
    shop.run(&OrderService, "1", order::Command::EraseContact(Default::default())).unwrap();

    shop.place_and_charge("2");
    shop.send(
        &OrderService,
        "2",
        order::Command::Cancel(order::Cancel { reason: Some("too dear".into()) }),
    )
    .unwrap();
    shop.ship("2", dispatch(&[])).unwrap();

    shop.place("3", json!({})).unwrap();
    let reject = fraud::Command::Review(fraud::Review {
        decision: fraud::Decision::Reject,
        note: Some("stolen card".into()),
    });
    shop.run(&fraud::service(&shop.rules), "3", reject).unwrap();

    shop.place("4", json!({"customer_id": null})).unwrap();
    shop.cancel("4").unwrap();
    shop.pay("4", Charged(refused())).unwrap();

    let count =
        inventory::Command::Count(inventory::Count { on_hand: 0, reason: Some("lost".into()) });
    shop.run(&InventoryService, "A", count).unwrap();
    shop.place("5", json!({})).unwrap();
    shop
}

#[test]
fn every_event_keeps_its_stored_form() {
    let mut written = BTreeMap::new();
    for event in story().log {
        let data: Value = serde_json::from_str(event.data.as_str()).unwrap();
        let stored =
            json!({"stream": event.stream, "schema_version": event.schema_version, "data": data});
        written.entry(event.kind.to_string()).or_insert(stored);
    }
    let mut golden: BTreeMap<String, Value> = serde_json::from_str(EXAMPLES).unwrap();
    let added: BTreeMap<String, BTreeMap<String, Value>> =
        serde_json::from_str(include_str!("golden-added.json")).unwrap();
    for (kind, fields) in added {
        let data = golden.get_mut(&kind).unwrap()["data"].as_object_mut().unwrap();
        for (field, value) in fields {
            assert_eq!(data.insert(field, value), None, "{kind} had that field already");
        }
    }
    assert_eq!(written, golden);
}

#[test]
fn every_type_of_event_is_in_the_story_or_among_its_services_own_examples() {
    let catalog = catalog();
    let parse = |json: &&str| serde_json::from_str::<BTreeMap<String, Value>>(json).unwrap();
    let shown = catalog.examples.iter().chain([&EXAMPLES]).flat_map(parse).map(|(kind, _)| kind);
    let kinds = catalog.kinds().map(|(_, kind)| kind.to_owned());
    assert_eq!(shown.collect::<BTreeSet<_>>(), kinds.collect());
}
