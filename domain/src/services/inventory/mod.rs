//! The inventory service holds a whole basket or none of it, and follows it out and back.

use std::collections::{BTreeMap, BTreeSet};

use crate::prelude::*;

/// Keeps a rejection well inside the size limit of an event.
const SHORTAGES_LISTED_MAX: usize = 1_000;

// Events. It writes `reservation` and `stock`, and reads the others.

use crate::events::order::*;
use crate::events::payment::*;
use crate::events::reservation::*;
use crate::events::screening::*;
use crate::events::shipment::*;
use crate::events::stock::*;

// State

#[derive(Clone, Default)]
struct State {
    answered: bool,
    released: bool,
    holds: BTreeMap<String, i64>,
    parcels: BTreeSet<u32>,
    returns: BTreeSet<u32>,
}

impl Aggregate for State {
    const CATEGORY: &str = Reservation::CATEGORY;
    type Event = ReservationEvent;

    fn evolve(&mut self, event: &ReservationEvent) {
        match event {
            StockReserved { items } => {
                self.answered = true;
                self.holds = items.iter().map(|item| (item.sku.clone(), item.quantity)).collect();
            }
            StockRejected { .. } => self.answered = true,
            StockReleased { .. } => {
                self.released = true;
                self.holds.clear();
            }
            StockDispatched { parcel, items } => {
                self.parcels.insert(*parcel);
                for item in items {
                    self.holds.entry(item.sku.clone()).and_modify(|held| *held -= item.quantity);
                }
                self.holds.retain(|_, held| *held > 0);
            }
            StockReturned { return_id, .. } => {
                self.returns.insert(*return_id);
            }
        }
    }
}

/// Of one SKU.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Balance {
    on_hand: i64,
    reserved: i64,
}

impl Aggregate for Balance {
    const CATEGORY: &str = Stock::CATEGORY;
    type Event = StockEvent;
    json_snapshots!(1);

    fn evolve(&mut self, event: &StockEvent) {
        let &Movement { on_hand, reserved, .. } = event.movement();
        *self = Self { on_hand, reserved };
    }
}

// Reactions

fn react(event: &Recorded) -> Result<Option<Command>, Unreadable> {
    let release = |cause, part_left| Some(Command::Release { cause, part_left });
    if let Some(event) = event.read::<Order>()? {
        return Ok(match event {
            OrderCreated(terms) => Some(Command::Reserve(terms.clone())),
            // Shipping decides whether a request to cancel comes in time.
            CancellationRequested { .. } => None,
            OrderConfirmed {}
            | OrderPaid {}
            | OrderShipped {}
            | OrderDelivered {}
            | OrderCancelled(_) => None,
        });
    }
    if let Some(event) = event.read::<Screening>()? {
        return Ok(match event {
            FraudRejected(verdict) => {
                release(Reason::Fraud.because(Some(explain(verdict.rule))), false)
            }
            FraudCleared(_) | FraudHeld(_) => None,
        });
    }
    if let Some(event) = event.read::<Payment>()? {
        return Ok(match event {
            PaymentFailed(cause) => release(cause.clone(), false),
            PaymentRequested { .. } | PaymentReceived { .. } | PaymentSucceeded { .. } => None,
            PaymentAbandoned {}
            | RefundRequested { .. }
            | PaymentRefunded(_)
            | RefundFailed { .. } => None,
            ChargeRequested { .. } | ChargeChallenged { .. } | ChargeDeclined { .. } => None,
            VoidRequested { .. } | ChargeVoided { .. } | PaymentDeadlinePassed {} => None,
            PaymentAuthorised { .. } | CaptureRequested { .. } | HoldLapsed { .. } => None,
            PaymentDeferred { .. } | DebtIncurred { .. } | DebtCredited { .. } => None,
            RefundReversed { .. } | RefundWaived { .. } | RefundReinstated { .. } => None,
            PaymentChargedBack { .. } | ChargebackReversed { .. } => None,
        });
    }
    let stopped =
        |reason: Reason, stop: &Stop| release(reason.because(stop.reason.clone()), stop.part_left);
    Ok(event.read::<Shipment>()?.and_then(|event| match event {
        ShipmentCancelled(stop) => stopped(Reason::Requested, stop),
        ShipmentFailed(stop) => stopped(Reason::ShipmentFailed, stop),
        ShipmentDispatched { parcel, lines, .. } => {
            Some(Command::Dispatch { parcel: *parcel, lines: lines.clone() })
        }
        ReturnReceived { return_id, lines } => {
            let lines = lines.iter().filter(|back| back.restock).map(|back| back.units());
            Some(Command::Restock { return_id: *return_id, lines: lines.collect() })
        }
        ShipmentRequested { .. } | ShipmentDelivered { .. } | CancellationRefused {} => None,
    }))
}

