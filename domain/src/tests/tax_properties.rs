//! Any order, with any sequence of refunds and settlements, has documents that add up.

use ciranda_input::Checks;
use fastrand::Rng;
use serde_json::{Value, json};

use super::shop::*;
use crate::events::invoice::{Invoice, InvoiceEvent};
use crate::money::Amount;
use crate::services::order;
use crate::services::payment::{Command, Refund, Settlement};
use crate::tax::Taxes;
use crate::terms::Terms;

const SEEDS: u64 = 1_000;
const RATES: [&str; 7] = ["0", "5.5", "8.875", "9", "21", "27", "100"];

fn draw_order(rng: &mut Rng) -> Value {
    // Prices of a few minor units are where rounding does the most harm.
    let most = rng.choice([4, 300, 50_000, 10_000_000_000_000]).unwrap();
    let has_rates = rng.u8(..4) > 0;
    let rate = |rng: &mut Rng| rng.choice(RATES).filter(|_| has_rates && rng.u8(..6) > 0);
    let line = |rng: &mut Rng| {
        let (quantity, price) = (rng.i64(1..=5), rng.i64(0..=most));
        let discount = if rng.bool() { 0 } else { rng.i64(0..=price * quantity + 1) };
        let tax = (!has_rates || rng.u8(..5) == 0).then(|| rng.i64(0..=price));
        json!({"quantity": quantity, "unit_price": price, "discount": discount, "tax": tax, "tax_rate": rate(rng)})
    };
    json!({
        "currency": rng.choice(["JPY", "EUR", "KWD"]),
        "lines": Vec::from_iter((0..rng.u8(1..=5)).map(|_| line(rng))),
        "prices_include_tax": rng.bool(),
        "discount": if rng.bool() { 0 } else { rng.i64(0..=most) },
        "shipping_fee": if rng.bool() { 0 } else { rng.i64(0..=most) },
        "shipping_tax_rate": rate(rng),
        "payment": {"method": "external", "paid": true},
    })
}

fn sum_of(shop: &Shop, kind: &str) -> Amount {
    shop.values(kind, "/amount").iter().filter_map(Value::as_i64).sum()
}

/// Many of these are refused, which must change nothing.
fn take_a_step(shop: &mut Shop, terms: &Terms, rng: &mut Rng) {
    let some_units = [(rng.u32(1..=terms.lines.len() as u32), rng.i64(1..=2))];
    let (refunded, settled) = (sum_of(shop, "RefundRequested"), sum_of(shop, "PaymentRefunded"));
    let command = match rng.u8(..12) {
        0 => return drop(shop.send(&shipments(), "1", dispatch(&some_units))),
        1 => {
            return drop(shop.send(&orders(), "1", order::Command::Cancel(Default::default())));
        }
        2 | 3 => refund(rng.i64(1..=1 + (terms.total - refunded) / 3)),
        4..=8 => {
            let lines = (rng.u8(..6) > 0).then(|| units(&some_units));
            let shipping = lines.is_none() || rng.u8(..6) == 0;
            Command::Refund(Refund { lines, shipping, ..Refund::default() })
        }
        _ => Command::Settle(Settlement {
            amount: rng.i64(1..=1 + (refunded - settled) / 2),
            reference: rng.u64(..).to_string(),
            refund_id: rng.bool().then(|| rng.u32(1..=3)),
        }),
    };
    let _ = shop.send(&payments(), "1", command);
}

/// Checks each document, and returns the invoice less its credit notes.
fn check_documents(shop: &Shop, terms: &Terms) -> Taxes {
    let (invoiced, mut left) = (terms.taxes(), Taxes::default());
    for event in shop.log.iter().filter_map(|event| event.read::<Invoice>().unwrap()) {
        match event {
            InvoiceEvent::InvoiceIssued { amount, taxes, .. } => {
                let fee = terms.shipping();
                let total =
                    terms.lines.iter().map(|line| line.total()).sum::<Amount>() + fee.amount;
                let tax = terms.lines.iter().map(|line| line.tax).sum::<Amount>() + fee.tax;
                assert_eq!((*amount, taxes.net(), taxes.tax()), (total, total - tax, tax));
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

#[test]
fn every_document_adds_up_and_a_full_refund_leaves_zero_at_every_rate() {
    let (mut notes, mut at_other_rates) = (0, 0);
    for seed in 0..SEEDS {
        println!("seed {seed}");
        let (mut rng, mut shop) = (Rng::with_seed(seed), Shop::new());
        let is_valid = |order: &Value| {
            let order = placement(order.clone());
            Checks::of(&order).is_empty() && order.worth() > 0
        };
        let order = std::iter::repeat_with(|| draw_order(&mut rng)).find(is_valid).unwrap();
        let terms = placement(order.clone()).terms(Default::default());
        shop.place("1", order).unwrap();
        if rng.u8(..3) > 0 {
            shop.send(&shipments(), "1", dispatch(&[])).unwrap();
        }
        for _ in 0..rng.u8(..14) {
            take_a_step(&mut shop, &terms, &mut rng);
            shop.react();
        }
        let _ = shop.cancel("1");
        let kept = terms.total - sum_of(&shop, "RefundRequested");
        if kept > 0 {
            shop.send(&payments(), "1", refund(kept)).unwrap();
        }
        let owed = terms.total - sum_of(&shop, "PaymentRefunded");
        if owed > 0 {
            shop.pay("1", settle(owed, "the rest")).unwrap();
        }
        assert_eq!(check_documents(&shop, &terms), Taxes::default());
        let moved = shop.values("CreditNoteIssued", "/lines/0/at_other_rates");
        notes += moved.len();
        at_other_rates += moved.iter().filter(|moved| !moved.is_null()).count();
    }
    assert!(notes > 3 * SEEDS as usize && at_other_rates > 10, "{notes}, {at_other_rates}");
}
