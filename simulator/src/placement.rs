//! The orders that clients place, and what a client expects each to be invoiced at.

use std::collections::BTreeMap;

use ciranda_domain::events::private::{Billing, Contact};
use ciranda_domain::money::Amount;
use ciranda_domain::pricing::SentLine;
use ciranda_domain::services::order::{PaymentChoice, Placement};
use ciranda_domain::tax::Rate;
use ciranda_domain::terms::{Capture, Method, Prepaid};
use serde_json::json;

use crate::cluster::{BLOCKED_CUSTOMER, FAR_OFF};
use crate::dice::Dice;
use crate::gateway::{BAD_CARD, CHALLENGED_CARD, GOOD_CARD, WEEKS, hold_expiry};
use crate::ledger::{Charge, Status};
use crate::shop::Shop;
use crate::stock;

pub const SKUS: [&str; 3] = ["A", "B", "Ç"];
/// The last of those as some systems write it, with the accent after its letter.
const DECOMPOSED: &str = "C\u{327}";
/// Every piece of personal data holds this word, so a leak can be searched for.
pub const SECRET: &str = "secret";
pub const GIFT_CARD: &str = "gift_card";
/// Less than any order that is not free.
pub const WRONG_AMOUNT: Amount = 1;

/// Each with its thousandths of a percent. 10% and 100% often fall on a half, net and gross.
const RATES: [(&str, i64); 5] =
    [("0", 0), ("8.875", 8_875), ("10", 10_000), ("21", 21_000), ("100", 100_000)];

/// Net and tax, by rate.
pub type ByRate = BTreeMap<Option<Rate>, (Amount, Amount)>;

pub fn draw(shop: &Shop) -> Placement {
    order(shop, shop.dice.one_in(25))
}

/// A free re-send or a paid exchange, which often goes to the same contact.
pub fn replacement(shop: &Shop, earlier: &str) -> Placement {
    let contact = shop.dice.one_in(3).then(|| contact(3));
    Placement { replaces: Some(earlier.into()), contact, ..order(shop, shop.dice.one_in(2)) }
}

pub fn rate(dice: &Dice) -> Option<Rate> {
    dice.pick(&RATES).0.parse().ok().filter(|_| !dice.one_in(6))
}

fn order(shop: &Shop, free: bool) -> Placement {
    let order = basket(shop, free);
    Placement { payment: payment(shop, order.worth()), ..order }
}

/// An order with no way of paying chosen.
pub fn basket(shop: &Shop, free: bool) -> Placement {
    let (dice, has_rates) = (&shop.dice, !shop.dice.one_in(3));
    let rate = || rate(dice).filter(|_| has_rates);
    let lines: Vec<_> = (0..dice.number(1..=3)).map(|_| line(dice, free, rate())).collect();
    let customer = if dice.one_in(20) { BLOCKED_CUSTOMER } else { dice.pick(&["x", "y", "z"]) };
    let company = Billing { company: Some(format!("{SECRET} Ltd")), ..Billing::default() };
    Placement {
        customer_id: Some(customer.into()),
        currency: dice.pick(&["GBP", "GBP", "JPY"]).into(),
        lines,
        prices_include_tax: has_rates && dice.one_in(2),
        discount: if has_rates && !free { dice.pick(&[0, dice.number(1..=40)]) } else { 0 },
        shipping_fee: if free { 0 } else { dice.pick(&[0, 395]) },
        shipping_tax_rate: rate(),
        contact: Some(contact(0)),
        billing: dice.one_in(3).then_some(company),
        notify: Some(dice.one_in(3)),
        locations: stock::location(shop).filter(|_| dice.one_in(3)).map(|own| vec![own]),
        ..Placement::default()
    }
}

pub fn card(dice: &Dice) -> &'static str {
    dice.pick(&[GOOD_CARD, GOOD_CARD, GOOD_CARD, CHALLENGED_CARD, CHALLENGED_CARD, BAD_CARD])
}

/// Every way of paying, and often the plainest.
fn payment(shop: &Shop, total: Amount) -> PaymentChoice {
    let dice = &shop.dice;
    let gift = dice.pick(&[total / 3, total / 3, total]);
    let gift = json!([{"amount": gift, "tender": GIFT_CARD}]);
    let prepaid: Vec<Prepaid> = match total > 0 && dice.one_in(5) {
        true => serde_json::from_value(gift).expect("it is a gift card"),
        false => Vec::new(),
    };
    let rest = total - prepaid.iter().map(|gift| gift.amount).sum::<Amount>();
    let wait = dice.pick(&[None, None, Some(dice.millis(0..=800)), Some(FAR_OFF)]);
    let expires_at = wait.map(|wait| shop.now() + wait);
    let external = PaymentChoice { prepaid: Some(prepaid), ..PaymentChoice::default() };
    let by_card = PaymentChoice {
        method: Method::Card,
        token: Some(card(dice).into()),
        capture: dice.one_in(3).then_some(Capture::OnDispatch),
        ..external.clone()
    };
    match dice.number(1..=10) {
        1..=2 => by_card,
        3..=5 => PaymentChoice { interactive: Some(true), expires_at, ..by_card },
        6 if rest > 0 => {
            let interactive = dice.one_in(2);
            let intent = Some(make_intent(shop, rest, interactive));
            PaymentChoice {
                token: None,
                intent,
                interactive: Some(interactive),
                expires_at,
                ..by_card
            }
        }
        6..=7 => PaymentChoice { due_at: Some(shop.now() + WEEKS), ..external },
        _ => PaymentChoice { paid: Some(dice.one_in(3)), expires_at, ..external },
    }
}

