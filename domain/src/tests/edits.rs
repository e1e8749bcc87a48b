//! Edits, as stories. The usual order is three of `A` for 1000, one of `B` for 500, and 395 for shipping.

use serde_json::{Value, json};

use super::cards::{answer, hold, paying, retry};
use super::shop::*;
use super::stock::{expect, paid_order, three_locations, waiting};
use super::tenders::on_account;
use crate::services::order::Refusal;
use crate::services::payment::{self, GatewayAnswer, Report};
use crate::services::shipping::{self, Refusal as NotShipped};

pub fn removing(lines: &[(u32, i64)]) -> Value {
    json!({"remove": units(lines)})
}

pub fn adding(sku: &str, quantity: i64, unit_price: i64) -> Value {
    json!({"add": [{"sku": sku, "quantity": quantity, "unit_price": unit_price}]})
}

/// The one of `B`, for one of `A`.
pub fn swapping(unit_price: i64) -> Value {
    json!({"remove": units(&[(2, 1)]), "add": adding("A", 1, unit_price)["add"]})
}

pub fn paid() -> Shop {
    let mut shop = Shop::new();
    shop.place_and_charge("1");
    shop
}

fn held() -> Shop {
    let mut shop = Shop::new();
    shop.place("1", paying(json!({"capture": "on_dispatch"}))).unwrap();
    shop.pay("1", charged(hold())).unwrap();
    shop
}

fn captured(amount: i64) -> payment::Command {
    charged(GatewayAnswer::DoneFor { reference: "ch".into(), amount })
}

impl Shop {
    pub fn amounts(&self, kind: &str) -> Vec<i64> {
        self.values(kind, "/amount").iter().filter_map(Value::as_i64).collect()
    }
}

#[test]
fn a_dropped_line_is_refunded_once_whatever_ends_the_order() {
    let mut shop = paid();
    assert_eq!(shop.edit("1", removing(&[(2, 1)])).unwrap().edit, Some(1));
    assert_eq!(shop.stock("B"), (10, 0));
    assert_eq!(shop.values("OrderEdited", "/total"), [1395]);
    assert_eq!(shop.amounts("CreditNoteIssued"), [500]);
    shop.pay("1", refunded(1, done("re"))).unwrap();
    shop.ship("1", dispatch(&[(1, 1)])).unwrap();
    shop.ship("1", fail(&[])).unwrap();
    assert_eq!(shop.amounts("RefundRequested"), [500, 666]);
    assert_eq!(shop.amounts("CreditNoteIssued"), [500]);
}

#[test]
fn a_swap_at_one_price_moves_no_money_even_after_most_has_been_refunded() {
    let mut shop = paid();
    shop.pay("1", refund(1800)).unwrap();
    shop.edit("1", swapping(500)).unwrap();
    assert_eq!(shop.amounts("RefundRequested"), [1800]);
    assert_eq!(shop.amounts("InvoiceIssued"), [1895, 500]);
    assert_eq!(shop.amounts("CreditNoteIssued"), [500]);
    shop.ship("1", dispatch(&[])).unwrap();
    assert_eq!((shop.stock("A"), shop.stock("B")), ((6, 0), (10, 0)));
}

#[test]
fn nothing_leaves_until_what_an_edit_adds_is_paid_for_or_removed() {
    let ways: [fn(&mut Shop); 3] = [
        |shop| _ = shop.pay("1", confirm(200, "bank")).unwrap(),
        |shop| _ = shop.edit("1", removing(&[(1, 1)])).unwrap(),
        |shop| {
            for command in [retry(), answer(2, refused()), retry(), answer(3, done("ch_3"))] {
                shop.pay("1", command).unwrap();
            }
            assert_eq!(shop.amounts("PaymentReceived"), [1895, 200]);
        },
    ];
    for end_the_wait in ways {
        let mut shop = paid();
        shop.edit("1", swapping(700)).unwrap();
        assert_eq!(shop.ship("1", dispatch(&[(1, 1)])), Err(NotShipped::NotPaid));
        end_the_wait(&mut shop);
        shop.ship("1", dispatch(&[])).unwrap();
        assert_eq!(shop.pay("1", retry()), Err(payment::Refusal::NothingToRetry));
        assert_eq!(shop.amounts("PaymentSucceeded"), [1895]);
    }
}