fn explain(rejection: Rule) -> String {
    match rejection {
        Rule::BlockList => "the customer is on the block list",
        Rule::ReviewDeadline => "nobody reviewed the order in time",
        Rule::None | Rule::Amount | Rule::Velocity | Rule::Review => "rejected on review",
    }
    .into()
}

// Commands

/// `Receive` and `Count` are about a SKU, and the rest about an order.
pub enum Command {
    Receive(Receive),
    Count(Count),
    Reserve(Arc<Terms>),
    Release { cause: Cancellation, part_left: bool },
    Dispatch { parcel: u32, lines: Vec<Units> },
    Restock { return_id: u32, lines: Vec<Units> },
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{"quantity": 100}]))]
pub struct Receive {
    pub quantity: i64,
}

impl Body for Receive {
    fn check(&self, checks: &mut Checks) {
        checks.within("quantity", self.quantity, QUANTITY);
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{"on_hand": 98, "reason": "two were broken"}]))]
pub struct Count {
    /// What is on the shelf, reserved or not.
    pub on_hand: i64,
    pub reason: Option<String>,
}

impl Body for Count {
    fn check(&self, checks: &mut Checks) {
        checks.within("on_hand", self.on_hand, ON_HAND);
        checks.text("reason", self.reason.as_deref());
    }
}

// Refusals

#[derive(Debug, PartialEq, thiserror::Error, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Refusal {
    #[error("there is no such order")]
    OrderNotFound,
    #[error("the order has no line {0}")]
    NoSuchLine(u32),
}

// Decide

/// An event, and the stream that it is for.
enum Change {
    Stock(String, StockEvent),
    Reservation(ReservationEvent),
}

/// `balance_of` looks a SKU up. One decision moves each SKU at most once.
fn decide(
    id: &str,
    state: &State,
    terms: Option<&Terms>,
    mut balance_of: impl FnMut(&str) -> Balance,
    command: &Command,
) -> Result<Vec<Change>, Refusal> {
    let items_of = |lines: &[Units]| {
        let terms = terms.ok_or(Refusal::OrderNotFound)?;
        let sku_of = |&Units { line, quantity }| {
            Ok((&terms.find_line(line).ok_or(Refusal::NoSuchLine(line))?.sku, quantity))
        };
        lines.iter().map(sku_of).collect::<Result<Vec<_>, _>>().map(by_sku)
    };
    let event = match *command {
        Command::Receive(Receive { quantity }) => {
            let received = RECEIVE.post(balance_of(id), quantity, None);
            return Ok(vec![Change::Stock(id.into(), received)]);
        }
        Command::Count(Count { on_hand, ref reason }) => {
            let balance = balance_of(id);
            let counted = CORRECT.post(balance, on_hand - balance.on_hand, reason.clone());
            return Ok(vec![Change::Stock(id.into(), counted)]);
        }
        Command::Reserve(_) if state.answered || state.released => return Ok(vec![]),
        Command::Reserve(ref terms) => reserve(terms, &mut balance_of),
        Command::Release { .. } if state.released => return Ok(vec![]),
        // Recorded even if nothing is held, because the order ends on this event.
        Command::Release { ref cause, part_left } => StockReleased {
            cause: cause.clone(),
            items: state.holds.iter().map(item).collect(),
            part_left,
        },
        Command::Dispatch { parcel, .. } if state.parcels.contains(&parcel) => return Ok(vec![]),
        Command::Dispatch { parcel, ref lines } => {
            StockDispatched { parcel, items: items_of(lines)? }
        }
        Command::Restock { return_id, .. } if state.returns.contains(&return_id) => {
            return Ok(vec![]);
        }
        Command::Restock { return_id, ref lines } => {
            StockReturned { return_id, items: items_of(lines)? }
        }
    };
    // Whatever happens to an order's units happens to their SKUs' balances in the same commit.
    let (how, items) = match &event {
        StockReserved { items } => (HOLD, items),
        StockReleased { items, .. } => (RELEASE, items),
        StockDispatched { items, .. } => (DISPATCH, items),
        StockReturned { items, .. } => (RESTOCK, items),
        StockRejected { .. } => return Ok(vec![Change::Reservation(event)]),
    };
    let post = |Item { sku, quantity }: &Item| {
        Change::Stock(sku.clone(), how.post(balance_of(sku), *quantity, None))
    };
    let mut changes: Vec<_> = items.iter().map(post).collect();
    changes.push(Change::Reservation(event));
    Ok(changes)
}

