//! Any order, with any sequence of edits, refunds and settlements, has documents that add up.

use std::sync::Arc;

use ciranda_input::Checks;
use ciranda_kernel::Aggregate;
use fastrand::Rng;
use serde_json::{Value, json};

use super::shop::*;
use crate::events::invoice::{Invoice, InvoiceEvent};
use crate::events::order::Order;
use crate::money::Amount;
use crate::services::payment::{Command, Refund, Settlement};
use crate::services::{order, shipping};
use crate::tax::{Taxed, Taxes};
use crate::terms::{Line, Terms, Units};

const SEEDS: u64 = 1_000;
const RATES: [&str; 7] = ["0", "5.5", "8.875", "9", "21", "27", "100"];

/// How one order's prices are drawn.
#[derive(Clone, Copy)]
struct Prices {
    most: Amount,
    has_rates: bool,
}

impl Prices {
    fn draw(rng: &mut Rng) -> Self {
        // Prices of a few minor units are where rounding does the most harm.
        Self {
            most: rng.choice([4, 300, 50_000, 10_000_000_000_000]).unwrap(),
            has_rates: rng.u8(..4) > 0,
        }
    }

    fn rate(self, rng: &mut Rng) -> Option<&'static str> {
        rng.choice(RATES).filter(|_| self.has_rates && rng.u8(..6) > 0)
    }

    fn line(self, rng: &mut Rng) -> Value {
        let (quantity, price) = (rng.i64(1..=5), rng.i64(0..=self.most));
        let discount = if rng.bool() { 0 } else { rng.i64(0..=price * quantity + 1) };
        let tax = (!self.has_rates || rng.u8(..5) == 0).then(|| rng.i64(0..=price));
        json!({"quantity": quantity, "unit_price": price, "discount": discount, "tax": tax, "tax_rate": self.rate(rng)})
    }

    fn order(self, rng: &mut Rng) -> Value {
        json!({
            "currency": rng.choice(["JPY", "EUR", "KWD"]),
            "lines": Vec::from_iter((0..rng.u8(1..=5)).map(|_| self.line(rng))),
            "prices_include_tax": rng.bool(),
            "discount": if rng.bool() { 0 } else { rng.i64(0..=self.most) },
            "shipping_fee": if rng.bool() { 0 } else { rng.i64(0..=self.most) },
            "shipping_tax_rate": self.rate(rng),
            "payment": {"method": "external", "paid": true},
        })
    }
}

fn sum_of(shop: &Shop, kind: &str) -> Amount {
    shop.amounts(kind).iter().sum()
}

/// What has been paid, less what has been asked back.
fn kept(shop: &Shop) -> Amount {
    sum_of(shop, "PaymentReceived") - sum_of(shop, "RefundRequested")
}

fn owed(shop: &Shop) -> Amount {
    sum_of(shop, "RefundRequested") - sum_of(shop, "PaymentRefunded")
}

/// Many of these are refused, which must change nothing.
fn take_a_step(shop: &mut Shop, terms: &Terms, rng: &mut Rng) {
    let some_units = [(rng.u32(1..=terms.lines.len() as u32), rng.i64(1..=2))];
    let command = match rng.u8(..12) {
        0 => return drop(shop.send(&shipments(), "1", dispatch(&some_units))),
        1 => {
            return drop(shop.send(&orders(), "1", order::Command::Cancel(Default::default())));
        }
        2 | 3 => refund(rng.i64(1..=1 + kept(shop) / 3)),
        4..=8 => {
            let lines = (rng.u8(..6) > 0).then(|| units(&some_units));
            let shipping = lines.is_none() || rng.u8(..6) == 0;
            Command::Refund(Refund { lines, shipping, ..Refund::default() })
        }
        _ => Command::Settle(Settlement {
            amount: rng.i64(1..=1 + owed(shop) / 2),
            reference: rng.u64(..).to_string(),
            refund_id: rng.bool().then(|| rng.u32(1..=3)),
        }),
    };
    let _ = shop.send(&payments(), "1", command);
}

/// An edit, or something that goes with one.
fn change_the_order(shop: &mut Shop, terms: &Terms, prices: Prices, rng: &mut Rng) {
    let (line, quantity) = (rng.u32(1..=terms.lines.len() as u32), rng.i64(1..=2));
    let back = json!({"lines": [{"line": line, "quantity": 1, "restock": false}], "refund": true});
    let command = match rng.u8(..10) {
        0 => fail(&[(line, quantity)]),
        1 => shipping::Command::Return(serde_json::from_value(back).unwrap()),
        2 | 3 => dispatch(&[(line, quantity)]),
        4 => {
            let due = shop.values("PaymentAdjusted", "/due").pop().and_then(|due| due.as_i64());
            let receipt = confirm(due.unwrap_or(0) + rng.i64(1..=2), &rng.u64(..).to_string());
            return drop(shop.send(&payments(), "1", receipt));
        }
        kind => {
            let remove = Vec::from_iter((kind != 5).then(|| Units::new(line, quantity)));
            let add = Vec::from_iter((kind < 8).then(|| prices.line(rng)));
            let request = serde_json::from_value(json!({"remove": remove, "add": add})).unwrap();
            let is_valid = Checks::of(&request).is_empty();
            return drop(
                is_valid.then(|| shop.send(&orders(), "1", order::Command::Edit(request))),
            );
        }
    };
    let _ = shop.send(&shipments(), "1", command);
}

