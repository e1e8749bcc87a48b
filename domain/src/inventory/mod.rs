//! The inventory service holds a whole basket or none of it, and follows it out and back.

mod stock;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ciranda_kernel::{Aggregate, Recorded, Service, Streams, Unreadable};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};

use self::stock::{Move, post};
pub use self::stock::{Movement, Stock, StockEvent};
use crate::fraud::{Screening, ScreeningEvent};
use crate::order::{self, Cancellation, Order, OrderEvent, Reason, Terms, Units};
use crate::payment::{Payment, PaymentEvent};
use crate::shipping::{Shipment, ShipmentEvent};
use crate::{Answer, Refusal};

/// Keeps a rejection well inside the size limit of an event.
const SHORTAGES_LISTED_MAX: usize = 1_000;
const SHORTAGES_DESCRIBED_MAX: usize = 5;

#[derive(
    Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames,
)]
#[non_exhaustive]
pub enum ReservationEvent {
    #[non_exhaustive]
    StockReserved { items: Vec<Item> },
    #[non_exhaustive]
    StockRejected { short: Vec<Shortage> },
    /// `part_left` says that some of the order had already been dispatched.
    #[non_exhaustive]
    StockReleased { cause: Cancellation, items: Vec<Item>, part_left: bool },
    #[non_exhaustive]
    StockDispatched { parcel: u32, items: Vec<Item> },
    #[non_exhaustive]
    StockReturned { return_id: u32, items: Vec<Item> },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Item {
    pub sku: String,
    pub quantity: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Shortage {
    pub sku: String,
    pub wanted: i64,
    pub available: i64,
}

#[derive(Clone, Default)]
pub struct Reservation {
    answered: bool,
    released: bool,
    holds: BTreeMap<String, i64>,
    parcels: BTreeSet<u32>,
    returns: BTreeSet<u32>,
}

impl Aggregate for Reservation {
    const CATEGORY: &str = "reservation";
    type Event = ReservationEvent;

    fn evolve(&mut self, event: &ReservationEvent) {
        match event {
            ReservationEvent::StockReserved { items } => {
                self.answered = true;
                self.holds = items.iter().map(|item| (item.sku.clone(), item.quantity)).collect();
            }
            ReservationEvent::StockRejected { .. } => self.answered = true,
            ReservationEvent::StockReleased { .. } => {
                self.released = true;
                self.holds.clear();
            }
            ReservationEvent::StockDispatched { parcel, items } => {
                self.parcels.insert(*parcel);
                for item in items {
                    self.holds.entry(item.sku.clone()).and_modify(|held| *held -= item.quantity);
                }
                self.holds.retain(|_, held| *held > 0);
            }
            ReservationEvent::StockReturned { return_id, .. } => {
                self.returns.insert(*return_id);
            }
        }
    }
}

/// `Receive` and `Count` are about a SKU, and the rest about an order.
pub enum Command {
    Receive { quantity: i64 },
    Count { on_hand: i64, reason: Option<String> },
    Reserve(Arc<Terms>),
    Release { cause: Cancellation, part_left: bool },
    Dispatch { parcel: u32, lines: Vec<Units> },
    Restock { return_id: u32, lines: Vec<Units> },
}

pub struct InventoryService;

impl Service for InventoryService {
    const NAME: &str = "inventory";
    type Command = Command;
    type Answer = Answer;
    type Refusal = Refusal;

    fn react(&self, event: &Recorded) -> Result<Option<Command>, Unreadable> {
        use ShipmentEvent::*;
        let release = |cause, part_left| Some(Command::Release { cause, part_left });
        if let Some(OrderEvent::OrderCreated(terms)) = event.read::<Order>()? {
            return Ok(Some(Command::Reserve(terms.clone())));
        }
        if let Some(ScreeningEvent::FraudRejected(verdict)) = event.read::<Screening>()? {
            return Ok(release(Reason::Fraud.because(Some(verdict.describe())), false));
        }
        if let Some(PaymentEvent::PaymentFailed(cause)) = event.read::<Payment>()? {
            return Ok(release(cause.clone(), false));
        }
        Ok(event.read::<Shipment>()?.and_then(|event| match event {
            ShipmentCancelled(stop) => {
                release(Reason::Requested.because(stop.reason.clone()), stop.part_left)
            }
            ShipmentFailed(stop) => {
                release(Reason::ShipmentFailed.because(stop.reason.clone()), stop.part_left)
            }
            ShipmentDispatched { parcel, lines, .. } => {
                Some(Command::Dispatch { parcel: *parcel, lines: lines.clone() })
            }
            ReturnReceived { return_id, lines } => {
                let lines = lines.iter().filter(|back| back.restock).map(|back| back.units());
                Some(Command::Restock { return_id: *return_id, lines: lines.collect() })
            }
            ShipmentRequested {} | ShipmentDelivered { .. } | CancellationRefused {} => None,
        }))
    }

    fn decide(
        &self,
        id: &str,
        command: &Command,
        streams: &mut Streams<'_>,
    ) -> Result<Answer, Refusal> {
        match command {
            Command::Receive { quantity } => post(streams, id, Move::Receive, *quantity),
            Command::Count { on_hand, reason } => {
                let correction = on_hand - streams.load::<Stock>(id).on_hand;
                post(streams, id, Move::Correct { reason: reason.clone() }, correction);
            }
            Command::Reserve(terms) => reserve(id, terms, streams),
            Command::Release { cause, part_left } => release(id, cause, *part_left, streams),
            &Command::Dispatch { parcel, ref lines } => {
                if !streams.load::<Reservation>(id).parcels.contains(&parcel) {
                    let items = post_lines(id, lines, || Move::Dispatch, streams)?;
                    streams.append::<Reservation>(
                        id,
                        ReservationEvent::StockDispatched { parcel, items },
                    );
                }
            }
            &Command::Restock { return_id, ref lines } => {
                if !streams.load::<Reservation>(id).returns.contains(&return_id) {
                    let items = post_lines(id, lines, || Move::Restock, streams)?;
                    streams.append::<Reservation>(
                        id,
                        ReservationEvent::StockReturned { return_id, items },
                    );
                }
            }
        }
        Ok(Answer::default())
    }
}

fn reserve(id: &str, terms: &Terms, streams: &mut Streams<'_>) {
    let reservation = streams.load::<Reservation>(id);
    if reservation.answered || reservation.released {
        return;
    }
    let items = by_sku(terms.lines.iter().map(|line| (&line.sku, line.quantity)));
    let mut short: Vec<_> = (items.iter())
        .filter_map(|Item { sku, quantity: wanted }| {
            let available = streams.load::<Stock>(sku).available();
            (available < *wanted).then(|| Shortage { sku: sku.clone(), wanted: *wanted, available })
        })
        .collect();
    if short.is_empty() {
        items.iter().for_each(|item| post(streams, &item.sku, Move::Hold, item.quantity));
        streams.append::<Reservation>(id, ReservationEvent::StockReserved { items });
    } else {
        short.truncate(SHORTAGES_LISTED_MAX);
        streams.append::<Reservation>(id, ReservationEvent::StockRejected { short });
    }
}

/// Recorded once even if nothing is held, because the order ends on it.
fn release(id: &str, cause: &Cancellation, part_left: bool, streams: &mut Streams<'_>) {
    let reservation = streams.load::<Reservation>(id);
    if reservation.released {
        return;
    }
    let mut items = Vec::new();
    for (sku, &quantity) in &reservation.holds {
        post(streams, sku, Move::Release, quantity);
        items.push(Item { sku: sku.clone(), quantity });
    }
    let released = ReservationEvent::StockReleased { cause: cause.clone(), items, part_left };
    streams.append::<Reservation>(id, released);
}

fn post_lines(
    id: &str,
    lines: &[Units],
    how: fn() -> Move,
    streams: &mut Streams<'_>,
) -> Result<Vec<Item>, Refusal> {
    let terms = order::terms(id, streams)?;
    let skus = lines.iter().map(|units| Ok((&terms.line(units.line)?.sku, units.quantity)));
    let items = by_sku(skus.collect::<Result<Vec<_>, Refusal>>()?);
    items.iter().for_each(|item| post(streams, &item.sku, how(), item.quantity));
    Ok(items)
}

/// Adds up lines that repeat a SKU, and leaves out those that have none.
fn by_sku<'a>(lines: impl IntoIterator<Item = (&'a Option<String>, i64)>) -> Vec<Item> {
    let mut totals = BTreeMap::<&String, i64>::new();
    for (sku, quantity) in lines {
        if let Some(sku) = sku {
            *totals.entry(sku).or_default() += quantity;
        }
    }
    totals.into_iter().map(|(sku, quantity)| Item { sku: sku.clone(), quantity }).collect()
}

pub(crate) fn describe(short: &[Shortage]) -> String {
    let mut parts: Vec<_> = (short.iter().take(SHORTAGES_DESCRIBED_MAX))
        .map(|s| format!("{}: {} wanted, {} available", s.sku, s.wanted, s.available))
        .collect();
    if short.len() > parts.len() {
        parts.push("and more".into());
    }
    parts.join("; ")
}