#[test]
fn a_card_that_an_edit_made_needless_stays_withdrawn_when_the_next_edit_needs_money() {
    let mut shop = paid();
    shop.edit("1", adding("B", 1, 500)).unwrap();
    shop.pay("1", retry()).unwrap();
    shop.edit("1", removing(&[(3, 1)])).unwrap();
    shop.edit("1", adding("B", 1, 300)).unwrap();
    shop.pay("1", report(Report::Withdrawn { attempt: 2 })).unwrap();
    shop.pay("1", retry()).unwrap();
    assert_eq!(shop.amounts("ChargeRequested"), [500, 300]);
}

#[test]
fn a_surplus_that_went_back_does_not_pay_for_an_edit() {
    let mut shop = Shop::new();
    shop.place("1", unpaid()).unwrap();
    shop.pay("1", confirm(2000, "bank")).unwrap();
    shop.edit("1", adding("B", 1, 100)).unwrap();
    assert_eq!(shop.values("OrderEdited", "/due"), [100]);
}

#[test]
fn a_free_order_that_was_placed_as_paid_has_not_paid_for_what_is_added() {
    let mut shop = Shop::new();
    let mut free = paid_order(json!([{"sku": "A", "quantity": 1, "unit_price": 0}]));
    free["shipping_fee"] = 0.into();
    shop.place("1", free).unwrap();
    shop.edit("1", adding("B", 1, 100)).unwrap();
    assert_eq!(shop.ship("1", dispatch(&[])), Err(NotShipped::NotPaid));
    assert_eq!(shop.amounts("PaymentReceived"), [0; 0]);
}

#[test]
fn cancelling_an_order_with_money_due_gives_back_only_what_was_paid() {
    let mut shop = paid();
    shop.edit("1", adding("B", 2, 500)).unwrap();
    shop.cancel("1").unwrap();
    assert_eq!(
        (shop.amounts("RefundRequested"), shop.amounts("DebtCredited")),
        (vec![1895], vec![1000])
    );
    assert_eq!(shop.stock("B"), (10, 0));
}

#[test]
fn a_hold_is_captured_and_invoiced_for_what_the_order_is_then_worth() {
    let mut shop = held();
    shop.edit("1", removing(&[(1, 1)])).unwrap();
    shop.edit("1", adding("B", 1, 100)).unwrap();
    shop.ship("1", dispatch(&[])).unwrap();
    assert_eq!(shop.amounts("CaptureRequested"), [1662]);
    shop.pay("1", captured(1662)).unwrap();
    assert_eq!(shop.kinds("invoice-1"), ["InvoiceIssued"]);
    assert_eq!(
        shop.values("InvoiceIssued", "/taxes/0"),
        [json!({"rate": null, "net": 1562, "tax": 100})]
    );
}

#[test]
fn what_a_hold_does_not_cover_is_due_and_a_second_card_follows_its_capture() {
    let mut shop = held();
    shop.edit("1", adding("B", 1, 500)).unwrap();
    assert_eq!(shop.ship("1", dispatch(&[])), Err(NotShipped::NotPaid));
    shop.pay("1", retry()).unwrap();
    assert_eq!(
        (shop.amounts("CaptureRequested"), shop.amounts("ChargeRequested")),
        (vec![1895], vec![])
    );
    shop.pay("1", charged(done("ch"))).unwrap();
    shop.pay("1", answer(2, done("ch_2"))).unwrap();
    assert_eq!(
        (shop.amounts("PaymentReceived"), shop.amounts("InvoiceIssued")),
        (vec![1895, 500], vec![2395])
    );
    shop.ship("1", dispatch(&[])).unwrap();

    let mut shop = held();
    shop.edit("1", adding("B", 1, 500)).unwrap();
    shop.pay("1", confirm(500, "bank")).unwrap();
    shop.ship("1", dispatch(&[])).unwrap();
    assert_eq!(shop.amounts("CaptureRequested"), [1895]);
}

