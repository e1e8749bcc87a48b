//! Locations, backorders and counts, as stories.

use serde_json::{Value, json};

use super::shop::*;
use crate::events::shipment::Returned;
use crate::levels::{FULL_LIST_EVERY, Levels};
use crate::location::{BadLocations, Locations, UnknownLocation};
use crate::services::inventory::{self, Command, Count, Refusal, Shelf, Since, Stale};
use crate::services::shipping::{self, Refusal as NotShipped};

pub fn three_locations() -> Locations {
    Locations::new(&["main", "berlin", "store"]).unwrap()
}

pub fn move_units(quantity: i64, from: &str, to: &str) -> Command {
    Command::Move(inventory::Move { from: from.into(), to: to.into(), quantity })
}

pub fn expect(quantity: i64) -> Command {
    Command::Expect(inventory::Expect { quantity })
}

pub fn reroute(from: &str, to: &str) -> Command {
    Command::Reroute(inventory::Reroute { from: from.into(), to: to.into() })
}

pub fn paid_order(lines: Value) -> Value {
    json!({"lines": lines, "payment": {"method": "external", "paid": true}})
}

fn line(sku: &str, quantity: i64) -> Value {
    json!({"sku": sku, "quantity": quantity, "unit_price": 100})
}

pub fn waiting(sku: &str, quantity: i64) -> Value {
    json!({"sku": sku, "quantity": quantity, "unit_price": 100, "backorder": true})
}

fn count(on_hand: i64, location: &str) -> Count {
    Count { on_hand, location: Some(location.into()), ..Count::default() }
}

fn dispatch_from(location: &str) -> shipping::Command {
    let location = Some(location.into());
    shipping::Command::Dispatch(shipping::Dispatch { location, ..Default::default() })
}

fn take_back(quantity: i64, location: Option<&str>) -> shipping::Command {
    let lines = vec![Returned { line: 1, quantity, restock: true }];
    shipping::Command::Return(shipping::Return {
        lines,
        location: location.map(Into::into),
        reason: None,
        refund: false,
    })
}

fn shop(stock: &[(&str, i64, &str)]) -> Shop {
    let mut shop = Shop::new();
    shop.rules.locations = three_locations();
    for &(sku, quantity, location) in stock {
        shop.keep(sku, receive(quantity, location)).unwrap();
    }
    shop
}

impl Shop {
    fn buy(&mut self, id: &str, lines: Value) -> bool {
        self.place(id, paid_order(lines)).unwrap();
        self.kinds(&format!("reservation-{id}"))[0] == "StockReserved"
    }

    /// From as few movements as time travel reads.
    fn levels(&self, sku: &str) -> Levels {
        let all = self.log.iter().rev().filter(|event| event.stream.parts() == ("stock", sku));
        Levels::after(&Vec::from_iter(all.take(FULL_LIST_EVERY as usize).cloned())).unwrap()
    }

    /// On hand and reserved, at `main`, `berlin` and `store`.
    fn shelves(&self, sku: &str) -> [(i64, i64); 3] {
        let at = |name: &str| self.levels(sku).at(&name.into());
        ["main", "berlin", "store"].map(|name| (at(name).on_hand, at(name).reserved))
    }

    /// Each order that has been given backordered units, in turn, with how many.
    fn filled(&self) -> Vec<(&str, i64)> {
        let orders = self.log.iter().filter(|event| event.kind == "BackorderFilled");
        let quantities = self.values("BackorderFilled", "/allocations/0/quantity");
        orders.zip(quantities).map(|(event, n)| (event.key(), n.as_i64().unwrap())).collect()
    }
}

#[test]
fn an_order_is_held_at_the_first_location_that_has_all_of_it() {
    let mut shop = shop(&[("X", 5, "main"), ("X", 5, "berlin"), ("X", 5, "store")]);
    shop.keep("Y", receive(1, "store")).unwrap();
    shop.keep("Y", receive(1, "berlin")).unwrap();
    assert!(shop.buy("1", json!([line("X", 2), line("Y", 1)])));
    assert_eq!(shop.shelves("X"), [(5, 0), (5, 2), (5, 0)]);
    assert_eq!(shop.kinds("reservation-1"), ["StockReserved"]);
}

