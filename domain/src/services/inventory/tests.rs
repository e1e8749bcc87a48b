use super::*;
use crate::events::reservation::*;
use crate::tests::events::*;

/// A movement of `quantity` units, after which so many are on hand and reserved.
fn moved(
    sku: &str,
    how: fn(Movement) -> StockEvent,
    quantity: i64,
    (on_hand, reserved): (i64, i64),
) -> TestEvent {
    event::<Stock>(sku, how(Movement { quantity, on_hand, reserved, ..Movement::default() }))
}

fn on_the_shelf(sku: &str, quantity: i64) -> TestEvent {
    moved(sku, StockReceived, quantity, (quantity, 0))
}

fn items(all: &[(&str, i64)]) -> Vec<Item> {
    all.iter().map(|&(sku, quantity)| Item { sku: sku.into(), quantity }).collect()
}

/// From ten of each.
fn basket_held() -> [TestEvent; 3] {
    let basket = reserved(items(&[("A", 3), ("B", 1)]));
    [moved("A", UnitsHeld, 3, (10, 3)), moved("B", UnitsHeld, 1, (10, 1)), basket]
}

#[test]
fn a_basket_that_is_in_stock_is_held() {
    given(service(&rules()), [on_the_shelf("A", 10), on_the_shelf("B", 10)])
        .when_told(placed())
        .then(basket_held());
}

#[test]
fn if_one_item_is_short_nothing_is_held() {
    let short = vec![Shortage { sku: "A".into(), wanted: 3, available: 2 }];
    given(service(&rules()), [on_the_shelf("A", 2), on_the_shelf("B", 10)])
        .when_told(placed())
        .then([reservation(StockRejected { short, imported: false })]);
}

#[test]
fn units_that_are_held_for_another_order_are_not_on_sale() {
    let short = vec![Shortage { sku: "B".into(), wanted: 1, available: 0 }];
    given(service(&rules()), [on_the_shelf("A", 10), moved("B", UnitsHeld, 5, (5, 5))])
        .when_told(placed())
        .then([reservation(StockRejected { short, imported: false })]);
}

#[test]
fn a_declined_card_puts_the_basket_back_on_sale() {
    let (cause, items) = (Reason::PaymentDeclined.because(None), items(&[("A", 3), ("B", 1)]));
    given(service(&rules()), [placed()].into_iter().chain(basket_held()))
        .when_told(payment(PaymentFailed(cause.clone())))
        .then([
            moved("A", UnitsReleased, 3, (10, 0)),
            moved("B", UnitsReleased, 1, (10, 0)),
            reservation(StockReleased { cause, items, part_left: false }),
        ]);
}

#[test]
fn an_order_that_was_cancelled_first_holds_nothing() {
    let (cause, items) = (Reason::Requested.because(None), vec![]);
    let released = reservation(StockReleased { cause, items, part_left: false });
    given(service(&rules()), [on_the_shelf("A", 10), on_the_shelf("B", 10), released])
        .when_told(placed())
        .then([]);
}

#[test]
fn a_parcel_takes_its_units_off_the_shelf() {
    given(service(&rules()), [placed()].into_iter().chain(basket_held()))
        .when_told(dispatched(1, &[(1, 2)], false))
        .then([
            moved("A", UnitsDispatched, 2, (8, 1)),
            reservation(StockDispatched { parcel: 1, items: items(&[("A", 2)]) }),
        ]);
}

#[test]
fn a_late_count_is_refused_if_an_earlier_parcel_was_booked_after_its_ledger_was_read() {
    let booked_late = Movement { quantity: 2, on_hand: 8, as_of: Some(NOW), ..Movement::default() };
    let count = Count { on_hand: 8, as_of: Some(NOW), ..Count::default() };
    let (sku, location) = ("A".into(), Location::default());
    let shelf = Shelf { sku, location, on_hand: 8, reserved: 0, available: 8 };
    given(
        service(&rules()),
        [on_the_shelf("A", 10), event::<Stock>("A", UnitsDispatched(booked_late))],
    )
    .when("A", Command::Count(count, Some(Ok(Since { version: 1, on_hand: 10, flow: 0 }))))
    .then_refused(Refusal::StaleCount { why: Stale::Changed, shelf });
}

#[test]
fn a_count_records_the_difference_and_keeps_what_is_held() {
    given(service(&rules()), basket_held())
        .when("A", Command::Count(Count { on_hand: 2, ..Count::default() }, None))
        .answers(Answer { short_in: Some(2) })
        .then([moved("A", StockCounted, -8, (2, 3))]);
}