/// The storefront makes a PaymentIntent of its own, which may be paid already.
fn make_intent(shop: &Shop, amount: Amount, outlives_declines: bool) -> String {
    let (dice, mut ledger) = (&shop.dice, shop.ledger.lock());
    let mut charge = Charge {
        reference: format!("pi_{}", ledger.charges.len()),
        maker: None,
        amount: if dice.one_in(8) { WRONG_AMOUNT } else { amount },
        captured: None,
        status: Status::Challenged,
        holds_until: dice.one_in(3).then(|| hold_expiry(shop)),
        outlives_declines,
        pending_until: shop.now(),
        dispute: None,
    };
    if !dice.one_in(3) {
        charge.approve();
    }
    ledger.charges.push_mut(charge).reference.clone()
}

/// Whatever the discounts, the line keeps enough to hold its tax.
pub fn line(dice: &Dice, free: bool, tax_rate: Option<Rate>) -> SentLine {
    let money = |least, most| if free { 0 } else { dice.number(least..=most) };
    let sku = (!dice.one_in(8)).then(|| dice.pick(&SKUS));
    SentLine {
        sku: sku.map(|sku| if sku == SKUS[2] && dice.one_in(3) { DECOMPOSED } else { sku }.into()),
        quantity: dice.number(1..=3),
        unit_price: money(170, 500),
        discount: money(0, 60),
        tax: (tax_rate.is_none() || dice.one_in(8)).then(|| money(0, 70)),
        tax_rate,
        backorder: !dice.one_in(3),
        ships: dice.one_in(10).then_some(false),
        ..SentLine::default()
    }
}

/// The SKU whose stock a line takes.
pub fn stocked(ordered: &str) -> &str {
    if ordered == DECOMPOSED { SKUS[2] } else { ordered }
}

pub fn contact(n: i64) -> Contact {
    let (name, email) = (format!("{SECRET} {n}"), format!("{SECRET}{n}@example.com"));
    Contact { name: Some(name), email: Some(email), ..Contact::default() }
}

/// A line, or the shipping, as a client expects it to be priced.
#[derive(Clone, Copy)]
pub struct Priced {
    pub rate: Option<Rate>,
    pub quantity: i64,
    pub total: Amount,
    pub tax: Amount,
}

impl Priced {
    /// What is left once this many units have been removed or refunded.
    pub fn less(self, units: i64) -> Self {
        let rest = |whole| whole - whole * units / self.quantity;
        Self { total: rest(self.total), tax: rest(self.tax), ..self }
    }
}

/// Works an order's lines and its shipping out the slow way, with none of the shop's arithmetic.
pub fn expected_prices(order: &Placement) -> (Vec<Priced>, Priced) {
    let values: Vec<_> =
        order.lines.iter().map(|l| l.quantity * l.unit_price - l.discount).collect();
    // Each minor unit of the discount goes to the line that is furthest short of its exact share.
    let (mut shares, whole) = (vec![0; values.len()], values.iter().sum::<Amount>());
    for _ in 0..order.discount {
        let excess = |line: &usize| shares[*line] * whole - order.discount * values[*line];
        let neediest = (0..values.len()).min_by_key(excess).unwrap_or(0);
        shares[neediest] += 1;
    }
    let priced = |quantity, price, sent: Option<Amount>, rate| {
        let percent = RATES.iter().find(|(text, _)| text.parse().ok() == rate).map_or(0, |r| r.1);
        let base = 100_000 + if order.prices_include_tax { percent } else { 0 };
        let is_nearest = |tax: &Amount| (2 * tax + 1) * base > 2 * price * percent;
        let tax = sent.or((0..=price).find(is_nearest)).unwrap_or(0);
        Priced {
            rate,
            quantity,
            total: price + if order.prices_include_tax { 0 } else { tax },
            tax,
        }
    };
    let lines = (order.lines.iter().zip(values).zip(shares)).map(|((line, value), share)| {
        priced(line.quantity, value - share, line.tax, line.tax_rate)
    });
    (lines.collect(), priced(1, order.shipping_fee, order.shipping_tax, order.shipping_tax_rate))
}

pub fn by_rate(items: impl IntoIterator<Item = Priced>) -> ByRate {
    let mut sums = ByRate::new();
    for Priced { rate, total, tax, .. } in items {
        let sum = sums.entry(rate).or_default();
        *sum = (sum.0 + total - tax, sum.1 + tax);
    }
    sums.retain(|_, sum| *sum != (0, 0));
    sums
}
