//! A sound log with two locations and a queue of backorders, broken in one way at a time.

use ciranda_kernel::Position;

use super::broken::each_is_caught;
use super::{Log, log};

const FILL: &str = r#"stock-A UnitsHeld@2 {"ticket""#;
const SHORT_COUNT: &str =
    r#"stock-A StockCounted {"quantity":-2,"on_hand":0,"reserved":2,"expected":4,"backordered":1}"#;
const BACKORDER: &str = r#"stock-A UnitsBackordered@3 {"quantity":2,"on_hand":0,"reserved":2,"expected":4,"backordered":3,"ticket":1}"#;

fn sound() -> Log {
    log(include_str!("locations.txt"))
}

fn changing(start: &str, from: &str, to: &str) -> Log {
    sound().changing(start, from, to)
}

#[tokio::test]
async fn it_is_clean() {
    let report = sound().audit().await;
    assert!(report.is_clean(), "{:#?}", report.faults);
}

#[tokio::test]
async fn units_may_be_set_aside_only_until_inventory_has_passed_the_event_that_says_so() {
    let set_aside = r#"stock-A UnitsSetAside {"quantity":1,"on_hand":3,"reserved":2,"expected":3,"backordered":3}"#;
    let log = sound().ending_before(FILL).then(set_aside);
    let checkpoint = Some(Position(log.lines.len() as u64 - 1));
    assert!(Log { checkpoint, ..log.clone() }.audit().await.is_clean());
    each_is_caught([(log, "1 are free, and order 2 still waits")]).await;
}

#[rustfmt::skip]
#[tokio::test]
async fn locations_and_queues_that_do_not_add_up() {
    each_is_caught([
        (changing("stock-A UnitsHeld@1", "main", "store"), "1 held of 0, in store"),
        (changing("stock-A UnitsRerouted", "berlin", "store"), "1 held of 0, in store"),
        (changing("stock-A UnitsMoved", "1", "4"), "4 were moved at 2, of 3 in main"),
        (changing("stock-A UnitsMoved", ":2", ":3"), "in main, on_hand is 3 at 2"),
        (changing("stock-A UnitsExpected", r#","locations":[]"#, ""), "leaves out the balances in berlin"),
        (changing("stock-A UnitsExpected", "4", "2"), "3 are promised at"),
        (sound().ending_before("order-3 OrderCreated").then(SHORT_COUNT).then(BACKORDER), "5 are promised at"),
        (changing("stock-A UnitsHeld@2", "2,", "1,"), "was backordered at 21, with units on sale"),
        (changing(FILL, "@2", "@3"), "order 3 took units at 42, while 2 waited"),
        (changing(FILL, r#""ticket":0,"#, ""), "took units at 42, while 2 waited"),
        (changing(FILL, "1,", "2,"), "order 2 left the queue with 2, of 1"),
        (sound().ending_before(FILL), "1 are free, and order 2 still waits"),
        (sound().without("reservation-2 BackorderFilled"), "2 are backordered, and orders account for 3"),
        (sound().twice("reservation-2 BackorderFilled"), "given more than it waited for"),
        (sound().twice("reservation-1 StockRerouted"), "rerouted units that it did not hold"),
        (sound().without("reservation-2 StockAllocated"), "its basket was not held whole"),
        (changing("order-3 OrderCreated", "true", "false"), "backordered that may not be"),
        (changing("shipment-1 ShipmentDispatched", "berlin", "main"), "where its units were not held"),
        (changing("shipment-1 ShipmentDispatched", r#"n","quantity":1"#, r#"n","quantity":2"#), "are not its lines"),
    ]).await;
}
