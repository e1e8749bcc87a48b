//! The shipping service sends parcels, and alone decides whether an order can still be stopped.

mod bodies;
mod hold;
mod packing;

use std::collections::BTreeSet;

pub use self::bodies::*;
use self::hold::Hold;
use crate::holds::{Holds, Sent};
use crate::prelude::*;
use crate::tally::Tally;

// Events. It writes `shipment`, and reads the others.

use crate::events::order::*;
use crate::events::payment::*;
use crate::events::shipment::*;

// State. What it needs to know of a held card is in `hold.rs`.

#[derive(Clone, Default)]
struct State {
    stage: Stage,
    cancellation_refused: bool,
    dispatched: Tally,
    sent: Sent,
    returned: Tally,
    parcels: u32,
    in_transit: BTreeSet<u32>,
    returns: u32,
    lines_in_parcels: usize,
    lines_in_returns: usize,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Unpaid,
    Outstanding,
    AllDispatched,
    Cancelled,
    Failed,
}

impl Aggregate for State {
    const CATEGORY: &str = Shipment::CATEGORY;
    type Event = ShipmentEvent;

    fn evolve(&mut self, event: &ShipmentEvent) {
        self.sent.fold(event);
        match event {
            ShipmentRequested { .. } => self.stage = Stage::Outstanding,
            ShipmentDispatched { parcel, lines, last, .. } => {
                self.parcels = *parcel;
                self.lines_in_parcels += lines.len();
                self.in_transit.insert(*parcel);
                self.dispatched.extend(lines.iter().copied());
                if *last {
                    self.stage = Stage::AllDispatched;
                }
            }
            ShipmentDelivered { parcel } => {
                self.in_transit.remove(parcel);
            }
            ShipmentCancelled(_) => self.stage = Stage::Cancelled,
            ShipmentFailed(_) => self.stage = Stage::Failed,
            CancellationRefused {} => self.cancellation_refused = true,
            ReturnReceived { return_id, lines, .. } => {
                self.returns = *return_id;
                self.lines_in_returns += lines.len();
                self.returned.extend(lines.iter().map(Returned::units));
            }
        }
    }
}

impl State {
    fn outstanding(&self, terms: &Terms) -> Tally {
        let lines = terms
            .numbered_lines()
            .map(|(line, ordered)| Units::new(line, ordered.quantity - self.dispatched.of(line)));
        lines.filter(|units| units.quantity > 0).collect()
    }

    fn require_outstanding(&self) -> Result<(), Refusal> {
        match self.stage {
            Stage::Outstanding => Ok(()),
            Stage::Unpaid => Err(Refusal::NotPaid),
            Stage::AllDispatched | Stage::Cancelled | Stage::Failed => {
                Err(Refusal::NothingOutstanding)
            }
        }
    }
}

// Reactions

fn react(event: &Recorded) -> Result<Option<Command>, Unreadable> {
    if let Some(event) = event.read::<Order>()? {
        return Ok(match event {
            CancellationRequested { reason } => Some(Command::Cancel { reason: reason.clone() }),
            OrderCreated(_)
            | OrderConfirmed {}
            | OrderPaid {}
            | OrderShipped {}
            | OrderDelivered {}
            | OrderCancelled(_) => None,
        });
    }
    Ok(event.read::<Payment>()?.and_then(|event| match event {
        PaymentSucceeded { .. } => Some(Command::Request { unpaid: false }),
        PaymentDeferred { .. } => Some(Command::Request { unpaid: true }),
        PaymentRequested { .. }
        | PaymentReceived { .. }
        | PaymentFailed(_)
        | PaymentAbandoned {} => None,
        RefundRequested { .. } | PaymentRefunded(_) | RefundFailed { .. } => None,
        ChargeRequested { .. } | ChargeChallenged { .. } | ChargeDeclined { .. } => None,
        VoidRequested { .. } | ChargeVoided { .. } | PaymentDeadlinePassed {} => None,
        PaymentAuthorised { .. } | CaptureRequested { .. } | HoldLapsed { .. } => None,
        DebtIncurred { .. } | DebtCredited { .. } => None,
        RefundReversed { .. } | RefundWaived { .. } | RefundReinstated { .. } => None,
        PaymentChargedBack { .. } | ChargebackReversed { .. } => None,
    }))
}

// Commands. Their bodies, and the refusals, are in `bodies.rs`.

pub enum Command {
    Request { unpaid: bool },
    Cancel { reason: Option<String> },
    Dispatch(Dispatch),
    Deliver(Deliver),
    Fail(Fail),
    Return(Return),
}

// Decide. `packing.rs` says which locations a parcel or a return is about.

const PARCELS: List = List { entries: "parcels", instead: "dispatch all that is left at once" };
const RETURNS: List =
    List { entries: "returns", instead: "only a return of all that the buyer has is accepted" };

/// All that a decision depends on.
struct Known<'a> {
    state: &'a State,
    terms: &'a Terms,
    locations: &'a Locations,
    /// Loaded only for a dispatch.
    holds: Option<Arc<Holds>>,
    /// Whether the money is in, or a hold on the card still stands for it.
    is_covered: bool,
}

