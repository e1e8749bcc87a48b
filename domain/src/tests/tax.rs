//! Worked examples of pricing an order, and of what its refunds credit.

use ciranda_input::{BadInput, parse_json};
use serde_json::{Value, json};

use super::shop::*;
use crate::money::{spread, unit_figure};
use crate::pricing::net_discount;
use crate::services::order::Placement;
use crate::services::payment::{Command, Refund, Refusal, Settlement};
use crate::tax::Rate;
use crate::terms::Terms;

fn priced(changes: Value) -> Terms {
    placement(changes).terms(Default::default())
}

fn line(unit_price: i64, rate: &str) -> Value {
    json!({"quantity": 1, "unit_price": unit_price, "tax_rate": rate})
}

/// Paid for outside the gateway, and dispatched.
fn sold(mut order: Value) -> Shop {
    order["payment"] = json!({"method": "external", "paid": true});
    order["shipping_fee"] = order["shipping_fee"].as_i64().unwrap_or(0).into();
    let mut shop = Shop::new();
    shop.place("1", order).unwrap();
    shop.ship("1", dispatch(&[])).unwrap();
    shop
}

fn two_rates() -> Shop {
    sold(json!({"lines": [line(10_000, "21"), line(10_000, "9")]}))
}

fn shipping() -> Command {
    Command::Refund(Refund { shipping: true, ..Refund::default() })
}

/// Each credit note's tax.
fn credited(shop: &Shop) -> Vec<i64> {
    let tax = |at: &Value| at["tax"].as_i64().unwrap();
    let notes = shop.values("CreditNoteIssued", "/taxes");
    notes.iter().map(|taxes| taxes.as_array().unwrap().iter().map(tax).sum()).collect()
}

#[test]
fn a_rate_is_a_plain_decimal_from_0_to_100() {
    let read = |text: &str| text.parse::<Rate>().ok().map(String::from);
    for (text, rate) in
        [("0", "0"), ("100.00", "100"), ("08.8750", "8.875"), ("0.000000001", "0.000000001")]
    {
        assert_eq!(read(text).as_deref(), Some(rate));
    }
    let too_long = "9".repeat(40);
    for text in [
        "",
        ".5",
        "5.",
        "-0",
        "+5",
        "5%",
        " 5",
        "5,5",
        "1e1",
        "100.1",
        "0.0000000001",
        "٥",
        &too_long,
    ] {
        assert_eq!(read(text), None, "{text}");
    }
}

#[test]
fn gross_prices_hold_their_tax_and_it_is_summed_by_rising_rate() {
    let lines = json!([{"quantity": 2, "unit_price": 1210, "tax_rate": "21.0"}, line(1090, "9")]);
    let terms = priced(json!({
        "prices_include_tax": true, "lines": lines, "shipping_fee": 605, "shipping_tax_rate": "21",
    }));
    let taxes =
        json!([{"rate": "9", "net": 1000, "tax": 90}, {"rate": "21", "net": 2500, "tax": 525}]);
    assert_eq!((terms.total, json!(terms.taxes())), (4115, taxes));
}

#[test]
fn tax_is_rounded_half_up_for_each_line_unless_an_amount_is_sent() {
    let sent = |tax| json!({"quantity": 1, "unit_price": 100, "tax_rate": "10", "tax": tax});
    let terms = priced(json!({"lines": [line(104, "10"), line(105, "10"), sent(0), sent(11)]}));
    assert_eq!(Vec::from_iter(terms.lines.iter().map(|line| line.tax)), [10, 11, 0, 11]);
    let gross = priced(json!({"prices_include_tax": true, "lines": [line(3, "20")]}));
    assert_eq!(gross.lines[0].tax, 1);
}

#[test]
fn an_orders_discount_is_spread_by_value_before_tax() {
    assert_eq!(spread(100, &[1000, 1000, 1000]), [34, 33, 33]);
    assert_eq!(spread(10, &[0, 14, 25, 61]), [0, 1, 3, 6]);
    let lines = json!([{"quantity": 1, "unit_price": 1500, "discount": 500, "tax_rate": "21"}, line(2000, "9")]);
    let terms = priced(json!({"lines": lines, "discount": 100, "shipping_fee": 0}));
    let amounts = terms.lines.iter().map(|line| (line.discount, line.order_discount, line.tax));
    assert_eq!(Vec::from_iter(amounts), [(533, 33, 203), (67, 67, 174)]);
    assert_eq!(terms.total, 2900 + 377);
}

