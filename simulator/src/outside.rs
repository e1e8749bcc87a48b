//! What happens at the gateway without the shop's asking, and the webhooks that tell of it.

use std::sync::Arc;

use ciranda_domain::services::payment::{Card, PaymentService};
use ciranda_log::Reader;
use ciranda_reactors::gateway::{GatewayAnswer, Prompt, Topic};
use ciranda_runtime::load;

use crate::cluster::{Cluster, Node};
use crate::counts::Fault;
use crate::ledger::{Ledger, Refund, Status};
use crate::scenario::Outcome;
use crate::shop::Shop;

/// Lets the buyer, their bank and the shop's staff each perhaps act on one of an order's charges.
/// That may be a charge which the shop has long given up, as in a tab that was left open.
pub fn act(cluster: &Arc<Cluster>, order: &str, intent: Option<&str>) {
    let (shop, mut ledger) = (&cluster.shop, cluster.shop.ledger.lock());
    let own = ledger.charges.iter().filter(|it| it.is_of(order) || Some(&*it.reference) == intent);
    let settled = own.filter(|charge| charge.pending_until <= shop.now());
    for charge in Vec::from_iter(settled.map(|charge| charge.reference.clone())) {
        if let Some(topic) = change(shop, &mut ledger, &charge) {
            send(cluster, Prompt { charge, topic });
        }
    }
}

fn change(shop: &Shop, ledger: &mut Ledger, reference: &str) -> Option<Topic> {
    let (dice, charge) = (&shop.dice, ledger.charge(reference));
    let about_charge = Topic::Charge(charge.maker.clone());
    match (charge.status, charge.dispute) {
        (Status::Challenged | Status::Failed, _) if dice.one_in(3) => charge.approve(),
        (Status::Challenged, _) if dice.one_in(5) => charge.status = Status::Failed,
        (Status::Held, _) if dice.strikes(Fault::HoldLapsedEarly) => charge.close(),
        // Only a webhook can tell of the rest.
        (Status::Taken, _) if !shop.has_webhooks => return None,
        (Status::Taken, None) if dice.strikes(Fault::Dispute) => {
            charge.dispute = Some((dice.pick(&[charge.taken(), charge.taken() / 2 + 1]), false));
            return Some(Topic::Disputes);
        }
        (Status::Taken, Some((amount, false))) if dice.strikes(Fault::DisputeWon) => {
            charge.dispute = Some((amount, true));
            return Some(Topic::Disputes);
        }
        (Status::Taken, _) => {
            return change_refunds(shop, ledger, reference).then_some(Topic::Refunds);
        }
        _ => return None,
    }
    Some(about_charge)
}

fn change_refunds(shop: &Shop, ledger: &mut Ledger, charge: &str) -> bool {
    let (dice, now, left) = (&shop.dice, shop.now(), ledger.unrefunded(charge));
    if left > 0 && ledger.charge(charge).charged_back() == 0 && dice.strikes(Fault::DashboardRefund)
    {
        ledger.refunds.push(Refund {
            reference: format!("re_{}", ledger.refunds.len()),
            key: None,
            charge: charge.into(),
            amount: dice.pick(&[left, left / 3 + 1]),
            failure: None,
            pending_until: now,
        });
        return true;
    }
    let is_paid =
        |it: &&mut Refund| it.charge == charge && it.failure.is_none() && it.pending_until <= now;
    let paid = ledger.refunds.iter_mut().find(is_paid);
    let failed = paid.filter(|_| dice.strikes(Fault::RefundFailedLater));
    failed.map(|it| it.failure = Some(GatewayAnswer::Refused { detail: "failed".into() })).is_some()
}

/// As Stripe does, it sends a webhook again until that is answered with success. Each takes its own
/// time, so they overtake each other.
fn send(cluster: &Arc<Cluster>, prompt: Prompt) {
    let (shop, dice) = (&cluster.shop, &cluster.shop.dice);
    let can_be_polled = matches!(prompt.topic, Topic::Charge(_));
    if !shop.has_webhooks || (can_be_polled && dice.strikes(Fault::WebhookLost)) {
        return;
    }
    for _ in 0..if dice.strikes(Fault::WebhookRepeated) { 2 } else { 1 } {
        let (cluster, prompt) = (cluster.clone(), prompt.clone());
        let delay = if dice.strikes(Fault::WebhookLate) { 300..=2_500 } else { 0..=40 };
        shop.state.lock().webhooks_unanswered += 1;
        tokio::spawn(async move {
            cluster.shop.dice.pause(delay).await;
            let deliver = async |node: Arc<Node>| {
                prompt.follow(&*node.process, node.handlers.of::<PaymentService>()).await
            };
            while !matches!(cluster.visit(&deliver).await, Some(Ok(()))) {
                cluster.shop.dice.pause(50..=300).await;
            }
            cluster.shop.state.lock().webhooks_unanswered -= 1;
        });
    }
}

/// Why the shop has yet to learn of something that has happened at the gateway.
pub async fn pending_work(shop: &Shop, reader: &Reader) -> Outcome<Option<String>> {
    if shop.state.lock().webhooks_unanswered > 0 {
        return Ok(Some("a webhook has not been answered".into()));
    }
    let orders = Vec::from_iter(shop.state.lock().seen.keys().cloned());
    for order in orders.iter().filter(|order| shop.has_seen(order, "ChargeChallenged")) {
        let card = load::<Card>(reader, order).await?;
        let Some(charge) = card.challenge().map(|it| shop.ledger.lock().charge(it).clone()) else {
            continue;
        };
        let is_unanswered = charge.status == Status::Challenged
            || (charge.status == Status::Failed && charge.outlives_declines);
        if !is_unanswered {
            return Ok(Some(format!("no poll has found that the challenge of {order} is over")));
        }
    }
    Ok(None)
}
