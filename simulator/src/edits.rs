//! The edits that clients send, and what a client expects an edited order to cost.

use std::collections::BTreeMap;

use ciranda_domain::events::order::{Order, OrderEvent};
use ciranda_domain::events::payment::{Payment, PaymentEvent, RefundCause};
use ciranda_domain::events::shipment::{Shipment, ShipmentEvent};
use ciranda_domain::money::Amount;
use ciranda_domain::pricing::SentLine;
use ciranda_domain::services::order::{EditRequest, Placement};
use ciranda_domain::terms::Units;
use ciranda_kernel::Recorded;
use ciranda_views::orders::OrderView;

use crate::client::Sent;
use crate::dice::Dice;
use crate::placement::{self, ByRate, Priced, by_rate, expected_prices};
use crate::scenario::Outcome;
use crate::shop::Shop;

/// A removal, an addition, a swap at any price or at the same one, or the removal of everything.
pub fn draw(dice: &Dice, order: &Placement, units: Units) -> EditRequest {
    let other = placement::line(dice, dice.one_in(12), placement::rate(dice));
    let all = (1..).zip(&order.lines).map(|(line, it)| Units::new(line, it.quantity));
    let (remove, add) = match dice.number(1..=8) {
        1..=2 => (vec![units], vec![]),
        3..=4 => (vec![], vec![other]),
        5..=6 => (vec![units], vec![other]),
        7 => (all.take(1).collect(), vec![SentLine { sku: other.sku, ..order.lines[0].clone() }]),
        _ => (all.collect(), vec![]),
    };
    EditRequest { remove, add, reason: None }
}

/// One order by its client's own arithmetic. The log says only which edits were applied, and when.
pub struct Expected {
    lines: Vec<Priced>,
    shipping: Priced,
    /// The first invoice, and each further one.
    pub invoices: Vec<ByRate>,
    /// By line, the units that edits have removed.
    edited_out: BTreeMap<u32, i64>,
}

impl Expected {
    pub fn of(shop: &Shop, order: &Placement, history: &[&Recorded]) -> Outcome<Self> {
        let (mut lines, shipping) = expected_prices(order);
        let (mut asked, mut amendments, mut invoices) = (Vec::new(), Vec::new(), Vec::new());
        let (mut removed, mut edited_out) = (BTreeMap::new(), BTreeMap::new());
        let (mut has_fee, mut has_parcel) = (true, false);
        for event in history {
            has_parcel |= event.kind == "ShipmentDispatched";
            if event.kind == "EditRequested" {
                let request = shop.state.lock().edits.get(&event.origin.actor).cloned();
                asked.push(request.ok_or("the log has an edit that no client sent")?);
            }
            if let Some(ShipmentEvent::ShipmentAmended(amendment)) = event.read::<Shipment>()? {
                amendments.push(amendment);
            }
            match event.read::<Payment>()? {
                Some(PaymentEvent::PaymentSucceeded { .. } | PaymentEvent::DebtIncurred { .. })
                    if invoices.is_empty() =>
                {
                    invoices
                        .push(by_rate(less(&lines, &removed).chain(has_fee.then_some(shipping))));
                }
                Some(PaymentEvent::PaymentAdjusted(adjustment)) => {
                    let amendment = amendments[adjustment.amendment as usize - 1];
                    count(&mut removed, &amendment.removed);
                    has_fee &= has_parcel || !amendment.last;
                    let Some(edit) = amendment.edit.map(|it| &asked[it as usize - 1]) else {
                        continue;
                    };
                    count(&mut edited_out, &edit.remove);
                    let added = Placement { lines: edit.add.clone(), discount: 0, ..order.clone() };
                    let (added, _) = expected_prices(&added);
                    let further = by_rate(added.iter().copied());
                    invoices
                        .extend((!invoices.is_empty() && !further.is_empty()).then_some(further));
                    lines.extend(added);
                }
                _ => {}
            }
        }
        invoices.retain(|invoice| !invoice.is_empty() || order.replaces.is_none());
        Ok(Self { lines, shipping, invoices, edited_out })
    }
}

/// For an order that has ended: its total, and the money that the shop keeps.
pub fn check(shop: &Shop, view: &OrderView, history: &[&Recorded], sent: &[Sent]) -> Outcome {
    let placed = sent.iter().filter(|sent| sent.id == view.id).find_map(|sent| sent.action.order());
    let order = placed.ok_or_else(|| format!("no client placed order {}", view.id))?;
    let Expected { lines, shipping, edited_out, .. } = Expected::of(shop, order, history)?;
    let (mut announced, mut is_plain) = (order.worth(), view.payment.charged_back == 0);
    is_plain &= view.imported.as_ref().is_none_or(|past| !past.has_ended() && past.refunded == 0);
    for event in history {
        if let Some(OrderEvent::OrderEdited { total, .. }) = event.read::<Order>()? {
            announced = *total;
        }
        if let Some(PaymentEvent::RefundRequested { cause, .. }) = event.read::<Payment>()? {
            is_plain &= *cause != RefundCause::Requested;
        }
    }
    // Which units of a line went first can move one minor unit between an edit and a refund.
    let total = sum(less(&lines, &edited_out)) + shipping.total;
    let leeway = view
        .lines
        .iter()
        .filter(|it| it.refunded + it.removed > *edited_out.get(&it.line).unwrap_or(&0));
    let is_right = (view.total - total).unsigned_abs() as usize <= leeway.count();
    let by_rates = view.taxes.net() + view.taxes.tax();
    shop.require(
        is_right && [announced, by_rates] == [view.total; 2] && lines.len() == view.lines.len(),
        || {
            format!(
                "order {} shows {}, of {total}; its events say {announced}",
                view.id, view.total
            )
        },
    );

    // Unless someone has refunded it by hand, the buyer pays for exactly what has left.
    let unsent = view.lines.iter().map(|it| (it.line, it.quantity - it.shipped)).collect();
    let has_used_fee = !view.parcels.is_empty() || view.cancellation.is_none();
    let owed = sum(less(&lines, &unsent)) + if has_used_fee { shipping.total } else { 0 };
    let waived: Amount = view.payment.refunds.iter().map(|refund| refund.waived).sum();
    let kept = view.payment.paid - view.payment.refunded - waived;
    shop.require(!is_plain || view.waiting_for.is_some() || kept == owed, || {
        format!("order {} keeps {kept}, and what has left is worth {owed}", view.id)
    });
    Ok(())
}

fn less(lines: &[Priced], units: &BTreeMap<u32, i64>) -> impl Iterator<Item = Priced> {
    (1..).zip(lines).map(|(number, line)| line.less(*units.get(&number).unwrap_or(&0)))
}

fn sum(lines: impl Iterator<Item = Priced>) -> Amount {
    lines.map(|line| line.total).sum()
}

fn count(sums: &mut BTreeMap<u32, i64>, units: &[Units]) {
    units.iter().for_each(|it| *sums.entry(it.line).or_default() += it.quantity);
}