fn reserve(terms: &Terms, mut balance_of: impl FnMut(&str) -> Balance) -> ReservationEvent {
    let items = by_sku(terms.lines.iter().map(|line| (&line.sku, line.quantity)));
    let shortage = |&Item { ref sku, quantity: wanted }| {
        let Balance { on_hand, reserved } = balance_of(sku);
        let available = on_hand - reserved;
        (available < wanted).then(|| Shortage { sku: sku.clone(), wanted, available })
    };
    let mut short: Vec<_> = items.iter().filter_map(shortage).collect();
    short.truncate(SHORTAGES_LISTED_MAX);
    if short.is_empty() { StockReserved { items } } else { StockRejected { short } }
}

/// A kind of movement, and what each unit of it adds to the two balances.
struct Move {
    event: fn(Movement) -> StockEvent,
    on_hand: i64,
    reserved: i64,
}

const RECEIVE: Move = Move { event: StockReceived, on_hand: 1, reserved: 0 };
const CORRECT: Move = Move { event: StockCounted, on_hand: 1, reserved: 0 };
const HOLD: Move = Move { event: UnitsHeld, on_hand: 0, reserved: 1 };
const RELEASE: Move = Move { event: UnitsReleased, on_hand: 0, reserved: -1 };
const DISPATCH: Move = Move { event: UnitsDispatched, on_hand: -1, reserved: -1 };
const RESTOCK: Move = Move { event: UnitsRestocked, on_hand: 1, reserved: 0 };

impl Move {
    fn post(&self, before: Balance, quantity: i64, reason: Option<String>) -> StockEvent {
        let on_hand = before.on_hand + self.on_hand * quantity;
        let reserved = before.reserved + self.reserved * quantity;
        (self.event)(Movement { quantity, on_hand, reserved, reason })
    }
}

/// Adds up lines that repeat a SKU, and leaves out those that have none.
fn by_sku<'a>(lines: impl IntoIterator<Item = (&'a Option<String>, i64)>) -> Vec<Item> {
    let mut totals = BTreeMap::<&String, i64>::new();
    for (sku, quantity) in lines {
        if let Some(sku) = sku {
            *totals.entry(sku).or_default() += quantity;
        }
    }
    totals.iter().map(|(sku, quantity)| item((sku, quantity))).collect()
}

fn item((sku, &quantity): (&String, &i64)) -> Item {
    Item { sku: sku.clone(), quantity }
}

// The service

pub struct InventoryService;

pub fn service(_: &Rules) -> InventoryService {
    InventoryService
}

impl Service for InventoryService {
    const NAME: &str = "inventory";
    type Command = Command;
    type Answer = Empty;
    type Refusal = Refusal;

    fn declare() -> Declaration<Self> {
        let routes = [
            CommandRoute::post("/v1/stock/{sku}/receive", Command::Receive)
                .named("receiveStock", "Add units to the shelf"),
            CommandRoute::post("/v1/stock/{sku}/count", Command::Count)
                .named("countStock", "Record what is on the shelf"),
        ];
        let routes =
            routes.map(|route| route.about("The SKU.", "85123A").allow(&[Scope::Warehouse]));
        Declaration::default().order_stream::<State>().stream::<Balance>().routes(routes)
    }

    fn react(&self, event: &Recorded) -> Result<Option<Command>, Unreadable> {
        react(event)
    }

    fn decide(&self, id: &str, command: &Command, streams: &mut Streams) -> Result<Empty, Refusal> {
        let (state, terms) = match command {
            Command::Receive(_) | Command::Count(_) => (Arc::default(), None),
            Command::Reserve(_) | Command::Release { .. } => (streams.load(id), None),
            Command::Dispatch { .. } | Command::Restock { .. } => {
                (streams.load(id), terms_of(id, streams))
            }
        };
        for change in decide(id, &state, terms.as_deref(), |sku| *streams.load(sku), command)? {
            match change {
                Change::Stock(sku, event) => drop(streams.append::<Balance>(&sku, event)),
                Change::Reservation(event) => drop(streams.append::<State>(id, event)),
            }
        }
        Ok(Empty {})
    }
}

#[cfg(test)]
mod tests;