#[test]
fn an_order_that_no_location_has_whole_is_held_line_by_line_in_its_own_order_of_preference() {
    let mut shop = shop(&[("X", 2, "main"), ("X", 2, "berlin"), ("X", 2, "store")]);
    let mut order = paid_order(json!([line("X", 1), line("X", 2)]));
    order["locations"] = json!(["store"]);
    shop.place("1", order).unwrap();
    let held = json!([
        {"line": 1, "location": "store", "quantity": 1},
        {"line": 2, "location": "store", "quantity": 1},
        {"line": 2, "location": "main", "quantity": 1},
    ]);
    assert_eq!(shop.values("StockAllocated", "/allocations"), [held]);
    assert!(!shop.buy("2", json!([line("X", 4)])));
    assert_eq!(shop.shelves("X"), [(2, 1), (2, 0), (2, 2)]);
}

#[test]
fn only_available_units_move() {
    let mut shop = shop(&[("X", 5, "main")]);
    shop.buy("1", json!([line("X", 3)]));
    let shelf =
        Shelf { sku: "X".into(), location: "main".into(), on_hand: 5, reserved: 3, available: 2 };
    assert_eq!(
        shop.keep("X", move_units(3, "main", "berlin")),
        Err(Refusal::NotAvailable { wanted: 3, shelf })
    );
    let unknown = UnknownLocation { field: "to", name: "Berlin".into() };
    assert_eq!(shop.keep("X", move_units(1, "main", "Berlin")), Err(unknown.into()));
    shop.keep("X", move_units(2, "main", "berlin")).unwrap();
    assert_eq!((shop.shelves("X"), shop.stock("X")), ([(3, 3), (2, 0), (0, 0)], (5, 3)));
}

#[test]
fn each_location_sends_its_part_and_a_fee_goes_with_the_last() {
    let mut shop = shop(&[("X", 2, "main"), ("X", 1, "berlin")]);
    shop.buy("1", json!([line("X", 3), {"quantity": 1, "unit_price": 50}]));
    assert_eq!(
        shop.ship("1", dispatch_from("store")),
        Err(NotShipped::NothingHeld("store".into()))
    );
    shop.ship("1", dispatch_from("berlin")).unwrap();
    assert_eq!(shop.shelves("X"), [(2, 2), (0, 0), (0, 0)]);
    shop.ship("1", dispatch_from("main")).unwrap();
    assert_eq!(shop.values("ShipmentDispatched", "/last"), [false, true]);

    shop.ship("1", take_back(2, None)).unwrap();
    assert_eq!(shop.shelves("X"), [(1, 0), (1, 0), (0, 0)]);
    shop.ship("1", take_back(1, Some("store"))).unwrap();
    assert_eq!(shop.shelves("X"), [(1, 0), (1, 0), (1, 0)]);
}

#[test]
fn a_return_to_a_location_that_has_closed_goes_to_the_first() {
    let mut shop = shop(&[("X", 1, "store")]);
    shop.buy("1", json!([line("X", 1)]));
    shop.ship("1", dispatch(&[])).unwrap();
    shop.rules.locations = Locations::new(&["berlin", "main"]).unwrap();
    shop.ship("1", take_back(1, None)).unwrap();
    assert_eq!(shop.shelves("X"), [(0, 0), (1, 0), (0, 0)]);
}

#[test]
fn a_reroute_moves_all_the_holds_or_none_and_leaves_a_parcel_that_is_not_booked_yet() {
    let mut shop = shop(&[("X", 3, "main"), ("Y", 1, "main"), ("X", 2, "berlin")]);
    shop.buy("1", json!([line("X", 3), line("Y", 1)]));
    assert!(matches!(
        shop.keep("1", reroute("main", "berlin")),
        Err(Refusal::NotAvailable { wanted: 3, .. })
    ));
    shop.send(&shipments(), "1", dispatch(&[(1, 1), (2, 1)])).unwrap();
    shop.keep("1", reroute("main", "berlin")).unwrap();
    assert_eq!(shop.shelves("X"), [(2, 0), (2, 2), (0, 0)]);
    assert_eq!(shop.keep("1", reroute("main", "berlin")), Err(Refusal::NothingHeld("main".into())));
    shop.cancel("1").unwrap();
    assert_eq!(shop.shelves("X"), [(2, 0), (2, 0), (0, 0)]);
}

#[test]
fn no_more_is_promised_than_is_expected_and_a_basket_is_still_whole_or_nothing() {
    let mut shop = shop(&[("X", 2, "main")]);
    shop.keep("X", expect(3)).unwrap();
    assert!(!shop.buy("1", json!([line("X", 3)])));
    assert!(!shop.buy("2", json!([waiting("X", 6)])));
    assert!(!shop.buy("3", json!([waiting("X", 3), line("none", 1)])));
    assert!(shop.buy("4", json!([waiting("X", 3), line("X", 2)])));
    assert_eq!(
        shop.values("StockBackordered", "/lines"),
        [json!([{"line": 1, "sku": "X", "quantity": 3}])]
    );
    assert!(!shop.buy("5", json!([waiting("X", 1)])));

    shop.keep("X", expect(1)).unwrap();
    assert_eq!((shop.levels("X").expected, shop.levels("X").backordered), (1, 3));
    assert_eq!(shop.kinds("order-4"), ["OrderCreated", "OrderPaid"]);
}

