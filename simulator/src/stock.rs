//! What a warehouse does to its SKUs while orders compete for them, and how the results are checked.
//! The audit checks the rest: that nothing is oversold at any location, and nobody jumps a queue.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ciranda_command_api::ledger::Ledger;
use ciranda_domain::location::Location;
use ciranda_domain::pricing::SentLine;
use ciranda_domain::services::inventory::{Count, Move, Receive};
use ciranda_domain::services::order::{PaymentChoice, Placement};
use ciranda_kernel::{Recorded, SmolStr, Timestamp};
use ciranda_log::Reader;
use ciranda_views::Set;
use ciranda_views::orders::{Filter, OrderView, Wait};
use futures_util::future::join_all;
use serde::Deserialize;

use crate::action::Action;
use crate::checks::ALL;
use crate::client::{Client, Sent};
use crate::counts::Fault;
use crate::placement::{SKUS, stocked};
use crate::scenario::Outcome;
use crate::shop::Shop;

/// More than one commit fills, and than one page of a queue holds.
const LONG_QUEUE: i64 = 55;

pub fn location(shop: &Shop) -> Option<Location> {
    (!shop.dice.one_in(4)).then(|| shop.dice.pick(shop.locations).into())
}

pub fn two_locations(shop: &Shop) -> Option<[Location; 2]> {
    let (all, from) = (shop.locations, shop.dice.index(shop.locations.len()));
    let to = (all.len() > 1).then(|| (from + 1 + shop.dice.index(all.len() - 1)) % all.len())?;
    Some([all[from].into(), all[to].into()])
}

pub fn receipt(quantity: i64, location: Option<Location>) -> Action {
    Action::Receive(Receive { quantity, location })
}

pub async fn open(client: &Client) {
    let (shop, dice) = (&client.cluster.shop, &client.cluster.shop.dice);
    // Now and then a stream is made long enough to be snapshotted, and to list all its locations.
    let counts = if dice.one_in(20) { 58 } else { 0 };
    let count = || Action::Count(Count { location: location(shop), ..Count::default() });
    join_all((0..counts).map(|_| client.send(SKUS[0], count()))).await;
    let first = |sku| {
        let most = dice.pick(&[2, 4, 8]);
        let receipts = [(); 2].map(|()| receipt(dice.number(1..=most), location(shop)));
        let expected = Action::Expect(dice.pick(&[0, 6, 20]));
        receipts.into_iter().chain([expected]).map(move |action| client.send(sku, action))
    };
    join_all(SKUS.into_iter().flat_map(first)).await;
}

pub async fn keep(client: Arc<Client>, sku: &'static str) {
    let (shop, dice) = (&client.cluster.shop, &client.cluster.shop.dice);
    for _ in 0..dice.number(0..=5) {
        let start = dice.pick(&[0, 150, 250]);
        dice.pause(start..=start + 10).await;
        let (quantity, location) = (dice.number(1..=6), location(shop));
        let count = Count { on_hand: quantity - 1, location: location.clone(), ..Count::default() };
        let action = match (dice.number(1..=6), two_locations(shop)) {
            (1, _) => Action::Expect(dice.number(0..=12)),
            (2 | 3, Some([from, to])) => {
                Action::Move(Move { from, to, quantity: quantity / 3 + 1 })
            }
            (4, _) if dice.one_in(2) => Action::Count(count),
            (4, _) => Action::Count(Count { expected_on_hand: Some(dice.number(0..=3)), ..count }),
            (5, _) => {
                let as_of = Some(shop.now() - dice.millis(0..=900));
                dice.count(Fault::LateCount);
                Action::Count(Count { as_of, ..count })
            }
            _ => receipt(quantity, location),
        };
        client.send(sku, action).await;
    }
}

