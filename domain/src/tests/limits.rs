//! Each of one order's lists is filled to its limit, and the order must still be able to end.

use std::fmt::{Debug, Display};

use ciranda_kernel::{Service, Streams};
use serde_json::{Value, json};

use super::shop::*;
use crate::events::private::Contact;
use crate::events::shipment::{Returned, Shipment, ShipmentEvent};
use crate::limits::{ENTRIES_MAX, LINES_MAX, NAMED_LINES_MAX};
use crate::services::order;
use crate::services::shipping;

/// One order with no stock to hold, and this many lines of 2,000 units.
fn shop_with(lines: usize, unit_price: i64, paid: bool) -> Shop {
    let lines = vec![json!({"quantity": 2_000, "unit_price": unit_price}); lines];
    let payment = json!({"method": "external", "paid": paid});
    let mut shop = Shop::new();
    shop.place("1", json!({"lines": lines, "shipping_fee": 0, "payment": payment})).unwrap();
    shop
}

/// Checks that exactly `limit` commands are accepted, and what the next is told.
#[track_caller]
fn fill<A: Debug, R: Debug + Display + Into<&'static str>>(
    limit: usize,
    told: &str,
    mut send: impl FnMut(usize) -> Result<A, R>,
) {
    (0..limit).for_each(|n| drop(send(n).unwrap()));
    let refusal = send(limit).unwrap_err();
    assert!(refusal.to_string().contains(told), "{refusal}");
    assert_eq!(code(refusal), "order_limit_reached");
}

fn code(refusal: impl Into<&'static str>) -> &'static str {
    refusal.into()
}

fn take_back(lines: &[(u32, i64)]) -> shipping::Command {
    let back = |&(line, quantity)| Returned { line, quantity, restock: false };
    shipping::Command::Return(shipping::Return {
        lines: lines.iter().map(back).collect(),
        location: None,
        reason: None,
        refund: false,
    })
}

fn sum(amounts: Vec<Value>) -> i64 {
    amounts.iter().map(|amount| amount.as_i64().unwrap()).sum()
}

#[test]
fn past_the_limit_a_cancellation_is_still_refunded_and_all_that_is_owed_can_be_settled() {
    let mut shop = shop_with(1, 1, true);
    fill(ENTRIES_MAX, "500 refunds", |_| shop.send(&payments(), "1", refund(1)));
    shop.cancel("1").unwrap();
    assert_eq!(sum(shop.values("RefundRequested", "/amount")), 2_000);
    fill(ENTRIES_MAX, "500 settlements", |n| shop.send(&payments(), "1", settle(1, n)));
    shop.pay("1", settle(1, 0)).expect("a repeat adds nothing");
    shop.pay("1", settle(1_500, "the rest")).unwrap();
    assert_eq!(sum(shop.values("CreditNoteIssued", "/amount")), 2_000);
}

#[test]
fn past_the_limit_all_that_remains_can_be_dispatched_come_back_and_be_refunded() {
    let mut shop = shop_with(1, 1, true);
    fill(ENTRIES_MAX, "500 parcels", |_| shop.send(&shipments(), "1", dispatch(&[(1, 1)])));
    shop.ship("1", dispatch(&[(1, 1_500)])).unwrap();
    shop.ship("1", shipping::Command::Deliver(shipping::Deliver { parcel: None })).unwrap();
    assert_eq!(shop.kinds("order-1").last(), Some(&"OrderDelivered"));
    fill(ENTRIES_MAX, "500 returns", |_| shop.send(&shipments(), "1", take_back(&[(1, 1)])));
    shop.ship("1", take_back(&[(1, 1_500)])).unwrap();
    let units = |quantity| refund_units(&[(1, quantity)]);
    fill(ENTRIES_MAX, "500 refunds", |_| shop.send(&payments(), "1", units(1)));
    shop.pay("1", units(1_500)).unwrap();
}

#[test]
fn refunds_of_nothing_count_too() {
    let mut shop = shop_with(1, 0, true);
    shop.ship("1", dispatch(&[])).unwrap();
    let one_unit = || refund_units(&[(1, 1)]);
    fill(ENTRIES_MAX, "500 refunds", |_| shop.send(&payments(), "1", one_unit()));
}

#[test]
fn past_the_limit_a_receipt_is_accepted_only_if_it_completes_the_payment() {
    let mut shop = shop_with(1, 1, false);
    fill(ENTRIES_MAX, "500 receipts", |n| shop.send(&payments(), "1", confirm(1, &n.to_string())));
    shop.pay("1", confirm(1, "0")).expect("a repeat adds nothing");
    shop.pay("1", confirm(1_600, "the rest, and more")).unwrap();
    assert_eq!(shop.kinds("order-1").last(), Some(&"OrderPaid"));
    assert_eq!(shop.values("RefundRequested", "/amount"), [100]);
    assert_eq!(code(shop.pay("1", confirm(2_000, "again")).unwrap_err()), "order_limit_reached");
}

#[test]
fn entries_that_name_many_lines_reach_a_limit_sooner() {
    let mut shop = shop_with(LINES_MAX, 1, true);
    let each: Vec<_> = (1..=LINES_MAX as u32).map(|line| (line, 1)).collect();
    let limit = NAMED_LINES_MAX / LINES_MAX;
    fill(limit, "20000 lines in parcels", |_| shop.send(&shipments(), "1", dispatch(&each)));
    shop.send(&shipments(), "1", dispatch(&[])).unwrap();
    fill(limit, "20000 lines in returns", |_| shop.send(&shipments(), "1", take_back(&each)));
    let one_of_each = || refund_units(&each);
    fill(limit, "20000 lines in refunds", |_| shop.send(&payments(), "1", one_of_each()));
}

#[test]
fn a_contact_that_has_changed_too_often_can_still_be_erased() {
    let mut shop = shop_with(1, 1, true);
    fill(ENTRIES_MAX, "500 changes of contact", |n| {
        let contact = Contact { name: Some(n.to_string()), ..Contact::default() };
        shop.send(&orders(), "1", order::Command::ChangeContact(Box::new(contact)))
    });
    shop.cancel("1").unwrap();
    shop.run(&orders(), "1", order::Command::EraseContact(Default::default())).unwrap();
    assert_eq!(shop.kinds("private-1").last(), Some(&"ContactErased"));
}

#[test]
fn an_order_that_was_stored_past_a_limit_loads_and_ends() {
    let mut shop = shop_with(1, 1, true);
    for parcel in 1..=ENTRIES_MAX as u32 + 100 {
        let (carrier, tracking, lines) = (None, None, units(&[(1, 1)]));
        let event = ShipmentEvent::ShipmentDispatched {
            parcel,
            carrier,
            tracking,
            lines,
            last: false,
            allocations: vec![],
        };
        shop.send(&Unchecked, "1", event).unwrap();
    }
    assert_eq!(code(shop.ship("1", dispatch(&[(1, 1)])).unwrap_err()), "order_limit_reached");
    assert_eq!(shop.ship("1", dispatch(&[])).unwrap().parcel, Some(601));
    assert_eq!(shop.kinds("order-1").last(), Some(&"OrderShipped"));
}

/// Appends whatever it is given, as a release with no limits did.
struct Unchecked;

impl Service for Unchecked {
    const NAME: &str = "shipping";
    type Command = ShipmentEvent;
    type Answer = ();
    type Refusal = shipping::Refusal;

    fn decide(
        &self,
        id: &str,
        event: &ShipmentEvent,
        streams: &mut Streams<'_>,
    ) -> Result<(), Self::Refusal> {
        streams.append::<Shipment>(id, event.clone());
        Ok(())
    }
}