#[test]
fn whatever_frees_units_gives_them_to_the_oldest_order_that_waits() {
    let mut shop = shop(&[("X", 2, "main")]);
    shop.keep("X", expect(20)).unwrap();
    for (id, quantity) in [("sent", 1), ("cancelled", 1), ("1", 2), ("gone", 1), ("2", 2), ("3", 2)]
    {
        assert!(shop.buy(id, json!([waiting("X", quantity)])));
    }
    shop.cancel("gone").unwrap();
    shop.keep("X", receive(1, "berlin")).unwrap();
    shop.cancel("cancelled").unwrap();
    shop.ship("sent", dispatch(&[])).unwrap();
    shop.ship("sent", take_back(1, None)).unwrap();
    shop.keep("X", Command::Count(count(2, "store"), None)).unwrap();
    assert_eq!(shop.filled(), [("1", 1), ("1", 1), ("2", 1), ("2", 1), ("3", 1)]);
    assert_eq!((shop.levels("X").expected, shop.levels("X").backordered), (19, 1));
    assert!(!shop.buy("late", json!([line("X", 1)])));
}

#[test]
fn the_part_that_is_there_may_leave_and_the_rest_may_not() {
    let mut shop = shop(&[("X", 1, "main")]);
    shop.keep("X", expect(5)).unwrap();
    shop.buy("1", json!([waiting("X", 3)]));
    assert_eq!(
        shop.ship("1", dispatch(&[(1, 2)])),
        Err(NotShipped::UnitsNotHeld { line: 1, held: 1 })
    );
    shop.ship("1", dispatch(&[])).unwrap();
    assert_eq!(shop.ship("1", dispatch(&[])), Err(NotShipped::Backordered));
    shop.keep("X", receive(5, "berlin")).unwrap();
    shop.ship("1", dispatch(&[])).unwrap();
    assert_eq!(shop.values("ShipmentDispatched", "/last"), [false, true]);
    assert_eq!(shop.shelves("X"), [(0, 0), (3, 0), (0, 0)]);
}

#[test]
fn a_long_queue_is_filled_in_steps_and_its_units_are_not_on_sale_meanwhile() {
    let mut shop = shop(&[("X", 1, "store")]);
    shop.buy("first", json!([line("X", 1)]));
    shop.keep("X", expect(200)).unwrap();
    let ids: Vec<_> = (0..110).map(|id| id.to_string()).collect();
    ids.iter().for_each(|id| assert!(shop.buy(id, json!([waiting("X", 1)]))));
    let inventory = inventory::service(&shop.rules);
    shop.send(&inventory, "X", receive(112, "berlin")).unwrap();
    assert_eq!(shop.filled(), []);
    for (id, quantity, is_sold) in [("greedy", 3, false), ("lucky", 2, true), ("late", 1, false)] {
        let terms = placement(paid_order(json!([line("X", quantity)]))).terms(Default::default());
        shop.send(&inventory, id, Command::Reserve(terms.into())).unwrap();
        assert_eq!(shop.kinds(&format!("reservation-{id}")) == ["StockReserved"], is_sold);
    }
    assert!(shop.send(&inventory, "X", move_units(1, "berlin", "main")).is_err());
    while let Some(last) = shop.log.iter().rfind(|event| event.kind == "UnitsSetAside")
        && shop.levels("X").backordered > 0
    {
        shop.send(&inventory, "X", Command::Serve { sku: "X".into(), version: last.version })
            .unwrap();
    }
    assert_eq!(shop.values("UnitsSetAside", "/ticket"), [0, 32, 64, 96]);
    assert!(shop.filled().iter().map(|(id, _)| id).eq(&ids));
    // The movements about `store` are long past, and the last few still show it.
    assert_eq!(shop.shelves("X"), [(0, 0), (112, 112), (1, 1)]);
}

#[test]
fn a_location_that_is_short_keeps_units_elsewhere_for_its_orders() {
    let mut shop = shop(&[("X", 2, "main"), ("X", 3, "berlin")]);
    shop.buy("1", json!([line("X", 2)]));
    assert!(shop.keep("X", Command::Count(count(0, "main"), None)).unwrap().short_in.is_some());
    assert!(!shop.buy("2", json!([line("X", 2)])));
    assert!(shop.buy("3", json!([line("X", 1)])));
    shop.keep("1", reroute("main", "berlin")).unwrap();
    assert_eq!(shop.shelves("X"), [(0, 0), (3, 3), (0, 0)]);
}

