//! Events are a storage format. `golden.json` pins the first of each type that one story writes.
//! `golden-added.json` pins the fields that those have gained since, and `golden-later.json` the
//! types that have come since. If this fails for any other change,
//! add an upcaster or a new event; do not edit a released entry.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::{Value, json};

use super::after_sale::{download, lose, request_return};
use super::cards::{answer, challenge, hold, paying, retry};
use super::edits::{adding, removing, swapping};
use super::shop::*;
use super::stock::{expect, move_units, paid_order, reroute, three_locations, waiting};
use super::tenders::{dispute, on_account, refund_failed};
use crate::events::notification::Occasion;
use crate::events::shipment::Returned;
use crate::rules::Velocity;
use crate::services::inventory;
use crate::services::notification::Command::MarkSent;
use crate::services::notification::NotificationService;
use crate::services::order;
use crate::services::payment::Command as Pay;
use crate::services::shipping::{self, Command as Ship};
use crate::services::{catalog, fraud};
use crate::testing::{EXAMPLES, LATER_EXAMPLES};

fn story() -> Shop {
    let mut shop = Shop::new();
    shop.rules.velocity = Some(Velocity { orders: 2, window: Duration::from_secs(60) });
    shop.place_and_charge("1");
    let contact =
        serde_json::from_value(json!({"name": "N", "phone": "1", "address": {"city": "Leeds"}}));
    shop.run(&orders(), "1", order::Command::ChangeContact(contact.unwrap())).unwrap();
    shop.ship("1", dispatch(&[(1, 1)])).unwrap();
    shop.ship("1", Ship::Fail(shipping::Fail { reason: "flood".into(), lines: None })).unwrap();
    shop.ship("1", Ship::Deliver(shipping::Deliver { parcel: None })).unwrap();
    shop.ship(
        "1",
        Ship::Return(shipping::Return {
            lines: vec![Returned { line: 1, quantity: 1, restock: true }],
            location: None,
            reason: None,
            refund: false,
        }),
    )
    .unwrap();
    shop.pay("1", refunded(1, refused())).unwrap();
    shop.pay("1", settle(1166, "bank")).unwrap();
    shop.run(&NotificationService, "1", MarkSent(Occasion::Dispatched { parcel: 1 })).unwrap();
    shop.run(&orders(), "1", order::Command::EraseContact(Default::default())).unwrap();

    shop.place_and_charge("2");
    shop.send(
        &orders(),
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
    shop.pay("4", charged(refused())).unwrap();

    let count = inventory::Count { on_hand: 0, reason: Some("lost".into()), ..Default::default() };
    shop.keep("A", inventory::Command::Count(count, None)).unwrap();
    shop.place("5", json!({})).unwrap();
    shop
}

/// It writes every type of event that has come since the first release.
fn later_story() -> Shop {
    let mut shop = Shop::new();
    shop.place("1", paying(json!({"interactive": true, "capture": "on_dispatch"}))).unwrap();
    for command in [charged(refused()), retry(), answer(2, challenge("pi_2")), retry()] {
        shop.pay("1", command).unwrap();
    }
    for command in [answer(2, refused()), Pay::Expire, answer(3, hold()), Pay::Capture] {
        shop.pay("1", command).unwrap();
    }
    shop.pay("1", answer(3, refused())).unwrap();

    shop.place("2", on_account()).unwrap();
    shop.cancel("2").unwrap();

    shop.place("4", paying(json!({"token": null, "intent": "ch"}))).unwrap();
    shop.pay("4", charged(refused())).unwrap();
    shop.place("3", paying(json!({"token": null, "intent": "ch"}))).unwrap();
    for command in [charged(done("ch")), refund(300), refunded(1, done("re")), refund_failed("re")]
    {
        shop.pay("3", command).unwrap();
    }
    shop.pay("3", dispute(1895, false)).unwrap();
    shop.pay("3", dispute(1895, true)).unwrap();

    shop.rules.locations = three_locations();
    shop.keep("C", receive(3, "main")).unwrap();
    shop.keep("C", move_units(2, "main", "berlin")).unwrap();
    shop.keep("C", expect(50)).unwrap();
    shop.place("5", paid_order(json!([waiting("C", 1)]))).unwrap();
    shop.keep("5", reroute("main", "berlin")).unwrap();
    shop.place("6", paid_order(json!([waiting("C", 3)]))).unwrap();
    shop.place("7", paid_order(json!([waiting("C", 1)]))).unwrap();
    shop.cancel("7").unwrap();
    shop.keep("C", receive(50, "main")).unwrap();

    shop.place_and_charge("8");
    shop.edit("8", swapping(700)).unwrap();
    shop.pay("8", confirm(200, "bank")).unwrap();
    shop.edit("8", adding("A", 50, 1)).unwrap();
    shop.ship("8", Ship::Accept).unwrap();
    shop.ship("8", Ship::Unaccept).unwrap();
    shop.send(&orders(), "8", edit(removing(&[(1, 1)]))).unwrap();
    for command in [dispatch(&[]), lose(1), request_return(&[(1, 1)]), Ship::CloseReturnRequests] {
        shop.ship("8", command).unwrap();
    }
    let mut exchange = paid_order(json!([download()]));
    exchange["replaces"] = "8".into();
    shop.place("9", exchange).unwrap();

    let note = order::NewNote { text: "Rang about the size".into() };
    shop.run(&orders(), "9", order::Command::AddNote(note)).unwrap();
    shop.run(&orders(), "9", order::Command::ChangeContact(Box::default())).unwrap();
    shop.run(&orders(), "9", order::Command::EraseContact(Default::default())).unwrap();

    let past = json!({"status": "shipped", "paid": 1895, "refunded": 500, "shipped_at": "2024-03-21T16:00:00Z"});
    shop.import("10", past).unwrap();
    shop
}

fn first_of_each_type(shop: Shop) -> BTreeMap<String, Value> {
    let mut written = BTreeMap::new();
    for event in shop.log {
        let data: Value = serde_json::from_str(event.data.as_str()).unwrap();
        let stored =
            json!({"stream": event.stream, "schema_version": event.schema_version, "data": data});
        written.entry(event.kind.to_string()).or_insert(stored);
    }
    written
}

#[test]
fn every_later_event_keeps_its_stored_form() {
    let mut written = first_of_each_type(later_story());
    let first_release: BTreeMap<String, Value> = serde_json::from_str(EXAMPLES).unwrap();
    written.retain(|kind, _| !first_release.contains_key(kind));
    assert_eq!(written, serde_json::from_str::<BTreeMap<_, _>>(LATER_EXAMPLES).unwrap());
}

#[test]
fn every_event_keeps_its_stored_form() {
    let mut written = first_of_each_type(story());
    let later: BTreeMap<String, Value> = serde_json::from_str(LATER_EXAMPLES).unwrap();
    written.retain(|kind, _| !later.contains_key(kind));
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
    let shown = catalog
        .examples
        .iter()
        .chain([&EXAMPLES, &LATER_EXAMPLES])
        .flat_map(parse)
        .map(|(kind, _)| kind);
    let kinds = catalog.kinds().map(|(_, kind)| kind.to_owned());
    assert_eq!(shown.collect::<BTreeSet<_>>(), kinds.collect());
}