#[test]
fn a_gross_line_is_printed_with_its_net_price_and_discount() {
    let lines = json!([{"quantity": 3, "unit_price": 999, "discount": 121, "tax_rate": "21"}]);
    let line = &priced(json!({"prices_include_tax": true, "lines": lines})).lines[0];
    assert_eq!((line.total() - line.tax, net_discount(line)), (2377, 100));
    let each =
        [(2477, 3, "EUR"), (2000, 2, "EUR"), (25, 2, "JPY"), (-20, 1, "KWD"), (999, 1000, "JPY")];
    let each = each.map(|(amount, quantity, currency)| unit_figure(amount, quantity, currency));
    assert_eq!(each, ["8.2567", "10.00", "12.50", "-0.020", "1.00"]);
}

#[test]
fn prices_that_cannot_be_are_refused_by_their_field() {
    let gross = |line| json!({"prices_include_tax": true, "lines": [line]});
    let huge = json!({"quantity": 1_000_000_000, "unit_price": 1_000_000_000_000_000_i64, "tax_rate": "100"});
    let rates = Vec::from_iter((0..=100).map(|rate| line(1, &rate.to_string())));
    let pairs = Value::from_iter((0..=50).map(|key| (key.to_string(), "")));
    for (changes, field, words) in [
        (json!({"lines": [line(1, "101")]}), "lines[0].tax_rate", "from 0 to 100"),
        (json!({"shipping_tax_rate": 21}), "shipping_tax_rate", "expected a string"),
        (gross(json!({"quantity": 1, "unit_price": 5, "tax": 6})), "lines[0].tax", "at most 5"),
        (
            gross(json!({"quantity": 1, "unit_price": 5, "tax": 1, "discount": 6})),
            "lines[0].discount",
            "price",
        ),
        (json!({"prices_include_tax": true, "shipping_tax": 396}), "shipping_tax", "at most"),
        (json!({"discount": 1351}), "discount", "at most 1350"),
        (json!({"shipping_tax_rate": "20", "total": 1895}), "total", "come to 1974"),
        (json!({"lines": [huge], "discount": 5}), "total", "at most"),
        (json!({"lines": rates}), "lines", "100 different rates"),
        (json!({"metadata": pairs}), "metadata", "50 pairs"),
        (json!({"metadata": {"gift": true}}), "metadata.gift", "expected a string"),
        (json!({"billing": {"vat": "1"}}), "billing.vat", "not a known field"),
    ] {
        let mut body = json!(placement(json!({})));
        body.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let Err(BadInput::Invalid(faults)) =
            parse_json::<Placement>(body.to_string().as_bytes(), None)
        else {
            panic!("{field} was accepted");
        };
        assert!(faults[0].field == field && faults[0].message.contains(words), "{faults:?}");
    }
}

#[test]
fn a_tax_of_zero_is_part_of_a_request_only_beside_a_rate() {
    let lines = json!([
        {"quantity": 1, "unit_price": 5, "tax": 0},
        {"quantity": 1, "unit_price": 5, "tax": 0, "tax_rate": "9"},
    ]);
    let again = json!(placement(json!({"lines": lines})));
    assert_eq!(again["lines"], json!([{"quantity": 1, "unit_price": 5}, lines[1]]));
}

#[test]
fn shipping_goes_back_with_its_own_tax_and_only_once() {
    let order =
        json!({"lines": [{"quantity": 1, "unit_price": 10_000, "tax": 2000}], "shipping_fee": 600});
    let mut shop = sold(order);
    shop.pay("1", shipping()).unwrap();
    assert_eq!(shop.pay("1", shipping()), Err(Refusal::ShippingNotRefundable));
    shop.pay("1", refund_units(&[(1, 1)])).unwrap();
    shop.pay("1", settle(12_600, "all")).unwrap();
    assert_eq!(credited(&shop), [0, 2000]);
    assert_eq!(two_rates().pay("1", shipping()), Err(Refusal::ShippingNotRefundable));
}

#[test]
fn a_cancellation_does_not_refund_the_shipping_again() {
    let mut shop = Shop::new();
    shop.place_and_charge("1");
    shop.pay("1", shipping()).unwrap();
    shop.cancel("1").unwrap();
    assert_eq!(shop.values("RefundRequested", "/amount"), [395, 1500]);
}

