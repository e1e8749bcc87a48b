use std::time::Duration;

use ciranda_input::Checks;
use serde_json::json;

use super::shop::*;
use crate::events::shipment::Returned;
use crate::rules::Velocity;
use crate::services::fraud::{self, Decision::*};
use crate::services::order;
use crate::services::payment::Command::Expire;
use crate::services::shipping::{self, Command as Ship};

#[test]
fn an_order_is_delivered_once_it_is_shipped_and_every_parcel_has_arrived() {
    let mut shop = Shop::new();
    shop.place_and_charge("1");
    assert_eq!(shop.ship("1", dispatch(&[(1, 1), (1, 1)])).unwrap().parcel, Some(1));
    shop.ship("1", Ship::Deliver(shipping::Deliver { parcel: Some(1) })).unwrap();
    assert_eq!(
        shop.ship("1", dispatch(&[(1, 2)])),
        Err(shipping::Refusal::UnitsNotOutstanding { line: 1, remaining: 1 })
    );
    assert_eq!(shop.ship("1", dispatch(&[(3, 1)])), Err(shipping::Refusal::NoSuchLine(3)));
    assert_eq!(shop.ship("1", dispatch(&[])).unwrap().parcel, Some(2));
    assert_eq!(shop.kinds("order-1"), ["OrderCreated", "OrderPaid", "OrderShipped"]);
    assert_eq!(shop.cancel("1"), Err(order::Refusal::TooLateToCancel));

    shop.ship("1", Ship::Deliver(shipping::Deliver { parcel: None })).unwrap();
    assert_eq!(shop.kinds("order-1").last(), Some(&"OrderDelivered"));
    assert_eq!((shop.stock("A"), shop.stock("B")), ((7, 0), (9, 0)));
}

#[test]
fn cancelling_the_rest_after_a_parcel_arrived_delivers_the_order() {
    let mut shop = Shop::new();
    shop.place_and_charge("1");
    shop.ship("1", dispatch(&[(1, 1)])).unwrap();
    shop.ship("1", Ship::Deliver(shipping::Deliver { parcel: None })).unwrap();
    shop.cancel("1").unwrap();
    assert_eq!(shop.kinds("order-1")[3..], ["OrderShipped", "OrderDelivered"]);
    // Two thirds of line 1 and all of line 2, and not the fee.
    assert_eq!(shop.values("RefundRequested", "/amount"), [666 + 500]);
    assert_eq!((shop.stock("A"), shop.stock("B")), ((9, 0), (10, 0)));
}

#[test]
fn a_dispatch_that_beats_a_cancellation_refuses_it() {
    let mut shop = Shop::new();
    shop.place_and_charge("1");
    shop.send(&orders(), "1", order::Command::Cancel(order::Cancel { reason: None })).unwrap();
    shop.run(&shipments(), "1", dispatch(&[])).unwrap();
    assert_eq!(shop.kinds("shipment-1").last(), Some(&"CancellationRefused"));
    assert_eq!(shop.kinds("order-1").last(), Some(&"OrderShipped"));
    assert!(shop.values("RefundRequested", "").is_empty());
}

#[test]
fn lines_that_repeat_a_sku_are_reserved_together_or_not_at_all() {
    let mut shop = Shop::new();
    let line = |sku, quantity| json!({"sku": sku, "quantity": quantity, "unit_price": 1});
    shop.place("1", json!({"lines": [line("A", 6), line("B", 1), line("A", 6)]})).unwrap();
    assert_eq!(shop.values("OrderCancelled", "/detail"), ["A: 12 wanted, 10 available"]);
    assert_eq!((shop.stock("A"), shop.stock("B")), ((10, 0), (10, 0)));
}

#[test]
fn a_decline_or_a_deadline_releases_the_stock() {
    let mut shop = Shop::new();
    shop.place("1", json!({})).unwrap();
    shop.pay("1", charged(refused())).unwrap();
    shop.place("2", unpaid()).unwrap();
    assert_eq!(shop.stock("A"), (10, 3));
    assert_eq!(shop.ship("2", dispatch(&[])), Err(shipping::Refusal::NotPaid));
    shop.pay("2", Expire).unwrap();
    assert_eq!(shop.values("OrderCancelled", "/reason"), ["payment_declined", "payment_expired"]);
    assert_eq!(shop.stock("A"), (10, 0));
}