#[test]
fn a_refund_at_the_gateway_counts_while_an_edit_has_left_money_due() {
    let mut shop = held();
    shop.edit("1", adding("B", 1, 500)).unwrap();
    shop.pay("1", payment::Command::Capture).unwrap();
    let unasked = Report::UnaskedRefund { charge: "ch".into(), reference: "re".into(), amount: 95 };
    let reports = vec![Report::Charge { attempt: 1, answer: done("ch") }, unasked];
    shop.pay("1", payment::Command::Record(reports)).unwrap();
    assert_eq!(
        (shop.amounts("InvoiceIssued"), shop.amounts("CreditNoteIssued")),
        (vec![2395], vec![95])
    );
    shop.pay("1", confirm(500, "bank")).unwrap();
    shop.ship("1", dispatch(&[])).unwrap();
}

#[test]
fn a_capture_of_part_of_a_hold_cannot_cover_a_later_edit() {
    let mut shop = held();
    shop.edit("1", removing(&[(2, 1)])).unwrap();
    shop.ship("1", dispatch(&[(1, 1)])).unwrap();
    shop.edit("1", adding("B", 1, 500)).unwrap();
    assert_eq!(shop.values("OrderEdited", "/due"), [0, 500]);
    assert_eq!(shop.ship("1", dispatch(&[])), Err(NotShipped::NotPaid));
}

#[test]
fn an_order_on_account_ships_whatever_an_edit_adds_to_its_debt() {
    let mut shop = Shop::new();
    shop.place("1", on_account()).unwrap();
    shop.edit("1", swapping(800)).unwrap();
    shop.ship("1", dispatch(&[])).unwrap();
    assert_eq!(shop.values("InvoiceIssued", "/due_on"), ["1970-01-31", "1970-01-31"]);
    shop.pay("1", confirm(2195, "bank")).unwrap();
    assert_eq!(
        (shop.amounts("PaymentSucceeded"), shop.amounts("RefundRequested")),
        (vec![2195], vec![])
    );
}

#[test]
fn removing_all_that_is_left_ends_the_order_with_its_fee_only_if_nothing_has_left() {
    let everything = || removing(&[(1, 3), (2, 1)]);
    let mut shop = paid();
    shop.edit("1", everything()).unwrap();
    assert_eq!(
        (shop.amounts("RefundRequested"), shop.amounts("CreditNoteIssued")),
        (vec![1895], vec![1895])
    );
    assert_eq!(shop.values("OrderCancelled", "/reason"), ["requested"]);
    assert_eq!((shop.stock("A"), shop.stock("B")), ((10, 0), (10, 0)));

    let mut shop = held();
    shop.edit("1", everything()).unwrap();
    assert_eq!(shop.payment_after(3), ["PaymentAdjusted", "PaymentAbandoned", "VoidRequested"]);

    let mut shop = paid();
    shop.ship("1", dispatch(&[(1, 3)])).unwrap();
    shop.edit("1", removing(&[(2, 1)])).unwrap();
    assert_eq!(shop.amounts("RefundRequested"), [500]);
    assert!(shop.kinds("order-1").contains(&"OrderShipped"));
}

