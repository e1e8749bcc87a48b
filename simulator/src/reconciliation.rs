//! Compares one order with the gateway's own ledger, once every order has ended.

use ciranda_domain::events::intent::{Adoption, IntentEvent};
use ciranda_domain::events::order::{Order, OrderEvent};
use ciranda_domain::events::payment::{Payment, PaymentEvent};
use ciranda_domain::money::Amount;
use ciranda_kernel::Recorded;
use ciranda_views::orders::{OrderView, Status};

use crate::ledger::{self, Charge, Ledger};
use crate::scenario::Outcome;
use crate::shop::Shop;

/// What the log says has moved through the gateway.
#[derive(Default)]
struct Recollection<'a> {
    /// The storefront's intent, and whether this order adopted it.
    intent: Option<(&'a str, bool)>,
    refunded: Amount,
    charged_back: Amount,
    refunds_asked: Vec<Amount>,
    has_settlements: bool,
    /// Each may need a charge of its own.
    edits_with_money_due: usize,
}

fn recollect<'a>(history: &[&'a Recorded]) -> Outcome<Recollection<'a>> {
    use PaymentEvent::*;
    let mut log = Recollection::default();
    for event in history {
        if let Some(OrderEvent::OrderCreated(terms)) = event.read::<Order>()? {
            log.intent = terms.intent().map(|intent| (intent, false));
        }
        if let Some(IntentEvent::IntentAdopted { .. }) = event.read::<Adoption>()? {
            log.intent = Some((event.stream.id(), true));
        }
        match event.read::<Payment>()? {
            Some(RefundRequested { amount, parts, .. }) => {
                log.refunds_asked.extend(parts.is_empty().then_some(amount));
                log.refunds_asked.extend(parts.iter().map(|part| part.amount));
            }
            Some(PaymentRefunded(payout)) if payout.settled => log.has_settlements = true,
            Some(PaymentRefunded(payout)) => log.refunded += payout.amount,
            Some(PaymentAdjusted(it)) => log.edits_with_money_due += usize::from(it.due > 0),
            Some(RefundReversed { amount, .. }) => log.refunded -= amount,
            Some(PaymentChargedBack { amount, charge: Some(_), .. }) => log.charged_back += amount,
            Some(ChargebackReversed { amount, .. }) => log.charged_back -= amount,
            _ => {}
        }
    }
    Ok(log)
}

pub fn check(
    shop: &Shop,
    order: &OrderView,
    history: &[&Recorded],
    books_at_loss: Option<&Ledger>,
) -> Outcome {
    let (id, log, ledger) = (&order.id, recollect(history)?, shop.ledger.lock().clone());
    let is_own = |it: &&Charge| it.is_of(id) || log.intent == Some((&it.reference, true));
    let charges = Vec::from_iter(ledger.charges.iter().filter(is_own));
    let taken = charges.iter().filter(|charge| charge.status == ledger::Status::Taken);
    let taken = Vec::from_iter(taken.map(|charge| charge.taken()));
    let refunds_in = |books: &Ledger, asked: bool| {
        let all = charges.iter().flat_map(|charge| books.refunds_of(&charge.reference));
        Vec::from_iter(all.filter(|it| it.key.is_some() == asked).map(|it| it.amount))
    };
    let (refunds, unasked) = (refunds_in(&ledger, true), refunds_in(&ledger, false));
    let count = |amounts: &[Amount], amount| amounts.iter().filter(|it| **it == amount).count();
    let charges_max = 1 + log.edits_with_money_due;

    // What happened before a loss may be unknown to the log for good. No money must move again.
    if let Some(books) = books_at_loss.filter(|books| books.charges.iter().any(|it| is_own(&it))) {
        let before = refunds_in(books, true);
        let is_repeat = |&it: &Amount| {
            count(&refunds, it) > count(&before, it).max(count(&log.refunds_asked, it))
        };
        let repeats = refunds.iter().any(is_repeat)
            || taken.iter().any(|it| count(&taken, *it) > charges_max);
        shop.require(!repeats, || {
            format!("after a loss, order {id} moved {taken:?} and {refunds:?}")
        });
        return Ok(());
    }

    let receipts = order.payment.receipts.iter();
    let by_card = receipts.filter(|it| it.reference.as_ref().is_some_and(|r| r.starts_with("pi_")));
    let by_card = Vec::from_iter(by_card.map(|receipt| receipt.amount));
    let gone_back = refunds.iter().chain(&unasked).sum::<Amount>();
    let charged_back = charges.iter().map(|charge| charge.charged_back()).sum::<Amount>();
    // Staff can refund in the dashboard what has gone back in another way, and no order shows that.
    let may_overflow =
        !unasked.is_empty() && (log.has_settlements || order.payment.charged_back > 0);
    let refunds_agree = log.refunded == gone_back || (may_overflow && log.refunded < gone_back);
    let agrees = taken == by_card && refunds_agree && log.charged_back == charged_back;
    shop.require(agrees && taken.len() <= charges_max, || {
        format!(
            "for order {id} the gateway took {taken:?}, refunded {refunds:?} and {unasked:?}, and \
             lost {charged_back}; the shop has {by_card:?}, {} and {}",
            log.refunded, log.charged_back
        )
    });
    shop.require(!charges.iter().any(|charge| charge.is_open()), || {
        format!("order {id} has ended, and the gateway could still take money for it")
    });
    let payment = &order.payment;
    let waived: Amount = payment.refunds.iter().map(|refund| refund.waived).sum();
    let is_all_back = payment.refunded + payment.charged_back >= payment.paid;
    shop.require(order.status != Status::Cancelled || is_all_back || order.is_history(), || {
        format!("order {id} is cancelled, and keeps money, of which {waived} is waived")
    });
    Ok(())
}

/// Money that the storefront took for an order is never left lying: some order adopts its intent.
pub fn intents(shop: &Shop, events: &[Recorded]) {
    let ledger = shop.ledger.lock().clone();
    for charge in ledger.charges.iter().filter(|charge| charge.maker.is_none()) {
        let is_fit = charge.status == ledger::Status::Taken
            && charge.amount > crate::placement::WRONG_AMOUNT
            && charge.dispute.is_none()
            && !ledger.refunds.iter().any(|refund| refund.charge == charge.reference);
        let mut own = events.iter().filter(|event| event.stream.id() == charge.reference);
        let is_adopted = own.any(|event| event.kind == "IntentAdopted");
        shop.require(!is_fit || is_adopted, || {
            format!("no order has adopted {}", charge.reference)
        });
    }
}