#[test]
fn only_dispatched_units_come_back_and_only_some_are_restocked() {
    let mut shop = Shop::new();
    shop.place_and_charge("1");
    shop.ship("1", dispatch(&[(1, 3)])).unwrap();
    let back = |line, quantity, restock| Returned { line, quantity, restock };
    shop.ship(
        "1",
        Ship::Return(shipping::Return {
            lines: vec![back(1, 1, true), back(1, 1, false)],
            location: None,
            reason: None,
            refund: false,
        }),
    )
    .unwrap();
    assert_eq!(shop.stock("A"), (8, 0));
    let refusal = shop.ship(
        "1",
        Ship::Return(shipping::Return {
            lines: vec![back(1, 2, true)],
            location: None,
            reason: None,
            refund: false,
        }),
    );
    assert_eq!(refusal, Err(shipping::Refusal::UnitsNotReturnable { line: 1, remaining: 1 }));
}

#[test]
fn the_same_id_is_a_repeat_only_with_the_same_content() {
    let mut shop = Shop::new();
    shop.place("1", json!({})).unwrap();
    shop.place("1", json!({"contact": {"name": "Other"}, "notify": true, "total": 1895})).unwrap();
    assert_eq!(shop.kinds("order-1"), ["OrderCreated"]);
    for change in [
        json!({"shipping_fee": 0}),
        json!({"ordered_at": "1970-01-01T00:00:00Z"}),
        json!({"payment": {"method": "card", "token": "other"}}),
    ] {
        assert!(matches!(shop.place("1", change), Err(order::Refusal::OrderIdTaken(_))));
    }
}

#[test]
fn every_field_at_fault_is_named() {
    let faults = Checks::of(&placement(json!({
        "id": "-x", "currency": "gbp", "total": 1, "payment": {"method": "card", "paid": true},
        "lines": [{"sku": "", "quantity": 0, "unit_price": 1}, {"quantity": 1, "unit_price": 1, "discount": 2}],
        "contact": {"email": "nobody"},
    })));
    let fields: Vec<_> = faults.into_iter().map(|fault| fault.field).collect();
    let expected = "id currency lines[0].sku lines[0].quantity lines[1].discount total payment.token payment.paid contact.email";
    assert_eq!(fields.join(" "), expected);
}

#[test]
fn each_fraud_decision_records_its_rule() {
    let mut shop = Shop::new();
    shop.rules.review_over.insert("GBP".into(), 1895);
    shop.rules.blocked_customers.insert("blocked".into());
    shop.rules.velocity = Some(Velocity { orders: 2, window: Duration::from_secs(3600) });
    let free = json!([{"quantity": 1, "unit_price": 1500}]);
    for (id, time) in [("1", "10:00"), ("2", "10:30"), ("3", "10:59"), ("4", "11:31")] {
        shop.place(id, json!({"lines": free, "ordered_at": format!("2020-01-01T{time}:00Z")}))
            .unwrap();
    }
    shop.place("5", json!({"customer_id": null, "shipping_fee": 396})).unwrap();
    shop.place("6", json!({"customer_id": "blocked"})).unwrap();
    assert_eq!(shop.values("FraudHeld", "/rule"), ["velocity", "amount"]);

    let (fraud, review) = (fraud::service(&shop.rules), |decision| {
        fraud::Command::Review(fraud::Review { decision, note: None })
    });
    shop.run(&fraud, "3", review(Approve)).unwrap();
    shop.run(&fraud, "3", review(Approve)).unwrap();
    assert_eq!(shop.run(&fraud, "3", review(Reject)), Err(fraud::Refusal::NotUnderReview));
    shop.run(&fraud, "3", fraud::Command::Expire).unwrap();
    shop.run(&fraud, "5", fraud::Command::Expire).unwrap();
    assert_eq!(shop.values("FraudCleared", "/rule"), ["none", "none", "none", "review"]);
    assert_eq!(shop.values("FraudRejected", "/rule"), ["block_list", "review_deadline"]);
    assert_eq!(shop.stock("A"), (10, 0));
}

#[test]
fn personal_data_stays_while_the_order_or_its_charge_is_open() {
    let mut shop = Shop::new();
    let erase = |shop: &mut Shop| {
        shop.run(&orders(), "1", order::Command::EraseContact(Default::default())).map(drop)
    };
    shop.place("1", json!({})).unwrap();
    assert_eq!(erase(&mut shop), Err(order::Refusal::OrderStillOpen));
    shop.cancel("1").unwrap();
    assert_eq!(erase(&mut shop), Err(order::Refusal::ChargeOutcomeUnknown));
    shop.pay("1", charged(refused())).unwrap();
    assert_eq!(erase(&mut shop), Ok(()));
    let change = order::Command::ChangeContact(Box::default());
    assert_eq!(shop.run(&orders(), "1", change), Err(order::Refusal::ContactErased));
}