/// With the lines that edits have added.
fn terms_now(shop: &Shop) -> Arc<Terms> {
    let mut order = Order::default();
    shop.log.iter().filter_map(|it| it.read::<Order>().unwrap()).for_each(|it| order.evolve(it));
    order.with_added_lines().unwrap()
}

/// Checks each document, and returns the invoices less the credit notes.
fn check_documents(shop: &Shop, placed: &Terms) -> Taxes {
    let (mut invoiced, mut left) = (Taxes::default(), Taxes::default());
    for event in shop.log.iter().filter_map(|event| event.read::<Invoice>().unwrap()) {
        match event {
            InvoiceEvent::InvoiceIssued { amount, taxes, edit, .. } => {
                let asked = shop.values("EditRequested", "/add");
                let (lines, fee): (Vec<Line>, _) = match *edit {
                    Some(n) => (
                        serde_json::from_value(asked[n as usize - 1].clone()).unwrap(),
                        Taxed::default(),
                    ),
                    None => (placed.lines.clone(), placed.shipping()),
                };
                let total = lines.iter().map(Line::total).sum::<Amount>() + fee.amount;
                let tax = lines.iter().map(|line| line.tax).sum::<Amount>() + fee.tax;
                assert_eq!((*amount, taxes.net(), taxes.tax()), (total, total - tax, tax));
                invoiced += taxes;
                left += taxes;
            }
            InvoiceEvent::CreditNoteIssued { amount, lines, shipping, taxes, .. } => {
                assert_eq!(taxes.net() + taxes.tax(), *amount);
                let items = lines.iter().map(|line| (line.amount, line.tax));
                let items = items.chain(shipping.map(|fee| (fee.amount, fee.tax)));
                let sums = items.reduce(|sum, item| (sum.0 + item.0, sum.1 + item.1));
                assert!(sums.is_none_or(|sums| sums == (*amount, taxes.tax())), "{event:?}");
                left -= taxes;
            }
        }
        for at in left.iter() {
            // Only an order with no rates can have a negative net, and it too moves towards zero.
            let whole = invoiced.at(at.rate);
            let net = whole.net.min(0)..=whole.net.max(0);
            assert!(net.contains(&at.net) && (0..=whole.tax).contains(&at.tax), "{left:?}");
        }
    }
    left
}

/// Places an order, lets `act` do things to it, gives everything back, and checks what is left.
fn play(seed: u64, act: impl FnOnce(&mut Shop, &Terms, Prices, &mut Rng)) -> Shop {
    println!("seed {seed}");
    let (mut rng, mut shop) = (Rng::with_seed(seed), Shop::new());
    let is_valid = |(_, order): &(Prices, Value)| {
        let order = placement(order.clone());
        Checks::of(&order).is_empty() && order.worth() > 0
    };
    let draw = || Some(Prices::draw(&mut rng)).map(|prices| (prices, prices.order(&mut rng)));
    let (prices, order) = std::iter::from_fn(draw).find(is_valid).unwrap();
    let terms = placement(order.clone()).terms(Default::default());
    shop.place("1", order).unwrap();
    act(&mut shop, &terms, prices, &mut rng);

    let _ = shop.ship("1", fail(&[]));
    if kept(&shop) > 0 {
        shop.send(&payments(), "1", refund(kept(&shop))).unwrap();
    }
    if owed(&shop) > 0 {
        shop.pay("1", settle(owed(&shop), "the rest")).unwrap();
    }
    assert_eq!(sum_of(&shop, "PaymentReceived"), sum_of(&shop, "PaymentRefunded"));
    assert_eq!(check_documents(&shop, &terms), Taxes::default());
    shop
}

#[test]
fn every_document_adds_up_and_a_full_refund_leaves_zero_at_every_rate() {
    let (mut notes, mut at_other_rates) = (0, 0);
    for seed in 0..SEEDS {
        let shop = play(seed, |shop, terms, _, rng| {
            if rng.u8(..3) > 0 {
                shop.send(&shipments(), "1", dispatch(&[])).unwrap();
            }
            for _ in 0..rng.u8(..14) {
                take_a_step(shop, terms, rng);
                shop.react();
            }
        });
        let moved = shop.values("CreditNoteIssued", "/lines/0/at_other_rates");
        notes += moved.len();
        at_other_rates += moved.iter().filter(|moved| !moved.is_null()).count();
    }
    assert!(notes > 3 * SEEDS as usize && at_other_rates > 10, "{notes}, {at_other_rates}");
}

#[test]
fn after_any_edits_and_refunds_giving_everything_back_leaves_no_money_and_no_tax() {
    let (mut edits, mut returns) = (0, 0);
    for seed in 0..SEEDS {
        let shop = play(seed, |shop, _, prices, rng| {
            for _ in 0..rng.u8(..20) {
                let terms = terms_now(shop);
                match rng.u8(..3) {
                    0 => take_a_step(shop, &terms, rng),
                    _ => change_the_order(shop, &terms, prices, rng),
                }
                // Now and then the next command overtakes the services.
                if rng.u8(..4) > 0 {
                    shop.react();
                }
            }
        });
        edits += shop.values("OrderEdited", "").len();
        returns += shop.values("ReturnReceived", "").len();
    }
    assert!(edits > SEEDS as usize && returns > 20, "{edits}, {returns}");
}
