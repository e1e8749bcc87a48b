//! The inventory service holds a whole basket or none of it, and follows it out and back.

mod allocation;
mod basket;
mod bodies;
mod edits;
mod ledger;
mod queue;
mod shelves;
mod spelling;
mod state;

use self::basket::Basket;
pub use self::bodies::*;
use self::queue::Page;
use self::shelves::Shelves;
use self::state::{Balance, State};
use crate::past::Imported;
use crate::prelude::*;

// Events. It writes `reservation`, `stock` and `_queue`, and reads the others.

use crate::events::order::*;
use crate::events::payment::*;
use crate::events::screening::*;
use crate::events::shipment::*;
use crate::events::stock::*;

// State is in `state.rs`, and the queues of backorders in `queue.rs`.

// Reactions

fn react(event: &Recorded) -> Result<Option<Command>, Unreadable> {
    let release = |cause, part_left| Some(Command::Release { cause, part_left });
    if let Some(event) = event.read::<Order>()? {
        return Ok(match event {
            OrderCreated(terms) => Some(Command::Reserve(terms.clone())),
            OrderImported(it) => (!it.past.has_ended()).then(|| Command::ReserveRest(it.clone())),
            EditRequested(edit) => Some(Command::ReserveEdit(edit.clone())),
            OrderEdited { .. } | EditRefused { .. } | OrderReplaced { .. } => None,
            OrderContactChanged {} | OrderContactErased { .. } => None,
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
            PaymentAdjusted(_) | BalanceCleared {} => None,
            PaymentChargedBack { .. } | ChargebackReversed { .. } => None,
        });
    }
    if let Some(UnitsSetAside(_)) = event.read::<Stock>()? {
        return Ok(Some(Command::Serve { sku: event.stream.id().into(), version: event.version }));
    }
    let stopped =
        |reason: Reason, stop: &Stop| release(reason.because(stop.reason.clone()), stop.part_left);
    let at = event.recorded_at;
    Ok(event.read::<Shipment>()?.and_then(|event| match event {
        ShipmentCancelled(stop) => stopped(Reason::Requested, stop),
        ShipmentFailed(stop) => stopped(Reason::ShipmentFailed, stop),
        ShipmentDispatched { parcel, lines, allocations, .. } => {
            let parts = Allocation::read(allocations, lines.iter().copied());
            Some(Command::Dispatch { parcel: *parcel, parts, at })
        }
        ReturnReceived { return_id, lines, allocations, .. } => {
            let parts = Allocation::read(allocations, Returned::restocked(lines));
            Some(Command::Restock { return_id: *return_id, parts, at })
        }
        ShipmentAmended(Amendment { number, removed, .. }) => {
            Some(Command::ReleaseRemoved { amendment: *number, removed: removed.clone() })
        }
        &ShipmentEditRefused { edit, cause } => Some(Command::ReleaseEdit { edit, cause }),
        ShipmentRequested { .. } | ShipmentDelivered { .. } | CancellationRefused {} => None,
        LinesFulfilled { .. } | PickingStarted {} | PickingAbandoned {} => None,
        ParcelLost { .. } | ReturnRequested { .. } | ReturnRequestsClosed {} => None,
    }))
}

fn explain(rejection: Rule) -> String {
    match rejection {
        Rule::BlockList => "the customer is on the block list",
        Rule::ReviewDeadline => "nobody reviewed the order in time",
        Rule::None | Rule::Amount | Rule::Velocity | Rule::All | Rule::Review => {
            "rejected on review"
        }
    }
    .into()
}

// Commands. Their bodies, and the refusals, are in `bodies.rs`.