/// Many buyers wait for one SKU, some give up, and a large delivery comes while more arrive.
pub async fn sell_ahead(client: Arc<Client>) {
    let (shop, dice, sku) = (&client.cluster.shop, &client.cluster.shop.dice, SKUS[1]);
    client.send(sku, Action::Expect(2 * LONG_QUEUE)).await;
    let line =
        SentLine { sku: Some(sku.into()), quantity: 1, backorder: true, ..SentLine::default() };
    let order = Placement {
        currency: "GBP".into(),
        lines: vec![line],
        notify: Some(false),
        payment: PaymentChoice { paid: Some(true), ..PaymentChoice::default() },
        ..Placement::default()
    };
    let buy = async |number: i64| {
        let id = format!("q{number}");
        dice.pause(0..=200).await;
        client.send(&id, Action::Place(Box::new(order.clone()))).await;
        if dice.one_in(4) {
            client.send(&id, Action::Cancel).await;
        }
    };
    join_all((0..LONG_QUEUE).map(buy)).await;
    let delivery = async {
        dice.pause(0..=200).await;
        client.send(sku, receipt(dice.number(35..=LONG_QUEUE), location(shop))).await;
    };
    tokio::join!(biased; delivery, join_all((LONG_QUEUE..LONG_QUEUE + 6).map(buy)));
}

/// Receives more of each SKU that some order waits for than all orders together can want.
pub async fn restock(client: &Client, orders: &[OrderView]) {
    let waiting = orders.iter().filter(|order| order.waiting_for == Some(Wait::Restock));
    let short = waiting.flat_map(|order| &order.lines).filter(|line| line.backordered > 0);
    for sku in short.filter_map(|line| line.sku.as_deref().map(stocked)).collect::<BTreeSet<_>>() {
        client.send(sku, receipt(1_000, location(&client.cluster.shop))).await;
    }
}

/// In a quiet shop, the SKUs' views agree with the orders' views, and so does the search.
pub async fn check_views(shop: &Shop, live: &Set, orders: &[OrderView]) -> Outcome {
    // By SKU, and by location or else `None` for what is backordered.
    let mut differences = BTreeMap::<(String, Option<Location>), i64>::new();
    for order in orders {
        let held =
            order.allocations.iter().map(|it| (it.line, Some(it.location.clone()), it.quantity));
        let owed = order.lines.iter().map(|line| (line.line, None, line.backordered));
        for (line, location, quantity) in held.chain(owed) {
            let sku = order.lines[line as usize - 1].sku.as_deref().map_or("", stocked).to_owned();
            *differences.entry((sku, location)).or_default() += quantity;
        }
    }
    for stock in live.skus(&Default::default(), None, ALL).await?.0 {
        let held = stock.locations.iter().map(|it| (Some(it.location.clone()), it.reserved));
        for (location, quantity) in held.chain([(None, stock.backordered)]) {
            *differences.entry((stock.sku.clone(), location)).or_default() -= quantity;
        }
        let on_hand: i64 = stock.locations.iter().map(|it| it.on_hand).sum();
        shop.require(on_hand == stock.on_hand, || format!("{stock:?} does not add up"));
    }
    differences.retain(|_, difference| *difference != 0);
    shop.require(differences.is_empty(), || format!("orders and stock differ by {differences:?}"));

    for &name in shop.locations {
        let filter = Filter { location: Some(name.into()), ..Filter::default() };
        let is_there =
            |order: &&OrderView| order.allocations.iter().any(|it| it.location == name.into());
        let found = live.orders(&filter, None, ALL).await?.orders.len();
        shop.require(found == orders.iter().filter(is_there).count(), || {
            format!("a search finds {found} orders at {name}")
        });
    }
    Ok(())
}

/// A stock event, read with none of the shop's arithmetic.
#[derive(Deserialize)]
struct Movement {
    quantity: i64,
    location: Option<SmolStr>,
    to: Option<SmolStr>,
    as_of: Option<Timestamp>,
}

impl Movement {
    /// What it adds to `on_hand` and to `reserved` at one location.
    fn at(&self, kind: &str, location: &str) -> (i64, i64) {
        let is_here = i64::from(self.location.as_deref().unwrap_or("main") == location);
        let units = self.quantity * (is_here - i64::from(self.to.as_deref() == Some(location)));
        match kind {
            "StockReceived" | "StockCounted" | "UnitsRestocked" => (units, 0),
            "UnitsMoved" => (-units, 0),
            "UnitsDispatched" => (-units, -units),
            "UnitsHeld" => (0, units),
            "UnitsReleased" | "UnitsRerouted" => (0, -units),
            _ => (0, 0),
        }
    }
}