#[test]
fn a_refused_edit_leaves_the_order_as_it_was_and_its_line_numbers_free() {
    let mut shop = paid();
    let mut too_many = swapping(500);
    too_many["add"][0]["quantity"] = 8.into();
    shop.edit("1", too_many).unwrap();
    shop.send(&orders(), "1", edit(swapping(500))).unwrap();
    shop.ship("1", dispatch(&[(2, 1)])).unwrap();
    assert_eq!(shop.values("EditRefused", "/reason"), ["out_of_stock", "already_dispatched"]);
    assert_eq!((shop.stock("A"), shop.stock("B")), ((10, 3), (9, 0)));
    assert_eq!(shop.payment_after(3), [""; 0]);

    shop.edit("1", adding("B", 1, 0)).unwrap();
    shop.ship("1", dispatch(&[(3, 1)])).unwrap();
    assert_eq!(shop.stock("B"), (8, 0));
    shop.send(&orders(), "1", edit(adding("B", 1, 0))).unwrap();
    shop.ship("1", fail(&[])).unwrap();
    assert_eq!(shop.values("EditRefused", "/reason")[2], "order_ended");
    assert_eq!((shop.stock("A"), shop.stock("B")), ((10, 0), (8, 0)));
}

#[test]
fn an_edit_that_is_known_to_fail_records_nothing() {
    let mut shop = Shop::new();
    shop.place("1", json!({"prices_include_tax": true})).unwrap();
    assert_eq!(shop.edit("1", swapping(1)), Err(Refusal::TooEarlyToEdit));
    shop.pay("1", charged(done("ch"))).unwrap();
    shop.ship("1", dispatch(&[(1, 2)])).unwrap();
    assert_eq!(shop.edit("1", removing(&[(3, 1)])), Err(Refusal::NoSuchLine(3)));
    let too_many = Err(Refusal::UnitsNotOutstanding { line: 1, remaining: 1 });
    assert_eq!(shop.edit("1", removing(&[(1, 1), (1, 1)])), too_many);
    let overtaxed = shop.edit("1", json!({"add": [{"quantity": 1, "unit_price": 5, "tax": 6}]}));
    assert!(overtaxed.unwrap_err().to_string().starts_with("add[0].tax must be at most 5"));
    assert!(!shop.kinds("order-1").contains(&"EditRequested"));

    shop.send(&orders(), "1", edit(swapping(1))).unwrap();
    assert_eq!(shop.edit("1", swapping(1)), Err(Refusal::EditInProgress));
    shop.ship("1", dispatch(&[])).unwrap();
    assert_eq!(shop.edit("1", adding("A", 1, 1)), Err(Refusal::TooLateToEdit));
}

#[test]
fn an_order_with_its_edits_stays_within_the_limits_of_a_new_one() {
    let mut shop = paid();
    let mut told = |request| shop.send(&orders(), "1", edit(request)).unwrap_err().to_string();
    assert!(told(adding("A", 1, 1_000_000_000_000_000)).ends_with("minor units"));
    let lines = |count, line: Value| json!({"add": vec![line; count]});
    assert!(told(lines(4_999, json!({"quantity": 1, "unit_price": 0}))).ends_with("5000 lines"));
    let long = json!({"quantity": 1, "unit_price": 0, "name": "n".repeat(2_000)});
    assert!(told(lines(200, long.clone())).ends_with("256 KiB in one edit"));
    let rated = |n: u32| json!({"quantity": 1, "unit_price": 0, "tax_rate": n.to_string()});
    assert!(told(json!({"add": Vec::from_iter((0..=100).map(rated))})).ends_with("rates of tax"));
    (0..3).for_each(|_| drop(shop.edit("1", lines(120, long.clone())).unwrap()));
    assert!(shop.edit("1", lines(120, long)).unwrap_err().to_string().ends_with("KiB of lines"));

    let mut shop = paid();
    for _ in 0..100 {
        shop.send(&orders(), "1", edit(adding("none", 1, 1))).unwrap();
        shop.react();
    }
    assert!(shop.edit("1", swapping(1)).unwrap_err().to_string().contains("100 edits"));
    shop.cancel("1").unwrap();
}

