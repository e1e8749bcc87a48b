//! A careful client: it repeats a command until it has an answer, and keeps its own list of them.

use std::sync::Arc;

use ciranda_domain::revision;
use ciranda_domain::services::order::Placement;
use ciranda_kernel::{Origin, Position, Recorded, SmolStr};
use ciranda_log::Store;
use ciranda_runtime::{Context, Expected, Failure, Idempotency};
use futures_util::future::join_all;
use parking_lot::Mutex;
use serde_json::Value;

use crate::action::{Action, Effect};
use crate::cluster::Cluster;
use crate::counts::Fault;
use crate::history;
use crate::outside;
use crate::placement::{self, SKUS};

const DECLARED_ROUNDS: usize = 12;

pub struct Client {
    pub cluster: Arc<Cluster>,
    pub sent: Mutex<Vec<Sent>>,
}

pub struct Sent {
    /// Unique to the command, and so tells its events from all others.
    pub actor: SmolStr,
    pub id: String,
    pub action: Action,
    /// The position that was acknowledged, or `None` for a refusal.
    pub position: Option<Position>,
    /// Whether one attempt was all that could have reached the log.
    pub tried_once: bool,
    pub keyed: bool,
    /// The log's head when it was first sent.
    pub sent_after: Position,
    /// The order's revision that it expected, if it named one.
    pub revision: Option<u64>,
}

pub fn revision_after<'a>(id: &str, events: impl IntoIterator<Item = &'a Recorded>) -> u64 {
    let counted = ["order", "reservation", "screening", "payment", "shipment"];
    let counts = |it: &&Recorded| it.stream.id() == id && counted.contains(&it.stream.category());
    events.into_iter().filter(counts).count() as u64
}

impl Client {
    /// Returns whether the command was accepted.
    pub async fn send(&self, id: &str, action: Action) -> bool {
        let shop = &self.cluster.shop;
        let actor = SmolStr::from(format!("client-{:x}", shop.dice.number(0..=1 << 60)));
        // Without a key, a repeat of these would undo a command that came in between, or act again.
        let needs_key = matches!(action.effect(), Effect::Own(_) | Effect::Optional)
            || matches!(action, Action::ChangeContact(_) | Action::Retry(_) | Action::Accept)
            || matches!(action, Action::Fail(Some(_)) | Action::Lose(None));
        let keyed = needs_key || shop.dice.one_in(4);
        let order_id = (!SKUS.contains(&id)).then(|| id.into());
        let mut revision = None;
        if keyed
            && (shop.has_seen(id, "OrderCreated") || shop.has_seen(id, "OrderImported"))
            && action.order().is_none()
            && shop.dice.strikes(Fault::StaleView)
        {
            revision = Some(revision_after(id, &shop.events().await));
            shop.dice.pause(0..=100).await;
        }
        let expect = |revision| Box::new(Expected { id: id.into(), revision, read: revision::of });
        let context = Context {
            origin: Origin { order_id, actor: actor.clone(), ..Origin::default() },
            idempotency: keyed.then(|| Idempotency::new("client", actor.as_bytes(), &[])),
            fence: None,
            expected: revision.map(expect),
        };
        if let Action::Edit(request) = &action {
            shop.state.lock().edits.insert(actor.clone(), request.clone());
        }
        let sent_after = shop.log.head().await.unwrap_or_default();
        let copies = if shop.dice.strikes(Fault::DuplicateRequest) { 2 } else { 1 };
        let answers = join_all((0..copies).map(|_| self.insist(id, &action, &context))).await;
        let tried_once = matches!(answers[..], [(_, 1)]);
        let accepted: Vec<_> = answers.into_iter().filter_map(|(answer, _)| answer).collect();
        shop.require(!keyed || accepted.first() == accepted.last(), || {
            format!("{actor} got two answers under one key: {accepted:?}")
        });
        let position = accepted.iter().map(|(_, position)| *position).min();
        if let (Action::Confirm(..), Some(_)) = (&action, position)
            && shop.has_seen(id, "OrderCancelled")
        {
            shop.dice.count(Fault::LateMoney);
        }
        let id = id.into();
        self.sent.lock().push(Sent {
            actor,
            id,
            action,
            position,
            tried_once,
            keyed,
            sent_after,
            revision,
        });
        position.is_some()
    }