#[test]
fn expected_units_go_first_to_the_holds_that_a_count_left_short() {
    let mut shop = shop(&[("X", 3, "main")]);
    shop.buy("1", json!([line("X", 3)]));
    shop.keep("X", Command::Count(count(0, "main"), None)).unwrap();
    shop.keep("X", expect(4)).unwrap();
    assert!(!shop.buy("2", json!([waiting("X", 2)])));
    assert!(shop.buy("3", json!([waiting("X", 1)])));
    shop.keep("X", receive(4, "main")).unwrap();
    assert_eq!(shop.filled(), [("3", 1)]);
}

#[test]
fn an_order_can_be_sent_again_after_a_location_that_it_prefers_has_closed() {
    let mut shop = shop(&[]);
    shop.place("1", json!({"locations": ["berlin"]})).unwrap();
    shop.rules.locations = Locations::default();
    shop.place("1", json!({"locations": ["berlin"]})).unwrap();
    let unknown = UnknownLocation { field: "locations", name: "berlin".into() };
    assert_eq!(shop.place("2", json!({"locations": ["berlin"]})), Err(unknown.into()));
}

#[test]
fn a_count_is_refused_if_the_stock_is_not_as_its_sender_saw_it() {
    let mut shop = shop(&[("X", 5, "main"), ("X", 7, "berlin")]);
    let seen = |on_hand| {
        Command::Count(Count { expected_on_hand: Some(on_hand), ..count(4, "berlin") }, None)
    };
    assert!(matches!(
        shop.keep("X", seen(12)),
        Err(Refusal::StaleCount { why: Stale::Changed, .. })
    ));
    shop.keep("X", seen(7)).unwrap();
    assert_eq!(shop.shelves("X"), [(5, 0), (4, 0), (0, 0)]);
}

#[test]
fn a_late_count_survives_movements_since_its_ledger_was_read_but_not_another_count() {
    let mut shop = shop(&[("X", 10, "main")]);
    let late = || {
        let count = Count { as_of: Some(Default::default()), ..count(8, "main") };
        Command::Count(count, Some(Ok(Since { version: 1, on_hand: 10, flow: 0 })))
    };
    shop.keep("X", move_units(3, "main", "berlin")).unwrap();
    shop.keep("X", Command::Count(count(1, "store"), None)).unwrap();
    shop.keep("X", late()).unwrap();
    assert_eq!(shop.shelves("X"), [(5, 0), (3, 0), (1, 0)]);
    assert!(matches!(shop.keep("X", late()), Err(Refusal::StaleCount { why: Stale::Changed, .. })));
}

#[test]
fn a_shop_has_up_to_a_thousand_locations_with_different_names() {
    let names: Vec<_> = (0..=1_000).map(|number| format!("store {number}")).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    assert!(Locations::new(&names[1..]).is_ok());
    assert_eq!(Locations::new(&names).unwrap_err(), BadLocations::Count);
    assert_eq!(Locations::new(&["a", "a"]).unwrap_err(), BadLocations::Repeated("a".into()));
    assert_eq!(Locations::new(&["a", ""]).unwrap_err(), BadLocations::Name("".into()));
}

#[test]
fn a_sku_with_a_decomposed_accent_takes_the_composed_ones_stock_to_the_end() {
    let (mut shop, composed, decomposed) = (Shop::new(), "caf\u{e9}", "cafe\u{301}");
    let line = json!({"sku": decomposed, "quantity": 2, "unit_price": 1});
    shop.keep(composed, receive(10, "main")).unwrap();
    shop.place("1", paid_order(json!([line]))).unwrap();
    shop.edit("1", json!({"add": [{"sku": decomposed, "quantity": 1, "unit_price": 0}]})).unwrap();
    assert_eq!(shop.stock(composed), (10, 3));

    // A SKU that has the very bytes comes first, but not for an order that is held already.
    shop.keep(decomposed, receive(5, "main")).unwrap();
    shop.place("2", paid_order(json!([line]))).unwrap();
    shop.ship("1", dispatch(&[])).unwrap();
    assert_eq!([shop.stock(composed), shop.stock(decomposed)], [(7, 0), (5, 2)]);
    assert_eq!(shop.values("OrderCreated", "/lines/0/sku"), [decomposed; 2]);
}