fn decide(known: &Known, command: &Command) -> Result<Vec<ShipmentEvent>, Refusal> {
    let &Known { state, terms, locations, ref holds, is_covered } = known;
    let stop = |reason| Stop {
        reason,
        lines: state.outstanding(terms).units().collect(),
        part_left: state.parcels > 0,
    };
    Ok(match command {
        // A cancellation that came first voids the request.
        &Command::Request { unpaid } if state.stage == Stage::Unpaid => {
            vec![ShipmentRequested { unpaid }]
        }
        Command::Cancel { reason } if matches!(state.stage, Stage::Unpaid | Stage::Outstanding) => {
            vec![ShipmentCancelled(stop(reason.clone()))]
        }
        Command::Cancel { .. }
            if state.stage == Stage::AllDispatched && !state.cancellation_refused =>
        {
            vec![CancellationRefused {}]
        }
        Command::Request { .. } | Command::Cancel { .. } => vec![],
        Command::Dispatch(dispatch @ Dispatch { carrier, tracking, location, .. }) => {
            locations.require("location", location)?;
            state.require_outstanding()?;
            if !is_covered {
                return Err(Refusal::NotPaid);
            }
            let outstanding = state.outstanding(terms);
            let held = holds.iter().flat_map(|holds| holds.remaining(terms, &state.sent)).collect();
            let (packed, taken) = packing::pack(dispatch, terms, &outstanding, held, locations)?;
            let last = packed == outstanding;
            if !last {
                PARCELS.require_room(state.parcels as usize, state.lines_in_parcels)?;
            }
            vec![ShipmentDispatched {
                parcel: state.parcels + 1,
                carrier: carrier.clone(),
                tracking: tracking.clone(),
                lines: packed.units().collect(),
                last,
                allocations: Allocation::listed(taken),
            }]
        }
        Command::Deliver(Deliver { parcel }) => {
            if !(1..=state.parcels).contains(&parcel.unwrap_or(1)) {
                return Err(Refusal::ParcelNotDispatched);
            }
            let arrived =
                state.in_transit.iter().filter(|&&p| parcel.is_none_or(|named| named == p));
            arrived.map(|&parcel| ShipmentDelivered { parcel }).collect()
        }
        Command::Fail(_) if state.stage == Stage::Failed => vec![],
        Command::Fail(Fail { reason }) => {
            state.require_outstanding()?;
            vec![ShipmentFailed(stop(Some(reason.clone())))]
        }
        Command::Return(body @ Return { lines, location }) => {
            locations.require("location", location)?;
            let back: Tally = lines.iter().map(Returned::units).collect();
            let with_buyer = |line| state.dispatched.of(line) - state.returned.of(line);
            if let Some((line, remaining)) = back.first_excess(with_buyer) {
                terms.find_line(line).ok_or(Refusal::NoSuchLine(line))?;
                return Err(Refusal::UnitsNotReturnable { line, remaining });
            }
            if state.dispatched.units().any(|sent| back.of(sent.line) < with_buyer(sent.line)) {
                RETURNS.require_room(state.returns as usize, state.lines_in_returns)?;
            }
            let restocked = packing::restock(body, terms, &state.sent, &state.returned, locations);
            let (return_id, allocations) = (state.returns + 1, Allocation::listed(restocked));
            vec![ReturnReceived { return_id, lines: lines.clone(), allocations }]
        }
    })
}

// The service

pub struct ShippingService {
    locations: Locations,
}

pub fn service(rules: &Rules) -> ShippingService {
    ShippingService { locations: rules.locations.clone() }
}

impl Service for ShippingService {
    const NAME: &str = "shipping";
    type Command = Command;
    type Answer = Answer;
    type Refusal = Refusal;

    fn declare() -> Declaration<Self> {
        let routes = [
            CommandRoute::post("/v1/shipments/{id}/dispatch", Command::Dispatch)
                .named("dispatchParcel", "Record that a parcel has been dispatched"),
            CommandRoute::post("/v1/shipments/{id}/deliver", Command::Deliver)
                .named("deliverParcel", "Record that a parcel has arrived"),
            CommandRoute::post("/v1/shipments/{id}/fail", Command::Fail)
                .named("failShipment", "Record that what is outstanding cannot be shipped"),
            CommandRoute::post("/v1/shipments/{id}/return", Command::Return)
                .named("receiveReturn", "Record that units have come back"),
        ];
        Declaration::default()
            .order_stream::<State>()
            .routes(routes.map(|route| route.allow(&[Scope::Warehouse])))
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
        let state = streams.load::<State>(id);
        let terms = terms_of(id, streams).ok_or(Refusal::OrderNotFound)?;
        // The commit names the versions of the payment and the reservation, so a lapse or a reroute
        // comes wholly before a dispatch or after.
        let is_dispatch = matches!(command, Command::Dispatch(_));
        let is_held = terms.payment.capture == Capture::OnDispatch;
        let hold = (is_held && is_dispatch).then(|| streams.load::<Hold>(id));
        let known = Known {
            state: &state,
            terms: &terms,
            locations: &self.locations,
            holds: is_dispatch.then(|| streams.load(id)),
            is_covered: hold.is_none_or(|hold| hold.covers(streams.now())),
        };
        let mut answer = Answer::default();
        for event in decide(&known, command)? {
            if let ShipmentDispatched { parcel, .. } = event {
                answer.parcel = Some(parcel);
            }
            streams.append::<State>(id, event);
        }
        Ok(answer)
    }

    fn explain(refusal: &Refusal) -> Explanation {
        let Refusal::UnknownLocation(unknown) = refusal else { return Explanation::None };
        Explanation::Field(unknown.field)
    }
}

#[cfg(test)]
mod tests;