    /// Returns the final answer, and how many attempts it took.
    async fn insist(
        &self,
        id: &str,
        action: &Action,
        context: &Context,
    ) -> (Option<(Value, Position)>, u32) {
        let (shop, mut attempts) = (&self.cluster.shop, 0);
        loop {
            attempts += 1;
            let (action, context) = (action.clone(), context.clone());
            let attempt =
                self.cluster.visit(|node| async move { action.submit(&node, id, context).await });
            match attempt.await {
                Some(Ok(done)) => return (done, attempts),
                None | Some(Err(Failure::Outage(_))) => {}
                Some(Err(error)) => {
                    shop.violation(format_args!("a command about {id} broke: {error}"));
                    return (None, attempts);
                }
            }
            shop.dice.pause(10..=150).await;
        }
    }

    /// Places an order, and then does things to it for a while.
    pub async fn buy(self: Arc<Self>, id: String) {
        let (shop, dice) = (&self.cluster.shop, &self.cluster.shop.dice);
        // In bursts, so that orders share batches.
        let start = dice.pick(&[0, 0, 150, 400]);
        dice.pause(start..=start + 3).await;
        let placement = placement::draw(shop);
        let is_shared = placement.payment.intent.is_some() && dice.strikes(Fault::SharedIntent);
        let ids = Vec::from_iter(is_shared.then(|| format!("{id}b")).into_iter().chain([id]));
        join_all(ids.iter().map(|id| self.place_and_follow(id, &placement))).await;
        if shop.has_seen(&ids[0], "ShipmentDispatched") && dice.one_in(3) {
            let again = placement::replacement(shop, &ids[0]);
            self.place_and_follow(&format!("{}r", ids[0]), &again).await;
            self.send(&ids[0], Action::Erase(dice.one_in(2))).await;
        }
    }

    /// Brings an order from another system, and then does things to it for a while.
    pub async fn import(self: Arc<Self>, id: String) {
        let shop = &self.cluster.shop;
        shop.dice.pause(0..=400).await;
        let import = history::draw(shop);
        let is_on_account = !import.past.has_ended() && import.past.paid < import.order.worth();
        shop.state.lock().orders_on_account.extend(is_on_account.then(|| id.clone()));
        let imported = self.send(&id, Action::Import(Box::new(import.clone()))).await;
        shop.require(imported, || format!("order {id} was refused"));
        self.follow(&id, &import.order).await;
    }

    async fn place_and_follow(&self, id: &str, placement: &Placement) {
        let shop = &self.cluster.shop;
        shop.state.lock().orders_on_account.extend(placement.payment.due_at.map(|_| id.into()));
        let placed = self.send(id, Action::Place(Box::new(placement.clone()))).await;
        shop.require(placed, || format!("order {id} was refused"));
        self.follow(id, placement).await;
    }

    async fn follow(&self, id: &str, placement: &Placement) {
        let (shop, dice) = (&self.cluster.shop, &self.cluster.shop.dice);
        let mut actions = dice.number(0..=9);
        for _ in 0..14 {
            dice.pause(0..=200).await;
            outside::act(&self.cluster, id, placement.payment.intent.as_deref());
            let first = Action::choose(shop, id, placement).filter(|_| actions > 0);
            let Some(first) = first else { continue };
            // Only a cancellation that races the last dispatch can be refused, so that is made likely.
            let cancels = matches!(first, Action::Dispatch(None, _)) && dice.one_in(2);
            let rival = dice.strikes(Fault::RacingCommands).then(|| match first {
                // Likewise, only a race brings an edit to shipping too late.
                Action::Edit(_) if dice.one_in(2) => {
                    dice.pick(&[Action::Dispatch(None, None), Action::Cancel])
                }
                _ => Action::choose(shop, id, placement)
                    .filter(|_| !cancels)
                    .unwrap_or(Action::Cancel),
            });
            join_all([first].into_iter().chain(rival).map(|action| self.send(id, action))).await;
            actions -= 1;
        }
    }

    /// Sends commands as one of the services' declared clients would. Each is tried once.
    pub async fn follow_declaration(self: Arc<Self>, index: usize) {
        let (shop, dice) = (&self.cluster.shop, &self.cluster.shop.dice);
        for _ in 0..DECLARED_ROUNDS {
            dice.pause(0..=200).await;
            let events = shop.events().await;
            let send = |event| {
                let (client, chance) =
                    (&shop.model.clients[index], dice.number(0..=i64::MAX).unsigned_abs());
                self.cluster.visit(move |node| async move {
                    client(&node.handlers, event, chance, Context::default()).await
                })
            };
            join_all(
                events.iter().filter(|event| event.stream.is_public() && dice.one_in(4)).map(send),
            )
            .await;
        }
    }
}