/// Each count leaves the shelf as it was counted, with what moved afterwards, and lists the orders
/// that hold units there if those are too few.
pub async fn check_counts(
    shop: &Shop,
    reader: &Reader,
    sent: &[Sent],
    events: &[Recorded],
) -> Outcome {
    for sent in sent.iter().filter(|sent| sent.position.is_some()) {
        let Action::Count(count) = &sent.action else { continue };
        let location = count.location.as_ref().map_or(shop.locations[0], Location::as_str);
        let (mut on_hand, mut holds, mut ledger) = (0, BTreeMap::<_, i64>::new(), Vec::new());
        for event in events.iter().filter(|event| event.stream.parts() == ("stock", &sent.id)) {
            let movement: Movement = serde_json::from_str(event.data.as_str())?;
            let change = movement.at(&event.kind, location);
            if event.origin.actor != sent.actor {
                on_hand += change.0;
                *holds.entry(event.key()).or_default() += change.1;
                let is_flow = |happened: Option<Timestamp>| {
                    event.kind != "StockCounted" && happened.is_none_or(|it| Some(it) > count.as_of)
                };
                let units = |happened| if is_flow(happened) { change.0 } else { 0 };
                let (by_cause, as_stated) =
                    (units(shipped_at(event, events)), units(movement.as_of));
                ledger.push(Flow { event, by_cause, as_stated });
                continue;
            }
            let is_as_seen = count.expected_on_hand.is_none_or(|seen| seen == on_hand);
            on_hand += change.0;
            let is_right =
                flows_since(&ledger, count.as_of, sent).any(|flow| on_hand == count.on_hand + flow);
            shop.require(
                is_right && is_as_seen && movement.as_of.is_some() == count.as_of.is_some(),
                || format!("the count at {} leaves {on_hand} of {}", event.position, sent.id),
            );
            holds.retain(|_, held| *held > 0);
            if holds.values().sum::<i64>() > on_hand {
                let short = Ledger::new(reader, &sent.id).short(event.version).await?;
                let listed: BTreeSet<_> = short.orders.iter().map(SmolStr::as_str).collect();
                shop.require(listed.iter().eq(holds.keys()) && !short.more_orders, || {
                    format!("the count at {} lists {listed:?}, and not {holds:?}", event.position)
                });
            }
            break;
        }
    }
    Ok(())
}

/// When shipping recorded the parcel or the return that this movement books.
fn shipped_at(movement: &Recorded, events: &[Recorded]) -> Option<Timestamp> {
    let is_booking = matches!(&*movement.kind, "UnitsDispatched" | "UnitsRestocked");
    let cause = movement.origin.caused_by.filter(|_| is_booking)?;
    events.iter().find(|event| event.id == cause).map(|event| event.recorded_at)
}

/// What a movement added to a shelf after it was counted.
struct Flow<'a> {
    event: &'a Recorded,
    /// Going by when it really happened.
    by_cause: i64,
    /// Going by the movement's own `as_of`, which it has only if it was booked late.
    as_stated: i64,
}

/// The units that came and went after `as_of`. A movement that was dated before it, but reached the
/// log only once the count had been sent, may be on either side, so there can be several answers.
fn flows_since(
    ledger: &[Flow],
    as_of: Option<Timestamp>,
    sent: &Sent,
) -> impl Iterator<Item = i64> {
    let flow_if_read = move |count: usize| {
        let (read, unread) = ledger.split_at(count);
        let is_later = |flow: &&Flow| as_of.is_some_and(|it| flow.event.recorded_at > it);
        let later = read.iter().rev().take_while(is_later).map(|flow| flow.by_cause);
        later.chain(unread.iter().map(|flow| flow.as_stated)).sum()
    };
    let certainly_read = ledger.partition_point(|flow| flow.event.position <= sent.sent_after);
    (if as_of.is_some() { certainly_read } else { ledger.len() }..=ledger.len()).map(flow_if_read)
}