#[test]
fn added_lines_are_held_where_the_rest_is_and_removed_units_leave_the_least_liked_place() {
    let mut shop = Shop::new();
    shop.rules.locations = three_locations();
    for (sku, location) in [("A", "berlin"), ("C", "berlin"), ("C", "store")] {
        shop.keep(sku, receive(2, location)).unwrap();
    }
    shop.place("1", paid_order(json!([waiting("C", 3)]))).unwrap();
    shop.edit("1", json!({"remove": units(&[(1, 2)]), "add": [waiting("A", 1)]})).unwrap();
    shop.ship("1", dispatch(&[])).unwrap();
    let at_berlin = |line| json!({"line": line, "location": "berlin", "quantity": 1});
    assert_eq!(
        shop.values("ShipmentDispatched", "/allocations"),
        [json!([at_berlin(1), at_berlin(2)])]
    );
    assert_eq!(shop.stock("C"), (3, 0));
}

#[test]
fn what_an_edit_backorders_waits_behind_the_orders_that_came_before_it() {
    let mut shop = Shop::new();
    shop.keep("C", expect(9)).unwrap();
    for id in ["1", "2"] {
        shop.place(id, paid_order(json!([waiting("C", 2)]))).unwrap();
    }
    shop.edit("1", json!({"remove": units(&[(1, 1)]), "add": [waiting("C", 1)]})).unwrap();
    shop.keep("C", receive(3, "main")).unwrap();
    shop.ship("2", dispatch(&[(1, 2)])).unwrap();
    assert_eq!(
        shop.ship("1", dispatch(&[(2, 1)])),
        Err(NotShipped::UnitsNotHeld { line: 2, held: 0 })
    );
    shop.keep("C", receive(1, "main")).unwrap();
    shop.ship("1", dispatch(&[])).unwrap();
    assert_eq!(shop.stock("C"), (0, 0));
}

#[test]
fn units_that_cannot_be_shipped_are_refunded_and_the_rest_can_leave_at_once() {
    let mut shop = paid();
    shop.send(&shipments(), "1", fail(&[(1, 1)])).unwrap();
    shop.ship("1", dispatch(&[])).unwrap();
    assert_eq!(shop.values("ShipmentDispatched", "/lines"), [json!(units(&[(1, 2), (2, 1)]))]);
    assert_eq!(
        (shop.amounts("RefundRequested"), shop.amounts("CreditNoteIssued")),
        (vec![333], vec![333])
    );
    assert_eq!(shop.stock("A"), (8, 0));
    shop.pay("1", refund_units(&[(1, 2)])).unwrap();
    assert_eq!(shop.amounts("RefundRequested"), [333, 667]);

    let mut shop = paid();
    let too_many = Err(NotShipped::UnitsNotOutstanding { line: 2, remaining: 1 });
    assert_eq!(shop.ship("1", fail(&[(2, 2)])), too_many);
    shop.ship("1", fail(&[(1, 3), (2, 1)])).unwrap();
    assert_eq!(shop.values("OrderCancelled", "/reason"), ["shipment_failed"]);
}

#[test]
fn picking_and_a_change_shut_each_other_out() {
    let mut shop = paid();
    shop.ship("1", shipping::Command::Accept).unwrap();
    assert_eq!(shop.cancel("1"), Err(Refusal::BeingPicked));
    assert_eq!(shop.edit("1", swapping(1)), Err(Refusal::BeingPicked));
    shop.ship("1", shipping::Command::Unaccept).unwrap();
    shop.send(&orders(), "1", edit(swapping(1))).unwrap();
    assert_eq!(shop.ship("1", shipping::Command::Accept), Err(NotShipped::EditInProgress));
    shop.ship("1", shipping::Command::Accept).unwrap();
    shop.ship("1", dispatch(&[(1, 1)])).unwrap();
    shop.send(&orders(), "1", crate::services::order::Command::Cancel(Default::default())).unwrap();
    assert_eq!(shop.ship("1", shipping::Command::Accept), Err(NotShipped::BeingCancelled));
}