pub enum Command {
    // About a SKU.
    Receive(Receive),
    /// With `as_of`, it comes with what the ledger says of the time since.
    Count(Count, Option<Result<Since, Stale>>),
    Move(Move),
    Expect(Expect),
    /// Hands out the units of the `UnitsSetAside` at this version.
    Serve {
        sku: String,
        version: u64,
    },
    // About an order.
    Reserve(Arc<Terms>),
    /// What an imported order has yet to send.
    ReserveRest(Arc<Imported>),
    Release {
        cause: Cancellation,
        part_left: bool,
    },
    Dispatch {
        parcel: u32,
        parts: Vec<Allocation>,
        at: Timestamp,
    },
    Restock {
        return_id: u32,
        parts: Vec<Allocation>,
        at: Timestamp,
    },
    Reroute(Reroute),
    ReserveEdit(Arc<Edit>),
    ReleaseEdit {
        edit: u32,
        cause: Obstacle,
    },
    ReleaseRemoved {
        amendment: u32,
        removed: Vec<Units>,
    },
}

// Decide is in `shelves.rs` for a SKU, and in `basket.rs` and `edits.rs` for an order, which
// `allocation.rs` places.

// The service

pub struct InventoryService {
    locations: Locations,
}

pub fn service(rules: &Rules) -> InventoryService {
    InventoryService { locations: rules.locations.clone() }
}

impl Service for InventoryService {
    const NAME: &str = "inventory";
    type Command = Command;
    type Answer = Answer;
    type Refusal = Refusal;

    fn declare() -> Declaration<Self> {
        // A count's route is in the command API, because it reads the ledger, which is too long to fold.
        let about_a_sku = [
            CommandRoute::post("/v1/stock/{sku}/receive", Command::Receive)
                .named("receiveStock", "Add units to the shelf"),
            CommandRoute::post("/v1/stock/{sku}/move", Command::Move)
                .named("moveStock", "Move available units to another location"),
            CommandRoute::post("/v1/stock/{sku}/expect", Command::Expect)
                .named("expectStock", "Say how many units are on their way"),
        ];
        let reroute = CommandRoute::post("/v1/shipments/{id}/reroute", Command::Reroute)
            .named("rerouteShipment", "Hold at another location what the order holds at one");
        let routes = about_a_sku.into_iter().map(|route| route.about("The SKU.", "85123A"));
        Declaration::default()
            .order_stream::<State>()
            .stream::<Balance>()
            .stream::<Page>()
            .routes(routes.chain([reroute]).map(|route| route.allow(&[Scope::Warehouse])))
    }

    fn react(&self, event: &Recorded) -> Result<Option<Command>, Unreadable> {
        react(event)
    }

    fn decide(
        &self,
        id: &str,
        command: &Command,
        streams: &mut Streams,
    ) -> Result<Answer, Refusal> {
        let locations = &self.locations;
        let shelves = |streams| Shelves { sku: id, locations, streams };
        let basket = |streams| Basket::load(id, locations, streams);
        match command {
            Command::Receive(receipt) => shelves(streams).receive(receipt)?,
            Command::Count(count, since) => return shelves(streams).count(count, *since),
            Command::Move(units) => shelves(streams).move_units(units)?,
            Command::Expect(expected) => shelves(streams).expect(expected),
            Command::Serve { sku, version } => queue::serve(streams, sku, *version, locations),
            Command::Reserve(terms) => basket(streams).reserve(terms, None),
            Command::ReserveRest(it) => basket(streams).reserve(&it.terms, Some(&it.shipped())),
            Command::Release { cause, part_left } => basket(streams).release(cause, *part_left)?,
            Command::Dispatch { parcel, parts, at } => {
                basket(streams).dispatch(*parcel, parts, *at)?
            }
            Command::Restock { return_id, parts, at } => {
                basket(streams).restock(*return_id, parts, *at)?
            }
            Command::Reroute(reroute) => basket(streams).reroute(reroute)?,
            Command::ReserveEdit(edit) => basket(streams).reserve_edit(edit)?,
            Command::ReleaseEdit { edit, cause } => basket(streams).release_edit(*edit, *cause)?,
            Command::ReleaseRemoved { amendment, removed } => {
                basket(streams).release_removed(*amendment, removed)?
            }
        }
        Ok(Answer::default())
    }

    fn explain(refusal: &Refusal) -> Explanation {
        refusal.explanation()
    }
}

#[cfg(test)]
mod tests;