#[test]
fn a_line_after_a_refund_by_amount_shows_the_tax_that_is_left() {
    let order =
        json!({"lines": [{"quantity": 1, "unit_price": 10_000, "tax": 2000}], "shipping_fee": 600});
    let mut shop = sold(order);
    shop.pay("1", refund(600)).unwrap();
    shop.pay("1", refund_units(&[(1, 1)])).unwrap();
    shop.pay("1", settle(12_600, "all")).unwrap();
    assert_eq!(credited(&shop), [95, 1905]);
    assert_eq!(shop.values("CreditNoteIssued", "/lines/0/tax")[1], 1905);
}

#[test]
fn what_a_lines_rate_cannot_cover_is_credited_at_the_others() {
    let mut shop = two_rates();
    shop.pay("1", refund(2300)).unwrap();
    shop.pay("1", refund_units(&[(1, 1)])).unwrap();
    let at = |rate, net, tax| json!({"rate": rate, "net": net, "tax": tax});
    let taxes =
        [[at("9", 1000, 90), at("21", 1000, 210)], [at("9", 1111, 99), at("21", 9000, 1890)]];
    assert_eq!(shop.values("RefundRequested", "/taxes"), taxes.map(Value::from));
    let moved = json!({"amount": 1210, "tax": 99});
    let line =
        json!({"line": 1, "quantity": 1, "amount": 12_100, "tax": 1989, "at_other_rates": moved});
    assert_eq!(shop.values("RefundRequested", "/lines/0")[1], line);
}

#[test]
fn instalments_share_the_tax_that_their_refund_was_given() {
    let mut shop = two_rates();
    shop.pay("1", refund_units(&[(1, 1)])).unwrap();
    shop.pay("1", settle(2000, "a")).unwrap();
    shop.pay("1", settle(10_100, "b")).unwrap();
    assert_eq!(credited(&shop), [347, 1753]);
}

#[test]
fn a_settlement_pays_the_refund_that_it_names_or_fits_or_else_the_oldest() {
    let to = |refund_id, amount, reference: &str| {
        Command::Settle(Settlement {
            amount,
            reference: reference.into(),
            refund_id: Some(refund_id),
        })
    };
    let both_owed = || {
        let mut shop = two_rates();
        shop.pay("1", refund_units(&[(1, 1)])).unwrap();
        shop.pay("1", refund_units(&[(2, 1)])).unwrap();
        shop
    };
    for (command, refund_id, tax) in [
        (settle(10_900, "a"), 2, 900),
        (settle(1210, "a"), 1, 210),
        (to(2, 1090, "a"), 2, 90),
        (to(1, 10_900, "a"), 1, 1891),
    ] {
        let mut shop = both_owed();
        shop.pay("1", command).unwrap();
        assert_eq!(
            (shop.values("CreditNoteIssued", "/refund_id"), credited(&shop)),
            (vec![refund_id.into()], vec![tax])
        );
    }
    let mut shop = both_owed();
    assert_eq!(shop.pay("1", to(2, 10_901, "a")), Err(Refusal::SettlementExceedsOwed(10_900)));
    assert_eq!(shop.pay("1", to(3, 1, "a")), Err(Refusal::NoSuchRefund(3)));
    shop.pay("1", to(2, 5, "a")).unwrap();
    shop.pay("1", to(2, 5, "a")).unwrap();
    assert_eq!(shop.pay("1", to(1, 5, "a")), Err(Refusal::ReferenceReused(5)));
    assert_eq!(credited(&shop).len(), 1);
}

#[test]
fn no_amounts_however_far_out_overflow_the_check() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut wild = || rng.choice([i64::MIN, -1, 0, 1, 1_000_000_000, i64::MAX]).unwrap();
    for _ in 0..5_000 {
        let lines = [(); 3].map(|()| {
            let tax = Some(wild()).filter(|tax| *tax != 1);
            json!({"quantity": wild(), "unit_price": wild(), "discount": wild(), "tax": tax, "tax_rate": "100"})
        });
        let order = placement(json!({
            "lines": lines, "discount": wild(), "shipping_fee": wild(), "shipping_tax": wild(),
            "prices_include_tax": wild() > 0, "total": -1,
        }));
        assert!(!ciranda_input::Checks::of(&order).is_empty());
    }
}
